"""Drafts a claim for each table and for each sentence that states a result, with a phrase that finds it again."""

import fnmatch
import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator

from upscale_audit.claims.rules.arithmetic.terms import Exactness
from upscale_audit.claims.rules.figures import FIGURE, Figure
from upscale_audit.claims.rules.places import Phrase
from upscale_audit.claims.rules.schema import SPREAD
from upscale_audit.claims.rules.tables import PrintedTable, cell_name
from upscale_audit.papers.audit.coverage.phrases import Finder
from upscale_audit.papers.audit.drafting.draft import Draft
from upscale_audit.papers.audit.drafting.wording import exactness_in_text, exactness_under, states_a_result
from upscale_audit.papers.audit.inferred import Home, expression_of
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import Relation
from upscale_audit.papers.reading.grids import Grid, grids_of
from upscale_audit.papers.reading.numbers import BOUND_AFTER, Number, Word
from upscale_audit.papers.reading.paper import Paper, Stretch

LEADS = (2, 4, 8)  # words before a figure; the fewest that make the phrase unique are used
PHRASE_SYNTAX = re.compile(r"[{}@…]|\.{3,}")
MAX_FIGURES = 40  # of one claim in running text, such as a long listing


def draft_claims(paper: Paper, name: str) -> list[Draft]:
    """Draft claims whose ids start with `name`."""
    grids = grids_of(paper)
    return Drafter(paper, name).drafts(grids, find_relations(paper, grids), besides=())


