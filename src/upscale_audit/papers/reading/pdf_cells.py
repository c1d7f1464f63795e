"""Cuts a PDF's table into cells, by its rules and by the gaps that run down it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise, product
from operator import attrgetter
from statistics import median_low

from upscale_audit.papers.reading.blocks import EMPHASIS_MARK, THIN, Box, Cell
from upscale_audit.papers.reading.pdf_content import BROKEN_WORD, PlacedWord, Rectangle
from upscale_audit.papers.reading.pdf_lines import MAX_THIN_SPACE, MIN_SPACE, Chunk

# In ems
MAX_SPACE = 0.5  # A justified space stays below this, and LaTeX leaves 1.2 between columns.
MIN_NAME_GAP = 0.36  # between the names of narrow columns: just over an ordinary space
MAX_SIGN_GAP, MAX_PLUS_MINUS_GAP = 0.85, 2  # Signs in a cell are often aligned down the column, far from their numbers.
MAX_BASELINE_SHIFT = 0.3  # within a row, where cells of different sizes are centred on each other
MAX_UNDERLINE_DEPTH, MAX_UNDERLINE_OVERHANG = 0.48, 0.3  # A rule between rows lies deeper, or covers a cell's padding.
MIN_ROW_PITCH = 0.92  # Rows cannot be closer than their type is high, so a closer line stands between two of them.
# In points
MAX_RULE_BREAK = 1.5  # between the pieces of a rule that is drawn a cell at a time
MAX_DASH = 5  # of a dashed rule, and of its gaps
MAX_RULE_STEP = 0.6  # in height, between the pieces of one rule
# A name gains 1 for each column that it spans, and loses this much for each column's width that it is off centre.
OFF_CENTRE_COST = 5
FLUSH_LEFT_OFFSET = 0.2  # A name that is flush with its first column counts as at most this far off centre.
FIGURE = re.compile(
    r"(?:[-–]+ ?/ ?)?[<>≤≥~≈\u223c(\[$€£↑↓ ]*[−–+-]? ?\.?\d"
    r"(?:[^A-Za-z]|e[−+-]?\d|to|\^\w+|[xX](?=\d))*(?:[A-Za-z]{1,3}\W*)?"
)
YEAR = re.compile(r"(?:19|20)\d\d\W*")
DASHES = re.compile(r"[-–—−]+(?: ?/ ?[-–—−]+)*")
JOINS_NEXT = re.compile(r"(?:[/±<>≤≥=×(\[,;+]|\d[–-]|\bto)$")
JOINS_LAST = re.compile(r"[/±%)\]=*†]|to$|[(\[].*|[KMGB]$|dB$")
CONTINUES = re.compile(r"[a-z(&]")
UNFINISHED = re.compile(rf"(?:[-,/&{BROKEN_WORD}]|\b(?:and|or|of|the|in|to|for|with|by|per))$")
TOP = attrgetter("top")

Extent = tuple[float, float]
_Range = tuple[float, int, int]  # how well it fits a name, its first column and its last


@lru_cache(maxsize=4096)
def is_figure(text: str) -> bool:
    return bool(FIGURE.fullmatch(EMPHASIS_MARK.sub("", text))) and not re.fullmatch(r"\[\d+\]", text)


@dataclass(frozen=True)
class Rules:
    level: list[Rectangle]  # from the bottom up
    upright: list[Rectangle]

    @classmethod
    def of(cls, drawn: list[Rectangle], turns: int) -> "Rules":
        turned = [rule.turned(turns) for rule in drawn]
        on_their_side = [rule.turned(1) for rule in turned if rule.height > rule.width]
        upright = [rule.turned(-1) for rule in _level_rules(on_their_side)]
        return cls(_level_rules(turned), upright)

    def between(self, bottom: float, top: float) -> list[Rectangle]:
        return self.level[bisect_left(self.level, bottom, key=TOP) : bisect_right(self.level, top, key=TOP)]

    def walls_at(self, height: float) -> list[float]:
        """Return where the upright rules cross a height."""
        return [rule.left for rule in self.upright if rule.bottom < height < rule.top]


def _level_rules(drawn: list[Rectangle]) -> list[Rectangle]:
    """Join the level rules into lines with no thickness. Many programs draw one a cell or a dash at a time."""
    level = [rule for rule in drawn if rule.right - rule.left > rule.top - rule.bottom]
    heights: list[list[Rectangle]] = []
    for height, left, right in sorted(((rule.top + rule.bottom) / 2, rule.left, rule.right) for rule in level):
        if not heights or height - heights[-1][0].top > MAX_RULE_STEP:
            heights.append([])
        heights[-1].append(Rectangle(left, height, right, height))
    rules: list[Rectangle] = []
    for pieces in heights:
        height, first = pieces[0].top, len(rules)
        for piece in sorted(pieces):
            reach = MAX_DASH if piece.right - piece.left <= MAX_DASH else MAX_RULE_BREAK
            if len(rules) > first and piece.left - rules[-1].right <= reach:
                rules[-1] = Rectangle(rules[-1].left, height, max(piece.right, rules[-1].right), height)
            else:
                rules.append(Rectangle(piece.left, height, piece.right, height))
    return rules


@dataclass(eq=False)
class _Piece:
    """A cell, or one line of it."""

    chunk: Chunk
    first: int = 0  # column
    last: int = 0

    @property
    def is_figure(self) -> bool:
        return is_figure(self.chunk.text)


@dataclass(eq=False)
class _Row:
    pieces: list[_Piece]
    baseline: float
    joined: list["_Row"] = field(default_factory=list)  # further lines of its cells

    @property
    def has_figures(self) -> bool:
        """Whether it has numbers, or dashes in their place."""
        return any(piece.is_figure or DASHES.fullmatch(piece.chunk.text) for piece in self.pieces[1:] or self.pieces)

    @property
    def has_decimals(self) -> bool:
        return any(re.search(r"\d\.\d", piece.chunk.text) for piece in self.pieces[1:])

    @property
    def has_years(self) -> bool:
        """Whether it has years, and no other number."""
        return {bool(YEAR.fullmatch(piece.chunk.text)) for piece in self.pieces if piece.is_figure} == {True}


def printed_rows(chunks: list[Chunk]) -> list[list[Chunk]]:
    """Group the chunks that share a baseline, from the top and from the left."""
    rows: list[list[Chunk]] = []
    for chunk in sorted(chunks, key=lambda chunk: -chunk.baseline):
        if not rows or rows[-1][0].baseline - chunk.baseline > MAX_BASELINE_SHIFT * chunk.size:
            rows.append([])
        rows[-1].append(chunk)
    return [sorted(row, key=attrgetter("left")) for row in rows]


def cells_of(chunks: list[Chunk], page_rules: Rules, page: int, turns: int) -> list[list[Cell]]:
    em = sorted(chunk.size for chunk in chunks)[len(chunks) // 2]
    rules = _own_rules(chunks, page_rules, em)
    pieces = [piece for row in printed_rows(chunks) for piece in _cut(row, rules)]
    rows = [_Row([_Piece(chunk) for chunk in row], row[0].baseline) for row in printed_rows(pieces)]
    depth = _header_depth(rows, rules)
    reach = _reach(rows[depth:], em)
    columns = _boxes(rows[depth:], rules) or _columns(rows[depth:], reach)
    if len(columns) < 2:
        return []
    for row in rows:
        row.pieces = [_placed(piece, columns) for whole in row.pieces for piece in _by_column(whole, columns)]
    header = _merged_overlaps(rows[:depth], reach)
    body = _merged_wraps(_merged_overlaps(rows[depth:], reach), rules, columns)
    _span_names(header, columns, rules, em)
    for is_names, run in groupby(body, lambda row: not row.has_figures and len(row.pieces) > 1):
        if is_names:
            _span_names(list(run), columns, rules, em)
    rows = header + body
    return [_cells(row, above, columns, rules, page, turns) for above, row in zip([None, *rows], rows, strict=False)]


def _own_rules(chunks: list[Chunk], rules: Rules, em: float) -> Rules:
    """Return the table's own rules, without the underlines, which become their words' emphasis."""
    left, right = min(chunk.left for chunk in chunks), max(chunk.right for chunk in chunks)
    bottom, top = min(chunk.baseline for chunk in chunks), max(chunk.baseline for chunk in chunks)
    underlines = {rule for chunk in chunks for rule in _mark_underlines(chunk, rules)}
    level = [rule for rule in rules.between(bottom, top) if rule.left < right and rule.right > left]
    upright = [rule for rule in rules.upright if left < rule.left < right]
    upright = [rule for rule in upright if rule.bottom < top + em and rule.top > bottom]
    return Rules([rule for rule in level if rule not in underlines], sorted(upright))


def _mark_underlines(chunk: Chunk, rules: Rules) -> list[Rectangle]:
    """Mark the words that have a rule just below them, no longer than their chunk, and return those rules."""
    overhang = MAX_UNDERLINE_OVERHANG * chunk.size
    underlines = []
    for rule in rules.between(chunk.baseline - MAX_UNDERLINE_DEPTH * chunk.size, chunk.baseline + 0.1):
        if chunk.left - overhang < rule.left < chunk.right and rule.right < chunk.right + overhang:
            underlines.append(rule)
            for word in chunk.words:
                if rule.left < (word.left + word.right) / 2 < rule.right and "underline" not in word.emphasis:
                    word.emphasis += ("underline",)
    return underlines


def _cut(row: list[Chunk], rules: Rules) -> Iterator[Chunk]:
    """Cut a printed line into cells, as far as that line alone tells."""
    walls = rules.walls_at(row[0].baseline + row[0].size / 4)
    runs: list[list[PlacedWord]] = []
    for chunk in row:
        for word in chunk.words:
            if not runs or _are_apart(runs[-1][-1], word, walls, chunk.size):
                runs.append([])
            runs[-1].append(word)
    whole = {(chunk.words[0], chunk.words[-1]): chunk for chunk in row}
    return (whole.get((run[0], run[-1])) or Chunk(run) for run in runs)


def _are_apart(before: PlacedWord, word: PlacedWord, walls: list[float], em: float) -> bool:
    gap = (word.left - before.right) / em
    if gap < MIN_SPACE:
        return False
    if bisect_left(walls, before.right - 0.5) < bisect_left(walls, word.left + 0.5):
        return True
    if word.text == "±" or before.text == "±":
        return gap > MAX_PLUS_MINUS_GAP
    if JOINS_NEXT.search(before.text) or JOINS_LAST.match(word.text):
        return gap > (MAX_SIGN_GAP if before.text[-1].isdigit() or word.text[0].isdigit() else MAX_SPACE)
    is_group = re.fullmatch(r"[−–+-]?\d{1,3}", before.text) and re.match(r"\d{3}(?!\d)", word.text)
    if is_figure(before.text) and is_figure(word.text) and not is_group and word.size > 0.9 * em:
        return gap > MAX_THIN_SPACE
    return gap > MAX_SPACE


def _header_depth(rows: list[_Row], rules: Rules) -> int:
    """Count the header's printed lines. This only has to keep names that span columns from hiding the gaps."""
    first = next((index for index, row in enumerate(rows) if row.has_figures and not row.has_years), 0)
    left = min(row.pieces[0].chunk.left for row in rows)
    right = max(row.pieces[-1].chunk.right for row in rows)
    # A header may hold numbers too. It then ends at a full rule within the next three lines.
    for depth in range(first + 1, min(len(rows), first + 4)):
        under = rules.between(rows[depth].baseline, rows[depth - 1].baseline)
        is_ruled = sum(rule.width for rule in under) > 0.9 * (right - left)
        is_sparser = len(rows[first].pieces) < len(rows[depth].pieces)
        if is_ruled and is_sparser and not any(row.has_decimals for row in rows[first:depth]):
            return depth
    # Lines between the header and the first numbers head a section, or begin a long label.
    stub_edge = left + (right - left) / 8
    while first > 1 and len(rows[first - 1].pieces) == 1 and rows[first - 1].pieces[0].chunk.left < stub_edge:
        first -= 1
    return first


