"""Decides why a run fails: --fail-on, --baseline, `claims_own` and the paper's own findings."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, json_object, write_text
from upscale_audit.claims.check import UNWRITTEN
from upscale_audit.claims.gating.baseline import Baseline, baseline_text, differences, lock, read_baseline, updated
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.places import Coverage, PaperFinding
from upscale_audit.claims.rules.results import Audit, CheckResult, ClaimResult
from upscale_audit.claims.rules.verdicts import EARNS, VERDICTS, Outcome

GATEABLE = (*VERDICTS, "unchecked", "uncovered")
BASELINE = Kind("baseline", json_object("claims"))  # `read_baseline` has already checked the rest of it.

Pins = Mapping[str, Outcome]  # test -> the outcome that its `expect` states


@dataclass(frozen=True)
class Gate:
    fail_on: Sequence[str]
    patterns: Sequence[str]  # the ids or globs that select the claims
    path: Path | None
    baseline: Baseline | None  # None without a path, or before its first update
    update: bool
    own: bool  # The claims are the user's own, so each check must hold.

    @classmethod
    def checked(
        cls, fail_on: Sequence[str], patterns: Sequence[str], path: Path | None, *, update: bool, own: bool
    ) -> Self:
        """Build a gate from the options, and read its baseline."""
        for word in fail_on:
            if word not in GATEABLE:
                raise InputError(f"--fail-on {word}: is not one of {', '.join(GATEABLE)}")
        if path is None:
            if update:
                raise InputError("--baseline-update needs --baseline=FILE")
            return cls(fail_on, patterns, None, None, update, own)
        is_new = not path.exists() or not path.stat().st_size
        baseline = None if update and is_new else read_baseline(path, to_replace=update)
        return cls(fail_on, patterns, path.absolute(), baseline, update, own)

    @property
    def asked(self) -> bool:
        """Whether the command line asks for a gate."""
        return bool(self.fail_on or self.path)

    def apply(self, audit: Audit, pins: Pins, privacy: Privacy) -> None:
        """Add to the audit its differences from the baseline, and a problem for each reason to fail."""
        if not self.asked and not self.own:
            return
        for claim in audit.claims:
            audit.problems += _partial_checks(claim)
            if self.own:
                audit.problems += _own_failures(claim, pins)
        if "uncovered" in self.fail_on:
            audit.problems += _coverage_failures(audit)
        if self.path or set(self.fail_on) - {"uncovered"}:
            self._judge_verdicts(audit, privacy)
        # These come last, so that the written checks can have a baseline while the others still fail each run.
        for claim in audit.claims:
            audit.problems += _unwritten_checks(claim)

    def _judge_verdicts(self, audit: Audit, privacy: Privacy) -> None:
        updates_some_claims = self.update and bool(self.patterns and self.baseline)
        if reason := _why_it_cannot_run(audit, needs_a_verdict=not updates_some_claims):
            audit.problems.append(f"The gate could not run: {reason}.")
            return
        if self.path:
            self._apply_baseline(audit, self.path, privacy)
        for claim in audit.claims:
            audit.problems += self._verdict_failures(claim)

    def _apply_baseline(self, audit: Audit, path: Path, privacy: Privacy) -> None:
        locked = lock(privacy.model(audit))  # A baseline is shared, and may have come from --claims-json.
        if self.baseline:
            audit.differences = differences(self.baseline, locked, self.patterns)
        if self.update:
            self._write_baseline(audit, locked, path)
        elif audit.differences:
            audit.problems += _baseline_failures(audit)

    def _write_baseline(self, audit: Audit, locked: Baseline, path: Path) -> None:
        if audit.has_failed:
            audit.problems.append("--baseline-update: nothing was written, since the run has errors.")
            return
        baseline = updated(self.baseline, locked, self.patterns)
        try:
            write_text(path, BASELINE, baseline_text(baseline))
            audit.baseline_updated = True
        except InputError as error:
            audit.problems.append(f"--baseline-update: {error}")

    def _verdict_failures(self, claim: ClaimResult) -> Iterator[str]:
        if "unchecked" in self.fail_on and claim.unchecked:
            yield f"--fail-on unchecked: {claim.id}: {', '.join(claim.unchecked)}"
        gated = set(self.fail_on) & set(VERDICTS)
        if claim.verdict in gated:
            yield f"--fail-on {claim.verdict}: {claim.id}"
        elif reason := _why_a_verdict_may_be_missed(claim, gated):
            yield f"--fail-on could not judge {claim.id}: {reason}"


def _is_unwritten(check: CheckResult) -> bool:
    return check.outcome == "skipped" and check.waits_for == UNWRITTEN


def _unwritten_checks(claim: ClaimResult) -> list[str]:
    return [f"{claim.id}: a check is unwritten. {check.reason}" for check in claim.checks if _is_unwritten(check)]


def _partial_checks(claim: ClaimResult) -> list[str]:
    return [f"{claim.id}: {check.unexamined}" for check in claim.checks if check.partial]


def _is_pinned(check: CheckResult, pins: Pins) -> bool:
    """Whether `expect` accepts this outcome. A ledger's pin states the weakest outcome of a claim's expressions."""
    return pins.get(check.test) in ("fails", check.outcome)


def _own_failures(claim: ClaimResult, pins: Pins) -> Iterator[str]:
    """Yield the checks that did not run or hold. An auditor accepts any verdict, but an author does not."""
    for check in claim.checks:
        if _is_unwritten(check) or check.partial:
            continue  # Every gate reports these.
        if check.verdict in ("refuted", "differs", "inconclusive") and not _is_pinned(check, pins):
            deciding = (one.text for one in check.findings if one.counts and one.outcome == check.outcome)
            reason = check.reason or next(deciding, "")
            yield f"claims_own: {claim.id}: {check.verdict}. {reason}"
        elif check.outcome == "skipped":
            yield f"claims_own: {claim.id}: a check was skipped. {check.reason}"
    for module in claim.skipped_modules:
        yield f"claims_own: {claim.id}: {module} was skipped whole."


def paper_failures(coverage: Coverage, checks: Sequence[CheckResult], pins: Pins) -> Iterator[str]:
    """Yield each mismatch between a ledger and its paper, and each finding that is neither dismissed nor pinned."""
    for missing in coverage.missing:
        yield missing.message
    pinned = [check for check in checks if pins.get(check.test) == "fails"]
    for finding in coverage.findings:
        if finding.fails_the_run and not any(_accounts_for(check, finding) for check in pinned):
            yield f"{coverage.file}: {finding.text} {finding.advice}"


def _accounts_for(pinned: CheckResult, finding: PaperFinding) -> bool:
    """Whether a pinned check fails on the finding's figure. Its pin does not hide other findings in the claim."""
    if pinned.outcome == "not run":
        return any(figure.startswith(f"{pinned.claim}/") for figure in finding.figures)
    failures = [one for one in pinned.findings if one.counts and one.outcome == "fails"]
    failed_figures = {figure for failure in failures for figure in failure.figures or pinned.figures_read}
    return not failed_figures.isdisjoint(finding.figures)


