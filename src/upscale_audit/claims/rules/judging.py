"""From a check's findings to its outcome: the weakest finding, the controls and the readings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import cast

from upscale_audit.claims.rules.margins import A_LARGER_SAMPLE
from upscale_audit.claims.rules.results import CheckResult, Finding, SubjectOutcome
from upscale_audit.claims.rules.verdicts import WEAKEST_FIRST, Outcome

SAID = {"holds": "holds", "fails": "fails", "inconclusive": "is undecided"}
A_READING, A_SHARPER_TEST = "the authors' confirmation of a reading", "a test that its control fails"
MISSING_UNITS = "the units that are missing"


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    reason: str = ""  # why it is inconclusive
    waits_for: str = ""


def judge(result: CheckResult) -> Judgement:
    """Judge a check. It holds if the declared reading does, and fails only if every reading does."""
    _require_findings(result)
    return judge_findings(result, result.findings)


def judge_part(result: CheckResult, findings: list[Finding]) -> Outcome:
    """Judge some of a check's findings by the same rules, and with the same controls, as the whole check."""
    controls = [finding for finding in result.findings if finding.control] if result.controls else []
    return judge_findings(result, findings + controls).outcome


def judge_subjects(result: CheckResult) -> dict[str, SubjectOutcome]:
    """Judge each subject's own findings, against its own controls and those of the whole check."""
    outcomes = {}
    for subject in dict.fromkeys(one.subject for one in result.findings if one.subject and one.counts):
        findings = [one for one in result.findings if one.subject == subject or (one.control and not one.subject)]
        outcome = cast(SubjectOutcome, judge_findings(result, findings).outcome)
        outcomes[subject] = result.subjects.get(subject, outcome)
    return outcomes


def judge_findings(result: CheckResult, findings: list[Finding]) -> Judgement:
    if result.partial:  # The missing units may be just those on which the method fails.
        return Judgement("inconclusive", result.unexamined, MISSING_UNITS)
    cases = {" and ".join(case.values()): _judge_case(findings, case) for case in _cases(result)}
    declared = next(iter(cases.values()))
    outcomes = {case.outcome for case in cases.values()}
    if declared.outcome == "holds" or len(outcomes) == 1:
        return declared
    name, *others = cases
    contrary = next(other for other in others if cases[other].outcome != declared.outcome)
    alternative = next((other for other in others if cases[other].outcome == "holds"), contrary)
    reason = (
        f"It depends on how the source is read: it {SAID[declared.outcome]} under the declared "
        f"“{name}”, and {SAID[cases[alternative].outcome]} under “{alternative}”."
    )
    return Judgement("inconclusive", f"{reason} {declared.reason}".strip(), declared.waits_for or A_READING)


def weakest(findings: Iterable[Finding]) -> Outcome:
    outcomes: list[Outcome] = [finding.outcome for finding in findings]
    return min(outcomes, key=WEAKEST_FIRST.index)


def _require_findings(result: CheckResult) -> None:
    """Raise if the check, a control or a reading has no finding, as after a loop that was left early."""
    if not any(finding.counts for finding in result.findings):
        raise AssertionError("the check recorded no finding, so it shows nothing")
    for name in result.controls:
        if not any(name in (finding.control, finding.lead_over) for finding in result.findings):
            raise AssertionError(f"the control {name!r} recorded no finding")
    for question, names in _open_questions(result).items():
        for name in names:
            if not any(finding.counts and finding.readings.get(question) == name for finding in result.findings):
                raise AssertionError(f"the reading {name!r} recorded no finding")
    if failed := [finding for finding in result.findings if finding.role == "repair" and finding.outcome != "holds"]:
        raise AssertionError(f"the repair does not hold: {failed[0].text}")


def _open_questions(result: CheckResult) -> dict[str, list[str]]:
    asked = {question for finding in result.findings if finding.counts for question in finding.readings}
    return {question: names for question, names in result.readings.items() if question in asked}


def _cases(result: CheckResult) -> Iterator[dict[str, str]]:
    """Yield each way to answer every question that the source leaves open. The declared answers come first."""
    questions = _open_questions(result)
    for answers in product(*questions.values()):
        yield dict(zip(questions, answers, strict=True))


def _judge_case(findings: list[Finding], case: dict[str, str]) -> Judgement:
    findings = [finding for finding in findings if _applies(finding, case)]
    own = [finding for finding in findings if finding.counts]
    if not own:
        return Judgement("inconclusive", "Nothing was found under this reading.")
    outcome = weakest(own)
    if outcome == "fails":
        return Judgement(outcome)
    reasons = list(_controls_that_pass(findings, outcome))
    undecided = [finding for finding in own if finding.outcome == "inconclusive"]
    if not reasons and not undecided:
        return Judgement("holds")
    waits_for = A_SHARPER_TEST if reasons else _what_would_decide(undecided)
    reasons += [finding.text for finding in undecided]
    sentences = [f"{reason.rstrip('.')}." for reason in dict.fromkeys(reasons)]
    return Judgement("inconclusive", " ".join(sentences), waits_for)


def _what_would_decide(undecided: list[Finding]) -> str:
    """Name the first obstacle. A larger sample is the answer only if there is no other."""
    obstacles = [finding.waits_for for finding in undecided if finding.waits_for != A_LARGER_SAMPLE]
    return max(obstacles, key=bool, default=A_LARGER_SAMPLE)


def _applies(finding: Finding, case: dict[str, str]) -> bool:
    return all(case.get(question, answer) == answer for question, answer in finding.readings.items())


def _controls_that_pass(findings: list[Finding], outcome: Outcome) -> Iterator[str]:
    """Yield a reason for each, subject by subject, so that a control that fails for one cannot clear the others."""
    by_control = defaultdict(list)
    for finding in findings:
        if finding.control:
            by_control[finding.control, finding.subject].append(finding)
    lead = "It passes, but so does" if outcome == "holds" else "The test is passed by"
    for (control, subject), own in by_control.items():
        if weakest(own) == "holds":
            reason = f"{lead} its control, {control}, so no sample would decide"
            yield f"{subject}: {reason}" if subject else reason
