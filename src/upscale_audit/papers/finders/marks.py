"""Cells marked as best or second best that are not.

A table seldom says which cells compete. So each way to group them is tried, down the columns and along the rows, and
the one that best explains the marks is taken. A mark fails only if no grouping that is nearly as good excuses it.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from operator import attrgetter

from upscale_audit.papers.finders.relations import (
    Relation,
    digits,
    half_digit,
    holes,
    is_plain,
    place,
    table_name,
    value,
)
from upscale_audit.papers.reading.grids import Grid, GridEntry, Label
from upscale_audit.papers.reading.paper import Paper

# In nats, like the evidence that a mark gives by being first among so many.
FAILURE_COST, EXTRA_MARK_COST, UNMARKED_GROUP_COST = 2.0, 1.0, 0.7
ODD_DIRECTION_COST = 1.5  # for each metric that nothing says is better low, in a table where most are better high
MIN_LEAD, MIN_LEAD_SHARE = 2.0, 0.25  # of a grouping over another that excuses a mark
MIN_SOLE_WINNERS = 8  # marks, for each that shares its mark with a better cell
MIN_WINS = 8  # marks, for each that fails, in a row that is bold throughout with no word of why
MAX_SPLITS = 6  # rules that are each tried as the only one that matters
MAX_RIVALS_AHEAD = 3  # A mark further down than that means something else.
HIGHER = re.compile(
    r"(?i:psnr|ssim|accuracy|\bacc\b|\bf-?1\b|\bauc\b|bleu|rouge|recall|precision|ndcg|\bm?iou\b|\bdice\b|\bfps\b)|\bm?AP\b"
)
LOWER = re.compile(
    r"(?i:error|\berr\b|lpips|dists|niqe|\bfid\b|\br?mse\b|\bmae\b|\bwer\b|perplexity|\bppl\b|param|flops|\bmacs\b"
    r"|multi?-?adds|\btime\b|runtime|latency|memory)"
)
NO_RIVAL = re.compile(
    r"(?i:oracle|upper.?bound|ground.?truth|\bhumans?\b|teacher|\bimp(?:rov\w*|v)?\b|\bgains?\b|\bdiff|p-value|\bstd\b)|^[Δ∆]"
)
INPUT = re.compile(r"(?i)(?:bicubic|bilinear|nearest|input|noisy|LR|LQ)\b")
VARIANT = re.compile(r"(?i)(.*?\w) ?(?:[+⁺†‡*\u2217]+|\(?(?:\+ ?|w/ ?)?(?:self-)?ensemble\)?)")
ASIDE = re.compile(r"(?i) ?(?:\[\d+\]|\(ours\))")
SUMMARY = re.compile(r"(?i)\b(?:average|avg|ave|mean|total|overall)\b")
STYLE_WORDS = {"bold": r"bold|highlight", "underline": r"underlin", "italic": r"italic"}
SAYS_BEST = re.compile(r"(?i)\b(?:best|highest|lowest|top|better|winn\w+|first|1st|second)\b")
SAYS_OTHER = re.compile(
    r"(?i)signific|\bp ?[<≤]|default|baseline|worst|degrad|decreas|\bdrop|third|within|loading"
    r"|our (?:own )?(?:method|model)s? (?:is|are)"
)
SAYS_EXCEPT = re.compile(r"(?i)\b(?:exclud\w+|except|apart from|other than)\b")
CLAUSE_END = re.compile(r"[.;] ")


@dataclass(frozen=True)
class _Mark:
    entry: GridEntry
    style: str
    rank: int  # 1 for best, 2 for second best
    direction: int  # 1 if higher is better, −1 if lower is
    rivals: list[GridEntry]  # those that it claims to beat
    ahead: list[GridEntry]  # those of them that beat it, best first
    leader: GridEntry  # the best cell with the same mark


@dataclass(frozen=True)
class _Reading:
    """The marks under one grouping."""

    is_down: bool  # Cells compete down a column, and not along a row.
    marks: list[_Mark]
    evidence: float


def check_marks(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    captions = " ".join(grid.caption for grid in grids)
    for grid in grids:
        entries = [entry for entry in grid.entries if is_plain(entry.number)]
        if styles := _styles(grid, entries):
            yield from _check_table(paper, grid, _ranked(grid, entries), styles[:3], captions)


def _styles(grid: Grid, entries: list[GridEntry]) -> list[str]:
    """Those that may mark a rank, the commonest first. Two that always come together, as red and bold may, are one."""
    cells = defaultdict(list)
    for entry in entries:
        for style in entry.emphasis:
            cells[style].append(entry.number)
    styles = [style for style in cells if len(cells[style]) <= 0.6 * len(entries) and _may_rank(style, grid)]
    styles.sort(key=lambda style: (-len(cells[style]), _is_said_best(style, grid.caption)))
    return list({tuple(cells[style]): style for style in styles}.values())


def _ranked(grid: Grid, entries: list[GridEntry]) -> list[GridEntry]:
    """Many tables leave out of the ranking a winner's self-ensemble, such as "Sharpnet+", and the plain resize."""
    for labels, line in ((grid.rows, attrgetter("row")), (grid.columns, attrgetter("column"))):
        names = [{ASIDE.sub("", part) for part in label.parts} for label in labels]
        marked = {name for entry in entries if entry.emphasis for name in names[line(entry)]}
        unmarked = set().union(*names) - marked
        left_out = {name for name in unmarked if (found := VARIANT.fullmatch(name)) and found[1] in marked}
        inputs = set(filter(INPUT.match, unmarked))
        if sum(not inputs.isdisjoint(own) for own in names) < len(names) / 3:  # Two cells alone show no ranking.
            left_out |= inputs
        entries = [entry for entry in entries if left_out.isdisjoint(names[line(entry)])]
    return entries


