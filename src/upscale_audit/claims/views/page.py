"""--claims-html: the audit as one page that a reviewer can send to the authors."""

from collections import Counter

from upscale_audit.base.pages import render
from upscale_audit.claims.rules.results import Audit, Measurement
from upscale_audit.claims.rules.verdicts import MEANINGS, VERDICTS
from upscale_audit.claims.views import marked, tables, text
from upscale_audit.claims.views.summary import summaries

MARKS = {"value", "low", "high", "low_90", "high_90", "accept_low", "accept_high", "target"}


def render_page(audit: Audit) -> str:
    counts = Counter(claim.verdict for claim in audit.claims)
    return render(
        "claims/views/claims.html",
        audit=audit,
        summaries=summaries(audit),
        counts={verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]},
        meanings=MEANINGS,
        text=text,
        tables=tables,
        plot=plot,
        marked=marked,
    )


def plot(found: Measurement) -> dict[str, float] | None:
    """Where each mark lies across the plot, in percent. An open end of the accepted range runs to the edge."""
    if found.value is None:
        return None
    marks = found.model_dump(include=MARKS, exclude_none=True)
    least, most = min(marks.values()), max(marks.values())
    places = {name: 6 + 88 * (mark - least) / (most - least) if most > least else 50 for name, mark in marks.items()}
    return {"accept_low": 0, "accept_high": 100} | {name: round(place, 2) for name, place in places.items()}
