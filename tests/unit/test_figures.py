"""Rounding intervals, the bootstrap and the margin rules."""

from fractions import Fraction

import numpy as np
import pytest
import z3
from scipy import stats

from upscale_audit.claims import proofs
from upscale_audit.claims.check import Check, weakest
from upscale_audit.claims.figures import Figure
from upscale_audit.claims.ledger import load_ledger
from upscale_audit.claims.results import CheckResult
from upscale_audit.claims.sampling import Estimate, Share
from upscale_audit.claims.verdicts import claim_verdict, conclusion_status
from upscale_audit.resources import resource


@pytest.fixture
def check():
    ledger = load_ledger(resource("fixtures/claims"))
    return Check(ledger, CheckResult(test="", claim="card.binary-accuracy", evidence="independent"))  # 0.977 ± 0.02


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("0.030", "0.0295", "0.0305"),
        ("−0.09", "-0.095", "-0.085"),
        ("1,172", "1171.5", "1172.5"),
        ("2.8e-07", "2.75e-7", "2.85e-7"),
    ],
)
def test_a_figure_is_its_rounding_interval(text, low, high):
    assert (Figure.parse(text).low, Figure.parse(text).high) == (Fraction(low), Fraction(high))


@pytest.mark.parametrize("text", ["", "0,925", "1,23", "nan", "5%", "1.2.3", "-"])
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        Figure.parse(text)


def test_interval_arithmetic_minds_signs():
    product = Figure.parse("2") * Figure.parse("-3")
    assert (product.low, product.high) == (Fraction("-8.75"), Fraction("-3.75"))
    assert (1 - Figure.parse("2")).low == Fraction("-1.5")
    with pytest.raises(ZeroDivisionError):
        1 / Figure.parse("0.0")


def test_the_bootstrap_agrees_with_scipy():
    rng = np.random.default_rng(1)
    whole = rng.integers(50, 500, 40)
    part = rng.binomial(whole, rng.uniform(0.2, 0.9, 40))
    ours = Share.of(part, whole).estimate()
    theirs = stats.bootstrap((part, whole), lambda p, w: p.sum() / w.sum(), paired=True, method="percentile", rng=rng)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.005)
    difference = (Share.of(part + 1, whole) - Share.of(part, whole)).estimate()
    assert 0 < difference.low < difference.high < 0.01  # Paired, so the images' spread cancels.


@pytest.mark.parametrize(
    ("estimate", "outcome"),
    [
        (Estimate(0.96, 0.90, 0.99, 20), "holds"),
        (Estimate(0.96, 0.95, 0.97, 19), "inconclusive"),
        (Estimate(0.95, 0.94, 0.96, 20), "inconclusive"),
        (Estimate(0.95, 0.94, 0.956, 20), "fails"),
        (Estimate(0.999, 0.998, 1, 20), "fails"),
        (Estimate(0.5, 0.5, 0.5, 1), "inconclusive"),
        (Estimate(np.nan, np.nan, np.nan, 30), "inconclusive"),
    ],
)
def test_the_margin_rule(check, estimate, outcome):
    check.measured("accuracy", estimate)
    assert weakest(check.result.findings) == outcome


def test_the_kindest_reading_decides_by_its_weakest_finding(check):
    for findings in check.readings({"harsh": [True, False], "kind": [True, None]}):
        for holds in findings:
            check.finding(holds, "")
    assert weakest(check.result.findings) == "inconclusive" and len(check.result.findings) == 4


def test_the_order_of_verdicts():
    order = ["error", "refuted", "reproduced", "differs", "proved"]
    order += ["replicated", "inconclusive", "consistent", "untested"]
    assert [claim_verdict(reversed(order[i:]), partial=False) for i in range(len(order))] == order
    assert [claim_verdict([verdict], partial=True) for verdict in order] == order[:2] + ["untested"] * 7
    assert conclusion_status(["proved", "consistent"]) == "survives as far as tested"
    assert conclusion_status(["proved", "refuted"]) == "does not survive"


def test_a_false_statement_and_a_vacuous_proof(check):
    x = z3.Real("x")
    assert not proofs.prove(check, "", given=[x > 0], then=x > 1)
    with pytest.raises(AssertionError, match="nothing meets the premises"):
        proofs.prove(check, "", given=[x > 0, x < 0], then=x > 1)
    with pytest.raises(AssertionError, match="one direction is vacuous"):
        proofs.prove_iff(check, "", given=[x > 0], left=x < 0, right=x < -1)


def test_unknown_is_never_a_proof(check, monkeypatch):
    monkeypatch.setattr(proofs, "TIMEOUT_MS", 200)
    a, b, c = z3.Ints("a b c")
    with pytest.raises(AssertionError, match="unknown"):
        proofs.prove(check, "", given=[], then=a * a * a + b * b * b + c * c * c != 114)
