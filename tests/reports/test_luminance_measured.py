"""The luminance report, measured again on independent X-rays."""

import numpy as np
import pytest

from tests.support.reports.findings import in_range_and_led_by
from tests.support.reports.oracle import ARITHMETICS, FLOAT32, NUMPY, float_blocks
from tests.support.reports.originals import NAMED_IMAGE
from tests.support.reports.rounding import against_copies, common_means, distinct_means
from tests.support.reports.ties import ties
from tests.support.reports.xrays import bicubic
from upscale_audit.claims.sampling import Share
from upscale_audit.images.models import TITLES

claim = pytest.mark.claim
BICUBIC = "plain bicubic in each model's place"


def with_bicubic(corpora):
    return {model: bicubic(corpus) for model, corpus in corpora.items()}


@claim("luminance.float-key-finds-every-tie", "independent")
def test_the_search_key_against_true_ties(check, xrays):
    corpora = xrays.models(check)

    def search(arithmetic):
        for model, corpus in corpora.items():
            found = ties(corpus, arithmetic)
            missed, false = (found.equal_means & ~found.found).sum(), (found.found & ~found.equal_means).sum()
            text = f"{TITLES[model]}: it misses {missed:,} of {found.equal_means.sum():,} true ties"
            exact = None if not found.equal_means.any() else missed + false == 0
            check.observed(exact, f"{text}, and finds {false:,} false ones", units=len(corpus.pairs))

    for arithmetic in check.readings(ARITHMETICS):
        search(arithmetic)
    with check.control("the same search in float32"):
        search(FLOAT32)


@claim("luminance.tie-share", "independent")
def test_share_of_ties(check, xrays):
    corpora = xrays.all_four(check)
    for arithmetic in check.readings(ARITHMETICS):
        in_range_and_led_by(check, corpora, arithmetic, "found_pct", leader="swinir")
    with check.control(BICUBIC):
        in_range_and_led_by(check, with_bicubic(corpora), NUMPY, "found_pct", leader="swinir")


@claim("luminance.tie-share", "guard")
def test_our_query_counts_the_blocks_with_equal_sums(check, xrays):
    for corpus in xrays.models(check).values():
        assert corpus.row("luminance/ties")["n_found"] == ties(corpus, NUMPY).equal_means.sum()


@claim("luminance.most-ties-differ", "independent")
def test_most_ties_have_other_pixels(check, xrays):
    def most_differ(corpora, arithmetic):
        for model, corpus in corpora.items():
            share = ties(corpus, arithmetic).other_pixels_pct.estimate()
            check.within(f"{TITLES[model]}: ties with other pixels, %", share, 50, 100, "claimed over 50")

    corpora = xrays.models(check)
    for arithmetic in check.readings(ARITHMETICS):
        most_differ(corpora, arithmetic)
    with check.control(BICUBIC):
        most_differ(with_bicubic(corpora), NUMPY)


@claim("luminance.ties-mostly-differ", "independent")
def test_share_of_ties_that_differ(check, xrays):
    corpora = xrays.all_four(check)
    for arithmetic in check.readings(ARITHMETICS):
        in_range_and_led_by(check, corpora, arithmetic, "below_one_pct", leader="high-fidelity")
    with check.control(BICUBIC):
        in_range_and_led_by(check, with_bicubic(corpora), NUMPY, "below_one_pct", leader="high-fidelity")


@claim("luminance.below-one-means-different", "independent")
def test_identical_blocks_never_score_below_one(check, xrays):
    originals = xrays.originals(check)

    def score_copies(arithmetic):
        found = against_copies(originals, arithmetic)
        text = f"{found.below_one.sum():,} of {found.blocks.sum():,} blocks score below 1 against an exact copy"
        check.observed(found.below_one.sum() == 0, text, units=len(originals.pairs))

    for arithmetic in check.readings(ARITHMETICS):
        score_copies(arithmetic)
    with check.control("the same terms in float32"):
        score_copies(FLOAT32)
    check.note("So some ties that the report calls different may be identical. Few upscalers copy a textured block.")


@claim("luminance.worst-block-mean", "recomputed")
def test_the_worst_blocks_mean(check, xrays):
    picture = xrays.named(check, NAMED_IMAGE)
    means = float_blocks(picture).mean(axis=1).reshape(128, 128)
    row, col = (int(check.printed(name, of="luminance.worst-block")) for name in ("row", "col"))
    for first in check.readings({"counted from 0": 0, "counted from 1": 1}):
        check.matches("mu_gt", means[row - first, col - first])
    check.note("This also tests our assumption that the blocks are 8×8.")


