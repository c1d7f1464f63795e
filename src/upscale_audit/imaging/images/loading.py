"""Reads an original and its counterparts onto one scale."""

import hashlib
import io
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upscale_audit.base.errors import InputError, check_path, option
from upscale_audit.base.output import SOURCE_KEY, png_notes
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.read import Grey, Source, read_grey

_in_memory = threading.Lock()  # A Pillow image reads its file on first use, and a caller may give one twice.


@dataclass(frozen=True)
class Loaded:
    path: Path  # or a title, for an image in memory
    picture: Grey
    content: bytes  # empty for an image in memory
    made_from: str | None  # the checksum of its original, if `reconstruct` made it

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def load(source: Source, title: str = "the image", **options: Any) -> Loaded:
    """Reads a file once, so that the checksum is that of these very pixels. `options` are `read_grey`'s."""
    if not isinstance(source, str | os.PathLike):
        try:
            with _in_memory:
                return Loaded(Path(title), read_grey(source, **options), b"", None)
        except InputError as error:
            raise InputError(f"{title}: {error}") from None
    path = check_path(source, "image")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    picture = read_grey(path, content=content, **options)
    made_from = png_notes(io.BytesIO(content)).get(SOURCE_KEY)
    return Loaded(path, picture, content, made_from)


def load_pair(sources: Sequence[Source], ranges: Ranges, *, keep_colour: bool = False) -> list[Loaded]:
    """An original, then its counterparts. Those that are scans share its window, however they are stored."""
    shared = {"window": ranges.window, "keep_colour": keep_colour}
    loaded = [load(sources[0], "the reference", max_value=ranges.original, **shared)]
    like = loaded[0].picture.window if ranges.counterpart in (None, ranges.original) else None
    for number, source in enumerate(sources[1:], 1):
        loaded.append(load(source, f"upscaled image {number}", max_value=ranges.counterpart, like=like, **shared))
    if ranges.window and not any(each.picture.window for each in loaded):
        raise no_units(loaded[0].path)
    return loaded


def no_units(name: object) -> InputError:
    return InputError(f"{name}: has 8 bits or a stated white, and so no values for {option('window')} to select")
