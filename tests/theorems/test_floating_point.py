"""The luminance report: which results over the reals also hold in floating point."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from tests.support.theorems import symbolic as real
from tests.support.theorems.strategies import Pair, blocks
from upscale_audit.claims.proofs import for_every, prove
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.blocks.queries import BLACK

claim = pytest.mark.claim
WHITE = 64 * 255  # the sum of a white block
SUMS = np.arange(WHITE + 1)
MEAN_ERROR = Fraction(1, 2**46)  # twice what 64 roundings of float64 can do to a mean


def wrong_answers(means, c1):
    """Ordered pairs for which L == 1.0 and equality disagree. L is symmetric, in floating point too."""
    missed = np.count_nonzero(formulas.luminance(means, means, c1) != 1)
    false = sum(np.count_nonzero(formulas.luminance(means[i], means[:i], c1) == 1) for i in range(len(means)))
    return missed + 2 * false


def block_with_sum(total):
    return np.uint8(total // 64 + (np.arange(64) < total % 64)).reshape(8, 8)


@claim("luminance.float-key-is-exact", "proof", expect="holds")
def test_the_search_key_finds_no_false_tie(check):
    x, y, slack = real.mu_x, real.mu_y, z3.RealVal(MEAN_ERROR)
    unequal = [x >= 0, y <= 1 + slack, y - x >= z3.Q(1, WHITE) - 2 * slack, real.c1 > 0, real.c1 <= 1]
    statement = "the stored means of blocks with unequal sums give an L that is below 1 by more than 1e-9"
    prove(check, statement, given=unequal, then=1 - z3.Q(1, 10**9) > real.L)
    check.note(
        "In any order, float64 adds 64 pixels to a mean within 2⁻⁴⁶ of the true one, and computes L within 1e-15. "
        "Those two bounds are our step, and not the solver's."
    )
    with check.beside():
        wrong = wrong_answers(SUMS / WHITE, float(formulas.C1))
        text = f"Our repair, from exact sums: all {len(SUMS):,}² pairs of means give {wrong:,} missed or false ties."
        assert check.finding(wrong == 0, text).outcome == "holds", text
        wrong = wrong_answers(np.float32(SUMS / WHITE), np.float32(float(formulas.C1)))
        check.finding(wrong == 0, f"The same in float32: {wrong:,} wrong answers.")


@claim("luminance.float-key-is-exact", "property")
def test_the_shipped_key_tells_neighbouring_means_apart(check):
    @for_every(check, "sums that are one apart never give L == 1.0, and equal sums do", st.integers(0, WHITE - 1))
    def _(total):
        block = block_with_sum(total)
        assert Pair(block, block_with_sum(total + 1)).terms.luminance < 1
        assert Pair(block, block.T).terms.luminance == 1


@claim("luminance.filter-drops-only-black", "proof", expect="holds")
def test_the_filter_drops_only_black_blocks(check):
    threshold = check.printed("threshold")
    assert float(threshold) == BLACK, "our queries use another threshold"
    check.ranges_over("the mean of every 8-bit 8×8 block, in exact fractions")
    dropped = [total for total in range(WHITE + 1) if Fraction(total, WHITE) <= threshold.value]
    check.finding(
        dropped == [0], f"Of all {WHITE + 1:,} sums of an 8-bit block it drops {dropped}; the next mean is 1/{WHITE:,}."
    )
    check.note("This needs 8-bit pixels: a 16-bit block can have a mean of 2.4e-7.")


@claim("luminance.filter-drops-only-black", "property")
def test_shipped_means_pass_the_filter_unless_black(check):
    faint = st.integers(0, 3).map(block_with_sum)

    @for_every(check, "a mean passes the filter exactly when some pixel is not black", faint | blocks())
    def _(block):
        assert (Pair(block, block).terms.mu_gt > BLACK) == block.any()


@claim("luminance.exceptions-are-rounding", "proof", expect="holds")
def test_terms_one_step_off_each_way_multiply_to_one(check):
    step = Fraction(1, 2**52)
    check.ranges_over("one triple of float64 values, 1 and 1 ± 2⁻⁵², in every order")
    check.matches("step", step, label="2⁻⁵²")
    products = {a * b * c for a, b, c in permutations([1.0, float(1 + step), float(1 - step)])}
    check.finding(
        products == {1.0} and (1 + step) * (1 - step) < 1,
        f"The exact product is 1 − 2⁻¹⁰⁴. In float64, all six orders of multiplying give {products}.",
    )


@claim("luminance.exceptions-are-rounding", "property")
def test_shipped_terms_make_no_such_exception(check):
    @for_every(check, "exact sums give each term of identical blocks as 1.0, so we have no such exceptions", blocks())
    def _(block):
        terms = Pair(block, block).terms
        assert terms.luminance == terms.contrast == terms.structure == 1
