"""A PDF's tables get the labels that a person would give them, however they are ruled and drawn."""

import re

import pytest

from upscale_audit.papers.reading.grids import grids_of

CAPTION = (72, 700, "Table 1: Crates sold.")
PROSE = "The orchards were counted by hand in each season, and the table gives the crates that were sold."
CROPS = [("Apples", "412", "388", "455"), ("Pears", "127", "164", "139"), ("Plums", "236", "219", "271")]
HEADER = ("Crop", "East", "West", "North")
XS = (72, 260, 340, 420)


def cells(rows, xs=XS, top=680, step=14):
    return [(x, top - step * at, text) for at, row in enumerate(rows) for x, text in zip(xs, row, strict=True) if text]


def rule(y, left=68, right=460):
    return f"{left} {y} m {right} {y} l S"


def labelled(grid):
    return {(grid.rows[one.row].name, grid.columns[one.column].name): one.number.figure.text for one in grid.entries}


def expected(header=HEADER, rows=CROPS):
    return {(row[0], name): text for row in rows for name, text in zip(header[1:], row[1:], strict=True)}


RULES = {
    "none": [],
    "three": [rule(692), rule(676), rule(634)],
    "boxes": [
        f"{x - 4} {676 - 14 * at} {width} 14 re S"
        for at in range(4)
        for x, width in zip(XS, (188, 80, 80, 44), strict=True)
    ],
}


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("header", [HEADER, ("Crop", "2016", "2017", "2018")], ids=["names", "years"])
@pytest.mark.parametrize("by_column", [False, True])
def test_rules_and_the_order_of_drawing_change_nothing(read, rules, header, by_column):
    drawn = cells([header, *CROPS])
    drawn = sorted(drawn, key=lambda cell: cell[0]) if by_column else drawn
    (grid,) = grids_of(read("paper.pdf", [[(72, 730, PROSE), CAPTION, *drawn, *RULES[rules], (72, 615, PROSE)]]))
    assert (grid.number, labelled(grid)) == ("1", expected(header))


def test_a_box_holds_its_cell_however_the_text_is_set_in_it(read):
    page = [CAPTION, *cells([("Crop", "Sold", "West", "North"), *CROPS]), (315, 680, "east"), *RULES["boxes"]]
    assert labelled(*grids_of(read("paper.pdf", [page]))) == expected(("Crop", "Sold east", "West", "North"))


def test_years_span_the_names_under_them(read):
    rows = [("Crop", "n", "%", "n", "%"), ("Figs", "12", "40.0", "15", "50.0"), ("Plums", "18", "60.0", "15", "50.0")]
    page = [CAPTION, (215, 680, "2016"), (315, 680, "2017"), *cells(rows, (72, 200, 240, 300, 340), top=666)]
    (grid,) = grids_of(read("paper.pdf", [page]))
    assert [label.name for label in grid.columns] == ["2016 n", "2016 %", "2017 n", "2017 %"]


def test_a_label_on_two_lines_is_one(read):
    drawn = [cell for cell in cells([HEADER, *CROPS], step=24) if cell[2] != "Pears"]
    drawn += [(72, 637.5, "Pears grown under glass and"), (72, 626.5, "sold at the gate")]
    (grid,) = grids_of(read("paper.pdf", [[CAPTION, *drawn]]))
    assert [label.name for label in grid.rows] == ["Apples", "Pears grown under glass and sold at the gate", "Plums"]


@pytest.mark.parametrize("is_ruled", [False, True])
def test_labels_that_span_rows_and_columns_reach_each_cell(read, is_ruled):
    rows = [("Method", "Scale", "PSNR", "SSIM", "PSNR", "SSIM")]
    rows += [
        (name, "", f"3{at}.11", f"0.9{at}12", f"2{at}.13", f"0.8{at}14")
        for at, name in enumerate(["Plain", "Sharp"] * 2)
    ]
    page = [CAPTION, (222, 680, "Harbour"), (342, 680, "Orchard"), *cells(rows, (72, 140, 200, 250, 320, 370), top=666)]
    page += [(144, 645, "×2"), (144, 617, "×3")]
    page += [rule(y, right=410) for y in (692, 662, 634, 606) if is_ruled]
    (grid,) = grids_of(read("paper.pdf", [page]))
    assert [label.name for label in grid.rows] == ["Plain ×2", "Sharp ×2", "Plain ×3", "Sharp ×3"]
    assert [label.name for label in grid.columns] == ["Harbour PSNR", "Harbour SSIM", "Orchard PSNR", "Orchard SSIM"]


