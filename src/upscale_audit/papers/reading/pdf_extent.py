"""Finds which lines of a PDF's page belong to the table around one number, its seed.

The widest rule near the seed, or else the prose on either side, gives the table's left and right edges: its lane. Lines
in that lane join the table, upwards and downwards, until prose, a caption, a figure or a gap ends it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from operator import attrgetter
from typing import NamedTuple

from upscale_audit.papers.reading.pdf_captions import SUBCAPTION, find_captions
from upscale_audit.papers.reading.pdf_cells import Rules, is_figure, printed_rows
from upscale_audit.papers.reading.pdf_content import Content, Rectangle
from upscale_audit.papers.reading.pdf_lines import Chunk, Line

# These limits are tuned on real papers, and bench/papers measures a change. Lengths are in ems of the seed.
MAX_ROW_GAP = 3.3  # between baselines: double spacing is 2.4, and a block of rows may be set further apart
MAX_RULED_ROW_GAP = 6  # Rules show that the table goes on, so it may hold tall cells.
MAX_HEADER_GAP = 1.5  # from a name that spans columns down to the next line, which is single-spaced
RULE_REACH = 3  # how far beyond the last line a table's closing rule may lie
MIN_RULE_LENGTH = 6  # A shorter rule underlines a cell, or is a fraction's bar.
MAX_DOUBLE_RULE = 0.55  # Two rules further apart close one table and open the next.
MAX_OVERHANG = 1.5  # of a line beyond its table's rules
MIN_DRAWING = 2  # A smaller drawing is a symbol in a cell.
MIN_TYPE_RATIO = 0.65  # A header's second line may be set at 0.7 of the cells' size; a plot's labels are often less.
MAX_SIZE_CHANGE = 0.25  # from one row of cells to the next
MAX_LOOSE_LINES = 2  # in a row that are not cells, as a section's heading or a wrapped label is
MAX_HEADER_LINES = 3  # that may lie between the cells and a higher line of the header
# As shares of the lane's width
MIN_FULL_RULE = 0.85  # A shorter rule lies under some columns only.
MOST_OF_LANE = 0.7
WALL_TOLERANCE = 3  # points from an upright rule to the lane's edge: a rule's width and a double rule's gap
MIN_GRID_WALLS = 3  # Two upright rules may be just a frame round prose.
BASELINE = attrgetter("baseline")

Row = list[Chunk]


class Sheet:
    """A page, turned so that the given lines are upright."""

    def __init__(self, lines: list[Line], content: Content, turns: int) -> None:
        self.line_of = {chunk: line for line in lines for chunk in line.chunks}
        self.chunks = sorted(self.line_of, key=BASELINE)  # from the bottom up
        self.rules = Rules.of(content.rules, turns)
        self.drawings = [drawing.turned(turns) for drawing in (*content.curves, *content.images)]
        self.captions = find_captions(lines, self.rules)
        self.in_captions = {chunk for caption in self.captions for line in caption.lines for chunk in line.chunks}
        self.taken: set[Chunk] = set()  # by the tables found so far

    def between(self, bottom: float, top: float) -> list[Chunk]:
        first = bisect_left(self.chunks, bottom, key=BASELINE)
        return self.chunks[first : bisect_right(self.chunks, top, key=BASELINE)]

    def onwards(self, start: float, direction: int) -> Iterator[Chunk]:
        """Yield the chunks from a height upwards (1) or downwards (−1)."""
        index = bisect_left(self.chunks, start, key=BASELINE)
        indices = range(index, len(self.chunks)) if direction > 0 else range(index - 1, -1, -1)
        return map(self.chunks.__getitem__, indices)

    def is_claimed(self, chunk: Chunk) -> bool:
        return chunk in self.in_captions or chunk in self.taken

    def is_in_paragraph(self, chunk: Chunk) -> bool:
        return chunk.is_long_prose and len(self.line_of[chunk].chunks) == 1


def is_seed(chunk: Chunk) -> bool:
    """Tell whether a chunk is a number, or a row of four or more narrow cells that are mostly numbers."""
    if is_figure(chunk.text):
        return True
    numbers = [word for word in chunk.words if word.text[-1].isdigit()]
    return len(chunk.words) > 3 and 2 * len(numbers) > len(chunk.words)


def rows_around(sheet: Sheet, seed: Chunk) -> list[Row]:
    """Return the printed lines of the seed's table, from the top."""
    ruled_lane = _ruled_lane(sheet, seed)
    lane = ruled_lane or _lane_between_prose(sheet, seed)
    inside = [chunk for chunk in sheet.chunks if chunk.right > lane.left + 1 and chunk.left < lane.right - 1]
    rows = printed_rows(inside)
    start = next((index for index, row in enumerate(rows) if seed in row), None)
    if start is None or any(map(sheet.is_claimed, rows[start])):
        return []
    if not ruled_lane:
        lane = _lane(rows[start][0].left, rows[start][-1].right)
    above = _Growth(sheet, rows[start::-1], lane, is_ruled=bool(ruled_lane)).rows()
    below = _Growth(sheet, rows[start:], lane, is_ruled=bool(ruled_lane)).rows()
    return above[::-1] + below[1:]


