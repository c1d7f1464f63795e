"""Finds cells that are marked as best or second best, and are not.

A table seldom says which cells compete. So each grouping is scored by how well it explains the marks, and the best is
taken. A mark fails only if no grouping that is nearly as good excuses it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.groupings import Grouping, groupings_of
from upscale_audit.papers.finders.relations import Relation, RelationKind, digits, place, placeholders, table_name
from upscale_audit.papers.finders.rounding import is_plain, may_be_equal
from upscale_audit.papers.reading.grids import Grid, GridEntry
from upscale_audit.papers.reading.paper import Paper

# A mark that is first among n cells is log(n) nats of evidence for a grouping. These costs are in nats too, and were
# tuned on real papers.
FAILURE_COST = 2.0  # for a mark that a rival beats
EXTRA_MARK_COST = 1.0  # for a second value with the same mark in one group
UNMARKED_GROUP_COST = 0.7
MIN_LEAD = 2.0  # of the best grouping over one that excuses a mark
MIN_LEAD_SHARE = 0.25  # the same, as a share of the best one's evidence
MAX_MARKED_SHARE = 0.6  # A style on more of a table's cells is its ordinary type.
MAX_RIVALS_AHEAD = 3  # A mark further down than that means something else, unless a caption says what it means.
MIN_VOTES = 2  # of the caption and of like groups, to settle a direction that a group's labels leave open
MIN_HELD = 4  # marks for each that fails, where no caption says that they mark the best
MIN_WINS = 8  # the same, in a row that is bold throughout
MIN_OUTSIDER_WINS = 2  # marks that a line which is never marked must beat, to be taken as a reference
MIN_OUTSIDER_SHARE = 1 / 3  # the same, as a share of the marks that it meets


@dataclass(frozen=True)
class _Mark:
    entry: GridEntry
    direction: int  # 1 if higher is better, −1 if lower is
    is_direction_stated: bool  # by the labels, or by like groups
    peers: list[GridEntry]  # the cells of its group with the same mark, best first; itself among them
    rivals: list[GridEntry]  # those that it claims to beat
    ahead: list[GridEntry]  # those of them that beat it, best first
    references: list[GridEntry]  # cells that beat it too, but do not compete


@dataclass(frozen=True)
class _Reading:
    """The marks of one style, under one grouping."""

    grouping: Grouping
    style: str
    best_style: str | None  # if `style` is read as second best
    marks: list[_Mark]
    evidence: float


def check_marks(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    captions = " ".join(grid.caption for grid in grids)
    for grid in grids:
        entries = [entry for entry in grid.entries if is_plain(entry.number)]
        for readings in _ranks(grid, entries):
            # A paper may explain its marks once, under another table.
            legend = grid.caption if roles.clauses_about(readings[0].style, grid.caption) else captions
            yield from _judge(paper, grid, readings, is_said=roles.says_best(readings[0].style, legend))


def _styles(grid: Grid, entries: list[GridEntry]) -> list[str]:
    """List the styles that may mark a rank. Two that always come together, as red and bold may, count as one."""
    cells = defaultdict(list)
    for entry in entries:
        for style in entry.emphasis:
            cells[style].append(entry.number)
    styles = [style for style in cells if len(cells[style]) <= MAX_MARKED_SHARE * len(entries)]
    styles = [style for style in styles if roles.may_rank(style, grid.caption)]
    styles.sort(key=lambda style: (-len(cells[style]), roles.says_best(style, grid.caption)))
    return list({tuple(cells[style]): style for style in styles}.values())


def _ranks(grid: Grid, entries: list[GridEntry]) -> Iterator[list[_Reading]]:
    """Yield the readings of the style that marks the best, then of the one that marks the second best, if any."""
    styles = _styles(grid, entries)[:3]
    groupings = list(groupings_of(grid, entries, styles)) if styles else []
    if not groupings:
        return
    firsts = {style: [_read(grid, one, style, None) for one in groupings] for style in styles}
    best = roles.style_of_best(styles, grid.caption) or max(styles, key=lambda style: _evidence(firsts[style]))
    yield firsts[best]
    seconds = [[_read(grid, one, style, best) for one in groupings] for style in styles if style != best]
    seconds = [readings for readings in seconds if _evidence(readings) >= _evidence(firsts[readings[0].style])]
    if seconds:  # Any other style marks third place, or something else.
        yield max(seconds, key=_evidence)


def _evidence(readings: list[_Reading]) -> float:
    return max(reading.evidence for reading in readings)


def _read(grid: Grid, grouping: Grouping, style: str, best_style: str | None) -> _Reading:
    contests = [group for group in grouping.groups if len(group) > 1]
    groups = [group for group in contests if any(style in entry.emphasis for entry in group)]
    evidence = -UNMARKED_GROUP_COST * (len(contests) - len(groups))
    labels = [_shared_labels(grid, group) for group in groups]
    leanings = [_leaning(group, best_style or style) for group in groups]
    named = [roles.direction_of(*own_labels) for own_labels in labels]
    unnamed = [(group, leaning) for group, leaning, own in zip(groups, leanings, named, strict=True) if not own]
    of_caption = roles.direction_of_table(grid.caption)
    marks: list[_Mark] = []
    for group, of_labels, voted in zip(groups, named, _voted_directions(labels, leanings), strict=True):
        neighbours = (leaning for other, leaning in unnamed if grouping.are_alike(group, other))
        stated = of_labels or _confirmed([of_caption, *neighbours])
        direction = stated or of_caption or voted
        own = _group_marks(group[::direction], style, best_style, direction, is_stated=bool(stated))
        own = _set_aside(own, grouping, grouping.references)
        evidence += _group_evidence(own)
        marks += own
    return _Reading(grouping, style, best_style, marks, evidence)


def _shared_labels(grid: Grid, group: list[GridEntry]) -> list[str]:
    """List the parts of a label that all of a group's cells have, such as their metric and their data set."""
    labels = [{*grid.rows[entry.row].parts, *grid.columns[entry.column].parts} for entry in group]
    return sorted(set.intersection(*labels) - {""})


