"""The rules that turn checks into verdicts."""

from collections.abc import Iterable
from typing import Literal, get_args

# A claim takes the first of these that is present among its checks.
Verdict = Literal[
    "error", "refuted", "reproduced", "differs", "proved", "replicated", "inconclusive", "consistent", "untested"
]
# Properties and guards can turn a claim red, but earn no verdict.
Evidence = Literal["proof", "original", "independent", "figures", "property", "guard"]
Outcome = Literal["holds", "fails", "inconclusive", "skipped", "error", "not run"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
WEAKEST_FIRST: tuple[Outcome, ...] = ("fails", "inconclusive", "holds")
EARNS: dict[Evidence, dict[Outcome, Verdict]] = {
    "proof": {"holds": "proved", "fails": "refuted", "inconclusive": "inconclusive"},
    "original": {"holds": "reproduced", "fails": "refuted", "inconclusive": "inconclusive"},
    "independent": {"holds": "replicated", "fails": "differs", "inconclusive": "inconclusive"},
    "figures": {"holds": "consistent", "fails": "refuted", "inconclusive": "inconclusive"},
}
MEANINGS: dict[Verdict, str] = {
    "error": "A check crashed, or did not give the outcome that it states.",
    "refuted": "A counterexample, the printed figures or the authors' own files contradict it.",
    "reproduced": "The authors' own files, supplied by the user, give the printed digits.",
    "differs": "Independent data gives another result. This accuses nobody: the data is not the authors'.",
    "proved": "A proof, an exhaustive search or an exact witness covers the whole statement.",
    "replicated": "Independent data, or a rebuild of the system, gives the same result within a fixed margin.",
    "inconclusive": "It was measured, but the sample cannot tell.",
    "consistent": "The printed figures agree with each other. That does not show that they are right.",
    "untested": "No check could run.",
}


def check_verdict(evidence: Evidence, outcome: Outcome) -> Verdict | None:
    if outcome == "error":
        return "error"
    return EARNS[evidence].get(outcome, "untested") if evidence in EARNS else None


def claim_verdict(verdicts: Iterable[Verdict | None], *, partial: bool) -> Verdict:
    """A check that was left out might have been the worst, so only the worst verdicts stand without it."""
    first: Verdict = min(filter(None, verdicts), key=VERDICTS.index, default="untested")
    return "untested" if partial and first not in ("error", "refuted") else first


def conclusion_status(verdicts: Iterable[Verdict]) -> str:
    """From the verdicts of the claims that a conclusion rests on."""
    found = set(verdicts)
    if "refuted" in found:
        return "does not survive"
    if "error" in found or found <= {"untested"}:
        return "not tested"
    if "differs" in found:
        return "in doubt"
    if "untested" in found:
        return "open, since claims that it rests on are untested"
    return "survives" if found <= {"proved", "reproduced", "replicated"} else "survives as far as tested"
