"""`detect`: a file or an array in, a verdict out."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from upscale_audit.base.errors import check_flags, check_path
from upscale_audit.detection.films.files import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from upscale_audit.detection.films.files import is_film
from upscale_audit.detection.frames import Examination, judge_frames
from upscale_audit.detection.networks import WEIGHTS, load_networks
from upscale_audit.detection.verdict import Detection
from upscale_audit.images.read import Grey, Pixels, Source, read_grey
from upscale_audit.images.white import check_max_value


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