def _voted_directions(labels: list[list[str]], leanings: list[int]) -> Iterator[int]:
    """Yield each group's direction: that of the groups with its labels if they agree, or its own, or the table's."""
    votes: Counter[str] = Counter()
    for own_labels, leaning in zip(labels, leanings, strict=True):
        votes.update(dict.fromkeys(own_labels, leaning))
    of_table = _agreed([sum(leanings)]) or 1
    for own_labels, leaning in zip(labels, leanings, strict=True):
        yield _agreed([votes[label] for label in own_labels]) or leaning or of_table


def _agreed(votes: list[int]) -> int:
    """Return 1 or −1 if some votes have that sign and none has the other, and otherwise 0."""
    return any(vote > 0 for vote in votes) - any(vote < 0 for vote in votes)


def _confirmed(votes: list[int]) -> int:
    """Return the direction that several votes agree on, or 0."""
    return _agreed(votes) if abs(sum(votes)) >= MIN_VOTES else 0


def _leaning(group: list[GridEntry], style: str) -> int:
    """Return 1 if the marks lie in the upper half of the group, and −1 if in the lower."""
    balance = 0
    for index, entry in enumerate(group):
        if style in entry.emphasis:
            balance += sum(lower.text != entry.text for lower in group[index + 1 :])
            balance -= sum(higher.text != entry.text for higher in group[:index])
    return _agreed([balance])