def _lane(left: float, right: float) -> Rectangle:
    return Rectangle(left, 0, right, 0)


def _own_cells(sheet: Sheet, seed: Chunk) -> Rectangle:
    """Return the lane that the seed's line covers, without any prose beside it."""
    cells = [chunk for chunk in sheet.line_of[seed].chunks if not chunk.is_long_prose] or [seed]
    return _lane(min(chunk.left for chunk in cells), max(chunk.right for chunk in cells))


def _ruled_lane(sheet: Sheet, seed: Chunk) -> Rectangle | None:
    near = sheet.rules.between(_reach(sheet, seed, -1), _reach(sheet, seed, 1))
    rules = [rule for rule in near if rule.left < seed.middle < rule.right]
    if box := _box_around(sheet, seed, rules):
        return _lane(box.left, box.right)
    cells = _own_cells(sheet, seed)
    shortest = max(MOST_OF_LANE * cells.width, MIN_RULE_LENGTH * seed.size)
    rules = [rule for rule in rules if rule.width > shortest]
    if not rules:
        return None
    nearest = min(rules, key=lambda rule: abs(rule.top - seed.baseline))
    # A page's own rules are wider still, but have prose beside the table under them.
    own = [rule for rule in rules if not _has_prose_beside(sheet, seed, rule, nearest)]
    widest = max([nearest, *own], key=attrgetter("width"))
    return _lane(min(cells.left, widest.left), max(cells.right, widest.right))


def _box_around(sheet: Sheet, seed: Chunk, rules: list[Rectangle]) -> Rectangle | None:
    """Return the rule of a box round the seed. Tables side by side may be drawn a line at a time, each in its box."""
    in_grid = [rule for rule in rules if _is_in_grid(sheet.rules, rule, seed.baseline, seed.baseline + seed.size / 2)]
    widest = max(in_grid, key=attrgetter("width"), default=None)
    return widest if widest and _count_walls(sheet.rules, widest, seed.baseline) == 2 else None


def _lane_between_prose(sheet: Sheet, seed: Chunk) -> Rectangle:
    cells = _own_cells(sheet, seed)
    reach = RULE_REACH * seed.size
    prose = list(filter(sheet.is_in_paragraph, sheet.between(seed.baseline - reach, seed.baseline + reach)))
    left = max((chunk.right for chunk in prose if chunk.right < cells.left), default=-inf)
    right = min((chunk.left for chunk in prose if chunk.left > cells.right), default=inf)
    return _lane(left, right)


def _has_prose_beside(sheet: Sheet, seed: Chunk, rule: Rectangle, inner: Rectangle) -> bool:
    """Tell whether prose or a caption stands between the seed and a rule, outside a narrower rule."""
    if rule.width < inner.width + seed.size:
        return False
    near = sheet.between(*sorted((seed.baseline, rule.top)))
    beside = (one for one in near if rule.left < one.middle < rule.right and not inner.left < one.middle < inner.right)
    return any(chunk in sheet.in_captions or sheet.is_in_paragraph(chunk) for chunk in beside)


