"""LaTeX and Markdown give what they would print."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading.front_matter import split_front_matter


def figures(paper):
    numbers = [one for one in paper.numbers if not one.naming]
    return " ".join(one.figure.text.replace("−", "-").replace(" ", "") for one in numbers)


def notes(paper):
    return [block.text for block in paper.unread]


def tables(paper):
    return [block for block in paper.blocks if block.kind == "table"]


def rows(paper):
    return [line.split("\t") for table in tables(paper) for line in table.text.split("\n")]


def emphasis(paper):
    """The styles of each cell's first and last digit."""
    cells = [cell for table in tables(paper) for row in table.cells for cell in row if any(cell.emphasis)]
    return {cell.text: "|".join("+".join(sorted(cell.emphasis[end])) for end in (0, -1)) for cell in cells}


def shape(paper):
    """Each spanning cell's rows and columns, and the rows under a rule."""
    (table,) = tables(paper)
    spans = {
        cell.text: (cell.rows, cell.columns) for row in table.cells for cell in row if cell.rows * cell.columns > 1
    }
    return spans, [index for index, row in enumerate(table.cells) if all(cell.ruled for cell in row)]


MACROS = [
    (r"\newcommand{\a}{71}\providecommand{\a}{9}\def\z{9}\let\z\undefined\providecommand{\z}{72} \a, \z", "71 72"),
    (
        r"\NewDocumentCommand{\pm@}{s O{72} m}{\IfBooleanTF{#1}{#3}{#2, #3}} \pm@*{71}; \pm@{73}; \pm@[74]{75}",
        "71 72 73 74 75",
    ),
    (r"\NewDocumentCommand\r{m o}{#1\IfValueT{#2}{ or #2}} \r{71}, \r{72}[73]", "71 72 73"),
    (r"\def\a{71}\let\old=\a\def\a{72} \old, \a, {\def\a{73}\a}, \a", "71 72 73 72"),
    (r"\let\oldemph\emph\renewcommand{\emph}[1]{\oldemph{#1}} \emph{71}", "71"),
    (r"\def\span(#1,#2){#1 to #2}\edef\x{\span(71,72)}\def\span{9} \x", "71 72"),
    (r"\expandafter\def\csname acc:a\endcsname{71}\newcommand\get[1]{\csname acc:#1\endcsname} \get{a}", "71"),
    (r"71\hspace{9pt}72\hspace*{9mm}73 \vskip 9pt plus 9fil \tabcolsep=9pt \leftmargin9em 74", "71 72 73 74"),
    (r"\newcommand{\code}[1]{\href{https://a.org/9\%20}{#1} \href{#1}{72}} \code{71}", "71 72"),
    (r"\newenvironment{res}[1]{Of #1:}{and 73.} \begin{res}{71} 72 \end{res}", "71 72 73"),
    ("Call it ``A''.\\\n2) It has 71.", "2 71"),
    (r"$- 1.5$, $2\cdot3$, 33$\cdot$6, $p\lt.05$, $90^\circ$, $$71$$ $72$$73$", "-1.5 2 3 33.6 <.05 90° 71 7273"),
    (
        r"\newif\ifdraft\draftfalse 71 \ifdraft 9 \ifx\a\b 9\else 9\fi \else 72\fi, \drafttrue\ifdraft 73\else 9\fi",
        "71 72 73",
    ),
    ("71 \\if0 9 \\fi \\if0\n9\\else 72\\fi, \\def\\blind{1}\\if1\\blind 73\\fi, \\ifnum\\blind=0 9\\fi", "71 72 73"),
    (
        r"\newboolean{long}\ifthenelse{\boolean{long}}{9}{71}, \newtoggle{on}\toggletrue{on}\iftoggle{on}{72}{9}",
        "71 72",
    ),
    (r"\ifdefined\old 9\else 71\fi, \ifx\old\undefined 72\fi, \let\ifold\iffalse \ifold $a \iff b$ 9\fi", "71 72"),
    (r"\newif\ifold \unless\ifold 71\else 9\fi, \hbox to 9cm{72}, \Needspace{9cm} $73.5_{0.4}$", "71 72 73.5 0.4"),
    (r"$a \iff b$ 71 \iffalse 9\fi", "71"),
    (r"\SI{71}{\milli\second}, \second{72}", "71ms 72"),
    (r"\excludecomment{old}\begin{old}9\end{old} \newcommand{\hide}[1]{}\hide{9} 71", "71"),
]


@pytest.mark.parametrize(("source", "expected"), MACROS)
def test_macros_and_conditions_print_what_tex_would(read, source, expected):
    paper = read("paper.tex", source)
    assert figures(paper) == expected
    assert notes(paper) == []


