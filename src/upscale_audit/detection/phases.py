"""Features from the phase network, which guesses where each column and row of a tile lies within a source pixel.

A guess is a complex number: its angle is the position, and its size how sure the network is. One tile says little.
But in an enlarged picture the guesses of all the tiles turn together at its rate, and in most others they do not.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upscale_audit.detection.features import MILDEST_FACTOR, UTMOST_FACTOR, Inputs
from upscale_audit.detection.networks import logistic
from upscale_audit.detection.spectrum import TINY, grid_size
from upscale_audit.detection.tiles import REGIONS, TILE, Tiles

REACH = 1.2  # in source pixels over a whole line: how far from a candidate its peak is sought
OWN_CANDIDATES = 2  # rates that the peaks' list lacks
QUANTILES = (0, 0.15, 0.3, 0.5, 0.85, 1)
FAINTEST = 1e-3  # of a guess; added before a logarithm


@dataclass(frozen=True)
class Guesses:
    """What the network says of some tiles."""

    places: NDArray[Any]  # of the type tiles.PLACE
    phases: NDArray[np.float32]  # tiles × axes × TILE × (real, imaginary)
    looks: NDArray[np.float32]  # tiles × the log odds of (enlarged, by a learned upscaler)

    def __add__(self, more: "Guesses") -> "Guesses":
        return Guesses(
            np.concatenate([self.places, more.places]),
            np.concatenate([self.phases, more.phases]),
            np.concatenate([self.looks, more.looks]),
        )


class _Axis(NamedTuple):
    guesses: NDArray[np.complex64]  # tiles × TILE
    starts: NDArray[Any]  # of the tiles
    frames: NDArray[Any]
    length: int
    power: NDArray[Any]  # at each rate i / len(power)


def guess(network: Any, tiles: Tiles) -> Guesses:
    phases, looks = network.run(None, {"tiles": tiles.pixels.astype(np.float32)})
    return Guesses(tiles.places, phases, looks)


def with_phases(inputs: Inputs, guesses: Guesses) -> Inputs:
    """Adds columns and candidates after the others. The new candidates have zeros in the columns of the peaks."""
    axes = _axes(guesses, inputs.lengths)
    listed = inputs.rates.shape[1]
    own = _own_candidates(axes, inputs.rates)
    rates = np.concatenate([inputs.rates, [_nearest_peaks(axis, own) for axis in axes]], axis=1)
    is_own = np.arange(rates.shape[1]) >= listed
    columns = [_candidate_columns(axis, some, is_own) for axis, some in zip(axes, rates, strict=True)]
    overall = [_overall_features(axis, guesses) for axis in axes]
    padded = np.pad(inputs.candidates, ((0, 0), (0, OWN_CANDIDATES), (0, 0)))
    return Inputs(
        rates,
        np.concatenate([padded, [np.column_stack(list(each.values())) for each in columns]], -1, dtype=np.float32),
        np.concatenate([inputs.overall, overall], -1, dtype=np.float32),
        inputs.lengths,
    )


def significance(guesses: Guesses, lengths: NDArray[Any], rates: NDArray[Any]) -> float:
    """How well the tiles agree at a rate for each axis. Chance gives about 1, and full agreement their number."""
    axes = _axes(guesses, lengths)
    each = [_agreement(_turned(axis, rate[None])) for axis, rate in zip(axes, rates, strict=True)]
    return float(np.mean(each))


def _axes(guesses: Guesses, lengths: NDArray[Any]) -> list[_Axis]:
    frames = guesses.places["frame"]
    corners = guesses.places["left"], guesses.places["top"]
    corners = corners[0] - corners[0].min(), corners[1] - corners[1].min()
    longest = max(*lengths, *(starts.max() + TILE for starts in corners))
    size = grid_size(int(longest))
    axes = []
    for number, starts in enumerate(corners):
        values = guesses.phases[:, number, :, 0] + 1j * guesses.phases[:, number, :, 1]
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
    free = (rates > 1 / UTMOST_FACTOR) & (rates < 1 / MILDEST_FACTOR)
    free &= (score >= np.roll(score, 1)) & (score >= np.roll(score, -1))
    apart = REACH / max(axis.length for axis in axes)
    free[free] = np.abs(rates[free][:, None] - listed[0]).min(axis=1) > apart
    return rates[np.argsort(-score * free, kind="stable")[:OWN_CANDIDATES]]


def _nearest_peaks(axis: _Axis, rates: NDArray[Any]) -> NDArray[np.float64]:
    size = len(axis.power)
    reach = round(REACH * size / axis.length)
    near = (np.rint(rates * size).astype(int)[:, None] + np.arange(-reach, reach + 1)) % size
    return np.asarray(near[np.arange(len(near)), axis.power[near].argmax(axis=1)] / size)


def _turned(axis: _Axis, rates: NDArray[Any]) -> NDArray[Any]:
    """Each tile's mean guess, once a rate's own turning is taken out: tiles × rates."""
    within = np.exp(-2j * np.pi * np.outer(np.arange(TILE), rates))
    return np.asarray(axis.guesses @ within / TILE * np.exp(-2j * np.pi * np.outer(axis.starts, rates)))


def _agreement(turned: NDArray[Any]) -> NDArray[Any]:
    """Rayleigh's statistic, with each tile weighted by its size."""
    return np.asarray(np.abs(turned.sum(axis=0)) ** 2 / (np.sum(np.abs(turned) ** 2, axis=0) + TINY))


