"""DOI 1.18, measured again on independent X-rays."""

import numpy as np
import pytest

from upscale_audit.claims.sampling import Share, bootstrap
from upscale_audit.evidence import pixels
from upscale_audit.evidence.oracle import MEANS, VARIANCES, float_blocks
from upscale_audit.models import MODELS, TITLES

claim = pytest.mark.claim
NEAR_BLACK = 25  # the darkest tenth of the grey levels; the report gives no bound


def check_range(check, xrays, figure, query, key, most_for):
    """Each model lies in the printed range, and one of them leads on the images that all share."""
    lowest, highest = check.printed("lowest"), check.printed("highest")
    corpora = xrays.all_four(check)
    for model, corpus in corpora.items():
        estimate = getattr(corpus.per_image(), figure).estimate()
        assert corpus.row(query)[key] == (pytest.approx(estimate.value, abs=1e-4) if estimate.units else None)
        check.within(
            f"{TITLES[model]}, %", estimate, float(lowest.low), float(highest.high), f"printed {lowest} to {highest}"
        )
    if len(corpora) == len(MODELS):
        shared = list(set.intersection(*(set(corpus.pairs) for corpus in corpora.values())))
        shares = {model: getattr(corpus.per_image().only(shared), figure) for model, corpus in corpora.items()}
        leader = shares.pop(most_for)
        for model, share in shares.items():
            check.positive(f"{TITLES[most_for]} minus {TITLES[model]}, points", (leader - share).estimate())


@claim("luminance.tie-share", "independent")
def test_share_of_ties(check, xrays):
    check_range(check, xrays, "ties_pct", "luminance/ties", "pct_of_blocks", most_for="swinir")


@claim("luminance.ties-mostly-differ", "independent")
def test_share_of_ties_that_differ(check, xrays):
    query, key = "luminance/tie_content", "pct_different_content_ssim_lt_1"
    check_range(check, xrays, "ties_that_differ_pct", query, key, most_for="high-fidelity")


@claim("luminance.lowest-ssim-by-model", "independent")
def test_lowest_ssim_among_ties(check, xrays):
    for model, corpus in xrays.all_four(check).items():
        lowest = corpus.row("luminance/tie_content")["min_ssim_different_content"]
        seen = f"{TITLES[model]}: the lowest on {len(corpus.pairs)} images is {lowest and round(lowest, 4)}"
        if model in ("standard", "swinir"):
            check.finding(
                True if lowest is not None and lowest < 0 else None, f"{seen}, against a printed value below 0"
            )
        else:
            floor = check.printed(f"floor_{model.replace('-', '_')}")
            check.finding(False if lowest is not None and lowest < floor.low else None, f"{seen}, against {floor}")
    check.note("These are extremes of millions of ties. A smaller sample can break a floor, but cannot confirm one.")


@claim("luminance.float-key-finds-every-tie", "independent")
def test_ties_that_floating_point_summation_hides(check, xrays):
    counts = {model: pixels.missed_ties(corpus) for model, corpus in xrays.models(check).items()}
    for order in check.readings({f"means added {name}": name for name in MEANS}):
        for model, found in counts.items():
            label = f"{TITLES[model]}: {found[order].sum():,} of {found['ties'].sum():,} true ties missed, %"
            check.within(label, (Share.of(found[order], found["ties"]) * 100).estimate(), 0, 0, "claimed 0")
    check.note("The authors count more distinct means than can exist, so theirs seem to be summed in floating point.")


@claim("luminance.below-one-means-different", "independent")
def test_identical_blocks_never_score_below_one(check, xrays):
    for model, corpus in xrays.models(check).items():
        found = pixels.identity_counts(corpus)
        same, below = found["same"].sum(), found["same_below"].sum()
        text = f"{TITLES[model]}: {below:,} of {same:,} identical blocks score below 1"
        check.observed(below == 0 if same else None, text, units=len(corpus.pairs))
    with check.beside():
        for variance in VARIANCES:
            found = pixels.rounding_counts(xrays.originals(check), variance)
            share = Share.of(found["below_one"], found["blocks"]) * 100
            check.within(
                f"In floats ({variance}), blocks below 1 against themselves, %", share.estimate(), 0, 0, "claimed 0"
            )
    check.note("The authors seem to use floats, so some of their differing ties may be identical blocks.")


@claim("luminance.pixel-identity", "independent")
def test_blocks_with_an_ssim_of_one_have_the_same_pixels(check, xrays):
    for model, corpus in xrays.models(check).items():
        found = {name: counts.sum() for name, counts in pixels.identity_counts(corpus).items()}
        agree = found["one_but_not_same"] == 0 and found["one"] == found["same"]
        text = f"{TITLES[model]}: {found['one']:,} blocks have SSIM = 1, and {found['same']:,} have the same pixels"
        check.observed(agree if found["one"] else None, text, units=len(corpus.pairs))


