"""Spectral lines that any upscaling network leaves, whether or not the detector has met it.

A network that enlarges 4× computes each of a source pixel's 16 outputs in its own way. So the fine detail's statistics
repeat every 4 pixels, and their 2-D spectrum has lines at multiples of 1/4 cycle a pixel. Other things leave lines too,
but most lack one of two kinds:

- Additive lines, in the detail itself. A block transform or a resampler treats dark and bright alike, and leaves none.
- Modulated lines, in the detail times the coarse image's slope or curvature. Dither and sensor patterns leave none.

Of the modulated lines, the skew ones change sign in a mirror. Resamplers, JPEG and demosaicing are symmetric, and leave
none. WebP's prediction in blocks of 4 leaves every kind, and only the detail's energy tells it apart.

A diffusion model works on latents of 8×8 pixels, so its decoder leaves additive lines at multiples of 1/8.

Nothing here is learned. The limits were set on COCO's train2017 under the histories of bench/detect_colour.py, and
those of the period 8 also on cameras' own JPEGs, RealSR's originals and OSEDiff's outputs for those.
"""

from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection.spectrum import Trace

TILE, MARGIN = 48, 4  # in pixels; 6 and 8 divide a tile
SIDE = TILE + 2 * MARGIN
MIN_TILES, MAX_TILES = 16, 144
MAX_FLAT_SHARE = 0.4  # of a tile's pixels; text and plots have more, and often lie on a grid of their own
CONTRAST_WINDOW = (7, 7)
# Both are blind to every pattern of 2, 3 or 4 pixels, so the coarse image holds none.
SLOPE = np.array([1, 1, 1, 0, -1, -1, -1], np.float32)
SMOOTH = np.array([1, 3, 5, 6, 5, 3, 1], np.float32) / 32
DETAIL, BY_SLOPE_X, BY_SLOPE_Y, BY_CURVATURE, BY_TWIST, MAGNITUDE = range(6)  # the statistics of a plane
ADDITIVE, MODULATED, ENERGY = [DETAIL], [BY_SLOPE_X, BY_SLOPE_Y, BY_CURVATURE], [MAGNITUDE]
PLANE_WEIGHTS = (2, 1, 1)  # of the brightness and the colour differences
MAX_EDGE_RATIO = 3  # Past this, against the other lines, the energy's lines on the axes are a codec's block edges.
# Chance moves a mean of fewer lines further, so only this share of its excess over 1 counts.
GREY_SHARE, OFF_AXIS_SHARE, LOW_EIGHTHS_SHARE = 0.7, 0.23, 2 / 3
MAX_BLOCK_EDGE_POWER = 3
MAX_DITHER_RATIO = 50  # Past this, against the pooled lines, an added chequerboard of single pixels is a dither's.
MAX_MACROBLOCK_POWER = 1.3
# A colour filter's chequerboard, after a reduction to 2/3 or 3/4, has both kinds. But on the diagonals, energy rules.
MAX_DIAGONAL_RATIO, CHANCE_POWER = 4, 5
MIN_SCENE_PEAK = 50  # over the usual level
PEAK_WIDTH, SIDELOBE = 2, 0.05  # in cycles over a whole line, and the most of a peak's power that lies further out
MAX_AMPLITUDE = 0.6  # of the additive pattern, in local deviations; a halftone screen's is about 1
# Cameras leave additive lines of 8 too. A phone's noise reduction has stronger ones in the energy, where a decoder's
# are at most two thirds as strong. A JPEG encoder that rounds with a bias has hardly any modulated ones, where a
# decoder's are at least an eighth as strong.
MAX_ENERGY_RATIO, MAX_ADDITIVE_RATIO = 0.9, 10


