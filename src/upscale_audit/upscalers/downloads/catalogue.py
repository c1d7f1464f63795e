"""What `download` can fetch: lists/catalogue.toml, and the file lists beside it."""

import csv
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path


@dataclass(frozen=True)
class Remote:
    path: str  # below the data folder
    url: str
    checksum: str | None = None  # "sha256:...", "md5:..." or "git-blob:..."
    unpack_to: str | None = None  # for an archive: the folder that gets its images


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
        return f"{self.bytes / 1e9:.0f} GB" if self.bytes >= 1e9 else f"{self.bytes / 1e6:.0f} MB"

    def missing(self, folder: Path) -> list[Remote]:
        return [file for file in self.files if not (folder / file.path).exists()]

    def bytes_left(self, folder: Path) -> int | None:
        if self.bytes is None:
            return None
        paths = [folder / file.path for file in self.files]
        return self.bytes - sum(path.stat().st_size for path in paths if path.exists())


def load_catalogue() -> dict[str, Entry]:
    folder, catalogue = files("upscale_audit.upscalers.downloads") / "lists", {}
    for name, entry in tomllib.loads((folder / "catalogue.toml").read_text("utf-8")).items():
        listed = entry.pop("files", None) or csv.DictReader((folder / f"{name}.csv").read_text("utf-8").splitlines())
        catalogue[name] = Entry(files=[Remote(**file) for file in listed], **entry)
    return catalogue
