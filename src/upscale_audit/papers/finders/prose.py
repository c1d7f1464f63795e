"""Numbers in the text that disagree with the cell that they speak of, and gains that the table does not bear out.

A cell is known by its labels, one at each level: method, scale, data set, metric. A sentence speaks of the cells whose
labels it names. It fails only if no table bears it out in any reading, since text also gives results that no table has.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, product
from operator import attrgetter
from statistics import median

from upscale_audit.papers.finders.relations import Relation, digits, half_digit, is_plain, place, table_name
from upscale_audit.papers.reading.grids import CONDITION, Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

MAX_NAME_WORDS = 5
MAX_SENTENCE = 700  # characters
MAX_GROUP = 60  # cells that are compared with each other
MAX_TABLES = 24  # the nearest to a sentence, which keeps the time linear
MAX_ABLATION = 100  # cells; such a table's labels seldom say what the text does
MAX_UNMATCHED = 2  # A sentence with more numbers that no cell has gives results of its own.
MAX_CANDIDATES = 3  # Among more cells of its size, one is always near.
BEFORE, AFTER = 90, 50  # characters round a number, in which a name says what it is
MIN_DECIBELS = 5  # A smaller score is in some other unit.
NEAR = 0.03  # A number further than this share from a cell, and more than a slip, is another result.
OURS = "\0ours"
ASIDE = re.compile(r"\[[\d,–\- ]+\]|\([^()]*\)|\^\w+")
OURS_LABEL = re.compile(r"(?i)\b(?:ours?|proposed|this (?:paper|work))\b")
OURS_WORDS = re.compile(r"(?i)\b(?:ours?|we (?:achiev|obtain|reach|outperform|improv|surpass|get)\w*|proposed)\b")
SCALE = re.compile(r"(?i)(?<![\w.])(?:[×x] ?(\d)|(\d) ?[×x]|(?:scale|factor)(?: factor)?(?: of)? (\d))(?![\w]|\.\d)")
TABLE_REFERENCE = re.compile(
    r"(?i:\btab(?:les?|s?\.)) ?((?:[A-Z]?\d+|[IVX]+)\b(?:(?:, | and |, and )(?:\d+|[IVX]+)\b)*)"
)
OVERVIEW = re.compile(r"(?i)abstract|introduction|conclu|summary|^$")
OTHER_SETTING = re.compile(
    r"(?i)\b(?:without|w/o|when|if|remov\w+|replac\w+|ablat\w+|instead|variant|further|ensembl\w+|fig(?:ure|\.)|"
    r"epochs?|iterations?|img_?\d+|between|rang\w+|originally|reported|dev|development|validation|"
    r"our (?:large|small|tiny|light|big)\w*)\b|\bimage [\"“\u2018]"
)
# Another setting too, unless the table's own words have it
TABLE_SETTING = re.compile(r"\b(?:noise|degradation|blur|jpeg|pre-?train|fine-?tun|trained)")
GAIN_NOUN = r"(?:gains?|improvements?|margins?|increases?|boost|advantage|lead|gap|drop|decrease|reduction)"
BEFORE_GAIN = re.compile(
    rf"(?i)(?:\bby|\bgain(?:s|ed|ing)?|\b{GAIN_NOUN}(?: \w+){{0,3}}? (?:of|is|are|was|reaches))(?: an? \w+ of)?"
    r"(?: (?:about|around|nearly|almost|roughly|approximately|over|more than|at least|up to|only))? [~\u223c≈]?$"
)
BEFORE_NO_GAIN = re.compile(r"(?:[~\u223c–(±-]|\b(?:to|from|within|at)) ?$")
AFTER_GAIN = re.compile(
    rf"(?i)(?: [\w-]+){{0,3}}? (?:higher|better|lower|worse|ahead|{GAIN_NOUN})\b| (?:above|below|over) "
)
COMPARES = re.compile(
    rf"(?i)outperform|surpass|exceed|improv|beat|better|higher|lower|worse|superior|ahead|\b{GAIN_NOUN}\b|boost|reduc"
    r"|\bleads (?!to)"
)
RANGE = re.compile(r" ?(?:[~\u223c–-]|to) ?\d")
LIST_JOINT = re.compile(r",? (?:and )?| ?/ ?")
BEST_RIVAL = re.compile(
    r"(?i)second[- ]best|(?:previous|prior|existing|next) best|runner-up"
    r"|(?:best|strongest) (?:baseline|compet|previous|prior|rival)"
)
ON_AVERAGE = re.compile(r"(?i)averag|\bmean\b|overall")
RIVALS = re.compile(
    r"(?i)\b(?:than|over|against|compar\w+ (?:to|with)"
    r"|(?:outperform|surpass|exceed|beat)\w*|improve[sd]? (?:up)?on|leads|superior to|ahead of|above)"
    r" (?=(.{1,80}?)(?: (?:by|on|in|at|for|with|our|we|the proposed)\b|[;:]|\.?$|, (?:the|it|\S+ [a-z]+s)\b))"
)
COINED = re.compile(r"(?:\b(?:[Oo]ur|proposed|dubbed|named|called|termed)(?: proposed| as)?) ([A-Z][\w+-]+)")
CLAUSE_BREAK = re.compile(r"[;:]|\b(?:while|whereas|and|but)\b")
LOWER_CASE_WORD = re.compile(r" [a-z]{2,}\b")
FIGURE_CAPTION = re.compile(r"(?i)fig(?:ure|\.) ?\w+[:.]")
FROM_TO = re.compile(r"from \0 to \0|\0 (?:vs\.?|versus) \0")
STOP_NAMES = {
    "the",
    "and",
    "all",
    "our",
    "with",
    "for",
    "model",
    "method",
    "result",
    "no",
    "yes",
    "of",
    "in",
    "on",
    "to",
    "by",
}


@dataclass(frozen=True, eq=False)
class _Cell:
    grid: Grid
    entry: GridEntry
    names: tuple[frozenset[str], ...]  # what a sentence may call it, at each level
    value: float

    @cached_property
    def all_names(self) -> frozenset[str]:
        return frozenset().union(*self.names)

    @property
    def label(self) -> str:
        return f"{self.grid.rows[self.entry.row].name}, {self.grid.columns[self.entry.column].name}"


_Pairs = list[tuple[_Cell, _Cell]]


@dataclass
class _NamedGrid:
    grid: Grid
    cells: list[_Cell]
    levels: list[set[str]]  # all the names at each
    row_levels: int
    telling: list[bool]  # whether a level tells cells apart
    words: str  # of its caption and its labels, in lower case
    scales: set[str]


@dataclass(frozen=True)
class _Sentence:
    text: str
    names: set[str]
    rivals: set[str]  # the names that something is compared with
    tables: set[str]  # the numbers of those that its paragraph refers to
    is_overview: bool


def check_prose(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    own = _own_names(paper, grids)
    tables = [_table(grid, own) for grid in grids if grid.entries]
    vocabulary = {name for table in tables for level in table.levels for name in level}
    blocks = [table.grid.block for table in tables]
    sentences = defaultdict(list)
    for number in paper.numerals:
        is_measured = not number.naming and (number.figure.places > 0 or number.figure.unit in ("%", "dB"))
        if (
            is_measured
            and len(number.figure.text) < 30
            and abs(number.figure.places) < 30
            and paper.blocks[paper.block_at(number.start)].kind == "text"
        ):
            sentences[paper.sentence_at(number.start)].append(number)
    references: dict[int, set[str]] = {}
    for stretch, numbers in sentences.items():
        text, block = paper.text[stretch.start : stretch.end], paper.block_at(stretch.start)
        if (
            len(text) > MAX_SENTENCE
            or not _is_prose(text, len(numbers))
            or FIGURE_CAPTION.match(paper.blocks[block].text)
        ):
            continue
        if block not in references:
            references[block] = _references(paper.blocks[block].text)
        is_overview = bool(OVERVIEW.search(paper.headings[block])) or paper.blocks[block].page == 1
        rivals = {name for found in RIVALS.finditer(text) for name in _named(found[1], vocabulary)}
        sentence = _Sentence(
            text, _named(text, vocabulary), rivals, _references(text) or references[block], is_overview
        )
        first = min(max(bisect_left(blocks, block) - MAX_TABLES // 2, 0), max(len(tables) - MAX_TABLES, 0))
        scales = _scales(text)
        near = [
            one for one in tables[first : first + MAX_TABLES] if not scales or not one.scales or scales & one.scales
        ]
        gains = _gains(paper, stretch, numbers) if COMPARES.search(text) else []
        yield from _check_gains(paper, sentence, gains, numbers, near)
        quoted = [number for number in numbers if number not in gains and is_plain(number) and not number.approximate]
        yield from _check_quotes(paper, sentence, quoted, near) if sentence.names else ()


def _is_prose(text: str, count: int) -> bool:
    """And not the scores under a figure's pictures."""
    return len(LOWER_CASE_WORD.findall(text)) >= max(count / 2, 1 if text.endswith(".") else 3)


