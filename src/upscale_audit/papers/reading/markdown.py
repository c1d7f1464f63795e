"""Markdown, with the HTML and TeX that papers mix into it.

It is rendered, and the page is read, which treats Markdown's tables and those written in HTML alike.
"""

import html
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from upscale_audit.papers.reading import blocks
from upscale_audit.papers.reading.blocks import Block, Cell
from upscale_audit.papers.reading.colours import css_colour
from upscale_audit.papers.reading.front_matter import split_front_matter

if TYPE_CHECKING:
    from upscale_audit.papers.reading.latex import Formulas

# Code comes first, since it holds no formula. As in Pandoc, a formula's dollars touch it, and no digit follows.
# MathJax is looser, so what holds a command is a formula too.
EXTENSIONS = re.compile(
    r"""^```math\n(?P<fenced>[^`]+)^``` | \$`(?P<quoted>[^`\n]+)`\$
    | ^```(?P<options>.*)(?s:.*?)(?:^```|\Z)
    | (?P<table>^(?=.*\|).*\n(?P<delimiter>(?=.*\|)(?=.*-)[-|:>\ \t]+)$(?:\n(?=.*\|).*)*)
    | `[^`\n]+`
    | \$\$(?P<shown>[^$]+)\$\$ | (?<!\\)\$(?=\S)(?P<inline>[^$\n]+)(?<=\S)\$(?!\d)
    | (?<![\\\d])\$\ (?=[^$\n]*\\[a-z]{2})(?P<spaced>[^$\n]+)\$(?!\d)
    | \\?\\[(\[](?=[^\n]{0,200}?(?:\\[A-Za-z]{2}|\^))(?P<bracketed>(?:[^\\\n]|\\(?!\\?[()\[\]])){1,500})\\?\\[)\]]
    | (?P<footnote>^\[\^[\w-]+\]:) | (?P<mark>\[\^[\w-]+\])
    | \[(?P<span>[^\[\]\n]+)\]\{(?P<attributes>\.underline|\.ul|style="[^"\n<]*")\}
    | \^(?P<power>[−-]?\d+)\^""",
    re.MULTILINE | re.VERBOSE,
)
FORMULA_GROUPS = ("fenced", "quoted", "shown", "inline", "spaced", "bracketed")
CHUNK_CAPTION = re.compile(r"""cap\s*=\s*(["'])(.*?)\1""")
CELL_BAR = re.compile(r"(?<!\\)\|")
MAX_NESTING = 40  # of quotations and lists; what lies deeper is read as plain text

HEADINGS = {f"h{level}": level for level in range(1, 7)}
INLINE = "a abbr b big cite code del em font i ins kbd mark q s samp small span strong sub sup tt u var"
BLOCKS = """article aside blockquote caption center dd details div dl dt figcaption figure footer header hr li ol p pre
section summary ul"""
INLINE_TAGS = set(INLINE.split())
BLOCK_TAGS = {*BLOCKS.split(), *HEADINGS}
TABLE_TAGS = {"table", "thead", "tbody", "tfoot", "colgroup", "col", "tr", "td", "th"}
TAGS = "|".join(sorted({*INLINE_TAGS, *BLOCK_TAGS, *TABLE_TAGS, "br", "img"}))
ATTRIBUTE = r"""\s+(?:[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)|open|nowrap)"""
# A browser hides all that follows an unclosed <script>, and takes "a<b and c>d" for a tag. Here both stay text.
MARKUP = re.compile(
    rf"""(?P<hidden><!--(?:(?!<!--).)*?-->|<(?P<name>script|style)\b(?:(?!<(?P=name)\b).)*?</(?P=name)\s*>)
    | (?P<tag></?(?:{TAGS})(?:{ATTRIBUTE})*\s*/?>)
    | <""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
# Deleted text must end in its own paragraph or cell, since papers on language models write <s> for a token.
STRUCK_OUT = re.compile(r"<(s|del|strike)>(?:(?!</?(?:\1|p|li|td|th|h\d)\b).)*</\1>", re.DOTALL | re.IGNORECASE)
TAG_STYLES = {"b": "bold", "strong": "bold", "u": "underline", "ins": "underline", "i": "italic", "em": "italic"}
CSS_STYLES = {
    "bold": re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)"),
    "underline": re.compile(r"text-decoration[\w-]*\s*:[^;]*underline"),
    "italic": re.compile(r"font-style\s*:\s*italic"),
}
CSS_COLOUR = re.compile(r"(?<![\w-])color\s*:([^;!]+)")
CSS_BORDER = re.compile(r"border-(top|bottom)\s*:(?!\s*(?:none|0(?:px)?\s*(?:;|$)))")
DRAWN_RULE = re.compile(r"(?::?[-–—=_]{3,}:?)?")  # a cell of a row that only divides others
MAX_SPAN = 99


def read_markdown(text: str) -> list[Block]:
    """Read Markdown as blocks. The title comes first, and a card's `model-index` last."""
    front, text = split_front_matter(text)
    extensions = _Extensions()
    body = _read_page(extensions.replace(text))
    opening = [block for value in front.prose for block in _read_page(extensions.replace(value))]
    first_heading = next((index for index, block in enumerate(body) if block.kind == "heading"), None)
    if front.title:
        opening.insert(0, blocks.heading(front.title, 1))
    elif front.fields and first_heading is not None and body[first_heading].level == 1:
        opening.insert(0, body.pop(first_heading))  # Badges and a logo often stand above it.
    elif front.model_name:
        opening.insert(0, blocks.heading(front.model_name, 1))
    results = [blocks.paragraph(result.sentence) for result in front.results]
    closing = [blocks.heading("model-index", 1), *results] if results else []
    return opening + body + closing + extensions.unread() + ([blocks.unread(front.fault)] if front.fault else [])


def _read_page(text: str) -> list[Block]:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 4}).enable(["table", "strikethrough"])
    parser.block.ruler.before("blockquote", "too_deep", _flatten)
    parser.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)
    page = _Page()
    rendered = STRUCK_OUT.sub(" ", parser.render(text))
    page.feed(MARKUP.sub(lambda found: "" if found["hidden"] else found["tag"] or "&lt;", rendered))
    page.close()
    page.end_table()
    return [block for block in page.blocks if block.text.strip()]


