import base64
import io
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from typer.testing import CliRunner

from upscale_audit.base.errors import InputError
from upscale_audit.cli.app import app
from upscale_audit.papers.review import papers

ROWS = [("Method", "Maps", "Bills", "Notes"), ("Plain", "61.2", "80.9", "55.1"), ("Sharp", "71.8", "80.2", "66.4")]
PAGE = [(72, 700, "Table 2: Accuracy. The best is bold.")]
PAGE += [
    (72 + 80 * across, 680 - 14 * down, text, "bold" if down == 2 else "plain")
    for down, row in enumerate(ROWS)
    for across, text in enumerate(row)
]
SOUND = "Of 80 beans, 20 sprouted (25.0%)."


def check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


def test_a_finding_has_its_page_and_fails_the_run(write):
    path = write("paper.pdf", [[(72, 700, "It begins.")], PAGE])
    done = check(path, "--json")
    report = json.loads(done.stdout)
    text = "Page 2, Table 2, Bills: the bold 80.2 of Sharp is marked best, but is below the 80.9 of Plain."
    assert done.exit_code == 1
    assert report["findings"] == [{"kind": "best", "page": 2, "printed": "80.2", "against": "80.9", "text": text}]
    assert (report["path"], report["checked"]["best"]) == (str(path), 3)
    (table,) = report["tables"]
    assert (table["number"], table["page"]) == (2, 2)
    assert table["cells"][3] == {"row": "Sharp", "column": "Maps", "value": "71.8", "emphasis": ["bold"]}


def test_silence_says_how_much_was_checked_and_what_was_not_read(write):
    done = check(write("paper.pdf", [[(72, 700, SOUND), (72, 600, "Table 1: A picture of a table.")]]))
    assert done.exit_code == 0
    assert "no finding" in done.stdout
    assert "Checked 1 percentage." in done.stdout
    assert "Not read: Table 1 on page 1" in done.stdout
    assert "nothing could be checked" in check(write("essay.md", "It is 57.")).stdout


def test_an_unreadable_file_in_a_folder_stops_no_other(write, tmp_path):
    write("a.pdf", "%PDF-1.4\n1 0 obj")
    write("b.pdf", [PAGE])
    write("c/main.tex", r"\documentclass{article}\begin{document}\input{part}\includegraphics{art/plot}\end{document}")
    write("c/part.tex", SOUND.replace("%", r"\%"))
    write("c/art/plot.pdf", [None])
    done = check(tmp_path, "--json")
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.exit_code == 2
    assert [(Path(one["path"]).name, "error" in one, len(one["findings"])) for one in reports] == [
        ("a.pdf", True, 0),
        ("b.pdf", False, 1),
        ("main.tex", False, 0),
    ]
    assert "a.pdf: is damaged" in done.stderr


def crash_on_b(path, *, with_crops):
    return os._exit(1) if path.stem == "b" else papers.Review(path)


def test_a_reader_that_crashes_costs_only_its_own_paper(monkeypatch, tmp_path):
    monkeypatch.setattr(papers, "review_paper", crash_on_b)
    reviews = papers.review_papers([tmp_path / name for name in "abcd"])
    assert [(review.path.name, "crashed" in review.error) for review in reviews] == [
        (name, name == "b") for name in "abcd"
    ]


def test_the_page_outlines_both_cells_on_a_crop_and_escapes_the_paper(write, tmp_path):
    other = write("other.txt", "Of 80 beans, 20 sprouted (52.0%) <script>.")
    check(write("paper.pdf", [PAGE]), other, "--html", tmp_path / "check.html")
    page = (tmp_path / "check.html").read_text()
    (address,) = re.findall(r"data:image/png;base64,([^\"]+)", page)
    crop = Image.open(io.BytesIO(base64.b64decode(address))).convert("RGB")
    places = [(x, y) for x in range(crop.width) for y in range(crop.height)]
    red, blue = (
        [y for x, y in places if crop.getpixel((x, y))[own] > 100 + crop.getpixel((x, y))[1]] for own in (0, 2)
    )
    assert min(blue) < min(red)
    assert '<mark class="questioned">52.0%</mark>) &lt;script&gt;' in page
    assert str(tmp_path) not in page


def test_the_page_replaces_only_an_earlier_one(write, tmp_path):
    paper, notes = write("paper.md", SOUND), write("notes.html", "<p>mine")
    assert [check(paper, "--html", tmp_path / "check.html").exit_code for _ in range(2)] == [0, 0]
    with pytest.raises(InputError, match="already holds something else"):
        check(paper, "--html", notes)


TWO_ERRORS = """Of 80 beans, 20 sprouted (26.0%).

Of 80 peas, 20 sprouted (75.0%).

Table 1: Crops that were sold.

| Crop | East (n = 200) | West (n = 400) |
|---|---|---|
| Figs | 20 (10.0%) | 40 (10.0%) |
| Plums | 40 (**21.0%**) | 88 (22.0%) |
| Pears | 60 (30.0%) | 124 (31.0%) |
| Limes | 30 (15.0%) | 48 (9.0%) |
| Dates | 50 (25.0%) | 100 (25.0%) |
"""


def test_the_page_has_the_largest_error_first_and_each_table_once_with_its_caption(write, tmp_path):
    check(write("a.md", SOUND), write("b.md", TWO_ERRORS), "--html", tmp_path / "check.html")
    page = (tmp_path / "check.html").read_text()
    order = ["b.md: 4 findings", "75.0", "9.0", "21.0", "Table 1: Crops", "26.0", "a.md: no finding"]
    assert sorted(order, key=page.index) == order
    assert page.count("31.0") == 1
    assert '<mark class="questioned is-bold">21.0%</mark>' in page


def test_a_page_of_the_pdf_is_rendered_once_for_all_its_crops(write, monkeypatch):
    renders = []
    render = pypdfium2.PdfPage.render
    monkeypatch.setattr(
        pypdfium2.PdfPage, "render", lambda *given, **named: renders.append(1) or render(*given, **named)
    )
    path = write("paper.pdf", [[*PAGE, (72, 500, "Of 80 beans, 20 sprouted (52.0%).")]])
    exhibits = papers.review_paper(path, with_crops=True).exhibits
    assert [(one.caption, len(one.crops)) for one in exhibits] == [("", 1), (PAGE[0][2], 1)]
    assert len(renders) == 1


@pytest.mark.parametrize("as_json", [False, True])
def test_a_row_that_was_set_aside_is_named_once_and_fails_nothing(write, monkeypatch, as_json):
    find = papers.find_relations
    note = "Table 1: Oracle was taken as a reference."
    monkeypatch.setattr(papers, "find_relations", lambda *given: [replace(one, aside=note) for one in find(*given)])
    done = check(write("paper.md", f"{SOUND} {SOUND}"), *["--json"] * as_json)
    assert (done.exit_code, done.stdout.count(note)) == (0, 1)
