"""Costly evidence, kept as a few numbers for each unit: read from a record, added to it, and spot-checked.

On disk a record is JSON lines: a header, one row a unit, and a checksum of them all.
"""

import hashlib
import json
import math
import os
import platform
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeAlias
from unittest import SkipTest

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import cache_folder, fingerprint, replacing, sha256
from upscale_audit.base.output import writing
from upscale_audit.claims.rules.audit import versions
from upscale_audit.claims.rules.results import RecordUse, SpotCheck

UnitRow: TypeAlias = dict[str, float]
Measure: TypeAlias = Callable[[str], Mapping[str, Any]]
Tolerance: TypeAlias = float | Mapping[str, float]

FORMAT = "upscale-audit record 1"
REMEDY = "Restore it from version control, or delete it and run with --record"
NAME = re.compile(r"\w[\w.-]*")
MISS_RATE = 0.05
ROUNDING = 1e-9  # relative: sums taken in another order differ by this much, whatever the tolerance


@dataclass
class Record:
    name: str
    inputs: list[dict[str, str]]  # each one's "file" name and "sha256"
    rows: dict[str, UnitRow] = field(default_factory=dict)
    made: list[dict[str, Any]] = field(default_factory=list)  # for each run that added rows: when, and with what
    checksum: str = ""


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
    tolerance: Tolerance
    at_hand: Callable[[str], bool] | None
    missing: str = ""  # why the first unit that could not be measured was not

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(f"a record's name holds only letters, digits, '.', '-' and '_', unlike {self.name!r}")
        for unit in self.units or []:
            if not isinstance(unit, str) or Path(unit).is_absolute():
                raise ValueError(f"a unit is a name, as a string and with no local path, unlike {unit!r}")
        if self.units and len(set(self.units)) < len(self.units):
            raise ValueError(f"the units of {self.name} repeat a name, and a copy is no further evidence")
        if folders := [path.name for path in self.inputs if path.is_dir()]:
            raise ValueError(f"a record's inputs are files, and {folders[0]} is a folder")
        limits = self.tolerance.values() if isinstance(self.tolerance, Mapping) else [self.tolerance]
        if not all(0 <= limit < math.inf for limit in limits):
            raise ValueError(f"the tolerance of {self.name} must be finite, and 0 or more")


@dataclass(frozen=True)
class RecordAnswer:
    rows: Rows
    use: RecordUse
    recorded: list[str]  # the units whose rows come from the record
    remade: list[str]


