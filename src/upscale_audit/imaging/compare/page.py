"""`compare --html`: a comparison on one page, whose size is bounded by showing only the worst images."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from upscale_audit.base.console import progress
from upscale_audit.base.pages import render
from upscale_audit.imaging.blocks.masking import MASKING
from upscale_audit.imaging.compare.differences import describe
from upscale_audit.imaging.compare.metrics import Metric
from upscale_audit.imaging.compare.pair import read_pictures
from upscale_audit.imaging.compare.protocol import CompareOptions, Plane
from upscale_audit.imaging.compare.regions import NOTABLE, Views, count_notable, cut
from upscale_audit.imaging.compare.result import Comparison, ImageResult, Method, PairedDifference, Region
from upscale_audit.imaging.images.crops import MIN_RANGE, data_uri, span, stretched
from upscale_audit.imaging.images.data_range import CT_RANGE, Window
from upscale_audit.imaging.images.read import Grey

# For the whole page, in equal shares for the methods. Every other image has a row in a table.
MAX_OVERVIEWS, MAX_CROPS = 120, 600

GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples spread the dots evenly, and alike in every run.
OVERVIEW = 384  # pixels along the longer side
MIN_CROP, CONTEXT = 56, 16
MIN_FULL_COLOUR = 16  # grey levels, so that a small difference looks small
SHADES = 15  # on either side of white
DARKER, WHITE, BRIGHTER = (33, 102, 172), (255, 255, 255), (178, 24, 43)


@dataclass(frozen=True)
class RegionCrop:
    """The images are data URIs."""

    reference: str
    upscaled: str
    difference: str
    full_colour: str  # the difference that has the deepest colour, in levels of 255 or in a scan's units
    size: tuple[int, int]
    corner: tuple[int, int]  # of the region within the crop


@dataclass(frozen=True)
class Shown:
    overview: str
    size: tuple[int, int]  # of the upscaled image
    crops: list[RegionCrop]  # of the first regions


@dataclass(frozen=True)
class Strip:
    difference: PairedDifference
    values: list[float]  # one an image or a folder, without those whose PSNR is infinite


@dataclass(frozen=True)
class StripPlot:
    """One metric's pairs of methods, on one axis that includes 0. Places are percentages of its width."""

    metric: Metric
    strips: list[Strip]
    ticks: list[float]

    def at(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)

    def dots(self, strip: Strip) -> str:
        """An SVG path."""
        heights = 15 + 70 * (np.arange(len(strip.values)) * GOLDEN % 1)
        return "".join(f"M{self.at(value)} {y:.0f}h.01" for value, y in zip(strip.values, heights, strict=True))


@dataclass(frozen=True)
class Section:
    method: Method
    ranked: list[ImageResult]
    shown: list[Shown]  # of the first of them

    @property
    def notable(self) -> int:
        return count_notable(self.method)

    @property
    def masked_share(self) -> float | None:
        shares = [image.masked_share for image in self.ranked if image.masked_share is not None]
        return fmean(shares) if shares else None


def render_page(comparison: Comparison, options: CompareOptions, *, show_progress: bool = False) -> str:
    """It reads the worst images again, since a comparison holds no pixels."""
    sections = []
    with progress("Drawing", len(comparison.methods), show=show_progress) as advance:
        for number in range(len(comparison.methods)):
            sections.append(_section(comparison, number, options))
            advance(1)
    return render(
        "imaging/compare/page.html",
        comparison=comparison,
        metrics=comparison.protocol.metrics,
        reference="input" if comparison.protocol.from_inputs else "original",
        sections=sections,
        plots=_plots(comparison),
        test=describe(comparison),
        with_regions=options.regions > 0,
        notable=NOTABLE,
        masking=MASKING.name,
        number=_number,
    )


