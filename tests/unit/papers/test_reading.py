import subprocess
import sys
from decimal import Decimal

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading.files import MAX_PAGES, MAX_TEXT


def values(paper):
    return [number.figure.number for number in paper.numbers if not number.naming]


def exactly(text):
    return [Decimal(word) for word in text.split()]


def lines(x, *texts, top=700):
    return [(x, top - 12 * row, text) for row, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It fell by −0.5, –0.6 and -0.7 in 3–4 days.", "-0.5 -0.6 -0.7 3 4"),
        ("We had 12\u2009345, 81\u202f985\u202f536 and 7\u00a0000 blocks.", "12345 81985536 7000"),
        ("It was 1.2×10⁻³, or 1.2 ×\n10⁻⁴, or 2e-\n5 at most.", "0.0012 0.00012 0.00002"),
        (
            "There were 81,985,\n536 blocks and 46,\n899 weights, at 0.\n9251 and 33.\n66 dB.",
            "81985536 46899 0.9251 33.66",
        ),
        ("The sizes were 50, 100,\n200 and 300, and the mean −\n0.5.", "50 100 200 300 -0.5"),
        ("The count was 33.\n66 patients left.", "33 66"),
        ("It scores 1.2 ± 0.3 on 64x64 crops.", "1.2 0.3 64 64"),
        ("See Table 2, Fig. 3a, Sections 2.1 and 4, Eq. (5) and [12], as do others [3, 4].", ""),
        ("Wang et al. (2004) and (Li, 2016; Wu and Ito 2005) used ResNet-50 v1.2 on Set5 in 2019.", ""),
        ("On 2026-09-02, 3 May 2020 and May 4, 2021, see doi:10.5281/zenodo.2223 or https://a.org/7.", ""),
        (
            "In Table 2, 95 patients and in 2000 tosses the figure 0.565 had a 95% CI [12, 45].",
            "95 2000 0.565 95 12 45",
        ),
        ("References\n\nLi, H. 2016. Maps. 32(14), 2103-2110.\n\nA later run gave 57%.", "57"),
    ],
)
def test_the_numbers_of_plain_text(read, text, expected):
    assert values(read("paper.txt", text)) == exactly(expected)


def test_a_byte_order_mark_and_line_ends_change_nothing(read):
    text = "Résumé\n\nIt was 1.2 ± 0.3\nin all.\n"
    assert read("a.txt", text.replace("\n", "\r\n").encode("utf-8-sig")).text == read("b.txt", text).text


def test_latex_gives_what_it_would_print(read, write):
    write("parts/results.tex", r"Ours has \acc\% and \pair{1}{2}. % not 99" + "\n" + r"\input{parts/more}")
    write("parts/more.tex", r"Loss is $-1.2 \times 10^{-3}$ on 12\,345 or 1{,}200, \SI{33.66}{\decibel}, $x_1^2$.")
    paper = read(
        "main.tex",
        r"""\documentclass[11pt]{article}\newcommand{\acc}{93.4}\def\pair#1#2{#1.5 or #2.5}
        \begin{document}\section{Results}\vspace{3mm}\input{parts/results} \cite{li2016} Table~\ref{t:2}
        \iffalse 77 \fi \includegraphics[width=0.5\textwidth]{f1.png} \url{http://a.org/%20} 8}
        \begin{table}[h]\caption{Scores}\resizebox{9cm}{!}{\begin{tabular}{lp{2cm}r}\toprule
        & \multicolumn{2}{c}{Set5} \\ \cmidrule(lr){2-3} Ours & \textbf{30.1} & $0.91_{\pm 0.02}$ \\[2pt]
        \end{tabular}}\end{table}\end{document} 55""",
    )
    assert values(paper) == exactly("93.4 1.5 2.5 -0.0012 12345 1200 33.66 8 30.1 0.91 0.02")
    assert [block.text for block in paper.blocks[-2:]] == ["Table 1: Scores", "\tSet5\t\nOurs\t30.1\t0.91± 0.02"]


