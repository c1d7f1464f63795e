"""The whole-interval rule: agreement and disagreement must both be earned."""

import math
from dataclasses import dataclass

from upscale_audit.claims.rules.figures import Figure
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.sampling import Estimate, Level

MOST_UNITS = 10**9  # No sample that anyone could take is larger.


@dataclass(frozen=True)
class Decision:
    holds: bool | None
    level: Level  # of the interval that decided, or that failed to
    advice: str = ""  # what would decide an open case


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
    """Holds inside the limit as it is written. Fails only beyond all that would round to it."""
    decision = against_range(estimate, float(bound.as_written.low), float(bound.as_written.high))
    if decision.holds is False and against_range(estimate, float(bound.low), float(bound.high)).holds is not False:
        return Decision(None, 95, "it depends on whether the authors rounded before they compared")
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
        return f"too few of the {estimate.unit} bear on it, or differ, to give an interval; more varied ones might"
    return ""


def _sample_needed(estimate: Estimate, level: Level, low: float, high: float) -> str:
    """If the value stays where it is, while the interval shrinks as 1 / √units."""
    start, end = estimate.interval(level)
    growth = 1.0
    for edge in (low, high):
        if not start <= edge <= end:
            continue
        room = abs(edge - estimate.value)
        reach = end - estimate.value if edge > estimate.value else estimate.value - start
        growth = max(growth, (reach / room) ** 2 if room else math.inf)
    needed = estimate.units * growth
    if needed > MOST_UNITS:
        return "no sample would decide, since the value lies on the very edge of what is claimed"
    step = 10 ** max(0, math.floor(math.log10(needed)) - 1)
    return f"about {(int(needed) // step + 1) * step:,} {estimate.unit} would decide"
