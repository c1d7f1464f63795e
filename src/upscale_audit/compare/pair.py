"""One image: its reference and each method's picture of it, from the files to the scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from upscale_audit.base.errors import InputError
from upscale_audit.blocks.masking import masked_share
from upscale_audit.compare import metrics, pictures
from upscale_audit.compare.planes import planes, reduced
from upscale_audit.compare.protocol import Protocol
from upscale_audit.compare.regions import find_regions
from upscale_audit.compare.result import ImageResult
from upscale_audit.images.read import Grey, Source


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    regions: int = 0  # how many to find in each picture
    whites: tuple[float | None, float | None] = (None, None)
    allow_mismatch: bool = False


def read_pictures(paths: Sequence[Source], settings: Settings) -> list[Grey]:
    """The reference, then each method's picture, as `compare_pair` gets them."""
    found = pictures.read(paths, settings.whites, from_inputs=settings.protocol.from_inputs)
    return [found.reference, *found.upscaled]


def score(reference: Grey, upscaled: Grey, protocol: Protocol) -> dict[str, float]:
    height, width = (side - 2 * protocol.shave for side in reference.pixels.shape)
    if min(height, width) < metrics.WINDOW:
        shaved = f", less {protocol.shave} px at each edge," if protocol.shave else ""
        raise InputError(f"{reference.size}{shaved} is smaller than SSIM's {metrics.WINDOW}×{metrics.WINDOW} window")
    if protocol.from_inputs:
        upscaled = reduced(upscaled, reference)
    whole, white = planes(reference, upscaled, protocol.channel)
    inner = slice(protocol.shave, protocol.shave + height), slice(protocol.shave, protocol.shave + width)
    pairs = [(x[inner], y[inner]) for x, y in whole]
    psnr = metrics.psnr(fmean(metrics.mean_squared_error(x, y) for x, y in pairs), white)
    ssim = fmean(metrics.ssim(x, y, white) for x, y in pairs)
    psnr_metric, ssim_metric = protocol.metrics
    return {psnr_metric.key: psnr, ssim_metric.key: ssim}


def compare_pair(image: str, reference: Grey, upscaled: Grey, settings: Settings) -> ImageResult:
    """Both pictures are unshaved, and each has its own `peak`. With `from_inputs`, the reference is the smaller."""
    scores = score(reference, upscaled, settings.protocol)
    if not settings.regions:
        return ImageResult(scores, image)
    regions = find_regions(reference, upscaled, settings.regions, shave=settings.protocol.shave)
    masked = None if settings.protocol.from_inputs else masked_share(reference, upscaled)
    return ImageResult(scores, image, regions, masked)
