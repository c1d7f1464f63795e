"""Finds totals, averages and F1 scores that do not follow from the cells beside them.

A label does not say which cells a total covers, or whether an average is weighted. So a line fails only where the same
sum holds in the table's other lines.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from upscale_audit.claims.rules.figures import Span
from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.relations import Relation, RelationKind, cell_place, digits, like, placeholders
from upscale_audit.papers.finders.rounding import is_count, is_plain, is_within_a_digit, last_digit, span, total, value
from upscale_audit.papers.reading.grids import Grid, GridEntry, Label
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper

LONGEST_RUN = 60  # cells in a sum of only some of the lines, which bounds the time
MAX_ERROR = 0.1  # A total that is off by more than this share may be a total of something else.
MIN_RANGE = 5  # last digits between an average's cells. Any average of nearly equal cells is right.
# Among many sets of cells, one has the right sum in a line or two by chance. Past each of these, one more must hold.
MAX_FEW_TRIALS = 4
MAX_MANY_TRIALS = 15
MAX_SHORTFALL = Fraction(1, 100)  # The mean of several runs' F1 lies up to this share below the F1 of their means.


@dataclass(frozen=True)
class _View:
    """A table, or the table on its side, so that one rule serves rows and columns."""

    labels: list[Label]  # of the lines that are summed
    across: list[Label]
    lines: list[dict[int, GridEntry]]
    blocks: list[range]  # none for columns


@dataclass(frozen=True)
class _Sum:
    kind: RelationKind
    entry: GridEntry
    terms: list[Number]

    @cached_property
    def computed(self) -> Fraction:
        return total([value(term) for term in self.terms]) / self.divisor

    @property
    def divisor(self) -> int:
        return len(self.terms) if self.kind == "average" else 1

    @cached_property
    def counts(self) -> tuple[Number, ...]:
        numbers = (self.entry.number, *self.terms)
        return numbers if self.kind == "total" and all(map(is_count, numbers)) else ()

    @cached_property
    def interval(self) -> Span:
        rounding = total([last_digit(term) for term in self.terms]) / (2 * self.divisor)
        return Span(self.computed - rounding, self.computed + rounding)

    @cached_property
    def follows(self) -> bool:
        if self.counts:
            return self.computed == value(self.entry.number)
        return self.interval.meets(span(self.entry.number))

    @cached_property
    def error(self) -> float:
        printed = value(self.entry.number)
        return min(float(abs(self.computed - printed) / (abs(printed) or 1)), 1)


def _views(paper: Paper, grid: Grid) -> tuple[_View, _View]:
    rows: list[dict[int, GridEntry]] = [{} for _ in grid.rows]
    columns: list[dict[int, GridEntry]] = [{} for _ in grid.columns]
    for entry in grid.entries:
        is_alone = len(entry.text) == entry.number.end - entry.number.start
        if is_plain(entry.number) and (is_alone or not roles.is_interval_end(paper, entry.number)):
            rows[entry.row][entry.column] = entry
            columns[entry.column][entry.row] = entry
    return _View(grid.rows, grid.columns, rows, grid.row_blocks), _View(grid.columns, grid.rows, columns, [])


def check_sums(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    for grid in grids:
        for view in _views(paper, grid):
            yield from _check_f1_scores(paper, grid, view)
            yield from _check_view(paper, grid, view, "total", roles.TOTAL)
            # A mean beside a minimum or a median describes the data, and not the cells.
            if not any(roles.has_role(roles.ORDER_STATISTIC, *label.parts[-1:]) for label in view.labels):
                yield from _check_view(paper, grid, view, "average", roles.AVERAGE)


def _check_view(paper: Paper, grid: Grid, view: _View, kind: RelationKind, role: roles.Role) -> Iterator[Relation]:
    first_part = 1 if view.blocks else 0  # A row's first part is the heading of its section.
    named = {index for index, label in enumerate(view.labels) if roles.has_role(role, *label.parts[first_part:])}
    for index in sorted(named)[:LONGEST_RUN]:
        trials = [_sums(view, index, terms, kind) for terms in _candidate_terms(view, index, named)]
        sums = max(trials, key=_fit, default=[])
        failed = [one for one in sums if not _holds(one, sums)]
        if _is_established(sums, failed, len(trials)) or _is_lone_total(view.labels[index], sums):
            for one in sums:
                if one not in failed or _should_add_up(view, one):
                    yield _relation(paper, grid, one, holds=one not in failed)


def _candidate_terms(view: _View, index: int, named: set[int]) -> list[tuple[int, ...]]:
    """List what the line at `index` might sum: runs that end or start beside it, of all lines or of like ones."""
    runs: dict[tuple[int, ...], None] = {}
    for family in _families(view, index, named):
        before = tuple(other for other in family if other < index)
        after = tuple(other for other in family if other > index)
        parts = [run for length in range(LONGEST_RUN, 1, -1) for run in (before[-length:], after[:length])]
        runs |= dict.fromkeys(run for run in (before, after, *parts) if len(run) > 1)
    if not view.blocks:  # The columns of a row may be of any kind, but rows are summed a whole block at a time.
        return list(runs)
    edges = _block_edges(view, named)
    return [run for run in runs if (run[0] if run[0] < index else run[-1] + 1) in edges]


def _families(view: _View, index: int, named: set[int]) -> Iterator[list[int]]:
    every = range(len(view.labels))
    yield list(every)
    yield [other for other in every if other not in named]
    yield sorted(named)
    if not view.blocks:  # the same part of each cell, as with "PSNR/SSIM"
        parts = [next((entry.part for entry in line.values()), 0) for line in view.lines]
        yield [other for other in every if parts[other] == parts[index]]
    own = view.labels[index].parts
    for level in range(-len(own), 0):  # the same name at one level
        yield [other for other in every if view.labels[other].parts[level:][:1] == (own[level],)]


def _block_edges(view: _View, named: set[int]) -> set[int]:
    edges = {edge for block in view.blocks for edge in (block.start, block.stop)}
    edges |= {index + step for index in named for step in (0, 1)}
    for names in zip(*(label.parts for label in view.labels), strict=True):
        if len(set(names)) < len(names):
            edges |= {index for index in range(1, len(names)) if names[index] != names[index - 1]}
    return edges


def _sums(view: _View, index: int, terms: tuple[int, ...], kind: RelationKind) -> list[_Sum]:
    lines = [view.lines[term] for term in terms]
    complete = {across: entry for across, entry in view.lines[index].items() if all(across in one for one in lines)}
    return [_Sum(kind, entry, [line[across].number for line in lines]) for across, entry in complete.items()]


def _fit(sums: list[_Sum]) -> tuple[int, float]:
    return sum(_holds(one, sums) for one in sums), -sum(one.error for one in sums)


def _holds(one: _Sum, sums: list[_Sum]) -> bool:
    """Return whether a sum follows, or would if it was cut short or its whole numbers were rounded."""
    if one.follows:
        return True
    if one.counts:
        return _may_be_rounded(one, sums)
    return is_within_a_digit(one.interval, one.entry.number)


def _may_be_rounded(one: _Sum, sums: list[_Sum]) -> bool:
    """Whole numbers may be rounded percentages or thousands, unless the table's other totals are all exact."""
    printed = value(one.entry.number)
    # Rounding errors mostly cancel, so their sum grows as the root of their number.
    if (one.computed - printed) ** 2 > len(one.terms) + 1:
        return False
    others = [other for other in sums if other is not one and other.counts]
    return printed == 100 or not others or not all(other.follows for other in others)


