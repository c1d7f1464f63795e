"""Changes to an example call that keep it within what the examples suggest is valid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.cards.axes import DynamicAxis, find_axes

Array: TypeAlias = NDArray[Any]
Call: TypeAlias = tuple[Array, ...]
Effect: TypeAlias = Literal["darker", "brighter", "flat", "shuffled", "random", "padded", "left-padded"]

GAINS = (0.5, 0.1, 0.001)  # the share of its contrast that a darker or brighter input keeps
RANDOM_SEEDS = 3


@dataclass(frozen=True)
class Resize:
    axis: DynamicAxis
    size: int

    @property
    def targets(self) -> set[object]:
        return set(self.axis.places)


@dataclass(frozen=True)
class Revalue:
    arguments: tuple[int, ...]  # several for the tensors of one nested argument, such as a cache
    effect: Effect
    amount: float = 0  # a gain, a flat input's share of the largest value, or a seed

    @property
    def targets(self) -> set[object]:
        return set(self.arguments)


Change: TypeAlias = Resize | Revalue


@dataclass(frozen=True)
class Variant:
    """An example, by its index, and the changes that are made to it."""

    example: int
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class Argument:
    """One tensor or number of a call, with what the file declares and the examples show of it."""

    name: str
    dynamic_axes: dict[int, str]  # their names, which may be empty
    kind: Literal["levels", "indices", "mask", "constant"]
    low: float = 0
    high: float = 1
    kept: int = 1  # what a mask holds where there is no padding

    @classmethod
    def of(cls, name: str, dynamic_axes: dict[int, str], examples: Sequence[Array], *, first: bool) -> "Argument":
        values = np.concatenate([example.ravel() for example in examples])
        is_float = values.dtype.kind == "f"
        finite = values[np.isfinite(values)]
        if not finite.size:
            return cls(name, dynamic_axes, "constant")
        low, high = float(finite.min()), float(finite.max())
        # A first argument of zeros or ones is a placeholder for an image, and no mask.
        if low >= 0 and high <= 1 and not (first and is_float) and np.isin(finite, (0, 1)).all():
            return cls(name, dynamic_axes, "mask", kept=_kept_value(examples))
        if not is_float and values.dtype != np.uint8:
            return cls(name, dynamic_axes, "indices", min(low, 1), high)
        low, high = min(low, 0), max(high, 0)
        return cls(name, dynamic_axes, "levels", low, high if low < high else 1)

    @property
    def family(self) -> str:
        """The name that the like tensors of a nested argument share: `cache` for `cache.layers.0.keys`."""
        root, *steps = self.name.split(".")
        return root if any(map(str.isdigit, steps)) else self.name


def _kept_value(masks: Sequence[Array]) -> int:
    """Tell which value marks real tokens. The longest sequence of a batch has no other, and most masks use 1."""
    rows = [row for mask in masks for row in np.atleast_2d(mask) if row.size]
    if any(row.all() for row in rows):
        return 1
    return 0 if any(not row.any() for row in rows) else 1


def changes(arguments: Sequence[Argument], example: Call) -> list[Change]:
    """List the single changes. Values come first: another size also changes them, and would take the blame."""
    effects: dict[tuple[str, Effect, float], list[int]] = {}
    for index, argument in enumerate(arguments):
        for effect, amount in _effects(argument, example[index]):
            effects.setdefault((argument.family, effect, amount), []).append(index)
    found: list[Change] = [Revalue(tuple(indices), effect, amount) for (_, effect, amount), indices in effects.items()]
    for axis in find_axes(arguments, [values.shape for values in example]):
        found += [Resize(axis, size) for size in axis.sizes() if size != axis.size]
    return found


def apply(arguments: Sequence[Argument], example: Call, steps: Sequence[Change]) -> Call:
    call = list(example)
    for step in steps:
        if isinstance(step, Resize):
            growth = step.size - step.axis.size
            for (index, axis), rate in (*((place, 1) for place in step.axis.places), *step.axis.followers):
                size = call[index].shape[axis] + rate * growth
                call[index] = _resized(arguments[index], call[index], axis, max(size, 1))
        else:
            for index in step.arguments:
                call[index] = np.asarray(_revalued(arguments[index], call[index], step), call[index].dtype)
    for index, argument in enumerate(arguments):
        if argument.kind == "mask" and call[index].ndim > 1 and steps:
            call[index] = _without_empty_rows(call[index], example[index], argument.kept)
    return tuple(call)


def _effects(argument: Argument, values: Array) -> Iterator[tuple[Effect, float]]:
    if argument.kind == "constant":
        return
    is_sequence = values.ndim > 1 and values.size > 0
    if argument.kind == "levels":
        yield from (("darker", gain) for gain in GAINS)
        yield from (("brighter", gain) for gain in GAINS)
        shares = (0, 1, 0.5, -1) if argument.low else (0, 1, 0.5)
        yield from (("flat", share) for share in shares)
    elif is_sequence:
        yield "padded", 0
        yield "left-padded", 0
    if argument.kind == "mask" and is_sequence:
        return  # A mask with holes in it is no input that a tokenizer makes.
    yield "shuffled", 0
    yield from (("random", seed) for seed in range(RANDOM_SEEDS))


def flat_level(argument: Argument, share: float) -> float:
    """Turn a share of the largest value into a level. A share of -1 is the smallest value."""
    return argument.low if share < 0 else share * argument.high


def _resized(argument: Argument, values: Array, axis: int, size: int) -> Array:
    """Keep both ends. New slices get other values of the example, since copies would hide a mix-up between them."""
    picked = np.linspace(0, values.shape[axis] - 1, size).round().astype(int)
    resized = np.take(values, picked, axis)
    if argument.kind != "mask" and values.size:
        slices = np.moveaxis(resized, axis, 0)
        copies = np.diff(picked, prepend=-1) == 0
        slices[copies] = np.random.default_rng(size).choice(values.ravel(), slices[copies].shape)
    return resized


def _revalued(argument: Argument, values: Array, change: Revalue) -> Array:
    low, high = argument.low, argument.high
    generator = np.random.default_rng(int(change.amount) if change.effect == "random" else 0)
    match change.effect:
        case "darker":
            return low + (values - low) * change.amount
        case "brighter":
            return high - (high - values) * change.amount
        case "flat":
            return np.full(values.shape, flat_level(argument, change.amount))
        case "shuffled":
            return generator.permutation(values.ravel()).reshape(values.shape)
        case "random" if argument.kind == "levels":
            return generator.uniform(low, high, values.shape)
        case "random":
            return generator.integers(int(low), int(high) + 1, values.shape)
        case "padded" | "left-padded":
            length = values.shape[-1]
            part = slice(length // 2) if change.effect == "left-padded" else slice((length + 1) // 2, None)
            padded = values.copy()
            padded[..., part] = 1 - argument.kept if argument.kind == "mask" else 0
            return padded


def _without_empty_rows(mask: Array, example: Array, kept: int) -> Array:
    """Unmask the rows that a change has masked whole, since attention has no defined answer for them."""
    for axes in ((mask.ndim - 1,), tuple(range(1, mask.ndim))):  # An image's mask may have empty rows to begin with.
        if (example == kept).any(axes).all():
            is_empty = ~(mask == kept).any(axes, keepdims=True)
            return np.where(is_empty, kept, mask).astype(mask.dtype)
    return mask