class _Extensions:
    """Rewrites those of Pandoc, R Markdown, MathJax and GitHub in CommonMark."""

    def __init__(self) -> None:
        self._formulas: Formulas | None = None

    def replace(self, text: str) -> str:
        return EXTENSIONS.sub(self._in_commonmark, text)

    def unread(self) -> list[Block]:
        return self._formulas.unread() if self._formulas else []

    def _in_commonmark(self, found: re.Match[str]) -> str:
        if found["table"]:
            columns = _count_cells(found["delimiter"])
            return "\n".join(self._row(row, columns) for row in found["table"].split("\n"))
        if formula := next(filter(None, found.group(*FORMULA_GROUPS)), None):
            from upscale_audit.papers.reading.latex import Formulas

            self._formulas = self._formulas or Formulas()
            text = self._formulas.text(html.unescape(formula))
            return re.sub(r"[*_|<\[`\\&~]", lambda mark: f"&#{ord(mark[0])};", text)  # as raw HTML also reads it
        if found["footnote"]:  # CommonMark would take a short one for a link's address, and hide it.
            return "\n"
        if found["mark"]:
            return ""
        if found["power"]:
            return f"<sup>{found['power']}</sup>"
        if span := found["span"]:
            return f"<u>{span}</u>" if found["attributes"][0] == "." else f"<span {found['attributes']}>{span}</span>"
        if caption := CHUNK_CAPTION.search(found["options"] or ""):
            return f"{found[0]}\n\n{caption[2]}\n"
        return found[0]

    def _row(self, row: str, columns: int) -> str:
        """Rewrite a table's row cell by cell, as GitHub reads it, so that ($) in two cells makes no formula."""
        if _count_cells(row) > columns:  # Then a bar belongs to a formula, as Pandoc allows.
            return self.replace(row)
        return "|".join(map(self.replace, CELL_BAR.split(row)))


def _count_cells(row: str) -> int:
    return len(CELL_BAR.split(row.strip("> \t").removeprefix("|").removesuffix("|")))


def _flatten(state: rules_block.StateBlock, first: int, last: int, silent: bool) -> bool:
    """Read what is nested too deeply as a paragraph, since the parser would drop it."""
    return state.level >= MAX_NESTING and rules_block.paragraph(state, first, last, silent)


def _keep_surplus_cells(state: StateCore) -> None:
    """Join a row's cells beyond the header's to its last one, since the parser would drop them."""
    lines = state.src.split("\n")
    line = ""
    cells: list[Token] = []
    for token in state.tokens:
        if token.type == "tr_open" and token.map:
            line, cells = lines[token.map[0]], []
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            written = CELL_BAR.split(line.lstrip("> \t").removeprefix("|"))
            cells[-1].content = " ".join([cells[-1].content, *written[len(cells) :]]).strip()


@dataclass(frozen=True)
class _Look:
    """The emphasis inside an open tag, with what it inherits."""

    tag: str = ""
    styles: tuple[str, ...] = ()
    colour: str | None = None

    def inside(self, tag: str, attributes: dict[str, str]) -> "_Look":
        css = attributes.get("style", "").lower()
        own = [style for style, pattern in CSS_STYLES.items() if TAG_STYLES.get(tag) == style or pattern.search(css)]
        colours = CSS_COLOUR.findall(css) or [attributes.get("color")]
        colour = css_colour(colours[-1]) if colours[-1] else self.colour
        return _Look(tag, tuple(dict.fromkeys((*self.styles, *own))), colour)


