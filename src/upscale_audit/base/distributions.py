"""Upper tails of the normal, t, F and χ² distributions, which spare the install all of SciPy.

The continued fractions are those of the NIST Digital Library of Mathematical Functions, 8.17.22 and 8.9.2.
"""

import math
from collections.abc import Iterator
from itertools import count

PRECISION = 1e-15
TINY = 1e-300  # stands in for a zero denominator


def normal_sf(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def t_sf(t: float, df: float) -> float:
    tail = f_sf(t * t, 1, df) / 2
    return tail if t > 0 else 1 - tail


def t_isf(p: float, df: float) -> float:
    """The t whose upper tail is `p`, for `p` up to a half, by bisection."""
    low, high = 0.0, 1.0
    while t_sf(high, df) > p:
        low, high = high, 2 * high
    while high - low > 1e-13 * max(high, 1):
        middle = (low + high) / 2
        if t_sf(middle, df) > p:
            low = middle
        else:
            high = middle
    return high


def f_sf(f: float, df1: float, df2: float) -> float:
    if math.isnan(f):
        return math.nan
    if f <= 0:
        return 1.0
    total = df2 + df1 * f
    if math.isinf(total):
        return 0.0
    return _incomplete_beta(df2 / 2, df1 / 2, df2 / total, df1 * f / total)


def chi2_sf(x: float, df: float) -> float:
    if math.isnan(x):
        return math.nan
    a, half = df / 2, x / 2
    if half <= 0:
        return 1.0
    if math.isinf(x):
        return 0.0
    scale = math.exp(a * math.log(half) - half - math.lgamma(a))
    if half > a + 1:
        terms = ((-n * (n - a), half + 2 * n + 1 - a) for n in count(1))
        return scale / _continued_fraction(half + 1 - a, terms)
    # Below the mean, the lower tail's power series converges faster.
    term = total = 1 / a
    while term > PRECISION * total:
        a += 1
        term *= half / a
        total += term
    return 1 - scale * total


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised one. `rest` is 1 − x, given apart since the subtraction would lose its digits."""
    if x == 0:
        return 0.0
    if x > (a + 1) / (a + b + 2) and rest < (b + 1) / (a + b + 2):  # The fraction converges quickly on one side only.
        return 1 - _incomplete_beta(b, a, rest, x)

    def terms() -> Iterator[tuple[float, float]]:
        for m in count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), 1

    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    scale = math.exp(a * math.log(x) + b * math.log(rest) - log_beta) / a
    return scale / _continued_fraction(1, terms())


def _continued_fraction(first: float, terms: Iterator[tuple[float, float]]) -> float:
    """first + a₁ / (b₁ + a₂ / (b₂ + …)) for terms (a, b), by Lentz's method."""
    value = upper = first
    lower = 0.0
    for numerator, denominator in terms:
        upper = denominator + numerator / upper or TINY
        lower = 1 / (denominator + numerator * lower or TINY)
        value *= upper * lower
        if not abs(upper * lower - 1) > PRECISION:
            break
    return value
