"""Cells that look mistyped: far from what their row and their column predict, and one slip of the finger from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from upscale_audit.papers.finders.relations import Relation, cell_place, digits, is_plain
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.paper import Paper

MIN_LINES = 4  # the cell's own included
MAX_PEERS = 40
MIN_DIGITS = 3  # With fewer, any value is one slip from any other.
MIN_RESIDUAL = 6  # in standard errors of the prediction
MIN_SHARE = 0.025  # of the predicted value
TINY = 1e-30
GROSS_SHARE = 0.15  # A slip that is this large needs fewer rows to show.
MIN_STRAY_GAP = 2.5  # in ranges of the column's other cells
MAX_ERROR = 0.06  # of a prediction, as a share of it; a looser one tells no slip from a poor score
# Costs differ by any factor from one method to the next.
COST = re.compile(r"(?i)time|param|flops|macs?\b|adds|memory|speed|fps|latency|size")
TOTAL_ROW = re.compile(r"(?i)\b(?:(?:sub)?totals?|sum)\b")  # It is meant to dwarf the other rows.

Matrix = NDArray[np.float64]


def check_outliers(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    for grid in grids:
        verdicts: dict[GridEntry, float | None] = {}
        for lines in _matrices(grid):
            for entry, expected in _judged(lines):
                if not TOTAL_ROW.search(grid.rows[entry.row].name):
                    verdicts[entry] = verdicts.get(entry) or expected
        suspects = [entry for entry, expected in verdicts.items() if expected is not None]
        for entry, expected in verdicts.items():
            # A method that is odd in several columns is no typing error.
            if expected is None or sum(other.row == entry.row for other in suspects) > 1:
                yield Relation("outlier", True, (entry.number,), "")
                continue
            against = f"{expected:.{_usual_places([one for one in grid.entries if one.column == entry.column])}f}"
            text = (
                f"{cell_place(paper, grid, entry)}: {digits(entry.number)} may be mistyped; "
                f"its row and its column suggest about {against}."
            )
            yield Relation("outlier", False, (entry.number,), "", (), against, text)


def _usual_places(entries: list[GridEntry]) -> int:
    return max(Counter(entry.number.figure.places for entry in entries).most_common(1)[0][0], 0)


def _matrices(grid: Grid) -> Iterator[list[list[GridEntry | None]]]:
    """Sets of like cells, by row and by column. Each is given on its side too, if that makes it long enough."""
    entries = [
        entry for entry in grid.entries if is_plain(entry.number) and entry.number.figure.unit in ("", "%", "dB")
    ]
    entries = [
        one for one in entries if not COST.search(f"{grid.columns[one.column].name} {grid.rows[one.row].parts[-1]}")
    ]
    by_row, by_column = defaultdict(list), defaultdict(list)
    for entry in entries:
        by_row[entry.row].append(entry)
        by_column[entry.column].append(entry)
    column_places = {column: _usual_places(own) for column, own in by_column.items()}
    row_places = {row: _usual_places(own) for row, own in by_row.items()}
    fits_columns = sum(one.number.figure.places == column_places[one.column] for one in entries)
    fits_rows = sum(one.number.figure.places == row_places[one.row] for one in entries)
    blocks = _blocks(grid)
    sets: dict[tuple[object, ...], dict[tuple[int, int], GridEntry]] = defaultdict(dict)
    for entry in entries:
        places = column_places[entry.column] if fits_columns >= fits_rows else row_places[entry.row]
        if places:
            sets[blocks[entry.row], places, entry.part][entry.row, entry.column] = entry
    for cells in sets.values():
        rows, columns = (sorted({key[axis] for key in cells}) for axis in (0, 1))
        lines = [[cells.get((row, column)) for column in columns] for row in rows]
        if len(rows) >= MIN_LINES and len(columns) <= MAX_PEERS:
            yield lines
        if len(columns) >= MIN_LINES and 1 < len(rows) <= min(MAX_PEERS, len(columns) + 1):
            yield [list(line) for line in zip(*lines, strict=True)]


def _blocks(grid: Grid) -> list[object]:
    """A class for each row: its scale or other condition, or else its block, where those are long enough to fit."""
    for level in range(len(grid.rows[0].parts) if grid.rows else 0):
        names = Counter(label.parts[level] for label in grid.rows)
        if len(names) > 1 and min(names.values()) >= MIN_LINES:
            return [label.parts[level] for label in grid.rows]
    is_long = all(len(block) >= MIN_LINES for block in grid.row_blocks)
    return [block.start if is_long else 0 for block in grid.row_blocks for _ in block]


def _judged(lines: list[list[GridEntry | None]]) -> Iterator[tuple[GridEntry, float | None]]:
    """Each cell that can be predicted closely, with its prediction if it looks mistyped."""
    values = np.array([[float(one.number.figure.number) if one else np.nan for one in line] for line in lines])
    places = _usual_places([entry for line in lines for entry in line if entry])
    for (row, column), stray, usual in list(_strays(values, lines, places)):
        values[row, column] = np.nan  # or it would bend the predictions of its neighbours
        yield stray, usual
    predicted, errors = _predictions(values, 10.0**-places)
    closest = errors.argmin(axis=2)[..., None]
    expected, error = (np.take_along_axis(array, closest, 2)[..., 0] for array in (predicted, errors))
    is_far = np.abs(values - expected) > np.maximum(MIN_RESIDUAL * error, MIN_SHARE * np.abs(expected))
    for row, column in np.argwhere(error < MAX_ERROR * np.abs(expected)).tolist():
        entry, guess = lines[row][column], float(expected[row, column])
        if entry and is_far[row, column] and _is_odd(values, row, column, predicted[row, column], errors[row, column]):
            slack = max(3 * error[row, column], 0.1 * abs(values[row, column] - guess))
            yield entry, guess if any(abs(fix - guess) < slack for fix in slips(digits(entry.number), places)) else None
        elif entry:
            yield entry, None


def _strays(
    values: Matrix, lines: list[list[GridEntry | None]], places: int
) -> Iterator[tuple[tuple[int, int], GridEntry, float]]:
    """Cells of another size than the rest of their column, in a row that is ordinary elsewhere."""
    ranked = np.sort(values, axis=0)
    counts = np.isfinite(values).sum(axis=0)
    for column in np.flatnonzero(counts >= MIN_LINES).tolist():
        own = ranked[: counts[column], column]
        for stray, others in ((own[0], own[1:]), (own[-1], own[:-1])):
            low, high = others[0], others[-1]
            gap = max(low - stray, stray - high)
            if low <= 0 or gap < GROSS_SHARE * low:
                continue
            row = int(np.flatnonzero(values[:, column] == stray)[0])
            misshapen = [one for line in lines if (one := line[column]) and one.number.figure.places != places]
            is_apart = gap >= max(MIN_STRAY_GAP * (high - low), GROSS_SHARE * high) and high <= 2 * low
            # Where it alone has other decimals, the rest need not lie so close together.
            is_shifted = misshapen == [lines[row][column]] and not low / 2 < stray < 2 * high and high <= 5 * low
            if not is_apart and not is_shifted:
                continue
            rest = np.delete(values, row, axis=0)
            lowest, highest = np.fmin.reduce(rest), np.fmax.reduce(rest)
            apart = np.delete(
                np.maximum(lowest - values[row], values[row] - highest) / (np.abs(highest) + TINY), column
            )
            entry = lines[row][column]
            if entry is None or (apart > gap / max(high, stray) / 4).any():
                continue
            is_misshapen = entry.number.figure.places != places and not 0.5 * low < stray < 2 * high
            fixes = [fix for fix in slips(digits(entry.number), places) if 2 * low - high <= fix <= 2 * high - low]
            if fixes and (is_misshapen or np.isfinite(apart).sum() > 1):
                yield (row, column), entry, float(np.median(others))


def _is_odd(values: Matrix, row: int, column: int, predicted: Matrix, errors: Matrix) -> bool:
    """Whether the cell is the one at fault, and its row is not merely weak or strong."""
    # Two columns must agree, since one may fit by chance, or hold the slip itself.
    peers = np.argsort(errors)[:2]
    distances = values[row, column] - predicted[peers]
    residuals = np.abs(distances) / errors[peers]
    others = np.delete(values, row, axis=0)
    count = np.isfinite(others[:, column]).sum()
    if residuals.min() < MIN_RESIDUAL or count < MIN_LINES:
        return False
    lowest, highest = np.fmin.reduce(others), np.fmax.reduce(others)
    beyond = (values[row] - highest if distances[0] > 0 else lowest - values[row]) / (np.abs(highest) + TINY)
    is_extreme_row = (np.delete(beyond, column) > max(beyond[column] / 4, 0)).sum() >= np.isfinite(beyond).sum() / 3
    is_gross = abs(distances[0]) > GROSS_SHARE * abs(predicted[peers[0]])
    return bool(not is_extreme_row and (is_gross or (count > MIN_LINES and residuals[0] > 2 * MIN_RESIDUAL)))


def _predictions(values: Matrix, last_digit: float) -> tuple[Matrix, Matrix]:
    """By row, column and peer column: a cell's value from a line fitted to the other rows, and its standard error."""
    known = np.isfinite(values[:, :, None] + values[:, None, :])
    y = np.where(known, values[:, :, None], 0)
    x = np.where(known, values[:, None, :], 0)
    with np.errstate(all="ignore"):
        count, mean_x, mean_y, xx, xy, yy = (
            term.sum(axis=0) - term for term in (known * 1.0, x, y, x * x, x * y, y * y)
        )
        mean_x, mean_y = mean_x / count, mean_y / count
        xx, xy, yy = xx - count * mean_x**2, xy - count * mean_x * mean_y, yy - count * mean_y**2
        slope = xy / xx
        variance = np.maximum((yy - slope * xy) / (count - 2), last_digit**2)
        # Few points understate the scatter, as the tails of Student's t show.
        errors = np.sqrt(variance * (1 + 1 / count + (x - mean_x) ** 2 / xx)) * (1 + 2 / (count - 2) ** 2)
        predicted = mean_y + slope * (x - mean_x)
    usable = known & (count >= MIN_LINES - 1) & np.isfinite(errors) & ~np.eye(values.shape[1], dtype=bool)
    return np.where(usable, predicted, 0), np.where(usable, errors, np.inf)


def slips(printed: str, places: int) -> set[float]:
    """The values with so many decimals from which one slip makes `printed`: a digit wrong, lost, added or swapped, or
    the point moved."""
    if not re.fullmatch(r"\d*\.?\d+", printed):
        return set()
    cuts = [(printed[:at], printed[at:]) for at in range(len(printed) + 1)]
    edits = {
        before + digit + after[skip:] for before, after in cuts for digit in ("", *"0123456789") for skip in (0, 1)
    }
    edits |= {before + after[1] + after[0] + after[2:] for before, after in cuts[:-2]}
    bare = printed.replace(".", "")
    edits.add(f"{bare[:-places]}.{bare[-places:]}")
    return {
        float(edit)
        for edit in edits
        if re.fullmatch(rf"\d*\.\d{{{places}}}", edit) and len(edit.replace(".", "").lstrip("0")) >= MIN_DIGITS
    }
