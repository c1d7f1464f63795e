"""Upper tails of the normal, t, F and χ² distributions, from mpmath. SciPy would add over 100 MB to the install.

mpmath's own `betainc` and `gammainc` do not converge for many degrees of freedom, as in F(500, 100000). So we ask it
for the series with positive terms, from the NIST Digital Library of Mathematical Functions (DLMF).
"""

import math
from typing import Any

import lazy_loader

mpmath = lazy_loader.load("mpmath")

DIGITS = 30
SMALLEST_EXPONENT = -340  # Below 10 to this power, a float is 0.
MAX_TERMS = 10**6  # of a series; the default is too few for a million degrees of freedom


def normal_sf(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def t_sf(t: float, df: float) -> float:
    tail = f_sf(t * t, 1, df) / 2
    return tail if t > 0 else 1 - tail


def t_isf(p: float, df: float) -> float:
    """Return the t whose upper tail is `p`, for `p` below a half."""

    def excess(log_t: float) -> float:
        tail = t_sf(math.exp(log_t), df)
        return math.log(max(tail, math.ulp(0)) / p)

    high = 0.0
    while excess(high) > 0:
        high += 1
    low = high - 1
    while excess(low) < 0:
        low -= 1
    return math.exp(mpmath.fp.findroot(excess, (low, high), solver="anderson", tol=1e-13, verify=False))


def f_sf(f: float, df1: float, df2: float) -> float:
    if math.isnan(f):
        return math.nan
    if f <= 0:
        return 1.0
    if math.isinf(f):
        return 0.0
    return _incomplete_beta(df2 / 2, df1 / 2, odds=df2 / df1 / mpmath.mpf(f))


def chi2_sf(x: float, df: float) -> float:
    if math.isnan(x):
        return math.nan
    if x <= 0:
        return 1.0
    if math.isinf(x):
        return 0.0
    return _upper_gamma(mpmath.mpf(df) / 2, mpmath.mpf(x) / 2)


def _upper_gamma(a: Any, x: Any) -> float:
    """Return the regularised upper incomplete gamma function, as 1 minus the lower one (DLMF 8.5.1)."""

    def leading_term() -> Any:
        return x**a * mpmath.exp(-x) * mpmath.rgamma(a + 1)

    exponent = int(mpmath.log10(leading_term()))
    if exponent < SMALLEST_EXPONENT:
        return 0.0 if x > a else 1.0
    with mpmath.workdps(DIGITS + abs(exponent)):  # The subtraction loses that many digits.
        series = mpmath.hyp1f1(1, a + 1, x, force_series=True, maxterms=MAX_TERMS)
        return float(1 - leading_term() * series)


def _incomplete_beta(a: float, b: float, odds: Any) -> float:
    """Return the regularised incomplete beta function at x = odds / (1 + odds), by DLMF 8.17.8."""
    exponent = int(mpmath.log10(_leading_term(a, b, odds)))
    if exponent < SMALLEST_EXPONENT:
        return 0.0 if odds < a / b else 1.0
    # The series converges quickly for x up to a half. Beyond that we subtract the other tail, which loses digits.
    with mpmath.workdps(DIGITS + abs(exponent)):
        if odds <= 1:
            return float(_beta_series(a, b, odds))
        return float(1 - _beta_series(b, a, 1 / odds))


def _beta_series(a: float, b: float, odds: Any) -> Any:
    series = mpmath.hyp2f1(mpmath.mpf(a) + b, 1, mpmath.mpf(a) + 1, odds / (1 + odds), maxterms=MAX_TERMS)
    return _leading_term(a, b, odds) * series


def _leading_term(a: float, b: float, odds: Any) -> Any:
    total = mpmath.mpf(a) + b
    inverse_beta = mpmath.gammaprod([total], [a, b])
    return odds**a / (1 + odds) ** total * inverse_beta / a
