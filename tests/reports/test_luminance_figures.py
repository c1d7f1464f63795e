"""DOI 1.18: do the printed figures agree with each other? Each stands for its rounding interval."""

import math
from fractions import Fraction

import pytest

from upscale_audit.evidence.pixels import distinct_means
from upscale_audit.images.read import read_grey
from upscale_audit.resources import resource

claim = pytest.mark.claim


def black_and_other_blocks(check):
    other = int(check.printed("n_total_blocks", of="luminance.blocks-per-mean"))
    return int(check.printed("n_total_blocks_in_db", of="masking.block-count")) - other, other


def most_identical_ties(check):
    """The most blocks, other than black ones, that one model can have with SSIM = 1."""
    ties = check.printed("highest", of="luminance.tie-share") / 100
    identical = 1 - check.printed("lowest", of="luminance.ties-mostly-differ") / 100
    return math.floor((ties * identical * black_and_other_blocks(check)[1]).high)


@claim("luminance.worst-block", "figures", expect="holds")
def test_the_worst_blocks_terms_give_its_ssim(check):
    product, ssim = check.printed("ssim_c_notta") * check.printed("ssim_s_notta"), check.printed("ssim")
    check.finding(product.meets(ssim), f"C·S lies in {product.show(6)}, and {ssim} stands for {ssim.show(5)}.")
    row, col = int(check.printed("row")), int(check.printed("col"))
    check.finding(max(row, col) < 1024 // 8, f"Row {row}, column {col} lies on the 128×128 blocks of an X-ray.")
    bare = check.printed("ssim_c_notta").value * check.printed("ssim_s_notta").value
    check.note(f"The printed digits, multiplied as they stand, give {float(bare):.4f}.")


@claim("luminance.distinct-means", "figures", expect="fails")
def test_eight_bit_blocks_cannot_have_that_many_means(check):
    printed, possible = int(check.printed("n_distinct_mu_gt_values")), 64 * 255
    check.finding(printed <= possible, f"The report counts {printed:,} means, and only {possible:,} can exist.")
    counts = distinct_means([read_grey(resource("fixtures/images/radiographs/chest.png")).pixels])
    exact = counts.pop("exact")
    assert min(counts.values()) > exact
    check.refute(
        counterexample=f"64 pixels of 0 to 255 add up to a whole number from 0 to {possible:,}. So blocks that are "
        f"not black have at most {possible:,} different means, and the report counts {printed:,}.",
        assuming="Unweighted 8×8 blocks of 8-bit grey. The block count and the report's own explanation imply these.",
        repaired=f"The database holds {printed:,} different floats, because one true mean is stored with several "
        f"rounding errors. One bundled radiograph has {exact:,} true means, and {min(counts.values()):,} to "
        f"{max(counts.values()):,} floats, by order of summation.",
        conclusion="It gets stronger: with fewer possible means, chance ties are likelier still.",
    )


@claim("luminance.blocks-per-mean", "figures", expect="holds")
def test_blocks_per_mean(check):
    means = int(check.printed("n_distinct_mu_gt_values", of="luminance.distinct-means"))
    check.matches("avg_blocks_per_distinct_value", Fraction(int(check.printed("n_total_blocks")), means))
    ratio = check.printed("avg_blocks_per_distinct_value") / check.printed("avg_blocks_per_distinct_sigma")
    times = int(check.printed("times"))
    check.finding(times < ratio.high and ratio.low < times + 10, f"The ratio is {ratio.show(2)}: over {times}.")
    check.note("These are counts of stored floats, not of true means: see luminance.distinct-means.")


@claim("luminance.black-blocks-tie", "figures", expect="holds")
def test_some_black_blocks_must_tie_but_not_all(check):
    black, _ = black_and_other_blocks(check)
    ones = int(check.printed("n_product_eq_1", of="luminance.joint-identity-counts"))
    for every in check.readings({"some black blocks tie": False, "every black block ties": True}):
        if every:
            check.finding(4 * black <= ones, f"Four models would then have {4 * black:,} with SSIM = 1, not {ones:,}.")
        else:
            least = ones - 4 * most_identical_ties(check)
            check.finding(0 < least <= 4 * black, f"At least {least:,} of the {ones:,} blocks with SSIM = 1 are black.")


@claim("luminance.swinir-exception-share", "figures", expect="fails")
def test_the_exceptions_share_has_the_wrong_denominator(check):
    share = check.printed("share")
    exceptions, ones = (
        int(check.printed(name, of="luminance.joint-identity-counts")) for name in ("exceptions", "n_product_eq_1")
    )
    needed = math.ceil((100 * exceptions / share).low)
    black, identical = black_and_other_blocks(check)[0], most_identical_ties(check)
    most = black + identical
    check.finding(needed <= most, f"The share needs {needed:,} blocks, and SwinIR has at most {most:,}.")
    assert Fraction(100 * exceptions, ones) in share
    check.refute(
        counterexample=f"For {exceptions:,} to be {share}%, SwinIR needs at least {needed:,} blocks with SSIM = 1. It "
        f"has at most {most:,}: {identical:,} identical ties by parts 1 and 2, and all {black:,} black blocks. "
        f"So the share is at least {100 * exceptions / most:.3f}%.",
        assuming="Both reports use the same blocks, since only the masking report prints their total.",
        repaired=f"The exceptions are {share}% of the {ones:,} blocks with SSIM = 1 in all four models together.",
        conclusion="It survives. The denominator is mislabelled, and the exceptions are rare either way.",
    )