def _references(text: str) -> set[str]:
    return {number for found in TABLE_REFERENCE.findall(text) for number in re.findall(r"[A-Z]?\d+|[IVX]+", found)}


# Names


def _keys(text: str) -> list[str]:
    words = (
        SCALE.sub(lambda found: f" x{found[1] or found[2] or found[3]} ", unicodedata.normalize("NFKC", text))
        .lower()
        .replace("/", " ")
        .split()
    )
    return [key for word in words if (key := re.sub(r"['\u2019]s\b|[^\w+]|_", "", word))]


def _singular(key: str) -> str:
    return key.removesuffix("s") if len(key) > 3 else key


def _named(text: str, vocabulary: set[str]) -> set[str]:
    """The longest name wins, so that "Sharpnet small" does not also name Sharpnet."""
    keys, names, start = _keys(text), set(), 0
    while start < len(keys):
        joined = (
            _singular("".join(keys[start:stop]))
            for stop in range(start + 1, min(start + MAX_NAME_WORDS, len(keys)) + 1)
        )
        length, name = max(
            ((length, name) for length, name in enumerate(joined, 1) if name in vocabulary), default=(1, "")
        )
        names.add(name)
        start += length
    implied = {OURS: OURS_WORDS.search(text), "psnr": "dB" in text, "average": ON_AVERAGE.search(text)}
    return (names | {name for name, is_implied in implied.items() if is_implied}) - {""}