def test_a_style_file_beside_the_paper_gives_its_macros_and_nothing_else(read, write):
    write("ours.sty", r"\ProvidesPackage{ours}[9]\newcommand{\acc}{71}\def\small{\@setfontsize\small{9}{9}}")
    assert figures(read("paper.tex", r"\usepackage{ours}\begin{document}\small It is \acc.\end{document}")) == "71"


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (r"\input{absent}", "absent"),
        (r"\input{../other}", "other"),
        (r"\csvautotabular{absent.csv}", "absent.csv"),
        (r"\csvreader[tabular=ll]{r.csv}{}{\csvcoli}", "r.csv"),
        (r"It is \acc\%.", r"\acc"),
        (r"\begin{tabular}{ll} A & \acc \\ \end{tabular}", r"\acc"),
        (r"\ifjournal It is 9. \fi", r"\ifjournal"),
        (r"\ifdefstring{\mode}{draft}{It is 9.}{}", r"\ifdefstring"),
        (r"\def\loop{\loop} \loop", r"\loop"),
        (r"\Sexpr{round(x, 9)}", "computed"),
        (r"\begin{tikzpicture}\addplot coordinates {(9,9)};\end{tikzpicture}", "tikzpicture"),
        (r"\sisetup{round-mode=places} \num{a.999}", "rounding"),
    ],
)
def test_what_is_not_read_is_listed(read, write, source, named):
    write("other.tex", "It is 9.")
    paper = read("inner/paper.tex", rf"\begin{{document}}It is 71. {source} \end{{document}}")
    (note,) = notes(paper)
    assert named in note
    assert "It is 9" not in paper.text


BODY = r"Method & PSNR \\ \hline Plain & 30.1 \\ Ours & 31.2 \\"
SAME_TABLE = [
    rf"\begin{{tabular*}}{{\textwidth}}{{@{{\extracolsep{{\fill}}}}lr}} {BODY} \end{{tabular*}}",
    rf"\begin{{tabu}} to 0.9\linewidth {{X[l]X[r]}} {BODY} \end{{tabu}}",
    rf"\begin{{NiceTabular}}{{lr}}[hvlines] {BODY} \end{{NiceTabular}}",
    rf"\begin{{tblr}}{{colspec={{lr}}, rowsep=9pt}} {BODY} \end{{tblr}}",
    rf"\begin{{journaltab}}{{9cm}}{{lr}} {BODY} \end{{journaltab}}",
    rf"\newenvironment{{mine}}{{\small\tabular{{lr}}}}{{\endtabular}} \begin{{mine}} {BODY} \end{{mine}}",
    rf"\begin{{table}}\tbl{{Scores}}{{\begin{{tabular}}{{lr}} {BODY} \end{{tabular}}}}\end{{table}}",
    rf"\begin{{table}}\[\begin{{array}}{{lr}} {BODY} \end{{array}}\]\end{{table}}",
    r"\ctable[caption={Scores}, label=t]{lr}{}{\FL Method & PSNR \ML Plain & 30.1 \NN Ours & 31.2 \LL}",
    r"""\begin{deluxetable}{lr}\tablecaption{Scores}\tablehead{\colhead{Method} & \colhead{PSNR}}
    \startdata Plain & 30.1 \\ Ours & 31.2 \enddata\end{deluxetable}""",
    r"""\begin{longtable}{lr}\caption{Scores}\\ Method & PSNR \\ \hline\endfirsthead Method & PSNR \\ \endhead
    \multicolumn{2}{r}{continued} \\ \endfoot Plain & 30.1 \\ Ours & 31.2 \end{longtable}""",
    r"\begin{tabular}{lr@{.}l} Method & \multicolumn{2}{c}{PSNR} \\ \hline Plain & 30&1 \\ Ours & 31 & 2 \end{tabular}",
    r"""\newcolumntype{H}{>{\setbox0=\hbox\bgroup}c<{\egroup}@{}}\newcommand{\row}[2]{#1 & 9 & #2 \\[9pt]}
    \begin{tabular}{lH*{1}{>{$}r<{$}}} Method & Old & \text{PSNR} \\ \hline
    \row{Plain}{30.1} \row{Ours}{31.2} \end{tabular}""",
    r"\csvautotabular{r.csv}",
    r"\pgfplotstableread{wide.dat}\data \pgfplotstabletypeset[columns={Method,PSNR}]{\data}",
    "\\begin{filecontents*}{s.csv}\nMethod;PSNR\nPlain;30.1\nOurs;31.2\n\\end{filecontents*}\n"
    r"\csvautobooktabular[separator=semicolon]{s.csv}",
]


