"""--fail-on and --baseline. A gate that could not look fails, and says why."""

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ValidationError

from upscale_audit.claims.results import Audit, ClaimResult
from upscale_audit.claims.verdicts import EARNS, Verdict
from upscale_audit.errors import InputError


class _Entry(BaseModel):
    id: str
    verdict: Verdict


class _Baseline(BaseModel):
    claims: list[_Entry]
    partial: bool = False


def read_baseline(path: Path) -> dict[str, Verdict]:
    try:
        baseline = _Baseline.model_validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"--baseline {path}: {error.strerror}") from None
    except (ValidationError, UnicodeDecodeError):
        raise InputError(f"--baseline {path}: is not a UTF-8 file that --claims-json wrote") from None
    if baseline.partial:
        raise InputError(f"--baseline {path}: comes from a partial run; write it again from a whole one")
    return {entry.id: entry.verdict for entry in baseline.claims}


def gate_failures(audit: Audit, fail_on: Collection[Verdict], baseline: dict[str, Verdict] | None) -> list[str]:
    if not fail_on and baseline is None:
        return []
    if audit.partial:
        return ["The gate could not run: this run left out some checks. Select claims by id instead."]
    failures = []
    for claim in audit.claims:
        if claim.verdict in fail_on:
            failures.append(f"--fail-on {claim.verdict}: {claim.id}")
        elif fail_on and (reason := _blind_spot(claim, fail_on)):
            failures.append(f"--fail-on could not judge {claim.id}: {reason}")
    if baseline is not None:
        now = {claim.id: claim.verdict for claim in audit.claims}
        for name in now | baseline:
            if now.get(name) != baseline.get(name):
                failures.append(f"--baseline: {name} was {baseline.get(name, 'absent')}, is {now.get(name, 'absent')}")
        if set(now.values()) == {"untested"}:
            failures.append("The gate could not run: every selected claim is untested.")
    return failures


def _blind_spot(claim: ClaimResult, fail_on: Collection[Verdict]) -> str | None:
    """Why a gated verdict might have gone unseen. Few users have the authors' files, so those are not required."""
    if claim.verdict == "untested":
        return claim.why
    for check in claim.checks:
        could_earn = set(EARNS.get(check.evidence, {}).values())
        if check.outcome == "skipped" and check.verdict and check.evidence != "original" and could_earn & set(fail_on):
            return check.reason
    return None