def test_a_label_between_tall_rows_spans_them_though_one_has_only_dashes(read):
    rows = [("Scale", "Method", "East", "West"), ("", "Plain", "-", "-"), ("", "Sharp", "31.2", "31.3")]
    rows += [("", "Plain", "25.1", "25.2"), ("", "Sharp", "26.2", "26.3")]
    (grid,) = grids_of(read("paper.pdf", [[CAPTION, *cells(rows, step=20), (72, 650, "×2"), (72, 610, "×4")]]))
    assert [label.name for label in grid.rows] == ["×2 Plain", "×2 Sharp", "×4 Plain", "×4 Sharp"]


def test_each_figure_of_a_cell_keeps_its_own_emphasis(read):
    page = [CAPTION, *cells([("Method", "Harbour PSNR/SSIM"), ("Plain", "31.10/0.9010"), ("Sharp", "")], XS[:2])]
    page += [(260, 652, "32.20", "bold", "red"), (285.1, 652, "/0.9020"), "287.8 664 30.6 0.4 re f"]
    (grid,) = grids_of(read("paper.pdf", [page]))
    assert [label.name for label in grid.columns] == ["Harbour PSNR", "Harbour SSIM"]
    assert [entry.emphasis for entry in grid.entries] == [(), ("underline",), ("bold", "red"), ()]


def test_a_table_goes_on_over_a_page_break(read):
    paper = read(
        "paper.pdf", [[CAPTION, *cells([HEADER, *CROPS[:2]])], cells([HEADER, CROPS[2], ("Figs", "58", "73", "66")])]
    )
    (grid,) = grids_of(paper)
    assert labelled(grid) == expected(rows=[*CROPS, ("Figs", "58", "73", "66")])
    assert [paper.page_at(row[0].start) for row in grid.cells] == [1, 1, 2, 2]


@pytest.mark.parametrize("offset", [16, -58], ids=["above", "below"])
def test_stacked_tables_each_get_their_own_caption(read, offset):
    page = []
    for number, top in enumerate((680, 595, 510), 1):
        page += [(72, top + offset, f"Table {number}: Crates."), *cells([HEADER, *CROPS], top=top)]
    assert [grid.number for grid in grids_of(read("paper.pdf", [page]))] == ["1", "2", "3"]


def test_a_table_beside_a_column_of_prose_leaves_it_whole(read):
    prose = [(320, 690 - 12 * at, "and the crates were counted by hand each year") for at in range(6)]
    paper = read("paper.pdf", [[CAPTION, *cells([HEADER, *CROPS], (72, 140, 190, 240)), *prose]])
    assert labelled(*grids_of(paper)) == expected()
    assert paper.blocks[-1].text.count("counted by hand") == 6


def test_a_sideways_table_is_read(read):
    page = [(800 - y, x, text, "upwards") for x, y, text in (CAPTION, *cells([HEADER, *CROPS]))]
    assert labelled(*grids_of(read("paper.pdf", [page]))) == expected()


def test_a_plot_s_ticks_are_no_table(read):
    ticks = [(x, 500 + 20 * at, f"0.{at + 5}") for at in range(5) for x in (80, 300)]
    ticks += [(x + 30 * at, 485, str(10 * at)) for at in range(5) for x in (100, 320)]
    page = [*ticks, "100 500 140 90 re S 100 500 m 150 560 l 240 580 l S", (72, 465, "Figure 1: Growth.")]
    assert grids_of(read("paper.pdf", [page])) == []


def test_text_that_is_clipped_away_is_not_read(read):
    page = ["q 60 690 300 30 re W n", (72, 700, "It shows 71."), (72, 600, "It hides 99."), "Q", (700, 700, "So 98.")]
    assert read("paper.pdf", [page]).text == "It shows 71."


def test_a_scan_inside_a_form_is_listed_as_not_read(read):
    paper = read("paper.pdf", [[(72, 700, "It begins.")], ["612 0 0 792 0 0 cm /Picture Do"], [(72, 700, "It ends.")]])
    assert [block.page for block in paper.unread] == [2]


def test_a_number_has_the_page_of_its_own_line(read):
    paper = read(
        "paper.pdf", [[(72, 80, "We sowed 71 beans in the spring, and")], [(72, 700, "then 72 more in the autumn.")]]
    )
    assert len(paper.blocks) == 1
    assert [paper.page_at(number.start) for number in paper.numerals] == [1, 2]


