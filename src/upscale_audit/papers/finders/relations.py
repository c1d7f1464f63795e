"""What every finder returns: a relation among a paper's numbers, and whether it holds."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from upscale_audit.papers.finders.rounding import last_digit, unit_size, value
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

RelationKind = Literal["best", "second", "outlier", "total", "average", "share", "f1", "text", "gain", "p"]

DIGITS = re.compile(r"[−-]?[\d.](?:[\d,.\u202f]*\d)?(?:[eE][−+-]?\d+| ?× ?10\S+)?")


@dataclass(frozen=True)
class Relation:
    kind: RelationKind
    holds: bool
    numbers: tuple[Number, ...]  # The first is the one in question. It was compared with the rest.
    formula: str  # as a ledger's arithmetic, with {0} for the first number, and so on; empty if it can refute nothing
    counts: tuple[Number, ...] = ()  # those that were taken as exact; the others were taken as rounded
    against: str = ""  # if it fails: the rival as printed, or the value that follows
    text: str = ""  # if it fails: what is wrong, in a reviewer's words
    aside: str = ""  # a sentence that names a row or column that was left out of the check


def digits(number: Number) -> str:
    """Return the number as printed, without its unit or its ±."""
    found = DIGITS.search(number.figure.text)
    return found[0] if found else number.figure.text


def like(computed: Fraction, number: Number) -> str:
    """Format a value with as many decimals as the number, or one more if that would hide their difference."""
    places = max(number.figure.places, 0)
    if abs(computed - value(number)) < last_digit(number):
        places += 1
    return f"{float(computed / unit_size(number.figure.unit)):.{places}f}"


def placeholders(first: int, count: int) -> str:
    """Return a formula's arguments, such as "{1}, {2}"."""
    return ", ".join(f"{{{index}}}" for index in range(first, first + count))


def table_name(grid: Grid) -> str:
    return f"Table {grid.number}" if grid.number else "a table with no number"


def place(paper: Paper, number: Number, *within: str) -> str:
    """Describe where a number is, as in "Page 6, Table 2, Harbour ×3"."""
    page = paper.page_at(number.start)
    heading = "" if within else paper.headings[paper.block_at(number.start)]
    text = ", ".join(filter(None, [f"page {page}" if page else heading, *within])) or "the opening"
    return text[0].upper() + text[1:]


def cell_place(paper: Paper, grid: Grid, entry: GridEntry) -> str:
    return place(paper, entry.number, table_name(grid), grid.rows[entry.row].name, grid.columns[entry.column].name)
