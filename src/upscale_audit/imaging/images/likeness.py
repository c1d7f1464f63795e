"""Tests whether two images show the same scene, the same way up.

An upscaler changes fine detail and keeps the coarse image, so the gradients of their cells' means agree.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.imaging.images.read import Grey

Means: TypeAlias = NDArray[np.float32]  # in 8-bit grey levels

CELL = 8  # pixels a side, at the least
MAX_CELLS = 128  # a side
MIN_CELLS = 16  # Fewer agree or disagree by chance.
MIN_FLAT_CELLS = 256  # So do fewer than these, where the gradients are faint or blurred.

# bench/pairs measures the room on both sides of these.
MIN_AGREEMENT = 0.6
MIN_SOFT_AGREEMENT = 0.7  # of a very soft counterpart with its original, once that is blurred too
SURE_AGREEMENT = 0.95  # which spares us trying the turns and mirrors
MIN_LEAD = 0.2  # by how much a turn or a mirror must beat the image as it is
SOFT_FACTORS = (1.5, 2, 3, 4, 6, 8)  # in cells

# Where the gradients are only noise, the means themselves must be this near, in grey levels.
MAX_FLAT_SPREAD = 6
MAX_FLAT_OFFSET = 24

OTHER_PICTURE = "shows another image"
TURNED = "is rotated relative to its original; the upscaler may have dropped the EXIF orientation"
MIRRORED = "is mirrored relative to its original; the upscaler may have dropped the EXIF orientation"
NEGATIVE = "is a negative of its original"


def mismatch(original: Grey, counterpart: Grey) -> str | None:
    """What is wrong with the counterpart, or None. Both cover the same scene, at any two sizes."""
    if is_on_its_side(original, counterpart):
        return TURNED
    height, width = np.minimum(original.pixels.shape, counterpart.pixels.shape)
    cell = max(CELL, max(height, width) / MAX_CELLS)
    grid = max(1, int(width / cell)), max(1, int(height / cell))
    return mismatch_of_means(_cell_means(original, grid), _cell_means(counterpart, grid))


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
    """The cosine between two images' gradients: 1 for the same image, 0 for unrelated or flat ones."""
    x, y = _gradients(first), _gradients(second)
    lengths = math.sqrt(dot(x, x) * dot(y, y))
    return dot(x, y) / lengths if lengths else 0.0


def pooled(sums: NDArray[Any], data_range: int) -> Means:
    means = sums.astype(np.float32) * np.float32(255 / data_range)
    factor = math.ceil(max(means.shape) / MAX_CELLS)
    return means if factor == 1 else np.asarray(Image.fromarray(means).reduce(factor))


def is_on_its_side(original: Grey, counterpart: Grey) -> bool:
    """Whether the counterpart's shape fits the original's only after a quarter turn."""
    shape, other = original.pixels.shape, counterpart.pixels.shape
    upright, turned = (abs(np.log(shape[0] * across / (shape[1] * down))) for down, across in (other, other[::-1]))
    return bool(turned < 0.02 and upright > 0.1)


def dot(x: Means, y: Means) -> float:
    return float(np.einsum("i,i", x, y))  # BLAS would wake its threads for this.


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


def _cell_means(picture: Grey, grid: tuple[int, int]) -> Means:
    pixels = picture.pixels
    # Pillow would round 8-bit means to whole levels, which is all the contrast that a dark image has.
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
    """The counterpart with each likely error undone."""
    yield -counterpart, NEGATIVE
    yield counterpart[::-1, ::-1], TURNED
    yield counterpart[::-1], MIRRORED
    yield counterpart[:, ::-1], MIRRORED
    if counterpart.shape[0] == counterpart.shape[1]:
        yield counterpart.T[::-1], TURNED
        yield counterpart.T[:, ::-1], TURNED
        yield counterpart.T, MIRRORED
        yield counterpart.T[::-1, ::-1], MIRRORED
