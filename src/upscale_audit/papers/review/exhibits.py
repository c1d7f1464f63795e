"""Arranges a paper's findings for the page: each table or paragraph once, with the largest errors first."""

import math
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.papers.finders.relations import Relation, digits
from upscale_audit.papers.reading.blocks import count_digits
from upscale_audit.papers.reading.numbers import numbers_in
from upscale_audit.papers.reading.paper import Paper, Stretch
from upscale_audit.papers.review.crops import Crop, Outlines, crops_of

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Span:
    """A piece of the paper's text."""

    text: str
    role: str = ""  # "questioned" or "against", if it is a number of a finding
    emphasis: tuple[str, ...] = ()


@dataclass(frozen=True)
class ShownCell:
    spans: list[Span]
    columns: int


@dataclass(frozen=True)
class Exhibit:
    """A table or a paragraph with all its findings. A PDF's is shown in crops, and any other's as text."""

    findings: list[str]
    size: float  # of its largest error
    caption: str
    crops: list[Crop]
    rows: list[list[ShownCell]]
    sentences: list[list[Span]]


def exhibits_of(path: Path, paper: Paper, failed: list[Relation]) -> list[Exhibit]:
    groups: dict[int, list[Relation]] = {}
    for relation in sorted(failed, key=error_size, reverse=True):
        groups.setdefault(_subject(paper, relation), []).append(relation)
    outlines = [_outlines(relations) for relations in groups.values()]
    all_crops = crops_of(path, paper, outlines)
    exhibits = []
    for (block, relations), own, crops in zip(groups.items(), outlines, all_crops, strict=True):
        findings = [relation.text for relation in relations]
        caption = paper.blocks[paper.captions[block]].text if block in paper.captions else ""
        rows = [] if crops else _rows(paper, block, own)
        sentences = [] if crops else _sentences(paper, block, own)
        exhibits.append(Exhibit(findings, error_size(relations[0]), caption, crops, rows, sentences))
    return exhibits


def error_size(relation: Relation) -> float:
    """Return how far the printed value is from the other one, as a share of the larger.

    A p-value counts in full if the error changes its significance, and otherwise by its absolute difference.
    """
    printed, against = _magnitude(digits(relation.numbers[0])), _magnitude(relation.against)
    if printed is None or against is None or printed == against:
        return 0
    if relation.kind == "p":
        is_significant = printed <= SIGNIFICANCE if "<" in relation.numbers[0].figure.bound else printed < SIGNIFICANCE
        return 1 if is_significant != (against < SIGNIFICANCE) else abs(printed - against)
    return min(abs(printed - against) / max(abs(printed), abs(against)), 1)


def _magnitude(text: str) -> float | None:
    values = [float(number.figure.number) for number in numbers_in(text)]
    return values[0] if values and math.isfinite(values[0]) else None


def _subject(paper: Paper, relation: Relation) -> int:
    """Return the block that a finding is shown with: the first table that it involves, or else its paragraph."""
    blocks = [paper.block_at(number.start) for number in relation.numbers]
    return next((block for block in blocks if paper.blocks[block].kind == "table"), blocks[0])


def _outlines(relations: list[Relation]) -> Outlines:
    outlines: Outlines = {}
    for relation in relations:
        # A mark is compared with its whole column, but only its strongest rival is shown.
        others = relation.numbers[1:2] if relation.kind in ("best", "second") else relation.numbers[1:]
        outlines |= dict.fromkeys(others, "against")
    for relation in relations:
        outlines[relation.numbers[0]] = "questioned"
    return outlines


def _rows(paper: Paper, block: int, outlines: Outlines) -> list[list[ShownCell]]:
    start = paper.stretches[block].start
    rows = []
    for cells in paper.blocks[block].cells:
        row: list[ShownCell] = []
        for column, cell in enumerate(cells):
            if column >= sum(shown.columns for shown in row):  # Otherwise a cell to its left spans it.
                spans = _spans(paper, Stretch(start, start + len(cell.text)), outlines, cell.emphasis)
                row.append(ShownCell(spans, cell.columns))
            start += len(cell.text) + 1
        rows.append(row)
    return rows


def _sentences(paper: Paper, block: int, outlines: Outlines) -> list[list[Span]]:
    """Quote each sentence, or row of another table, that has a number of the findings."""
    is_table = paper.blocks[block].kind == "table"
    numbers = [number for number in outlines if not is_table or paper.block_at(number.start) != block]
    sentences = dict.fromkeys(paper.sentence_at(start) for start in sorted(number.start for number in numbers))
    return [_spans(paper, sentence, outlines) for sentence in sentences]


def _spans(
    paper: Paper, stretch: Stretch, outlines: Outlines, emphasis: tuple[tuple[str, ...], ...] = ()
) -> list[Span]:
    """Cut a text at its numbers. `emphasis` is that of each digit."""
    spans = []
    position = stretch.start
    for number in paper.numerals_in(stretch):
        digit = count_digits(paper.text[stretch.start : number.start])
        styles = emphasis[digit] if digit < len(emphasis) else ()
        spans.append(Span(paper.text[position : number.start].replace("\t", " | ")))
        spans.append(Span(paper.text[number.start : number.end], outlines.get(number, ""), styles))
        position = number.end
    spans.append(Span(paper.text[position : stretch.end].replace("\t", " | ")))
    return [span for span in spans if span.text]
