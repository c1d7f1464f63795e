"""Turns the two axes' traces into a short list of candidate rates, each with the numbers that the network reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection.area import image_area
from upscale_audit.imaging.detection.spectrum import BANDS, FINE_SAMPLES, Trace, trace
from upscale_audit.imaging.images.read import Pixels

MIN_SIDE = 64
MIN_USUAL_FACTOR, MAX_USUAL_FACTOR = 1.15, 6.4  # the usual range
MIN_FACTOR, MAX_FACTOR = 1.08, 10.5  # a little beyond the 1.1 to 10 that we promise
# Always considered: the common factors, and the rates at which 8-pixel blocks leave peaks of their own.
USUAL_RATES = (1 / 2, 1 / 4, 1 / 3, 2 / 3, 3 / 4, 3 / 8, 5 / 8)
SHARED_PEAKS, OWN_PEAKS = 3, 2  # in each half of the range, and on each axis
MIDDLE_RATE = 0.47  # divides the range into those halves, clear of the peak at 1/2
APART = 1.5  # in source pixels over a whole line; nearer candidates are one
FLANK = 0.004  # in cycles a pixel, either side of a strong peak
HARMONICS = (1 / 4, 1 / 3, 1 / 2, 2, 3)
SHAPE_POINTS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25])  # as multiples of the rate
LEAD_WIDTH = 0.35  # as a multiple of the rate: the bands near the source's Nyquist frequency, which set the phase
LOW_BIN = 2  # of the spectrum: 1/32 cycle a pixel, which every factor leaves alone
GAIN = 20  # before arcsinh, so that values above a twentieth are squeezed

TEETH = np.arange(1, 9)  # A JPEG's blocks leave a comb of 8 peaks, and a later resize stretches it.
NEAR_NYQUIST = np.array([-4, -2, -1, 1, 2, 4]) / 64  # in cycles a pixel
LATTICE_WINDOW, LATTICE_WINDOW_STEP = (
    480,
    24,
)  # Sides that 24 divides put the rates of 2×, 3×, 4× and of blocks on whole bins.
# Along and across the axis, as multiples of a candidate's rate. Blocks reach the halves too, and a network does not.
LATTICE = np.array([(1, 0), (2, 0), (1, 1), (1, -1), (2, 1), (1, 2), (2, 2), (0.5, 0), (0.5, 0.5)])
SURROUNDINGS = 3  # in bins, either side of a peak


class Inputs(NamedTuple):
    """What the classifier reads. Axis 0 is horizontal, and axis 1 vertical."""

    rates: NDArray[np.float64]  # axes × candidates
    candidates: NDArray[np.float32]  # axes × candidates × features
    overall: NDArray[np.float32]  # axes × features
    lengths: NDArray[np.intp]  # of the lines that were read


@dataclass(frozen=True)
class Features:
    area: tuple[slice, slice]  # the rows and columns that were read
    traces: tuple[Trace, Trace]
    inputs: Inputs


def gather(*frames: Pixels, histories: bool = True, samples: int = FINE_SAMPLES) -> Features | None:
    """Of an image, or of frames of one size. None if too little is left without the bars.

    `histories` adds the candidates and columns that 0.1.0's weights do not know, after the others.
    """
    area = image_area(frames)
    images = [frame[area] for frame in frames]
    if min(images[0].shape) < MIN_SIDE:
        return None
    traces = trace(images, 1, samples), trace(images, 0, samples)
    shortlist = _shortlist(traces)
    if histories:
        shortlist = np.concatenate([shortlist, _extremes(traces)])
    places = [_nearest_peaks(one, shortlist) for one in traces]
    columns = [_candidate_columns(one, at, shortlist) for one, at in zip(traces, places, strict=True)]
    if histories:
        spectra = lattice_spectra(images[len(images) // 2])
        columns[0] |= history_columns(traces[0], places[0], spectra)
        columns[1] |= history_columns(traces[1], places[1], spectra.swapaxes(1, 2))
    inputs = Inputs(
        np.array([at / len(one.peaks) for one, at in zip(traces, places, strict=True)]),
        np.array([np.column_stack(list(each.values())) for each in columns], np.float32),
        np.array([_overall_features(one) for one in traces], np.float32),
        np.array([one.length for one in traces]),
    )
    return Features(area, traces, inputs)


def _reach(one: Trace) -> int:
    """Each side is rounded to whole pixels by itself, so the two axes' rates can differ by this many grid steps."""
    return max(1, round(0.7 * len(one.peaks) / one.length))


