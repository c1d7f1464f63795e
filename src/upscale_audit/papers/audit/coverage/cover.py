"""Compares a ledger with its paper: every figure of the one, every number of the other, and what `check` finds."""

from collections import defaultdict

from upscale_audit.claims.rules.places import Claimed, Coverage, Excused, Found, Mark, Missing, Overruled, Phrase
from upscale_audit.claims.rules.schema import Claim, Excuse, Publication, toml_string
from upscale_audit.claims.rules.tables import PrintedTable
from upscale_audit.papers.audit.coverage.cells import (
    PlacedTable,
    in_running_text,
    place_by_values,
    place_table,
    tables_at,
)
from upscale_audit.papers.audit.coverage.findings import dismissal_of, paper_findings
from upscale_audit.papers.audit.coverage.phrases import Finder, Place
from upscale_audit.papers.audit.coverage.sections import Scope, Sections, joined
from upscale_audit.papers.audit.inferred import Subject, subject_of
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.reading.grids import grids_of
from upscale_audit.papers.reading.numbers import Number, parse_figure
from upscale_audit.papers.reading.paper import Paper, Stretch

BE_EXACT = 'Its position was inferred; to give it exactly, add at = "a few words {%s}" to the claim.'
UPDATE = "Run pytest --ledger-update."
NEARBY_BLOCKS = 1


def cover(publication: Publication, paper: Paper, file: str) -> Coverage:
    """Compare a publication's ledger with its paper, whose file is named `file`."""
    account = Account(publication, paper)
    relations = find_relations(paper, account.grids)
    remarks = list(dict.fromkeys(relation.aside for relation in relations if relation.aside))
    used = [dismissal_of(relation, publication.dismiss) for relation in relations]
    for dismissal in publication.dismiss:
        if dismissal not in used:
            remarks.append(f"No finding matches this [[dismiss]], so it can be deleted: {dismissal}")
    return Coverage(
        name=publication.name,
        source=publication.source.title,
        file=file,
        claimed=account.claimed,
        excused=account.excused,
        uncovered=account.uncovered,
        missing=account.missing,
        overruled=account.overruled,
        findings=paper_findings(relations, account.figures, publication.dismiss),
        remarks=remarks,
        claims=[claim.id for claim in publication.claim],
        paper=paper,
        marks=account.marks,
    )


def _how_to_overrule(name: str, read: str) -> str:
    return f"If the paper was misread, add misread = {{ {toml_string(name)} = {toml_string(read)} }} to the claim."


def _is(number: Number, excused: str) -> bool:
    """An excuse for 1 is none for 1%."""
    figure = parse_figure(excused)
    return number.agrees(figure) and bool(figure.unit) == bool(number.figure.unit)