@claim("luminance.joint-identity", "independent")
def test_both_ways_of_counting_pick_the_same_blocks(check, xrays):
    for model, corpus in xrays.models(check).items():
        found = corpus.row("luminance/joint_identity")
        exceptions = found["n_product_eq_1_but_not_all_three"] + found["n_all_three_but_product_not_1"]
        text = f"{TITLES[model]}: {exceptions:,} exceptions among {found['n_product_eq_1']:,} blocks with SSIM = 1"
        check.observed(exceptions == 0 if found["n_product_eq_1"] else None, text, units=len(corpus.pairs))


@claim("luminance.exceptions-are-one-step", "independent")
def test_exceptions_that_float_formulas_make(check, xrays):
    corpus = xrays.originals(check)
    for variance in check.readings({f"variance as {name}": name for name in VARIANCES}):
        found = {name: counts.sum() for name, counts in pixels.rounding_counts(corpus, variance).items()}
        holds = found["other_exceptions"] == found["further_above"] == 0
        text = (
            f"Of {found['blocks']:,} blocks against themselves, {found['exceptions']:,} are exceptions, "
            f"{found['other_exceptions']:,} of another kind, and {found['further_above']:,} go further above 1"
        )
        check.observed(holds if found["exceptions"] or not holds else None, text, units=len(corpus.pairs))
    check.note("Our exact sums make no exceptions, so this uses everyday float formulas. The authors' are unknown.")


@claim("luminance.distinct-means", "independent")
def test_distinct_means_and_distinct_floats(check, xrays):
    corpus = xrays.originals(check)
    counts = pixels.distinct_means(x for x, _ in corpus.pictures())
    assert counts["exact"] == corpus.row("luminance/distinct_means")["n_distinct_mu_gt_values"]
    printed = check.printed("n_distinct_mu_gt_values")
    text = f"Printed {printed}; these X-rays have {counts['exact']:,} of the 16,320 possible means"
    check.observed(counts["exact"] == int(printed), text, units=len(corpus.pairs))
    check.table("Distinct values, by how the mean is added up", ["way", "count"], counts.items())


@claim("luminance.commonest-means", "independent")
def test_the_commonest_means_are_dark_whole_levels(check, xrays):
    corpus = xrays.originals(check)
    sums, counts = pixels.common_sums(corpus)
    dark_level = (sums % 64 == 0) & (sums <= 64 * NEAR_BLACK)
    estimate = bootstrap(counts, lambda total: dark_level[np.argsort(-total, axis=0, kind="stable")[:10]].sum(axis=0))
    check.within(f"Whole levels up to {NEAR_BLACK} among the ten commonest means", estimate, 10, 10, "claimed all")
    top = corpus.rows("luminance/commonest_means")
    uniform = sum(row["n_uniform"] for row in top) / max(1, sum(row["n_blocks"] for row in top))
    check.observed(uniform > 0.5, f"{uniform:.1%} of their blocks are uniform", units=len(corpus.pairs))
    check.table("The ten commonest", ["grey level", "blocks", "uniform"], [row.values() for row in top])
    check.note(f'"Ten", "up to {NEAR_BLACK}" and "more than half uniform" are our reading of the report\'s words.')


@claim("luminance.black-blocks-tie", "independent")
def test_black_blocks_tie_far_more_often(check, xrays):
    tables = {model: corpus.per_image() for model, corpus in xrays.models(check).items()}
    for every in check.readings({"black blocks tie more often than others": False, "every black block ties": True}):
        for model, table in tables.items():
            black = Share.of(table["black_ties"], table["black"]) * 100
            if every:
                check.within(f"{TITLES[model]}: black blocks that tie, %", black.estimate(), 100, 100, "claimed 100")
            else:
                check.positive(f"{TITLES[model]}: black minus others, points", (black - table.ties_pct).estimate())


@claim("luminance.means-same-for-every-model", "independent")
def test_the_originals_means_do_not_depend_on_the_model(check, xrays):
    for model, corpus in xrays.models(check, at_least=2).items():
        gap = max(abs(found["mu_gt"] - float_blocks(x).mean(axis=1)).max() for found, x, _ in corpus.columns("mu_gt"))
        text = f"{TITLES[model]}: every stored mean lies within {gap:.1e} of NumPy's mean of the original alone"
        check.observed(gap < 1e-14, text, units=len(corpus.pairs))
