"""A paper's table as a person reads it: a label for each row and column, blocks of rows, and one figure a cell."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import or_

from upscale_audit.papers.reading.blocks import TABLE_ID, Cell, count_digits
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

MAX_HEADER_ROWS = 6
MAX_STUB_COLUMNS = 4
MAX_LABEL_LINES = 5
TABLE_NUMBER = re.compile(rf"(?i:table|tab\.)\s*({TABLE_ID})")
SCALE = re.compile(r"[×xX] ?\d\d?|\d\d? ?[×xX]")
# A column under such a name holds the conditions of the rows, though they are numbers.
CONDITION = re.compile(
    r"(?i)(?:up-?)?(?:scal(?:e|ing)|sampling)(?: factor)?|factor|mag\w*|[σsr×]"
    r"|sigma|noise(?: level)?.{0,5}|q(?:f|uality)?"
)
YEAR = re.compile(r"(?:19|20)\d\d(?:[/–-]\d+)?\W*")
WORD = re.compile(r"[^\W\d_]{2,}")
BESIDE_FIGURES = re.compile(r"(?i)to|and|or|of|ns|na|nan|ci|sd|se|ref|sec|[kmgt]i?b|hrs?|days?|[a-f]{2}")
NO_VALUE = re.compile(r"[-–—−/. ]*|(?i:n[/.]?a\.?)")
DASH = re.compile(r"[-–—]+")
SLASHED_NAMES = re.compile(r"[A-Z][\w-]+[↑↓]?(?: ?\(\w+\))?(?: ?/ ?[A-Z][\w-]+[↑↓]?)+")
BRACKETED_NAME = re.compile(r"(.*\S) ?[(\[]([^()]+)[)\]]")


@dataclass(frozen=True)
class Label:
    text: str  # No other row, or column, has the same.
    numbers: list[Number] = field(default_factory=list)
    parts: tuple[str, ...] = ()  # A row's: its section, then each stub column. A column's: each level of the header.
    name: str = ""  # as a person would say it, which another may share


@dataclass(frozen=True, eq=False)
class GridEntry:
    """One figure of a table. "33.66/0.9299" is two, in two columns."""

    row: int
    column: int
    number: Number
    emphasis: tuple[str, ...]
    text: str  # of its whole cell
    place: int  # its cell's column in the printed table
    part: int  # which of that cell's figures it is, from 0


@dataclass(frozen=True)
class Grid:
    corner: Label
    columns: list[Label]
    rows: list[Label]
    cells: list[list[Number | None]]  # by row, then by column
    entries: list[GridEntry]
    row_blocks: list[range]  # as rules and headings inside the table part them
    block: int  # its index among the paper's blocks
    caption: str
    number: str | None  # as in "Table 2"


@dataclass(frozen=True)
class _Place:
    """A place in the printed table. All those that one cell spans are the same object."""

    cell: Cell
    start: int
    numbers: list[Number]
    is_figure: bool  # and not a label with a number in it, such as "Set5" or "20 epochs"

    @property
    def text(self) -> str:
        return self.cell.text

    @property
    def is_name(self) -> bool:
        return bool(WORD.search(self.text)) and not self.is_figure and not NO_VALUE.fullmatch(self.text)

    @property
    def shape(self) -> list[tuple[int, str]]:
        return [(number.figure.places, number.figure.unit) for number in self.numbers]


_Line = list[_Place]
EMPTY = _Place(Cell(""), 0, [], is_figure=False)


@dataclass
class _Row:
    places: _Line
    ruled: list[bool]  # above each place
    header: list[_Line]
    section: _Place = EMPTY
    opens: bool = False  # It is the first under its header or its section's heading.


def grids_of(paper: Paper) -> list[Grid]:
    return [grid_of(paper, index) for index, block in enumerate(paper.blocks) if block.kind == "table"]


def grid_of(paper: Paper, block: int) -> Grid:
    caption = paper.blocks[paper.captions[block]].text if block in paper.captions else ""
    lines = _lines(paper, block)
    ruled = [[cell.ruled for cell in row] for row in paper.blocks[block].cells]
    depth = _header_depth(lines, ruled)
    stub = _stub_width(lines[:depth], lines[depth:])
    body = _body(lines, ruled, depth, stub)
    columns, entries = _entries(body, stub, caption + _implied_metrics(paper, body))
    cells: list[list[Number | None]] = [[None] * len(columns) for _ in body]
    for entry in entries:
        cells[entry.row][entry.column] = entry.number
    corner = _label([place for line in lines[:depth] for place in line[:stub]])
    rows = _distinct(_row_labels(body, stub), "row")
    numbered = TABLE_NUMBER.match(caption)
    number = numbered[1] if numbered else None
    blocks = _runs(_breaks(body, -1), len(body))
    return Grid(corner, _distinct(columns, "column"), rows, cells, entries, blocks, block, caption, number)


def _lines(paper: Paper, block: int) -> list[_Line]:
    rows, start = paper.blocks[block].cells, paper.stretches[block].start
    lines = [[EMPTY] * len(row) for row in rows]
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            if cell.text:
                place = _place(paper, cell, start)
                for line in lines[down : down + cell.rows]:
                    line[across : across + cell.columns] = [place] * len(line[across : across + cell.columns])
            start += len(cell.text) + 1
    return lines


def _place(paper: Paper, cell: Cell, start: int) -> _Place:
    numbers = [number for number in paper.numerals_in(Stretch(start, start + len(cell.text))) if not number.naming]
    if not numbers:
        return _Place(cell, start, [], is_figure=False)
    if numbers[0].end - numbers[0].start == len(cell.text):
        return _Place(cell, start, numbers, is_figure=True)
    opening = cell.text[: numbers[0].start - start]
    between = " ".join(paper.text[one.end : other.start] for one, other in pairwise(numbers))
    closing = re.sub(r"[\^_]\S+|\(.*\)", "", cell.text[(numbers[-1].spread or numbers[-1]).end - start :])
    is_measured = numbers[0].figure.places > 0 and len(closing.split()) < 2
    words = [
        word
        for word in WORD.findall(f"{between} {'' if is_measured else closing}")
        if not BESIDE_FIGURES.fullmatch(word)
    ]
    is_named = re.search(r"[^\W\d]|[×=@]", opening) and not re.fullmatch(r"(?i)n/?a ?/ ?", opening)
    return _Place(cell, start, numbers, is_figure=not words and not is_named)


# The header and the stub


def _header_depth(lines: list[_Line], ruled: list[list[bool]]) -> int:
    if not any(_has_figures(line[1:]) for line in lines):
        return min(1, len(lines) - 1)
    first_rule = _first_rule(ruled)
    deepest = min(MAX_HEADER_ROWS, len(lines) - 1)
    for depth in range(deepest):
        if _opens_first_section(lines, depth, first_rule) or not _could_be_header(lines, depth, first_rule):
            return depth
    return deepest


def _has_figures(places: _Line) -> bool:
    return any(place.is_figure for place in places)


def _first_rule(ruled: list[list[bool]]) -> int:
    """Return the first line below the top with a rule above it, or 0 if no line or every line has one."""
    rules = [index for index, row in enumerate(ruled) if index and sum(row) > len(row) / 2]
    return rules[0] if 0 < len(rules) < len(ruled) - 1 else 0


def _opens_first_section(lines: list[_Line], index: int, first_rule: int) -> bool:
    line, below = lines[index], lines[index + 1]
    if index == 0 or not _is_heading(line):
        return False
    names_follow = len(_once(below[1:])) > 1 and not _has_figures(below)
    if names_follow:
        return False
    if 0 < first_rule <= MAX_HEADER_ROWS:
        return first_rule <= index
    return bool(line[0].text)


def _could_be_header(lines: list[_Line], index: int, first_rule: int) -> bool:
    """Return whether a line names the columns, given that those above it do."""
    line = lines[index]
    figures = [place for place in line[1:] if place.is_figure]
    if not figures:
        return index == 0 or not _is_blank_row(line[len(line) // 2 :])
    if all(YEAR.fullmatch(place.text) for place in figures):
        return index == 0 or not line[0].text or not _has_figures(lines[index - 1][1:])
    if all(SCALE.fullmatch(place.text) for place in figures):
        return True
    candidate = _Candidate(line[1:], lines[index + 1][1:])
    if candidate.names_over_figures > len(figures):
        return True
    if index == 0:
        return first_rule == 1 or not line[0].text or candidate.could_be_top_line
    return _could_be_lower_header(lines, index, first_rule, candidate)


@dataclass(frozen=True)
class _Candidate:
    """A line with numbers that may name the columns, and the line below it, both without their first cell."""

    line: _Line
    below: _Line

    @property
    def figures(self) -> _Line:
        return [place for place in self.line if place.is_figure]

    @property
    def over_figures(self) -> list[tuple[_Place, _Place]]:
        """Each cell that has a figure below it, with that figure."""
        return [(upper, lower) for upper, lower in zip(self.line, self.below, strict=True) if lower.is_figure]

    @property
    def names_over_figures(self) -> int:
        return sum(upper.is_name for upper, _ in self.over_figures)

    @property
    def differences(self) -> list[bool]:
        """For each figure above another, whether their decimals or units differ."""
        return [upper.shape != lower.shape for upper, lower in self.over_figures if upper.is_figure]

    @property
    def is_unlike_below(self) -> bool:
        return 2 * sum(self.differences) > len(self.differences)

    @property
    def is_series(self) -> bool:
        """Whether the numbers rise or fall throughout, as the levels of a setting do."""
        values = [place.numbers[0].figure.number for place in self.figures]
        rising = sorted(set(values))
        return len(values) > 1 and values in (rising, rising[::-1])

    @property
    def could_be_top_line(self) -> bool:
        has_names = any(upper.text and not upper.is_figure for upper, _ in self.over_figures)
        return has_names or not self.differences or (self.is_unlike_below and self.is_series)


def _could_be_lower_header(lines: list[_Line], index: int, first_rule: int, candidate: _Candidate) -> bool:
    line = lines[index]
    if not line[0].text and index < first_rule:
        names = sum(place.is_name for place in candidate.line)
        if first_rule == index + 1 or names >= len(candidate.figures):
            return True
    if not _needs_more_names(lines, index):
        return False
    if not candidate.differences:
        return True
    has_no_name = not line[0].text or line[0] is lines[index - 1][0]
    if index < first_rule <= index + 2:
        return candidate.is_unlike_below or has_no_name
    is_whole = all(place.text.isdecimal() for place in candidate.figures)
    return is_whole and candidate.is_unlike_below and (candidate.is_series or has_no_name)


def _needs_more_names(lines: list[_Line], index: int) -> bool:
    """Return whether the lines above leave two of the columns in which this line has numbers with one name."""
    columns = [at for at, place in enumerate(lines[index]) if at and place.is_figure]
    names = {tuple(upper[at].text for upper in lines[:index]) for at in columns}
    return len(names) < len(columns)


def _is_heading(line: _Line) -> bool:
    """Of a section of the rows."""
    filled = {id(place): place for place in line if place.text}
    return len(line) > 1 and len(filled) == 1 and (bool(line[0].text) or not any(one.is_figure for one in line))


def _stub_width(header: list[_Line], body: list[_Line]) -> int:
    """How many columns at the left name the rows."""
    body = [line for line in body if not _is_heading(line)] or body
    if not header and all(line[0].is_figure and "." in line[0].text for line in body):  # a bare matrix
        return 0
    width = 1
    last = min(len(body[0]) - 1, MAX_STUB_COLUMNS + 1)
    while width < last and _is_stub_column(header, body, width):
        width += 1
    return width


def _is_stub_column(header: list[_Line], body: list[_Line], at: int) -> bool:
    filled = [line[at] for line in body if not NO_VALUE.fullmatch(line[at].text)]
    figures = [place for place in filled if place.is_figure and not SCALE.fullmatch(place.text)]
    if 3 * len(figures) <= len(filled):
        return True
    name = _label([line[at] for line in header]).text
    return bool(CONDITION.fullmatch(name)) and all(place.text.isdecimal() for place in figures)


def _body(lines: list[_Line], ruled: list[list[bool]], depth: int, stub: int) -> list[_Row]:
    """List the rows with figures. A line without any heads a section, or is a new header for the rows below it."""
    header, section = lines[:depth], EMPTY
    opens, in_header = True, False
    rows: list[_Row] = []
    rules = [False] * len(lines[0])
    header_texts = set(map(_texts, header))
    for line, own_rules in zip(lines[depth:], ruled[depth:], strict=True):
        rules = list(map(or_, rules, own_rules))
        if _texts(line) in header_texts:  # as after a page break
            continue
        may_start_header = bool(rows) and (in_header or any(rules))
        if _is_section_heading(line, stub):
            section, opens = _once(line)[0], True
        elif _has_figures(line[stub:]) or _is_blank_row(line[stub:]):
            rows.append(_Row(line, rules, header, section, opens))
            rules = [False] * len(line)
            opens = in_header = False
        elif may_start_header and _names_figures(line, rows[-1].places, stub):
            header = [*header, line] if in_header else _replacing(header, line)
            section = EMPTY
            opens = in_header = True
        elif line[0].text and not _once(line[stub:]):
            section, opens = line[0], True
    return rows


def _texts(line: _Line) -> tuple[str, ...]:
    return tuple(place.text for place in line)


def _is_section_heading(line: _Line, stub: int) -> bool:
    return _is_heading(line) and not _has_figures([place for place in line[stub:] if place is not line[0]])


def _is_blank_row(places: _Line) -> bool:
    return bool(places) and all(place.text and NO_VALUE.fullmatch(place.text) for place in places)


def _names_figures(line: _Line, above: _Line, stub: int) -> bool:
    names = [place.text for place, upper in zip(line[stub:], above[stub:], strict=True) if upper.is_figure]
    with_words = [place for place in _once(line[stub:]) if WORD.search(place.text)]
    return len(with_words) > 1 and all(names) and len(set(names)) > 1


def _replacing(header: list[_Line], line: _Line) -> list[_Line]:
    """A new line of spanning names takes the top line's place, and the names under that still hold."""
    spans = any(one is other and one.text for one, other in pairwise(line[1:]))
    return [line, *header[1:]] if spans else [line]