def _candidate_columns(axis: _Axis, rates: NDArray[Any], is_own: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    peaks = _nearest_peaks(axis, rates)
    power = axis.power[np.rint(peaks * len(axis.power)).astype(int)] + TINY
    turned = _turned(axis, peaks)
    mean, sizes = turned.mean(axis=0), np.abs(turned)
    energy = np.mean(np.abs(axis.guesses) ** 2) + FAINTEST**2
    in_phase = (turned * np.exp(-1j * np.angle(mean))).real
    return {
        "agreement": np.log1p(_agreement(turned)),
        "agreement, frame by frame": np.log1p(power / TILE**2 / (np.sum(sizes**2, axis=0) + TINY)),
        "agreement at the candidate's very rate": np.log1p(_agreement(_turned(axis, rates))),
        "agreement of the angles alone": np.abs(np.mean(turned / (sizes + TINY), axis=0)),
        "mean guess": np.log(np.abs(mean) + FAINTEST),
        "mean guess, against what the sizes promise": np.arcsinh(np.abs(mean) / energy),
        "share of the guesses' energy": np.mean(sizes**2, axis=0) / energy,
        "against the highest peak": np.sqrt(power / (axis.power.max() + TINY)),
        "against the mean power": np.log1p(power / (axis.power.mean() + TINY)),
        "tiles in phase, by quantile": np.quantile(in_phase, QUANTILES[1:-1], axis=0).T / np.sqrt(energy),
        "distance from the candidate": np.minimum(np.abs(peaks - rates) * axis.length, 2 * REACH),
        "rate": rates,
        "is not in the peaks' list": is_own,
    }


def _overall_features(axis: _Axis, guesses: Guesses) -> NDArray[Any]:
    regions = guesses.places["region"]
    sizes = np.sqrt(np.mean(np.abs(axis.guesses) ** 2, axis=1))
    looks = logistic(guesses.looks)
    columns = {
        "tiles and frames": np.log([len(sizes), axis.frames.max() + 1]),
        "sizes of the guesses, by quantile": np.log(np.quantile(sizes, QUANTILES) + FAINTEST),
        "looks, by quantile": np.arcsinh(np.quantile(guesses.looks, QUANTILES, axis=0)).ravel(),
        "mean looks": looks.mean(axis=0),
        "extremes of the sizes over parts": _extremes_over_parts(sizes, regions),
        "extremes of the enlarged look over parts": _extremes_over_parts(looks[:, 0], regions),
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
