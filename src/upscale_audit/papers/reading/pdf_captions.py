"""Finds the captions on a PDF's page."""

import re
from dataclasses import dataclass
from itertools import pairwise

from upscale_audit.papers.reading.blocks import TABLE_ID
from upscale_audit.papers.reading.pdf_cells import Rules
from upscale_audit.papers.reading.pdf_content import Rectangle
from upscale_audit.papers.reading.pdf_lines import Line

# In ems
MAX_LINE_GAP = 1.55  # between baselines; single spacing is about 1.2, and a gap between paragraphs adds more
MAX_TITLE_DROP = 2.6  # A title on the line below "Table 1" may be double-spaced.
MAX_WORD_GAP = 2  # Justifying never stretches a space so far, so a wider gap parts cells.
CAPTION_OPENING = re.compile(
    r"(?:(?:Supplementary|Appendix|Extended Data)\s)?(?:(?P<table>T ?(?i:able|ab\.))|F(?i:igure|ig\.?)|Algorithm)\s?"
    rf"(?P<number>{TABLE_ID})[A-Za-z]?(?:$|\s?[:.|–—-](?!\d)|\s(?=[^a-z]|cont))"
)
SUBCAPTION = re.compile(r"\([a-h]\) \w")


@dataclass(eq=False)
class Caption:
    lines: list[Line]
    number: str
    is_of_table: bool

    @property
    def bounds(self) -> Rectangle:
        return Rectangle.around(line.bounds for line in self.lines)


def find_captions(lines: list[Line], rules: Rules) -> list[Caption]:
    """Find the captions of tables and figures among lines that run in one direction."""
    captions = []
    for index, line in enumerate(lines):
        opening = CAPTION_OPENING.match(line.text)
        if not opening or (index and _continues_sentence(lines[index - 1], line, rules)):
            continue
        has_title = opening.end() < len(line.text)
        own = _caption_lines(lines[index:], rules, has_title=has_title)
        captions.append(Caption(own, opening["number"], is_of_table=bool(opening["table"])))
    return captions


def _continues_sentence(above: Line, line: Line, rules: Rules) -> bool:
    return _runs_on(above, line, rules) and above.chunks[-1].is_long_prose and not above.text.endswith(".")


def _caption_lines(lines: list[Line], rules: Rules, *, has_title: bool) -> list[Line]:
    first = lines[0]
    own = [first]
    for line in lines[1:]:
        if _is_cells(line, first.size) or CAPTION_OPENING.match(line.text):
            break
        is_title = len(own) == 1 and not has_title and 0 < line.drop_from(first) < MAX_TITLE_DROP
        if not is_title and not _runs_on(own[-1], line, rules):
            break
        own.append(line)
    return own


def _is_cells(line: Line, em: float) -> bool:
    gaps = [other.left - one.right for one, other in pairwise(line.chunks)]
    if not gaps:
        return False
    return max(gaps) > MAX_WORD_GAP * em or not any(chunk.is_prose for chunk in line.chunks)


def _runs_on(above: Line, line: Line, rules: Rules) -> bool:
    """Tell whether a line lies directly under another, with no rule between them."""
    drop = line.drop_from(above) * line.size
    is_next = 0 < drop < MAX_LINE_GAP * max(line.size, above.size)
    is_under = line.left < above.right and above.left < line.right
    if not (is_next and is_under):
        return False
    between = rules.between(line.baseline, above.baseline)
    return not any(rule.left < line.left + 1 < line.right - 1 < rule.right for rule in between)
