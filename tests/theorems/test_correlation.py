"""The luminance report, part 4: what ρ measures."""

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from tests.support.theorems import symbolic as real
from tests.support.theorems.strategies import STRIPES, Pair, blocks, pairs
from upscale_audit.claims.proofs import for_every, named, prove
from upscale_audit.imaging.blocks.formulas import comoment

claim = pytest.mark.claim


@claim("luminance.rho-ignores-level-and-spread", "proof", expect="holds")
def test_rho_is_bounded_and_ignores_brightness_and_spread(check):
    textured, rho = [*real.COVARIANCE, real.NOT_FLAT], real.rho
    real.prove_covariance_bound(check)
    prove(check, "−1 ≤ ρ ≤ 1, if neither block is flat", given=textured, then=z3.And(rho >= -1, rho <= 1))

    # The sums of gain · y + offset, from the sums of y.
    n, gain, offset, x, y, yy, xy = z3.Reals("n gain offset sum_x sum_y sum_yy sum_xy")
    new_y = named("new_sum_y", gain * y + n * offset)
    new_xy = named("new_sum_xy", gain * xy + offset * x)
    new_yy = named("new_sum_yy", gain**2 * yy + 2 * gain * offset * y + n * offset**2)
    prove(
        check,
        "a positive gain and an offset multiply the covariance by the gain, and the variance by its square",
        given=[n >= 1, gain > 0],
        then=z3.And(
            comoment(n, new_xy, x, new_y) == gain * comoment(n, xy, x, y),
            comoment(n, new_yy, new_y, new_y) == gain**2 * comoment(n, yy, y, y),
        ),
    )
    new_rho = named("new_rho", gain * real.covariance / (real.sigma_x * (gain * real.sigma_y)))
    prove(check, "a positive gain then cancels out of ρ", given=[*textured, gain > 0], then=new_rho == rho)
    check.note("ρ is undefined for a flat block, and a negative gain flips its sign.")


@claim("luminance.rho-ignores-level-and-spread", "property")
def test_shipped_rho_ignores_brightness_and_spread(check):
    changes = st.tuples(pairs(), st.integers(1, 3), st.integers(0, 66))

    @for_every(check, "ρ is undefined for flat blocks, and otherwise bounded and unchanged by gain and offset", changes)
    def _(example):
        pair, gain, offset = example
        before, after = Pair(pair.x, pair.y // 4), Pair(pair.x, pair.y // 4 * gain + offset)
        assert np.isnan(before.terms.rho) == before.exact.flat
        assert before.exact.flat or abs(before.terms.rho) <= 1
        np.testing.assert_allclose(after.terms.rho, before.terms.rho, rtol=1e-14)


@claim("luminance.equal-moments-allow-other-content", "proof", expect="holds")
def test_equal_means_and_deviations_do_not_force_rho_to_be_one(check):
    exact = Pair(STRIPES, STRIPES.T).exact
    same_moments = (exact.mean_x, exact.variance_x) == (exact.mean_y, exact.variance_y)
    rho = exact.covariance / exact.variance_x
    check.ranges_over("one pair of 8-bit blocks, in exact fractions")
    check.finding(
        same_moments and rho != 1, f"Vertical and horizontal stripes share μ and σ, and have ρ = {rho} exactly."
    )


@claim("luminance.equal-moments-allow-other-content", "property")
def test_shipped_terms_tell_a_shuffled_block_by_structure_alone(check):
    @for_every(check, "a block with its pixels moved has L == C == 1.0, but S < 1", blocks())
    def _(block):
        pair = Pair(block, np.roll(block, 1))
        assert pair.terms.luminance == pair.terms.contrast == 1
        assert (pair.terms.structure < 1) != pair.identical
