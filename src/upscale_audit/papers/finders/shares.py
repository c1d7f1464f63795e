"""Finds percentages that do not follow from their counts, and a stated sample size that the counts contradict."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise

from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.relations import Relation, digits, place, placeholders, table_name
from upscale_audit.papers.finders.rounding import is_count, last_digit, span, value
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

MAX_FACTOR = Fraction(8, 5)  # A number in brackets that is further from the count's share may be a standard deviation.
STATED_SIZE = re.compile(r"\b[Nn] ?= ?$")
# These match what stands between and after three numbers, each of which is \0.
WORDS = r"(?: [a-z-]+){0,3}"
OF = r"(?: ?/ ?| (?:out )?of (?:the |all )?)"
COUNT_BASE_SHARE = re.compile(rf"\0{OF}\0(?:{WORDS} ?[(\[]\0[)\],;]|(?: ?=|,) ?\0[)\];])")
COUNT_SHARE_BASE = re.compile(rf"\0{WORDS} ?[(\[]\0[)\]] (?:out )?of (?:the |all )?\0")
SHARE_COUNT_BASE = re.compile(rf"(?<!/)\0{WORDS} ?[(\[](?:n ?= ?)?\0{OF}\0{WORDS}[)\];]")
BASE_COUNT_SHARE = re.compile(rf"(?:^|[.\n] ?)(?:Out of|Of|Among) (?:the |these |all )?\0{WORDS}, \0{WORDS} ?\(\0\)")

Base = tuple[Number, ...]  # to be summed


@dataclass(frozen=True)
class _Pair:
    count: Number
    share: Number
    row: int = 0

    def percent(self, base: Base) -> Fraction:
        return 100 * value(self.count) / _size(base)

    def fits(self, base: Base) -> bool:
        return _size(base) > 0 and self.percent(base) in span(self.share)

    def is_cut_short(self, base: Base) -> bool:
        return 0 <= self.percent(base) - value(self.share) < last_digit(self.share)

    def is_rounded_twice(self, base: Base) -> bool:
        """As when 12.46 becomes 12.5, and then 13."""
        return self.percent(base) + last_digit(self.share) / 20 in span(self.share)

    def is_meant_for(self, base: Base) -> bool:
        """Return whether it is a count with its share, and not a mean with its standard deviation."""
        exact = self.percent(base)
        is_near = exact / MAX_FACTOR < value(self.share) < exact * MAX_FACTOR
        return exact <= 100 and (is_near or bool(self.share.figure.unit))

    def fits_fewer(self, base: Base) -> bool:
        """Return whether it fits a smaller base, as where some answers are missing."""
        fewest = math.ceil(100 * value(self.count) / span(self.share).high)
        return 0 < fewest < _size(base) and 100 * value(self.count) / fewest in span(self.share)


def check_shares(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    cells = {entry.number: (grid, entry) for grid in grids for entry in grid.entries}
    spelt_out = set()
    for count, base, share in _spelt_out(paper):
        if share.figure.unit == "%" or (share in cells and _says_percent(*cells[share])):
            pair = _Pair(count, share, cells[share][1].row if share in cells else 0)
            where = _where(paper, cells[share][0], pair) if share in cells else place(paper, share)
            spelt_out.add(share)
            yield _relation(pair, (base,), where, may_cut_short=True)
    for grid in grids:
        columns = _pairs(grid, spelt_out)
        for column in columns:
            yield from _check_column(paper, grid, column, columns)


def _is_share(number: Number) -> bool:
    figure = number.figure
    is_exact = not (figure.bound or number.spread or number.approximate)
    return figure.unit in ("", "%") and is_exact and 0 <= figure.number <= 100


def _spelt_out(paper: Paper) -> Iterator[tuple[Number, Number, Number]]:
    """Yield the count, base and share of each phrase such as "12 of 80 (15.0%)"."""
    orders = {COUNT_BASE_SHARE: "cbs", COUNT_SHARE_BASE: "csb", SHARE_COUNT_BASE: "scb", BASE_COUNT_SHARE: "bcs"}
    numbers, text = paper.numerals, paper.text
    for trio in zip(numbers, numbers[1:], numbers[2:], strict=False):
        if sum(number.figure.places == 0 for number in trio) < 2:
            continue
        before = text[max(trio[0].start - 20, 0) : trio[0].start]
        between = [text[one.end : other.start] for one, other in pairwise(trio)]
        phrase = "\0".join([before, *between, text[trio[2].end : trio[2].end + 30]])
        order = next((order for pattern, order in orders.items() if pattern.search(phrase)), None)
        if order:
            count, base, share = (trio[order.index(letter)] for letter in "cbs")
            if is_count(count) and is_count(base) and _is_share(share) and value(count) <= value(base) > 0:
                yield count, base, share


def _says_percent(grid: Grid, entry: GridEntry) -> bool:
    return roles.has_role(roles.PERCENT, grid.columns[entry.column].name, grid.rows[entry.row].name, grid.caption)


def _pairs(grid: Grid, besides: set[Number]) -> dict[int, list[_Pair]]:
    """Find each count that has a percentage in its cell or in the next, by the count's column."""
    columns = defaultdict(list)
    sizes = Counter((entry.row, entry.place) for entry in grid.entries)
    for one, other in pairwise(grid.entries):
        if one.row != other.row or other.number in besides or not is_count(one.number) or not _is_share(other.number):
            continue
        is_in_cell = one.place == other.place and sizes[one.row, one.place] == 2 and "(" in one.text
        is_beside = other.place == one.place + 1 and sizes[one.row, one.place] == sizes[one.row, other.place] == 1
        if (is_in_cell or (is_beside and _has_share_headings(grid, one, other))) and _is_count_row(grid, one.row):
            columns[one.column].append(_Pair(one.number, other.number, one.row))
    return columns


