"""Tests whether a counterpart's pixels line up with its original's: their sizes, a crop, and a shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.likeness import TURNED, dot, is_on_its_side
from upscale_audit.imaging.images.loading import Loaded
from upscale_audit.imaging.images.read import Grey

MAX_FACTOR = 16  # that an original may have been cropped to a multiple of
CORNER = 512  # pixels a side, on which a smaller counterpart is tried in other places
BETTER_FIT = 0.9  # the share of the squared error that another place may leave

MIN_SHIFT, MAX_SHIFT = 0.3, 12  # pixels
MIN_SHIFT_SHARE = 0.01  # of the squared error: 0.04 dB
SHIFT_SAMPLE, SHIFT_CONFIRMATION = 50_000, 2_000_000  # pixels on which a shift is sought, and then measured
ROW_STEPS = (1, 7, 13, 31, 61, 127)  # primes, so that the rows do not keep step with an upscaler's grid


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


def common_part(original: Loaded, counterparts: Sequence[Loaded]) -> list[Grey]:
    """The original and its counterparts at one size. An upscaler may have cropped it to a multiple of its factor."""
    for counterpart in counterparts:
        _check_size(original, counterpart)
    pictures = [each.picture for each in (original, *counterparts)]
    height = min(picture.pixels.shape[0] for picture in pictures)
    width = min(picture.pixels.shape[1] for picture in pictures)
    return [picture.top_left(height, width) for picture in pictures]


def _check_size(original: Loaded, counterpart: Loaded) -> None:
    x, y = original.picture, counterpart.picture
    if x.pixels.shape == y.pixels.shape or is_cropped(x, y):
        return
    sizes = f"{original.path} and {counterpart.path}: the original is {x.size} but its reconstruction is {y.size}"
    if is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {TURNED}")
    raise InputError(f"{sizes}; the original must be the full-size image that the upscaler's input was reduced from")


def is_cropped(original: Grey, counterpart: Grey) -> bool:
    height, width = original.pixels.shape
    crops = {(height - height % factor, width - width % factor) for factor in range(2, MAX_FACTOR + 1)}
    return counterpart.pixels.shape in crops - {(height, width)}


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


def _halved(size: tuple[int, int]) -> tuple[int, int]:
    return max(1, size[0] // 2), max(1, size[1] // 2)


def shift(original: Grey, counterpart: Grey) -> Shift | None:
    """None if the counterpart lines up. Both have one size."""
    return _shift(original, counterpart, SHIFT_SAMPLE) and _shift(original, counterpart, SHIFT_CONFIRMATION)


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
        return dot(difference, difference) / len(difference)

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
