"""Estimates with intervals, from a seeded bootstrap over source images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SEED = 0  # for every bootstrap, property test and patch in the suite
RESAMPLES = 4000
FEWEST_IMAGES = 20


@dataclass(frozen=True)
class Estimate:
    value: float  # NaN where the sample leaves it undefined
    low: float
    high: float
    images: int

    def show(self, places: int = 3) -> str:
        if np.isnan(self.value):
            return "undefined"
        if np.isnan(self.low):
            return f"{self.value:,.{places}f} (no interval)"
        return f"{self.value:,.{places}f} ({self.low:,.{places}f} to {self.high:,.{places}f})"


def bootstrap(per_image: ArrayLike, statistic: Callable[[NDArray[np.float64]], Any]) -> Estimate:
    """A 95% percentile interval. `per_image` has a row of sums for each image.

    `statistic` takes their totals, indexed by column, and must work on arrays.
    """
    table = np.asarray(per_image, np.float64)
    count = len(table)
    if not count:
        return Estimate(np.nan, np.nan, np.nan, 0)
    rng = np.random.default_rng(SEED)
    totals = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES) @ table
    with np.errstate(divide="ignore", invalid="ignore"):
        value, draws = float(statistic(table.sum(axis=0))), np.asarray(statistic(totals.T))
    defined = draws[np.isfinite(draws)]
    # A figure that rests on an image or two is undefined in many resamples, and has no honest interval.
    if len(defined) < 0.975 * RESAMPLES:
        return Estimate(value if np.isfinite(value) else np.nan, np.nan, np.nan, count)
    low, high = np.percentile(defined, [2.5, 97.5])
    return Estimate(value, float(low), float(high), count)


@dataclass(frozen=True)
class Share:
    """A ratio of sums over images, or a weighted sum of such ratios over the same images, so that it stays paired."""

    terms: tuple[tuple[float, NDArray[Any], NDArray[Any]], ...]  # weight, then part and whole by image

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

    def estimate(self) -> Estimate:
        """Only images that add to some whole are counted."""
        table = np.column_stack([column for _, *columns in self.terms for column in columns])
        weights = np.array([term[0] for term in self.terms])
        return bootstrap(table[table[:, 1::2].any(axis=1)], lambda total: weights @ (total[::2] / total[1::2]))
