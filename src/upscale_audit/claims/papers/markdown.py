"""Markdown, with its tables, and the HTML and TeX that papers mix into it."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from upscale_audit.claims.papers.blocks import Block, code, heading, paragraph, script, table

FRONT_MATTER = re.compile(r"\A---\n(?P<fields>\w[\w-]*:.*?)\n(?:---|\.\.\.)\n", re.DOTALL)
FRONT_TEXT = re.compile(r"^(?:title|abstract):[ |>-]*(.*(?:\n[ \t].*)*)", re.MULTILINE)
# Code comes first, since it holds no formula. As in Pandoc, a formula's dollars touch it, and no digit follows.
CODE_OR_FORMULA = re.compile(
    r"^```(?s:.*?)^```|`[^`\n]+`|\$\$(?P<shown>[^$]+)\$\$|(?<!\\)\$(?=\S)(?P<inline>[^$\n]+)(?<=\S)\$(?!\d)",
    re.MULTILINE,
)
PANDOC_POWER = re.compile(r"\^([−-]?\d+)\^")
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCK_TAGS = {"p", "li", "div", "pre", "table", "blockquote", "caption", "figcaption", "dt", "dd", *HEADINGS}


def read_markdown(text: str) -> Iterator[Block]:
    if front := FRONT_MATTER.match(text):
        yield from (paragraph(value.strip("'\"")) for value in FRONT_TEXT.findall(front["fields"]))
        text = text[front.end() :]
    text = CODE_OR_FORMULA.sub(_formula, text)
    text = PANDOC_POWER.sub(r"<sup>\1</sup>", text)
    page = _Page()
    page.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
    page.close()
    page.end_block("p")
    yield from page.blocks


def _formula(found: re.Match[str]) -> str:
    if not (formula := found["shown"] or found["inline"]):
        return found[0]
    from upscale_audit.claims.papers.latex import formula_text

    return re.sub(r"([*_|<\[`\\])", r"\\\1", formula_text(formula))


class _Page(HTMLParser):
    """Reading the rendered page treats Markdown's tables and those written in HTML alike."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._rows: list[list[str]] = []
        self._span = 0  # the columns of the open cell, if one is open
        self._script_start = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("tr", "td", "th"):
            self._end_cell()
        if tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th") and self._rows:
            span = dict(attrs).get("colspan") or ""
            self._span = int(span) if re.fullmatch(r"[1-9]\d?", span) else 1
        elif tag in ("sup", "sub"):
            self._script_start = len(self._pieces)
        elif tag == "br":
            self._pieces.append("\n")
        elif tag in BLOCK_TAGS and not self._span:
            self.end_block("p")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "table"):
            self._end_cell()
        if tag in ("sup", "sub"):
            text = "".join(self._pieces[self._script_start :])
            self._pieces[self._script_start :] = [script(text, raised=tag == "sup")]
        elif tag in ("script", "style"):
            self._pieces.clear()
        elif tag == "table":
            self.blocks.append(table(self._rows))
            self._rows = []
        elif tag in BLOCK_TAGS and not self._span:
            self.end_block(tag)

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def end_block(self, tag: str) -> None:
        text = self._take()
        if tag in HEADINGS:
            self.blocks.append(heading(text, HEADINGS[tag]))
        else:
            self.blocks.append(code(text) if tag == "pre" else paragraph(text))

    def _end_cell(self) -> None:
        if self._span:
            self._rows[-1] += [self._take()] + [""] * (self._span - 1)
        self._span = 0

    def _take(self) -> str:
        text = "".join(self._pieces)
        self._pieces.clear()
        return text
