"""Both reports' figures for one database."""

import os

from upscale_audit.base.errors import check_flags, check_path
from upscale_audit.imaging.blocks.database import Database, open_database
from upscale_audit.imaging.blocks.masking import Confusion, resolve_sigma_stat
from upscale_audit.imaging.blocks.queries import Row, row

SCORES = {
    "constant_accuracy_pct": "Accuracy of always giving the commoner answer, %",
    "accuracy_pct": "Accuracy of the rule, %",
    "balanced_accuracy_pct": "Balanced accuracy, %",
    "recall_masking_pct": "Masking blocks predicted masking, %",
    "recall_non_masking_pct": "Other blocks predicted not masking, %",
    "mcc": "Matthews correlation (MCC)",
}
COLUMNS = {
    "ssim": "SSIM",
    "ssim_l_notta": "Brightness term (L)",
    "ssim_c_notta": "Contrast term (C)",
    "ssim_s_notta": "Structure term (S)",
    "mu_gt": "Mean of the original",
    "sigma_gt": "σ of the original",
    "sigma_notta": "σ of the output",
}
FIGURES = SCORES | {
    "n_found": "Ties: blocks whose L is exactly 1",
    "pct_of_blocks": "Ties among blocks that are not black, %",
    "max_mu_gt": "Brightest tie's mean",
    "min_mu_gt": "Darkest tie's mean",
    "pct_trivial_ssim_eq_1": "Ties whose SSIM is 1, %",
    "pct_different_content_ssim_lt_1": "Ties whose content differs, %",
    "min_ssim_different_content": "Lowest SSIM of a tie",
    "n_total_blocks": "Blocks that are not black",
    "n_distinct_mu_gt_values": "Different means",
    "avg_blocks_per_distinct_value": "Blocks for each mean",
    "n_distinct_sigma_gt_values": "Different deviations",
    "avg_blocks_per_distinct_sigma": "Blocks for each deviation",
    "n_black": "Black blocks",
    "n_black_tied": "Black blocks that tie",
    "n_all_three_eq_1": "Blocks with L, C and S all 1",
    "n_product_eq_1": "Blocks whose SSIM is 1",
    "n_product_eq_1_but_not_all_three": "SSIM is 1, but some term is not",
    "n_all_three_but_product_not_1": "Every term is 1, but SSIM is not",
    "n_one_step_each_way": "C and S one rounding step either side of 1",
    "max_term_above_1": "Most that a term exceeds 1",
    "n_total_blocks_in_db": "All blocks",
    "n_total": "Blocks that are scored",
    "avg_abs_diff_rescaled": "Mean gap between σ and the rescaled contrast",
    "max_abs_diff_rescaled": "Largest such gap",
    "n_meaningfully_different": "Gaps above the tolerance",
    "corr_overall": "Correlation of the two deviations",
    "corr_masking_region": "The same, in masking blocks",
    "corr_non_masking": "The same, in the other blocks",
    "n_true_masking": "Masking blocks",
    "n_true_non_masking": "Other blocks",
    "true_positive": "Masking, predicted masking",
    "false_negative": "Masking, predicted not masking",
    "false_positive": "Not masking, predicted masking",
    "true_negative": "Not masking, predicted not masking",
}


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
    "n_files_unpaired": "Files left out, since they have no counterpart",
    "n_images_cropped": "Images compared on their common top left part, since the reconstruction is a little smaller",
    "n_images_mismatched": "MISMATCH: images accepted although their counterparts failed the pair check",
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
