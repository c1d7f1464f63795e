"""Which files in a folder are inputs. A file that may be a picture is read, or named and counted."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.console import warn
from upscale_audit.errors import InputError
from upscale_audit.images.formats import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from upscale_audit.images.formats import looks_like_picture
from upscale_audit.output.kinds import RECONSTRUCTION, made_by_us

HOUSEKEEPING = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini", "DICOMDIR")
# What is kept beside pictures and is never one, so that nobody needs to be told of it.
PAPERWORK = frozenset(
    {".txt", ".md", ".json", ".csv", ".xml", ".xmp", ".yaml", ".yml", ".toml", ".log", ".html", ".duckdb", ".wal"}
)
MOST_NAMED = 20
SUFFIX_START = re.compile(r"[-_. ](?=[^/]*$)(?=\(?\d*[^\W\d_])")


@dataclass(frozen=True)
class Scan:
    files: list[Path]
    passed_over: list[Path]  # of no kind that was asked for
    ours: list[Path]  # our overlays and plots, and our reconstructions among originals

    @property
    def remarks(self) -> list[str]:
        groups = {
            "Left out, as no kind of file that is read here": self.passed_over,
            "Left out, as our own output": self.ours,
        }
        return [listing(heading, paths) for heading, paths in groups.items() if paths]


def listing(heading: str, items: Sequence[object]) -> str:
    """A heading with a count, and the first items under it."""
    lines = [f"{heading} ({len(items):,}):", *map(str, items[:MOST_NAMED])]
    if len(items) > MOST_NAMED:
        lines.append(f"and {len(items) - MOST_NAMED:,} more")
    return "\n  ".join(lines)


def scan(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals: bool = False) -> Scan:
    """Every file under `folder`, at any depth and through links, but hidden ones.

    With `originals`, our reconstructions in its subfolders are left out too.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    return sort_out(_walk(folder, frozenset()), suffixes, originals_in=folder if originals else None)


def sort_out(
    paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals_in: Path | None = None
) -> Scan:
    found = Scan([], [], [])
    for path in sorted(paths):
        suffix = path.suffix.lower()
        if suffix in PAPERWORK:
            continue
        if path.exists() and not path.is_file():  # Opening a pipe would wait for its writer.
            found.passed_over.append(path)
        elif suffix not in suffixes and not looks_like_picture(path):
            found.passed_over.append(path)
        elif suffix == ".png" and _is_our_output(path, originals_in):
            found.ours.append(path)
        else:
            found.files.append(path)
    return found


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The scan's files, in silence. For a folder that a user gave as input, take `find_inputs`."""
    return scan(folder, suffixes).files


def find_inputs(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, *, originals: bool = False) -> list[Path]:
    """The scan's files. Those left out are named and counted on stderr."""
    found = scan(folder, suffixes, originals=originals)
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
    if below.suffix.lower() in IMAGE_SUFFIXES:
        below = below.with_suffix("")
    return portable(below.as_posix())


def portable(name: str) -> str:
    """The same text on every system. macOS stores accents decomposed, hence NFC."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


@dataclass(frozen=True)
class Pairing:
    paired: dict[str, tuple[Path, ...]]  # image id -> the original, then its partner in each other folder
    missing: list[str]  # originals that lack a partner
    strays: list[str]  # reconstructions that lack an original
    ambiguous: list[str]


def pair_folders(originals: Path, *others: Path) -> Pairing:
    folders = [originals, *others]
    by_key: dict[str, list[Path]] = defaultdict(list)
    for path in _own_files(originals, folders):
        by_key[image_id(path, originals).casefold()].append(path)
    columns, strays = [by_key], []
    for folder in others:
        partners: dict[str, list[Path]] = defaultdict(list)
        for path in _own_files(folder, folders):
            name = image_id(path, folder).casefold()
            stems = [name, *reversed([name[: cut.start()] for cut in SUFFIX_START.finditer(name)])]
            if key := next((stem for stem in stems if stem in by_key), None):
                partners[key].append(path)
            else:
                strays.append(f"{path}: has no original in {originals}")
        columns.append(partners)

    paired, missing, ambiguous = {}, [], []
    for key, (original, *_) in by_key.items():
        found = [column.get(key, []) for column in columns]
        if clash := next((paths for paths in found if len(paths) > 1), None):
            ambiguous.append(f"{' and '.join(map(str, clash))}: are ambiguous, since they name the same image")
        elif [] in found:
            missing.append(f"{original}: has no partner in {folders[found.index([])]}")
        else:
            paired[image_id(original, originals)] = tuple(paths[0] for paths in found)
    return Pairing(paired, missing, strays, ambiguous)


def _own_files(folder: Path, folders: list[Path]) -> list[Path]:
    """Upscayl writes into a folder inside its input folder; those files are not originals."""
    root = folder.resolve()
    nested = [folder / other.resolve().relative_to(root) for other in folders if root in other.resolve().parents]
    files = [path for path in find_files(folder) if not any(path.is_relative_to(inner) for inner in nested)]
    if not files:
        raise InputError(f"{folder}: holds no PNG, JPEG, TIFF, BMP, WebP or PNM images")
    return files