@lru_cache(maxsize=64)
def _clauses(style: str, text: str) -> list[str]:
    return [
        clause for clause in CLAUSE_END.split(text) if re.search(STYLE_WORDS.get(style, rf"\b{style}\b"), clause, re.I)
    ]


def _is_said_best(style: str, text: str) -> bool:
    return any(SAYS_BEST.search(clause) for clause in _clauses(style, text))


def _may_rank(style: str, grid: Grid) -> bool:
    clauses = _clauses(style, grid.caption)
    if _is_said_best(style, grid.caption):
        return not any(re.search(r"(?i)signific|worst", clause) for clause in clauses)
    return style != "italic" and not any(SAYS_OTHER.search(clause) for clause in clauses)


def _check_table(
    paper: Paper, grid: Grid, entries: list[GridEntry], styles: list[str], captions: str
) -> Iterator[Relation]:
    groupings = list(_groupings(grid, entries))
    # Each style may mark the best. One that comes after it, rank for rank, marks the second best.
    firsts = {style: [_read(grid, *grouping, style, None) for grouping in groupings] for style in styles}
    best = max(styles, key=lambda style: _best_evidence(firsts[style]))
    yield from _judged(paper, grid, entries, firsts[best], captions)
    for style in styles:
        if style != best:
            seconds = [_read(grid, *grouping, style, best) for grouping in groupings]
            is_second = _best_evidence(seconds) >= _best_evidence(firsts[style])
            if is_second:
                yield from _judged(paper, grid, entries, seconds, captions)


def _best_evidence(readings: list[_Reading]) -> float:
    return max((reading.evidence for reading in readings), default=0)


def _groupings(grid: Grid, entries: list[GridEntry]) -> Iterator[tuple[bool, list[list[GridEntry]]]]:
    """Each way that cells might compete: whether it is down the columns, and its groups."""
    marked = {entry.row for entry in entries if entry.emphasis}
    rows, columns = ([_competes(label) for label in labels] for labels in (grid.rows, grid.columns))
    down = [entry for entry in entries if rows[entry.row]]
    for classes in _distinct(_row_classes(grid, marked)):
        yield True, _grouped(down, [(one.column, classes[one.row], one.number.figure.unit == "%") for one in down])
    # Along a row, only like figures compete: the same part of their cells, with as many decimals as a rule.
    shapes = Counter((entry.column, (entry.part, entry.number.figure.places)) for entry in entries)
    usual = {column: shape for (column, shape), _ in reversed(shapes.most_common())}
    by_name = _classes([label.parts for label in grid.columns])
    along = [entry for entry in entries if columns[entry.column]]
    for classes in _distinct([[(name, usual.get(at)) for at, name in enumerate(names)] for names in by_name]):
        yield False, _grouped(along, [(one.row, classes[one.column]) for one in along])


