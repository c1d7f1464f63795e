"""One image: its reference and each method's image of it, from the files to the scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from upscale_audit.base.errors import InputError, option
from upscale_audit.imaging.blocks.masking import masked_share
from upscale_audit.imaging.compare.metrics import WINDOW, PlanePairs
from upscale_audit.imaging.compare.protocol import CompareOptions, Protocol, from_y_plane, planes, reduced
from upscale_audit.imaging.compare.regions import find_regions
from upscale_audit.imaging.compare.result import ImageResult
from upscale_audit.imaging.images import alignment, likeness, loading, pair_check
from upscale_audit.imaging.images.likeness import Means
from upscale_audit.imaging.images.loading import Loaded
from upscale_audit.imaging.images.read import Grey, Source


@dataclass(frozen=True)
class Aligned:
    """A reference and its outputs, cut to the part that all show. With `from_inputs`, the reference is the smaller."""

    title: str  # of the reference, for messages
    reference: Grey
    upscaled: list[Grey]
    y_planes: list[bool]  # for each of those, whether its file held the Y plane alone
    cropped: bool
    grey_as_colour: bool
    objections: list[str]


def read_pictures(sources: Sequence[Source], options: CompareOptions, *, as_colour: bool = False) -> Aligned:
    """Read and align one image's files. `as_colour` scores a grey reference as colour. The caller tests its range."""
    from_inputs = options.protocol.from_inputs
    reference, *counterparts = loading.load_pair(sources, options.ranges, keep_colour=True)
    _check_not_all_clipped(reference)
    for counterpart in counterparts:
        _check_sizes(reference, counterpart, from_inputs)
    if from_inputs:
        first, *others = (each.picture for each in (reference, *counterparts))
    else:
        first, *others = alignment.common_part(reference, counterparts)
    grey_as_colour = not first.from_colour and (as_colour or options.protocol.takes_as_colour(first))
    if grey_as_colour:
        first = replace(first, from_colour=True)

    objections, y_planes = [], []
    x = _cell_means(first, first)
    for counterpart, picture in zip(counterparts, others, strict=True):
        if from_inputs or not reference.content:  # What a reconstruction records is its original's file.
            counterpart = replace(counterpart, made_from=None)
        y = _cell_means(picture, first)
        cause = pair_check.fault(reference, counterpart, x, y, options.ranges)
        if found := pair_check.objection(reference, counterpart, cause):
            objections.append(found)
        y_planes.append(pair_check.is_y_plane(first, picture, x, y))
        if y_planes[-1] and options.protocol.channel == "rgb":
            raise InputError(f"{counterpart.path}: holds the Y plane alone, so it has no R, G and B to score")
    upscaled = [from_y_plane(picture) if is_y else picture for picture, is_y in zip(others, y_planes, strict=True)]
    cropped = first.pixels.shape != reference.picture.pixels.shape
    return Aligned(str(reference.path), first, upscaled, y_planes, cropped, grey_as_colour, objections)


def compare_pair(image: str, reference: Grey, upscaled: Grey, options: CompareOptions) -> ImageResult:
    """Both images are unshaved, and each has its own data range."""
    protocol = options.protocol
    scored = reduced(upscaled, reference) if protocol.from_inputs else upscaled
    result = ImageResult(
        _scores(reference, scored, protocol),
        image,
        shift=alignment.shift(reference, scored),
        swapped=pair_check.has_red_and_blue_swapped(reference, scored),
    )
    if not options.regions:
        return result
    regions = find_regions(reference, upscaled, options.regions, shave=protocol.shave)
    masked = None if protocol.from_inputs else masked_share(reference, upscaled)
    return replace(result, regions=regions, masked_share=masked)


def _scores(reference: Grey, upscaled: Grey, protocol: Protocol) -> dict[str, float]:
    height, width = (side - 2 * protocol.shave for side in reference.pixels.shape)
    if min(height, width) < WINDOW:
        shaved = f", less {protocol.shave} px at each edge," if protocol.shave else ""
        raise InputError(f"{reference.size}{shaved} is smaller than SSIM's {WINDOW}×{WINDOW} window")
    inner = slice(protocol.shave, protocol.shave + height), slice(protocol.shave, protocol.shave + width)

    @cache
    def shaved_planes(rounded: bool) -> tuple[PlanePairs, int]:
        whole, data_range = planes(reference, upscaled, protocol.channel, rounded=rounded)
        return [(x[inner], y[inner]) for x, y in whole], data_range

    return {metric.key: metric.measure(*shaved_planes(metric.rounded_luma)) for metric in protocol.metrics}


def _check_not_all_clipped(reference: Loaded) -> None:
    """Refuse an image with nothing left inside its range, which any output would match exactly."""
    picture = reference.picture
    if picture.clipped and picture.pixels.min() == picture.pixels.max():
        raise InputError(f"{reference.path}: has nothing to score within {picture.window}; widen {option('window')}")


def _check_sizes(reference: Loaded, counterpart: Loaded, from_inputs: bool) -> None:
    x, y = reference.picture, counterpart.picture
    (height, width), (new_height, new_width) = x.pixels.shape, y.pixels.shape
    larger = new_height > height and new_width > width
    # One factor gives both sides, each to within a pixel of the output.
    in_proportion = abs(new_height * width - new_width * height) < height + width
    sizes = f"{reference.path} and {counterpart.path}: the first is {x.size} and the second {y.size}"
    flag = option("from_inputs", True)
    if not from_inputs:
        if larger and in_proportion:
            raise InputError(f"{sizes}. Give the full-size original, or pass {flag} if this is the upscaler's input")
    elif likeness.is_on_its_side(x, y):
        raise InputError(f"{sizes}, so it {likeness.TURNED}")
    elif not larger:
        raise InputError(f"{sizes}, so it is not an enlargement; with {flag} the first is the upscaler's small input")
    elif not in_proportion:
        raise InputError(f"{sizes}, so it was cropped, padded or stretched, and cannot be lined up with its input")


def _cell_means(picture: Grey, reference: Grey) -> Means:
    """On the reference's grid. Whole cells of an image of its size take OpenCV's quick way."""
    height, width = reference.pixels.shape
    cell = max(likeness.CELL, -(-max(height, width) // likeness.MAX_CELLS))
    rows, columns = max(1, height // cell), max(1, width // cell)
    down, across = picture.pixels.shape[0] / height, picture.pixels.shape[1] / width
    whole = picture.pixels[: round(rows * cell * down), : round(columns * cell * across)]
    means = cv2.resize(whole.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(means * (255 / picture.data_range), np.float32)
