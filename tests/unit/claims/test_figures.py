"""Rounding intervals, and what a proof must show."""

from fractions import Fraction

import pytest
import z3

from upscale_audit import claims
from upscale_audit.claims import proofs
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.figures import FIGURE, Figure, Margin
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
        *((text, "56.5", "57.5") for text in ("57%", "57 %", r"57\%", "57 KB", "57M", "$57", "57 img/s", "57 ± 9")),
        *((text, "-33.665", "-33.655") for text in ("-33.66 dB", "–33.66\u2009dB", "−33.66\u00a0dB")),
        *((text, "1199.5", "1200.5") for text in ("1 200", "1\u202f200", "1{,}200", r"1\,200")),
        *((text, "1.15e-3", "1.25e-3") for text in ("1.2×10⁻³", "1.2 x 10^-3", r"1.2 \times 10^{-3}", "1.2E−3")),
        ("(1.2 ± 0.3)×10⁻³ s", "1.15e-3", "1.25e-3"),
        ("10⁻³", "5e-4", "15e-4"),
        *((text, "1150", "1250") for text in ("about 1,200", "~1200", "≈ 1,200 patients", "1.2e3")),
        ("about 57%", "56.5", "57.5"),
        ("about 1.20", "1.195", "1.205"),
    ],
)
def test_a_figure_is_its_rounding_interval(text, low, high):
    assert (Figure.parse(text).low, Figure.parse(text).high) == (Fraction(low), Fraction(high))


@pytest.mark.parametrize(
    "text", ["", "0,925", "1,23", "nan", "5%5", "1.2.3", "-", "3 to 5", "33.66/0.93", "about < 5", "1" * 200]
)
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(ValueError, match="not a number"):
        Figure.parse(text)


def test_figures_in_running_text():
    text = "On Set5 (v1.2.3), 57% gain 3–5 dB, p<0.001; −1.2 ± 0.3 on 64×64, 2× and 1\u2009200 samples at 1.2×10⁻³."
    found = ["57%", "3", "5 dB", "<0.001", "−1.2 ± 0.3", "64", "64", "2×", "1\u2009200", "1.2×10⁻³"]
    assert [match[0] for match in FIGURE.finditer(text)] == found


def test_a_bound_has_no_value_and_a_spread_is_no_margin():
    bound = Figure.parse("< 0.05")
    assert [value in bound for value in (-9, 0.049, 0.05, 0.051)] == [True, True, False, False]
    assert bound.meets(Figure.parse("0.05")) and not bound.meets(Figure.parse("> 0.05"))
    assert (0 * bound).low == 0 and (1 - bound).low == Fraction("0.95") and (1 / Figure.parse("> 4")).high == 0.25
    for convert in (float, int):
        with pytest.raises(ValueError, match="is a bound"):
            convert(Figure.parse("< 5"))
    spread = Figure.parse("(1.2 ± 0.3)×10⁻³")
    assert (float(spread), float(spread.spread)) == (0.0012, 0.0003) and 0.0014 not in spread
    with pytest.raises(ValueError, match="leaves open"):
        Figure.parse("1.2 ± 0.3×10⁻³")


def test_a_value_on_a_boundary_is_in_both_figures_but_they_are_not_one():
    twelve, thirteen = Figure.parse("12%"), Figure.parse("13%")
    assert 12.5 in twelve and 12.5 in thirteen and not twelve.meets(thirteen)
    assert twelve.meets(Figure.parse("12")) and twelve.meets(Figure.parse("12.5"))


@pytest.mark.parametrize(("margin", "open_side"), [("0.02 below", "above"), ("0.02 above", "below")])
def test_a_one_sided_margin_shows_the_side_that_it_leaves_open(margin, open_side):
    assert Margin.parse(margin).show(Figure.parse("0.98")) == f"0.98, at most {margin} or any amount {open_side}"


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


def test_the_package_exports_what_tests_use():
    assert (claims.Check, claims.Figure, claims.prove) == (Check, Figure, proofs.prove)
    assert all(callable(getattr(claims, name)) for name in claims.__all__)
