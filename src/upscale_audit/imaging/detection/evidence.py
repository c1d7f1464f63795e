"""The evidence on an image, or on frames that share one size and one history. Each part is measured when first read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.imaging.detection import verdict
from upscale_audit.imaging.detection.area import is_made_of_cells
from upscale_audit.imaging.detection.features import Features, Inputs, gather
from upscale_audit.imaging.detection.lattice import is_large_enough, line_strengths, scene_repeats
from upscale_audit.imaging.detection.networks import Networks, logistic
from upscale_audit.imaging.detection.phases import REGIONS, PhaseEstimates, choose_tiles, estimate_phases, with_phases
from upscale_audit.imaging.detection.spectrum import BINNED_ROWS, COARSE_SAMPLES
from upscale_audit.imaging.detection.texture import FingerprintMatch, best_match, texture_probability
from upscale_audit.imaging.detection.verdict import Detection, Posterior
from upscale_audit.imaging.images.read import Pixels

COARSE_TILES = REGIONS**2  # one tile from each region
# For each period, the strength of its lines that withholds "native", and the one that gives "upscaled". Demosaicing has
# the period 2, and a reduction to 3/4 a little of 3. Tiles that look enlarged are a second sign, so less is needed.
LINE_LIMITS = {3: (4, 6), 4: (1.25, 1.6)}
LINE_LIMITS_IF_ENLARGED_LOOK = {2: (4, np.inf), 3: (2, 6), 4: (1.15, 1.5)}
# The strength of the period 8 that withholds "native". Of the natives that it was tuned on, about 1% reach it.
LATENT_LINE_LIMIT = 2
# That a video's tiles are enlarged. A fast codec erases a soft enlargement's peaks, and its noise passes for detail.
MAX_NATIVE_LOG_ODDS = 1


@dataclass(frozen=True)
class Still:
    samples: NDArray[Any]  # RGB if there is any, and otherwise grey
    data_range: int


@dataclass(frozen=True)
class Evidence:
    frames: Sequence[Pixels]
    networks: Networks
    still: Still | None  # None for a video's frames
    features: Features
    posterior: Posterior
    estimates: PhaseEstimates | None  # None with the weights of 0.1.0

    @property
    def frame(self) -> Pixels:
        return self.frames[len(self.frames) // 2]

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the whole frame."""
        height, width = self.frame.shape
        return width, height

    @cached_property
    def classified(self) -> Detection:
        """The verdict of the classifier alone."""
        return verdict.decide(self.posterior, *self.size)

    @cached_property
    def learned_probability(self) -> float:
        """How likely the texture makes a learned upscaler."""
        if not self.networks.texture:
            return 0
        images = [frame[self.features.area] for frame in self.frames]
        return texture_probability(images, self.networks.texture)

    @cached_property
    def fingerprint(self) -> FingerprintMatch | None:
        if self.learned_probability < verdict.MIN_TEXTURE_FOR_FINGERPRINTS:
            return None
        return best_match(self.frame[self.features.area], self.networks.templates)

    @cached_property
    def sure_periods(self) -> dict[int, float]:
        """The periods whose lines only a network explains, each with its strength over the limit."""
        periods = {}
        for period, (_, limit) in self._line_limits.items():
            over_limit = self._line_strengths.get(period, 0) / limit
            if over_limit >= 1 and not any(scene_repeats(trace, period) for trace in self.features.traces):
                periods[period] = over_limit
        return periods

    @cached_property
    def faint_periods(self) -> set[int]:
        """The periods whose lines a network might explain."""
        return {
            period for period, (limit, _) in self._line_limits.items() if self._line_strengths.get(period, 0) >= limit
        }

    @property
    def has_latent_trace(self) -> bool:
        """Whether it has the 8-pixel pattern of a diffusion model's decoder. Generated images have it too."""
        return self._line_strengths.get(8, 0) >= LATENT_LINE_LIMIT

    @property
    def is_made_of_cells(self) -> bool:
        return is_made_of_cells(self.frame[self.features.area])

    @property
    def is_soft_video(self) -> bool:
        if self.still or not self.estimates:
            return False
        return self.estimates.enlarged_log_odds > MAX_NATIVE_LOG_ODDS

    @property
    def is_small_still(self) -> bool:
        return self.still is not None and not is_large_enough(self.frame[self.features.area])

    @cached_property
    def _line_strengths(self) -> dict[int, float]:
        if self.still is None:  # A video's codec erases the lines, and leaves its own.
            return {}
        return line_strengths(self.still.samples[self.features.area], self.still.data_range)

    @property
    def _line_limits(self) -> Mapping[int, tuple[float, float]]:
        looks_enlarged = self.estimates is not None and self.estimates.enlarged_log_odds > 0
        return LINE_LIMITS_IF_ENLARGED_LOOK if looks_enlarged else LINE_LIMITS


def collect_evidence(frames: Sequence[Pixels], networks: Networks, still: Still | None) -> Evidence | None:
    """Runs the classifier on a coarse sample, and on a finer one if that leaves doubt. None if too little is left."""
    features = gather(*frames, samples=COARSE_SAMPLES) if networks.phases else gather(*frames, histories=False)
    if features is None:
        return None
    if not networks.phases:
        return Evidence(frames, networks, still, features, _posterior(features.inputs, networks.classifier), None)

    tiles = choose_tiles([frame[features.area] for frame in frames])
    estimates = estimate_phases(networks.phases, tiles[:COARSE_TILES])
    posterior = _posterior(with_phases(features.inputs, estimates), networks.classifier)
    if len(tiles.pixels) > COARSE_TILES and not verdict.is_clear(posterior):
        if len(frames) * frames[0].size > COARSE_SAMPLES * BINNED_ROWS:
            features = gather(*frames) or features
        estimates += estimate_phases(networks.phases, tiles[COARSE_TILES:])
        posterior = _posterior(with_phases(features.inputs, estimates), networks.classifier)
    return Evidence(frames, networks, still, features, posterior, estimates)


def _posterior(inputs: Inputs, classifier: Any) -> Posterior:
    logits, *part = classifier.run(None, {"candidates": inputs.candidates[None], "overall": inputs.overall[None]})
    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    in_part = float(logistic(part[0][0])) if part else 0  # The classifier of 0.1.0 does not say.
    return Posterior(inputs.rates, odds / odds.sum(axis=1, keepdims=True), inputs.lengths, in_part)
