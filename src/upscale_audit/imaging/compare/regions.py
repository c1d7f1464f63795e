"""The places where an upscaler changed an image the most: maps of scores, boxes on their peaks, and a name for each.

The images are split into octaves of detail, as in a Laplacian pyramid, which leaves out their brightness. The
difference in an octave is divided by what is usual there: its median nearby, plus a share of the detail that both
images have, since every upscaler redraws an edge a little.

No constant was fitted to an image that bench/regions scores.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from upscale_audit.imaging.compare.protocol import Plane, reduced
from upscale_audit.imaging.compare.result import Brightness, Method, Region, RegionKind
from upscale_audit.imaging.images.crops import span
from upscale_audit.imaging.images.read import Grey

NOTABLE = 5  # Bicubic at 2× does not reach this score.
MIN_SCORE = 0.5  # Below this is only rounding.
MAX_SIDE = 96  # pixels
SURROUNDINGS = 128  # pixels; the side of the square in which a region is named
# Pixels at the frame's edge show how an upscaler pads, and how a scan was cut. The rim is left out, and scores fade in.
RIM, FADE = 8, 16
TILE, MARGIN = 1024, 192  # The filters of `_score_maps` reach no further than the margin, so tiles leave no seam.
OUTLINE = 0.45  # A region is what is joined to its peak, and scores at least this share of it.
PAD, APART = 1, 3  # cells around the outline: in the box, and closed to later regions


@dataclass(frozen=True)
class Views:
    """The two images that regions are found in and shown from, in the upscaled image's coordinates."""

    reference: Grey
    upscaled: Grey  # reduced, if the reference is an input: detail finer than the input's cannot be checked
    shape: tuple[int, int]  # of the upscaled image as it was given

    @classmethod
    def of(cls, reference: Grey, upscaled: Grey) -> Self:
        height, width = upscaled.pixels.shape
        if reference.pixels.shape != (height, width):
            upscaled = reduced(Grey(upscaled.pixels, upscaled.data_range), reference)  # without its colours
        return cls(reference, upscaled, (height, width))

    def cut(self, rows: slice, columns: slice) -> tuple[Plane, Plane]:
        """The same part of each, on [0, 255]."""
        return cut(self.reference, self.shape, rows, columns), cut(self.upscaled, self.shape, rows, columns)

    def surroundings(self, x: int, y: int) -> tuple[slice, slice]:
        return span(y, SURROUNDINGS, self.shape[0]), span(x, SURROUNDINGS, self.shape[1])


def cut(picture: Grey, shape: tuple[int, int], rows: slice, columns: slice) -> Plane:
    """A part of the image as it would be if it were enlarged to `shape`."""
    to_levels = np.float32(255 / picture.data_range)
    if picture.pixels.shape == shape:
        levels = picture.pixels[rows, columns].astype(np.float32)
        levels *= to_levels
        return levels
    down, across = (small / large for small, large in zip(picture.pixels.shape, shape, strict=True))
    box = np.array([columns.start * across, rows.start * down, columns.stop * across, rows.stop * down])
    # Only the part that the filter reads is made float.
    left, top = np.maximum(box[:2].astype(int) - 3, 0)
    right, bottom = box[2:].astype(int) + 4
    part = Image.fromarray(picture.pixels[top:bottom, left:right].astype(np.float32) * to_levels)
    within = np.minimum(box - (left, top, left, top), part.size * 2)
    size = (columns.stop - columns.start, rows.stop - rows.start)
    return np.asarray(part.resize(size, Image.Resampling.BICUBIC, tuple(within)))


