"""The verdicts, and which evidence gives each."""

from collections.abc import Iterable
from typing import Literal, get_args

# A claim takes the first of these that is present among its checks.
Verdict = Literal[
    "error", "refuted", "reproduced", "differs", "proved", "replicated", "inconclusive", "consistent", "untested"
]
# Properties and guards can make a claim an error, but give no other verdict.
Evidence = Literal["proof", "original", "recomputed", "independent", "figures", "property", "guard"]
Outcome = Literal["holds", "fails", "inconclusive", "skipped", "error", "not run"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
WEAKEST_FIRST: tuple[Outcome, ...] = ("fails", "inconclusive", "holds")
STANDING: tuple[Verdict, ...] = ("proved", "reproduced", "replicated")
OPEN: tuple[Verdict, ...] = ("inconclusive", "consistent", "untested")
EARNS: dict[Evidence, dict[Outcome, Verdict]] = {
    "proof": {"holds": "proved", "fails": "refuted", "inconclusive": "inconclusive"},
    "original": {"holds": "reproduced", "fails": "refuted", "inconclusive": "inconclusive"},
    "recomputed": {"holds": "reproduced", "fails": "differs", "inconclusive": "inconclusive"},
    "independent": {"holds": "replicated", "fails": "differs", "inconclusive": "inconclusive"},
    "figures": {"holds": "consistent", "fails": "refuted", "inconclusive": "inconclusive"},
}
MEANINGS: dict[Verdict, str] = {
    "error": "A check crashed, or did not give its expected outcome.",
    "refuted": "A counterexample, the printed figures or the authors' own files contradict it.",
    "reproduced": "The authors' own files, or the same public data that they used, give the printed figures.",
    "differs": "Our measurement disagrees. That need not be a mistake, since our set-up is not the authors'.",
    "proved": "A proof, an exhaustive search or an exact witness covers the whole statement.",
    "replicated": "On independent data, or a rebuild of the system, the whole interval lies inside the margin.",
    "inconclusive": "It was checked, but the result does not decide it.",
    "consistent": "Nothing contradicts it: the printed figures agree, or a choice was fitted to them.",
    "untested": "No check that can give a verdict could run.",
}


def check_verdict(evidence: Evidence, outcome: Outcome, *, fitted: bool, stand_in: bool) -> Verdict | None:
    if outcome == "error":
        return "error"
    if evidence not in EARNS or stand_in:
        return None
    verdict = EARNS[evidence].get(outcome, "untested")
    if fitted and verdict == "replicated":
        return "consistent"
    return verdict


def claim_verdict(verdicts: Iterable[Verdict | None], *, partial: bool) -> Verdict:
    """Combine a claim's checks. If one was left out it might have been the worst, so only the worst verdicts stay."""
    first: Verdict = min(filter(None, verdicts), key=VERDICTS.index, default="untested")
    return "untested" if partial and first not in ("error", "refuted") else first