@lru_cache(maxsize=4096)
def _names_of(label: str) -> frozenset[str]:
    names = {
        _singular("".join(_keys(text)))
        for text in (label, ASIDE.sub(" ", label), OURS_LABEL.sub("", ASIDE.sub(" ", label)))
    }
    names = {"average" if name in ("avg", "ave") else "accuracy" if name == "acc" else name for name in names}
    names = {name for name in names if len(name) > 1 and not name.isdigit() and name not in STOP_NAMES}
    return frozenset(names | ({OURS} if OURS_LABEL.search(label) else set()))


def _own_names(paper: Paper, grids: list[Grid]) -> set[str]:
    """What the authors call their method: the label of a table that most often follows "our" or "proposed"."""
    labels = {
        name
        for grid in grids
        for label in (*grid.rows, *grid.columns)
        for part in label.parts
        for name in _names_of(part)
    }
    counts = Counter(name for word in COINED.findall(paper.text) for name in _names_of(word) & labels)
    return {name for name, _ in counts.most_common(1)}


def _table(grid: Grid, coined: set[str]) -> _NamedGrid:
    has_scales = any(CONDITION.fullmatch(word) for word in grid.corner.text.split())

    def names(part: str) -> frozenset[str]:
        own = _names_of(f"x{part}" if has_scales and part.isdigit() else part)
        return own | {OURS} if own & coined else own

    depth = max(len(label.parts) for label in grid.columns)
    rows = [tuple(map(names, label.parts)) for label in grid.rows]
    columns = [tuple(map(names, ("",) * (depth - len(label.parts)) + label.parts)) for label in grid.columns]
    entries = [
        entry for entry in grid.entries if len(entry.number.figure.text) < 30 and abs(entry.number.figure.places) < 30
    ]
    cells = [_Cell(grid, one, rows[one.row] + columns[one.column], float(one.number.figure.number)) for one in entries]
    by_level = [set(level) for labels in (rows, columns) for level in zip(*labels, strict=True)]
    levels = [{name for own in level for name in own} for level in by_level]
    words = " ".join([grid.caption, grid.corner.text, *(label.text for label in (*grid.rows, *grid.columns))]).lower()
    scales = _scales(" ".join([grid.caption, *(name for level in levels for name in level)]))
    return _NamedGrid(grid, cells, levels, len(rows[0]), [len(level) > 1 for level in by_level], words, scales)


