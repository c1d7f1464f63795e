"""One trial for each way to read the card, and the scores that its rows give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from tests.support.model_card.model import validation_accuracies
from tests.support.model_card.photos import Card, Gallery
from tests.support.model_card.studies import (
    AT_CONSTANT_RATE,
    BEST_STATISTIC,
    BY_DRAW,
    CLASSES,
    NETWORK,
    Treatment,
    fitted_rivals,
    key,
    rival_key,
)
from upscale_audit.claims.check import Check
from upscale_audit.claims.sampling import Share
from upscale_audit.imaging.training.patches import FACTORS, Reading, Task

ORDERS = {reading.meaning: reading for reading in Reading}
KERNEL_READINGS = {"five kernels": "five", "bicubic and bilinear only": "two"}
ACCURACY_COLUMNS = ("accuracy", "2×", "3×", "4×")  # over `Scores.row`


@dataclass(frozen=True)
class Scores:
    """How the classifiers did on one kind of patch, photograph by photograph."""

    rows: Mapping[str, NDArray[Any]]
    reading: Reading
    kernels: str
    task: Task
    treatment: Treatment

    def accuracy(self, classifier: str = NETWORK) -> Share:
        return self._share(classifier, CLASSES[self.task])

    def error_rate(self) -> Share:
        ((_, right, total),) = self.accuracy().terms
        return Share.of(total - right, total)

    def by_class(self, classifier: str = NETWORK) -> dict[int, Share]:
        return {factor: self._share(classifier, [f"{factor}x"]) for factor in FACTORS}

    def balanced_accuracy(self) -> Share:
        """Estimate the mean recall, on which guessing scores a third however unequal the classes are."""
        two, three, four = self.by_class().values()
        return (two + three + four) * (1 / 3)

    def constant_answer(self) -> Share:
        """The accuracy of always naming the commonest class."""
        counts = [self._count("patches", name) for name in CLASSES[self.task]]
        return Share.of(max(counts, key=sum), sum(counts))

    def ranked(self, classifiers: Iterable[str]) -> list[str]:
        """The worst first."""
        return sorted(classifiers, key=lambda name: self.accuracy(name).value)

    def best_of(self, classifiers: Iterable[str]) -> str:
        return self.ranked(classifiers)[-1]

    def row(self, classifier: str = NETWORK) -> list[str]:
        """The accuracy, and then each class's."""
        return [f"{share.value:.3f}" for share in (self.accuracy(classifier), *self.by_class(classifier).values())]

    def _share(self, classifier: str, classes: Sequence[str]) -> Share:
        asked = "draws" if classifier in BY_DRAW else "patches"
        right, total = (sum(self._count(what, name) for name in classes) for what in (classifier, asked))
        return Share.of(right, total)

    def _count(self, what: str, name: str) -> NDArray[Any]:
        return self.rows[key(self.reading, self.kernels, self.task, self.treatment, what, name)]


@dataclass(frozen=True)
class Trial:
    check: Check
    card: Card
    reading: Reading
    kernels: str = "five"
    any_order: bool = False  # The result does not depend on how the model was trained.

    @property
    def declared(self) -> bool:
        return self.reading is Reading.CROP and self.kernels == "five"

    @property
    def at_the_cards_rate(self) -> str | None:
        """The factor rebuild at a constant rate that was best on validation, if they were trained for this trial."""
        if self.reading is not Reading.CROP or self.card.theirs:
            return None
        accuracies = validation_accuracies()
        return AT_CONSTANT_RATE[max(accuracies, key=accuracies.__getitem__)]

    def factor(self, treatment: Treatment = Treatment.NONE, photos: Gallery | None = None) -> Scores:
        """On held-out COCO, unless `photos` is given."""
        return self._scores(Task.FACTOR, treatment, photos or self.card.coco)

    def binary(self, treatment: Treatment = Treatment.NONE) -> Scores:
        return self._scores(Task.BINARY, treatment, self.card.coco)

    def best_statistic(self, task: Task = Task.FACTOR) -> str:
        """Which statistic the training photographs chose."""
        return str(fitted_rivals()["trained"][rival_key(self.reading, self.kernels, task, BEST_STATISTIC)]["statistic"])

    def table(self, title: str, header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
        """Tabulate the rows once for each order of cropping and resampling. Four tables would be too many to read."""
        if self.kernels == "five":
            self.check.table(title if self.any_order else f"{title}, for {self.reading.meaning}", header, rows)

    def _scores(self, task: Task, treatment: Treatment, photos: Gallery) -> Scores:
        return Scores(self.card.rows(self.check, photos, task), self.reading, self.kernels, task, treatment)


def orders(check: Check, card: Card, *, whole_frames: bool = False) -> Iterator[Trial]:
    """For patches that none of the card's kernels made.

    The order decides how our rebuilds were trained, and how held-out patches are made. So it does not matter when the
    authors' own model is scored on `whole_frames`.
    """
    any_order = whole_frames and card.theirs is not None
    with _about_the_model(check, card):
        for reading in [Reading.CROP] if any_order else check.readings(ORDERS):
            yield Trial(check, card, reading, any_order=any_order)


def trials(check: Check, card: Card, *, whole_frames: bool = False) -> Iterator[Trial]:
    for trial in orders(check, card, whole_frames=whole_frames):
        for kernels in check.readings(KERNEL_READINGS):
            yield replace(trial, kernels=kernels)


def _about_the_model(check: Check, card: Card) -> AbstractContextManager[None]:
    """Name the authors' model and its commit as the subject of the findings."""
    return check.about(card.theirs.name) if card.theirs else nullcontext()
