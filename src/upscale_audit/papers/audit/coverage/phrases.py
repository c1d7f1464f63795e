"""Finds the ledger's `at` phrases in a paper. An index of its words keeps the time linear."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from upscale_audit.claims.rules.places import HOLE, Phrase
from upscale_audit.papers.reading.blocks import regular
from upscale_audit.papers.reading.numbers import Number, Token, Word, tokens_in
from upscale_audit.papers.reading.paper import Paper, Stretch

ANY_NUMBER = "{}"  # It is no word, so it can share the index with them.


@dataclass(frozen=True)
class Wanted:
    word: str
    bound: str = ""
    digits: tuple[Fraction, int] | None = None  # for a number that the phrase spells out

    def admits(self, token: Token) -> bool:
        if isinstance(token, Word):
            return token.text == self.word
        figure = token.figure
        if self.digits:
            return self.digits == (figure.number, figure.places) and self.bound in ("", figure.bound)
        return self.word == ANY_NUMBER and self.bound in ("", figure.bound)


Part = tuple[Wanted, ...]


@dataclass(frozen=True)
class Place:
    stretch: Stretch
    figures: list[tuple[str, Number]]  # what stands where the phrase has {name}


class Finder:
    def __init__(self, paper: Paper) -> None:
        self.paper = paper
        self._index: dict[str, list[int]] = defaultdict(list)
        for position, token in enumerate(paper.tokens):
            self._index[token.text if isinstance(token, Word) else ANY_NUMBER].append(position)
        self._starts: dict[Part, list[int]] = {}
        self._matches: dict[tuple[Part, ...], list[list[int]]] = {}

    def find(self, phrase: Phrase) -> list[Place]:
        parts, holes = _compile(phrase)
        matches = self._match(parts)
        if phrase.only:
            matches = matches[phrase.only - 1 : phrase.only]
        return [self._place(parts, holes, starts, to_the_end=phrase.open_ended) for starts in matches]

    def rank(self, phrase: Phrase, first_token: int) -> tuple[int, int]:
        """Return which match starts at that token, from 1 or 0 for none, and how many matches there are."""
        matches = self._match(_compile(phrase)[0])
        index = bisect_left(matches, [first_token])
        is_there = index < len(matches) and matches[index][0] == first_token
        return index + 1 if is_there else 0, len(matches)

    def _match(self, parts: tuple[Part, ...]) -> list[list[int]]:
        """Return for each match the token at which each part starts."""
        if parts not in self._matches:
            found = [self._follow(parts, start) for start in self._starts_of(parts[0])] if all(parts) else []
            by_last_part = {starts[-1]: starts for starts in found if starts}  # Of two that end alike, the shorter.
            self._matches[parts] = sorted(by_last_part.values())
        return self._matches[parts]

    def _follow(self, parts: tuple[Part, ...], start: int) -> list[int] | None:
        """Match the parts after each "...", taking the nearest match within the paragraph."""
        paper, starts = self.paper, [start]
        limit = self._block_end(paper.tokens[start + len(parts[0]) - 1])
        for before, part in pairwise(parts):
            candidates = self._starts_of(part)
            index = bisect_left(candidates, starts[-1] + len(before))
            if index == len(candidates) or paper.tokens[candidates[index]].start >= limit:
                return None
            starts.append(candidates[index])
        return starts

    def _starts_of(self, part: Part) -> list[int]:
        if part not in self._starts:
            tokens = self.paper.tokens
            rarest = min(range(len(part)), key=lambda place: len(self._index[part[place].word]))
            starts = (position - rarest for position in self._index[part[rarest].word])
            self._starts[part] = [
                start
                for start in starts
                if 0 <= start <= len(tokens) - len(part)
                and all(wanted.admits(tokens[start + step]) for step, wanted in enumerate(part))
            ]
        return self._starts[part]

    def _block_end(self, token: Token) -> int:
        return self.paper.stretches[self.paper.block_at(token.start)].end

    def _place(self, parts: tuple[Part, ...], holes: list["Hole"], starts: list[int], *, to_the_end: bool) -> Place:
        tokens, figures = self.paper.tokens, []
        for hole in holes:
            number = tokens[starts[hole.part] + hole.step]
            if isinstance(number, Number) and (found := number.spread if hole.is_spread else number):
                figures.append((hole.name, found))
        last = tokens[starts[-1] + len(parts[-1]) - 1]
        end = (last.spread or last).end if isinstance(last, Number) else last.end
        return Place(Stretch(tokens[starts[0]].start, self._block_end(last) if to_the_end else end), figures)


@dataclass(frozen=True)
class Hole:
    name: str
    part: int
    step: int
    is_spread: bool


def _compile(phrase: Phrase) -> tuple[tuple[Part, ...], list[Hole]]:
    """Tokenise a phrase. Zeros replace each {name}, so that it is split exactly as the paper was."""
    parts, holes = [], []
    for part, written in enumerate(phrase.parts):
        text = regular(written)
        names = {found.start(): found[1] for found in HOLE.finditer(text)}
        wanted = []
        for step, token in enumerate(tokens_in(HOLE.sub(_placeholder, text))):
            if isinstance(token, Word):
                wanted.append(Wanted(token.text))
                continue
            figure = token.figure
            own = [start for start in names if token.start <= start < (token.spread or token).end]
            holes += [Hole(names[start], part, step, start >= token.end) for start in own if names[start]]
            bound = "" if token.hedge else figure.bound  # Its words are matched as words.
            wanted.append(Wanted(ANY_NUMBER, bound, None if own else (figure.number, figure.places)))
        parts.append(tuple(wanted))
    return tuple(parts), holes


def _placeholder(hole: re.Match[str]) -> str:
    """Return zeros as long as the hole, with a point, since "12 000" would be read as one number."""
    return "00" if len(hole[0]) == 2 else "0.".ljust(len(hole[0]), "0")
