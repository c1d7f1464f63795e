"""What every reader gives: the paper's text in blocks, with its typography made regular."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

BlockKind = Literal["heading", "text", "table", "code", "unread"]

THIN = "\u202f"  # between groups of digits, as in 10 000
SUPERSCRIPTS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
SUBSCRIPTS = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
LIGATURE_OR_WIDE = re.compile("[\ufb00-\ufb06\uff01-\uff5e\U0001d400-\U0001d7ff]")
INVISIBLE = re.compile(
    "\u00ad\n?|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ud800-\uf8ff\ufeff\ufffe\uffff]"
)
# A font may not say what its signs are. Dropping one would make 1015 of 10–15, and hide that "p < .05" was not read.
UNKNOWN_SIGN = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff](?=\.?\d|(?<=\s.)\s[−-]?\.?\d)")
DIGIT_GROUP_SPACE = re.compile(r"[\u00a0\u2006-\u200a\u202f](?<=\d.)(?=\d{3}(?!\d))")
OTHER_SPACE = re.compile(rf"[^\S \n\t](?!(?<=\d{THIN})\d{{3}}(?!\d))")
# A line may also end in a whole number and a comma or a full stop, so each of these asks for more.
SPLIT_NUMBER = re.compile(
    r"""(?=[\d−-])(?P<left>  # The look ahead only saves time.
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
TABLE_ID = r"(?:[A-Z]?\.?\d+(?:\.\d+)?|[IVX]+\b)"  # as in 2, A1, 3.1 or IV; figures are numbered alike
CAPTION = re.compile(rf"(?i:table|tab\.|figure|fig\.)\s*{TABLE_ID}")
# A caption has a mark or a capital after its number, unlike the sentence "Table 2 shows ...".
TABLE_CAPTION = re.compile(rf"(?i:table|tab\.)\s*({TABLE_ID})[A-Za-z]?(?:\s*$|\s*[:.|–—](?!\d)| -| [A-Z]| \(?cont)")
NO_HEADING = re.compile(r"[.,;:]$|[{}]|<-|[:=] ?[\d.%]+$")
MAX_HEADING_WORDS = 14
# Unicode's annotation characters carry emphasis through a reader: OPEN, the style, BEGIN, the text, CLOSE.
OPEN, BEGIN, CLOSE = "\ufff9", "\ufffa", "\ufffb"
EMPHASIS_MARK = re.compile(f"{OPEN}([^{OPEN}{BEGIN}{CLOSE}]*){BEGIN}|[{OPEN}{BEGIN}{CLOSE}]")
MARK_OR_DIGIT = re.compile(rf"{EMPHASIS_MARK.pattern}|\d")
DIGIT = re.compile(r"\d")
BOLD_DIGIT = re.compile("[\U0001d7ce-\U0001d7d7\U0001d7ec-\U0001d7f5]")


class Box(NamedTuple):
    """A rectangle on a PDF's page, in points from its bottom left."""

    page: int
    left: float
    bottom: float
    right: float
    top: float


@dataclass(frozen=True)
class Cell:
    text: str
    columns: int = 1  # that it spans
    rows: int = 1  # that it spans. The rows below have empty cells there.
    ruled: bool = False  # A rule is drawn above it.
    box: Box | None = None
    emphasis: tuple[tuple[str, ...], ...] = ()  # of each digit, since tidying text keeps its digits; `table` fills it


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    text: str  # A table has a line for each row, and tabs between its cells.
    level: int = 0  # of a heading, from 1
    page: int | None = None
    cells: tuple[tuple[Cell, ...], ...] = field(default=(), compare=False)  # a table's, one for each place in its text
    caption: "Block | None" = field(default=None, compare=False)  # a table's, if the reader knows it
    # For each line of a PDF's paragraph that has digits: how many digits come before it, and its box.
    lines: tuple[tuple[int, Box], ...] = field(default=(), compare=False)
    omitted: str = ""  # of an unread block: what was left out, and why


def emphasised(text: str, style: str) -> str:
    """Mark text as "bold", "underline", "italic" or a colour. Marks may nest, and only tables keep them."""
    return f"{OPEN}{style}{BEGIN}{text}{CLOSE}"


def caption_number(block: Block) -> str | None:
    """Return the number of the table that a block is the caption of, if it is one."""
    found = TABLE_CAPTION.match(block.text) if block.kind != "table" else None
    return found[1] if found else None


def count_digits(text: str) -> int:
    return len(DIGIT.findall(text))


def regular(text: str) -> str:
    """Remove ligatures, invisible characters and odd spaces. Superscripts stay, since 10³ is not 103."""
    text = UNKNOWN_SIGN.sub("\ufffd", EMPHASIS_MARK.sub("", text))
    text = LIGATURE_OR_WIDE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), INVISIBLE.sub("", text))
    text = OTHER_SPACE.sub(" ", DIGIT_GROUP_SPACE.sub(THIN, text))
    text = text.replace("\u0338=", "≠")  # TeX draws the stroke first.
    return unicodedata.normalize("NFC", text).replace("\u2010", "-").replace("\u2011", "-")


