"""The luminance report, measured again on independent X-rays."""

import pytest

from tests.support.reports import findings
from tests.support.reports.measuring import against_copies, bundled
from tests.support.reports.oracle import FLOAT32, float_blocks
from tests.support.reports.originals import NAMED_IMAGE
from tests.support.reports.reshaped import RESHAPED, each_arithmetic, each_arithmetic_by_model, measured_under
from tests.support.reports.sample import Sample, estimate, pct

claim = pytest.mark.claim


@claim("luminance.float-key-finds-every-tie", "independent")
def test_the_search_key_against_true_ties(check, xrays):
    for sample in xrays.each_model(check):
        for arithmetic, measured in each_arithmetic(check, xrays, sample):
            findings.search_is_exact(check, measured, arithmetic)
        with check.control("the same search in float32"):
            findings.search_is_exact(check, sample, FLOAT32)


@claim("luminance.tie-share", "independent")
def test_share_of_ties(check, xrays):
    check.describes()
    for samples in xrays.by_resize(check, each=True):
        for arithmetic, measured in each_arithmetic_by_model(check, xrays, samples):
            findings.spans_printed_range(check, measured, findings.ties_pct(arithmetic), highest="swinir")
        for sample in samples.values():
            findings.show_bicubic_ties(check, sample)


@claim("luminance.most-ties-differ", "independent")
def test_most_ties_have_other_pixels(check, xrays):
    check.describes()
    for samples in filter(None, xrays.by_resize(check)):
        for arithmetic, measured in each_arithmetic_by_model(check, xrays, samples):
            pooled = Sample.pooled(measured.values())
            share = findings.pct_of_ties(arithmetic, "other_pixels")(pooled)
            check.within(f"{pooled.title}: ties with other pixels, %", estimate(share), 50, 100, "claimed over 50")
        findings.show_bicubic_ties(check, Sample.pooled(samples.values()))


@claim("luminance.ties-mostly-differ", "independent")
def test_share_of_ties_that_differ(check, xrays):
    check.describes()
    for samples in xrays.by_resize(check, each=True):
        for arithmetic, measured in each_arithmetic_by_model(check, xrays, samples):
            below_one = findings.pct_of_ties(arithmetic, "below_one")
            findings.spans_printed_range(check, measured, below_one, highest="high-fidelity")


@claim("luminance.below-one-means-different", "independent")
def test_no_tie_below_one_is_identical(check, xrays):
    check.describes()
    for sample in xrays.each_model(check):
        for arithmetic, measured in each_arithmetic(check, xrays, sample):
            below = measured.total(f"{arithmetic.key}.below_one")
            same = measured.total(f"{arithmetic.key}.identical_below_one")
            text = f"{sample.title}: {same:,} of {below:,} ties with an SSIM below 1 have the same pixels"
            check.observed(same == 0 if below else None, text, units=measured.units)
    blocks = float_blocks(bundled("chest"))
    share = against_copies(blocks, RESHAPED)["copies_below_one"] / len(blocks)
    check.note(
        f"It could happen: in floating point, {share:.1%} of a radiograph's blocks score below 1 against a copy."
    )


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
    check.describes()
    check.waits_for("the authors' files")
    for sample in xrays.each_model(check):
        # Each order of summation misses a few ties, and a tie that either one finds can contradict a lower bound.
        declared = measured_under(check, xrays, sample, RESHAPED)
        lowest = min(sample["lowest_ssim"].min(), declared[f"{RESHAPED.key}.lowest_ssim"].min())
        seen = f"{sample.title}: the lowest found in {sample.units} images is {lowest:.4f}"
        if sample.model in ("standard", "swinir"):
            check.finding(lowest < 0 or None, f"{seen}, against a printed value below 0")
        else:
            floor = check.printed(f"floor_{sample.model.replace('-', '_')}")
            text = f"{seen}; a sample can contradict a lower bound of {floor}, but cannot confirm it"
            check.finding(False if lowest < floor.low else None, text)


@claim("luminance.quantisation-causes-ties", "independent")
def test_ties_vanish_before_rounding(check, xrays):
    originals = xrays.originals(check)
    findings.most_ties_vanish(check, originals, "unrounded")
    with check.control("another kernel, rounded as before"):
        findings.most_ties_vanish(check, originals, "other_kernel")


@claim("luminance.means-more-concentrated", "independent")
def test_means_take_fewer_values_than_deviations(check, xrays):
    check.describes()
    for arithmetic, originals in each_arithmetic(check, xrays, xrays.originals(check)):
        surplus = originals[f"{arithmetic.key}.distinct_sigmas"] - originals[f"{arithmetic.key}.distinct_means"]
        check.positive("Distinct deviations minus distinct means, % of blocks", estimate(pct(surplus, originals.lit)))


@claim("luminance.commonest-means", "independent")
def test_the_commonest_means_are_dark_whole_levels(check, xrays):
    check.describes()
    sample = xrays.originals(check)
    for top in check.readings({"the ten commonest": 10, "the three commonest": 3}):
        for arithmetic, originals in each_arithmetic(check, xrays, sample):
            levels = originals.commonest_levels(arithmetic.key, top)
            lead = originals.lead_of_levels(arithmetic.key, levels)
            check.positive(
                "Lead of dark whole levels over other means, blocks an image", lead, aside=f"levels {levels}"
            )
            uniform = originals.uniform_pct(arithmetic.key, levels)
            check.within("Uniform among their blocks, %", estimate(uniform), 50, 100, "claimed most")


@claim("luminance.black-blocks-tie", "independent")
def test_black_blocks_tie_more_often_than_others(check, xrays):
    check.describes()
    for sample in xrays.pooled(check):
        lead = pct(sample["black_ties"], sample["black"]) - pct(sample["ties"], sample.lit)
        tied = f"{sample.total('black_ties'):,} of {sample.total('black'):,} black blocks tie"
        check.positive(
            f"{sample.title}: ties among black blocks minus among others, points", estimate(lead), aside=tied
        )
        plain = pct(sample.bicubic["black_ties"], sample["black"])
        check.note(f"After {findings.BICUBIC}, {plain.value:.0f}% of black blocks tie.")


@claim("luminance.exceptions-are-one-step", "independent")
def test_exceptions_that_float_formulas_make(check, xrays):
    originals = xrays.originals(check)
    for arithmetic, measured in each_arithmetic(check, xrays, originals):
        findings.exceptions_are_one_step(check, measured, arithmetic)
    with check.control("the same terms in float32"):
        findings.exceptions_are_one_step(check, originals, FLOAT32)
