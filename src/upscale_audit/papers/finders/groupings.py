"""Lists the ways in which a table's cells might compete: down the columns or along the rows, in which groups."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.rounding import dimension, is_like, value
from upscale_audit.papers.reading.grids import Grid, GridEntry, Label

SPLITS_TRIED = 6  # horizontal rules that are each tried as the only one that matters, which bounds the time

Partition = Sequence[Hashable]  # a class for each row, or for each column


@dataclass(frozen=True)
class Grouping:
    is_down: bool  # Cells compete down a column, and not along a row.
    labels: list[Label]  # of the lines that compete: the rows, or the columns
    marked: set[int]  # the lines whose method has a mark somewhere
    references: set[int]  # the lines that are shown only for comparison
    groups: list[list[GridEntry]]  # each from its highest value down

    def line(self, entry: GridEntry) -> int:
        """Return the row or the column that stands for the cell's method."""
        return entry.row if self.is_down else entry.column

    def are_alike(self, group: list[GridEntry], other: list[GridEntry]) -> bool:
        """Return whether another group holds the same quantity: both its ends have the same method and a like value."""
        for one, twin in (group[0], other[0]), (group[-1], other[-1]):
            if one is twin or self.line(one) != self.line(twin) or not is_like(one.number, twin.number):
                return False
        return len(group) > 2  # Two methods are in the same order half of the time.


def groupings_of(grid: Grid, entries: list[GridEntry], styles: list[str]) -> Iterator[Grouping]:
    ranked = sorted(entries, key=lambda entry: -float(value(entry.number)))
    marks = [entry for entry in entries if set(styles).intersection(entry.emphasis)]
    marked, references = _marked_and_references(grid.rows, {entry.row for entry in marks})
    down = [entry for entry in ranked if _competes(grid.rows[entry.row])]
    for classes in _distinct(_row_partitions(grid, marks)):
        keys = [(entry.column, classes[entry.row], dimension(entry.number)) for entry in down]
        yield Grouping(True, grid.rows, marked, references, _grouped(down, keys))
    marked, references = _marked_and_references(grid.columns, {entry.column for entry in marks})
    along = [entry for entry in ranked if _competes(grid.columns[entry.column])]
    for classes in _distinct(_column_partitions(grid, entries)):
        keys = [(entry.row, classes[entry.column], dimension(entry.number)) for entry in along]
        yield Grouping(False, grid.columns, marked, references, _grouped(along, keys))


def _marked_and_references(labels: list[Label], with_marks: set[int]) -> tuple[set[int], set[int]]:
    """Find the lines whose names are all marked somewhere, and the unmarked references and variants."""
    names = [set(map(roles.without_remarks, label.parts)) for label in labels]
    marked = {name for line in with_marks for name in names[line]}
    unmarked = set().union(*names) - marked
    references = {name for name in unmarked if roles.has_role(roles.REFERENCE, name)}
    references |= {name for name in unmarked if roles.VARIANT.sub("", name) in marked}
    lines = range(len(labels))
    return {line for line in lines if names[line] <= marked}, {line for line in lines if names[line] & references}


def _competes(label: Label) -> bool:
    name = next((part for part in reversed(label.parts) if part), "")
    return not roles.has_role(roles.DERIVED, name)


def _row_partitions(grid: Grid, marks: list[GridEntry]) -> list[Partition]:
    count = len(grid.rows)
    by_label = _by_label(grid.rows)
    starts = [block.start for block in grid.row_blocks]
    # A rule often separates only the authors' rows from their rivals above.
    after_marks = [block.stop for block in grid.row_blocks if any(entry.row in block for entry in marks)]
    cuts = [starts, after_marks]
    cuts += [[start] for start in starts[1:SPLITS_TRIED]]
    labels_form_groups = any(1 < len(set(classes)) < count for classes in by_label)
    for size in (2, 3):  # Each baseline may have its variants just below it, if a column has a mark in every such set.
        marked_sets = {(entry.column, entry.emphasis, entry.row // size) for entry in marks}
        per_column = Counter((column, emphasis) for column, emphasis, _ in marked_sets)
        if count / size in per_column.values() and not labels_form_groups:
            cuts.append(list(range(0, count, size)))
    runs = [_runs(cut, count) for cut in cuts]
    crossed = [list(zip(run, classes, strict=True)) for run in runs[:2] for classes in by_label]
    return [*by_label, *crossed, *runs, _repeats(grid.rows)]


def _column_partitions(grid: Grid, entries: list[GridEntry]) -> list[Partition]:
    """Along a row only like figures compete: the same part of their cells, with the same usual decimals."""
    shapes = Counter((entry.column, (entry.part, entry.number.figure.places)) for entry in entries)
    usual = {column: shape for (column, shape), _ in reversed(shapes.most_common())}
    partitions = [*_by_label(grid.columns), _repeats(grid.columns)]
    return [[(name, usual.get(column)) for column, name in enumerate(classes)] for classes in partitions]


def _by_label(labels: list[Label]) -> list[Partition]:
    """Put all lines in one class, then class them by each level of their labels, and by each two levels."""
    depth = max((len(label.parts) for label in labels), default=0)
    padded = [("",) * (depth - len(label.parts)) + label.parts for label in labels]
    choices = [levels for count in range(3) for levels in combinations(range(depth), count)]
    return [[tuple(parts[level] for level in levels) for parts in padded] for levels in choices]


def _repeats(labels: list[Label]) -> Partition:
    """Class each line by how often its label came before, which separates two lists of the same methods."""
    names = [label.parts for label in labels]
    return [names[:index].count(name) for index, name in enumerate(names)]


def _runs(starts: list[int], count: int) -> Partition:
    return [bisect_right(starts, index) for index in range(count)]


def _distinct(partitions: list[Partition]) -> list[tuple[int, ...]]:
    """Return each partition once, and none that leaves every line alone."""
    canonical = []
    for classes in partitions:
        indices: dict[Hashable, int] = {}
        canonical.append(tuple(indices.setdefault(name, len(indices)) for name in classes))
    return [classes for classes in dict.fromkeys(canonical) if len(set(classes)) < len(classes)]


def _grouped(entries: list[GridEntry], keys: Sequence[Hashable]) -> list[list[GridEntry]]:
    groups = defaultdict(list)
    for entry, key in zip(entries, keys, strict=True):
        groups[key].append(entry)
    return list(groups.values())
