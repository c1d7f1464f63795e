"""A claim's table in the terminal, with a mark for each cell's result."""

from collections.abc import Iterator

from upscale_audit.claims.rules.results import Cell, CellResult, TableResult

MARKS: dict[CellResult, str] = {
    "error": "E",
    "refuted": "X",
    "conflicting": "x",
    "differs": "D",
    "proved": "P",
    "reproduced": "R",
    "replicated": "r",
    "inconclusive": "?",
    "consistent": "c",
    "unchecked": " ",
}
CONFLICT = "Conflicting figures cannot all be right, though most of them may be."


def checked(table: TableResult) -> str:
    total = sum(table.tally.values())
    return f"{total - table.tally.get('unchecked', 0):,} of {total:,} checked"


def legend(table: TableResult) -> str:
    counts = ", ".join(f"[{MARKS[result]}] {count:,} {result}" for result, count in table.tally.items())
    return f"{counts}. {CONFLICT}" if "conflicting" in table.tally else f"{counts}."


def lines(table: TableResult, width: int) -> Iterator[str]:
    """Columns that do not fit go in a further block below."""
    labels = _padded([table.corner, *table.rows], "<")
    block = labels
    for index, column in enumerate(table.columns):
        cells = _padded([column, *(_marked(row[index]) for row in table.rows.values())], ">")
        if block is not labels and len(block[0]) + len(cells[0]) + 2 > width:
            yield from [*block, ""]
            block = labels
        block = [f"{line}  {cell}" for line, cell in zip(block, cells, strict=True)]
    yield from block


def _marked(cell: Cell) -> str:
    marks = "±".join(MARKS[result] for result in (cell.result, cell.spread) if result)
    return f"{cell.text} [{marks}]" if marks else f"{cell.text}    "


def _padded(texts: list[str], side: str) -> list[str]:
    width = max(map(len, texts))
    return [f"{text:{side}{width}}" for text in texts]
