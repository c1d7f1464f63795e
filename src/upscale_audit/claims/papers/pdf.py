"""PDF, which keeps only where each character is drawn. Paragraphs, headings and tables are inferred from that."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2

from upscale_audit.base.errors import InputError
from upscale_audit.claims.papers import blocks
from upscale_audit.claims.papers.blocks import CAPTION, LIST_MARK, SECTION_NUMBER, Block
from upscale_audit.claims.papers.files import MOST_PAGES, MOST_PDF_BYTES, MOST_TEXT, read_bytes
from upscale_audit.claims.papers.pdf_lines import BROKEN_WORD, Cell, Line, read_lines
from upscale_audit.claims.papers.pdf_pages import in_columns, without_line_numbers, without_running_heads

FEWEST_CHARACTERS = 200  # on a page that is one picture; a scan may still carry a stamp or a page number
PARAGRAPH_GAP, ROW_GAP = 1.25, 2.2  # in line spacings
SENTENCE_END = re.compile(r"[.:?!][)”\"]?$")


def read_pdf(path: Path) -> Iterator[Block]:
    try:
        with closing(pypdfium2.PdfDocument(read_bytes(path, MOST_PDF_BYTES))) as document:
            pages = _pages(document, path)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path}: is damaged, or locked by a password: {error}") from None
    lines = without_running_heads(pages)
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=1)
    spacing = _spacing(lines)
    for is_table, run in _runs(lines, spacing):
        if is_table:
            yield blocks.table(_aligned(run), run[0].page)
        else:
            yield from _prose(run, body, spacing)


def _pages(document: pypdfium2.PdfDocument, path: Path) -> list[list[Line]]:
    if len(document) > MOST_PAGES:
        raise InputError(f"{path}: is too large: {len(document):,} pages, and the limit is {MOST_PAGES}")
    pages, scans, characters = [], [], 0
    for number, page in enumerate(document, 1):
        with closing(page), closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MOST_TEXT:
                raise InputError(f"{path}: is too large: the limit is {MOST_TEXT:,} characters")
            if text.count_chars() < FEWEST_CHARACTERS and _is_one_picture(page):
                scans.append(number)
            pages.append(in_columns(without_line_numbers(list(read_lines(text.raw, number)))))
    if not characters or 2 * len(scans) >= len(pages):
        raise InputError(f"{path}: has no text to read, as a scanned paper has none; run OCR on it, or give its source")
    return pages


def _is_one_picture(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    bounds = (picture.get_bounds() for picture in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > 0.7 * width * height for left, bottom, right, top in bounds)


def _drop(above: Line, below: Line) -> float:
    """In ems. It is negative at the top of a new column."""
    return (above.baseline - below.baseline) / below.size if above.page == below.page else -1


def _spacing(lines: list[Line]) -> float:
    drops = Counter(round(_drop(above, below), 1) for above, below in zip(lines, lines[1:], strict=False))
    return next((drop for drop, _ in drops.most_common() if 0.9 < drop < 3), 1.2)


def _runs(lines: list[Line], spacing: float) -> Iterator[tuple[bool, list[Line]]]:
    """The tables, and the runs of lines between them."""
    groups: list[list[Line]] = []
    for line in lines:
        above = groups[-1][-1] if groups else None
        if above and _is_row(above) and _is_row(line) and 0 < _drop(above, line) < ROW_GAP * spacing:
            groups[-1].append(line)
        else:
            groups.append([line])
    prose: list[Line] = []
    for group in groups:
        if sum(len(line.cells) > 2 for line in group) > 1 or (len(group) > 1 and all(map(_ends_in_number, group[1:]))):
            yield False, prose
            yield True, group
            prose = []
        else:
            prose += group
    yield False, prose


def _is_row(line: Line) -> bool:
    """Justifying can open wide gaps in a line of prose too."""
    return len(line.cells) > 1 and not CAPTION.match(line.text) and all(len(c.text.split()) < 8 for c in line.cells[1:])


def _ends_in_number(line: Line) -> bool:
    return bool(re.fullmatch(r"[<>~≈ ]*[−+-]?[\d.][^a-z]*(?: ?\w{1,3})?", line.cells[-1].text))


def _aligned(lines: list[Line]) -> list[list[str]]:
    """Each cell goes in its column of the fullest row, so that an empty cell shifts no other."""
    columns = max((line.cells for line in reversed(lines)), key=len)
    rows = []
    for line in lines:
        places = [_column(cell, columns) for cell in line.cells]
        if len(line.cells) == len(columns) or len(set(places)) < len(places):
            places = list(range(len(line.cells)))
        texts = dict(zip(places, (cell.text for cell in line.cells), strict=True))
        rows.append([texts.get(place, "") for place in range(len(columns))])
    return rows


def _column(cell: Cell, columns: list[Cell]) -> int:
    """The first that it overlaps, or else the nearest."""
    gaps = [max(column.left - cell.right, cell.left - column.right, 0) for column in columns]
    return gaps.index(min(gaps))


def _prose(lines: list[Line], body: float, spacing: float) -> Iterator[Block]:
    paragraphs: list[list[Line]] = []
    for line in lines:
        if not paragraphs or _starts_paragraph(paragraphs[-1][-1], line, spacing):
            paragraphs.append([])
        paragraphs[-1].append(line)
    for group in paragraphs:
        first = group[0]
        text = re.sub(rf"{BROKEN_WORD}\n(?=[^a-z])|(?<=\d){BROKEN_WORD}\n", "-", "\n".join(line.text for line in group))
        stands_out = first.bold or first.size > 1.05 * body or first.text.isupper() or SECTION_NUMBER.match(text)
        if stands_out and len(group) < 3 and blocks.could_be_heading(text) and not CAPTION.match(text):
            yield blocks.heading(text, page=first.page)
        else:
            yield blocks.paragraph(text, first.page)


def _starts_paragraph(above: Line, line: Line, spacing: float) -> bool:
    if not any(character.isalpha() for character in above.text + line.text):  # such as the ticks of a plot
        return False
    if abs(above.size - line.size) > 0.06 * line.size or _drop(above, line) > PARAGRAPH_GAP * spacing:
        return True
    if above.bold != line.bold and blocks.could_be_heading((above if above.bold else line).text):
        return True
    if not SENTENCE_END.search(above.text):
        return False
    indented = line.left - above.left > 0.8 * line.size
    return indented or _drop(above, line) < 0 or bool(LIST_MARK.match(line.text) or CAPTION.match(line.text))
