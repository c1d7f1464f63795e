"""A file, a pipe or an array in, a verdict and its evidence out."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from upscale_audit.base.errors import check_path
from upscale_audit.base.extras import require_extra
from upscale_audit.detection.films.files import Pipe, is_film, is_pipe, open_pipe
from upscale_audit.detection.frames import Examination, Still, judge_frames
from upscale_audit.detection.networks import WEIGHTS, Networks, load_networks
from upscale_audit.images.read import Pixels, Source, read_grey


def examine(
    source: Source,
    *,
    max_value: float | None = None,
    weights: Path = WEIGHTS,
    quick: bool = False,
    advance: Callable[[float], None] | None = None,
) -> Examination:
    networks = load_networks(weights)
    judge = partial(judge_frames, networks=networks)
    if not isinstance(source, str | os.PathLike):
        return _examine_still(source, max_value, networks)
    path = check_path(source, "image")
    if is_pipe(path):
        with open_pipe(path) as pipe:
            if pipe.holds_film:
                return _examine_film(pipe, judge, quick, advance)
            return _examine_still(path, max_value, networks, pipe.read_all())
    if is_film(path):
        return _examine_film(path, judge, quick, advance)
    return _examine_still(path, max_value, networks)


def _examine_film(
    source: Path | Pipe,
    judge: Callable[[Sequence[Pixels]], Examination],
    quick: bool,
    advance: Callable[[float], None] | None,
) -> Examination:
    require_extra("video", f"{source}: reading a film")
    from upscale_audit.detection.films.examine import examine_film, examine_quickly

    if quick and isinstance(source, Path):  # A pipe cannot be sampled.
        return examine_quickly(source, judge)
    return examine_film(source, judge, advance)


def _examine_still(
    source: Source, max_value: float | None, networks: Networks, content: bytes | None = None
) -> Examination:
    grey = read_grey(
        source,
        max_value=max_value,
        stretch=True,
        transparent_ok=True,
        stored_luma=True,
        keep_colour=True,
        content=content,
    )
    pixels = grey.eight_bit()
    if grey.visible is not None:  # Hidden pixels never count, and flat areas say nothing.
        pixels = np.where(grey.visible, pixels, np.uint8(pixels[grey.visible].mean() if grey.visible.any() else 0))
    if grey.colour is not None and grey.visible is None:
        return judge_frames([pixels], networks, Still(grey.colour, grey.data_range))
    return judge_frames([pixels], networks, Still(pixels, 255))
