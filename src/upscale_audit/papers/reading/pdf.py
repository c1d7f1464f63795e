"""PDF, which keeps only where each character is drawn. Paragraphs, headings and tables are inferred from that."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

import pypdfium2

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import CAPTION, LIST_MARK, SECTION_NUMBER, TABLE_ID, Block
from upscale_audit.papers.reading.files import MAX_PAGES, MAX_PDF_BYTES, MAX_TEXT, read_bytes
from upscale_audit.papers.reading.pdf_captions import Caption
from upscale_audit.papers.reading.pdf_content import BROKEN_WORD, Content, read_content
from upscale_audit.papers.reading.pdf_lines import (
    Chunk,
    Line,
    in_columns,
    lines_of,
    without_line_numbers,
    without_running_heads,
)
from upscale_audit.papers.reading.pdf_tables import PageTable, choose_captions, find_tables
from upscale_audit.papers.reading.pdf_unread import is_full_scan, why_page_is_unread, why_table_is_unread

PARAGRAPH_GAP = 1.25  # in line spacings; a tall formula in a line adds less, and a skip between paragraphs more
SENTENCE_END = re.compile(r"[.:?!][)”\"]?$")
KEPT_HYPHEN = re.compile(rf"{BROKEN_WORD}(?:\n(?=[^a-z])|(?<=\d.)\n)")
SURE_CAPTION = re.compile(rf"Table {TABLE_ID}:|TABLE {TABLE_ID}(?::|$)")  # No sentence goes on like this.
LETTER = re.compile(r"[^\W\d]")


def read_pdf(path: Path) -> Iterator[Block]:
    try:
        with closing(pypdfium2.PdfDocument(read_bytes(path, MAX_PDF_BYTES))) as document:
            contents = _contents(document, path)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path}: is damaged, or locked by a password: {error}") from None
    pages = [without_line_numbers(list(lines_of(content.words, page))) for page, content in enumerate(contents, 1)]
    pages = without_running_heads(pages)
    tables: list[PageTable] = []
    captions: list[Caption] = []
    for lines, content in zip(pages, contents, strict=True):
        own_tables, own_captions = find_tables(lines, content)
        tables += own_tables
        captions += own_captions
    choose_captions(tables)
    yield from _in_order(pages, tables)
    used = {table.caption for table in tables}
    yield from _unread(pages, contents, [caption for caption in captions if caption not in used])


def _contents(document: pypdfium2.PdfDocument, path: Path) -> list[Content]:
    if len(document) > MAX_PAGES:
        raise InputError(f"{path}: is too large: {len(document):,} pages, and the limit is {MAX_PAGES}")
    contents, characters = [], 0
    for page in document:
        with closing(page), closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MAX_TEXT:
                raise InputError(f"{path}: is too large: the limit is {MAX_TEXT:,} characters")
            contents.append(read_content(page, text))
    if not characters or 2 * sum(map(is_full_scan, contents)) >= len(contents):
        raise InputError(f"{path}: has no text to read, as a scanned paper has none; run OCR on it, or give its source")
    return contents


def _unread(pages: list[list[Line]], contents: list[Content], spare_captions: list[Caption]) -> Iterator[Block]:
    """Make a block for each page and each table that is an image or outlines."""
    for page, (lines, content) in enumerate(zip(pages, contents, strict=True), 1):
        if cause := why_page_is_unread(content, lines):
            yield blocks.unread(f"sheet {page} of the PDF {cause}", page)
            continue
        for caption in spare_captions:
            if caption.lines[0].page == page and (cause := why_table_is_unread(caption, content, lines)):
                what = f"Table {caption.number} on page {page} {cause}"
                yield blocks.unread(what, page, _paragraph(caption.lines))


def _in_order(pages: list[list[Line]], tables: list[PageTable]) -> Iterator[Block]:
    """Yield paragraphs and tables. A table follows the paragraph that it was drawn in, and so cuts no sentence."""
    lines, before = _prose_lines(pages, tables)
    waiting = _with_continuations(before)
    body = _body_size(lines)
    captions: dict[Caption, Block] = {}
    count = 0
    for paragraph in _paragraphs(lines):
        while waiting and before[waiting[0][0]] <= count:
            yield from _table_blocks(waiting.pop(0), captions)
        yield _prose(paragraph, body)
        count += len(paragraph)
    for parts in waiting:
        yield from _table_blocks(parts, captions)


def _prose_lines(pages: list[list[Line]], tables: list[PageTable]) -> tuple[list[Line], dict[PageTable, int]]:
    """Return the lines outside tables and their captions, and how many of them come before each table."""
    owners = _owners(tables)
    lines: list[Line] = []
    before: dict[PageTable, int] = {}
    for page in pages:
        prose: list[Line] = []
        for line in page:
            free = []
            for chunk in line.chunks:
                if chunk in owners:
                    before.setdefault(owners[chunk], len(lines) + len(prose))
                else:
                    free.append(chunk)
            if free:
                prose.append(line if len(free) == len(line.chunks) else replace(line, chunks=free))
        lines += in_columns(prose)
    return lines, before


def _owners(tables: list[PageTable]) -> dict[Chunk, PageTable]:
    owners = {chunk: table for table in tables for chunk in table.chunks}
    for table in tables:
        for line in table.caption.lines if table.caption else ():
            owners.update(dict.fromkeys(line.chunks, table))
    return owners


def _body_size(lines: list[Line]) -> float:
    """Return the size of type that most characters have."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=1)


