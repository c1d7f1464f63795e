"""One trial for each way to read the card: its patches, its networks and their rival."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tests.support.model_card import spectra
from tests.support.model_card.experiments import Gallery
from tests.support.model_card.model import Model, constant_rate
from tests.support.model_card.photos import Card
from tests.support.model_card.rivals import Threshold, best_statistic
from tests.support.model_card.samples import Sample
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.training.patches import KERNELS, Reading, Task

ORDERS = {reading.meaning: reading for reading in Reading}
KERNEL_SETS = {"five kernels": tuple(KERNELS), "bicubic and bilinear only": ("cubic", "linear")}


@dataclass(frozen=True)
class Trial:
    check: Check
    card: Card
    reading: Reading
    kernels: tuple[str, ...]

    def networks(self, task: Task = Task.FACTOR) -> list[Model]:
        return self.card.models(self.check, task, self.reading)

    def at_the_cards_rate(self, task: Task = Task.FACTOR) -> list[Model]:
        """The one rebuild without our cosine decay, if this is the trial that it was trained for."""
        return [constant_rate(task)] if self.reading is Reading.CROP and self._all_kernels else []

    def best_statistic(self, task: Task = Task.FACTOR) -> Threshold:
        """Chosen and fitted on training photographs, as the networks were."""
        return best_statistic(self.training(task))

    def sample(self, task: Task = Task.FACTOR, *, photos: Gallery | None = None, **options: Any) -> Sample:
        """Patches as the card scores them, from held-out COCO unless `photos` is given."""
        return (photos or self.card.coco(self.check)).sample(task, self.reading, **options).only(self.kernels)

    def training(self, task: Task = Task.FACTOR) -> Sample:
        return self.sample(task, photos=self.card.coco_training(self.check), count=1)

    def frames(self, **options: Any) -> Sample:
        """Crops of upscaled frames, which is what a user has, however the network was trained."""
        return self.card.coco(self.check).sample(Task.FACTOR, Reading.WHOLE, **options).only(self.kernels)

    def equalised(self) -> Sample:
        sample, training = self.sample(), self.training()
        patches = spectra.equalised(sample.patches, like=training.patches[training.scored])
        return sample.altered("equal spectra", patches)

    def scrambled(self) -> Sample:
        sample, rng = self.sample(), np.random.default_rng(SETTINGS.get().seed)
        return sample.altered("the spectrum alone", spectra.scrambled(sample.patches, rng))

    def table(self, title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
        """One for each order of cropping and resampling, since four would bury the findings."""
        if self._all_kernels:
            self.check.table(f"{title}, for {self.reading.meaning}", header, rows)

    @property
    def _all_kernels(self) -> bool:
        return set(self.kernels) == set(KERNELS)


def trials(check: Check, card: Card) -> Iterator[Trial]:
    for reading in check.readings(ORDERS):
        for kernels in check.readings(KERNEL_SETS):
            yield Trial(check, card, reading, kernels)
