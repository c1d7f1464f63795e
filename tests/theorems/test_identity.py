"""The luminance report, part 4: only identical blocks make all three terms tie."""

import pytest
import z3

from tests.support.theorems import symbolic as real
from tests.support.theorems.strategies import pairs
from upscale_audit.claims.proofs import for_every, named, prove, prove_iff, solve, witness

claim = pytest.mark.claim


@claim("luminance.product-of-bounded-terms", "proof", expect="holds")
def test_bounded_terms_with_a_product_of_one_are_each_one(check):
    terms = z3.Reals("l c s")
    at_most_one, positive = [term <= 1 for term in terms], [term > 0 for term in terms]
    product_is_one, each_is_one = z3.Product(terms) == 1, z3.And([term == 1 for term in terms])
    statement = "three terms in (0, 1] have the product 1 exactly when each is 1"
    prove_iff(check, statement, given=at_most_one + positive, left=product_is_one, right=each_is_one)
    with check.beside():
        unbounded = [*at_most_one, product_is_one, z3.Not(each_is_one)]
        assert witness(check, "without a lower bound, other terms multiply to 1 too", such_that=unbounded)


@claim("luminance.product-of-bounded-terms", "property")
def test_shipped_terms_with_a_product_of_one_are_each_one(check):
    @for_every(check, "L·C·S == 1.0 leaves no term below 1", pairs())
    def _(pair):
        terms = pair.terms
        assert terms.ssim < 1 or min(terms.luminance, terms.contrast, terms.structure) == 1


@claim("luminance.joint-identity", "proof", expect="holds")
def test_ssim_is_one_exactly_when_all_three_terms_are(check):
    real.prove_bounds(check)
    real.prove_product_forces_ones(check)
    check.note("L, C and S lie within the bounds on l, c and s, so the last proof covers SSIM = L·C·S.")


@claim("luminance.joint-identity", "property")
def test_shipped_ssim_is_one_exactly_when_all_three_terms_are(check):
    @for_every(check, "SSIM == 1.0 exactly when L, C and S are each 1.0", pairs())
    def _(pair):
        terms = pair.terms
        assert (terms.ssim == 1) == (terms.luminance == terms.contrast == terms.structure == 1)


@claim("luminance.pixel-identity", "proof", expect="holds")
def test_ssim_is_one_exactly_when_the_pixels_are_the_same(check):
    real.prove_bounds(check)
    real.prove_product_forces_ones(check)

    # The mean of (x − y)², written with the blocks' moments. It needs no ρ, so flat blocks are covered.
    error = named("error", (real.mu_x - real.mu_y) ** 2 + real.sigma_x**2 + real.sigma_y**2 - 2 * real.covariance)
    prove_iff(
        check,
        "L = C = S = 1 exactly when the error is 0, for flat blocks too",
        given=real.MEANS + real.DEVIATIONS + real.COVARIANCE,
        left=z3.And(real.L == 1, real.C == 1, real.S == 1),
        right=error == 0,
    )
    assert solve(*real.COVARIANCE, real.sigma_x == 0, error == 0) is not None

    xx, yy, xy = z3.Reals("mean_xx mean_yy mean_xy")
    definitions = [real.sigma_x**2 == xx - real.mu_x**2, real.sigma_y**2 == yy - real.mu_y**2]
    definitions.append(real.covariance == xy - real.mu_x * real.mu_y)
    prove(check, "the error is the mean of x² − 2xy + y²", given=definitions, then=error == xx - 2 * xy + yy)

    total, x, y = z3.Reals("total x y")
    prove_iff(
        check,
        "a sum of squared differences stays 0 exactly while each added pixel is the same in both blocks",
        given=[total >= 0],
        left=total + (x - y) ** 2 == 0,
        right=z3.And(total == 0, x == y),
    )
    check.note("We chain these: SSIM = 1, each term is 1, the mean of (x − y)² is 0, and each pixel is the same.")


@claim("luminance.pixel-identity", "property")
def test_shipped_ssim_is_one_exactly_when_the_pixels_are_the_same(check):
    @for_every(check, "SSIM == 1.0 exactly when every pixel is the same", pairs())
    def _(pair):
        assert (pair.terms.ssim == 1) == pair.identical
