"""Finds the tables on a PDF's page, tells them from plots and formulas, and gives each its caption."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import mean

from upscale_audit.papers.reading.blocks import Cell
from upscale_audit.papers.reading.pdf_captions import CAPTION_OPENING, Caption
from upscale_audit.papers.reading.pdf_cells import DASHES, cells_of, is_figure
from upscale_audit.papers.reading.pdf_content import Content, PlacedWord, Rectangle
from upscale_audit.papers.reading.pdf_extent import MIN_DRAWING, Row, Sheet, is_seed, rows_around
from upscale_audit.papers.reading.pdf_lines import Chunk, Line

# In ems
MAX_CAPTION_GAP = 5  # leaves room for a table's notes, or a header that was not taken in
MIN_CAPTION_WIDTH = 15  # A short caption at the margin may end before its centred table begins.
MAX_MARGIN_GAP = 10  # from a caption in the margin to its table
MAX_SEED_LENGTH = 200  # characters; it bounds the time that the pattern of a number can take
MIN_FILLED = 0.6  # of the cells of a table with no caption; the ticks of plots leave more empty
WORD = re.compile(r"[^\W\d]{2}")


@dataclass(eq=False)
class PageTable:
    page: int
    turns: int
    bounds: Rectangle
    chunks: list[Chunk]
    cells: list[list[Cell]]
    above: Caption | None = None
    below: Caption | None = None
    caption: Caption | None = None


def find_tables(lines: list[Line], content: Content) -> tuple[list[PageTable], list[Caption]]:
    """Find the tables of one page, and all its tables' captions, including those whose table was not found."""
    tables: list[PageTable] = []
    captions: list[Caption] = []
    for turns in sorted({line.turns for line in lines}):
        free = _untaken(lines, tables)
        own = [line for line in free if line.turns == turns]
        seeds = _seeds(own)
        if len(seeds) < 2 and not any(CAPTION_OPENING.match(line.text) for line in own):
            continue
        sheet = Sheet(own, content, turns)
        captions += [caption for caption in sheet.captions if caption.is_of_table]
        if len(seeds) > 1:
            tables += _tables(sheet, seeds, [line for line in free if line.turns != turns], content)
    return tables, captions


def _untaken(lines: list[Line], tables: list[PageTable]) -> list[Line]:
    taken = {chunk for table in tables for chunk in table.chunks}
    return [line for line in lines if line.chunks[0] not in taken]


def _seeds(lines: list[Line]) -> list[Chunk]:
    """List the numbers that a table may grow from. Lines with many cells go first: they show best how wide it is."""
    fullest_first = sorted(lines, key=lambda line: -len(line.chunks))
    chunks = (chunk for line in fullest_first for chunk in line.chunks)
    return [chunk for chunk in chunks if len(chunk.text) < MAX_SEED_LENGTH and is_seed(chunk)]


def choose_captions(tables: list[PageTable]) -> None:
    """Give each table its caption. Tables in a stack, with captions between them, all take theirs from one side."""
    custom = _sign(sum(bool(table.above) - bool(table.below) for table in tables))
    for stack in _stacks(tables):
        is_above = _are_captions_above(stack, custom)
        claimed = {table.above if is_above else table.below for table in stack}
        for table in stack:
            usual, other = (table.above, table.below) if is_above else (table.below, table.above)
            table.caption = usual or (None if other in claimed else other)
    for order in (tables, tables[::-1]):
        for one, neighbour in pairwise(order):  # Several may stand under one caption.
            reach = MAX_CAPTION_GAP * one.chunks[0].size
            is_near = one.page == neighbour.page and _distance(one.bounds, neighbour.bounds) < reach
            if is_near and not neighbour.caption:
                neighbour.caption = one.caption


def _stacks(tables: list[PageTable]) -> list[list[PageTable]]:
    """Group the tables that compete for a caption."""
    stacks: list[list[PageTable]] = []
    for table in tables:
        own = {table.above, table.below} - {None}
        touching = [stack for stack in stacks if any(own & {one.above, one.below} for one in stack)]
        stacks = [stack for stack in stacks if stack not in touching]
        stacks.append([table, *(one for stack in touching for one in stack)])
    return stacks


def _are_captions_above(stack: list[PageTable], custom: int) -> bool:
    """Take a vote of three: the side with more captions, the nearer side, and this paper's custom (1 for above)."""
    above = {table.above: _distance(table.bounds, table.above.bounds) for table in stack if table.above}
    below = {table.below: _distance(table.bounds, table.below.bounds) for table in stack if table.below}
    if not above or not below:
        return bool(above)
    more = _sign(len(above) - len(below))
    nearer = 1 if mean(above.values()) <= mean(below.values()) else -1
    return (more + nearer + custom or more or custom) > 0


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _tables(sheet: Sheet, seeds: list[Chunk], others: list[Line], content: Content) -> list[PageTable]:
    """Grow a table from each seed that is in none yet. `others` are the lines that run in another direction."""
    tables: list[PageTable] = []
    tried = set(sheet.in_captions)
    for seed in seeds:
        if seed in tried:
            continue
        rows = rows_around(sheet, seed)
        chunks = [chunk for row in rows for chunk in row]
        tried.update(chunks)
        if sum(map(_may_have_cells, rows)) < 2:
            continue
        line = sheet.line_of[seed]
        bounds = Rectangle.around(chunk.bounds for chunk in chunks)
        table = PageTable(line.page, line.turns, bounds, chunks, [])
        above = _caption_beside(sheet, bounds, 1)
        below = _caption_beside(sheet, bounds, -1)
        table.above = _of_table(above) or _caption_in_margin(sheet, bounds)
        table.below = _of_table(below)
        if _is_plot(table, tables, content, is_over_figure_caption=below is not table.below):
            continue
        _fill_cells(table, sheet, others)
        if _is_table(table):
            sheet.taken.update(chunks)
            tables.append(table)
    return tables


