"""Estimates with intervals, from a seeded bootstrap over independent units."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upscale_audit.claims.rules.intervals import ROUNDING, Statistic, resample
from upscale_audit.claims.rules.settings import SETTINGS

Level = Literal[90, 95]


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN where the sample leaves it undefined
    low: float  # of the 95% interval; NaN where there is none
    high: float
    units: int
    narrow: tuple[float, float] | None = None  # the 90% interval
    unit: str = field(default_factory=lambda: SETTINGS.get().unit)

    def interval(self, level: Level) -> tuple[float, float]:
        if level == 90 and self.narrow:
            return self.narrow
        return self.low, self.high

    def show(self, places: int = 0, level: Level = 95) -> str:
        """Format the estimate with at least `places` decimals, and enough to show the interval's width."""
        if math.isnan(self.value):
            return "undefined"
        low, high = self.interval(level)
        if math.isnan(low):
            return f"{self.value:,.{max(places, _places(self.value, 3))}f} (no interval)"
        places = max(places, _places(self.value, 2), _places(high - low, 2))
        return f"{self.value:z,.{places}f} ({low:z,.{places}f} to {high:z,.{places}f})"


def _places(number: float, digits: int) -> int:
    if not ROUNDING < abs(number) < math.inf:
        return 0
    return digits - 1 - math.floor(math.log10(abs(number)))


def bootstrap(per_unit: ArrayLike, statistic: Statistic, *, unit: str | None = None) -> Estimate:
    """Estimate a statistic and its intervals. `per_unit` has a row of sums for each independent unit.

    `statistic` takes their totals, indexed by column, and must work on arrays.
    """
    table = np.asarray(per_unit, np.float64)
    settings = SETTINGS.get()
    unknown = Estimate(math.nan, math.nan, math.nan, len(table), unit=unit or settings.unit)
    if not len(table):
        return unknown
    if table.ndim == 1:
        return bootstrap(table[:, None], lambda totals: statistic(totals[0]), unit=unit)
    found = resample(table, statistic, settings.seed)
    # If all units agree, the bootstrap cannot estimate their spread.
    if not found.defined or not found.varies:
        return replace(unknown, value=found.value if math.isfinite(found.value) else math.nan)
    low, high = found.interval(0.025)
    return replace(unknown, value=found.value, low=low, high=high, narrow=found.interval(0.05))


@dataclass(frozen=True)
class Share:
    """A ratio of sums over units, or a weighted sum of such ratios over the same units, so that it stays paired."""

    terms: tuple[tuple[float, NDArray[Any], NDArray[Any]], ...]  # weight, numerators, denominators

    @classmethod
    def of(cls, part: ArrayLike, whole: ArrayLike) -> "Share":
        return cls(((1, np.asarray(part), np.asarray(whole)),))

    def __add__(self, other: "Share") -> "Share":
        return Share(self.terms + other.terms)

    def __sub__(self, other: "Share") -> "Share":
        return self + other * -1

    def __mul__(self, factor: float) -> "Share":
        return Share(tuple((weight * factor, part, whole) for weight, part, whole in self.terms))

    @property
    def value(self) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(sum(weight * part.sum() / whole.sum() for weight, part, whole in self.terms))

    def estimate(self, *, unit: str | None = None) -> Estimate:
        """Bootstrap the share, counting only the units with a nonzero denominator."""
        table = np.column_stack([column for _, *columns in self.terms for column in columns])
        table = table[table[:, 1::2].any(axis=1)]
        weights = np.array([term[0] for term in self.terms])
        found = bootstrap(table, lambda total: weights @ (total[::2] / total[1::2]), unit=unit)
        parts, wholes = table[:, ::2], table[:, 1::2]
        if math.isnan(found.value) or not ((parts >= 0) & (parts <= wholes)).all():
            return found
        least, most = weights.clip(max=0).sum(), weights.clip(min=0).sum()
        informative = np.count_nonzero(wholes, axis=0).min()
        low, high = _within_limits(found, 95, least, most, informative)
        return replace(found, low=low, high=high, narrow=_within_limits(found, 90, least, most, informative))


def _within_limits(found: Estimate, level: Level, least: float, most: float, units: int) -> tuple[float, float]:
    """Clip an interval to the proportion's possible range, or derive one if the bootstrap gave none."""
    low, high = found.interval(level)
    if math.isnan(low):
        # Clopper and Pearson's bound on the share of units unlike those seen, which might lie at either limit.
        tail = (100 - level) / 200
        unseen = 1 - tail ** (1 / units)
        low = found.value - unseen * (found.value - least)
        high = found.value + unseen * (most - found.value)
    return float(max(low, least)), float(min(high, most))
