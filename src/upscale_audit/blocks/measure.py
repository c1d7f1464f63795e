"""One image's files to the sums that are stored."""

from dataclasses import dataclass
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.blocks.database import Note
from upscale_audit.blocks.sums import AREA, Sums, block_sums
from upscale_audit.images.pair_check import common_part, fault, load, objection, pooled


@dataclass(frozen=True)
class Summed:
    image_id: str
    checksums: tuple[str, ...]
    width: int
    height: int
    from_colour: bool
    sums: Sums
    peak: int
    notes: list[Note]


def measure(
    image_id: str, paths: tuple[Path, ...], whites: tuple[float | None, float | None], *, allow_mismatch: bool
) -> Summed:
    original = load(paths[0], whites[0])
    partners = [load(path, whites[1]) for path in paths[1:]]
    pictures = common_part(original, partners)
    try:
        sums, peak = block_sums(pictures)
    except InputError as error:
        raise InputError(f"{' and '.join(map(str, paths))}: {error}") from None

    notes = set()
    means = pooled(sums[0], AREA * peak)
    for partner, partner_sums in zip(partners, sums[2::3], strict=True):
        cause = fault(original.picture, partner.picture, means, pooled(partner_sums, AREA * peak))
        if found := objection(original, partner, cause):
            if not allow_mismatch:
                raise InputError(found)
            notes.add(Note.MISMATCHED)
    height, width = pictures[0].pixels.shape
    if (height, width) != original.picture.pixels.shape:
        notes.add(Note.CROPPED)
    checksums = tuple(each.checksum for each in (original, *partners))
    from_colour = any(picture.from_colour for picture in pictures)
    return Summed(image_id, checksums, width, height, from_colour, sums, peak, sorted(notes))