# The rows' labels


def _breaks(body: list[_Row], column: int) -> list[int]:
    """Where a section or a rule parts the rows. Rules between all of them part nothing."""
    ruled = [
        index
        for index, row in enumerate(body)
        if index and (row.ruled[column] if column >= 0 else 2 * sum(row.ruled) > len(row.ruled))
    ]
    if column < 0 and len(ruled) == len(body) - 1:
        ruled = [index for index in ruled if all(body[index].ruled)]
        ruled = ruled if len(ruled) < len(body) - 1 else []
    return sorted({0, *ruled, *(index for index, row in enumerate(body) if row.opens)})


def _runs(starts: list[int], count: int) -> list[range]:
    return [range(start, stop) for start, stop in pairwise([*starts, count]) if stop > start]


def _row_labels(body: list[_Row], stub: int) -> list[Label]:
    columns = [_filled(body, at, stub) for at in range(stub)]
    lines = [[column[index] for column in columns] for index in range(len(body))]
    plain = [_label(line).text for line in lines]
    needs_section = len(set(plain)) < len(plain)
    labels = []
    for row, line in zip(body, lines, strict=True):
        named = [place for place in line if not DASH.fullmatch(place.text)] or line
        label = _label([row.section, *named] if needs_section else named)
        labels.append(Label(label.text, label.numbers, (row.section.text, *(place.text for place in line))))
    return labels


