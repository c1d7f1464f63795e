"""Reads a pair, and checks that both files show one picture.

An upscaler changes fine detail and keeps the coarse picture, so the gradients of their cells' means agree.
"""

import hashlib
import io
import math
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError, check_path, option
from upscale_audit.base.output import SOURCE_KEY, png_notes
from upscale_audit.imaging.images.data_range import CT_RANGE, Ranges
from upscale_audit.imaging.images.read import Grey, Source, read_grey

Means: TypeAlias = NDArray[np.float32]  # in 8-bit grey levels

CELL = 8  # pixels a side, at the least
MAX_CELLS = 128  # a side
MIN_CELLS = 16  # Fewer agree or disagree by chance.
MIN_FLAT_CELLS = 256  # So do fewer than these, where the gradients are faint or blurred.

# bench/pairs measures the room on both sides of these.
MIN_AGREEMENT = 0.6
MIN_SOFT_AGREEMENT = 0.7  # of a very soft counterpart with its original, once that is blurred too
SURE_AGREEMENT = 0.95  # which spares us trying the turns and mirrors
MIN_LEAD = 0.2  # by how much a turn or a mirror must beat the picture as it is
SOFT_FACTORS = (1.5, 2, 3, 4, 6, 8)  # in cells

# Where the gradients are only noise, the means themselves must be this near, in grey levels.
MAX_FLAT_SPREAD = 6
MAX_FLAT_OFFSET = 24

MAX_DRIFT = 8  # grey levels of brightness and contrast, which the sample's learned upscalers stay below
STUDIO_BLACK, STUDIO_RANGE = 16, 219  # of BT.601's Y plane
COARSE_CELLS = 6  # a side: so wide that blur changes none of their means

MAX_FACTOR = 16  # that an original may have been cropped to a multiple of
CORNER = 512  # pixels a side, on which a smaller counterpart is tried in other places
BETTER_FIT = 0.9  # the share of the squared error that another place may leave

MIN_SHIFT, MAX_SHIFT = 0.3, 12  # pixels
MIN_SHIFT_SHARE = 0.01  # of the squared error: 0.04 dB
SHIFT_SAMPLE, SHIFT_CONFIRMATION = 50_000, 2_000_000  # pixels on which a shift is sought, and then measured
ROW_STEPS = (1, 7, 13, 31, 61, 127)  # primes, so that the rows do not keep step with an upscaler's grid

OTHER_PICTURE = "shows another picture"
TURNED = "is rotated against its original; the upscaler may have dropped the EXIF orientation"
MIRRORED = "is mirrored against its original; the upscaler may have dropped the EXIF orientation"
NEGATIVE = "is a negative of its original"

_in_memory = threading.Lock()  # A Pillow image reads its file on first use, and a caller may give one twice.


@dataclass(frozen=True)
class Shift:
    """Where a counterpart's content lies, in pixels."""

    right: float
    down: float
    share: float  # of the squared error, that the shift explains

    @property
    def size(self) -> float:
        return max(abs(self.right), abs(self.down))

    def __str__(self) -> str:
        ways = [(self.right, "right" if self.right > 0 else "left"), (self.down, "down" if self.down > 0 else "up")]
        return " and ".join(
            f"{round(abs(pixels), 1):g} px {way}" for pixels, way in ways if abs(pixels) >= MIN_SHIFT / 2
        )


@dataclass(frozen=True)
class Loaded:
    path: Path  # or a title, for an image in memory
    picture: Grey
    content: bytes  # empty for an image in memory
    made_from: str | None  # the checksum of its original, if `reconstruct` made it

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def load(source: Source, title: str = "the image", **options: Any) -> Loaded:
    """Reads a file once, so that the checksum is that of these very pixels. `options` are `read_grey`'s."""
    if not isinstance(source, str | os.PathLike):
        try:
            with _in_memory:
                return Loaded(Path(title), read_grey(source, **options), b"", None)
        except InputError as error:
            raise InputError(f"{title}: {error}") from None
    path = check_path(source, "image")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    picture = read_grey(path, content=content, **options)
    made_from = png_notes(io.BytesIO(content)).get(SOURCE_KEY)
    return Loaded(path, picture, content, made_from)


def load_pair(sources: Sequence[Source], ranges: Ranges, *, keep_colour: bool = False) -> list[Loaded]:
    """An original, then its counterparts. Those that are scans share its window, however they are stored."""
    shared = {"window": ranges.window, "keep_colour": keep_colour}
    loaded = [load(sources[0], "the reference", max_value=ranges.original, **shared)]
    like = loaded[0].picture.window if ranges.counterpart in (None, ranges.original) else None
    for number, source in enumerate(sources[1:], 1):
        loaded.append(load(source, f"upscaled image {number}", max_value=ranges.counterpart, like=like, **shared))
    if ranges.window and not any(each.picture.window for each in loaded):
        raise no_units(loaded[0].path)
    return loaded