@dataclass
class Records:
    """The records of one run. Several checks may share one, and each unit is then measured once."""

    ledger_folder: Path
    recording: bool = False
    spot_check: float = 0  # how many units to measure again; infinite for all
    seed: int = 0
    packages: Sequence[str] = ()
    _read: dict[str, Record | None] = field(default_factory=dict)
    _measured: dict[tuple[str, ...], UnitRow] = field(default_factory=dict)
    _added: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by this run, to each record
    _restarted: dict[str, str] = field(default_factory=dict)  # why each record was stale at first
    _checksums: dict[tuple[Path, int, int], str] = field(default_factory=dict)

    def answer(self, request: RecordRequest) -> RecordAnswer:
        checksums = [self._checksum(path) for path in request.inputs]
        record = self._record(request.name)
        units = request.units if request.units is not None else list(record.rows if record else [])
        use = RecordUse(name=request.name, stale=_why_stale(record, request.inputs, checksums))
        if self.recording and all(checksums):
            record = self._extend(request, checksums, units)
            use.stale = self._restarted.setdefault(request.name, use.stale)
            use.added = len(self._added[request.name].intersection(units))
        elif use.stale:
            record = None

        rows = {}
        kept = record.rows if record else {}
        for unit in units:
            if (row := kept.get(unit) or self._measure(request, checksums, unit)) is not None:
                rows[unit] = row
        if not rows:
            raise SkipTest(_why_nothing(request, use.stale))
        _require_same_keys(request, rows)
        recorded = [unit for unit in rows if unit in kept]
        use.units, use.measured, use.left_out = len(recorded), len(rows) - len(recorded), len(units) - len(rows)
        remade: list[str] = []
        if record and recorded:
            use.checksum = record.checksum[:16]
            if self.spot_check:
                remade, use.spot_check = self._spot_check(request, checksums, {one: kept[one] for one in recorded})
        return RecordAnswer(Rows.of(rows), use, recorded, remade)

    def _record(self, name: str) -> Record | None:
        if name not in self._read:
            self._read[name] = read_record(record_path(self.ledger_folder, name))
        return self._read[name]

    def _checksum(self, path: Path) -> str:
        """Empty for a file that is absent."""
        if not path.exists():
            return ""
        status = path.stat()
        key = path.absolute(), status.st_size, status.st_mtime_ns
        if key not in self._checksums:
            self._checksums[key] = sha256(path)
        return self._checksums[key]

    def _measure(self, request: RecordRequest, checksums: list[str], unit: str) -> UnitRow | None:
        """None if the unit's files, or the inputs, are not at hand."""
        key = (request.name, unit, *checksums)
        if not all(checksums):
            request.missing = f"{request.inputs[checksums.index('')].name} is not at hand"
            return None
        if key not in self._measured:
            try:
                self._measured[key] = _as_row(request.measure(unit))
            except FileNotFoundError as error:
                request.missing = request.missing or str(error)
                return None
        return self._measured[key]

    def _extend(self, request: RecordRequest, checksums: list[str], units: list[str]) -> Record | None:
        """The record with the units that it lacked."""
        path = record_path(self.ledger_folder, request.name)
        inputs = [
            {"file": one.name, "sha256": checksum} for one, checksum in zip(request.inputs, checksums, strict=True)
        ]
        with writer_lock(path):
            record = read_record(path)  # Again, since another worker may have written it.
            if record is None or _why_stale(record, request.inputs, checksums):
                record = Record(request.name, inputs)
            journal = Journal(path, inputs)
            added = {unit: row for unit, row in journal.rows().items() if unit not in record.rows}
            first = dict(list((record.rows | added).items())[:1])
            for unit in units:
                if unit in record.rows or unit in added:
                    continue
                if (row := self._measure(request, checksums, unit)) is not None:
                    first = first or {unit: row}
                    _require_same_keys(request, first | {unit: row})
                    journal.add(unit, row)
                    added[unit] = row
            if added:
                record.rows |= added
                record.made.append(self._provenance(len(added)))
                write_record(path, record)
            journal.path.unlink(missing_ok=True)
        if not record.rows:  # A stale record stays until there is something to put in its place.
            return None
        self._read[request.name] = record
        self._added[request.name].update(added)
        return record

    def _provenance(self, units: int) -> dict[str, Any]:
        return {
            "units": units,
            "date": datetime.now(UTC).date().isoformat(),
            "platform": f"{platform.system()} {platform.machine()}",
            "python": platform.python_version(),
            "versions": versions(self.packages),
        }

    def _spot_check(
        self, request: RecordRequest, checksums: list[str], recorded: dict[str, UnitRow]
    ) -> tuple[list[str], SpotCheck]:
        at_hand = request.at_hand
        candidates = draw(filter(at_hand, recorded) if at_hand else recorded, self.seed)
        remade: list[str] = []
        absent = 0
        for unit in candidates:
            if len(remade) == self.spot_check:
                break
            if (row := self._measure(request, checksums, unit)) is None:
                absent += 1
                continue
            _require_agreement(request, unit, recorded[unit], row, self.seed)
            remade.append(unit)
        if not remade:
            reason = f" ({request.missing})" if request.missing else ""
            raise AssertionError(f"--spot-check: no unit of the record {request.name} is at hand{reason}")
        pool = len(candidates) - absent
        exact = at_hand is not None or pool == len(remade)
        caught = share_caught(len(remade), pool if exact else None)
        return remade, SpotCheck(seed=self.seed, remade=len(remade), pool=pool, pool_is_exact=exact, catches=caught)


def is_installed(folder: Path) -> bool:
    """Whether it lies where pip puts packages, or inside our own, wherever that is."""
    folder = folder.resolve()
    our_package = Path(__file__).resolve().parents[1]
    return folder.is_relative_to(our_package) or bool({"site-packages", "dist-packages"} & set(folder.parts))


def draw(units: Iterable[str], seed: int) -> list[str]:
    """In a random order, which is the same for every worker and every record that has these units."""
    return sorted(units, key=lambda unit: hashlib.sha256(os.fsencode(f"{seed} {unit}")).digest())


def share_caught(drawn: int, pool: int | None) -> float:
    """The smallest share of false rows that a draw meets 95% of the time. A pool of unknown size counts as endless."""
    if pool is None:
        return float(1 - MISS_RATE ** (1 / drawn))
    miss, false = 1.0, 0
    while miss > MISS_RATE:  # The hypergeometric chance that none of the false rows is drawn.
        miss *= (pool - drawn - false) / (pool - false)
        false += 1
    return false / pool


def _as_row(measured: Mapping[str, Any]) -> UnitRow:
    if not isinstance(measured, Mapping) or not measured:
        raise TypeError(f"`measure` must return a dict of numbers, and not {measured!r:.60}")
    row = {}
    for key, value in measured.items():
        number = np.asarray(value)
        if not isinstance(key, str) or number.ndim or number.dtype.kind not in "biuf":
            raise TypeError(f"`measure` must return one number for each name, unlike {key!r}: {value!r:.60}")
        row[key] = float(number) if number.dtype.kind == "f" else int(number)
    return row


def _why_stale(record: Record | None, inputs: Sequence[Path], checksums: list[str]) -> str:
    if record is None:
        return ""
    if len(record.inputs) != len(inputs):
        return "the test names other inputs"
    for path, now, then in zip(inputs, checksums, record.inputs, strict=True):
        if now and now != then["sha256"]:
            return f"{path.name} has changed"
    return ""


