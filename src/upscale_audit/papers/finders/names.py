"""Ties a sentence to the cells that it names.

A cell has a name at each level of its labels: method, scale, data set, metric. Names are compared as keys, without
case, spaces or punctuation.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from upscale_audit.papers.finders import roles
from upscale_audit.papers.finders.rounding import is_plain
from upscale_audit.papers.reading.grids import CONDITION, Grid, GridEntry
from upscale_audit.papers.reading.numbers import Number

LONGEST_NAME = 5  # words
OURS = "\0ours"  # the key of the authors' method, whatever its label
OUR_RESULT = re.compile(r"(?i)\bwe (?:achiev|obtain|reach|outperform|improv|surpass|get)")
SCALE = re.compile(r"(?i)(?<![\w.])(?:[×x] ?(\d)|(\d) ?[×x]|(?:scale|factor)(?: factor)?(?: of)? (\d))(?![\w]|\.\d)")
NO_NAME = re.compile(r"\d*|.|the|and|all|our|with|for|model|method|result|no|yes|of|in|on|to|by")
OTHER_SETTING = re.compile(
    r"(?i)\b(?:without|w/o|when|if|remov\w+|replac\w+|ablat\w+|instead|variant|further|ensembl\w+|fig(?:ure|\.)|"
    r"epochs?|iterations?|img_?\d+|between|rang\w+|originally|reported|dev|development|validation|"
    r"our (?:large|small|tiny|light|big)\w*)\b|\bimage [\"“\u2018]"
)
# These mean another setting too, unless the table has the same word.
TABLE_SETTING = re.compile(r"\b(?:noise|degradation|blur|jpeg|pre-?train|fine-?tun|trained)")

Names = frozenset[str]


@dataclass(frozen=True, eq=False)
class NamedCell:
    grid: Grid
    entry: GridEntry
    names: tuple[Names, ...]  # what a sentence may call it, at each level

    @property
    def number(self) -> Number:
        return self.entry.number

    @property
    def label(self) -> str:
        return f"{self.grid.rows[self.entry.row].name}, {self.grid.columns[self.entry.column].name}"


@dataclass(frozen=True, eq=False)
class NamedGrid:
    grid: Grid
    cells: list[NamedCell]
    levels: list[Names]  # all the names at each level, those of the rows first
    row_levels: int
    varying: set[int]  # the levels that tell cells apart

    def has_row_and_column(self, levels: list[int]) -> bool:
        return bool(levels) and levels[0] < self.row_levels <= levels[-1]


@dataclass(frozen=True)
class Sentence:
    text: str
    names: Names
    cited: set[str]  # the numbers of the tables that it, or else its paragraph, refers to

    def levels_in(self, table: NamedGrid) -> list[int]:
        return [level for level, names in enumerate(table.levels) if names & self.names]

    def cells_in(self, table: NamedGrid, levels: list[int]) -> list[NamedCell]:
        """Return the cells that have one of the sentence's names at each of the levels."""
        return [cell for cell in table.cells if all(cell.names[level] & self.names for level in levels)]

    def is_about_other_setting(self, table: NamedGrid) -> bool:
        """Return whether the sentence names a scale or another condition that the table lacks."""
        grid = table.grid
        words = " ".join([grid.caption, grid.corner.text, *(name for level in table.levels for name in level)]).lower()
        scales, own_scales = _scales(self.text), _scales(words)
        if scales and own_scales and scales.isdisjoint(own_scales):
            return True
        is_foreign = any(word not in words for word in TABLE_SETTING.findall(self.text.lower()))
        return is_foreign or bool(OTHER_SETTING.search(self.text))


@lru_cache(maxsize=64)
def names_in(text: str, vocabulary: Names) -> Names:
    """Find the names in a text. The longest wins, so that "Sharpnet small" does not also name Sharpnet."""
    words = _words(text)
    names = set()
    start = 0
    while start < len(words):
        lengths = range(LONGEST_NAME, 0, -1)
        length = next((length for length in lengths if _key(words[start : start + length]) in vocabulary), 1)
        names.add(_key(words[start : start + length]))
        start += length
    implied = {"psnr"} if "dB" in text else set()
    if OUR_RESULT.search(text):
        implied.add(OURS)
    return vocabulary & names | implied | _role_names(text)


def _scales(text: str) -> set[str]:
    return set(map("".join, SCALE.findall(text)))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    text = SCALE.sub(lambda found: f" x{''.join(found.groups(''))} ", text)
    return re.sub(r"['\u2019]s\b|[^\w+\s]|_", "", text.lower().replace("/", " ")).split()


def _key(words: list[str]) -> str:
    joined = "".join(words)
    return joined.removesuffix("s") if len(joined) > 3 else joined


def _role_names(text: str) -> set[str]:
    return {name for name, role in ((OURS, roles.OURS), ("average", roles.AVERAGE)) if roles.has_role(role, text)}


@lru_cache(maxsize=4096)
def _label_names(label: str) -> Names:
    bare = roles.without_remarks(label)
    keys = {_key(_words(text)) for text in (label, bare, roles.OURS.sub("", bare))}
    names = {"accuracy" if key == "acc" else key for key in keys if not NO_NAME.fullmatch(key)}
    return frozenset(names | _role_names(label))


def named_grid(grid: Grid) -> NamedGrid:
    has_scales = any(CONDITION.fullmatch(word) for word in grid.corner.text.split())

    def names(part: str) -> Names:
        return _label_names(f"x{part}" if has_scales and part.isdigit() else part)

    depth = max(len(label.parts) for label in grid.columns)
    rows = [tuple(map(names, label.parts)) for label in grid.rows]
    columns = [tuple(map(names, ("",) * (depth - len(label.parts)) + label.parts)) for label in grid.columns]
    cells = [NamedCell(grid, one, rows[one.row] + columns[one.column]) for one in grid.entries if is_plain(one.number)]
    by_level = [set(level) for labels in (rows, columns) for level in zip(*labels, strict=True)]
    levels = [frozenset().union(*level) for level in by_level]
    varying = {index for index, level in enumerate(by_level) if len(level) > 1}
    return NamedGrid(grid, cells, levels, len(rows[0]), varying)
