"""Accounts for every figure of a publication's ledger, and for every number of its paper."""

from upscale_audit.claims.coverage.cells import place_table, tables_at
from upscale_audit.claims.coverage.guessing import Guesser
from upscale_audit.claims.coverage.phrases import Finder, Place
from upscale_audit.claims.papers.numbers import Number, parse_figure
from upscale_audit.claims.papers.paper import Paper, Stretch
from upscale_audit.claims.rules.places import Claimed, Coverage, Excused, Found, Mark, Missing, Phrase
from upscale_audit.claims.rules.schema import Claim, Excuse, Publication
from upscale_audit.claims.rules.tables import PrintedTable

BE_EXACT = 'Its place was inferred; to give it exactly, add at = "a few words {%s}" to the claim.'


def cover(publication: Publication, paper: Paper, file: str) -> Coverage:
    account = _Account(paper)
    for claim in publication.claim:
        account.add_claim(claim)
    for excuse in publication.excuse:
        account.add_excuse(excuse)
    uncovered = [number for number in paper.numbers if not number.naming and number not in account.seen]
    return Coverage(
        name=publication.name,
        source=publication.source.title,
        file=file,
        claimed=account.claimed,
        excused=account.excused,
        uncovered=[Found(**account.describe(number)) for number in uncovered],
        missing=account.missing,
        claims=[claim.id for claim in publication.claim],
        paper=paper,
        marks=account.marks + [Mark(number.start, number.end, "uncovered") for number in uncovered],
    )


def _is(number: Number, excused: str) -> bool:
    """An excuse for 1 is none for 1%."""
    figure = parse_figure(excused)
    return number.agrees(figure) and bool(figure.unit) == bool(number.figure.unit)


class _Account:
    def __init__(self, paper: Paper) -> None:
        self._paper, self._finder, self._guesser = paper, Finder(paper), Guesser(paper)
        self.claimed: list[Claimed] = []
        self.excused: list[Excused] = []
        self.missing: list[Missing] = []
        self.marks: list[Mark] = []
        self.seen: set[Number] = set()

    def describe(self, number: Number) -> dict[str, str]:
        paper = self._paper
        return {"text": paper.printed(number), "where": paper.where(number.start), "context": paper.around(number)}

    def add_claim(self, claim: Claim) -> None:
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
            sentence = self._guesser.sentence(claim, self._guesser.section(claim.section))
            self.marks += [Mark(sentence.start, sentence.end, "place", claim.id)] if sentence else []

    def add_excuse(self, excuse: Excuse) -> None:
        numbers = [] if excuse.at else self._paper.numbers
        for phrase in excuse.at:
            places = self._finder.find(Phrase.parse(phrase))
            numbers += [number for place in places for number in self._paper.numbers_in(place.stretch)]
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

    def _claim_places(self, claim: Claim, phrase: str) -> list[Place]:
        places = self._finder.find(Phrase.parse(phrase))
        if not places:
            self._miss(claim.id, None, phrase, f"{claim.id}: the paper does not have its place, “{phrase}”.")
        return places

    def _scope(self, claim: Claim, places: list[Place]) -> list[Stretch]:
        if not places:
            return self._guesser.section(claim.section)
        tokens = (token for place in places for token in self._paper.tokens_in(place.stretch))
        return list(dict.fromkeys(self._paper.sentence_at(token.start) for token in tokens))

    def _infer(self, claim: Claim, names: list[str], places: list[Place], taken: set[Number]) -> None:
        found = self._guesser.figures(claim, names, self._scope(claim, places), taken)
        for name in names:
            self._compare(claim, name, found.get(name), exact=False)
        for sentence in dict.fromkeys(self._paper.sentence_at(number.start) for number in found.values()):
            self.marks.append(Mark(sentence.start, sentence.end, "place", claim.id))

    def _table(self, claim: Claim, table: PrintedTable, places: list[Place], named: set[str]) -> None:
        paper = self._paper
        if places:
            blocks = [block for place in places for block in tables_at(paper, place.stretch.start)]
            scope = [] if blocks else [one for one in paper.sentences if one.end > places[0].stretch.start]
        else:
            scope = self._guesser.section(claim.section)
            blocks = sorted({paper.block_at(one.start) for one in scope})
        placed = place_table(table, [one for one in blocks if paper.blocks[one].kind == "table"], scope, self._finder)
        for name in (name for name in table.figures if name not in named):
            self._compare(claim, name, placed.cells.get(name), exact=True)
        for number in dict.fromkeys(placed.labels):
            self._claim(claim, None, number, exact=True)
        for written, label in placed.relabelled:
            message = f"{claim.id}: the ledger's table has the label “{written}”, but the paper has “{label.text}”."
            self._drift(claim, None, written, label.numbers[0], message)
        if placed.stretch:
            self.marks.append(Mark(placed.stretch.end, placed.stretch.end, "place", claim.id))

    def _compare(self, claim: Claim, name: str, number: Number | None, *, exact: bool) -> None:
        text = claim.figures[name]
        printed = parse_figure(text)
        opening, advice = f"{claim.id}/{name}: the ledger has {text}", "" if exact else " " + BE_EXACT % name
        if number is None:
            self._miss(claim.id, name, text, f"{opening}, but the paper has no such figure in {claim.section}.{advice}")
        elif number.agrees(printed):
            self._claim(claim, name, number, exact=exact)
            if printed.spread and number.spread:
                self.seen.add(number.spread)
                self.marks.append(Mark(number.spread.start, number.spread.end, "claimed", claim.id, name))
        else:
            found = self.describe(number)
            message = f"{opening}, but the paper has {found['text']} ({found['where']}: “{found['context']}”).{advice}"
            self._drift(claim, name, text, number, message)

    def _claim(self, claim: Claim, name: str | None, number: Number, *, exact: bool) -> None:
        self.seen.add(number)
        self.claimed.append(Claimed(**self.describe(number), claim=claim.id, figure=name, exact=exact))
        self.marks.append(Mark(number.start, number.end, "claimed", claim.id, name))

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