def _scales(text: str) -> set[str]:
    return set(map("".join, SCALE.findall(text)))


def _is_other_setting(sentence: _Sentence, grid: Grid, tables: list[_NamedGrid]) -> bool:
    words = next(table.words for table in tables if table.grid is grid)
    is_foreign = any(word not in words for word in TABLE_SETTING.findall(sentence.text.lower()))
    return is_foreign or bool(OTHER_SETTING.search(sentence.text))


def _spoken_of(table: _NamedGrid, names: set[str]) -> tuple[list[int], list[_Cell]]:
    """The levels at which the sentence names something, and the cells that have one of its names at each."""
    levels = [index for index, level in enumerate(table.levels) if level & names]
    return levels, [
        cell for cell in table.cells if all(cell.names[level] & names for level in levels)
    ] if levels else []


# A cell that the text quotes


def _check_quotes(
    paper: Paper, sentence: _Sentence, numbers: list[Number], tables: list[_NamedGrid]
) -> Iterator[Relation]:
    spoken = [(table, *_spoken_of(table, sentence.names)) for table in tables] if numbers else []
    quoted = {
        number: [cell for _, _, cells in spoken for cell in cells if _rounds_to(cell, number)] for number in numbers
    }
    used = {cell for cells in quoted.values() for cell in cells}
    sure = [cell for table, levels, cells in spoken if _is_sure(sentence, table, levels, cells, used) for cell in cells]
    nearby = [cell for table in tables if any(one.grid is table.grid for one in used) for cell in table.cells]
    strays = [number for number, cells in quoted.items() if not cells and _significant(number) > 2]
    unmatched = sum(not any(_gives(cell, number) for cell in nearby) for number in strays) if sure else 0
    for number, equal in quoted.items():
        if _significant(number) < 3:
            continue
        if equal:
            yield Relation("text", True, (number, equal[0].entry.number), "{0} == {1}")
            continue
        if unmatched > min(MAX_UNMATCHED, len(used) + 1):
            continue
        candidates = _named_beside(paper, sentence, number, [cell for cell in sure if cell not in used])
        size = abs(float(number.figure.number))
        if sum(abs(abs(cell.value) - size) < 5 * NEAR * size for cell in candidates) > MAX_CANDIDATES:
            continue
        near = [cell for cell in candidates if _is_near(cell, number)]
        cell = min(near, key=lambda cell: abs(cell.value - float(number.figure.number)), default=None)
        if cell is None or _is_other_setting(sentence, cell.grid, tables):
            continue
        # It may be another cell of that table, of a small one, or of one that shares a label with the sentence.
        related = (
            one
            for table in tables
            for one in table.cells
            if table.grid is cell.grid
            or (len(table.cells) < MAX_ABLATION and _significant(number) > 3)
            or sentence.names & one.all_names
        )
        if not any(_gives(one, number) for one in related):
            against = digits(cell.entry.number)
            text = (
                f"{place(paper, number)}: the text says {digits(number)}, "
                f"but {table_name(cell.grid)} has {against} for {cell.label}."
            )
            yield Relation("text", False, (number, cell.entry.number), "{0} == {1}", (), against, text)


def _named_beside(paper: Paper, sentence: _Sentence, number: Number, cells: list[_Cell]) -> list[_Cell]:
    """Where a sentence speaks of many cells, those that the words round this number name best."""
    stretch = paper.sentence_at(number.start)
    words = paper.text[max(stretch.start, number.start - BEFORE) : min(stretch.end, number.end + AFTER)]
    names = sentence.names if "respectively" in sentence.text else _named(words, sentence.names) & sentence.names
    counts = {cell: sum(bool(own & names) for own in cell.names) for cell in cells}
    most = max(counts.values(), default=0)
    return [cell for cell, count in counts.items() if count == most > 0]


