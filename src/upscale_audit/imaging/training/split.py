"""Which photographs may be trained on, and which may be scored."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.base.output import Kind, opens_with, write_text
from upscale_audit.imaging.images.read import Pixels, read_grey

Marks: TypeAlias = dict[str, str | int | None]

COCO_ID = re.compile(r"(?<!\d)000000\d{6}(?!\d)")
VALIDATE_EVERY = 10
SPLIT = "split.json"
SPLIT_KIND = Kind("split", opens_with(r'\[\n\{"side": "\w+", "coco_id": \w+, "sha256": "\w{64}", "pixels": '))


@dataclass(frozen=True)
class Photo:
    path: Path
    pixels: Pixels

    @property
    def coco_id(self) -> int | None:
        match = COCO_ID.search(self.path.stem)
        return int(match[0]) if match else None

    @cached_property
    def marks(self) -> Marks:
        """What gives a photograph away after it is renamed, saved again or moved."""
        pixels = hashlib.sha256(self.pixels.tobytes()).hexdigest()[:16]
        return {"coco_id": self.coco_id, "sha256": sha256(self.path), "pixels": pixels}


def load_photo(path: Path) -> Photo:
    return Photo(path, read_grey(path).eight_bit())


def is_test_image(path: Path) -> bool:
    """COCO ids that 4 divides are held out, unless the file is known to come from train2017."""
    match = COCO_ID.search(path.stem)
    return match is not None and int(match[0]) % 4 == 0 and path.parent.name != "train2017"


def distinct(photos: Iterable[Photo], *, besides: Iterable[Marks] = ()) -> list[Photo]:
    """Drop repeats, and every photograph that shares a mark with one of `besides`."""
    seen = {mark for marks in besides for mark in marks.items()}
    kept = []
    for photo in photos:
        marks = {mark for mark in photo.marks.items() if mark[1] is not None}
        if not marks & seen:
            kept.append(photo)
        seen |= marks
    return kept


def split(photos: list[Photo]) -> tuple[list[Photo], list[Photo], list[Photo]]:
    """Training, validation and test photographs. The order of the files does not matter."""
    test = [photo for photo in photos if is_test_image(photo.path)]
    rest = sorted(
        distinct(photos, besides=[photo.marks for photo in test]), key=lambda photo: str(photo.marks["sha256"])
    )
    return [photo for i, photo in enumerate(rest) if i % VALIDATE_EVERY], rest[::VALIDATE_EVERY], test


def write_split(folder: Path, **sides: list[Photo]) -> None:
    """All the weights in a folder share one split.json, with a line for each photograph."""
    lines = [json.dumps({"side": side, **photo.marks}) for side, photos in sides.items() for photo in photos]
    text, path = "[\n" + ",\n".join(lines) + "\n]\n", folder / SPLIT
    if path.exists() and path.read_text("utf-8", "replace") != text:
        raise InputError(f"{folder}: was begun with other photographs; choose another folder with -o")
    write_text(path, SPLIT_KIND, text)


def read_split(folder: Path, *sides: str) -> list[Marks]:
    return [entry for entry in json.loads((folder / SPLIT).read_bytes()) if entry.pop("side") in sides]
