"""SSIM from its definitions, sharing no code with the product: in fractions, and in everyday floating point."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

K1, K2 = 0.01**2, 0.03**2


def _pairwise(x: NDArray[Any]) -> Any:
    return x.mean(axis=-1)


def _pixel_by_pixel(x: NDArray[Any]) -> Any:
    return x.cumsum(axis=-1)[..., -1] / 64


def _row_by_row(x: NDArray[Any]) -> Any:
    rows = x.reshape(-1, 8, 8).cumsum(axis=-1)[..., -1]
    return rows.cumsum(axis=-1)[..., -1] / 64


@dataclass(frozen=True)
class Arithmetic:
    """A way to compute the moments of n × 64 floats. The ways differ only in rounding."""

    key: str = "numpy"  # its name in a record
    mean: Callable[[NDArray[Any]], NDArray[Any]] = _pairwise
    one_pass: bool = False  # the mean product minus the product of the means
    kind: type = np.float64

    def comoment(self, x: NDArray[Any], y: NDArray[Any]) -> Any:
        if self.one_pass:
            return self.mean(x * y) - self.mean(x) * self.mean(y)
        return self.mean((x - self.mean(x)[:, None]) * (y - self.mean(y)[:, None]))


NUMPY = Arithmetic()
FLOAT32 = Arithmetic("float32", kind=np.float32)
ARITHMETICS = {
    "floats, as NumPy adds them": NUMPY,
    "floats, added pixel by pixel": Arithmetic("by_pixel", _pixel_by_pixel),
    "floats, added row by row": Arithmetic("by_row", _row_by_row),
    "floats, with a one-pass variance": Arithmetic("one_pass", one_pass=True),
}


@dataclass(frozen=True)
class Moments:
    mean_x: Fraction
    mean_y: Fraction
    variance_x: Fraction
    variance_y: Fraction
    covariance: Fraction

    @property
    def flat(self) -> bool:
        return self.variance_x * self.variance_y == 0

    @property
    def rho_is_one(self) -> bool:
        return self.covariance > 0 and self.covariance**2 == self.variance_x * self.variance_y


def exact_moments(x: NDArray[Any], y: NDArray[Any]) -> Moments:
    """Of two 8-bit blocks, with pixels on [0, 1]."""
    # Deviations from the mean are whole numbers in units of 1 / (64 × 255).
    (xs, ys), unit = (block.ravel().astype(np.int64) for block in (x, y)), Fraction(1, x.size * 255)
    dx, dy = xs * x.size - xs.sum(), ys * y.size - ys.sum()
    moments = (int(p @ q) * unit**2 / x.size for p, q in ((dx, dx), (dy, dy), (dx, dy)))
    return Moments(int(xs.sum()) * unit, int(ys.sum()) * unit, *moments)


def float_blocks(pixels: NDArray[Any], peak: int = 255) -> NDArray[np.float64]:
    """Whole blocks in reading order, as n × 64 on [0, 1]."""
    rows, columns = len(pixels) // 8, len(pixels[0]) // 8
    grid = pixels[: rows * 8, : columns * 8].reshape(rows, 8, columns, 8)
    return np.asarray(grid.transpose(0, 2, 1, 3).reshape(-1, 64) / peak, np.float64)


def float_terms(x: NDArray[Any], y: NDArray[Any], arithmetic: Arithmetic = NUMPY) -> dict[str, NDArray[Any]]:
    """The published columns for n × 64 blocks, as a straightforward NumPy script would compute them."""
    copies = x is y  # Their three moments are one.
    x, y = x.astype(arithmetic.kind, copy=False), y.astype(arithmetic.kind, copy=False)
    mean_x, mean_y = arithmetic.mean(x), arithmetic.mean(y)
    covariance = arithmetic.comoment(x, y)
    variance_x = (covariance if copies else arithmetic.comoment(x, x)).clip(0)
    variance_y = (covariance if copies else arithmetic.comoment(y, y)).clip(0)
    sigma_x, sigma_y = np.sqrt(variance_x), np.sqrt(variance_y)
    return {
        "mu_gt": mean_x,
        "sigma_gt": sigma_x,
        "ssim_l_notta": (2 * mean_x * mean_y + K1) / (mean_x**2 + mean_y**2 + K1),
        "ssim_c_notta": (2 * sigma_x * sigma_y + K2) / (variance_x + variance_y + K2),
        "ssim_s_notta": (covariance + K2 / 2) / (sigma_x * sigma_y + K2 / 2),
        "comp_contrast_gt": 255 * sigma_x,
        "comp_contrast_notta": 255 * sigma_y,
    }


def ssim_terms(columns: dict[str, NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    return columns["ssim_l_notta"], columns["ssim_c_notta"], columns["ssim_s_notta"]
