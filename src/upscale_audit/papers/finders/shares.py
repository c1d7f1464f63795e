"""Percentages that do not follow from their counts, and a stated sample size that the counts contradict."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from upscale_audit.papers.finders.relations import (
    Relation,
    digits,
    half_digit,
    holes,
    is_count,
    place,
    table_name,
    value,
)
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

MAX_CATEGORIES = 20
SAMPLE_SIZE = re.compile(r"\b[Nn] ?[=¼] ?$")
PERCENT = re.compile(r"(?i)%|percent")
NO_COUNT = re.compile(r"(?i)\b(?:mean|median|sd|iqr|range)\b")
TOTAL = re.compile(r"(?i)(?:total|all|overall|n|number of|no\.? of)\b")
# Each is what stands between and after three numbers, with the order in which count, base and share come.
WORDS = r"(?: [a-z-]+){0,3}"
IN_A_ROW = [
    (re.compile(rf"(?: ?/ ?| (?:out )?of (?:the |all )?)\0(?:{WORDS} ?[(\[]\0[)\],;]|(?: ?=|,) ?\0[)\];])"), (0, 1, 2)),
    (re.compile(rf"{WORDS} ?[(\[]\0[)\]] (?:out )?of (?:the |all )?\0"), (0, 2, 1)),
    (re.compile(rf"{WORDS} ?[(\[](?:n ?= ?)?\0(?: ?/ ?| (?:out )?of )\0{WORDS}[)\];]"), (1, 2, 0)),
]
OF_ALL = re.compile(r"(?:^|[.\n] ?)(?:Out of|Of|Among) (?:the |these |all )?$")
OF_ALL_REST = re.compile(rf"{WORDS}, \0{WORDS} ?\(\0\)")

Base = tuple[Number, ...]  # to be summed


@dataclass(frozen=True)
class _Pair:
    row: int
    count: Number
    share: Number

    def fits(self, base: float) -> bool:
        return base > 0 and abs(100 * value(self.count) / base - value(self.share)) <= half_digit(self.share)

    def is_cut_short(self, base: float) -> bool:
        return 0 <= 100 * value(self.count) / base - value(self.share) < 2 * half_digit(self.share)

    def is_meant_for(self, base: float) -> bool:
        """And not a mean with its standard deviation, in the same column."""
        exact = 100 * value(self.count) / base
        has_its_digits = sorted(f"{exact:.{max(self.share.figure.places, 0)}f}") == sorted(digits(self.share))
        return exact <= 100 and (
            has_its_digits or bool(self.share.figure.unit) or 0.6 * exact < value(self.share) < 1.6 * exact
        )

    def has_extra_digit(self, base: float) -> bool:
        """The count exceeds its base, and without one of its digits it would fit."""
        count = str(self.count.figure.number)
        shorter = (int(count[:at] + count[at + 1 :] or 0) for at in range(len(count)))
        fits = (abs(100 * one / base - value(self.share)) <= half_digit(self.share) for one in shorter)
        return value(self.count) > base and self.share.figure.unit == "%" and any(fits)

    def fits_fewer(self, base: float) -> bool:
        """As where some answers are missing, or the row is about a subgroup."""
        fewest = math.ceil(100 * value(self.count) / (value(self.share) + half_digit(self.share)))
        return fewest < base and self.fits(fewest)


def check_shares(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    entries = {entry.number: (grid, entry) for grid in grids for entry in grid.entries}
    spelt_out = set()
    for count, base, share in _spelt_out(paper, entries):
        where = (
            _where(paper, entries[share][0], entries[share][1].row, share) if share in entries else place(paper, share)
        )
        pair = _Pair(0, count, share)
        spelt_out.add(share)
        yield _relation(pair, (base,), where, is_excused=pair.is_cut_short(value(base)))
    for grid in grids:
        columns = {
            column: [pair for pair in pairs if pair.share not in spelt_out] for column, pairs in _pairs(grid).items()
        }
        for column, pairs in columns.items():
            yield from _check_column(paper, grid, column, pairs, columns) if pairs else ()


def _is_share(number: Number) -> bool:
    return (
        number.figure.unit in ("", "%")
        and not number.figure.bound
        and not number.spread
        and 0 <= number.figure.number <= 100
    )


def _spelt_out(paper: Paper, entries: dict[Number, tuple[Grid, GridEntry]]) -> Iterator[tuple[Number, Number, Number]]:
    """As in "12 of 80 (15.0%)"."""
    numbers, text = paper.numerals, paper.text
    for trio in zip(numbers, numbers[1:], numbers[2:], strict=False):
        if trio[2].end - trio[0].start > 120 or not ("%" in text[trio[0].start : trio[2].end] or trio[0] in entries):
            continue
        between = "\0".join(
            [*(text[one.end : other.start] for one, other in pairwise(trio)), text[trio[2].end : trio[2].end + 30]]
        )
        orders = [order for pattern, order in IN_A_ROW if pattern.match(between)]
        if OF_ALL_REST.match(between) and OF_ALL.search(text[max(trio[0].start - 20, 0) : trio[0].start]):
            orders.append((1, 0, 2))
        for count, base, share in ([trio[at] for at in order] for order in orders[:1]):
            is_percent = share.figure.unit == "%" or (share in entries and _says_percent(*entries[share]))
            is_sound = is_count(count) and is_count(base) and _is_share(share) and not share.approximate
            if is_percent and is_sound and len(base.figure.text) < 20 and count.figure.number <= base.figure.number > 0:
                yield count, base, share


def _says_percent(grid: Grid, entry: GridEntry) -> bool:
    return bool(PERCENT.search(f"{grid.columns[entry.column].name} {grid.rows[entry.row].name} {grid.caption}"))


def _pairs(grid: Grid) -> dict[int, list[_Pair]]:
    """By the count's column: each count that has a percentage in its cell, or in the next."""
    columns = defaultdict(list)
    sizes = Counter((entry.row, entry.place) for entry in grid.entries)
    for one, other in pairwise(grid.entries):
        if (
            one.row != other.row
            or not _is_share(other.number)
            or not is_count(one.number)
            or len(one.number.figure.text) > 20
        ):
            continue
        label = grid.rows[one.row].name
        is_in_cell = one.place == other.place and sizes[one.row, one.place] == 2 and "(" in one.text
        is_beside = other.place == one.place + 1 and sizes[one.row, one.place] == sizes[one.row, other.place] == 1
        heading, next_heading = (grid.columns[entry.column].parts[-1:] for entry in (one, other))
        is_named = other.number.figure.unit or PERCENT.search(" ".join(next_heading))
        # A column of percentages may hold whole numbers. A heading over both, such as "No. (%)", is another matter.
        is_count_column = heading == next_heading or not PERCENT.search(" ".join(heading))
        if (is_in_cell or (is_beside and is_named and is_count_column)) and not NO_COUNT.search(label):
            columns[one.column].append(_Pair(one.row, one.number, other.number))
    return columns


