"""`detect`: a file or an array in, a verdict out."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from upscale_audit.base.errors import InputError, check_path, is_out_of_memory
from upscale_audit.detection.features import Features, gather
from upscale_audit.detection.look import looks_learned
from upscale_audit.detection.verdict import Detection, Opinion, decide, with_look
from upscale_audit.images.read import Grey, Pixels, Source, read_grey
from upscale_audit.images.white import check_max_value

WEIGHTS = Path(str(files("upscale_audit.detection") / "weights"))
JUDGE, LOOK = "detector.onnx", "look.onnx"
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".flv", ".wmv"}
    | {".y4m", ".mxf", ".3gp"}
)


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None


def detect(source: Source, *, max_value: float | None = None, weights: str | os.PathLike[str] = WEIGHTS) -> Detection:
    """Whether an image file, a video file, a Pillow image or an array (grey or RGB) was upscaled."""
    return examine(source, max_value=check_max_value(max_value), weights=check_path(weights, "weights")).detection


def examine(source: Source, *, max_value: float | None = None, weights: Path = WEIGHTS) -> Examination:
    frames = _frames(source, max_value)
    height, width = frames[-1].shape
    frames = [frame for frame in frames if frame.shape == (height, width)]  # A stream can change its size.
    features = gather(*frames)
    frame = frames[len(frames) // 2]
    judge, look = load_networks(weights)
    if features is None:
        return Examination(Detection("undetermined", 0.0), frame, None)
    detection = decide(_opinion(features, judge), width, height)
    if look and detection.verdict == "native":
        detection = with_look(detection, looks_learned(frames, look))
    return Examination(detection, frame, features)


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


def _opinion(features: Features, judge: Any) -> Opinion:
    logits = judge.run(None, {"candidates": features.candidates[None], "overall": features.overall[None]})[0][0]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return Opinion(features.rates, odds / odds.sum(axis=1, keepdims=True), [one.length for one in features.traces])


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
