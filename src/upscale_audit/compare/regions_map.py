"""How far the difference between two pictures stands out from the difference around it, place by place.

The pictures are split into octaves of detail, which leaves out their brightness. The difference in an octave is divided
by what is usual there: its median nearby, plus a share of the detail that both pictures have, since every upscaler
redraws an edge a little. The constants were chosen on the tuning half of bench/regions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Plane: TypeAlias = NDArray[np.float32]

CELL = 4  # pixels to one value of a map
STRIDE = 32  # pixels; the median is over 5×5 squares of this side
OCTAVE_BLUR = 1.5
FLOOR = 0.15  # grey levels, so that rounding in a flat area does not stand out
SHARED_DETAIL, SHARED_SPOT = 0.08, 0.005  # of the energy that both pictures have
SPOT_WEIGHT = 1.2
# Learned upscalers draw thin lines of their own, as strong as a hairline fracture. So the score for thin things levels
# off: it earns them a place on the list, but it crowds out nothing notable, and raises no alarm by itself.
MAX_THIN_SCORE = 4.9
THIN_POOLING = 0.9  # cells
THIN_SHARED, THIN_FLOOR = 0.15, 0.8  # as SHARED_DETAIL and FLOOR
THIN_MIDPOINT = 0.42  # the ratio that scores half of the most


@dataclass(frozen=True)
class Octave:
    """Each has pixels twice as large as the one before, and its blurs are in those pixels."""

    weight: float  # low for the finest, which no upscaler can get right
    spots: tuple[float, ...] = ()  # the blurs at which to look for round spots too
    thin: bool = False  # whether to look for lines and specks too


OCTAVES = (Octave(0.45), Octave(1.2, thin=True), Octave(1.4, spots=(1.0, 1.8)), Octave(1.0))


def score_map(reference: Plane, upscaled: Plane) -> Plane:
    """Each cell's score. The pictures are on [0, 255], and their sides are multiples of STRIDE."""
    height, width = reference.shape
    cells = (width // CELL, height // CELL)
    squares = np.zeros(cells[::-1], np.float32)
    for octave, (x, detail_x), (y, detail_y) in zip(OCTAVES, _octaves(reference), _octaves(upscaled), strict=False):
        before, after, changed = (_pooled_energy(detail, cells) for detail in (detail_x, detail_y, detail_y - detail_x))
        shared = np.minimum(before, after)
        usual = _usual(changed)
        ratio = changed / (usual + SHARED_DETAIL * shared + FLOOR**2)
        squares = np.maximum(squares, octave.weight**2 * ratio)
        if octave.thin:
            squares = np.maximum(squares, _thin_score(before, after, changed, usual) ** 2)
        for blur in octave.spots:
            roundness, curvature = (_resized(plane, cells) for plane in _spots(y - x, blur))
            ratio = roundness / (_usual(curvature) + SHARED_SPOT * shared + FLOOR**2)
            squares = np.maximum(squares, SPOT_WEIGHT**2 * ratio)
    return np.sqrt(squares)


def _octaves(picture: Plane) -> Iterator[tuple[Plane, Plane]]:
    """The picture at each size, with the detail that the next size lacks."""
    while True:
        smooth = blurred(picture, OCTAVE_BLUR)
        smaller = _resized(smooth, (picture.shape[1] // 2, picture.shape[0] // 2))
        yield picture, np.subtract(picture, smooth, out=smooth)
        picture = smaller


def _spots(difference: Plane, blur: float) -> tuple[Plane, Plane]:
    """The Hessian's determinant, which is 0 along an edge, and the mean curvature squared: equal in a round spot."""
    smooth = blurred(difference, blur) * (blur**2 + 1)  # so that spots of any size answer alike
    xx, yy, xy = hessian(smooth)
    return np.maximum(xx * yy - xy**2, 0, dtype=np.float32), np.square((xx + yy) / 2, dtype=np.float32)


def _thin_score(before: Plane, after: Plane, changed: Plane, usual: Plane) -> Plane:
    """From the residual of regressing the stronger detail on the weaker, which a sharpened edge does not leave."""
    before, after, changed = (blurred(energy, THIN_POOLING) for energy in (before, after, changed))
    covariance = np.maximum((before + after - changed) / 2, 0)
    explained = covariance**2 / (np.minimum(before, after) + 1e-3)
    residual = np.maximum(before, after) - explained
    ratio = residual / (usual + THIN_SHARED * covariance + THIN_FLOOR**2)
    return MAX_THIN_SCORE * ratio**2 / (ratio**2 + THIN_MIDPOINT**2)


def _usual(energy: Plane) -> Plane:
    """A median, so that a change does not raise the level that it is held against."""
    height, width = energy.shape
    coarse = _resized(energy, (width * CELL // STRIDE, height * CELL // STRIDE))
    median = np.asarray(cv2.medianBlur(coarse, 5), np.float32)
    return _resized(blurred(median, 0.8), (width, height))


def _pooled_energy(detail: Plane, cells: tuple[int, int]) -> Plane:
    """Overwrites `detail`: at full size, a fresh array costs more than the arithmetic."""
    energy = np.square(detail, out=detail)
    return blurred(_resized(energy, cells), 0.8)


def hessian(plane: Plane) -> list[Plane]:
    """The second derivatives xx, yy and xy."""
    return [np.asarray(cv2.Sobel(plane, -1, *order, scale=1 / 4), np.float32) for order in ((2, 0), (0, 2), (1, 1))]


def blurred(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT), np.float32)


def _resized(plane: Plane, size: tuple[int, int]) -> Plane:
    interpolation = cv2.INTER_AREA if size[0] < plane.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(plane, size, interpolation=interpolation), np.float32)
