"""Finds and replaces the tensors in nested arguments and results."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch


class Attribute(str):
    """A step into an object, such as a decoder's cache, as opposed to a key of a mapping."""


Steps: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class Leaf:
    """A tensor, array or number, and the keys, indices and attributes that lead to it."""

    steps: Steps
    value: Any

    @property
    def name(self) -> str:
        return ".".join(map(str, self.steps))

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, int | float)

    @property
    def is_in_object(self) -> bool:
        return any(isinstance(step, Attribute) for step in self.steps)


def leaves(nested: object) -> list[Leaf]:
    """List the tensors, arrays and numbers in `nested`, depth first."""
    found = []

    def collect(leaf: Leaf) -> object:
        found.append(leaf)
        return leaf.value

    replace_leaves(nested, collect)
    return found


def replace_leaves(nested: Any, new: Callable[[Leaf], object], steps: Steps = (), parents: tuple[int, ...] = ()) -> Any:
    """Copy `nested`, with `new(leaf)` in place of each leaf. The copy's containers are safe for a module to change."""
    leaf = Leaf(steps, nested)
    if isinstance(nested, torch.Tensor | np.ndarray | np.number):
        return new(leaf)
    if leaf.is_number:
        return nested if leaf.is_in_object else new(leaf)  # An object's numbers are its settings.
    if id(nested) in parents:
        return nested

    def child(step: str | int, part: object) -> Any:
        return replace_leaves(part, new, (*steps, step), (*parents, id(nested)))

    if isinstance(nested, tuple | list):
        parts = [child(index, part) for index, part in enumerate(nested)]
        return getattr(nested, "_make", type(nested))(parts)  # A named tuple is made by `_make`.
    if isinstance(nested, Mapping):
        rebuilt: Any = copy.copy(nested) if hasattr(nested, "__setitem__") else {}
        for key, part in nested.items():
            rebuilt[key] = child(key, part)
        return rebuilt
    if hasattr(nested, "__dict__") and not callable(nested):
        attributes = {name: child(Attribute(name), part) for name, part in vars(nested).items()}
        rebuilt = copy.copy(nested)
        vars(rebuilt).update(attributes)
        return rebuilt
    return nested


def by_attribute(found: Sequence[Leaf]) -> list[Leaf]:
    """Reorder each object's leaves by attribute: `torch.export` lists all of a cache's keys before its values."""
    groups: dict[Steps, list[Leaf]] = {}
    for leaf in found:
        starts = (index for index, step in enumerate(leaf.steps) if isinstance(step, Attribute))
        start = next(starts, len(leaf.steps))
        attributes = [step for step in leaf.steps[start:] if not isinstance(step, int)]
        groups.setdefault((*leaf.steps[:start], *attributes), []).append(leaf)
    return [leaf for group in groups.values() for leaf in group]