@dataclass(frozen=True)
class _Spectrum:
    """Of the statistics folded to a period: at each multiple of 1 / period cycles a pixel."""

    power: NDArray[Any]  # planes × statistics × period × period: Student's t² over the tiles, about 1 by chance
    amplitude: NDArray[Any]  # period × period, of the brightness's additive pattern

    def lines(self, period: int) -> NDArray[np.bool_]:
        """The frequencies of a pattern with this period, but for those of a 2-pixel one if it is longer."""
        size = len(self.amplitude)
        frequencies = np.indices((size, size))
        of_shorter = (frequencies * (1 if period == 2 else 2) % size == 0).all(axis=0)
        return np.asarray((frequencies * period % size == 0).all(axis=0) & ~of_shorter)

    @property
    def axes(self) -> NDArray[np.bool_]:
        return np.asarray((np.indices(self.amplitude.shape) == 0).any(axis=0))

    def is_chequered(self, period: int) -> bool:
        step = len(self.amplitude) // period
        diagonals = self.power[..., step, [step, -step]].mean(axis=0)
        others = max(diagonals[ADDITIVE].mean(), MAX_DIAGONAL_RATIO * diagonals[MODULATED].mean())
        return bool(diagonals[ENERGY].min() > others + CHANCE_POWER)

    def mean(self, statistics: list[int], where: NDArray[np.bool_]) -> float:
        return float(self.power[:, statistics][..., where].mean())

    @property
    def over_planes(self) -> NDArray[Any]:
        return np.asarray(np.average(self.power, axis=0, weights=PLANE_WEIGHTS[: len(self.power)]))

    def kinds_of_quarters(self) -> NDArray[Any]:
        """The mean power of the additive, symmetric, skew and diagonal lines of period 4.

        A network that ends in smoothing convolutions keeps little but the lowest frequency, 1/4, so that counts most.
        """
        power, step = self.over_planes, len(self.amplitude) // 4
        along_x, along_y = power[:, 0, step], power[:, step, 0]
        additive = [along_x[DETAIL], along_y[DETAIL]], power[DETAIL, self.lines(4)]
        symmetric = along_x[[BY_SLOPE_X, BY_CURVATURE]], along_y[[BY_SLOPE_Y, BY_CURVATURE]]
        skew = along_x[[BY_SLOPE_Y, BY_TWIST]], along_y[[BY_SLOPE_X, BY_TWIST]]
        diagonal = power[[*MODULATED, BY_TWIST], step, step], power[[*MODULATED, BY_TWIST], step, -step]
        return np.array([(np.mean(one) + np.mean(other)) / 2 for one, other in (additive, symmetric, skew, diagonal)])


def line_strengths(image: NDArray[Any], data_range: int = 255) -> dict[int, float]:
    """Measures the lines of the periods 2, 3, 4 and 8, as their power over chance. A hidden period is left out.

    `image` is grey or RGB. The lines are often clearest in the colour differences, which have little other detail.
    """
    if not is_large_enough(image) or len(tiles := _tiles(image)) < MIN_TILES:
        return {}
    statistics = _statistics(np.float32(255 / data_range) * tiles)
    eighths, sixths = _spectrum(statistics, 8), _spectrum(statistics, 6)
    if max(np.linalg.norm(each.amplitude) for each in (eighths, sixths)) > MAX_AMPLITUDE:
        return {}

    # Lines that no period of 2, 3 or 4 explains show how far a JPEG's blocks, or the scene, raise all of them.
    others = [(eighths, eighths.lines(8) & ~eighths.lines(4)), (sixths, sixths.lines(6) & ~sixths.lines(3))]

    def chance(kind: list[int]) -> float:
        return max(1, *(each.mean(kind, rest & ~each.axes) for each, rest in others))

    def weaker_kind(spectrum: _Spectrum, where: NDArray[np.bool_]) -> float:
        return min(spectrum.mean(kind, where) / chance(kind) for kind in (ADDITIVE, MODULATED))

    quarters, on_axes = eighths.lines(4), eighths.axes
    odd_eighths = eighths.lines(8) & ~quarters
    # Strong compression smooths the blocks' edges away, but its macroblocks still show off the axes.
    macroblocks = max(1, eighths.power[0, ENERGY][:, odd_eighths & ~on_axes].mean() / MAX_MACROBLOCK_POWER) ** 2
    strengths = {3: 0 if sixths.is_chequered(3) else weaker_kind(sixths, sixths.lines(3)) / macroblocks}
    edges, edges_of_8 = (eighths.mean(ENERGY, lines & on_axes) for lines in (quarters, odd_eighths))
    kinds = eighths.kinds_of_quarters()
    if edges <= MAX_EDGE_RATIO * np.sqrt(kinds[0] * kinds[1:].mean()):
        strengths[2] = weaker_kind(eighths, eighths.lines(2)) / macroblocks
        # The weakest kind rules a harmonic mean, so what lacks one kind stays near 1.
        pooled = harmonic_mean(kinds.tolist())
        if eighths.over_planes[DETAIL, 4, 4] > MAX_DITHER_RATIO * pooled or eighths.is_chequered(4):
            pooled = 0
        pooled /= max(chance(ADDITIVE), chance(MODULATED)) * macroblocks
        pooled /= np.sqrt(max(1, edges_of_8 / MAX_BLOCK_EDGE_POWER))
        strengths[4] = _discounted(pooled, 1 if image.ndim == 3 else GREY_SHARE)
    elif edges <= MAX_EDGE_RATIO * edges_of_8:  # blocks of 8, and none of 4
        strengths[4] = _discounted(weaker_kind(eighths, quarters & ~on_axes) / macroblocks, OFF_AXIS_SHARE)
    strengths[8] = _strength_of_eighths(eighths)
    return {period: float(value) for period, value in strengths.items()}