def _competes(label: Label) -> bool:
    name = next((part for part in reversed(label.parts) if part), "")
    return not NO_RIVAL.search(name) and not SUMMARY.fullmatch(name.rstrip(".:"))


def _classes(labels: list[tuple[str, ...]]) -> list[list[Hashable]]:
    """All in one class, and then by each level of the labels, and by each two."""
    depth = max(map(len, labels), default=0)
    padded = [("",) * (depth - len(parts)) + parts for parts in labels]
    choices = [levels for count in range(3) for levels in combinations(range(depth), count)]
    return [[tuple(parts[level] for level in levels) for parts in padded] for levels in choices]


def _row_classes(grid: Grid, marked: set[int]) -> list[list[Hashable]]:
    count, starts = len(grid.rows), [block.start for block in grid.row_blocks]
    by_name = _classes([label.parts for label in grid.rows])
    # A rule often parts only the authors' rows from their rivals above, and a repeated name starts a list again.
    after_marks = [block.stop for block in grid.row_blocks if marked.intersection(block)]
    restarts = [index for index, label in enumerate(grid.rows) if label.parts[-1] == grid.rows[0].parts[-1]]
    cuts = [starts, after_marks, starts[::2], restarts, *([start] for start in starts[1:MAX_SPLITS])]
    cuts += [[at for at in range(1, count) if names[at] != names[at - 1]] for names in by_name]
    if all(len(set(names)) in (1, count) for names in by_name):  # as with each baseline and its variant below it
        cuts += [list(range(0, count, size)) for size in (2, 3) if all(start % size == 0 for start in starts)]
    runs = [_numbered(cut, count) for cut in cuts]
    crossed: list[list[Hashable]] = [list(zip(run, names, strict=True)) for run in runs[:2] for names in by_name]
    return [*by_name, *crossed, *runs]


def _numbered(starts: list[int], count: int) -> list[Hashable]:
    return [bisect_right(starts, index) for index in range(count)]


def _distinct(partitions: list[list[Hashable]]) -> list[tuple[int, ...]]:
    """Each once, and none that leaves every line alone."""
    canonical = []
    for classes in partitions:
        first: dict[Hashable, int] = {}
        canonical.append(tuple(first.setdefault(name, len(first)) for name in classes))
    return [classes for classes in dict.fromkeys(canonical) if len(set(classes)) < len(classes)]


def _grouped(entries: list[GridEntry], keys: list[Hashable]) -> list[list[GridEntry]]:
    """Each from its highest value down."""
    groups = defaultdict(list)
    for entry, key in zip(entries, keys, strict=True):
        groups[key].append(entry)
    return [sorted(group, key=lambda entry: -value(entry.number)) for group in groups.values()]


def _read(grid: Grid, is_down: bool, groups: list[list[GridEntry]], style: str, best: str | None) -> _Reading:
    """`best` is the style of the best cells, if `style` is tried as that of the second best."""
    marked = [group for group in groups if any(style in entry.emphasis for entry in group)]
    metrics = [_metric(grid, group, is_down=is_down) for group in marked]
    leaning: Counter[str] = Counter()
    for group, (metric, _) in zip(marked, metrics, strict=True):
        ranks = [index for index, entry in enumerate(group) if (best or style) in entry.emphasis]
        lean = sum(len(group) - 1 - 2 * index for index in ranks)
        leaning[metric] += (lean > 0) - (lean < 0)
    marks: list[_Mark] = []
    evidence = -UNMARKED_GROUP_COST * sum(len(group) > 1 for group in groups) + UNMARKED_GROUP_COST * len(marked)
    for group, (metric, stated) in zip(marked, metrics, strict=True):
        # Of two cells, either may be the better, so there only the caption tells.
        stated = stated or (_direction_of_all(grid.caption) if len(group) == 2 else 0)
        direction = stated or (1 if (leaning[metric] or leaning.total()) >= 0 else -1)
        own = list(_marks(group[::direction], style, best, direction))
        marks += own
        failed = sum(bool(mark.ahead) for mark in own)
        evidence -= FAILURE_COST * failed + EXTRA_MARK_COST * max(
            len({mark.entry.number.figure.number for mark in own}) - 1, 0
        )
        if own and failed < len(own):
            evidence += math.log(len(own[0].rivals) + 1)
    odd = {metric for metric, stated in metrics if not stated and leaning[metric] * (leaning.total() or 1) < 0}
    evidence -= ODD_DIRECTION_COST * len(odd)
    return _Reading(is_down, marks, evidence)