class Drafter:
    def __init__(self, paper: Paper, name: str) -> None:
        self._paper, self._name, self._finder = paper, name, Finder(paper)
        self._made: Counter[str] = Counter()
        self._homes: dict[Number, Home] = {}
        self._settled: dict[Number, Exactness] = {}  # by the relations
        self._has_numbered_tables = False

    def drafts(self, grids: list[Grid], relations: list[Relation], besides: Collection[Number]) -> list[Draft]:
        """Draft the tables and sentences in the paper's order, without the numbers in `besides`."""
        paper = self._paper
        self._settled = _exactness_in(relations)
        self._has_numbered_tables = any(grid.number for grid in grids)
        waiting = {grid.block: grid for grid in grids if not all(one.number in besides for one in grid.entries)}
        drafts = []
        drafted_tables = set()
        for sentence in paper.sentences:
            block = paper.block_at(sentence.start)
            if block in waiting and (table := self._table(waiting.pop(block))):
                drafts.append(table)
                drafted_tables.add(block)
            numbers = self._unclaimed(sentence, besides)
            wanted = self._wanted(sentence, numbers, in_table=block in drafted_tables)
            drafts += self._sentences(sentence, wanted)
        self._add_arithmetic(drafts, relations)
        return drafts

    def _unclaimed(self, sentence: Stretch, besides: Collection[Number]) -> list[Number]:
        numbers = [token for token in self._paper.tokens_in(sentence) if isinstance(token, Number)]
        return [number for number in numbers if number not in self._homes and number not in besides]

    def phrase(self, number: Number, key: str) -> str:
        """Return an `at` that finds one number, as the figure `key`."""
        return self._phrase(self._paper.sentence_at(number.start), {number: key})

    def table_phrase(self, grid: Grid) -> str:
        """Return an `at` for a table: the first words of its caption, or of the table if it has none."""
        paper = self._paper
        anchor = paper.stretches[paper.captions.get(grid.block, grid.block)]
        tokens = paper.token_range(anchor)
        return _unique(self._finder, [[tokens[: 2 + lead]] for lead in LEADS], {})

    def _add_arithmetic(self, drafts: list[Draft], relations: list[Relation]) -> None:
        """Write each relation under `inferred` where possible, and each finding as a comment."""
        by_id = {draft.id: draft for draft in drafts}
        claims = {draft.id: draft.claim() for draft in drafts}
        for relation in relations:
            home = self._homes.get(relation.numbers[0])
            if home is None:
                continue
            draft = by_id[home.claim]
            if relation.text:
                draft.notes.append(relation.text)
            expression = expression_of(relation, self._homes, claims)
            if expression and expression not in draft.inferred:
                draft.inferred.append(expression)

    def _wanted(self, sentence: Stretch, numbers: list[Number], *, in_table: bool) -> list[Number]:
        checked = [number for number in numbers if number in self._settled]
        if in_table:  # A label may hold the count that its column's shares are of.
            return checked
        numbers = [number for number in numbers if not number.naming or number in checked]
        return numbers if checked or (numbers and states_a_result(self._paper, sentence, numbers)) else []

    def _id(self, kind: str) -> str:
        self._made[kind] += 1
        return f"{self._name}.{kind}{self._made[kind]}"

    def _table_id(self, grid: Grid) -> str:
        """Name a table by the paper's number for it. Tables with no number, or a repeated one, are counted."""
        number = grid.number.lower() if grid.number else None
        if number is None:
            return self._id("unnumbered-" if self._has_numbered_tables else "table-")
        return self._id(f"table-{number}-").removesuffix("-1")

    def _table(self, grid: Grid) -> Draft | None:
        rows = _written_rows(grid)
        cells = _labels_by_number(grid)
        if len(cells) < 2 or not _fits_a_ledger(rows):
            return None
        section = self._paper.where(self._paper.stretches[grid.block].start)
        draft = Draft(self._table_id(grid), section, self._table_statement(grid), self.table_phrase(grid), table=rows)
        exactness = {}
        for number, (row, column) in cells.items():
            name = cell_name(row, column)
            self._add_home(number, draft, name, (row, column))
            if _is_bare_whole(number.spelling):
                exactness[name] = self._settled.get(number) or exactness_under(column)
        columns = rows[0][1:]
        draft.counts = _by_column(exactness, "exact", columns)
        draft.rounded = _by_column(exactness, "rounded", columns)
        return draft

    def _table_statement(self, grid: Grid) -> str:
        paper = self._paper
        if grid.block not in paper.captions:
            return f"The table that begins with {_literal(grid.rows[0].text)}."
        caption = paper.stretches[paper.captions[grid.block]]
        first = paper.sentence_at(caption.start)
        return _literal(paper.text[first.start : first.end])

    def _sentences(self, sentence: Stretch, numbers: list[Number]) -> Iterator[Draft]:
        for first in range(0, len(numbers), MAX_FIGURES):
            own, rest = numbers[first : first + MAX_FIGURES], numbers[first + MAX_FIGURES :][:1]
            stretch = Stretch(own[0].start if first else sentence.start, rest[0].start if rest else sentence.end)
            yield self._sentence(stretch, own)

    def _sentence(self, sentence: Stretch, numbers: list[Number]) -> Draft:
        paper = self._paper
        names = dict(zip(numbers, _letters(), strict=False))
        statement = _statement(paper, sentence, names)
        draft = Draft(self._id("s"), paper.where(sentence.start), statement, self._phrase(sentence, names))
        for number, name in names.items():
            draft.printed[name] = f"about {number.figure}" if _is_rounder(number) else number.spelling
            self._add_home(number, draft, name)
            if _is_bare_whole(draft.printed[name]):
                exactness = self._settled.get(number) or exactness_in_text(paper, number, numbers)
                if exactness == "exact":
                    draft.counts.append(name)
                elif exactness == "rounded":
                    draft.rounded.append(name)
        return draft

    def _add_home(self, number: Number, draft: Draft, name: str, cell: tuple[str, str] | None = None) -> None:
        self._homes[number] = Home(draft.id, name, cell)
        if number.spread:
            self._homes[number.spread] = Home(draft.id, name + SPREAD, cell)
        if number.doubt:
            draft.notes.append(f"Check {name} against the paper: {number.doubt}.")
            draft.ambiguous.append(name)

    def _phrase(self, sentence: Stretch, names: dict[Number, str]) -> str:
        tokens = self._paper.token_range(sentence)
        own = [index for index in tokens if self._paper.tokens[index] in names]
        choices = [_runs(own, lead, tokens) for lead in LEADS[:2]]
        choices += [[range(max(own[0] - lead, 0), min(own[-1] + 3, tokens.stop))] for lead in LEADS[1:]]
        return _unique(self._finder, choices, names)


def _exactness_in(relations: list[Relation]) -> dict[Number, Exactness]:
    """Return whether `check` took each number as a count or as rounded."""
    checks = [relation for relation in relations if relation.formula]
    rounded: dict[Number, Exactness] = {number: "rounded" for relation in checks for number in relation.numbers}
    exact: dict[Number, Exactness] = {number: "exact" for relation in checks for number in relation.counts}
    return rounded | exact


def _written_rows(grid: Grid) -> list[list[str]]:
    corner = grid.corner.text.replace("|", "") or "row"
    rows = [[corner, *(label.text for label in grid.columns)]]
    for label, numbers in zip(grid.rows, grid.cells, strict=True):
        cells = [number.spelling if number else "" for number in numbers]
        rows.append([label.text, *cells])
    return rows


def _labels_by_number(grid: Grid) -> dict[Number, tuple[str, str]]:
    labels = {}
    for row, numbers in zip(grid.rows, grid.cells, strict=True):
        for column, number in zip(grid.columns, numbers, strict=True):
            if number:
                labels[number] = (row.text, column.text)
    return labels


