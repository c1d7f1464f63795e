"""The shipped formulas, applied to Z3's reals. The constants are any positive numbers, since the reports give none."""

import z3

from upscale_audit.claims.check import Check
from upscale_audit.claims.proofs import named, prove
from upscale_audit.imaging.blocks import formulas

mu_x, mu_y, sigma_x, sigma_y, covariance = z3.Reals("mu_x mu_y sigma_x sigma_y covariance")
c1, c2, c3 = z3.Reals("c1 c2 c3")

spread = sigma_x * sigma_y
L = named("L", formulas.luminance(mu_x, mu_y, c1))
C = named("C", formulas.contrast(sigma_x * sigma_x, sigma_y * sigma_y, spread, c2))
S = named("S", formulas.structure(covariance, spread, c3))
rho = named("rho", covariance / spread)

MEANS = [mu_x >= 0, mu_y >= 0, c1 > 0]
DEVIATIONS = [sigma_x >= 0, sigma_y >= 0, c2 > 0]
COVARIANCE = [sigma_x >= 0, sigma_y >= 0, c3 > 0, covariance * covariance <= spread * spread]
NOT_FLAT = spread > 0


def prove_covariance_bound(check: Check) -> bool:
    """Prove the premise in COVARIANCE (Cauchy–Schwarz), by induction over the pixels. With no pixel, all sums are 0."""

    def bounded(xx: z3.ArithRef, yy: z3.ArithRef, xy: z3.ArithRef) -> list[z3.BoolRef]:
        return [xx >= 0, yy >= 0, xy * xy <= xx * yy]

    xx, yy, xy, dx, dy = z3.Reals("xx yy xy dx dy")
    check.note(
        "xx, yy and xy add up the products of the pixels' deviations dx and dy, starting from 0. So by induction, "
        "which is our step and not the solver's, covariance² ≤ (σ_x·σ_y)² for blocks of any size."
    )
    return prove(
        check,
        "the bound xy² ≤ xx·yy still holds after adding a pixel",
        given=bounded(xx, yy, xy),
        then=z3.And(bounded(xx + dx * dx, yy + dy * dy, xy + dx * dy)),
    )


def prove_bounds(check: Check) -> bool:
    return all(
        [
            prove(check, "0 < L ≤ 1", given=MEANS, then=z3.And(L > 0, L <= 1)),
            prove(check, "0 < C ≤ 1", given=DEVIATIONS, then=z3.And(C > 0, C <= 1)),
            prove_covariance_bound(check),
            prove(check, "−1 < S ≤ 1", given=COVARIANCE, then=z3.And(S > -1, S <= 1)),
        ]
    )


def prove_product_forces_ones(check: Check) -> bool:
    """Prove that a product of 1 needs each factor to be 1, for any three within the bounds of `prove_bounds`."""
    first, second, third = z3.Reals("l c s")
    return prove(
        check,
        "with l and c in (0, 1] and s in (−1, 1], the product is 1 exactly when each is 1",
        given=[first > 0, first <= 1, second > 0, second <= 1, third > -1, third <= 1],
        then=(first * second * third == 1) == z3.And(first == 1, second == 1, third == 1),
    )
