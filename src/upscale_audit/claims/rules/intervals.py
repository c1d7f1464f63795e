"""Bootstrap intervals that keep their coverage on a few dozen skewed units. `bench/coverage` compares the others."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.uint8]
Statistic: TypeAlias = Callable[[Floats], Any]

RESAMPLES = 10_000
# Resampling costs resamples × units, so a larger sample is dealt into at most this many groups. A group's sums are as
# independent as its units', and a standard error from 1,000 groups or more is within about 2% of the ungrouped one.
MAX_GROUPS = 2_000
CELLS_AT_ONCE = 50_000  # resamples × units. So many floats stay in the processor's cache, which triples the speed.
STEP = 1e-6  # of a column's total, for the statistic's slope
# The studentised bootstrap misses more often than it should, by a share that falls as 1 / units. So each tail is
# thinned by units / (units + this). It was set on simulated samples.
SMALL_SAMPLE_ALLOWANCE = 20
# A resample that misses the few odd units has no spread, and would make the interval endless.
MIN_ERROR_RATIO = 0.25
# A figure that depends on a unit or two is undefined in many resamples, and has no reliable interval.
MIN_DEFINED_SHARE = 0.975
ROUNDING = 1e-12


@dataclass(frozen=True)
class Resampled:
    units: int
    value: float
    error: float  # the standard error of `value`
    values: Floats  # one for each resample in which the statistic is defined
    errors: Floats

    @property
    def defined(self) -> bool:
        return bool(np.isfinite(self.value)) and len(self.values) >= MIN_DEFINED_SHARE * RESAMPLES

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.values) > ROUNDING * abs(self.value))

    def interval(self, tail: float) -> tuple[float, float]:
        """Each end is the further of the percentile and the studentised (bootstrap-t) interval's."""
        tail *= self.units / (self.units + SMALL_SAMPLE_ALLOWANCE)
        # By twice the noise of resampling, so that no verdict depends on a lucky seed.
        tail -= 2 * math.sqrt(tail / RESAMPLES)
        low, high = np.quantile(self.values, [tail, 1 - tail])
        if self.error > 0:  # A statistic that moves in steps has no slope.
            errors = np.fmax(self.errors, MIN_ERROR_RATIO * self.error)
            t_low, t_high = np.quantile((self.values - self.value) / errors, [tail, 1 - tail])
            low = min(low, self.value - t_high * self.error)
            high = max(high, self.value - t_low * self.error)
        return float(low), float(high)


def resample(table: Floats, statistic: Statistic, seed: int) -> Resampled:
    """Bootstrap `statistic`, which takes the totals of `table`. The table has a row of sums for each unit."""
    rows = table[np.lexsort(table.T[::-1])]  # Sorted, so that the units' order does not matter.
    steps = STEP * np.abs(rows).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        each_once = np.ones((1, len(rows)), np.uint8)
        (value,), (error,) = _values_and_errors(rows, each_once, statistic, steps)
        groups = _grouped(rows, seed)
        counts = _draws(len(groups), RESAMPLES, seed)
        values, errors = _values_and_errors(groups, counts, statistic, steps)
    defined = np.isfinite(values)
    return Resampled(len(groups), float(value), float(error), values[defined], errors[defined])


def _grouped(rows: Floats, seed: int) -> Floats:
    """Add up the rows in at most MAX_GROUPS random groups of equal size."""
    size = math.ceil(len(rows) / MAX_GROUPS)
    if size == 1:
        return rows
    groups = math.ceil(len(rows) / size)
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    members = np.resize(shuffled, (groups, size))  # Fills the last group by repeating a few units.
    sums: Floats = rows[members].sum(axis=1)
    return sums * len(rows) / members.size


@lru_cache(maxsize=16)
def _draws(units: int, resamples: int, seed: int) -> Counts:
    """Return how often each resample draws each unit. Cached, since a study's estimates share a few sample sizes."""
    rng = np.random.default_rng(seed)
    counts = np.zeros((resamples, units), np.uint8)  # The chance of drawing a unit 256 times is under 1e-500.
    each_resample = np.arange(resamples)
    for _ in range(units):
        counts[each_resample, rng.integers(units, size=resamples)] += 1
    return counts


def _values_and_errors(rows: Floats, counts: Counts, statistic: Statistic, steps: Floats) -> tuple[Floats, Floats]:
    """Return the statistic and its standard error, by the delta method, for each resample in `counts`."""
    at_once = max(1, CELLS_AT_ONCE // len(rows))
    batches = [slice(start, start + at_once) for start in range(0, len(counts), at_once)]
    totals = np.concatenate([counts[batch].astype(np.float64) @ rows for batch in batches])
    totals = np.ascontiguousarray(totals.T)
    values = np.asarray(statistic(totals), np.float64)
    slopes = _slopes(statistic, totals, values, steps)

    # A unit's influence is slopes · (its row − the resample's mean row). A column of ones subtracts the mean.
    mean_influence = (slopes * totals).sum(axis=0) / len(rows)
    weights = np.vstack([slopes, -mean_influence]).T
    rows_and_ones = np.vstack([rows.T, np.ones(len(rows))])
    variances = np.empty(len(counts))
    for batch in batches:
        influence = weights[batch] @ rows_and_ones
        influence *= influence
        variances[batch] = np.vecdot(counts[batch], influence)
    return values, np.sqrt(variances)


def _slopes(statistic: Statistic, totals: Floats, values: Floats, steps: Floats) -> Floats:
    """Return the statistic's derivative with respect to each column's total, by finite differences."""
    slopes = np.zeros_like(totals)
    for column, step in enumerate(steps):
        if step:
            moved = totals.copy()
            moved[column] += step
            slopes[column] = (statistic(moved) - values) / step
    return slopes
