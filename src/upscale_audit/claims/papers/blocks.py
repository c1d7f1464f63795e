"""What every reader gives: the paper's text in blocks, with its typography made regular."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Kind = Literal["heading", "text", "table", "code"]

THIN = "\u202f"  # between groups of digits, as in 10 000
SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
SUBSCRIPTS = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
LIGATURE_OR_WIDE = re.compile("[\ufb00-\ufb06\uff01-\uff5e\U0001d400-\U0001d7ff]")
INVISIBLE = re.compile(
    "\u00ad\n?|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ud800-\uf8ff\ufeff\ufffe\uffff]"
)
# A font may not say what its dash or minus is. Dropping that would make 1015 of 10–15.
UNKNOWN_SIGN = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff](?=\.?\d)")
DIGIT_GROUP_SPACE = re.compile(r"(?<=\d)[\u00a0\u2006-\u200a\u202f](?=\d{3}(?!\d))")
OTHER_SPACE = re.compile(rf"[^\S\n\t{THIN}]|(?<!\d){THIN}|{THIN}(?!\d{{3}}(?!\d))")
# A line may also end in a whole number and a comma or a full stop, so each of these asks for more.
SPLIT_NUMBER = re.compile(
    r"""(?P<left>
      \d,\d{3},(?=\n\d{3}(?!\d))
    | (?<![\d.,])(?<!\d,\ )\d{1,3},(?=\n\d{3}(?!\d|,\ \d|,?\ (?:and|or)\ \d))
    | \d(?=\n[.,]\d)
    | (?<![\d.])0\.(?=\n\d)
    | \d\.(?=\n(?:0\d|\d+(?:\ ?%|\ dB|[,;)])))
    | (?<=[ (=])[−-](?=\n\.?\d)(?<!\d\ [−-])
    | \d[eE][−+-](?=\n\d)
    )\n""",
    re.VERBOSE,
)
SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z](?=\.)|[IVX]+(?=\.))(?:\.\d{1,2})*\.?\s+(?=[^\W\d_a-z])")
LIST_MARK = re.compile(r"\s*(?:[•◦▪*]|\(?\d{1,2}[.)]|\[\d{1,3}\])\s+(?=\D)")
CAPTION = re.compile(r"(?i:table|tab\.|figure|fig\.)\s*(?:[A-Z]?\.?\d+|[IVX]+\b)")
NO_HEADING = re.compile(r"[.,;:]$|[{}]|<-|[:=] ?[\d.%]+$")
MOST_HEADING_WORDS = 14


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str  # A table has a line for each row, and tabs between its cells.
    level: int = 0  # of a heading, from 1
    page: int | None = None


def regular(text: str) -> str:
    """Without ligatures, invisible characters or odd spaces. Superscripts stay, since 10³ is not 103."""
    text = UNKNOWN_SIGN.sub("\ufffd", text)
    text = LIGATURE_OR_WIDE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), INVISIBLE.sub("", text))
    text = OTHER_SPACE.sub(" ", DIGIT_GROUP_SPACE.sub(THIN, text))
    return unicodedata.normalize("NFC", text).replace("\u2010", "-").replace("\u2011", "-")


def one_line(text: str) -> str:
    """Joins the lines of a paragraph, and each number that a line's end has split."""
    lines = (line.strip() for line in regular(text).split("\n"))
    joined = SPLIT_NUMBER.sub(r"\g<left>", "\n".join(filter(None, lines)))
    return re.sub(r"[ \t\n]+", " ", joined)


def paragraph(text: str, page: int | None = None) -> Block:
    return Block("text", one_line(text), page=page)


def heading(text: str, level: int | None = None, page: int | None = None) -> Block:
    """Without a level, its number tells: 2.1 lies below 2."""
    text = one_line(text)
    if level is None:
        number = SECTION_NUMBER.match(text)
        level = number[0].strip().rstrip(".").count(".") + 1 if number else 1
    return Block("heading", text, level, page)


def table(rows: list[list[str]], page: int | None = None) -> Block:
    lines = ("\t".join(map(one_line, row)) for row in rows)
    return Block("table", "\n".join(line for line in lines if line.strip()), page=page)


def code(text: str, page: int | None = None) -> Block:
    return Block("code", regular(text.expandtabs(4)).strip("\n"), page=page)


def script(text: str, *, raised: bool) -> str:
    """A superscript or a subscript, in plain text."""
    text = text.strip()
    if re.fullmatch(r"[0-9+−,* -]+", text):
        return text.replace(" ", "").translate(SUPERSCRIPTS if raised else SUBSCRIPTS)
    if not text[:1].isalnum():  # such as ±0.2 or a dagger
        return text
    if text[0].isalpha() and "." not in text:  # The 1 of an index such as t−1 is no figure.
        text = re.sub(r"(?<=[+−-])\d+", lambda found: script(found[0], raised=raised), text)
    return ("^" if raised else "_") + text


def could_be_heading(line: str) -> bool:
    """For formats that do not mark their headings."""
    number = SECTION_NUMBER.match(line)
    title = line[number.end() :] if number else line
    short = len(title.split()) <= MOST_HEADING_WORDS
    return short and bool(re.match(r"[A-Z][A-Za-z ]", title)) and not NO_HEADING.search(title)
