"""A paper's table in the ledger's shape: one label for each row and column, and one figure a cell."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

from upscale_audit.claims.papers.numbers import Number
from upscale_audit.claims.papers.paper import Paper, Stretch


@dataclass(frozen=True)
class Cell:
    text: str
    numbers: list[Number]

    @property
    def is_figure(self) -> bool:
        """And not a label with a number in it, such as "4×" or "20 epochs"."""
        return bool(self.numbers) and not re.search(r"[^\W\d]{3}|^[×x]|[×x]$", self.text)


@dataclass(frozen=True)
class Label:
    text: str
    numbers: list[Number] = field(default_factory=list)


@dataclass(frozen=True)
class Grid:
    corner: Label
    columns: list[Label]
    rows: list[Label]
    cells: list[list[Number | None]]  # by row, then by column


def grid_of(paper: Paper, block: int) -> Grid:
    lines = _cells(paper, block)
    header = list(takewhile(_is_header, lines))
    if len(header) == len(lines):  # Then its figures have words beside them.
        header = lines[:1]
    body = lines[len(header) :]
    width = len(lines[0])
    first = next((place for place in range(1, width) if any(line[place].is_figure for line in body)), 1)
    if not header and all(line[0].is_figure and "." in line[0].text for line in body):  # a bare matrix
        first = 0
    places, columns = [], []
    for place in range(first, width):
        count = max((len(line[place].numbers) for line in body), default=0)  # as in "33.66 / 0.9299"
        name = _column_label(header, place)
        places += [(place, part) for part in range(count)]
        columns += [name] * count
    rows, cells = [], []
    for label, line in zip(_row_labels([line[:first] for line in body]), body, strict=True):
        found = [next(iter(line[place].numbers[part:]), None) for place, part in places]
        if any(found):
            rows.append(label)
            cells.append(found)
    corner = _joined([cell for line in header for cell in line[:first]])
    return Grid(corner, _distinct(columns, "column"), _distinct(rows, "row"), cells)


def _cells(paper: Paper, block: int) -> list[list[Cell]]:
    lines, start = [], paper.stretches[block].start
    for line in paper.blocks[block].text.split("\n"):
        cells = []
        for text in line.split("\t"):
            tokens = paper.tokens_in(Stretch(start, start + len(text)))
            cells.append(Cell(text, [token for token in tokens if isinstance(token, Number) and not token.naming]))
            start += len(text) + 1
        lines.append(cells)
    width = max(map(len, lines))
    return [line + [Cell("", [])] * (width - len(line)) for line in lines]


def _is_header(line: list[Cell]) -> bool:
    return not any(cell.is_figure for cell in line[1:])


def _column_label(header: list[list[Cell]], place: int) -> Label:
    """Above the header's last line, a cell also spans the empty ones to its right."""
    spanning = [next((cell for cell in line[place:0:-1] if cell.text), line[place]) for line in header[:-1]]
    return _joined(spanning + [line[place] for line in header[-1:]])


def _row_labels(lines: list[list[Cell]]) -> list[Label]:
    """An empty cell at the left stands for the one above it."""
    labels, above = [], lines[0] if lines else []
    for line in lines:
        empty = len(list(takewhile(lambda cell: not cell.text, line)))
        above = above[:empty] + line[empty:]
        labels.append(_joined(above))
    return labels


def _joined(cells: list[Cell]) -> Label:
    text = " ".join(" ".join(cell.text for cell in cells).split())
    return Label(text, [number for cell in cells for number in cell.numbers])


def _distinct(labels: list[Label], kind: str) -> list[Label]:
    seen: Counter[str] = Counter()
    distinct = []
    for place, label in enumerate(labels, 1):
        # These are marks in the ledger's table.
        text = re.sub(r"[|*\\]", "", label.text).strip() or f"{kind} {place}"
        while text in seen:
            seen[text] += 1
            text = f"{text} ({seen[text]})"
        seen[text] = 1
        distinct.append(Label(text, label.numbers))
    return distinct