def _is_sure(sentence: _Sentence, table: _NamedGrid, levels: list[int], cells: list[_Cell], used: set[_Cell]) -> bool:
    """Whether the sentence speaks of this table, and not of a like result elsewhere."""
    is_cited = table.grid.number in sentence.tables
    is_quoted = any(cell.grid is table.grid for cell in used)
    if not levels or (sentence.tables and not is_cited and not is_quoted):
        return False
    telling = [level for level in levels if table.telling[level]]
    names_both_ways = levels[0] < table.row_levels <= levels[-1]
    tells_both_ways = bool(telling) and telling[0] < table.row_levels <= telling[-1]
    is_whole = tells_both_ways and len(telling) == sum(table.telling)
    if names_both_ways and (is_whole or is_cited or is_quoted or (tells_both_ways and sentence.is_overview)):
        return True
    return (is_quoted and (is_cited or len(used) > 1)) or (is_cited and len(cells) < 3)


def _significant(number: Number) -> int:
    return len(re.sub(r"\D", "", digits(number)).lstrip("0"))


def _rounds_to(cell: _Cell, number: Number) -> bool:
    other = cell.entry.number
    coarser = max(number, other, key=lambda one: -one.figure.places)
    is_alike = other.figure.unit in ("", number.figure.unit) or not number.figure.unit
    return (
        is_alike
        and abs(cell.value - float(number.figure.number)) <= 0.5000001 * 10.0**-coarser.figure.places
        and other.figure.places >= number.figure.places - 1
        and other.figure.places > 0
    )


def _gives(cell: _Cell, number: Number) -> bool:
    """Rounded or cut short, as a fraction or as a percentage."""
    size, digit = abs(float(number.figure.number)), 10.0**-number.figure.places
    return any(-0.51 * digit < abs(cell.value) * scale - size < 0.99 * digit for scale in (1, 0.01, 100))


def _is_near(cell: _Cell, number: Number) -> bool:
    other = cell.entry.number
    if (
        not is_plain(other)
        or other.figure.unit not in ("", number.figure.unit)
        or not 0 <= other.figure.places - number.figure.places <= 1
    ):
        return False
    if number.spread and not other.spread:
        return False
    ours, theirs = digits(number), digits(other)
    is_swapped = sorted(ours) == sorted(theirs) and sum(map(str.__ne__, ours, theirs)) == 2
    return is_swapped or abs(cell.value - float(number.figure.number)) <= NEAR * abs(cell.value)


# A gain that the text states


def _gains(paper: Paper, stretch: Stretch, numbers: list[Number]) -> list[Number]:
    text, gains = paper.text, list[Number]()
    for before, number in zip([None, *numbers], numbers, strict=False):
        is_listed = before in gains and before and LIST_JOINT.fullmatch(text, before.end, number.start)
        lead = text[max(stretch.start, number.start - 60) : number.start]
        is_decibels = number.figure.unit == "dB" and number.figure.places > 0 and number.figure.number < MIN_DECIBELS
        if (
            is_listed
            or (is_decibels and not BEFORE_NO_GAIN.search(lead))
            or BEFORE_GAIN.search(lead)
            or (AFTER_GAIN.match(text, number.end) and not lead.endswith(("of ", "to ")))
        ):
            gains.append(number)
    gains = [gain for gain in gains if not gain.spread and not RANGE.match(text, gain.end)]
    return [gain for gain in gains if gain.figure.unit in ("", "%", "dB", "pp")]


def _readings(gain: Number, one: Number, other: Number) -> Iterator[tuple[float, float, str]]:
    """What the gain between two numbers might mean: its size, how far their rounding may move it, and its formula."""
    sizes = [float(number.figure.number) for number in (one, other)]
    gap, slack = abs(sizes[0] - sizes[1]), sum(0.5000001 * 10.0**-number.figure.places for number in (one, other))
    yield gap, slack, "{0} == abs({1} - {2})"
    if gain.figure.unit != "dB":
        if max(sizes) <= 1:
            yield 100 * gap, 100 * slack, "{0} == 100 * abs({1} - {2})"
        for index, base in enumerate(sizes, 1):
            if base > slack and gain.figure.unit == "%":
                yield (
                    100 * gap / base,
                    100 * slack * (1 + gap / base) / base,
                    f"{{0}} == 100 * abs({{1}} - {{2}}) / {{{index}}}",
                )
            if gain.figure.unit == "%" and (rest := (1 if max(sizes) <= 1 else 100) - base) > slack:  # of the error
                yield 100 * gap / rest, 100 * slack / rest, ""


