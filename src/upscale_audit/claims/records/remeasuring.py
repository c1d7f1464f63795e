"""Measures a sample of rows again, and compares: for about a second by default, or as --spot-check asks."""

import hashlib
import math
import os
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from types import FunctionType, MethodType

from upscale_audit.claims.records.request import RecordError, RecordRequest, UnitRow, as_row
from upscale_audit.claims.rules.results import SpotCheck

MISS_RATE = 0.05
SECONDS_A_RECORD = 1.0
SLOWEST_UNIT_SECONDS = 10
# Relative differences between floats that always pass.
ROUNDING = 1e-9  # Sums taken in another order differ by this much.
OTHER_PROCESSOR = 1e-4  # by default and with no tolerance, since nobody asked for this machine to be compared


class Mismatch(RecordError):
    """A unit that was measured again differs from its row."""


@dataclass
class Measurement:
    """What one `measure` function has given for one record in this run."""

    seconds_left: float  # for the default re-measuring
    made: dict[str, UnitRow] = field(default_factory=dict)  # for units that had no row
    remade: dict[str, UnitRow] = field(default_factory=dict)  # for units that had one


@dataclass(frozen=True)
class Remeasuring:
    request: RecordRequest
    measurement: Measurement
    seed: int
    skips: tuple[type[BaseException], ...]

    def briefly(self, rows: Mapping[str, UnitRow]) -> list[str]:
        """Measure rows again until the time is used, and at least one. Return the units that were compared."""
        measurement = self.measurement
        others_rows = [unit for unit in rows if unit not in measurement.made and unit not in measurement.remade]
        for unit in draw(others_rows, self.seed):
            if measurement.seconds_left <= 0:
                break
            start = perf_counter()
            if self.request.at_hand is None or self.request.at_hand(unit):
                self._remake_if_possible(unit)
            seconds = perf_counter() - start
            measurement.seconds_left -= seconds
            if measurement.remade and seconds > measurement.seconds_left:  # One more would overrun.
                measurement.seconds_left = 0

        known = measurement.made | measurement.remade
        for unit in filter(known.__contains__, rows):
            self._require_agreement(unit, rows[unit], known[unit], OTHER_PROCESSOR)
        return [unit for unit in rows if unit in measurement.remade]

    def spot_check(self, rows: Mapping[str, UnitRow], count: float) -> tuple[list[str], SpotCheck | None]:
        """Measure `count` rows again. Return their units, and what that shows unless none was available."""
        at_hand = self.request.at_hand
        candidates = draw(filter(at_hand, rows) if at_hand else rows, self.seed)
        remade: list[str] = []
        absent = 0
        for unit in candidates:
            if len(remade) == count:
                break
            try:
                row = self._remake(unit)
            except FileNotFoundError as error:
                self.request.missing = self.request.missing or str(error)
                absent += 1
                continue
            self._require_agreement(unit, rows[unit], row, ROUNDING)
            remade.append(unit)
        if not remade:
            return [], None
        pool = len(candidates) - absent
        exact = at_hand is not None or pool == len(remade)
        caught = share_caught(len(remade), pool if exact else None)
        return remade, SpotCheck(seed=self.seed, remade=len(remade), pool=pool, pool_is_exact=exact, catches=caught)

    def _remake(self, unit: str) -> UnitRow:
        """Call `measure`, unless an earlier check has already measured this unit again with the same function."""
        if unit not in self.measurement.remade:
            self.measurement.remade[unit] = as_row(self.request.measure(unit))
        return self.measurement.remade[unit]

    def _remake_if_possible(self, unit: str) -> None:
        unavailable: tuple[type[BaseException], ...] = (FileNotFoundError, ModuleNotFoundError, *self.skips)
        try:
            self._remake(unit)
        except unavailable as error:
            self.request.missing = self.request.missing or str(error)
        except Exception as error:
            error.add_note(
                f"This came from measuring {unit} again, to test the record {self.request.name}. If the unit is not "
                "available here, raise FileNotFoundError. --spot-check=0 turns the test off."
            )
            raise

    def _require_agreement(self, unit: str, recorded: UnitRow, remade: UnitRow, without_tolerance: float) -> None:
        place = f"{unit} in the record {self.request.name}"
        if odd := sorted(recorded.keys() ^ remade.keys()):
            raise self._mismatch(f"{place} has other keys than `measure` gives, such as {odd[0]!r}")
        for key, then in recorded.items():
            now, limit = remade[key], self.request.limit(key)
            relative = without_tolerance if limit is None else ROUNDING
            if not _agree(then, now, limit or 0, relative):
                raise self._mismatch(
                    f"{place} has {key} = {then!r}, but gives {now!r} (the tolerance is {limit or 0:g})"
                )

    def _mismatch(self, difference: str) -> Mismatch:
        return Mismatch(
            f"Measured again (seed {self.seed}): {difference}.\n"
            f"If the code or the data has changed, delete records/{self.request.name}.jsonl and run with --record.\n"
            "If two measurements share this name, rename one. If the difference is noise, set `tolerance=`."
        )


def _agree(then: float | str, now: float | str, absolute: float, relative: float) -> bool:
    if isinstance(then, str) or isinstance(now, str):
        return then == now
    if isinstance(then, int) and isinstance(now, int):  # A float would lose the last digits above 2**53.
        return abs(then - now) <= absolute
    both_undefined = math.isnan(then) and math.isnan(now)
    return both_undefined or math.isclose(then, now, rel_tol=relative, abs_tol=absolute)


def identity(value: object, outer: tuple[object, ...] = ()) -> Hashable:
    """Return a key that two `measure` functions share only if they have the same code and refer to the same values.

    Each check makes its own lambda or closure, so comparing the function objects would measure again in every check.
    """
    inside = (*outer, value)
    if any(value is one for one in outer):  # a function that calls itself
        return None
    if isinstance(value, partial):
        parts = [value.func, *value.args, *value.keywords, *value.keywords.values()]
        return tuple(identity(part, inside) for part in parts)
    if isinstance(value, MethodType):
        return value.__func__, identity(value.__self__, inside)
    if isinstance(value, FunctionType):
        parts = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                parts.append(cell.cell_contents)
        global_values = [_Object(value.__globals__.get(name)) for name in value.__code__.co_names]
        return _Object(value.__code__), *global_values, *(identity(part, inside) for part in parts)
    try:
        hash(value)
    except TypeError:
        return _Object(value)
    return type(value), value


class _Object:
    """Compares by identity, and keeps the object alive so that its id is not reused."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Object) and other.value is self.value


def draw(units: Iterable[str], seed: int) -> list[str]:
    """Sort units into a random order, which is the same for every worker and every record that has them."""
    return sorted(units, key=lambda unit: hashlib.sha256(os.fsencode(f"{seed} {unit}")).digest())


def share_caught(drawn: int, pool: int | None) -> float:
    """Return the smallest share of false rows that a draw meets 95% of the time. A pool of None counts as endless."""
    if pool is None:
        return float(1 - MISS_RATE ** (1 / drawn))
    miss, false = 1.0, 0
    while miss > MISS_RATE:  # The hypergeometric chance that none of the false rows is drawn.
        miss *= (pool - drawn - false) / (pool - false)
        false += 1
    return false / pool
