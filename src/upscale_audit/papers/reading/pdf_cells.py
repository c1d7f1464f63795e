"""Cuts a PDF's table into cells, by its rules and by the gaps that run down it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median_low

from upscale_audit.papers.reading.blocks import EMPHASIS_MARK, THIN, Box, Cell
from upscale_audit.papers.reading.pdf_content import BROKEN_WORD, PlacedWord, Rectangle
from upscale_audit.papers.reading.pdf_lines import MAX_THIN_SPACE, MIN_SPACE, Chunk

# In ems
MAX_SPACE = 0.5
MAX_BASELINE_SHIFT = 0.3
MAX_UNDERLINE_DEPTH, MAX_UNDERLINE_OVERHANG = 0.48, 0.3
MIN_ROW_PITCH = 0.92
# In points
MAX_RULE_BREAK, MAX_DASH = 1.5, 5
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


@lru_cache(maxsize=4096)
def is_figure(text: str) -> bool:
    return bool(FIGURE.fullmatch(EMPHASIS_MARK.sub("", text))) and not re.fullmatch(r"\[\d+\]", text)


@dataclass(frozen=True)
class Rules:
    level: list[Rectangle]  # from the bottom up
    upright: list[Rectangle]

    @classmethod
    def of(cls, drawn: list[Rectangle], turns: int) -> "Rules":
        upright = [rule.turned(-1) for rule in _level_rules([rule.turned(turns + 1) for rule in drawn])]
        return cls(_level_rules([rule.turned(turns) for rule in drawn]), upright)

    def between(self, bottom: float, top: float) -> list[Rectangle]:
        return self.level[bisect_left(self.level, bottom, key=TOP) : bisect_right(self.level, top, key=TOP)]


def _level_rules(drawn: list[Rectangle]) -> list[Rectangle]:
    """Each as a line with no thickness. Many programs draw one a cell at a time, or a dash at a time."""
    level = [rule for rule in drawn if rule.right - rule.left > rule.top - rule.bottom]
    heights: list[list[Rectangle]] = []
    for height, left, right in sorted(((rule.top + rule.bottom) / 2, rule.left, rule.right) for rule in level):
        if not heights or height - heights[-1][0].top > 0.6:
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
        """Or dashes in their place."""
        return any(piece.is_figure or DASHES.fullmatch(piece.chunk.text) for piece in self.pieces[1:] or self.pieces)

    @property
    def has_years(self) -> bool:
        """And no other figure."""
        return {bool(YEAR.fullmatch(piece.chunk.text)) for piece in self.pieces if piece.is_figure} == {True}


def printed_rows(chunks: list[Chunk]) -> list[list[Chunk]]:
    """Those that share a baseline, from the top and from the left."""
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
    """The table's rules. One that is as long as the words just above it is their underline, and they are marked so."""
    left, right = min(chunk.left for chunk in chunks), max(chunk.right for chunk in chunks)
    bottom, top = min(chunk.baseline for chunk in chunks), max(chunk.baseline for chunk in chunks)
    underlines = set()
    for chunk in chunks:
        overhang = MAX_UNDERLINE_OVERHANG * chunk.size
        for rule in rules.between(chunk.baseline - MAX_UNDERLINE_DEPTH * chunk.size, chunk.baseline + 0.1):
            if chunk.left - overhang < rule.left < chunk.right and rule.right < chunk.right + overhang:
                underlines.add(rule)
                for word in chunk.words:
                    if rule.left < (word.left + word.right) / 2 < rule.right and "underline" not in word.emphasis:
                        word.emphasis += ("underline",)
    level = [rule for rule in rules.between(bottom, top) if rule.left < right and rule.right > left]
    upright = [
        rule for rule in rules.upright if left < rule.left < right and rule.bottom < top + em and rule.top > bottom
    ]
    return Rules([rule for rule in level if rule not in underlines], sorted(upright))


def _walls(rules: Rules, height: float) -> list[float]:
    return [rule.left for rule in rules.upright if rule.bottom < height < rule.top]


def _cut(row: list[Chunk], rules: Rules) -> Iterator[Chunk]:
    """A printed line as cells, as far as that line alone tells."""
    walls = _walls(rules, row[0].baseline + row[0].size / 4)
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
        return gap > 2
    if JOINS_NEXT.search(before.text) or JOINS_LAST.match(word.text):
        return gap > (0.85 if before.text[-1].isdigit() or word.text[0].isdigit() else MAX_SPACE)
    is_group = re.fullmatch(r"[−–+-]?\d{1,3}", before.text) and re.match(r"\d{3}(?!\d)", word.text)
    if is_figure(before.text) and is_figure(word.text) and not is_group and word.size > 0.9 * em:
        return gap > MAX_THIN_SPACE
    return gap > MAX_SPACE


