"""Knows the learned upscalers of the training set, some of which leave almost no peak.

A small network classifies the texture of patches, which drawings can share. A fingerprint settles it: the faint way in
which one upscaler's fine detail varies with the position inside a source pixel. That is the same in every image, so a
matched filter can add it up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection.networks import logistic
from upscale_audit.imaging.images.patches import crops, laplacians
from upscale_audit.imaging.images.read import Pixels

TEXTURE_PATCHES = 24
MIN_PIXELS = 256 * 256  # In a smaller image, the patches overlap too much to be a vote.
FAINT = 3  # in grey levels; a larger Laplacian is squeezed, so that faint noise counts beside edges

CELL = 12  # in pixels: a whole number of source pixels at 2×, 3× and 4×
TILE = 4 * CELL
MAX_TILES_A_SIDE, MIN_TILES = 22, 24  # along a side, and in all
MARGIN, REACH = 4, 2  # in pixels
LAGS = [(down, across) for down in range(REACH + 1) for across in range(-REACH, REACH + 1) if (down, across) >= (0, 0)]
ENERGY_SIGMA = 2.5  # in pixels
TEXTURE, EDGE = 3, 60  # the Laplacian's energies at which flat areas give way to texture, and texture to edges
# A larger factor has more positions, so a match can stand out further.
MIN_SIGNIFICANCE = {2: 5.5, 3: 5.5, 4: 4.5}
MAX_BLOCKINESS = 0.08
FAINT_STEP = 3  # in grey levels; larger steps count as this, so that edges do not hide the blocks
MIN_STRENGTH, MAX_STRENGTH = 0.3, 2.5
MIN_PURITY = {2: 2.3, 3: 3, 4: 3}


def texture_probability(frames: Sequence[Pixels], network: Any) -> float:
    """A probability; 0 if there is too little to look at."""
    rng = np.random.default_rng(0)
    patches = np.concatenate([crops(frame, TEXTURE_PATCHES // len(frames), rng) for frame in frames])
    if len(patches) < TEXTURE_PATCHES // 2 or frames[0].size < MIN_PIXELS:
        return 0
    log_odds = network.run(None, {"input": fine_detail(patches)})[0].mean()
    return float(logistic(log_odds))


def fine_detail(patches: Pixels) -> NDArray[np.float32]:
    """What the texture classifier reads."""
    return np.arcsinh(laplacians(patches) / FAINT)[:, None]


@dataclass(frozen=True)
class FingerprintMatch:
    factor: int
    significance: float  # Student's t, over the tiles
    strength: float  # 1 is the usual strength in that upscaler's images
    purity: float  # the significance over that of the variation at large, which a codec's blocks raise

    @property
    def over_limit(self) -> float:
        return self.significance / MIN_SIGNIFICANCE[self.factor]

    @property
    def is_sure(self) -> bool:
        pure = self.purity >= MIN_PURITY[self.factor]
        usual = MIN_STRENGTH <= self.strength <= MAX_STRENGTH
        return usual and self.over_limit >= 1 and pure


def statistics(image: Pixels) -> NDArray[np.float32]:
    """For each tile, and each position in a cell, the products of nearby detail: tiles × CELL × CELL × kinds."""
    down, across = (min((side - 2 * MARGIN) // TILE, MAX_TILES_A_SIDE) for side in image.shape)
    height, width = down * TILE, across * TILE
    top, left = (len(image) - height) // 2 - MARGIN, (image.shape[1] - width) // 2 - MARGIN
    detail = cv2.Laplacian(image[top : top + height + 2 * MARGIN, left : left + width + 2 * MARGIN], cv2.CV_32F)
    energy = cv2.GaussianBlur(detail * detail, (0, 0), ENERGY_SIGMA)
    normalised = detail / np.sqrt(energy + 1)

    def moved(plane: NDArray[Any], rows: int = 0, columns: int = 0) -> NDArray[Any]:
        return plane[MARGIN + rows :, MARGIN + columns :][:height, :width]

    def fold(plane: NDArray[Any]) -> NDArray[Any]:
        by_row = plane.reshape(down, -1, CELL, width).sum(axis=1)
        return np.asarray(by_row.reshape(down, CELL, across, -1, CELL).sum(axis=3).swapaxes(1, 2))

    not_flat, edge = (moved(energy / (energy + level)) for level in (TEXTURE, EDGE))
    kinds = []
    for share in (1 - not_flat, not_flat - edge, edge):
        own = share * moved(normalised)
        kinds += [fold(own), *(fold(own * moved(normalised, *lag)) for lag in LAGS)]
    return np.stack(kinds, axis=-1).reshape(down * across, CELL, CELL, len(kinds))


def by_phase(cells: NDArray[Any], factor: int) -> NDArray[Any]:
    """Joins the positions that are alike at this factor, and drops what all of them share."""
    joined = cells.reshape(len(cells), CELL // factor, factor, CELL // factor, factor, -1).sum(axis=(1, 3))
    return np.asarray(joined - joined.mean(axis=(1, 2), keepdims=True))


def best_match(image: Pixels, templates: Sequence[NDArray[Any]]) -> FingerprintMatch | None:
    if _blockiness(image) > MAX_BLOCKINESS:  # A JPEG's blocks erase a fingerprint, and can mimic one.
        return None
    sure = [match for match in matches(image, templates) if match.is_sure]
    return max(sure, key=lambda match: match.significance, default=None)


def matches(image: Pixels, templates: Sequence[NDArray[Any]]) -> list[FingerprintMatch]:
    """Each template is factor × factor × kinds. It is tried at every shift, since the image may be cropped."""
    tiles = np.prod([max(0, side - 2 * MARGIN) // TILE for side in image.shape])
    if not templates or tiles < MIN_TILES:
        return []
    cells, found = statistics(image), []
    phases = {factor: by_phase(cells, factor).reshape(len(cells), -1) for factor in {len(one) for one in templates}}
    for template in templates:
        factor = len(template)
        shifted = np.array([np.roll(template, shift, (0, 1)).ravel() for shift in np.ndindex(factor, factor)])
        scores = phases[factor] @ shifted.T
        best = scores[:, scores.mean(axis=0).argmax()]
        significance = float(_student(best))
        at_large = float(np.sqrt(np.mean(_student(phases[factor]) ** 2)))
        found.append(FingerprintMatch(factor, significance, float(best.mean()), significance / max(at_large, 1)))
    return found


def _blockiness(image: Pixels) -> float:
    """How far the steps that lie 4 pixels apart differ, as a share of the mean step. Only a period of 8 shows."""
    side, shares = MAX_TILES_A_SIDE * TILE, []
    for rows in (image[:side, :side], image[:side, :side].T):
        steps = np.abs(np.diff(rows.astype(np.int16))).clip(0, FAINT_STEP).mean(axis=0)
        by_position = np.array([steps[start::8].mean() for start in range(8)])
        shares.append(np.abs(by_position[:4] - by_position[4:]).max() / (steps.mean() + 1e-6))
    return float(min(shares))


def _student(samples: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(samples.mean(axis=0) / (samples.std(axis=0) + 1e-6) * np.sqrt(len(samples)))
