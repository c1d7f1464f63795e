"""`report --html`: one database on one page."""

import base64
import io
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from upscale_audit.base.pages import render
from upscale_audit.blocks.database import Database
from upscale_audit.blocks.masking.calibration import STEPS, sigma_grids
from upscale_audit.blocks.queries import DOMAIN, Row, rows
from upscale_audit.blocks.reporting import names
from upscale_audit.blocks.reporting.crops import block_crops
from upscale_audit.blocks.reporting.summary import show


def render_page(
    database: Database,
    sections: dict[str, Row],
    sigma_stat: float,
    remarks: list[str],
    *,
    images: tuple[Path, Path] | None = None,
    tta: bool = False,
) -> str:
    """`images` are the folders that the database was built from. With them, the worst blocks are shown."""
    worst = {
        "The lowest SSIM away from the frame's edge, one an image": rows(
            database.connection, "ours/worst_inner_blocks"
        ),
        "The lowest SSIM anywhere": rows(database.connection, "ours/worst_blocks"),
        "The lowest SSIM among blocks that kept their mean exactly (ties in L)": rows(
            database.connection, "luminance/worst_ties", top=5
        ),
    }
    listed = [block for blocks in worst.values() for block in blocks]
    return render(
        "blocks/reporting/report.html",
        name=database.path.name,
        remarks=remarks,
        sections=sections,
        flat={key: value for section in sections.values() for key, value in section.items()},
        worst=worst,
        crops=block_crops(database, listed, images, tta=tta) if images else {},
        plot=_plot(database, sigma_stat),
        settings=database.settings,
        domain=DOMAIN,
        names=names,
        show=show,
    )


def _plot(database: Database, sigma_stat: float) -> str:
    counts = sigma_grids(database.connection, []).sum(axis=0)
    reach = 1.05 * max(np.argwhere(counts).max(initial=0) / STEPS, sigma_stat, DOMAIN)
    figure = Figure(figsize=(5.6, 4.7), layout="constrained")
    axes = figure.subplots()
    edges = np.arange(-1, len(counts)) / STEPS
    cells = axes.pcolormesh(edges, edges, np.ma.masked_equal(counts.T, 0), norm=LogNorm(1, max(10, counts.max())))
    figure.colorbar(cells, label="blocks")
    axes.plot([0, reach], [0, reach], color="0.6", linewidth=0.8, label="equal")
    axes.axvline(sigma_stat, color="crimson", linewidth=1, label=f"σ_stat = {sigma_stat:g}")
    axes.axhline(sigma_stat, color="crimson", linewidth=1)
    axes.axvspan(DOMAIN, reach, color="0.5", alpha=0.12, linewidth=0, label="not scored")
    axes.set(
        xlim=(edges[0], reach), ylim=(edges[0], reach), xlabel="σ of the original", ylabel="σ of the reconstruction"
    )
    axes.legend(loc="upper left")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return base64.b64encode(picture.getvalue()).decode()
