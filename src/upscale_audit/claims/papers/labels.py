"""Numbers that only name something, and so need no excuse. Each pattern is narrow, since a wide one hides results."""

import re
from collections.abc import Iterator

from upscale_audit.claims.papers.blocks import LIST_MARK, SECTION_NUMBER, Block

END = r"(?![\d%]|[.,]\d| ?(?:%|±|dB))"
YEAR = rf"(?:1[6-9]|20)\d\d[a-z]?{END}"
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
AND = r"(?:[–/-]|,? (?:and|to|&) |, )"
CITED = r"[1-9]\d{0,2}"
NAMING = [
    # Addresses and identifiers
    r"(?:https?://|www\.|(?i:doi:|arxiv:) ?)\S+|\b10\.\d{4,9}/\S+|(?<!\S)[\w.+-]{1,64}@[\w.-]+",
    rf"\b(?:DOI|ISBN|ISSN|PMID):? \d[\d.X-]*(?:(?:/|,? and )\d+\.\d+{END})*",
    r"\b[Vv]ersion \d+(?:\.\d+)*(?:-\d+)?|\b\d+(?:\.\d+){2,}(?:-\d+)?",
    r"\b\d+(?:_\d|[A-DF-WYZa-df-wyz]{1,9}\d)\w*|\b[1-4]D\b",
    r"\b(?=(?:\d*[a-f]){2})[0-9a-f]{7,64}\b",  # a hash
    r"\b[A-Z][A-Za-z]\w{0,30}-\d+(?:\.\d+)?(?![\d%])",  # ResNet-50
    # Dates
    rf"\b{YEAR}[-/][01]\d[-/][0-3]\d(?:[T ]\d\d:\d\d(?::\d\d)?)?|\b[0-3]?\d/[0-3]?\d/{YEAR}",
    rf"\b(?:{DAY} (?:of )?)?{MONTH}(?: {DAY},?)? {YEAR}|\b{DAY} {MONTH}|\b{MONTH} {DAY}{END}(?= ?[,.;)])",
    rf"(?:\b(?i:in|since|until|during|from|between|year|copyright)|©) {YEAR}(?:(?:[–-]| to | and ){YEAR})?"
    r"(?! (?!(?:the|a|an|and|we|by|at|to|with|was|were|for|in|on|it)\b)[a-z])",
    # Citations
    rf"\b{AUTHOR} [(\[]{YEAR}(?:[,;] {YEAR})*(?=[)\],;])",
    rf"\b{AUTHOR},? {YEAR}(?:, {YEAR})*(?=[)\];]|, (?:pp?\.|[A-Z]))",
    rf"(?<=[^\t\n])\[{CITED}\]",
    rf"(?<=[^\d\t\n%=∈:] )(?<!CI )(?<!IQR )(?<!range )(?<!interval )\[{CITED}(?:(?:, ?|[–-]){CITED})+\]",
    r"\bpp?\. ?\d+(?:[–-]\d+)?|\b[Pp]age \d+(?: of \d+)?",
    # The paper's own parts
    rf"(?:\b{PART} |§ ?){PART_NUMBER}(?:[–-]{PART_NUMBER})?",
    rf"\b{PARTS} {PART_NUMBER}(?:{AND}{PART_NUMBER}){{0,9}}",
    r"(?<=[:;,.] )\(\d\)(?= \w)|(?<= and )\(\d\)(?= \w)",
]
NAMING_PATTERNS = [re.compile(pattern) for pattern in NAMING]
FORMULA_NUMBER = re.compile(r"(?<= )\(\d{1,2}(?:\.\d{1,2})?\)$")
REFERENCES = re.compile(r"(?:[\dIVX]+\.? )?(?:references|bibliography|works cited|literature cited)", re.IGNORECASE)
REFERENCE = re.compile(rf"\b{YEAR}|\d\(\d+\)|\d[:,] ?\d+[–-]\d|https?://|\bpp\.")


def naming_spans(block: Block) -> Iterator[tuple[int, int]]:
    for pattern in NAMING_PATTERNS:
        yield from (found.span() for found in pattern.finditer(block.text))
    if block.kind == "heading" and (number := SECTION_NUMBER.match(block.text)):
        yield number.span()
    if block.kind == "text" and (mark := LIST_MARK.match(block.text)):
        yield mark.span()
    if block.kind == "text" and "=" in block.text and (number := FORMULA_NUMBER.search(block.text)):
        yield number.span()


def is_reference(block: Block, under: str) -> bool:
    """The heading is not enough: tables and appendices often follow the references with none of their own."""
    return block.kind == "text" and bool(REFERENCES.fullmatch(under) and REFERENCE.search(block.text))
