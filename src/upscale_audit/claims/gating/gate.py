"""--fail-on and --baseline. A gate that could not look fails, and says why."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, json_object, write_text
from upscale_audit.claims.check import UNWRITTEN
from upscale_audit.claims.gating.baseline import Baseline, baseline_text, differences, lock, read_baseline, updated
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.results import Audit, ClaimResult
from upscale_audit.claims.rules.verdicts import EARNS, VERDICTS

GATEABLE = (*VERDICTS, "unchecked", "uncovered")
BASELINE = Kind("baseline", json_object("claims"))  # `read_baseline` has already checked the rest of it.


@dataclass(frozen=True)
class Gate:
    fail_on: Sequence[str]
    patterns: Sequence[str]  # those that select the claims
    path: Path | None
    baseline: Baseline | None  # None without a path, or before its first update
    update: bool
    own: bool  # The claims are the user's own, so each check must hold.

    @classmethod
    def checked(
        cls, fail_on: Sequence[str], patterns: Sequence[str], path: Path | None, *, update: bool, own: bool
    ) -> Self:
        if unknown := [word for word in fail_on if word not in GATEABLE]:
            raise InputError(f"--fail-on {unknown[0]}: is not one of {', '.join(GATEABLE)}")
        if path is None:
            if update:
                raise InputError("--baseline-update needs --baseline=FILE")
            return cls(fail_on, patterns, None, None, update, own)
        first = update and not (path.exists() and path.stat().st_size)
        return cls(
            fail_on, patterns, path.absolute(), None if first else read_baseline(path, to_replace=update), update, own
        )

    @property
    def asked(self) -> bool:
        return bool(self.fail_on or self.path)

    def apply(self, audit: Audit, privacy: Privacy) -> None:
        """Adds to the audit its differences from the baseline, and a problem for each reason to fail."""
        if self.own:
            audit.problems += [failure for claim in audit.claims for failure in _own_failures(claim)]
        if "uncovered" in self.fail_on:
            audit.problems += _coverage_failures(audit)
        if not self.path and set(self.fail_on) <= {"uncovered"}:
            return
        if reason := _why_blind(audit, part_of_a_record=self.update and bool(self.patterns and self.baseline)):
            audit.problems.append(f"The gate could not run: {reason}.")
            return
        locked = lock(privacy.model(audit))  # A baseline is shared, and may have come from --claims-json.
        if self.baseline:
            audit.differences = differences(self.baseline, locked, self.patterns)
        if self.path and self.update:
            self._record(audit, locked, self.path)
        elif audit.differences:
            audit.problems += _baseline_failures(audit)
        for claim in audit.claims:
            audit.problems += self._failures(claim)

    def _record(self, audit: Audit, locked: Baseline, path: Path) -> None:
        if audit.problems or any(claim.verdict == "error" for claim in audit.claims):
            audit.problems.append("--baseline-update: nothing was written, since the run has errors.")
            return
        baseline = updated(self.baseline, locked, self.patterns)
        try:
            write_text(path, BASELINE, baseline_text(baseline))
            audit.baseline_updated = True
        except InputError as error:
            audit.problems.append(f"--baseline-update: {error}")

    def _failures(self, claim: ClaimResult) -> Iterator[str]:
        if "unchecked" in self.fail_on and claim.unchecked:
            yield f"--fail-on unchecked: {claim.id}: {', '.join(claim.unchecked)}"
        if claim.verdict in self.fail_on:
            yield f"--fail-on {claim.verdict}: {claim.id}"
        elif reason := _blind_spot(claim, set(self.fail_on) & set(VERDICTS)):
            yield f"--fail-on could not judge {claim.id}: {reason}"


def _own_failures(claim: ClaimResult) -> Iterator[str]:
    """An auditor is content with any verdict. An owner's checks must run, and hold."""
    for check in claim.checks:
        if check.verdict in ("refuted", "differs", "inconclusive"):
            findings = (one.text for one in check.findings if one.counts and one.outcome == check.outcome)
            yield f"claims_own: {claim.id}: {check.verdict}. {check.reason or next(findings, '')}"
        elif check.verdict == "untested" and check.outcome == "skipped" and check.waits_for != UNWRITTEN:
            yield f"claims_own: {claim.id}: a check was skipped. {check.reason}"
    for module in claim.skipped_modules:
        yield f"claims_own: {claim.id}: {module} was skipped whole."


def _why_blind(audit: Audit, *, part_of_a_record: bool) -> str | None:
    if audit.partial:
        return "this run left out some checks. Select claims by id instead"
    if sys.flags.optimize:
        return "Python's -O switches off the asserts that checks rely on"
    if not part_of_a_record and all(claim.verdict == "untested" for claim in audit.claims):
        return f"every selected claim is untested. {audit.claims[0].why.rstrip('.')}"
    return None


def _coverage_failures(audit: Audit) -> Iterator[str]:
    """--fail-on uncovered needs no verdict, so it also serves a ledger with no checks yet."""
    looked_at = {name for coverage in audit.coverage for name in coverage.claims}
    unseen = {claim.id.partition(".")[0] for claim in audit.claims if claim.id not in looked_at}
    for name in sorted(unseen):
        yield (
            f"--fail-on uncovered could not look at {name}: it was given no paper. "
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
    yield "--baseline: this run differs from it, as shown. If that is meant, record it with --baseline-update."


def _blind_spot(claim: ClaimResult, gated: set[str]) -> str | None:
    """Why a gated verdict might have gone unseen. Few users have the authors' files, so those are not required."""
    if not gated or claim.is_bare_draft:
        return None
    if claim.skipped_modules:
        return f"{claim.skipped_modules[0]} was skipped whole, and may hold checks of it."
    if claim.verdict == "untested":
        return claim.why
    for check in claim.checks:
        could_give = {"error", *EARNS.get(check.evidence, {}).values()}
        if check.stand_in or check.evidence == "original":
            continue
        if check.outcome == "skipped" and could_give & gated:
            return check.reason
    return None
