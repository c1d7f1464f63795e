"""Finds where a PDF's tables are, and their captions.

A figure that stands alone is a seed. The widest rule near it, or else the prose on either side, gives a lane. Rows in
that lane join the table, upwards and downwards, until prose, a caption or a gap ends it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from statistics import mean

from upscale_audit.papers.reading.blocks import Cell
from upscale_audit.papers.reading.pdf_captions import CAPTION_OPENING, SUBCAPTION, Caption, find_captions
from upscale_audit.papers.reading.pdf_cells import DASHES, Rules, cells_of, is_figure, printed_rows
from upscale_audit.papers.reading.pdf_content import Content, PlacedWord, Rectangle
from upscale_audit.papers.reading.pdf_lines import Chunk, Line

# In ems
MAX_ROW_GAP, MAX_RULED_ROW_GAP = 3.3, 6
MAX_CAPTION_GAP = 5
MIN_TYPE_RATIO = 0.65  # A second line of a header may be set at 0.7 of the cells' size; a plot's labels are often less.
MAX_SEED_LENGTH = 200  # characters; it bounds the time that the pattern of a figure can take
BASELINE = attrgetter("baseline")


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


@dataclass
class _Sheet:
    """A page, turned so that some of its text is upright."""

    chunks: list[Chunk]  # from the bottom up
    line_of: dict[Chunk, Line]
    rules: Rules
    drawings: list[Rectangle]  # curves and images
    captions: list[Caption]
    in_captions: set[Chunk]
    taken: set[Chunk] = field(default_factory=set)

    def between(self, bottom: float, top: float) -> list[Chunk]:
        return self.chunks[
            bisect_left(self.chunks, bottom, key=BASELINE) : bisect_right(self.chunks, top, key=BASELINE)
        ]

    def onwards(self, start: float, direction: int) -> Iterator[Chunk]:
        index = bisect_left(self.chunks, start, key=BASELINE)
        indices = range(index, len(self.chunks)) if direction > 0 else range(index - 1, -1, -1)
        return map(self.chunks.__getitem__, indices)


def find_tables(lines: list[Line], content: Content) -> tuple[list[PageTable], list[Caption]]:
    """Find the tables of one page, and all its tables' captions, including those whose table was not found."""
    tables: list[PageTable] = []
    captions: list[Caption] = []
    for turns in sorted({line.turns for line in lines}):
        taken = {chunk for table in tables for chunk in table.chunks}
        free = [line for line in lines if line.chunks[0] not in taken]
        own = [line for line in free if line.turns == turns]
        seeds = [
            chunk for line in own for chunk in line.chunks if len(chunk.text) < MAX_SEED_LENGTH and _is_seed(chunk)
        ]
        if len(seeds) < 2 and not any(CAPTION_OPENING.match(line.text) for line in own):
            continue
        sheet = _sheet(own, content, turns)
        captions += [caption for caption in sheet.captions if caption.is_of_table]
        if len(seeds) > 1:
            tables += _tables(sheet, seeds, [line for line in free if line.turns != turns], content)
    return tables, captions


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


def _is_seed(chunk: Chunk) -> bool:
    return is_figure(chunk.text) or 2 * sum(word.text[-1].isdigit() for word in chunk.words) > len(chunk.words) > 3


def _sheet(lines: list[Line], content: Content, turns: int) -> _Sheet:
    rules = Rules.of(content.rules, turns)
    drawings = [drawing.turned(turns) for drawing in (*content.curves, *content.images)]
    line_of = {chunk: line for line in lines for chunk in line.chunks}
    captions = find_captions(lines, rules)
    in_captions = {chunk for caption in captions for line in caption.lines for chunk in line.chunks}
    return _Sheet(sorted(line_of, key=BASELINE), line_of, rules, drawings, captions, in_captions)


def _tables(sheet: _Sheet, seeds: list[Chunk], others: list[Line], content: Content) -> list[PageTable]:
    """Grow a table from each seed that is in none yet. `others` are the lines that run in another direction."""
    tables: list[PageTable] = []
    tried = set(sheet.in_captions)
    # Lines with many cells go first, since they show best how wide their table is.
    for seed in sorted(seeds, key=lambda seed: -len(sheet.line_of[seed].chunks)):
        if seed in tried:
            continue
        rows = _rows(sheet, seed)
        chunks = [chunk for row in rows for chunk in row]
        tried.update(chunks)
        if sum(len(row) > 1 or len(row[0].words) > 2 for row in rows) < 2:
            continue
        line = sheet.line_of[seed]
        bounds = Rectangle.around(chunk.bounds for chunk in chunks)
        table = PageTable(line.page, line.turns, bounds, chunks, [])
        above, below = (_caption_beside(sheet, bounds, direction) for direction in (1, -1))
        table.above = above if above and above.is_of_table else _caption_in_margin(sheet, bounds)
        table.below = below if below and below.is_of_table else None
        is_over_figure_caption = bool(below and not below.is_of_table)
        if _is_plot(table, tables, content, is_over_figure_caption=is_over_figure_caption):
            continue
        turned = _turned_labels(table, others)
        table.cells = cells_of([*chunks, *turned.values()], sheet.rules, line.page, line.turns)
        table.chunks += [chunk for other in turned for chunk in other.chunks]
        if _is_table(table.cells, is_captioned=bool(table.above or table.below)):
            sheet.taken.update(chunks)
            tables.append(table)
    return tables


