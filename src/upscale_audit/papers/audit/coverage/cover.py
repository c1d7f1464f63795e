"""Accounts for every figure of a publication's ledger, and for every number of its paper."""

from functools import cache, partial

from upscale_audit.claims.rules.places import Claimed, Coverage, Excused, Found, Mark, Missing, Overruled, Phrase
from upscale_audit.claims.rules.schema import Claim, Excuse, Publication, toml_string
from upscale_audit.claims.rules.tables import PrintedTable
from upscale_audit.papers.audit.coverage.cells import in_running_text, place_by_values, place_table, tables_at
from upscale_audit.papers.audit.coverage.phrases import Finder, Place
from upscale_audit.papers.audit.coverage.sections import Scope, Sections, joined
from upscale_audit.papers.reading.grids import grid_of
from upscale_audit.papers.reading.numbers import Number, parse_figure
from upscale_audit.papers.reading.paper import Paper, Stretch

BE_EXACT = 'Its place was inferred; to give it exactly, add at = "a few words {%s}" to the claim.'
NEARBY_BLOCKS = 1


def cover(publication: Publication, paper: Paper, file: str) -> Coverage:
    account = _Account(paper)
    for claim in publication.claim:
        account.add_claim(claim)
    for excuse in publication.excuse:
        account.add_excuse(excuse)
    account.close()
    return Coverage(
        name=publication.name,
        source=publication.source.title,
        file=file,
        claimed=account.claimed,
        excused=account.excused,
        uncovered=account.uncovered,
        missing=account.missing,
        overruled=account.overruled,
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


class _Account:
    def __init__(self, paper: Paper) -> None:
        self._paper, self._finder, self._sections = paper, Finder(paper), Sections(paper)
        self._grid = cache(partial(grid_of, paper))
        self._unread = {index for index, block in enumerate(paper.blocks) if block.kind == "unread"}
        self.claimed: list[Claimed] = []
        self.excused: list[Excused] = []
        self.uncovered: list[Found] = []
        self.missing: list[Missing] = []
        self.overruled: list[Overruled] = []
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
            sentence = self._sections.sentence(claim.statement, self._sections.scope(claim.section))
            self.marks += [Mark(sentence.start, sentence.end, "place", claim.id)] if sentence else []

    def add_excuse(self, excuse: Excuse) -> None:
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

    def close(self) -> None:
        """What is left is uncovered. So is each part that was not read, until an excuse names it."""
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
            self._miss(claim.id, None, phrase, f"{claim.id}: the paper does not have its place, “{phrase}”.")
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
        placed = place_table(table, claim.misread, list(map(self._grid, blocks)))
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
        if placed.block is not None:
            stretch = paper.stretches[placed.block]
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
