"""--claims-html: the audit as one page that a reviewer can send to the authors."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from upscale_audit.base.pages import render
from upscale_audit.claims.rules.places import Coverage, Mark
from upscale_audit.claims.rules.results import Audit, CellResult, ClaimResult, Picture
from upscale_audit.claims.rules.verdicts import MEANINGS, VERDICTS, Verdict
from upscale_audit.claims.views import text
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
ON_TOP = ("place", "excused", "uncovered", "claimed", "drifted")  # the last above all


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
        marked_blocks=marked_blocks,
        by_id={claim.id: claim for claim in audit.claims},
        figure_results=figure_results(audit),
    )


def exhibit(summary: Summary) -> ClaimResult | None:
    """One of the claims that the conclusion depends on, for the first screen: if it can be, one with a drawing."""
    return max(summary.turning, key=_has_drawing, default=None)


def pictures(claim: ClaimResult) -> list[Picture]:
    """Each once, since a check that runs for each of several subjects may give the same one."""
    return list({(one.caption, one.png): one for check in claim.checks for one in check.pictures}.values())


def _has_drawing(claim: ClaimResult) -> bool:
    return bool(claim_plots(claim)) or any(check.refutation and check.refutation.grids for check in claim.checks)


@dataclass
class TextRun:
    text: str
    mark: Mark | None
    ending: list[str]  # the claims whose places end here


@dataclass
class MarkedBlock:
    kind: str
    rows: list[list[list[TextRun]]]  # What is no table has one row of one cell.
    below: list[str] = field(default_factory=list)  # the claims that hold this table


def marked_blocks(coverage: Coverage) -> Iterator[MarkedBlock]:
    """A paper's own text, cut into the runs that the page marks."""
    paper = coverage.paper
    painted: list[Mark | None] = [None] * len(paper.text)
    endings: dict[int, list[str]] = defaultdict(list)
    for mark in sorted(coverage.marks, key=lambda mark: (ON_TOP.index(mark.kind), mark.start - mark.end)):
        in_table = paper.blocks[paper.block_at(mark.start)].kind == "table"
        if not (in_table and mark.kind == "place"):  # There, a phrase runs over cells that are not the claim's.
            painted[mark.start : mark.end] = [mark] * (mark.end - mark.start)
        if mark.kind == "place" and mark.claim:
            ending = endings[paper.sentence_at(mark.end - 1).end]  # A badge would break up the sentence.
            if mark.claim not in ending:
                ending.append(mark.claim)
    stops = sorted(endings)

    def pieces(start: int, end: int, *, badges: bool) -> list[TextRun]:
        cut = []
        inner = stops[bisect_left(stops, start + 1) : bisect_left(stops, end)] if badges else []
        for stop in [*inner, end]:
            for mark, run in groupby(range(start, stop), painted.__getitem__):
                length = len(list(run))
                cut.append(TextRun(paper.text[start : start + length], mark, []))
                start += length
            if cut and badges:
                cut[-1].ending = endings.get(stop, [])
        return cut

    for block, stretch in zip(paper.blocks, paper.stretches, strict=True):
        if block.kind != "table":
            yield MarkedBlock(block.kind, [[pieces(stretch.start, stretch.end, badges=True)]])
            continue
        rows: list[list[list[TextRun]]] = []
        start = stretch.start
        for line in block.text.split("\n"):
            rows.append([])
            for cell in line.split("\t"):
                rows[-1].append(pieces(start, start + len(cell), badges=False))
                start += len(cell) + 1
        inside = stops[bisect_left(stops, stretch.start) : bisect_left(stops, stretch.end + 1)]
        yield MarkedBlock("table", rows, list(dict.fromkeys(claim for stop in inside for claim in endings[stop])))


def figure_results(audit: Audit) -> dict[tuple[str, str], CellResult]:
    """By claim and name, for the figures that do not take their claim's verdict: cells, and those that nothing read."""
    results: dict[tuple[str, str], CellResult] = {}
    for claim in audit.claims:
        if claim.verdict != "untested":
            results |= {(claim.id, name): "unchecked" for name in claim.unchecked}
        for row in claim.table.rows.values() if claim.table else ():
            results |= {(claim.id, cell.name): cell.result for cell in row if cell.result}
    return results
