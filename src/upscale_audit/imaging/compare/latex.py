"""A comparison as the tables of a paper. They need no package, and fit a two-column page."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from upscale_audit.base.console import plain
from upscale_audit.base.output import CHECKSUM, Kind, sealed, starts_with, unedited
from upscale_audit.imaging.compare.differences import describe
from upscale_audit.imaging.compare.metrics import Metric
from upscale_audit.imaging.compare.result import MAX_FOLDERS, Comparison, Method
from upscale_audit.imaging.compare.tables import difference_rows, heading, number

OPENING = "% Written by upscale-audit compare.\n"
LATEX_TABLE = Kind("unedited LaTeX table", unedited(starts_with(OPENING)))

# Widths are in points, at the tables' own size of type. The article class has the narrowest usual columns.
SETUP = r"\smallskip\centering\fontsize{8}{10}\selectfont\setlength{\tabcolsep}{3pt}"
COLUMN, PAGE, PADDING = 229, 469, 6
DIGIT, STOP = 4.9, 2.8  # in bold
MIN_NAME, DIFFERENCE_TEXT = 58, 100
MAX_LINES = 46  # in one float

ESCAPES = (
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # After a row's end, or in a ligature, these would act.
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"×": r"$\times$", "−": "$-$", "∞": r"$\infty$", "–": r"\textendash{}", "—": r"\textemdash{}"}
)
GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)([A-Z]+)")
TYPESET = re.compile("[ -~ßøØæÆœŒłŁ]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")  # by LaTeX's own fonts


@dataclass(frozen=True)
class TableRow:
    cells: list[str]  # as LaTeX
    height: int  # in lines of text, at most


@dataclass(frozen=True)
class Tabular:
    columns: str
    header: TableRow
    rows: list[TableRow]


def as_latex(comparison: Comparison) -> str:
    tables = _means_table(comparison)
    if comparison.differences:
        header, *rows = (_row(cells, DIFFERENCE_TEXT) for cells in difference_rows(comparison))
        caption = f"{describe(comparison)} {comparison.protocol.text}"
        tables += _floats(caption, [Tabular("llrrrl", header, rows)], wide=True)
    return sealed(f"{OPENING}% Once edited, this file is never replaced ({CHECKSUM}).\n" + "\n".join(tables))


def _means_table(comparison: Comparison) -> list[str]:
    """Methods by data sets, or by metrics if there is one set."""
    protocol, methods = comparison.protocol, comparison.methods
    metrics = protocol.metrics
    ranks = len(methods) > 1 and not protocol.from_inputs
    columns: list[tuple[str, list[str]]]
    if 0 < len(comparison.folders) <= MAX_FOLDERS:
        sets = [(folder, [method.folders[folder] for method in methods]) for folder in comparison.folders]
        columns = [(title, _cells(parts, metrics, ranks)) for title, parts in [*sets, ("Mean", methods)]]
        width = sum((metric.digits + 2) * DIGIT + STOP for metric in metrics) + (len(metrics) - 2) * DIGIT
        counts = ", ".join(f"{len(parts[0].images):,}" for _, parts in sets)
        caption = f"{'/'.join(map(heading, metrics))}, on {counts} images."
    else:
        columns = [(heading(metric), _cells(methods, [metric], ranks)) for metric in metrics]
        width = max(_width(title) for title, _ in columns)
        caption = f"The means of {comparison.count:,} images."
    if any(r"\textbf" in cell for _, cells in columns for cell in cells):
        caption += " Bold marks the best mean, not a significant difference."
    blocks, wide = _side_by_side(methods, columns, width)
    return _floats(" ".join([caption, protocol.text, *comparison.remarks]), blocks, wide=wide)


def _side_by_side(
    methods: Sequence[Method], columns: list[tuple[str, list[str]]], width: float
) -> tuple[list[Tabular], bool]:
    """Lay out columns of this width, and say whether they need the width of the whole page."""
    # Columns that do not fit side by side go in blocks of one length, one below another.
    fit = max(1, int((PAGE - MIN_NAME - PADDING) // (width + PADDING)))
    across = math.ceil(len(columns) / math.ceil(len(columns) / fit))
    taken = across * (width + PADDING) + PADDING
    wide = taken + MIN_NAME > COLUMN
    names = [_row([method.name], (PAGE if wide else COLUMN) - taken) for method in methods]
    blocks = []
    for start in range(0, len(columns), across):
        titles, figures = zip(*columns[start : start + across], strict=True)
        rows = [TableRow([*name.cells, *cells], name.height) for name, *cells in zip(names, *figures, strict=True)]
        blocks.append(Tabular("l" + "c" * len(titles), _row(["Method", *titles], width), rows))
    return blocks, wide


def _cells(methods: Sequence[Method], metrics: Sequence[Metric], ranks: bool) -> list[str]:
    """One a method. Figures that print alike are all bold, and none is beside outputs that were saved wrongly."""
    ranks = ranks and not any(method.saving_errors for method in methods)
    by_metric = []
    for metric in metrics:
        scores = [method.scores[metric.key] for method in methods]
        best = number(max(scores, key=metric.merit), metric) if ranks else None
        printed = [number(score, metric) for score in scores]
        by_metric.append([rf"\textbf{{{_escaped(one)}}}" if one == best else _escaped(one) for one in printed])
    return ["/".join(figures) for figures in zip(*by_metric, strict=True)]


def _floats(caption: str, tabulars: list[Tabular], *, wide: bool) -> list[str]:
    """As many as it takes, since a float cannot break across pages."""
    pages: list[list[Tabular]] = [[]]
    height = math.ceil(len(caption) / (60 if wide else 30))  # in the paper's own, larger type
    for tabular in tabulars:
        for place, row in enumerate(tabular.rows):
            if height + row.height > MAX_LINES and pages[-1]:
                pages.append([])
                height = 0
            if place == 0 or not pages[-1]:
                pages[-1].append(replace(tabular, rows=[]))
                height += tabular.header.height + 1
            pages[-1][-1].rows.append(row)
            height += row.height

    name = "table*" if wide else "table"
    floats: list[str] = []
    for page in pages:
        title = "Continued." if floats else _breakable(caption)
        body = "\n\\par\\medskip\n".join(map(_tabular, page))
        floats.append("\n".join([rf"\begin{{{name}}}", rf"\caption{{{title}}}", SETUP, body, rf"\end{{{name}}}", ""]))
    return floats


def _tabular(tabular: Tabular) -> str:
    header, *rows = (" & ".join(row.cells) + r" \\" for row in (tabular.header, *tabular.rows))
    lines = [r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{tabular.columns}}}", *lines, r"\end{tabular}"])


def _row(texts: Sequence[str], room: float) -> TableRow:
    """Each cell is wrapped if it may be wider than `room`."""
    cells, height = [], 1
    for text in texts:
        if _width(text) <= room:
            cells.append(_escaped(text))
        else:
            cells.append(rf"\parbox[t]{{{math.floor(room)}pt}}{{\raggedright\strut {_breakable(text, room)}\strut}}")
            height = max(height, math.ceil(_width(text) / room) + 1)
    return TableRow(cells, height)


def _width(text: str) -> float:
    """A little more than Computer Modern needs."""
    widths = {"W": 8.8, "M": 7.8, "m": 7.1, "w": 6.2} | dict.fromkeys(" .,()filjrt", 3.4)
    return sum(
        widths.get(one, 4.8 if one.isascii() and (one.islower() or one.isdigit()) else 6.7) for one in _typeset(text)
    )


def _breakable(text: str, room: float = COLUMN / 2) -> str:
    """TeX breaks no word that holds digits or underscores, so one that is too long is given places to."""
    words = []
    for word in text.split(" "):
        pieces = [word] if _width(word) <= room else re.findall(r".{0,5}?[-_/.]|.{1,6}", word, re.DOTALL)
        words.append(r"\allowbreak{}".join(map(_escaped, pieces)))
    return " ".join(words)


def _escaped(text: str) -> str:
    spelt = "".join(_greek(character) or ESCAPES.get(character, character) for character in _typeset(text))
    return re.sub(r"-(?=-)", "-{}", spelt)


def _typeset(text: str) -> str:
    """With the code of each character at which pdfLaTeX would stop."""
    return "".join(
        one if one in ESCAPES or _greek(one) or _has_glyph(one) else f"<U+{ord(one):04X}>" for one in plain(text)
    )


def _has_glyph(character: str) -> bool:
    return character <= "ž" and bool(TYPESET.fullmatch(unicodedata.normalize("NFD", character)))


def _greek(character: str) -> str | None:
    found = GREEK.fullmatch(unicodedata.name(character, "")) if 0x3B1 <= ord(character) <= 0x3C9 else None
    return rf"$\{found[1].lower().replace('lamda', 'lambda')}$" if found else None
