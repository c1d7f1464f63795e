"""The commands that begin LaTeX's tables, and that part them into rows and cells."""

import csv
import re
from pathlib import Path

from upscale_audit.papers.reading.blocks import Cell
from upscale_audit.papers.reading.latex_inline import Emphasis
from upscale_audit.papers.reading.latex_lengths import DIMENSION, LAYOUT, RULE_SIZE
from upscale_audit.papers.reading.latex_macros import TABLES
from upscale_audit.papers.reading.latex_numbering import Numbering
from upscale_audit.papers.reading.latex_output import CELL, MATH, Commands, Output, Part
from upscale_audit.papers.reading.latex_source import (
    Expander,
    Tokens,
    source_of,
    tokenise,
)
from upscale_audit.papers.reading.latex_tables import (
    ColumnTypes,
    TabularBuilder,
    columns_of,
    csv_rows,
    options_of,
    whole_number,
)

COLUMN_LETTERS = re.compile(r"[lcrLCRXS| ]+|.*[lcr|][@p>]?[{|].*|[@p>]\{.*")


class Tables:
    def __init__(self, source: Expander, output: Output, numbering: Numbering, emphasis: Emphasis) -> None:
        self._source = source
        self._output = output
        self._numbering = numbering
        self._emphasis = emphasis
        self._column_types: ColumnTypes = {}
        self.deluxe_columns: Tokens = []  # A deluxetable gives them long before its data starts.

    def commands(self) -> Commands:
        return {
            "&": (0, self._next_cell),
            "\\\\": (0, self._next_row),
            **dict.fromkeys(("\\hrule", "\\@rule"), (0, self._rule)),
            "\\@startdata": (0, self._start_data),
            "\\@partrule": (1, self._part_rule),
            "\\@columns": (2, self._span_columns),
            "\\@rows": (1, self._span_rows),
            "\\@block": (1, self._span_block),
            "\\@setcell": (2, self._set_cell),
            "\\@columntype": (3, self._column_type),
            "\\@csv": (2, self._csv),
        }

    def begin_known_table(self, name: str) -> None:
        self._source.take_text(RULE_SIZE)  # as in \begin{tabu} to \linewidth
        signature = TABLES[name]
        given = self._source.arguments_of(signature)
        columns = given[signature.rindex("m")]
        if name.endswith(("tblr", "booktabs")):
            self._numbering.keyed_caption(given[0])
            columns = tokenise(
                options_of(source_of(columns)).get("colspec", "" if "=" in columns else source_of(columns))
            )
        if "supertabular" in name or "xtabular" in name:
            self._source.push(["\\@tablehead"])
        self._begin_table(name, columns)

    def holds_cells(self) -> bool:
        """Tell whether the environment that has just begun has an & of its own, as a publisher's table does."""
        depth = 0
        for count, token in enumerate(reversed(self._source.waiting)):
            depth += (token in ("{", "\\begin", "\\[")) - (token in ("}", "\\end", "\\]"))
            if depth < 0 or (token == "&" and not depth):
                self._source.charge(count // 4, "nested environments")
                return token == "&"
        self._source.charge(len(self._source.waiting), "an environment that is never ended")
        return False

    def begin_unknown_table(self, name: str) -> None:
        source = self._source
        columns: Tokens = []
        while not columns and source.peek() == "{":
            group = source.argument()
            if COLUMN_LETTERS.fullmatch(source_of(group)):
                columns = group
            elif not LAYOUT.fullmatch(source_of(group)):
                source.push(["{", *group, "}"])
                break
        self._begin_table(name, columns)

    def _start_data(self) -> None:
        self._output.end_paragraph()
        self._source.push(["\\@tablehead", "\\\\", "{", "}", "\\@rule"])
        self._begin_table("@data", self.deluxe_columns)

    def _begin_table(self, name: str, columns: Tokens) -> None:
        if len(columns) == 1 or any(token in self._source.macros for token in columns[:1]):
            columns = tokenise(self._source.text(columns))
        scope = self._output.enter(name)
        scope.tabular = TabularBuilder(columns_of(columns, self._column_types))
        self._begin_cell(scope.tabular)

    def _begin_cell(self, tabular: TabularBuilder) -> None:
        self._output.enter(CELL).is_inline = True
        self._source.push(tabular.column.declarations)

    def _leave_cell(self) -> TabularBuilder | None:
        """End the open cell. In a group or an inner environment, & and \\\\ only lay out one cell."""
        if self._output.scope.kind == MATH and self._output.scopes[-2].kind == CELL:
            self._output.leave_one()
        tabular = self._output.scope.tabular
        if self._output.scope.kind != CELL:
            self._output.pieces.append(" ")
            return None
        self._output.leave_one()
        return tabular

    def _next_cell(self) -> None:
        if tabular := self._leave_cell():
            self._begin_cell(tabular)

    def _next_row(self) -> None:
        source = self._source
        if source.waiting[-1:] == ["*"]:
            source.waiting.pop()
        source.take_text(re.compile(rf" ?\[ ?(?:{DIMENSION}|-?\\[A-Za-z]+) ?\]"))
        if tabular := self._leave_cell():
            tabular.end_row()
            self._begin_cell(tabular)

    def _rule(self) -> None:
        self._source.take_text(RULE_SIZE)
        self._part_rule([])

    def _part_rule(self, columns: Tokens) -> None:
        if self._output.scope.tabular:
            self._output.scope.tabular.rule(self._source.text(columns))

    def _span_columns(self, count: Tokens, column: Tokens) -> None:
        """Make the cell span columns. Its own column type replaces the table's."""
        if tabular := self._output.scope.tabular:
            tabular.span(columns=whole_number(self._source.text(count)))
            self._output.scope.styles, self._output.scope.colour = (
                self._output.scopes[-2].styles,
                self._output.scopes[-2].colour,
            )
            for own in columns_of(column, self._column_types)[:1]:
                self._source.push([token for token in own.declarations if token != "$"])

    def _span_rows(self, count: Tokens) -> None:
        if self._output.scope.tabular:
            self._output.scope.tabular.span(rows=whole_number(self._source.text(count)))

    def _span_block(self, size: Tokens) -> None:
        rows, _, columns = source_of(size).partition("-")
        if tabular := self._output.scope.tabular:
            tabular.span(rows=whole_number(rows), columns=whole_number(columns))
            tabular.spans_placeholders = True

    def _set_cell(self, size: Tokens, look: Tokens) -> None:
        spans, options = options_of(source_of(size)), options_of(source_of(look))
        self._span_block([spans.get("r", "1"), "-", spans.get("c", "1")])
        self._output.scope.colour = (
            self._emphasis.colour_of("", options["fg"]) if "fg" in options else self._output.scope.colour
        )
        self._source.push(tokenise(options.get("font", "")))

    def _column_type(self, letter: Tokens, count: Tokens, body: Tokens) -> None:
        self._column_types[source_of(letter)] = min(whole_number(source_of(count)), 9), body

    def _csv(self, given: Tokens, file: Tokens) -> None:
        """Print a table from CSV. The argument names a file, or is the data itself."""
        options, name = options_of(source_of(given)), self._source.text(file)
        text = self._source.file_text(name)
        try:
            rows = csv_rows(text or "", options)
        except csv.Error:
            rows = []
        if not rows:
            is_name = re.fullmatch(r"[^\s,]+", name)
            self._output.leave_unread(
                f"the table in {Path(name).name}" if is_name else "a table whose data lies in a command"
            )
        cells = [
            [Cell(self._output.text(tokenise(re.sub(r"(?<!\\)([%_&#$^])", r"\\\1", one)))) for one in row]
            for row in rows
        ]
        self._output.note_rounding(" ".join(cell.text for row in cells for cell in row), options)
        self._output.add(Part("table", rows=cells, ruled={1}))
