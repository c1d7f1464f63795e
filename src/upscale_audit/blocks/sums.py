"""The exact integer sums of each 8×8 block."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.images.read import Grey

Sums: TypeAlias = NDArray[np.int64]

SIDE = 8
AREA = SIDE * SIDE
BAND_PIXELS = 1 << 18  # Bands this small stay in the processor's cache.
MAX_DATA_RANGE = 1 << 23  # Keeps 64 × peak² exact in float64.


def cut(pixels: NDArray[Any]) -> NDArray[Any]:
    """Whole blocks only, as rows × columns × 64 pixels."""
    rows, columns = pixels.shape[0] // SIDE, pixels.shape[1] // SIDE
    whole = pixels[: rows * SIDE, : columns * SIDE]
    return whole.reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2).reshape(rows, columns, AREA)


def block_sums(images: Sequence[Grey]) -> tuple[Sums, int]:
    """Σx and Σx² of the first image, then Σy, Σy² and Σxy of each other, and the data range that they share."""
    height, width = images[0].pixels.shape
    if other := next((image for image in images if image.pixels.shape != (height, width)), None):
        raise InputError(
            f"the original is {images[0].size} but its reconstruction is {other.size}; compare the part that both show"
        )
    rows, columns = height // SIDE, width // SIDE
    if not rows or not columns:
        raise InputError(f"{images[0].size} is smaller than one {SIDE}×{SIDE} block")
    data_range = math.lcm(*(image.data_range for image in images))
    if data_range > MAX_DATA_RANGE:
        raise InputError(f"the ranges {' and '.join(str(image.data_range) for image in images)} share no usable scale")

    # Floats have the fast NumPy loops, and hold these sums exactly: 64 × 255² is below 2²⁴.
    kind = np.float32 if data_range == 255 else np.float64
    sums = np.empty((3 * len(images) - 1, rows, columns), np.int64)
    ones, step = np.ones(SIDE, kind), max(1, BAND_PIXELS // (SIDE * width))
    for top in range(0, rows, step):
        x, *others = (_band(image, top, min(top + step, rows), data_range, kind) for image in images)
        # Down each block's 8 rows, then across its 8 columns.
        down = [ones @ x, _products(x, x)]
        for y in others:
            down += [ones @ y, _products(y, y), _products(x, y)]
        for total, partial in zip(sums, down, strict=True):
            total[top : top + step] = (partial.reshape(-1, SIDE) @ ones).reshape(-1, columns)
    return sums, data_range


def _band(image: Grey, top: int, bottom: int, data_range: int, kind: type) -> NDArray[Any]:
    band: NDArray[Any] = image.pixels[top * SIDE : bottom * SIDE, : image.pixels.shape[1] // SIDE * SIDE].astype(kind)
    if image.data_range != data_range:
        band *= data_range // image.data_range
    return band.reshape(bottom - top, SIDE, -1)


def _products(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("rik,rik->rk", x, y))