def _scores(traces: tuple[Trace, Trace], least: float, most: float) -> tuple[NDArray[Any], ...]:
    """The rates between two factors, and their peaks: on both axes together, then on each."""
    rates = np.arange(1 / most, 1 / least, 1 / max(len(one.peaks) for one in traces))
    exact, widened = [], []
    for one in traces:
        at, strength = np.rint(rates * len(one.peaks)).astype(int), one.strength
        exact.append(np.log1p(strength[at]))
        widened.append(np.log1p(cv2.dilate(strength[None], np.ones((1, 2 * _reach(one) + 1)))[0, at]))
    return rates, np.maximum(exact[0] + widened[1], exact[1] + widened[0]), *exact


def _extremes(traces: tuple[Trace, Trace]) -> NDArray[np.float64]:
    """The two strongest peaks on either side of the usual range of factors."""
    chosen: list[float] = []
    for least, most in ((MIN_FACTOR, MIN_USUAL_FACTOR), (MAX_USUAL_FACTOR, MAX_FACTOR)):
        rates, shared, *_ = _scores(traces, least, most)
        chosen.extend(rates[np.argsort(-shared * _is_peak(shared, 3), kind="stable")[:2]])
    return np.array(chosen)


def _shortlist(traces: tuple[Trace, Trace]) -> NDArray[np.float64]:
    rates, shared, *exact = _scores(traces, MIN_USUAL_FACTOR, MAX_USUAL_FACTOR)
    apart = APART / max(one.length for one in traces)
    chosen = list(USUAL_RATES)
    free = np.abs(rates[:, None] - chosen).min(axis=1) > apart * 0.6
    # Neither a strong peak's flanks nor a codec's peaks at every sixteenth may fill the list.
    on_sixteenth = np.abs(rates * 16 - np.rint(rates * 16)) <= 8 * apart
    alone = _is_peak(shared, round(FLANK / (rates[1] - rates[0]))) & ~on_sixteenth
    on_both_axes = [(shared, alone & (rates < MIDDLE_RATE)), (shared, alone & (rates >= MIDDLE_RATE))]
    on_one_axis = [(score, _is_peak(score, 3)) for score in exact]
    for score, allowed in on_both_axes * SHARED_PEAKS + on_one_axis * OWN_PEAKS:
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


def _candidate_columns(one: Trace, at: NDArray[np.intp], listed: NDArray[Any]) -> dict[str, NDArray[Any]]:
    rates, coherence = at / len(one.peaks), one.coherence[at]
    significance = coherence / one.noise[at]
    # The phase only says where the image was cropped, so it is turned to zero.
    lead = (significance * np.exp(-((BANDS / (LEAD_WIDTH * rates[:, None])) ** 2))).sum(axis=1)
    turn = np.exp(-1j * np.angle(lead))[:, None]
    on_grid = np.abs(listed * 8 - np.rint(listed * 8)) < 1e-6
    against_grid = on_grid * _grid_phase(one, rates) / turn[:, 0]
    related = [rates * multiple for multiple in (*HARMONICS, 7 / 8, 9 / 8)] + [rates + 1 / 8, rates - 1 / 8]
    related_peaks = [one.peaks[_nearest_peaks(one, other)].max(axis=1) for other in related]
    shape = np.interp(rates[:, None] * SHAPE_POINTS, np.linspace(0, 0.5, len(one.log_power)), one.log_power)
    return {
        "significance in phase, by band": np.arcsinh((significance * turn).real),
        "significance out of phase, by band": np.arcsinh((significance * turn).imag),
        "coherence, by band": np.arcsinh(GAIN * (coherence * turn).real),
        "peak, by width": np.log1p(one.peaks[at]),
        "added pattern": np.log1p(one.pattern[at]),
        "peaks at the harmonics, and where blocks would mix with them": np.log1p(related_peaks).T,
        "spectrum around the source's Nyquist frequency": shape - one.log_power[LOW_BIN],
        "rate": rates,
        "distance from the listed rate": np.abs(rates - listed) * one.length,
        "is a multiple of 1/8": on_grid,
        "phase against the blocks, real": against_grid.real,
        "phase against the blocks, imaginary": against_grid.imag,
        "is 2×, 4×, 3× or 1.5×": listed[:, None] == USUAL_RATES[:4],
    }