def _boxes(body: list[_Row], rules: Rules) -> list[Extent]:
    """Return the columns that the upright rules give, if every number has a box of its own."""
    rows = [row for row in body if row.has_figures]
    if len(rows) < 2 or not all(rules.between(row.baseline, above.baseline) for above, row in pairwise(rows)):
        return []
    walls = max((rules.walls_at(row.baseline) for row in rows), key=len)
    if not walls or any(_shares_a_box(row, walls) for row in rows):
        return []
    around = Rectangle.around(piece.chunk.bounds for row in body for piece in row.pieces)
    edges = [around.left - 1, *walls, around.right + 1]
    return [(left + 1, right - 1) for left, right in pairwise(edges) if right - left > MAX_DASH]


def _shares_a_box(row: _Row, walls: list[float]) -> bool:
    """Tell whether a number of the row stands between the same two walls as another piece."""
    boxes = [bisect_left(walls, piece.chunk.middle) for piece in row.pieces]
    return any(piece.is_figure and boxes.count(box) > 1 for piece, box in zip(row.pieces, boxes, strict=True))


def _reach(body: list[_Row], em: float) -> float:
    """Return how near a line must be to another to stand between two rows, and not to be a row itself."""
    pitches = [
        one - other for one, other in pairwise(row.baseline for row in body if row.has_figures and len(row.pieces) > 1)
    ]
    return max(MIN_ROW_PITCH * em, min(0.6 * median_low(pitches or [0]), 1.5 * em))


