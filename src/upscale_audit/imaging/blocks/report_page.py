"""`report --html`: one database on one page."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from upscale_audit.base.errors import InputError
from upscale_audit.base.pages import render
from upscale_audit.imaging.blocks.calibration import STEPS, sigma_grids
from upscale_audit.imaging.blocks.database import Database
from upscale_audit.imaging.blocks.queries import DOMAIN, Row, rows
from upscale_audit.imaging.blocks.report import COLUMNS, FIGURES, SCORES, show
from upscale_audit.imaging.blocks.store import stored_ranges
from upscale_audit.imaging.blocks.terms import SIDE
from upscale_audit.imaging.images.crops import data_uri, span, stretched
from upscale_audit.imaging.images.loading import load_pair
from upscale_audit.imaging.images.pairing import pair
from upscale_audit.imaging.images.read import Grey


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
        "The lowest SSIM away from the image's edge, one per image": rows(
            database.connection, "ours/worst_inner_blocks"
        ),
        "The lowest SSIM anywhere": rows(database.connection, "ours/worst_blocks"),
        "The lowest SSIM among blocks that kept their mean exactly (ties in L)": rows(
            database.connection, "luminance/worst_ties", top=5
        ),
    }
    listed = [block for blocks in worst.values() for block in blocks]
    return render(
        "imaging/blocks/report_page.html",
        name=database.path.name,
        remarks=remarks,
        sections=sections,
        flat={key: value for section in sections.values() for key, value in section.items()},
        worst=worst,
        crops=block_crops(database, listed, images, tta=tta) if images else {},
        plot=_plot(database, sigma_stat),
        settings=database.settings,
        domain=DOMAIN,
        names={"COLUMNS": COLUMNS, "FIGURES": FIGURES, "SCORES": SCORES},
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


CROP = 5 * SIDE


@dataclass(frozen=True)
class BlockCrop:
    pictures: list[str]  # the original and the reconstruction, as data URIs
    size: tuple[int, int]
    corner: tuple[int, int]  # of the block within them


def block_crops(
    database: Database, blocks: list[Row], folders: tuple[Path, Path], *, tta: bool
) -> dict[tuple[str, int, int], BlockCrop]:
    """By image id, row and column. Only the very files that were measured are shown."""
    if not database.settings:
        raise InputError(f"{database.path}: records no checksums, so no file can be matched to it; leave out --images")
    paired = pair(*folders).paired
    crops = {}
    for image in dict.fromkeys(block["image_id"] for block in blocks):
        if image not in paired:
            raise InputError(f"{folders[0]} and {folders[1]}: hold no pair named {image}, which the page shows")
        pictures = _measured(database, image, paired[image], tta=tta)
        for block in blocks:
            if block["image_id"] == image:
                crops[image, block["row"], block["col"]] = _crop(pictures, SIDE * block["col"], SIDE * block["row"])
    return crops


def _measured(database: Database, image: str, paths: tuple[Path, ...], *, tta: bool) -> list[Grey]:
    query = f"SELECT gt_sha256, {'tta' if tta else 'notta'}_sha256 FROM images WHERE image_id = ?"
    checksums = database.connection.execute(query, [image]).fetchall()[0]
    both = load_pair(paths, stored_ranges(database.settings))
    for loaded, checksum in zip(both, checksums, strict=True):
        if loaded.checksum != checksum:
            raise InputError(
                f"{loaded.path}: is not the file that {database.path} was built from; their checksums differ"
            )
    return [loaded.picture for loaded in both]


def _crop(pictures: list[Grey], x: int, y: int) -> BlockCrop:
    height, width = np.min([picture.pixels.shape for picture in pictures], axis=0).tolist()
    rows, columns = span(y + SIDE // 2, CROP, height), span(x + SIDE // 2, CROP, width)
    shown = stretched([picture.pixels[rows, columns] * (255 / picture.data_range) for picture in pictures])
    return BlockCrop([data_uri(picture) for picture in shown], shown[0].size, (x - columns.start, y - rows.start))
