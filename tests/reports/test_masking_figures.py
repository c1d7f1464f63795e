"""The masking report: do the printed figures agree with each other? Each stands for its rounding interval."""

from itertools import pairwise

import pytest

from tests.support.reports.marks import each_model
from tests.support.reports.printed import RATES, find_matrix, implied_masking_share, query_matrix, table_2
from upscale_audit.imaging.blocks.masking import LABELS, resolve_sigma_stat
from upscale_audit.imaging.images.models import MODELS, TITLES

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
    check.note(
        "We built this matrix to fit. With so many blocks, nearly any three rates have one if the accuracy lies "
        "between the recalls, so this is very weak evidence."
    )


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
def test_the_printed_accuracies_allow_a_gain_over_a_constant_answer(check):
    blocks = int(check.printed("n_total_blocks_in_db", of="masking.block-count"))
    kept = int(check.printed("n_total", of="masking.domain-share")) / blocks
    for model in MODELS:
        filtered = table_2(check, model, "accuracy_pct") - 100 * implied_masking_share(check, model)
        # The constant answer is wrong on every block that the filter drops. The rule may be right on none, or on all.
        least = float(filtered.low) * kept
        most = float(filtered.high) * kept + 100 * (1 - kept)
        gains = f"{float(filtered.low):.2f} points filtered, and {least:.2f} to {most:.2f} over all blocks"
        check.finding(most > 0, f"{TITLES[model]}: Table 2 implies a gain of {gains}.")


@claim("masking.minority-recall-depends-on-model", "figures", expect="holds")
def test_the_printed_non_masking_recalls_are_not_one_figure(check):
    first, *others = (table_2(check, model, "recall_non_masking_pct") for model in MODELS)
    text = f"Table 2 prints {', '.join(map(str, [first, *others]))}."
    check.finding(not all(first.meets(other) for other in others), text)


@claim("masking.threshold-is-untrained", "figures", expect="holds")
def test_each_model_has_one_threshold_that_divides_the_domain(check):
    domain = check.printed("domain", of="masking.domain-share")
    for model in MODELS:
        threshold = table_2(check, model, "sigma_stat")
        text = f"{TITLES[model]}: the rule's only setting is {threshold}, in a domain from 0 to {domain}."
        check.finding(0 < threshold.value < domain.value, text)
