"""`compare`: pairs the images, scores them on every core, and gathers the table."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from statistics import fmean, median
from typing import get_args

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError, check_flags, option
from upscale_audit.base.extras import require_extra
from upscale_audit.base.parallel import stream
from upscale_audit.base.workers import in_a_worker
from upscale_audit.imaging.compare.differences import differences, folder_differences
from upscale_audit.imaging.compare.protocol import CHANNELS, Channel, CompareOptions, GreyRgb, Protocol
from upscale_audit.imaging.compare.result import Comparison, ImageResult, Method, Scored
from upscale_audit.imaging.compare.sides import Matched, Side, method_names, sort_into_images
from upscale_audit.imaging.images.data_range import Limits, MaxValues, Ranges, Window
from upscale_audit.imaging.images.folders import listing
from upscale_audit.imaging.images.formats import header_pixels
from upscale_audit.imaging.images.pairing import Pairing
from upscale_audit.imaging.images.range_check import RangeCheck
from upscale_audit.imaging.images.read import Source
from upscale_audit.imaging.images.usage import Usage

# An upscaler may move one image's edges by chance. So a lesser shift counts only where most images share it.
SURE_SHIFT, SURE_SHARE = 0.75, 0.25  # in pixels, and of the squared error
SAME_SHIFT = 0.5  # pixels
MIN_SHIFTED = 3  # images


@dataclass(frozen=True)
class Measured:
    """One image, for all methods."""

    image: str
    results: list[ImageResult]
    as_colour: bool  # how it was scored
    grey_as_colour: bool
    grey_rgb_as_grey: bool  # saved as RGB, and scored as grey
    data_range: int
    window: Window | None  # None unless the reference has units
    clipped: int
    cropped: bool
    mismatched: bool
    usage: Usage | None  # of the reference's data range, which the caller tests


def compare(
    reference: Side,
    *upscaled: Side,
    names: Sequence[str] | None = None,
    from_inputs: bool = False,
    shave: int = 0,
    channel: Channel = "luma",
    grey_rgb: GreyRgb = "auto",
    regions: int = 0,
    max_value: MaxValues = None,
    window: Limits = None,
    allow_mismatch: bool = False,
    partial: bool = False,
    show_progress: bool = False,
) -> Comparison:
    """PSNR and SSIM of each method in `upscaled`, and the paired differences between the methods.

    Each side is a folder or a pattern; or an image or a list of images, as paths, arrays or Pillow images.
    With `from_inputs`, `reference` holds the small inputs, and the scores are `lr_psnr` and `lr_ssim`.
    `grey_rgb` says whether a grey image that was saved as RGB is scored as grey, as colour, or as its folder is.
    `window` is the range of scans, as (low, high) in their units.
    An image that cannot be used, or that a method has no output for, is an error. With `partial`, it is left out of
    every method and named in `problems`.
    """
    check_flags(from_inputs=from_inputs, allow_mismatch=allow_mismatch, partial=partial, show_progress=show_progress)
    _check_choice(channel, "channel", list(CHANNELS))
    _check_choice(grey_rgb, "grey_rgb", get_args(GreyRgb))
    protocol = Protocol(channel, _count(shave, "shave"), bool(from_inputs), grey_rgb)
    options = CompareOptions(protocol, _count(regions, "regions"), Ranges.checked(max_value, window), allow_mismatch)
    comparison = compare_files(reference, upscaled, options, names=names, show_progress=show_progress)
    if comparison.problems and not partial:
        advice = f"Pass {option('partial', True)} to score the rest"
        raise InputError(f"{listing('some images cannot be compared', comparison.problems)}\n{advice}")
    return comparison


def compare_files(
    reference: Side,
    upscaled: Sequence[Side],
    options: CompareOptions,
    *,
    names: Sequence[str] | None = None,
    show_progress: bool = False,
) -> Comparison:
    require_extra("images", "compare")
    if not upscaled:
        raise InputError("give the upscaled images of at least one method after the reference")
    names = method_names(upscaled, names)
    found = sort_into_images([reference, *upscaled])
    pairing = found.pairing
    if show_progress:
        for remark in pairing.remarks:
            warn(remark)

    range_check = RangeCheck((sources[0] for sources in found.images.values()), options.ranges)
    measure_all = functools.partial(_measure_all, found, options, range_check)
    rows, problems = measure_all(list(found.images), show_progress=show_progress)
    if not rows:
        raise InputError(problems[0] if len(problems) == 1 else listing("no image can be compared", problems))
    if options.protocol.grey_rgb == "auto":  # Only now is it known which folders are in colour.
        again, more_problems = measure_all(_grey_among_colour(rows.values()), as_colour=True)
        rows |= again
        problems += more_problems
    return _gather(rows, problems, pairing, names, options.protocol)


def _gather(
    rows: dict[str, Measured], problems: list[str], pairing: Pairing, names: Sequence[str], protocol: Protocol
) -> Comparison:
    measured = rows.values()
    folders = _by_folder(measured)
    protocol = replace(protocol, grey_as_colour=sum(row.grey_as_colour for row in measured), folders=len(folders))
    methods = [_method(name, number, folders, list(rows)) for number, name in enumerate(names)]
    return Comparison(
        protocol,
        methods,
        differences(methods, protocol),
        files={image: pairing.paired[image] for image in rows if image in pairing.paired},
        problems=pairing.lacking + problems,
        unpaired=pairing.unpaired,
        cropped=[row.image for row in measured if row.cropped],
        mismatched=[row.image for row in measured if row.mismatched],
        left_out=pairing.left_out.passed_over + pairing.left_out.ours,
        rules=pairing.rules,
        from_colour=sum(row.as_colour for row in measured),
        grey_rgb_as_grey=sum(row.grey_rgb_as_grey for row in measured),
        deep_ranges=_deep_ranges(measured),
        windows=_windows(measured),
        clipped_pixels=sum(row.clipped for row in measured),
        folder_differences=folder_differences(methods, protocol),
    )


def _measure_all(
    found: Matched,
    options: CompareOptions,
    range_check: RangeCheck,
    images: list[str],
    *,
    as_colour: bool = False,
    show_progress: bool = False,
) -> tuple[dict[str, Measured], list[str]]:
    """The images that could be used, and what is wrong with each of the others."""
    files = found.pairing.paired

    in_worker = in_a_worker(functools.partial(_measure, options=options, as_colour=as_colour))

    def measure(image: str) -> Measured:
        """Score an image in a worker, and test its range here, where the whole set is known."""
        sources = found.images[image]
        original = sources[0]
        name = original if isinstance(original, str | PathLike) else "the reference"
        try:
            row = in_worker((image, sources))
        except InputError:
            range_check.check(name, range_check.usage_of(original))  # A wrong range is the cause to report.
            raise
        range_check.check(name, row.usage)
        return row

    def attempt(image: str) -> Measured | str:
        try:
            return measure(image)
        except InputError as error:
            return str(error) if image in files or len(found.images) == 1 else f"image {image}: {error}"

    def pixels(image: str) -> int:
        return sum(map(header_pixels, files.get(image, ())))

    rows, problems = {}, []
    with progress("Comparing", len(images), show=show_progress) as advance:
        for result in stream(attempt, images, pixels=pixels):
            if isinstance(result, Measured):
                rows[result.image] = result
            else:
                problems.append(result)
            advance(1)
    return rows, problems


def _measure(job: tuple[str, Sequence[Source]], options: CompareOptions, as_colour: bool) -> Measured:
    from upscale_audit.imaging.compare.pair import compare_pair, read_pictures  # They need the `images` extra.

    image, sources = job
    read = read_pictures(sources, options, as_colour=as_colour)
    if read.objections and not options.allow_mismatch:
        raise InputError(read.objections[0])
    reference = read.reference
    try:
        results = [compare_pair(image, reference, picture, options) for picture in read.upscaled]
    except InputError as error:
        raise InputError(f"{read.title}: {error}") from None
    clipped = sum(picture.clipped for picture in (reference, *read.upscaled))
    window = reference.window
    if window and window.is_stored_range and not options.ranges.window and not clipped:
        window = None  # It says no more than the data range does.
    return Measured(
        image,
        [replace(result, y_plane=is_y) for result, is_y in zip(results, read.y_planes, strict=True)],
        as_colour=reference.from_colour,
        grey_as_colour=read.grey_as_colour,
        grey_rgb_as_grey=reference.saved_as_rgb and not reference.from_colour,
        data_range=reference.data_range,
        window=window,
        clipped=clipped,
        cropped=read.cropped,
        mismatched=bool(read.objections),
        usage=reference.usage,
    )


def _deep_ranges(rows: Iterable[Measured]) -> list[int]:
    return sorted({row.data_range for row in rows if row.data_range > 255 and not row.window})


def _windows(rows: Iterable[Measured]) -> list[Window]:
    return list(dict.fromkeys(row.window for row in rows if row.window))


def _by_folder(rows: Iterable[Measured]) -> dict[str, list[Measured]]:
    folders = defaultdict(list)
    for row in rows:
        folders[row.image.rpartition("/")[0] or "."].append(row)
    return {folder: folders[folder] for folder in sorted(folders, key=_natural_order)}


def _natural_order(name: str) -> str:
    """Set5 comes before Set14."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _grey_among_colour(rows: Iterable[Measured]) -> list[str]:
    """The field's scripts go by a file's channels, so Set14's published rows take its grey image for colour."""
    images = []
    for folder in _by_folder(rows).values():
        if 2 * sum(row.as_colour for row in folder) > len(folder):
            images += [row.image for row in folder if row.grey_rgb_as_grey]
    return images