def _direction_of_all(caption: str) -> int:
    """If the caption names a single metric."""
    title = CLAUSE_END.split(caption)[0]
    return 0 if re.search(r" and |[,/]", title) else _direction(title)


def _metric(grid: Grid, group: list[GridEntry], *, is_down: bool) -> tuple[str, int]:
    """A name for what a group measures, and the direction that its labels state, or 0."""
    first = group[0]
    rows = set(grid.rows[first.row].parts).intersection(*(grid.rows[one.row].parts for one in group))
    columns = set(grid.columns[first.column].parts).intersection(*(grid.columns[one.column].parts for one in group))
    stated = _direction(" ".join(sorted(rows | columns)))
    if is_down:
        return " ".join(grid.columns[first.column].parts[-1:]), stated
    return f"{first.part} {first.number.figure.places} {sorted(columns)} {grid.rows[first.row].parts[-1]}", stated


@lru_cache(maxsize=1024)
def _direction(name: str) -> int:
    arrows = ("↑" in name) - ("↓" in name)
    return arrows or bool(HIGHER.search(name)) - bool(LOWER.search(name))


def _marks(ranked: list[GridEntry], style: str, best: str | None, direction: int) -> Iterator[_Mark]:
    leaders = [entry for entry in ranked if best in entry.emphasis]
    rivals = [entry for entry in ranked if style not in entry.emphasis and best not in entry.emphasis]
    if best:  # A cell that ties with the best, or beats it, is a matter for the best's mark.
        rivals = [entry for entry in rivals if leaders and _beats(leaders[-1], entry, direction)]
    own = [entry for entry in ranked if style in entry.emphasis and best not in entry.emphasis]
    for entry in own if rivals else ():
        ahead = [rival for rival in rivals[: MAX_RIVALS_AHEAD + 1] if _beats(rival, entry, direction)]
        yield _Mark(entry, style, 2 if best else 1, direction, rivals, ahead, own[0])


def _beats(one: GridEntry, other: GridEntry, direction: int) -> bool:
    halves = half_digit(one.number), half_digit(other.number)
    return direction * (value(one.number) - value(other.number)) > (
        halves[0] if halves[0] == halves[1] else sum(halves)
    )


def _judged(
    paper: Paper, grid: Grid, entries: list[GridEntry], readings: list[_Reading], captions: str
) -> Iterator[Relation]:
    readings = [reading for reading in readings if reading.marks]
    if not readings:
        return
    reading = max(readings, key=lambda reading: reading.evidence)
    style = reading.marks[0].style
    marks = _without_outsiders(reading, entries)
    is_said = _is_said_best(style, grid.caption) or (
        not _clauses(style, grid.caption) and _is_said_best(style, captions)
    )
    marks = _with_one_best(marks) if is_said and marks else marks
    failed = sum(bool(mark.ahead) for mark in marks)
    held = len(marks) - failed
    is_lone = len(marks) == 1 and _is_said_best(style, grid.caption)
    is_trusted = is_lone or held >= (2 * failed - 1 if is_said else max(4 * failed, 2))
    if not is_trusted or (not is_said and _is_one_whole_line(marks, entries, is_down=reading.is_down)):
        return
    lead = max(MIN_LEAD, MIN_LEAD_SHARE * reading.evidence)
    close = [other for other in readings if other is not reading and other.evidence > reading.evidence - lead]
    excused = {
        mark.entry.number
        for other in close
        if other.is_down == reading.is_down or other.evidence > 0
        for mark in other.marks
        if not mark.ahead and not _beats(mark.leader, mark.entry, mark.direction)
    }
    for mark in marks:
        is_unsure = mark.entry.number in excused or len(mark.ahead) > MAX_RIVALS_AHEAD or _has_exceptions(style, grid)
        if not (mark.ahead and is_unsure):
            yield _relation(paper, grid, mark, is_down=reading.is_down)


