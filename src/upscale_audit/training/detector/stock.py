"""The pictures that training draws on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator

from upscale_audit.images.read import Pixels

Choice = TypeVar("Choice")
Photos: TypeAlias = Sequence[Sequence[Pixels]]  # by the folder that they came from


@dataclass(frozen=True)
class Learned:
    """What one learned upscaler made."""

    scale: int
    pictures: Sequence[Pixels]


@dataclass(frozen=True)
class Stock:
    photos: Photos
    learned: Sequence[Learned]


def pick(rng: Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def pick_folder(photos: Photos, rng: Generator) -> Sequence[Pixels]:
    """A small folder, such as a few radiographs, is drawn more often than its size alone would give."""
    weights = np.sqrt([len(folder) for folder in photos])
    return photos[rng.choice(len(photos), p=weights / weights.sum())]


def pick_photo(photos: Photos, rng: Generator) -> Pixels:
    return pick(rng, pick_folder(photos, rng))