def _columns(body: list[_Row], reach: float) -> list[Extent]:
    """Return the columns: what the cells cover, except the cells that reach across a gap which more rows leave open."""
    rows = [[piece.chunk for piece in row.pieces] for row in body if row.has_figures]
    gaps = [(one.right, other.left) for row in rows for one, other in pairwise(row)]
    spans = [(chunk.left, chunk.right) for row in rows for chunk in row]
    open_gaps = _open_gaps(gaps, spans)
    columns = _united([span for span in set(spans) if not _reaches_across(span, open_gaps)])
    return _with_label_columns(columns, body, reach) if columns else []


class _Overlaps:
    """Counts the extents that cover a point."""

    def __init__(self, extents: list[Extent]) -> None:
        self._starts = sorted(start for start, _ in extents)
        self._ends = sorted(end for _, end in extents)

    def at(self, x: float) -> int:
        return bisect_left(self._starts, x) - bisect_right(self._ends, x)


def _open_gaps(gaps: list[Extent], spans: list[Extent]) -> list[Extent]:
    """Return, in order, the gaps in which somewhere as many rows have a gap as have a cell."""
    in_gaps, in_cells = _Overlaps(gaps), _Overlaps(spans)
    opened = []
    for start, end in sorted(set(gaps)):
        samples = start + 0.01, (start + end) / 2, end - 0.01
        if any(in_cells.at(x) <= in_gaps.at(x) for x in samples):
            opened.append((start, end))
    return opened


