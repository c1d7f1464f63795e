"""Finds stated gains that do not follow from the two numbers that they compare."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, combinations, product

from upscale_audit.claims.rules.figures import Span
from upscale_audit.papers.finders.names import OURS, NamedCell, NamedGrid, Sentence, names_in
from upscale_audit.papers.finders.relations import Relation, digits, place, table_name
from upscale_audit.papers.finders.roles import is_interval_end
from upscale_audit.papers.finders.rounding import MAX_DIGITS, value
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

MAX_PAIRS = 3  # A sentence that may mean more pairs of cells may mean their average.
MAX_FACTOR = 2  # A gain that is further from the difference is more likely a gain in something else.
MAX_DECIBELS = 5  # A smaller number of dB is a gain, and a larger one is a score.
GAIN_NOUN = r"(?:gains?|improvements?|margins?|increases?|boost|advantage|lead|gap|drop|decrease|reduction)"
COMPARES = re.compile(rf"(?i)outperform|surpass|exceed|improv|beat|better|higher|lower|worse|reduc|\b{GAIN_NOUN}s?\b")
BEFORE_GAIN = re.compile(
    rf"(?i)(?:\bby|\b{GAIN_NOUN}(?: \w+){{0,3}}? (?:of|is|are|was|reaches))(?: an? \w+ of)?"
    r"(?: (?:about|around|nearly|almost|roughly|approximately|over|more than|at least|only))? [~\u223c≈]?$"
)
AFTER_GAIN = re.compile(rf"(?i)(?: [\w-]+)?? (?:higher|better|lower|worse|{GAIN_NOUN})\b")
LIST_JOINT = re.compile(r",? (?:and )?| ?/ ?")
FROM_TO = re.compile(r"from \0 to \0|\0 (?:vs\.?|versus) \0")
CLAUSE_BREAK = re.compile(r"[;:]|\b(?:while|whereas|and|but)\b")
BEST_RIVAL = re.compile(r"(?i)second[- ]best|runner-up|(?:best|strongest) (?:baseline|compet)")
RIVALS = re.compile(
    r"(?i)\b(?:than|over|against|compar\w+ (?:to|with)|(?:outperform|surpass|exceed|beat)\w*"
    r"|improve[sd]? (?:up)?on|leads)"
    r" (?=(.{1,80}?)(?: (?:by|on|in|at|for|with|our|we|the proposed)\b|[;:]|\.?$|, (?:the|it|\S+ [a-z]+s)\b))"
)

Pair = tuple[NamedCell, NamedCell]


def stated_gains(paper: Paper, sentence: Stretch, numbers: list[Number]) -> list[Number]:
    if not COMPARES.search(paper.text, sentence.start, sentence.end):
        return []
    gains: list[Number] = []
    for number in numbers:
        is_listed = gains and LIST_JOINT.fullmatch(paper.text, gains[-1].end, number.start)
        if is_listed or _reads_as_gain(paper, sentence, number):
            gains.append(number)
    return [gain for gain in gains if _is_one_difference(paper, gain)]


def _reads_as_gain(paper: Paper, sentence: Stretch, number: Number) -> bool:
    before = paper.text[sentence.start : number.start]
    if BEFORE_GAIN.search(before) or (number.figure.unit == "dB" and value(number) < MAX_DECIBELS):
        return True
    return bool(AFTER_GAIN.match(paper.text, number.end)) and not before.endswith(("of ", "to "))


def _is_one_difference(paper: Paper, gain: Number) -> bool:
    has_usual_unit = gain.figure.unit in ("", "%", "dB", "pp") and len(gain.figure.text) < MAX_DIGITS
    return has_usual_unit and not gain.spread and not gain.approximate and not is_interval_end(paper, gain)


def check_gains(
    paper: Paper, sentence: Sentence, gains: list[Number], others: list[Number], tables: list[NamedGrid]
) -> Iterator[Relation]:
    """Check each gain against the sentence's other numbers, or else against the cells that it compares."""
    if len(gains) == 1 and len(others) == 2 and _is_from_to(paper, gains[0], *others):
        between = " and ".join(map(digits, others))
        yield from _first_support(gains[0], [others]) or _failure(paper, gains[0], (others[0], others[1]), between)
        return
    named, possible = _pairs(sentence, tables) if gains else ([], [])
    candidates = [*map(_numbers, named), *combinations(others[:12], 2)]
    supported = {gain: _first_support(gain, candidates) for gain in gains}
    yield from chain(*supported.values())
    # Two cells that explain one gain are not held against another, but a percentage may fit by chance.
    used = {own[0].numbers[1:] for gain, own in supported.items() if own and gain.figure.unit != "%"}
    unused = [pair for pair in named if _numbers(pair) not in used]
    for gain in gains:
        failures = [] if supported[gain] else _against_nearest(paper, sentence, gain, unused)
        yield from (failure for failure in failures if not _first_support(gain, map(_numbers, possible)))


