"""Cuts text into numbers and words, in the same way for a paper and for the ledger's phrases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from upscale_audit.claims.rules.figures import FIGURE, Figure

SPELLINGS = """zero one two three four five six seven eight nine ten eleven twelve
thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
SPELT = SPELLINGS.split()
WORD = re.compile(r"[^\W\d]\w*(?:\.\d+)*|[=/]")
TIMES = re.compile(r"(?<=\d)(?<!\b0)x(?=\d)")  # as in 64x64, which is no name, but not in 0x94
SAME_UNIT = {"percent": "%", "kB": "KB", "FPS": "fps", "bits": "bit", "µs": "μs", "µm": "μm", "mL": "ml"}

parse_figure = lru_cache(maxsize=100_000)(Figure.parse)


@dataclass(eq=False)
class Number:
    start: int
    end: int
    figure: Figure
    spread: "Number | None" = None  # what follows its ±, which a ledger may hold as a figure of its own
    naming: bool = False  # A date, a citation or a number in words can be claimed, and needs no excuse.

    def agrees(self, printed: Figure) -> bool:
        """To the last digit. The ledger may leave out a unit, a bound or a ±, but may not give another."""
        found = self.figure
        if (found.number, found.places) != (printed.number, printed.places):
            return False
        if printed.bound and printed.bound != found.bound:
            return False
        if printed.unit and found.unit and _unit(printed) != _unit(found):
            return False
        return not printed.spread or bool(self.spread and self.spread.agrees(printed.spread))


@dataclass(frozen=True)
class Word:
    start: int
    end: int
    text: str  # in lower case


Token = Number | Word


def tokens_in(text: str, offset: int = 0) -> Iterator[Token]:
    """Punctuation is left out, since formats differ in it."""
    text = TIMES.sub("×", text).replace("...", " … ")  # Neither may hide a number, or move one.
    position = 0
    for number in _numbers(text, offset):
        yield from _words(text, position, number.start - offset, offset)
        yield number
        position = (number.spread or number).end - offset
    yield from _words(text, position, len(text), offset)


def _numbers(text: str, offset: int) -> Iterator[Number]:
    for found in FIGURE.finditer(text):
        start, end = offset + found.start(), offset + found.end()
        try:
            figure = parse_figure(found[0])
        except ValueError:  # Its ± is ambiguous, or it is endless, so the parts are taken alone.
            if found["spread"]:
                middle = found.start("spread")
                yield from _numbers(text[found.start() : middle], start)
                yield from _numbers(text[middle : found.end()], offset + middle)
            continue
        if figure.spread:
            spread = Number(offset + found.start("spread"), end, figure.spread)
            yield Number(start, spread.start, figure, spread)
        else:
            yield Number(start, end, figure)


def _words(text: str, start: int, end: int, offset: int) -> Iterator[Token]:
    for found in WORD.finditer(text, start, end):
        word, span = found[0].casefold(), (offset + found.start(), offset + found.end())
        yield Number(*span, parse_figure(str(SPELT.index(word))), naming=True) if word in SPELT else Word(*span, word)


def _unit(figure: Figure) -> str:
    unit = figure.unit.split()[0]
    return SAME_UNIT.get(unit, unit)
