"""`compare --html`: a comparison on one page, whose size is bounded by showing only the worst images."""

import math
from dataclasses import dataclass
from statistics import fmean

from upscale_audit.base.console import progress
from upscale_audit.base.pages import render
from upscale_audit.blocks.masking import MASKING
from upscale_audit.compare.differences import describe
from upscale_audit.compare.page_pictures import Pictures, pictures
from upscale_audit.compare.page_plots import plots
from upscale_audit.compare.pair import Settings, read_pictures
from upscale_audit.compare.regions import NOTABLE, count_notable
from upscale_audit.compare.result import Comparison, ImageResult, Method

# For the whole page, in equal shares for the methods. Every other image has a row in a table.
MOST_OVERVIEWS, MOST_CROPS = 120, 600


@dataclass(frozen=True)
class Section:
    method: Method
    ranked: list[ImageResult]
    shown: list[Pictures]  # of the first of them

    @property
    def notable(self) -> int:
        return count_notable(self.method)

    @property
    def masked_share(self) -> float | None:
        shares = [image.masked_share for image in self.ranked if image.masked_share is not None]
        return fmean(shares) if shares else None


def render_page(comparison: Comparison, settings: Settings, *, show_progress: bool = False) -> str:
    """It reads the worst images again, since a comparison holds no pixels."""
    sections = []
    with progress("Drawing", len(comparison.methods), show=show_progress) as advance:
        for number in range(len(comparison.methods)):
            sections.append(_section(comparison, number, settings))
            advance(1)
    return render(
        "compare/page.html",
        comparison=comparison,
        metrics=comparison.protocol.metrics,
        reference="input" if comparison.protocol.from_inputs else "original",
        sections=sections,
        plots=plots(comparison),
        test=describe(len(comparison.methods)),
        with_regions=settings.regions > 0,
        notable=NOTABLE,
        masking=MASKING.name,
        number=_number,
    )


def _section(comparison: Comparison, number: int, settings: Settings) -> Section:
    method = comparison.methods[number]
    ranked = method.ranked
    crops_left = MOST_CROPS // len(comparison.methods)
    shown = []
    for image in ranked[: MOST_OVERVIEWS // len(comparison.methods)]:
        if not image.regions or not crops_left:
            break
        files = comparison.files[image.image]
        reference, upscaled = read_pictures([files[0], files[1 + number]], settings)
        shown.append(pictures(reference, upscaled, image.regions[:crops_left]))
        crops_left -= len(shown[-1].crops)
    return Section(method, ranked, shown)


def _number(value: float | None, digits: int, sign: str = "") -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:{sign}.{digits}f}".replace("inf", "∞").replace("-", "−")
