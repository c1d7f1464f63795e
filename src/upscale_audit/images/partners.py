"""Reads the files of a pair, and says what speaks against comparing them."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.base.errors import InputError, option
from upscale_audit.base.output.kinds import SOURCE_KEY, png_notes
from upscale_audit.images import likeness
from upscale_audit.images.read import Grey, read_grey

LARGEST_FACTOR = 16  # that an original may have been cropped to a multiple of


@dataclass(frozen=True)
class Loaded:
    path: Path
    picture: Grey
    checksum: str
    made_from: str | None  # the checksum of its original, if `reconstruct` made it


def load(path: Path, max_value: float | None = None, *, keep_colour: bool = False) -> Loaded:
    """Reads the file once, so that the checksum is that of these very pixels."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    picture = read_grey(path, max_value=max_value, keep_colour=keep_colour, content=content)
    made_from = png_notes(io.BytesIO(content)).get(SOURCE_KEY)
    return Loaded(path, picture, hashlib.sha256(content).hexdigest(), made_from)


def common_part(original: Loaded, partners: Sequence[Loaded]) -> list[Grey]:
    """The original and its partners at one size. An upscaler may have cropped it to a multiple of its factor."""
    for partner in partners:
        _check_size(original, partner)
    pictures = [each.picture for each in (original, *partners)]
    height = min(picture.pixels.shape[0] for picture in pictures)
    width = min(picture.pixels.shape[1] for picture in pictures)
    return [picture.top_left(height, width) for picture in pictures]


def objection(original: Loaded, partner: Loaded, mismatch: str | None) -> str | None:
    """Why the two should not be compared, or None. `mismatch` is what `likeness` found on their common part."""
    cause = mismatch
    if cause is None and partner.made_from not in (None, original.checksum):
        cause = "was reconstructed from another file, so its original has since changed"
    if cause is None and _is_cropped(original.picture, partner.picture):
        cause = likeness.misplaced(original.picture, partner.picture)
    if cause is None:
        return None
    return f"{original.path} and {partner.path}: the second {cause}{way_out()}"


def way_out() -> str:
    return f". If that is meant, pass {option('allow_mismatch', True)}"


def _check_size(original: Loaded, partner: Loaded) -> None:
    x, y = original.picture, partner.picture
    if x.pixels.shape == y.pixels.shape or _is_cropped(x, y):
        return
    sizes = f"{original.path} and {partner.path}: the original is {x.size} but its reconstruction is {y.size}"
    if likeness.is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {likeness.TURNED}")
    raise InputError(f"{sizes}; the original must be the full-size picture that the upscaler's input was reduced from")


def _is_cropped(original: Grey, partner: Grey) -> bool:
    height, width = original.pixels.shape
    crops = {(height - height % factor, width - width % factor) for factor in range(2, LARGEST_FACTOR + 1)}
    return partner.pixels.shape in crops - {(height, width)}
