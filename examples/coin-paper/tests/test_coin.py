from fractions import Fraction

import numpy as np
import pytest
import z3

from upscale_audit.claims.proofs import prove
from upscale_audit.claims.sampling import Share


@pytest.mark.claim("coin.heads-share", "figures", expect="holds")
def test_the_counts_give_the_share_of_heads(check):
    check.matches("share", Fraction(100 * int(check.printed("heads")), int(check.printed("tosses"))))


@pytest.mark.claim("coin.tails-share", "figures", expect="fails")
def test_the_two_shares_do_not_add_up(check):
    heads, tails = check.printed("share", of="coin.heads-share"), check.printed("share")
    check.finding(100 in heads + tails, f"Heads and tails add up to {(heads + tails).show(1)}%.")
    repaired = 100 - heads.value
    with check.repair():
        check.finding(100 in heads + repaired, f"{heads}% and {float(repaired)}% make 100%.")
    check.refute(
        counterexample=f"{heads}% heads and {tails}% tails do not make 100%.",
        assuming="Every toss was heads or tails.",
        repaired=f"{float(repaired)}% were tails.",
        conclusion="It does not rest on this figure.",
    )


@pytest.mark.claim("coin.variance-bound", "proof", expect="holds")
def test_the_variance_is_at_most_a_quarter(check):
    p = z3.Real("p")
    prove(check, "p(1 − p) ≤ 1/4", given=[p >= 0, p <= 1], then=4 * p * (1 - p) <= 1)


def toss(chance):
    """The coin is made up, so its tosses are simulated."""
    heads = np.random.default_rng(0).random(3000) < chance
    return (Share.of(heads, np.ones(3000)) * 100).estimate()


@pytest.mark.claim("coin.favours-heads", "independent")
def test_the_coin_tossed_again(check):
    check.measured("share", toss(0.57), label="Heads, %")
    with check.control("a fair coin"):
        check.measured("share", toss(0.5), label="Heads, %")
