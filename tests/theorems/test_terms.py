"""When each of SSIM's terms is 1, and where it lies. Z3 works over the reals; Hypothesis runs the float64 code."""

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.theorems import symbolic as real
from tests.support.theorems.strategies import STRIPES, Pair, pairs
from upscale_audit.claims.proofs import for_every, prove, prove_iff
from upscale_audit.imaging.blocks import formulas

claim = pytest.mark.claim
ONE_PAIR = "one pair of 8-bit blocks, in exact fractions, with the constants of Wang et al. (2004)"


def black_and_white_with(*greys):
    return np.uint8([0, 255] * 31 + list(greys)).reshape(8, 8)


@claim("luminance.one-iff-equal-means", "proof", expect="holds")
def test_luminance_is_one_exactly_when_the_means_are_equal(check):
    statement = "L = 1 exactly when μ_x = μ_y, for means of 0 or more and any positive c1"
    prove_iff(check, statement, given=real.MEANS, left=real.L == 1, right=real.mu_x == real.mu_y)
    check.note("It also holds in float64 for 8-bit blocks, but not in float32: see luminance.float-key-is-exact.")


@claim("luminance.one-iff-equal-means", "property")
def test_shipped_luminance_is_one_exactly_when_the_means_are_equal(check):
    @for_every(check, "L == 1.0 exactly when the means are equal, with ties and near misses", pairs())
    def _(pair):
        assert (pair.terms.luminance == 1) == (pair.exact.mean_x == pair.exact.mean_y)


@claim("luminance.contrast-one-iff-equal-sigmas", "proof", expect="holds")
def test_contrast_is_one_exactly_when_the_deviations_are_equal(check):
    statement = "C = 1 exactly when σ_x = σ_y, for deviations of 0 or more and any positive c2"
    prove_iff(check, statement, given=real.DEVIATIONS, left=real.C == 1, right=real.sigma_x == real.sigma_y)
    with check.beside():
        pair = Pair(black_and_white_with(127, 127), black_and_white_with(127, 128))
        gap, contrast = pair.exact.variance_y - pair.exact.variance_x, pair.terms.contrast.item()
        finding = check.finding(
            (contrast == 1) == (gap == 0),
            "The same in float64. Take two 8-bit blocks of 31 black and 31 white pixels, one also with 127 and 127, "
            f"and one with 127 and 128. Their variances differ by {gap} exactly, and C == {contrast}.",
        )
        assert finding.outcome == "fails", "these blocks are no longer a counterexample"


@claim("luminance.contrast-one-iff-equal-sigmas", "property")
def test_shipped_contrast_is_one_when_the_deviations_are_equal(check):
    @for_every(check, "equal deviations give C == 1.0, and C == 1.0 puts them within 1e-8 of each other", pairs())
    def _(pair):
        if pair.exact.variance_x == pair.exact.variance_y:
            assert pair.terms.contrast == 1
        if pair.terms.contrast == 1:
            assert abs(float(pair.exact.variance_x) ** 0.5 - float(pair.exact.variance_y) ** 0.5) < 1e-8


@claim("luminance.terms-at-most-one", "proof", expect="holds")
def test_no_term_exceeds_one(check):
    real.prove_bounds(check)


@claim("luminance.terms-at-most-one", "property")
def test_no_shipped_term_exceeds_one(check):
    @for_every(check, "L, C and S are at most 1 in float64, with no clamp", pairs())
    def _(pair):
        assert max(pair.terms.luminance, pair.terms.contrast, pair.terms.structure) <= 1


@claim("luminance.terms-strictly-positive", "proof", expect="fails")
def test_the_structure_term_can_be_negative(check):
    pair = Pair(STRIPES, 255 - STRIPES)
    assert pair.exact.variance_x == pair.exact.variance_y  # so σx·σy is a fraction too
    structure = formulas.structure(pair.exact.covariance, pair.exact.variance_x, formulas.C3)
    check.ranges_over(ONE_PAIR)
    check.finding(structure > 0, f"Stripes against their inverse give S = {structure} exactly.")
    with check.repair():
        real.prove_bounds(check)
        real.prove_product_forces_ones(check)  # the one step of the report that used the false premise
    printed = check.printed("ssim_s_notta", of="luminance.worst-block")
    assert printed.high < 0
    check.refute(
        counterexample=f"Black and white stripes against their inverse give S = {float(structure):.4f}. "
        f"The report itself prints S = {printed} for its worst block.",
        assuming="S = (covariance + C3) / (σx·σy + C3), as Wang et al. define it, with no clamp.",
        repaired="L and C lie in (0, 1], and S lies in (−1, 1].",
        conclusion="It survives. Since L and C are positive, a product of 1 forces S to be positive too.",
        repair_carries=True,
        grids={"original": pair.x, "reconstruction": pair.y},
    )


