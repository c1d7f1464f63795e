"""Chooses the tiles that the phase network reads: the busiest ones, from all over the picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.images.read import Pixels

TILE = 64  # in pixels
# The network works in steps of 4 pixels. On a fixed grid of tiles, those steps would add up to a peak of their own.
JITTER = 4
CELL = TILE + JITTER
ROW_STEP = CELL // 4  # between the rows that a cell's detail is measured on
REGIONS = 4  # along a side
MOST_TILES = 96
PLACE = np.dtype([("frame", np.int16), ("region", np.int16), ("top", np.int32), ("left", np.int32)])


@dataclass(frozen=True)
class Tiles:
    """In turns, one from each region. So the first few already stand for the whole picture."""

    pixels: Pixels  # tiles × TILE × TILE
    places: NDArray[Any]  # of the type PLACE

    def __getitem__(self, some: slice) -> "Tiles":
        return Tiles(self.pixels[some], self.places[some])


def choose_tiles(pictures: Sequence[Pixels]) -> Tiles:
    """The pictures share one size, of at least TILE a side."""
    height, width = pictures[0].shape
    detail = np.array([_cell_detail(picture) for picture in pictures])
    frames, rows, columns = (index.ravel() for index in np.indices(detail.shape))
    regions = rows * REGIONS // detail.shape[1] * REGIONS + columns * REGIONS // detail.shape[2]
    turns = _ranks(detail.ravel(), within=frames * REGIONS**2 + regions)
    frame_turns = (frames + regions + regions // REGIONS) % len(pictures)  # Neighbours begin with different frames.
    chosen = np.lexsort((frame_turns, turns))[:MOST_TILES]

    down, across = np.random.default_rng(0).integers(JITTER, size=(2, len(chosen)))
    places = np.empty(len(chosen), PLACE)
    places["frame"] = frames[chosen]
    places["region"] = regions[chosen]
    places["top"] = np.minimum(rows[chosen] * CELL + down, height - TILE)
    places["left"] = np.minimum(columns[chosen] * CELL + across, width - TILE)
    pixels = [pictures[frame][top : top + TILE, left : left + TILE] for frame, _, top, left in places.tolist()]
    return Tiles(np.array(pixels), places)


def _cell_detail(picture: Pixels) -> NDArray[Any]:
    down, across = (max(1, side // CELL) for side in picture.shape)
    whole_cells = picture[: down * CELL, : across * CELL]
    rows, lower_rows = whole_cells[ROW_STEP // 2 :: ROW_STEP], whole_cells[ROW_STEP // 2 + 2 :: ROW_STEP]
    steps = cv2.add(cv2.absdiff(rows, lower_rows), cv2.absdiff(rows, np.roll(rows, 2, axis=1)))
    return np.asarray(steps.reshape(down, -1, across, steps.shape[1] // across).sum(axis=(1, 3), dtype=np.int32))


def _ranks(values: NDArray[Any], *, within: NDArray[Any]) -> NDArray[np.intp]:
    """0 for the largest value of each group, 1 for the next, and so on."""
    order = np.lexsort((-values, within))
    groups = within[order]
    ranks = np.empty(len(values), np.intp)
    ranks[order] = np.arange(len(values)) - np.searchsorted(groups, groups)
    return ranks
