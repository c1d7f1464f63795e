"""From findings to verdicts and conclusions, on a paper about a coin."""

from contextlib import suppress

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.judging import judge, judge_subjects
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult, Proof
from upscale_audit.claims.rules.verdicts import claim_verdict
from upscale_audit.claims.sampling import Estimate
from upscale_audit.claims.views.page import render_page
from upscale_audit.claims.views.text import explain, markdown

LEDGER = """
[source]
title = "A coin"
conclusion = "It is bent."
qualifier = "in still air"
rests_on = ["heads", "lemma"]

[[reading]]
question = "Which side is heads?"
declared = "the face"
others = ["the arms"]
reason = "It is the custom."

[[choice]]
name = "the table's height"
history = "We lowered it until the bounces matched."
fitted_to = ["bounces/mean"]
fitted_subjects = ["florin"]

[[claim]]
id = "heads"
section = "1"
statement = "Heads came up in {share}%."
qualifier = "on a wooden table"
printed = { share = "57.00", best = "60" }
margins = { share = "2", best = "1 below" }

[[claim]]
id = "bounces"
section = "2"
statement = "It bounces {mean} times, and at most {most}."
printed = { mean = "3", most = "9" }

[[claim]]
id = "machine"
section = "3"
statement = "Their machine tosses fairly."
lacking = "the authors' tossing machine"

[[claim]]
id = "lemma"
section = "4"
statement = "A share is at most 1."
"""


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "coin.toml").write_text(LEDGER)
    return load_ledger(tmp_path)


@pytest.fixture
def start(ledger):
    def start(claim="heads", evidence="independent"):
        return Check(ledger, CheckResult(test=claim, claim=claim, evidence=evidence))

    return start


@pytest.fixture
def audit(ledger):
    def audit(*checks):
        for check in checks:
            judgement = judge(check.result)
            check.result.outcome, check.result.reason = judgement.outcome, judgement.reason
            check.result.subjects, check.result.waits_for = judge_subjects(check.result), judgement.waits_for
        results = [check.result for check in checks]
        selected = list(dict.fromkeys(result.claim for result in results))
        return assemble(ledger, selected, results, command="", packages=[], uncounted=False)

    return audit


@pytest.fixture
def claim(audit):
    return lambda check: audit(check).claims[0]


def around(value):
    return Estimate(value, value - 0.5, value + 0.5, 40, unit="tosses")


@pytest.mark.parametrize(
    ("name", "value", "verdict"),
    [
        ("share", 57, "replicated"),
        ("share", 58.9, "inconclusive"),
        ("share", 60, "differs"),
        ("best", 99, "replicated"),
        ("best", 58, "differs"),
    ],
)
def test_margins_on_one_side_and_on_both(start, claim, name, value, verdict):
    check = start()
    check.measured(name, around(value))
    assert claim(check).verdict == verdict and "on 40 tosses" in check.result.findings[0].text


@pytest.mark.parametrize(
    ("own", "rival", "verdict"),
    [
        ([True], [True, False], "replicated"),
        ([True], [True, True], "inconclusive"),
        ([True, False], [True], "differs"),
    ],
)
def test_a_control_that_passes_too(start, claim, own, rival, verdict):
    check = start()
    for holds in own:
        check.finding(holds, "ours")
    with check.control("a fair coin"):
        for holds in rival:
            check.finding(holds, "theirs")
    found = claim(check)
    assert found.verdict == verdict and ("a fair coin" in found.why) == (verdict == "inconclusive")


def test_a_check_without_a_control_keeps_its_verdict_and_says_so(start, claim):
    check = start()
    check.finding(True, "")
    text = "\n".join(explain(claim(check), 200))
    assert all(part in text for part in ("replicated", "It has no control", "Our qualifier: on a wooden table"))


@pytest.mark.parametrize(
    ("figure", "holds", "verdict"),
    [("mean", True, "consistent"), ("mean", False, "differs"), ("most", True, "replicated")],
)
def test_no_credit_for_a_fit(start, claim, figure, holds, verdict):
    check = start("bounces")
    check.finding(holds, str(check.printed(figure)))
    assert claim(check).verdict == verdict


def test_a_fitted_figure_earns_nothing_through_another_claim(start, claim):
    check = start("heads")
    check.matches("mean", 3, of="bounces")
    assert claim(check).verdict == "consistent" and "the table's height" in claim(check).why


def test_a_choice_that_names_no_figure_is_refused(tmp_path):
    (tmp_path / "coin.toml").write_text(LEDGER.replace("bounces/mean", "bounces/maen"))
    with pytest.raises(InputError, match="fitted_to: no claim matches"):
        load_ledger(tmp_path)


