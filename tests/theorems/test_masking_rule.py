"""The masking report: what the classifier reads."""

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from tests.support.theorems.strategies import Pair, blocks, pairs
from upscale_audit import mask
from upscale_audit.claims.proofs import for_every, named, prove, prove_iff, witness
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.blocks.masking import at_risk

claim = pytest.mark.claim


def one_block(side):
    """Premises that tie a block's σ and its comp_contrast to its two sums on the 8-bit scale, and those two terms."""
    total, squares, root, sigma = z3.Reals(f"total squares root sigma_{side}")
    variance = squares / 255**2 / 64 - (total / 255 / 64) ** 2  # of its pixels once they are divided by 255
    premises = [root >= 0, root * root == formulas.comoment(64, squares, total, total)]
    premises += [sigma >= 0, sigma * sigma == variance]
    return premises, sigma, named(f"comp_contrast_{side}", formulas.comp_contrast(root, 64, z3.RealVal(255)))


@claim("masking.contrast-is-scaled-sigma", "proof", expect="holds")
def test_contrast_over_255_is_sigma(check):
    scale = int(check.printed("scale"))
    premises, sigma, contrast = one_block("gt")
    prove(
        check, f"comp_contrast_gt / {scale} = σ_gt", given=premises, then=contrast / scale == sigma, by_definition=True
    )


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

    truth, low, high = z3.Reals("sigma_gt low high")
    at_low, at_high = named("C_low", contrast(truth, low)), named("C_high", contrast(truth, high))
    two_roots = [truth == 0.1, low == 0.05, low < high, high <= 0.5, at_low == at_high]
    witness(check, "two values of σ_notta, low and high, give the same C against one σ_gt", such_that=two_roots)
    with check.beside():
        first, second = z3.Reals("first second")
        same = [first >= 0, second >= 0, contrast(z3.RealVal(0), first) == contrast(z3.RealVal(0), second)]
        assert prove(check, "some blocks have one root only: a flat original does", given=same, then=first == second)
    check.note("The report only mentions the quadratic. Solving C's formula for σ_notta is our reading of it.")


@claim("masking.quadratic-is-ambiguous", "property")
def test_shipped_contrast_falls_on_both_sides_of_the_originals_deviation(check):
    @for_every(check, "C falls for a weaker and for a stronger copy, so it cannot tell which it is", blocks())
    def _(block):
        weak = block // 4
        below, above = (Pair(2 * weak, gain * weak).terms.contrast for gain in (1, 4))
        assert (below < 1 and above < 1) or np.ptp(weak) == 0


@claim("masking.needs-no-ground-truth", "proof", expect="holds")
def test_the_rule_is_decided_by_the_reconstruction_alone(check):
    sigma_stat = z3.Real("sigma_stat")
    premises, sigma, contrast = one_block("notta")
    statement = "the rule, computed from σ_stat and the reconstruction's two sums, is σ_notta ≤ σ_stat"
    rule = at_risk(contrast, sigma_stat)
    prove_iff(check, statement, given=premises, left=rule, right=sigma <= sigma_stat, by_definition=True)
    check.note("Choosing σ_stat does need originals, and the report scores the rule only where σ_gt ≤ 0.16.")


@claim("masking.needs-no-ground-truth", "property")
def test_the_shipped_mask_agrees_with_the_database_whatever_the_original(check):
    examples = st.tuples(pairs(), st.floats(0, 0.5))

    @for_every(check, "`mask`, given no original, gives the answer that Table 2 counts, for any original", examples)
    def _(example):
        pair, sigma_stat = example
        assert mask(pair.y, sigma_stat).at_risk == (pair.terms.comp_contrast_notta / 255 <= sigma_stat)