@claim("luminance.terms-strictly-positive", "property")
def test_shipped_terms_keep_the_repaired_bounds(check):
    @for_every(check, "L > 0, C > 0 and S > −1", pairs())
    def _(pair):
        assert pair.terms.luminance > 0 and pair.terms.contrast > 0 and pair.terms.structure > -1


@claim("luminance.structure-one-iff-rho-one", "proof", expect="fails")
def test_a_flat_block_has_a_structure_of_one_without_a_rho_of_one(check):
    pair = Pair(np.full_like(STRIPES, 128), STRIPES)
    assert pair.exact.flat  # so σx·σy is 0
    structure = formulas.structure(pair.exact.covariance, 0, formulas.C3)
    check.ranges_over(ONE_PAIR)
    check.finding(
        (structure == 1) == pair.exact.rho_is_one,
        f"A flat grey block against stripes gives S = {structure} exactly, and ρ = 0/0, which is undefined.",
    )
    with check.repair():
        textured, flat = [*real.COVARIANCE, real.NOT_FLAT], [*real.COVARIANCE, real.spread == 0]
        statement = "S = 1 exactly when ρ = 1, if neither block is flat"
        prove_iff(check, statement, given=textured, left=real.S == 1, right=real.rho == 1)
        prove(check, "S = 1 if either block is flat", given=flat, then=real.S == 1)
    check.refute(
        counterexample="A flat grey block against black and white stripes gives S = 1, although ρ is undefined.",
        assuming="S = (covariance + C3) / (σx·σy + C3) with C3 > 0, as Wang et al. define it, and ρ is Pearson's "
        "correlation. The page that we audited states no convention for ρ of a flat block.",
        repaired="S is 1 exactly when ρ is 1 or either block is flat.",
        conclusion="It survives. Our proof that SSIM = 1 forces identical pixels needs no ρ, and covers flat blocks.",
        repair_carries=True,
        grids={"original": pair.x, "reconstruction": pair.y},
    )


@claim("luminance.structure-one-iff-rho-one", "property")
def test_shipped_structure_is_one_exactly_when_rho_is_one_or_a_block_is_flat(check):
    @for_every(check, "S == 1.0 exactly when ρ = 1 or a block is flat", pairs())
    def _(pair):
        assert (pair.terms.structure == 1) == (pair.exact.rho_is_one or pair.exact.flat)


@claim("luminance.tie-allows-negative-ssim", "proof", expect="holds")
def test_a_tie_in_luminance_can_go_with_a_negative_ssim(check):
    exact = Pair(STRIPES, 255 - STRIPES).exact
    assert exact.variance_x == exact.variance_y
    luminance = formulas.luminance(exact.mean_x, exact.mean_y, formulas.C1)
    contrast = formulas.contrast(exact.variance_x, exact.variance_y, exact.variance_x, formulas.C2)
    ssim = luminance * contrast * formulas.structure(exact.covariance, exact.variance_x, formulas.C3)
    check.ranges_over(ONE_PAIR)
    check.finding(luminance == 1 and ssim < 0, f"Stripes and their inverse have L = {luminance} and SSIM = {ssim}.")


@claim("luminance.tie-allows-negative-ssim", "property")
def test_shipped_ssim_is_negative_for_half_white_blocks_and_their_inverse(check):
    shuffled = st.permutations(STRIPES.ravel().tolist()).map(lambda pixels: np.uint8(pixels).reshape(8, 8))

    @for_every(check, "a block that is half white, against its inverse, has L == 1.0 and SSIM < 0", shuffled)
    def _(block):
        terms = Pair(block, 255 - block).terms
        assert terms.luminance == 1 and terms.ssim < 0
