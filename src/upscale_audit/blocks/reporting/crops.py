"""Crops of stored blocks. A database holds no pixels and no paths, so the user names the folders again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from upscale_audit.base.errors import InputError
from upscale_audit.blocks.database import Database
from upscale_audit.blocks.opening import UNSTATED
from upscale_audit.blocks.queries import Row
from upscale_audit.blocks.sums import SIDE
from upscale_audit.images.crops import data_uri, span, stretched
from upscale_audit.images.pairing import pair
from upscale_audit.images.partners import load
from upscale_audit.images.read import Grey

CROP = 5 * SIDE


@dataclass(frozen=True)
class Crop:
    pictures: list[str]  # the original and the reconstruction, as data URIs
    size: tuple[int, int]
    corner: tuple[int, int]  # of the block within them


def block_crops(
    database: Database, blocks: list[Row], folders: tuple[Path, Path], *, tta: bool
) -> dict[tuple[str, int, int], Crop]:
    """By image id, row and column. Only the very files that were measured are shown."""
    if not database.settings:
        raise InputError(f"{database.path}: records no checksums, so no file can be matched to it; leave out --images")
    paired = pair(*folders).paired
    crops = {}
    for image in dict.fromkeys(block["image_id"] for block in blocks):
        if image not in paired:
            raise InputError(f"{folders[0]} and {folders[1]}: hold no pair named {image}, which the page shows")
        pictures = _measured(database, image, paired[image], tta=tta)
        for block in blocks:
            if block["image_id"] == image:
                crops[image, block["row"], block["col"]] = _crop(pictures, SIDE * block["col"], SIDE * block["row"])
    return crops


def _measured(database: Database, image: str, paths: tuple[Path, ...], *, tta: bool) -> list[Grey]:
    query = f"SELECT gt_sha256, {'tta' if tta else 'notta'}_sha256 FROM images WHERE image_id = ?"
    checksums = database.connection.execute(query, [image]).fetchall()[0]
    pictures = []
    for path, white, checksum in zip(paths, _whites(database), checksums, strict=True):
        loaded = load(path, white)
        if loaded.checksum != checksum:
            raise InputError(f"{path}: is not the file that {database.path} was built from; their checksums differ")
        pictures.append(loaded.picture)
    return pictures


def _whites(database: Database) -> list[float | None]:
    """As `build` was given them."""
    stated = database.settings["max_value"].split(",")
    return [None if word == UNSTATED else float(word) for word in (stated[0], stated[-1])]


def _crop(pictures: list[Grey], x: int, y: int) -> Crop:
    height, width = np.min([picture.pixels.shape for picture in pictures], axis=0).tolist()
    rows, columns = span(y + SIDE // 2, CROP, height), span(x + SIDE // 2, CROP, width)
    shown = stretched([picture.pixels[rows, columns] * (255 / picture.peak) for picture in pictures])
    return Crop([data_uri(picture) for picture in shown], shown[0].size, (x - columns.start, y - rows.start))