def _filled(body: list[_Row], at: int, stub: int) -> _Line:
    """Return a stub column in which a label that is printed once for several rows stands in each."""
    ruled = _runs(_breaks(body, at), len(body))
    is_outer = at < stub - 1
    column: _Line = []
    for run in ruled:
        column += _unwrapped([body[index].places[at] for index in run], is_outer=is_outer)
    labels = [place for place in column if place.text]
    is_condition = all(SCALE.fullmatch(place.text) or place.is_figure for place in labels)
    is_sparse = 2 * len(labels) <= len(column)
    covers_rows = at == 0 or (is_sparse and (is_condition or is_outer))
    if len(labels) in (0, len(column)) or not covers_rows:
        return column
    cycles = [_cycles(body, other) for other in range(stub) if other != at]
    for starts in _possible_starts(column, ruled, cycles, is_condition=is_condition):
        if filled := _one_label_each(column, starts):
            return filled
    if is_condition and not column[0].text:
        return _spread(column, EMPTY)
    return _spread_within_rules(body, column, ruled, at)


def _possible_starts(
    column: _Line, ruled: list[range], cycles: list[list[int]], *, is_condition: bool
) -> Iterator[list[int]]:
    """Yield each guess at where the labels' rows start, the likeliest first."""
    yield [run.start for run in ruled]
    yield from (starts for starts in cycles if len(starts) > 1)
    if is_condition:  # A rule inside a block separates only the authors' own rows.
        yield [run.start for run in ruled if _once(column[run.start : run.stop])]
    size, left_over = divmod(len(column), sum(bool(place.text) for place in column))
    if not column[0].text and not left_over and (is_condition or len(ruled) == 1):
        yield list(range(0, len(column), size))