def _strength_of_eighths(eighths: _Spectrum) -> float:
    """Pools the lines that only a period of 8 explains, apart from those on the axes, where a codec's block edges lie.

    Power ignores phase, so it does not matter where the image was cropped.
    """
    lines = eighths.lines(8) & ~eighths.lines(4) & ~eighths.axes
    in_all_planes = _decoder_power(eighths.over_planes[:, lines])
    # JPEG erases the colours' lines and the high frequencies first, so the brightness's low ones also count alone.
    is_low = np.abs(np.fft.fftfreq(8)) <= 1 / 4
    low_lines = lines & np.outer(is_low, is_low)
    in_brightness = _decoder_power(eighths.power[0][:, low_lines])
    return max(in_all_planes, _discounted(in_brightness, LOW_EIGHTHS_SHARE))


def _decoder_power(power: NDArray[Any]) -> float:
    """The mean power of the additive lines, or chance if a camera explains them. `power` is statistics × lines."""
    additive = float(power[ADDITIVE].mean())
    is_noise_reduction = power[ENERGY].mean() > MAX_ENERGY_RATIO * additive
    is_rounding_bias = additive > MAX_ADDITIVE_RATIO * power[MODULATED].mean()
    return min(additive, 1) if is_noise_reduction or is_rounding_bias else additive


def _discounted(strength: float, share: float) -> float:
    return min(strength, 1 + share * (strength - 1))


def scene_repeats(trace: Trace, period: int) -> bool:
    """Whether the scene has a longer period of its own, as graph paper has, of which these lines may be harmonics."""
    rates = np.arange(len(trace.pattern)) / len(trace.pattern)
    enlarged_block = 8 * period  # The source may have been a JPEG.
    distance = np.abs(rates - np.rint(rates * enlarged_block) / enlarged_block)
    elsewhere = trace.pattern[distance > PEAK_WIDTH / trace.length].max(initial=0)
    return bool(elsewhere > max(MIN_SCENE_PEAK, SIDELOBE * trace.pattern[len(rates) // period]))


def is_large_enough(image: NDArray[Any]) -> bool:
    down, across = _tile_counts(image)
    return down * across >= MIN_TILES


def _tile_counts(image: NDArray[Any]) -> tuple[int, int]:
    down, across = (max(0, side - 2 * MARGIN) // TILE for side in image.shape[:2])
    return down, across


def _tiles(image: NDArray[Any]) -> NDArray[Any]:
    """From all over the image, so that no one texture decides, and all in phase with one another."""
    down, across = _tile_counts(image)
    chosen = np.random.default_rng(0).choice(down * across, min(down * across, MAX_TILES), replace=False)
    tiles = np.array([image[place // across * TILE :, place % across * TILE :][:SIDE, :SIDE] for place in chosen])
    steps: NDArray[Any] = cv2.morphologyEx(tiles.reshape(-1, *tiles.shape[2:]), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    if steps.ndim == 3:
        steps = steps[..., 0] | steps[..., 1] | steps[..., 2]
    flat_shares = 1 - np.count_nonzero(steps.reshape(len(tiles), -1), axis=1) / SIDE**2
    return np.asarray(tiles[flat_shares < MAX_FLAT_SHARE])


def _statistics(tiles: NDArray[np.float32]) -> list[list[NDArray[Any]]]:
    """By plane. In each array the tiles lie one under another, and their margins take what the filters mix."""
    stack = tiles.reshape(-1, *tiles.shape[2:])
    planes: list[NDArray[Any]] = [stack]
    if stack.ndim == 3:
        red, green, blue = cv2.split(stack)
        planes = [(red + green + blue) / 3, (red + blue) / 2 - green, red - blue]
    across, down = cv2.sepFilter2D(planes[0], -1, SLOPE, SMOOTH), cv2.sepFilter2D(planes[0], -1, SMOOTH, SLOPE)
    slope = np.sqrt(across * across + down * down + 1)
    smooth = cv2.sepFilter2D(planes[0], -1, SMOOTH, SMOOTH)
    curvature, twist = np.sign(cv2.Laplacian(smooth, -1)), np.sign(cv2.Sobel(smooth, -1, 1, 1))
    coarse = across / slope, down / slope, curvature, twist
    statistics = []
    for plane in planes:
        residual = 4 * (plane - cv2.blur(plane, (3, 3)))
        detail = residual / np.sqrt(cv2.blur(residual * residual, CONTRAST_WINDOW) + 1)
        statistics.append([detail, *(detail * each for each in coarse), np.abs(detail)])
    return statistics


def _spectrum(statistics: list[list[NDArray[Any]]], period: int) -> _Spectrum:
    fold = np.pad(np.tile(np.eye(period, dtype=np.float32), (TILE // period, 1)), ((MARGIN, MARGIN), (0, 0)))
    folded = np.array([[fold.T @ (each @ fold).reshape(-1, SIDE, period) for each in plane] for plane in statistics])
    transforms = np.fft.fft2(folded)  # planes × statistics × tiles × period × period
    transforms[..., 0, 0] = 0
    size = np.abs(transforms.mean(axis=2))
    power = size**2 * (transforms.shape[2] - 1) / (transforms.var(axis=2) + 1e-3)
    return _Spectrum(power, size[0, 0] / TILE**2)
