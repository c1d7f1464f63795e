"""What is counted on each photograph, and under which key. Measuring and judging both use these keys."""

import json
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any

from tests.support.model_card.model import CONSTANT_RATE_SEEDS, SEEDS, WEIGHTS
from upscale_audit.imaging.training.patches import KERNELS, Reading, Task

RIVALS = WEIGHTS / "rivals.json"  # made by tools/fit_card_rivals.py
FRESH = WEIGHTS / "rivals-fresh.json"  # by the same tool: the fresh photographs, and their in-sample thresholds
KERNEL_SETS = {"five": tuple(KERNELS), "two": ("cubic", "linear")}
CLASSES = {Task.FACTOR: ("2x", "3x", "4x"), Task.BINARY: ("native", "upscaled")}
VOTERS = 9
WEBCAM_QUALITY = 80


class Treatment(Enum):
    """How the patches are made. Each value is its name in a finding."""

    NONE = "the card's recipe"
    FRAMES = "crops of an upscaled frame"
    VOTING = f"{VOTERS} crops of an upscaled frame"
    TILES = "tiles of an upscaled frame"
    VOTING_TILES = f"{VOTERS} tiles of an upscaled frame"
    RESIZED = "a frame resized to one patch"
    FLAT = "flat patches"
    NATIVE = "no upscaling"
    BLUR = "a blur of σ = 1"
    EQUALISED = "the pattern alone"
    SCRAMBLED = "the spectrum alone"
    WEBCAM = "Motion JPEG"
    JPEG_100 = "JPEG at quality 100"
    JPEG_90 = "JPEG at quality 90"
    JPEG_75 = "JPEG at quality 75"
    JPEG_50 = "JPEG at quality 50"
    H264_23 = "H.264 at CRF 23"
    H264_18 = "H.264 at CRF 18"
    H264_23_TILES = "tiles after H.264 at CRF 23"
    H264_18_TILES = "tiles after H.264 at CRF 18"
    LEARNED = "a learned upscaler"
    BICUBIC = "Pillow's bicubic"
    HAMMING = "Pillow's Hamming"


# The classifiers that answer.
NETWORK = "network"  # the mean over our three rebuilds with a decaying rate, or the authors' model
BY_SEED = {seed: f"seed {seed}" for seed in SEEDS}
AT_CONSTANT_RATE = {seed: f"constant rate {seed}" for seed in CONSTANT_RATE_SEEDS}
VOTE, ONE_PATCH, MOST_TEXTURED = BY_DRAW = ("vote", "one patch", "most textured")  # one answer for a frame's patches
SAYS = {label: f"says {name}" for label, name in enumerate(CLASSES[Task.FACTOR])}  # counts an answer, right or not
BEST_STATISTIC, RADIAL_POWER = "best statistic", "radial power"  # fitted on training photographs
FIRST_SIX = ("mean", "std", "lapvar", "hf", "grad", "entropy")  # fitted in-sample, as are the other four
TEN = (*FIRST_SIX, "centre_edge", "radial_slope", "row_fft_peak", "col_fft_peak")
TEN_WITH_TWO_CUTS = tuple(f"{name}, two thresholds" for name in TEN)


@dataclass(frozen=True)
class Experiment:
    task: Task
    treatment: Treatment
    classifiers: tuple[str, ...]
    readings: tuple[Reading, ...] = tuple(Reading)


@dataclass(frozen=True)
class Study:
    experiments: tuple[Experiment, ...]
    # In patches of one photograph and class. Another processor may flip a near-tie, but hardly two in one count.
    tolerance: float = 1.5
    extra: str = "images"  # what measuring needs

    @property
    def fits_in_sample(self) -> bool:
        return any(name in TEN for experiment in self.experiments for name in experiment.classifiers)

    def without_our_networks(self) -> "Study":
        """What is left to measure on the authors' model, which does only the factor task."""
        ours = {*BY_SEED.values(), *AT_CONSTANT_RATE.values()}
        kept = []
        for experiment in self.experiments:
            classifiers = tuple(name for name in experiment.classifiers if name not in ours)
            if experiment.task is Task.FACTOR and classifiers:
                kept.append(replace(experiment, classifiers=classifiers))
        return replace(self, experiments=tuple(kept))


def key(reading: Reading, kernels: str, task: Task, treatment: Treatment, what: str, label: str) -> str:
    """`what` is a classifier, for its right answers; or "patches" or "draws", for how many it was asked."""
    return "/".join([reading, kernels, task, treatment.name.lower(), what, label])


def rival_key(reading: Reading, kernels: str, task: Task, classifier: str) -> str:
    return "/".join([reading, kernels, task, classifier])


