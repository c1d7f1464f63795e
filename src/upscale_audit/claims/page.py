"""--claims-html: the audit as one page that a reviewer can send to the authors."""

from collections import Counter

from upscale_audit.claims.results import Audit, Measurement
from upscale_audit.claims.text import EVIDENCE_NAMES, tally
from upscale_audit.claims.verdicts import MEANINGS, VERDICTS
from upscale_audit.pages import render

GROUPS = {
    "What does not stand": ("error", "refuted", "differs"),
    "What stands": ("proved", "reproduced", "replicated"),
    "What is still open": ("inconclusive", "consistent", "untested"),
}


def render_page(audit: Audit) -> str:
    counts = Counter(claim.verdict for claim in audit.claims)
    return render(
        "claims.html",
        audit=audit,
        tally=tally(audit.claims),
        counts={verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]},
        groups=GROUPS,
        meanings=MEANINGS,
        evidence_names=EVIDENCE_NAMES,
        plot=plot,
    )


def plot(found: Measurement) -> dict[str, float] | None:
    """Where each mark lies across the plot, in percent. An open end of the accepted range runs to the edge."""
    if found.value is None:
        return None
    marks = found.model_dump(include={"value", "low", "high", "accept_low", "accept_high", "target"}, exclude_none=True)
    least, most = min(marks.values()), max(marks.values())
    places = {name: 6 + 88 * (mark - least) / (most - least) if most > least else 50 for name, mark in marks.items()}
    return {"accept_low": 0, "accept_high": 100} | {name: round(place, 2) for name, place in places.items()}