@claim("luminance.lowest-ssim-by-model", "independent")
def test_lowest_ssim_among_ties(check, xrays):
    def judge_lowest(corpora):
        for model, corpus in corpora.items():
            lowest = ties(corpus, NUMPY).lowest_ssim
            seen = f"{TITLES[model]}: the lowest in {len(corpus.pairs)} images is {lowest and round(lowest, 4)}"
            if model in ("standard", "swinir"):
                reached = lowest is not None and lowest < 0
                check.finding(reached or None, f"{seen}, against a printed value below 0")
                continue
            floor = check.printed(f"floor_{model.replace('-', '_')}")
            broken = lowest is not None and lowest < floor.low
            check.finding(False if broken else None, f"{seen}; a sample can break a floor of {floor}, not confirm it")

    corpora = xrays.all_four(check)
    judge_lowest(corpora)
    with check.control(BICUBIC):
        judge_lowest(with_bicubic(corpora))


@claim("luminance.distinct-means", "guard")
def test_distinct_means_and_distinct_floats(check, xrays):
    originals = xrays.originals(check)
    counts = distinct_means(originals.original_pictures)
    assert counts["exact"] == originals.row("luminance/distinct_means")["n_distinct_mu_gt_values"]
    check.table(f"Distinct means in {len(originals.pairs)} X-rays", ["computed as", "count"], counts.items())


@claim("luminance.commonest-means", "independent")
def test_the_commonest_means_are_dark_whole_levels(check, xrays):
    originals = xrays.originals(check)

    def judge_top(means, top):
        check.positive("Lead of dark whole levels over any other mean, blocks an image", means.lead_of_dark_levels(top))
        check.within("Uniform among their blocks, %", means.uniform_pct(top), 50, 100, "claimed most")

    for top in check.readings({"the ten commonest": 10, "the three commonest": 3}):
        for arithmetic in check.readings(ARITHMETICS):
            judge_top(common_means(originals, arithmetic.mean), top)
        with check.control("the same X-rays with their pixels shuffled"):
            judge_top(common_means(originals, NUMPY.mean, shuffled=True), top)
    means = common_means(originals, NUMPY.mean)
    rows = zip(means.levels.round(4), means.counts.sum(axis=0), means.uniform.sum(axis=0), strict=True)
    check.table("The commonest means", ["grey level", "blocks", "uniform"], list(rows)[:10])


@claim("luminance.black-blocks-tie", "independent")
def test_black_blocks_tie(check, xrays):
    def judge_black(corpora, every):
        for model, corpus in corpora.items():
            table = corpus.per_image()
            black, tied = table["black"].sum(), table["black_ties"].sum()
            if every:
                text = f"{TITLES[model]}: {tied:,} of {black:,} black blocks tie"
                check.observed(tied == black if black else None, text, units=len(corpus.pairs))
            else:
                lead = Share.of(table["black_ties"], table["black"]) * 100 - table.ties_pct
                check.positive(f"{TITLES[model]}: ties among black blocks minus among others, points", lead.estimate())

    corpora = xrays.models(check)
    for every in check.readings({"every black block ties": True, "black blocks are sure to supply ties": False}):
        judge_black(corpora, every)
        with check.control(BICUBIC):
            judge_black(with_bicubic(corpora), every)


@claim("luminance.means-same-for-every-model", "guard")
def test_our_databases_store_the_originals_own_means(check, xrays):
    for corpus in xrays.models(check).values():
        for found, original, _ in corpus.columns("mu_gt"):
            np.testing.assert_allclose(found["mu_gt"], float_blocks(original).mean(axis=1), rtol=0, atol=1e-14)


@claim("luminance.pixel-identity", "guard")
def test_our_databases_score_one_exactly_where_the_pixels_are_the_same(check, xrays):
    for corpus in xrays.models(check).values():
        for found, x, y in corpus.columns("ssim_l_notta * ssim_c_notta * ssim_s_notta AS ssim"):
            same = (float_blocks(x) == float_blocks(y)).all(axis=1)
            assert np.array_equal(found["ssim"] == 1, same)


@claim("luminance.joint-identity", "guard")
def test_both_ways_of_counting_pick_the_same_blocks_in_our_databases(check, xrays):
    for corpus in xrays.models(check).values():
        found = corpus.row("luminance/joint_identity")
        assert found["n_product_eq_1_but_not_all_three"] == found["n_all_three_but_product_not_1"] == 0


@claim("luminance.exceptions-are-one-step", "independent")
def test_exceptions_that_float_formulas_make(check, xrays):
    originals = xrays.originals(check)

    def judge_exceptions(arithmetic):
        found = against_copies(originals, arithmetic)
        exceptions, others, above = found.exceptions.sum(), found.other_exceptions.sum(), found.further_above.sum()
        text = f"Exact copies give {exceptions:,} exceptions, {others:,} of another kind, and {above:,} further above 1"
        check.observed(others + above == 0 if exceptions + above else None, text, units=len(originals.pairs))

    for arithmetic in check.readings(ARITHMETICS):
        judge_exceptions(arithmetic)
    with check.control("the same terms in float32"):
        judge_exceptions(FLOAT32)
