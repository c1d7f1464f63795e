"""`detect`: a file or an array in, a verdict out."""

import os
from pathlib import Path

import numpy as np

from upscale_audit.base.errors import check_path
from upscale_audit.detection.frames import Examination, judge_frames
from upscale_audit.detection.networks import WEIGHTS, load_networks
from upscale_audit.detection.verdict import Detection
from upscale_audit.images.read import Grey, Pixels, Source, read_grey
from upscale_audit.images.white import check_max_value

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".flv", ".wmv"}
    | {".y4m", ".mxf", ".3gp"}
)


def detect(source: Source, *, max_value: float | None = None, weights: str | os.PathLike[str] = WEIGHTS) -> Detection:
    """Whether an image file, a video file, a Pillow image or an array (grey or RGB) was upscaled."""
    return examine(source, max_value=check_max_value(max_value), weights=check_path(weights, "weights")).detection


def examine(source: Source, *, max_value: float | None = None, weights: Path = WEIGHTS) -> Examination:
    frames = _frames(source, max_value)
    same_size = [frame for frame in frames if frame.shape == frames[-1].shape]  # A stream can change its size.
    return judge_frames(same_size, load_networks(weights))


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
