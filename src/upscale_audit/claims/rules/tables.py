"""A table as a paper prints it. The first row names the columns, and each other row starts with its label."""

import difflib
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from upscale_audit.claims.rules.figures import Figure

MAX_CELLS = 5000
RULE = re.compile(r"[|:\s]*-[-|:\s]*")  # Markdown's line under the header
EMPHASIS = "*_†‡"


def cell_name(row: str, column: str) -> str:
    return f"{row}/{column}"


def figure_in(cell: str) -> str | None:
    """Return the cell's figure, or None for words, a dash or text in backticks. A mistyped figure is an error."""
    text = cell.strip(EMPHASIS)
    if not re.search(r"\d", text) or text[0].isalpha() or text[0] == "`":
        return None
    return Figure.parse(text).text


@dataclass(frozen=True)
class PrintedTable:
    corner: str
    columns: list[str]
    rows: dict[str, list[str]]  # label -> its cells, as written

    @classmethod
    def parse(cls, written: object) -> Self:
        """Read lines with | between the cells, as in Markdown, or a list of rows."""
        header, *body = _lines(written)
        for line in body:
            if len(line) != len(header):
                raise ValueError(f"row {line[0]!r} has {len(line)} cells, and the header has {len(header)}")
        columns = _labels("column", header[1:])
        labels = _labels("row", [line[0] for line in body])
        _labels("cell", [cell_name(row, column) for row in labels for column in columns])
        rows = {label: line[1:] for label, line in zip(labels, body, strict=True)}
        table = cls(header[0], columns, rows)
        if not table.figures:
            raise ValueError("holds no figure")
        return table

    @cached_property
    def cells(self) -> dict[str, str]:
        return {
            cell_name(row, column): cell
            for row, cells in self.rows.items()
            for column, cell in zip(self.columns, cells, strict=True)
        }

    @cached_property
    def figures(self) -> dict[str, str]:
        """The cells that hold a figure, by name."""
        figures = {}
        for name, cell in self.cells.items():
            try:
                if figure := figure_in(cell):
                    figures[name] = figure
            except ValueError as error:
                raise ValueError(f"{name}: {error}. Give each figure a column, and put text in `backticks`") from None
        return figures

    def row(self, label: str) -> dict[str, str]:
        """Return the names of a row's figures, by column."""
        require_label("row", label, self.rows)
        return {column: name for column in self.columns if (name := cell_name(label, column)) in self.figures}

    def column(self, label: str) -> dict[str, str]:
        """Return the names of a column's figures, by row."""
        require_label("column", label, self.columns)
        return {row: name for row in self.rows if (name := cell_name(row, label)) in self.figures}


def require_label(kind: str, label: str, known: Collection[str]) -> None:
    if label not in known:
        near = difflib.get_close_matches(label, known, cutoff=0)
        raise LookupError(f"the table has no {kind} {label!r}; the nearest are {', '.join(map(repr, near))}")


def _lines(written: object) -> list[list[str]]:
    """Return the cells of each line, with their spacing normalised."""
    lines = _split(written) if isinstance(written, str) else written
    if not isinstance(lines, list) or not all(map(_is_row, lines)):
        raise ValueError("write it as lines with | between the cells, or as a list of rows of quoted cells")
    if len(lines) < 2 or len(lines[0]) < 2:
        raise ValueError("needs a header and a row, each with a label and then its cells, with | between them")
    if sum(map(len, lines)) > MAX_CELLS:
        raise ValueError(f"has over {MAX_CELLS:,} cells")
    return [[" ".join(cell.split()) for cell in line] for line in lines]


def _split(text: str) -> list[list[str]]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not RULE.fullmatch(line)]
    if all(line.startswith("|") for line in lines):  # Otherwise a leading | follows an empty corner.
        lines = [line[1:].removesuffix("|") for line in lines]
    return [[cell.replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)] for line in lines]


def _is_row(line: object) -> bool:
    return isinstance(line, list) and bool(line) and all(isinstance(cell, str) for cell in line)


def _labels(kind: str, written: list[str]) -> list[str]:
    labels = [label[2:-2] if re.fullmatch(r"\*\*.+\*\*", label) else label for label in written]
    for label, count in Counter(labels).items():
        if not label:
            raise ValueError(f"a {kind} has no label")
        if count > 1:
            raise ValueError(f"{count} {kind}s are named {label!r}; add what tells them apart")
    return labels