def with_bitmap_fonts(path):
    """As TeX writes them: with no name, and with glyphs that are known by their codes."""
    data = path.read_bytes()
    names = "".join(f"/a{code}" for code in range(33, 127))
    glyphs = "".join(f"/a{code} 5 0 R" for code in range(33, 127))
    for name, width in ((b"Helvetica-Bold", 5.75), (b"Helvetica", 5)):
        font = (
            f"/Type3/FontMatrix[.1 0 0 .1 0 0]/FontBBox[0 0 1 1]/FirstChar 32/LastChar 126/Widths[{f'{width} ' * 95}]"
            f"/CharProcs<<{glyphs}>>/Encoding<</Differences[33{names}]>>"
        )
        data = re.sub(b"/Type1/BaseFont/" + name + b"/Encoding<<.*?>>", font.encode(), data)
    return data


def test_bold_is_told_in_bitmap_fonts(write, read):
    drawn = [(*cell, "bold") if cell[2] == "455" else cell for cell in cells([HEADER, *CROPS])]
    (grid,) = grids_of(read("bitmap.pdf", with_bitmap_fonts(write("paper.pdf", [[CAPTION, *drawn]]))))
    assert len(grid.entries) == 9
    assert [one.text for one in grid.entries if one.emphasis == ("bold",)] == ["455"]


def test_a_raised_digit_is_no_part_of_the_number_before_it(read):
    page = [(72, 700, "In all, 45"), (112.6, 704, "7", 7), (120, 700, "trees took 10"), (177.3, 704, "4", 7)]
    paper = read("paper.pdf", [[*page, (185, 700, "steps.")]])
    assert [number.figure.number for number in paper.numerals] == [45, 10_000]


def test_digits_of_the_maths_alphabets_are_read(write, read):
    mapping = (
        "1 begincodespacerange <00> <FF> endcodespacerange 2 beginbfchar <23> <D835DFD1> <24> <D835DFD3> endbfchar"
    )
    data = write("paper.pdf", [[(72, 700, "The yield was #.$ crates a tree.")]]).read_bytes()
    data = data.replace(b"/BaseFont/Helvetica/", b"/ToUnicode 99 0 R/BaseFont/Helvetica/")
    stream = f"99 0 obj\n<</Length {len(mapping)}>>\nstream\n{mapping}\nendstream\nendobj\nxref\n"
    paper = read("maths.pdf", data.replace(b"xref\n", stream.encode(), 1))
    assert [number.figure.text for number in paper.numerals] == ["3.5"]


def test_a_sections_heading_without_walls_does_not_cut_a_boxed_table(read):
    rows = [HEADER, ("", "Spring", "", ""), *CROPS, ("", "Autumn", "", ""), *CROPS]
    page = [CAPTION, *cells(rows)]
    for at, row in enumerate(rows):
        boxes = zip(XS, (188, 80, 80, 44), strict=True) if row[0] else ()
        page += [f"{x - 4} {676 - 14 * at} {width} 14 re S" for x, width in boxes]
    (grid,) = grids_of(read("paper.pdf", [page]))
    assert labelled(grid)["Autumn Pears", "West"] == "164"


def test_a_stack_with_captions_below_keeps_them_where_the_rest_of_the_paper_has_them_above(read):
    pages = [[(72, 700, f"Table {number}: Crates."), *cells([HEADER, *CROPS])] for number in (1, 2)]
    stack = []
    for number, top in enumerate((680, 595), 3):
        stack += [*cells([HEADER, *CROPS], top=top), (72, top - 58, f"Table {number}: Crates.")]
    paper = read("paper.pdf", [pages[0], [(72, 700, PROSE)], pages[1], [(72, 730, PROSE), (72, 718, PROSE), *stack]])
    assert [grid.number for grid in grids_of(paper)] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("size", "curve"), [(10, "100 560 m 150 620 l 400 590 l S"), (5, "")], ids=["under a curve", "in small type"]
)
def test_a_table_ends_before_the_ticks_of_the_plot_below_it(read, size, curve):
    ticks = [(x, 615 - 14 * at, f"0.{9 - at}", size) for at in range(3) for x in (72, 260, 340)]
    page = [CAPTION, *cells([HEADER, *CROPS]), *RULES["three"], *ticks, curve, rule(583)]
    assert labelled(grids_of(read("paper.pdf", [page]))[0]) == expected()
