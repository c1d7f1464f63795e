"""Reads an original and its counterparts onto one scale."""

import hashlib
import io
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from upscale_audit.base.errors import InputError, check_path, option
from upscale_audit.base.output import SOURCE_KEY, png_notes
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.read import Grey, Source, read_grey
from upscale_audit.imaging.images.usage import Usage

UsageCheck: TypeAlias = Callable[[Path, Usage | None], None]

NEARLY_BLACK = 0.0005  # of the range. Two images this dark may differ by any ratio.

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


def load_pair(
    sources: Sequence[Source], ranges: Ranges, *, keep_colour: bool = False, check: UsageCheck | None = None
) -> list[Loaded]:
    """Read an original, then its counterparts. Those that are scans share its window, however they are stored.

    `check` tests the original's range. Without it, that is left to the caller.
    """
    shared = {"window": ranges.window, "keep_colour": keep_colour, "check_range": False}
    original = load(sources[0], "the reference", max_value=ranges.original, **shared)
    if check:
        check(original.path, original.picture.usage)
    like = original.picture.window if ranges.counterpart in (None, ranges.original) else None
    loaded = [original]
    for number, source in enumerate(sources[1:], 1):
        counterpart = load(source, f"upscaled image {number}", max_value=ranges.counterpart, like=like, **shared)
        _check_depth(original.picture, counterpart)
        loaded.append(counterpart)
    if ranges.window and not any(each.picture.window for each in loaded):
        raise no_units(original.path)
    return loaded


def _check_depth(original: Grey, counterpart: Loaded) -> None:
    """Refuse a counterpart that uses little of its bit depth, unless its original is about as dark."""
    picture, usage = counterpart.picture, counterpart.picture.usage
    if not (usage and usage.parts and usage.doubt):
        return
    expected = original.pixels.mean() / original.data_range
    found = picture.pixels.mean() / picture.data_range
    if found < expected / 2 - NEARLY_BLACK:  # Two unused bits would leave a quarter.
        raise InputError(f"{counterpart.path}: {usage.doubt}")


def no_units(name: object) -> InputError:
    return InputError(f"{name}: has 8 bits or a stated white, so {option('window')} does not apply to it")