def _section(comparison: Comparison, number: int, options: CompareOptions) -> Section:
    method = comparison.methods[number]
    ranked = method.ranked
    crops_left = MAX_CROPS // len(comparison.methods)
    shown = []
    for image in ranked[: MAX_OVERVIEWS // len(comparison.methods)]:
        if not image.regions or not crops_left:
            break
        files = comparison.files[image.image]
        read = read_pictures([files[0], files[1 + number]], options, as_colour=image.y_plane)
        shown.append(_shown(read.reference, read.upscaled[0], image.regions[:crops_left]))
        crops_left -= len(shown[-1].crops)
    return Section(method, ranked, shown)


def _number(value: float | None, digits: int, sign: str = "") -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:{sign}.{digits}f}".replace("inf", "∞").replace("-", "−")


def _plots(comparison: Comparison) -> list[StripPlot]:
    found = []
    for metric in comparison.protocol.metrics:
        strips = [_strip(comparison, one) for one in comparison.differences if one.metric == metric.key]
        if strips:
            found.append(StripPlot(metric, strips, _ticks(strips, metric)))
    return found


def _strip(comparison: Comparison, difference: PairedDifference) -> Strip:
    units = {method.name: method.units for method in comparison.methods}
    pairs = zip(units[difference.first], units[difference.second], strict=True)
    values = (first.scores[difference.metric] - second.scores[difference.metric] for first, second in pairs)
    return Strip(difference, list(filter(math.isfinite, values)))


def _ticks(strips: list[Strip], metric: Metric) -> list[float]:
    least = 10.0**-metric.digits
    reached = [-least, least]
    for strip in strips:
        reached += strip.values
        reached += [end for end in (strip.difference.low, strip.difference.high) if end is not None]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(reached), max(reached))
    return [round(float(tick), 10) for tick in ticks]


def _shown(reference: Grey, upscaled: Grey, regions: list[Region]) -> Shown:
    overview = Image.fromarray(upscaled.eight_bit())
    size = overview.size
    overview.thumbnail((OVERVIEW, OVERVIEW))
    views = Views.of(reference, upscaled)
    return Shown(data_uri(overview, "jpeg"), size, [_crop(views, upscaled, region) for region in regions])


def _crop(views: Views, upscaled: Grey, region: Region) -> RegionCrop:
    """Lossless, since a codec would erase and invent detail of its own."""
    side = max(MIN_CROP, region.width + CONTEXT, region.height + CONTEXT)
    rows = span(region.y + region.height // 2, side, views.shape[0])
    columns = span(region.x + region.width // 2, side, views.shape[1])
    reference, compared = views.cut(rows, columns)
    # A scan's findings are a few of its steps deep, which is less than one level of 255.
    window = views.reference.window
    step = min(1, 255 / min(window.steps, CT_RANGE)) if window else 1
    before, after = stretched([reference, cut(upscaled, views.shape, rows, columns)], MIN_RANGE * step)
    # A shift of brightness would colour all of the crop. It is measured further out, since a haze can fill the crop.
    around = views.cut(*views.surroundings(region.x + region.width // 2, region.y + region.height // 2))
    shift = np.median(around[1] - around[0])
    difference, deepest = _coloured(compared - reference - shift, MIN_FULL_COLOUR * step)
    full_colour = _in_units(deepest, window)
    corner = (region.x - columns.start, region.y - rows.start)
    return RegionCrop(data_uri(before), data_uri(after), data_uri(difference), full_colour, before.size, corner)


def _in_units(levels: float, window: Window | None) -> str:
    if window is None:
        return f"{levels:.0f}"
    units = levels * (window.high - window.low) / 255
    figure = f"{units:.0f}" if units >= 10 else f"{units:.2g}"
    return f"{figure} {window.unit}".rstrip()


def _coloured(difference: Plane, least: float) -> tuple[Image.Image, float]:
    full_colour = max(least, float(np.abs(difference).max()))
    picture = Image.fromarray(np.rint(SHADES * (1 + difference / full_colour)).astype(np.uint8))
    palette = np.vstack([np.linspace(DARKER, WHITE, SHADES, endpoint=False), np.linspace(WHITE, BRIGHTER, SHADES + 1)])
    picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture, full_colour