def _reaches_across(span: Extent, gaps: list[Extent]) -> bool:
    left, right = span
    starting_inside = gaps[bisect_left(gaps, (left, left)) : bisect_left(gaps, (right, right))]
    return any(end < right for _, end in starting_inside)


def _with_label_columns(columns: list[Extent], body: list[_Row], reach: float) -> list[Extent]:
    """Add a column for each label of several rows that stands on a line of its own, between two of them."""
    for above, row in pairwise(body):
        if row.has_figures:
            continue
        for chunk in (piece.chunk for piece in row.pieces):
            is_between = above.baseline - row.baseline < reach or chunk.right < columns[0][0] - chunk.size / 2
            if is_between and not any(left < chunk.right and chunk.left < right for left, right in columns):
                columns = _united([*columns, (chunk.left, chunk.right)])
    return columns


def _united(spans: list[Extent]) -> list[Extent]:
    united: list[Extent] = []
    for left, right in sorted(spans):
        if united and left <= united[-1][1]:
            united[-1] = united[-1][0], max(united[-1][1], right)
        else:
            united.append((left, right))
    return united


def _under(left: float, right: float, columns: list[Extent]) -> range:
    """Return the columns that a stretch overlaps, or else the nearest."""
    first = bisect_right(columns, left, key=lambda column: column[1])
    stop = bisect_left(columns, right, key=lambda column: column[0])
    if first < stop:
        return range(first, stop)
    is_left_nearer = first == len(columns) or (first > 0 and left - columns[first - 1][1] < columns[first][0] - right)
    return range(first - is_left_nearer, first - is_left_nearer + 1)


