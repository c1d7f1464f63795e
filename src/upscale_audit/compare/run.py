"""`compare`: pairs the images, scores them on every core, and gathers the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from statistics import fmean

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError, check_flags, option
from upscale_audit.base.parallel import stream
from upscale_audit.compare import pictures
from upscale_audit.compare.differences import differences
from upscale_audit.compare.pair import Settings, compare_pair
from upscale_audit.compare.protocol import CHANNELS, Channel, Protocol
from upscale_audit.compare.result import Comparison, ImageResult, Method
from upscale_audit.compare.sides import Side, method_names, sort_into_images
from upscale_audit.images.data_range import MaxValues, check_max_values
from upscale_audit.images.folders import listing
from upscale_audit.images.formats import header_pixels
from upscale_audit.images.read import Source


@dataclass(frozen=True)
class Row:
    image: str
    results: list[ImageResult]  # one for each method
    from_colour: bool
    white: int
    cropped: bool
    mismatched: bool


def compare(
    reference: Side,
    *upscaled: Side,
    names: Sequence[str] | None = None,
    from_inputs: bool = False,
    shave: int = 0,
    channel: Channel = "luma",
    regions: int = 0,
    max_value: MaxValues = None,
    allow_mismatch: bool = False,
    partial: bool = False,
    show_progress: bool = False,
) -> Comparison:
    """PSNR and SSIM of each method in `upscaled`, and the paired differences between the methods.

    Each side is a folder or a pattern; or an image or a list of images, as paths, arrays or Pillow images.
    With `from_inputs`, `reference` holds the small inputs, and the scores are `lr_psnr` and `lr_ssim`.
    An image that cannot be used is an error. With `partial`, it is left out of every method and named in `problems`.
    """
    check_flags(from_inputs=from_inputs, allow_mismatch=allow_mismatch, partial=partial, show_progress=show_progress)
    if not isinstance(channel, str) or channel not in CHANNELS:
        raise InputError(f"{option('channel')} must be one of {', '.join(CHANNELS)}, not {channel!r}")
    protocol = Protocol(channel, _count(shave, "shave"), bool(from_inputs))
    settings = Settings(protocol, _count(regions, "regions"), check_max_values(max_value), allow_mismatch)
    comparison = compare_files(reference, upscaled, settings, names=names, show_progress=show_progress)
    if comparison.problems and not partial:
        advice = f"Pass {option('partial', True)} to score the rest"
        raise InputError(f"{listing('some images cannot be compared', comparison.problems)}\n{advice}")
    return comparison


def compare_files(
    reference: Side,
    upscaled: Sequence[Side],
    settings: Settings,
    *,
    names: Sequence[str] | None = None,
    show_progress: bool = False,
) -> Comparison:
    if not upscaled:
        raise InputError("give the upscaled images of at least one method after the reference")
    names = method_names(upscaled, names)
    found = sort_into_images([reference, *upscaled])
    pairing = found.pairing
    if show_progress:
        for remark in pairing.remarks:
            warn(remark)

    def attempt(image: str) -> Row | str:
        try:
            return _row(image, found.images[image], settings)
        except InputError as error:
            return str(error) if image in pairing.paired or len(found.images) == 1 else f"image {image}: {error}"

    def pixels(image: str) -> int:
        return sum(map(header_pixels, pairing.paired.get(image, ())))

    rows, problems = [], []
    with progress("Comparing", len(found.images), show=show_progress) as advance:
        for result in stream(attempt, found.images, pixels=pixels):
            if isinstance(result, Row):
                rows.append(result)
            else:
                problems.append(result)
            advance(1)
    if not rows:
        raise InputError(problems[0] if len(problems) == 1 else listing("no image can be compared", problems))

    methods = [_method(name, [row.results[number] for row in rows]) for number, name in enumerate(names)]
    return Comparison(
        settings.protocol,
        methods,
        differences(methods, settings.protocol),
        files={row.image: pairing.paired[row.image] for row in rows if row.image in pairing.paired},
        problems=problems,
        unpaired=pairing.unpaired,
        cropped=[row.image for row in rows if row.cropped],
        mismatched=[row.image for row in rows if row.mismatched],
        left_out=pairing.left_out.passed_over + pairing.left_out.ours,
        rules=pairing.rules,
        from_colour=sum(row.from_colour for row in rows),
        deep_whites=sorted({row.white for row in rows if row.white > 255}),
    )


def _row(image: str, sources: Sequence[Source], settings: Settings) -> Row:
    read = pictures.read(sources, settings.whites, from_inputs=settings.protocol.from_inputs)
    if read.objections and not settings.allow_mismatch:
        raise InputError(read.objections[0])
    try:
        results = [compare_pair(image, read.reference, picture, settings) for picture in read.upscaled]
    except InputError as error:
        raise InputError(f"{read.title}: {error}") from None
    return Row(
        image, results, read.reference.from_colour, read.reference.data_range, read.cropped, bool(read.objections)
    )


def _method(name: str, images: list[ImageResult]) -> Method:
    return Method({key: fmean(image.scores[key] for image in images) for key in images[0].scores}, name, images)


def _count(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{option(name)} must be a whole number from 0, not {value!r}")
    return int(value)
