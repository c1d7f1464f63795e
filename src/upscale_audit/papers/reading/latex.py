"""Prints LaTeX's tokens as blocks: paragraphs, headings, captions and tables, with each digit's emphasis."""

import re
from functools import cache
from pathlib import Path

from pylatexenc import latex2text

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import Block
from upscale_audit.papers.reading.latex_inline import Emphasis, Maths
from upscale_audit.papers.reading.latex_macros import DELUXE_TABLES, ENVIRONMENTS, FORMULAS, PICTURES, SYMBOLS, TABLES
from upscale_audit.papers.reading.latex_numbering import Numbering
from upscale_audit.papers.reading.latex_output import GROUP, MATH, Commands, Output, Part, Scope
from upscale_audit.papers.reading.latex_source import (
    GAP,
    LISTING,
    LITERAL,
    UNDECIDED,
    UNREAD,
    Expander,
    Tokens,
    source_of,
    tokenise,
)
from upscale_audit.papers.reading.latex_tabular import Tables
from upscale_audit.papers.reading.latex_unknown import UnknownCommands

LIGATURES = {"--": "–", "---": "—", "``": "“", "''": "”", "~": "\u00a0", "\\ ": " "}
NUMBER_MARKS = ("-", "−", "+", "×", ".", ",", "\u2009")
PLOTTED = re.compile(r"\\addplot|node[^;{]{0,200}\{[^{}]{0,200}\d")


def read_latex(path: Path) -> list[Block]:
    source = Expander(path.resolve().parent)
    try:
        source.open_file(path)
        return _Printer(source).print_document()
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None


