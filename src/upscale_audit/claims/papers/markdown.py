"""Markdown, with its tables, and the HTML and TeX that papers mix into it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from upscale_audit.claims.papers.blocks import Block, paragraph
from upscale_audit.claims.papers.markdown_html import read_html

FRONT_MATTER = re.compile(r"\A---\n(?P<fields>\w[\w-]*:.*?)\n(?:---|\.\.\.)\n", re.DOTALL)
FIELD = re.compile(r"^(\w[\w-]*):(?: *[|>][+-]?$)?", re.MULTILINE)
# Any other field may hold results, such as a summary or highlights.
NOT_PROSE = re.compile(
    r"authors?|affiliations?|address|institute|orcid|date|year|tags|keywords|bibliography|csl|output|format|vignette"
    r"|params|header-includes|geometry|fontsize|linestretch|toc[-_]depth"
)
# Code comes first, since it holds no formula. As in Pandoc, a formula's dollars touch it, and no digit follows.
EXTENSIONS = re.compile(
    r"""^```(?P<options>.*)(?s:.*?)^``` | `[^`\n]+`
    | \$\$(?P<shown>[^$]+)\$\$ | (?<!\\)\$(?=\S)(?P<inline>[^$\n]+)(?<=\S)\$(?!\d)
    | (?P<footnote>^\[\^[\w-]+\]:) | (?P<mark>\[\^[\w-]+\])
    | \^(?P<power>[−-]?\d+)\^""",
    re.MULTILINE | re.VERBOSE,
)
CHUNK_CAPTION = re.compile(r"""cap\s*=\s*(["'])(.*?)\1""")
CELL_BAR = re.compile(r"(?<!\\)\|")


def read_markdown(text: str) -> Iterator[Block]:
    if front := FRONT_MATTER.match(text):
        yield from _front_text(front["fields"])
        text = text[front.end() :]
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)
    yield from read_html(parser.render(EXTENSIONS.sub(_in_commonmark, text)))


def _front_text(fields: str) -> Iterator[Block]:
    _, *parts = FIELD.split(fields)
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        if not NOT_PROSE.fullmatch(name):
            yield paragraph(value.strip().strip("'\""))


def _in_commonmark(found: re.Match[str]) -> str:
    if formula := found["shown"] or found["inline"]:
        from upscale_audit.claims.papers.latex import formula_text

        return re.sub(r"([*_|<\[`\\])", r"\\\1", formula_text(formula))
    if found["footnote"]:  # CommonMark would take a short one for a link's address, and hide it.
        return "\n"
    if found["mark"]:
        return ""
    if found["power"]:
        return f"<sup>{found['power']}</sup>"
    if caption := CHUNK_CAPTION.search(found["options"] or ""):
        return f"{found[0]}\n\n{caption[2]}\n"
    return found[0]


def _keep_surplus_cells(state: StateCore) -> None:
    """The parser drops a row's cells beyond the header's, so they join its last one."""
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
