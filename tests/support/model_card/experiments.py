"""Measures one photograph: how many patches of each class every classifier of a study gets right."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.model_card import rivals, samples
from tests.support.model_card.model import SEEDS, Model, load_model, weight_file
from tests.support.model_card.rivals import Rival
from tests.support.model_card.samples import SAME_FOR_BOTH_READINGS, Sample
from tests.support.model_card.studies import (
    AT_CONSTANT_RATE,
    BY_DRAW,
    BY_SEED,
    CLASSES,
    KERNEL_SETS,
    MOST_TEXTURED,
    NETWORK,
    ONE_PATCH,
    SAYS,
    VOTE,
    Study,
    Treatment,
    fitted_rivals,
    key,
    rival_key,
)
from upscale_audit.imaging.training.patches import FACTORS, Reading, Task
from upscale_audit.imaging.training.split import Photo

PLACES = 3  # of a count, which is a mean over networks


@dataclass(frozen=True)
class Classifiers:
    in_sample: Mapping[str, Rival]  # the thresholds for the set of photographs that is being scored
    authors_model: Model | None = None

    def networks(self, name: str, task: Task, reading: Reading) -> list[Model]:
        """Return the models that a classifier's name refers to."""
        for names, constant_rate in ((BY_SEED, False), (AT_CONSTANT_RATE, True)):
            for seed, known in names.items():
                if name == known:
                    return [load_model(weight_file(task, reading, seed, constant_rate=constant_rate))]
        if task is Task.FACTOR and self.authors_model:
            return [self.authors_model]
        return [load_model(weight_file(task, reading, seed)) for seed in SEEDS]

    def rival(self, name: str) -> Rival | None:
        return self.in_sample.get(name) or fitted_rivals()["trained"].get(name)


def measure(study: Study, classifiers: Classifiers, photo: Photo, restored: Photo | None = None) -> dict[str, float]:
    """Measure the photograph's row, which depends on no other photograph."""

    @cache
    def cut(task: Task, treatment: Treatment, reading: Reading) -> Sample:
        return samples.sample(photo, task, treatment, reading, restored=restored)

    @cache
    def classify(model: Model, sample: Sample) -> NDArray[np.intp]:
        return model.classify(sample.patches)

    def hits(name: str, sample: Sample, task: Task, reading: Reading, kernels: str) -> NDArray[Any]:
        if not len(sample.patches):
            return np.zeros(0)
        if rival := classifiers.rival(rival_key(reading, kernels, task, name)):
            return np.asarray(rivals.answers(rival, sample) == sample.labels)
        answers = np.array([classify(model, sample) for model in classifiers.networks(name, task, reading)])
        return credit(name, answers, sample).mean(axis=0)

    row = {}
    for experiment in study.experiments:
        task, treatment = experiment.task, experiment.treatment
        for reading, kernels in product(experiment.readings, KERNEL_SETS):
            sample = cut(task, treatment, Reading.WHOLE if treatment in SAME_FOR_BOTH_READINGS else reading)
            counts = {"patches": np.ones(len(sample.patches))}
            if set(experiment.classifiers) & set(BY_DRAW):
                counts["draws"] = _once_a_draw(sample, 1)[0]
            counts |= {name: hits(name, sample, task, reading, kernels) for name in experiment.classifiers}
            scored = np.isin(sample.kernel, KERNEL_SETS[kernels])
            for (what, values), (label, name) in product(counts.items(), enumerate(CLASSES[task])):
                total = round(float(values[scored & (sample.labels == label)].sum()), PLACES)
                row[key(reading, kernels, task, treatment, what, name)] = int(total) if total.is_integer() else total
    return row


def credit(name: str, answers: NDArray[np.intp], sample: Sample) -> NDArray[Any]:
    """Score the networks' answers. Both are models × patches, and a draw's credit goes to its first patch."""
    right, starts = answers == sample.labels, _starts(sample)
    if name == VOTE:  # A plurality, in which a tie gets its share of the credit.
        votes = np.add.reduceat(answers[:, :, None] == np.arange(len(FACTORS)), starts, axis=1, dtype=np.intp)
        winners = votes == votes.max(axis=2, keepdims=True)
        won = winners[:, np.arange(len(starts)), sample.labels[starts]]
        return _once_a_draw(sample, won / winners.sum(axis=2))
    if name == ONE_PATCH:  # Picked at random from each draw, so that draws weigh as they do in a vote.
        sizes = np.diff(starts, append=len(sample.draw))
        return _once_a_draw(sample, np.add.reduceat(right, starts, axis=1, dtype=np.intp) / sizes)
    if name == MOST_TEXTURED:
        picked = np.lexsort((-sample.patches.std(axis=(1, 2)), sample.draw))[starts]
        return _once_a_draw(sample, right[:, picked])
    for label, says in SAYS.items():
        if name == says:
            return np.asarray(answers == label)
    if name not in (NETWORK, *BY_SEED.values(), *AT_CONSTANT_RATE.values()):
        raise LookupError(f"no classifier is called {name!r}")
    return np.asarray(right)


def _starts(sample: Sample) -> NDArray[np.intp]:
    return np.unique(sample.draw, return_index=True)[1]


def _once_a_draw(sample: Sample, values: NDArray[Any] | float) -> NDArray[Any]:
    spread = np.zeros((len(np.atleast_2d(values)), len(sample.draw)))
    spread[:, _starts(sample)] = values
    return spread