def _reach(sheet: Sheet, seed: Chunk, direction: int) -> float:
    """Return the height to which the seed's column goes before prose, a caption or a long gap."""
    margin = RULE_REACH * seed.size
    last = seed.baseline
    for chunk in sheet.onwards(seed.baseline, direction):
        if abs(chunk.baseline - last) > MAX_RULED_ROW_GAP * seed.size:
            break
        if chunk.left < seed.right + margin and seed.left - margin < chunk.right:
            if sheet.is_claimed(chunk) or chunk.is_long_prose:
                return chunk.baseline
            last = chunk.baseline
    return last + direction * margin


def _count_walls(rules: Rules, lane: Rectangle, height: float) -> int:
    """Count how many of the lane's two edges are ruled at a height."""
    walls = rules.walls_at(height)
    return sum(any(abs(wall - edge) < WALL_TOLERANCE for wall in walls) for edge in (lane.left, lane.right))


def _is_in_grid(rules: Rules, lane: Rectangle, here: float, there: float) -> bool:
    """Tell whether upright rules run on from one line to the next, which binds them whatever they hold."""
    low, high = sorted((here, there))
    left, right = lane.left - WALL_TOLERANCE, lane.right + WALL_TOLERANCE
    inside = [rule for rule in rules.upright if rule.bottom < low and high < rule.top and left < rule.left < right]
    return len(inside) >= MIN_GRID_WALLS


class _Step(NamedTuple):
    """From one line to the next."""

    position: int  # of the next line, counted from the seed's
    row: Row  # the next line; empty beyond the last
    here: float  # the two baselines
    there: float
    gap: float  # in ems
    rules: list[Rectangle]  # those between the lines that cross the lane