def _borne_out(gain: Number, one: Number, other: Number) -> Relation | None:
    stated = abs(float(gain.figure.number))
    for size, slack, formula in _readings(gain, one, other):
        if gain.figure.bound:
            if gain.figure.low <= size + slack and size - slack <= gain.figure.high:
                return Relation("gain", True, (gain, one, other), "")
        elif abs(size - stated) <= half_digit(gain) + slack:
            return Relation("gain", True, (gain, one, other), formula if gain.figure.number >= 0 else "")
        elif (gain.approximate and abs(size - stated) <= 0.25 * stated) or 0 <= size - stated < 1.99 * half_digit(gain):
            return Relation("gain", True, (gain, one, other), "")
    return None


def _within_sentence(paper: Paper, gain: Number, gains: list[Number], numbers: list[Number]) -> list[Relation]:
    """As in "by 3.3 points, from 71.2 to 74.5"."""
    others = [number for number in numbers if number not in gains and is_plain(number)]
    for one, other in combinations(others[:12], 2):
        if relation := _borne_out(gain, one, other):
            return [relation]
    if (
        len(gains) != 1
        or len(others) != 2
        or gain.figure.bound
        or others[0].figure.unit not in ("", others[1].figure.unit)
    ):
        return []
    one, other = others
    if CLAUSE_BREAK.search(paper.text, min(gain.end, other.end), max(gain.start, one.start)):
        return []
    if not FROM_TO.search(f"{paper.text[max(one.start - 5, 0) : one.start]}\0{paper.text[one.end : other.start]}\0"):
        return []
    return _failed_gain(paper, gain, one, other, f"{digits(one)} and {digits(other)}")


def _check_gains(
    paper: Paper, sentence: _Sentence, gains: list[Number], numbers: list[Number], tables: list[_NamedGrid]
) -> Iterator[Relation]:
    """Two cells that bear out one of a sentence's gains are not held against another."""
    sure, possible = _pairs(sentence, tables) if gains else ([], [])
    unexplained, taken = [], set()
    for gain in gains:
        if own := _within_sentence(paper, gain, gains, numbers):
            yield from own
            continue
        for one, other in (*sure, *possible):
            if relation := _borne_out(gain, one.entry.number, other.entry.number):
                if gain.figure.unit != "%":  # A percentage has so many readings that it may fit by chance.
                    taken.add((one, other))
                yield from [relation] if (one, other) in sure else []
                break
        else:
            unexplained.append(gain)
    for gain in unexplained:
        free = [pair for pair in sure if pair not in taken]
        if free and _is_other_setting(sentence, free[0][0].grid, tables):
            continue
        yield from _against_nearest(paper, sentence, gain, free)


def _pairs(sentence: _Sentence, tables: list[_NamedGrid]) -> tuple[_Pairs, _Pairs]:
    """The cells that a sentence surely compares, and those that it might."""
    sure: _Pairs = []
    possible: _Pairs = []
    for table in tables:
        is_cited = table.grid.number in sentence.tables
        comparisons = list(_comparisons(table, sentence))
        for named, unnamed, is_placed in [one for one in comparisons if one[0]] or comparisons:
            is_sure = (is_placed or (is_cited and len(named) == 1)) and (is_cited or not sentence.tables)
            (sure if is_sure else possible).extend(named)
            possible += unnamed
    return sure, possible


