"""Places a claim that has no exact `at`, by its section and by the words that its statement shares with a sentence."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import islice

from upscale_audit.claims.papers.grids import grid_of
from upscale_audit.claims.papers.numbers import Number, Token, Word, parse_figure, tokens_in
from upscale_audit.claims.papers.paper import Paper, Stretch
from upscale_audit.claims.rules.schema import Claim

# What speaks for a number as a figure's place, beside its sentence's share of the statement's words (at most 1).
# An equal value wins unless another number's words fit clearly better: then the equal one is a coincidence.
EQUAL, SAME_FORM, NEIGHBOURS, OTHER_FIGURES = 0.4, 0.15, 0.6, 0.4
LEAST_FOR_DRIFT = 0.3  # Below this, a number that differs is not taken for the figure.
LEAST_WORDS = 0.35  # for marking a sentence as a claim with no figures
NEAREST_WORDS = 3
ENOUGH_WORDS = 2  # One shared word may be chance.
STEM = 5  # letters
COMMON_WORDS = "a an and are as at be by for from has have in is it its of on or that the to was were with = /"
COMMON = frozenset(COMMON_WORDS.split())
SEVERAL = re.compile(r"\b(\w+)s (\d\d?)(?:[–-]| and )(\d\d?)\b")  # as in "Results (Tables 1–2)"
SECTION_WORDS = re.compile(r"^(?:the |sections? |sec\. ?|§ ?)", re.IGNORECASE)


class Guesser:
    def __init__(self, paper: Paper) -> None:
        self._paper = paper

    def section(self, written: str) -> list[Stretch]:
        """The sentences of the named sections, or all of them unless the paper has each name."""
        named = [self._blocks_named(written)]
        if not named[0]:
            named = [self._blocks_named(name) for name in re.split(r", and |[,;] | and ", written)]
        if not all(named):
            return self._paper.sentences
        blocks = set().union(*named)
        return [one for one in self._paper.sentences if self._paper.block_at(one.start) in blocks]

    def sentence(self, claim: Claim, scope: list[Stretch]) -> Stretch | None:
        shares = self._shares(claim, scope)
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= LEAST_WORDS else None

    def figures(self, claim: Claim, names: list[str], scope: list[Stretch], taken: set[Number]) -> dict[str, Number]:
        """The likeliest number for each figure, whether or not it is equal. No number serves two."""
        statement = list(tokens_in(claim.statement))
        neighbours = _neighbours_in_statement(claim, statement)

        @cache
        def present(stretch: Stretch) -> set[str]:
            numbers = self._paper.numbers_in(stretch)
            return {name for name, text in claim.printed.items() if _any_agrees(numbers, text)}

        candidates = []
        for sentence, share in self._shares(claim, scope).items():
            tokens = self._paper.tokens_in(sentence)
            block = self._paper.stretches[self._paper.block_at(sentence.start)]
            in_sentence, in_block = present(sentence), present(block)
            for number in (number for number in self._paper.numbers_in(sentence) if number not in taken):
                beside = self._cell_labels.get(number) or _neighbours(tokens, number)
                for name in names:
                    printed = parse_figure(claim.printed[name])
                    equal = number.agrees(printed)
                    others = (in_block if equal else in_sentence) - {name}  # A statement may span sentences.
                    score = share + NEIGHBOURS * _overlap(neighbours[name], beside)
                    score += OTHER_FIGURES * len(others) / max(len(claim.printed) - 1, 1)
                    score += SAME_FORM * (number.figure.places == printed.places) + EQUAL * equal
                    if equal or (not number.naming and score >= LEAST_FOR_DRIFT):
                        candidates.append((score, name, number))
        placed: dict[str, Number] = {}
        for _, name, number in sorted(candidates, key=lambda candidate: -candidate[0]):
            if name not in placed and number not in placed.values():
                placed[name] = number
        return placed

    @cached_property
    def _stems(self) -> dict[Stretch, set[str]]:
        return {sentence: _stems(self._paper.tokens_in(sentence)) for sentence in self._paper.sentences}

    @cached_property
    def _cell_labels(self) -> dict[Number, set[str]]:
        """A cell's neighbours are the labels of its row and its column, on whichever side a statement has them."""
        labels = {}
        for grid in (grid_of(self._paper, at) for at, block in enumerate(self._paper.blocks) if block.kind == "table"):
            for row, numbers in zip(grid.rows, grid.cells, strict=True):
                for column, number in zip(grid.columns, numbers, strict=True):
                    if number:
                        stems = _stems(tokens_in(f"{row.text} {column.text}"))
                        labels[number] = {f"{side} {stem}" for side in ("before", "after") for stem in stems}
        return labels

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(stem for stems in self._stems.values() for stem in stems)

    def _shares(self, claim: Claim, scope: list[Stretch]) -> dict[Stretch, float]:
        """How much of the statement each sentence holds. Rare words weigh more, and a paraphrase's own ones little."""
        total = len(self._stems) + 1
        counts = {stem: self._counts[stem] or total for stem in _stems(tokens_in(claim.statement))}
        weights = {stem: math.log(1 + total / count) for stem, count in counts.items()}
        whole = sum(weights.values()) or 1
        shares = {}
        for sentence in scope:
            shared = sorted(self._stems[sentence] & weights.keys())
            shares[sentence] = sum(map(weights.__getitem__, shared)) / whole * min(len(shared) / ENOUGH_WORDS, 1)
        return shares

    def _blocks_named(self, name: str) -> set[int]:
        paper, found = self._paper, set()
        wanted = SECTION_WORDS.sub("", name).strip().casefold()
        pattern = re.compile(rf"(?<![\w.]){re.escape(wanted)}(?!\w|\.\d)")
        for table, caption in paper.captions.items():
            if pattern.match(paper.blocks[caption].text.casefold()):
                found |= {table, caption}
        search = pattern.match if wanted[:1].isdigit() else pattern.search
        level = None  # of the named heading that we are under
        for index, block in enumerate(paper.blocks):
            if block.kind == "heading" and (level is None or block.level <= level):
                level = block.level if search(SEVERAL.sub(_each, block.text.casefold())) else None
            if level is not None:
                found.add(index)
        return found


