"""A record's files: the record itself, its writer's lock, and the journal of an unfinished --record.

A record is JSON lines: a header, one row a unit, and a checksum of them all.
"""

import hashlib
import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from filelock import FileLock

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint, replacing
from upscale_audit.base.output import writing
from upscale_audit.claims.records.inputs import Input
from upscale_audit.claims.records.request import UnitRow

FORMAT = "upscale-audit record 1"
REMEDY = "Restore it from version control, or delete it and run with --record"
UNIT_SECONDS = "unit_seconds"


@dataclass
class Record:
    name: str
    inputs: list[dict[str, str]]  # each one's "file" name and "sha256", and its "path" inside the project
    rows: dict[str, UnitRow] = field(default_factory=dict)
    made: list[dict[str, Any]] = field(default_factory=list)  # for each run that added rows: when, and with what
    checksum: str = ""

    @property
    def first_row(self) -> dict[str, UnitRow]:
        """Return the first row by its unit, if there is one, as an example of the keys."""
        return dict(islice(self.rows.items(), 1))

    @property
    def unit_seconds(self) -> int:
        """Return how long a unit took in the run that added most, or 0 if no run noted it."""
        timed = [run for run in self.made if UNIT_SECONDS in run]
        return int(max(timed, key=lambda run: run["units"])[UNIT_SECONDS]) if timed else 0


class TimedRow(NamedTuple):
    row: UnitRow
    seconds: float


def unit_seconds(rows: Collection[TimedRow]) -> int:
    """Return the median time, rounded up, so that timing noise seldom changes a record's checksum."""
    return max(1, math.ceil(median(one.seconds for one in rows)))


def is_installed(folder: Path) -> bool:
    """Say whether a folder lies where pip puts packages, or inside our own package."""
    folder = folder.resolve()
    our_package = Path(__file__).resolve().parents[2]
    return folder.is_relative_to(our_package) or bool({"site-packages", "dist-packages"} & set(folder.parts))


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
        raise InputError(f"{path}: is not UTF-8 text, so it is not a record. {REMEDY}.") from None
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


@contextmanager
def writer_lock(record: Path) -> Iterator[None]:
    """Wait until no other run writes this record. The lock lies beside it, where every user and container sees it."""
    path = record.with_suffix(".lock")
    lock = FileLock(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        # Removed while it is held: filelock starts again if the file that it has just locked was unlinked.
        with suppress(OSError):  # Windows cannot remove an open file.
            path.unlink()
        lock.release()


class Journal:
    """The rows of an unfinished --record. Each is on disk as soon as it is measured, so a killed run loses none."""

    def __init__(self, record: Path, inputs: Sequence[Input]) -> None:
        self.path = record.with_suffix(".unfinished")
        self._inputs = fingerprint(_line([{"file": one.name, "sha256": one.checksum} for one in inputs]))

    def rows(self) -> dict[str, TimedRow]:
        """Read the rows, except a line that a kill cut short or that was measured on other inputs."""
        lines = self.path.read_text("utf-8", "replace").split("\n") if self.path.exists() else []
        entries = [entry for entry in map(_object, lines) if entry.get("inputs") == self._inputs]
        return {entry["unit"]: TimedRow(entry["row"], entry.get("seconds", 0)) for entry in entries}

    def add(self, unit: str, measured: TimedRow) -> None:
        entry = {"inputs": self._inputs, "unit": unit, "row": measured.row, "seconds": round(measured.seconds, 3)}
        with writing(self.path), self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + _line(entry))

    def keep_only(self, rows: Mapping[str, TimedRow]) -> None:
        self.path.unlink(missing_ok=True)
        for unit, measured in rows.items():
            self.add(unit, measured)


def _line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(line), dict):
            return found
    return {}


def _checksum(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