def no_units(name: object) -> InputError:
    return InputError(f"{name}: has 8 bits or a stated white, and so no values for {option('window')} to select")


def common_part(original: Loaded, counterparts: Sequence[Loaded]) -> list[Grey]:
    """The original and its counterparts at one size. An upscaler may have cropped it to a multiple of its factor."""
    for counterpart in counterparts:
        _check_size(original, counterpart)
    pictures = [each.picture for each in (original, *counterparts)]
    height = min(picture.pixels.shape[0] for picture in pictures)
    width = min(picture.pixels.shape[1] for picture in pictures)
    return [picture.top_left(height, width) for picture in pictures]


def objection(original: Loaded, counterpart: Loaded, cause: str | None) -> str | None:
    """Why the two should not be compared, or None. `cause` is what `fault` or `mismatch` found on their common part."""
    if cause is None and counterpart.made_from and counterpart.made_from != original.checksum:
        cause = "was reconstructed from another file, so its original has since changed"
    if cause is None and _is_cropped(original.picture, counterpart.picture):
        cause = misplaced(original.picture, counterpart.picture)
    if cause is None:
        return None
    return f"{original.path} and {counterpart.path}: the second {cause}{way_out()}"


def way_out() -> str:
    return f". If that is meant, pass {option('allow_mismatch', True)}"


def mismatch(original: Grey, counterpart: Grey) -> str | None:
    """What is wrong with the counterpart, or None. Both cover the same scene, at any two sizes."""
    if is_on_its_side(original, counterpart):
        return TURNED
    height, width = np.minimum(original.pixels.shape, counterpart.pixels.shape)
    cell = max(CELL, max(height, width) / MAX_CELLS)
    grid = max(1, int(width / cell)), max(1, int(height / cell))
    return mismatch_of_means(_cell_means(original, grid), _cell_means(counterpart, grid))


def fault(original: Loaded, counterpart: Loaded, x: Means, y: Means, ranges: Ranges) -> str | None:
    """Why two pictures with these means must not be scored against each other, or None."""
    first, second = original.picture, counterpart.picture
    is_export = first.window and first.window.unit and not second.window
    if is_export and ranges == Ranges() and counterpart.made_from != original.checksum:
        return (
            f"has no units, and the first is CT. Give the window that it was exported with as {option('window')}; "
            f"CT's whole range is {first.window}"
        )
    cause = mismatch_of_means(x, y)
    if cause == OTHER_PICTURE and first.pixels.shape == second.pixels.shape and (found := shift(first, second)):
        # Any two pictures fit best at some shift, so this one must make them agree.
        back = np.roll(second.pixels, (-round(found.down), -round(found.right)), axis=(0, 1))
        if mismatch(first, Grey(back, second.data_range)) is None:
            return f"is shifted by {found}"
    return cause or _other_scale(first, second, x, y)


def mismatch_of_means(original: Means, counterpart: Means) -> str | None:
    difference = counterpart - original
    same_level = abs(difference.mean()) <= MAX_FLAT_OFFSET
    if original.size < MIN_CELLS:
        return None if same_level else OTHER_PICTURE
    as_it_is = agreement(original, counterpart)
    if as_it_is >= SURE_AGREEMENT:
        return None
    near = same_level and difference.std() <= MAX_FLAT_SPREAD
    if near and original.size < MIN_FLAT_CELLS:
        return None
    best, cause = max((agreement(original, undone), cause) for undone, cause in _undone(counterpart))
    if best >= max(MIN_AGREEMENT, as_it_is) + MIN_LEAD:
        return cause
    if as_it_is >= MIN_AGREEMENT or near:
        return None
    if best >= MIN_AGREEMENT:
        return cause
    return None if same_level and _is_soft_copy(original, counterpart) else OTHER_PICTURE


def agreement(first: Means, second: Means) -> float:
    """The cosine between two pictures' gradients: 1 for the same picture, 0 for unrelated or flat ones."""
    x, y = _gradients(first), _gradients(second)
    lengths = math.sqrt(_dot(x, x) * _dot(y, y))
    return _dot(x, y) / lengths if lengths else 0.0


def pooled(sums: NDArray[Any], data_range: int) -> Means:
    means = sums.astype(np.float32) * np.float32(255 / data_range)
    factor = math.ceil(max(means.shape) / MAX_CELLS)
    return means if factor == 1 else np.asarray(Image.fromarray(means).reduce(factor))


