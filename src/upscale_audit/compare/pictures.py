"""Reads an image's reference and each method's picture of it, and refuses those that cannot be compared."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from upscale_audit.base.errors import InputError, check_path, option
from upscale_audit.images import pair_check
from upscale_audit.images.pair_check import Loaded, common_part, load, objection
from upscale_audit.images.read import Grey, Source, read_grey

_in_memory = threading.Lock()  # A Pillow image reads its file on first use, and a caller may give one twice.


@dataclass(frozen=True)
class Pictures:
    title: str  # of the reference, for messages
    reference: Grey
    upscaled: list[Grey]
    cropped: bool
    objections: list[str]


def read(sources: Sequence[Source], whites: tuple[float | None, float | None], *, from_inputs: bool) -> Pictures:
    reference = _load(sources[0], whites[0], "the reference")
    partners = [_load(source, whites[1], f"upscaled image {n}") for n, source in enumerate(sources[1:], 1)]
    for partner in partners:
        _check_sizes(reference, partner, from_inputs)
    if from_inputs:
        first, *others = (each.picture for each in (reference, *partners))
    else:
        first, *others = common_part(reference, partners)

    objections = []
    means = _cell_means(first, first)
    for partner, picture in zip(partners, others, strict=True):
        if from_inputs or not reference.checksum:  # What a reconstruction records is its original's file.
            partner = replace(partner, made_from=None)
        other_means = _cell_means(picture, first)
        cause = pair_check.fault(first, picture, means, other_means)
        if found := objection(reference, partner, cause):
            objections.append(found)
    cropped = first.pixels.shape != reference.picture.pixels.shape
    return Pictures(str(reference.path), first, others, cropped, objections)


def _load(source: Source, white: float | None, title: str) -> Loaded:
    if isinstance(source, str | os.PathLike):
        return load(check_path(source, "image"), white, keep_colour=True)
    try:
        with _in_memory:
            return Loaded(Path(title), read_grey(source, max_value=white, keep_colour=True), "", None)
    except InputError as error:
        raise InputError(f"{title}: {error}") from None


def _check_sizes(reference: Loaded, partner: Loaded, from_inputs: bool) -> None:
    x, y = reference.picture, partner.picture
    (height, width), (new_height, new_width) = x.pixels.shape, y.pixels.shape
    larger = new_height > height and new_width > width
    # One factor gives both sides, each to within a pixel of the output.
    in_proportion = abs(new_height * width - new_width * height) < height + width
    sizes = f"{reference.path} and {partner.path}: the first is {x.size} and the second {y.size}"
    flag = option("from_inputs", True)
    if not from_inputs:
        if larger and in_proportion:
            raise InputError(f"{sizes}. Give the full-size original, or pass {flag} if this is the upscaler's input")
    elif pair_check.is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {pair_check.TURNED}")
    elif not larger:
        raise InputError(f"{sizes}, so it is no enlargement; with {flag} the first is the upscaler's small input")
    elif not in_proportion:
        raise InputError(f"{sizes}, so it was cropped, padded or stretched, and cannot be lined up with its input")


def _cell_means(picture: Grey, reference: Grey) -> pair_check.Means:
    """On the reference's grid. Whole cells of a picture of its size take OpenCV's quick way."""
    height, width = reference.pixels.shape
    cell = max(pair_check.CELL, -(-max(height, width) // pair_check.MOST_CELLS))
    rows, columns = max(1, height // cell), max(1, width // cell)
    down, across = picture.pixels.shape[0] / height, picture.pixels.shape[1] / width
    whole = picture.pixels[: round(rows * cell * down), : round(columns * cell * across)]
    means = cv2.resize(whole.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(means * (255 / picture.data_range), np.float32)
