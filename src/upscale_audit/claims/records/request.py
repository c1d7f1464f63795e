"""The arguments of `check.recorded`, and the rows that it returns."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

UnitRow: TypeAlias = dict[str, Any]  # Each value is an int, a float, or a str such as a class's label.
Measure: TypeAlias = Callable[[str], Mapping[str, Any]]
Tolerance: TypeAlias = float | Mapping[str, float]

NAME = re.compile(r"\w[\w.-]*")
TYPES: dict[str, Callable[[Any], object]] = {"b": int, "i": int, "u": int, "f": float, "U": str}  # by NumPy's kind


class RecordError(AssertionError):
    """A record cannot be used or written as the check asks. The claim's verdict is `error`."""


class Rows(dict[str, NDArray[Any]]):
    """An array for each key, with one value for each of `units`."""

    units: list[str]

    @classmethod
    def of(cls, by_unit: Mapping[str, Mapping[str, Any]]) -> Self:
        keys = next(iter(by_unit.values()), {})
        rows = cls({key: np.array([row[key] for row in by_unit.values()]) for key in keys})
        rows.units = list(by_unit)
        return rows

    def __missing__(self, key: str) -> NDArray[Any]:
        raise KeyError(f"the rows have no {key!r}. If `measure` has gained it, delete the record and run with --record")


@dataclass
class RecordRequest:
    """What a check asks of `check.recorded`."""

    name: str
    units: list[str] | None
    measure: Measure
    inputs: Sequence[Path]
    tolerance: Tolerance | None
    at_hand: Callable[[str], bool] | None
    missing: str = ""  # why the first unavailable unit could not be measured

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(f"a record's name holds only letters, digits, '.', '-' and '_', unlike {self.name!r}")
        for unit in self.units or []:
            if not isinstance(unit, str) or Path(unit).is_absolute():
                raise ValueError(f"a unit is a name, as a string and with no local path, unlike {unit!r}")
        if self.units and len(set(self.units)) < len(self.units):
            raise ValueError(f"the units of {self.name} repeat a name, and a copy is no further evidence")
        limits = self.tolerance.values() if isinstance(self.tolerance, Mapping) else [self.tolerance or 0]
        if not all(0 <= limit < math.inf for limit in limits):
            raise ValueError(f"the tolerance of {self.name} must be finite, and 0 or more")

    @property
    def because(self) -> str:
        """Return why units were unavailable, in brackets, for the end of a sentence."""
        return f" ({self.missing})" if self.missing else ""

    def limit(self, key: str) -> float | None:
        """Return the tolerance for one key, or None if the check states none."""
        return self.tolerance.get(key) if isinstance(self.tolerance, Mapping) else self.tolerance

    def require_same_keys(self, rows: Mapping[str, UnitRow]) -> None:
        first = next(iter(rows))
        keys = rows[first].keys()
        for unit, row in rows.items():
            if odd := sorted(row.keys() ^ keys):
                raise RecordError(
                    f"{self.name}: only one of {first} and {unit} has the key {odd[0]!r}. Give NaN for a number that "
                    "a unit lacks; or, if `measure` has changed, delete the record's files and run with --record"
                )
            if mixed := [key for key in keys if isinstance(row[key], str) != isinstance(rows[first][key], str)]:
                raise RecordError(
                    f"{self.name}: {mixed[0]!r} is text for only one of {first} and {unit}. "
                    "`measure` must return one number for each name, or else text for every unit"
                )
        if isinstance(self.tolerance, Mapping) and (unknown := sorted(self.tolerance.keys() - keys)):
            raise RecordError(f"{self.name}: the tolerance names {unknown[0]!r}, which the rows do not have")


def as_row(measured: Mapping[str, Any]) -> UnitRow:
    """Convert what `measure` returned to Python's own integers, floats and strings."""
    if not isinstance(measured, Mapping) or not measured:
        raise TypeError(f"`measure` must return a dict of numbers, and not {measured!r:.60}")
    row = {}
    for key, value in measured.items():
        scalar = np.asarray(value)
        convert = TYPES.get(scalar.dtype.kind)
        if not isinstance(key, str) or scalar.ndim or convert is None:
            raise TypeError(
                f"`measure` must return one number for each name, or a label, unlike {key!r}: {value!r:.60}"
            )
        row[key] = convert(scalar.item())
    return row
