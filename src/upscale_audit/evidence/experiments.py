"""Draws labelled patches from photographs, and scores answers image by image."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.card import patches as card
from upscale_audit.card.model import Model
from upscale_audit.card.patches import FACTORS, KERNELS, SIDE, Reading, Task
from upscale_audit.card.scalars import scalars, singular_values
from upscale_audit.card.split import Photo
from upscale_audit.claims.sampling import Share
from upscale_audit.claims.settings import SETTINGS
from upscale_audit.files import fingerprint
from upscale_audit.images.read import Pixels

Cutter: TypeAlias = Callable[[Pixels, int, str, np.random.Generator], Pixels]  # image, factor, kernel -> patches

READINGS = {reading.meaning: reading for reading in Reading}  # the card's likely method first
PATCHES_PER_DRAW = 4
WEBCAM_QUALITY = 80


def jpeg(image: Pixels, quality: int) -> Pixels:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)


@dataclass(frozen=True)
class Sample:
    task: Task
    images: int
    patches: Pixels
    image: NDArray[np.intp]  # one value a patch, as are the rest
    factor: NDArray[np.intp]
    kernel: NDArray[np.str_]
    draw: NDArray[np.intp]  # Patches of one draw share an image, a factor and a kernel.
    _answers: dict[Model, NDArray[np.intp]] = field(default_factory=dict)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        return np.array([self.task.label(factor) for factor in self.factor], np.intp)

    @cached_property
    def scalars(self) -> dict[str, NDArray[Any]]:
        return scalars(self.patches)

    @cached_property
    def singular_values(self) -> NDArray[Any]:
        return singular_values(self.patches)

    def answers(self, models: Sequence[Model]) -> NDArray[np.intp]:
        """Models × patches."""
        for model in models:
            if model not in self._answers:
                self._answers[model] = model.classify(self.patches)
        return np.array([self._answers[model] for model in models])

    def share(self, hits: NDArray[Any], where: NDArray[np.bool_] | bool = True) -> Share:
        """`hits` has one value a patch, or a row of them for each model."""
        counted = np.broadcast_to(where, self.image.shape)
        part = np.bincount(self.image, np.atleast_2d(hits).mean(axis=0) * counted, self.images)
        return Share.of(part, np.bincount(self.image, counted, self.images))

    def accuracy(self, models: Sequence[Model], where: NDArray[np.bool_] | bool = True) -> Share:
        return self.share(self.answers(models) == self.labels, where)

    def by_class(self, models: Sequence[Model]) -> dict[int, Share]:
        return {factor: self.accuracy(models, self.factor == factor) for factor in FACTORS}

    def row(self, models: Sequence[Model]) -> list[str]:
        """The cells under ACCURACY_COLUMNS."""
        classes = [f"{share.value:.3f}" for share in self.by_class(models).values()]
        return [self.accuracy(models).estimate().show(), *classes]

    def vote(self, models: Sequence[Model], voters: int) -> Share:
        """A plurality of each draw's first patches. A tie gets its share of the credit."""
        _, first, size = np.unique(self.draw, return_index=True, return_counts=True)
        answers, hits = self.answers(models), np.zeros((len(models), len(self.draw)))
        for start, count in zip(first, size, strict=True):
            votes = (answers[:, start : start + min(voters, count), None] == np.arange(len(FACTORS))).sum(axis=1)
            winners = votes == votes.max(axis=1, keepdims=True)
            hits[:, start] = winners[:, self.labels[start]] / winners.sum(axis=1)
        return self.share(hits, np.isin(np.arange(len(self.draw)), first))


ACCURACY_COLUMNS = ("accuracy (95% interval)", "2×", "3×", "4×")


@dataclass(frozen=True)
class Gallery:
    name: str
    photos: tuple[Photo, ...]
    left_out: int = 0
    _samples: dict[object, Sample] = field(default_factory=dict)

    @property
    def checksum(self) -> str:
        return fingerprint(*(str(photo.marks["sha256"]) for photo in self.photos))

    def sample(
        self,
        task: Task,
        reading: Reading,
        *,
        count: int = PATCHES_PER_DRAW,
        flat: bool = False,
        jpeg_after: int | None = None,
        webcam: bool = False,
    ) -> Sample:
        """The card's recipe. A webcam's Motion JPEG compresses each frame before anything upscales it."""

        def after(image: Pixels) -> Pixels:
            return jpeg(image, jpeg_after) if jpeg_after else image

        def cutter(image: Pixels, factor: int, kernel: str, rng: np.random.Generator) -> Pixels:
            source = jpeg(image, WEBCAM_QUALITY) if webcam else image
            return card.draw(source, factor, kernel, reading, count, rng, flat=flat, after=after)

        key = task, reading, count, flat, jpeg_after, webcam
        if key not in self._samples:
            self._samples[key] = self.cut(task, cutter)
        return self._samples[key]

    def cut(
        self, task: Task, cutter: Cutter, *, factors: Sequence[int] = (), kernels: Iterable[str] = KERNELS
    ) -> Sample:
        found, facts = [np.empty((0, SIDE, SIDE), np.uint8)], []
        draws = product(range(len(self.photos)), factors or task.factors, kernels)
        for number, (image, factor, kernel) in enumerate(draws):
            # Seeded by the draw, so that two conditions look at the same places.
            found.append(
                cutter(self.photos[image].pixels, factor, kernel, np.random.default_rng([SETTINGS.get().seed, number]))
            )
            facts += [(image, factor, kernel, number)] * len(found[-1])
        images, each_factor, numbers = (np.array([fact[i] for fact in facts], np.intp) for i in (0, 1, 3))
        each_kernel = np.array([fact[2] for fact in facts], np.str_)
        return Sample(task, len(self.photos), np.concatenate(found), images, each_factor, each_kernel, numbers)
