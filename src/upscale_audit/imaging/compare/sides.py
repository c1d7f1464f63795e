"""What a caller gave as the reference and as each method, sorted into images and named."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from upscale_audit.base.errors import InputError, check_path
from upscale_audit.imaging.images.folders import Inventory, image_id, portable
from upscale_audit.imaging.images.formats import IMAGE_SUFFIXES
from upscale_audit.imaging.images.pairing import Pairing, check_distinct, pair
from upscale_audit.imaging.images.read import Source

Side: TypeAlias = Source | Sequence[Source]  # A path may also be a folder or a pattern.


@dataclass(frozen=True)
class Matched:
    images: Mapping[str, tuple[Source, ...]]  # image -> its reference, then each method's image
    pairing: Pairing  # of those that are files


def sort_into_images(sides: Sequence[Side]) -> Matched:
    """Folders and patterns are paired by name. Lists and single images are paired by position."""
    paths = [_path(side) for side in sides]
    for path in filter(None, paths):
        if "*" not in str(path) and not os.path.lexists(path):
            raise InputError(f"{path}: no such file or folder")
    many = [path for path in paths if path and not os.path.isfile(path)]  # noqa: PTH113 (Path's may raise)
    if len(many) == len(sides):
        pairing = pair(*many)
        return Matched(pairing.paired, pairing)
    if many:
        raise InputError(
            f"{many[0]}: a folder or a pattern can only be compared with others, not with single images. "
            "Put a pattern in quotes, or the shell expands it"
        )
    return _by_position(sides)


def _by_position(sides: Sequence[Side]) -> Matched:
    columns = [side if isinstance(side, list | tuple) else [side] for side in sides]
    counts = [len(column) for column in columns]
    if len(set(counts)) > 1 or not counts[0]:
        raise InputError(
            f"each side needs the same number of images, at least one, not {' and '.join(map(str, counts))}"
        )
    images = dict(zip(_image_names(columns[0]), zip(*columns, strict=True), strict=True))
    files = {}
    for name, sources in images.items():
        found = tuple(filter(None, map(_path, sources)))
        check_distinct(found)
        if len(found) == len(sources):
            files[name] = found
    return Matched(images, Pairing(files, [], [], [], [], Inventory([], [], [])))


def method_names(sides: Sequence[Side], given: Sequence[str] | None) -> list[str]:
    """Those given, or else the shortest ends of the paths that tell the methods apart."""
    if given is not None:
        if not isinstance(given, list | tuple) or not all(isinstance(name, str) and name for name in given):
            raise InputError(f"the methods' names must be a list of words, not {given!r}")
        if len(given) != len(sides) or len(set(given)) != len(sides):
            raise InputError(f"each method needs one name of its own ({len(sides)} in all), not {list(given)}")
        return list(given)
    parts = [_parts(path) if (path := _path(side)) else [f"method {n}"] for n, side in enumerate(sides, 1)]
    for depth in range(1, max(map(len, parts)) + 1):
        names = ["/".join(each[-depth:]) for each in parts]
        if len(set(names)) == len(names):
            return names
    return [f"{'/'.join(each[-1:])} ({n})" for n, each in enumerate(parts, 1)]


def _path(side: object) -> Path | None:
    return check_path(side, "image") if isinstance(side, str | os.PathLike) else None


def _parts(path: Path) -> list[str]:
    """`edsr/*_x4.png` gives `edsr` and `x4`."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (A link keeps the name that the user gave it.)
    if whole.suffix.lower() in IMAGE_SUFFIXES and not os.path.isdir(whole):  # noqa: PTH112 (Path's may raise)
        whole = whole.with_suffix("")
    parts = [part.replace("*", "").strip("-_. ") if "*" in part else part for part in whole.parts[1:]]
    return [portable(part) for part in parts if part]


def _image_names(references: Sequence[object]) -> list[str]:
    """The files' names if that tells them apart, and otherwise their positions."""
    names = [image_id(path, path.parent) for path in map(_path, references) if path]
    return names if len(set(names)) == len(references) else [str(number) for number in range(len(references))]
