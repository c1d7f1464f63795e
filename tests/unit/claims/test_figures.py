"""Rounding intervals, and what a proof must show."""

from fractions import Fraction

import pytest
import z3

from upscale_audit.claims import proofs
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.figures import Figure
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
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
