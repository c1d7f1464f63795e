"""One image: its reference and each method's picture of it, from the files to the scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.compare.protocol import Protocol
from upscale_audit.compare.result import ImageResult
from upscale_audit.images.partners import common_part, load
from upscale_audit.images.read import Grey


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    regions: int = 0  # how many to find in each picture
    whites: tuple[float | None, float | None] = (None, None)
    allow_mismatch: bool = False


def read_pictures(paths: Sequence[Path], settings: Settings) -> list[Grey]:
    """The reference, then each method's picture, as `compare_pair` gets them."""
    reference = load(paths[0], settings.whites[0])
    partners = [load(path, settings.whites[1]) for path in paths[1:]]
    if settings.protocol.from_inputs:
        return [each.picture for each in (reference, *partners)]
    return common_part(reference, partners)


def compare_pair(image: str, reference: Grey, upscaled: Grey, settings: Settings) -> ImageResult:
    """Both pictures are unshaved, and each has its own `peak`. With `from_inputs`, the reference is the smaller."""
    scores = dict.fromkeys((metric.key for metric in settings.protocol.metrics), 0.0)  # SKELETON
    return ImageResult(scores, image)
