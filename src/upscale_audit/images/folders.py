"""Which files in a folder are images, and which belong together."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".pnm", ".pgm", ".ppm", ".pbm"}
)
HOUSEKEEPING = (".", "__MACOSX", "@eaDir")
# An upscaler's suffix follows a separator and has a letter in it: `a_2` is another image, not `a` upscaled.
SUFFIX_START = re.compile(r"[-_. ](?=[^/]*$)(?=\(?\d*[^\W\d_])")


def find_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files under `folder` at any depth, through links, without hidden ones."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")

    def walk(here: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := here.resolve()) in above:
            return
        for entry in os.scandir(here):
            path = here / entry.name
            if entry.name.startswith(HOUSEKEEPING):
                continue
            if entry.is_dir():
                yield from walk(path, above | {real})
            elif path.suffix.lower() in suffixes:
                yield path

    return sorted(walk(folder, frozenset()))


def expand(paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files as given, and the files inside folders."""
    files = []
    for path in paths:
        found = find_files(path, suffixes) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no images")
        files += found
    return list(dict.fromkeys(files))


def image_id(path: Path, folder: Path) -> str:
    """The path below the folder, without its extension. macOS stores accents decomposed, hence NFC."""
    name = os.fsencode(path.relative_to(folder).with_suffix("").as_posix()).decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", name)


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
