"""What to call a change. A picture holds the changed thing if it curves more than the other where they differ."""

from typing import NamedTuple

import cv2
import numpy as np

from upscale_audit.compare.regions_map import SHARED_DETAIL, Plane, blurred, hessian
from upscale_audit.compare.result import Brightness, Kind

CONTEXT = 128  # pixels; the side of the square in which a region is named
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
    gain: float  # the logarithm of the output's energy over the reference's
    absolute_gain: float
    remainder: float  # how much of the changed thing the smoother picture has too


def name_change(reference: Plane, upscaled: Plane, rows: slice, columns: slice) -> tuple[Kind, Brightness]:
    """Of the box `rows`, `columns`. The pictures show its surroundings too.

    The finest octave has no say, since upscalers remove grain everywhere, and it would make every region `erased`.
    """
    window = np.outer(_taper(rows, reference.shape[0]), _taper(columns, reference.shape[1]))
    planes = _halved(reference, upscaled, window)
    reference, upscaled, window = planes
    change = upscaled - reference
    brighter = _polarity(change - np.median(change), window) > 0
    polarity = _polarity(change - blurred(change, BACKGROUND_BLUR), window)
    octaves = []
    for _ in range(3):
        octaves.append(_evidence(*planes))
        planes = _halved(*planes)
    return _kind(octaves, polarity), "brighter" if brighter else "darker"


def _kind(octaves: list[Evidence], polarity: float) -> Kind:
    weights = [octave.prominence for octave in octaves]
    if max(weights) < MIN_PROMINENCE:
        return "changed"  # too faint to tell from the upscaler's other changes
    mean = Evidence(*np.average(octaves, axis=0, weights=weights))
    if abs(mean.gain) < MIN_GAIN or mean.remainder > MAX_REMAINDER:
        return "changed"  # Both pictures have something there.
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
    x, y = np.array(hessian(reference)), np.array(hessian(upscaled))
    before, after, changed = _energy(x), _energy(y), _energy(y - x)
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


def _energy(derivatives: Plane) -> Plane:
    xx, yy, xy = derivatives
    return blurred(xx**2 + yy**2 + 2 * xy**2, 1)


def _polarity(change: Plane, window: Plane) -> float:
    """From -1, if all of the strongest changes darken, to 1, if they all brighten."""
    squared = change**2
    return _quotient(np.sign(change) * squared**2, squared**2, window)


def _quotient(numerator: Plane, denominator: Plane, weights: Plane) -> float:
    return float(np.vdot(weights, numerator) / (np.vdot(weights, denominator) + 1e-9))


def _taper(box: slice, side: int) -> Plane:
    """1 in the middle half of the box, and 0 just outside it."""
    distance = np.abs(np.arange(side) + 0.5 - (box.start + box.stop) / 2)
    reach = (box.stop - box.start) / 2 + TAPER
    return np.clip(2 - 2 * distance / reach, 0, 1).astype(np.float32)


def _halved(*planes: Plane) -> list[Plane]:
    return [np.asarray(cv2.pyrDown(plane, borderType=cv2.BORDER_REFLECT), np.float32) for plane in planes]
