"""`detect`: a file or an array in, a verdict out."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from upscale_audit.detection.features import Evidence, gather
from upscale_audit.detection.verdict import Detection, Opinion, decide
from upscale_audit.errors import InputError
from upscale_audit.images.read import Pixels, Source, read_grey
from upscale_audit.resources import resource

WEIGHTS = resource("fixtures/weights/detector/detector.onnx")
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".flv", ".wmv"}
    | {".y4m", ".mxf", ".3gp"}
)


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    evidence: Evidence | None


def detect(source: Source, *, max_value: float | None = None, weights: Path = WEIGHTS) -> Detection:
    """Whether an image file, a video file or an array (rows × columns, grey or RGB) was upscaled."""
    return examine(source, max_value=max_value, weights=weights).detection


def examine(source: Source, *, max_value: float | None = None, weights: Path = WEIGHTS) -> Examination:
    frames = _frames(source, max_value)
    height, width = frames[-1].shape
    frames = [frame for frame in frames if frame.shape == (height, width)]  # A stream can change its size.
    evidence = gather(*frames)
    detection = decide(_judge(evidence, weights), width, height) if evidence else Detection("undetermined", 0.0)
    return Examination(detection, frames[len(frames) // 2], evidence)


@cache
def load_judge(weights: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The files already share the cores.
    try:
        session = onnxruntime.InferenceSession(weights.read_bytes(), options, providers=["CPUExecutionProvider"])
        if [port.name for port in session.get_inputs()] == ["candidates", "overall"]:
            return session
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise InputError(f"{weights}: cannot be loaded ({error})") from None
    raise InputError(f"{weights}: was not made by `upscale-audit train-detector`")


def _judge(evidence: Evidence, weights: Path) -> Opinion:
    inputs = {"candidates": evidence.candidates[None], "overall": evidence.overall[None]}
    logits = load_judge(weights).run(None, inputs)[0][0]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Opinion(evidence.rates, odds / odds.sum(axis=1, keepdims=True), [one.length for one in evidence.traces])


def _frames(source: Source, max_value: float | None) -> list[Pixels]:
    if not isinstance(source, np.ndarray) and Path(source).suffix.lower() in VIDEO_SUFFIXES:
        from upscale_audit.detection.video import sample_frames

        return sample_frames(Path(source))
    grey = read_grey(source, max_value=max_value, transparent_ok=True)
    pixels = grey.eight_bit()
    if grey.visible is not None:  # Hidden pixels never count, and flat areas say nothing.
        pixels = np.where(grey.visible, pixels, np.uint8(pixels[grey.visible].mean() if grey.visible.any() else 0))
    return [pixels]