def _is_plot(table: PageTable, found: list[PageTable], content: Content, *, is_over_figure_caption: bool) -> bool:
    """Tell a plot, whose ticks also stand in rows and columns, from a table with a drawing in it."""
    if is_over_figure_caption:
        return not table.above or _is_drawn_over(table, content)
    has_own_above = table.above and all(other.above is not table.above for other in found)
    has_own_below = table.below and all(other.below is not table.below for other in found)
    if has_own_above or has_own_below:
        return False
    return _is_drawn_over(table, content)


def _lane(sheet: _Sheet, seed: Chunk) -> tuple[float, float, bool]:
    """Its left and right, and whether a rule gave them."""
    em = seed.size
    bottom, top = (_reach(sheet, seed, direction) for direction in (-1, 1))
    own = [chunk for chunk in sheet.line_of[seed].chunks if not chunk.is_long_prose] or [seed]
    left, right = min(chunk.left for chunk in own), max(chunk.right for chunk in own)
    rules = [rule for rule in sheet.rules.between(bottom, top) if rule.left < seed.middle < rule.right]
    # Tables side by side may be drawn a line at a time. Each then has a box of its own.
    boxed = [rule for rule in rules if _is_in_grid(sheet.rules, rule, seed.baseline, seed.baseline + em / 2)]
    if boxed:
        widest = max(boxed, key=lambda rule: rule.right - rule.left)
        if _walls(sheet.rules, widest, seed.baseline) == 2:
            return widest.left, widest.right, True
    rules = [rule for rule in rules if rule.right - rule.left > max(0.7 * (right - left), 6 * em)]
    if rules:
        nearest = min(rules, key=lambda rule: abs(rule.top - seed.baseline))
        # A page's own rules are wider still, but have prose beside the table under them.
        wider = [rule for rule in rules if not _has_prose_beside(sheet, seed, rule, nearest)]
        widest = max([nearest, *wider], key=lambda rule: rule.right - rule.left)
        return min(left, widest.left), max(right, widest.right), True
    near = sheet.between(seed.baseline - 3 * em, seed.baseline + 3 * em)
    prose = [chunk for chunk in near if chunk.is_long_prose and len(sheet.line_of[chunk].chunks) == 1]
    left = max((chunk.right for chunk in prose if chunk.right < left), default=-1e6)
    return left, min((chunk.left for chunk in prose if chunk.left > right), default=1e6), False


def _has_prose_beside(sheet: _Sheet, seed: Chunk, rule: Rectangle, inner: Rectangle) -> bool:
    if rule.right - rule.left < inner.right - inner.left + seed.size:
        return False
    near = sheet.between(*sorted((seed.baseline, rule.top)))
    beside = (one for one in near if rule.left < one.middle < rule.right and not inner.left < one.middle < inner.right)
    return any(
        one in sheet.in_captions or (one.is_long_prose and len(sheet.line_of[one].chunks) == 1) for one in beside
    )


def _reach(sheet: _Sheet, seed: Chunk, direction: int) -> float:
    """How far the seed's column goes before prose, a caption or a long gap."""
    last = seed.baseline
    for chunk in sheet.onwards(seed.baseline, direction):
        if abs(chunk.baseline - last) > MAX_RULED_ROW_GAP * seed.size:
            break
        if chunk.left < seed.right + 3 * seed.size and seed.left - 3 * seed.size < chunk.right:
            if chunk in sheet.in_captions or chunk in sheet.taken or chunk.is_long_prose:
                return chunk.baseline
            last = chunk.baseline
    return last + direction * 3 * seed.size


