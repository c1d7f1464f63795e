"""Turns the two axes' traces into a short list of candidate rates, each with the numbers that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.detection.spectrum import BANDS, Trace, trace
from upscale_audit.images.read import Pixels

SMALLEST_SIDE = 64
LEAST_FACTOR, MOST_FACTOR = 1.15, 6.4  # a little beyond the 1.2 to 6 that we promise
# Always considered: the common factors, and the rates at which 8-pixel blocks leave peaks of their own.
USUAL_RATES = (1 / 2, 1 / 4, 1 / 3, 2 / 3, 3 / 4, 3 / 8, 5 / 8)
SHARED_PEAKS, OWN_PEAKS = 3, 2  # in each half of the range, and on each axis
HARMONICS = (1 / 4, 1 / 3, 1 / 2, 2, 3)
SHAPE_POINTS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25])  # as multiples of the rate
BAR_RANGE, BAR_EDGE = 6, 4


@dataclass(frozen=True)
class Evidence:
    """Axis 0 is horizontal, and axis 1 vertical."""

    traces: tuple[Trace, Trace]
    rates: NDArray[np.float64]  # axes × candidates
    candidates: NDArray[np.float32]  # axes × candidates × features
    overall: NDArray[np.float32]  # axes × features


def gather(*frames: Pixels) -> Evidence | None:
    """Of a picture, or of frames of one size. None if too little is left without the bars."""
    area = _inside_bars(frames)
    pictures = [frame[area] for frame in frames]
    if min(pictures[0].shape) < SMALLEST_SIDE:
        return None
    traces = trace(pictures, 1), trace(pictures, 0)
    shortlist = _shortlist(traces)
    places = [_nearest_peaks(one, shortlist) for one in traces]
    return Evidence(
        traces,
        np.array([at / len(one.peaks) for one, at in zip(traces, places, strict=True)]),
        np.array([_candidate_features(one, at, shortlist) for one, at in zip(traces, places, strict=True)], np.float32),
        np.array([_overall_features(one) for one in traces], np.float32),
    )


def _inside_bars(frames: Sequence[Pixels]) -> tuple[slice, slice]:
    """Drops the edge rows and columns that are flat in every frame, and a few more for the ringing next to them."""

    def busy(ranges: list[NDArray[Any]]) -> slice:
        if not (found := np.flatnonzero(np.max(ranges, axis=0) > BAR_RANGE)).size:
            return slice(0, 1)
        start = found[0] + BAR_EDGE * (found[0] > 0)
        stop = found[-1] + 1 - BAR_EDGE * (found[-1] + 1 < len(ranges[0]))
        return slice(start, stop) if start < stop else slice(0, 1)

    rows = busy([np.ptp(frame[:, ::3], axis=1) for frame in frames])
    return rows, busy([np.ptp(frame[rows][::3], axis=0) for frame in frames])


def _reach(one: Trace) -> int:
    """Each side is rounded to whole pixels by itself, so the two axes' rates can differ by this many grid steps."""
    return max(1, round(0.7 * len(one.peaks) / one.length))


def _shortlist(traces: tuple[Trace, Trace]) -> NDArray[np.float64]:
    rates = np.arange(1 / MOST_FACTOR, 1 / LEAST_FACTOR, 1 / max(len(one.peaks) for one in traces))
    exact, widened = [], []
    for one in traces:
        at, strength = np.rint(rates * len(one.peaks)).astype(int), one.strength
        exact.append(np.log1p(strength[at]))
        widened.append(np.log1p(cv2.dilate(strength[None], np.ones((1, 2 * _reach(one) + 1)))[0, at]))
    apart = 1.5 / max(one.length for one in traces)
    chosen = list(USUAL_RATES)
    free = np.abs(rates[:, None] - chosen).min(axis=1) > apart * 0.6
    shared = np.maximum(exact[0] + widened[1], exact[1] + widened[0])
    # Neither a strong peak's flanks nor a codec's peaks at every sixteenth may fill the list.
    alone = _is_peak(shared, round(0.004 / (rates[1] - rates[0]))) & (
        np.abs(rates * 16 - np.rint(rates * 16)) > 8 * apart
    )
    searches = [(shared, alone & (rates < 0.47)), (shared, alone & (rates >= 0.47))] * SHARED_PEAKS
    for score, allowed in searches + [(score, _is_peak(score, 3)) for score in exact] * OWN_PEAKS:
        chosen.append(rates[np.argmax(score * (free & allowed))])
        free &= np.abs(rates - chosen[-1]) > apart
    return np.array(chosen)


