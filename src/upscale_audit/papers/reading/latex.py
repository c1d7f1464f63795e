"""Prints LaTeX's tokens as blocks: paragraphs, headings, captions and tables, with each digit's emphasis."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from pylatexenc import latex2text

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import Block, Cell
from upscale_audit.papers.reading.colours import css_colour, model_colour
from upscale_audit.papers.reading.latex_macros import DELUXE_TABLES, ENVIRONMENTS, FORMULAS, PICTURES, SYMBOLS, TABLES
from upscale_audit.papers.reading.latex_source import (
    BLANKS,
    GAP,
    LISTING,
    LITERAL,
    UNDECIDED,
    UNREAD,
    Expander,
    Tokens,
    parameters_of,
    source_of,
    tokenise,
    undecided,
)
from upscale_audit.papers.reading.latex_tables import (
    ColumnTypes,
    TabularBuilder,
    columns_of,
    csv_rows,
    options_of,
    whole_number,
)

GROUP, MATH, CELL = "{", "$", "&"  # the kinds of scope that are no environment
REFERENCE = re.compile("\x06([^\x06\x07]*)\x07([^\x06\x07]*)\x07")  # a \ref's noun and labels, until all are known
LIGATURES = {"--": "–", "---": "—", "``": "“", "''": "”", "~": "\u00a0", "\\ ": " "}
NUMBER_MARKS = ("-", "−", "+", "×", ".", ",", "\u2009")
FRONT_MATTER = re.compile(r"\\(?:\w*title|\w*abstract|highlights)", re.IGNORECASE)
UNIT = r"(?:true)?(?:pt|em|ex|mm|cm|in|bp|mu|sp|fil+)\b"
DIMENSION = rf"-?[\d.]+ ?(?:{UNIT}|\\[A-Za-z@]+)"
LAYOUT = re.compile(rf"-?[\d.]+{UNIT}|[\d.]*\\(?:\w+width|\w+height|baselineskip)")
ASSIGNMENT = re.compile(rf" ?(?:= ?-?[\d.]+ ?(?:{UNIT})?|-?[\d.]+{UNIT})")  # as in \tabcolsep=3pt
GLUE = re.compile(rf" ?=? ?(?:{DIMENSION}|-?\d+)(?: ?(?:plus|minus) ?{DIMENSION})*")
TAKES_GLUE = re.compile(r"\\(?:[vhm]skip|m?kern|penalty|raise|lower|@height|tabcolsep|baselineskip|setbox)")
RULE_SIZE = re.compile(rf"(?: ?(?:width|height|depth|to|spread) ?(?:{DIMENSION}|\\[A-Za-z@]+))+")
COLUMN_LETTERS = re.compile(r"[lcrLCRXS| ]+|.*[lcr|][@p>]?[{|].*|[@p>]\{.*")
PLOTTED = re.compile(r"\\addplot|node[^;{]{0,200}\{[^{}]{0,200}\d")
PRINTED_NUMBER = re.compile(r"[A-Z]?\.?\d+|[IVX]+")


@dataclass
class _Scope:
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
class _Part:
    """A block whose references are still open."""

    kind: str  # a block's, or "caption" for a table's
    text: str = ""
    level: int = 0
    is_front: bool = False
    rows: list[list[Cell]] = field(default_factory=list)
    ruled: set[int] = field(default_factory=set)
    caption: "_Part | None" = None


def read_latex(path: Path) -> list[Block]:
    source = Expander(path.resolve().parent)
    try:
        source.open_file(path)
        return _Printer(source).print_document()
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None


class Formulas:
    """Those of one Markdown file, which share their macros."""

    def __init__(self) -> None:
        self._printer = _Printer(Expander(None))

    def text(self, formula: str) -> str:
        """Outside LaTeX, whoever writes % means a percentage, and not a comment."""
        tokens = tokenise(re.sub(r"(?<!\\)%", r"\\%", " ".join(formula.split())))
        return self._printer.text(["\\@math", *tokens])

    def unread(self) -> list[Block]:
        return self._printer.print_document()


@cache
def _symbol(name: str) -> str | None:
    if name in SYMBOLS:
        return SYMBOLS[name]
    printed = getattr(_known_symbols().get_macro_spec(name), "simplify_repl", None)
    return printed if isinstance(printed, str) and "%" not in printed else None


_known_symbols = cache(latex2text.get_default_latex_context_db)


class _Printer:
    def __init__(self, source: Expander) -> None:
        self._source = source
        self._parts: list[_Part] = []
        self._pieces: list[str] = []  # of the open paragraph, and then of the open cell
        self._scopes = [_Scope("")]
        self._open: Counter[str] = Counter()  # how many scopes of each kind may be closed from here
        self._unread: dict[str, None] = {}
        self._counters: Counter[str] = Counter()
        self._sections = [0, 0, 0]
        self._table_labels: dict[str, str] = {}
        self._table_number = ""  # that a \label would take
        self._colours: dict[str, str | None] = {}
        self._column_types: ColumnTypes = {}
        self._hidden = {"thebibliography"}
        self._deluxe_columns: Tokens = []
        self._has_begun = False
        self._actions: dict[str, Callable[[], object]] = {
            **dict.fromkeys(("{", "\\@open"), lambda: self._enter(GROUP)),
            **dict.fromkeys(("}", "\\@close"), lambda: self._leave(GROUP)),
            **dict.fromkeys(("\\(", "\\["), self._begin_math),
            **dict.fromkeys(("\\)", "\\]"), lambda: self._leave(MATH)),
            "$": self._dollar,
            "&": self._next_cell,
            "^": lambda: self._script(["^"], source.argument()),
            "_": lambda: self._script(["_"], source.argument()),
            GAP: self._gap,
            "\\\\": self._next_row,
            "\\par": self._paragraph_end,
            "\\begin": self._begin,
            "\\end": self._end,
            "\\cdot": self._dot,
            "\\hrule": self._rule,
            "\\@rule": self._rule,
            **dict.fromkeys(("\\vrule", "\\vbox"), lambda: source.take_text(RULE_SIZE)),
            "\\hbox": self._hbox,
            "\\@startdata": self._start_data,
            "\\@math": lambda: self._set_math(is_math=True),
            "\\@text": lambda: self._set_math(is_math=False),
        }
        # These take their arguments' tokens.
        self._commands: dict[str, tuple[int, Callable[..., object]]] = {
            "\\@style": (1, self._style),
            "\\@unstyle": (1, self._unstyle),
            "\\@colour": (2, self._colour),
            "\\@newcolour": (3, self._new_colour),
            "\\@script": (2, self._script),
            "\\@number": (2, self._number),
            "\\@heading": (3, self._heading),
            "\\@front": (1, self._front),
            "\\@caption": (2, self._caption),
            "\\@keyedcaption": (1, self._keyed_caption),
            "\\@label": (1, self._label),
            "\\@ref": (2, self._reference),
            "\\@unread": (2, self._unread_file),
            "\\@partrule": (1, self._part_rule),
            "\\@columns": (2, self._span_columns),
            "\\@rows": (1, self._span_rows),
            "\\@block": (1, self._span_block),
            "\\@setcell": (2, self._set_cell),
            "\\@columntype": (3, self._column_type),
            "\\@csv": (2, self._csv),
            "\\setcounter": (2, self._set_counter),
            "\\arabic": (1, lambda name: self._write(str(self._counters[source_of(name)]))),
            "\\excludecomment": (1, lambda name: self._hidden.add(source_of(name))),
        }

    def print_document(self) -> list[Block]:
        self._print_waiting()
        self._leave_to(1)
        self._break()
        return [*self._blocks(), *map(blocks.unread, self._unread)]

    def text(self, tokens: Tokens) -> str:
        """What they print, on one line. They cannot close what was open before them."""
        depth, start = len(self._scopes), len(self._pieces)
        outer, self._open = self._open, Counter()
        self._enter("text").is_inline = True
        with self._source.only(tokens):
            self._print_waiting()
        self._leave_to(depth)
        self._open = outer
        return self._take(start).strip(" ")

    @property
    def _scope(self) -> _Scope:
        return self._scopes[-1]

    def _print_waiting(self) -> None:
        source = self._source
        while token := source.next():
            if token == " " or token.isalpha():
                self._pieces.append(token)
            elif token in self._actions:
                self._actions[token]()
            elif token in self._commands:
                count, command = self._commands[token]
                command(*(source.argument() for _ in range(count)))
            else:
                self._print(token)

    def _print(self, token: str) -> None:
        if token[0] == LITERAL:
            self._write(token[1:])
        elif token[0] == LISTING:
            self._add(_Part("code", token[1:]))
        elif token[0] == UNREAD:
            self._leave_unread(token[1:])
        elif token[0] == "-" and self._scope.is_math:
            if not "".join(self._pieces[self._scope.start :][:4]).strip():  # A sign stays with its number.
                self._source.skip_blanks()
            self._write("−" * len(token))
        elif token in LIGATURES or token[0] != "\\":
            self._write(LIGATURES.get(token, token))
        elif (symbol := _symbol(token[1:])) is not None:
            self._write(symbol)
        elif token in ("\\endfirsthead", "\\endhead", "\\endfoot", "\\endlastfoot") and self._scope.tabular:
            self._scope.tabular.end_part(token)
        else:
            self._unknown(token)

    def _write(self, text: str) -> None:
        scope = self._scope
        if (scope.styles or scope.colour) and any(map(str.isdecimal, text)):
            for style in filter(None, (scope.colour, *scope.styles[::-1])):
                text = blocks.emphasised(text, style)
        self._pieces.append(text)

    def _gap(self) -> None:
        """TeX drops the space after a command. It is kept between words, where the command may have put it back."""
        within_a_number = "".join(self._pieces[-1:]).endswith(NUMBER_MARKS) and self._source.peek().isdigit()
        if not within_a_number:
            self._pieces.append(" ")

    def _unknown(self, command: str) -> None:
        source = self._source
        if source.take_text(GLUE) if TAKES_GLUE.fullmatch(command) else self._takes_assignment():
            return
        self._skip_settings()
        groups = self._groups()
        if groups and not self._has_begun and FRONT_MATTER.fullmatch(command):
            source.push([token for group in groups for token in ("\\@front", *group)])
        elif command.startswith("\\if"):
            source.push(undecided(command, [token for group in groups for token in group]))
        elif groups:
            self._keep_apart(groups)
        elif source.peek() == "\\%" or self._fills_a_cell():
            self._leave_unread(f"the macro {command}, which the paper does not define")

    def _groups(self) -> list[Tokens]:
        """Those that follow at once, which are likely its arguments."""
        groups = []
        while self._source.waiting[-1:] == ["{"] and (group := self._source.argument()):
            groups.append(["{", *group, "}"])
        return groups

    def _keep_apart(self, groups: list[Tokens]) -> None:
        """All but lengths are printed, with spaces wherever two numbers might become one."""
        printed = (group for group in groups if not LAYOUT.fullmatch(source_of(group[1:-1])))
        tokens = [token for group in printed for token in (" ", *group)]
        self._source.push([" "] if self._source.peek().isdigit() else [])
        self._source.push(tokens if self._follows_a_digit() else tokens[1:])

    def _takes_assignment(self) -> bool:
        return not self._scope.is_math and bool(self._source.take_text(ASSIGNMENT))

    def _skip_settings(self) -> None:
        """Options such as [width=3cm]. Others, such as a theorem's title, are printed."""
        if self._source.waiting[-1:] == ["["] and not self._scope.is_math:
            given = self._source.optional() or []
            if "=" not in given and not re.fullmatch(r"[htbpH!]+", source_of(given)):
                self._source.push(["[", *given, "]"] if given else ["["])

    def _leave_unread(self, what: str) -> None:
        self._unread[what] = None

    def _unread_file(self, what: Tokens, file: Tokens) -> None:
        self._leave_unread(f"{source_of(what)} {Path(self._source.text(file)).name}".strip())

    # Scopes

    def _enter(self, kind: str) -> _Scope:
        self._scopes.append(replace(self._scope, kind=kind, start=len(self._pieces), first_part=len(self._parts)))
        self._open[kind] += 1
        self._source.open_group()
        return self._scope

    def _leave(self, kind: str) -> None:
        """With all that was left open inside it. A stray brace or \\end closes nothing."""
        if self._open[kind]:
            while self._leave_one() != kind:
                pass

    def _leave_to(self, depth: int) -> None:
        while len(self._scopes) > depth:
            self._leave_one()

    def _leave_one(self) -> str:
        scope = self._scope
        if scope.kind == CELL and scope.tabular:
            self._end_cell(scope, scope.tabular)
        elif scope.kind == "@front":
            self._break()
        self._scopes.pop()
        self._open[scope.kind] -= 1
        self._source.close_group()
        self._source.in_math = self._scope.is_math
        if scope.tabular and scope.tabular is not self._scope.tabular:
            rows, ruled = scope.tabular.finish()
            self._add(_Part("table", rows=rows, ruled=ruled))
        if scope.kind == scope.float_name != self._scope.float_name and not scope.kind.startswith("sub"):
            _pair_captions(self._parts[scope.first_part :])
            self._table_number = ""
        return scope.kind

    def _begin(self) -> None:
        source = self._source
        name = source.text(source.argument())
        if name in self._hidden or name in PICTURES:
            content = source.until(("\\end", "{", *tokenise(name), "}"))
            if name in PICTURES and PLOTTED.search(source_of(content)):
                self._leave_unread(f"the numbers that a {name} draws")
            return
        self._break()
        if name == "document" and not self._has_begun:
            self._end_preamble()
        if name in TABLES and not (name == "array" and "table" not in self._scope.float_name):
            self._begin_known_table(name)
            return
        if name in source.environments:
            self._enter(name)
            source.push([f"\\{name}"])
            return
        if name in DELUXE_TABLES:
            self._deluxe_columns = self._arguments("omo")[1]
        elif (signature := (ENVIRONMENTS | TABLES).get(name.rstrip("*"))) is not None:
            self._arguments(signature)
        elif name.rstrip("*") not in FORMULAS and not self._scope.is_math:
            self._skip_settings()
            if self._holds_cells():
                self._begin_unknown_table(name)
                return
            self._keep_apart(self._groups())
        self._begin_environment(name)

    def _end_preamble(self) -> None:
        """Only its definitions, its title and abstract, and the files that it lacks matter."""
        self._leave_to(1)
        self._scopes = [_Scope("", rounding=self._scope.rounding)]
        self._break()
        self._parts = [part for part in self._parts if part.is_front]
        self._unread = {what: None for what in self._unread if not what.startswith(UNDECIDED)}
        self._sections = [0] * len(self._sections)
        self._has_begun = True

    def _begin_environment(self, name: str) -> None:
        scope = self._enter(name)
        if name.rstrip("*") in FORMULAS:
            self._set_math(is_math=True)
        if re.search(r"(?:table|figure|algorithm)\*?$", name) and name != "threeparttable":
            scope.float_name = name
        if name in ("abstract", "highlights"):
            scope.is_front = True
        if name == "abstract":
            self._add(_Part("heading", "Abstract", 1))

    def _end(self) -> None:
        source = self._source
        name = source.text(source.argument())
        if name in source.environments and name not in TABLES:
            source.push([f"\\end{name}", "\\end", "{", f"{name}@", "}"])  # Its closing code runs before it ends.
            return
        name = name.removesuffix("@")
        self._break()
        self._leave(name)
        self._break()
        if name == "document" and not self._open[name]:
            source.waiting.clear()

    def _arguments(self, signature: str) -> list[Tokens]:
        return self._source.arguments(parameters_of(signature) or ())

    # Paragraphs and other blocks

    def _take(self, start: int) -> str:
        text = "".join(self._pieces[start:])
        del self._pieces[start:]
        return text

    def _break(self) -> None:
        if self._scope.is_inline or self._scope.is_math:
            self._pieces.append(" ")
        elif text := self._take(0).strip():
            self._parts.append(_Part("text", text, is_front=self._scope.is_front))

    def _paragraph_end(self) -> None:
        if self._scope.kind == MATH:  # No formula holds a blank line, so its dollar was a stray.
            self._leave_one()
        self._break()

    def _add(self, part: _Part) -> None:
        self._break()
        if self._scope.is_inline and not (part.kind == "caption" and self._scope.kind == CELL):
            self._pieces += [part.text, *(f"{cell.text} " for row in part.rows for cell in row), " "]
        else:
            part.is_front = self._scope.is_front
            self._parts.append(part)

    def _front(self, content: Tokens) -> None:
        self._break()
        self._enter("@front").is_front = True
        self._source.push([*content, "\\end", "{", "@front", "}"])

    def _heading(self, depth: Tokens, star: Tokens, title: Tokens) -> None:
        level, number = whole_number(source_of(depth)), ""
        if star != ["\\BooleanTrue"] and 0 < level <= len(self._sections) and not self._open["abstract"]:
            self._sections[level - 1] += 1
            self._sections[level:] = [0] * (len(self._sections) - level)
            number = ".".join(map(str, self._sections[:level])) + " "
        self._table_number = ""
        self._add(_Part("heading", number + self.text(title), level))

    def _caption(self, given_kind: Tokens, content: Tokens) -> None:
        scope = self._scope
        name = source_of(given_kind) or ("table" if scope.tabular else scope.float_name)
        if name.startswith("sub"):
            self._table_number = str(self._counters["table"] + 1) if name == "subtable" else ""
            self._add(_Part("text", self.text(content)))
        elif "table" not in name:
            counter = "algorithm" if "algorithm" in name else "figure"
            self._counters[counter] += 1
            self._table_number = ""
            self._add(_Part("text", f"{counter.title()} {self._counters[counter]}: {self.text(content)}"))
        elif content:  # A long table's later heads have an empty one.
            self._counters["table"] += 1
            printed = blocks.one_line(self.text(["\\thetable"]))
            self._table_number = printed if PRINTED_NUMBER.fullmatch(printed) else str(self._counters["table"])
            self._add(_Part("caption", f"Table {self._table_number}: {self.text(content)}"))

    def _keyed_caption(self, given: Tokens) -> None:
        options = options_of(source_of(given))
        self._caption(["table"], tokenise(options.get("caption", "")))
        self._label([options.get("label", "")])

    def _set_counter(self, name: Tokens, value: Tokens) -> None:
        self._counters[source_of(name)] = whole_number(self._source.text(value))

    def _label(self, name: Tokens) -> None:
        if self._table_number:
            self._table_labels[self._source.text(name)] = self._table_number

    def _reference(self, noun: Tokens, names: Tokens) -> None:
        self._pieces.append(f"\x06{source_of(noun)}\x07{self._source.text(names)}\x07")

    def _resolved(self, text: str) -> str:
        def printed(found: re.Match[str]) -> str:
            numbers = [self._table_labels.get(name.strip()) for name in found[2].split(",")]
            return " and ".join(f"{found[1]} {number}".lstrip() if number else "[ref]" for number in numbers)

        return REFERENCE.sub(printed, text)

    def _blocks(self) -> Iterator[Block]:
        captions = {
            id(part): blocks.paragraph(self._resolved(part.text)) for part in self._parts if part.kind == "caption"
        }
        for part in self._parts:
            text = self._resolved(part.text)
            match part.kind:
                case "caption":
                    yield captions[id(part)]
                case "table":
                    rows = [[replace(cell, text=self._resolved(cell.text)) for cell in row] for row in part.rows]
                    yield blocks.table(rows, ruled=part.ruled, caption=captions.get(id(part.caption)))
                case "heading":
                    yield blocks.heading(text, part.level)
                case "code":
                    yield blocks.code(text)
                case _:
                    yield blocks.paragraph(text)

    # Formulas and numbers

    def _set_math(self, *, is_math: bool) -> None:
        self._scope.is_math = self._source.in_math = is_math

    def _hbox(self) -> None:
        self._source.take_text(RULE_SIZE)
        self._source.push(["\\text"] if self._source.peek() == "{" else [])

    def _begin_math(self) -> None:
        self._enter(MATH)
        self._set_math(is_math=True)

    def _dollar(self) -> None:
        is_closing = self._scope.kind == MATH
        is_shown = self._source.waiting[-1:] == ["$"] and not is_closing
        if is_shown:
            self._source.waiting.pop()
            self._source.push([" ", "\\[", *self._source.until(("$", "$")), "\\]", " "])
        elif is_closing:
            self._leave_one()
        else:
            self._begin_math()

    def _dot(self) -> None:
        """Within a formula it multiplies. Alone or in braces, it is some journals' decimal point."""
        scope = self._scope
        multiplies = scope.is_math and scope.kind != GROUP and len(self._pieces) > scope.start
        self._pieces.append(" · " if multiplies and self._follows_a_digit() else "·")

    def _follows_a_digit(self) -> bool:
        return bool(self._pieces) and self._pieces[-1].rstrip(blocks.CLOSE)[-1:].isdigit()

    def _script(self, mark: Tokens, content: Tokens) -> None:
        text = self.text(content)
        self._pieces.append("°" if text == "∘" else blocks.script(text, raised=mark == ["^"]))

    def _number(self, given: Tokens, content: Tokens) -> None:
        """As siunitx reads one. With no number, the options are set for all that follow."""
        options = self._scope.rounding | options_of(source_of(given))
        if not content:
            self._scope.rounding = options
        text = self.text(content).replace("+-", "±").replace(" ", "")
        self._note_rounding(text, options)
        self._pieces.append(text)

    def _note_rounding(self, text: str, options: dict[str, str]) -> None:
        mode = options.get("round-mode", "places" if "precision" in options else "none")
        places = whole_number(options.get("round-precision") or options.get("precision") or "2")
        pattern = rf"\.\d{{{max(places, 0) + 1}}}" if mode == "places" else r"\d"
        if mode not in ("none", "off") and re.search(pattern, blocks.regular(text)):
            self._leave_unread("the rounding that a package applies, so that figures have their source's digits")

    # Emphasis

    def _style(self, name: Tokens) -> None:
        self._scope.styles = tuple(dict.fromkeys((*self._scope.styles, source_of(name))))

    def _unstyle(self, name: Tokens) -> None:
        self._scope.styles = tuple(style for style in self._scope.styles if style != source_of(name))

    def _colour(self, model: Tokens, value: Tokens) -> None:
        self._scope.colour = self._colour_of(source_of(model), self._source.text(value))

    def _new_colour(self, name: Tokens, model: Tokens, value: Tokens) -> None:
        self._colours[source_of(name)] = self._colour_of(source_of(model), self._source.text(value))

    def _colour_of(self, model: str, value: str) -> str | None:
        """Of a mixture such as red!70!black, the first part that has a hue."""
        if model and model != "named":
            return model_colour(model, value)
        colours = (self._colours[name] if name in self._colours else css_colour(name) for name in value.split("!"))
        return next(filter(None, colours), None)

    # Tables

    def _begin_known_table(self, name: str) -> None:
        self._source.take_text(RULE_SIZE)  # as in \begin{tabu} to \linewidth
        signature = TABLES[name]
        given = self._arguments(signature)
        columns = given[signature.rindex("m")]
        if name.endswith(("tblr", "booktabs")):
            self._keyed_caption(given[0])
            columns = tokenise(
                options_of(source_of(columns)).get("colspec", "" if "=" in columns else source_of(columns))
            )
        if "supertabular" in name or "xtabular" in name:
            self._source.push(["\\@tablehead"])
        self._begin_table(name, columns)

    def _holds_cells(self) -> bool:
        """Whether the environment that has just begun has an & of its own, as a publisher's table does."""
        depth = 0
        for count, token in enumerate(reversed(self._source.waiting)):
            depth += (token in ("{", "\\begin", "\\[")) - (token in ("}", "\\end", "\\]"))
            if depth < 0 or (token == "&" and not depth):
                self._source.charge(count // 4, "nested environments")
                return token == "&"
        self._source.charge(len(self._source.waiting), "an environment that is never ended")
        return False

    def _begin_unknown_table(self, name: str) -> None:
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
        self._break()
        self._source.push(["\\@tablehead", "\\\\", "{", "}", "\\@rule"])
        self._begin_table("@data", self._deluxe_columns)

    def _begin_table(self, name: str, columns: Tokens) -> None:
        if len(columns) == 1 or any(token in self._source.macros for token in columns[:1]):
            columns = tokenise(self._source.text(columns))
        scope = self._enter(name)
        scope.tabular = TabularBuilder(columns_of(columns, self._column_types))
        self._begin_cell(scope.tabular)

    def _begin_cell(self, tabular: TabularBuilder) -> None:
        self._enter(CELL).is_inline = True
        self._source.push(tabular.column.declarations)

    def _end_cell(self, scope: _Scope, tabular: TabularBuilder) -> None:
        text, column = self._take(scope.start), tabular.column
        if column.letter == "S" and tabular.cell.columns == 1:
            text = text.replace("+-", "±")
            self._note_rounding(text, scope.rounding | options_of(column.options))
        if "\\%" in column.closing and blocks.one_line(text)[-1:].isdigit():
            text = text.rstrip() + "%"
        tabular.end_cell(text)

    def _leave_cell(self) -> TabularBuilder | None:
        """Only at the table's own level: in a group or an inner environment, & and \\\\ lay out one cell."""
        if self._scope.kind == MATH and self._scopes[-2].kind == CELL:
            self._leave_one()
        tabular = self._scope.tabular
        if self._scope.kind != CELL:
            self._pieces.append(" ")
            return None
        self._leave_one()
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

    def _fills_a_cell(self) -> bool:
        scope = self._scope
        is_inner = scope.kind == CELL and scope.tabular is not None and scope.tabular.position > 0
        is_empty = all(piece in BLANKS for piece in self._pieces[scope.start :])
        return is_inner and is_empty and self._source.peek() in ("&", "\\\\")

    def _rule(self) -> None:
        self._source.take_text(RULE_SIZE)
        self._part_rule([])

    def _part_rule(self, columns: Tokens) -> None:
        if self._scope.tabular:
            self._scope.tabular.rule(self._source.text(columns))

    def _span_columns(self, count: Tokens, column: Tokens) -> None:
        """Its own column type takes the place of the table's."""
        if tabular := self._scope.tabular:
            tabular.span(columns=whole_number(self._source.text(count)))
            self._scope.styles, self._scope.colour = self._scopes[-2].styles, self._scopes[-2].colour
            for own in columns_of(column, self._column_types)[:1]:
                self._source.push([token for token in own.declarations if token != "$"])

    def _span_rows(self, count: Tokens) -> None:
        if self._scope.tabular:
            self._scope.tabular.span(rows=whole_number(self._source.text(count)))

    def _span_block(self, size: Tokens) -> None:
        rows, _, columns = source_of(size).partition("-")
        if tabular := self._scope.tabular:
            tabular.span(rows=whole_number(rows), columns=whole_number(columns))
            tabular.spans_placeholders = True

    def _set_cell(self, size: Tokens, look: Tokens) -> None:
        spans, options = options_of(source_of(size)), options_of(source_of(look))
        self._span_block([spans.get("r", "1"), "-", spans.get("c", "1")])
        self._scope.colour = self._colour_of("", options["fg"]) if "fg" in options else self._scope.colour
        self._source.push(tokenise(options.get("font", "")))

    def _column_type(self, letter: Tokens, count: Tokens, body: Tokens) -> None:
        self._column_types[source_of(letter)] = min(whole_number(source_of(count)), 9), body

    def _csv(self, given: Tokens, file: Tokens) -> None:
        """The argument names a file, or is the data itself."""
        options, name = options_of(source_of(given)), self._source.text(file)
        text = self._source.file_text(name)
        try:
            rows = csv_rows(text or "", options)
        except csv.Error:
            rows = []
        if not rows:
            is_name = re.fullmatch(r"[^\s,]+", name)
            self._leave_unread(f"the table in {Path(name).name}" if is_name else "a table whose data lies in a command")
        cells = [[Cell(self.text(tokenise(re.sub(r"(?<!\\)([%_&#$^])", r"\\\1", one)))) for one in row] for row in rows]
        self._note_rounding(" ".join(cell.text for row in cells for cell in row), options)
        self._add(_Part("table", rows=cells, ruled={1}))


def _pair_captions(parts: list[_Part]) -> None:
    """Within a float, either every caption stands above its tables or every one stands below."""
    found = [part for part in parts if part.kind in ("caption", "table")]
    caption = None
    for part in found if found and found[0].kind == "caption" else found[::-1]:
        if part.kind == "caption":
            caption = part
        else:
            part.caption = caption
