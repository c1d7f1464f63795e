"""The places where an upscaler erased or invented detail, worst first."""

from itertools import product

import cv2
import numpy as np

from upscale_audit.compare.regions_kind import CONTEXT, name_change
from upscale_audit.compare.regions_map import CELL, STRIDE, Plane, score_map
from upscale_audit.compare.regions_views import Views
from upscale_audit.compare.result import Brightness, Kind, Region
from upscale_audit.images.crops import span
from upscale_audit.images.read import Grey

LARGEST_SIDE = 96
LEAST_SCORE = 0.5  # Below this is only rounding.
NOTABLE = 5  # Bicubic stays below 4 on the tuning half of bench/regions.
# Pixels at the frame's edge show how an upscaler pads, and how a scan was cut. The rim is left out, and scores fade in.
RIM, FADE = 8, 16
TILE, MARGIN = 1024, 192  # The filters of `score_map` reach no further than the margin, so tiles leave no seam.
OUTLINE = 0.45  # A region is what is joined to its peak, and scores at least this share of it.
PAD, APART = 1, 3  # cells around the outline: in the box, and closed to later regions


def find_regions(reference: Grey, upscaled: Grey, count: int, *, shave: int = 0) -> list[Region]:
    """Up to `count` regions. `reference` is the original, or the smaller input. `shave` must leave a pixel."""
    views = Views.of(reference, upscaled)
    height, width = views.shape
    shaved = round(shave * height / reference.pixels.shape[0])  # It counts the reference's pixels.
    rim = max(shaved, min(RIM, height // 8, width // 8))
    score = _whole_map(views, rim)
    score *= _fade(score.shape[0])[:, None]
    score *= _fade(score.shape[1])
    regions: list[Region] = []
    while len(regions) < count:
        _, peak, _, (column, row) = cv2.minMaxLoc(score)
        if peak < LEAST_SCORE:
            break
        rows, columns = _outline(score, row, column)
        left, right = _in_pixels(columns, rim, width)
        top, bottom = _in_pixels(rows, rim, height)
        kind, brightness = _name(views, top, bottom, left, right)
        regions.append(Region(kind, left, top, right - left, bottom - top, round(peak, 2), brightness))
        score[_widened(rows, APART), _widened(columns, APART)] = 0
    return regions


def _whole_map(views: Views, rim: int) -> Plane:
    """Of what lies within the rim. Tile by tile, so that only the map grows with the picture."""
    height, width = (side - 2 * rim for side in views.shape)
    whole = np.empty((-(-height // CELL), -(-width // CELL)), np.float32)
    for top, left in product(range(0, height, TILE), range(0, width, TILE)):
        above, before = min(top, MARGIN), min(left, MARGIN)
        rows = slice(rim + top - above, rim + min(top + TILE + MARGIN, height))
        columns = slice(rim + left - before, rim + min(left + TILE + MARGIN, width))
        tile = score_map(*map(_padded, views.cut(rows, columns)))
        core = whole[top // CELL :, left // CELL :][: TILE // CELL, : TILE // CELL]
        core[:] = tile[above // CELL :, before // CELL :][: core.shape[0], : core.shape[1]]
    return whole


def _padded(plane: Plane) -> Plane:
    below, right = (-side % STRIDE for side in plane.shape)
    return np.asarray(cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REFLECT), np.float32)


def _fade(cells: int) -> Plane:
    from_start = np.arange(cells) * CELL
    from_edge = np.minimum(from_start, from_start[::-1])
    length = min(FADE, cells * CELL / 4)  # A small picture keeps its middle.
    return np.minimum((from_edge + CELL / 2) / length, 1, dtype=np.float32)


def _outline(score: Plane, row: int, column: int) -> tuple[slice, slice]:
    reach = (LARGEST_SIDE // CELL - 2 * PAD - 1) // 2
    top, left = max(row - reach, 0), max(column - reach, 0)
    high = score[top : row + reach + 1, left : column + reach + 1] >= OUTLINE * score[row, column]
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(high.astype(np.uint8))
    x, y, width, height, _ = boxes[labels[row - top, column - left]].tolist()
    return slice(top + y, top + y + height), slice(left + x, left + x + width)


def _widened(cells: slice, by: int) -> slice:
    return slice(max(cells.start - by, 0), cells.stop + by)


def _in_pixels(cells: slice, rim: int, side: int) -> tuple[int, int]:
    padded = _widened(cells, PAD)
    return rim + CELL * padded.start, min(rim + CELL * padded.stop, side - rim)


def _name(views: Views, top: int, bottom: int, left: int, right: int) -> tuple[Kind, Brightness]:
    rows = span((top + bottom) // 2, CONTEXT, views.shape[0])
    columns = span((left + right) // 2, CONTEXT, views.shape[1])
    box = slice(top - rows.start, bottom - rows.start), slice(left - columns.start, right - columns.start)
    return name_change(*views.cut(rows, columns), *box)