def _each(several: re.Match[str]) -> str:
    word, first, last = several.groups()
    return " ".join([several[0], *(f"{word} {number}" for number in range(int(first), int(last) + 1))])


def _any_agrees(numbers: list[Number], text: str) -> bool:
    return any(number.agrees(parse_figure(text)) for number in numbers)


def _stems(tokens: Iterable[Token]) -> set[str]:
    words = (part for token in tokens if isinstance(token, Word) for part in token.text.split("_"))
    return {word.removesuffix("s")[:STEM] for word in words if word not in COMMON}


def _neighbours(tokens: list[Token], number: Number) -> set[str]:
    """The nearest words on each side, as far as the next number."""
    index = next((index for index, token in enumerate(tokens) if token.start > number.start), len(tokens))
    stems = {f"unit {number.figure.unit}"} if number.figure.unit else set()
    sides = {"before": tokens[max(index - 9, 0) : index - 1][::-1], "after": tokens[index : index + 8]}
    for name, side in sides.items():
        telling = (token for token in side if isinstance(token, Number) or token.text not in COMMON)
        for token in islice(telling, NEAREST_WORDS):
            if isinstance(token, Number) and not token.naming:
                break
            stems |= {f"{name} {stem}" for stem in _stems([token])}
    return stems


def _neighbours_in_statement(claim: Claim, statement: list[Token]) -> dict[str, set[str]]:
    numbers = [token for token in statement if isinstance(token, Number)]
    neighbours = {}
    for name, text in claim.printed.items():
        own = next((number for number in numbers if number.agrees(parse_figure(text))), None)
        neighbours[name] = _neighbours(statement, own) if own else set()
        numbers = [number for number in numbers if number is not own]
    return neighbours


def _overlap(wanted: set[str], found: set[str]) -> float:
    return len(wanted & found) / max(len(wanted), 1)