def _why_it_cannot_run(audit: Audit, *, needs_a_verdict: bool) -> str | None:
    if audit.partial:
        return "this run left out some checks. Select claims by id instead"
    if sys.flags.optimize:
        return "Python's -O switches off the asserts that checks rely on"
    if needs_a_verdict and all(claim.verdict == "untested" for claim in audit.claims):
        return f"every selected claim is untested. {audit.claims[0].why.rstrip('.')}"
    return None


def _coverage_failures(audit: Audit) -> Iterator[str]:
    """Apply --fail-on uncovered. It needs no verdict, so it also works on a ledger with no checks yet."""
    compared = {claim for coverage in audit.coverage for claim in coverage.claims}
    without_paper = {claim.id.partition(".")[0] for claim in audit.claims if claim.id not in compared}
    for name in sorted(without_paper):
        yield (
            f"--fail-on uncovered could not check {name}: it was given no paper. "
            f"Add --claims-source={name}=FILE, or `file` under the ledger's [source]."
        )
    for coverage in audit.coverage:
        if count := len(coverage.uncovered):
            yield f"--fail-on uncovered: {coverage.name}: no claim or excuse covers {count:,} of its numbers."
    if count := sum(len(claim.unchecked) for claim in audit.claims if claim.draft):
        yield f"--fail-on uncovered: a draft covers only what a check reads, and none reads {count:,} drafted figures."


def _baseline_failures(audit: Audit) -> Iterator[str]:
    for change in audit.differences:
        if change.fact == "verdict":
            yield f"--baseline: {change.subject} was {change.old or 'absent'}, is {change.new or 'absent'}"
    yield "--baseline: this run differs from it, as shown. If that is intended, record it with --baseline-update."


def _why_a_verdict_may_be_missed(claim: ClaimResult, gated: set[str]) -> str | None:
    """Say why the claim might deserve a gated verdict. Few users have the authors' files, so those are not required."""
    if not gated or claim.is_bare_draft:
        return None
    if claim.skipped_modules:
        return f"{claim.skipped_modules[0]} was skipped whole, and may hold checks of it."
    if claim.verdict == "untested":
        return claim.why
    for check in claim.checks:
        if check.stand_in or check.evidence == "original":
            continue
        possible = {"error", *EARNS.get(check.evidence, {}).values()}
        if check.outcome == "skipped" and possible & gated:
            return check.reason
    return None
