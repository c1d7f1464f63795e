"""What `download` can fetch: lists/catalogue.toml, and the file lists beside it."""

import csv
import tomllib
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

LISTS = files("upscale_audit.imaging.upscalers.downloads") / "lists"


@dataclass(frozen=True)
class Remote:
    path: str  # below the data folder
    url: str  # "hf://OWNER/REPOSITORY/FILE" for an ONNX model on Hugging Face
    checksum: str | None = None  # "sha256:...", "md5:..." or "git-blob:..."
    unpack_to: str | None = None  # for an archive: the folder that gets its images
    bytes: int | None = None


@dataclass(frozen=True)
class Entry:
    about: str
    terms: str
    files: list[Remote]
    bytes: int | None = None

    @property
    def size(self) -> str:
        if self.bytes is None:
            return "not known"
        if self.bytes < 1e6:
            return f"{self.bytes / 1e3:.0f} KB"
        return f"{self.bytes / 1e9:.0f} GB" if self.bytes >= 1e9 else f"{self.bytes / 1e6:.0f} MB"

    def only(self, files: list[Remote]) -> "Entry":
        """Return this entry, restricted to `files`."""
        return replace(self, files=files, bytes=_total_bytes(files))

    def missing(self, folder: Path) -> list[Remote]:
        return [file for file in self.files if not (folder / file.path).exists()]

    def bytes_left(self, folder: Path) -> int | None:
        if self.bytes is None:
            return None
        paths = [folder / file.path for file in self.files]
        return self.bytes - sum(path.stat().st_size for path in paths if path.exists())


def load_catalogue() -> dict[str, Entry]:
    catalogue = {}
    for name, entry in tomllib.loads((LISTS / "catalogue.toml").read_text("utf-8")).items():
        if "files" in entry:
            remotes = [Remote(**file) for file in entry["files"]]
        else:
            remotes = _read_list(entry.get("part_of", name))[: entry.get("first")]
        catalogue[name] = Entry(entry["about"], entry["terms"], remotes, entry.get("bytes", _total_bytes(remotes)))
    return catalogue


def _read_list(name: str) -> list[Remote]:
    rows = csv.DictReader((LISTS / f"{name}.csv").read_text("utf-8").splitlines())
    return [Remote(bytes=int(row.pop("bytes", 0)) or None, **row) for row in rows]


def _total_bytes(remotes: list[Remote]) -> int | None:
    sizes = [remote.bytes for remote in remotes if remote.bytes is not None]
    return sum(sizes) if len(sizes) == len(remotes) else None
