"""Labelled patches, and the scores of answers about them, image by image."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tests.support.model_card.model import Model
from tests.support.model_card.scalars import scalars, singular_values
from upscale_audit.claims.sampling import Share
from upscale_audit.images.read import Pixels
from upscale_audit.training.patches import FACTORS, Task

Classifier: TypeAlias = "Model | Callable[[Sample], NDArray[np.intp]]"


@dataclass(frozen=True)
class Sample:
    task: Task
    images: int
    patches: Pixels
    image: NDArray[np.intp]  # one value a patch, as are the next three
    factor: NDArray[np.intp]
    kernel: NDArray[np.str_]
    draw: NDArray[np.intp]  # Patches of one draw share an image, a factor and a kernel.
    treatment: str = ""  # what befell the patches besides the card's recipe, in words for a finding
    kernels: Collection[str] | None = None  # Only patches made with these are scored; None stands for all.
    _known: dict[object, Any] = field(default_factory=dict)

    def only(self, kernels: Collection[str]) -> "Sample":
        """A view that shares whatever has been worked out about the patches."""
        return replace(self, kernels=kernels)

    def altered(self, treatment: str, patches: Pixels) -> "Sample":
        return replace(self, patches=patches, treatment=treatment, _known={})

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        return np.ones(len(self.image), bool) if self.kernels is None else np.isin(self.kernel, list(self.kernels))

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        return np.array([self.task.label(factor) for factor in self.factor], np.intp)

    @property
    def scalars(self) -> dict[str, NDArray[Any]]:
        if "scalars" not in self._known:
            self._known["scalars"] = scalars(self.patches)
        return dict(self._known["scalars"])

    @property
    def singular_values(self) -> dict[str, NDArray[Any]]:
        if "singular" not in self._known:
            self._known["singular"] = singular_values(self.patches)
        return {f"singular value {rank}": values for rank, values in enumerate(self._known["singular"].T, 1)}

    def answers(self, models: Sequence[Classifier]) -> NDArray[np.intp]:
        """Models × patches."""
        for model in models:
            if model not in self._known:
                self._known[model] = model.classify(self.patches) if isinstance(model, Model) else model(self)
        return np.array([self._known[model] for model in models])

    def share(self, hits: NDArray[Any], where: NDArray[np.bool_] | bool = True) -> Share:
        """`hits` has one value a patch, or a row of them for each model."""
        counted = self.scored & where
        part = np.bincount(self.image, np.atleast_2d(hits).mean(axis=0) * counted, self.images)
        return Share.of(part, np.bincount(self.image, counted, self.images))

    def accuracy(self, models: Sequence[Classifier], where: NDArray[np.bool_] | bool = True) -> Share:
        return self.share(self.answers(models) == self.labels, where)

    def by_class(self, models: Sequence[Classifier]) -> dict[int, Share]:
        return {factor: self.accuracy(models, self.factor == factor) for factor in FACTORS}

    def balanced_accuracy(self, models: Sequence[Classifier]) -> Share:
        """Guessing scores a third, however unequal the classes are."""
        two, three, four = self.by_class(models).values()
        return (two + three + four) * (1 / 3)

    def row(self, models: Sequence[Classifier]) -> list[str]:
        """The accuracy with its interval, and then each class's."""
        classes = [f"{share.value:.3f}" for share in self.by_class(models).values()]
        return [self.accuracy(models).estimate().show(3), *classes]

    def answer_shares(self, models: Sequence[Classifier]) -> list[str]:
        return [f"{self.share(self.answers(models) == label).value:.3f}" for label in range(len(FACTORS))]

    def vote(self, models: Sequence[Classifier]) -> Share:
        """A plurality of each draw's patches. A tie gets its share of the credit."""
        ballots = self.answers(models)[:, :, None] == np.arange(len(FACTORS))
        votes = np.add.reduceat(ballots, self._starts, axis=1, dtype=np.intp)
        winners = votes == votes.max(axis=2, keepdims=True)
        right = winners[:, np.arange(len(self._starts)), self.labels[self._starts]]
        return self._by_draw(right / winners.sum(axis=2))

    def one_patch(self, models: Sequence[Classifier]) -> Share:
        """A patch picked at random from each draw, so that draws weigh as they do in a vote."""
        hits = np.add.reduceat(self.answers(models) == self.labels, self._starts, axis=1, dtype=np.intp)
        return self._by_draw(hits / np.diff(self._starts, append=len(self.draw)))

    def most_textured(self, models: Sequence[Classifier]) -> Share:
        """The patch of each draw with the largest deviation."""
        picked = np.lexsort((-self.patches.std(axis=(1, 2), dtype=np.float32), self.draw))[self._starts]
        return self._by_draw((self.answers(models) == self.labels)[:, picked])

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.unique(self.draw, return_index=True)[1]

    def _by_draw(self, credit: NDArray[Any]) -> Share:
        hits = np.zeros((len(credit), len(self.draw)))
        hits[:, self._starts] = credit
        return self.share(hits, np.isin(np.arange(len(self.draw)), self._starts))
