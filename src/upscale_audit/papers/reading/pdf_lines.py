"""A PDF's words as lines in reading order, without what belongs to the page and not to the paper."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import attrgetter

from upscale_audit.papers.reading.blocks import THIN, Box, emphasised, script
from upscale_audit.papers.reading.pdf_content import PlacedWord, Rectangle

# In ems. A thin space is 1/6 or 1/5; a space is 1/4 to 1/3, and justifying seldom squeezes it below 0.21.
MIN_SPACE, MAX_THIN_SPACE, MIN_CHUNK_GAP = 0.11, 0.21, 0.85
SCRIPT_SIZE, SCRIPT_SHIFT = 0.9, 0.1  # A power or an index is set at about 0.7, and at least 0.15 off the baseline.
LINE_SHIFT = 0.65  # A power stays below this, and the next line is at least 1 away.
MAX_BACK_STEP = 3  # Within a line, only an index under a power or an accent steps back, and not so far.
ASCENT, DESCENT = 0.8, 0.25  # of a typical text font
MARGIN_GAP = 1.7  # between a running head or foot and the text; lines of text are about 1.2 apart
MIN_PROSE_WIDTH = 14  # A narrow column of text is about 20 wide, and few cells are.
MIN_COLUMN_WORDS = 4  # Most cells have fewer.
MIN_NUMBERED_LINES = 8  # in sequence, which a list or an algorithm seldom has in the margin
# TeX draws an accent as a character of its own.
ACCENTS = {"\u00b4": "\u0301", "¨": "\u0308", "ˇ": "\u030c", "\u00b8": "\u0327"}
LOOSE_ACCENT = re.compile(f"(?: (?=. ))?([{''.join(ACCENTS)}])([A-Za-z])?")
# TeX's bitmap fonts give only the codes of their T1 encoding.
T1_LIGATURES = dict(zip("\x1b\x1c\x1d\x1e\x1f", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
T1_LIGATURE = re.compile("(?<=[a-z]{2})[\x1b-\x1f]|[\x1b-\x1f](?=[a-z]{2})")
LOOSE_MARK = re.compile(f"[\x1b-\x1f{''.join(ACCENTS)}]")
SIZE = attrgetter("size")


class Chunk:
    """Words on one line, with no wide gap between them."""

    __slots__ = ("baseline", "left", "right", "size", "text", "words")

    def __init__(self, words: list[PlacedWord]) -> None:
        main = max(words, key=SIZE)
        self.words, self.baseline, self.size = words, main.baseline, main.size
        self.left, self.right = words[0].left, words[-1].right
        self.text = _text(words, main, marked=False)

    @property
    def marked_text(self) -> str:
        return _text(self.words, max(self.words, key=SIZE), marked=True)

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def bounds(self) -> Rectangle:
        return Rectangle(self.left, self.baseline - DESCENT * self.size, self.right, self.baseline + ASCENT * self.size)

    @property
    def is_prose(self) -> bool:
        return self.text.count(" ") + 1 >= MIN_COLUMN_WORDS and len(re.findall(r"[^\W\d]{2,}", self.text)) >= 2

    @property
    def is_long_prose(self) -> bool:
        """Whether it is a line of a paragraph, rather than a cell of several words."""
        if self.right - self.left <= MIN_PROSE_WIDTH * self.size or len(self.words) < MIN_COLUMN_WORDS + 2:
            return False
        return sum(word.text.isalpha() for word in self.words) >= MIN_COLUMN_WORDS


@dataclass(eq=False)
class Line:
    chunks: list[Chunk]
    baseline: float  # upwards, with the page turned to read it
    size: float
    page: int
    turns: int
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join(chunk.text for chunk in self.chunks)

    @property
    def left(self) -> float:
        return self.chunks[0].left

    @property
    def right(self) -> float:
        return self.chunks[-1].right

    @property
    def bold(self) -> bool:
        return "bold" in self.chunks[0].words[0].emphasis and "bold" in self.chunks[-1].words[-1].emphasis

    @property
    def bounds(self) -> Rectangle:
        return Rectangle(self.left, self.baseline - DESCENT * self.size, self.right, self.baseline + ASCENT * self.size)

    @property
    def box(self) -> Box:
        return Box(self.page, *self.bounds.turned(-self.turns))

    def drop_from(self, above: "Line") -> float:
        """Return how far it lies below another line, in ems. That is negative at the top of a new column or page."""
        return (above.baseline - self.baseline) / self.size if above.page == self.page else -1


def lines_of(words: list[PlacedWord], page: int) -> Iterator[Line]:
    """Group words into lines, in the order of drawing."""
    if not words:
        return
    runs = [[words[0]]]
    main = words[0]  # the line's largest word
    for last, word in pairwise(words):
        em = main.size if main.size > word.size else word.size  # This loop is hot, and max() is slower.
        is_off_line = word.turns != main.turns or abs(word.baseline - main.baseline) > LINE_SHIFT * em
        if is_off_line or word.left < last.left - MAX_BACK_STEP * em:
            yield _line(runs, main, page)
            runs, main = [[word]], word
            continue
        is_apart = word.left - last.right > MIN_CHUNK_GAP * em or word.right < runs[-1][0].left
        if is_apart or (word.baseline != last.baseline and _is_stacked(word, last, em)):
            runs.append([])
        runs[-1].append(word)
        if word.size > main.size:
            main = word
    yield _line(runs, main, page)


def _line(runs: list[list[PlacedWord]], main: PlacedWord, page: int) -> Line:
    return Line([Chunk(run) for run in runs], main.baseline, main.size, page, main.turns)


def _is_stacked(word: PlacedWord, last: PlacedWord, em: float) -> bool:
    """Tell whether a word is off the line, but too large for a power or an index."""
    return abs(word.baseline - last.baseline) > 0.35 * em and min(word.size, last.size) > SCRIPT_SIZE * em


def _text(words: list[PlacedWord], main: PlacedWord, *, marked: bool) -> str:
    """Join a chunk's words, with its powers and indices, and with each number's emphasis if `marked`."""
    if not marked and min(map(SIZE, words)) >= SCRIPT_SIZE * main.size:  # Most chunks are so plain.
        later = [_space(before, word, main.size) + word.text for before, word in pairwise(words)]
        return _with_accents(words[0].text + "".join(later))
    pieces: list[str] = []
    last = None
    for shift, run in groupby(words, lambda word: _shift(word, main) if word.size < SCRIPT_SIZE * main.size else 0):
        opening = len(pieces)
        for word in run:
            if last:
                pieces.append(_space(last, word, main.size))
            pieces.append(_marked(word) if marked and not shift else word.text)
            last = word
        if shift:
            pieces[opening:] = [script("".join(pieces[opening:]), raised=shift > 0)]
    return _with_accents("".join(pieces))


def _space(before: PlacedWord, word: PlacedWord, em: float) -> str:
    gap = (word.left - before.right) / em
    if gap < MIN_SPACE and not word.spaced:
        return ""
    is_thin = gap < MAX_THIN_SPACE and before.text[-1].isdigit() and word.text[0].isdigit()
    return THIN if is_thin else " "


def _marked(word: PlacedWord) -> str:
    text = word.text
    if not text.isalpha():
        for style in reversed(word.emphasis):
            text = emphasised(text, style)
    return text


def _with_accents(text: str) -> str:
    """Put TeX's loose accents on their letters, and spell out its ligatures."""
    if not LOOSE_MARK.search(text):
        return text
    text = T1_LIGATURE.sub(lambda found: T1_LIGATURES[found[0]], text)
    return LOOSE_ACCENT.sub(lambda found: found[2] + ACCENTS[found[1]] if found[2] else "", text)