def _against_nearest(paper: Paper, sentence: _Sentence, gain: Number, sure: _Pairs) -> list[Relation]:
    sure = [pair for pair in sure if gain.figure.unit != "dB" or min(cell.value for cell in pair) > MIN_DECIBELS]
    if not sure or gain.figure.bound in ("<", "≤"):
        return []
    stated = abs(float(gain.figure.number))
    gaps = {pair: abs(pair[0].value - pair[1].value) for pair in sure}
    is_average = ON_AVERAGE.search(sentence.text) and not all("average" in one.all_names for one, _ in sure)
    may_be_average = (is_average or len(sure) > MAX_CANDIDATES) and len(sure) > 1
    if may_be_average and (gain.figure.unit == "%" or min(gaps.values()) <= stated <= max(gaps.values())):
        return []
    one, other = min(gaps, key=lambda pair: abs(gaps[pair] - stated))
    between = " and ".join(f"{digits(cell.entry.number)} ({cell.label})" for cell in (one, other))
    between = f"in {table_name(one.grid)}, {between}"
    are_methods = OURS in one.all_names - other.all_names or gaps[one, other] < stated  # Data sets differ by more.
    is_certain = len(sure) == 1 and gain.figure.unit == "dB" and are_methods
    return _failed_gain(paper, gain, one.entry.number, other.entry.number, between, is_certain=is_certain)


def _comparisons(table: _NamedGrid, sentence: _Sentence) -> Iterator[tuple[_Pairs, _Pairs, bool]]:
    """For each level that may be the one compared: the pairs of cells that the sentence names as rivals there, the
    others that it might mean, and whether it also names where they are compared."""
    levels = [index for index, level in enumerate(table.levels) if level & sentence.names and table.telling[index]]
    for level in levels:
        others = [other for other in levels if other != level]
        named: _Pairs = []
        unnamed: _Pairs = []
        for group in _rival_cells(table, sentence, level, others):
            own = [cell for cell in group if cell.names[level] & sentence.names]
            rivals = [cell for cell in own if cell.names[level] & sentence.rivals]
            subjects = [cell for cell in own if cell not in rivals]
            # "Our Sharpnet" is not also "Sharpnet+ (ours)".
            subjects = [cell for cell in subjects if cell.names[level] & sentence.names - {OURS}] or subjects
            rest = [cell for cell in group if cell not in own]
            if own and rest and not rivals and BEST_RIVAL.search(sentence.text):
                subjects = [cell for cell in own if OURS in cell.names[level]]
                is_high = own[0].value >= median(cell.value for cell in rest)
                rivals = [(max if is_high else min)(rest, key=attrgetter("value"))]
            named += product(subjects, rivals)
            unnamed += combinations(own, 2) if subjects and rivals else product(own, group)
        is_placed = any((other < table.row_levels) != (level < table.row_levels) for other in others)
        yield named, unnamed, is_placed


def _rival_cells(table: _NamedGrid, sentence: _Sentence, level: int, others: list[int]) -> list[list[_Cell]]:
    """Groups of cells that differ at `level`, and have one of the sentence's names at each of `others`."""
    is_down = level < table.row_levels
    fixed = [at for at in range(len(table.levels)) if at != level and not (is_down and _describes(table, at, level))]
    groups = defaultdict(list)
    for cell in table.cells:
        if all(cell.names[other] & sentence.names for other in others) and is_plain(cell.entry.number):
            line = cell.entry.column if is_down else (cell.entry.row, cell.entry.part)
            groups[line, *(cell.names[at] for at in fixed)].append(cell)
    return [group[:MAX_GROUP] for group in groups.values()]


def _describes(table: _NamedGrid, at: int, level: int) -> bool:
    """Whether a level only says more of each method, as its venue or its training set does."""
    if 2 * len(table.levels[at]) > len(table.grid.rows):
        return True
    if at >= table.row_levels:
        return False
    pairs = {(label.parts[level], label.parts[at]) for label in table.grid.rows}
    return len(pairs) == len(dict(pairs))


def _failed_gain(
    paper: Paper, gain: Number, one: Number, other: Number, between: str, *, is_certain: bool = False
) -> list[Relation]:
    stated = abs(float(gain.figure.number))
    size, _, formula = min(
        (reading for reading in _readings(gain, one, other) if reading[2]), key=lambda reading: abs(reading[0] - stated)
    )
    if not is_certain and not stated / 4 <= size <= 4 * stated:  # It is then more likely a gain in something else.
        return []
    against = f"{size:.{max(gain.figure.places, 1 if '100' in formula else one.figure.places)}f}"
    unit = "%" if "/" in formula else ""
    text = (
        f"{place(paper, gain)}: the text states a difference of {gain.hedge}{paper.printed(gain)}, "
        f"but {between} differ by {against}{unit}."
    )
    return [Relation("gain", False, (gain, one, other), formula, (), against, text)]
