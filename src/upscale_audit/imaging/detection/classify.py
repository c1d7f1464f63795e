"""Turns the evidence into a verdict, by one ordered table of rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from upscale_audit.imaging.detection import verdict
from upscale_audit.imaging.detection.evidence import Evidence, Still, collect_evidence
from upscale_audit.imaging.detection.features import Features
from upscale_audit.imaging.detection.networks import Networks
from upscale_audit.imaging.detection.verdict import Detection, Posterior
from upscale_audit.imaging.images.read import Pixels


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None
    posterior: Posterior | None = None


def classify_frames(frames: Sequence[Pixels], networks: Networks, still: Still | None = None) -> Examination:
    """Classifies a still, or frames of a video that share one size and one history."""
    evidence = collect_evidence(frames, networks, still)
    if evidence is None:
        return Examination(verdict.undetermined(verdict.TOO_LITTLE), frames[len(frames) // 2], None)
    return Examination(apply_rules(evidence), evidence.frame, evidence.features, evidence.posterior)


def apply_rules(evidence: Evidence) -> Detection:
    for applies, outcome in RULES:
        if applies(evidence):
            return verdict.undetermined(outcome) if isinstance(outcome, str) else outcome(evidence)
    return verdict.native(_native_confidence(evidence))


def _is_upscaled_in_part(evidence: Evidence) -> bool:
    return evidence.posterior.in_part >= verdict.LIKELY_IN_PART


def _cells_look_upscaled(evidence: Evidence) -> bool:
    tests = (_classifier_says_upscaled, _has_sure_lines, _has_sure_fingerprint)
    return any(test(evidence) for test in tests) and evidence.is_made_of_cells


def _is_clearly_upscaled(evidence: Evidence) -> bool:
    return _classifier_says_upscaled(evidence) and verdict.is_clear(evidence.posterior)


def _classifier_says_upscaled(evidence: Evidence) -> bool:
    return evidence.classified.verdict == "upscaled"


def _has_sure_lines(evidence: Evidence) -> bool:
    return bool(evidence.sure_periods)


def _has_sure_fingerprint(evidence: Evidence) -> bool:
    """A camera's colour filter repeats every 2 pixels too, so a fingerprint of 2× also needs a learned texture."""
    match = evidence.fingerprint
    if match is None:
        return False
    return match.factor != 2 or evidence.learned_probability >= verdict.LIKELY_LEARNED


def _looks_learned(evidence: Evidence) -> bool:
    """Drawings can have a learned upscaler's texture, so that alone can only withhold "native"."""
    if evidence.fingerprint:
        return True
    if _classifier_is_unsure(evidence):
        return evidence.learned_probability >= verdict.LIKELY_LEARNED
    texture_is_the_weaker = 1 - evidence.learned_probability < evidence.classified.confidence
    return _is_weakly_native(evidence) and texture_is_the_weaker


def _classifier_is_unsure(evidence: Evidence) -> bool:
    return evidence.classified.verdict == "undetermined"


def _is_weakly_native(evidence: Evidence) -> bool:
    return _native_confidence(evidence) < verdict.SURE_NATIVE_WITH_TEXTURE


def _native_confidence(evidence: Evidence) -> float:
    return evidence.classified.confidence * (1 - evidence.learned_probability)


def _by_classifier(evidence: Evidence) -> Detection:
    return evidence.classified


def _by_classifier_and_lines(evidence: Evidence) -> Detection:
    """A pattern of 4 pixels goes with 4× and 4/3×. Beside any other factor, one of the two misleads."""
    found = evidence.classified
    if 4 not in evidence.sure_periods:
        return found
    factors = found.factor_x or 1, found.factor_y or 1
    if all(verdict.is_same(factor, 4) for factor in factors):
        return verdict.upscaled(found.confidence, 4, 4, *evidence.size)
    if any(verdict.is_same(factor, 4) or verdict.is_same(factor, 4 / 3) for factor in factors):
        return found
    return Detection("upscaled", found.confidence)


def _by_lines(evidence: Evidence) -> Detection:
    """Some 2× networks also work in cells of 4 pixels, so the period is the factor only if a second sign agrees."""
    periods = evidence.sure_periods
    period = max(periods, key=periods.__getitem__)
    match = evidence.fingerprint
    is_factor = evidence.posterior.favours(period) or (match is not None and match.factor == period)
    return verdict.upscaled_by_test(periods[period], period if is_factor else None, *evidence.size)


def _by_fingerprint(evidence: Evidence) -> Detection:
    """Another network's 4× has lines at 1/2 too, which can match a fingerprint of 2×."""
    match = evidence.fingerprint
    assert match is not None
    is_confirmed = 4 not in evidence.faint_periods and evidence.posterior.favours(match.factor)
    factor = match.factor if match.factor == 4 or is_confirmed else None
    return verdict.upscaled_by_test(match.over_limit, factor, *evidence.size)


# The first rule that applies gives the verdict, and an image that meets none is native. A text is the reason for
# "undetermined". Evidence is measured when a rule first reads it, so the early rules also save the later ones' work.
RULES: tuple[tuple[Callable[[Evidence], bool], str | Callable[[Evidence], Detection]], ...] = (
    (_is_upscaled_in_part, verdict.IN_PART),
    (_cells_look_upscaled, verdict.CELLS),
    (_is_clearly_upscaled, _by_classifier),
    (_classifier_says_upscaled, _by_classifier_and_lines),
    (_has_sure_lines, _by_lines),
    (_has_sure_fingerprint, _by_fingerprint),
    (lambda evidence: evidence.has_latent_trace, verdict.LATENT_TRACE),
    (_looks_learned, verdict.LOOKS_LEARNED),
    (_classifier_is_unsure, _by_classifier),
    (_is_weakly_native, verdict.TOO_SOFT),
    (lambda evidence: bool(evidence.faint_periods), verdict.FAINT_LINES),
    (lambda evidence: evidence.is_soft_video, verdict.TOO_SOFT),
    (lambda evidence: evidence.is_small_still, verdict.TOO_SMALL_TO_CLEAR),
)
