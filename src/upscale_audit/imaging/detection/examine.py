"""From a file, a pipe or an array to a verdict and its evidence, and from many files on every core."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError, check_path
from upscale_audit.base.extras import require_extra
from upscale_audit.base.parallel import stream
from upscale_audit.imaging.detection.classify import Examination, classify_frames
from upscale_audit.imaging.detection.evidence import Still
from upscale_audit.imaging.detection.files import Pipe, is_pipe, is_video, open_pipe
from upscale_audit.imaging.detection.networks import WEIGHTS, Networks, load_networks
from upscale_audit.imaging.detection.plots import SheetImages, draw, save_evidence
from upscale_audit.imaging.detection.tables import Answer
from upscale_audit.imaging.images.formats import header_pixels
from upscale_audit.imaging.images.read import Pixels, Source, read_grey


def examine(
    source: Source,
    *,
    max_value: float | None = None,
    weights: Path = WEIGHTS,
    quick: bool = False,
    advance: Callable[[float], None] | None = None,
) -> Examination:
    networks = load_networks(weights)
    classify = partial(classify_frames, networks=networks)
    if not isinstance(source, str | os.PathLike):
        return _examine_still(source, max_value, networks)
    path = check_path(source, "image")
    if is_pipe(path):
        with open_pipe(path) as pipe:
            if pipe.holds_video:
                return _examine_video(pipe, classify, quick, advance)
            return _examine_still(path, max_value, networks, pipe.read_all())
    if is_video(path):
        return _examine_video(path, classify, quick, advance)
    return _examine_still(path, max_value, networks)


def _examine_video(
    source: Path | Pipe,
    classify: Callable[[Sequence[Pixels]], Examination],
    quick: bool,
    advance: Callable[[float], None] | None,
) -> Examination:
    require_extra("video", f"{source}: reading a video")
    from upscale_audit.imaging.detection.video import examine_quickly, examine_video

    if quick and isinstance(source, Path):  # A pipe cannot be sampled.
        return examine_quickly(source, classify)
    return examine_video(source, classify, advance)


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
        return classify_frames([pixels], networks, Still(grey.colour, grey.data_range))
    return classify_frames([pixels], networks, Still(pixels, 255))


def examine_files(
    files: Mapping[Path, Path | None], max_value: float | None, weights: Path | None, *, quick: bool, for_sheet: bool
) -> Iterator[tuple[Answer, SheetImages | None]]:
    """`files` maps each input to the path for its evidence, if that is wanted."""
    cv2.setNumThreads(1)  # The files already share the cores.
    folder = weights or WEIGHTS
    load_networks(folder)  # Bad weights are one error, and not one for each file.
    drawing = threading.Lock()  # Matplotlib is not thread-safe.

    def one(path: Path, advance: Callable[[float], None] | None = None) -> tuple[Answer, SheetImages | None]:
        try:
            found = examine(path, max_value=max_value, weights=folder, quick=quick, advance=advance)
            if image := files[path]:
                with drawing:
                    save_evidence(found, image, file=path)
        except InputError as error:
            return Answer(str(path), error=str(error)), None
        return Answer(str(path), found.detection), draw(found) if for_sheet else None

    with progress("Detecting", len(files)) as advance:
        for are_videos, paths in groupby(files, lambda path: is_pipe(path) or (not quick and is_video(path))):
            if are_videos:  # One video fills the cores, and only the main thread can be interrupted.
                yield from (one(path, advance) for path in paths)
            else:
                for result in stream(one, paths, pixels=header_pixels):
                    yield result
                    advance(1)
