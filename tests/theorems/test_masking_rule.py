"""DOI 1.20.1: what the classifier reads."""

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from upscale_audit import mask
from upscale_audit.blocks import formulas
from upscale_audit.claims.proofs import for_every, prove, prove_iff, solve
from upscale_audit.evidence.strategies import Pair, blocks, pairs
from upscale_audit.masking.classifier import at_risk

claim = pytest.mark.claim

# One block, by its sums on the 8-bit scale. σ is the deviation of its pixels once they are divided by 255.
total, squares, root, sigma = z3.Reals("total squares root sigma")
ONE_BLOCK = [
    *(root >= 0, root * root == formulas.comoment(64, squares, total, total)),
    *(sigma >= 0, sigma * sigma == squares / 255**2 / 64 - (total / 255 / 64) ** 2),
]
comp_contrast = formulas.comp_contrast(root, 64, z3.RealVal(255))


@claim("masking.contrast-is-scaled-sigma", "proof", expect="holds")
def test_contrast_over_255_is_sigma(check):
    scale = int(check.printed("scale"))
    prove(check, f"comp_contrast / {scale} = σ", given=ONE_BLOCK, then=comp_contrast / scale == sigma)


@claim("masking.contrast-is-scaled-sigma", "property")
def test_shipped_contrast_over_255_is_sigma(check):
    @for_every(check, "both features match the exact deviation to 15 digits in float64", pairs())
    def _(pair):
        exact = np.sqrt([float(pair.exact.variance_x), float(pair.exact.variance_y)])
        features = np.ravel([pair.terms.comp_contrast_gt, pair.terms.comp_contrast_notta])
        np.testing.assert_allclose(features / 255, exact, rtol=1e-15)
        np.testing.assert_allclose(np.ravel([pair.terms.sigma_gt, pair.terms.sigma_notta]), exact, rtol=1e-15)


@claim("masking.quadratic-is-ambiguous", "proof", expect="holds")
def test_two_deviations_can_give_the_same_contrast_term(check):
    def contrast(truth, seen):
        return formulas.contrast(truth * truth, seen * seen, truth * seen, z3.RealVal(formulas.C2))

    truth, low, high = z3.RealVal("0.1"), z3.RealVal("0.05"), z3.Real("high")
    model = solve(high > low, high <= 0.5, contrast(truth, high) == contrast(truth, low))
    other = model and model[high].as_decimal(4).rstrip("?")
    check.finding(model is not None, f"With σ_gt = 0.1, Z3 finds that σ_notta = 0.05 and {other}… give exactly one C.")
    with check.beside():
        first, second = z3.Reals("first second")
        same = [first >= 0, second >= 0, contrast(z3.RealVal(0), first) == contrast(z3.RealVal(0), second)]
        assert prove(check, "some blocks have one root only: a flat original does", given=same, then=first == second)
    check.note("The report only mentions the quadratic. Solving C's formula for σ_notta is our reading of it.")


@claim("masking.quadratic-is-ambiguous", "property")
def test_shipped_contrast_falls_on_both_sides_of_the_originals_deviation(check):
    @for_every(check, "C falls for a weaker and for a stronger copy, so it cannot tell the side", blocks())
    def _(block):
        weak = block // 4
        below, above = (Pair(2 * weak, gain * weak).terms.contrast for gain in (1, 4))
        assert (below < 1 and above < 1) or np.ptp(weak) == 0


@claim("masking.needs-no-ground-truth", "proof", expect="holds")
def test_the_rule_is_decided_by_the_reconstruction_alone(check):
    sigma_stat = z3.Real("sigma_stat")
    statement = "the rule, computed from the reconstruction's two sums and nothing else, is σ_notta ≤ σ_stat"
    prove_iff(check, statement, given=ONE_BLOCK, left=at_risk(comp_contrast, sigma_stat), right=sigma <= sigma_stat)
    check.note("Choosing σ_stat does need originals, and the report scores the rule only where σ_gt ≤ 0.16.")


@claim("masking.needs-no-ground-truth", "property")
def test_the_shipped_mask_agrees_with_the_database_whatever_the_original(check):
    examples = st.tuples(pairs(), st.floats(0, 0.5))

    @for_every(check, "`mask`, given no original, makes the call that Table 2 makes with any original", examples)
    def _(example):
        pair, sigma_stat = example
        assert mask(pair.y, sigma_stat).at_risk == (pair.terms.comp_contrast_notta / 255 <= sigma_stat)
