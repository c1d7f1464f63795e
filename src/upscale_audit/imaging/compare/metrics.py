"""The scores: PSNR, and the SSIM of Wang, Bovik, Sheikh and Simoncelli (2004) with their Gaussian window.

A new one is a function of the planes, and an entry in METRICS.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

PlanePairs: TypeAlias = Sequence[tuple[NDArray[Any], NDArray[Any]]]  # the reference's and the output's, by channel

K1, K2 = 0.01, 0.03
SIGMA, RADIUS = 1.5, 5
WINDOW = 2 * RADIUS + 1
BAND_PIXELS = 1 << 17  # Bands this small stay in the processor's cache.
MIN_ROWS = 32  # in a band, since each also filters the 10 rows around it

ROUNDING = 4 * 2.0**-24  # float32's relative error in a window's mean square
TOLERANCE = 5e-6  # in SSIM


@dataclass(frozen=True)
class Metric:
    key: str  # in `scores`, JSON and CSV
    title: str
    unit: str
    digits: int  # that tables show
    measure: Callable[[PlanePairs, float], float]  # which also takes the data range
    higher_is_better: bool = True
    rounded_luma: bool = True  # whether it scores colour images on luma in whole levels

    def merit(self, score: float) -> float:
        """The score, signed so that more is better."""
        return score if self.higher_is_better else -score


def psnr(pairs: PlanePairs, data_range: float, *, epsilon: float = 0) -> float:
    """The PSNR over all the planes. `epsilon` is added to the mean squared error on [0, 1], as pyiqa does."""
    import cv2

    squared_error = fmean(cv2.norm(x, y, cv2.NORM_L2SQR) / x.size for x, y in pairs)
    if not squared_error:
        return math.inf
    return 10 * math.log10(data_range**2 / (squared_error + epsilon * data_range**2))


def ssim(pairs: PlanePairs, data_range: float, *, clamp: bool = False) -> float:
    """The mean SSIM of the planes. `clamp` raises a negative contrast-structure term to 0, as pyiqa does."""
    return fmean(_plane_ssim(x, y, data_range, clamp) for x, y in pairs)


METRICS = [Metric("psnr", "PSNR", "dB", 2, psnr), Metric("ssim", "SSIM", "", 4, ssim)]


def _plane_ssim(x: NDArray[Any], y: NDArray[Any], data_range: float, clamp: bool) -> float:
    """The mean over every position at which the window lies within two planes of one size."""
    height, width = x.shape
    step = max(MIN_ROWS, BAND_PIXELS // width)
    total = 0.0
    for top in range(0, height - 2 * RADIUS, step):
        rows = slice(top, top + step + 2 * RADIUS)
        band, doubt = _band(x[rows], y[rows], data_range, np.float32, clamp)
        if doubt > TOLERANCE:
            band, _ = _band(x[rows], y[rows], data_range, np.float64, clamp)
        total += band
    return total / int((height - 2 * RADIUS) * (width - 2 * RADIUS))


def _band(x: NDArray[Any], y: NDArray[Any], data_range: float, kind: type, clamp: bool) -> tuple[float, float]:
    """The sum of the SSIM map, and how far float32's rounding could move its mean.

    In terms of s = x + y and d = x − y, SSIM takes four filters in place of five:

        (1 − 2 μd² / (μs² + μd² + 2 C1)) × (1 − 2 σd² / (σs² + σd² + 2 C2))
    """
    import cv2

    s: NDArray[Any] = x.astype(kind)
    y = y.astype(kind)
    d = s - y
    s += y
    centre = round(float(s[::8, ::8].mean()))  # A variance loses fewer digits around zero.
    s -= centre

    mu_s, mu_d = _filtered(s), _filtered(d)
    s *= s
    d *= d
    var_s, var_d = _filtered(s), _filtered(d)
    some = np.s_[::3, RADIUS:-RADIUS:7]
    square_s, square_d = var_s[some].copy(), var_d[some].copy()
    var_s -= mu_s * mu_s
    mu_d *= mu_d
    var_d -= mu_d
    mu_s += centre
    mu_s *= mu_s

    # Each term is a half minus its ratio, so a quarter of the map is left.
    mu_s += mu_d
    mu_s += 2 * (K1 * data_range) ** 2
    mu_d /= mu_s
    mu_d -= 0.5
    var_s += var_d
    var_s += 2 * (K2 * data_range) ** 2
    var_d /= var_s
    doubt = 2 * ROUNDING * np.mean((square_s * var_d[some] + square_d) / var_s[some])
    var_d -= 0.5
    if clamp:
        var_d.clip(max=0, out=var_d)  # This holds the term times −1/2.
    mu_d *= var_d
    return 4 * cv2.sumElems(mu_d[:, RADIUS:-RADIUS])[0], float(doubt)


def _filtered(values: NDArray[Any]) -> NDArray[Any]:
    """Only the valid rows. The columns at each side stay until the end, since whole rows are faster to work on."""
    import cv2

    weights = cv2.getGaussianKernel(WINDOW, SIGMA)
    # What the border affects is never used, and a constant one is the cheapest.
    return cv2.sepFilter2D(values, -1, weights, weights, borderType=cv2.BORDER_CONSTANT)[RADIUS:-RADIUS]
