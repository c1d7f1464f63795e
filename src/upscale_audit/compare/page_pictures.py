"""The pictures of the compare page: an image's overview, and the crops of its regions."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from upscale_audit.compare.planes import Plane
from upscale_audit.compare.regions import Views, cut
from upscale_audit.compare.result import Region
from upscale_audit.images.crops import data_uri, span, stretched
from upscale_audit.images.read import Grey

OVERVIEW = 384  # pixels along the longer side
LEAST_CROP, CONTEXT = 56, 16
LEAST_FULL_COLOUR = 16  # grey levels, so that a small difference looks small
SHADES = 15  # on either side of white
DARKER, WHITE, BRIGHTER = (33, 102, 172), (255, 255, 255), (178, 24, 43)


@dataclass(frozen=True)
class Crop:
    """The pictures are data URIs."""

    reference: str
    upscaled: str
    difference: str
    full_colour: int  # the difference, in grey levels, that has the deepest colour
    size: tuple[int, int]
    corner: tuple[int, int]  # of the region within the crop


@dataclass(frozen=True)
class Pictures:
    overview: str
    size: tuple[int, int]  # of the upscaled image
    crops: list[Crop]  # of the first regions


def pictures(reference: Grey, upscaled: Grey, regions: list[Region]) -> Pictures:
    overview = Image.fromarray(upscaled.eight_bit())
    size = overview.size
    overview.thumbnail((OVERVIEW, OVERVIEW))
    views = Views.of(reference, upscaled)
    return Pictures(data_uri(overview, "jpeg"), size, [_crop(views, upscaled, region) for region in regions])


def _crop(views: Views, upscaled: Grey, region: Region) -> Crop:
    """Lossless, since a codec would erase and invent detail of its own."""
    side = max(LEAST_CROP, region.width + CONTEXT, region.height + CONTEXT)
    rows = span(region.y + region.height // 2, side, views.shape[0])
    columns = span(region.x + region.width // 2, side, views.shape[1])
    reference, compared = views.cut(rows, columns)
    before, after = stretched([reference, cut(upscaled, views.shape, rows, columns)])
    difference, full_colour = _coloured(compared - reference)
    corner = (region.x - columns.start, region.y - rows.start)
    return Crop(data_uri(before), data_uri(after), data_uri(difference), full_colour, before.size, corner)


def _coloured(difference: Plane) -> tuple[Image.Image, int]:
    difference = difference - np.median(difference)  # A shift of brightness would colour all of it.
    full_colour = max(LEAST_FULL_COLOUR, round(float(np.abs(difference).max())))
    picture = Image.fromarray(np.rint(SHADES * (1 + difference / full_colour)).astype(np.uint8))
    palette = np.vstack([np.linspace(DARKER, WHITE, SHADES, endpoint=False), np.linspace(WHITE, BRIGHTER, SHADES + 1)])
    picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture, full_colour