def is_on_its_side(original: Grey, counterpart: Grey) -> bool:
    """Whether the counterpart's shape fits the original's only after a quarter turn."""
    shape, other = original.pixels.shape, counterpart.pixels.shape
    upright, turned = (abs(np.log(shape[0] * across / (shape[1] * down))) for down, across in (other, other[::-1]))
    return bool(turned < 0.02 and upright > 0.1)


def misplaced(original: Grey, counterpart: Grey) -> str | None:
    """Why a counterpart that is a few pixels smaller is not the original's top left part, or None."""
    height, width = counterpart.pixels.shape
    spare_y, spare_x = np.subtract(original.pixels.shape, counterpart.pixels.shape)
    top, left = max(0, height - CORNER), max(0, width - CORNER)
    seen = counterpart.pixels[top:, left:] / np.float32(counterpart.data_range)
    corner = Image.fromarray(original.pixels[top:, left:] / np.float32(original.data_range))
    size = width - left, height - top
    found = Image.fromarray(seen).resize(_halved(size), Image.Resampling.BICUBIC)

    def error(x: float, y: float, right: float, bottom: float) -> float:
        # Each place is smoothed alike: otherwise the blur of resampling would itself look like a better fit.
        expected = corner.resize(_halved(size), Image.Resampling.BICUBIC, (x, y, right, bottom))
        return float(np.var(np.asarray(expected) - np.asarray(found)))

    x, y = spare_x // 2, spare_y // 2
    places = {
        "was resized from the whole original": error(spare_x * left / width, spare_y * top / height, *corner.size),
        "was cropped from the original's centre": error(x, y, x + size[0], y + size[1]),
    }
    cause = min(places, key=places.__getitem__)
    if places[cause] < BETTER_FIT * error(0, 0, *size) - (1 / 255) ** 2:
        return f"{cause}, so its pixels do not line up with it"
    return None


def is_y_plane(original: Grey, counterpart: Grey, x: Means, y: Means) -> bool:
    """Whether the counterpart of an RGB file is grey because it holds only the studio-range Y of `rgb2ycbcr`."""
    if counterpart.from_colour or not original.saved_as_rgb or counterpart.data_range % 255:
        return False
    if counterpart.saved_as_rgb and not original.from_colour:
        return False
    grid = min(COARSE_CELLS, x.shape[1]), min(COARSE_CELLS, x.shape[0])
    x, y = (np.asarray(Image.fromarray(means).resize(grid, Image.Resampling.BOX)) for means in (x, y))
    studio = STUDIO_BLACK + x * (STUDIO_RANGE / 255)
    return bool(2 * np.linalg.norm(y - studio) < np.linalg.norm(y - x))


def shift(original: Grey, counterpart: Grey) -> Shift | None:
    """None if the counterpart lines up. Both have one size."""
    return _shift(original, counterpart, SHIFT_SAMPLE) and _shift(original, counterpart, SHIFT_CONFIRMATION)


