"""Which files in a folder are inputs. A file that may be an image is read, or named and counted."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.output import RECONSTRUCTION, made_by_us
from upscale_audit.imaging.images.formats import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from upscale_audit.imaging.images.formats import UNREAD_SUFFIXES, looks_like_picture

HOUSEKEEPING = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "DICOMDIR")
# What is kept beside images and is never one, so that nobody needs to be told of it.
PAPERWORK = frozenset(
    {".txt", ".md", ".json", ".csv", ".xml", ".xmp", ".yaml", ".yml", ".toml", ".log", ".html", ".duckdb", ".wal"}
)
MAX_NAMED = 20


@dataclass(frozen=True)
class Inventory:
    files: list[Path]
    passed_over: list[Path]  # of no kind that was asked for
    ours: list[Path]  # our overlays and plots, and our reconstructions among originals

    @property
    def remarks(self) -> list[str]:
        groups = {
            "Left out, since their format is not supported": self.passed_over,
            "Left out, since upscale-audit wrote them": self.ours,
        }
        return [listing(heading, paths) for heading, paths in groups.items() if paths]


def listing(heading: str, items: Sequence[object]) -> str:
    """A heading with a count, and the first items under it."""
    lines = [f"{heading} ({len(items):,}):", *map(str, items[:MAX_NAMED])]
    if len(items) > MAX_NAMED:
        lines.append(f"and {len(items) - MAX_NAMED:,} more")
    return "\n  ".join(lines)


def inventory(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals: bool = False) -> Inventory:
    """Every file under `folder`, at any depth and through links, but hidden ones.

    With `originals`, our reconstructions in its subfolders are left out too.
    """
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise InputError(f"{folder}: is not a folder")
    return sort_out(_walk(folder, frozenset()), suffixes, originals_in=folder if originals else None)


def sort_out(
    paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals_in: Path | None = None
) -> Inventory:
    found = Inventory([], [], [])
    for path in sorted(paths):
        suffix = path.suffix.lower()
        if suffix in PAPERWORK:
            continue
        is_special = path.exists() and not path.is_file()  # Opening a pipe would wait for its writer.
        if is_special or not (suffix in suffixes or looks_like_picture(path)):
            found.passed_over.append(path)
        elif suffix == ".png" and _is_our_output(path, originals_in):
            found.ours.append(path)
        else:
            found.files.append(path)
    return found


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The inventory's files, in silence. For a folder that a user gave as input, take `find_inputs`."""
    return inventory(folder, suffixes).files


def find_inputs(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals: bool = False) -> list[Path]:
    """The inventory's files. Those left out are named and counted on stderr."""
    found = inventory(folder, suffixes, originals=originals)
    for remark in found.remarks:
        warn(remark)
    return found.files


def expand(paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files as given, and the inputs inside folders."""
    files = []
    for path in paths:
        found = find_inputs(path, suffixes) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no images")
        files += found
    return list(dict.fromkeys(files))


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        return
    try:
        paths = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for path in paths:
        if path.name.startswith(HOUSEKEEPING):
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        else:
            yield path


def _is_our_output(path: Path, originals_in: Path | None) -> bool:
    kind = made_by_us(path)
    if kind is RECONSTRUCTION:
        return originals_in is not None and path.parent != originals_in
    return kind is not None


def image_id(path: Path, folder: Path) -> str:
    """The path below the folder, without its extension. The dots in a DICOM file's UID start none."""
    below = path.relative_to(folder)
    if below.suffix.lower() in IMAGE_SUFFIXES | UNREAD_SUFFIXES:
        below = below.with_suffix("")
    return portable(below.as_posix())


def portable(name: str) -> str:
    """The same text on every system. macOS stores accents decomposed, hence NFC."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