def _one_label_each(column: _Line, starts: list[int]) -> _Line:
    """Fill each run of rows with its label. Return nothing unless each has exactly one."""
    if starts[:1] != [0]:
        return []
    filled: _Line = []
    for run in _runs(starts, len(column)):
        labels = _once(column[run.start : run.stop])
        if len(labels) != 1:
            return []
        filled += labels * len(run)
    return filled


def _spread_within_rules(body: list[_Row], column: _Line, ruled: list[range], at: int) -> _Line:
    filled: _Line = []
    for run in ruled:
        first = body[run.start]
        starts_afresh = first.opens or (at > 0 and first.places[0].text)
        carries_on = filled and column[0].text and not starts_afresh
        filled += _spread(column[run.start : run.stop], filled[-1] if carries_on else EMPTY)
    return filled


def _unwrapped(column: _Line, *, is_outer: bool) -> _Line:
    """A label for several rows may take a few of their lines: in their middle, or running on from their top."""
    named = [index for index, place in enumerate(column) if place.text]
    places = _once(column)
    if not 1 < len(places) <= MAX_LABEL_LINES or named[-1] - named[0] > len(places):
        return column
    runs_on = is_outer and places[0].text[0].isupper() and all(place.text[0].islower() for place in places[1:])
    if not runs_on and (named[0] == 0 or named[-1] == len(column) - 1):
        return column
    label = _label(places)
    return [_Place(Cell(label.text), places[0].start, label.numbers, is_figure=False)] * len(column)


