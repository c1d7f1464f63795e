"""The page that Markdown renders to. Reading that treats Markdown's tables and those written in HTML alike."""

import re
from html.parser import HTMLParser

from upscale_audit.claims.papers.blocks import Block, code, heading, paragraph, script, table

HEADINGS = {f"h{level}": level for level in range(1, 7)}
INLINE = "a abbr b big cite code del em font i ins kbd mark q s samp small span strong sub sup tt u var"
BLOCKS = """article aside blockquote caption center dd details div dl dt figcaption figure footer header hr li ol p pre
section summary ul"""
BLOCK_TAGS = {*BLOCKS.split(), *HEADINGS}
TABLE_TAGS = {"table", "thead", "tbody", "tfoot", "colgroup", "col", "tr", "td", "th"}
TAGS = "|".join(sorted({*INLINE.split(), *BLOCK_TAGS, *TABLE_TAGS, "br", "img"}))
ATTRIBUTE = r"""\s+(?:[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)|open|nowrap)"""
# A browser hides all that follows an unclosed <script>, and takes "a<b and c>d" for a tag. Here both stay text.
MARKUP = re.compile(
    rf"""(?P<hidden><!--(?:(?!<!--).)*?-->|<(?P<name>script|style)\b(?:(?!<(?P=name)\b).)*?</(?P=name)\s*>)
    | (?P<tag></?(?:{TAGS})(?:{ATTRIBUTE})*\s*/?>)
    | <""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def read_html(html: str) -> list[Block]:
    page = _Page()
    page.feed(MARKUP.sub(_only_tags, html))
    page.close()
    page.end_table()
    return page.blocks


def _only_tags(found: re.Match[str]) -> str:
    return "" if found["hidden"] else found["tag"] or "&lt;"


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._rows: list[list[str]] = []
        self._span = 0  # the columns of the open cell, if one is open
        self._inner_tables = 0  # open inside that cell
        self._script_start: int | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "table" and self._span:
            self._inner_tables += 1
        if tag in ("sup", "sub"):
            self._script_start = len(self._pieces)
        elif tag == "br":
            self._pieces.append("\n")
        elif tag == "img":  # Pandoc prints these as the figure's caption.
            self._pieces.append(f" {given.get('alt', '')} {given.get('title', '')} ")
        elif tag in ("tr", "td", "th") and not self._inner_tables:
            self._start_cell(tag, given.get("colspan", ""))
        elif tag in BLOCK_TAGS or tag in TABLE_TAGS:
            self._end_block("p")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("sup", "sub") and self._script_start is not None:
            text = "".join(self._pieces[self._script_start :])
            self._pieces[self._script_start :] = [script(text, raised=tag == "sup")]
            self._script_start = None
        elif tag in TABLE_TAGS and self._inner_tables:
            self._inner_tables -= tag == "table"
            self._pieces.append(" ")
        elif tag == "table":
            self.end_table()
        elif tag in TABLE_TAGS:
            self._end_cell()
        elif tag in BLOCK_TAGS:
            self._end_block(tag)

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def end_table(self) -> None:
        self._end_cell()
        self.blocks.append(table(self._rows))
        self._rows = []
        self._end_block("p")

    def _end_block(self, tag: str) -> None:
        if self._span:
            self._pieces.append(" ")
        elif tag in HEADINGS:
            self.blocks.append(heading(self._take(), HEADINGS[tag]))
        else:
            self.blocks.append(code(self._take()) if tag == "pre" else paragraph(self._take()))

    def _start_cell(self, tag: str, span: str) -> None:
        self._end_cell()
        self._end_block("p")
        if tag == "tr" or not self._rows:
            self._rows.append([])
        if tag != "tr":
            self._span = int(span) if re.fullmatch(r"[1-9]\d?", span) else 1

    def _end_cell(self) -> None:
        if self._span:
            self._rows[-1] += [self._take()] + [""] * (self._span - 1)
        self._span = 0

    def _take(self) -> str:
        text = "".join(self._pieces)
        self._pieces.clear()
        self._script_start = None
        return text
