"""What a PDF's page draws: words with their place and emphasis, rules, and pictures."""

import ctypes
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from upscale_audit.papers.reading.colours import colour_name
from upscale_audit.papers.reading.pdf_signs import sign_by_shape, signs_of_font

MAX_RULE_WIDTH = 2.6  # points; the heaviest rules of tables are about 2, and a shaded row is at least 6
MAX_MARKER = 12  # points; a plot may have thousands of markers, and no cell is so small
MAX_RULE_SEGMENTS = 2000  # of one path; it bounds the time spent on a map or a dense plot
MAX_FORM_DEPTH = 15  # as in pypdfium2; it bounds the recursion
# In ems. A word that is wider than this for each character has a gap in it. Digits are about 0.5, and W about 1.
MAX_DIGIT_WIDTH, MAX_LETTER_WIDTH = 0.68, 1.1
# A bold digit's width over a regular one's, which is 1.15 in Computer Modern
MIN_BOLD_WIDTH, MAX_BOLD_WIDTH = 1.08, 1.2
BROKEN_WORD = "\u00ad"
# PDFium marks a hyphen at a line's end with 2. A slash parts words, since an underline may end there.
WORD = re.compile("[^ \r\n\t\x02/]+\x02?|[\x02/]")
LAST_DIGIT = re.compile(r".+(\d)")
BOLD = re.compile(
    r"(?i:bold|medi(?!um)|black|heavy|demi|(?:cm|sf|ec|ss)bx|cmb\d|cmmib)|[-.,](?:B|Bd|BI|BdIt)\b|TB[IO]?$|OB$|-b$"
)
ITALIC = re.compile(r"(?i:ital|oblique|cmti|sfti)|[-.,](?:I|It|BI)\b|TB?I$")


class Rectangle(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, boxes: Iterable["Rectangle"]) -> "Rectangle":
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        return cls(min(lefts), min(bottoms), max(rights), max(tops))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def area(self) -> float:
        return self.width * self.height

    def shared_width(self, other: "Rectangle") -> float:
        """Return how far the two overlap from left to right. It is negative if one lies beside the other."""
        return min(self.right, other.right) - max(self.left, other.left)

    def turned(self, turns: int) -> "Rectangle":
        """Return the rectangle as it lies once the page is turned clockwise by so many quarters."""
        if not turns:
            return self
        left, bottom, right, top = self
        for _ in range(turns % 4):
            left, bottom, right, top = bottom, -right, top, -left
        return Rectangle(left, bottom, right, top)

    def within(self, other: "Rectangle") -> "Rectangle":
        return Rectangle(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


@dataclass(slots=True, eq=False)
class PlacedWord:
    """A word, or the part of one that has its own font. It is placed as if the page were turned to read it."""

    text: str
    left: float
    right: float
    baseline: float  # upwards
    size: float
    turns: int
    emphasis: tuple[str, ...]
    spaced: bool  # PDFium saw or inferred a space before it.


class Shape(NamedTuple):
    """A path that is no rule or box, and so may be the outline of a character or a word."""

    bounds: Rectangle
    segments: int


@dataclass
class Content:
    page: Rectangle
    words: list[PlacedWord] = field(default_factory=list)  # in the order of drawing
    rules: list[Rectangle] = field(default_factory=list)  # level or upright
    images: list[Rectangle] = field(default_factory=list)
    curves: list[Rectangle] = field(default_factory=list)  # and slanted lines, as plots have them
    shapes: list[Shape] = field(default_factory=list)


class _Frame(NamedTuple):
    """The page, or a form on it."""

    matrix: PdfMatrix | None  # to the page
    clip: Rectangle


class _Style(NamedTuple):
    """What the text objects of one font, render mode and colour share."""

    emphasis: tuple[str, ...]
    signs: dict[int, int]
    is_bitmap: bool


class _Run(NamedTuple):
    """What the characters of one text object share."""

    baseline: float
    size: float
    turns: int
    emphasis: tuple[str, ...]
    clip: Rectangle  # turned
    signs: dict[int, int]  # what its font draws for each character that PDFium mistakes
    is_bitmap: bool


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Callable[..., Any]:
    """Wrap a function of PDFium without ctypes' type checks, which take longer than the call itself."""
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result))  # Releasing the GIL for each call is slow too.


