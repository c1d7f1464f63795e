"""The luminance report: do the printed figures agree with each other? Each stands for its rounding interval."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.support.reports.measuring import bundled
from tests.support.reports.oracle import float_blocks
from tests.support.reports.reshaped import RESHAPED

claim = pytest.mark.claim


def black_and_other_blocks(check):
    other = int(check.printed("n_total_blocks", of="luminance.blocks-per-mean"))
    return int(check.printed("n_total_blocks_in_db", of="masking.block-count")) - other, other


def most_identical_ties(check):
    """The most blocks, other than black ones, that one model can have with SSIM = 1."""
    ties = check.printed("highest", of="luminance.tie-share") / 100
    identical = 1 - check.printed("lowest", of="luminance.ties-mostly-differ") / 100
    return math.floor((ties * identical * black_and_other_blocks(check)[1]).high)


@claim("luminance.distinct-means", "figures", expect="holds")
def test_the_count_of_means_fits_the_blocks_that_share_each(check):
    printed, possible = int(check.printed("n_distinct_mu_gt_values")), 64 * 255
    _, blocks = black_and_other_blocks(check)
    implied = blocks / check.printed("avg_blocks_per_distinct_value", of="luminance.blocks-per-mean")
    check.finding(printed in implied, f"The blocks and their average for each value imply {implied.show(1)} values.")
    with check.beside():
        text = f"64 pixels of 8 bits have only {possible:,} sums above 0, so these cannot be {printed:,} true means."
        check.finding(printed <= possible, text)
    pixels = float_blocks(bundled("chest"), peak=1)
    exact = np.count_nonzero(np.unique(pixels.sum(axis=1)))
    stored = np.count_nonzero(np.unique(RESHAPED.mean(pixels / 255)))
    check.note(
        f"Floating point stores one true mean with several rounding errors. One bundled radiograph has {exact:,} true "
        f"means, and {stored:,} stored floats under the declared reading."
    )


@claim("luminance.black-blocks-tie", "figures", expect="holds")
def test_some_black_blocks_must_tie_but_not_all(check):
    black, _ = black_and_other_blocks(check)
    ones = int(check.printed("n_product_eq_1", of="luminance.joint-identity-counts"))
    least = ones - 4 * most_identical_ties(check)
    check.finding(0 < least <= 4 * black, f"At least {least:,} of the {ones:,} blocks with SSIM = 1 are black.")
    if ones < 4 * black:
        check.note(f"Not every black block can tie, since the four models have {4 * black:,} of them.")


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
    with check.repair():
        check.matches("share", Fraction(100 * exceptions, ones), label="The share of all four models' blocks")
    check.refute(
        counterexample=f"For {exceptions:,} to be {share}%, SwinIR needs at least {needed:,} blocks with SSIM = 1. It "
        f"has at most {most:,}: {identical:,} identical ties by parts 1 and 2, and all {black:,} black blocks. "
        f"So the share is at least {100 * exceptions / most:.3f}%.",
        assuming="Both reports use the same blocks, since only the masking report prints their total.",
        repaired=f"The exceptions are {share}% of the {ones:,} blocks with SSIM = 1 in all four models together.",
        conclusion="It is unaffected. The denominator is mislabelled, and the exceptions are rare either way.",
    )
