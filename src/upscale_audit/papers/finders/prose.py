"""Finds numbers in the text that disagree with the cell that they quote, and passes stated gains on to their check.

The text also gives results that no table has. So a number fails only if it is near the cell that its sentence names,
and no table has it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

from upscale_audit.papers.finders.gains import check_gains, stated_gains
from upscale_audit.papers.finders.names import NamedCell, NamedGrid, Sentence, named_grid, names_in
from upscale_audit.papers.finders.relations import Relation, digits, place, table_name
from upscale_audit.papers.finders.roles import is_interval_end
from upscale_audit.papers.finders.rounding import is_plain, last_digit, value
from upscale_audit.papers.reading.blocks import TABLE_ID
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

TABLES_TRIED = 24  # the nearest to a sentence, which keeps the time linear
MIN_DIGITS = 3  # With fewer, a number equals or nears some cell by chance.
MAX_DISTANCE = Fraction(3, 100)  # A number further than this share from a cell is another result.
TABLE_REFERENCE = re.compile(rf"(?i:\btab(?:les?|s?\.)) ?({TABLE_ID}(?:(?:, | and |, and ){TABLE_ID})*)")
FIGURE_CAPTION = re.compile(r"(?i)fig(?:ure|\.) ?\w+[:.]")


def check_prose(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    tables = [named_grid(grid) for grid in grids if grid.entries]
    vocabulary = frozenset(name for table in tables for level in table.levels for name in level)
    for stretch, numbers in _sentences_with_results(paper).items():
        text, block = paper.text[stretch.start : stretch.end], paper.block_at(stretch.start)
        sentence = Sentence(text, names_in(text, vocabulary), _cited(text) or _cited(paper.blocks[block].text))
        near = _nearest(tables, block)
        gains = stated_gains(paper, stretch, numbers)
        others = [number for number in numbers if number not in gains and is_plain(number)]
        yield from check_gains(paper, sentence, gains, others, near)
        yield from _check_quotes(paper, sentence, list(filter(_is_precise, others)), near)


def _sentences_with_results(paper: Paper) -> dict[Stretch, list[Number]]:
    sentences = defaultdict(list)
    for number in paper.numerals:
        block = paper.blocks[paper.block_at(number.start)]
        is_measured = number.figure.places > 0 or number.figure.unit in ("%", "dB")
        if is_measured and not number.naming and block.kind == "text" and not FIGURE_CAPTION.match(block.text):
            sentences[paper.sentence_at(number.start)].append(number)
    return sentences


def _cited(text: str) -> set[str]:
    return {number for numbers in TABLE_REFERENCE.findall(text) for number in re.findall(TABLE_ID, numbers)}


def _nearest(tables: list[NamedGrid], block: int) -> list[NamedGrid]:
    middle = bisect_left(tables, block, key=lambda table: table.grid.block)
    first = max(min(middle - TABLES_TRIED // 2, len(tables) - TABLES_TRIED), 0)
    return tables[first : first + TABLES_TRIED]


def _is_precise(number: Number) -> bool:
    significant = digits(number).replace(".", "").lstrip("−-0")
    return len(significant) >= MIN_DIGITS and not number.approximate


def _check_quotes(
    paper: Paper, sentence: Sentence, numbers: list[Number], tables: list[NamedGrid]
) -> Iterator[Relation]:
    named = {table: sentence.cells_in(table, levels) for table in tables if (levels := sentence.levels_in(table))}
    quoted: set[NamedCell] = set()
    others = []
    for number in numbers:
        if cells := [cell for cell in chain(*named.values()) if _quotes(number, cell)]:
            quoted.update(cells)
            yield Relation("text", True, (number, cells[0].number), "{0} == {1}")
        else:
            others.append(number)
    meant = [cells for table, cells in named.items() if _is_about(sentence, table, quoted)]
    unquoted = set(chain(*meant)) - quoted
    for number in others:
        for misquote in _misquote(paper, number, unquoted):
            unmatched = [other for other in others if not _is_in_a_table(other, tables)]
            if unmatched == [number]:  # With more, the sentence gives results of its own.
                yield misquote


def _is_comparable(number: Number, cell: Number) -> bool:
    return cell.figure.places > 0 and (cell.figure.unit in ("", number.figure.unit) or not number.figure.unit)


def _quotes(number: Number, cell: NamedCell) -> bool:
    return _is_comparable(number, cell.number) and number.figure.meets(cell.number.figure)


def _is_about(sentence: Sentence, table: NamedGrid, quoted: set[NamedCell]) -> bool:
    """Return whether the sentence speaks of this table, and not of a similar result elsewhere."""
    levels = sentence.levels_in(table)
    if not table.has_row_and_column(levels) or sentence.is_about_other_setting(table):
        return False
    if table.grid.number in sentence.cited or any(cell.grid is table.grid for cell in quoted):
        return True
    return not sentence.cited and len(table.varying) > 1 and table.varying.issubset(levels)


def _is_in_a_table(number: Number, tables: list[NamedGrid]) -> bool:
    """Return whether any cell gives the number: rounded or cut short, as a fraction or as a percentage."""
    size, digit = abs(value(number)), last_digit(number)
    windows = [(scale * (size - digit), scale * (size + digit)) for scale in (1, 100, Fraction(1, 100))]
    cells = [abs(value(cell.number)) for table in tables for cell in table.cells]
    return any(low < cell < high for low, high in windows for cell in cells)


def _is_near(number: Number, cell: Number) -> bool:
    extra_places = cell.figure.places - number.figure.places
    is_alike = _is_comparable(number, cell) and extra_places in (0, 1) and bool(cell.spread or not number.spread)
    return is_alike and abs(value(cell) - value(number)) <= MAX_DISTANCE * abs(value(cell))


def _misquote(paper: Paper, number: Number, cells: set[NamedCell]) -> Iterator[Relation]:
    near = [cell for cell in cells if _is_near(number, cell.number)]
    if len(near) == 1 and not is_interval_end(paper, number):
        (cell,) = near
        against, table = digits(cell.number), table_name(cell.grid)
        text = f"{place(paper, number)}: the text says {digits(number)}, but {table} has {against} for {cell.label}."
        yield Relation("text", False, (number, cell.number), "{0} == {1}", (), against, text)
