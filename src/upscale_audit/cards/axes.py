"""Finds the dynamic axes of a call that must change size together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeAlias

BATCH_SIZES = range(1, 9)
SEQUENCE = re.compile(r"time|seq|len|step|frame|^[tl]$", re.IGNORECASE)  # A recurrent layer puts it before the batch.
GENERATED_NAME = re.compile(r"^$|\b[su]\d+\b|^unk__\d+$|_dynamic_axes_\d+$")  # by an exporter, and not by the user

Shapes: TypeAlias = Sequence[tuple[int, ...]]


class Place(NamedTuple):
    argument: int
    axis: int


class Declared(Protocol):
    """An argument, with the names that the file gives its dynamic axes."""

    @property
    def name(self) -> str: ...
    @property
    def dynamic_axes(self) -> dict[int, str]: ...


@dataclass(frozen=True)
class DynamicAxis:
    """Axes of one size that change together."""

    name: str  # empty for the batch
    places: tuple[Place, ...]
    size: int  # in the example
    followers: tuple[tuple[Place, int], ...] = ()  # axes of other sizes, and how much each grows when this grows by 1

    @property
    def moved(self) -> set[Place]:
        return {*self.places, *(place for place, _ in self.followers)}

    def sizes(self) -> list[int]:
        """List 1, and both odd and even sizes from half the example's to just over twice it."""
        size = self.size
        if not self.name:
            return sorted({*BATCH_SIZES, size - 1, size + 1, 2 * size} - {0})
        near = {size - 1, size, size + 1, size + 2}
        return sorted({1, size // 2, 3 * size // 4, *near, 3 * size // 2, 2 * size, 2 * size + 1} - {0})

    def describe(self, sizes: str) -> str:
        return f"a size of {sizes} along {self.name}" if self.name else f"batches of {sizes}"


def find_axes(arguments: Sequence[Declared], shapes: Shapes) -> list[DynamicAxis]:
    """List the ways to resize a call, the batch first."""
    names = {
        Place(index, axis): name
        for index, argument in enumerate(arguments)
        for axis, name in argument.dynamic_axes.items()
        if shapes[index][axis]
    }
    batch = _batch_places(names)
    by_name: dict[object, list[Place]] = defaultdict(list)
    by_size: dict[object, list[Place]] = defaultdict(list)  # A file need not give equal axes the same name.
    for place in names:
        size = shapes[place.argument][place.axis]
        by_name[_identity(place, names, batch), size].append(place)
        by_size[place in batch, size].append(place)

    def axis_of(places: list[Place]) -> DynamicAxis:
        name = "" if places[0] in batch else _label(places, names, arguments)
        return DynamicAxis(name, tuple(places), shapes[places[0].argument][places[0].axis])

    single = _with_totals([axis_of(places) for places in by_name.values()], shapes)
    linked = {place for axis in single if axis.followers for place in axis.moved}
    equal = [axis_of(places) for places in by_size.values() if linked.isdisjoint(places)]
    axes = dict.fromkeys([*single, *equal, *_multiples(single)])
    return sorted(axes, key=lambda axis: bool(axis.name))


def _identity(place: Place, names: dict[Place, str], batch: set[Place]) -> str | int:
    """Return a key that is the same for the axes that the file declares to be one."""
    if place in batch:
        return "the batch"
    if not GENERATED_NAME.search(names[place]):
        return names[place]
    # The first such axis of one argument goes with the first of another, as ids and their mask do.
    earlier = [one for one in names.keys() - batch if one.argument == place.argument and one < place]
    return len(earlier)


def _batch_places(names: dict[Place, str]) -> set[Place]:
    if batch := {place for place, name in names.items() if "batch" in name.lower()}:
        return batch
    sequence_first = {place.argument for place, name in names.items() if place.axis == 0 and SEQUENCE.search(name)}
    # A state of (layers, batch, features) has its batch second, under the name that another argument gives it.
    batch = {place for place in names if place.axis == int(place.argument in sequence_first)}
    batch_names = {names[place] for place in batch} - {""}
    return batch | {place for place, name in names.items() if name in batch_names}


def _label(places: Sequence[Place], names: dict[Place, str], arguments: Sequence[Declared]) -> str:
    """Use the user's names. An exporter's, such as s53, give way to the axis's position."""
    if given := [names[place] for place in places if not GENERATED_NAME.search(names[place])]:
        return " and ".join(dict.fromkeys(given))
    first = places[0].argument
    axes = " and ".join(str(place.axis) for place in places if place.argument == first)
    return f"axis {axes} of {arguments[first].name}"


def _with_totals(axes: list[DynamicAxis], shapes: Shapes) -> list[DynamicAxis]:
    """Make an axis follow two others whose sum it is, as a decoder's mask spans its cache and its new tokens."""
    totals: dict[DynamicAxis, list[DynamicAxis]] = defaultdict(list)
    for part, total in _pairs(axes):
        if _is_sum(part, total, axes, shapes):
            totals[part].append(total)
    followers = {total for found in totals.values() for total in found}
    return [
        replace(axis, followers=tuple((place, 1) for total in totals[axis] for place in total.places))
        for axis in axes
        if axis not in followers
    ]


def _is_sum(part: DynamicAxis, total: DynamicAxis, axes: list[DynamicAxis], shapes: Shapes) -> bool:
    """Tell whether a third argument has an axis as long as the rest of the total."""
    used = {place.argument for place in (*part.places, *total.places)}
    rests = {other.size for other in axes if other.name and used.isdisjoint(one.argument for one in other.places)}
    # A file for one decoding step fixes the number of new tokens.
    axis = total.places[0].axis
    rests |= {shape[axis] for index, shape in enumerate(shapes) if index not in used and len(shape) == axis + 1}
    return total.size - part.size in rests


def _multiples(axes: list[DynamicAxis]) -> Iterator[DynamicAxis]:
    """Also move an axis with one that is a multiple of it, as a latent goes with its full-size image."""
    for small, large in _pairs(axes):
        is_aligned = small.places[0].axis == large.places[0].axis
        if is_aligned and small.size > 1 and large.size % small.size == 0 and not small.followers + large.followers:
            yield replace(small, followers=tuple((place, large.size // small.size) for place in large.places))


def _pairs(axes: list[DynamicAxis]) -> Iterator[tuple[DynamicAxis, DynamicAxis]]:
    """Yield each axis with each longer one of other arguments, leaving out the batch."""
    for short in axes:
        arguments = {place.argument for place in short.places}
        for long in axes:
            is_apart = arguments.isdisjoint(place.argument for place in long.places)
            if short.name and long.name and short.size < long.size and is_apart:
                yield short, long
