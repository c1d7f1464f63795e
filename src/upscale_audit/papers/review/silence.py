"""Says what was not read in a paper and why nothing was checked, so that silence is not taken for approval."""

import re

from upscale_audit.papers.reading.blocks import Block, caption_number
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.paper import Paper

# Where a font does not name a sign, the text has U+FFFD, another mark, or nothing. A test and its p-value count once.
HIDDEN_SIGN = r" ?(?:[^\w\s=<>≤≥⩽⩾≈~.,;:()\[\]−–-] ?| )"
HIDDEN_P = rf"\b[pP]{HIDDEN_SIGN}0?\.\d"
HIDDEN_STATISTIC = rf"(?:\b[tFr]|²) ?\(\d[^()]{{0,20}}\){HIDDEN_SIGN}[−-]?\d*\.\d"
TEST_WITH_HIDDEN_SIGN = re.compile(rf"{HIDDEN_STATISTIC}(?:[^()]{{0,60}}?{HIDDEN_P})?|{HIDDEN_P}")
P_VALUE = re.compile(r"\b[pP] ?[=<>≤≥] ?\d*\.\d")
PREPRINT = "if the paper has a preprint or a LaTeX source, check that"


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def unread_parts(paper: Paper, grids: list[Grid]) -> list[str]:
    """Name each part that was not read, with the cause."""
    notes = [_with_advice(block) for block in paper.unread]
    notes += _tables_without_numbers(paper, grids)
    if hidden := len(TEST_WITH_HIDDEN_SIGN.findall(paper.text)):
        tests = counted(hidden, "statistical test", "statistical tests")
        notes.append(f"{tests} whose = or < is missing or hidden by the font; {PREPRINT}")
    return notes


def why_nothing_was_checked(paper: Paper, tables: int, unread: list[str]) -> str:
    """Say what the checks need and did not find, in the tables and in the text."""
    reasons = ["Parts of the paper were not read."] if unread else []
    if tables:
        these = "table that was read has" if tables == 1 else "tables that were read have"
        reasons.append(f"The {these} no marks, totals, averages or percentages that could be recomputed.")
    else:
        reasons.append("No table of numbers was found.")
    if p_values := len(P_VALUE.findall(paper.text)):
        found = counted(p_values, "p-value", "p-values")
        reasons.append(f"The paper has {found}, but none follows a test in the form t(28) = 2.20.")
    else:
        reasons.append("No test with its p-value, and no percentage with its counts, was recognised in the text.")
    return " ".join(reasons)


def _with_advice(block: Block) -> str:
    """Only a PDF has pages, and only there can another form of the paper help."""
    return f"{block.omitted}; {PREPRINT}" if block.page else block.omitted


def _tables_without_numbers(paper: Paper, grids: list[Grid]) -> list[str]:
    """Name the tables that have a caption, but for which the reader gave neither numbers nor a cause."""
    known = {grid.number for grid in grids if grid.entries}
    known |= {caption_number(block.caption) for block in paper.unread if block.caption}
    notes = []
    for block in paper.blocks:
        number = caption_number(block)
        if number and number not in known:
            known.add(number)
            page = f" on page {block.page}" if block.page else ""
            notes.append(f"Table {number}{page}, where no rows of numbers were found")
    return notes
