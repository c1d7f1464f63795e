"""Finds a PDF's tables by the gaps in their lines."""

import re
from collections.abc import Iterator

from upscale_audit.claims.papers.blocks import CAPTION
from upscale_audit.claims.papers.pdf_lines import Cell, Line

ROW_GAP = 2.7  # line spacings, at most
MOST_CELL_WORDS = 7
NUMERIC = re.compile(r"[<>~≈(\[ ]*[−+-]?\.?\d[^a-df-z]*(?: ?\w{1,3})?")


def tables_and_prose(lines: list[Line], spacing: float) -> Iterator[tuple[bool, list[Line]]]:
    """Each run of lines, and whether it is a table."""
    groups: list[list[Line]] = []
    for line in lines:
        above = groups[-1][-1] if groups else None
        if above and _is_row(above) and _is_row(line) and 0 < line.drop_from(above) < ROW_GAP * spacing:
            groups[-1].append(line)
        else:
            groups.append([line])
    prose: list[Line] = []
    for group in groups:
        if len(group) < 2 or not any(NUMERIC.fullmatch(piece.text) for line in group for piece in line.pieces[1:]):
            prose += group
            continue
        if prose and _is_header(prose[-1], group[0], spacing):
            group.insert(0, prose.pop())
        yield False, prose
        yield True, group
        prose = []
    yield False, prose


def aligned(lines: list[Line]) -> list[list[str]]:
    """Each piece goes in its column, so that an empty cell shifts no other."""
    columns = _columns([line for line in lines if _figures(line)])
    rows = []
    for line in lines:
        row = [""] * len(columns)
        for piece in line.pieces:
            gaps = [max(left - piece.right, piece.left - right, 0) for left, right in columns]
            row[gaps.index(min(gaps))] += f" {piece.text}"
        rows.append(row)
    return rows


def _columns(lines: list[Line]) -> list[tuple[float, float]]:
    """What the rows with the most figures cover. The others may have cells that span several columns."""
    most = max(map(_figures, lines))
    pieces: list[Cell] = [piece for line in lines if _figures(line) == most for piece in line.pieces]
    columns: list[tuple[float, float]] = []
    for piece in sorted(pieces, key=lambda piece: piece.left):
        if columns and piece.left <= columns[-1][1]:
            columns[-1] = columns[-1][0], max(columns[-1][1], piece.right)
        else:
            columns.append((piece.left, piece.right))
    return columns


def _figures(line: Line) -> int:
    return sum(bool(NUMERIC.fullmatch(piece.text)) for piece in line.pieces)


def _is_row(line: Line) -> bool:
    """Justifying opens wide gaps in prose too, but seldom between figures."""
    if CAPTION.match(line.text) or any(len(cell.text.split()) > MOST_CELL_WORDS for cell in line.cells[1:]):
        return False
    return len(line.cells) > 1 or 2 * _figures(line) > max(len(line.pieces), 2)


def _is_header(line: Line, first: Line, spacing: float) -> bool:
    """One whose cells lie closer together than those of the rows below it."""
    is_close = 0 < first.drop_from(line) < ROW_GAP * spacing
    is_parted = len(line.pieces) >= _figures(first) > 1
    return is_close and is_parted and not CAPTION.match(line.text) and not line.text.endswith((".", ":"))
