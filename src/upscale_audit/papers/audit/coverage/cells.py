"""Finds a claim's table in the paper: each cell by the labels of its row and its column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from upscale_audit.claims.rules.figures import Figure
from upscale_audit.claims.rules.places import GAP, HOLE, Phrase
from upscale_audit.claims.rules.tables import PrintedTable, cell_name
from upscale_audit.papers.audit.coverage.phrases import Finder
from upscale_audit.papers.audit.coverage.sections import Scope, holds
from upscale_audit.papers.reading.grids import Grid, Label
from upscale_audit.papers.reading.naming import BRACKET
from upscale_audit.papers.reading.numbers import Number, Word, parse_figure, tokens_in
from upscale_audit.papers.reading.paper import Paper

UNNAMED = re.compile(r"(?:row|column) \d+")  # a draft's label, where none was read


@dataclass
class PlacedTable:
    grid: Grid | None = None
    row_index: dict[str, int] = field(default_factory=dict)  # the grid's row, by the ledger's label
    column_index: dict[str, int] = field(default_factory=dict)
    cells: dict[str, Number] = field(default_factory=dict)
    rows: dict[str, list[Number]] = field(default_factory=dict)  # the paper's figures, where the row's label is found
    labels: list[Number] = field(default_factory=list)  # the numbers in labels that the ledger has too
    relabelled: list[tuple[str, Label]] = field(default_factory=list)  # labels whose numbers differ
    reworded: list[tuple[str, Label]] = field(default_factory=list)  # other labels that differ, and are accepted


def tables_at(paper: Paper, offset: int) -> list[int]:
    """Return the table that has the offset in it or in its caption, or else the next one under that heading."""
    block = paper.block_at(offset)
    if captioned := [table for table, caption in paper.captions.items() if caption == block]:
        return captioned  # A table that runs over a page break is several.
    for index in range(block, len(paper.blocks)):
        if paper.blocks[index].kind == "table":
            return [index]
        if paper.blocks[index].kind == "heading" and index > block:
            break
    return []


def place_table(table: PrintedTable, misread: Mapping[str, str], grids: list[Grid]) -> PlacedTable:
    """Place the table in the grid whose labels fit best. Values only break a tie."""
    best = None
    row_names = {row: misread.get(row, row) for row in table.rows}
    column_names = {column: misread.get(column, column) for column in table.columns}
    for grid in grids:
        rows, columns = _by_name(row_names, grid.rows), _by_name(column_names, grid.columns)
        placed = _in_grid(table, misread, grid, rows, columns)
        equal = sum(number.agrees(parse_figure(table.figures[name])) for name, number in placed.cells.items())
        fit = bool(placed.cells), len(rows) + len(columns), equal
        if any(fit[1:]) and (best is None or fit > best[0]):
            best = fit, placed
    return best[1] if best else PlacedTable()


def _in_grid(
    table: PrintedTable, misread: Mapping[str, str], grid: Grid, rows: dict[str, int], columns: dict[str, int]
) -> PlacedTable:
    figures_by_row = {row: list(filter(None, grid.cells[down])) for row, down in rows.items()}
    rows = _by_position(list(table.rows), grid.rows, rows)
    columns = _by_position(table.columns, grid.columns, columns)
    placed = PlacedTable(grid, rows, columns, rows=figures_by_row)
    for (row, down), (column, across) in product(rows.items(), columns.items()):
        number = grid.cells[down][across]
        name = cell_name(row, column)
        if number and name in table.figures:
            placed.cells[name] = number
    pairs = [(row, grid.rows[index]) for row, index in rows.items()]
    pairs += [(column, grid.columns[index]) for column, index in columns.items()]
    for written, label in [(table.corner, grid.corner), *pairs]:
        _compare_label(placed, written, misread.get(written, written), label, is_corner=label is grid.corner)
    return placed


def _compare_label(placed: PlacedTable, written: str, expected: str, label: Label, *, is_corner: bool) -> None:
    """Note how the paper's label differs from the ledger's. Its words may differ, but its numbers may not."""
    if UNNAMED.fullmatch(written):
        return
    ours = _digits(expected)
    theirs = _digits(label.text)
    if ours == theirs:
        placed.labels += label.numbers
    if label.numbers and not set(ours) <= set(theirs):
        placed.relabelled.append((written, label))
    elif not is_corner and _is_reworded(written, label.text):
        placed.reworded.append((written, label))


def _by_name(names: Mapping[str, str], labels: list[Label]) -> dict[str, int]:
    """Pair equal labels, and then those where only one contains the other's words, as when a citation is added.

    `names` gives the text to look for, by the ledger's label.
    """
    free = {label.text: index for index, label in enumerate(labels)}
    paired = {name: free.pop(text) for name, text in names.items() if text in free}
    words = {text: _words(text) for text in free}
    for fits in (set.__eq__, set.issubset, set.issuperset):
        for name in (name for name in names if name not in paired):
            own = _words(names[name])
            fitting = [text for text in free if own and words[text] and fits(own, words[text])]
            if len(fitting) == 1:
                paired[name] = free.pop(fitting[0])
    return paired


def _by_position(names: list[str], labels: list[Label], paired: dict[str, int]) -> dict[str, int]:
    """Pair the remaining labels by position, if the ledger and the paper have equally many."""
    if len(names) != len(labels):
        return paired
    free = set(range(len(labels))) - set(paired.values())
    return {name: index for index, name in enumerate(names) if index in free} | paired


def in_running_text(table: PrintedTable, scope: Scope, finder: Finder) -> dict[str, Number]:
    """Find a table that was read as plain text, where each row is its label followed by its figures."""
    cells: dict[str, Number] = {}
    for row in table.rows:
        names = list(table.row(row).values())
        holes = " ".join(f"{{{index}}}" for index in range(len(names)))
        places = finder.find(Phrase([f"{GAP.sub(' ', HOLE.sub(' ', row))} {holes}"], open_ended=False, only=None))
        for place in [one for one in places if holds(scope, one.stretch.start)][:1]:
            cells |= {names[int(index)]: number for index, number in place.figures}
    return cells


def place_by_values(table: PrintedTable, placed: PlacedTable, numbers: list[Number]) -> list[str]:
    """Place each row whose labels were not found, but whose figures are a run in `numbers`. Return those rows."""
    found = []
    used = set(placed.cells.values())
    for row in table.rows:
        names = list(table.row(row).values())
        if _is_gone(row, placed) or all(name in placed.cells for name in names):
            continue
        own = {placed.cells.get(name) for name in names}
        free = [number for number in placed.rows.get(row, numbers) if number in own or number not in used]
        figures = [parse_figure(table.figures[name]) for name in names]
        if run := _equal_run(free, figures):
            placed.cells |= dict(zip(names, run, strict=True))
            used.update(run)
            found.append(row)
    return found


def _is_gone(row: str, placed: PlacedTable) -> bool:
    """Whether a label with a number is absent from a table whose other labels were found, so it was not reworded."""
    has_number = bool(_digits(row)) and not UNNAMED.fullmatch(row)
    return has_number and bool(placed.rows) and row not in placed.rows


def _equal_run(numbers: list[Number], figures: list[Figure]) -> list[Number] | None:
    for start in range(len(numbers) - len(figures) + 1):
        run = numbers[start : start + len(figures)]
        if all(map(Number.agrees, run, figures)):
            return run
    return None


def _is_reworded(written: str, read: str) -> bool:
    """Whether the words differ, apart from citations."""
    return written != read and _words(BRACKET.sub("", written)) != _words(BRACKET.sub("", read))


def _words(label: str) -> set[str]:
    return {token.text if isinstance(token, Word) else str(token.figure.number) for token in tokens_in(label)} - {"/"}


def _digits(label: str) -> list[str]:
    return [str(token.figure.number) for token in tokens_in(label) if isinstance(token, Number)]
