"""DOI 1.20.1: do the printed figures agree with each other? Each stands for its rounding interval."""

from fractions import Fraction
from itertools import pairwise

import pytest

from upscale_audit.evidence.marks import each_model
from upscale_audit.evidence.printed import RATES, find_matrix, implied_masking_share, query_matrix, table_2
from upscale_audit.masking.scores import LABELS
from upscale_audit.models import MODELS, TITLES

claim = pytest.mark.claim


@claim("masking.block-count", "figures", expect="holds")
def test_the_block_count_is_a_whole_number_of_xrays(check):
    total = int(check.printed("n_total_blocks_in_db"))
    images, left = divmod(total, 128**2)
    check.finding(left == 0, f"{total:,} is {images:,} images of 1024² in 8×8 blocks, with {left} left over.")
    domain = int(check.printed("n_total", of="masking.domain-share"))
    check.finding(domain <= total, f"The domain's {domain:,} blocks fit into it.")
    check.matches("millions", Fraction(len(MODELS) * domain, 10**6), label="Millions in the four domains")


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


@claim("masking.shared-prevalence", "figures", expect="holds")
def test_the_implied_masking_share_rises_with_the_threshold(check):
    for low, high in pairwise(sorted(MODELS, key=lambda model: table_2(check, model, "sigma_stat").value)):
        below, above = (implied_masking_share(check, model) * 100 for model in (low, high))
        steps = " to ".join(str(table_2(check, model, "sigma_stat")) for model in (low, high))
        shares = f"{float(below.low):.3f}% to {float(above.high):.3f}%"
        check.finding(below.low <= above.high <= 100, f"From σ_stat = {steps}, the masking share goes from {shares}.")


@claim("masking.accuracy-floor", "figures", expect="holds")
def test_the_lowest_accuracy_rounds_to_the_floor(check):
    lowest = min((table_2(check, model, "accuracy_pct") for model in MODELS), key=float)
    floor = check.printed("floor")
    check.finding(floor.value <= lowest.low and lowest.meets(floor), f"The lowest is {lowest}%, against {floor}%.")
    matrices = {model: find_matrix(check, model) for model in MODELS}
    scores = [[TITLES[model], *matrix.scores().values()] for model, matrix in matrices.items()]
    check.table("Beside a constant answer", ["model", *LABELS.values()], scores)
    gains = [matrix.accuracy_pct - matrix.constant_accuracy_pct for matrix in matrices.values()]
    check.note(f'Always answering "masking" scores only {min(gains):.3f} to {max(gains):.3f} points less.')


@claim("masking.recall-floor", "figures", expect="holds")
def test_the_lowest_masking_recall_rounds_to_the_floor(check):
    lowest = min((table_2(check, model, "recall_masking_pct") for model in MODELS), key=float)
    floor = check.printed("floor")
    check.finding(lowest.meets(floor), f"The kinder reading: the lowest is {lowest}%, which rounds to {floor}%.")
    with check.beside():
        check.finding(lowest.high >= floor.value, f"To the letter: {lowest}% against at least {floor}%.")


@claim("masking.minority-recall-range", "figures", expect="holds")
def test_the_range_of_non_masking_recall(check):
    recalls = [table_2(check, model, "recall_non_masking_pct").value for model in MODELS]
    check.matches("lowest", min(recalls))
    check.matches("highest", max(recalls))
