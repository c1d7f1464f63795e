"""Guesses what a command prints when neither we nor the paper define it."""

import re

from upscale_audit.papers.reading.latex_lengths import ASSIGNMENT, GLUE, LAYOUT, TAKES_GLUE
from upscale_audit.papers.reading.latex_output import CELL, Output
from upscale_audit.papers.reading.latex_source import (
    BLANKS,
    Expander,
    Tokens,
    source_of,
    undecided,
)

FRONT_MATTER = re.compile(r"\\(?:\w*title|\w*abstract|highlights)", re.IGNORECASE)


class UnknownCommands:
    def __init__(self, source: Expander, output: Output) -> None:
        self._source = source
        self._output = output

    def print(self, command: str) -> None:
        source = self._source
        if source.take_text(GLUE) if TAKES_GLUE.fullmatch(command) else self._takes_assignment():
            return
        self.skip_settings()
        groups = self.groups()
        if groups and not self._output.has_begun and FRONT_MATTER.fullmatch(command):
            source.push([token for group in groups for token in ("\\@front", *group)])
        elif command.startswith("\\if"):
            source.push(undecided(command, [token for group in groups for token in group]))
        elif groups:
            self.keep_apart(groups)
        elif source.peek() == "\\%" or self._fills_a_cell():
            self._output.leave_unread(f"the macro {command}, which the paper does not define")

    def groups(self) -> list[Tokens]:
        """Take the groups that follow at once, which are likely its arguments."""
        groups = []
        while self._source.waiting[-1:] == ["{"] and (group := self._source.argument()):
            groups.append(["{", *group, "}"])
        return groups

    def keep_apart(self, groups: list[Tokens]) -> None:
        """Print the groups that are not lengths, with spaces wherever two numbers might become one."""
        printed = (group for group in groups if not LAYOUT.fullmatch(source_of(group[1:-1])))
        tokens = [token for group in printed for token in (" ", *group)]
        self._source.push([" "] if self._source.peek().isdigit() else [])
        self._source.push(tokens if self._output.follows_a_digit() else tokens[1:])

    def _takes_assignment(self) -> bool:
        return not self._output.scope.is_math and bool(self._source.take_text(ASSIGNMENT))

    def skip_settings(self) -> None:
        """Skip options such as [width=3cm]. Others, such as a theorem's title, are printed."""
        if self._source.waiting[-1:] == ["["] and not self._output.scope.is_math:
            given = self._source.optional() or []
            if "=" not in given and not re.fullmatch(r"[htbpH!]+", source_of(given)):
                self._source.push(["[", *given, "]"] if given else ["["])

    def _fills_a_cell(self) -> bool:
        scope = self._output.scope
        is_inner = scope.kind == CELL and scope.tabular is not None and scope.tabular.position > 0
        is_empty = all(piece in BLANKS for piece in self._output.pieces[scope.start :])
        return is_inner and is_empty and self._source.peek() in ("&", "\\\\")