def _by_column(piece: _Piece, columns: list[Extent]) -> list[_Piece]:
    """Split a piece that holds the names of several narrow columns, which may be hardly more than a space apart."""
    chunk = piece.chunk
    if len(chunk.words) == 1 or len(_under(chunk.left, chunk.right, columns)) == 1:
        return [piece]
    runs = [list(run) for _, run in groupby(chunk.words, lambda word: _under(word.left, word.right, columns))]
    is_one_each = all(len(_under(run[0].left, run[-1].right, columns)) == 1 for run in runs)
    is_spaced = all(other[0].left - one[-1].right > MIN_NAME_GAP * chunk.size for one, other in pairwise(runs))
    offsets = (
        sum(columns[_under(run[0].left, run[-1].right, columns)[0]]) - run[0].left - run[-1].right for run in runs
    )
    is_centred = all(abs(offset) < 0.5 * chunk.size for offset in offsets)
    return [_Piece(Chunk(run)) for run in runs] if is_one_each and (is_spaced or is_centred) else [piece]


def _placed(piece: _Piece, columns: list[Extent]) -> _Piece:
    under = _under(piece.chunk.left, piece.chunk.right, columns)
    piece.first, piece.last = under[0], under[-1]
    return piece


def _merged_overlaps(rows: list[_Row], reach: float) -> list[_Row]:
    """Join each line to a fuller one that is half a line away: it is a label that wraps, or spans rows."""
    kept = []
    for index, row in enumerate(rows):
        near = [other for other in rows[max(index - 2, 0) : index + 3] if abs(other.baseline - row.baseline) < reach]
        hosts = [other for other in near if _weight(other) > _weight(row) and not _clash(row, other)]
        if hosts:
            min(hosts, key=lambda other: round(abs(other.baseline - row.baseline) / reach, 1)).joined.append(row)
        else:
            kept.append(row)
    return kept


def _weight(row: _Row) -> tuple[int, int]:
    return sum(piece.is_figure for piece in row.pieces), len(row.pieces)


def _clash(row: _Row, other: _Row) -> bool:
    return any(one.first <= two.last and two.first <= one.last for one in row.pieces for two in other.pieces)


def _merged_wraps(rows: list[_Row], rules: Rules, columns: list[Extent]) -> list[_Row]:
    """Join each line without numbers to the row that shares its box, or whose label it continues."""
    bands: list[list[_Row]] = []
    for above, row in zip([None, *rows], rows, strict=False):
        if above is None or 2 * sum(_ruled(above, row, columns, rules)) > len(columns):
            bands.append([])
        bands[-1].append(row)
    counts = [sum(row.has_figures for row in band) for band in bands]
    is_boxed = counts.count(1) > 2 * sum(count > 1 for count in counts) and counts.count(1) > 1
    kept: list[_Row] = []
    for band, count in zip(bands, counts, strict=True):
        if is_boxed and count <= 1:
            host = next((row for row in band if row.has_figures), band[0])
            host.joined += [row for row in band if row is not host]
            kept.append(host)
        else:
            kept += _merged_in_band(band)
    return kept


def _merged_in_band(band: list[_Row]) -> list[_Row]:
    kept: list[_Row] = []
    for row, below in zip(band, [*band[1:], None], strict=True):
        if row.has_figures and not _is_spread(row):
            kept.append(row)
        elif kept and _continues(kept[-1], row):
            kept[-1].joined.append(row)
        elif below and _begins_label_of(row, below):
            below.joined.append(row)
        else:
            kept.append(row)
    return kept


def _is_spread(row: _Row) -> bool:
    """Tell whether a line holds only the intervals or deviations of the numbers above it."""
    return row.pieces[0].first > 0 and all(piece.chunk.text[0] in "([±" for piece in row.pieces)