def _is_established(sums: list[_Sum], failed: list[_Sum], trials: int) -> bool:
    """Return whether enough sums hold to show that the right cells were added."""
    failed = [one for one in failed if not _lies_among_its_terms(one)]
    held = sum(_holds(one, sums) and _is_informative(one) for one in sums)
    needed = 1
    if not all(one.counts for one in sums):
        needed += (trials > MAX_FEW_TRIALS) + (trials > MAX_MANY_TRIALS)
    far = sum(one.error > MAX_ERROR for one in failed)
    if held < needed or far > 1:
        return False
    return held >= 2 * len(failed) or (len(failed) == 1 and not far)


def _is_lone_total(label: Label, sums: list[_Sum]) -> bool:
    """Return whether a table's only sum is named "Total", and is close to its cells."""
    return len(sums) == 1 and label.parts[-1].lower() == sums[0].kind == "total" and sums[0].error < MAX_ERROR


def _is_informative(one: _Sum) -> bool:
    """Return whether the sum could have failed: rounding does not swamp it, and an average's cells differ."""
    terms = [value(term) for term in one.terms]
    if one.kind == "total":
        return bool(one.counts) or one.interval.high - one.interval.low < abs(one.computed)
    return max(terms) - min(terms) > MIN_RANGE * last_digit(one.entry.number)


