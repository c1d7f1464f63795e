"""Figures as papers print them: in statements, in tables, and against measurements."""

import pytest

from upscale_audit.claims.check import Check
from upscale_audit.claims.gating.baseline import differences, lock
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.schema import Claim, Publication, Source
from upscale_audit.claims.sampling import Estimate
from upscale_audit.claims.views.page import render_page
from upscale_audit.claims.views.text import explain, markdown

TABLE = "PSNR | Set5 | Set14\nBicubic | 33.66 | 30.24\n<Ours> | **36.66** | n/a"


def claim(statement="x", **keys):
    return Claim(id="c", section="1", statement=statement, **keys)


def audit(entry, *tests, evidence="recomputed"):
    ledger = Ledger({"c": entry}, {"c": Publication(source=Source(title="t"), claim=[claim()])}, [], {})
    results = [CheckResult(test=str(number), claim="c", evidence=evidence) for number in range(len(tests))]
    for test, result in zip(tests, results, strict=True):
        test(Check(ledger, result))
        judgement = judge(result)
        result.outcome, result.reason = judgement.outcome, judgement.reason
    return assemble(ledger, ["c"], results, command="", packages=[], uncounted=False)


def bicubic(check):
    for column, name in check.row("Bicubic").items():
        check.matches(name, {"Set5": 33.661, "Set14": 30.243}[column])


def ours(found):
    return lambda check: check.matches(check.column("Set5")["<Ours>"], found)


def test_latex_stays_in_a_statement():
    latex = r"$\frac{a}{b}_{i}^{2} {x}$ \mathrm{PSNR} 1{,}200 \{set\} {\em so}"
    filled = claim(latex + r" \textbf{{share}}, {share}%, {Bicubic/Set5}", printed={"share": "57%"}, table=TABLE)
    assert filled.statement == latex + r" \textbf{57%}, 57%, 33.66"


@pytest.mark.parametrize("text", ["{sum}", "$x = {shar}$", r"\textbf{{shar}}", "{share}{shar}", "{Bicubic/Set6}"])
def test_a_mistyped_placeholder_is_caught(text):
    with pytest.raises(ValueError, match="is not one of the printed figures"):
        claim(text, printed={"share": "57"}, table=TABLE)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"table": TABLE.replace("30.24", "30,24")}, "Bicubic/Set14: '30,24' is not a number"),
        ({"table": TABLE.replace(" | 30.24", "")}, "has 2 cells, and the header has 3"),
        ({"table": TABLE.replace("<Ours>", "Bicubic")}, "2 rows are named 'Bicubic'"),
        ({"table": [["", "A"], ["x", 1.5]]}, "quoted cells"),
        ({"printed": {"p": "< 0.05"}, "margins": {"p": "0.01"}}, "takes no margin"),
        ({"printed": {"p": "33.66 dB"}, "margins": {"p": "1%"}}, "never scaled or relative"),
        ({"printed": {"p": "33.66"}, "margins": {"p": "1 belwo"}}, "is not a margin"),
        ({"printed": {"p": "33.66"}, "counts": ["p"]}, "which is rounded"),
        ({"expect": "fails"}, "it has none"),
    ],
)
def test_what_a_claim_refuses(keys, cause):
    with pytest.raises(ValueError, match=cause):
        claim(**keys)


@pytest.mark.parametrize(
    ("tests", "verdict", "tally"),
    [
        ([bicubic, ours(36.66)], "reproduced", {"reproduced": 3}),
        ([bicubic, ours(36.7)], "reproduced", {"reproduced": 3}),
        ([bicubic, ours(56.66)], "differs", {"reproduced": 2, "differs": 1}),
        ([lambda check: (bicubic(check), ours(56.66)(check))], "differs", {"reproduced": 2, "differs": 1}),
        ([bicubic], "inconclusive", {"reproduced": 2, "unchecked": 1}),
        ([lambda check: check.finding(bool(check.printed("Bicubic/Set5")), "")], "inconclusive", {"unchecked": 3}),
    ],
)
def test_a_table_stands_only_as_far_as_its_weakest_cell(tests, verdict, tally):
    (result,) = audit(claim(table=TABLE, margins={"<Ours>/*": "0.05"}), *tests).claims
    assert (result.verdict, result.table.tally) == (verdict, tally)


def test_every_view_shows_what_is_unchecked():
    found = audit(claim(table=TABLE), bicubic)
    terminal, page = "\n".join(explain(found.claims[0], 100)), render_page(found)
    assert "33.66 [R]" in terminal and "36.66 [ ]" in terminal and "2 reproduced, 1 unchecked" in terminal
    assert "2 of 3 checked" in markdown(found) and found.claims[0].unchecked == ["<Ours>/Set5"]
    assert '36.66<div><span class="verdict unchecked">' in page and "<Ours>" not in page


def test_figures_that_fail_together_are_not_each_refuted():
    together, alone = "'Bicubic/Set5' < 'Bicubic/Set14'", "'<Ours>/Set5' < 30"
    found = audit(claim(table=TABLE), lambda check: [*map(check.arithmetic, (together, alone))], evidence="figures")
    assert found.claims[0].table.tally == {"refuted": 1, "conflicting": 2}


def test_a_spread_is_a_figure_to_check():
    entry = claim(table="x | A\nr | 1.2 ± 0.3")
    centre, spread = (lambda check: check.matches("r/A", 1.2)), (lambda check: check.matches("r/A.spread", 0.3))
    assert audit(entry, centre).claims[0].unchecked == ["r/A.spread"]
    assert audit(entry, centre, spread).claims[0].verdict == "reproduced"


def test_a_baseline_locks_a_cell_that_nothing_checks():
    old, new = (lock(audit(claim(table=TABLE.replace("36.66", text)), bicubic)) for text in ("36.66", "36.67"))
    assert [(one.fact, one.new) for one in differences(old, new, [])] == [("cells <Ours>/Set5", "36.67 (unchecked)")]


@pytest.mark.parametrize(
    ("printed", "value", "recomputed", "independent"),
    [
        ("< 0.05", 0.01, "reproduced", "replicated"),
        ("< 0.05", 0.05, "differs", "inconclusive"),
        ("< 0.05", 0.054, "differs", "differs"),
        ("≥ 99.1%", 99.5, "reproduced", "replicated"),
        ("≥ 99.1%", 99.09, "inconclusive", "inconclusive"),
        ("≥ 99.1%", 99.0, "differs", "differs"),
    ],
)
def test_a_measurement_against_a_bound(printed, value, recomputed, independent):
    estimate = Estimate(value, value - 0.001, value + 0.001, 40)
    for evidence, verdict in (("recomputed", recomputed), ("independent", independent)):
        found = audit(claim(printed={"p": printed}), lambda check: check.measured("p", estimate), evidence=evidence)
        assert found.claims[0].verdict == verdict


@pytest.mark.parametrize(("value", "verdict"), [(0.1, "reproduced"), (-0.1, "differs")])
def test_five_images_are_no_sample_when_they_are_the_whole_set(value, verdict):
    estimate = Estimate(value, value - 3, value + 3, 5)
    for test in (
        lambda check: check.positive("gain", estimate),
        lambda check: check.within("gain", estimate, 0, 1, "0 to 1"),
        lambda check: check.observed(value > 0, "a gain", units=5),
    ):
        assert audit(claim(), test).claims[0].verdict == verdict
