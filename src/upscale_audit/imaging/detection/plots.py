"""The peaks behind each verdict, drawn on a contact sheet or in a large plot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from upscale_audit.base.console import plain
from upscale_audit.base.output import Kind, page
from upscale_audit.base.pages import render
from upscale_audit.imaging.detection import tables
from upscale_audit.imaging.detection.classify import Examination
from upscale_audit.imaging.detection.features import MAX_FACTOR, MIN_FACTOR
from upscale_audit.imaging.detection.spectrum import Trace
from upscale_audit.imaging.detection.tables import Answer
from upscale_audit.imaging.images.crops import data_uri
from upscale_audit.imaging.images.write import save_picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHEET = Kind("contact sheet", page("detect"))
MAX_IMAGES = 300  # for each verdict, so that a data set's page still opens
THUMBNAIL = (300, 170)
PLOT_WIDTH, PLOT_HEIGHT = 300, 40
PLOTTED_FACTORS = (MIN_FACTOR, MAX_FACTOR)
MAX_PLOTTED_PEAK = 1000  # over the usual level
SHEET_TICKS = (1.2, 1.5, 2, 3, 4, 6, 8)

EVIDENCE_TICKS = (1.1, 1.3, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
BLOCK_FACTORS = [8 / k for k in range(1, 8)]  # where 8-pixel blocks leave peaks


@dataclass(frozen=True)
class SheetImages:
    size: str
    thumbnail: str  # a data URI
    peaks: list[str]  # for each axis, the points of an SVG line


class Sheet:
    def __init__(self) -> None:
        self._images: dict[str, SheetImages] = {}
        self._counts: Counter[str] = Counter()

    def add(self, answer: Answer, images: SheetImages) -> None:
        self._counts[answer.verdict] += 1
        if self._counts[answer.verdict] <= MAX_IMAGES:
            self._images[answer.path] = images

    def html(self, answers: Sequence[Answer]) -> str:
        groups = {verdict: [answer for answer in answers if answer.verdict == verdict] for verdict in tables.VERDICTS}
        return render(
            "imaging/detection/sheet.html",
            groups={verdict: group for verdict, group in groups.items() if group},
            totals=tables.totals(answers),
            images=self._images,
            most_images=MAX_IMAGES,
            plot_size=(PLOT_WIDTH, PLOT_HEIGHT),
            ticks=SHEET_TICKS,
            place=_place,
            plain=plain,
            tables=tables,
        )


def draw(found: Examination) -> SheetImages:
    height, width = found.frame.shape
    small = Image.fromarray(found.frame)
    small.thumbnail(THUMBNAIL)
    peaks = [_outline(trace) for trace in found.features.traces] if found.features else []
    return SheetImages(f"{width}×{height}", data_uri(small, "jpeg"), peaks)


def _place(factor: float) -> float:
    least, most = PLOTTED_FACTORS
    return round(float(PLOT_WIDTH * np.log(factor / least) / np.log(most / least)), 1)


def _outline(trace: Trace) -> str:
    """The highest peak in each column of the plot, so that no narrow one is lost."""
    strength = trace.strength
    edges = np.geomspace(*PLOTTED_FACTORS, PLOT_WIDTH + 1)[::-1]
    columns = np.maximum.reduceat(strength, np.rint(len(strength) / edges).astype(int))[:-1][::-1]
    heights = np.log(columns.clip(1, MAX_PLOTTED_PEAK)) / np.log(MAX_PLOTTED_PEAK)
    return " ".join(f"{x},{round(PLOT_HEIGHT * (1 - height))}" for x, height in enumerate(heights.tolist()))


def save_evidence(found: Examination, path: Path, file: Path | None = None) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5), dpi=110, layout="constrained")
    panels = figure.subplot_mosaic("px;py", width_ratios=(1, 2))
    detection, (height, width) = found.detection, found.frame.shape
    source = " from {}×{}".format(*(side or "?" for side in detection.source_size)) if detection.source_size else ""
    remark = detection.reason or f"confidence {detection.confidence}"
    figure.suptitle(f"{width}×{height}: {detection.verdict}{source} ({remark})", wrap=True)
    small = Image.fromarray(found.frame)
    small.thumbnail((640, 640))
    panels["p"].imshow(np.asarray(small), cmap="gray", vmin=0, vmax=255)
    panels["p"].set_axis_off()
    for axis, (name, factor) in enumerate({"x": detection.factor_x, "y": detection.factor_y}.items()):
        if found.features:
            _plot(panels[name], found.features.traces[axis], factor, ("Horizontal", "Vertical")[axis])
        else:
            panels[name].set_axis_off()
    if found.features:
        panels["y"].set_xlabel("The factor that a peak stands for. A true factor f also leaves peaks at f/2, f/3, ...")
    else:
        panels["x"].text(0.5, 0, "Too small or too flat to measure", horizontalalignment="center")
    canvas = FigureCanvasAgg(figure)
    content, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    save_picture(Image.frombytes("RGBA", size, content).convert("RGB"), path, kind="evidence", source=file)


def _plot(axes: "Axes", trace: Trace, factor: float | None, title: str) -> None:
    rates = np.arange(len(trace.peaks)) / len(trace.peaks)
    shown = (rates > 1 / MAX_FACTOR) & (rates < 1 / MIN_FACTOR)
    place = axes.get_xaxis_transform()
    axes.vlines(
        BLOCK_FACTORS, 0, 1, transform=place, colors="0.6", linestyles="dotted", label="also from 8-pixel blocks"
    )
    if factor and factor > 1:
        axes.axvline(factor, color="orange", linewidth=7, alpha=0.5, label=f"found: {factor:g}×")
    axes.loglog(1 / rates[shown], trace.strength[shown], color="#174a85", linewidth=0.8)
    top = max(1000, 5 * float(trace.strength[shown].max()))
    axes.set(title=title, ylabel="coherence over its usual level", xlim=(MIN_FACTOR, MAX_FACTOR), ylim=(1, top))
    axes.set_xticks(EVIDENCE_TICKS, [f"{tick:g}×" for tick in EVIDENCE_TICKS])
    axes.minorticks_off()
    axes.legend(loc="upper right", fontsize="small")
