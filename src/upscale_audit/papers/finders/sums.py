"""Totals, averages and F1 scores that do not follow from the cells beside them.

A label does not say which cells a total covers, or whether an average is weighted. So a line fails only where the same
sum holds in the table's other lines.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from upscale_audit.papers.finders.relations import (
    Relation,
    RelationKind,
    cell_place,
    digits,
    half_digit,
    holes,
    is_count,
    is_plain,
    like,
    place,
    value,
)
from upscale_audit.papers.reading.grids import Grid, GridEntry, Label
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

MAX_RUN = 60  # cells in a sum of only some of the lines
FEW_TRIALS, MANY_TRIALS = 4, 15
NEAR = 0.1  # A lone total that is further off than this share is a total of something else.
AVERAGING = 0.01  # The mean of several runs' F1 lies up to this share below the F1 of their means.
TOTAL = re.compile(r"(?i)\b(?:(?:sub)?totals?|sum|all|overall)\b")
AVERAGE = re.compile(r"(?i)average|\b(?:avg|ave|mean)\b|^overall$")
STATISTIC = re.compile(r"(?i)(?:min|max)(?:imum|\.)?|median")  # A mean among these is of the data, not of the cells.
PRECISION = re.compile(r"(?i)(?:p|pre|prec|precision)\.?(?: ?\(?%\)?)? ?↑?")
RECALL = re.compile(r"(?i)(?:r|rec|recall)\.?(?: ?\(?%\)?)? ?↑?")
F1 = re.compile(r"(?i)f(?:[-_ ]?[1₁])?(?:[- ](?:score|measure))?\.?(?: ?\(?%\)?)? ?↑?")
IN_PROSE = [
    re.compile(rf"(?i)\b{name}(?: (?:of|is|was|=)|:)? $")
    for name in (r"F[-_]?[1₁](?:[- ](?:score|measure))?", "precision", "recall")
]


@dataclass(frozen=True)
class _View:
    """A table, or the table on its side, so that one rule serves rows and columns."""

    labels: list[Label]  # of the lines that are summed
    lines: list[dict[int, GridEntry]]
    blocks: list[range]


def check_sums(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    for grid in grids:
        rows: list[dict[int, GridEntry]] = [{} for _ in grid.rows]
        columns: list[dict[int, GridEntry]] = [{} for _ in grid.columns]
        for entry in grid.entries:
            if is_plain(entry.number):
                rows[entry.row][entry.column] = columns[entry.column][entry.row] = entry
        for view in (_View(grid.rows, rows, grid.row_blocks), _View(grid.columns, columns, [])):
            yield from _summaries(paper, grid, view, "total", TOTAL)
            yield from _summaries(paper, grid, view, "average", AVERAGE)
            yield from _f1_scores(paper, grid, view)
    yield from _f1_in_prose(paper)


def _summaries(paper: Paper, grid: Grid, view: _View, kind: RelationKind, name: re.Pattern[str]) -> Iterator[Relation]:
    named = {
        index for index, label in enumerate(view.labels) if any(map(name.search, label.parts[bool(view.blocks) :]))
    }
    if kind == "average" and any(STATISTIC.fullmatch(part) for label in view.labels for part in label.parts[-1:]):
        return
    for index in sorted(named)[:MAX_RUN]:
        trials = [list(_sums(view, index, terms, kind)) for terms in _terms(view, index, named)]
        sums = max(trials, key=lambda trial: (sum(one.holds for one in trial), -sum(map(_error, trial))), default=[])
        sums = [one for one in sums if one.holds or kind == "average" or not _lies_among(one)]
        failed = [one for one in sums if not one.holds]
        held = sum(one.holds and _is_telling(one) for one in sums)
        if sum(_error(one) > NEAR for one in failed) > 1:  # Those lines are of another kind.
            continue
        is_exact_name = kind == "total" and view.labels[index].parts[-1].lower() == "total"
        is_near = len(failed) == 1 and _error(failed[0]) < NEAR
        # Among many sets of cells, one has the right average in a line or two by chance.
        needed = 1 + (kind == "average") * ((len(trials) > FEW_TRIALS) + (len(trials) > MANY_TRIALS))
        if held >= max(2 * len(failed), needed) or (is_near and (held >= needed or is_exact_name)):
            entries = {entry.number: entry for entry in view.lines[index].values()}
            yield from (one if one.holds else _worded(paper, grid, entries[one.numbers[0]], one) for one in sums)


def _terms(view: _View, index: int, named: set[int]) -> list[tuple[int, ...]]:
    """What the line at `index` might sum: runs that end or start beside it, of all lines or of like ones."""
    own = view.labels[index].parts
    everything = range(len(view.labels))
    families = [list(everything), [other for other in everything if other not in named], sorted(named)]
    part = next((entry.part for entry in view.lines[index].values()), 0)
    if not view.blocks:
        families.append([at for at in everything if any(entry.part == part for entry in view.lines[at].values())])
    for level in range(-len(own), 0):
        families.append([at for at in everything if view.labels[at].parts[level:][:1] == (own[level],)])
    runs: dict[tuple[int, ...], None] = {}
    for family in families:
        before = tuple(other for other in family if other < index)
        after = tuple(other for other in family if other > index)
        parts = [run for length in range(MAX_RUN, 1, -1) for run in (before[-length:], after[:length])]
        runs |= dict.fromkeys(run for run in (before, after, *parts) if len(run) > 1)
    if not view.blocks:  # Columns of a row may be of any kind, but rows are summed a whole block at a time.
        return list(runs)
    edges = {edge for block in view.blocks for edge in (block.start, block.stop)}
    edges |= {at + step for at in named for step in (0, 1)}
    for level in range(len(own)):
        names = [label.parts[level] for label in view.labels]
        if len(set(names)) < len(names):
            edges |= {at for at in range(1, len(names)) if names[at] != names[at - 1]}
    return [run for run in runs if (run[0] if run[0] < index else run[-1] + 1) in edges]


def _sums(view: _View, index: int, terms: tuple[int, ...], kind: RelationKind) -> Iterator[Relation]:
    for across, entry in view.lines[index].items():
        numbers = [view.lines[term][across].number for term in terms if across in view.lines[term]]
        if len(numbers) < len(terms):
            continue
        everything = (entry.number, *numbers)
        is_exact = kind == "total" and all(map(is_count, everything))
        divisor = len(numbers) if kind == "average" else 1
        gap = abs(sum(map(value, numbers)) / divisor - value(entry.number))
        rounding = half_digit(entry.number) + sum(map(half_digit, numbers)) / divisor
        if is_exact:  # Whole numbers may be rounded too, but such errors mostly cancel.
            rounding = min(rounding, math.sqrt(len(numbers)))
        formula = f"{{0}} == {'mean' if kind == 'average' else 'sum'}({holes(1, len(numbers))})"
        if gap <= (0 if is_exact else rounding):
            yield Relation(kind, True, everything, formula, everything if is_exact else ())
        elif gap <= rounding + half_digit(entry.number) and not (
            is_exact and _are_all_exact(view, index, terms, across)
        ):
            yield Relation(kind, True, everything, "")  # It was cut short, or its whole numbers were rounded.
        else:
            yield Relation(kind, False, everything, formula, everything if is_exact else ())


def _are_all_exact(view: _View, index: int, terms: tuple[int, ...], but: int) -> bool:
    """Whether the other lines add up to the unit, as counts do and rounded thousands or percentages do not."""
    counted = [at for at, entry in view.lines[index].items() if at != but and is_count(entry.number)]
    whole = [at for at in counted if all(at in view.lines[term] for term in terms)]
    gaps = (
        sum(value(view.lines[term][at].number) for term in terms) - value(view.lines[index][at].number) for at in whole
    )
    return value(view.lines[index][but].number) != 100 and bool(whole) and not any(gaps)


def _computed(relation: Relation) -> float:
    terms = relation.numbers[1:]
    return sum(map(value, terms)) / (len(terms) if relation.kind == "average" else 1)


def _is_telling(relation: Relation) -> bool:
    """Any average of cells that are nearly equal is right."""
    terms = [value(number) for number in relation.numbers[1:]]
    return relation.kind == "total" or max(terms) - min(terms) > 10 * half_digit(relation.numbers[0])


def _lies_among(relation: Relation) -> bool:
    """As a median or a rate does, in a column of totals."""
    return value(relation.numbers[0]) <= max(map(value, relation.numbers[1:]))


def _error(relation: Relation) -> float:
    printed = value(relation.numbers[0])
    return min(abs(_computed(relation) - printed) / (abs(printed) or 1), 1)


def _worded(paper: Paper, grid: Grid, entry: GridEntry, relation: Relation) -> Relation:
    against = like(_computed(relation), entry.number)
    verb = "average" if relation.kind == "average" else "add up to"
    text = (
        f"{cell_place(paper, grid, entry)}: it is {digits(entry.number)}, "
        f"but its {len(relation.numbers) - 1} cells {verb} {against}."
    )
    return replace(relation, against=against, text=text)


def _f1_scores(paper: Paper, grid: Grid, view: _View) -> Iterator[Relation]:
    found: dict[tuple[str, ...], list[list[int]]] = defaultdict(lambda: [[], [], []])
    for index, label in enumerate(view.labels):
        for level, part in enumerate(label.parts):
            for which, name in enumerate((F1, PRECISION, RECALL)):
                if name.fullmatch(part):
                    found[label.parts[:level] + label.parts[level + 1 :]][which].append(index)
    relations = []
    for scores, precisions, recalls in found.values():
        for trio in zip(scores, precisions, recalls, strict=False):
            score, precision, recall = (view.lines[index] for index in trio)
            for across in sorted(score.keys() & precision.keys() & recall.keys()):
                where = cell_place(paper, grid, score[across])
                relations += _f1(score[across].number, precision[across].number, recall[across].number, where)
    held = sum(relation.holds for relation in relations)
    # An F1 that is averaged over classes lies lower, but none lies higher.
    is_trusted = held >= 3 * (len(relations) - held)
    if 2 * held >= len(relations) - 1:
        yield from (one for one in relations if one.holds or is_trusted or float(one.against) < value(one.numbers[0]))


def _f1_in_prose(paper: Paper) -> Iterator[Relation]:
    for sentence in {paper.sentence_at(found.start()): None for found in re.finditer(r"ecall\b", paper.text)}:
        numbers = [number for number in paper.numerals_in(Stretch(sentence.start, sentence.end)) if is_plain(number)]
        named = [
            [one for one in numbers if name.search(paper.text, max(one.start - 30, 0), one.start)] for name in IN_PROSE
        ]
        if all(len(own) == 1 for own in named):
            score, precision, recall = (own[0] for own in named)
            relations = _f1(score, precision, recall, place(paper, score))
            yield from (one for one in relations if one.holds or float(one.against) < value(score))


def _f1(score: Number, precision: Number, recall: Number, where: str) -> list[Relation]:
    values = [value(number) for number in (score, precision, recall)]
    if min(values) <= 0 or max(values) > 100 or (max(values) > 1) != (min(values) > 1):
        return []
    low, exact, high = (
        2 / sum(1 / (value(one) + side * half_digit(one)) for one in (precision, recall)) for side in (-1, 0, 1)
    )
    half, numbers = half_digit(score), (score, precision, recall)
    formula = "{0} == 2 * {1} * {2} / ({1} + {2})"
    if low - half <= values[0] <= high + half:
        return [Relation("f1", True, numbers, formula)]
    if low * (1 - AVERAGING) - half <= values[0] <= high + 3 * half:
        return [Relation("f1", True, numbers, "")]
    against = like(exact, score)
    text = (
        f"{where}: the F1 is {digits(score)}, "
        f"but a precision of {digits(precision)} and a recall of {digits(recall)} give {against}."
    )
    return [Relation("f1", False, numbers, formula, (), against, text)]
