"""A number that a reader drops, or takes for a label, lets `--fail-on uncovered` pass over it."""

from decimal import Decimal

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.papers.audit.drafting.project import draft_project

MARKDOWN = [
    ("It is 71 <script>f(9)</script> or 72 <style>p {top: 9px}</style> <!-- 9 -->.", "71 72"),
    ("It is 71 <script> or 72.\n\nThen 73 </style> and 74.", "71 72 73 74"),
    ("It is 71.\n\n<!-- never closed\n\nThen 72.", "71 72"),
    ("If x<a and n=71 while b>c, or y <limit of 72 and z> w.", "71 72"),
    ("It is 71</sub> and <sup>72 or\n\n73</sup>.", "71 72 73"),
    ("<details><summary>71</summary>72</details><section>73</section><section>74</section>", "71 72 73 74"),
    ("<table><td>71<td><p>72</p><p>73</p><td><table><tr><td>74<td>75</table><tr><td>76", "71 72 73 74 75 76"),
    ("| a | b |\n|--|--|\n| 71 | 72 | 73 |\n| `x|y` | 74 |", "71 72 73 74"),
    ("So[^1] and so[^2].\n\n[^1]: 71%\n[^2]: It is 72.", "71 72"),
    ('![Gain of 71](9.png "on 72")\n\n```{r, fig.width=9, fig.cap="Loss of 73"}\nx\n```', "71 72 73"),
    ("---\nsubtitle: By 71\nauthor:\n  - id: 9\nabstract: |\n  Of 72.\n\n  And 73.\n---\nThen 74.", "71 72 73 74"),
    ("It is $71% of 72$.", "71 72"),
    ("# References\n\nLi 2016. Maps 3(1).\n\n**Appendix**\n\nTraining took 2000 images and 71 passes.", "2000 71"),
]
LATEX = [
    ("x$a\n\n\\begin{figure}\\caption{Gain of 71}\\end{figure} y$b 72", "71 72"),
    (r"\caption{Of \begin{tabular}{l}71\end{tabular} and 72} $\text{\begin{tabular}{l}73\end{tabular}}$", "71 72 73"),
    (
        r"\note{71}\todo{72} \begin{result}{73}74\end{result} \begin{theorem}[75 cases] 76\end{theorem}",
        "71 72 73 74 75 76",
    ),
    (
        r"\subtitle{71}\abstract{72}{73}\begin{abstract}74\end{abstract}\begin{document}75\end{document}",
        "71 72 73 74 75",
    ),
    (r"\newcommand{\trainfraction}{71}\renewcommand{\arraystretch}{9} It is \trainfraction.", "71"),
    ("\\begin{verbatim}[a] 71\n72\\end{verbatim}\\begin{lstlisting}[tabsize=9]\n73\\end{lstlisting}", "71 72 73"),
    (r"\lstinline{71%} 72 \mintinline{c}{73%} 74\% 75 % 9", "71 72 73 74 75"),
    (r"\parbox[t][9cm]{9cm}{71} \raisebox{9pt}[9pt][9pt]{72} \ding{51} \minipage{0.9\textwidth} 73", "71 72 73"),
]
PLAIN = [
    ("We use 2000 images in [0, 255], or within [16, 235], 1.5 times as [3, 4] do.", "2000 0 255 16 235 1.5"),
    ("The median was 12.5 mm [10, 15], and 30 mm [10, 15] say others.", "12.5 10 15 30"),
    ("It grew from 1800 to 2000, from 1920 to 2048, and from 2000 DIV2K images.", "1800 2000 1920 2048 2000"),
    ("It ran from 2001 to 2005, and in 2019 we used Adam (2048). © 2009 Ito", "2048"),
    ("In this figure 12 points lie off, with 30 per page 300 times, unlike figure 2.", "12 30 300"),
    ("In Tables 2 and 3, 45 fail. In Figures 1, 2, 15 fail. See Figures 1, 2, 3 and 4.", "45 15"),
    ("It has PSNR-33.66 and a gain of 5 pp. 30 of GPT-3.5's runs fail.", "33.66 5 30"),
    ("See (https://a.org/9),71 times, at 0x94.", "71 0"),
    ("1 Data\n\n12 Patients left the trial\n\n2.5 GB were used\n\n2 Model\n\n2.1. Size. It has 71.", "12 2.5 71"),
    ("References\n\n[1] Li 2016.\n\nWe follow Li (2016) on 71 images.", "71"),
    ("References\n\nLi, H. 2016. Maps 3(1), 5-9. Appendix A. It scores 33.6 and 57%.", "33.6 57"),
]
CASES = {"paper.md": MARKDOWN, "paper.tex": LATEX, "paper.txt": PLAIN}


def values(paper):
    return [number.figure.number for number in paper.numbers if not number.naming]


@pytest.mark.parametrize(("name", "text", "expected"), [(name, *case) for name in CASES for case in CASES[name]])
def test_each_number_counts_and_no_other(read, name, text, expected):
    assert values(read(name, text)) == [Decimal(word) for word in expected.split()]


def test_a_plot_s_sideways_ticks_are_no_running_head(read):
    pages = [[(150, 400, "0.8", 10, "upwards"), (200, 300, f"The {name} plot.")] for name in ("first", "next")]
    assert values(read("paper.pdf", pages)) == [Decimal("0.8")] * 2


def test_a_font_without_names_joins_no_numbers(read):
    paper = read("paper.pdf", [[(72, 700, "The \x1crst e\x1bect took 10\x1515 days.")]])
    assert paper.text == "The first effect took 10\ufffd15 days."
    assert values(paper) == [10, 15]


def test_a_scanned_page_among_others_is_left_uncovered(read):
    paper = read("paper.pdf", [[(72, 700, "It begins.")], None, [(72, 700, "It ends.")]])
    assert "sheet 2 of the PDF is a picture" in paper.text
    assert values(paper) == [2]


def test_a_draft_never_hides_a_project_s_pytest_settings(write, tmp_path):
    paper = write("paper.txt", "It is 57%.")
    write("tested/pyproject.toml", "[tool.pytest.ini_options]\n")
    with pytest.raises(InputError, match="already sets up pytest"):
        draft_project(paper, tmp_path / "tested")
    assert [file.name for file in (tmp_path / "tested").iterdir()] == ["pyproject.toml"]
    write("untested/pyproject.toml", "[project]\n")
    assert draft_project(paper, tmp_path / "untested").ledger.exists()
