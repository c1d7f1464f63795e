"""A claim for each table and for each sentence with figures, with a phrase that finds it again."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from upscale_audit.claims.coverage.phrases import Finder
from upscale_audit.claims.papers.grids import Grid, grid_of
from upscale_audit.claims.papers.numbers import Number, Word
from upscale_audit.claims.papers.paper import Paper, Stretch
from upscale_audit.claims.rules.figures import FIGURE
from upscale_audit.claims.rules.places import Phrase
from upscale_audit.claims.rules.tables import MOST_CELLS

LEADS = (2, 4, 8)  # words before a figure; the first that tells the place from all others is taken
PHRASE_SYNTAX = re.compile(r"[{}@…]|\.{3,}")
MOST_FIGURES = 40  # of one claim in running text, such as a long listing


@dataclass(frozen=True)
class Draft:
    kind: str  # "s" for a sentence, or "table-"; its id goes on with a number
    section: str
    statement: str
    at: str
    printed: dict[str, str] = field(default_factory=dict)
    table: list[list[str]] = field(default_factory=list)


def draft_claims(paper: Paper) -> Iterator[Draft]:
    finder = Finder(paper)
    in_tables: set[Number] = set()
    for sentence in paper.sentences:
        block = paper.block_at(sentence.start)
        if paper.blocks[block].kind == "table" and sentence.start == paper.stretches[block].start:
            grid = grid_of(paper, block)
            if sum(map(bool, chain(*grid.cells))) > 1 and (len(grid.rows) + 1) * (len(grid.columns) + 1) <= MOST_CELLS:
                yield _table(finder, block, grid)
                in_tables |= {number for row in grid.cells for number in row if number}
                in_tables |= {number for label in (grid.corner, *grid.rows, *grid.columns) for number in label.numbers}
        tokens = paper.tokens_in(sentence)
        numbers = [one for one in tokens if isinstance(one, Number) and not one.naming and one not in in_tables]
        for first in range(0, len(numbers), MOST_FIGURES):
            own, rest = numbers[first : first + MOST_FIGURES], numbers[first + MOST_FIGURES :][:1]
            stretch = Stretch(own[0].start if first else sentence.start, rest[0].start if rest else sentence.end)
            yield _sentence(finder, stretch, own)


def _figure(paper: Paper, number: Number) -> str:
    return number.spelling


def _table(finder: Finder, block: int, grid: Grid) -> Draft:
    paper = finder.paper
    rows = [[grid.corner.text.replace("|", "") or "row", *(label.text for label in grid.columns)]]
    for label, numbers in zip(grid.rows, grid.cells, strict=True):
        rows.append([label.text, *(_figure(paper, number) if number else "" for number in numbers)])
    anchor = paper.stretches[paper.captions.get(block, block)]
    tokens = paper.token_range(anchor)
    at = _unique(finder, [[tokens[: 2 + lead]] for lead in LEADS], {})
    if block in paper.captions:
        first = paper.sentence_at(anchor.start)
        statement = _literal(paper.text[first.start : first.end])
    else:
        statement = f"The table that begins with {_literal(grid.rows[0].text)}."
    return Draft("table-", paper.where(paper.stretches[block].start), statement, at, table=rows)


def _sentence(finder: Finder, sentence: Stretch, numbers: list[Number]) -> Draft:
    paper = finder.paper
    names = dict(zip(numbers, _letters(), strict=False))
    statement, position = "", sentence.start
    for number, name in names.items():
        statement += f"{_literal(paper.text[position : number.start])}{{{name}}}"
        position = (number.spread or number).end
    statement += _literal(paper.text[position : sentence.end])
    tokens = paper.token_range(sentence)
    own = [index for index in tokens if paper.tokens[index] in names]
    choices = [_runs(own, lead, tokens) for lead in LEADS[:2]]
    choices += [[range(max(own[0] - lead, 0), min(own[-1] + 3, tokens.stop))] for lead in LEADS[1:]]
    printed = {name: _figure(paper, number) for number, name in names.items()}
    return Draft(
        "s", paper.where(sentence.start), " ".join(statement.split()), _unique(finder, choices, names), printed
    )


def _letters() -> Iterator[str]:
    seen: Counter[str] = Counter()
    while True:
        for letter in "abcdefghijklmnopqrstuvwxyz":
            seen[letter] += 1
            yield letter if seen[letter] == 1 else f"{letter}{seen[letter]}"


def _literal(text: str) -> str:
    """In a statement, braces would stand for a figure."""
    return text.replace("{", "(").replace("}", ")")


def _runs(own: list[int], lead: int, sentence: range) -> list[range]:
    """The tokens to quote: a few before each figure, and one after."""
    runs: list[range] = []
    for index in own:
        start = max(index - lead, sentence.start)
        stop = min(index + 1 + max(1, lead - (index - start)), sentence.stop)
        if runs and start <= runs[-1].stop + 1:
            start = runs.pop().start
        runs.append(range(start, stop))
    return runs


def _unique(finder: Finder, choices: list[list[range]], names: dict[Number, str]) -> str:
    """The first phrase that finds just this place. The last choice has no gap, so counting its matches serves."""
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
    """For text whose signs and digits run together, so that a quotation would be cut up otherwise."""
    tokens = (paper.tokens[index] for index in run)
    return " ".join(one.text if isinstance(one, Word) else "{" + names.get(one, "") + "};" for one in tokens)


def _quote(paper: Paper, run: range, names: dict[Number, str]) -> str:
    """Other numbers become {}, so that a change to one of them does not lose this place too."""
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
