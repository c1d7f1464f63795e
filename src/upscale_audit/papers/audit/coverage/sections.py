"""Finds the figures of a claim that has no exact `at`, in its section. Indexes keep the time linear."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import islice

from upscale_audit.claims.rules.figures import Figure
from upscale_audit.papers.reading.numbers import Number, Token, Word, parse_figure, tokens_in
from upscale_audit.papers.reading.paper import START, Paper, Stretch

Scope = list[Stretch]  # in order, and apart
Key = str | Fraction  # a word's stem, or a number's value

MAX_POSTINGS = 100  # A key that more sentences have does not tell them apart.
MAX_CANDIDATES = 5
MIN_WORD, STEM = 4, 5  # letters
# An equal number is taken as chance if a sentence with another number shares this many more words with the claim.
MIN_LEAD = 2
SEVERAL = re.compile(r"\b(\w+)s (\d\d?)(?:[–-]| and )(\d\d?)\b")  # as in "Results (Tables 1–2)"
SECTION_WORDS = re.compile(r"^(?:the |sections? |sec\. ?|§ ?)", re.IGNORECASE)


def holds(scope: Scope, offset: int) -> bool:
    index = bisect_right(scope, offset, key=START) - 1
    return index >= 0 and offset < scope[index].end


def joined(stretches: Iterable[Stretch]) -> Scope:
    scope: Scope = []
    for one in sorted(stretches, key=START):
        if scope and one.start <= scope[-1].end:
            scope[-1] = Stretch(scope[-1].start, max(one.end, scope[-1].end))
        else:
            scope.append(one)
    return scope


class Sections:
    def __init__(self, paper: Paper) -> None:
        self._paper = paper
        self._scopes: dict[str, Scope] = {}

    def scope(self, written: str) -> Scope:
        """Return the named sections, or the whole paper if one of the names is not found."""
        if written not in self._scopes:
            named = [list(self._named(written))]
            if not named[0]:
                named = [list(self._named(name)) for name in re.split(r", and |[,;] | and ", written)]
            whole = [Stretch(0, len(self._paper.text))]
            self._scopes[written] = joined(one for each in named for one in each) if all(named) else whole
        return self._scopes[written]

    def sentence(self, statement: str, scope: Scope) -> Stretch | None:
        """Return a sentence that has most of the statement's words."""
        words = _stems(tokens_in(statement))
        best = max(self._likeliest(words, scope), key=lambda one: len(words & self._keys[one]), default=None)
        return best if best and 2 * len(words & self._keys[best]) >= max(len(words), 2 * MIN_LEAD) else None

    def figures(self, statement: str, wanted: dict[str, Figure], scope: Scope, taken: set[Number]) -> dict[str, Number]:
        """Find for each figure an equal number, or the one that seems to have replaced it. Each is used once."""
        words = _stems(tokens_in(statement))
        numbers = [number for number in self._candidates(words, wanted, scope) if number not in taken]
        found = {}
        for name, figure in wanted.items():
            if equal := next((number for number in numbers if number.agrees(figure)), None):
                found[name] = equal
                numbers.remove(equal)

        def shared_words(number: Number) -> int:
            return len(words & self._keys[self._paper.sentence_at(number.start)])

        for name, figure in wanted.items():
            alike = [one for one in numbers if one.figure.places == figure.places and not one.naming]
            other = max(alike, key=shared_words, default=None)
            to_beat = shared_words(found[name]) if name in found else 0
            if other and shared_words(other) >= to_beat + MIN_LEAD:
                found[name] = other
                numbers.remove(other)
        return found

    def _candidates(self, words: set[Key], wanted: dict[str, Figure], scope: Scope) -> list[Number]:
        """Return the numbers of the sentences that share most with these words and figures, the best first."""
        keys = words | {figure.number for figure in wanted.values()}
        sentences = self._likeliest(keys, scope) + self._likeliest(words, scope)
        for figure in wanted.values():
            sentences += islice(self._having(figure.number, scope), MAX_CANDIDATES)
        sentences = sorted(dict.fromkeys(sentences), key=lambda one: -len(keys & self._keys[one]))
        return [number for sentence in sentences for number in self._paper.numbers_in(sentence)]

    def tables(self, figures: Iterable[str], scope: Scope) -> list[int]:
        """Return the blocks of a few tables: those with the most of these figures, and the first."""
        paper = self._paper
        rows = self._likeliest({parse_figure(text).number for text in figures}, scope)
        starts = (start for one in scope for start in _between(self._table_starts, one))
        blocks = map(paper.block_at, [*islice(starts, MAX_CANDIDATES), *map(START, rows)])
        return sorted({block for block in blocks if paper.blocks[block].kind == "table"})

    @cached_property
    def _table_starts(self) -> list[int]:
        paper = self._paper
        return [one.start for one, block in zip(paper.stretches, paper.blocks, strict=True) if block.kind == "table"]

    @cached_property
    def _keys(self) -> dict[Stretch, set[Key]]:
        paper, keys = self._paper, {}
        for sentence in paper.sentences:
            figures = (figure for one in paper.numbers_in(sentence) for figure in (one.figure, *one.readings))
            keys[sentence] = _stems(paper.tokens_in(sentence)) | {figure.number for figure in figures}
        return keys

    @cached_property
    def _postings(self) -> dict[Key, list[int]]:
        """Where the sentences with each key start."""
        postings = defaultdict(list)
        for sentence, keys in self._keys.items():
            for key in keys:
                postings[key].append(sentence.start)
        return postings

    def _having(self, key: Key, scope: Scope) -> Iterator[Stretch]:
        starts = self._postings.get(key, [])
        return (self._paper.sentence_at(start) for one in scope for start in _between(starts, one))

    def _likeliest(self, keys: set[Key], scope: Scope) -> list[Stretch]:
        votes: Counter[int] = Counter()
        for key in keys:
            starts = self._postings.get(key, [])
            inside = list(islice((start for one in scope for start in _between(starts, one)), MAX_POSTINGS + 1))
            votes.update(inside if len(inside) <= MAX_POSTINGS else ())
        best = sorted(votes, key=lambda start: (-votes[start], start))
        return [self._paper.sentence_at(start) for start in best[:MAX_CANDIDATES]]

    @cached_property
    def _titles(self) -> list[tuple[str, Scope, bool]]:
        """Each caption and heading, with what lies under it, and whether a name must open it."""
        paper = self._paper
        titles = [
            (paper.blocks[caption].text.casefold(), [paper.stretches[table], paper.stretches[caption]], True)
            for table, caption in paper.captions.items()
        ]
        ends: list[tuple[int, int]] = []  # the levels and starts of the headings that follow, the nearest last
        for block, stretch in zip(reversed(paper.blocks), reversed(paper.stretches), strict=True):
            if block.kind == "heading":
                while ends and ends[-1][0] > block.level:
                    ends.pop()
                section = Stretch(stretch.start, ends[-1][1] if ends else len(paper.text))
                titles.append((SEVERAL.sub(_each, block.text.casefold()), [section], False))
                ends.append((block.level, stretch.start))
        return titles

    def _named(self, name: str) -> Iterator[Stretch]:
        wanted = SECTION_WORDS.sub("", name).strip().casefold()
        pattern = re.compile(rf"(?<![\w.]){re.escape(wanted)}(?!\w|\.\d)")
        for title, stretches, must_open in self._titles:
            search = pattern.match if must_open or wanted[:1].isdigit() else pattern.search
            if wanted in title and search(title):
                yield from stretches


def _between(offsets: list[int], stretch: Stretch) -> Iterator[int]:
    return map(offsets.__getitem__, range(bisect_left(offsets, stretch.start), bisect_left(offsets, stretch.end)))


def _each(several: re.Match[str]) -> str:
    word, first, last = several.groups()
    return " ".join([several[0], *(f"{word} {number}" for number in range(int(first), int(last) + 1))])


def _stems(tokens: Iterable[Token]) -> set[Key]:
    words = (part for token in tokens if isinstance(token, Word) for part in token.text.split("_"))
    return {word.removesuffix("s")[:STEM] for word in words if len(word) >= MIN_WORD}
