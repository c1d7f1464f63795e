"""Every expression in our ledger holds as the figures are printed, and fails after one misprint."""

import copy

import pytest

from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.resources import resource

LEDGER = load_ledger(resource("fixtures/claims"))
MISPRINTS = {  # one for each of the claim's expressions
    "luminance.worst-block": [("ssim", "−0.0857"), ("col", "128")],
    "luminance.blocks-per-mean": [("avg_blocks_per_distinct_value", "1,172.03"), ("times", "35")],
    "masking.block-count": [
        ("n_total_blocks_in_db", "81,985,537"),
        ("n_total_blocks_in_db", "81,564,040"),
        ("millions", "327"),
    ],
    "masking.minority-recall-range": [("lowest", "42.80"), ("highest", "78.77")],
    "card.factor-accuracy": [("x3", "0.946")],
    "card.scalar-baselines": [("lowest", "0.337"), ("binary", "0.987")],
    "card.margin": [("margin", "+0.494")],
    "card.second-sensor-transfer": [("points", "12")],
}


def outcome(ledger, claim, expression):
    check = Check(ledger, CheckResult(test="", claim=claim, evidence="figures"))
    check.arithmetic(expression)
    return judge(check.result).outcome


@pytest.mark.parametrize("claim", [name for name, claim in LEDGER.claims.items() if claim.arithmetic])
def test_it_holds_and_can_fail(claim):
    for expression, (name, misprint) in zip(LEDGER.claims[claim].arithmetic, MISPRINTS[claim], strict=True):
        misprinted = copy.deepcopy(LEDGER)
        misprinted.claims[claim].printed[name] = misprint
        assert (outcome(LEDGER, claim, expression), outcome(misprinted, claim, expression)) == ("holds", "fails")