def _check_column(
    paper: Paper, grid: Grid, column: int, pairs: list[_Pair], columns: dict[int, list[_Pair]]
) -> Iterator[Relation]:
    stated = _stated_sizes(paper, grid, column)
    totals = [row[column] for label, row in zip(grid.rows, grid.cells, strict=True) if TOTAL.match(label.text)]
    bases: list[Base] = [
        (number,) for number in (*stated, *totals) if number and is_count(number) and len(number.figure.text) < 20
    ]
    groups = list(_whole_groups(pairs))
    bases += [tuple(pair.count for pair in group) for group in groups]
    base = max(bases, key=lambda base: sum(pair.fits(_size(base)) for pair in pairs), default=())
    size = _size(base)
    held = [pair for pair in pairs if pair.fits(size)]
    if len(held) < 2 or 3 * len(held) < len(pairs):
        yield from _by_row(paper, grid, pairs, columns)
        return
    own_bases = {
        pair: tuple(one.count for one in group)
        for group in groups
        for pair in group
        if all(one.fits(sum(value(each.count) for each in group)) for one in group)
    }
    complete = {pair for group in groups if sum(value(one.count) for one in group) == size for pair in group}
    meant = sum(pair.is_meant_for(size) for pair in pairs)
    cut = sum(pair.is_cut_short(size) and pair not in held for pair in pairs)
    cuts_short = cut >= 2 * sum(not pair.is_cut_short(size) for pair in held)
    for pair in pairs:
        where = _where(paper, grid, pair.row, pair.share, grid.columns[column].name)
        if len(base) == 1 and pair.has_extra_digit(size):
            text = f"{where}: {digits(pair.count)} is more than all {digits(base[0])}, not {digits(pair.share)}%."
            yield Relation(
                "share", False, (pair.count, *base), "{0} <= {1}", (pair.count, *base), digits(base[0]), text
            )
        elif pair in held or pair not in own_bases:
            is_sure = pair in complete or (
                pair.is_meant_for(size) and not pair.fits_fewer(size) and 2 * len(held) >= meant
            )
            if pair in held or is_sure:
                yield _relation(pair, base, where, is_excused=cuts_short and pair.is_cut_short(size))
        else:
            yield _relation(pair, own_bases[pair], where)
    is_only_size = len(stated) == 1 and (stated[0] in grid.columns[column].numbers or len(columns) == 1)
    if (
        is_only_size
        and len(base) > 1
        and len(held) > 0.8 * len(pairs)
        and sum(group[0] in complete for group in groups) > 1
    ):
        text = (
            f"{place(paper, stated[0], table_name(grid))}: it states n = {digits(stated[0])}, "
            f"but the counts add up to {size:.0f}, and the percentages follow from that."
        )
        numbers = (stated[0], *base)
        yield Relation("total", False, numbers, f"{{0}} == sum({holes(1, len(base))})", numbers, f"{size:.0f}", text)


