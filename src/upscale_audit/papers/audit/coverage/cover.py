"""Compares a ledger with its paper: every figure of the one, every number of the other, and what `check` finds."""

from collections import defaultdict
from collections.abc import Collection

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
UPDATE = "If the paper was revised, run pytest --ledger-update."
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


def _is_excused_by(number: Number, excused: str) -> bool:
    """Compare with the unit, so that an excuse for 1 does not cover 1%."""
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
        """Report new figures and moved marks, since a drafted claim stands for the whole table."""
        placed = self.tables.get(claim.id)
        if not claim.is_drafted or placed is None or placed.grid is None or claim.id in self.lost:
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
        for place in places:
            self._mark_place(claim, place.stretch)
        named = {name for name, _ in exact}
        self._infer_positions(claim, places, exact)
        if claim.table:
            self._table(claim, claim.table, places, named)
        if not claim.at and not claim.figures:
            sentence = self._sections.sentence(claim.statement, self._sections.scope(claim.section))
            if sentence:
                self._mark_place(claim, sentence)

    def _mark_place(self, claim: Claim, stretch: Stretch) -> None:
        self.marks.append(Mark(stretch.start, stretch.end, "place", claim.id))

    def _add_excuse(self, excuse: Excuse) -> None:
        numbers = self._numbers_at(excuse) if excuse.at else self._paper.numbers
        if excuse.numbers:
            numbers = self._numbers_listed(excuse, numbers)
        for number in numbers:
            if number not in self.seen and not number.naming:
                self.seen.add(number)
                self.excused.append(Excused(**self.describe(number), reason=excuse.reason))
                self.marks.append(Mark(number.start, number.end, "excused", note=excuse.reason))

    def _numbers_at(self, excuse: Excuse) -> list[Number]:
        """Return the numbers inside the excuse's phrases. With no `numbers`, it also excuses an unread part there."""
        numbers = []
        for phrase in excuse.at:
            places = self._finder.find(Phrase.parse(phrase))
            if not places:
                self._miss(None, None, phrase, f"The excuse “{excuse.reason}”: the paper does not have “{phrase}”.")
            for place in places:
                numbers += self._paper.numbers_in(place.stretch)
                if not excuse.numbers:
                    self._unread.discard(self._paper.block_at(place.stretch.start))
        return numbers

    def _numbers_listed(self, excuse: Excuse, candidates: list[Number]) -> list[Number]:
        numbers = []
        for text in dict.fromkeys(excuse.numbers):
            equal = [number for number in candidates if _is_excused_by(number, text)]
            if not equal:
                self._miss(None, None, text, f"The excuse “{excuse.reason}”: the paper does not have {text} there.")
            numbers += equal
        return numbers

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

    def _infer_positions(self, claim: Claim, places: list[Place], exact: Collection[tuple[str, Number]]) -> None:
        """Find and compare the printed figures that no `at` phrase names."""
        named = {name for name, _ in exact}
        texts = {name: claim.misread.get(name, text) for name, text in claim.printed.items() if name not in named}
        if not texts:
            return
        wanted = {name: parse_figure(text) for name, text in texts.items() if text}
        taken = {number for _, number in exact}
        found = self._sections.figures(claim.statement, wanted, self._scope(claim, places), taken)
        for name in texts:
            self._compare(claim, name, found.get(name), exact=False)
        for sentence in dict.fromkeys(self._paper.sentence_at(number.start) for number in found.values()):
            self._mark_place(claim, sentence)

    def _table(self, claim: Claim, table: PrintedTable, places: list[Place], named: set[str]) -> None:
        placed = self._place_table(claim, table, places)
        self.tables[claim.id] = placed
        for name in table.figures:
            if name not in named:
                self._compare(claim, name, placed.cells.get(name), exact=True)
        for number in dict.fromkeys(placed.labels):
            self._claim(claim, None, number, exact=True)
        for written, label in placed.relabelled:
            message = f"{claim.id}: the ledger's table has the label “{written}”, but the paper has “{label.text}”."
            self._drift(claim, None, written, label.numbers[0], f"{message} {_how_to_overrule(written, label.text)}")
        if placed.grid is not None:
            stretch = self._paper.stretches[placed.grid.block]
            self._mark_place(claim, Stretch(stretch.end, stretch.end))
            for written, label in placed.reworded:
                self._overrule(claim, None, written, label.text, self._paper.where(stretch.start))

    def _place_table(self, claim: Claim, table: PrintedTable, places: list[Place]) -> PlacedTable:
        """Find the cells by their labels, or else in running text, or else by their values."""
        paper = self._paper
        if places:
            blocks = [block for place in places for block in tables_at(paper, place.stretch.start)]
            start = paper.sentence_at(places[0].stretch.start).start
            scope = [] if blocks else [Stretch(start, len(paper.text))]
        else:
            scope = self._sections.scope(claim.section)
            blocks = self._sections.tables(table.figures.values(), scope)
        placed = place_table(table, claim.misread, [self._grid_at[block] for block in blocks])
        if not placed.cells:
            placed.cells = in_running_text(table, scope, self._finder)
        if table.figures.keys() - placed.cells.keys():
            numbers = self._numbers_near(places, blocks)
            for row in place_by_values(table, placed, numbers):
                self._overrule(claim, None, row, None, claim.section)
        return placed

    def _numbers_near(self, places: list[Place], tables: list[int]) -> list[Number]:
        """Return the numbers in the tables, and in the blocks around each place, where an unrecognised table lies."""
        paper, blocks = self._paper, set(tables)
        for block in (paper.block_at(place.stretch.start) for place in places):
            blocks.update(range(max(block - NEARBY_BLOCKS, 0), min(block + NEARBY_BLOCKS + 1, len(paper.blocks))))
        tokens = (token for block in sorted(blocks) for token in paper.tokens_in(paper.stretches[block]))
        return [token for token in tokens if isinstance(token, Number) and not token.naming]

    def _compare(self, claim: Claim, name: str, number: Number | None, *, exact: bool) -> None:
        """Compare a figure of the ledger with the number that was found for it, if any."""
        text = claim.figure(name).text
        misread = claim.misread.get(name)
        opening = f"{claim.id}/{name}: the ledger has {text}"
        advice = "" if exact else " " + BE_EXACT % name
        if number is None:
            if misread == "":
                self._overrule(claim, name, text, None, claim.section)
            else:
                message = f"{opening}, but no such figure was found in {claim.section}.{advice}"
                if name not in claim.printed:  # An update removes a table's cell, but no other figure.
                    message += f" {UPDATE}"
                self._miss(claim.id, name, text, f"{message} {_how_to_overrule(name, '')}")
            return

        self.figures[number].append((claim.id, name))
        accepted = [text, misread] if misread else [text]
        if any(number.agrees(parse_figure(one)) for one in accepted):
            self._accept(claim, name, number, exact=exact)
            return
        found = self.describe(number)
        message = f"{opening}, but the paper has {found['text']} ({found['where']}: “{found['context']}”).{advice}"
        self._drift(claim, name, text, number, f"{message} {UPDATE} {_how_to_overrule(name, number.spelling)}")

    def _accept(self, claim: Claim, name: str, number: Number, *, exact: bool) -> None:
        text = claim.figure(name).text
        printed = parse_figure(text)
        is_overruled = number.figure.number != printed.number or not number.agrees(printed)
        self._claim(claim, name, number, exact=exact, note=text if is_overruled else "")
        if is_overruled:
            self._overrule(claim, name, text, number.spelling, self._paper.where(number.start))
        if printed.spread and number.spread:
            self.seen.add(number.spread)
            self.marks.append(Mark(number.spread.start, number.spread.end, "claimed", claim.id, name))

    def _claim(self, claim: Claim, name: str | None, number: Number, *, exact: bool, note: str = "") -> None:
        self.seen.add(number)
        self.claimed.append(Claimed(**self.describe(number), claim=claim.id, figure=name, exact=exact))
        self.marks.append(Mark(number.start, number.end, "claimed", claim.id, name, note))

    def _overrule(self, claim: Claim, name: str | None, text: str, read: str | None, where: str) -> None:
        self.overruled.append(Overruled(claim=claim.id, figure=name, text=text, paper=read, where=where))

    def _drift(self, claim: Claim, name: str | None, text: str, number: Number, message: str) -> None:
        """Report a number that differs from the ledger's. It stays uncovered, since no claim states it."""
        self._miss(claim.id, name, text, message, number)
        self.marks.append(Mark(number.start, (number.spread or number).end, "drifted", claim.id, name, text))

    def _miss(self, claim: str | None, name: str | None, text: str, message: str, number: Number | None = None) -> None:
        found = self.describe(number) if number else {}
        self.missing.append(
            Missing(
                claim=claim, figure=name, text=text, paper=found.get("text"), where=found.get("where"), message=message
            )
        )
