"""LaTeX. pylatexenc parses it and knows its symbols; the paper's own macros, headings and tables are read here."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from upscale_audit.base.errors import InputError
from upscale_audit.claims.papers.blocks import Block, code, heading, one_line, paragraph, script, table
from upscale_audit.claims.papers.latex_macros import ENVIRONMENTS, HEADINGS, MACROS, STRUCTURE, TABLES
from upscale_audit.claims.papers.latex_source import Definition, Source, end_of_group

# Marks in the printed text, which no paper holds: a block's end, a finished block's index, a row's end and a cell's.
BREAK, BLOCK, ROW, CELL = "\x01", "\x02", "\x03", "\x04"
MARKS = re.compile(f"[{BREAK}-{CELL}]")
FINISHED_BLOCK = re.compile(f"{BREAK}{BLOCK}(\\d+){BREAK}")
BLANK_LINE = re.compile(r"\n\s*\n")
FRONT_MACRO = re.compile(r"\\(?:\w*title|\w*abstract|highlights)\b\s*(?:\[[^\]]*\])?", re.IGNORECASE)
FRONT_ENVIRONMENT = re.compile(r"\\begin\{(abstract|highlights)\}(?:(?!\\begin\{\1).)*?\\end\{\1\}", re.DOTALL)
NEXT_GROUP = re.compile(r"\s*(?=\{)")
LENGTH = r"\s*=?\s*-?[\d.]+\s*(?:pt|em|ex|mm|cm|in|mu)\b"
BARE_LAYOUT = re.compile(
    rf"\\cmidrule(?:\[[^\]]*\])?(?:\([a-z]*\))?\{{[\d -]*\}}|\\(?:[vhm]skip|kern|\w+sep|parskip|parindent){LENGTH}"
    r"|\\looseness\s*=?\s*-?\d+"
)
SIUNITX = ("num", "SI", "qty", "tablenum")
MOST_EXPANDED = 1_000_000  # characters that the paper's own macros may add


def read_latex(path: Path) -> Iterator[Block]:
    source = Source(path.resolve().parent)
    text = BARE_LAYOUT.sub("", MARKS.sub("", source.gather(path)))
    preamble, begun, body = text.partition("\\begin{document}")
    printer = _Printer(source)
    if begun:  # Of the preamble, only the definitions, the title and the abstract matter.
        for index in re.findall(r"\\auditdefine\{(\d+)\}", preamble):
            printer.define(int(index))
        text = "\n\n".join([*_front_text(preamble), body.partition("\\end{document}")[0]])
    for piece in printer.print(text).split(BREAK):
        yield printer.blocks[int(piece[1:])] if piece.startswith(BLOCK) else paragraph(MARKS.sub(" ", piece))


def _front_text(preamble: str) -> Iterator[str]:
    """Some journals' abstracts have several arguments."""
    for found in FRONT_MACRO.finditer(preamble):
        position = found.end()
        while opening := NEXT_GROUP.match(preamble, position):
            position = end_of_group(preamble, opening.end())
            yield preamble[opening.end() : position]
    yield from (found[0] for found in FRONT_ENVIRONMENT.finditer(preamble))


def formula_text(formula: str) -> str:
    """Outside LaTeX, whoever writes % means a percentage, and not a comment."""
    printer = _Printer(Source(Path()))
    formula = re.sub(r"(?<!\\)%", r"\\%", " ".join(formula.split()))
    return one_line(printer.flat(printer.print(f"${formula}$")))


@cache
def _context() -> Any:
    macros = {name: arguments for name, (arguments, _) in MACROS.items()} | STRUCTURE
    context = latexwalker.get_default_latex_context_db().filter_context(exclude_categories=["latex-ethuebung"])
    context.add_context_category(
        "papers",
        macros=[macrospec.MacroSpec(name, arguments) for name, arguments in macros.items()],
        environments=[macrospec.EnvironmentSpec(name, arguments) for name, arguments in ENVIRONMENTS.items()],
        specials=[macrospec.SpecialsSpec("^"), macrospec.SpecialsSpec("_")],
        prepend=True,
    )
    return context


def _walker(text: str) -> Any:
    return latexwalker.LatexWalker(text, latex_context=_context(), tolerant_parsing=True)