def _is_peak(score: NDArray[Any], reach: int) -> NDArray[np.bool_]:
    return np.asarray(score >= cv2.dilate(score[None], np.ones((1, 2 * max(3, reach) + 1)))[0])


def _nearest_peaks(one: Trace, rates: NDArray[Any]) -> NDArray[np.intp]:
    near = np.rint(rates * len(one.peaks)).astype(int)[:, None] + np.arange(-_reach(one), _reach(one) + 1)
    near %= len(one.peaks)
    return np.asarray(near[np.arange(len(near)), one.peaks[near].max(axis=2).argmax(axis=1)])


def _grid_phase(one: Trace, rates: NDArray[Any]) -> NDArray[Any]:
    """Moves the origin onto the codec's block edge, where the codec's own coherence is real and has a fixed sign."""
    return np.asarray(np.exp(2j * np.pi * rates * one.grid.argmax()))


def _candidate_features(one: Trace, at: NDArray[np.intp], listed: NDArray[Any]) -> NDArray[Any]:
    rates, coherence = at / len(one.peaks), one.coherence[at]
    significance = coherence / one.noise[at]
    # The phase only says where the picture was cropped, so it is turned to zero.
    lead = (significance * np.exp(-((BANDS / (0.35 * rates[:, None])) ** 2))).sum(axis=1)
    turn = np.exp(-1j * np.angle(lead))[:, None]
    on_grid = np.abs(listed * 8 - np.rint(listed * 8)) < 1e-6
    against_grid = on_grid * _grid_phase(one, rates) / turn[:, 0]
    related = [rates * harmonic for harmonic in HARMONICS] + [
        rates * 7 / 8,
        rates * 9 / 8,
        rates + 1 / 8,
        rates - 1 / 8,
    ]
    shape = np.interp(rates[:, None] * SHAPE_POINTS, np.linspace(0, 0.5, len(one.log_power)), one.log_power)
    return np.column_stack(
        [
            np.arcsinh((significance * turn).real),
            np.arcsinh((significance * turn).imag),
            np.arcsinh(20 * (coherence * turn).real),
            np.log1p(one.peaks[at]),
            np.log1p(one.pattern[at]),
            *(np.log1p(one.peaks[_nearest_peaks(one, other)].max(axis=1)) for other in related),
            shape - one.log_power[2],
            *(rates, np.abs(rates - listed) * one.length, on_grid, against_grid.real, against_grid.imag),
            *(listed == usual for usual in USUAL_RATES[:4]),
        ]
    )


def _overall_features(one: Trace) -> NDArray[Any]:
    rates = np.arange(1, 5) / 8
    at = np.rint(rates * len(one.peaks)).astype(int)
    blocks = one.coherence[at] * _grid_phase(one, rates)[:, None]
    return np.concatenate(
        [
            np.arcsinh(20 * blocks.real).ravel(),
            np.log(one.noise[at[1], ::4]),
            np.log1p(one.pattern[at]),
            np.arcsinh(20 * (np.roll(one.grid, -one.grid.argmax()) - 1)),
            one.log_power[2:3],
            one.log_power[1::2] - one.log_power[2],
            one.sharpness,
            np.log([one.length, one.lines]),
        ]
    )


def fine_detail(patches: Pixels) -> NDArray[np.float32]:
    """What the look network reads: the Laplacian in grey levels, squeezed so that faint noise counts beside edges."""
    x = np.pad(patches.astype(np.float32), ((0, 0), (1, 1), (1, 1)), "reflect")
    laplacian = x[:, :-2, 1:-1] + x[:, 2:, 1:-1] + x[:, 1:-1, :-2] + x[:, 1:-1, 2:] - 4 * x[:, 1:-1, 1:-1]
    return np.asarray(np.arcsinh(laplacian / 3)[:, None], np.float32)