def _may_have_cells(row: Row) -> bool:
    return len(row) > 1 or len(row[0].words) > 2


def _of_table(caption: Caption | None) -> Caption | None:
    return caption if caption and caption.is_of_table else None


def _fill_cells(table: PageTable, sheet: Sheet, others: list[Line]) -> None:
    turned = _turned_labels(table, others)
    table.cells = cells_of([*table.chunks, *turned.values()], sheet.rules, table.page, table.turns)
    table.chunks += [chunk for line in turned for chunk in line.chunks]


def _is_plot(table: PageTable, found: list[PageTable], content: Content, *, is_over_figure_caption: bool) -> bool:
    """Tell a plot, whose ticks also stand in rows and columns, from a table with a drawing in it."""
    if is_over_figure_caption:
        return not table.above or _is_drawn_over(table, content)
    has_own_above = table.above and all(other.above is not table.above for other in found)
    has_own_below = table.below and all(other.below is not table.below for other in found)
    if has_own_above or has_own_below:
        return False
    return _is_drawn_over(table, content)


def _distance(one: Rectangle, other: Rectangle) -> float:
    """Return the vertical gap between two boxes, which is infinite unless one lies above the other."""
    return max(one.bottom - other.top, other.bottom - one.top) if one.shared_width(other) > 0 else float("inf")


def _caption_beside(sheet: Sheet, bounds: Rectangle, direction: int) -> Caption | None:
    """Return the nearest caption above (1) or below (−1), if it is near enough."""
    distances = {}
    for caption in sheet.captions:
        own, em = caption.bounds, caption.lines[0].size
        own = own._replace(right=max(own.right, own.left + MIN_CAPTION_WIDTH * em))
        if direction * (own.top - bounds.top) > 0:
            distances[caption] = _distance(bounds, own) / em
    nearest = min(distances, key=distances.__getitem__, default=None)
    return nearest if nearest and distances[nearest] < MAX_CAPTION_GAP else None


def _caption_in_margin(sheet: Sheet, bounds: Rectangle) -> Caption | None:
    """Return a caption at the table's left, level with its top and with nothing under it, as some journals set it."""
    for caption in sheet.captions:
        own, em = caption.bounds, caption.lines[0].size
        if (
            caption.is_of_table
            and abs(own.top - bounds.top) < 2 * em
            and 0 < bounds.left - own.right < MAX_MARGIN_GAP * em
        ):
            under = sheet.between(max(own.bottom - 4 * em, bounds.bottom), own.bottom)
            if not any(own.left < chunk.middle < own.right for chunk in under):
                return caption
    return None


def _is_drawn_over(table: PageTable, content: Content) -> bool:
    """Tell whether a curve or an image covers part of the table, and is not just a background to it."""
    bounds = table.bounds.turned(-table.turns)
    em = table.chunks[0].size
    for drawing in (*content.curves, *content.images):
        shared = drawing.within(bounds)
        is_background = drawing.area > bounds.area and shared == bounds
        if min(shared.width, shared.height) > MIN_DRAWING * em and not is_background:
            return True
    return False


def _turned_labels(table: PageTable, others: list[Line]) -> dict[Line, Chunk]:
    """Turn each of the table's labels that is set on end into one upright word, at its middle."""
    em = table.chunks[0].size
    left, bottom, right, top = table.bounds
    labels = {}
    for line in others:
        box = line.bounds.turned(table.turns - line.turns)
        is_beside = left - 3 * em < box.left and box.right < right + em and bottom < (box.bottom + box.top) / 2 < top
        is_over = left < box.left < right and top - 2 * em < box.bottom < top + em
        if is_beside or is_over:
            baseline = max(box.bottom, top) if is_over else (box.bottom + box.top) / 2 - em / 4
            labels[line] = Chunk(
                [PlacedWord(line.text, box.left, box.right, baseline, em, table.turns, (), spaced=True)]
            )
    return labels


def _is_table(table: PageTable) -> bool:
    """Tell a table from formulas and references. With no caption, it needs full rows of numbers that have names."""
    cells = table.cells
    rows = [row for row in cells if any(is_figure(cell.text) for cell in row[1:])]
    if table.above or table.below:
        return bool(rows) and len(cells) > 1
    if len(rows) < 2 or not _is_full(rows):
        return False
    are_references = any(re.fullmatch(r"\[\d+\]", row[0].text) for row in cells)
    are_formulas = all(re.fullmatch(r"\(\d+\w?\)", row[-1].text) for row in rows)
    if are_references or are_formulas:
        return False
    has_header = cells[0] is not rows[0] and _are_mostly_words(cells[0])
    return has_header or _are_mostly_words([row[0] for row in rows])


def _is_full(rows: list[list[Cell]]) -> bool:
    """Tell whether most cells are filled, and at least half of those with numbers or with dashes in their place."""
    texts = [cell.text for row in rows for cell in row[1:]]
    filled = sum(map(bool, texts))
    numbers = sum(map(is_figure, texts))
    dashes = sum(bool(DASHES.fullmatch(text)) for text in texts)
    return numbers > 2 and filled > MIN_FILLED * len(texts) and 2 * (numbers + dashes) >= filled


def _are_mostly_words(cells: list[Cell]) -> bool:
    return 2 * sum(bool(WORD.search(cell.text)) for cell in cells) > len(cells)
