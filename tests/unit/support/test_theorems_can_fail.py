"""Each proof in tests/theorems is green as it stands, and red under a wrong formula, premise or witness."""

import sys
from pathlib import Path
from types import ModuleType

import pytest

from tests.support import theorems
from tests.support.theorems import symbolic
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.imaging.blocks import formulas
from upscale_audit.resources import resource

LEDGER = load_ledger(resource("fixtures/claims"))
FILES = sorted(resource("tests/theorems").glob("test_*.py"))
FEWER_SUMS = ("SUMS = np.arange(WHITE + 1)", "SUMS = np.arange(WHITE - 300, WHITE + 1)")  # only to be quick

# Each replaces some text in formulas.py, in symbolic.py or in the test's own file.
WRONG_L = ("2 * mean_x * mean_y", "3 * mean_x * mean_y")
WRONG_C = ("2 * spread + c2", "3 * spread + c2")
WRONG_S = ("(covariance + c3)", "(covariance + 2 * c3)")
WRONG_CONTRAST = ("(255 / data_range)", "(256 / data_range)")
SAMPLE_VARIANCE = ("count * sum_xy - sum_x * sum_y", "(count - 1) * sum_xy - sum_x * sum_y")
NO_COVARIANCE_BOUND = (", covariance * covariance <= spread * spread]", "]")
NEGATIVE_TERMS = ("first > 0, first <= 1, second > 0,", "first <= 1,")
NOT_INVERTED = ("Pair(STRIPES, 255 - STRIPES)", "Pair(STRIPES, STRIPES)")
NOT_FLAT = ("np.full_like(STRIPES, 128)", "STRIPES")
FAULTS = {
    "luminance.one-iff-equal-means": [WRONG_L, ("c1 > 0", "c1 >= 0")],
    "luminance.contrast-one-iff-equal-sigmas": [WRONG_C, ("(127, 128)", "(127, 200)")],
    "luminance.terms-at-most-one": [WRONG_L, WRONG_C, WRONG_S, NO_COVARIANCE_BOUND, ("dx * dy))", "2 * dx * dy))")],
    "luminance.terms-strictly-positive": [NOT_INVERTED, NO_COVARIANCE_BOUND, NEGATIVE_TERMS],
    "luminance.structure-one-iff-rho-one": [WRONG_S, ("spread > 0", "spread >= 0"), NOT_FLAT, NO_COVARIANCE_BOUND],
    "luminance.tie-allows-negative-ssim": [WRONG_L, NOT_INVERTED],
    "luminance.rho-ignores-level-and-spread": [NO_COVARIANCE_BOUND, SAMPLE_VARIANCE],
    "luminance.equal-moments-allow-other-content": [("STRIPES.T)", "STRIPES)"), ("STRIPES.T)", "STRIPES.T // 2)")],
    "luminance.product-of-bounded-terms": [("term > 0", "term > -2")],
    "luminance.joint-identity": [WRONG_S, NEGATIVE_TERMS],
    "luminance.pixel-identity": [WRONG_C, ("- 2 * real.covariance", "- real.covariance")],
    "luminance.float-key-is-exact": [WRONG_L, ("2**46", "2**16"), ("(SUMS / WHITE, ", "(np.float32(SUMS / WHITE), ")],
    "luminance.filter-drops-only-black": [("WHITE = 64 * 255", "WHITE = 64 * 16383")],
    "luminance.exceptions-are-rounding": [("2**52", "2**51"), ("float(1 - step)", "float(1 + step)")],
    "masking.contrast-is-scaled-sigma": [WRONG_CONTRAST, SAMPLE_VARIANCE, ("root >= 0, ", "")],
    "masking.quadratic-is-ambiguous": [("high <= 0.5", "high <= 0.1"), ("first >= 0, ", "")],
    "masking.needs-no-ground-truth": [WRONG_CONTRAST, ("sigma <= sigma_stat", "sigma < sigma_stat")],
}


def load(path, *changes):
    text = path.read_text("utf-8")
    for old, new in changes:
        text = text.replace(old, new)
    module = ModuleType(path.stem)
    exec(compile(text, path, "exec"), module.__dict__)
    return module


def proof_checks():
    for path in FILES:
        for name, function in vars(load(path)).items():
            for mark in getattr(function, "pytestmark", []):
                if mark.name == "claim" and mark.args[1] == "proof":
                    yield mark.args[0], path, name, mark.kwargs["expect"]


CHECKS = list(proof_checks())


def is_green(claim, changes, monkeypatch):
    ((path, name, expected),) = (rest for own, *rest in CHECKS if own == claim)
    changed = load(Path(formulas.__file__), *changes)
    for function in ("luminance", "contrast", "structure", "comoment", "comp_contrast"):
        monkeypatch.setattr(formulas, function, getattr(changed, function))
    terms = load(Path(symbolic.__file__), *changes)
    monkeypatch.setattr(theorems, "symbolic", terms)
    monkeypatch.setitem(sys.modules, symbolic.__name__, terms)
    test = getattr(load(path, FEWER_SUMS, *changes), name)
    check = Check(LEDGER, CheckResult(test=name, claim=claim, evidence="proof"))
    try:
        test(check)
        return judge(check.result).outcome == expected
    except AssertionError:
        return False


def test_every_proof_has_its_faults():
    assert sorted(FAULTS) == sorted(claim for claim, *_ in CHECKS)
    assert all(FAULTS.values())


@pytest.mark.parametrize("claim", FAULTS)
def test_a_proof_goes_both_ways(claim, monkeypatch):
    assert is_green(claim, [], monkeypatch)
    assert [fault for fault in FAULTS[claim] if is_green(claim, [fault], monkeypatch)] == []
