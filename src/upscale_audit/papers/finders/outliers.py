"""Finds cells with a lost or doubled digit, or a lost or moved decimal point.

An unusual value alone is no finding, since most are real results. The cell must also be written unlike the rest of its
column, in a row that is ordinary elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterator

from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.relations import Relation, cell_place, digits
from upscale_audit.papers.finders.rounding import is_like, is_plain, value
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.paper import Paper

MIN_OTHERS = 4  # cells of the column, to show how its numbers are written
MIN_FACTOR = 2.5  # between the cell and the nearest of them


def check_outliers(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    for grid in grids:
        columns = defaultdict(list)
        for entry in grid.entries:
            if is_plain(entry.number) and not roles.has_role(roles.TOTAL, *grid.rows[entry.row].parts):
                columns[entry.column].append(entry)
        ranked = [sorted(column, key=lambda entry: float(value(entry.number))) for column in columns.values()]
        for column in ranked:
            if len(column) > MIN_OTHERS and _are_alike(column[1:-1]):
                yield from (_check(paper, grid, entry, column, ranked) for entry in column)


def _check(
    paper: Paper, grid: Grid, entry: GridEntry, column: list[GridEntry], ranked: list[list[GridEntry]]
) -> Relation:
    others = column[1:] if entry is column[0] else column[:-1]
    if entry not in (column[0], column[-1]) or not _is_mistyped(entry, others) or _is_extreme_row(entry, ranked):
        return Relation("outlier", True, (entry.number,), "")
    low, median, high = (digits(others[index].number) for index in (0, len(others) // 2, -1))
    where = cell_place(paper, grid, entry)
    text = f"{where}: {digits(entry.number)} may be mistyped; the rest of its column runs from {low} to {high}."
    return Relation("outlier", False, (entry.number,), "", (), median, text)


def _shape(entry: GridEntry) -> tuple[int, int]:
    """Return how a cell is written: its digits before the point, and those after it."""
    whole, _, decimals = digits(entry.number).partition(".")
    return len(whole.lstrip("0")), len(decimals)


def _are_alike(ranked: list[GridEntry]) -> bool:
    """Return whether the cells are decimals of one shape and of similar size."""
    if len(set(map(_shape, ranked))) != 1 or ranked[0].number.figure.places < 1:
        return False
    return is_like(ranked[0].number, ranked[-1].number)


def _is_mistyped(entry: GridEntry, others: list[GridEntry]) -> bool:
    low, high = value(others[0].number), value(others[-1].number)
    is_far = not low / MIN_FACTOR < value(entry.number) < high * MIN_FACTOR
    return is_far and value(entry.number) > 0 and _are_alike(others) and _shape(entry) != _shape(others[0])


def _is_extreme_row(entry: GridEntry, ranked: list[list[GridEntry]]) -> bool:
    """Return whether half of the row's other cells are first or last in their columns, as a weak method's are."""
    columns = [column for column in ranked if entry not in column and any(cell.row == entry.row for cell in column)]
    extreme = sum(entry.row in (column[0].row, column[-1].row) for column in columns)
    return 2 * extreme >= len(columns)