def _shift(word: PlacedWord, main: PlacedWord) -> int:
    """Return 1 for a superscript, −1 for a subscript, and otherwise 0."""
    rise = (word.baseline - main.baseline) / main.size
    return 0 if abs(rise) < SCRIPT_SHIFT else 1 if rise > 0 else -1


def without_line_numbers(lines: list[Line]) -> list[Line]:
    """Drop the line numbers in the margin of a manuscript under review."""
    numbered = [line for line in lines if re.fullmatch(r"[0-9]{1,4}", line.chunks[0].text)]
    counts = [int(line.chunks[0].text) for line in numbered]
    if sum(after == before + 1 for before, after in pairwise(counts)) < MIN_NUMBERED_LINES:
        return lines
    prose = [line.chunks[-1] for line in lines if line.chunks[-1].is_prose]
    if not prose:
        return lines
    text_area = Rectangle.around(chunk.bounds for chunk in prose)
    if not _are_in_margin(numbered, text_area):
        return lines
    return _only(lines, lambda chunk: text_area.left < chunk.right <= text_area.right or not chunk.text.isdigit())


def _are_in_margin(numbered: list[Line], text_area: Rectangle) -> bool:
    outside = [line for line in numbered if not text_area.left < line.chunks[0].right < text_area.right]
    table_rows = sum(len(line.chunks) > 2 for line in outside)  # A table may count its rows, but has more cells.
    return len(outside) > MIN_NUMBERED_LINES and 2 * table_rows <= len(outside)