@dataclass
class _HtmlTable:
    rows: list[list[Cell]] = field(default_factory=list)
    ruled: set[int] = field(default_factory=set)
    caption: Block | None = None
    cell: Cell | None = None  # the open one
    width: int = 0  # of the open row so far
    covered: dict[int, int] = field(default_factory=dict)  # column -> the last row that a span from above fills
    ruled_below: dict[int, int] = field(default_factory=dict)  # column -> the row above which a cell has its border

    def start_row(self, css: str) -> None:
        for side in CSS_BORDER.findall(css):
            self.ruled.add(len(self.rows) + (side == "bottom"))
        self.rows.append([])
        self.width = 0

    def start_cell(self, attributes: dict[str, str]) -> None:
        if not self.rows:
            self.start_row("")
        row = len(self.rows) - 1
        while self.covered.get(self.width, -1) >= row:
            self.rows[-1].append(Cell(""))
            self.width += 1
        columns, rows = (_span(attributes.get(name, "")) for name in ("colspan", "rowspan"))
        sides = CSS_BORDER.findall(attributes.get("style", ""))
        self.cell = Cell("", columns, rows, ruled="top" in sides or self.ruled_below.get(self.width) == row)
        for column in range(self.width, self.width + columns):
            self.covered[column] = row + rows - 1
            self.ruled_below[column] = row + rows if "bottom" in sides else -1
        self.width += columns

    def block(self) -> Block:
        """Make the table's block. A row that is empty, or drawn with dashes, becomes a rule."""
        for index, row in enumerate(self.rows):
            if row and all(DRAWN_RULE.fullmatch(cell.text.strip()) for cell in row):
                row.clear()
                self.ruled.add(index)
            elif row and all(cell.ruled for cell in row):
                self.ruled.add(index)
        return blocks.table(self.rows, ruled=self.ruled - {0}, caption=self.caption)


def _span(text: str) -> int:
    return min(int(text), MAX_SPAN) if re.fullmatch(r"\s*[1-9]\d{0,3}\s*", text) else 1


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._table = _HtmlTable()
        self._inner_tables = 0  # open inside the open cell
        self._script_start: int | None = None
        self._looks = [_Look()]
        self._open: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "table" and self._table.cell:
            self._inner_tables += 1
        if tag in ("sup", "sub"):
            self._script_start = len(self._pieces)
        elif tag == "br":
            self._pieces.append("\n")
        elif tag == "img":  # Pandoc prints these as the figure's caption.
            self._pieces.append(f" {given.get('alt', '')} {given.get('title', '')} ")
        elif tag in TABLE_TAGS and not self._inner_tables:
            self._start_table_part(tag, given)
        elif tag in BLOCK_TAGS or tag in TABLE_TAGS:
            self._end_block("p")
        if tag in INLINE_TAGS or tag in ("tr", "td", "th"):
            self._looks.append(self._looks[-1].inside(tag, given))
            self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._end_look(tag)
        if tag in ("sup", "sub") and self._script_start is not None:
            text = "".join(self._pieces[self._script_start :])
            self._pieces[self._script_start :] = [blocks.script(text, raised=tag == "sup")]
            self._script_start = None
        elif tag in TABLE_TAGS and self._inner_tables:
            self._inner_tables -= tag == "table"
            self._pieces.append(" ")
        elif tag == "table":
            self.end_table()
        elif tag in TABLE_TAGS:
            self._end_cell()
            if tag == "thead":
                self._table.ruled.add(len(self._table.rows))
        elif tag in BLOCK_TAGS:
            self._end_block(tag)

    def handle_data(self, data: str) -> None:
        look = self._looks[-1]
        for style in filter(None, (look.colour, *look.styles[::-1])) if self._table.cell and data.strip() else ():
            data = blocks.emphasised(data, style)
        self._pieces.append(data)

    def end_table(self) -> None:
        self._end_cell()
        self.blocks.append(self._table.block())
        self._table = _HtmlTable()
        self._end_block("p")

    def _end_look(self, tag: str) -> None:
        """Close a tag, and all that was left open inside it."""
        closed = not self._open[tag]
        while not closed:
            inner = self._looks.pop().tag
            self._open[inner] -= 1
            closed = inner == tag

    def _end_block(self, tag: str) -> None:
        if self._table.cell:
            self._pieces.append(" ")
        elif tag in HEADINGS:
            self.blocks.append(blocks.heading(self._take(), HEADINGS[tag]))
        else:
            self.blocks.append(blocks.code(self._take()) if tag == "pre" else blocks.paragraph(self._take()))
            if tag == "caption":
                self._table.caption = self.blocks[-1]

    def _start_table_part(self, tag: str, attributes: dict[str, str]) -> None:
        self._end_cell()
        self._end_block("p")
        if tag in ("td", "th"):
            self._table.start_cell(attributes)
            return
        del self._looks[1:]  # An unclosed tag does not reach the next row.
        self._open.clear()
        if tag == "tr":
            self._table.start_row(attributes.get("style", ""))
        elif tag in ("tbody", "tfoot"):
            self._table.ruled.add(len(self._table.rows))

    def _end_cell(self) -> None:
        table = self._table
        if table.cell:
            table.rows[-1].append(replace(table.cell, text=self._take()))
        table.cell = None
        self._end_look("td")
        self._end_look("th")

    def _take(self) -> str:
        text = "".join(self._pieces)
        self._pieces.clear()
        self._script_start = None
        return text
