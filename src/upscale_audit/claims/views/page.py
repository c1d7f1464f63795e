"""--claims-html: the audit as one page that a reviewer can send to the authors."""

from collections import Counter

from upscale_audit.base.pages import render
from upscale_audit.claims.rules.results import Audit, ClaimResult, Picture
from upscale_audit.claims.rules.verdicts import MEANINGS, VERDICTS, Verdict
from upscale_audit.claims.views import marked, tables, text
from upscale_audit.claims.views.plots import claim_plots
from upscale_audit.claims.views.summary import Summary, summaries

# So that the tiles can be told apart without colour
SYMBOLS: dict[Verdict, str] = {
    "error": "!",
    "refuted": "✗",
    "reproduced": "R",
    "differs": "≠",
    "proved": "P",
    "replicated": "✓",
    "inconclusive": "?",
    "consistent": "~",
    "untested": "",
}


def render_page(audit: Audit) -> str:
    counts = Counter(claim.verdict for claim in audit.claims)
    plots = {claim.id: claim_plots(claim) for claim in audit.claims}
    return render(
        "claims/views/claims.html",
        audit=audit,
        summaries=summaries(audit),
        counts={verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]},
        plots=plots,
        row_kinds={row.kind for drawn in plots.values() for plot in drawn for row in plot.rows},
        meanings=MEANINGS,
        symbols=SYMBOLS,
        exhibit=exhibit,
        pictures=pictures,
        text=text,
        tables=tables,
        marked=marked,
    )


def exhibit(summary: Summary) -> ClaimResult | None:
    """One of the claims that the conclusion turns on, for the first screen: if it can be, one with a drawing."""
    return max(summary.turning, key=_has_drawing, default=None)


def pictures(claim: ClaimResult) -> list[Picture]:
    """Each once, since a check that runs for each of several subjects may give the same one."""
    return list({(one.caption, one.png): one for check in claim.checks for one in check.pictures}.values())


def _has_drawing(claim: ClaimResult) -> bool:
    return bool(claim_plots(claim)) or any(check.refutation and check.refutation.grids for check in claim.checks)
