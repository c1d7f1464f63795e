"""A LaTeX table as it is gathered: its columns, rules and spans. Also the tables that packages make from a CSV file."""

import csv
import re
from dataclasses import dataclass, field, replace
from itertools import accumulate

from upscale_audit.papers.reading.blocks import Cell
from upscale_audit.papers.reading.latex_source import Tokens, TokenStack, is_command, source_of

MAX_COLUMNS = 200
MAX_ROW_SPAN = 99
MAX_SPECIFIERS = 5000  # Column types may refer to each other.
JOINERS = {".": ".", ",": ",", "/": "/", "\\cdot": "·", "\\pm": " ± ", "±": " ± ", "--": "–", "\\times": "×"}
SPACING = re.compile(r"\\[,;:! ]|\\hspace\*?\{[^{}]*\}|[\s~${}]")
OPENS_A_BOX = {"\\bgroup", "\\begin", "\\collectcell", "\\setbox"}
OPTION = re.compile(r"(?P<key>[^=,{}]+)=\s*(?:\{(?P<group>(?:[^{}]|\{[^{}]*\})*)\}|(?P<value>[^,]*))")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "colon": ":", "&": "&", "ampersand": "&"}

ColumnTypes = dict[str, tuple[int, Tokens]]  # by letter: how many arguments it takes, and what it stands for


@dataclass
class Column:
    letter: str
    opening: Tokens  # from >{...}
    closing: Tokens = field(default_factory=list)  # from <{...}
    options: str = ""  # siunitx's
    joiner: str | None = None  # In r@{.}l, what makes one figure of the column before and this one.

    @property
    def is_hidden(self) -> bool:
        return "\\setbox" in self.opening or "lrbox" in self.opening

    @property
    def declarations(self) -> Tokens:
        return [] if OPENS_A_BOX & set(self.opening) else self.opening


def columns_of(specification: Tokens, types: ColumnTypes) -> list[Column]:
    """Read a table's columns from a specification such as l*{3}{c}."""
    stack = TokenStack(specification)
    columns: list[Column] = []
    opening: Tokens = []
    between: str | None = None
    for _ in range(MAX_SPECIFIERS):
        if not stack.peek() or len(columns) == MAX_COLUMNS:
            break
        if stack.peek() in ("{", "}"):  # the width of a column, or an argument of a type that we do not know
            if not stack.take("}"):
                stack.argument()
            continue
        letter = source_of(stack.argument())
        if letter in types or letter == "*":
            stack.push(_expansion(letter, stack, types)[:MAX_SPECIFIERS])
        elif letter == ">":
            opening += stack.argument()
        elif letter == "<" and columns:
            columns[-1].closing += stack.argument()
        elif letter in ("@", "!"):
            between = SPACING.sub("", source_of(stack.argument()))
        elif letter.isalpha() and not is_command(letter):
            options = source_of(stack.optional() or [])
            columns.append(Column(letter, opening, [], options, _joiner(columns, between, letter)))
            opening, between = [], None
    return columns


def _expansion(letter: str, stack: TokenStack, types: ColumnTypes) -> Tokens:
    """Take the arguments of a column type that the paper defines, or of *, and return what it stands for."""
    if letter in types:
        count, body = types[letter]
        given = {f"#{place + 1}": stack.argument() for place in range(count)}
        return [part for token in body for part in given.get(token, [token])]
    count = whole_number(source_of(stack.argument()))
    return stack.argument() * min(count, MAX_COLUMNS)


def _joiner(before: list[Column], between: str | None, letter: str) -> str | None:
    """Return the mark that makes one number of a column and the one before it, as in r@{.}l or r@{}l."""
    if not before:
        return None
    if between == "" and before[-1].letter == "r" and letter == "l":
        return ""
    return JOINERS.get(between or "")


def whole_number(text: str) -> int:
    """Read the whole number that a text starts with, or 1. People shift a \\multirow by a count such as 2.5."""
    found = re.match(r"-?\d{1,4}", text.strip())
    return int(found[0]) if found else 1


def options_of(text: str) -> dict[str, str]:
    return {found["key"].strip(): (found["group"] or found["value"] or "").strip() for found in OPTION.finditer(text)}


@dataclass
class _Row:
    cells: list[Cell] = field(default_factory=list)
    ruled: bool = False
    ruled_columns: set[int] = field(default_factory=set)