def _continues(above: _Row, row: _Row) -> bool:
    opening = row.pieces[0]
    texts = [piece.chunk.text for piece in _all_pieces(above) if piece.first == opening.first]
    if not texts:
        return False
    goes_on_in_lower_case = CONTINUES.match(opening.chunk.text) and not texts[0][0].islower()
    return bool(_is_spread(row) or goes_on_in_lower_case or UNFINISHED.search(texts[-1]))


def _begins_label_of(row: _Row, below: _Row) -> bool:
    opening = row.pieces[0]
    under = [piece.chunk for piece in below.pieces if piece.first == opening.first]
    return len(row.pieces) == 1 and bool(under) and _leads_into(opening.chunk, under[0])


def _leads_into(line: Chunk, below: Chunk) -> bool:
    is_flush = below.left - line.left < 0.3 * line.size
    return bool(
        UNFINISHED.search(line.text) or (is_flush and CONTINUES.match(below.text) and not line.text[0].islower())
    )


def _all_pieces(row: _Row) -> list[_Piece]:
    pieces = row.pieces + [piece for other in row.joined for piece in _all_pieces(other)]
    return sorted(pieces, key=lambda piece: -piece.chunk.baseline) if row.joined else pieces


def _ruled(above: _Row, row: _Row, columns: list[Extent], rules: Rules) -> list[bool]:
    between = rules.between(row.baseline, above.baseline)
    return [any(rule.left < (left + right) / 2 < rule.right for rule in between) for left, right in columns]


# Names that span columns


def _span_names(header: list[_Row], columns: list[Extent], rules: Rules, em: float) -> None:
    """Widen each name of a header to the columns that it stands for, from the bottom line up."""
    for level, row in reversed(list(enumerate(header))):
        line = _HeaderLine(header, level, columns, rules, em)
        options = [line.ranges(piece) for piece in row.pieces]
        for piece, (first, last) in zip(row.pieces, _best_ranges(options), strict=False):
            piece.first, piece.last = first, last


def _pieces_of(rows: list[_Row]) -> list[_Piece]:
    return [piece for row in rows for piece in _all_pieces(row)]


class _HeaderLine:
    """One line of a header, with the rules and the other names that limit how far its names can span."""

    def __init__(self, header: list[_Row], level: int, columns: list[Extent], rules: Rules, em: float) -> None:
        self._row = row = header[level]
        self._columns = columns
        self._middles = middles = [(left + right) / 2 for left, right in columns]
        # The first column holds labels, and is often wider than the rest.
        self._pitch = (middles[-1] - middles[1]) / (len(middles) - 2) if len(middles) > 2 else middles[1] - middles[0]
        lower = _pieces_of(header[level + 1 :])
        self._names_below = {at: piece.chunk.text for piece in lower for at in range(piece.first, piece.last + 1)}
        elsewhere = _pieces_of([*header[:level], *row.joined])
        self._named_elsewhere = {piece.first for piece in elsewhere if piece.first == piece.last}
        floor = header[level + 1].baseline if lower else row.baseline - em
        self._rules_below = rules.between(floor, row.baseline)
        self._walls = rules.walls_at(row.baseline + em / 4)

    def ranges(self, piece: _Piece) -> list[_Range]:
        """List the runs of columns that a name might span, each with how well it fits."""
        own = range(piece.first, piece.last + 1)
        nearest = min(own, key=lambda at: abs(self._middles[at] - piece.chunk.middle))
        ranges: list[_Range] = [(-1, nearest, nearest), *self._ruled_ranges(piece)]
        is_over_names = any(at in self._names_below for at in own)
        free = self._free_columns(piece, is_over_names=is_over_names)
        if not free[nearest] or (is_over_names and self._wraps_into_name_below(piece, nearest)):
            return ranges
        low = next(at + 1 for at in range(nearest, -1, -1) if not free[at])
        high = next((at - 1 for at in range(nearest, len(free)) if not free[at]), len(free) - 1)
        is_boxed = len(self._walls) > 1 and len(self._row.pieces) > 1
        for first, last in product(range(low, nearest + 1), range(nearest, high + 1)):
            fills_box = is_boxed and (first, last) == (low, high)
            offset = 0 if fills_box else self._off_centre(piece, first, last, is_over_names=is_over_names)
            ranges.append((last - first + 1 - OFF_CENTRE_COST * offset, first, last))
        return ranges

    def _ruled_ranges(self, piece: _Piece) -> Iterator[_Range]:
        """Yield the columns of a rule under this name alone, which fit better than any centring can."""
        for rule in self._rules_below:
            covered = [at for at, middle in enumerate(self._middles) if rule.left < middle < rule.right]
            over = [other for other in self._row.pieces if rule.left < other.chunk.middle < rule.right]
            if over == [piece] and covered and covered[0] > 0 and self._names_below:
                yield 2 * len(self._columns), covered[0], covered[-1]

    def _free_columns(self, piece: _Piece, *, is_over_names: bool) -> list[bool]:
        """Tell for each column whether a name may span it. The labels' column is never free."""
        box = bisect_left(self._walls, piece.chunk.middle)
        free = [False]
        for at in range(1, len(self._columns)):
            is_named = at in self._names_below
            is_alike = is_named if is_over_names else not is_named and at not in self._named_elsewhere
            free.append(is_alike and bisect_left(self._walls, self._middles[at]) == box)
        return free

    def _wraps_into_name_below(self, piece: _Piece, nearest: int) -> bool:
        """Tell whether a name is only the first line of one column's name."""
        if self._rules_below or self._walls or piece.first != piece.last:
            return False
        is_centred = abs(self._middles[nearest] - piece.chunk.middle) < self._pitch / 4
        if not is_centred and not self._is_flush(piece):
            return False
        names_repeat = len(set(self._names_below.values())) < len(self._names_below)
        return not names_repeat or self._names_below[nearest][0] == "("

    def _is_flush(self, piece: _Piece) -> bool:
        return abs(piece.chunk.left - self._columns[piece.first][0]) < piece.chunk.size / 4

    def _off_centre(self, piece: _Piece, first: int, last: int, *, is_over_names: bool) -> float:
        """Return how far a name is from the centre of a run of columns, in columns' widths."""
        centre = (self._columns[first][0] + self._columns[last][1]) / 2
        offset = abs(centre - piece.chunk.middle) / self._pitch
        if first == piece.first and self._is_flush(piece) and (is_over_names or piece.last > first):
            return min(offset, FLUSH_LEFT_OFFSET)
        return offset


