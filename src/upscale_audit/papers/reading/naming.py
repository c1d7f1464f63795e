"""Numbers that only name something, such as dates, citations and the paper's own parts, and so need no excuse.

Each pattern is narrow, since a wide one hides results.
"""

import re
from collections.abc import Iterator

from upscale_audit.papers.reading.blocks import CAPTION, LIST_MARK, SECTION_NUMBER, Block

END = r"(?![\d%]|[.,]\d| ?(?:%|±|dB))"
YEAR = rf"(?:1[6-9]\d|20[0-3])\d[a-z]?{END}"
RECENT_YEAR = rf"(?=19|20){YEAR}"  # With only a preposition before it, 1800 is more often a count.
# In "this figure 12 points lie off", the noun has its determiner, and so the number does not name it.
NOT_A_COMMON_NOUN = r"(?!(?<=\b[Tt]he )[a-z]|(?<=\b(?:[Oo]ur|per) )[a-z]|(?<=\b(?:[Tt]his|[Tt]hat|[Ee]ach) )[a-z])"
DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
AUTHOR = r"(?:[A-Z][^\W\d]*[^\W\dA-Z]|et al\.?)"
PART = (
    r"(?i:tab(?:le|\.)?|fig(?:ure|\.)?|(?:sub)?sec(?:tion|t?\.)|eq(?:uation|n?\.)?|chapter|part|appendix|algorithm"
    r"|theorem|lemma|corollary|proposition|definition|listing|footnote|ref\.)"
)
PARTS = r"(?i:tables|fig(?:ure)?s\.?|sections|eq(?:uation|n)?s\.?|chapters|parts|theorems|lemmas|refs\.?)"
PART_NUMBER = rf"\(?(?:[A-Z]\.?)?[1-9]\d?(?:\.\d\d?)*[a-z]?{END}\)?"
PART_RANGE = rf"{PART_NUMBER}(?:[–/-]{PART_NUMBER})?"
MORE_PARTS = rf"(?:, {PART_RANGE}){{0,9}}(?:,? (?:and|to|&) {PART_RANGE}|(?! [a-z]))"
# Each pattern is listed under a cue that each match with a digit contains, and that is much faster to search for.
NAMING = {
    # Addresses and identifiers
    r"[/:@]|www": [r"(?:https?://|www\.|(?i:doi:|arxiv:) ?|\babs/|\b10\.\d{4,9}/)[^\s,]+|(?<!\S)[\w.+-]{1,64}@[\w.-]+"],
    r"DOI|IS[BS]N|PMID": [rf"\b(?:DOI|ISBN|ISSN|PMID):? \d[\d.X-]*(?:(?:/|,? and )\d+\.\d+{END})*"],
    r"ersion": [rf"\b{NOT_A_COMMON_NOUN}[Vv]ersion \d+(?:\.\d+)*(?:-\d+)?{END}"],
    r"\.\d+\.\d": [r"\b\d+(?:\.\d+){2,}(?:-\d+)?"],
    r"\d[_A-Za-z]|[a-f]\d": [
        r"\b\d+(?!(?:h|m|min)\d)(?:_\d(?!\d*\.\d)|[A-DF-WYZa-df-wyz]{1,9}\d)\w*|\b[1-4]D\b",
        r"\b(?=(?:\d*[a-f]){2})[0-9a-f]{7,64}\b",  # a hash
    ],
    r"-\d": [rf"\b[A-Z][A-Za-z]\w{{0,30}}-(?!0\.)\d+(?:\.\d)?{END}"],  # ResNet-50
    # Dates
    MONTH: [
        rf"\b(?:{DAY} (?:of )?)?{MONTH}(?: {DAY},?)? {YEAR}|\b{DAY} {MONTH}|\b{MONTH} {DAY}{END}(?= ?[,.;)])",
    ],
    r"[12]\d{3}": [
        rf"\b{YEAR}[-/][01]\d[-/][0-3]\d(?:[T ]\d\d:\d\d(?::\d\d)?)?|\b[0-3]?\d/[0-3]?\d/{YEAR}",
        rf"(?:\b(?i:copyright)|©) {YEAR}(?:[–-]{YEAR})?",
        rf"\b(?i:in|since|until|during|from|between|year) {RECENT_YEAR}"
        rf"(?:(?:[–-]| to | and ){RECENT_YEAR}|(?!(?:[–-]| to | and )\d))"
        r"(?! (?!(?:the|a|an|and|we|by|at|to|with|was|were|for|in|on|it)\b)[A-Za-z])",
        # Citations
        rf"\b{AUTHOR} [(\[]{YEAR}(?:[,;] {YEAR})*(?=[)\],;])",
        rf"\b{AUTHOR},? {YEAR}(?:, {YEAR})*(?=[)\];]|, (?:pp?\.|[A-Z]))",
    ],
    r"p\.|age \d": [rf"(?<!\d )\bpp?\. ?\d+(?:[–-]\d+)?|\b{NOT_A_COMMON_NOUN}[Pp]age \d+(?: of \d+)?"],
    # The paper's own parts
    r"[ §]\(?(?:[A-Z]\.?)?[1-9]": [
        rf"(?:\b{NOT_A_COMMON_NOUN}{PART} |§ ?){PART_NUMBER}(?:[–-]{PART_NUMBER})?",
        rf"\b{PARTS} {PART_RANGE}(?:{MORE_PARTS})?",
    ],
    r"\(\d\)": [r"(?<=[:;,.] )\(\d\)(?= \w)|(?<= and )\(\d\)(?= \w)"],
}
USUAL_SECTION = re.compile(
    r"(?i:introduction|background|related work|methods?|experiments?|evaluation|results|discussion|conclusions?)\b"
)
NAMING_PATTERNS = {re.compile(cue): list(map(re.compile, patterns)) for cue, patterns in NAMING.items()}
REACH_BEFORE, REACH_AFTER = 20, 20  # characters from a digit to the furthest word that those patterns read
DIGITLESS = re.compile(r"(?<!\D)\D{60,}")
FORMULA_NUMBER = re.compile(r"(?<= )\(\d{1,2}(?:\.\d{1,2})?\)$")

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