_code_at = _unchecked(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
_object_at = _unchecked(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
_box_at = _unchecked(pdfium.FPDFText_GetLooseCharBox)
_origin_at = _unchecked(pdfium.FPDFText_GetCharOrigin)
_matrix_at = _unchecked(pdfium.FPDFText_GetMatrix)
_size_at = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
_ink_at = _unchecked(pdfium.FPDFText_GetCharBox)
_colour_at = _unchecked(pdfium.FPDFText_GetFillColor)
_font_of = _unchecked(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)
_mode_of = _unchecked(pdfium.FPDFTextObj_GetTextRenderMode)
_clip_of = _unchecked(pdfium.FPDFPageObj_GetClipPath, ctypes.c_void_p)
_count_clips = _unchecked(pdfium.FPDFClipPath_CountPaths)
_type_of = _unchecked(pdfium.FPDFPageObj_GetType)
_page_object = _unchecked(pdfium.FPDFPage_GetObject, ctypes.c_void_p)
_count_in_form = _unchecked(pdfium.FPDFFormObj_CountObjects)
_count_segments = _unchecked(pdfium.FPDFPath_CountSegments)
_bounds_of = _unchecked(pdfium.FPDFPageObj_GetBounds)
_matrix_of = _unchecked(pdfium.FPDFPageObj_GetMatrix)
_form_object = _unchecked(pdfium.FPDFFormObj_GetObject, ctypes.c_void_p)


def read_content(page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage) -> Content:
    content = Content(Rectangle(*page.get_bbox()))
    frame = _Frame(None, content.page)
    objects = map(partial(_page_object, page.raw), range(pdfium.FPDFPage_CountObjects(page)))
    frames = dict(_walk(objects, frame, content, 0))
    content.words = _TextReader(text.raw, frames).words()
    return content


def _walk(addresses: Iterator[int], frame: _Frame, content: Content, depth: int) -> Iterator[tuple[int, _Frame]]:
    """Puts the drawings into `content`, and yields the frame of each text object."""
    for address in addresses:
        kind = _type_of(ctypes.c_void_p(address))
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            yield address, frame
            continue
        handle = ctypes.c_void_p(address)
        if kind == pdfium.FPDF_PAGEOBJ_FORM and depth < MAX_FORM_DEPTH:
            inner = map(partial(_form_object, handle), range(_count_in_form(handle)))
            yield from _walk(inner, _Frame(_matrix(handle, frame), _clip(handle, frame)), content, depth + 1)
            continue
        bounds = _bounds(handle, frame)
        if min(bounds.width, bounds.height) <= MAX_RULE_WIDTH:
            content.rules.append(bounds)
        elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            content.images.append(bounds)
        elif kind == pdfium.FPDF_PAGEOBJ_PATH:
            _add_path(handle, bounds, frame, content)


def _add_path(handle: Any, bounds: Rectangle, frame: _Frame, content: Content) -> None:
    if max(bounds.width, bounds.height) > MAX_MARKER:
        edges = _edges(handle, frame)
        if edges is not None:
            content.rules += edges
            return
        content.curves.append(bounds)
    content.shapes.append(Shape(bounds, _count_segments(handle)))


def _matrix(handle: Any, frame: _Frame) -> PdfMatrix:
    raw = pdfium.FS_MATRIX()
    _matrix_of(handle, ctypes.byref(raw))
    return PdfMatrix.from_raw(raw).multiply(frame.matrix or PdfMatrix())


def _bounds(handle: Any, frame: _Frame) -> Rectangle:
    edges = (ctypes.c_float * 4)()
    _bounds_of(handle, edges, ctypes.byref(edges, 4), ctypes.byref(edges, 8), ctypes.byref(edges, 12))
    return _on_page(edges[:], frame)


def _on_page(edges: Sequence[float], frame: _Frame) -> Rectangle:
    if frame.matrix is None:
        return Rectangle(*edges)
    xs, ys = zip(frame.matrix.on_point(*edges[:2]), frame.matrix.on_point(*edges[2:]), strict=True)
    return Rectangle(min(xs), min(ys), max(xs), max(ys))


def _point(segment: Any) -> tuple[float, float]:
    x, y = ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFPathSegment_GetPoint(segment, x, y)
    return x.value, y.value


def _clip(handle: Any, frame: _Frame) -> Rectangle:
    address, clip = _clip_of(handle), frame.clip
    for path in range(_count_clips(ctypes.c_void_p(address))):
        raw = ctypes.cast(address, pdfium.FPDF_CLIPPATH)
        count = pdfium.FPDFClipPath_CountPathSegments(raw, path)
        if points := [_point(pdfium.FPDFClipPath_GetPathSegment(raw, path, index)) for index in range(count)]:
            xs, ys = zip(*points, strict=True)
            clip = clip.within(_on_page((min(xs), min(ys), max(xs), max(ys)), frame))
    return clip


def _edges(handle: Any, frame: _Frame) -> list[Rectangle] | None:
    """Return the rules that a path draws, or None if it bends. A filled box is shading, and draws none."""
    path = ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)
    count = pdfium.FPDFPath_CountSegments(path)
    if count > MAX_RULE_SEGMENTS:
        return None
    matrix = _matrix(handle, frame)
    figures: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        x, y = matrix.on_point(*_point(segment))
        if not figures or pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_MOVETO:
            figures.append([])
        elif min(abs(x - figures[-1][-1][0]), abs(y - figures[-1][-1][1])) > 1:
            return None
        figures[-1].append((x, y))
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroke)
    pieces = [piece for points in figures for piece in (pairwise(points) if stroke.value else [points])]
    boxes = [Rectangle(*map(min, zip(*piece, strict=True)), *map(max, zip(*piece, strict=True))) for piece in pieces]
    return [box for box in boxes if min(box.right - box.left, box.top - box.bottom) <= MAX_RULE_WIDTH]


