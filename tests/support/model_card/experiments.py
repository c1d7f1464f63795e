"""Draws labelled patches from photographs: by the card's recipe, and in the ways that it warns against."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from tests.support.model_card.samples import Sample
from upscale_audit.base.files import fingerprint
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.images.patches import SIDE, crops
from upscale_audit.images.read import Pixels
from upscale_audit.training.codecs import compress
from upscale_audit.training.patches import KERNELS, Reading, Task, draw, resample, trim
from upscale_audit.training.split import Photo

Cutter: TypeAlias = Callable[[Pixels, int, str, np.random.Generator], Pixels]  # image, factor, kernel -> patches

ACCURACY_COLUMNS = ("accuracy (95% interval)", "2×", "3×", "4×")  # over `Sample.row`
PATCHES_PER_DRAW = 4
WEBCAM_QUALITY = 80
LEARNED_FACTOR = 4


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
            return compress(image, jpeg_after) if jpeg_after else image

        def cutter(image: Pixels, factor: int, kernel: str, rng: np.random.Generator) -> Pixels:
            source = compress(image, WEBCAM_QUALITY) if webcam else image
            return draw(source, factor, kernel, reading, count, rng, flat=flat, after=after)

        treatments = {"flat patches": flat, "Motion JPEG": webcam, f"JPEG at quality {jpeg_after}": jpeg_after}
        treatment = " and ".join(name for name, applied in treatments.items() if applied)
        return self._cut(treatment, (reading, count), task, cutter)

    def resized(self) -> Sample:
        """Each upscaled frame, shrunk to one patch."""

        def cutter(image: Pixels, factor: int, kernel: str, _: np.random.Generator) -> Pixels:
            frame = resample(trim(image), factor, kernel)
            return np.asarray([cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)], np.uint8)

        return self._cut("resizing", None, Task.FACTOR, cutter)

    def cropped_elsewhere(self) -> Sample:
        """Each upscaled frame, cropped once at a place of its own."""

        def cutter(image: Pixels, factor: int, kernel: str, rng: np.random.Generator) -> Pixels:
            return draw(image, factor, kernel, Reading.WHOLE, 1, rng.spawn(1)[0])

        return self._cut("cropping elsewhere", None, Task.FACTOR, cutter)

    def restored(self, reading: Reading, *, kernel: str | None = None) -> Sample:
        """Crops of photographs that were restored 4× already, or that one of Pillow's kernels restores here."""
        step = LEARNED_FACTOR if reading is Reading.CROP else 1  # A crop resampled alone starts on the grid.

        def cutter(image: Pixels, _: int, __: str, rng: np.random.Generator) -> Pixels:
            return crops(_through_pillow(image, kernel) if kernel else image, PATCHES_PER_DRAW, rng, step=step)

        treatment = f"Pillow's {kernel}" if kernel else self.name
        return self._cut(treatment, reading, Task.FACTOR, cutter, factors=[LEARNED_FACTOR])

    def native(self) -> Sample:
        """Patches that were never upscaled, so they have no right factor."""
        return self._cut("no upscaling", None, Task.BINARY, lambda image, _, __, rng: crops(image, 1, rng), factors=[1])

    def _cut(self, treatment: str, how: object, task: Task, cutter: Cutter, *, factors: Sequence[int] = ()) -> Sample:
        """`how` holds whatever else tells two samples apart, since each is cut only once."""
        key = treatment, how, task
        if key not in self._samples:
            draws = product(range(len(self.photos)), factors or task.factors, KERNELS)
            self._samples[key] = self._draw(treatment, task, cutter, draws)
        return self._samples[key]

    def _draw(self, treatment: str, task: Task, cutter: Cutter, draws: Iterable[tuple[int, int, str]]) -> Sample:
        found, facts = [np.empty((0, SIDE, SIDE), np.uint8)], []
        for number, (image, factor, kernel) in enumerate(draws):
            # Seeded by the draw, so that two conditions look at the same places.
            rng = np.random.default_rng([SETTINGS.get().seed, number])
            found.append(cutter(self.photos[image].pixels, factor, kernel, rng))
            facts += [(image, factor, kernel, number)] * len(found[-1])
        images, factors, numbers = (np.array([fact[i] for fact in facts], np.intp) for i in (0, 1, 3))
        kernels = np.array([fact[2] for fact in facts], np.str_)
        return Sample(task, len(self.photos), np.concatenate(found), images, factors, kernels, numbers, treatment)


def _through_pillow(image: Pixels, kernel: str) -> Pixels:
    """Reduced as the learned upscalers' inputs were, so that only the enlargement differs."""
    whole = Image.fromarray(trim(image))
    small = whole.resize((whole.width // LEARNED_FACTOR, whole.height // LEARNED_FACTOR), Image.Resampling.BICUBIC)
    return np.asarray(small.resize(whole.size, Image.Resampling[kernel.upper()]))