def _best_ranges(options: list[list[_Range]]) -> list[tuple[int, int]]:
    """Choose the best range for each name, without overlap. The result is empty if there is no such choice."""
    best: dict[int, tuple[float, list[tuple[int, int]]]] = {-1: (0, [])}  # by the last column that is taken
    for own in options:
        extended: dict[int, tuple[float, list[tuple[int, int]]]] = {}
        for fit, first, last in own:
            if earlier := [choice for end, choice in best.items() if end < first]:
                total, ranges = max(earlier)
                if last not in extended or total + fit > extended[last][0]:
                    extended[last] = total + fit, [*ranges, (first, last)]
        best = extended
    return max(best.values(), default=(0, []))[1]


def _cells(row: _Row, above: _Row | None, columns: list[Extent], rules: Rules, page: int, turns: int) -> list[Cell]:
    ruled = _ruled(above, row, columns, rules) if above else [False] * len(columns)
    starting: dict[int, list[_Piece]] = {}
    for piece in _all_pieces(row):
        starting.setdefault(piece.first, []).append(piece)
    cells, at = [], 0
    while at < len(columns):
        if at not in starting:
            cells.append(Cell("", ruled=ruled[at]))
            at += 1
            continue
        chunks = [piece.chunk for piece in starting[at]]
        stop = min([max(piece.last for piece in starting[at]) + 1, *(other for other in starting if other > at)])
        box = Box(page, *Rectangle.around(chunk.bounds for chunk in chunks).turned(-turns))
        text = " ".join(_grouped(chunk.marked_text) for chunk in chunks).replace(f"{BROKEN_WORD} ", "")
        cells.append(Cell(text, stop - at, ruled=ruled[at], box=box))
        at = stop
    return cells


def _grouped(text: str) -> str:
    """Mark the spaces between thousands, since in a cell "12 345" is one number."""
    return (
        re.sub(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?!\d)", lambda found: found[0].replace(" ", THIN), text)
        if " " in text
        else text
    )