class _TextReader:
    """Asks PDFium about each word's ends, and about each character only where those do not tell enough."""

    def __init__(self, text_page: Any, frames: dict[int, _Frame]) -> None:
        self.page, self.frames = text_page, frames
        self.runs: dict[int, _Run] = {}
        self.styles: dict[tuple[int, int, int, int, int], _Style] = {}
        self.bitmap_figures: dict[float, list[tuple[float, PlacedWord]]] = {}  # by size, each with a digit's width
        self.box, self.matrix = (ctypes.c_float * 4)(), (ctypes.c_float * 6)()  # left, top, right, bottom
        self.doubles, self.colour = (
            [(ctypes.c_double * 1)() for _ in range(4)],
            [(ctypes.c_uint * 1)() for _ in range(4)],
        )
        codes = list(map(partial(_code_at, text_page), range(pdfium.FPDFText_CountChars(text_page))))
        if max(codes, default=0) > 0x10FFFF:
            codes = [code if code <= 0x10FFFF else 0xFFFD for code in codes]
        self.text = "".join(map(chr, codes))

    def words(self) -> list[PlacedWord]:
        words: list[PlacedWord] = []
        for found in WORD.finditer(self.text):
            start, end = found.span()
            address = _object_at(self.page, start)
            if end - start == 1 or address == _object_at(self.page, end - 1):
                self._add(words, address, start, end)
                continue
            for address, group in groupby(range(start, end), partial(_object_at, self.page)):
                indices = list(group)
                self._add(words, address, indices[0], indices[-1] + 1)
        for figures in self.bitmap_figures.values():  # Such a font has no name, but its bold digits are wider.
            regular = median_low(width for width, _ in figures)
            for width, word in figures:
                if MIN_BOLD_WIDTH * regular < width < MAX_BOLD_WIDTH * regular:
                    word.emphasis = ("bold", *word.emphasis)
        return words

    def _add(self, words: list[PlacedWord], address: int, start: int, end: int) -> None:
        if address not in self.frames:
            return
        baseline, size, turns, emphasis, clip, signs, is_bitmap = self.runs.get(address) or self._run(address, start)
        text = self.text[start:end]
        left, right = self._ends(start, end - 1, turns)
        if not clip.holds((left + right) / 2, baseline + size / 3):
            return
        if signs:
            text = self._translated(text, end, signs)
        if not text.isalpha():
            if len(text) > 1 and self._must_be_split(text, start, address, right - left):
                for index in range(start, end):
                    self._add(words, address, index, index + 1)
                return
            if len(text) == 1 and text.isdigit() and self._is_raised(start, address):
                baseline, size = baseline + size / 3, size * 2 / 3
            if not text.isprintable():
                text = self._printable(text, end, address, right - left)
        words.append(PlacedWord(text, left, right, baseline, size, turns, emphasis, self.text[start - 1] == " "))
        if is_bitmap and end - start > 1 and text[0].isdigit():
            self.bitmap_figures.setdefault(round(size, 1), []).append((self._advance(start), words[-1]))

    def _must_be_split(self, text: str, start: int, address: int, width: float) -> bool:
        """Tell whether a word has a gap that PDFium gave no space for, or ends in a raised digit."""
        if not text.isascii():
            return False
        digit = LAST_DIGIT.match(text)
        widest = MAX_DIGIT_WIDTH if digit else MAX_LETTER_WIDTH
        if width > len(text) * self.runs[address].size * widest:
            return True
        return bool(digit and self._is_raised(start + digit.start(1), address))

    def _translated(self, text: str, end: int, signs: dict[int, int]) -> str:
        return text if self._is_broken(text, end) else text.translate(signs)

    def _is_broken(self, text: str, end: int) -> bool:
        """Tell whether a word ends in the hyphen at a line's end."""
        return text[-1] == "\x02" and bool(pdfium.FPDFText_IsHyphen(self.page, end - 1))

    def _advance(self, index: int) -> float:
        """Return the distance to the next character. A box would not do, since it grows with an italic's overhang."""
        x, y, next_x, next_y = self.doubles
        _origin_at(self.page, index, x, y)
        _origin_at(self.page, index + 1, next_x, next_y)
        return math.hypot(next_x[0] - x[0], next_y[0] - y[0])

    def _ends(self, first: int, last: int, turns: int) -> tuple[float, float]:
        box, sign = self.box, 1 if turns < 2 else -1
        _box_at(self.page, first, box)
        left = box[-turns]
        _box_at(self.page, last, box)
        return sign * left, sign * box[2 - turns]

    def _is_raised(self, index: int, address: int) -> bool:
        """Tell by its ink whether a digit is raised. A font's own superscripts stand on the baseline."""
        run = self.runs[address]
        _ink_at(self.page, index, *self.doubles)
        return not run.turns and 0.25 < (self.doubles[2][0] - run.baseline) / run.size < 0.7

    def _printable(self, text: str, end: int, address: int, width: float) -> str:
        if self._is_broken(text, end):
            return text[:-1] + BROKEN_WORD
        if len(text) == 1 and (sign := self._sign_at(end - 1, self.runs[address], width)):
            return sign
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives UTF-16's halves.

    def _sign_at(self, index: int, run: _Run, width: float) -> str | None:
        if run.turns:
            return None
        _ink_at(self.page, index, *self.doubles)
        left, right, bottom, top = (edge[0] for edge in self.doubles)
        ink = (right - left) / run.size, (bottom - run.baseline) / run.size, (top - run.baseline) / run.size
        return sign_by_shape(width / run.size, ink)

    def _run(self, address: int, index: int) -> _Run:
        handle, (x, y, _, _) = ctypes.c_void_p(address), self.doubles
        _origin_at(self.page, index, x, y)
        _matrix_at(self.page, index, self.matrix)
        _colour_at(self.page, index, *self.colour)
        a, b, c, d, _, _ = self.matrix
        turns = (0 if a > 0 else 2) if abs(a) >= abs(b) else (1 if b > 0 else 3)
        size = abs(_size_at(self.page, index)) * math.hypot(c, d) or 1
        key = _font_of(handle), _mode_of(handle), self.colour[0][0], self.colour[1][0], self.colour[2][0]
        if key not in self.styles:
            self.styles[key] = _style(*key)
        emphasis, signs, is_bitmap = self.styles[key]
        clip = _clip(handle, self.frames[address]).turned(turns)
        baseline = (y[0], -x[0], -y[0], x[0])[turns]
        self.runs[address] = _Run(baseline, size, turns, emphasis, clip, signs, is_bitmap)
        return self.runs[address]


def _style(address: int, mode: int, red: int, green: int, blue: int) -> _Style:
    font = ctypes.cast(address, pdfium.FPDF_FONT)
    buffer = ctypes.create_string_buffer(256)
    pdfium.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name = re.sub(r"^[A-Z]{6}\+", "", buffer.value.decode("latin-1"))
    emphasis = []
    # The font's name tells bold; its stated weight is often wrong.
    if BOLD.search(name) or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE:
        emphasis.append("bold")
    if ITALIC.search(name):
        emphasis.append("italic")
    if colour := colour_name(red / 255, green / 255, blue / 255):
        emphasis.append(colour)
    return _Style(tuple(emphasis), signs_of_font(font, name), is_bitmap=not name)
