"""The trace that resampling leaves along one axis.

Enlarging by a factor f repeats the source's spectrum every 1/f cycles a pixel. Two frequencies that lie 1/f apart are
then coherent, wherever the image is cropped. We call 1/f the rate, and measure that coherence at every rate, in bands
of the pair's distance from the source's Nyquist frequency. (In signal processing, this is the cyclic spectrum.)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.images.read import Pixels

BINNED_ROWS = 4  # Compression spares detail that runs straight across the axis, and averaging brings it out.
FINE_SAMPLES, COARSE_SAMPLES = 900_000, 300_000
MAX_LINE_LENGTH = 4096
LAGS = 16
BANDS = np.arange(LAGS + 1) / (2 * LAGS)  # in cycles a pixel
WIDTHS = (1, 2, 4, 7)  # how many of the lowest bands are pooled when looking for peaks
OVERSAMPLING = 4
STRETCH, BINS = 48, 64  # Welch's estimate: the pixels in a stretch, and the length of its transform
WHITENING_REACH = 12  # in pixels
CONTRAST_REACH, CONTRAST_SIGMA = 16, 7  # in pixels: how far the contrast is averaged before it is normalised out
CONTRAST_FLOOR, ROUNDING_ENERGY = 0.3, 0.02  # a share of the mean energy, and the energy of a flat 8-bit area
TINY = 1e-12

_COSINES = np.cos(2 * np.pi * np.outer(np.arange(LAGS), BANDS))
_WINDOW = np.cos(np.pi / 2 * np.arange(LAGS) / LAGS) ** 2
_WINDOW[1:] *= 2  # Each lag also stands for its negative.
_TO_BANDS = (_COSINES * _WINDOW[:, None]).astype(np.float32)
_TO_WIDTHS = (np.arange(len(BANDS))[:, None] < WIDTHS).astype(np.float32)


@dataclass(frozen=True)
class Trace:
    """Arrays with a row for each rate i / len(rows), over [0, 1)."""

    length: int
    lines: int
    coherence: NDArray[np.complex64]  # rates × bands, with a size of about 1 at most
    noise: NDArray[np.float32]  # the usual size of the coherence near each rate
    peaks: NDArray[np.float32]  # rates × WIDTHS: pooled power over its usual level
    pattern: NDArray[np.float32]  # the same for a pattern that is added to the image, as networks leave
    log_power: NDArray[np.float64]  # the ordinary spectrum, from 0 to 0.5 cycles a pixel
    grid: NDArray[np.float64]  # the mean step at each of 8 positions, which shows a codec's blocks
    sharpness: NDArray[np.float64]  # of the strongest edges, which may be all that is in focus

    @cached_property
    def strength(self) -> NDArray[np.float32]:
        return np.asarray(np.maximum.reduce(list(self.peaks.T)))


def trace(frames: Sequence[Pixels], axis: int, samples: int = FINE_SAMPLES) -> Trace:
    """Along `axis`: 1 is horizontal. A clip's frames share one resampling grid, so their lines are pooled."""
    lines = _lines(frames, axis, samples)
    steps = lines[:, 1:] - lines[:, :-1]
    weight = _weight(steps)
    steps *= weight
    power = _power(steps)
    white = cv2.filter2D(steps, -1, _whitening_filter(power)[None])[:, LAGS // 2 : -LAGS // 2]
    length = white.shape[1] - LAGS
    products = np.array([np.einsum("ij,ij->j", white[:, :length], white[:, k : k + length]) for k in range(LAGS)])

    size = grid_size(length)
    shares = products / (np.float32(length) * np.float32(products[0].mean() + TINY))
    coherence = (_transform(shares, size) * _centring(size)).T @ _TO_BANDS
    pooled = np.abs(coherence @ _TO_WIDTHS) ** 2
    pattern = np.abs(_transform(white.sum(axis=0)[None, :length], size).T) ** 2
    blocks = np.abs(steps, out=steps).mean(axis=0)
    return Trace(
        length=length,
        lines=len(lines),
        coherence=coherence,
        noise=np.sqrt(_usual(np.abs(coherence) ** 2)),
        peaks=pooled / _usual(pooled),
        pattern=(pattern / _usual(pattern))[:, 0],
        log_power=np.log(power / (np.vdot(weight, weight) / weight.size) + TINY),
        grid=np.array([blocks[start::8].mean() for start in range(8)]) / (blocks.mean() + TINY),
        sharpness=_sharpness(lines),
    )


def grid_size(length: int) -> int:
    """How many rates are measured on a line. 48 divides it, so that the common rates lie on the grid."""
    return cv2.getOptimalDFTSize(OVERSAMPLING * length // 48 + 1) * 48


@lru_cache(maxsize=4)  # The files in a folder tend to share a size.
def _centring(size: int) -> NDArray[np.complex64]:
    """Each product belongs midway between its two pixels, counted from the first step of the line."""
    angles = -2 * np.pi * np.outer((np.arange(LAGS) + LAGS) / 2, np.arange(size) / size)
    return np.asarray(np.exp(1j * angles), np.complex64)


def _lines(frames: Sequence[Pixels], axis: int, samples: int) -> NDArray[np.float32]:
    """Averages of neighbouring rows (or columns), keeping those with the most detail."""
    height, width = frames[0].shape if axis == 1 else frames[0].shape[::-1]
    start = max(0, width - MAX_LINE_LENGTH) // 2
    turned = (frame if axis == 1 else cv2.transpose(frame) for frame in frames)
    each = [rows[: height // BINNED_ROWS * BINNED_ROWS, start : start + MAX_LINE_LENGTH] for rows in turned]
    rows = np.concatenate(each) if len(each) > 1 else each[0]
    groups = rows.reshape(-1, BINNED_ROWS, rows.shape[1])
    if len(groups) > (keep := samples // rows.shape[1]):
        first = groups[:, 0]
        detail = cv2.reduce(cv2.absdiff(first[:, 2:], first[:, :-2]), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
        groups = groups[np.sort(np.argsort(-detail, kind="stable")[:keep])]
    return np.asarray(groups.sum(axis=1, dtype=np.uint16) * np.float32(1 / BINNED_ROWS))


def _weight(steps: NDArray[Any]) -> NDArray[Any]:
    """Evens out the contrast, so that a few strong edges do not drown the rest, nor flat noise the edges."""
    energy = cv2.GaussianBlur(
        np.square(steps[:, 1:] - steps[:, :-1]), (2 * CONTRAST_REACH + 1, 1), CONTRAST_SIGMA, sigmaY=0
    )
    energy = cv2.copyMakeBorder(energy, 0, 0, 0, 1, cv2.BORDER_REPLICATE)
    energy += CONTRAST_FLOOR * energy.mean() + ROUNDING_ENERGY
    return np.asarray(np.reciprocal(np.sqrt(energy, out=energy), out=energy))


def _sharpness(lines: NDArray[Any]) -> NDArray[np.float64]:
    """The curvature over 1, 2, 3 and 4 pixels against that over 8, in a norm that the largest values rule."""
    some = lines[:: lines.size // 200_000 + 1]
    sizes = []
    for gap in (1, 2, 3, 4, 8):
        squares = np.square(some[:, : -2 * gap] + some[:, 2 * gap :] - 2 * some[:, gap:-gap])
        sizes.append(np.log(np.mean(squares * squares) + 1e-3) / 4)
    return np.append(np.subtract(sizes[:-1], sizes[-1]), sizes[-1])


def _power(steps: NDArray[Any]) -> NDArray[np.float64]:
    """Welch's estimate, in 33 bins, from a few thousand stretches."""
    stretches = steps[:, : steps.shape[1] // STRETCH * STRETCH].reshape(-1, STRETCH)
    stretches = stretches[:: len(stretches) // 3000 + 1] * np.hanning(STRETCH + 2)[1:-1].astype(np.float32)
    power = (np.abs(np.fft.rfft(stretches, BINS)) ** 2).mean(axis=0)
    return np.asarray(power, np.float64) / (STRETCH * 3 / 8) + TINY  # A Hann window keeps 3/8 of the energy.


def _whitening_filter(power: NDArray[np.float64]) -> NDArray[np.float32]:
    """Symmetric, so that it moves no phase."""
    gain = (power + 1e-4 * power.max()) ** -0.5  # No frequency is raised more than a hundredfold.
    taps = np.fft.irfft(gain)[np.arange(-WHITENING_REACH, WHITENING_REACH + 1)]
    return np.asarray(taps * np.hanning(len(taps) + 2)[1:-1], np.float32)


def _transform(profiles: NDArray[Any], size: int) -> NDArray[Any]:
    length = profiles.shape[1]
    taper = np.minimum(1, np.hanning(length + 2)[1:-1] * 8).astype(np.float32)
    padded = np.zeros((len(profiles), size), np.float32)
    padded[:, :length] = (profiles - profiles.mean(axis=1, keepdims=True)) * taper
    pairs = cv2.dft(padded, flags=cv2.DFT_ROWS | cv2.DFT_COMPLEX_OUTPUT)  # five times as fast as NumPy's
    return pairs.view(np.complex64)[..., 0]


def _usual(power: NDArray[Any]) -> NDArray[Any]:
    """The median near each rate, which peaks do not move."""
    stretches = 24 if len(power) > 1500 else 8
    some = power.reshape(stretches, -1, power.shape[1])[:, ::3]
    ordered = np.sort(np.ascontiguousarray(some.swapaxes(1, 2), np.float32))  # four times as fast as np.median
    medians = (ordered[..., (some.shape[1] - 1) // 2] + ordered[..., some.shape[1] // 2]) / 2
    return np.asarray(cv2.resize(medians, power.shape[::-1], interpolation=cv2.INTER_LINEAR) + np.float32(TINY))
