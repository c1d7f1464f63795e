"""Puts a PDF's lines in reading order, and drops what belongs to the page and not to the paper."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from upscale_audit.claims.papers.pdf_lines import Cell, Line

FEWEST_COLUMN_WORDS = 4
FEWEST_NUMBERED_LINES = 8
MARGIN_GAP = 1.7  # ems between a running head or foot and the text


def without_line_numbers(lines: list[Line]) -> list[Line]:
    """A manuscript under review counts its lines in the margin. A table may count its rows, but has more cells."""
    numbered = [line for line in lines if re.fullmatch(r"[0-9]{1,4}", line.cells[0].text)]
    counts = [int(line.cells[0].text) for line in numbered]
    steps = sum(after == before + 1 for before, after in pairwise(counts))
    prose = [line for line in numbered if len(line.cells) == 2 and _is_prose(line.cells[1])]
    if steps < FEWEST_NUMBERED_LINES or 2 * len(prose) < len(numbered):
        return lines
    margin = min(line.cells[1].left for line in prose)
    trimmed = ([cell for cell in line.cells if cell.right > margin or not cell.text.isdigit()] for line in lines)
    return [replace(line, cells=cells) for line, cells in zip(lines, trimmed, strict=True) if cells]


def in_columns(lines: list[Line]) -> list[Line]:
    """Most programs draw one column and then the other. Some draw straight across both, a line at a time."""
    across = [line for line in lines if len(line.cells) == 2 and all(map(_is_prose, line.cells))]
    starts = Counter(round(line.cells[1].left) for line in across)
    if not starts or starts.most_common(1)[0][1] < 2:
        return lines
    gutter = starts.most_common(1)[0][0] - 2
    ordered = []
    for spans, group in groupby(lines, lambda line: any(cell.left < gutter < cell.right for cell in line.cells)):
        band = list(group)
        if spans or not any(line in across for line in band):
            ordered += band
            continue
        for on_the_right in (False, True):
            for line in band:
                if cells := [cell for cell in line.cells if (cell.left >= gutter) == on_the_right]:
                    ordered.append(replace(line, cells=cells))
    return ordered


def without_running_heads(pages: list[list[Line]]) -> list[Line]:
    """They stand apart at the top or the bottom, and recur but for the page's number."""
    outer = [line for lines in pages for line in _outermost([one for one in lines if not one.sideways])]
    seen = Counter(key for line in outer for key in _keys(line))
    recurring = [line for line in outer if any(seen[key] > 1 for key in _keys(line)) and not line.text.endswith(".")]
    dropped = {id(line) for line in recurring} | {id(line) for line in outer if line.text == str(line.page)}
    return [line for lines in pages for line in lines if id(line) not in dropped]


def _outermost(lines: list[Line]) -> Iterator[Line]:
    for direction in (1, -1):
        edge = max((direction * line.baseline for line in lines), default=0)
        depths = [(edge - direction * line.baseline) / line.size for line in lines]
        if len(lines) > 1 and not any(0.5 < depth < MARGIN_GAP for depth in depths) and max(depths) > 0.5:
            yield from (line for line, depth in zip(lines, depths, strict=True) if depth <= 0.5)


def _keys(line: Line) -> set[tuple[int, str, int | None]]:
    height = round(line.baseline / 3)
    keys: set[tuple[int, str, int | None]] = {(height, line.text, None)}
    for found in re.finditer(r"^[0-9]{1,5}\b|(?<=[Pp]age )[0-9]{1,5}\b|(?<![\d.,])[0-9]{1,5}$", line.text):
        keys.add((height, line.text[: found.start()] + line.text[found.end() :], int(found[0]) - line.page))
    return keys


def _is_prose(cell: Cell) -> bool:
    return len(cell.text.split()) >= FEWEST_COLUMN_WORDS and len(re.findall(r"[^\W\d]{2,}", cell.text)) >= 2