def _only(lines: list[Line], is_kept: Callable[[Chunk], bool]) -> list[Line]:
    """Return the lines with only some of their chunks, and without those that then have none."""
    kept = []
    for line in lines:
        if chunks := list(filter(is_kept, line.chunks)):
            kept.append(replace(line, chunks=chunks))
    return kept


def in_columns(lines: list[Line]) -> list[Line]:
    """Put the left column before the right one, where a program drew straight across both, a line at a time."""
    across = {line for line in lines if len(line.chunks) == 2 and all(chunk.is_prose for chunk in line.chunks)}
    starts = Counter(round(line.chunks[1].left) for line in lines if line in across)
    if not starts or starts.most_common(1)[0][1] < 2:
        return lines
    gutter = starts.most_common(1)[0][0] - 2
    ordered = []
    for spans, group in groupby(lines, lambda line: any(one.left < gutter < one.right for one in line.chunks)):
        band = list(group)
        if spans or across.isdisjoint(band):
            ordered += band
        else:
            ordered += _only(band, lambda chunk: chunk.left < gutter)
            ordered += _only(band, lambda chunk: chunk.left >= gutter)
    return ordered


def without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop the lines that stand apart at the top or the bottom, and recur but for the page's number."""
    outer = [line for lines in pages for line in _in_margins(lines)]
    seen = Counter(key for line in outer for key in _keys(line))
    dropped = set()
    for line in outer:
        recurs = any(seen[key] > 1 for key in _keys(line)) and not line.text.endswith(".")
        if recurs or line.text == str(line.page):
            dropped.add(line)
    return [[line for line in lines if line not in dropped] for lines in pages]


def _in_margins(lines: list[Line]) -> Iterator[Line]:
    for edge in _outermost([line for line in lines if not line.turns]):
        # A table's header also recurs at the top of each page that the table runs on to, but has more chunks.
        if sum(len(line.chunks) for line in edge) <= 3:
            yield from edge


def _outermost(lines: list[Line]) -> Iterator[list[Line]]:
    for direction in (1, -1):
        edge = max((direction * line.baseline for line in lines), default=0)
        depths = [(edge - direction * line.baseline) / line.size for line in lines]
        if len(lines) > 1 and not any(0.5 < depth < MARGIN_GAP for depth in depths) and max(depths) > 0.5:
            yield [line for line, depth in zip(lines, depths, strict=True) if depth <= 0.5]


def _keys(line: Line) -> set[tuple[int, str, int | None]]:
    height = round(line.baseline / 3)
    keys: set[tuple[int, str, int | None]] = {(height, line.text, None)}
    for found in re.finditer(r"^[0-9]{1,5}\b|(?<=[Pp]age )[0-9]{1,5}\b|(?<![\d.,])[0-9]{1,5}$", line.text):
        keys.add((height, line.text[: found.start()] + line.text[found.end() :], int(found[0]) - line.page))
    return keys
