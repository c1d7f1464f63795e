"""Weighs all the evidence on a picture, or on frames that share one size and one history."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from upscale_audit.imaging.detection.texture import best_match, texture_probability
from upscale_audit.imaging.detection.verdict import Detection, Posterior
from upscale_audit.imaging.images.read import Pixels

COARSE_TILES = REGIONS**2  # tiles, one from each region
# For each period, the strength of its lines that withholds "native", and the one that accuses. Demosaicing has the
# period 2, and a reduction to 3/4 a little of 3. Tiles that look enlarged are a second sign, so less is needed then.
LINE_LIMITS = {3: (4, 6), 4: (1.25, 1.6)}
LINE_LIMITS_IF_ENLARGED_LOOK = {2: (4, np.inf), 3: (2, 6), 4: (1.15, 1.5)}
# That a film's tiles are enlarged. A fast codec erases a soft enlargement's peaks, and its noise passes for detail.
MAX_NATIVE_LOG_ODDS = 1


@dataclass(frozen=True)
class Still:
    samples: NDArray[Any]  # RGB if there is any, and otherwise grey
    data_range: int


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None
    posterior: Posterior | None = None


@dataclass(frozen=True)
class _Lines:
    """The lattice's lines, held against their limits."""

    sure: dict[int, float]  # the periods that only a network explains, each with its strength over the limit
    faint: set[int]  # the periods that a network might explain

    @classmethod
    def of(cls, strengths: dict[int, float], features: Features, estimates: PhaseEstimates | None) -> "_Lines":
        looks_enlarged = estimates is not None and estimates.enlarged_log_odds > 0
        limits = LINE_LIMITS_IF_ENLARGED_LOOK if looks_enlarged else LINE_LIMITS
        over = {period: strengths.get(period, 0) / sure for period, (_, sure) in limits.items()}
        faint = {period for period, (least, _) in limits.items() if strengths.get(period, 0) >= least}
        sure = {
            period: ratio
            for period, ratio in over.items()
            if ratio >= 1 and not any(scene_repeats(trace, period) for trace in features.traces)
        }
        return cls(sure, faint)


def classify_frames(frames: Sequence[Pixels], networks: Networks, still: Still | None = None) -> Examination:
    """Only a `still` is searched for the lattice's lines. A film's codec erases them, and leaves its own."""
    frame = frames[len(frames) // 2]
    features = gather(*frames, samples=COARSE_SAMPLES) if networks.phases else gather(*frames, histories=False)
    if features is None:
        return Examination(verdict.undetermined(verdict.TOO_LITTLE), frame, None)
    height, width = frame.shape
    pictures = [each[features.area] for each in frames]
    if networks.phases:
        features, posterior, estimates = _coarse_then_fine(frames, features, networks)
    else:
        posterior, estimates = _posterior(features.inputs, networks.classifier), None
    found = verdict.decide(posterior, width, height)
    is_upscaled = found.verdict == "upscaled"
    if found.reason != verdict.IN_PART and not (is_upscaled and verdict.is_clear(posterior)):
        strengths = line_strengths(still.samples[features.area], still.data_range) if still else {}
        lines = _Lines.of(strengths, features, estimates)
        if is_upscaled:
            found = _with_checked_factor(found, lines, width, height)
        else:
            found = _with_learned(found, posterior, lines, pictures, networks, width, height)
    if found.verdict == "upscaled" and is_made_of_cells(frame[features.area]):
        found = verdict.undetermined(verdict.CELLS)
    if found.verdict == "native" and not still and estimates and estimates.enlarged_log_odds > MAX_NATIVE_LOG_ODDS:
        found = verdict.undetermined(verdict.TOO_SOFT)
    if found.verdict == "native" and still and not is_large_enough(pictures[0]):
        found = verdict.undetermined(verdict.TOO_SMALL_TO_CLEAR)
    return Examination(found, frame, features, posterior)


def _coarse_then_fine(
    frames: Sequence[Pixels], features: Features, networks: Networks
) -> tuple[Features, Posterior, PhaseEstimates]:
    """`features` are those of the coarse pass. Only if that leaves doubt are more lines and tiles read."""
    tiles = choose_tiles([frame[features.area] for frame in frames])
    estimates = estimate_phases(networks.phases, tiles[:COARSE_TILES])
    posterior = _posterior(with_phases(features.inputs, estimates), networks.classifier)
    if len(tiles.pixels) <= COARSE_TILES or verdict.is_clear(posterior):
        return features, posterior, estimates

    if len(frames) * frames[0].size > COARSE_SAMPLES * BINNED_ROWS:
        features = gather(*frames) or features
    estimates += estimate_phases(networks.phases, tiles[COARSE_TILES:])
    return features, _posterior(with_phases(features.inputs, estimates), networks.classifier), estimates


def _with_checked_factor(found: Detection, lines: _Lines, width: int, height: int) -> Detection:
    """A pattern of 4 pixels goes with 4× and 4/3×. Beside any other factor, one of the two misleads."""
    if 4 not in lines.sure:
        return found
    factors = found.factor_x or 1, found.factor_y or 1
    if all(verdict.is_same(factor, 4) for factor in factors):
        return verdict.upscaled(found.confidence, 4, 4, width, height)
    if any(verdict.is_same(factor, fitting) for factor in factors for fitting in (4, 4 / 3)):
        return found
    return Detection("upscaled", found.confidence)


def _with_learned(
    found: Detection,
    posterior: Posterior,
    lines: _Lines,
    pictures: Sequence[Pixels],
    networks: Networks,
    width: int,
    height: int,
) -> Detection:
    """Drawings can have a learned upscaler's texture, so that alone can only withhold "native"."""
    learned = texture_probability(pictures, networks.texture) if networks.texture else 0
    match = None
    if learned >= verdict.MIN_TEXTURE_FOR_FINGERPRINTS:
        match = best_match(pictures[len(pictures) // 2], networks.templates)
    if lines.sure:
        # Some 2× networks also work in cells of 4 pixels, so the period needs a second witness to be the factor.
        period = max(lines.sure, key=lines.sure.__getitem__)
        is_factor = posterior.favours(period) or (match is not None and match.factor == period)
        return verdict.upscaled_by_test(lines.sure[period], period if is_factor else None, width, height)
    if match and match.factor == 2 and learned < verdict.LIKELY_LEARNED:
        # A camera's colour filter repeats every 2 pixels too, and can match such a fingerprint.
        return verdict.undetermined(verdict.LOOKS_LEARNED)
    if match:
        # Another network's 4× has lines at 1/2 too, which can match a fingerprint of 2×.
        is_factor = match.factor == 4 or (4 not in lines.faint and posterior.favours(match.factor))
        return verdict.upscaled_by_test(match.over_limit, match.factor if is_factor else None, width, height)
    found = verdict.with_texture(found, learned)
    return verdict.undetermined(verdict.FAINT_LINES) if found.verdict == "native" and lines.faint else found


def _posterior(inputs: Inputs, classifier: Any) -> Posterior:
    logits, *part = classifier.run(None, {"candidates": inputs.candidates[None], "overall": inputs.overall[None]})
    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    in_part = float(logistic(part[0][0])) if part else 0  # The classifier of 0.1.0 does not say.
    return Posterior(inputs.rates, odds / odds.sum(axis=1, keepdims=True), inputs.lengths, in_part)
