"""A paper's own text, cut into the pieces that the page marks."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from upscale_audit.claims.rules.places import Coverage, Mark
from upscale_audit.claims.rules.results import Audit, CellResult, ClaimResult

ON_TOP = ("place", "excused", "uncovered", "claimed", "drifted")  # the last above all


@dataclass
class Piece:
    text: str
    mark: Mark | None
    ending: list[str]  # the claims whose places end here


@dataclass
class Shown:
    kind: str
    rows: list[list[list[Piece]]]  # What is no table has one row of one cell.
    below: list[str] = field(default_factory=list)  # the claims that hold this table


def marked_blocks(coverage: Coverage) -> Iterator[Shown]:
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

    def pieces(start: int, end: int, *, badges: bool) -> list[Piece]:
        cut = []
        inner = stops[bisect_left(stops, start + 1) : bisect_left(stops, end)] if badges else []
        for stop in [*inner, end]:
            for mark, run in groupby(range(start, stop), painted.__getitem__):
                length = len(list(run))
                cut.append(Piece(paper.text[start : start + length], mark, []))
                start += length
            if cut and badges:
                cut[-1].ending = endings.get(stop, [])
        return cut

    for block, stretch in zip(paper.blocks, paper.stretches, strict=True):
        if block.kind != "table":
            yield Shown(block.kind, [[pieces(stretch.start, stretch.end, badges=True)]])
            continue
        rows: list[list[list[Piece]]] = []
        start = stretch.start
        for line in block.text.split("\n"):
            rows.append([])
            for cell in line.split("\t"):
                rows[-1].append(pieces(start, start + len(cell), badges=False))
                start += len(cell) + 1
        inside = stops[bisect_left(stops, stretch.start) : bisect_left(stops, stretch.end + 1)]
        yield Shown("table", rows, list(dict.fromkeys(claim for stop in inside for claim in endings[stop])))


def claims_by_id(audit: Audit) -> dict[str, ClaimResult]:
    return {claim.id: claim for claim in audit.claims}


def cell_results(audit: Audit) -> dict[tuple[str, str], CellResult]:
    """By claim and name. A table's cell is marked with its own result, and not with its claim's verdict."""
    rows = ((claim.id, row) for claim in audit.claims if claim.table for row in claim.table.rows.values())
    return {(claim, cell.name): cell.result for claim, row in rows for cell in row if cell.result}
