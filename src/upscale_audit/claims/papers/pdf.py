"""PDF, which keeps only where each character is drawn. Paragraphs, headings and tables are inferred from that."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pypdfium2

from upscale_audit.base.errors import InputError
from upscale_audit.claims.papers import blocks
from upscale_audit.claims.papers.blocks import CAPTION, LIST_MARK, SECTION_NUMBER, Block
from upscale_audit.claims.papers.files import MAX_PAGES, MAX_PDF_BYTES, MAX_TEXT, read_bytes
from upscale_audit.claims.papers.pdf_lines import BROKEN_WORD, Line, read_lines
from upscale_audit.claims.papers.pdf_pages import in_columns, without_line_numbers, without_running_heads
from upscale_audit.claims.papers.pdf_tables import aligned, tables_and_prose

FEWEST_CHARACTERS = 200  # A scanned page may still carry a stamp or a page number
PARAGRAPH_GAP = 1.25  # in line spacings
SENTENCE_END = re.compile(r"[.:?!][)”\"]?$")


def read_pdf(path: Path) -> Iterator[Block]:
    try:
        with closing(pypdfium2.PdfDocument(read_bytes(path, MAX_PDF_BYTES))) as document:
            pages, scans = _pages(document, path)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path}: is damaged, or locked by a password: {error}") from None
    lines = without_running_heads(pages)
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=1)
    spacing = _spacing(lines)
    for is_table, run in tables_and_prose(lines, spacing):
        if is_table:
            yield blocks.table(aligned(run), run[0].page)
        else:
            yield from _prose(run, body, spacing)
    for page in scans:  # Its number is left uncovered, so that no gate passes until someone has looked at the page.
        yield blocks.paragraph(f"[Not read: sheet {page} of the PDF is a picture.]", page)


def _pages(document: pypdfium2.PdfDocument, path: Path) -> tuple[list[list[Line]], list[int]]:
    """Each page's lines, and the numbers of the scanned pages."""
    if len(document) > MAX_PAGES:
        raise InputError(f"{path}: is too large: {len(document):,} pages, and the limit is {MAX_PAGES}")
    pages, scans, characters = [], [], 0
    for number, page in enumerate(document, 1):
        with closing(page), closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MAX_TEXT:
                raise InputError(f"{path}: is too large: the limit is {MAX_TEXT:,} characters")
            if text.count_chars() < FEWEST_CHARACTERS and _is_scanned(page):
                scans.append(number)
            pages.append(in_columns(without_line_numbers(list(read_lines(text.raw, number)))))
    if not characters or 2 * len(scans) >= len(pages):
        raise InputError(f"{path}: has no text to read, as a scanned paper has none; run OCR on it, or give its source")
    return pages, scans


def _is_scanned(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    bounds = (scan.get_bounds() for scan in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > 0.7 * width * height for left, bottom, right, top in bounds)


def _spacing(lines: list[Line]) -> float:
    drops = Counter(round(line.drop_from(above), 1) for above, line in pairwise(lines))
    return next((drop for drop, _ in drops.most_common() if 0.9 < drop < 3), 1.2)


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
    if abs(above.size - line.size) > 0.06 * line.size or line.drop_from(above) > PARAGRAPH_GAP * spacing:
        return True
    if above.bold != line.bold and blocks.could_be_heading((above if above.bold else line).text):
        return True
    if not SENTENCE_END.search(above.text):
        return False
    indented = line.left - above.left > 0.8 * line.size
    return indented or line.drop_from(above) < 0 or bool(LIST_MARK.match(line.text) or CAPTION.match(line.text))
