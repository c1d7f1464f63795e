"""Reads a pair, and checks that both files show one picture."""

import hashlib
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError, option
from upscale_audit.base.output import SOURCE_KEY, png_notes
from upscale_audit.images.read import Grey, read_grey

Means: TypeAlias = NDArray[np.float32]  # in 8-bit grey levels

CELL = 8  # pixels a side, at the least
MOST_CELLS = 128  # a side
FEWEST_CELLS = 16  # Fewer agree or disagree by chance.
FEWEST_FLAT_CELLS = 256  # So do fewer than these, where the gradients are faint.

# bench/pairs measures the room on both sides of these.
ALIKE = 0.6  # the least agreement of partners
BEYOND_DOUBT = 0.95  # an agreement that spares us trying the turns and mirrors
CLEARLY_BETTER = 0.2  # by how much a turn or a mirror must beat the picture as it is

# Where the gradients are only noise, the means themselves must be this near, in grey levels.
FLAT_SPREAD = 6
FLAT_OFFSET = 24

OTHER_SCALE = 8  # grey levels of `_drift`, which the sample's learned upscalers stay below

CORNER = 512  # pixels a side, on which a smaller partner is tried in other places
BETTER_FIT = 0.9  # the share of the squared error that such a place may leave

OTHER_PICTURE = "shows another picture"
TURNED = "is rotated against its original; the upscaler may have dropped the EXIF orientation"
MIRRORED = "is mirrored against its original; the upscaler may have dropped the EXIF orientation"
NEGATIVE = "is a negative of its original"


def mismatch(original: Grey, partner: Grey) -> str | None:
    """What is wrong with the partner, or None. Both cover the same scene, at any two sizes."""
    if is_on_its_side(original, partner):
        return TURNED
    height, width = np.minimum(original.pixels.shape, partner.pixels.shape)
    cell = max(CELL, max(height, width) / MOST_CELLS)
    grid = max(1, int(width / cell)), max(1, int(height / cell))
    return mismatch_of_means(_cell_means(original, grid), _cell_means(partner, grid))


def fault(original: Grey, partner: Grey, x: Means, y: Means) -> str | None:
    """Why two pictures with these means must not be scored against each other, or None."""
    return mismatch_of_means(x, y) or _other_scale(original, partner, x, y)


def mismatch_of_means(original: Means, partner: Means) -> str | None:
    difference = partner - original
    same_level = abs(difference.mean()) <= FLAT_OFFSET
    if original.size < FEWEST_CELLS:
        return None if same_level else OTHER_PICTURE
    as_it_is = agreement(original, partner)
    if as_it_is >= BEYOND_DOUBT:
        return None
    near = same_level and difference.std() <= FLAT_SPREAD
    if near and original.size < FEWEST_FLAT_CELLS:
        return None
    best, cause = max((agreement(original, undone), cause) for undone, cause in _undone(partner))
    if best >= max(ALIKE, as_it_is) + CLEARLY_BETTER:
        return cause
    if as_it_is >= ALIKE or near:
        return None
    return cause if best >= ALIKE else OTHER_PICTURE


def agreement(first: Means, second: Means) -> float:
    """The cosine between two pictures' gradients: 1 for the same picture, 0 for unrelated or flat ones."""
    x, y = _gradients(first), _gradients(second)
    lengths = math.sqrt(_dot(x, x) * _dot(y, y))
    return _dot(x, y) / lengths if lengths else 0.0


def pooled(sums: NDArray[Any], white: int) -> Means:
    means = sums.astype(np.float32) * np.float32(255 / white)
    factor = math.ceil(max(means.shape) / MOST_CELLS)
    return means if factor == 1 else np.asarray(Image.fromarray(means).reduce(factor))


def is_on_its_side(original: Grey, partner: Grey) -> bool:
    """Whether the partner's shape fits the original's only after a quarter turn."""
    shape, other = original.pixels.shape, partner.pixels.shape
    upright, turned = (abs(np.log(shape[0] * across / (shape[1] * down))) for down, across in (other, other[::-1]))
    return bool(turned < 0.02 and upright > 0.1)


