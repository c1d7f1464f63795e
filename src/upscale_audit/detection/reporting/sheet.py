"""The contact sheet: one page with each file's picture and peaks, and each film's timeline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from upscale_audit.base.console import plain
from upscale_audit.base.output import Kind, page
from upscale_audit.base.pages import render
from upscale_audit.detection.frames import Examination
from upscale_audit.detection.reporting import tables
from upscale_audit.detection.reporting.tables import Answer
from upscale_audit.detection.spectrum import Trace
from upscale_audit.images.crops import data_uri

SHEET = Kind("contact sheet", page("detect"))
MOST_PICTURES = 300  # for each verdict, so that a data set's page still opens
THUMBNAIL = (300, 170)
PLOT_WIDTH, PLOT_HEIGHT = 300, 40
PLOTTED_FACTORS = (1.08, 10.5)
TALLEST_PEAK = 1000  # over the usual level
TICKS = (1.2, 1.5, 2, 3, 4, 6, 8)


@dataclass(frozen=True)
class Pictures:
    size: str
    thumbnail: str  # a data URI
    peaks: list[str]  # for each axis, the points of an SVG line


class Sheet:
    def __init__(self) -> None:
        self._pictures: dict[str, Pictures] = {}
        self._counts: Counter[str] = Counter()

    def add(self, answer: Answer, pictures: Pictures) -> None:
        self._counts[answer.verdict] += 1
        if self._counts[answer.verdict] <= MOST_PICTURES:
            self._pictures[answer.path] = pictures

    def html(self, answers: Sequence[Answer]) -> str:
        groups = {verdict: [answer for answer in answers if answer.verdict == verdict] for verdict in tables.VERDICTS}
        return render(
            "detection/reporting/sheet.html",
            groups={verdict: group for verdict, group in groups.items() if group},
            totals=tables.totals(answers),
            pictures=self._pictures,
            most_pictures=MOST_PICTURES,
            plot_size=(PLOT_WIDTH, PLOT_HEIGHT),
            ticks=TICKS,
            place=_place,
            plain=plain,
            tables=tables,
        )


def draw(found: Examination) -> Pictures:
    height, width = found.frame.shape
    small = Image.fromarray(found.frame)
    small.thumbnail(THUMBNAIL)
    peaks = [_outline(trace) for trace in found.features.traces] if found.features else []
    return Pictures(f"{width}×{height}", data_uri(small, "jpeg"), peaks)


def _place(factor: float) -> float:
    least, most = PLOTTED_FACTORS
    return round(float(PLOT_WIDTH * np.log(factor / least) / np.log(most / least)), 1)


def _outline(trace: Trace) -> str:
    """The highest peak in each column of the plot, so that no narrow one is lost."""
    strength = trace.strength
    edges = np.geomspace(*PLOTTED_FACTORS, PLOT_WIDTH + 1)[::-1]
    columns = np.maximum.reduceat(strength, np.rint(len(strength) / edges).astype(int))[:-1][::-1]
    heights = np.log(columns.clip(1, TALLEST_PEAK)) / np.log(TALLEST_PEAK)
    return " ".join(f"{x},{round(PLOT_HEIGHT * (1 - height))}" for x, height in enumerate(heights.tolist()))