def _by_row(paper: Paper, grid: Grid, pairs: list[_Pair], columns: dict[int, list[_Pair]]) -> Iterator[Relation]:
    """Shares of each row's own total, which is another of its cells, or the sum of its counts."""
    trials: list[list[tuple[_Pair, Base]]] = []
    for column in range(len(grid.columns)):
        cells = [(pair, grid.cells[pair.row][column]) for pair in pairs]
        trials.append(
            [
                (pair, (cell,))
                for pair, cell in cells
                if cell and cell is not pair.count and is_count(cell) and len(cell.figure.text) < 20
            ]
        )
    counts = defaultdict(list)
    for pair in (pair for own in columns.values() for pair in own):
        counts[pair.row].append(pair.count)
    trials.append([(pair, tuple(counts[pair.row])) for pair in pairs if len(counts[pair.row]) > 1])
    trial = max(trials, key=lambda trial: sum(pair.fits(_size(base)) for pair, base in trial))
    trial = [(pair, base) for pair, base in trial if _size(base) != 100]  # Any number is its own share of 100.
    held = sum(pair.fits(_size(base)) for pair, base in trial)
    for pair, base in trial if held >= max(3, 0.75 * len(trial)) else ():
        if _size(base):
            yield _relation(
                pair, base, _where(paper, grid, pair.row, pair.share), is_excused=pair.is_cut_short(_size(base))
            )


def _stated_sizes(paper: Paper, grid: Grid, column: int) -> list[Number]:
    """Each "n = 80" of the column's name, or else of the caption."""
    caption = paper.numerals_in(paper.stretches[paper.captions[grid.block]]) if grid.caption else []
    for numbers in (grid.columns[column].numbers, caption):
        if sizes := [one for one in numbers if SAMPLE_SIZE.search(paper.text, max(one.start - 6, 0), one.start)]:
            return sizes
    return []


def _whole_groups(pairs: list[_Pair]) -> Iterator[list[_Pair]]:
    """Runs of rows whose percentages add up to 100, as the categories of one question do."""
    start = 0
    while start < len(pairs):
        total = slack = 0.0
        for stop in range(start, min(start + MAX_CATEGORIES, len(pairs))):
            total, slack = total + value(pairs[stop].share), slack + half_digit(pairs[stop].share)
            if stop > start and abs(total - 100) <= slack:
                yield pairs[start : stop + 1]
                start = stop
                break
        start += 1


def _size(base: Base) -> float:
    return sum(map(value, base))


def _where(paper: Paper, grid: Grid, row: int, number: Number, column: str = "") -> str:
    return place(paper, number, table_name(grid), grid.rows[row].name, column)


def _relation(pair: _Pair, base: Base, where: str, *, is_excused: bool = False) -> Relation:
    numbers = (pair.share, pair.count, *base)
    formula = f"{{0}} == 100 * {{1}} / {'{2}' if len(base) == 1 else f'sum({holes(2, len(base))})'}"
    is_rounded_twice = abs(100 * value(pair.count) / _size(base) - value(pair.share)) < 1.12 * half_digit(pair.share)
    if is_rounded_twice or is_excused:
        return Relation("share", True, numbers, formula if pair.fits(_size(base)) else "", numbers[1:])
    against = f"{100 * value(pair.count) / _size(base):.{max(pair.share.figure.places, 0)}f}"
    text = f"{where}: {digits(pair.count)} of {_size(base):,.0f} is {against}%, not {digits(pair.share)}%."
    return Relation("share", False, numbers, formula, numbers[1:], against, text)
