"""Changes to an example call that keep it within what the examples suggest is valid."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Call: TypeAlias = tuple[Array, ...]
Effect: TypeAlias = Literal["darker", "brighter", "flat", "shuffled", "random", "padded"]

BATCH_SIZES = range(1, 9)
SEQUENCE = re.compile(r"time|seq|len|step|frame|^[tl]$", re.IGNORECASE)  # A recurrent layer puts it before the batch.
GAINS = (0.5, 0.1, 0.001)  # the share of its contrast that a darker or brighter input keeps


@dataclass(frozen=True)
class DynamicAxis:
    """Dynamic axes that change size together."""

    name: str  # empty for the batch
    places: tuple[tuple[int, int], ...]  # each an argument, and one of its axes
    size: int  # in the example

    def sizes(self) -> list[int]:
        """From half the example's size to just over twice it, both odd and even."""
        size = self.size
        if not self.name:
            return sorted({*BATCH_SIZES, size - 1, size + 1, 2 * size} - {0})
        sizes = {size // 2, 3 * size // 4, size - 1, size, size + 1, size + 2, 3 * size // 2, 2 * size, 2 * size + 1}
        return sorted(sizes - {0})

    def describe(self, sizes: str) -> str:
        return f"a size of {sizes} along {self.name}" if self.name else f"batches of {sizes}"


@dataclass(frozen=True)
class Resize:
    axis: DynamicAxis
    size: int


@dataclass(frozen=True)
class Revalue:
    argument: int
    effect: Effect
    amount: float = 0  # a gain, a flat input's level, or a seed


Change: TypeAlias = Resize | Revalue


@dataclass(frozen=True)
class Argument:
    """One of the module's arguments, with what the file declares and the examples show of it."""

    name: str
    dynamic_axes: dict[int, str]  # their names, which may be empty
    kind: Literal["levels", "indices", "mask"]
    low: float
    high: float

    @classmethod
    def of(cls, name: str, dynamic_axes: dict[int, str], examples: Sequence[Array], *, first: bool) -> "Argument":
        values = np.concatenate([example.ravel() for example in examples])
        is_float = values.dtype.kind == "f"
        finite = values[np.isfinite(values)].astype(np.float64)
        # A first argument of zeros or ones is a placeholder for a picture, and no mask.
        if np.isin(finite, (0, 1)).all() and not (first and is_float):
            return cls(name, dynamic_axes, "mask", 0, 1)
        low, high = float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))
        if not is_float and values.dtype != np.uint8:
            return cls(name, dynamic_axes, "indices", min(low, 1), high)
        low, high = min(low, 0), max(high, 0)
        return cls(name, dynamic_axes, "levels", low, high if low < high else 1)


def changes(arguments: Sequence[Argument], example: Call) -> list[Change]:
    """Values come first: another size also changes the values, and would take the blame for them."""
    found: list[Change] = []
    for index, argument in enumerate(arguments):
        found += [Revalue(index, effect, amount) for effect, amount in _effects(argument, example[index])]
    for axis in _axes(arguments, example):
        found += [Resize(axis, size) for size in axis.sizes() if size != axis.size]
    return found


def apply(arguments: Sequence[Argument], example: Call, steps: Sequence[Change]) -> Call:
    call = list(example)
    for step in steps:
        if isinstance(step, Resize):
            for index, axis in step.axis.places:
                call[index] = _resized(arguments[index], call[index], axis, step.size)
        else:
            values = call[step.argument]
            call[step.argument] = np.asarray(_revalued(arguments[step.argument], values, step), values.dtype)
    return tuple(call)


def _axes(arguments: Sequence[Argument], example: Call) -> list[DynamicAxis]:
    """Axes of one name change together. So do those of one size, since a file need not name them alike."""
    names = {(index, axis): name for index, one in enumerate(arguments) for axis, name in one.dynamic_axes.items()}
    batch = [place for place, name in names.items() if "batch" in name.lower()]
    if not batch:
        sequences = [place for place, name in names.items() if SEQUENCE.search(name)]
        batch = [(index, axis) for index, axis in names if axis == (1 if (index, 0) in sequences else 0)]
        batch_names = {names[place] for place in batch} - {""}
        batch += [place for place, name in names.items() if name in batch_names]
    groups: dict[tuple[object, bool, int], list[tuple[int, int]]] = defaultdict(list)
    for place, name in names.items():
        size = example[place[0]].shape[place[1]]
        if size:
            groups[name or place, place in batch, size].append(place)
            groups[None, place in batch, size].append(place)
    axes = []
    for (_, is_batch, size), places in groups.items():
        labels = [names[index, axis] or f"axis {axis} of {arguments[index].name}" for index, axis in places]
        axes.append(DynamicAxis("" if is_batch else " and ".join(dict.fromkeys(labels)), tuple(places), size))
    return sorted(dict.fromkeys(axes), key=lambda axis: bool(axis.name))


def _effects(argument: Argument, values: Array) -> Iterator[tuple[Effect, float]]:
    is_sequence = values.ndim > 1 and values.size > 0
    if argument.kind == "levels":
        yield from (("darker", gain) for gain in GAINS)
        yield from (("brighter", gain) for gain in GAINS)
        levels = (0, argument.high, argument.low, argument.high / 2)
        yield from (("flat", level) for level in dict.fromkeys(levels))
    elif is_sequence:
        yield "padded", 0
    if argument.kind == "mask" and is_sequence:
        return  # Any other change might mask a whole row, for which attention has no defined answer.
    yield "shuffled", 0
    yield from (("random", seed) for seed in range(3))


def _resized(argument: Argument, values: Array, axis: int, size: int) -> Array:
    """Keeps both ends. New slices get other values of the example, since copies would hide a mix-up between them."""
    picked = np.linspace(0, values.shape[axis] - 1, size).round().astype(int)
    resized = np.take(values, picked, axis)
    if argument.kind != "mask" and values.size:
        slices = np.moveaxis(resized, axis, 0)
        copies = np.diff(picked, prepend=-1) == 0
        slices[copies] = np.random.default_rng(size).choice(values.ravel(), slices[copies].shape)
    return resized


def _revalued(argument: Argument, values: Array, change: Revalue) -> Array:
    low, high = argument.low, argument.high
    match change.effect:
        case "darker":
            return low + (values - low) * change.amount
        case "brighter":
            return high - (high - values) * change.amount
        case "flat":
            return np.full(values.shape, change.amount)
        case "shuffled":
            return np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape)
        case "random" if argument.kind == "levels":
            return np.random.default_rng(int(change.amount)).uniform(low, high, values.shape)
        case "random":
            return np.random.default_rng(int(change.amount)).integers(int(low), int(high) + 1, values.shape)
        case "padded":
            padded = values.copy()
            padded[..., (values.shape[-1] + 1) // 2 :] = values[..., :1] == 0 if argument.kind == "mask" else 0
            return padded