@pytest.mark.parametrize("source", SAME_TABLE)
def test_each_way_to_set_a_table_gives_the_same_one(read, write, source):
    write("r.csv", "Method,PSNR\nPlain,30.1\nOurs,31.2\n")
    write("wide.dat", "Method Seed PSNR\nPlain 9 30.1\nOurs 9 31.2\n")
    paper = read("paper.tex", source)
    assert rows(paper) == [["Method", "PSNR"], ["Plain", "30.1"], ["Ours", "31.2"]]
    assert 1 in shape(paper)[1]
    assert figures(paper) == "30.1 31.2"


SPANNED = {
    "paper.tex": r"""\newcommand{\mc}{\multicolumn}\begin{tabular}{llrr}
    \multirow{2}{*}{Scale} & \multirow{2}*{Method} & \mc{2}{c}{Harbour} \\ \cmidrule(lr){3-4}
    & & PSNR & SSIM \\ \midrule
    \multirow{2}{*}{two} & \makecell{Plain\\net} & 30.1 & 0.91 \\ & Ours & 31.2 & 0.92 \\ \cline{1-4}
    & Plain net & 25.1 & 0.71 \\ \multirow{-2}{*}{four} & Ours & 26.2 & 0.72 \end{tabular}""",
    "paper.md": """<table><thead><tr><th rowspan=2>Scale<th rowspan="2">Method<th colspan=2>Harbour<tr><th>PSNR<th>SSIM
    </thead><tr><td rowspan=2>two<td>Plain<br>net<td>30.1<td>0.91<tr><td>Ours<td>31.2<td>0.92
    <tr style="border-top: 1px solid"><td rowspan=2>four<td>Plain net<td>25.1<td>0.71
    <tr><td>Ours<td>26.2<td>0.72</table>""",
}


@pytest.mark.parametrize("name", SPANNED)
def test_spans_and_rules_are_kept(read, name):
    paper = read(name, SPANNED[name])
    spans = {"Scale": (2, 1), "Method": (2, 1), "Harbour": (1, 2), "two": (2, 1), "four": (2, 1)}
    assert shape(paper) == (spans, [2, 4])
    assert rows(paper)[1] == ["", "", "PSNR", "SSIM"]
    assert rows(paper)[4:] == [["four", "Plain net", "25.1", "0.71"], ["", "Ours", "26.2", "0.72"]]


def test_a_line_of_dashes_divides_a_plain_table(read):
    assert shape(read("paper.txt", "A  B\n====\na  1\nb  2\n----\nc  3\n")) == ({}, [1, 3])


def test_an_empty_or_dashed_row_divides_a_markdown_table(read):
    paper = read("paper.md", "| A | B |\n|--|--|\n| a | 1 |\n| | |\n| b | 2 |\n|---|---|\n| c | 3 |\n| d | - |\n")
    assert shape(paper) == ({}, [1, 2, 3])


EMPHASISED = {
    "paper.tex": r"""\definecolor{top}{HTML}{D62728}\newcommand{\best}[1]{\textcolor{top}{\bf #1}}\let\second\underline
    \begin{tabular}{ll>{\bfseries}l} \best{11} & \second{12} & 13 \\ \color{blue!80!black} 14 & 15 & \mdseries 16 \\
    $\mathbf{17}$/18 & \textcolor{gray}{19} & \multicolumn{1}{c}{20} \end{tabular}""",
    "paper.md": """| | | |\n|-|-|-|\n| <font color="#d62728">**11**</font> | <ins>12</ins> | <b>13 |
| <span style="color: rgb(0, 0, 200)">14</span> | 15 | <span style="background-color: red">16</span> |
| $\\mathbf{17}$/18 | <font color=gray>19</font> | 20 |""",
}


@pytest.mark.parametrize("name", EMPHASISED)
def test_each_digit_keeps_its_emphasis(read, name):
    expected = {"11": "bold+red|bold+red", "12": "underline|underline", "13": "bold|bold", "14": "blue|blue"}
    assert emphasis(read(name, EMPHASISED[name])) == expected | {"17/18": "bold|"}


def test_a_preamble_that_we_misread_does_not_colour_the_paper(read):
    preamble = r"\odd\bfseries \odd{\section} $ \ifodd 9\fi"
    paper = read("paper.tex", preamble + r"\begin{document}\section{A}\begin{tabular}{ll} a & 1-2\end{tabular}")
    assert paper.text == "1 A\n\na\t1-2"
    assert emphasis(paper) == {}