def test_markdown_gives_what_it_would_show(read):
    paper = read(
        "paper.md",
        "---\ntitle: Beans\norcid: 0000-0001\n---\n# 2 Results\n\n<!-- 99 -->\n\n"
        "1. It is **57**%, $1.2 \\times 10^{-3}$ or 10<sup>−4</sup>, for $5 or $6 [here](http://a.org/7).\n\n"
        "| A | B |\n|---|---|\n| x | 8 |\n\n<table><tr><td>y<td>9</table>\n",
    )
    assert values(paper) == exactly("57 0.0012 0.0001 5 6 8 9")
    assert [block.text for block in paper.blocks if block.kind == "table"] == ["A\tB\nx\t8", "y\t9"]


def test_a_pdf_keeps_signs_ligatures_powers_thin_spaces_and_split_numbers(read):
    page = lines(72, "The ﬁrst mean is −0.5 over 81,985,", "536 blocks.")
    page += [(72, 676, "Loss is 1.2×10"), (137.5, 680, "−3", 7), (150, 676, "on 12"), (176.7, 676, "345 cases.")]
    paper = read("paper.pdf", [page])
    assert "first" in paper.text
    assert values(paper) == exactly("-0.5 81985536 0.0012 12345")


@pytest.mark.parametrize("across", [False, True])
def test_two_columns_are_read_in_turn_however_they_were_drawn(read, across):
    left = lines(72, "We tossed the bent coin 1,", "200 times and it showed its", "face on as many as")
    right = lines(320, "683 of those tosses, which is", "more than half of them all.")
    page = sorted(left + right, key=lambda piece: -piece[1]) if across else left + right
    assert "coin 1,200 times and it showed its face on as many as 683 of those" in read("paper.pdf", [page]).text


def test_running_heads_and_line_numbers_are_no_figures(read):
    def page(number):
        text = lines(72, *(f"and the run went on with score 0.{number}{row}" for row in range(10)))
        margin = lines(40, *(str(10 * number + row) for row in range(10)))
        body = [piece for pair in zip(margin, text, strict=True) for piece in pair]
        return [(72, 750, "Journal of Coins 41"), *body, (300, 40, str(number + 100))]

    assert values(read("paper.pdf", [page(1), page(2)])) == [Decimal(hundredths) / 100 for hundredths in range(10, 30)]


def test_an_empty_cell_in_a_pdf_shifts_no_other(read):
    rows = [["Method", "PSNR", "SSIM"], ["Bicubic", "33.66", "0.9299"], ["Ours", "", "0.9542"]]
    page = [(72 + 80 * x, 700 - 12 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row) if text]
    assert [line.split("\t") for line in read("paper.pdf", [page]).text.split("\n")] == rows


REFUSED = {
    "scan.pdf": ([None, None], "scanned"),
    "blank.pdf": ([[]], "no text"),
    "long.pdf": ([[]] * (MAX_PAGES + 1), f"limit is {MAX_PAGES}"),
    "cut.pdf": ("%PDF-1.4\n1 0 obj", "damaged"),
    "big.txt": ("a" * (MAX_TEXT + 1), "2 MB"),
    "empty.md": ("", "no text"),
    "paper.docx": (b"PK\3\4\0\0", "is not text"),
    "page.html": ("<!DOCTYPE html><p>57%", "is HTML"),
    "loop.tex": (r"\input{loop}", "inputs itself"),
    "deep.tex": ("x^{" * 600 + "}" * 600, "nested too deeply"),
    "braces.tex": ("{" * 5000, "no text"),  # Plain groups may nest to any depth.
    "western.md": ("It is\n1.2 ± 0.3".encode("cp1252"), "line 2 is not in UTF-8"),
    "wide.txt": ("It is 57%.".encode("utf-16"), "save it as UTF-8"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_the_plugin_loads_no_reader_until_it_has_a_paper():
    script = "import sys, upscale_audit.claims.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pypdfium2", "pylatexenc", "markdown_it", "upscale_audit.papers.reading"} & set(loaded)
