"""The images that training draws on. They are named by path, so that a worker process can be handed them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator

from upscale_audit.imaging.images.read import Pixels, read_grey

Choice = TypeVar("Choice")
Photos: TypeAlias = Sequence[Sequence[Path]]  # by the folder that they came from


@dataclass(frozen=True)
class UpscalerOutputs:
    """The images that one learned upscaler made."""

    folder: Path
    name: str
    scale: int
    look_only: bool  # It leaves no peak.
    numbers: Sequence[int]

    def path(self, number: int) -> Path:
        return self.folder / f"{self.name}-{number}.png"

    def image(self, number: int) -> Pixels:
        return read_grey(self.path(number)).eight_bit()


@dataclass(frozen=True)
class Dataset:
    photos: Photos
    learned: Sequence[UpscalerOutputs]

    def only(self, names: Sequence[str]) -> "Dataset":
        return Dataset(self.photos, [one for one in self.learned if one.name in names])


@cache
def photograph(path: Path) -> Pixels:
    return read_grey(path).eight_bit()


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def pick_weighted(rng: Generator, choices: Sequence[Choice], weights: Sequence[float]) -> Choice:
    return choices[rng.choice(len(choices), p=np.divide(weights, sum(weights)))]


def pick_folder(photos: Photos, rng: Generator) -> Sequence[Path]:
    """A small folder, such as a few radiographs, is drawn more often than its size alone would give."""
    return pick_weighted(rng, photos, [len(folder) ** 0.5 for folder in photos])


def between(low: float, high: float, rng: Generator) -> float:
    """Evenly spread on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
