"""Edits a ledger's table so that it has the rows and columns of the paper's."""

from collections.abc import Collection, Mapping
from itertools import product

from upscale_audit.claims.rules.schema import Claim
from upscale_audit.claims.rules.tables import PrintedTable, cell_name
from upscale_audit.papers.audit.coverage.cells import PlacedTable
from upscale_audit.papers.reading.grids import Grid, Label
from upscale_audit.papers.reading.numbers import Number


class EditedTable:
    def __init__(self, claim: Claim, table: PrintedTable) -> None:
        self._claim = claim
        self._original = table
        self._rows = list(table.rows)
        self._columns = list(table.columns)
        self._cells = dict(table.cells)
        self.removed: set[str] = set()  # the names of the figures that the paper no longer has
        self.changes: list[str] = []

    @property
    def is_changed(self) -> bool:
        return self._cells != self._original.cells

    def lines(self) -> list[list[str]]:
        """Return the header and the rows, with each | escaped."""
        lines = [[self._original.corner, *self._columns]]
        for row in self._rows:
            cells = [self._cells.get(cell_name(row, column), "") for column in self._columns]
            lines.append([row, *cells])
        return [[cell.replace("|", r"\|") for cell in line] for line in lines]

    def follow(self, placed: PlacedTable, changed: Mapping[str, str], covered: set[Number]) -> None:
        """Copy the changed figures, remove those that the paper lacks, and add those that are not yet `covered`."""
        self._cells |= {name: figure for name, figure in changed.items() if name in self._cells}
        if placed.grid is None or not placed.cells:
            return
        absent = self._original.figures.keys() - placed.cells.keys() - self._claim.misread.keys()
        replaced = self._replaced_figures(placed, changed)
        self._remove(absent | replaced)
        covered -= {placed.cells[name] for name in replaced}
        self._add(placed, placed.grid, covered)

    def _replaced_figures(self, placed: PlacedTable, changed: Collection[str]) -> set[str]:
        """Return the figures of each drafted row whose label and figures have all changed: it is another row."""
        replaced = set()
        for label, _ in placed.reworded:
            if self._claim.is_drafted and label in self._original.rows:
                names = set(self._original.row(label).values())
                if names.issubset(changed):
                    replaced |= names
        return replaced

    def _add(self, placed: PlacedTable, grid: Grid, covered: set[Number]) -> None:
        rows = {index: row for row, index in placed.row_index.items() if row in self._rows}
        columns = {index: column for column, index in placed.column_index.items() if column in self._columns}
        new = [entry for entry in grid.entries if entry.number not in covered]
        if not self._claim.is_drafted:  # A table that a person wrote may leave out columns on purpose.
            new = [entry for entry in new if entry.column in columns]
        self._insert("row", {entry.row for entry in new}, grid.rows, rows, self._rows)
        self._insert("column", {entry.column for entry in new}, grid.columns, columns, self._columns)
        for entry in new:
            self._fill(cell_name(rows[entry.row], columns[entry.column]), entry.number)
            covered.add(entry.number)

    def _fill(self, name: str, number: Number) -> None:
        if self._cells.get(name):
            return
        self._cells[name] = number.spelling
        if name in self._original.cells:
            self.changes.append(f"added the cell {name}")

    def _remove(self, gone: set[str]) -> None:
        table = self._original
        self.removed = gone
        self._cells |= dict.fromkeys(gone, "")
        for kind, labels, line in (("row", self._rows, table.row), ("column", self._columns, table.column)):
            for label in list(labels):
                names = set(line(label).values())
                if names and names <= gone:
                    labels.remove(label)
                    self.changes.append(f"removed the {kind} {label}")
        remaining = (cell_name(row, column) for row, column in product(self._rows, self._columns))
        self.changes += [f"removed the cell {name}" for name in remaining if name in gone]

    def _insert(self, kind: str, wanted: set[int], paper: list[Label], known: dict[int, str], ours: list[str]) -> None:
        """Add each wanted row or column to `ours` and `known`, after the one that it follows in the paper."""
        for index in sorted(wanted - known.keys()):
            label = paper[index].text
            known[index] = label
            if label in ours:
                continue
            earlier = [other for other in known if other < index]
            position = ours.index(known[max(earlier)]) + 1 if earlier else 0
            ours.insert(position, label)
            self.changes.append(f"added the {kind} {label}")