def _numbers(pair: Pair) -> tuple[Number, Number]:
    return pair[0].number, pair[1].number


def _is_from_to(paper: Paper, gain: Number, first: Number, second: Number) -> bool:
    """Return whether the sentence reads like "by 3.3 points, from 71.2 to 74.5"."""
    if CLAUSE_BREAK.search(paper.text, min(gain.end, second.end), max(gain.start, first.start)):
        return False
    lead = paper.text[max(first.start - 5, 0) : first.start]
    return bool(FROM_TO.search(f"{lead}\0{paper.text[first.end : second.start]}\0"))


def _meanings(gain: Number, one: Number, other: Number) -> Iterator[tuple[Span, str]]:
    """Yield what a gain between two numbers might mean, as an interval and a formula."""
    low, high = sorted((one.figure, other.figure), key=lambda figure: figure.number)
    gap = high - low
    yield gap, "abs({1} - {2})"
    if gain.figure.unit != "dB" and high.number <= 1:
        yield 100 * gap, "100 * abs({1} - {2})"
    for index, base in enumerate((one.figure, other.figure), 1):
        if gain.figure.unit == "%" and base.low > 0:
            yield 100 * gap / base, f"100 * abs({{1}} - {{2}}) / {{{index}}}"
            error = (1 if high.number <= 1 else 100) - base
            if error.low > 0:
                yield 100 * gap / error, ""


def _first_support(gain: Number, pairs: Iterable[Sequence[Number]]) -> list[Relation]:
    """Return the relation of the first pair that gives the gain, or none."""
    stated = gain.figure * -1 if gain.figure.number < 0 else gain.figure
    cut_short = stated + gain.figure.half_digit
    for one, other in pairs:
        for size, formula in _meanings(gain, one, other):
            if size.meets(stated) or size.meets(cut_short):
                is_exact = formula and size.meets(gain.figure) and not gain.figure.bound
                return [Relation("gain", True, (gain, one, other), f"{{0}} == {formula}" if is_exact else "")]
    return []


def _pairs(sentence: Sentence, tables: list[NamedGrid]) -> tuple[list[Pair], list[Pair]]:
    """List the pairs of cells that a sentence names as rivals in a known setting, and the others that it might mean."""
    named: list[Pair] = []
    possible: list[Pair] = []
    for table in tables:
        levels = sorted(table.varying.intersection(sentence.levels_in(table)))
        is_meant = _is_about(sentence, table, levels)
        methods = [level for level in levels if OURS in table.levels[level]]
        for level in methods or levels:
            for group in _rival_groups(sentence, table, level, levels):
                own = [cell for cell in group if cell.names[level] & sentence.names]
                pairs = _named_pairs(sentence, own, group, level)
                (named if is_meant else possible).extend(pairs)
                possible += combinations(own, 2) if pairs else product(own, group)
    return named, possible