class Formulas:
    """Prints the formulas of one Markdown file, which share their macros."""

    def __init__(self) -> None:
        self._printer = _Printer(Expander(None))

    def text(self, formula: str) -> str:
        """Print a formula as text. Outside LaTeX, % means a percentage and not a comment."""
        tokens = tokenise(re.sub(r"(?<!\\)%", r"\\%", " ".join(formula.split())))
        return self._printer.print_line(["\\@math", *tokens])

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
    """Hands each token to the command that it names, and itself prints text and opens environments."""

    def __init__(self, source: Expander) -> None:
        self._source = source
        self._output = output = Output(source, self._print_waiting)
        self._numbering = Numbering(source, output)
        emphasis = Emphasis(source, output)
        self._tables = Tables(source, output, self._numbering, emphasis)
        self._unknown = UnknownCommands(source, output)
        self._hidden = {"thebibliography"}  # environments
        self._commands: Commands = {
            **dict.fromkeys(("{", "\\@open"), (0, lambda: output.enter(GROUP))),
            **dict.fromkeys(("}", "\\@close"), (0, lambda: output.leave(GROUP))),
            GAP: (0, self._gap),
            "\\par": (0, self._paragraph_end),
            "\\begin": (0, self._begin),
            "\\end": (0, self._end),
            "\\@front": (1, self._front),
            "\\@unread": (2, self._unread_file),
            "\\excludecomment": (1, lambda name: self._hidden.add(source_of(name))),
            **self._numbering.commands(),
            **self._tables.commands(),
            **emphasis.commands(),
            **Maths(source, output).commands(),
        }

    def print_line(self, tokens: Tokens) -> str:
        return self._output.text(tokens)

    def print_document(self) -> list[Block]:
        self._print_waiting()
        self._output.leave_to(1)
        self._output.end_paragraph()
        return [*self._numbering.blocks(), *map(blocks.unread, self._output.unread)]

    def _print_waiting(self) -> None:
        source = self._source
        while token := source.next():
            if token == " " or token.isalpha():
                self._output.pieces.append(token)
            elif token in self._commands:
                count, command = self._commands[token]
                command(*(source.argument() for _ in range(count)))
            else:
                self._print(token)

    def _print(self, token: str) -> None:
        if token[0] == LITERAL:
            self._output.write(token[1:])
        elif token[0] == LISTING:
            self._output.add(Part("code", token[1:]))
        elif token[0] == UNREAD:
            self._output.leave_unread(token[1:])
        elif token[0] == "-" and self._output.scope.is_math:
            if not "".join(
                self._output.pieces[self._output.scope.start :][:4]
            ).strip():  # A sign stays with its number.
                self._source.skip_blanks()
            self._output.write("−" * len(token))
        elif token in LIGATURES or token[0] != "\\":
            self._output.write(LIGATURES.get(token, token))
        elif (symbol := _symbol(token[1:])) is not None:
            self._output.write(symbol)
        elif token in ("\\endfirsthead", "\\endhead", "\\endfoot", "\\endlastfoot") and self._output.scope.tabular:
            self._output.scope.tabular.end_part(token)
        else:
            self._unknown.print(token)

    def _gap(self) -> None:
        """Print the space after a command, except in a number. TeX drops it, but the command may put it back."""
        within_a_number = "".join(self._output.pieces[-1:]).endswith(NUMBER_MARKS) and self._source.peek().isdigit()
        if not within_a_number:
            self._output.pieces.append(" ")

    def _unread_file(self, what: Tokens, file: Tokens) -> None:
        self._output.leave_unread(f"{source_of(what)} {Path(self._source.text(file)).name}".strip())

    def _begin(self) -> None:
        source = self._source
        name = source.text(source.argument())
        if name in self._hidden or name in PICTURES:
            content = source.until(("\\end", "{", *tokenise(name), "}"))
            if name in PICTURES and PLOTTED.search(source_of(content)):
                self._output.leave_unread(f"the numbers that a {name} draws")
            return
        self._output.end_paragraph()
        if name == "document" and not self._output.has_begun:
            self._end_preamble()
        is_matrix = name == "array" and "table" not in self._output.scope.float_name
        if name in TABLES and not is_matrix:
            self._tables.begin_known_table(name)
        elif name in source.environments:
            self._output.enter(name)
            source.push([f"\\{name}"])
        else:
            self._begin_other(name)

    def _begin_other(self, name: str) -> None:
        """Take an environment's arguments and begin it. An unknown one that holds cells is a table."""
        signature = (ENVIRONMENTS | TABLES).get(name.rstrip("*"))
        if name in DELUXE_TABLES:
            self._tables.deluxe_columns = self._source.arguments_of("omo")[1]
        elif signature is not None:
            self._source.arguments_of(signature)
        elif name.rstrip("*") not in FORMULAS and not self._output.scope.is_math:
            self._unknown.skip_settings()
            if self._tables.holds_cells():
                self._tables.begin_unknown_table(name)
                return
            self._unknown.keep_apart(self._unknown.groups())
        self._begin_environment(name)

    def _end_preamble(self) -> None:
        """Drop what the preamble printed, except the title, the abstract and the notices of missing files."""
        self._output.leave_to(1)
        self._output.scopes = [Scope("", rounding=self._output.scope.rounding)]
        self._output.end_paragraph()
        self._output.parts = [part for part in self._output.parts if part.is_front]
        self._output.unread = {what: None for what in self._output.unread if not what.startswith(UNDECIDED)}
        self._numbering.restart_sections()
        self._output.has_begun = True

    def _begin_environment(self, name: str) -> None:
        scope = self._output.enter(name)
        if name.rstrip("*") in FORMULAS:
            self._output.set_math(is_math=True)
        if re.search(r"(?:table|figure|algorithm)\*?$", name) and name != "threeparttable":
            scope.float_name = name
        if name in ("abstract", "highlights"):
            scope.is_front = True
        if name == "abstract":
            self._output.add(Part("heading", "Abstract", 1))

    def _end(self) -> None:
        source = self._source
        name = source.text(source.argument())
        if name in source.environments and name not in TABLES:
            source.push([f"\\end{name}", "\\end", "{", f"{name}@", "}"])  # Its closing code runs before it ends.
            return
        name = name.removesuffix("@")
        self._output.end_paragraph()
        self._output.leave(name)
        self._output.end_paragraph()
        if name == "document" and not self._output.open[name]:
            source.waiting.clear()

    def _paragraph_end(self) -> None:
        if self._output.scope.kind == MATH:  # No formula holds a blank line, so its dollar was a stray.
            self._output.leave_one()
        self._output.end_paragraph()

    def _front(self, content: Tokens) -> None:
        self._output.end_paragraph()
        self._output.enter("@front").is_front = True
        self._source.push([*content, "\\end", "{", "@front", "}"])
