"""What `check` cannot read is named with its cause, and what it can read is read as a person sees it."""

import pytest

from upscale_audit.papers.reading.grids import grids_of
from upscale_audit.papers.reading.pdf_signs import sign_by_shape
from upscale_audit.papers.review.papers import review_paper

PROSE = [(72, 740 - 12 * at, "The orchards were counted by hand in each season of the year.") for at in range(4)]
ADVICE = "if the paper has a preprint or a LaTeX source, check that"


def outlines(left, bottom, right, top):
    places = [(x, y) for x in range(left, right, 7) for y in range(bottom, top, 14)]
    return " ".join(f"{x} {y} m {x + 2} {y + 8} {x + 4} {y + 8} {x + 5} {y} c f" for x, y in places)


def image(left, bottom, right, top):
    return f"q {right - left} 0 0 {top - bottom} {left} {bottom} cm /Picture Do Q"


DRAWINGS = [(image, "is a picture"), (outlines, "is drawn as outlines, not as text")]


@pytest.mark.parametrize(("draw", "cause"), DRAWINGS)
def test_a_page_without_text_inside_margins_is_named(write, draw, cause):
    review = review_paper(write("paper.pdf", [PROSE, [draw(72, 72, 540, 720)], PROSE]))
    assert review.unread == [f"sheet 2 of the PDF {cause}; {ADVICE}"]


@pytest.mark.parametrize("draw", [image, outlines])
def test_a_page_that_holds_a_figure_is_not_named(write, draw):
    figure = [draw(72, 300, 540, 720), (72, 280, "Figure 1: An orchard.")]
    assert review_paper(write("paper.pdf", [PROSE, figure, PROSE])).unread == []


@pytest.mark.parametrize(("draw", "cause"), DRAWINGS)
@pytest.mark.parametrize("height", [610, 480], ids=["above", "below"])
def test_a_table_without_text_is_named_once_with_its_cause(write, draw, cause, height):
    page = [*PROSE, (150, height, "TABLE IV"), draw(72, 500, 300, 595), (72, 466, "The counts rose in the spring.")]
    assert review_paper(write("paper.pdf", [page])).unread == [f"Table IV on page 1 {cause}; {ADVICE}"]


def test_the_figure_under_a_table_of_words_is_not_taken_for_it(write):
    page = [*PROSE, (72, 610, "Table 1: Names."), image(72, 500, 300, 595), (72, 480, "Figure 1: An orchard.")]
    assert review_paper(write("paper.pdf", [page])).unread == ["Table 1 on page 1, where no rows of numbers were found"]


def test_a_caption_that_interrupts_a_sentence_is_still_named(write):
    pages = [[(72, 80, "The crates were counted by hand, and")], [(72, 700, "Table 4: Names of the orchards.")]]
    assert review_paper(write("paper.pdf", pages)).unread == ["Table 4 on page 2, where no rows of numbers were found"]


def with_symbol_font(path, *, name="Symbols", widths="833 " * 256, glyphs="1/g1"):
    """Put a publisher's symbol font in the bold font's place."""
    font = f"/BaseFont/{name}/FirstChar 0/LastChar 255/Widths[{widths}]/Encoding<</BaseEncoding/WinAnsiEncoding"
    bold = b"/BaseFont/Helvetica-Bold/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/minus/fi]"
    path.write_bytes(path.read_bytes().replace(bold, f"{font}/Differences[{glyphs}]".encode()))
    return path


def line(*pieces, y=700):
    """Every second piece is in the symbol font."""
    shown = (f"/{'FB'[at % 2]} 10 Tf <{piece.encode('latin-1').hex()}> Tj" for at, piece in enumerate(pieces))
    return f"BT 72 {y} Td {' '.join(shown)} ET"


def test_operators_under_the_codes_of_digits_are_read(write, read):
    page = [line("It was 81.5", "6", "0.2, and t(30) ", "5", " ", "2", "2.10, p ", ",", " .05.")]
    paper = read("pi.pdf", with_symbol_font(write("paper.pdf", [page])).read_bytes())
    assert paper.text == "It was 81.5±0.2, and t(30) = −2.10, p < .05."


