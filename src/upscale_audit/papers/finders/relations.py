"""What every finder gives: a relation among a paper's numbers, and whether it holds."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from upscale_audit.claims.rules.units import unit_of
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

RelationKind = Literal["best", "second", "outlier", "total", "average", "share", "f1", "text", "gain", "p"]

DIGITS = re.compile(r"[−-]?[\d.](?:[\d,.\u202f]*\d)?(?:[eE][−+-]?\d+| ?× ?10\S+)?")


@dataclass(frozen=True)
class Relation:
    kind: RelationKind
    holds: bool
    numbers: tuple[Number, ...]  # The first is the one in question. The rest are what it was held against.
    formula: str  # as a ledger's arithmetic, with {0} for the first number, and so on; empty if it can refute nothing
    counts: tuple[Number, ...] = ()  # those that were taken as exact; the others were taken as rounded
    against: str = ""  # if it fails: the rival as printed, or the value that follows
    text: str = ""  # if it fails: what is wrong, in a reviewer's words
    aside: str = ""  # a sentence that names a row or column that was left out of the check


def _multiple(unit: str) -> float:
    known = unit_of(unit)
    return float(known.sizes[0]) if known else 1


@lru_cache(maxsize=2**14)
def value(number: Number) -> float:
    """With thousands and millions multiplied out, so that 800K is less than 1.5M."""
    return float(number.figure.number) * _multiple(number.figure.unit)


@lru_cache(maxsize=2**14)
def half_digit(number: Number) -> float:
    """How far rounding may have moved it."""
    return 0.5 * 10.0**-number.figure.places * _multiple(number.figure.unit) * (1 + 1e-9)


def is_plain(number: Number) -> bool:
    """A value, read beyond doubt, of a size that a float holds."""
    return (
        not number.figure.bound
        and not number.readings
        and -30 < number.figure.places < 30
        and len(number.figure.text) < 40
    )


def is_count(number: Number) -> bool:
    return number.figure.is_whole and not number.figure.unit and number.figure.number >= 0


def digits(number: Number) -> str:
    """As printed, without its unit or its ±."""
    found = DIGITS.search(number.figure.text)
    return found[0] if found else number.figure.text


def like(computed: float, number: Number) -> str:
    """With as many decimals as the number, or one more if that would hide the difference."""
    places = max(number.figure.places, 0)
    scaled = computed / _multiple(number.figure.unit)
    return f"{scaled:.{places + (abs(computed - value(number)) < 2 * half_digit(number))}f}"


def holes(first: int, count: int) -> str:
    return ", ".join(f"{{{index}}}" for index in range(first, first + count))


def table_name(grid: Grid) -> str:
    return f"Table {grid.number}" if grid.number else "a table with no number"


def place(paper: Paper, number: Number, *within: str) -> str:
    """Such as "Page 6, Table 2, Harbour ×3"."""
    page = paper.page_at(number.start)
    heading = "" if within else paper.headings[paper.block_at(number.start)]
    text = ", ".join(filter(None, [f"page {page}" if page else heading, *within])) or "the opening"
    return text[0].upper() + text[1:]


def cell_place(paper: Paper, grid: Grid, entry: GridEntry) -> str:
    return place(paper, entry.number, table_name(grid), grid.rows[entry.row].name, grid.columns[entry.column].name)
