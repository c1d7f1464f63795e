from fractions import Fraction

import pytest
import z3

from upscale_audit.claims.proofs import prove


@pytest.mark.claim("coin.heads-share", "figures", expect="holds")
def test_the_counts_give_the_share_of_heads(check):
    check.matches("share", Fraction(100 * int(check.printed("heads")), int(check.printed("tosses"))))


@pytest.mark.claim("coin.tails-share", "figures", expect="fails")
def test_the_two_shares_do_not_add_up(check):
    heads, tails = check.printed("share", of="coin.heads-share"), check.printed("share")
    check.finding(100 in heads + tails, f"Heads and tails add up to {(heads + tails).show(1)}%.")
    repaired = 100 - heads.value
    assert 100 in heads + repaired
    check.refute(
        counterexample=f"{heads}% heads and {tails}% tails do not make 100%.",
        assuming="Every toss was heads or tails.",
        repaired=f"{float(repaired)}% were tails.",
        conclusion="It survives, since it rests on the count of heads.",
    )


@pytest.mark.claim("coin.variance-bound", "proof", expect="holds")
def test_the_variance_is_at_most_a_quarter(check):
    p = z3.Real("p")
    prove(check, "p(1 − p) ≤ 1/4", given=[p >= 0, p <= 1], then=4 * p * (1 - p) <= 1)
