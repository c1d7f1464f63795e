"""A PDF page as lines of text. Only the characters' places tell a power, a thin space or a table's cell."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

import pypdfium2.raw as pdfium

from upscale_audit.claims.papers.blocks import THIN, script

# In ems. A thin space is 1/6 or 1/5; a space is 1/4 to 1/3, and justifying seldom squeezes it below 0.21.
NARROWEST_SPACE, WIDEST_THIN_SPACE, WIDEST_SPACE, NARROWEST_CELL_GAP = 0.11, 0.21, 0.45, 0.85
SCRIPT_SIZE, SCRIPT_SHIFT, LINE_SHIFT = 0.9, 0.1, 0.65
BROKEN_WORD = "\u00ad"
# TeX draws an accent as a character of its own.
ACCENTS = {"\u00b4": "\u0301", "¨": "\u0308", "ˇ": "\u030c", "\u00b8": "\u0327"}
LOOSE_ACCENT = re.compile(f"(?: (?=. ))?([{''.join(ACCENTS)}])([A-Za-z])?")
# TeX's bitmap fonts give only the codes of their T1 encoding.
T1_LIGATURES = dict(zip("\x1b\x1c\x1d\x1e\x1f", ("ff", "fi", "fl", "ffi", "ffl"), strict=True))
T1_LIGATURE = re.compile("(?<=[a-z]{2})[\x1b-\x1f]|[\x1b-\x1f](?=[a-z]{2})")
BOLD = re.compile(rb"bold|medi|cmbx|sfbx|black", re.IGNORECASE)


@dataclass(slots=True)
class Character:
    text: str
    index: int
    left: float
    right: float
    baseline: float
    size: float
    spaced: bool  # PDFium saw or inferred a space before it.
    sideways: bool


@dataclass
class Cell:
    text: str
    left: float
    right: float
    pieces: list["Cell"] = field(default_factory=list)  # as narrower gaps part it, which count only in a table


@dataclass
class Line:
    cells: list[Cell]  # one, unless wide gaps part it
    baseline: float  # upwards
    size: float
    page: int
    bold: bool = False
    sideways: bool = False  # Then its baseline is measured across the page.
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = " ".join(cell.text for cell in self.cells)

    @property
    def pieces(self) -> list[Cell]:
        return [piece for cell in self.cells for piece in cell.pieces]

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def right(self) -> float:
        return self.cells[-1].right

    def drop_from(self, above: "Line") -> float:
        """In ems. It is negative at the top of a new column or page."""
        return (above.baseline - self.baseline) / self.size if above.page == self.page else -1


def read_lines(text_page: Any, page: int) -> Iterator[Line]:
    line: list[Character] = []
    main = None  # the line's largest character
    for character in _characters(text_page):
        if main and _leaves_line(character, line[-1], main):
            yield _line(line, main, text_page, page)
            line, main = [], None
        line.append(character)
        if main is None or character.size > main.size:
            main = character
    if main:
        yield _line(line, main, text_page, page)


def _characters(text_page: Any) -> Iterator[Character]:
    box, matrix, x, y = pdfium.FS_RECTF(), pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    spaced = False
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        point = pdfium.FPDFText_GetUnicode(text_page, index)
        text = chr(point) if point < 0x110000 else "\ufffd"
        if text in " \r\n\t":
            spaced = spaced or text == " "
            continue
        if point == 2 and pdfium.FPDFText_IsHyphen(text_page, index):
            text = BROKEN_WORD
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        pdfium.FPDFText_GetMatrix(text_page, index, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d) or 1
        sideways = abs(matrix.a) < abs(matrix.b)
        if not sideways:
            place = box.left, box.right, y.value
        elif matrix.b > 0:  # It reads upwards, as a sideways table does.
            place = box.bottom, box.top, -x.value
        else:
            place = -box.top, -box.bottom, x.value
        yield Character(text, index, *place, size, spaced, sideways)
        spaced = False


def _leaves_line(character: Character, last: Character, main: Character) -> bool:
    em = max(main.size, character.size)
    return abs(character.baseline - main.baseline) > LINE_SHIFT * em or character.left < last.left - 3 * em


def _line(characters: list[Character], main: Character, text_page: Any, page: int) -> Line:
    cells = []
    for run in _parted(characters, NARROWEST_CELL_GAP * main.size):
        pieces = [Cell(_text(one), one[0].left, one[-1].right) for one in _parted(run, WIDEST_SPACE * main.size)]
        cells.append(Cell(" ".join(piece.text for piece in pieces), run[0].left, run[-1].right, pieces))
    bold = all(_is_bold(text_page, character) for character in (characters[0], characters[-1]))
    return Line(cells, main.baseline, main.size, page, bold, main.sideways)


def _parted(characters: list[Character], gap: float) -> list[list[Character]]:
    runs: list[list[Character]] = []
    for character in characters:
        if not runs or character.left - runs[-1][-1].right > gap:
            runs.append([])
        runs[-1].append(character)
    return runs


def _text(run: list[Character]) -> str:
    main = max(run, key=lambda character: character.size)
    spaces = {after.index: _space(before, after, main.size) for before, after in pairwise(run)}
    pieces = []
    for shift, group in groupby(run, lambda character: _shift(character, main)):
        text = "".join(spaces.get(character.index, "") + character.text for character in group)
        pieces.append(script(text, raised=shift > 0) if shift else text)
    text = T1_LIGATURE.sub(lambda found: T1_LIGATURES[found[0]], "".join(pieces))
    return LOOSE_ACCENT.sub(lambda found: found[2] + ACCENTS[found[1]] if found[2] else "", text)


def _shift(character: Character, main: Character) -> int:
    """1 for a superscript, and −1 for a subscript."""
    rise = (character.baseline - main.baseline) / main.size
    if character.size > SCRIPT_SIZE * main.size or abs(rise) < SCRIPT_SHIFT:
        return 0
    return 1 if rise > 0 else -1


def _space(before: Character, after: Character, em: float) -> str:
    gap = (after.left - before.right) / em
    if gap < NARROWEST_SPACE and not after.spaced:
        return ""
    if gap < WIDEST_THIN_SPACE and before.text.isdigit() and after.text.isdigit():
        return THIN
    return " "


def _is_bold(text_page: Any, character: Character) -> bool:
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(text_page, character.index, name, len(name), None)
    return bool(BOLD.search(name.value))
