"""Identifies the files and folders in `inputs=`, and decides whether a record was made from them."""

import hashlib
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from upscale_audit.base.files import sha256

CHUNK_BYTES = 2**20
# Programs leave these in a folder that they only read. Hidden files are ignored for the same reason.
LITTER = frozenset({"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"})


@dataclass(frozen=True)
class Input:
    path: Path
    checksum: str  # empty if it is absent
    project_path: str  # empty outside the project, where a path is private and differs between machines

    @property
    def name(self) -> str:
        return _portable(self.path.name)

    @property
    def entry(self) -> dict[str, str]:
        """Return its entry in a record's header."""
        entry = {"file": self.name, "sha256": self.checksum}
        return entry | {"path": self.project_path} if self.project_path else entry

    def matches(self, entry: dict[str, str]) -> bool:
        if _portable(entry["file"]) != self.name:
            return False
        if not self.checksum:  # Only its folder can now tell v1/model.onnx from v2/model.onnx.
            return not self.project_path or entry.get("path", self.project_path) == self.project_path
        if entry["sha256"] == self.checksum:
            return True
        # Release 0.2.0 stored the checksum of a text file with the line endings that it had.
        return self.path.is_file() and entry["sha256"] in (sha256(self.path), _file_checksum(self.path, b"\r\n"))


@dataclass
class InputReader:
    """Reads each file once a run, unless it changes."""

    ledger_folder: Path
    _checksums: dict[tuple[Path, int, int], str] = field(default_factory=dict)

    def read(self, given: Path) -> Input:
        path = Path(os.path.normpath(given.absolute()))
        if given.is_dir() and self.ledger_folder.resolve().is_relative_to(given.resolve()):
            raise ValueError(f"the input folder {path.name} holds the record itself; name the files inside it instead")
        checksum = self._of_folder(given) if given.is_dir() else self._of_file(given)
        return Input(path, checksum, self._project_path(path))

    def _of_file(self, path: Path) -> str:
        if not path.exists():
            return ""
        status = path.stat()
        key = path.absolute(), status.st_size, status.st_mtime_ns
        if key not in self._checksums:
            self._checksums[key] = _file_checksum(path, b"\n")
        return self._checksums[key]

    def _of_folder(self, folder: Path) -> str:
        """Hash the names and contents of its files. A folder with none counts as absent, as in a fresh clone."""
        lines = [f"{self._of_file(path)} {_portable(path.relative_to(folder).as_posix())}" for path in _files(folder)]
        listing = "\n".join(sorted(lines))
        return hashlib.sha256(listing.encode("utf-8", "surrogateescape")).hexdigest() if lines else ""

    def _project_path(self, path: Path) -> str:
        """The project is the ledger's git repository, or else the folder that holds the ledger."""
        ledger = Path(os.path.normpath(self.ledger_folder.absolute()))
        project = next((folder for folder in ledger.parents if (folder / ".git").exists()), ledger.parent)
        if not path.is_relative_to(project) or Path.home().is_relative_to(project):
            return ""
        return _portable(Path(os.path.relpath(path, ledger.parent)).as_posix())


def why_stale(entries: Sequence[dict[str, str]], inputs: Sequence[Input]) -> str:
    """Say how the inputs differ from the entries in a record's header, in any order. Empty if they do not."""
    unmatched = list(entries)
    for one in inputs:
        if match := next(filter(one.matches, unmatched), None):
            unmatched.remove(match)
        elif one.checksum and any(_portable(entry["file"]) == one.name for entry in unmatched):
            return f"{one.name} has changed"
        else:
            return f"it was not made from {one.project_path or one.name}"
    return f"the test no longer names {unmatched[0]['file']}" if unmatched else ""


def _file_checksum(path: Path, line_ending: bytes) -> str:
    """Hash a text file as if it had this line ending. As in git, a file with a zero byte is not text."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            while chunk.endswith(b"\r") and (following := file.read(1)):
                chunk += following
            if b"\0" in chunk:
                return sha256(path)
            with_lf = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            digest.update(with_lf.replace(b"\n", line_ending))
    return digest.hexdigest()


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = filter(_counts, folders)
        paths = (Path(parent, name) for name in filter(_counts, names))
        yield from filter(Path.is_file, paths)


def _counts(name: str) -> bool:
    return not name.startswith(".") and name not in LITTER


def _portable(name: str) -> str:
    """macOS may store an accented letter as two characters."""
    return unicodedata.normalize("NFC", name)
