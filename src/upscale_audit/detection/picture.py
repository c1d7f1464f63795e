"""A picture of the peaks behind a verdict."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from upscale_audit.detection.features import MILDEST_FACTOR, UTMOST_FACTOR
from upscale_audit.detection.frames import Examination
from upscale_audit.detection.spectrum import Trace
from upscale_audit.images.write import save_picture

TICKS = (1.1, 1.3, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
BLOCK_FACTORS = [8 / k for k in range(1, 8)]  # where 8-pixel blocks leave peaks


def save_evidence(found: Examination, path: Path, file: Path | None = None) -> None:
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


def _plot(axes: Axes, trace: Trace, factor: float | None, title: str) -> None:
    rates = np.arange(len(trace.peaks)) / len(trace.peaks)
    shown = (rates > 1 / UTMOST_FACTOR) & (rates < 1 / MILDEST_FACTOR)
    place = axes.get_xaxis_transform()
    axes.vlines(
        BLOCK_FACTORS, 0, 1, transform=place, colors="0.6", linestyles="dotted", label="also from 8-pixel blocks"
    )
    if factor and factor > 1:
        axes.axvline(factor, color="orange", linewidth=7, alpha=0.5, label=f"found: {factor:g}×")
    axes.loglog(1 / rates[shown], trace.strength[shown], color="#174a85", linewidth=0.8)
    top = max(1000, 5 * float(trace.strength[shown].max()))
    axes.set(title=title, ylabel="coherence over its usual level", xlim=(MILDEST_FACTOR, UTMOST_FACTOR), ylim=(1, top))
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.minorticks_off()
    axes.legend(loc="upper right", fontsize="small")