def _is_about(sentence: Sentence, table: NamedGrid, levels: list[int]) -> bool:
    is_named = table.grid.number in sentence.cited if sentence.cited else table.has_row_and_column(levels)
    return is_named and not sentence.is_about_other_setting(table)


def _rival_groups(sentence: Sentence, table: NamedGrid, level: int, levels: list[int]) -> list[list[NamedCell]]:
    """Group the cells that differ at `level`, and have one of the sentence's names at the other levels."""
    depth = table.row_levels if level < table.row_levels else len(table.levels)
    fixed = [other for other in range(depth) if other != level]
    groups = defaultdict(list)
    for cell in sentence.cells_in(table, [other for other in levels if other != level]):
        line = cell.entry.column if level < table.row_levels else (cell.entry.row, cell.entry.part)
        groups[line, *(cell.names[other] for other in fixed)].append(cell)
    return list(groups.values())


def _named_pairs(sentence: Sentence, own: list[NamedCell], group: list[NamedCell], level: int) -> list[Pair]:
    """Pair each subject with each rival. `own` holds the cells of the group that the sentence names."""
    rival_names = names_in(" ; ".join(RIVALS.findall(sentence.text)), sentence.names)
    rivals = [cell for cell in own if cell.names[level] & rival_names]
    subjects = [cell for cell in own if cell not in rivals]
    # "Our Sharpnet" does not also mean "Sharpnet+ (ours)".
    subjects = [cell for cell in subjects if cell.names[level] & sentence.names - {OURS}] or subjects
    rest = [cell for cell in group if cell not in subjects]
    if subjects and rest and not rivals and BEST_RIVAL.search(sentence.text):
        rivals = [min(rest, key=lambda cell: abs(value(cell.number) - value(subjects[0].number)))]
    return list(product(subjects, rivals))


def _is_definite(sentence: Sentence, gain: Number, pairs: list[Pair]) -> bool:
    """Return whether the gain must be that of one of the pairs. A percentage has several meanings, so it needs one."""
    most = 1 if gain.figure.unit == "%" else MAX_PAIRS
    are_averages = all(any("average" in names for names in cell.names) for cell, _ in pairs)
    return 0 < len(pairs) <= most and (are_averages or "average" not in sentence.names)


def _against_nearest(paper: Paper, sentence: Sentence, gain: Number, pairs: list[Pair]) -> Iterator[Relation]:
    pairs = [pair for pair in pairs if gain.figure.unit != "dB" or value(pair[0].number) > MAX_DECIBELS]
    if not _is_definite(sentence, gain, pairs):
        return
    stated = abs(gain.figure.number)
    one, other = min(pairs, key=lambda pair: abs(abs(value(pair[0].number) - value(pair[1].number)) - stated))
    cells = " and ".join(f"{digits(cell.number)} ({cell.label})" for cell in (one, other))
    is_certain = len(pairs) == 1 and gain.figure.unit == "dB"
    yield from _failure(paper, gain, (one.number, other.number), f"in {table_name(one.grid)}, {cells}", is_certain)


def _failure(
    paper: Paper, gain: Number, pair: tuple[Number, Number], between: str, is_certain: bool = False
) -> Iterator[Relation]:
    stated = abs(gain.figure.number)
    sizes = {formula: Fraction(size.low + size.high) / 2 for size, formula in _meanings(gain, *pair) if formula}
    formula = min(sizes, key=lambda formula: abs(sizes[formula] - stated))
    if is_certain or stated / MAX_FACTOR <= sizes[formula] <= stated * MAX_FACTOR:
        places = max(gain.figure.places, 1 if "100" in formula else pair[0].figure.places)
        against = f"{float(sizes[formula]):.{places}f}"
        text = (
            f"{place(paper, gain)}: the text states a difference of {gain.hedge}{paper.printed(gain)}, "
            f"but {between} differ by {against}{'%' if '/' in formula else ''}."
        )
        yield Relation("gain", False, (gain, *pair), f"{{0}} == {formula}", (), against, text)
