"""Judges a picture, or frames that share one size and one history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upscale_audit.detection import verdict
from upscale_audit.detection.area import is_made_of_cells, sharpest_part
from upscale_audit.detection.features import Features, gather
from upscale_audit.detection.fingerprints import best_match
from upscale_audit.detection.look import looks_learned
from upscale_audit.detection.networks import Networks
from upscale_audit.detection.verdict import Detection, Opinion
from upscale_audit.images.read import Pixels


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None


def judge_frames(frames: Sequence[Pixels], networks: Networks, *, thorough: bool = True) -> Examination:
    """Without `thorough` it reads only the peaks: it seeks no learned upscaler that hides them, and no native part."""
    frame = frames[len(frames) // 2]
    features = gather(*frames, histories=networks.histories)
    if features is None:
        return Examination(verdict.undetermined(verdict.TOO_LITTLE), frame, None)
    height, width = frame.shape
    detection = verdict.decide(_opinion(features, networks), width, height)
    pictures = [each[features.area] for each in frames]
    if detection.verdict == "upscaled" and is_made_of_cells(frame[features.area]):
        detection = verdict.undetermined(verdict.CELLS)
    elif thorough and detection.verdict == "upscaled":
        if _has_native_part(pictures, networks):
            detection = verdict.undetermined(verdict.IN_PART)
    elif thorough and networks.look:
        detection = _with_look(detection, pictures, networks, width, height)
    return Examination(detection, frame, features)


def _opinion(features: Features, networks: Networks) -> Opinion:
    inputs = {"candidates": features.candidates[None], "overall": features.overall[None]}
    logits = networks.judge.run(None, inputs)[0][0]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Opinion(features.rates, odds / odds.sum(axis=1, keepdims=True), [one.length for one in features.traces])


def _has_native_part(pictures: Sequence[Pixels], networks: Networks) -> bool:
    part = sharpest_part(pictures[len(pictures) // 2])
    features = part and gather(*(picture[part] for picture in pictures), histories=networks.histories)
    if not features or _opinion(features, networks).native.min() < verdict.SURE_NATIVE_PART:
        return False
    # A learned upscaler's trace is often too faint to show in a part, so its absence there says nothing.
    return not networks.look or looks_learned(pictures, networks.look) < verdict.LIKELY_LEARNED


def _with_look(found: Detection, pictures: Sequence[Pixels], networks: Networks, width: int, height: int) -> Detection:
    """Drawings can have a learned upscaler's look, so the look alone can only withhold "native"."""
    learned = looks_learned(pictures, networks.look)
    if learned >= verdict.LOOK_FOR_FINGERPRINTS:
        match = best_match(pictures[len(pictures) // 2], networks.templates)
        if match and match.factor == 2 and learned < verdict.LIKELY_LEARNED:
            # A camera's colour filter repeats every 2 pixels too, and can match such a fingerprint.
            return verdict.undetermined(verdict.LOOKS_LEARNED)
        if match:
            return verdict.upscaled(verdict.FINGERPRINT_CONFIDENCE, match.factor, match.factor, width, height)
    return verdict.with_look(found, learned)
