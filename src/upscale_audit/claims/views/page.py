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

# Symbols make the tiles readable without colour.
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
    """Choose a claim that the conclusion depends on, for the first screen. Prefer one with a drawing."""
    return max(summary.turning, key=_has_drawing, default=None)


def pictures(claim: ClaimResult) -> list[Picture]:
    """List the claim's images without repeats, since a check may give the same one for several subjects."""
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
    rows: list[list[list[TextRun]]]  # A block that is not a table has one row of one cell.
    below: list[str] = field(default_factory=list)  # the claims that hold this table


def marked_blocks(coverage: Coverage) -> Iterator[MarkedBlock]:
    """Split a paper's text into the runs that the page marks."""
    paper = coverage.paper
    marked = _MarkedText(coverage)
    for block, stretch in zip(paper.blocks, paper.stretches, strict=True):
        if block.kind == "table":
            rows = marked.table_rows(stretch.start, block.text)
            yield MarkedBlock("table", rows, marked.claims_ending_in(stretch.start, stretch.end))
        else:
            runs = marked.runs_with_badges(stretch.start, stretch.end)
            yield MarkedBlock(block.kind, [[runs]])


class _MarkedText:
    """A paper's text, with the top mark of each character and the claims that end at each position."""

    def __init__(self, coverage: Coverage) -> None:
        paper = coverage.paper
        self._text = paper.text
        self._marks: list[Mark | None] = [None] * len(paper.text)
        self._endings: dict[int, list[str]] = defaultdict(list)
        for mark in sorted(coverage.marks, key=lambda mark: (ON_TOP.index(mark.kind), mark.start - mark.end)):
            in_table = paper.blocks[paper.block_at(mark.start)].kind == "table"
            if not (in_table and mark.kind == "place"):  # There, a phrase runs over cells that are not the claim's.
                self._marks[mark.start : mark.end] = [mark] * (mark.end - mark.start)
            if mark.kind == "place" and mark.claim:
                sentence = paper.sentence_at(mark.end - 1)  # A badge inside the sentence would break it up.
                if mark.claim not in self._endings[sentence.end]:
                    self._endings[sentence.end].append(mark.claim)
        self._stops = sorted(self._endings)

    def runs_with_badges(self, start: int, end: int) -> list[TextRun]:
        runs: list[TextRun] = []
        for stop in [*self._stops_in(start + 1, end), end]:
            runs += self._runs(start, stop)
            if runs:
                runs[-1].ending = self._endings.get(stop, [])
            start = stop
        return runs

    def table_rows(self, start: int, table_text: str) -> list[list[list[TextRun]]]:
        rows = []
        for line in table_text.split("\n"):
            cells = []
            for cell in line.split("\t"):
                cells.append(self._runs(start, start + len(cell)))
                start += len(cell) + 1
            rows.append(cells)
        return rows

    def claims_ending_in(self, start: int, end: int) -> list[str]:
        claims = [claim for stop in self._stops_in(start, end + 1) for claim in self._endings[stop]]
        return list(dict.fromkeys(claims))

    def _stops_in(self, start: int, end: int) -> list[int]:
        return self._stops[bisect_left(self._stops, start) : bisect_left(self._stops, end)]

    def _runs(self, start: int, end: int) -> list[TextRun]:
        runs = []
        for mark, positions in groupby(range(start, end), self._marks.__getitem__):
            stop = start + len(list(positions))
            runs.append(TextRun(self._text[start:stop], mark, []))
            start = stop
        return runs


def figure_results(audit: Audit) -> dict[tuple[str, str], CellResult]:
    """Return the results of cells and unread figures, by claim and name. Others take their claim's verdict."""
    results: dict[tuple[str, str], CellResult] = {}
    for claim in audit.claims:
        if claim.verdict != "untested":
            results |= {(claim.id, name): "unchecked" for name in claim.unchecked}
        for row in claim.table.rows.values() if claim.table else ():
            results |= {(claim.id, cell.name): cell.result for cell in row if cell.result}
    return results
