"""SSIM's three terms (Wang et al. 2004, doi:10.1109/TIP.2003.819861).

Plain arithmetic only, so that the same lines run on NumPy arrays, on fractions and on Z3's reals.
`spread` is σx·σy. Each term keeps its value when the pixels and its constant are scaled together.
"""

from fractions import Fraction
from typing import Any

# For pixels on [0, 1]. The reports do not state theirs.
C1 = Fraction("0.01") ** 2
C2 = Fraction("0.03") ** 2
C3 = C2 / 2


def luminance(mean_x: Any, mean_y: Any, c1: Any) -> Any:
    return (2 * mean_x * mean_y + c1) / (mean_x * mean_x + mean_y * mean_y + c1)


def contrast(variance_x: Any, variance_y: Any, spread: Any, c2: Any) -> Any:
    return (2 * spread + c2) / (variance_x + variance_y + c2)


def structure(covariance: Any, spread: Any, c3: Any) -> Any:
    return (covariance + c3) / (spread + c3)


def comoment(count: Any, sum_xy: Any, sum_x: Any, sum_y: Any) -> Any:
    """count² times the population covariance (or variance): an exact integer for integer pixels."""
    return count * sum_xy - sum_x * sum_y


def comp_contrast(root: Any, count: Any, data_range: Any) -> Any:
    """RMS contrast on the 8-bit scale, from the root of a block's comoment with itself."""
    return root / count * (255 / data_range)


def sigma(root: Any, count: Any, data_range: Any) -> Any:
    """The standard deviation on [0, 1], from the same root."""
    return root / (count * data_range)