def _group_marks(
    ranked: list[GridEntry], style: str, best_style: str | None, direction: int, *, is_stated: bool
) -> list[_Mark]:
    """Find the marks in a group, which runs from its best cell to its worst."""
    leaders = [entry for entry in ranked if best_style in entry.emphasis]
    if best_style:  # A cell that ties with the best, or beats it, concerns only the mark of the best.
        behind = _behind(leaders[-1], ranked) if leaders else []
        ranked = [one for one in ranked if one not in leaders and (style in one.emphasis or one in behind)]
    peers = [entry for entry in ranked if style in entry.emphasis]
    rivals = [entry for entry in ranked if style not in entry.emphasis]
    marks = []
    for entry in peers:
        ahead = [rival for rival in _behind(entry, ranked[::-1]) if style not in rival.emphasis]
        marks.append(_Mark(entry, direction, is_stated, peers, rivals, ahead[::-1], []))
    return marks


def _behind(entry: GridEntry, ranked: list[GridEntry]) -> list[GridEntry]:
    """List the cells that come after the entry, and differ from it by more than rounding."""
    later = ranked[ranked.index(entry) + 1 :]
    return [other for other in later if not may_be_equal(entry.number, other.number)]


def _set_aside(marks: list[_Mark], grouping: Grouping, lines: set[int]) -> list[_Mark]:
    """Take the given lines out of each mark's rivals."""
    kept = []
    for mark in marks:
        rivals = [rival for rival in mark.rivals if grouping.line(rival) not in lines]
        ahead = [rival for rival in mark.ahead if grouping.line(rival) not in lines]
        references = [rival for rival in mark.ahead if grouping.line(rival) in lines]
        if rivals or references:
            kept.append(replace(mark, rivals=rivals, ahead=ahead, references=mark.references + references))
    return kept


def _group_evidence(marks: list[_Mark]) -> float:
    if not marks:
        return 0
    failed = _failures(marks)
    cost = FAILURE_COST * failed + EXTRA_MARK_COST * (_distinct_values(marks[0].peers) - 1)
    support = math.log(len(marks[0].rivals) + 1) if failed < len(marks) else 0
    return support - cost


def _failures(marks: list[_Mark]) -> int:
    return sum(bool(mark.ahead) for mark in marks)


def _distinct_values(entries: list[GridEntry]) -> int:
    return len({digits(entry.number) for entry in entries})


def _judge(paper: Paper, grid: Grid, readings: list[_Reading], *, is_said: bool) -> Iterator[Relation]:
    """Report the marks of the best reading. `is_said` is whether a caption says that they mark a rank."""
    readings = [reading for reading in readings if reading.marks]
    if not readings:
        return
    reading = max(readings, key=lambda reading: reading.evidence)
    marks = _set_aside(reading.marks, reading.grouping, _outsiders(grid, reading))
    if not _is_ranking(grid, reading, marks, is_said=is_said):
        return
    excused = _excused(reading, readings)
    asides = _aside(paper, grid, reading, marks)
    for mark in marks:
        if not mark.ahead or not (mark.entry in excused or _is_doubtful(mark, reading, is_said=is_said)):
            yield replace(_relation(paper, grid, reading, mark), aside=asides if mark.references else "")


def _outsiders(grid: Grid, reading: _Reading) -> set[int]:
    """Find the lines that are never marked and often beat the marks, or at all if the caption limits who competes."""
    line = reading.grouping.line
    wins = Counter(line(rival) for mark in reading.marks for rival in mark.ahead)
    meetings = Counter(line(rival) for mark in reading.marks for rival in mark.rivals)
    unmarked = set(wins) - reading.grouping.marked
    if roles.limits_rivals(reading.style, grid.caption):
        return unmarked
    return {one for one in unmarked if wins[one] >= max(MIN_OUTSIDER_WINS, MIN_OUTSIDER_SHARE * meetings[one])}


def _is_ranking(grid: Grid, reading: _Reading, marks: list[_Mark], *, is_said: bool) -> bool:
    """Return whether enough marks hold to show that they claim a rank."""
    failed = _failures(marks)
    held = len(marks) - failed
    if is_said:
        is_lone = len(marks) == 1 and roles.says_best(reading.style, grid.caption)
        return is_lone or held >= 2 * failed - 1
    if _fills_its_lines(grid, reading, marks):  # Authors often set their own row in bold, whatever its scores.
        return len(marks) >= max(MIN_WINS * failed, 2)
    return held >= max(MIN_HELD * failed, 2)


