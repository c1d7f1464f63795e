"""SSIM from its definitions, sharing no code with the product: in fractions, and in everyday floating point."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

K1, K2 = 0.01**2, 0.03**2

# Ways to add up the last axis of 64 floats. They differ only in rounding.
MEANS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "pairwise, as NumPy adds": lambda x: x.mean(axis=-1),
    "one pixel after another": lambda x: x.cumsum(axis=-1)[..., -1] / 64,
    "row by row": lambda x: x.reshape(*x.shape[:-1], 8, 8).cumsum(axis=-1)[..., -1].cumsum(axis=-1)[..., -1] / 64,
}
VARIANCES = ("squared deviations", "mean square minus squared mean")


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
    each = [pixels[down : rows * 8 : 8, across : columns * 8 : 8].ravel() for down in range(8) for across in range(8)]
    return np.asarray(np.stack(each, axis=-1) / peak, np.float64)


def float_luminance(mean_x: NDArray[Any], mean_y: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((2 * mean_x * mean_y + K1) / (mean_x**2 + mean_y**2 + K1))


def float_terms(x: NDArray[Any], y: NDArray[Any], variance: str = VARIANCES[0]) -> dict[str, NDArray[Any]]:
    """The published columns for n × 64 blocks, as a straightforward NumPy script would compute them."""
    mean_x, mean_y = x.mean(-1), y.mean(-1)

    def moment(p: NDArray[Any], q: NDArray[Any]) -> Any:
        if variance == VARIANCES[0]:
            return ((p - p.mean(-1, keepdims=True)) * (q - q.mean(-1, keepdims=True))).mean(-1)
        return (p * q).mean(-1) - p.mean(-1) * q.mean(-1)

    sigma_x, sigma_y = np.sqrt(moment(x, x).clip(0)), np.sqrt(moment(y, y).clip(0))
    return {
        "mu_gt": mean_x,
        "sigma_gt": sigma_x,
        "ssim_l_notta": float_luminance(mean_x, mean_y),
        "ssim_c_notta": (2 * sigma_x * sigma_y + K2) / (sigma_x**2 + sigma_y**2 + K2),
        "ssim_s_notta": (moment(x, y) + K2 / 2) / (sigma_x * sigma_y + K2 / 2),
        "comp_contrast_gt": (255 * x).std(-1),
        "comp_contrast_notta": (255 * y).std(-1),
    }
