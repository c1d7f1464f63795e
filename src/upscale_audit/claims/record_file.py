"""A record on disk, as JSON lines: a header, one row a unit, and a checksum of them all."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import cache_folder, fingerprint, replacing

Row: TypeAlias = dict[str, float]

FORMAT = "upscale-audit record 1"
REMEDY = "Restore it from version control, or delete it and run with --record"


@dataclass
class Record:
    name: str
    inputs: list[dict[str, str]]  # each one's "file" name and "sha256"
    rows: dict[str, Row] = field(default_factory=dict)
    made: list[dict[str, Any]] = field(default_factory=list)  # for each run that added rows: when, and with what
    checksum: str = ""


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
    with _writing(path), replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


def writer_lock(path: Path) -> FileLock:
    """It lies in the cache, so that it leaves nothing to commit."""
    lock = cache_folder() / "locks" / fingerprint(ascii(path.resolve()))
    with _writing(lock):
        lock.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(lock)


class Journal:
    """The rows of an unfinished --record. Each is on disk as soon as it is measured, so a killed run loses none."""

    def __init__(self, record: Path, inputs: list[dict[str, str]]) -> None:
        self.path = record.with_suffix(".unfinished")
        self._inputs = fingerprint(_line(inputs))

    def rows(self) -> dict[str, Row]:
        """A line that a kill tore, or that was measured on other inputs, is passed over."""
        lines = self.path.read_text("utf-8", "replace").split("\n") if self.path.exists() else []
        return {entry["unit"]: entry["row"] for entry in map(_object, lines) if entry.get("inputs") == self._inputs}

    def add(self, unit: str, row: Row) -> None:
        with _writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + _line({"inputs": self._inputs, "unit": unit, "row": row}))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None


def _line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(line), dict):
            return found
    return {}


def _checksum(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