def _lies_among_its_terms(one: _Sum) -> bool:
    """A line of totals may also hold a rate or a median."""
    return one.kind == "total" and value(one.entry.number) <= max(map(value, one.terms))


def _should_add_up(view: _View, one: _Sum) -> bool:
    """Medians and spreads do not add up, and a total may leave out or take in the missing answers."""
    across = view.across[one.entry.column if view.blocks else one.entry.row]
    if roles.has_role(roles.ORDER_STATISTIC, *across.parts) or roles.has_role(roles.SPREAD, *across.parts[-1:]):
        return False
    has_missing = any(roles.has_role(roles.MISSING, *label.parts) for label in view.labels)
    return not _lies_among_its_terms(one) and not (has_missing and one.kind == "total")


def _relation(paper: Paper, grid: Grid, one: _Sum, *, holds: bool) -> Relation:
    number = one.entry.number
    numbers = (number, *one.terms)
    function, verb = ("mean", "average") if one.kind == "average" else ("sum", "add up to")
    formula = f"{{0}} == {function}({placeholders(1, len(one.terms))})"
    if holds:
        return Relation(one.kind, True, numbers, formula if one.follows else "", one.counts)
    against = like(one.computed, number)
    where = cell_place(paper, grid, one.entry)
    text = f"{where}: it is {digits(number)}, but its {len(one.terms)} cells {verb} {against}."
    return Relation(one.kind, False, numbers, formula, one.counts, against, text)


def _check_f1_scores(paper: Paper, grid: Grid, view: _View) -> list[Relation]:
    relations = list(_f1_scores(paper, grid, view))
    held = sum(relation.holds for relation in relations)
    failed = len(relations) - held
    if held < failed - 1:
        return []
    return [one for one in relations if one.holds or held >= 2 * failed]


def _f1_scores(paper: Paper, grid: Grid, view: _View) -> Iterator[Relation]:
    trios: dict[tuple[str, ...], list[list[int]]] = defaultdict(lambda: [[], [], []])
    for index, label in enumerate(view.labels):
        for level, part in enumerate(label.parts):
            setting = label.parts[:level] + label.parts[level + 1 :]
            for which, role in enumerate((roles.F1, roles.PRECISION, roles.RECALL)):
                if roles.has_role(role, part):
                    trios[setting][which].append(index)
    for indices in trios.values():
        for trio in zip(*indices, strict=False):
            score, precision, recall = (view.lines[index] for index in trio)
            for across in sorted(score.keys() & precision.keys() & recall.keys()):
                where = cell_place(paper, grid, score[across])
                yield from _f1(score[across].number, precision[across].number, recall[across].number, where)


def _share_a_scale(numbers: tuple[Number, ...]) -> bool:
    """Return whether all are fractions, or all are percentages."""
    values = [value(number) for number in numbers]
    return all(0 < one <= 1 for one in values) or all(1 < one <= 100 for one in values)


def _f1(score: Number, precision: Number, recall: Number, where: str) -> Iterator[Relation]:
    numbers = (score, precision, recall)
    if not _share_a_scale(numbers):
        return
    formula = "{0} == 2 * {1} * {2} / ({1} + {2})"
    interval = 2 / (1 / span(precision) + 1 / span(recall))
    averaged = Span(interval.low * (1 - MAX_SHORTFALL), interval.high)
    if is_within_a_digit(averaged, score):
        yield Relation("f1", True, numbers, formula if interval.meets(span(score)) else "")
        return
    against = like(2 / (1 / value(precision) + 1 / value(recall)), score)
    text = (
        f"{where}: the F1 is {digits(score)}, "
        f"but a precision of {digits(precision)} and a recall of {digits(recall)} give {against}."
    )
    yield Relation("f1", False, numbers, formula, (), against, text)