def _cycles(body: list[_Row], at: int) -> list[int]:
    """Where a stub column starts its list again."""
    first = body[0].places[at].text
    return [index for index, row in enumerate(body) if first and row.places[at].text == first]


def _spread(column: _Line, above: _Place) -> _Line:
    """Each label stands at the top of its rows if the first does, and otherwise in their middle."""
    named = [index for index, place in enumerate(column) if place.text]
    if not named:
        return [above] * len(column)
    starts = [0]
    for index, following in pairwise(named):
        starts.append(following if named[0] == 0 else min(max(2 * index - starts[-1], index) + 1, following))
    return [column[index] for index, run in zip(named, _runs(starts, len(column)), strict=True) for _ in run]


# The columns' labels, and the figures


def _entries(body: list[_Row], stub: int, caption: str) -> tuple[list[Label], list[GridEntry]]:
    found = []
    headers: dict[int, list[_Line]] = {}
    for index, row in enumerate(body):
        headers.setdefault(id(row.header), row.header)
        for at, place in enumerate(row.places):
            is_spanned = (at and place is row.places[at - 1]) or (index and place is body[index - 1].places[at])
            if at >= stub and place.is_figure and not is_spanned:
                found += [(index, at, part, number) for part, number in _parts(place)]
    panels = list(headers)
    counts: Counter[tuple[int, int]] = Counter()
    for index, at, part, _ in found:
        key = panels.index(id(body[index].header)), at
        counts[key] = max(counts[key], part + 1)
    columns: dict[tuple[int, int, tuple[str, ...]], tuple[int, Label]] = {}
    indices = {}
    for (panel, at), count in sorted(counts.items()):
        for part, label in enumerate(_column_labels(headers[panels[panel]], at, stub, count, caption)):
            indices[panels[panel], at, part] = columns.setdefault((at, part, label.parts), (len(columns), label))[0]
    entries = []
    for index, at, part, number in found:
        place = body[index].places[at]
        digit = count_digits(place.text[: number.start - place.start])
        emphasis = place.cell.emphasis[digit] if digit < len(place.cell.emphasis) else ()
        entries.append(
            GridEntry(index, indices[id(body[index].header), at, part], number, emphasis, place.text, at, part)
        )
    return [label for _, label in columns.values()], entries


