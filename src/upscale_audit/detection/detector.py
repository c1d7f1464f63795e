"""`detect`: a file or an array in, a verdict out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from upscale_audit.base.errors import InputError, check_flags, check_path, is_out_of_memory
from upscale_audit.detection.features import Features, gather
from upscale_audit.detection.films.files import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from upscale_audit.detection.films.files import is_film
from upscale_audit.detection.look import looks_learned
from upscale_audit.detection.verdict import TOO_LITTLE, Detection, Opinion, decide, undetermined, with_look
from upscale_audit.images.read import Grey, Pixels, Source, read_grey
from upscale_audit.images.white import check_max_value

WEIGHTS = Path(str(files("upscale_audit.detection") / "weights"))
JUDGE, LOOK = "detector.onnx", "look.onnx"


@dataclass(frozen=True)
class Examination:
    detection: Detection
    frame: Pixels
    features: Features | None


def detect(
    source: Source, *, max_value: float | None = None, weights: str | os.PathLike[str] = WEIGHTS, quick: bool = False
) -> Detection:
    """Whether an image file, a video file, a Pillow image or an array (grey or RGB) was upscaled.

    A video's answer also has `shots` and `upscaled_share`, unless `quick` asks for a few frames only.
    """
    check_flags(quick=quick)
    folder = check_path(weights, "weights")
    return examine(source, max_value=check_max_value(max_value), weights=folder, quick=quick).detection


def examine(
    source: Source,
    *,
    max_value: float | None = None,
    weights: Path = WEIGHTS,
    quick: bool = False,
    advance: Callable[[float], None] | None = None,
) -> Examination:
    judge = partial(judge_frames, networks=load_networks(weights))
    if isinstance(source, str | os.PathLike) and is_film(path := check_path(source, "image")):
        from upscale_audit.detection.films.examine import examine_film, examine_quickly

        return examine_quickly(path, judge) if quick else examine_film(path, judge, advance)
    return judge(_frames(source, max_value))


def judge_frames(frames: Sequence[Pixels], networks: tuple[Any, Any]) -> Examination:
    height, width = frames[0].shape
    features = gather(*frames)
    frame = frames[len(frames) // 2]
    judge, look = networks
    if features is None:
        return Examination(undetermined(TOO_LITTLE), frame, None)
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
    grey = read_grey(source, max_value=max_value, transparent_ok=True, stored_luma=True)
    pixels = _stretched(grey) if grey.from_dicom and grey.peak > 255 else grey.eight_bit()
    if grey.visible is not None:  # Hidden pixels never count, and flat areas say nothing.
        pixels = np.where(grey.visible, pixels, np.uint8(pixels[grey.visible].mean() if grey.visible.any() else 0))
    return [pixels]


def _stretched(grey: Grey) -> Pixels:
    """A scan often fills a thirtieth of its stored range, and rounding that to 8 bits would leave only steps."""
    above_darkest = grey.pixels - grey.pixels.min()
    return Grey(above_darkest, max(int(above_darkest.max()), 256)).eight_bit()
