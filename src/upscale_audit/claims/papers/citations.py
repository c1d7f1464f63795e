"""Numbered citations and the reference list, told apart from the intervals and appendices that look like them."""

import re
from collections.abc import Iterator

from upscale_audit.claims.papers.blocks import CAPTION, Block
from upscale_audit.claims.papers.labels import AUTHOR, YEAR

CITED = r"[1-9]\d{0,2}"
BRACKET = re.compile(rf"\[{CITED}(?:(?:, ?|[–-]){CITED})*\]")
INTERVAL_OPENING = re.compile(r"(?:[^ ]|[\d%=∈:] |\b(?:CI|IQR|range|interval) )$")
ESTIMATE = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?) ?[^\s\d]+ $")  # as in "54 years [45–62]"
LOOK_BACK = 24  # characters
SPARE_REFERENCES = 20  # An excerpt cites few of its references.

REFERENCES = re.compile(r"(?:[\dIVX]+\.? )?(?:references|bibliography|works cited|literature cited)", re.IGNORECASE)
VOLUME_OR_PAGES = re.compile(rf"\d\(\d+\)|\d[:,] ?\d+[–-]+\d|\bpp\. ?\d|\bISBN|, {YEAR}\.$")
ENTRY_OPENING = re.compile(rf"\[\d+\]|\d+\. |[A-Z]\.|(?:[a-z]{{2,3}} )?{AUTHOR}(?:,? [A-Z]|,? \(?{YEAR}[.)]| et al)")
DATE_OR_ADDRESS = re.compile(rf"\b{YEAR}(?! [a-z])|https?://")
FIRST_PERSON = re.compile(r"\b(?:[Ww]e|[Oo]ur)\b")


def citation_spans(text: str) -> Iterator[tuple[int, int]]:
    """References are counted from 1, so [16, 235] cites nothing in a paper that has thirty."""
    brackets = {found.span(): [int(one) for one in re.findall(CITED, found[0])] for found in BRACKET.finditer(text)}
    distinct = {number for numbers in brackets.values() for number in numbers}
    highest = 2 * len(distinct) + SPARE_REFERENCES
    for (start, end), numbers in brackets.items():
        before = text[max(start - LOOK_BACK, 0) : start]
        opens_a_cell = not before or before.endswith(("\t", "\n"))
        if max(numbers) <= highest and not opens_a_cell and not _is_interval(before, numbers):
            yield start, end


def _is_interval(before: str, numbers: list[int]) -> bool:
    if len(numbers) == 1:
        return False
    if INTERVAL_OPENING.search(before):
        return True
    estimate = ESTIMATE.search(before)
    return bool(estimate and len(numbers) == 2 and numbers[0] <= float(estimate[1]) <= numbers[1])


def is_reference(block: Block, under: str) -> bool:
    """The heading is not enough: tables and appendices often follow the references with none of their own."""
    text = block.text
    if block.kind != "text" or not REFERENCES.fullmatch(under) or CAPTION.match(text) or FIRST_PERSON.search(text):
        return False
    return bool(VOLUME_OR_PAGES.search(text) or (ENTRY_OPENING.match(text) and DATE_OR_ADDRESS.search(text)))