def _why_nothing(request: RecordRequest, stale: str) -> str:
    state = f"The record {request.name} is stale, since {stale}" if stale else f"Nothing of {request.name} is recorded"
    reason = f" ({request.missing})" if request.missing else ""
    return f"{state}, and no unit could be measured{reason}."


def _require_same_keys(request: RecordRequest, rows: dict[str, UnitRow]) -> None:
    first, keys = next((unit, row.keys()) for unit, row in rows.items())
    for unit, row in rows.items():
        if odd := sorted(row.keys() ^ keys):
            raise AssertionError(
                f"{request.name}: only one of {first} and {unit} has the key {odd[0]!r}. Give NaN for a number that "
                "a unit lacks; or, if `measure` has changed, delete the record's files and run with --record"
            )
    if isinstance(request.tolerance, Mapping) and (unknown := sorted(request.tolerance.keys() - keys)):
        raise AssertionError(f"{request.name}: the tolerance names {unknown[0]!r}, which the rows do not have")


def _require_agreement(request: RecordRequest, unit: str, recorded: UnitRow, remade: UnitRow, seed: int) -> None:
    heading = f"--spot-check (seed {seed}): {unit} in the record {request.name}"
    if odd := sorted(recorded.keys() ^ remade.keys()):
        raise AssertionError(f"{heading} has other keys than `measure` gives, such as {odd[0]!r}")
    for key, then in recorded.items():
        now, tolerance = remade[key], request.tolerance
        limit = tolerance.get(key, 0) if isinstance(tolerance, Mapping) else tolerance
        rounding = 0 if isinstance(then, int) and isinstance(now, int) else ROUNDING
        both_undefined = math.isnan(then) and math.isnan(now)
        if not (both_undefined or math.isclose(then, now, rel_tol=rounding, abs_tol=limit)):
            raise AssertionError(f"{heading} has {key} = {then!r}, but gives {now!r} (the tolerance is {limit:g})")


def record_path(ledger_folder: Path, name: str) -> Path:
    return ledger_folder / "records" / f"{name}.jsonl"


def read_record(path: Path) -> Record | None:
    try:
        lines = path.read_text("utf-8-sig").strip().split("\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text, so it is no record. {REMEDY}.") from None
    header, footer = _object(lines[0]), _object(lines[-1])
    if header.get("format") != FORMAT:
        raise InputError(f"{path}: does not begin as an {FORMAT} does. {REMEDY}.")
    if "sha256" not in footer:
        raise InputError(f"{path}: is cut short, since it does not end with its checksum. {REMEDY}.")
    if footer["sha256"] != _checksum(lines[:-1]):
        raise InputError(f"{path}: is damaged, edited or merged, since it fails its checksum. {REMEDY}.")
    if header.get("name") != path.stem:
        raise InputError(f"{path}: is the record of {header.get('name')!r}, under another name. {REMEDY}.")
    try:
        keys = header["keys"]
        rows = {unit: dict(zip(keys, values, strict=True)) for unit, *values in map(json.loads, lines[1:-1])}
        return Record(header["name"], header["inputs"], rows, header["made"], footer["sha256"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path}: was not written by --record. {REMEDY}.") from None


def write_record(path: Path, record: Record) -> None:
    keys = list(next(iter(record.rows.values())))
    header = {"format": FORMAT, "name": record.name, "inputs": record.inputs, "made": record.made, "keys": keys}
    lines = [_line(header)]
    lines += [_line([unit, *(row[key] for key in keys)]) for unit, row in record.rows.items()]
    record.checksum = _checksum(lines)
    lines.append(_line({"units": len(record.rows), "sha256": record.checksum}))
    with writing(path), replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


def writer_lock(path: Path) -> FileLock:
    """It lies in the cache, so that it leaves nothing to commit."""
    lock = cache_folder() / "locks" / fingerprint(ascii(path.resolve()))
    with writing(lock):
        lock.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(lock)


class Journal:
    """The rows of an unfinished --record. Each is on disk as soon as it is measured, so a killed run loses none."""

    def __init__(self, record: Path, inputs: list[dict[str, str]]) -> None:
        self.path = record.with_suffix(".unfinished")
        self._inputs = fingerprint(_line(inputs))

    def rows(self) -> dict[str, UnitRow]:
        """A line that a kill tore, or that was measured on other inputs, is passed over."""
        lines = self.path.read_text("utf-8", "replace").split("\n") if self.path.exists() else []
        return {entry["unit"]: entry["row"] for entry in map(_object, lines) if entry.get("inputs") == self._inputs}

    def add(self, unit: str, row: UnitRow) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + _line({"inputs": self._inputs, "unit": unit, "row": row}))


def _line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(line), dict):
            return found
    return {}


def _checksum(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