@pytest.mark.parametrize("holds", [True, False])
def test_a_stand_in_earns_no_verdict(start, claim, holds):
    check = start("machine")
    check.finding(holds, "by hand")
    found = claim(check)
    assert (found.verdict, found.why) == ("untested", "Needs the authors' tossing machine.")
    assert "by hand" in "".join(explain(found, 200))


@pytest.mark.parametrize(
    ("declared", "other", "verdict"),
    [
        (True, False, "replicated"),
        (False, True, "inconclusive"),
        (False, None, "inconclusive"),
        (None, True, "inconclusive"),
        (False, False, "differs"),
    ],
)
@pytest.mark.parametrize("names", [("the face", "the arms"), ("the first", "the second")])
def test_one_reading(start, claim, names, declared, other, verdict):
    check, readings = start(), list(zip(names, (declared, other), strict=True))
    if "the face" in names:  # The ledger's order counts, not the test's.
        readings.reverse()
    for holds in check.readings(dict(readings)):
        check.finding(holds, "")
    found = claim(check)
    assert found.verdict == verdict and ("how the source is read" in found.why) == (verdict == "inconclusive")


def test_readings_multiply(start, claim):
    check = start(evidence="figures")
    for side in check.readings({"the face": 0, "the arms": 1}):
        for rounded in check.readings({"exact": 0, "rounded": 1}):
            check.finding(side + rounded == 2, "")
    assert claim(check).verdict == "inconclusive" and "holds under “the arms and rounded”" in claim(check).why


def test_a_control_counts_only_under_its_own_reading(start, claim):
    check = start()
    for rival_holds in check.readings({"the face": False, "the arms": True}):
        check.finding(True, "")
        with check.control("a fair coin"):
            check.finding(rival_holds, "")
    assert claim(check).verdict == "replicated"


def test_no_reading_or_control_can_be_left_out(start):
    with pytest.raises(AssertionError, match="the ledger's readings"):
        list(start().readings({"the arms": 1}))
    check = start()
    for _ in check.readings({"the face": 0, "the arms": 1}):
        check.finding(False, "")
        break
    with pytest.raises(AssertionError, match="'the arms' recorded no finding"):
        judge(check.result)
    check = start()
    check.finding(True, "")
    with check.control("a fair coin"), suppress(ZeroDivisionError):
        check.finding(1 / 0, "")
    with pytest.raises(AssertionError, match="control 'a fair coin' recorded no finding"):
        judge(check.result)


@pytest.mark.parametrize(("value", "verdict"), [(57.004, "reproduced"), (58.9, "reproduced"), (59.1, "differs")])
def test_a_recomputation_has_no_sample(start, claim, value, verdict):
    check = start(evidence="recomputed")
    check.measured("share", Estimate(value, 0, 100, 5))
    assert claim(check).verdict == verdict


def lemma(start, kind):
    check = start("lemma", "proof")
    finding = check.finding(kind in ("proved", "by definition"), "")
    finding.proof = Proof(ranges_over="", premises=[], goal="", by_definition=kind == "by definition")
    if finding.outcome == "fails":
        with check.repair():
            check.finding(True, "")
        check.refute(counterexample="", assuming="", repaired="", conclusion="", repair_carries=kind == "repaired")
    return check


@pytest.mark.parametrize(
    ("heads", "kind", "status", "turns_on"),
    [
        (False, "refuted", "does not survive", ["lemma"]),
        (False, "repaired", "in doubt", ["heads"]),
        (None, "repaired", "open", ["heads"]),
        (True, "by definition", "open", ["lemma"]),
        (True, "repaired", "survives after repair", ["lemma"]),
        (True, "proved", "survives", ["heads", "lemma"]),
    ],
)
def test_a_conclusions_status(start, audit, heads, kind, status, turns_on):
    check = start()
    check.finding(heads, "")
    (conclusion,) = audit(check, lemma(start, kind)).conclusions
    assert (conclusion.status, conclusion.turns_on) == (status, turns_on)