def _header_depth(rows: list[_Row], rules: Rules) -> int:
    """In printed lines. It only has to keep names that span columns from hiding the gaps between those."""
    first = next((index for index, row in enumerate(rows) if row.has_figures and not row.has_years), 0)
    left = min(row.pieces[0].chunk.left for row in rows)
    right = max(row.pieces[-1].chunk.right for row in rows)
    for depth in range(1, min(len(rows), first + 4)):
        under = rules.between(rows[depth].baseline, rows[depth - 1].baseline)
        is_ruled = sum(rule.right - rule.left for rule in under) > 0.9 * (right - left)
        is_sparser = all(len(row.pieces) < len(rows[depth].pieces) for row in rows[first:depth][:1])
        has_decimals = any(re.search(r"\d\.\d", one.chunk.text) for row in rows[first:depth] for one in row.pieces[1:])
        if is_ruled and depth > first and is_sparser and not has_decimals:
            return depth
    # Lines between the header and the first figures head a section, or begin a long label.
    while (
        first > 1
        and len(rows[first - 1].pieces) == 1
        and rows[first - 1].pieces[0].chunk.left < left + (right - left) / 8
    ):
        first -= 1
    return first


def _boxes(body: list[_Row], rules: Rules) -> list[Extent]:
    """Where every figure has a box of its own, the upright rules give the columns, however the text is set in them."""
    rows = [row for row in body if row.has_figures]
    if len(rows) < 2 or not all(rules.between(row.baseline, above.baseline) for above, row in pairwise(rows)):
        return []
    walls = max((_walls(rules, row.baseline) for row in rows), key=len)
    for row in rows:
        rooms = [bisect_left(walls, piece.chunk.middle) for piece in row.pieces]
        if not walls or any(
            piece.is_figure and rooms.count(room) > 1 for piece, room in zip(row.pieces, rooms, strict=True)
        ):
            return []
    chunks = [piece.chunk for row in body for piece in row.pieces]
    edges = [min(one.left for one in chunks) - 1, *walls, max(one.right for one in chunks) + 1]
    return [(left + 1, right - 1) for left, right in pairwise(edges) if right - left > MAX_DASH]


def _reach(body: list[_Row], em: float) -> float:
    """How near a line must be to another to stand between two rows, and not to be a row itself."""
    pitches = [
        one - other for one, other in pairwise(row.baseline for row in body if row.has_figures and len(row.pieces) > 1)
    ]
    return max(MIN_ROW_PITCH * em, min(0.6 * median_low(pitches or [0]), 1.5 * em))


def _columns(body: list[_Row], reach: float) -> list[Extent]:
    """What the cells cover, but for those that reach across a gap which more rows leave open."""
    rows = [[piece.chunk for piece in row.pieces] for row in body if row.has_figures]
    gaps = [(one.right, other.left) for row in rows for one, other in pairwise(row)]
    spans = [(chunk.left, chunk.right) for row in rows for chunk in row]
    span_starts, span_ends = (sorted(span[end] for span in spans) for end in (0, 1))
    gap_starts, gap_ends = (sorted(gap[end] for gap in gaps) for end in (0, 1))

    def covering(x: float) -> int:
        return bisect_left(span_starts, x) - bisect_right(span_ends, x)

    def is_open(start: float, end: float) -> bool:
        places = start + 0.01, (start + end) / 2, end - 0.01
        return any(covering(x) <= bisect_left(gap_starts, x) - bisect_right(gap_ends, x) for x in places)

    opened = sorted(gap for gap in set(gaps) if is_open(*gap))

    def reaches_across(left: float, right: float) -> bool:
        inside = opened[bisect_left(opened, (left, left)) : bisect_left(opened, (right, right))]
        return any(end < right for _, end in inside)

    columns = _united([span for span in set(spans) if not reaches_across(*span)])
    # A label for several rows may stand on a line of its own, between two of them.
    for above, row in pairwise(body):
        for chunk in (piece.chunk for piece in row.pieces if columns and not row.has_figures):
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
    """The columns that a stretch overlaps, or else the nearest."""
    first = bisect_right(columns, left, key=lambda column: column[1])
    stop = bisect_left(columns, right, key=lambda column: column[0])
    if first < stop:
        return range(first, stop)
    is_left_nearer = first == len(columns) or (first > 0 and left - columns[first - 1][1] < columns[first][0] - right)
    return range(first - is_left_nearer, first - is_left_nearer + 1)


