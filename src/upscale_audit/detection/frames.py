"""Judges a picture, or frames that share one size and one history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from upscale_audit.detection import verdict
from upscale_audit.detection.area import is_made_of_cells
from upscale_audit.detection.features import Features, Inputs, gather
from upscale_audit.detection.fingerprints import best_match
from upscale_audit.detection.look import looks_learned
from upscale_audit.detection.networks import Networks, logistic
from upscale_audit.detection.phases import guess, with_phases
from upscale_audit.detection.spectrum import BINNED_ROWS, GLANCE_SAMPLES
from upscale_audit.detection.tiles import REGIONS, choose_tiles
from upscale_audit.detection.verdict import Detection, Opinion
from upscale_audit.images.read import Pixels

GLANCE = REGIONS**2  # tiles, one from each region


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None
    opinion: Opinion | None = None


def judge_frames(frames: Sequence[Pixels], networks: Networks) -> Examination:
    frame = frames[len(frames) // 2]
    features = gather(*frames, samples=GLANCE_SAMPLES) if networks.phases else gather(*frames, histories=False)
    if features is None:
        return Examination(verdict.undetermined(verdict.TOO_LITTLE), frame, None)
    height, width = frame.shape
    pictures = [each[features.area] for each in frames]
    if networks.phases:
        features, opinion = _glance_or_stare(frames, features, networks)
    else:
        opinion = _opinion(features.inputs, networks.judge)
    detection = verdict.decide(opinion, width, height)
    if detection.verdict == "upscaled" and is_made_of_cells(frame[features.area]):
        detection = verdict.undetermined(verdict.CELLS)
    elif detection.verdict != "upscaled" and detection.reason != verdict.IN_PART and networks.look:
        detection = _with_look(detection, pictures, networks, width, height)
    return Examination(detection, frame, features, opinion)


def _glance_or_stare(frames: Sequence[Pixels], features: Features, networks: Networks) -> tuple[Features, Opinion]:
    """`features` are those of a glance. Only if that leaves doubt are more lines and tiles read."""
    tiles = choose_tiles([frame[features.area] for frame in frames])
    guesses = guess(networks.phases, tiles[:GLANCE])
    opinion = _opinion(with_phases(features.inputs, guesses), networks.judge)
    if len(tiles.pixels) <= GLANCE or verdict.is_clear(opinion):
        return features, opinion

    if len(frames) * frames[0].size > GLANCE_SAMPLES * BINNED_ROWS:
        features = gather(*frames) or features
    guesses += guess(networks.phases, tiles[GLANCE:])
    return features, _opinion(with_phases(features.inputs, guesses), networks.judge)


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


def _opinion(inputs: Inputs, judge: Any) -> Opinion:
    logits, *part = judge.run(None, {"candidates": inputs.candidates[None], "overall": inputs.overall[None]})
    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    in_part = float(logistic(part[0][0])) if part else 0  # The judge of 0.1.0 does not say.
    return Opinion(inputs.rates, odds / odds.sum(axis=1, keepdims=True), inputs.lengths, in_part)
