"""Features from the phase network, which estimates where each column and row of a tile lies within a source pixel.

An estimate is a complex number: its angle is the position, and its size how sure the network is. One tile says little.
But in an enlarged image the estimates of all the tiles turn together at its rate, and in most others they do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection.features import MAX_FACTOR, MIN_FACTOR, Inputs
from upscale_audit.imaging.detection.networks import logistic
from upscale_audit.imaging.detection.spectrum import TINY, grid_size
from upscale_audit.imaging.images.read import Pixels

TILE = 64  # in pixels
# The network works in steps of 4 pixels. On a fixed grid of tiles, those steps would add up to a peak of their own.
JITTER = 4
CELL = TILE + JITTER
ROW_STEP = CELL // 4  # between the rows that a cell's detail is measured on
REGIONS = 4  # along a side
MAX_TILES = 96
BATCH = 8  # tiles; the activations of a larger batch do not fit the processor's cache, which costs a fifth more time
PLACE = np.dtype([("frame", np.int16), ("region", np.int16), ("top", np.int32), ("left", np.int32)])

SEARCH_REACH = 1.2  # in source pixels over a whole line: how far from a candidate its peak is sought
OWN_CANDIDATES = 2  # rates that the peaks' list lacks
QUANTILES = (0, 0.15, 0.3, 0.5, 0.85, 1)
FAINTEST = 1e-3  # of an estimate; added before a logarithm


@dataclass(frozen=True)
class Tiles:
    """In turns, one from each region. So the first few already stand for the whole image."""

    pixels: Pixels  # tiles × TILE × TILE
    places: NDArray[Any]  # of the type PLACE

    def __getitem__(self, some: slice) -> "Tiles":
        return Tiles(self.pixels[some], self.places[some])


def choose_tiles(images: Sequence[Pixels]) -> Tiles:
    """The images share one size, of at least TILE a side."""
    height, width = images[0].shape
    detail = np.array([_cell_detail(image) for image in images])
    frames, rows, columns = (index.ravel() for index in np.indices(detail.shape))
    regions = rows * REGIONS // detail.shape[1] * REGIONS + columns * REGIONS // detail.shape[2]
    turns = _ranks(detail.ravel(), within=frames * REGIONS**2 + regions)
    frame_turns = (frames + regions + regions // REGIONS) % len(images)  # Neighbours begin with different frames.
    chosen = np.lexsort((frame_turns, turns))[:MAX_TILES]

    down, across = np.random.default_rng(0).integers(JITTER, size=(2, len(chosen)))
    places = np.empty(len(chosen), PLACE)
    places["frame"] = frames[chosen]
    places["region"] = regions[chosen]
    places["top"] = np.minimum(rows[chosen] * CELL + down, height - TILE)
    places["left"] = np.minimum(columns[chosen] * CELL + across, width - TILE)
    pixels = [images[frame][top : top + TILE, left : left + TILE] for frame, _, top, left in places.tolist()]
    return Tiles(np.array(pixels), places)


def _cell_detail(image: Pixels) -> NDArray[Any]:
    down, across = (max(1, side // CELL) for side in image.shape)
    whole_cells = image[: down * CELL, : across * CELL]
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


@dataclass(frozen=True)
class PhaseEstimates:
    """What the network says of some tiles."""

    places: NDArray[Any]  # of the type tiles.PLACE
    phases: NDArray[np.float32]  # tiles × axes × TILE × (real, imaginary)
    log_odds: NDArray[np.float32]  # tiles × the log odds of (enlarged, by a learned upscaler)

    @property
    def enlarged_log_odds(self) -> float:
        return float(self.log_odds[:, 0].mean())

    def __add__(self, more: "PhaseEstimates") -> "PhaseEstimates":
        return PhaseEstimates(
            np.concatenate([self.places, more.places]),
            np.concatenate([self.phases, more.phases]),
            np.concatenate([self.log_odds, more.log_odds]),
        )


class _Axis(NamedTuple):
    estimates: NDArray[np.complex64]  # tiles × TILE
    starts: NDArray[Any]  # of the tiles
    frames: NDArray[Any]
    length: int
    power: NDArray[Any]  # at each rate i / len(power)


def estimate_phases(network: Any, tiles: Tiles) -> PhaseEstimates:
    pixels = tiles.pixels.astype(np.float32)
    outputs = [network.run(None, {"tiles": pixels[start : start + BATCH]}) for start in range(0, len(pixels), BATCH)]
    phases, log_odds = (np.concatenate(parts) for parts in zip(*outputs, strict=True))
    return PhaseEstimates(tiles.places, phases, log_odds)


def with_phases(inputs: Inputs, estimates: PhaseEstimates) -> Inputs:
    """Adds columns and candidates after the others. The new candidates have zeros in the columns of the peaks."""
    axes = _axes(estimates, inputs.lengths)
    listed = inputs.rates.shape[1]
    own = _own_candidates(axes, inputs.rates)
    rates = np.concatenate([inputs.rates, [_nearest_peaks(axis, own) for axis in axes]], axis=1)
    is_own = np.arange(rates.shape[1]) >= listed
    columns = [_candidate_columns(axis, some, is_own) for axis, some in zip(axes, rates, strict=True)]
    overall = [_overall_features(axis, estimates) for axis in axes]
    padded = np.pad(inputs.candidates, ((0, 0), (0, OWN_CANDIDATES), (0, 0)))
    return Inputs(
        rates,
        np.concatenate([padded, [np.column_stack(list(each.values())) for each in columns]], -1, dtype=np.float32),
        np.concatenate([inputs.overall, overall], -1, dtype=np.float32),
        inputs.lengths,
    )


def significance(estimates: PhaseEstimates, lengths: NDArray[Any], rates: NDArray[Any]) -> float:
    """How well the tiles agree at a rate for each axis. Chance gives about 1, and full agreement their number."""
    axes = _axes(estimates, lengths)
    each = [_agreement(_turned(axis, rate[None])) for axis, rate in zip(axes, rates, strict=True)]
    return float(np.mean(each))


def _axes(estimates: PhaseEstimates, lengths: NDArray[Any]) -> list[_Axis]:
    frames = estimates.places["frame"]
    corners = estimates.places["left"], estimates.places["top"]
    corners = corners[0] - corners[0].min(), corners[1] - corners[1].min()
    longest = max(*lengths, *(starts.max() + TILE for starts in corners))
    size = grid_size(int(longest))
    axes = []
    for number, starts in enumerate(corners):
        values = estimates.phases[:, number, :, 0] + 1j * estimates.phases[:, number, :, 1]
        lines = np.zeros((frames.max() + 1, size), np.complex64)
        for frame, start, tile in zip(frames, starts, values, strict=True):
            lines[frame, start : start + TILE] += tile
        # A predicted frame copies the phases of an earlier one and moves them, so only the frames' powers add up.
        power = np.sum(np.abs(np.fft.fft(lines)) ** 2, axis=0)
        axes.append(_Axis(values, starts, frames, int(lengths[number]), power))
    return axes


def _own_candidates(axes: list[_Axis], listed: NDArray[Any]) -> NDArray[np.float64]:
    size = len(axes[0].power)
    rates = np.arange(size) / size
    score = np.sqrt(axes[0].power) + np.sqrt(axes[1].power)
    free = (rates > 1 / MAX_FACTOR) & (rates < 1 / MIN_FACTOR)
    free &= (score >= np.roll(score, 1)) & (score >= np.roll(score, -1))
    apart = SEARCH_REACH / max(axis.length for axis in axes)
    free[free] = np.abs(rates[free][:, None] - listed[0]).min(axis=1) > apart
    return rates[np.argsort(-score * free, kind="stable")[:OWN_CANDIDATES]]


def _nearest_peaks(axis: _Axis, rates: NDArray[Any]) -> NDArray[np.float64]:
    size = len(axis.power)
    reach = round(SEARCH_REACH * size / axis.length)
    near = (np.rint(rates * size).astype(int)[:, None] + np.arange(-reach, reach + 1)) % size
    return np.asarray(near[np.arange(len(near)), axis.power[near].argmax(axis=1)] / size)


def _turned(axis: _Axis, rates: NDArray[Any]) -> NDArray[Any]:
    """Each tile's mean estimate, once a rate's own turning is taken out: tiles × rates."""
    within = np.exp(-2j * np.pi * np.outer(np.arange(TILE), rates))
    return np.asarray(axis.estimates @ within / TILE * np.exp(-2j * np.pi * np.outer(axis.starts, rates)))


def _agreement(turned: NDArray[Any]) -> NDArray[Any]:
    """Rayleigh's statistic, with each tile weighted by its size."""
    return np.asarray(np.abs(turned.sum(axis=0)) ** 2 / (np.sum(np.abs(turned) ** 2, axis=0) + TINY))