def _fits_a_ledger(rows: list[list[str]]) -> bool:
    try:
        PrintedTable.parse(rows)
    except ValueError:  # It is too large, or two cells would have one name.
        return False
    return True


def _is_bare_whole(text: str) -> bool:
    figure = Figure.parse(text)
    return figure.is_whole and not figure.unit


def _is_rounder(number: Number) -> bool:
    """Whether a hedge makes the number less precise, as in "about 1,200"."""
    return number.approximate and Figure.parse(number.spelling).places < number.figure.places


def _by_column(exactness: dict[str, Exactness], wanted: Exactness, columns: list[str]) -> list[str]:
    """List the cells with that exactness, with a glob for each column in which all the whole numbers have it."""
    names = {name: name for name in exactness if exactness[name] == wanted}
    for column in columns if names else ():
        pattern = f"*/{glob.escape(column)}"
        matching = fnmatch.filter(exactness, pattern)
        if len(matching) > 1 and all(name in names for name in matching):
            names |= dict.fromkeys(matching, pattern)
    return list(dict.fromkeys(names.values()))


def _statement(paper: Paper, sentence: Stretch, names: dict[Number, str]) -> str:
    """Write the sentence with {name} for each figure, which also replaces its hedge, such as "less than"."""
    statement, position = "", sentence.start
    for number, name in names.items():
        hedge = number.hedge if number.figure.bound or _is_rounder(number) else ""
        statement += f"{_literal(paper.text[position : max(number.start - len(hedge), position)])}{{{name}}}"
        position = (number.spread or number).end
        if number.figure.bound and (words := BOUND_AFTER.match(paper.text, position)):
            position = words.end()
    return " ".join((statement + _literal(paper.text[position : sentence.end])).split())


def _letters() -> Iterator[str]:
    seen: Counter[str] = Counter()
    while True:
        for letter in "abcdefghijklmnopqrstuvwxyz":
            seen[letter] += 1
            yield letter if seen[letter] == 1 else f"{letter}{seen[letter]}"


def _literal(text: str) -> str:
    """Replace braces, which would stand for a figure in a statement."""
    return text.replace("{", "(").replace("}", ")")


def _runs(own: list[int], lead: int, sentence: range) -> list[range]:
    """Return the tokens to quote: a few before each figure, and one after."""
    runs: list[range] = []
    for index in own:
        start = max(index - lead, sentence.start)
        stop = min(index + 1 + max(1, lead - (index - start)), sentence.stop)
        if runs and start <= runs[-1].stop + 1:
            start = runs.pop().start
        runs.append(range(start, stop))
    return runs


def _unique(finder: Finder, choices: list[list[range]], names: dict[Number, str]) -> str:
    """Return the first phrase that matches only here, or else the last one with the number of its match."""
    paper, figures = finder.paper, [(name, number) for number, name in names.items()]

    def finds_it(text: str, runs: list[range]) -> bool:
        phrase = Phrase.parse(text)
        rank, count = finder.rank(phrase, runs[0].start)
        return rank > 0 and (count == 1 or bool(phrase.only)) and finder.find(phrase)[0].figures == figures

    def counted(text: str, runs: list[range]) -> str:
        rank, count = finder.rank(Phrase.parse(text), runs[0].start)
        return f"{text} @{rank}" if rank and count > 1 else text

    for runs in choices:
        text = " ... ".join(_quote(paper, run, names) for run in runs)
        if finds_it(text, runs):
            return text
    text = counted(text, runs)
    return text if finds_it(text, runs) else counted(_spell_out(paper, runs[0], names), runs)


def _spell_out(paper: Paper, run: range, names: dict[Number, str]) -> str:
    """Write a phrase token by token, for text that would be split differently if it were quoted."""
    tokens = (paper.tokens[index] for index in run)
    return " ".join(one.text if isinstance(one, Word) else "{" + names.get(one, "") + "};" for one in tokens)


def _quote(paper: Paper, run: range, names: dict[Number, str]) -> str:
    """Quote the tokens, with {} for other numbers so that the phrase still matches when they change."""
    pieces, position = [], paper.tokens[run[0]].start
    for token in (paper.tokens[index] for index in run):
        between = PHRASE_SYNTAX.sub(" ", paper.text[position : token.start])
        position = token.end if isinstance(token, Word) else (token.spread or token).end
        text = paper.text[token.start : position]
        if isinstance(token, Number) and (parts := FIGURE.fullmatch(text)):
            # Its unit stays, or the next word might be taken for one. A bound may have been all that parted the two.
            unit = re.sub(r"^(?=\w)", " ", parts["unit"] or "")
            between = between.rstrip("<>") + " " if parts["bound"] else between
            text = "{" + names.get(token, "") + "}" + unit
        pieces += [between, text]
    return " ".join("".join(pieces).split())
