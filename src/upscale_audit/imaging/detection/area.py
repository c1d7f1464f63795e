"""The part of a frame that is the image: no bars, and no subtitle or logo that was added later."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.read import Pixels

BAR_RANGE, BAR_EDGE = 6, 4  # in grey levels, and in pixels
BLOCK, ROW_STEP = 16, 4  # in pixels
# An overlay's edges are sharp in themselves, and far sharper than those of the image under it.
OVERLAY_BEND = 60  # in grey levels
OVERLAY_RATIO, IMAGE_PERCENTILE = 4, 85
OVERLAY_BLOCKS = 3  # in one row of blocks
MIN_CLEAR_SHARE = 0.35  # of the height
MIN_CELL = 7  # in pixels; smaller cells count as an enlargement
CELL_EDGE_SHARE, CELL_ROWS = 0.97, 100


def image_area(frames: Sequence[Pixels]) -> tuple[slice, slice]:
    """Rows and columns."""
    rows, columns = _inside_bars(frames)
    start, stop = _clear_rows([frame[rows, columns] for frame in frames])
    return slice(rows.start + start, rows.start + stop), columns


def is_made_of_cells(image: Pixels) -> bool:
    """Whether nearly every step lies in a few rows and columns. Such a grid has peaks at many false factors."""
    for rows in (image, image.T):
        some = rows[:: len(rows) // CELL_ROWS + 1].astype(np.float32)
        energy = np.sort(np.square(np.diff(some)).sum(axis=0))[::-1]
        if energy[: len(energy) // MIN_CELL].sum() <= CELL_EDGE_SHARE * energy.sum():
            return False
    return True


def _block_bends(image: Pixels) -> NDArray[np.uint8]:
    """For each block, the largest second difference along a row."""
    down, across = len(image) // BLOCK, image.shape[1] // BLOCK
    rows = image[: down * BLOCK : ROW_STEP, : across * BLOCK]
    taps = np.array([[1, -2, 1]], np.float32)
    bends = cv2.convertScaleAbs(cv2.filter2D(rows, cv2.CV_16S, taps))
    by_block_row = bends.reshape(down, BLOCK // ROW_STEP, across * BLOCK).max(axis=1)
    return np.asarray(cv2.transpose(by_block_row).reshape(across, BLOCK, down).max(axis=1).T, np.uint8)


def _clear_rows(images: Sequence[Pixels]) -> tuple[int, int]:
    """The tallest band without an overlay. A native subtitle would drown the faint trace of soft footage."""
    height = len(images[0])
    if min(images[0].shape) < BLOCK:
        return 0, height
    bends = np.array([_block_bends(image) for image in images])
    overlay = bends > max(OVERLAY_BEND, OVERLAY_RATIO * float(np.percentile(bends, IMAGE_PERCENTILE)))
    covered = np.flatnonzero((overlay.sum(axis=2) >= OVERLAY_BLOCKS).any(axis=0))
    starts = [0, *(covered + 2) * BLOCK]  # A block is spared on either side, for the letters' tails.
    stops = [*(covered - 1) * BLOCK, height]
    start, stop = max(zip(starts, stops, strict=True), key=lambda band: band[1] - band[0])
    return (start, stop) if stop - start >= max(MIN_CLEAR_SHARE * height, 8 * BLOCK) else (0, height)


def _inside_bars(frames: Sequence[Pixels]) -> tuple[slice, slice]:
    """Drops the edge rows and columns that are flat in every frame, and a few more for the ringing next to them."""

    rows = _busy_rows([frame[:, ::3] for frame in frames])
    return rows, _busy_rows([frame[rows][::3].T for frame in frames])


def _busy_rows(frames: Sequence[Pixels]) -> slice:
    def are_busy(rows: slice | list[int]) -> NDArray[np.bool_]:
        return np.asarray(np.max([np.ptp(frame[rows], axis=1) for frame in frames], axis=0) > BAR_RANGE)

    height = len(frames[0])
    if are_busy([0, -1]).all():  # Most images have no bars, and need no search.
        return slice(0, height)
    if not (found := np.flatnonzero(are_busy(slice(None)))).size:
        return slice(0, 1)
    start, stop = found[0], found[-1] + 1
    if start > 0:
        start += BAR_EDGE
    if stop < height:
        stop -= BAR_EDGE
    return slice(start, stop) if start < stop else slice(0, 1)