def _has_share_headings(grid: Grid, count: GridEntry, share: GridEntry) -> bool:
    """The first column must not hold percentages too, unless one heading such as "No. (%)" covers both."""
    first, second = (grid.columns[entry.column].parts[-1:] for entry in (count, share))
    is_share = bool(share.number.figure.unit) or roles.has_role(roles.PERCENT, *second)
    return is_share and (first == second or not roles.has_role(roles.PERCENT, *first))


def _is_count_row(grid: Grid, row: int) -> bool:
    name = grid.rows[row].name
    return not any(roles.has_role(role, name) for role in (roles.AVERAGE, roles.ORDER_STATISTIC, roles.SPREAD))


def _check_column(paper: Paper, grid: Grid, column: int, columns: dict[int, list[_Pair]]) -> Iterator[Relation]:
    pairs = columns[column]
    stated = _stated_sizes(paper, grid, column)
    groups = dict(_whole_groups(pairs))
    bases = [(number,) for number in filter(is_count, stated)]
    base = max([*bases, *groups], key=lambda base: _fitting(pairs, base), default=())
    held = _fitting(pairs, base)
    if held < 2 or 3 * held < len(pairs):
        for pair, own in _bases_by_row(grid, pairs, columns).items():
            yield _relation(pair, own, _where(paper, grid, pair), may_cut_short=True)
        return
    cuts_short = _cuts_short(pairs, base)
    for pair, own in _bases_in_column(pairs, base, groups).items():
        yield _relation(pair, own, _where(paper, grid, pair, grid.columns[column].name), may_cut_short=cuts_short)
    is_only_size = len(stated) == 1 and (stated[0] in grid.columns[column].numbers or len(columns) == 1)
    agreeing = list(map(_size, groups)).count(_size(base))
    if is_only_size and base in groups and agreeing > 1 and 5 * held > 4 * len(pairs):
        yield _wrong_size(paper, grid, stated[0], base)


def _fitting(pairs: list[_Pair], base: Base) -> int:
    return sum(pair.fits(base) for pair in pairs)


def _cuts_short(pairs: list[_Pair], base: Base) -> bool:
    """Return whether a column drops the further digits of its shares at least twice as often as it rounds them up."""
    ways = Counter((pair.is_cut_short(base), pair.fits(base)) for pair in pairs)
    return ways[True, False] >= 2 * ways[False, True]


