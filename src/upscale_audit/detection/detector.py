"""`detect`: a file or an array in, a verdict out."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from upscale_audit.card.patches import crops
from upscale_audit.detection.features import Evidence, fine_detail, gather
from upscale_audit.detection.verdict import Detection, Opinion, decide, with_look
from upscale_audit.errors import InputError, check_path, is_out_of_memory
from upscale_audit.images.read import Grey, Pixels, Source, read_grey
from upscale_audit.images.white import check_max_value
from upscale_audit.resources import resource

WEIGHTS = resource("fixtures/weights/detector")
JUDGE, LOOK = "detector.onnx", "look.onnx"
LOOK_PATCHES = 24
SMALLEST_FOR_LOOK = 256 * 256  # In a smaller picture, the patches overlap too much to be a vote.
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".flv", ".wmv"}
    | {".y4m", ".mxf", ".3gp"}
)


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    evidence: Evidence | None


def detect(source: Source, *, max_value: float | None = None, weights: str | os.PathLike[str] = WEIGHTS) -> Detection:
    """Whether an image file, a video file, a Pillow image or an array (grey or RGB) was upscaled."""
    return examine(source, max_value=check_max_value(max_value), weights=check_path(weights, "weights")).detection


def examine(source: Source, *, max_value: float | None = None, weights: Path = WEIGHTS) -> Examination:
    frames = _frames(source, max_value)
    height, width = frames[-1].shape
    frames = [frame for frame in frames if frame.shape == (height, width)]  # A stream can change its size.
    evidence = gather(*frames)
    frame, (judge, look) = frames[len(frames) // 2], load_networks(weights)
    if evidence is None:
        return Examination(Detection("undetermined", 0.0), frame, None)
    detection = decide(_opinion(evidence, judge), width, height)
    if look and detection.verdict == "native":
        detection = with_look(detection, _looks_learned(frames, look))
    return Examination(detection, frame, evidence)


@cache
def load_networks(folder: Path) -> tuple[Any, Any]:
    """The second is None for weights that were trained without a learned upscaler."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The files already share the cores.

    def load(name: str) -> Any:
        return onnxruntime.InferenceSession((folder / name).read_bytes(), options, providers=["CPUExecutionProvider"])

    try:
        return load(JUDGE), load(LOOK) if (folder / LOOK).exists() else None
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        if is_out_of_memory(error):
            raise
        raise InputError(f"{folder}: is not a folder that `upscale-audit train-detector` made ({error})") from None


def _looks_learned(frames: list[Pixels], look: Any) -> float:
    rng = np.random.default_rng(0)
    patches = np.concatenate([crops(frame, LOOK_PATCHES // len(frames), rng) for frame in frames])
    if len(patches) < LOOK_PATCHES // 2 or frames[0].size < SMALLEST_FOR_LOOK:
        return 0
    return float(1 / (1 + np.exp(-look.run(None, {"input": fine_detail(patches)})[0].mean().clip(-30, 30))))


def _opinion(evidence: Evidence, judge: Any) -> Opinion:
    logits = judge.run(None, {"candidates": evidence.candidates[None], "overall": evidence.overall[None]})[0][0]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Opinion(evidence.rates, odds / odds.sum(axis=1, keepdims=True), [one.length for one in evidence.traces])


def _frames(source: Source, max_value: float | None) -> list[Pixels]:
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in VIDEO_SUFFIXES:
        from upscale_audit.detection.video import sample_frames

        return sample_frames(Path(source))
    grey = read_grey(source, max_value=max_value, transparent_ok=True, stored_luma=True)
    pixels = _stretched(grey) if grey.from_dicom and grey.peak > 255 else grey.eight_bit()
    if grey.visible is not None:  # Hidden pixels never count, and flat areas say nothing.
        pixels = np.where(grey.visible, pixels, np.uint8(pixels[grey.visible].mean() if grey.visible.any() else 0))
    return [pixels]


def _stretched(grey: Grey) -> Pixels:
    """A scan often fills a thirtieth of its stored range, and rounding that to 8 bits would leave only steps."""
    above_darkest = grey.pixels - grey.pixels.min()
    return Grey(above_darkest, max(int(above_darkest.max()), 256)).eight_bit()