@pytest.mark.parametrize(
    ("found", "subjects", "status"),
    [
        ({"penny": True, "dime": True}, {"penny": "survives", "dime": "survives"}, "survives"),
        ({"penny": True, "dime": False}, {"penny": "survives", "dime": "in doubt"}, "in doubt"),
        ({"penny": True, "dime": "unmeasured"}, {"penny": "survives", "dime": "open"}, "open"),
        ({"penny": True, "florin": True}, {"penny": "survives", "florin": "open"}, "open"),
        ({"penny": True, "florin": False}, {"penny": "survives", "florin": "in doubt"}, "in doubt"),
        ({"penny": True, None: False}, {"penny": "in doubt"}, "in doubt"),
    ],
)
def test_a_conclusion_has_a_status_for_each_subject(start, audit, found, subjects, status):
    check = start()
    for subject, holds in found.items():
        if holds == "unmeasured":
            check.unmeasured(subject, waits_for="a dime")
            continue
        with check.about(subject):
            check.finding(holds, "")
    (conclusion,) = audit(check, lemma(start, "proved")).conclusions
    assert (conclusion.subjects, conclusion.status) == (subjects, status)


def test_a_premise_about_no_subject_limits_every_subject(start, audit):
    check = start()
    with check.about("penny"):
        check.finding(True, "")
    assert audit(check, lemma(start, "refuted")).conclusions[0].subjects == {"penny": "does not survive"}
    assert audit(check).conclusions[0].subjects == {"penny": "open"}


def test_the_qualifier_and_the_subjects_are_shown_with_the_status(start, audit):
    check = start()
    with check.about("penny"):
        check.finding(True, "")
    found = audit(check, lemma(start, "proved"))
    for shown in (markdown(found), render_page(found)):
        assert "penny: survives." in shown and "Our qualifier: in still air" in shown


def test_a_conclusion_is_open_on_printed_figures_alone_or_without_a_premise(start, audit):
    check = start(evidence="figures")
    check.finding(True, "")
    assert audit(check, lemma(start, "proved")).conclusions[0].status == "open"
    assert audit(lemma(start, "proved")).conclusions[0].status == "open"


def test_a_repair_must_be_checked_and_hold(start):
    check = start("lemma", "proof")
    check.finding(False, "")
    with pytest.raises(AssertionError, match="needs a repair that is checked"):
        check.refute(counterexample="", assuming="", repaired="", conclusion="", repair_carries=True)
    with check.repair():
        check.finding(False, "")
    with pytest.raises(AssertionError, match="the repair does not hold"):
        judge(check.result)


def test_the_order_of_verdicts():
    order = ["error", "refuted", "reproduced", "differs", "proved"]
    order += ["replicated", "inconclusive", "consistent", "untested"]
    assert [claim_verdict(reversed(order[i:]), partial=False) for i in range(len(order))] == order
    assert [claim_verdict([verdict], partial=True) for verdict in order] == order[:2] + ["untested"] * 7


def test_each_subject_has_a_result_while_one_is_unmeasured(start, claim):
    check = start()
    for coin, value in (("penny", 57), ("crown", 58.9)):
        with check.about(coin):
            check.measured("share", around(value))
    assert claim(check).waits_for == "a larger sample"
    check.unmeasured("ducat", waits_for="a ducat")
    found = claim(check)
    assert (found.verdict, found.waits_for) == ("inconclusive", "a ducat")
    assert check.result.subjects == {"penny": "holds", "crown": "inconclusive", "ducat": "unmeasured"}
    with check.about("florin"):
        check.measured("share", around(70))
    assert (claim(check).verdict, claim(check).waits_for) == ("differs", "")


def test_a_control_that_fails_for_one_subject_does_not_vouch_for_another(start, claim):
    check = start()
    for coin, rival in (("penny", 57), ("crown", 50)):
        with check.about(coin):
            check.measured("share", around(57))
            with check.control("a blank"):
                check.measured("share", around(rival))
    assert claim(check).waits_for == "a test that its control fails"
    assert check.result.subjects == {"penny": "inconclusive", "crown": "holds"}


def test_readings_that_disagree_wait_for_the_authors(start, claim):
    check = start()
    for value in check.readings({"the face": 43, "the arms": 57}):
        check.measured("share", around(value))
    assert claim(check).waits_for == "the authors' confirmation of a reading"


def test_a_description_needs_no_control(start):
    check = start()
    check.measured("share", around(57))
    assert check.result.lacks_control
    check.describes()
    assert not check.result.lacks_control


@pytest.mark.parametrize(("lead", "verdict"), [(3, "replicated"), (0.2, "inconclusive"), (-3, "inconclusive")])
def test_a_paired_lead_is_a_control_and_refutes_nothing(start, claim, lead, verdict):
    check = start()
    check.positive("effect", around(5))
    check.leads("a blank", "effect minus a blank's", around(lead))
    assert claim(check).verdict == verdict and not check.result.lacks_control
