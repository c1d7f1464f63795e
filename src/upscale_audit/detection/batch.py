"""Examines many files on every core, in the order given."""

import threading
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import cv2

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.parallel import stream
from upscale_audit.detection.detector import examine
from upscale_audit.detection.films.files import is_film, is_pipe
from upscale_audit.detection.networks import WEIGHTS, load_networks
from upscale_audit.detection.reporting.sheet import Pictures, draw
from upscale_audit.detection.reporting.tables import Answer
from upscale_audit.images.formats import header_pixels


def examine_files(
    files: Mapping[Path, Path | None], max_value: float | None, weights: Path | None, *, quick: bool, for_sheet: bool
) -> Iterator[tuple[Answer, Pictures | None]]:
    """`files` maps each input to the path for its evidence, if that is wanted."""
    cv2.setNumThreads(1)  # The files already share the cores.
    folder = weights or WEIGHTS
    load_networks(folder)  # Bad weights are one error, and not one for each file.
    drawing = threading.Lock()  # Matplotlib is not thread-safe.

    def one(path: Path, advance: Callable[[float], None] | None = None) -> tuple[Answer, Pictures | None]:
        try:
            found = examine(path, max_value=max_value, weights=folder, quick=quick, advance=advance)
            if picture := files[path]:
                with drawing:
                    from upscale_audit.detection.picture import save_evidence

                    save_evidence(found, picture, file=path)
        except InputError as error:
            return Answer(str(path), error=str(error)), None
        return Answer(str(path), found.detection), draw(found) if for_sheet else None

    with progress("Detecting", len(files)) as advance:
        for are_films, paths in groupby(files, lambda path: is_pipe(path) or (not quick and is_film(path))):
            if are_films:  # One film fills the cores, and only the main thread can be interrupted.
                yield from (one(path, advance) for path in paths)
            else:
                for result in stream(one, paths, pixels=header_pixels):
                    yield result
                    advance(1)