def _bases_in_column(pairs: list[_Pair], base: Base, groups: dict[Base, list[_Pair]]) -> dict[_Pair, Base]:
    """Give each pair the column's base, or that of its own question. Leave it out if it may have another."""
    meant = [pair for pair in pairs if pair.is_meant_for(base)]
    bases = {}
    if 2 * _fitting(pairs, base) >= len(meant):
        bases = {pair: base for pair in meant if not pair.fits_fewer(base)}
    for own, group in groups.items():
        if _size(own) == _size(base):
            bases |= dict.fromkeys(group, base)
        elif _fitting(group, own) == len(group):
            bases |= dict.fromkeys(group, own)
    return bases | {pair: base for pair in pairs if pair.fits(base)}


def _bases_by_row(grid: Grid, pairs: list[_Pair], columns: dict[int, list[_Pair]]) -> dict[_Pair, Base]:
    """Try each row's own total as the base, which is another of its cells, or the sum of its counts."""
    counts: dict[int, Base] = defaultdict(tuple)
    for pair in chain(*columns.values()):
        counts[pair.row] += (pair.count,)
    trials = [{pair: counts[pair.row] for pair in pairs}]
    for cells in zip(*grid.cells, strict=True):
        trials.append({pair: (one,) for pair in pairs if (one := cells[pair.row]) and is_count(one)})
    best = max(trials, key=lambda trial: sum(map(_Pair.fits, trial, trial.values())))
    # Any count is 100% of itself, and any n is n% of 100.
    best = {pair: base for pair, base in best.items() if base != (pair.count,) and _size(base) not in (0, 100)}
    held = sum(map(_Pair.fits, best, best.values()))
    return best if held >= 3 and 4 * held >= 3 * len(best) else {}


def _stated_sizes(paper: Paper, grid: Grid, column: int) -> list[Number]:
    """Find each "n = 80" of the column's label, or else of the caption."""
    caption = paper.numerals_in(paper.stretches[paper.captions[grid.block]]) if grid.caption else []
    for numbers in (grid.columns[column].numbers, caption):
        if sizes := [one for one in numbers if STATED_SIZE.search(paper.text, max(one.start - 6, 0), one.start)]:
            return sizes
    return []


def _whole_groups(pairs: list[_Pair]) -> Iterator[tuple[Base, list[_Pair]]]:
    """Yield the counts and pairs of each run whose percentages add up to 100, as the categories of one question do."""
    start = 0
    while start < len(pairs):
        stop, total = start + 1, span(pairs[start].share)
        while stop < len(pairs) and (total.high < 100 or stop == start + 1):
            total += span(pairs[stop].share)
            stop += 1
        is_whole = 100 in total and stop > start + 1
        if is_whole:
            yield tuple(pair.count for pair in pairs[start:stop]), pairs[start:stop]
        start = stop if is_whole else start + 1


def _size(base: Base) -> Fraction:
    return Fraction(sum(number.figure.number.numerator for number in base))


def _where(paper: Paper, grid: Grid, pair: _Pair, column: str = "") -> str:
    return place(paper, pair.share, table_name(grid), grid.rows[pair.row].name, column)


def _wrong_size(paper: Paper, grid: Grid, stated: Number, base: Base) -> Relation:
    numbers, size = (stated, *base), str(_size(base))
    where = place(paper, stated, table_name(grid))
    text = f"{where}: it states n = {digits(stated)}, but the counts add up to {size}, which the percentages fit."
    return Relation("total", False, numbers, f"{{0}} == sum({placeholders(1, len(base))})", numbers, size, text)


def _relation(pair: _Pair, base: Base, where: str, *, may_cut_short: bool) -> Relation:
    numbers = (pair.share, pair.count, *base)
    divisor = "{2}" if len(base) == 1 else f"sum({placeholders(2, len(base))})"
    formula = f"{{0}} == 100 * {{1}} / {divisor}"
    if pair.fits(base):
        return Relation("share", True, numbers, formula, numbers[1:])
    if pair.is_rounded_twice(base) or (may_cut_short and pair.is_cut_short(base)):
        return Relation("share", True, numbers, "", numbers[1:])
    against = f"{float(pair.percent(base)):.{max(pair.share.figure.places, 0)}f}"
    text = f"{where}: {digits(pair.count)} of {int(_size(base)):,} is {against}%, not {digits(pair.share)}%."
    return Relation("share", False, numbers, formula, numbers[1:], against, text)
