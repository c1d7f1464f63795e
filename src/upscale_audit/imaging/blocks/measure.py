"""One image's files to the sums that are stored. Worker processes import this, and so it imports no DuckDB."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.blocks.terms import AREA, block_sums
from upscale_audit.imaging.images.alignment import common_part
from upscale_audit.imaging.images.data_range import Ranges
from upscale_audit.imaging.images.likeness import pooled
from upscale_audit.imaging.images.loading import load_pair
from upscale_audit.imaging.images.pair_check import fault, is_y_plane, objection
from upscale_audit.imaging.images.usage import Usage

NamedFiles: TypeAlias = tuple[str, tuple[Path, ...]]  # an image's id and its files


class Note(StrEnum):
    """What a report has to say of an image. The values are stored."""

    CROPPED = "cropped"  # compared on the top left part that its counterpart covers
    MISMATCHED = "mismatched"  # admitted, though its counterpart failed the pair check
    OUTDATED = "outdated"  # still has its old blocks, in a file where others were replaced


@dataclass(frozen=True)
class Summed:
    """One image, as it is stored."""

    image_id: str
    checksums: tuple[str, ...]
    width: int
    height: int
    from_colour: bool
    sums: NDArray[np.integer]
    data_range: int
    notes: list[Note]
    clipped: int
    usage: Usage | None  # of the original's data range, which the caller tests


def attempt(job: NamedFiles, *, ranges: Ranges, allow_mismatch: bool) -> Summed | str:
    try:
        return _measure(*job, ranges, allow_mismatch=allow_mismatch)
    except InputError as error:
        return str(error)


def _measure(image_id: str, paths: tuple[Path, ...], ranges: Ranges, *, allow_mismatch: bool) -> Summed:
    original, *counterparts = load_pair(paths, ranges)
    pictures = common_part(original, counterparts)
    try:
        sums, data_range = block_sums(pictures)
    except InputError as error:
        raise InputError(f"{' and '.join(map(str, paths))}: {error}") from None

    notes = set()
    x = pooled(sums[0], AREA * data_range)
    for counterpart, its_sums in zip(counterparts, sums[2::3], strict=True):
        y = pooled(its_sums, AREA * data_range)
        cause = fault(original, counterpart, x, y, ranges)
        if cause is None and is_y_plane(original.picture, counterpart.picture, x, y):
            cause = "is a Y plane on 16 to 235, and blocks are measured on full-range luma"
        if found := objection(original, counterpart, cause):
            if not allow_mismatch:
                raise InputError(found)
            notes.add(Note.MISMATCHED)
    height, width = pictures[0].pixels.shape
    if (height, width) != original.picture.pixels.shape:
        notes.add(Note.CROPPED)
    checksums = tuple(each.checksum for each in (original, *counterparts))
    from_colour = any(picture.from_colour for picture in pictures)
    clipped = sum(picture.clipped for picture in pictures)
    compact = sums.astype(np.int32) if data_range == 255 else sums  # half the bytes to send from a worker
    return Summed(
        image_id,
        checksums,
        width,
        height,
        from_colour,
        compact,
        data_range,
        sorted(notes),
        clipped,
        original.picture.usage,
    )
