"""The trivial classifiers that the card's network is held against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.model_card.samples import Sample
from tests.support.model_card.thresholds import Rule, fit


@dataclass(frozen=True)
class Constant:
    label: int

    def __call__(self, sample: Sample) -> NDArray[np.intp]:
        return np.full(len(sample.patches), self.label, np.intp)


@dataclass(frozen=True)
class Threshold:
    name: str
    rule: Rule

    def __call__(self, sample: Sample) -> NDArray[np.intp]:
        family = sample.singular_values if self.name.startswith("singular") else sample.scalars
        return self.rule(family[self.name])


def constant(sample: Sample) -> Constant:
    """The commonest class."""
    return Constant(int(np.bincount(sample.labels[sample.scored]).argmax()))


def ten_statistics(sample: Sample, *, cuts: int = 1) -> list[Threshold]:
    """The card's baseline: each of its statistics, with the best thresholds for this sample."""
    return _fitted(sample, sample.scalars, cuts)


def best_of_ten(sample: Sample, *, cuts: int = 1) -> Threshold:
    return ranked(sample, ten_statistics(sample, cuts=cuts))[-1]


def best_statistic(sample: Sample) -> Threshold:
    """The strongest that we know: of the card's ten and the singular values, with a stretch for every class."""
    cuts = len(set(sample.labels.tolist())) - 1
    return ranked(sample, _fitted(sample, sample.scalars | sample.singular_values, cuts))[-1]


def ranked(sample: Sample, thresholds: Sequence[Threshold]) -> list[Threshold]:
    """The worst first."""
    return sorted(thresholds, key=lambda threshold: sample.accuracy([threshold]).value)


def _fitted(sample: Sample, statistics: Mapping[str, NDArray[Any]], cuts: int) -> list[Threshold]:
    labels = sample.labels[sample.scored]
    return [Threshold(name, fit(values[sample.scored], labels, cuts)) for name, values in statistics.items()]