def _implied_metrics(paper: Paper, body: list[_Row]) -> str:
    """Papers on images pair PSNR with SSIM so often that many tables do not say so. Size tells which is which."""
    pairs = [place.numbers for row in body[:3] for place in row.places if len(place.numbers) == 2 and "/" in place.text]
    orders = {tuple("SSIM" if number.figure.number <= 1 else "PSNR" for number in pair) for pair in pairs}
    if orders in ({("PSNR", "SSIM")}, {("SSIM", "PSNR")}) and "PSNR" in paper.text and "SSIM" in paper.text:
        return ". " + "/".join(*orders)
    return ""


def _parts(place: _Place) -> list[tuple[int, Number]]:
    """In "–/0.93" the figure is the second."""
    skipped = place.text[: place.numbers[0].start - place.start].replace("N/A", "").count("/")
    return list(enumerate(place.numbers, skipped))


def _column_labels(header: list[_Line], at: int, stub: int, count: int, caption: str) -> list[Label]:
    levels = [_spanning(header, level, at, stub) for level in range(len(header))]
    whole = _label(levels)
    names = [place.text for place in _once(levels)]
    if count == 1:
        return [Label(whole.text, whole.numbers, tuple(names))]
    split = _split_name(names, count, caption)
    return [Label(" ".join(parts) if parts[-1:] != ("",) else whole.text, whole.numbers, parts) for parts in split]


def _split_name(names: list[str], count: int, caption: str) -> list[tuple[str, ...]]:
    """A name for each figure of a cell, from "PSNR/SSIM" or "n (%)" in the header, or in the caption."""
    for level, name in reversed(list(enumerate(names))):
        slashed = SLASHED_NAMES.search(name)
        slashed = slashed if slashed and slashed[0].count("/") == count - 1 else None
        pieces = (slashed[0] if slashed else name).split("/")
        if len(pieces) == count:
            rest = name.replace(slashed[0], "").strip(" ()") if slashed else ""
            others = [*names[:level], *filter(None, [rest]), *names[level + 1 :]]
            return [(*others, piece.strip()) for piece in pieces]
    bracketed = BRACKETED_NAME.fullmatch(names[-1]) if names else None
    if bracketed and count == 2 and re.fullmatch(r"%|(?i:s\.?[de]\.?m?)", bracketed[2]):
        return [(*names[:-1], bracketed[1]), (*names[:-1], bracketed[1], f"({bracketed[2]})")]
    for slashed in reversed(list(SLASHED_NAMES.finditer(caption))):
        if slashed[0].count("/") == count - 1:
            return [(*names, piece.strip()) for piece in slashed[0].split("/")]
    return [(*names, "")] * count


def _spanning(header: list[_Line], level: int, at: int, stub: int) -> _Place:
    """Where a format cannot say that a cell spans, it spans the empty ones to its right, above the last line."""
    line = header[level]
    can_say = any(place.cell.columns > 1 or place.cell.box for place in line)
    if can_say or level == len(header) - 1:
        return line[at]
    return next((place for place in reversed(line[stub : at + 1]) if place.text), EMPTY)


def _once(places: _Line) -> _Line:
    return list({id(place): place for place in places if place.text}.values())


def _label(places: _Line) -> Label:
    distinct = _once(places)
    return Label(" ".join(place.text for place in distinct), [number for place in distinct for number in place.numbers])


def _distinct(labels: list[Label], kind: str) -> list[Label]:
    seen: Counter[str] = Counter()
    distinct = []
    for place, label in enumerate(labels, 1):
        # These are marks in the ledger's table.
        text = " ".join(re.sub(r"[|*\\]", "", label.text).split()) or f"{kind} {place}"
        while text in seen:
            seen[text] += 1
            text = f"{text} ({seen[text]})"
        seen[text] = 1
        distinct.append(Label(text, label.numbers, label.parts, label.text))
    return distinct