def find_regions(reference: Grey, upscaled: Grey, count: int, *, shave: int = 0) -> list[Region]:
    """Up to `count` regions. `reference` is the original, or the smaller input. `shave` must leave a pixel."""
    views = Views.of(reference, upscaled)
    height, width = views.shape
    shaved = round(shave * height / reference.pixels.shape[0])  # It counts the reference's pixels.
    rim = max(shaved, min(RIM, height // 8, width // 8))
    maps = _whole_maps(views, rim)
    maps *= _fade(maps.shape[1])[:, None]
    maps *= _fade(maps.shape[2])
    # Scores stay high for some way around a strong change, so only a local maximum may start a region.
    starts = np.array([_local_maxima(scores) for scores in maps])
    regions: list[Region] = []
    while len(regions) < count:
        which, row, column = map(int, np.unravel_index(starts.argmax(), starts.shape))
        peak = float(starts[which, row, column])
        if peak < MIN_SCORE:
            break
        rows, columns = _outline(maps[which], row, column)  # so that thin things nearby do not stretch a box
        left, right = _in_pixels(columns, rim, width)
        top, bottom = _in_pixels(rows, rim, height)
        kind, brightness = _name(views, slice(top, bottom), slice(left, right))
        regions.append(Region(kind, left, top, right - left, bottom - top, round(peak, 2), brightness))
        taken = np.s_[:, _widened(rows, APART), _widened(columns, APART)]
        maps[taken] = starts[taken] = 0
    return regions


def _whole_maps(views: Views, rim: int) -> Plane:
    """Of what lies within the rim. Tile by tile, so that only the maps grow with the image."""
    height, width = (side - 2 * rim for side in views.shape)
    whole = np.empty((2, -(-height // CELL), -(-width // CELL)), np.float32)
    for top, left in product(range(0, height, TILE), range(0, width, TILE)):
        above, before = min(top, MARGIN), min(left, MARGIN)
        rows = slice(rim + top - above, rim + min(top + TILE + MARGIN, height))
        columns = slice(rim + left - before, rim + min(left + TILE + MARGIN, width))
        tile = _score_maps(*map(_padded, views.cut(rows, columns)))
        core = whole[:, top // CELL :, left // CELL :][:, : TILE // CELL, : TILE // CELL]
        core[:] = tile[:, above // CELL :, before // CELL :][:, : core.shape[1], : core.shape[2]]
    return whole


def _padded(plane: Plane) -> Plane:
    below, right = (-side % STRIDE for side in plane.shape)
    return cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REFLECT)


def _fade(cells: int) -> Plane:
    from_start = np.arange(cells) * CELL
    from_edge = np.minimum(from_start, from_start[::-1])
    length = min(FADE, cells * CELL / 4)  # A small image keeps its middle.
    return np.minimum((from_edge + CELL / 2) / length, 1, dtype=np.float32)


def _local_maxima(scores: Plane) -> Plane:
    highest_nearby = cv2.dilate(scores, np.ones((3, 3), np.uint8))
    return np.where(scores == highest_nearby, scores, 0)


def _outline(score: Plane, row: int, column: int) -> tuple[slice, slice]:
    reach = (MAX_SIDE // CELL - 2 * PAD - 1) // 2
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


# The maps of scores

CELL = 4  # pixels to one value of a map
STRIDE = 32  # pixels; the median is over 5×5 squares of this side
OCTAVE_BLUR = 1.5
FLOOR = 0.15  # grey levels, so that rounding in a flat area does not stand out
SHARED_DETAIL, SHARED_SPOT = 0.08, 0.005  # of the energy that both images have
SPOT_WEIGHT = 1.2
# Learned upscalers draw thin lines of their own, as strong as a hairline fracture. So the score for thin things levels
# off: it earns them a place on the list, but it crowds out nothing notable, and raises no alarm by itself.
MAX_THIN_SCORE = 4.4
THIN_POOLING = 0.9  # cells
THIN_SHARED, THIN_FLOOR = 0.15, 0.8  # as SHARED_DETAIL and FLOOR
THIN_MIDPOINT = 0.3  # the ratio that scores half of MAX_THIN_SCORE


@dataclass(frozen=True)
class Octave:
    """Each has pixels twice as large as the one before, and its blurs are in those pixels."""

    weight: float  # low for the finest, which no upscaler can get right
    spots: tuple[float, ...] = ()  # the blurs at which to look for round spots too
    thin: bool = False  # whether to look for lines and specks too


OCTAVES = (Octave(0.45), Octave(1.2, thin=True), Octave(1.4, spots=(1.0, 1.8)), Octave(1.0))


def _score_maps(reference: Plane, upscaled: Plane) -> Plane:
    """Each cell's score, and its score for thin things. The images are on [0, 255], with sides in whole STRIDEs."""
    height, width = reference.shape
    cells = (width // CELL, height // CELL)
    squares = np.zeros(cells[::-1], np.float32)
    for octave, (x, detail_x), (y, detail_y) in zip(OCTAVES, _octaves(reference), _octaves(upscaled), strict=False):
        before, after, changed = (_pooled_energy(detail, cells) for detail in (detail_x, detail_y, detail_y - detail_x))
        shared = np.minimum(before, after)
        usual = _usual(changed)
        ratio = changed / (usual + SHARED_DETAIL * shared + FLOOR**2)
        squares = np.maximum(squares, octave.weight**2 * ratio)
        if octave.thin:
            thin = _thin_score(before, after, changed, usual)
        for blur in octave.spots:
            roundness, curvature = (_resized(plane, cells) for plane in _spots(y - x, blur))
            ratio = roundness / (_usual(curvature) + SHARED_SPOT * shared + FLOOR**2)
            squares = np.maximum(squares, SPOT_WEIGHT**2 * ratio)
    return np.array([np.sqrt(squares), thin])


def _octaves(picture: Plane) -> Iterator[tuple[Plane, Plane]]:
    """The image at each size, with the detail that the next size lacks."""
    while True:
        smooth = _blurred(picture, OCTAVE_BLUR)
        smaller = _resized(smooth, (picture.shape[1] // 2, picture.shape[0] // 2))
        yield picture, np.subtract(picture, smooth, out=smooth)
        picture = smaller


def _spots(difference: Plane, blur: float) -> tuple[Plane, Plane]:
    """The Hessian's determinant, which is 0 along an edge, and the mean curvature squared: equal in a round spot."""
    smooth = _blurred(difference, blur) * (blur**2 + 1)  # so that spots of any size answer alike
    xx, yy, xy = _hessian(smooth)
    return np.maximum(xx * yy - xy**2, 0, dtype=np.float32), np.square((xx + yy) / 2, dtype=np.float32)


def _thin_score(before: Plane, after: Plane, changed: Plane, usual: Plane) -> Plane:
    """From the residual of regressing the stronger detail on the weaker, which a sharpened edge does not leave."""
    before, after, changed = (_blurred(energy, THIN_POOLING) for energy in (before, after, changed))
    covariance = np.maximum((before + after - changed) / 2, 0)
    explained = covariance**2 / (np.minimum(before, after) + 1e-3)
    residual = np.maximum(before, after) - explained
    ratio = residual / (usual + THIN_SHARED * covariance + THIN_FLOOR**2)
    score: Plane = MAX_THIN_SCORE * ratio**2 / (ratio**2 + THIN_MIDPOINT**2)
    return score


def _usual(energy: Plane) -> Plane:
    """A median, so that a change does not raise the level that it is held against."""
    height, width = energy.shape
    coarse = _resized(energy, (width * CELL // STRIDE, height * CELL // STRIDE))
    median = cv2.medianBlur(coarse, 5)
    return _resized(_blurred(median, 0.8), (width, height))


def _pooled_energy(detail: Plane, cells: tuple[int, int]) -> Plane:
    """Overwrites `detail`: at full size, a fresh array costs more than the arithmetic."""
    energy = np.square(detail, out=detail)
    return _blurred(_resized(energy, cells), 0.8)


# The names

TAPER = 6  # pixels by which a region's window overhangs its box
BACKGROUND_BLUR = 10  # in pixels of half the size
FLAT = 0.01  # a squared curvature that is only rounding
MIN_PROMINENCE, MIN_GAIN, MAX_REMAINDER = 4, 0.3, 1 / 3
MIN_POLARITY, MIN_AGREEMENT = 0.92, 0.65  # for a spot or a line
# A texture has no polarity, and is hard to tell from one that took another's place, so more is asked of it.
MIN_TEXTURE_GAIN, MIN_TEXTURE_AGREEMENT, MAX_TEXTURE_REMAINDER = 2, 0.99, 0.04


class Evidence(NamedTuple):
    """Means over a region, in which the places that changed the most weigh the most."""

    prominence: float  # the change's energy, over what is usual around it
    gain: float  # the logarithm of the output's curvature over the reference's
    absolute_gain: float  # equal to the gain's size if one image is the more curved throughout
    remainder: float  # how much of the changed thing the smoother image has too


def _name(views: Views, rows: slice, columns: slice) -> tuple[RegionKind, Brightness]:
    """An image holds the changed thing if it is the more curved of the two where they differ.

    The finest octave is left out: upscalers remove grain everywhere, which would make every region `erased`.
    """
    around = views.surroundings((columns.start + columns.stop) // 2, (rows.start + rows.stop) // 2)
    window = np.outer(_taper(rows, around[0]), _taper(columns, around[1]))
    reference, upscaled, window = _halved(*views.cut(*around), window)
    change = upscaled - reference
    is_brighter = _polarity(change - np.median(change), window) > 0
    polarity = _polarity(change - _blurred(change, BACKGROUND_BLUR), window)
    octaves = []
    for _ in range(3):
        octaves.append(_evidence(reference, upscaled, window))
        reference, upscaled, window = _halved(reference, upscaled, window)
    return _kind(octaves, polarity), "brighter" if is_brighter else "darker"


def _kind(octaves: list[Evidence], polarity: float) -> RegionKind:
    weights = [octave.prominence for octave in octaves]
    if max(weights) < MIN_PROMINENCE:
        return "changed"  # too faint to tell from the upscaler's other changes
    mean = Evidence(*np.average(octaves, axis=0, weights=weights))
    if abs(mean.gain) < MIN_GAIN or mean.remainder > MAX_REMAINDER:
        return "changed"  # Both images have something there.
    agreement = abs(mean.gain) / mean.absolute_gain
    is_spot_or_line = abs(polarity) > MIN_POLARITY and agreement > MIN_AGREEMENT
    fine = octaves[0]
    is_texture = (
        abs(fine.gain) > MIN_TEXTURE_GAIN
        and abs(fine.remainder) < MAX_TEXTURE_REMAINDER
        and agreement > MIN_TEXTURE_AGREEMENT
    )
    if not (is_spot_or_line or is_texture):
        return "changed"  # one thing in the place of another
    return "invented" if mean.gain > 0 else "erased"


def _evidence(reference: Plane, upscaled: Plane, window: Plane) -> Evidence:
    x, y = _hessian(reference), _hessian(upscaled)
    before, after, changed = _curvature(x), _curvature(y), _curvature(y - x)
    usual = np.median(changed[::2, ::2])
    ratio = changed / (usual + SHARED_DETAIL * np.minimum(before, after) + FLAT / 2)
    weights = window * ratio + 1e-9
    weights /= weights.sum()
    gain = np.log((after + usual + FLAT) / (before + usual + FLAT))
    smoother, busier = (before, after) if np.vdot(weights, gain) > 0 else (after, before)
    covariance = (before + after - changed) / 2
    scale = np.maximum(before, after) + usual + FLAT  # so that one strong edge does not decide
    return Evidence(
        prominence=float(np.vdot(weights, ratio)),
        gain=float(np.vdot(weights, gain)),
        absolute_gain=float(np.vdot(weights, np.abs(gain))) + 1e-9,
        remainder=_quotient(covariance - smoother, busier - covariance, weights / scale),
    )


def _curvature(derivatives: Plane) -> Plane:
    """The Hessian's squared norm, averaged nearby."""
    xx, yy, xy = derivatives
    return _blurred(xx**2 + yy**2 + 2 * xy**2, 1)


def _polarity(change: Plane, window: Plane) -> float:
    """From -1, if all of the strongest changes darken, to 1, if they all brighten."""
    squared = change**2
    return _quotient(np.sign(change) * squared**2, squared**2, window)


def _quotient(numerator: Plane, denominator: Plane, weights: Plane) -> float:
    return float(np.vdot(weights, numerator) / (np.vdot(weights, denominator) + 1e-9))


def _taper(box: slice, within: slice) -> Plane:
    """1 in the middle half of the box, and 0 just outside it."""
    distance = np.abs(np.arange(within.start, within.stop) + 0.5 - (box.start + box.stop) / 2)
    reach = (box.stop - box.start) / 2 + TAPER
    return np.asarray(np.clip(2 - 2 * distance / reach, 0, 1), np.float32)


# Filters


def _hessian(plane: Plane) -> Plane:
    """The second derivatives xx, yy and xy."""
    return np.array([cv2.Sobel(plane, -1, *order, scale=1 / 4) for order in ((2, 0), (0, 2), (1, 1))])


def _blurred(plane: Plane, sigma: float) -> Plane:
    side = 2 * math.ceil(3 * sigma) + 1  # OpenCV would go out to 4 σ, which only costs time.
    return cv2.GaussianBlur(plane, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def _resized(plane: Plane, size: tuple[int, int]) -> Plane:
    """By a power of 2. OpenCV halves twice in a third of the time that it takes to quarter."""
    while plane.shape[1] > size[0]:
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane if plane.shape[1] == size[0] else cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)


def _halved(*planes: Plane) -> list[Plane]:
    return [cv2.pyrDown(plane, borderType=cv2.BORDER_REFLECT) for plane in planes]


# The regions of a method's worst images, as text

MAX_LISTED = 10  # images; the JSON has them all
LEGEND = (
    f"A score says how far a change stands out from those around it: about 1 is usual, and {NOTABLE} or more is "
    "notable. A region is called changed unless one image clearly holds what the other lacks. This is not a diagnosis."
)


def count_notable(method: Method) -> int:
    return sum(image.worst_score >= NOTABLE for image in method.images)


def region_heading(method: Method) -> str:
    counts = f"{count_notable(method):,} of {len(method.images):,}"
    listed = f"The {MAX_LISTED} worst (--json has all)" if len(method.images) > MAX_LISTED else "Worst first"
    return f"{method.name}: a notable region in {counts} images. {listed}:"


def region_rows(method: Method) -> list[list[object]]:
    rows: list[list[object]] = [["Image", "Masked blocks", "Kind", "Became", "Score", "x", "y", "Size"]]
    for image in method.ranked[:MAX_LISTED]:
        start = [image.image, "–" if image.masked_share is None else f"{image.masked_share:.1%}"]
        if not image.regions:
            rows.append([*start, "none"])
        for box in image.regions:
            size = f"{box.width}×{box.height}"
            rows.append([*start, box.kind, box.brightness, f"{box.score:.2f}", box.x, box.y, size])
            start = ["", ""]
    return rows