class _Growth:
    """Takes lines into a table, from the seed's line outwards in one direction.

    A row of cells is accepted at once. Any other line is pending until a closing rule or a row of cells follows it.
    """

    def __init__(self, sheet: Sheet, rows: list[Row], lane: Rectangle, *, is_ruled: bool) -> None:
        self._sheet = sheet
        self._rows = rows
        self._lane = lane
        self._is_ruled = is_ruled
        self._em = rows[0][0].size
        self._is_upwards = rows[-1][0].baseline > rows[0][0].baseline
        self._accepted = 1
        # What has come since the last row of numbers
        self._prose_lines = 0
        self._is_past_rule = False
        self._has_header = False

    def rows(self) -> list[Row]:
        for position, (last, row) in enumerate(pairwise([*self._rows, []]), 1):
            step = self._step(position, last, row)
            if self._is_closed(step):
                self._accepted = position
            if step.rules:
                self._is_past_rule = True
            if self._is_beyond_table(step):
                break
            if _is_in_grid(self._sheet.rules, self._lane, step.here, step.there):
                self._accept(step, is_header=True)
            elif self._leaves_box(step) or not self._take(step):
                break
        return self._rows[: self._accepted]

    def _step(self, position: int, last: Row, row: Row) -> _Step:
        here = last[0].baseline
        direction = 1 if self._is_upwards else -1
        there = row[0].baseline if row else here + direction * RULE_REACH * self._em
        between = self._sheet.rules.between(*sorted((here, there)))
        rules = [rule for rule in between if rule.shared_width(self._lane) > MIN_FULL_RULE * self._lane.width]
        return _Step(position, row, here, there, abs(there - here) / self._em, rules)

    def _pending(self, step: _Step) -> int:
        return step.position - self._accepted

    def _accept(self, step: _Step, *, is_header: bool) -> None:
        self._accepted = step.position + 1
        self._prose_lines = 0
        self._is_past_rule = False
        self._has_header = is_header

    def _is_closed(self, step: _Step) -> bool:
        """Tell whether a rule as wide as the table closes the pending lines. Prose between two rules is a note."""
        if self._is_past_rule and (self._pending(step) > MAX_LOOSE_LINES or self._prose_lines):
            return False
        as_wide = [rule for rule in step.rules if abs(rule.width - self._lane.width) < 2 * self._em]
        return any(abs(rule.top - step.here) < RULE_REACH * self._em for rule in as_wide)

    def _is_beyond_table(self, step: _Step) -> bool:
        max_gap = MAX_RULED_ROW_GAP if self._is_ruled else MAX_ROW_GAP
        if not step.row or step.gap > max_gap:
            return True
        if self._opens_another_table(step.rules) or self._belongs_elsewhere(step.row):
            return True
        return self._is_past_rule and self._is_in_figure(step.row)

    def _opens_another_table(self, rules: list[Rectangle]) -> bool:
        if len(rules) < 2:
            return False
        is_apart = rules[-1].top - rules[0].top > MAX_DOUBLE_RULE * self._em
        is_shifted = abs(rules[0].left - rules[-1].left) > self._em / 2
        return is_apart or is_shifted

    def _belongs_elsewhere(self, row: Row) -> bool:
        lane, overhang = self._lane, MAX_OVERHANG * self._em
        is_wider = row[0].left < lane.left - overhang or row[-1].right > lane.right + overhang
        if self._is_ruled and is_wider:
            return True
        is_indented = len(row) == 1 and row[0].left > lane.left + 2 * self._em
        if is_indented and SUBCAPTION.match(row[0].text):
            return True
        return any(map(self._sheet.is_claimed, row))

    def _is_in_figure(self, row: Row) -> bool:
        """Tell whether a line belongs to a figure: its type is far smaller, or a drawing comes before it."""
        em = max(chunk.size for chunk in self._rows[0])
        if max(chunk.size for chunk in row) < MIN_TYPE_RATIO * em:
            return True
        start = self._rows[0][0].baseline
        low, high = sorted((start, row[0].baseline))
        for drawing in self._sheet.drawings:
            is_on_the_way = low < drawing.top and drawing.bottom < high and not drawing.bottom < start < drawing.top
            if is_on_the_way and min(drawing.height, drawing.shared_width(self._lane)) > MIN_DRAWING * em:
                return True
        return False

    def _leaves_box(self, step: _Step) -> bool:
        rules, lane = self._sheet.rules, self._lane
        if not step.rules or _count_walls(rules, lane, step.here) < 2 or _count_walls(rules, lane, step.there):
            return False
        # A section's heading may lack its walls, which go on in the next line.
        next_line = 2 * step.there - step.here
        is_heading = len(step.row) == 1 and step.gap < 2 and _count_walls(rules, lane, next_line) == 2
        return not is_heading

    def _take(self, step: _Step) -> bool:
        """Accept a line or leave it pending, by what it holds. Return whether the table may go on."""
        if self._is_prose(step.row):
            self._prose_lines += 1
            return self._is_ruled and self._prose_lines == 1
        is_cells = self._is_row_of_cells(step)
        if is_cells and any(map(is_seed, step.row[1:] or step.row)):
            self._accept(step, is_header=False)
        elif is_cells and not self._prose_lines:
            if self._may_be_header(step):
                self._accept(step, is_header=True)
        elif not self._is_ruled and self._pending(step) > MAX_LOOSE_LINES:
            return False
        elif self._is_spanning_name(step):
            self._accepted += 1
        return True

    def _is_prose(self, row: Row) -> bool:
        shortest = MOST_OF_LANE * self._lane.width
        return len(row) < 3 and any(chunk.is_long_prose and chunk.right - chunk.left > shortest for chunk in row)

    def _is_row_of_cells(self, step: _Step) -> bool:
        first = step.row[0]
        has_cells = len(step.row) > 1 or (len(first.words) > 3 and is_seed(first))
        max_gap = MAX_ROW_GAP + 1 if step.rules else MAX_ROW_GAP  # A rule takes room.
        return has_cells and step.gap < max_gap and abs(first.size - self._em) < MAX_SIZE_CHANGE * self._em

    def _may_be_header(self, step: _Step) -> bool:
        """Tell whether a row of words belongs. In a ruled table it must lie above the cells, and under the top rule."""
        if not self._is_ruled:
            return True
        is_over_top_rule = self._has_header and bool(step.rules)
        return self._is_upwards and self._pending(step) <= MAX_HEADER_LINES and not is_over_top_rule

    def _is_spanning_name(self, step: _Step) -> bool:
        """Tell whether a line is a name over several columns, or the first line of one."""
        is_just_above = self._is_upwards and not self._pending(step) and step.gap < MAX_HEADER_GAP and not step.rules
        return is_just_above and step.row[0].left > self._lane.left + self._lane.width / 4