def _overall_features(one: Trace) -> NDArray[Any]:
    rates = np.arange(1, 5) / 8
    at = np.rint(rates * len(one.peaks)).astype(int)
    blocks = one.coherence[at] * _grid_phase(one, rates)[:, None]
    columns = {
        "coherence of 8-pixel blocks, by rate and band": np.arcsinh(GAIN * blocks.real).ravel(),
        "usual coherence, in every fourth band": np.log(one.noise[at[1], ::4]),
        "added pattern of the blocks": np.log1p(one.pattern[at]),
        "steps across a block, from its edge": np.arcsinh(GAIN * (np.roll(one.grid, -one.grid.argmax()) - 1)),
        "contrast": [one.log_power[LOW_BIN]],
        "spectrum": one.log_power[1::2] - one.log_power[LOW_BIN],
        "sharpness": one.sharpness,
        "size": np.log([one.length, one.lines]),
    }
    return np.concatenate(list(columns.values()))


def lattice_spectra(image: Pixels) -> NDArray[np.float32]:
    """The power spectra of the fine detail in the image's middle, and of its energy: 2 × rows × columns."""
    height, width = (min(side, LATTICE_WINDOW) // LATTICE_WINDOW_STEP * LATTICE_WINDOW_STEP for side in image.shape)
    top, left = (len(image) - height) // 2, (image.shape[1] - width) // 2
    detail = cv2.Laplacian(image[top : top + height, left : left + width], cv2.CV_32F)
    normalised = detail / (cv2.blur(detail * detail, (12, 12)) + 1)  # A faint pattern shows when flat.
    transforms = [
        cv2.dft(np.asarray(plane, np.float32), flags=cv2.DFT_COMPLEX_OUTPUT)
        for plane in (normalised, normalised * detail)
    ]
    return np.array([each[..., 0] ** 2 + each[..., 1] ** 2 for each in transforms], np.float32)


def history_columns(one: Trace, at: NDArray[np.intp], spectra: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """A row for each candidate. The last axis of `spectra` runs along the trace's own."""
    rates, frequencies = at / len(one.peaks), np.linspace(0, 0.5, len(one.log_power))
    nyquist = rates[:, None] / 2
    near, level = (np.interp(where, frequencies, one.log_power) for where in (nyquist + NEAR_NYQUIST, nyquist))
    return {
        "mirrored peak, by width": np.log1p(one.peaks[-at]),
        "spectrum close to the source's Nyquist frequency": near - level,
        "combs of resized blocks, by alias and tooth": _combs(one, rates),
        "two-dimensional peaks, which a network's upsampling leaves": _lattice(spectra, rates),
    }


def _combs(one: Trace, rates: NDArray[Any]) -> NDArray[Any]:
    """Takes the candidate for each tooth of a comb in turn, and gives the mean height of the other teeth."""
    strength = one.strength
    either_side = np.log1p(np.maximum(strength, np.roll(strength[::-1], 1)))
    heights = cv2.dilate(either_side[None], np.ones((1, 3)))[0]
    aliases = np.stack([rates, 1 - rates, 1 + rates], axis=1)
    spacings = aliases[:, :, None] / TEETH
    places = np.rint(spacings[..., None] * TEETH * len(heights)).astype(int) % len(heights)
    others = TEETH[:, None] != TEETH
    return np.asarray(heights[places].mean(axis=-1, where=others).reshape(len(rates), -1))


def _lattice(spectra: NDArray[Any], rates: NDArray[Any]) -> NDArray[Any]:
    _, height, width = spectra.shape
    offsets = np.arange(-SURROUNDINGS, SURROUNDINGS + 1)
    along, across = (np.outer(rates, multiples)[..., None, None] for multiples in LATTICE.T)
    columns = (np.rint(along * width).astype(int) + offsets) % width
    rows = (np.rint(across * height).astype(int) + offsets[:, None]) % height
    around = np.log(spectra[:, rows, columns] + 1e-3)
    heights = around[..., SURROUNDINGS, SURROUNDINGS] - around.mean(axis=(-2, -1))
    return np.hstack(list(heights.clip(0)))
