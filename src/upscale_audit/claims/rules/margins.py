"""Compares an estimate with a margin. Only an interval wholly inside or wholly outside it decides."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist

from upscale_audit.claims.rules.figures import Figure
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.sampling import Estimate, Level

MAX_UNITS = 10**9  # No sample that anyone could take is larger.
POWER = 0.8
A_LARGER_SAMPLE = "a larger sample"


@dataclass(frozen=True)
class Decision:
    holds: bool | None
    level: Level  # of the interval that decided, or that failed to
    advice: str = ""  # what would decide an open case
    waits_for: str = A_LARGER_SAMPLE


def against_range(estimate: Estimate, low: float, high: float) -> Decision:
    """Holds if the whole 90% interval lies inside (two one-sided tests at 5%). Fails if the 95% one lies outside."""
    if advice := _why_unusable(estimate):
        return Decision(None, 95, advice)
    narrow_low, narrow_high = estimate.interval(90)
    if low <= narrow_low and narrow_high <= high:
        return Decision(True, 90)
    if estimate.high < low or estimate.low > high:
        return Decision(False, 95)
    level: Level = 90 if low <= estimate.value <= high else 95
    return Decision(None, level, _sample_needed(estimate, level, low, high))


def against_bound(estimate: Estimate, bound: Figure) -> Decision:
    """Holds within the bound as printed. Fails only beyond every value that would round to it."""
    decision = against_range(estimate, float(bound.as_written.low), float(bound.as_written.high))
    if decision.holds is False and against_range(estimate, float(bound.low), float(bound.high)).holds is not False:
        return Decision(
            None, 95, "it depends on whether the authors rounded before they compared", "the authors' unrounded figure"
        )
    return decision


def above_zero(difference: Estimate) -> Decision:
    """A direction needs a 95% interval that excludes zero."""
    if advice := _why_unusable(difference):
        return Decision(None, 95, advice)
    if difference.low > 0:
        return Decision(True, 95)
    if difference.high < 0:
        return Decision(False, 95)
    return Decision(None, 95, _sample_needed(difference, 95, 0, math.inf))


def too_few(units: int, unit: str) -> str:
    fewest = SETTINGS.get().fewest_units
    return f"it takes at least {fewest} {unit} to decide" if units < fewest else ""


def _why_unusable(estimate: Estimate) -> str:
    if advice := too_few(estimate.units, estimate.unit):
        return advice
    if math.isnan(estimate.low):
        return f"too few of the {estimate.unit} are relevant, or differ, to give an interval; more varied ones might"
    return ""


def _sample_needed(estimate: Estimate, level: Level, low: float, high: float) -> str:
    """State the sample size for 80% power, if the estimate is right and the interval shrinks as 1 / √units."""
    start, end = estimate.interval(level)
    normal = NormalDist()
    critical = normal.inv_cdf((100 + level) / 200)
    # A value inside the range must clear both edges, and one outside it only the nearer.
    edges = [low, high] if low <= estimate.value <= high else [min(max(estimate.value, low), high)]
    distances = []  # in standard errors, which are taken from the interval's reach on that side
    for edge in edges:
        reach = end - estimate.value if edge > estimate.value else estimate.value - start
        if edge == estimate.value:
            distances.append(0.0)
        elif reach > 0:
            distances.append(critical * abs(edge - estimate.value) / reach)

    def is_enough(units: int) -> bool:
        growth = math.sqrt(units / estimate.units)
        return 1 - sum(normal.cdf(critical - distance * growth) for distance in distances) >= POWER

    needed = bisect_left(range(MAX_UNITS), True, lo=estimate.units + 1, key=is_enough)
    if needed >= MAX_UNITS:
        return "no sample would decide, since the value lies on the edge of what is claimed"
    step = 10 ** max(0, math.floor(math.log10(needed)) - 1)
    return f"about {math.ceil(needed / step) * step:,} {estimate.unit} would decide"