def test_tables_get_their_own_captions_and_references_their_numbers(read):
    body = r"\begin{tabular}{ll} A & %d \end{tabular}"
    paper = read(
        "paper.tex",
        rf"""See Table~\ref{{b}}, \cref{{c}} and Figure~\ref{{f}}.
        \begin{{table}}{body % 71}\caption{{One}}{body % 72}\caption{{Two}}\label{{b}}\end{{table}}
        \begin{{figure}}\caption{{Plot}}\label{{f}}\end{{figure}}
        \begin{{table*}}\caption{{Three\label{{c}}}}\begin{{subtable}}{{9cm}}\caption{{Left}}{body % 73}\end{{subtable}}
        {body % 74}\end{{table*}}""",
    )
    assert paper.blocks[0].text == "See Table 2, Table 3 and Figure [ref]."
    captions = [table.caption.text for table in tables(paper)]
    assert captions == ["Table 1: One", "Table 2: Two", "Table 3: Three", "Table 3: Three"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"So $p \lt 0.05$, \(n \gt 71\), $ 2 \times 10^{-3} $ and \[72\].", "<0.05 >71 2×10⁻³ 72"),
        (r"<table><tr><td>$p \lt 0.05$<td>$x &gt; 71$</table>", "<0.05 >71"),
        (r"$\newcommand{\acc}{71}$ It is $\acc$.", "71"),
        ("> " * 200 + "It is 71.\n\nThen 72.", "71 72"),
        ("".join(f"{'  ' * depth}- a\n" for depth in range(60)) + " " * 120 + "- 71\n\nThen 72.", "71 72"),
        ("<div>" * 2000 + "<b>" * 2000 + "71", "71"),
    ],
    ids=["delimiters", "in HTML", "macros", "quotations", "lists", "tags"],
)
def test_markdown_s_formulas_and_deep_nesting(read, source, expected):
    assert figures(read("paper.md", source)) == expected


CARD = """---
license: apache-2.0
tags: [x4]
model-index:
- name: sharpnet-x4
  results:
  - task: {type: image-to-image, name: Super-resolution}
    dataset: {type: harbour, name: Harbour, split: test, revision: 9}
    metrics:
    - {type: psnr, name: PSNR, value: 31.20}
    - {type: ssim, value: 0.90}
---
"""


@pytest.mark.parametrize(
    ("card", "title"),
    [
        (CARD + "![badge](b.svg)\n\n# Sharpnet\n\nIt has 71 layers.", "Sharpnet"),
        (CARD + "It has 71 layers.", "sharpnet-x4"),
        (CARD.replace("tags", "title: 'Sharp: a net'\ntags") + "# Use\n\nIt has 71 layers.", "Sharp: a net"),
    ],
)
def test_a_card_has_its_title_and_its_model_index(read, card, title):
    paper = read("README.md", card)
    assert paper.blocks[0].text == title
    assert figures(paper) == "71 31.20 0.90"
    assert paper.blocks[-2].text == "Super-resolution on Harbour (test): PSNR = 31.20."
    assert [(one.metric, one.value) for one in split_front_matter(card)[0].results] == [
        ("PSNR", "31.20"),
        ("ssim", "0.90"),
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("a: b\ntitle: Sharp: a net", "not valid YAML at line 3"),
        ("model-index:\n- metrics: [{value: 9}]", "some results"),
        ("a0: &a0 [x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40)), "too large"),
    ],
)
def test_front_matter_that_cannot_be_read_is_listed(read, fields, cause):
    (note,) = notes(read("README.md", f"---\n{fields}\n---\nIt is 71."))
    assert cause in note


TEX = r"""{ } $ $$ & \\ ^ _ [ ] # #1 1 a \a \def\a \newcommand \NewDocumentCommand \let \if \ifx \ifnum \else \fi
\csname \expandafter \begin \end \begin{tabular} {r@{.}l} \end{tabular} \begin{table} \end{table} \multicolumn
\multirow{-3} \caption \section \hline \cline \endhead \color \ref \label \input \title
\Block \SetCell \startdata \enddata \num
\begin{odd} \begin{longtable} \begin{document} \end{document} \ifthenelse \csvautotabular \par \newcolumntype * \'"""


@settings(
    max_examples=250, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.sampled_from(TEX.split()), max_size=14).map(" ".join))
def test_broken_latex_is_read_or_refused(read, source):
    try:
        paper = read("paper.tex", f"It is 71.\n\n{source}")
    except InputError as error:
        assert "paper.tex" in str(error)
    else:
        assert "71" in paper.text or r"\begin{document}" in source
