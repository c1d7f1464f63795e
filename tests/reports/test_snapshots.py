"""Pins what each query in sql/ returns on two bundled radiographs. These guard the SQL and give no verdict.

The snapshots that compare our figures with the reports' are those of test_recorded_tables.py.
"""

import pytest

from tests.support.reports.xrays import BUNDLED_SIGMA_STAT
from upscale_audit.imaging.blocks.queries import rows

# query -> the claim that it serves, and the printed figure to show beside each of its results
QUERIES = {
    "luminance/ties": ("luminance.tie-share", {"pct_of_blocks": "lowest highest"}),
    "luminance/tie_content": ("luminance.ties-mostly-differ", {"pct_different_content_ssim_lt_1": "lowest highest"}),
    "luminance/worst_ties": ("luminance.worst-block", "row col ssim_c_notta ssim_s_notta ssim"),
    "luminance/distinct_means": ("luminance.blocks-per-mean", "n_total_blocks avg_blocks_per_distinct_value"),
    "luminance/distinct_sigmas": ("luminance.blocks-per-mean", "avg_blocks_per_distinct_sigma"),
    "luminance/commonest_means": ("luminance.commonest-means", ""),
    "luminance/black_blocks": ("luminance.black-blocks-tie", ""),
    "luminance/joint_identity": ("luminance.joint-identity-counts", "n_product_eq_1"),
    "luminance/exceptions": ("luminance.exceptions-are-one-step", ""),
    "masking/block_count": ("masking.block-count", "n_total_blocks_in_db"),
    "masking/sanity": ("masking.sanity-check-zero", "avg_abs_diff_rescaled max_abs_diff_rescaled"),
    "masking/correlations": ("masking.correlations.standard", "corr_overall corr_masking_region corr_non_masking"),
    "masking/confusion": ("masking.confusion.standard", "accuracy_pct recall_masking_pct recall_non_masking_pct"),
}


def rounded(row):
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in row.items()}


@pytest.mark.parametrize(
    "query", [pytest.param(query, marks=pytest.mark.claim(claim, "guard")) for query, (claim, _) in QUERIES.items()]
)
def test_query_on_the_bundled_radiographs(check, radiographs, snapshot, query):
    found = [rounded(row) for row in rows(radiographs, query, sigma_stat=BUNDLED_SIGMA_STAT, top=3)]
    assert found == snapshot

    beside = QUERIES[query][1]
    beside = beside if isinstance(beside, dict) else {name: name for name in beside.split()}
    printed = {key: " to ".join(str(check.printed(name)) for name in names.split()) for key, names in beside.items()}
    title = f"sql/{query}.sql on two bundled radiographs restored with a bicubic kernel (no evidence on the claim)"
    check.table(title, ["result", "ours", "printed"], [[key, found[0][key], printed.get(key, "")] for key in found[0]])
