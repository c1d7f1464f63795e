"""Numbers LaTeX's headings and captions, and resolves the references to its tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import Block
from upscale_audit.papers.reading.latex_output import Commands, Output, Part
from upscale_audit.papers.reading.latex_source import (
    Expander,
    Tokens,
    source_of,
    tokenise,
)
from upscale_audit.papers.reading.latex_tables import (
    options_of,
    whole_number,
)

REFERENCE = re.compile("\x06([^\x06\x07]*)\x07([^\x06\x07]*)\x07")  # a \ref's noun and labels, until all are known
PRINTED_NUMBER = re.compile(r"[A-Z]?\.?\d+|[IVX]+")


class Numbering:
    def __init__(self, source: Expander, output: Output) -> None:
        self._source = source
        self._output = output
        self._counters: Counter[str] = Counter()
        self._sections = [0, 0, 0]
        self._table_labels: dict[str, str] = {}

    def commands(self) -> Commands:
        return {
            "\\@heading": (3, self._heading),
            "\\@caption": (2, self._caption),
            "\\@keyedcaption": (1, self.keyed_caption),
            "\\@label": (1, self._label),
            "\\@ref": (2, self._reference),
            "\\setcounter": (2, self._set_counter),
            "\\arabic": (1, lambda name: self._output.write(str(self._counters[source_of(name)]))),
        }

    def restart_sections(self) -> None:
        self._sections = [0] * len(self._sections)

    def _heading(self, depth: Tokens, star: Tokens, title: Tokens) -> None:
        level, number = whole_number(source_of(depth)), ""
        if star != ["\\BooleanTrue"] and 0 < level <= len(self._sections) and not self._output.open["abstract"]:
            self._sections[level - 1] += 1
            self._sections[level:] = [0] * (len(self._sections) - level)
            number = ".".join(map(str, self._sections[:level])) + " "
        self._output.table_number = ""
        self._output.add(Part("heading", number + self._output.text(title), level))

    def _caption(self, given_kind: Tokens, content: Tokens) -> None:
        scope = self._output.scope
        name = source_of(given_kind) or ("table" if scope.tabular else scope.float_name)
        if name.startswith("sub"):
            self._output.table_number = str(self._counters["table"] + 1) if name == "subtable" else ""
            self._output.add(Part("text", self._output.text(content)))
        elif "table" not in name:
            counter = "algorithm" if "algorithm" in name else "figure"
            self._counters[counter] += 1
            self._output.table_number = ""
            self._output.add(Part("text", f"{counter.title()} {self._counters[counter]}: {self._output.text(content)}"))
        elif content:  # A long table's later heads have an empty one.
            self._counters["table"] += 1
            printed = blocks.one_line(self._output.text(["\\thetable"]))
            self._output.table_number = printed if PRINTED_NUMBER.fullmatch(printed) else str(self._counters["table"])
            self._output.add(Part("caption", f"Table {self._output.table_number}: {self._output.text(content)}"))

    def keyed_caption(self, given: Tokens) -> None:
        options = options_of(source_of(given))
        self._caption(["table"], tokenise(options.get("caption", "")))
        self._label([options.get("label", "")])

    def _set_counter(self, name: Tokens, value: Tokens) -> None:
        self._counters[source_of(name)] = whole_number(self._source.text(value))

    def _label(self, name: Tokens) -> None:
        if self._output.table_number:
            self._table_labels[self._source.text(name)] = self._output.table_number

    def _reference(self, noun: Tokens, names: Tokens) -> None:
        self._output.pieces.append(f"\x06{source_of(noun)}\x07{self._source.text(names)}\x07")

    def _resolved(self, text: str) -> str:
        def printed(found: re.Match[str]) -> str:
            numbers = [self._table_labels.get(name.strip()) for name in found[2].split(",")]
            return " and ".join(f"{found[1]} {number}".lstrip() if number else "[ref]" for number in numbers)

        return REFERENCE.sub(printed, text)

    def blocks(self) -> Iterator[Block]:
        captions = {
            id(part): blocks.paragraph(self._resolved(part.text))
            for part in self._output.parts
            if part.kind == "caption"
        }
        for part in self._output.parts:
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