def naming_spans(block: Block) -> Iterator[tuple[int, int]]:
    for start, end in _stretches_with_digits(block.text):
        for cue, patterns in NAMING_PATTERNS.items():
            for pattern in patterns if cue.search(block.text, start, end) else ():
                yield from map(re.Match.span, pattern.finditer(block.text, start, end))
    if block.kind == "text" and (mark := LIST_MARK.match(block.text)):
        yield mark.span()
    if block.kind == "text" and "=" in block.text and (number := FORMULA_NUMBER.search(block.text)):
        yield number.span()


def _stretches_with_digits(text: str) -> Iterator[tuple[int, int]]:
    """Yield the parts of a text that are near a digit, in whole words. Searching only those saves much time."""
    start = 0
    for gap in DIGITLESS.finditer(text):
        first = text.find(" ", gap.start() + REACH_AFTER, gap.end()) if gap.start() else 0
        last = text.rfind(" ", gap.start(), gap.end() - REACH_BEFORE) if gap.end() < len(text) else len(text)
        if 0 <= first < last:
            yield start, first
            start = last
    yield start, len(text)


def section_numbers(blocks: list[Block]) -> Iterator[tuple[int, int]]:
    """Yield the block and the end of each section number. Unlike a result in a heading, it is one of a sequence."""
    found = {index: number for index, block in enumerate(blocks) if (number := _opening_number(block))}
    numbers = {index: tuple(number[0].strip().rstrip(".").split(".")) for index, number in found.items()}
    present = {number[:depth] for number in numbers.values() for depth in range(1, len(number) + 1)}
    whole = set(numbers.values())
    for index, (*parent, last) in numbers.items():
        if not last.isdigit():
            continue
        siblings = {(*parent, str(int(last) + step)) for step in (-1, 1)}
        is_first = last == "1" and (not parent or tuple(parent) in whole)
        if siblings & present or is_first or USUAL_SECTION.match(blocks[index].text, found[index].end()):
            yield index, found[index].end()


def _opening_number(block: Block) -> re.Match[str] | None:
    """Match the number that opens a heading, or that opens a paragraph and ends in a full stop."""
    number = SECTION_NUMBER.match(block.text)
    if number and (block.kind == "heading" or (block.kind == "text" and number[0].rstrip().endswith("."))):
        return number
    return None


def citation_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the citations in brackets. References count from 1, so [16, 235] is none in a paper with thirty."""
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
    """Tell whether a block is a reference. The heading is not enough, since appendices often follow with none."""
    text = block.text
    if block.kind != "text" or not REFERENCES.fullmatch(under) or CAPTION.match(text) or FIRST_PERSON.search(text):
        return False
    return bool(VOLUME_OR_PAGES.search(text) or (ENTRY_OPENING.match(text) and DATE_OR_ADDRESS.search(text)))
