"""What LaTeX has printed so far, and the groups, environments and cells that are still open."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import Cell
from upscale_audit.papers.reading.latex_source import (
    Expander,
    Tokens,
)
from upscale_audit.papers.reading.latex_tables import (
    TabularBuilder,
    options_of,
    whole_number,
)

GROUP, MATH, CELL = "{", "$", "&"  # the kinds of scope that are no environment

# For each command: how many arguments it takes, and the function that is given their tokens.
Commands = dict[str, tuple[int, Callable[..., object]]]


@dataclass
class Scope:
    kind: str  # GROUP, MATH, CELL or an environment's name
    start: int = 0  # in the pieces of text
    styles: tuple[str, ...] = ()
    colour: str | None = None
    is_math: bool = False
    is_inline: bool = False  # A block that begins here only gives its text.
    is_front: bool = False  # It is printed although it lies in the preamble.
    float_name: str = ""  # of the nearest table or figure
    first_part: int = 0
    tabular: TabularBuilder | None = None
    rounding: dict[str, str] = field(default_factory=dict)  # siunitx's options


@dataclass
class Part:
    """A block whose references are still open."""

    kind: str  # a block's, or "caption" for a table's
    text: str = ""
    level: int = 0
    is_front: bool = False
    rows: list[list[Cell]] = field(default_factory=list)
    ruled: set[int] = field(default_factory=set)
    caption: "Part | None" = None


class Output:
    """The state that all commands share. `print_waiting` prints the source's tokens until none is left."""

    def __init__(self, source: Expander, print_waiting: Callable[[], None]) -> None:
        self._source = source
        self._print_waiting = print_waiting
        self.parts: list[Part] = []
        self.pieces: list[str] = []  # of the open paragraph, and then of the open cell
        self.scopes = [Scope("")]
        self.open: Counter[str] = Counter()  # how many scopes of each kind may be closed from here
        self.unread: dict[str, None] = {}
        self.table_number = ""  # that a \label would take
        self.has_begun = False  # The preamble has ended.

    def text(self, tokens: Tokens) -> str:
        """Return what the tokens print, on one line. They cannot close what was open before them."""
        depth, start = len(self.scopes), len(self.pieces)
        outer, self.open = self.open, Counter()
        self.enter("text").is_inline = True
        with self._source.only(tokens):
            self._print_waiting()
        self.leave_to(depth)
        self.open = outer
        return self.take(start).strip(" ")

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    def write(self, text: str) -> None:
        scope = self.scope
        if (scope.styles or scope.colour) and any(map(str.isdecimal, text)):
            for style in filter(None, (scope.colour, *scope.styles[::-1])):
                text = blocks.emphasised(text, style)
        self.pieces.append(text)

    def leave_unread(self, what: str) -> None:
        self.unread[what] = None

    def enter(self, kind: str) -> Scope:
        self.scopes.append(replace(self.scope, kind=kind, start=len(self.pieces), first_part=len(self.parts)))
        self.open[kind] += 1
        self._source.open_group()
        return self.scope

    def leave(self, kind: str) -> None:
        """Close a scope, and all that was left open inside it. A stray brace or \\end closes nothing."""
        if self.open[kind]:
            while self.leave_one() != kind:
                pass

    def leave_to(self, depth: int) -> None:
        while len(self.scopes) > depth:
            self.leave_one()

    def leave_one(self) -> str:
        scope = self.scope
        if scope.kind == CELL and scope.tabular:
            self._end_cell(scope, scope.tabular)
        elif scope.kind == "@front":
            self.end_paragraph()
        self.scopes.pop()
        self.open[scope.kind] -= 1
        self._source.close_group()
        self._source.in_math = self.scope.is_math
        if scope.tabular and scope.tabular is not self.scope.tabular:
            rows, ruled = scope.tabular.finish()
            self.add(Part("table", rows=rows, ruled=ruled))
        if scope.kind == scope.float_name != self.scope.float_name and not scope.kind.startswith("sub"):
            _pair_captions(self.parts[scope.first_part :])
            self.table_number = ""
        return scope.kind

    def take(self, start: int) -> str:
        text = "".join(self.pieces[start:])
        del self.pieces[start:]
        return text

    def end_paragraph(self) -> None:
        if self.scope.is_inline or self.scope.is_math:
            self.pieces.append(" ")
        elif text := self.take(0).strip():
            self.parts.append(Part("text", text, is_front=self.scope.is_front))

    def add(self, part: Part) -> None:
        self.end_paragraph()
        if self.scope.is_inline and not (part.kind == "caption" and self.scope.kind == CELL):
            self.pieces += [part.text, *(f"{cell.text} " for row in part.rows for cell in row), " "]
        else:
            part.is_front = self.scope.is_front
            self.parts.append(part)

    def set_math(self, *, is_math: bool) -> None:
        self.scope.is_math = self._source.in_math = is_math

    def follows_a_digit(self) -> bool:
        return bool(self.pieces) and self.pieces[-1].rstrip(blocks.CLOSE)[-1:].isdigit()

    def note_rounding(self, text: str, options: dict[str, str]) -> None:
        mode = options.get("round-mode", "places" if "precision" in options else "none")
        places = whole_number(options.get("round-precision") or options.get("precision") or "2")
        pattern = rf"\.\d{{{max(places, 0) + 1}}}" if mode == "places" else r"\d"
        if mode not in ("none", "off") and re.search(pattern, blocks.regular(text)):
            self.leave_unread("the rounding that a package applies, so that figures have their source's digits")

    def _end_cell(self, scope: Scope, tabular: TabularBuilder) -> None:
        text, column = self.take(scope.start), tabular.column
        if column.letter == "S" and tabular.cell.columns == 1:
            text = text.replace("+-", "±")
            self.note_rounding(text, scope.rounding | options_of(column.options))
        if "\\%" in column.closing and blocks.one_line(text)[-1:].isdigit():
            text = text.rstrip() + "%"
        tabular.end_cell(text)


def _pair_captions(parts: list[Part]) -> None:
    """Give a float's tables their captions, which all stand above their tables or all below."""
    found = [part for part in parts if part.kind in ("caption", "table")]
    caption = None
    for part in found if found and found[0].kind == "caption" else found[::-1]:
        if part.kind == "caption":
            caption = part
        else:
            part.caption = caption
