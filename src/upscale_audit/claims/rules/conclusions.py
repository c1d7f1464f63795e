"""Derives each publication's conclusion from the verdicts of the claims that it depends on."""

from collections.abc import Iterable
from pathlib import PurePath

from upscale_audit.claims.rules.judging import judge_findings
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult, ClaimResult, Conclusion, Status
from upscale_audit.claims.rules.schema import Publication
from upscale_audit.claims.rules.verdicts import EARNS, STANDING, Verdict, check_verdict, claim_verdict

WORST_FIRST: tuple[Status, ...] = ("does not survive", "in doubt", "open", "survives after repair", "survives")


def conclusions(ledger: Ledger, claims: list[ClaimResult]) -> list[Conclusion]:
    """Return one conclusion for each publication that has a claim in this run."""
    results = {claim.id: claim for claim in claims}
    publications = {claim.source: ledger.publications[claim.id] for claim in claims}
    return [_conclusion(ledger, publication, results) for publication in publications.values()]


def _conclusion(ledger: Ledger, publication: Publication, results: dict[str, ClaimResult]) -> Conclusion:
    source = publication.source
    rests_on = ledger.select(source.rests_on) if source.rests_on else []
    premises = [results[name] for name in rests_on if name in results]

    # A premise that the run left out leaves the conclusion open, for every subject.
    by_premise: dict[str, Status] = dict.fromkeys(rests_on, "open")
    by_premise |= {claim.id: _status(claim, claim.verdict) for claim in premises}
    subjects = {}
    for subject in _subjects(premises):
        for_subject = {claim.id: _status(claim, _subject_verdict(ledger, claim, subject)) for claim in premises}
        subjects[subject] = _weakest((by_premise | for_subject).values())
    status = _weakest([*by_premise.values(), *subjects.values()])

    return Conclusion(
        source=source.title,
        url=source.url,
        about=source.about,
        statement=source.conclusion,
        qualifier=source.qualifier,
        status=status,
        subjects=subjects,
        rests_on=rests_on,
        turns_on=[name for name in rests_on if by_premise[name] == status],
        readings=[reading.model_dump() for reading in publication.reading],
        remarks=source.remarks,
        file=source.file and PurePath(source.file).name,
        excuses=[str(entry) for entry in (*publication.excuse, *publication.dismiss)],
    )


def _subjects(claims: list[ClaimResult]) -> list[str]:
    checks = [check for claim in claims for check in claim.checks if _is_about_subjects(check)]
    return list(dict.fromkeys(subject for check in checks for subject in check.subjects))


def _is_about_subjects(check: CheckResult) -> bool:
    return bool(check.subjects) and check.evidence in EARNS and not check.stand_in and check.outcome != "error"


def _subject_verdict(ledger: Ledger, claim: ClaimResult, subject: str) -> Verdict:
    """Return the verdict that the claim would get if it were about this subject alone."""
    if claim.table or not any(_is_about_subjects(check) for check in claim.checks):
        return claim.verdict
    fitted = any(subject in choice.fitted_subjects for choice in ledger.choices_behind(claim.id))
    verdicts = [_check_verdict(check, subject, fitted=fitted) for check in claim.checks]
    return claim_verdict(verdicts, partial=claim.partial)


def _check_verdict(check: CheckResult, subject: str, *, fitted: bool) -> Verdict | None:
    if not _is_about_subjects(check):
        return check.verdict
    if check.subjects.get(subject, "unmeasured") == "unmeasured":
        return "untested"
    # A finding that names no subject applies to all of them.
    findings = [finding for finding in check.findings if finding.subject in (subject, None)]
    outcome = judge_findings(check, findings).outcome
    return check_verdict(check.evidence, outcome, fitted=fitted or bool(check.fitted), stand_in=False)


def _status(claim: ClaimResult, verdict: Verdict) -> Status:
    """Return the status of a conclusion that depends on this claim alone."""
    if verdict == "refuted":
        return "survives after repair" if _repair_carries(claim) else "does not survive"
    if verdict == "differs":
        return "in doubt"
    if verdict in STANDING and not claim.by_definition:
        return "survives"
    return "open"


def _weakest(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=WORST_FIRST.index, default="open")


def _repair_carries(claim: ClaimResult) -> bool:
    repairs = [check.refutation for check in claim.checks if check.verdict == "refuted"]
    return not claim.partial and all(repair is not None and repair.repair_carries for repair in repairs)