@cache
def fitted_rivals() -> dict[str, Any]:
    return dict(json.loads(RIVALS.read_bytes()))


@cache
def fresh_rivals() -> dict[str, Any]:
    return dict(json.loads(FRESH.read_bytes()))


FACTOR, BINARY = Task.FACTOR, Task.BINARY
DECLARED, SHIPPED_READING = (Reading.CROP,), (Reading.WHOLE,)
SHIPPED_SEED = BY_SEED[0]

RECIPE = Study(
    (
        Experiment(FACTOR, Treatment.NONE, (NETWORK, *BY_SEED.values(), BEST_STATISTIC, RADIAL_POWER)),
        Experiment(FACTOR, Treatment.NONE, (*TEN, *TEN_WITH_TWO_CUTS)),
        Experiment(FACTOR, Treatment.NONE, tuple(AT_CONSTANT_RATE.values()), DECLARED),
        Experiment(BINARY, Treatment.NONE, (NETWORK, *BY_SEED.values(), BEST_STATISTIC, *TEN)),
        Experiment(BINARY, Treatment.NONE, (AT_CONSTANT_RATE[0],), DECLARED),
        Experiment(FACTOR, Treatment.FRAMES, (NETWORK, BEST_STATISTIC)),
        Experiment(FACTOR, Treatment.FRAMES, tuple(AT_CONSTANT_RATE.values()), DECLARED),
        Experiment(FACTOR, Treatment.VOTING, BY_DRAW),
        Experiment(FACTOR, Treatment.RESIZED, (NETWORK,)),
        Experiment(FACTOR, Treatment.FLAT, (NETWORK,)),
        Experiment(FACTOR, Treatment.NATIVE, tuple(SAYS.values())),
        Experiment(BINARY, Treatment.BLUR, (NETWORK, *TEN)),
        Experiment(FACTOR, Treatment.EQUALISED, (NETWORK,)),
        Experiment(FACTOR, Treatment.SCRAMBLED, (NETWORK,)),
        Experiment(FACTOR, Treatment.JPEG_100, (NETWORK,)),
        Experiment(FACTOR, Treatment.JPEG_75, (NETWORK,)),
        Experiment(FACTOR, Treatment.JPEG_50, (NETWORK,)),
        # For our own model card.
        Experiment(FACTOR, Treatment.JPEG_90, (SHIPPED_SEED,), SHIPPED_READING),
        Experiment(FACTOR, Treatment.JPEG_75, (SHIPPED_SEED,), SHIPPED_READING),
        Experiment(BINARY, Treatment.JPEG_90, (SHIPPED_SEED,), SHIPPED_READING),
        Experiment(BINARY, Treatment.JPEG_75, (SHIPPED_SEED,), SHIPPED_READING),
    )
)
VIDEO = Study(
    (
        Experiment(FACTOR, Treatment.H264_23, (NETWORK, BEST_STATISTIC)),
        Experiment(FACTOR, Treatment.H264_18, (NETWORK, BEST_STATISTIC)),
    ),
    tolerance=6,  # One pixel's rounding, or another build of the encoder, changes a whole clip.
    extra="video",
)
TILES = Study(
    (
        Experiment(FACTOR, Treatment.TILES, (NETWORK, BEST_STATISTIC)),
        Experiment(FACTOR, Treatment.TILES, tuple(AT_CONSTANT_RATE.values()), DECLARED),
        Experiment(FACTOR, Treatment.VOTING_TILES, BY_DRAW),
    )
)
VIDEO_TILES = replace(
    VIDEO,
    experiments=(
        Experiment(FACTOR, Treatment.H264_23_TILES, (NETWORK, BEST_STATISTIC)),
        Experiment(FACTOR, Treatment.H264_18_TILES, (NETWORK, BEST_STATISTIC)),
    ),
)
OTHER_SENSOR = Study(
    (
        Experiment(FACTOR, Treatment.WEBCAM, (NETWORK, BEST_STATISTIC)),
        Experiment(FACTOR, Treatment.NONE, (SHIPPED_SEED,), SHIPPED_READING),
        Experiment(BINARY, Treatment.NONE, (SHIPPED_SEED,), SHIPPED_READING),
    )
)
RESTORED = Study(
    (
        Experiment(FACTOR, Treatment.LEARNED, (NETWORK,)),
        Experiment(FACTOR, Treatment.BICUBIC, (NETWORK,)),
        Experiment(FACTOR, Treatment.HAMMING, (NETWORK,)),
    )
)
ALL_STILLS = Study(RECIPE.experiments + OTHER_SENSOR.experiments + RESTORED.experiments)