def one_line(text: str) -> str:
    """Joins the lines of a paragraph, and each number that a line's end has split."""
    lines = (line.strip() for line in regular(text).split("\n"))
    joined = SPLIT_NUMBER.sub(r"\g<left>", "\n".join(filter(None, lines)))
    return re.sub("  +", " ", joined.replace("\t", " ").replace("\n", " "))


def paragraph(text: str, page: int | None = None) -> Block:
    return Block("text", one_line(text), page=page)


def unread(what: str, page: int | None = None, caption: Block | None = None) -> Block:
    """Make the block that stands for a part that a reader left out. A ledger's excuse may quote its text."""
    what = one_line(what)
    return Block("unread", f"[Not read: {what}.]", page=page, caption=caption, omitted=what)


def heading(text: str, level: int | None = None, page: int | None = None) -> Block:
    """Make a heading. Without a level, its number gives one: 2.1 lies below 2."""
    text = one_line(text)
    if level is None:
        number = SECTION_NUMBER.match(text)
        level = number[0].strip().rstrip(".").count(".") + 1 if number else 1
    return Block("heading", text, level, page)


def table(
    rows: Sequence[Sequence[str | Cell]],
    page: int | None = None,
    *,
    ruled: Collection[int] = (),
    caption: Block | None = None,
) -> Block:
    """Make a table. `ruled` holds the indices of the rows under a full rule. `caption` is also a block of the paper."""
    placed = [_places(row, is_ruled=index in ruled) for index, row in enumerate(rows)]
    filled = [any(cell.text for cell in row) for row in placed]
    width = max(map(len, placed), default=0)
    kept, rule_above = [], False
    for index, row in enumerate(placed):
        if not filled[index]:
            rule_above = rule_above or index in ruled
            continue
        padded = row + [Cell("", ruled=index in ruled)] * (width - len(row))
        spans = [sum(filled[index : index + cell.rows]) for cell in padded]
        kept.append(
            tuple(
                cell
                if cell.rows == span and not rule_above
                else replace(cell, rows=span, ruled=cell.ruled or rule_above)
                for cell, span in zip(padded, spans, strict=True)
            )
        )
        rule_above = False
    text = "\n".join("\t".join(cell.text for cell in row) for row in kept)
    return Block("table", text, page=page, cells=tuple(kept), caption=caption)


def _places(row: Sequence[str | Cell], *, is_ruled: bool) -> list[Cell]:
    places = []
    for given in row:
        cell = Cell(given) if isinstance(given, str) else given
        ruled = cell.ruled or is_ruled
        text = one_line(cell.text) if cell.text else ""
        places.append(Cell(text, cell.columns, max(cell.rows, 1), ruled, cell.box, _digit_styles(cell.text)))
        places += [Cell("", ruled=ruled)] * (cell.columns - 1)
    return places


def _digit_styles(text: str) -> tuple[tuple[str, ...], ...]:
    styles: list[str] = []
    digits = []
    for found in MARK_OR_DIGIT.finditer(text):
        if found[1] is not None:
            styles.append(found[1])
        elif found[0] == CLOSE:
            del styles[-1:]
        elif found[0].isdecimal():
            digits.append(tuple(dict.fromkeys([*styles, "bold"] if BOLD_DIGIT.match(found[0]) else styles)))
    return tuple(digits)


def code(text: str, page: int | None = None) -> Block:
    return Block("code", regular(text.expandtabs(4)).strip("\n"), page=page)


def script(text: str, *, raised: bool) -> str:
    """Write a superscript or a subscript in plain text."""
    text = EMPHASIS_MARK.sub("", text).strip()
    if re.fullmatch(r"[0-9+−,* -]+", text):
        return text.replace(" ", "").translate(SUPERSCRIPTS if raised else SUBSCRIPTS)
    if not text[:1].isalnum():  # such as ±0.2 or a dagger
        return text
    if text[0].isalpha() and "." not in text:  # The 1 of an index such as t−1 is no figure.
        text = re.sub(r"(?<=[+−-])\d+", lambda found: script(found[0], raised=raised), text)
    return ("^" if raised else "_") + text


def could_be_heading(line: str) -> bool:
    """Tell whether a line looks like a heading, for formats that do not mark theirs."""
    number = SECTION_NUMBER.match(line)
    title = line[number.end() :] if number else line
    short = len(title.split()) <= MAX_HEADING_WORDS
    return short and bool(re.match(r"[A-Z][A-Za-z ]", title)) and not NO_HEADING.search(title)