def misplaced(original: Grey, partner: Grey) -> str | None:
    """Why a partner that is a few pixels smaller is not the original's top left part, or None."""
    height, width = partner.pixels.shape
    spare_y, spare_x = np.subtract(original.pixels.shape, partner.pixels.shape)
    top, left = max(0, height - CORNER), max(0, width - CORNER)
    seen = partner.pixels[top:, left:] / np.float32(partner.data_range)
    corner = Image.fromarray(original.pixels[top:, left:] / np.float32(original.data_range))
    size = width - left, height - top

    def error(x: float, y: float, right: float, bottom: float) -> float:
        # Each place is smoothed alike: otherwise the blur of resampling would itself look like a better fit.
        expected = corner.resize(_halved(size), Image.Resampling.BICUBIC, (x, y, right, bottom))
        found = Image.fromarray(seen).resize(_halved(size), Image.Resampling.BICUBIC)
        return float(np.var(np.asarray(expected) - np.asarray(found)))

    x, y = spare_x // 2, spare_y // 2
    rivals = {
        "was resized from the whole original": error(spare_x * left / width, spare_y * top / height, *corner.size),
        "was cropped from the original's centre": error(x, y, x + size[0], y + size[1]),
    }
    cause = min(rivals, key=rivals.__getitem__)
    if rivals[cause] < BETTER_FIT * error(0, 0, *size) - (1 / 255) ** 2:
        return f"{cause}, so its pixels do not line up with it"
    return None


def _other_scale(original: Grey, partner: Grey, x: Means, y: Means) -> str | None:
    """An export from DICOM or to another depth is often windowed, and the scores would then measure the window."""
    converted = original.data_range != partner.data_range or original.from_dicom != partner.from_dicom
    if not converted or _drift(x, y) <= OTHER_SCALE:
        return None
    return (
        f"is on another grey scale, with white taken as {original.data_range} and {partner.data_range}. "
        f"If it was windowed, export the first in the same way, or state each white with {option('max_value')}"
    )


def _drift(x: Means, y: Means) -> float:
    """How far the brightness and the contrast have moved, in 8-bit grey levels."""
    return float(np.hypot(y.mean() - x.mean(), y.std() - x.std()))


def _dot(x: Means, y: Means) -> float:
    return float(np.einsum("i,i", x, y))  # BLAS would wake its threads for this.


def _halved(size: tuple[int, int]) -> tuple[int, int]:
    return max(1, size[0] // 2), max(1, size[1] // 2)


def _cell_means(picture: Grey, grid: tuple[int, int]) -> Means:
    pixels = picture.pixels
    # Pillow would round 8-bit means to whole levels, which is all the contrast that a dark picture has.
    across = _runs(pixels, grid[1])
    return np.asarray(_runs(across.T, grid[0]).T * (255 / picture.data_range), np.float32)


def _runs(values: NDArray[Any], count: int) -> NDArray[Any]:
    """The means of `count` nearly equal runs of rows."""
    return np.stack([run.mean(axis=0, dtype=np.float32) for run in np.array_split(values, _edges(len(values), count))])


def _edges(length: int, count: int) -> NDArray[np.int64]:
    return np.rint(np.arange(1, count) * length / count).astype(np.int64)


def _gradients(means: Means) -> Means:
    return np.concatenate([np.diff(means, axis=0).ravel(), np.diff(means, axis=1).ravel()])


def _undone(partner: Means) -> Iterator[tuple[Means, str]]:
    """The partner with each likely slip undone."""
    yield -partner, NEGATIVE
    yield partner[::-1, ::-1], TURNED
    yield partner[::-1], MIRRORED
    yield partner[:, ::-1], MIRRORED
    if partner.shape[0] == partner.shape[1]:
        yield partner.T[::-1], TURNED
        yield partner.T[:, ::-1], TURNED
        yield partner.T, MIRRORED
        yield partner.T[::-1, ::-1], MIRRORED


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
        cause = misplaced(original.picture, partner.picture)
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
    if is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {TURNED}")
    raise InputError(f"{sizes}; the original must be the full-size picture that the upscaler's input was reduced from")


def _is_cropped(original: Grey, partner: Grey) -> bool:
    height, width = original.pixels.shape
    crops = {(height - height % factor, width - width % factor) for factor in range(2, LARGEST_FACTOR + 1)}
    return partner.pixels.shape in crops - {(height, width)}