def has_red_and_blue_swapped(original: Grey, counterpart: Grey) -> bool:
    """Then red minus blue has changed its sign. Both have one size, and were read with `keep_colour`."""
    if original.colour is None or counterpart.colour is None:
        return False
    step = max(1, min(original.pixels.shape) // 64)
    x, y = (
        np.subtract(rgb[::step, ::step, 0], rgb[::step, ::step, 2], dtype=np.float32).ravel() * np.float32(255 / scale)
        for rgb, scale in ((original.colour, original.data_range), (counterpart.colour, counterpart.data_range))
    )
    swapped, as_it_is = _dot(x + y, x + y), _dot(x - y, x - y)
    return bool(4 * (swapped + x.size) < as_it_is)  # One level of error is added, so a faint tint decides nothing.


def _shift(original: Grey, counterpart: Grey, pixels: int) -> Shift | None:
    """Walks down the error from no shift, pixel by pixel, and ends with a parabola through the last steps."""
    height, width = original.pixels.shape
    margin = min(MAX_SHIFT + 1, min(height, width) // 8)
    if margin < 2:
        return None
    step = next((step for step in ROW_STEPS if height * width <= pixels * step), ROW_STEPS[-1])
    scale = np.float32(original.data_range / counterpart.data_range)
    seen = np.multiply(counterpart.pixels[margin:-margin:step, margin:-margin], scale, dtype=np.float32)

    @cache
    def error(x: int, y: int) -> float:
        expected = original.pixels[margin - y : height - margin - y : step, margin - x : width - margin - x]
        difference = np.subtract(seen, expected, dtype=np.float32).ravel()
        difference -= difference.mean()  # On a ramp, a brighter output would otherwise pass for a shifted one.
        return _dot(difference, difference) / len(difference)

    x = y = 0
    while True:
        best = min([(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)], key=lambda place: error(*place))
        if best == (x, y):
            break
        x, y = best
        if max(abs(x), abs(y)) == margin:
            return None
    across, gain_across = _vertex(error(x - 1, y), error(x, y), error(x + 1, y))
    down, gain_down = _vertex(error(x, y - 1), error(x, y), error(x, y + 1))
    explained = error(0, 0) - (error(x, y) - gain_across - gain_down)
    rounding = max(1, float(scale)) ** 2 / 12  # the variance that whole levels leave
    found = Shift(x + across, y + down, explained / (error(0, 0) + rounding))
    return found if found.size >= MIN_SHIFT and found.share >= MIN_SHIFT_SHARE else None


def _vertex(before: float, at: float, after: float) -> tuple[float, float]:
    """Where the parabola through three errors is lowest, and how far below the middle one."""
    curvature = before - 2 * at + after
    if curvature <= 0:
        return 0, 0
    offset = (before - after) / (2 * curvature)
    return offset, curvature * offset**2 / 2


def _is_soft_copy(original: Means, counterpart: Means) -> bool:
    """From about 16×, an honest output is softer than a cell, and agrees only with a blurred original."""
    if original.size < MIN_FLAT_CELLS:
        return False
    soft = max((_blurred(original, factor) for factor in SOFT_FACTORS), key=lambda means: agreement(means, counterpart))
    as_it_is = agreement(soft, counterpart)
    return as_it_is >= MIN_SOFT_AGREEMENT and all(
        agreement(soft, other) < as_it_is for other, _ in _undone(counterpart)
    )


def _blurred(means: Means, factor: float) -> Means:
    """Lanczos' low-pass filter, which leaves what a reduction by `factor` would."""
    for _ in range(2):  # down, then across
        places = np.arange(len(means), dtype=np.float32)
        distance = np.abs(np.subtract.outer(places, places)) / factor
        weights = np.sinc(distance) * np.sinc(distance / 3) * (distance < 3)
        means = (weights @ means / weights.sum(axis=1, keepdims=True)).T
    return means


def _other_scale(original: Grey, counterpart: Grey, x: Means, y: Means) -> str | None:
    """An export from DICOM or to another depth is often windowed, and the scores would then measure the window."""
    first, second = original.window, counterpart.window
    converted = original.data_range != counterpart.data_range or original.from_dicom != counterpart.from_dicom
    if not (converted or first or second):
        return None
    # Two scans in one narrow window may truly differ by much of it.
    shared = first and second and (first.low, first.high) == (second.low, second.high)
    slack = max(1, CT_RANGE / first.steps) if first and shared else 1
    if np.hypot(y.mean() - x.mean(), y.std() - x.std()) <= MAX_DRIFT * slack:
        return None
    ranges = " and ".join(str(each.window or f"0 to {each.data_range}") for each in (original, counterpart))
    return (
        f"is on another grey scale, with their ranges taken as {ranges}. If it was windowed or stretched, give that "
        f"window as {option('window')}, or state each white with {option('max_value')}"
    )


def _check_size(original: Loaded, counterpart: Loaded) -> None:
    x, y = original.picture, counterpart.picture
    if x.pixels.shape == y.pixels.shape or _is_cropped(x, y):
        return
    sizes = f"{original.path} and {counterpart.path}: the original is {x.size} but its reconstruction is {y.size}"
    if is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {TURNED}")
    raise InputError(f"{sizes}; the original must be the full-size picture that the upscaler's input was reduced from")


def _is_cropped(original: Grey, counterpart: Grey) -> bool:
    height, width = original.pixels.shape
    crops = {(height - height % factor, width - width % factor) for factor in range(2, MAX_FACTOR + 1)}
    return counterpart.pixels.shape in crops - {(height, width)}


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


def _undone(counterpart: Means) -> Iterator[tuple[Means, str]]:
    """The counterpart with each likely slip undone."""
    yield -counterpart, NEGATIVE
    yield counterpart[::-1, ::-1], TURNED
    yield counterpart[::-1], MIRRORED
    yield counterpart[:, ::-1], MIRRORED
    if counterpart.shape[0] == counterpart.shape[1]:
        yield counterpart.T[::-1], TURNED
        yield counterpart.T[:, ::-1], TURNED
        yield counterpart.T, MIRRORED
        yield counterpart.T[::-1, ::-1], MIRRORED
