"""The simple classifiers that the card's network is compared with. Once fitted, each is a dict that JSON can hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tests.support.model_card import spectra
from tests.support.model_card.samples import Sample, by_recipe, pooled
from tests.support.model_card.studies import (
    BEST_STATISTIC,
    CLASSES,
    KERNEL_SETS,
    RADIAL_POWER,
    TEN,
    TEN_WITH_TWO_CUTS,
    rival_key,
)
from tests.support.model_card.thresholds import Rule, fit
from upscale_audit.imaging.training.patches import Reading, Task
from upscale_audit.imaging.training.split import Photo

Rival: TypeAlias = dict[str, Any]
Floats: TypeAlias = NDArray[np.float64]

RIDGE = 1.0  # the usual default penalty, on standardised features
NEWTON_STEPS = 30


def answers(rival: Rival, sample: Sample) -> NDArray[np.intp]:
    if "weights" in rival:
        return np.asarray((_log_power(sample) @ rival["weights"] + rival["offsets"]).argmax(axis=1))
    family = sample.scalars if rival["statistic"] in TEN else sample.singular_values
    return Rule(rival["cuts"], rival["answers"])(family[rival["statistic"]])


def fit_in_sample(photos: Sequence[Photo]) -> dict[str, Rival]:
    """The card's baseline: each of its statistics, with the best thresholds for the same patches that are scored."""
    rivals = {}
    for reading, task, sample in _samples(photos):
        for kernels, scored in _kernel_sets(sample):
            for name, with_two_cuts in zip(TEN, TEN_WITH_TWO_CUTS, strict=True):
                values, labels = sample.scalars[name][scored], sample.labels[scored]
                rivals[rival_key(reading, kernels, task, name)] = _threshold(name, values, labels, 1)
                if task is Task.FACTOR:
                    rivals[rival_key(reading, kernels, task, with_two_cuts)] = _threshold(name, values, labels, 2)
    return rivals


def fit_on_training(photos: Sequence[Photo]) -> dict[str, Any]:
    """The rivals that are fitted as the networks were, and the mean spectrum that patches are equalised to."""
    rivals, mean_spectra = {}, {}
    for reading, task, sample in _samples(photos, count=1):
        for kernels, scored in _kernel_sets(sample):
            rivals[rival_key(reading, kernels, task, BEST_STATISTIC)] = _best_statistic(sample, scored, task)
            if task is Task.FACTOR:
                weights, offsets = logistic_regression(_log_power(sample)[scored], sample.labels[scored])
                regression = {"weights": weights.tolist(), "offsets": offsets.tolist()}
                rivals[rival_key(reading, kernels, task, RADIAL_POWER)] = regression
        if task is Task.FACTOR:
            mean_spectra[reading] = np.exp(_log_power(sample).mean(axis=0)).tolist()
    return {"trained": rivals, "spectra": mean_spectra}


def logistic_regression(features: Floats, labels: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Fit a multinomial ridge regression by Newton's method. The logits are `features @ weights + offsets`."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    x = np.column_stack([(features - mean) / spread, np.ones(len(features))])
    classes = np.eye(labels.max() + 1)
    weights = np.zeros((len(classes), x.shape[1]))
    for _ in range(NEWTON_STEPS):
        logits = x @ weights.T
        p = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        gradient = (p - classes[labels]).T @ x + RIDGE * weights
        curvature = p[:, :, None] * (classes - p[:, None, :])
        hessian = np.block([[x.T * pair @ x for pair in row] for row in curvature.transpose(1, 2, 0)])
        weights -= np.linalg.solve(hessian + RIDGE * np.eye(weights.size), gradient.ravel()).reshape(weights.shape)
    slopes = weights[:, :-1] / spread
    return slopes.T, weights[:, -1] - slopes @ mean


def _best_statistic(sample: Sample, scored: NDArray[np.bool_], task: Task) -> Rival:
    """Fit the best single statistic, of the card's ten and the singular values, with an interval for every class."""
    statistics: Mapping[str, NDArray[Any]] = sample.scalars | sample.singular_values
    cuts, labels = len(CLASSES[task]) - 1, sample.labels[scored]
    fitted = [_threshold(name, values[scored], labels, cuts) for name, values in statistics.items()]
    return max(fitted, key=lambda rival: (answers(rival, sample)[scored] == labels).sum())


def _threshold(name: str, values: NDArray[Any], labels: NDArray[np.intp], cuts: int) -> Rival:
    return {"statistic": name, **asdict(fit(values, labels, cuts))}


def _log_power(sample: Sample) -> Floats:
    return np.log(spectra.ring_power(sample.patches), dtype=np.float64)


def _samples(photos: Sequence[Photo], **options: Any) -> Iterator[tuple[Reading, Task, Sample]]:
    for reading in Reading:
        for task in Task:
            yield reading, task, pooled([by_recipe(photo, task, reading, **options) for photo in photos])


def _kernel_sets(sample: Sample) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Those that made some of the patches."""
    for name, kernels in KERNEL_SETS.items():
        if (scored := np.isin(sample.kernel, kernels)).any():
            yield name, scored