def _candidate_columns(axis: _Axis, rates: NDArray[Any], is_own: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    peaks = _nearest_peaks(axis, rates)
    power = axis.power[np.rint(peaks * len(axis.power)).astype(int)] + TINY
    turned = _turned(axis, peaks)
    mean, sizes = turned.mean(axis=0), np.abs(turned)
    energy = np.mean(np.abs(axis.estimates) ** 2) + FAINTEST**2
    in_phase = (turned * np.exp(-1j * np.angle(mean))).real
    return {
        "agreement": np.log1p(_agreement(turned)),
        "agreement, frame by frame": np.log1p(power / TILE**2 / (np.sum(sizes**2, axis=0) + TINY)),
        "agreement at the candidate's very rate": np.log1p(_agreement(_turned(axis, rates))),
        "agreement of the angles alone": np.abs(np.mean(turned / (sizes + TINY), axis=0)),
        "mean estimate": np.log(np.abs(mean) + FAINTEST),
        "mean estimate, against what the sizes promise": np.arcsinh(np.abs(mean) / energy),
        "share of the estimates' energy": np.mean(sizes**2, axis=0) / energy,
        "against the highest peak": np.sqrt(power / (axis.power.max() + TINY)),
        "against the mean power": np.log1p(power / (axis.power.mean() + TINY)),
        "tiles in phase, by quantile": np.quantile(in_phase, QUANTILES[1:-1], axis=0).T / np.sqrt(energy),
        "distance from the candidate": np.minimum(np.abs(peaks - rates) * axis.length, 2 * SEARCH_REACH),
        "rate": rates,
        "is not in the peaks' list": is_own,
    }


def _overall_features(axis: _Axis, estimates: PhaseEstimates) -> NDArray[Any]:
    regions = estimates.places["region"]
    sizes = np.sqrt(np.mean(np.abs(axis.estimates) ** 2, axis=1))
    probabilities = logistic(estimates.log_odds)
    columns = {
        "tiles and frames": np.log([len(sizes), axis.frames.max() + 1]),
        "sizes of the estimates, by quantile": np.log(np.quantile(sizes, QUANTILES) + FAINTEST),
        "log odds, by quantile": np.arcsinh(np.quantile(estimates.log_odds, QUANTILES, axis=0)).ravel(),
        "mean probabilities": probabilities.mean(axis=0),
        "extremes of the sizes over parts": _extremes_over_parts(sizes, regions),
        "extremes of the probability of enlargement over parts": _extremes_over_parts(probabilities[:, 0], regions),
    }
    return np.concatenate(list(columns.values()))


def _extremes_over_parts(values: NDArray[Any], regions: NDArray[Any]) -> NDArray[Any]:
    """The least and the largest mean: over a strip of regions, and over a square of four."""
    counts = np.bincount(regions, minlength=REGIONS**2)
    sums = np.bincount(regions, values, minlength=REGIONS**2)
    means = np.where(counts, sums / np.maximum(counts, 1), values.mean()).reshape(REGIONS, REGIONS)
    strips = np.concatenate([means.mean(axis=0), means.mean(axis=1)])
    squares = (means[:-1, :-1] + means[:-1, 1:] + means[1:, :-1] + means[1:, 1:]) / 4
    return np.array([strips.min(), strips.max(), squares.min(), squares.max()])
