"""The masking report: do the printed figures agree with each other? Each stands for its rounding interval."""

from itertools import pairwise

import pytest

from tests.support.reports.marks import each_model
from tests.support.reports.printed import RATES, find_matrix, implied_masking_share, query_matrix, table_2
from upscale_audit.blocks.masking.scores import LABELS
from upscale_audit.blocks.masking.threshold import resolve_sigma_stat
from upscale_audit.images.models import MODELS, TITLES

claim = pytest.mark.claim


@each_model("masking.confusion", "figures", expect="holds")
def test_some_integer_matrix_prints_as_table_2(check, model):
    matrix = find_matrix(check, model)
    cells = matrix and ", ".join(f"{name.upper()} {count:,}" for name, count in vars(matrix).items())
    check.finding(matrix is not None, f"An integer matrix that fits: {cells}.")
    if matrix:
        domain = float(check.printed("domain", of="masking.domain-share"))
        found = query_matrix(matrix, float(check.printed("sigma_stat")), domain)
        check.matches("n_total", found["n_total"], of="masking.domain-share")
        for name in RATES:
            check.matches(name, found[name])
        check.table("What that matrix scores", list(LABELS.values()), [matrix.scores().values()])
    check.note("We built this matrix to fit, and ran our query over it. That says nothing about real images.")


@each_model("masking.confusion", "guard")
def test_our_tools_know_the_published_threshold(check, model):
    assert resolve_sigma_stat(model) == float(check.printed("sigma_stat"))


@claim("masking.shared-prevalence", "figures", expect="holds")
def test_the_implied_masking_share_rises_with_the_threshold(check):
    for low, high in pairwise(sorted(MODELS, key=lambda model: table_2(check, model, "sigma_stat").value)):
        below, above = (implied_masking_share(check, model) * 100 for model in (low, high))
        steps = " to ".join(str(table_2(check, model, "sigma_stat")) for model in (low, high))
        shares = f"{float(below.low):.3f}% to {float(above.high):.3f}%"
        check.finding(below.low <= above.high <= 100, f"From σ_stat = {steps}, the masking share goes from {shares}.")


def check_floor(check, rate):
    lowest, floor = min((table_2(check, model, rate) for model in MODELS), key=float), check.printed("floor")
    for least in check.readings({"rounded to the digits shown": floor.low, "exact": floor.value}):
        check.finding(lowest.high >= least, f"The lowest is {lowest}%, against at least {float(least)}%.")


@claim("masking.accuracy-floor", "figures", expect="holds")
def test_the_lowest_accuracy_reaches_the_floor(check):
    check_floor(check, "accuracy_pct")


@claim("masking.recall-floor", "figures", expect="holds")
def test_the_lowest_masking_recall_rounds_to_the_floor(check):
    check_floor(check, "recall_masking_pct")


@claim("masking.beats-a-constant", "figures", expect="holds")
def test_the_printed_accuracies_lie_just_above_a_constant_answers(check):
    for model in MODELS:
        gain = table_2(check, model, "accuracy_pct") - 100 * implied_masking_share(check, model)
        check.finding(gain.low > 0, f"{TITLES[model]}: Table 2 implies a gain of {gain.show(3)} points.")


@claim("masking.threshold-is-untrained", "figures", expect="inconclusive")
def test_a_threshold_that_was_fitted_to_nothing_would_suit_every_model(check):
    thresholds = sorted({str(table_2(check, model, "sigma_stat")) for model in MODELS})
    for unfitted in check.readings({"not fitted to data": True, "no learned model": False}):
        if unfitted:
            check.finding(len(thresholds) == 1, f"It is calibrated for each model: {', '.join(thresholds)}.")
        else:
            check.finding(None, "The calibration is unpublished, so we cannot tell what it learns.")