def _rows(sheet: _Sheet, seed: Chunk) -> list[list[Chunk]]:
    """The printed lines of the seed's table, from the top."""
    left, right, is_ruled = _lane(sheet, seed)
    inside = [chunk for chunk in sheet.chunks if chunk.right > left + 1 and chunk.left < right - 1]
    rows = printed_rows(inside)
    start = next((index for index, row in enumerate(rows) if seed in row), None)
    if start is None or any(chunk in sheet.taken or chunk in sheet.in_captions for chunk in rows[start]):
        return []
    if not is_ruled:
        left, right = rows[start][0].left, rows[start][-1].right
    lane = Rectangle(left, 0, right, 0)
    above = _grown(sheet, rows[start::-1], lane, is_ruled=is_ruled)
    below = _grown(sheet, rows[start:], lane, is_ruled=is_ruled)
    return above[::-1] + below[1:]


def _grown(sheet: _Sheet, rows: list[list[Chunk]], lane: Rectangle, *, is_ruled: bool) -> list[list[Chunk]]:
    """The first rows that belong together. Any other line counts only once a rule, or a row of cells, follows it."""
    em, width = rows[0][0].size, lane.right - lane.left
    is_upwards = rows[-1][0].baseline > rows[0][0].baseline
    count, long_lines = 1, 0
    is_past_rule = has_header = False  # since the last row of figures
    for index, (last, row) in enumerate(pairwise([*rows, []]), 1):
        here = last[0].baseline
        there = row[0].baseline if row else here + (3 if is_upwards else -3) * em
        gap = abs(there - here) / em
        rules = [rule for rule in sheet.rules.between(*sorted((here, there))) if rule.shared_width(lane) > 0.85 * width]
        is_closed = any(
            abs(rule.right - rule.left - width) < 2 * em and abs(rule.top - here) < 3 * em for rule in rules
        )
        if is_closed and not (is_past_rule and (index - count > 2 or long_lines)):
            count = index
        is_past_rule = is_past_rule or bool(rules)
        is_topped = has_header and bool(rules)
        if (
            not row
            or _ends(sheet, row, rules, lane, em, is_ruled=is_ruled)
            or gap > (MAX_RULED_ROW_GAP if is_ruled else MAX_ROW_GAP)
        ):
            break
        if is_past_rule and _is_in_figure(sheet, rows[0], row, lane):
            break
        if _is_in_grid(sheet.rules, lane, here, there):
            count, long_lines, is_past_rule, has_header = index + 1, 0, False, True
            continue
        leaves_box = rules and _walls(sheet.rules, lane, here) == 2 and not _walls(sheet.rules, lane, there)
        # A section's heading may lack its walls, which go on in the next line.
        if leaves_box and not (len(row) == 1 and gap < 2 and _walls(sheet.rules, lane, 2 * there - here) == 2):
            break
        is_near = gap < MAX_ROW_GAP + bool(rules) and abs(row[0].size - em) < 0.25 * em
        if len(row) < 3 and any(chunk.is_long_prose and chunk.right - chunk.left > 0.7 * width for chunk in row):
            long_lines += 1
            if long_lines > 1 or not is_ruled:
                break
        elif _is_row_of_cells(row) and is_near and any(_is_seed(chunk) for chunk in row[1:] or row):
            count, long_lines, is_past_rule, has_header = index + 1, 0, False, False
        elif _is_row_of_cells(row) and is_near and not long_lines:
            if not is_ruled or (is_upwards and index - count < 4 and not is_topped):
                count, is_past_rule, has_header = index + 1, False, True
        elif not is_ruled and index - count > 2:
            break
        elif is_upwards and index == count and gap < 1.5 and not rules and row[0].left > lane.left + width / 4:
            count += 1  # a name over several columns, or the first line of one
    return rows[:count]


def _is_in_figure(sheet: _Sheet, first: list[Chunk], row: list[Chunk], lane: Rectangle) -> bool:
    """Tell whether a line belongs to a figure near the table: its type is far smaller, or a drawing comes first."""
    em = max(chunk.size for chunk in first)
    if max(chunk.size for chunk in row) < MIN_TYPE_RATIO * em:
        return True
    start = first[0].baseline
    low, high = sorted((start, row[0].baseline))
    return any(
        low < drawing.top and drawing.bottom < high and not drawing.bottom < start < drawing.top
        for drawing in sheet.drawings
        if drawing.height > 2 * em and drawing.shared_width(lane) > 2 * em
    )


def _walls(rules: Rules, lane: Rectangle, height: float) -> int:
    """How many of the lane's two edges are ruled at that height."""
    upright = [rule.left for rule in rules.upright if rule.bottom < height < rule.top]
    return sum(any(abs(wall - edge) < 3 for wall in upright) for edge in (lane.left, lane.right))


def _is_in_grid(rules: Rules, lane: Rectangle, here: float, there: float) -> bool:
    """Upright rules that run on from one line to the next bind them, whatever they hold."""
    low, high = sorted((here, there))
    inside = [
        rule
        for rule in rules.upright
        if rule.bottom < low and high < rule.top and lane.left - 3 < rule.left < lane.right + 3
    ]
    return len(inside) > 2


