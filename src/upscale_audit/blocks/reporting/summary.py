"""Both reports' figures for one database."""

import os

from upscale_audit.base.errors import check_flags, check_path
from upscale_audit.blocks.database import Database, open_database
from upscale_audit.blocks.masking.scores import Confusion
from upscale_audit.blocks.masking.threshold import resolve_sigma_stat
from upscale_audit.blocks.queries import Row, row
from upscale_audit.blocks.reporting.names import SCORES

SECTIONS = {
    "DOI 1.18, part 1: ties in L": ("luminance/ties",),
    "DOI 1.18, part 2: what the ties hold": ("luminance/tie_content",),
    "DOI 1.18, part 3: distinct values": (
        "luminance/distinct_means",
        "luminance/distinct_sigmas",
        "luminance/black_blocks",
    ),
    "DOI 1.18, part 4: all three terms at once": ("luminance/joint_identity", "luminance/exceptions"),
    "DOI 1.20.1: sanity check": ("masking/block_count", "masking/sanity"),
    "DOI 1.20.1, Table 1: correlation": ("masking/correlations",),
    "DOI 1.20.1, Table 2: the masking classifier": ("masking/confusion",),
}
PAIR_REMARKS = {
    "n_files_unpaired": "Files left out, since they have no partner",
    "n_images_cropped": "Images compared on their common top left part, since the reconstruction is a little smaller",
    "n_images_mismatched": "MISMATCH: images admitted although their partners failed the picture check",
}


def report(
    database: str | os.PathLike[str], *, sigma_stat: float | str = "standard", tta: bool = False, partial: bool = False
) -> Row:
    """One flat dict, keyed by the result names in the reports' queries. Undefined values are None."""
    threshold = resolve_sigma_stat(sigma_stat)
    check_flags(tta=tta, partial=partial)
    with open_database(check_path(database, "database"), tta=tta, partial=partial) as opened:
        return flatten(opened, sections(opened, threshold), threshold, tta=tta)


def sections(database: Database, sigma_stat: float) -> dict[str, Row]:
    found: dict[str, Row] = {title: {} for title in SECTIONS}
    for title, queries in SECTIONS.items():
        for query in queries:
            found[title] |= row(database.connection, query, sigma_stat=sigma_stat)
        if "accuracy_pct" in found[title]:
            found[title] = _with_context(found[title])
    return found


def _with_context(confusion: Row) -> Row:
    """The constant answer comes just before the accuracy, which means nothing without it."""
    figures = confusion | Confusion.from_row(confusion).context()
    counts = {key: value for key, value in figures.items() if key not in SCORES}
    return counts | {key: figures[key] for key in SCORES}


def flatten(database: Database, found: dict[str, Row], sigma_stat: float, *, tta: bool) -> Row:
    about = {
        "sigma_stat": sigma_stat,
        "columns": "tta" if tta else "notta",
        "partial": bool(database.unfinished),
        "n_images_missing": len(database.unfinished),
    }
    return about | database.pairs | {key: value for section in found.values() for key, value in section.items()}


def pair_remarks(counts: dict[str, int | None]) -> list[str]:
    return [f"{PAIR_REMARKS[key]}: {count:,}." for key, count in counts.items() if count]


def show(value: object) -> str:
    if value is None:
        return "undefined"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.9g}" if isinstance(value, float) else str(value)
