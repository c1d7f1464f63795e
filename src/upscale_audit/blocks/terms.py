"""SSIM's terms for each 8×8 block of two images, in float64 from exact sums."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.blocks import formulas
from upscale_audit.blocks.sums import AREA, Sums, block_sums
from upscale_audit.images.data_range import Limits, MaxValues, Ranges
from upscale_audit.images.pair_check import load_pair
from upscale_audit.images.read import Source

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
    pair = load_pair([gt, notta], Ranges.checked(max_value, window))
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