class Account:
    """Which figure or excuse of a ledger accounts for each number of its paper."""

    def __init__(self, publication: Publication, paper: Paper) -> None:
        self.publication = publication
        self.grids = grids_of(paper)
        self._paper = paper
        self._finder = Finder(paper)
        self._sections = Sections(paper)
        self._claims = {claim.id: claim for claim in publication.claim}
        self._grid_at = {grid.block: grid for grid in self.grids}
        self._unread = {index for index, block in enumerate(paper.blocks) if block.kind == "unread"}

        self.claimed: list[Claimed] = []
        self.excused: list[Excused] = []
        self.uncovered: list[Found] = []
        self.missing: list[Missing] = []
        self.overruled: list[Overruled] = []
        self.marks: list[Mark] = []
        self.seen: set[Number] = set()  # the numbers that are claimed or excused
        self.figures: dict[Number, list[tuple[str, str]]] = defaultdict(list)  # claim and name, equal to it or not
        self.tables: dict[str, PlacedTable] = {}  # by claim
        self.lost: set[str] = set()  # the claims with an `at` that the paper does not have

        for claim in publication.claim:
            self._add_claim(claim)
        for excuse in publication.excuse:
            self._add_excuse(excuse)
        for claim in publication.claim:
            self._require_current_table(claim)
        self._add_uncovered()

    def unmarked(self, claim: Claim) -> list[Subject]:
        """Return the cells that the claim's inferred arithmetic takes as marked best, but the paper does not mark."""
        placed = self.tables.get(claim.id)
        if placed is None or placed.grid is None:
            return []
        plain = {entry.number for entry in placed.grid.entries if not entry.emphasis}
        subjects = [subject_of(line, claim, self._claims) for line in claim.inferred]
        marks = [subject for subject in subjects if subject and subject.is_mark and subject.claim == claim.id]
        return [mark for mark in marks if placed.cells.get(mark.name) in plain]

    def _require_current_table(self, claim: Claim) -> None:
        """Report new figures and moved marks: inferred arithmetic reads the whole table as it was drafted."""
        placed = self.tables.get(claim.id)
        if not claim.inferred or placed is None or placed.grid is None or claim.id in self.lost:
            return
        grid = placed.grid
        known = self.seen | self.figures.keys()
        new_rows = {entry.row: entry.number for entry in reversed(grid.entries) if entry.number not in known}
        for row, number in sorted(new_rows.items()):
            label = grid.rows[row].text
            message = f"{claim.id}: the paper's row “{label}” has figures that the ledger lacks. {UPDATE}"
            self._miss(claim.id, None, label, message, number)
        for mark in self.unmarked(claim):
            message = f"{claim.id}/{mark.name}: the ledger checks its mark, but the paper no longer marks it. {UPDATE}"
            self._miss(claim.id, mark.name, claim.figure(mark.name).text, message, placed.cells[mark.name])

    def describe(self, number: Number) -> dict[str, str]:
        paper = self._paper
        return {"text": paper.printed(number), "where": paper.where(number.start), "context": paper.around(number)}

    def _add_claim(self, claim: Claim) -> None:
        places = [place for phrase in claim.at for place in self._claim_places(claim, phrase)]
        exact = dict.fromkeys(pair for place in places for pair in place.figures)
        for name, number in exact:
            self._compare(claim, name, number, exact=True)
        self.marks += [Mark(place.stretch.start, place.stretch.end, "place", claim.id) for place in places]
        named = {name for name, _ in exact}
        if others := [name for name in claim.printed if name not in named]:
            self._infer(claim, others, places, {number for _, number in exact})
        if claim.table:
            self._table(claim, claim.table, places, named)
        if not claim.at and not claim.figures:
            sentence = self._sections.sentence(claim.statement, self._sections.scope(claim.section))
            self.marks += [Mark(sentence.start, sentence.end, "place", claim.id)] if sentence else []

    def _add_excuse(self, excuse: Excuse) -> None:
        numbers = [] if excuse.at else self._paper.numbers
        for phrase in excuse.at:
            places = self._finder.find(Phrase.parse(phrase))
            numbers += [number for place in places for number in self._paper.numbers_in(place.stretch)]
            if not excuse.numbers:
                self._unread -= {self._paper.block_at(place.stretch.start) for place in places}
            if not places:
                self._miss(None, None, phrase, f"The excuse “{excuse.reason}”: the paper does not have “{phrase}”.")
        if excuse.numbers:
            equal = {text: [one for one in numbers if _is(one, text)] for text in excuse.numbers}
            numbers = [number for found in equal.values() for number in found]
            for text in (text for text, found in equal.items() if not found):
                self._miss(None, None, text, f"The excuse “{excuse.reason}”: the paper does not have {text} there.")
        for number in numbers:
            if number not in self.seen and not number.naming:
                self.seen.add(number)
                self.excused.append(Excused(**self.describe(number), reason=excuse.reason))
                self.marks.append(Mark(number.start, number.end, "excused", note=excuse.reason))

    def _add_uncovered(self) -> None:
        """List the remaining numbers, and each part of the paper that was not read and that no excuse names."""
        paper = self._paper
        for index in sorted(self._unread):
            notice = paper.stretches[index]
            self.seen.update(paper.numbers_in(notice))
            self.uncovered.append(
                Found(text="a part", where=paper.where(notice.start), context=paper.blocks[index].text)
            )
            self.marks.append(Mark(notice.start, notice.end, "uncovered"))
        for number in paper.numbers:
            if not number.naming and number not in self.seen:
                self.uncovered.append(Found(**self.describe(number)))
                self.marks.append(Mark(number.start, number.end, "uncovered"))

    def _claim_places(self, claim: Claim, phrase: str) -> list[Place]:
        places = self._finder.find(Phrase.parse(phrase))
        if not places:
            self.lost.add(claim.id)
            message = f"{claim.id}: the paper does not have the words “{phrase}”. Correct the claim's `at`."
            self._miss(claim.id, None, phrase, message)
        return places

    def _scope(self, claim: Claim, places: list[Place]) -> Scope:
        if not places:
            return self._sections.scope(claim.section)
        tokens = (token for place in places for token in self._paper.tokens_in(place.stretch))
        return joined(self._paper.sentence_at(token.start) for token in tokens)

    def _infer(self, claim: Claim, names: list[str], places: list[Place], taken: set[Number]) -> None:
        texts = {name: claim.misread.get(name, claim.printed[name]) for name in names}
        wanted = {name: parse_figure(text) for name, text in texts.items() if text}
        found = self._sections.figures(claim.statement, wanted, self._scope(claim, places), taken)
        for name in names:
            self._compare(claim, name, found.get(name), exact=False)
        for sentence in dict.fromkeys(self._paper.sentence_at(number.start) for number in found.values()):
            self.marks.append(Mark(sentence.start, sentence.end, "place", claim.id))

    def _table(self, claim: Claim, table: PrintedTable, places: list[Place], named: set[str]) -> None:
        paper = self._paper
        if places:
            blocks = [block for place in places for block in tables_at(paper, place.stretch.start)]
            scope = [] if blocks else [Stretch(paper.sentence_at(places[0].stretch.start).start, len(paper.text))]
        else:
            scope = self._sections.scope(claim.section)
            blocks = self._sections.tables(table.figures.values(), scope)
        placed = place_table(table, claim.misread, [self._grid_at[block] for block in blocks])
        self.tables[claim.id] = placed
        placed.cells = placed.cells or in_running_text(table, scope, self._finder)
        if not placed.cells.keys() >= table.figures.keys():
            numbers = self._numbers_near(places, blocks)
            for row in place_by_values(table, placed, numbers):
                self._overrule(claim, None, row, None, claim.section)
        for name in (name for name in table.figures if name not in named):
            self._compare(claim, name, placed.cells.get(name), exact=True)
        for number in dict.fromkeys(placed.labels):
            self._claim(claim, None, number, exact=True)
        for written, label in placed.relabelled:
            message = f"{claim.id}: the ledger's table has the label “{written}”, but the paper has “{label.text}”."
            self._drift(claim, None, written, label.numbers[0], f"{message} {_how_to_overrule(written, label.text)}")
        if placed.grid is not None:
            stretch = paper.stretches[placed.grid.block]
            self.marks.append(Mark(stretch.end, stretch.end, "place", claim.id))
            for written, label in placed.reworded:
                self._overrule(claim, None, written, label.text, paper.where(stretch.start))

    def _numbers_near(self, places: list[Place], tables: list[int]) -> list[Number]:
        """A table that was not read as one lies in the blocks around its place."""
        paper, blocks = self._paper, set(tables)
        for block in (paper.block_at(place.stretch.start) for place in places):
            blocks.update(range(max(block - NEARBY_BLOCKS, 0), min(block + NEARBY_BLOCKS + 1, len(paper.blocks))))
        tokens = (token for block in sorted(blocks) for token in paper.tokens_in(paper.stretches[block]))
        return [token for token in tokens if isinstance(token, Number) and not token.naming]

    def _compare(self, claim: Claim, name: str, number: Number | None, *, exact: bool) -> None:
        text, misread = claim.figure(name).text, claim.misread.get(name)
        printed = parse_figure(text)
        opening, advice = f"{claim.id}/{name}: the ledger has {text}", "" if exact else " " + BE_EXACT % name
        if number is not None:
            self.figures[number].append((claim.id, name))
        if number is None and misread == "":
            self._overrule(claim, name, text, None, claim.section)
        elif number is None:
            message = f"{opening}, but no such figure was found in {claim.section}.{advice}"
            self._miss(claim.id, name, text, f"{message} {_how_to_overrule(name, '')}")
        elif number.agrees(printed) or (misread and number.agrees(parse_figure(misread))):
            is_overruled = number.figure.number != printed.number or not number.agrees(printed)
            self._claim(claim, name, number, exact=exact, note=text if is_overruled else "")
            if is_overruled:
                self._overrule(claim, name, text, number.spelling, self._paper.where(number.start))
            if printed.spread and number.spread:
                self.seen.add(number.spread)
                self.marks.append(Mark(number.spread.start, number.spread.end, "claimed", claim.id, name))
        else:
            found = self.describe(number)
            message = f"{opening}, but the paper has {found['text']} ({found['where']}: “{found['context']}”).{advice}"
            self._drift(claim, name, text, number, f"{message} {_how_to_overrule(name, number.spelling)}")

    def _claim(self, claim: Claim, name: str | None, number: Number, *, exact: bool, note: str = "") -> None:
        self.seen.add(number)
        self.claimed.append(Claimed(**self.describe(number), claim=claim.id, figure=name, exact=exact))
        self.marks.append(Mark(number.start, number.end, "claimed", claim.id, name, note))

    def _overrule(self, claim: Claim, name: str | None, text: str, read: str | None, where: str) -> None:
        self.overruled.append(Overruled(claim=claim.id, figure=name, text=text, paper=read, where=where))

    def _drift(self, claim: Claim, name: str | None, text: str, number: Number, message: str) -> None:
        """The paper's number stays uncovered, since no claim states it."""
        self._miss(claim.id, name, text, message, number)
        self.marks.append(Mark(number.start, (number.spread or number).end, "drifted", claim.id, name, text))

    def _miss(self, claim: str | None, name: str | None, text: str, message: str, number: Number | None = None) -> None:
        found = self.describe(number) if number else {}
        self.missing.append(
            Missing(
                claim=claim, figure=name, text=text, paper=found.get("text"), where=found.get("where"), message=message
            )
        )
