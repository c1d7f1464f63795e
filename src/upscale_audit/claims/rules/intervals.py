"""Bootstrap intervals that keep their coverage on a few dozen skewed units. `bench/coverage` compares the others."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Statistic: TypeAlias = Callable[[Floats], Any]

RESAMPLES = 10_000
MAX_CELLS_AT_ONCE = 4_000_000  # resamples × units, which bounds the memory
MAX_CELLS_KEPT = 10_000_000
STEP = 1e-6  # of a column's total, for the statistic's slope
# The studentised bootstrap misses more often than it should, by a share that falls as 1 / units. So each tail is
# thinned by units / (units + this). It was set on simulated samples.
SMALL_SAMPLE_ALLOWANCE = 20
# A resample that misses the few odd units has no spread, and would make the interval endless.
MIN_ERROR_RATIO = 0.25
# A figure that rests on a unit or two is undefined in many resamples, and has no honest interval.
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
        # By twice the noise of resampling, so that no verdict rests on a lucky seed.
        tail -= 2 * math.sqrt(tail / RESAMPLES)
        low, high = np.quantile(self.values, [tail, 1 - tail])
        if self.error > 0:  # A statistic that moves in steps has no slope.
            errors = np.fmax(self.errors, MIN_ERROR_RATIO * self.error)
            t_low, t_high = np.quantile((self.values - self.value) / errors, [tail, 1 - tail])
            low = min(low, self.value - t_high * self.error)
            high = max(high, self.value - t_low * self.error)
        return float(low), float(high)


def resample(table: Floats, statistic: Statistic, seed: int) -> Resampled:
    """`table` has a row of sums for each unit, and `statistic` takes their totals."""
    units = len(table)
    # Equal rows are drawn together, which is quick for counts and makes the units' order irrelevant.
    rows, repeats = np.unique(table, axis=0, return_counts=True)
    steps = STEP * np.abs(table).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        (value,), (error,) = _values_and_errors(rows, repeats[None].astype(np.float64), statistic, steps)
        batches = [_values_and_errors(rows, counts, statistic, steps) for counts in _draws(repeats, seed)]
    values, errors = np.concatenate(batches, axis=1)
    defined = np.isfinite(values)
    return Resampled(units, float(value), float(error), values[defined], errors[defined])


def _draws(repeats: NDArray[np.intp], seed: int) -> Iterator[Floats]:
    """How often each resample draws each row, in batches."""
    units = int(repeats.sum())
    if units * RESAMPLES <= MAX_CELLS_KEPT:
        by_unit = _draws_of_units(units, RESAMPLES, seed)
        by_row = [equal.sum(axis=0, dtype=np.uint16) for equal in np.split(by_unit, np.cumsum(repeats)[:-1])]
        yield np.array(by_row, np.float64).T
        return
    rng = np.random.default_rng(seed)
    at_once = max(1, MAX_CELLS_AT_ONCE // len(repeats))
    for done in range(0, RESAMPLES, at_once):
        yield rng.multinomial(units, repeats / units, min(at_once, RESAMPLES - done)).astype(np.float64)


@lru_cache(maxsize=8)
def _draws_of_units(units: int, resamples: int, seed: int) -> NDArray[np.uint16]:
    """Drawing takes most of the time, and a study's estimates are mostly over the same number of units."""
    drawn = np.random.default_rng(seed).integers(units, size=(units, resamples))
    cells = drawn * resamples + np.arange(resamples)
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(np.uint16)


def _values_and_errors(rows: Floats, counts: Floats, statistic: Statistic, steps: Floats) -> tuple[Floats, Floats]:
    """For each line of `counts`, which says how often each row is drawn. The errors come from the delta method."""
    totals = (counts @ rows).T
    values = np.asarray(statistic(totals), np.float64)
    slopes = np.zeros_like(totals)
    for column, step in enumerate(steps):
        if step:
            moved = totals.copy()
            moved[column] += step
            slopes[column] = (statistic(moved) - values) / step
    influence = slopes.T @ rows.T
    influence -= ((slopes * totals).sum(axis=0) / counts[0].sum())[:, None]
    return values, np.sqrt(np.einsum("ij,ij,ij->i", counts, influence, influence))