def _fills_its_lines(grid: Grid, reading: _Reading, marks: list[_Mark]) -> bool:
    line = reading.grouping.line
    lines = {line(mark.entry) for mark in marks}
    cells = [entry for entry in grid.entries if line(entry) in lines and is_plain(entry.number)]
    return all(reading.style in entry.emphasis for entry in cells)


def _excused(best: _Reading, readings: list[_Reading]) -> set[GridEntry]:
    """Find the marks that hold under another grouping that is nearly as good."""
    lead = max(MIN_LEAD, MIN_LEAD_SHARE * best.evidence)
    close = [other for other in readings if other is not best and other.evidence > best.evidence - lead]
    close = [other for other in close if other.grouping.is_down == best.grouping.is_down or other.evidence > 0]
    held = [mark for other in close for mark in other.marks if not mark.ahead]
    return {mark.entry for mark in held if may_be_equal(mark.peers[0].number, mark.entry.number)}


def _is_doubtful(mark: _Mark, reading: _Reading, *, is_said: bool) -> bool:
    """Return whether a beaten mark may mean something else."""
    if (len(mark.ahead) > MAX_RIVALS_AHEAD and not is_said) or _keeps_its_place(mark):
        return True
    return not reading.best_style and _suggests_other_direction(mark)


def _keeps_its_place(mark: _Mark) -> bool:
    """Where a style marks the best few, the first of them is still among those when one rival beats it."""
    return len(mark.ahead) <= _distinct_values(_behind(mark.entry, mark.peers))


def _suggests_other_direction(mark: _Mark) -> bool:
    """Unless the direction is stated, a best that most rivals beat shows that we have it wrong."""
    beaten = len(mark.rivals) - len(mark.ahead)
    return not mark.is_direction_stated and len(mark.ahead) > max(beaten, 1)


def _aside(paper: Paper, grid: Grid, reading: _Reading, marks: list[_Mark]) -> str:
    lines = sorted({reading.grouping.line(entry) for mark in marks for entry in mark.references})
    if not lines:
        return ""
    names = ", ".join(dict.fromkeys(reading.grouping.labels[line].name for line in lines))
    where = place(paper, marks[0].entry.number, table_name(grid))
    return f"{where}: left out of the ranking, as never marked but ahead of a marked cell: {names}."


def _relation(paper: Paper, grid: Grid, reading: _Reading, mark: _Mark) -> Relation:
    entry = mark.entry
    kind: RelationKind = "second" if reading.best_style else "best"
    rivals = [*mark.ahead, *(rival for rival in mark.rivals if rival not in mark.ahead)]
    numbers = (entry.number, *(rival.number for rival in rivals))
    comparison = ">= max" if mark.direction > 0 else "<= min"
    formula = f"{{0}} {comparison}({placeholders(1, len(rivals))})" if rivals else ""
    if not mark.ahead:
        return Relation(kind, True, numbers, formula)
    grouping, rival = reading.grouping, mark.ahead[0]
    method, rival_method = (grouping.labels[grouping.line(one)].name for one in (entry, rival))
    setting = grid.columns[entry.column].name if grouping.is_down else grid.rows[entry.row].name
    style = "underlined" if reading.style == "underline" else reading.style
    rank = "second best" if reading.best_style else "best"
    if _distinct_values(mark.peers) > 1:
        rank = "as one of the best"
    side = "below" if mark.direction > 0 else "above"
    text = (
        f"{place(paper, entry.number, table_name(grid), setting)}: the {style} {digits(entry.number)} of {method} "
        f"is marked {rank}, but is {side} the {digits(rival.number)} of {rival_method}."
    )
    return Relation(kind, False, numbers, formula, (), digits(rival.number), text)
