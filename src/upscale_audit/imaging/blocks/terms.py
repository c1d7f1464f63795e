"""SSIM's terms for each 8×8 block of two images, in float64 from the blocks' exact integer sums."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.images.data_range import Limits, MaxValues, Ranges
from upscale_audit.imaging.images.loading import load_pair
from upscale_audit.imaging.images.range_check import RangeCheck
from upscale_audit.imaging.images.read import Grey, Source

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
    if data_range > MAX_DATA_RANGE:  # as for 12 bits beside 16. The first stays exact, and others are rounded to 23.
        data_range = MAX_DATA_RANGE - MAX_DATA_RANGE % images[0].data_range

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
        band *= data_range / image.data_range
        np.rint(band, out=band)
    return band.reshape(bottom - top, SIDE, -1)


def _products(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("rik,rik->rk", x, y))


PerBlock: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class BlockTerms:
    """One value a block. Means and deviations are on [0, 1]; `comp_contrast` is on the 8-bit scale."""

    mu_gt: PerBlock
    mu_notta: PerBlock
    sigma_gt: PerBlock
    sigma_notta: PerBlock
    comp_contrast_gt: PerBlock
    comp_contrast_notta: PerBlock
    luminance: PerBlock
    contrast: PerBlock
    structure: PerBlock
    rho: PerBlock  # NaN where either block is flat

    @property
    def ssim(self) -> PerBlock:
        return self.luminance * self.contrast * self.structure


def block_terms(gt: Source, notta: Source, *, max_value: MaxValues = None, window: Limits = None) -> BlockTerms:
    """The terms of an original and its reconstruction, as rows × columns of blocks.

    Each is a path, an array or a Pillow image. `max_value` is the value of white in both, or a pair of them.
    `window` is the range of scans, as (low, high) in their units.
    """
    ranges = Ranges.checked(max_value, window)
    pair = load_pair([gt, notta], ranges, check=RangeCheck([], ranges).check)
    return terms_from_sums(*block_sums([each.picture for each in pair]))


def terms_from_sums(sums: Sums, data_range: int) -> BlockTerms:
    """Works on the scale of the sums and divides last, so equal sums give a term of exactly 1."""
    sum_x, sum_xx, sum_y, sum_yy, sum_xy = sums
    variance_x = formulas.comoment(AREA, sum_xx, sum_x, sum_x).astype(np.float64)
    variance_y = formulas.comoment(AREA, sum_yy, sum_y, sum_y).astype(np.float64)
    covariance = formulas.comoment(AREA, sum_xy, sum_x, sum_y).astype(np.float64)
    spread = np.sqrt(variance_x * variance_y)
    full = AREA * data_range  # the sum of a white block
    c1, c2, c3 = (float(constant) * full**2 for constant in (formulas.C1, formulas.C2, formulas.C3))
    return BlockTerms(
        mu_gt=sum_x / full,
        mu_notta=sum_y / full,
        sigma_gt=formulas.sigma(np.sqrt(variance_x), AREA, data_range),
        sigma_notta=formulas.sigma(np.sqrt(variance_y), AREA, data_range),
        comp_contrast_gt=formulas.comp_contrast(np.sqrt(variance_x), AREA, data_range),
        comp_contrast_notta=formulas.comp_contrast(np.sqrt(variance_y), AREA, data_range),
        luminance=formulas.luminance(sum_x, sum_y, c1),
        contrast=formulas.contrast(variance_x, variance_y, spread, c2),
        structure=formulas.structure(covariance, spread, c3),
        rho=np.divide(covariance, spread, out=np.full_like(spread, np.nan), where=spread > 0),
    )