class TabularBuilder:
    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._rows = [_Row()]
        self._head = 0
        self._covered = 0  # cells still to come that a span has taken
        self.position = 0  # the open cell's column
        self.cell = Cell("")  # the open one's spans
        self.spans_placeholders = False  # Its span is followed by empty cells, unlike \multicolumn's.

    @property
    def column(self) -> Column:
        return self._column(self.position)

    def span(self, *, rows: int | None = None, columns: int | None = None) -> None:
        rows = max(min(rows or self.cell.rows, MAX_ROW_SPAN), -MAX_ROW_SPAN)
        columns = min(max(columns or self.cell.columns, 1), MAX_COLUMNS)
        self.cell = replace(self.cell, rows=rows, columns=columns)

    def end_cell(self, text: str) -> None:
        if self._covered and not text.strip():
            self._covered -= 1
        else:
            self._rows[-1].cells.append(replace(self.cell, text=text))
            self._covered = self.cell.columns - 1 if self.spans_placeholders else 0
            self.position += self.cell.columns
        self.cell, self.spans_placeholders = Cell(""), False

    def end_row(self) -> None:
        self._rows.append(_Row())
        self.position = self._covered = 0

    def rule(self, columns: str = "") -> None:
        """Draw a rule above the open row: right across, or over columns such as 2-4."""
        if not columns:
            self._rows[-1].ruled = True
        for first, last in re.findall(r"(\d{1,3})(?:\s*-+\s*(\d{1,3}))?", columns):
            self._rows[-1].ruled_columns.update(range(int(first) - 1, int(last or first)))

    def end_part(self, command: str) -> None:
        """End a long table's head or foot. They repeat on each page, and are read once."""
        if command == "\\endfirsthead" or (command == "\\endhead" and not self._head):
            self._head = len(self._rows) - 1
        else:
            self._rows[self._head :] = [_Row(ruled=True)]

    def finish(self) -> tuple[list[list[Cell]], set[int]]:
        """Return the rows, and those of them that have a rule right across above them."""
        rows = [self._joined(row) for row in self._rows]
        _settle_row_spans(rows)
        every = set(range(len(self._columns) or MAX_COLUMNS))
        return rows, {index for index, row in enumerate(self._rows) if row.ruled or row.ruled_columns >= every}

    def _column(self, position: int) -> Column:
        return self._columns[position] if position < len(self._columns) else Column("c", [])

    def _joined(self, row: _Row) -> list[Cell]:
        """Join the columns that together print one number."""
        cells: list[Cell] = []
        position = 0
        for cell in row.cells:
            own = [self._column(place) for place in range(position, position + cell.columns)]
            span = sum(column.joiner is None and not column.is_hidden for column in own)
            joiner = own[0].joiner
            if joiner is not None and cells:
                text = cell.text.strip()
                joined = f"{cells[-1].text.rstrip()}{joiner}{text}" if text else cells[-1].text
                cells[-1] = replace(cells[-1], text=joined, columns=cells[-1].columns + span)
            elif span:
                cells.append(replace(cell, columns=span, ruled=position in row.ruled_columns))
            position += cell.columns
        return cells


def _settle_row_spans(rows: list[list[Cell]]) -> None:
    """Fit each row span to the empty cells that it covers. One that is written in its last row moves to its first."""
    places = [{start: index for index, start in enumerate(_starts(row))} for row in rows]
    for down, row in enumerate(rows):
        for start, index in places[down].items():
            cell = row[index]
            if cell.rows == 1:
                continue
            step = 1 if cell.rows > 0 else -1
            last = down
            while abs(last - down) + 1 < abs(cell.rows) and 0 <= last + step < len(rows):
                other = places[last + step].get(start)
                if other is None or rows[last + step][other].text.strip():
                    break
                last += step
            top = min(down, last)
            row[index] = replace(cell, text="", rows=1)
            target = rows[top][places[top][start]]
            rows[top][places[top][start]] = replace(target, text=cell.text, rows=abs(last - down) + 1)


def _starts(row: list[Cell]) -> list[int]:
    return list(accumulate((cell.columns for cell in row), initial=0))[:-1]


def csv_rows(text: str, options: dict[str, str]) -> list[list[str]]:
    """Return the cells' source, by the options of csvsimple or pgfplotstable."""
    separator = options.get("col sep") or options.get("separator") or "comma"
    lines = [line for line in re.split(r"\n|\\\\", text) if line.strip() and not line.lstrip().startswith(("#", "%"))]
    if separator in SEPARATORS or "," in "".join(lines[:1]):
        rows = list(csv.reader(lines, delimiter=SEPARATORS.get(separator, ",")))
    else:
        rows = [line.split() for line in lines]
    return _chosen_columns(rows, options.get("columns", ""))


def _chosen_columns(rows: list[list[str]], names: str) -> list[list[str]]:
    header = [name.strip() for name in rows[0]] if rows else []
    wanted = [name.strip() for name in names.split(",")]
    if not set(wanted) <= set(header) or wanted == [""]:
        return rows
    places = [header.index(name) for name in wanted]
    return [[row[place] if place < len(row) else "" for place in places] for row in rows]