def _ends(
    sheet: _Sheet, row: list[Chunk], rules: list[Rectangle], lane: Rectangle, em: float, *, is_ruled: bool
) -> bool:
    """Whether a line, or the rules before it, belong to something else."""
    is_new_table = len(rules) > 1 and (
        rules[-1].top - rules[0].top > 0.55 * em or abs(rules[0].left - rules[-1].left) > 0.5 * em
    )
    is_wider = is_ruled and (row[0].left < lane.left - 1.5 * em or row[-1].right > lane.right + 1.5 * em)
    is_subcaption = len(row) == 1 and row[0].left > lane.left + 2 * em and bool(SUBCAPTION.match(row[0].text))
    return (
        is_new_table or is_wider or is_subcaption or any(one in sheet.in_captions or one in sheet.taken for one in row)
    )


def _is_row_of_cells(row: list[Chunk]) -> bool:
    return len(row) > 1 or (len(row[0].words) > 3 and _is_seed(row[0]))


def _distance(one: Rectangle, other: Rectangle) -> float:
    """Of two that lie above one another."""
    return max(one.bottom - other.top, other.bottom - one.top) if one.shared_width(other) > 0 else float("inf")


def _caption_beside(sheet: _Sheet, bounds: Rectangle, direction: int) -> Caption | None:
    """The nearest above, or below."""
    distances = {}
    for caption in sheet.captions:
        # A short caption at the margin may end before its centred table begins.
        own = caption.bounds._replace(right=max(caption.bounds.right, caption.bounds.left + 15 * caption.lines[0].size))
        if direction * (own.top - bounds.top) > 0:
            distances[caption] = _distance(bounds, own) / caption.lines[0].size
    nearest = min(distances, key=distances.__getitem__, default=None)
    return nearest if nearest and distances[nearest] < MAX_CAPTION_GAP else None


def _caption_in_margin(sheet: _Sheet, bounds: Rectangle) -> Caption | None:
    """Some journals set it at the table's left, level with its top. Nothing else stands under it there."""
    for caption in sheet.captions:
        own, em = caption.bounds, caption.lines[0].size
        if caption.is_of_table and abs(own.top - bounds.top) < 2 * em and 0 < bounds.left - own.right < 10 * em:
            under = sheet.between(max(own.bottom - 4 * em, bounds.bottom), own.bottom)
            if not any(own.left < chunk.middle < own.right for chunk in under):
                return caption
    return None


def _is_drawn_over(table: PageTable, content: Content) -> bool:
    """As a plot is, whose ticks also stand in rows and columns."""
    bounds = table.bounds.turned(-table.turns)
    area = (bounds.right - bounds.left) * (bounds.top - bounds.bottom)
    em = table.chunks[0].size
    for drawing in (*content.curves, *content.images):
        shared = drawing.within(bounds)
        is_backdrop = (drawing.right - drawing.left) * (drawing.top - drawing.bottom) > area and shared == bounds
        if shared.right - shared.left > 2 * em and shared.top - shared.bottom > 2 * em and not is_backdrop:
            return True
    return False


def _turned_labels(table: PageTable, others: list[Line]) -> dict[Line, Chunk]:
    """Labels that are set on end, each as one upright word at its middle."""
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


def _is_table(cells: list[list[Cell]], *, is_captioned: bool) -> bool:
    """With no caption it must look the part: full rows of figures with names, which formulas and ticks lack."""
    rows = [row for row in cells if any(is_figure(cell.text) for cell in row[1:])]
    if is_captioned or len(rows) < 2:
        return is_captioned and bool(rows) and len(cells) > 1
    places = [cell for row in rows for cell in row[1:]]
    figures = sum(is_figure(cell.text) for cell in places)
    filled = sum(bool(cell.text) for cell in places)
    dashes = sum(bool(DASHES.fullmatch(cell.text)) for cell in places)
    named = sum(bool(re.search(r"[^\W\d]{2}", row[0].text)) for row in rows)
    has_header = sum(bool(re.search(r"[^\W\d]{2}", cell.text)) for cell in cells[0]) > len(cells[0]) / 2
    is_cited = any(re.fullmatch(r"\[\d+\]", row[0].text) for row in cells)  # as references are
    is_numbered = is_cited or all(re.fullmatch(r"\(\d+\w?\)", row[-1].text) for row in rows)  # as formulas are
    is_full = filled > 0.6 * len(places) and 2 * (figures + dashes) >= filled and figures > 2
    return is_full and not is_numbered and (2 * named > len(rows) or (has_header and cells[0] is not rows[0]))
