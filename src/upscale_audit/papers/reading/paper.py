"""A paper as one text, in which blocks, sentences and numbers have their offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, itemgetter

from upscale_audit.papers.reading.blocks import CAPTION, DIGIT, TABLE_ID, Block, Box, caption_number, count_digits
from upscale_audit.papers.reading.naming import citation_spans, is_reference, naming_spans, section_numbers
from upscale_audit.papers.reading.numbers import Number, Token, numbers_in, with_words

SENTENCE_END = re.compile(r"[.!?][)”\u2019\"]* (?=[^\sa-z])")
ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|al|vs|cf|e\.g|i\.e|[Ff]igs?|Tab|Eqn?s?|Sect?|No|Refs?|pp?|approx|ca)|^\d\d?| \.)$"
)
TABLE_MENTION = re.compile(rf"T(?i:able|ab\.)\s*({TABLE_ID})")
START = attrgetter("start")
NEARBY = 30  # characters on each side of a number, to find it by


@dataclass(frozen=True)
class Stretch:
    start: int
    end: int


class Paper:
    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = [block for block in blocks if block.text.strip()]
        self.text = "\n\n".join(block.text for block in self.blocks)
        self.stretches: list[Stretch] = []  # of each block
        self.sentences: list[Stretch] = []  # A table's row counts as one, and so does a listing.
        self.headings: list[str] = []  # the one that each block lies under
        self.numerals: list[Number] = []  # the numbers in digits; what follows a ± belongs to its number
        for block in self.blocks:
            self._add(block)
        for start, end in citation_spans(self.text):
            self._exempt(start, end)
        for index, length in section_numbers(self.blocks):
            start = self.stretches[index].start
            self._exempt(start, start + length)
        self.captions = self._captions()  # a table's block -> its caption's

    @cached_property
    def tokens(self) -> list[Token]:
        return [
            token
            for block, stretch in zip(self.blocks, self.stretches, strict=True)
            for token in with_words(block.text, self.numerals_in(stretch), stretch.start)
        ]

    @cached_property
    def numbers(self) -> list[Number]:
        """All the numbers, including those in words and each that follows a ±."""
        return [one for token in self.tokens if isinstance(token, Number) for one in (token, token.spread) if one]

    @property
    def unread(self) -> list[Block]:
        """The reader's notes of what it could not read."""
        return [block for block in self.blocks if block.kind == "unread"]

    def numerals_in(self, stretch: Stretch) -> list[Number]:
        first = bisect_left(self.numerals, stretch.start, key=START)
        return self.numerals[first : bisect_left(self.numerals, stretch.end, first, key=START)]

    def block_at(self, offset: int) -> int:
        return bisect_right(self.stretches, offset, key=START) - 1

    def sentence_at(self, offset: int) -> Stretch:
        return self.sentences[bisect_right(self.sentences, offset, key=START) - 1]

    def numbers_in(self, stretch: Stretch) -> list[Number]:
        first, last = (bisect_left(self.numbers, edge, key=START) for edge in (stretch.start, stretch.end))
        return self.numbers[first:last]

    def token_range(self, stretch: Stretch) -> range:
        return range(*(bisect_left(self.tokens, edge, key=START) for edge in (stretch.start, stretch.end)))

    def tokens_in(self, stretch: Stretch) -> list[Token]:
        return [self.tokens[index] for index in self.token_range(stretch)]

    def printed(self, number: Number) -> str:
        return self.text[number.start : (number.spread or number).end]

    def box_at(self, offset: int) -> Box | None:
        """Return the box of the cell or the line in which a PDF prints the number that starts there."""
        index = self.block_at(offset)
        block, before = self.blocks[index], self.text[self.stretches[index].start : offset]
        if block.cells:
            return block.cells[before.count("\n")][before.rpartition("\n")[2].count("\t")].box
        line = bisect_right(block.lines, count_digits(before), key=itemgetter(0)) - 1
        return block.lines[line][1] if block.lines else None

    def page_at(self, offset: int) -> int | None:
        box = self.box_at(offset)
        return box.page if box else self.blocks[self.block_at(offset)].page

    def where(self, offset: int) -> str:
        index = self.block_at(offset)
        page = self.blocks[index].page
        section = self.headings[index] or "the opening"
        return f"{section}, page {page}" if page else section

    def around(self, number: Number) -> str:
        block = self.stretches[self.block_at(number.start)]
        start, end = max(block.start, number.start - NEARBY), min(block.end, number.end + NEARBY)
        before, after = self.text[start : number.start], self.text[number.end : end]
        before = re.sub(r"^\S*\s", "", before) if start > block.start else before
        after = re.sub(r"\s\S*$", "", after) if end < block.end else after
        return " ".join(f"{before}{self.text[number.start : number.end]}{after}".split())

    def _add(self, block: Block) -> None:
        start = self.stretches[-1].end + 2 if self.stretches else 0
        under = self.headings[-1] if self.headings else ""
        self.stretches.append(Stretch(start, start + len(block.text)))
        self.headings.append(block.text if block.kind == "heading" else under)
        self.sentences += [Stretch(start + first, start + last) for first, last in _sentences(block)]
        numbers = numbers_in(block.text, start) if DIGIT.search(block.text) else []
        self.numerals += numbers
        for first, last in naming_spans(block) if numbers else ():
            self._exempt(start + first, start + last)
        if is_reference(block, under):  # An appendix may have run into it, so what looks measured still counts.
            for number in numbers:
                if number.figure.places == 0 and not number.figure.unit:
                    self._exempt(number.start, number.end)

    def _exempt(self, start: int, end: int) -> None:
        for number in self.numerals_in(Stretch(start, end)):
            number.naming = not number.spread

    def _captions(self) -> dict[int, int]:
        """Pair tables with captions. Where the reader knows none, it is the one just before the table or after it."""
        indices = {id(block): index for index, block in enumerate(self.blocks)}
        tables = {index: block for index, block in enumerate(self.blocks) if block.kind == "table"}
        captions = {index: indices[id(one.caption)] for index, one in tables.items() if id(one.caption) in indices}
        for candidates in self._possible_captions():
            free = candidates - set(captions.values())
            for index, table in tables.items():
                beside = [at for at in (index - 1, index + 1) if at in free and self.blocks[at].page == table.page]
                if beside and index not in captions:
                    captions[index] = beside[0]
                    free.remove(beside[0])
        return captions

    def _possible_captions(self) -> tuple[set[int], set[int]]:
        """Return the blocks that are captions, and those such as "Table 2 shows ..." that may stand in for one."""
        numbers = {index: number for index, block in enumerate(self.blocks) if (number := caption_number(block))}
        introductions = set()
        for index, block in enumerate(self.blocks):
            mention = TABLE_MENTION.match(block.text)
            # In a PDF, a table floats away from the sentence about it.
            if mention and block.kind != "table" and not block.page and mention[1] not in numbers.values():
                introductions.add(index)
        return set(numbers), introductions


def _sentences(block: Block) -> Iterator[tuple[int, int]]:
    text, start = block.text, 0
    if block.kind == "table":
        yield from (row.span() for row in re.finditer(r".+", text))
        return
    for stop in SENTENCE_END.finditer(text) if block.kind == "text" else ():
        before = text[max(start, stop.start() - 12) : stop.start()]
        if not ABBREVIATION.search(before) and not CAPTION.fullmatch(before):
            yield start, stop.end() - 1
            start = stop.end()
    yield start, len(text)