def _with_continuations(before: dict[PageTable, int]) -> list[list[PageTable]]:
    """Group each table's parts. The next page's first table continues it if it is near and has the same columns."""
    wholes: list[list[PageTable]] = []
    for table in before:
        last = wholes[-1][-1] if wholes else None
        is_next = last and table.page == last.page + 1 and len(table.cells[0]) > 1 and _width(table) == _width(last)
        says_so = table.caption and re.search(r"(?i)\bcont(?:inued|'d|\.)", table.caption.lines[0].text)
        if last and is_next and (says_so or (not table.above and before[table] - before[last] < 2 and not last.below)):
            wholes[-1].append(table)
        else:
            wholes.append([table])
    return wholes


def _width(table: PageTable) -> int:
    return sum(cell.columns for cell in table.cells[0])


def _table_blocks(parts: list[PageTable], captions: dict[Caption, Block]) -> Iterator[Block]:
    own = [part.caption for part in parts if part.caption]
    for caption in own:
        if caption not in captions:
            captions[caption] = _paragraph(caption.lines)
            yield captions[caption]
    rows = [row for part in parts for row in part.cells]
    yield blocks.table(rows, parts[0].page, caption=captions[own[0]] if own else None)


def _paragraphs(lines: list[Line]) -> list[list[Line]]:
    drops = Counter(round(line.drop_from(above), 1) for above, line in pairwise(lines))
    spacing = next((drop for drop, _ in drops.most_common() if 0.9 < drop < 3), 1.2)
    paragraphs: list[list[Line]] = []
    for line in lines:
        if not paragraphs or _starts_paragraph(paragraphs[-1][-1], line, spacing):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _starts_paragraph(above: Line, line: Line, spacing: float) -> bool:
    if not LETTER.search(line.text) and not LETTER.search(above.text):  # such as the ticks of a plot
        return False
    if abs(above.size - line.size) > 0.06 * line.size or line.drop_from(above) > PARAGRAPH_GAP * spacing:
        return True
    if above.bold != line.bold and blocks.could_be_heading((above if above.bold else line).text):
        return True
    if line.drop_from(above) < 0 and SURE_CAPTION.match(line.text):
        return True
    if not SENTENCE_END.search(above.text[-2:]):
        return False
    indented = line.left - above.left > 0.8 * line.size
    return indented or line.drop_from(above) < 0 or bool(LIST_MARK.match(line.text) or CAPTION.match(line.text))


def _prose(lines: list[Line], body: float) -> Block:
    first, block = lines[0], _paragraph(lines)
    stands_out = first.bold or first.size > 1.05 * body or first.text.isupper() or SECTION_NUMBER.match(block.text)
    if stands_out and len(lines) < 3 and blocks.could_be_heading(block.text) and not CAPTION.match(block.text):
        return replace(blocks.heading(block.text, page=first.page), lines=block.lines)
    return block


def _paragraph(lines: list[Line]) -> Block:
    text = blocks.one_line(KEPT_HYPHEN.sub("-", "\n".join(line.text for line in lines)))
    counts = [blocks.count_digits(line.text) for line in lines]
    places = zip(accumulate(counts, initial=0), counts, lines, strict=False)
    boxes = tuple((before, line.box) for before, count, line in places if count)
    return Block("text", text, page=lines[0].page, lines=boxes)