def test_an_equals_sign_under_the_code_of_a_fraction_is_read(write, read):
    path = with_symbol_font(write("paper.pdf", [[line("So p ", "¼", " .04.")]]), name="AdvMath", widths="770 " * 256)
    assert read("adv.pdf", path.read_bytes()).text == "So p = .04."


@pytest.mark.parametrize("glyphs", ["3/H1/H2/H3", "3/uniE001/uniE002/uniE003"], ids=["dropped", "private"])
def test_tests_whose_signs_the_font_hides_are_counted(write, glyphs):
    page = [line("It rose, F(1, 30) ", "\x03", " 9.10, p ", "\x03", " .50, and fell, p ", "\x05", " .01.")]
    review = review_paper(with_symbol_font(write("paper.pdf", [page]), glyphs=glyphs))
    assert review.unread == [f"2 statistical tests whose = or < is missing or hidden by the font; {ADVICE}"]
    assert review.why_unchecked.startswith("Parts of the paper were not read.")


@pytest.mark.parametrize(
    ("advance", "ink", "sign"),
    [
        (0.833, (0.59, 0.21, 0.435), "="),
        (0.833, (0.59, 0.30, 0.35), "−"),
        (0.833, (0.66, 0.04, 0.61), None),  # < or >
        (0.833, (0.66, 0.25, 0.39), None),  # a tilde
        (0.770, (0.59, 0.21, 0.44), None),  # another font
    ],
)
def test_only_two_signs_are_told_by_their_shape(advance, ink, sign):
    assert sign_by_shape(advance, ink) == sign


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("It is 57.", "No table of numbers was found. No test with its p-value"),
        ("It rose (p = .03).", "The paper has 1 p-value, but none follows a test"),
        ("| Crop | Crates |\n|-|-|\n| Figs | 4 |\n| Plums | 7 |", "The table that was read has no marks, totals"),
    ],
)
def test_a_paper_with_nothing_to_check_gets_the_reason(write, text, why):
    review = review_paper(write("paper.md", text))
    assert why in review.extent
    assert why in review.as_json()["why_unchecked"]


def values(path):
    (table,) = review_paper(path).tables
    return [cell["value"] for cell in table["cells"]]


def test_dollars_in_two_cells_make_no_formula(write):
    path = write("paper.md", "| Model | Input ($) | Output ($) |\n|---|---|---|\n| A | 10 | $2.5$ |\n| B | 30 | 40 |")
    assert values(path) == ["10", "2.5", "30", "40"]


def test_a_formula_may_still_hold_bars_that_would_make_surplus_cells(write):
    assert values(write("paper.md", "| Model | Size |\n|---|---|\n| $|A|$ | 10 |\n| B | 30 |")) == ["10", "30"]


@pytest.mark.parametrize("struck", ["~~31.20~~", "<del>31.20</del>", "~~**31.20**~~", r"$\sout{31.20}$"])
def test_struck_out_text_is_deleted(write, struck):
    path = write("paper.md", f"| Method | PSNR |\n|---|---|\n| A | {struck} 30.10 |\n| B | 30.50 |")
    assert values(path) == ["30.10", "30.50"]


def test_a_token_that_looks_like_a_tag_deletes_nothing(read):
    assert "57" in read("paper.md", "Each text opens with <s> and has 57 words.\n\nIt ends with </s>.").text


def test_an_en_dash_is_a_minus(write):
    assert values(write("paper.md", "| Agent | Ice |\n|-|-|\n| A | –4.70 |\n| B | **–1.30** |")) == ["-4.70", "-1.30"]


def test_a_stray_nul_is_a_lost_sign(write):
    review = review_paper(write("paper.md", "Of 50 seeds, 20 sprouted (40%). A formula lost a sign: \0 here."))
    assert (review.error, review.checked["share"]) == ("", 1)


def test_a_sentence_about_another_table_does_not_number_this_one(read):
    table = "| Crop | Crates |\n|-|-|\n| Figs | 4 |\n| Plums | 7 |"
    text = f"Table 1: Sold.\n\n{table}\n\nTable 1 shows the sales.\n\n{table}"
    text += f"\n\nTable 2: Kept.\n\nTable 3 has more.\n\n{table}"
    assert [grid.number for grid in grids_of(read("paper.md", text))] == ["1", "2", "3"]