def _method(name: str, number: int, folders: dict[str, list[Measured]], order: list[str]) -> Method:
    results = {folder: [row.results[number] for row in rows] for folder, rows in folders.items()}
    everything = [image for images in results.values() for image in images]
    shifted = set[str]().union(*map(_shifted, [everything, *results.values()]))
    by_name = {one.image: one if one.image in shifted else replace(one, shift=None) for one in everything}
    parts = {
        folder: Method(_means(images), name, [by_name[one.image] for one in images])
        for folder, images in results.items()
    }
    if len(parts) == 1:
        return parts.popitem()[1]
    return Method(_means(list(parts.values())), name, [by_name[image] for image in order], parts)


def _shifted(images: list[ImageResult]) -> set[str]:
    shifts = {one.image: one.shift for one in images if one.shift}
    sure = {image for image, shift in shifts.items() if shift.size >= SURE_SHIFT and shift.share >= SURE_SHARE}
    if not shifts:
        return sure
    usual = median(shift.right for shift in shifts.values()), median(shift.down for shift in shifts.values())
    alike = {image for image, shift in shifts.items() if math.dist((shift.right, shift.down), usual) <= SAME_SHIFT}
    return sure | alike if len(alike) >= MIN_SHIFTED and 2 * len(alike) > len(images) else sure


def _means(units: Sequence[Scored]) -> dict[str, float]:
    return {key: fmean(unit.scores[key] for unit in units) for key in units[0].scores}


def _check_choice(value: object, name: str, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option(name)} must be one of {', '.join(choices)}, not {value!r}")


def _count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{option(name)} must be a whole number from 0, not {value!r}")
    return int(value)
