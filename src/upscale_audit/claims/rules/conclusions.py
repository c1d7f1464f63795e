"""What becomes of a publication's conclusion, given the claims that it rests on."""

from collections.abc import Sequence

from upscale_audit.claims.rules.results import ClaimResult, Status
from upscale_audit.claims.rules.verdicts import STANDING

WORST_FIRST: tuple[Status, ...] = ("does not survive", "in doubt", "open", "survives after repair", "survives")


def bearing(claim: ClaimResult | None) -> Status:
    """The status of a conclusion that rests on this claim alone. None stands for one that the run left out."""
    if claim is None:
        return "open"
    if claim.verdict == "refuted":
        return "survives after repair" if _repair_carries(claim) else "does not survive"
    if claim.verdict == "differs":
        return "in doubt"
    if claim.verdict in STANDING and not claim.by_definition:
        return "survives"
    return "open"


def conclusion_status(claims: Sequence[ClaimResult | None]) -> Status:
    return min(map(bearing, claims), key=WORST_FIRST.index, default="open")


def _repair_carries(claim: ClaimResult) -> bool:
    repairs = [check.refutation for check in claim.checks if check.verdict == "refuted"]
    return not claim.partial and all(repair is not None and repair.repair_carries for repair in repairs)
