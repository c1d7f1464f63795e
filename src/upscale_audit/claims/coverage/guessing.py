"""Places a claim that has no exact `at`, by its section and by the words that its statement shares with a sentence."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from upscale_audit.claims.papers.numbers import Number, Token, Word, parse_figure, tokens_in
from upscale_audit.claims.papers.paper import Paper, Stretch
from upscale_audit.claims.rules.schema import Claim

# What speaks for a number as a figure's place, beside its sentence's share of the statement's words (at most 1).
# An equal value wins unless another number's words fit clearly better: then the equal one is a coincidence.
EQUAL, SAME_FORM, NEIGHBOURS, OTHER_FIGURES = 0.4, 0.15, 0.6, 0.4
LEAST_FOR_DRIFT = 0.3  # Below this, a number that differs is not taken for the figure.
LEAST_WORDS = 0.35  # for marking a sentence as a claim with no figures
NEAREST_WORDS = 3
STEM = 5  # letters
COMMON_WORDS = "a an and are as at be by for from has have in is it its of on or that the to was were with = /"
COMMON = frozenset(COMMON_WORDS.split())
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
        candidates = []
        for sentence, share in self._shares(claim, scope).items():
            numbers = [number for number in self._paper.numbers_in(sentence) if number not in taken]
            present = {name for name, text in claim.printed.items() if _any_agrees(numbers, text)}
            tokens = self._paper.tokens_in(sentence)
            for number in numbers:
                beside = _neighbours(tokens, number)
                for name in names:
                    printed = parse_figure(claim.printed[name])
                    score = share + NEIGHBOURS * _overlap(neighbours[name], beside)
                    score += OTHER_FIGURES * len(present - {name}) / max(len(claim.printed) - 1, 1)
                    if number.agrees(printed):
                        candidates.append((score + EQUAL + SAME_FORM, name, number))
                    elif not number.naming and (printed.places > 0) <= (number.figure.places > 0):
                        score += SAME_FORM * (number.figure.places == printed.places)
                        candidates += [(score, name, number)] if score >= LEAST_FOR_DRIFT else []
        placed: dict[str, Number] = {}
        for _, name, number in sorted(candidates, key=lambda candidate: -candidate[0]):
            if name not in placed and number not in placed.values():
                placed[name] = number
        return placed

    @cached_property
    def _stems(self) -> dict[Stretch, set[str]]:
        return {sentence: _stems(self._paper.tokens_in(sentence)) for sentence in self._paper.sentences}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(stem for stems in self._stems.values() for stem in stems)

    def _shares(self, claim: Claim, scope: list[Stretch]) -> dict[Stretch, float]:
        """How much of the statement each sentence holds. Rare words weigh more, and a paraphrase's own ones little."""
        total = len(self._stems) + 1
        counts = {stem: self._counts[stem] or total for stem in _stems(tokens_in(claim.statement))}
        weights = {stem: math.log(1 + total / count) for stem, count in counts.items()}
        whole = sum(weights.values()) or 1
        return {one: sum(weights[stem] for stem in sorted(self._stems[one] & set(weights))) / whole for one in scope}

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
                level = block.level if search(block.text.casefold()) else None
            if level is not None:
                found.add(index)
        return found


def _any_agrees(numbers: list[Number], text: str) -> bool:
    return any(number.agrees(parse_figure(text)) for number in numbers)


def _stems(tokens: Iterable[Token]) -> set[str]:
    words = (part for token in tokens if isinstance(token, Word) for part in token.text.split("_"))
    return {word.removesuffix("s")[:STEM] for word in words if word not in COMMON}


def _neighbours(tokens: list[Token], number: Number) -> set[str]:
    """The nearest words on each side, as far as the next number."""
    index = next((index for index, token in enumerate(tokens) if token.start > number.start), len(tokens))
    stems: set[str] = set()
    for side in (reversed(tokens[max(index - 9, 0) : index - 1]), tokens[index : index + 8]):
        telling = (token for token in side if isinstance(token, Number) or token.text not in COMMON)
        for token in islice(telling, NEAREST_WORDS):
            if isinstance(token, Number) and not token.naming:
                break
            stems |= _stems([token])
    return stems


def _neighbours_in_statement(claim: Claim, statement: list[Token]) -> dict[str, set[str]]:
    numbers = [token for token in statement if isinstance(token, Number)]
    neighbours = {}
    for name, text in claim.printed.items():
        own = next((number for number in numbers if number.agrees(parse_figure(text))), None)
        neighbours[name] = _neighbours(statement, own) if own else _stems(tokens_in(name))
        numbers = [number for number in numbers if number is not own]
    return neighbours


def _overlap(wanted: set[str], found: set[str]) -> float:
    return len(wanted & found) / max(len(wanted), 1)