class _Printer(latex2text.LatexNodes2Text):  # type: ignore[misc]
    def __init__(self, source: Source) -> None:
        super().__init__(strict_latex_spaces={"between-latex-constructs": True})
        self.blocks: list[Block] = []
        self._source = source
        self._defined: dict[str, Definition] = {}
        self._expanding: list[str] = []
        self._expanded = 0
        self._environments: list[str] = []
        self._sections = [0, 0, 0]
        self._captions = {"Table": 0, "Figure": 0}

    def define(self, index: int) -> None:
        definition = self._source.definitions[index]
        if definition.name not in STRUCTURE:
            self._defined[definition.name] = definition

    def print(self, latex: str) -> str:
        walker, nodes, position = _walker(latex), [], 0
        while position < len(latex):  # The parser stops at a stray brace, and the rest of the paper still counts.
            more, start, length = walker.get_latex_nodes(position)
            nodes += more
            position = max(start + length, position + 1)
        return self.nodelist_to_text(nodes)

    def flat(self, text: str) -> str:
        """For a formula, a caption or a cell. A block that lies inside one gives its text."""
        text = FINISHED_BLOCK.sub(lambda found: " " + one_line(self.blocks[int(found[1])].text) + " ", text)
        return MARKS.sub(" ", text)

    def nodelist_to_text(self, nodelist: Sequence[Any] | None) -> str:
        waiting = [node for node in reversed(nodelist or []) if node is not None]
        pieces: list[str] = []
        while waiting:
            node = waiting.pop()
            name = getattr(node, "macroname", None)
            if name in self._defined and name not in self._expanding:
                pieces.append(self._expand(self._defined[name], node, waiting))
            elif (sign := getattr(node, "specials_chars", None)) in ("^", "_") and waiting:
                pieces.append(self._script(waiting.pop(), raised=sign == "^"))
            elif name and name not in MACROS and name not in STRUCTURE and not self.latex_context.get_macro_spec(name):
                text = self._unknown(node, waiting)
                touches = text[:1].isdigit() and bool(pieces) and pieces[-1][-1:].isdigit()
                pieces.append(f" {text}" if touches else text)
            else:
                pieces.append(self.node_to_text(node))
        return "".join(pieces)

    def chars_node_to_text(self, node: Any, textcol: int = 0) -> str:
        return re.sub(r"\s+", " ", BLANK_LINE.sub(BREAK, node.chars), flags=re.ASCII)

    def specials_node_to_text(self, node: Any) -> str:
        return CELL if node.specials_chars == "&" else str(super().specials_node_to_text(node))

    def math_node_to_text(self, node: Any) -> str:
        text = self.nodelist_to_text(node.nodelist)
        if BLANK_LINE.search(node.latex_verbatim()):  # No formula holds one, so its dollar was a stray.
            return text
        text = self.flat(text).strip(" ").replace("-", "−")
        return f" {text} " if node.displaytype == "display" else text

    def environment_node_to_text(self, node: Any) -> str:
        self._environments.append(name := node.environmentname)
        arguments = list(takewhile(lambda one: isinstance(one, latexwalker.LatexGroupNode), node.nodelist))
        parts = [*([one] for one in arguments), node.nodelist[len(arguments) :]]  # An unknown one's are kept apart.
        text = " ".join(map(self.nodelist_to_text, parts))
        self._environments.pop()
        if name in TABLES and any(outer in TABLES for outer in self._environments):  # It breaks a cell's lines.
            return self.flat(text)
        if name in TABLES:
            inner = "".join(found[0] for found in FINISHED_BLOCK.finditer(text))  # such as a long table's caption
            rows = FINISHED_BLOCK.sub("", text).replace(BREAK, " ").split(ROW)
            return inner + self._block(table([row.split(CELL) for row in rows]))
        title = self._block(heading("Abstract", 1)) if name == "abstract" else ""
        return f"{title}{BREAK}{text}{BREAK}"

    def macro_node_to_text(self, node: Any) -> str:
        name = node.macroname
        if name in ("\\", "tabularnewline", "cr"):
            return ROW
        if name not in MACROS and name not in STRUCTURE:
            return str(super().macro_node_to_text(node)) + (node.macro_post_space and " ")
        if name in MACROS and "{" not in MACROS[name][1]:
            return MACROS[name][1]
        given = [self.nodelist_to_text([one]) for one in getattr(node.nodeargd, "argnlist", [])]
        if len(given) < len(STRUCTURE[name] if name in STRUCTURE else MACROS[name][0]):
            return "".join(given)
        if name in STRUCTURE:
            return self._structure(name, given)
        if name in SIUNITX:
            given[1] = given[1].replace("+-", "±").replace(" ", "")
        if name in ("makecell", "shortstack", "thead", "multirow", "parbox"):
            given = [text.replace(ROW, " ") for text in given]
        return MACROS[name][1].format(*given)

    def _structure(self, name: str, given: list[str]) -> str:
        text = given[-1] if given else ""
        match name:
            case "auditdefine":
                self.define(int(text))
                return ""
            case "auditliteral":
                return MARKS.sub("", self._source.literals[int(text)])
            case "auditcode":
                return self._block(code(self._source.literals[int(text)]))
            case "textsuperscript" | "textsubscript":
                return script(text, raised=name == "textsuperscript")
            case "multicolumn":
                return text + CELL * (int(given[0]) - 1 if re.fullmatch(r"\d\d?", given[0]) else 0)
            case "item" | "par" | "title":
                return f"{BREAK}{text} " + (BREAK if name == "title" else "")
        text = self.flat(text)
        if name in HEADINGS:
            return self._block(heading(self._number(HEADINGS[name], starred=bool(given[0])) + text, HEADINGS[name]))
        kind = (
            "Table" if "table" in " ".join([*self._environments, given[0] if name == "captionof" else ""]) else "Figure"
        )
        self._captions[kind] += 1
        return self._block(paragraph(f"{kind} {self._captions[kind]}: {text}"))

    def _number(self, level: int, *, starred: bool) -> str:
        if starred or level > len(self._sections) or "abstract" in self._environments:
            return ""
        self._sections[level - 1] += 1
        self._sections[level:] = [0] * (len(self._sections) - level)
        return ".".join(map(str, self._sections[:level])) + " "

    def _block(self, block: Block) -> str:
        self.blocks.append(block)
        return f"{BREAK}{BLOCK}{len(self.blocks) - 1}{BREAK}"

    def _script(self, node: Any, *, raised: bool) -> str:
        """Without braces, it is one character."""
        text = self.nodelist_to_text([node])
        if isinstance(node, latexwalker.LatexCharsNode):
            text = text.lstrip(" ")
            return script(text[:1], raised=raised) + text[1:]
        return script(text, raised=raised)

    def _unknown(self, node: Any, waiting: list[Any]) -> str:
        """Its arguments are kept, and kept apart, so that two numbers do not become one."""
        groups = [one for one in getattr(node.nodeargd, "argnlist", []) if one]
        while waiting and isinstance(waiting[-1], latexwalker.LatexGroupNode):
            groups.append(waiting.pop())
        return " ".join(self.nodelist_to_text([group]) for group in groups) or (node.macro_post_space and " ")

    def _expand(self, definition: Definition, node: Any, waiting: list[Any]) -> str:
        given = [one.latex_verbatim() for one in getattr(node.nodeargd, "argnlist", []) if one]
        if definition.default is not None and not given:
            optional = re.fullmatch(r"\[(.*)\]", getattr(waiting[-1], "chars", "")) if waiting else None
            given.append(optional[1] if optional else definition.default)
            if optional:
                waiting.pop()
        while len(given) < definition.count and waiting and isinstance(waiting[-1], latexwalker.LatexGroupNode):
            given.append(waiting.pop().latex_verbatim())
        arguments = dict(enumerate(given, 1))
        body = re.sub(r"#(\d)", lambda found: arguments.get(int(found[1]), ""), definition.body)
        self._expanded += len(body) + 10
        if self._expanded > MOST_EXPANDED:
            raise InputError(f"its macros, such as \\{definition.name}, expand to over {MOST_EXPANDED:,} characters")
        nested = any(f"\\{definition.name}" in text for text in given)  # which is no recursion
        self._expanding.append("" if nested else definition.name)
        text = self.print(body)
        self._expanding.pop()
        return text + (node.macro_post_space and " ")