def _with_one_best(marks: list[_Mark]) -> list[_Mark]:
    """Some tables mark all that come close. But where second place has a mark of its own, two cannot be best."""
    has_second = {mark.entry.number for mark in marks if any(rival.emphasis for rival in mark.rivals)}
    lesser = [
        mark
        for mark in marks
        if mark.entry.number not in has_second and _beats(mark.leader, mark.entry, mark.direction)
    ]
    if marks[0].rank > 1 or len(has_second) < MIN_SOLE_WINNERS * len(lesser):
        return marks
    return [
        replace(mark, rivals=[mark.leader, *mark.rivals], ahead=[mark.leader])
        if mark in lesser and not mark.ahead
        else mark
        for mark in marks
    ]


def _has_exceptions(style: str, grid: Grid) -> bool:
    return any(SAYS_EXCEPT.search(clause) for clause in _clauses(style, grid.caption))


def _without_outsiders(reading: _Reading, entries: list[GridEntry]) -> list[_Mark]:
    """A line that is never marked, and beats the marks as often as not, is only there for reference."""
    line = attrgetter("row" if reading.is_down else "column")
    wins = Counter(line(rival) for mark in reading.marks for rival in mark.ahead)
    meetings = Counter(line(rival) for mark in reading.marks for rival in mark.rivals)
    marked = {line(entry) for entry in entries if entry.emphasis}
    outside = {one for one, count in wins.items() if one not in marked and count > 1 and 3 * count >= meetings[one]}
    marks = []
    for mark in reading.marks:
        rivals, ahead = ([one for one in group if line(one) not in outside] for group in (mark.rivals, mark.ahead))
        marks += [replace(mark, rivals=rivals, ahead=ahead)] if rivals else []
    return marks


def _is_one_whole_line(marks: list[_Mark], entries: list[GridEntry], *, is_down: bool) -> bool:
    """Authors often set their own rows in bold, whatever the scores. One that nearly always wins is read as a claim."""
    line = attrgetter("row" if is_down else "column")
    lines = {line(mark.entry) for mark in marks}
    is_whole = all(marks[0].style in entry.emphasis for entry in entries if line(entry) in lines)
    return is_whole and MIN_WINS * sum(bool(mark.ahead) for mark in marks) > len(marks)


def _relation(paper: Paper, grid: Grid, mark: _Mark, *, is_down: bool) -> Relation:
    entry = mark.entry
    numbers = (
        entry.number,
        *(rival.number for rival in [*mark.ahead, *(one for one in mark.rivals if one not in mark.ahead)]),
    )
    formula = f"{{0}} {'>= max' if mark.direction > 0 else '<= min'}({holes(1, len(mark.rivals))})"
    if not mark.ahead:
        return Relation("best" if mark.rank == 1 else "second", True, numbers, formula)
    rival = mark.ahead[0]
    labels = grid.rows[entry.row].name, grid.columns[entry.column].name
    rival_name = grid.rows[rival.row].name if is_down else grid.columns[rival.column].name
    style = "underlined" if mark.style == "underline" else mark.style
    text = (
        f"{place(paper, entry.number, table_name(grid), labels[is_down])}: the {style} {digits(entry.number)} "
        f"of {labels[not is_down]} is marked {'best' if mark.rank == 1 else 'second best'}, "
        f"but is {'below' if mark.direction > 0 else 'above'} the {digits(rival.number)} of {rival_name}."
    )
    return Relation("best" if mark.rank == 1 else "second", False, numbers, formula, (), digits(rival.number), text)