def _by_column(piece: _Piece, columns: list[Extent]) -> list[_Piece]:
    """Names of narrow columns may stand hardly more than a space apart."""
    chunk = piece.chunk
    if len(chunk.words) == 1 or len(_under(chunk.left, chunk.right, columns)) == 1:
        return [piece]
    runs = [list(run) for _, run in groupby(chunk.words, lambda word: _under(word.left, word.right, columns))]
    is_one_each = all(len(_under(run[0].left, run[-1].right, columns)) == 1 for run in runs)
    is_spaced = all(other[0].left - one[-1].right > 0.36 * chunk.size for one, other in pairwise(runs))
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
    """A line that stands half a line off a fuller one belongs to it: it is a label that wraps, or spans rows."""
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
    """A line without figures joins the row that shares its box, or whose label it continues."""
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
        opening = row.pieces[0]
        is_spread = opening.first > 0 and all(piece.chunk.text[0] in "([±" for piece in row.pieces)
        if row.has_figures and not is_spread:
            kept.append(row)
            continue
        above = [piece.chunk.text for one in kept[-1:] for piece in _all_pieces(one) if piece.first == opening.first]
        under = [piece.chunk for piece in below.pieces if piece.first == opening.first] if below else []
        is_lower = bool(above) and CONTINUES.match(opening.chunk.text) and not above[0][0].islower()
        if above and (is_spread or is_lower or UNFINISHED.search(above[-1])):
            kept[-1].joined.append(row)
        elif below and under and len(row.pieces) == 1 and _leads_into(opening.chunk, under[0]):
            below.joined.append(row)
        else:
            kept.append(row)
    return kept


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
    """From the bottom line up, each name widens to the columns that it stands for."""
    for level, row in reversed(list(enumerate(header))):
        lower = [piece for other in header[level + 1 :] for piece in _all_pieces(other)]
        names = {at: piece.chunk.text for piece in lower for at in range(piece.first, piece.last + 1)}
        elsewhere = [piece for other in header[:level] for piece in _all_pieces(other)]
        elsewhere += [piece for other in row.joined for piece in _all_pieces(other)]
        own = {piece.first for piece in elsewhere if piece.first == piece.last and piece.first not in names}
        floor = header[level + 1].baseline if lower else row.baseline - em
        under = rules.between(floor, row.baseline)
        walls = _walls(rules, row.baseline + em / 4)
        options = [list(_ranges(piece, row, columns, names, own, under, walls)) for piece in row.pieces]
        for piece, (first, last) in zip(row.pieces, _best_ranges(options), strict=False):
            piece.first, piece.last = first, last


def _ranges(
    piece: _Piece,
    row: _Row,
    columns: list[Extent],
    names: dict[int, str],
    named_elsewhere: set[int],
    under: list[Rectangle],
    walls: list[float],
) -> Iterator[tuple[float, int, int]]:
    """Each run of columns that a name might span, with how well it fits: by its width, and its centring."""
    chunk = piece.chunk
    middles = [(left + right) / 2 for left, right in columns]
    nearest = min(range(piece.first, piece.last + 1), key=lambda at: abs(middles[at] - chunk.middle))
    yield -1, nearest, nearest
    for rule in under:
        covered = [at for at, middle in enumerate(middles) if rule.left < middle < rule.right]
        over = [other for other in row.pieces if rule.left < other.chunk.middle < rule.right]
        if over == [piece] and covered and covered[0] > 0 and names:
            yield 2 * len(columns), covered[0], covered[-1]
    room = bisect_left(walls, chunk.middle)
    has_names = any(at in names for at in range(piece.first, piece.last + 1))
    free = [
        at > 0
        and bisect_left(walls, middle) == room
        and (at in names if has_names else at not in names and at not in named_elsewhere)
        for at, middle in enumerate(middles)
    ]
    pitch = (middles[-1] - middles[1]) / (len(middles) - 2) if len(middles) > 2 else middles[1] - middles[0]
    is_over_one = piece.first == piece.last and abs(middles[nearest] - chunk.middle) < pitch / 4
    is_flush = abs(chunk.left - columns[piece.first][0]) < chunk.size / 4
    repeats = len(set(names.values())) < len(names)
    is_wrapped = has_names and (is_over_one or (is_flush and piece.first == piece.last)) and not (under or walls)
    if not free[nearest] or (is_wrapped and (not repeats or names[nearest][0] == "(")):
        return
    low = next(at + 1 for at in range(nearest, -1, -1) if not free[at])
    high = next((at - 1 for at in range(nearest, len(free)) if not free[at]), len(free) - 1)
    for first in range(low, nearest + 1):
        for last in range(nearest, high + 1):
            error = abs((columns[first][0] + columns[last][1]) / 2 - chunk.middle) / pitch
            if is_flush and first == piece.first and (has_names or piece.last > first):
                error = min(error, 0.2)
            is_boxed = len(walls) > 1 and len(row.pieces) > 1 and (first, last) == (low, high)
            yield last - first + 1 - (0 if is_boxed else 5 * error), first, last


def _best_ranges(options: list[list[tuple[float, int, int]]]) -> list[tuple[int, int]]:
    """One for each name, from left to right and without overlap. It is empty if there is no such choice."""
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
    """In a cell, "12 345" is one number."""
    return (
        re.sub(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?!\d)", lambda found: found[0].replace(" ", THIN), text)
        if " " in text
        else text
    )
