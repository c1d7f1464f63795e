import re
import tomllib
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.schema import Publication
from upscale_audit.papers.audit.coverage.cover import cover
from upscale_audit.papers.audit.drafting.project import draft_project
from upscale_audit.papers.reading.read import read_paper

PAPER = """# Coins

## 1 Methods

A fair coin gave 56.9% in a trial run.

## 2 Results

The bent coin showed heads in 56.9% of 1,200 tosses. The thin coin landed on its edge in 1.5% of them.
The record takes 187 KB, and the mean time was 1.2 ± 0.3 s (p < 0.001).

Table 1: Scores.

| Method | PSNR / SSIM | Time |
|---|---|---|
| Bicubic [3] | 33.66 / 0.9299 | 4 |
| Ours ×2 | 36.66 / 0.9542 | 9 |
"""
HEADS = 'statement = "The bent coin came up heads {share}% of the time."\nprinted = { share = "56.9" }\n'
TIMES = 'statement = "Times."\ntable = """\n| Method | Time |\n| Ours ×2 | 9 |\n| Bicubic | 4 |\n"""\n'


@pytest.fixture
def covered(read):
    def covered(claim, *edit, section="Results"):
        ledger = f'[source]\ntitle = "Coins"\n[[claim]]\nid = "coin.a"\nsection = "{section}"\n{claim}'
        text = PAPER.replace(*edit) if edit else PAPER
        return cover(Publication.model_validate(tomllib.loads(ledger)), read("paper.md", text), "paper.md")

    return covered


def drift(coverage):
    return [(missing.text, missing.paper) for missing in coverage.missing]


@pytest.mark.parametrize("at", ["", 'at = "bent coin"', 'at = "heads in {share}%"', 'at = "bent ... in {share}"'])
@pytest.mark.parametrize("section", ["Results", "2", "somewhere"])
def test_a_figure_is_held_at_its_place_and_not_just_anywhere(covered, at, section):
    whole = covered(HEADS + at, section=section)
    assert [(one.where, one.figure) for one in whole.claimed] == [("2 Results", "share")] and not whole.missing
    assert [one.where for one in whole.uncovered if one.text == "56.9%"] == ["1 Methods"]
    edit = "in 56.9% of 1,200 tosses. The thin coin landed on its edge in 1.5%"
    swapped = covered(
        HEADS + at, edit, "in 1.5% of 1,200 tosses. The thin coin landed on its edge in 56.9%", section=section
    )
    assert drift(swapped) == [("56.9", "1.5%")] and not swapped.claimed


def test_a_figure_in_another_section_is_missing(covered):
    assert drift(covered('statement = "So {x}."\nprinted = { x = "187" }', section="Methods")) == [("187", None)]


def test_every_match_of_a_phrase_must_agree_unless_one_is_picked(covered):
    assert drift(covered(HEADS + 'at = "in {share}% of"')) == [("56.9", "1.5%")]
    assert drift(covered(HEADS + 'at = "in {share}% of @1"')) == []
    assert drift(covered(HEADS + 'at = ["heads in {share}", "no such words"]')) == [("no such words", None)]


@pytest.mark.parametrize(
    ("at", "agreeing", "differing"),
    [
        ("takes {x}", ["187", "187 KB"], ["187 MB", "187.0", "-187", "< 187"]),
        ("time was {x}", ["1.2", "1.2 ± 0.3 s"], ["1.2 ± 0.4", "1.20"]),
        ("p {x}", ["< 0.001", "1e-3"], ["> 0.001", "0.01"]),
    ],
)
def test_digits_units_bounds_and_spreads_all_count(covered, at, agreeing, differing):
    claim = 'statement = "So."\nat = "%s"\nprinted = { x = "%s" }'
    assert [text for text in agreeing + differing if covered(claim % (at, text)).missing] == differing


def test_a_spread_that_the_ledger_leaves_out_is_uncovered(covered):
    claim = 'statement = "So."\nat = "time was {x}"\nprinted = { x = "1.2" }'
    assert "0.3 s" in [one.text for one in covered(claim).uncovered]


@pytest.mark.parametrize("at", ["", 'at = "Scores"'])
def test_a_cell_is_found_by_its_row_and_column(covered, at):
    assert drift(covered(TIMES + at, section="Table 1")) == []
    assert drift(covered(TIMES.replace("| 9", "| 4") + at)) == [("4", "9")]
    assert drift(covered(TIMES + at, "Ours ×2", "Ours ×3"))


def test_an_excuse_covers_only_what_it_names_and_cannot_go_stale(covered):
    excuse = HEADS + '[[excuse]]\nreason = "A trial."\n'
    assert [one.text for one in covered(excuse + 'at = "A fair coin ..."').excused] == ["56.9%"]
    assert [one.text for one in covered(excuse + 'at = "The record ..."\nnumbers = ["187 KB"]').excused] == ["187 KB"]
    assert [one.text for one in covered(excuse + 'at = "The record takes {} KB"').excused] == ["187 KB"]
    assert drift(covered(excuse + 'numbers = ["1,200", "1.5"]')) == [("1.5", None)]


@pytest.mark.parametrize(
    "fault", ['at = "{shar}"', 'at = "... heads"', '[[excuse]]\nreason = "None."', 'misread = { shar = "1" }']
)
def test_a_faulty_place_or_excuse_is_refused(covered, fault):
    with pytest.raises(ValueError, match=r"not one of the printed|needs"):
        covered(HEADS + fault)


@pytest.mark.parametrize("at", ["", 'at = "heads in {share}%"'])
def test_the_ledger_overrules_a_misread_figure_until_the_paper_changes(covered, at):
    claim = HEADS.replace("56.9", "−56.9") + at
    (missing,) = covered(claim).missing
    claim += "\n" + re.search(r"misread = \{.*?}", missing.message)[0]
    mended = covered(claim)
    assert not mended.missing and [(one.text, one.paper) for one in mended.overruled] == [("−56.9", "56.9%")]
    assert drift(covered(claim, "heads in 56.9", "heads in 59.6")) == [("−56.9", "59.6%")]


def test_it_overrules_a_figure_that_was_not_read_at_all(covered):
    mended = covered('statement = "In the plot."\nprinted = { x = "7.77" }\nmisread = { x = "" }')
    assert not mended.missing and [(one.text, one.paper) for one in mended.overruled] == [("7.77", None)]


def test_another_reading_of_a_doubtful_cell_is_accepted_and_shown(covered):
    mended = covered(TIMES.replace("| 4", "| -4"), "| 4 |", "| (4) |")
    assert not mended.missing and [(one.figure, one.paper) for one in mended.overruled] == [("Bicubic/Time", "4")]


def test_a_mended_label_is_shown(covered):
    table = TIMES.replace("| Ours ×2 | 9 |\n| Bicubic | 4 |", "| Cubic | 4 |\n| Ours ×3 | 9 |")
    (missing,) = covered(table).missing
    mended = covered(table + re.search(r"misread = \{.*?}", missing.message)[0])
    assert not mended.missing
    assert [(one.text, one.paper) for one in mended.overruled] == [("Cubic", "Bicubic [3]"), ("Ours ×3", "Ours ×2")]


def test_a_row_whose_labels_are_not_found_is_placed_by_its_figures_and_shown(covered):
    table = 'statement = "So."\nat = "Scores"\ntable = [["", "column 1", "column 2"], ["%s", "%s", "%s"]]'
    for row in ("row 1", "Bicubic"):
        placed = covered(table % (row, "33.66", "0.9299"))
        assert not placed.missing and [one.text for one in placed.overruled] == [row]
    assert covered(table % ("row 1", "0.9299", "33.66")).missing
    assert covered(table % ("Bicubic", "36.66", "0.9542")).missing


def test_what_was_not_read_is_uncovered_until_an_excuse_names_it(covered):
    edit = "Table 1:", "$\\verbatiminput{scores.csv}$\n\nTable 1:"
    assert "[Not read: the file scores.csv.]" in [one.context for one in covered(HEADS, *edit).uncovered]
    excused = covered(HEADS + '[[excuse]]\nat = "Not read: the file scores"\nreason = "It repeats Table 1."', *edit)
    assert not any("Not read" in one.context for one in excused.uncovered)


def drafted(path, folder):
    return Publication.model_validate(tomllib.loads(draft_project(path, folder).ledger.read_text("utf-8")))


def test_a_draft_covers_its_paper_and_notices_a_change_to_any_number(write, read, tmp_path):
    text = PAPER + "\nThe score is 71. The score is 72. The score is 71.\n"
    publication = drafted(write("paper.md", text), tmp_path / "audit")
    paper = read("paper.md", text)
    whole = cover(publication, paper, "")
    assert (len(whole.claimed), whole.uncovered, whole.missing) == (17, [], [])
    numbers = list(re.finditer(r"(?<!# )(?<!Table )(?<!\[)\d[\d,]*(?:\.\d+)?", text))
    assert len(numbers) == 18  # One is a spread.
    for number in numbers:
        other = number[0][:-1] + "8"
        revised = read("revised.md", text[: number.start()] + other + text[number.end() :])
        messages = [missing.message for missing in cover(publication, revised, "").missing]
        assert len(messages) == 1 and number[0] in messages[0] and other in messages[0]


PIECES = re.findall(r"\S+", """7 1,200 0.5 57% 3ms k x × ± < > − - . ... , { } @2 ( ) e 10⁻³ $ \\ " | ` * / five""")
PIECES += ["Table 1", "score", " ", " ", " ", "\t", "\n", "\n\n"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_a_draft_of_any_text_is_a_ledger_that_covers_it(tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("any")
    (path := folder / "paper.txt").write_text("It is 1.5 here.\n\n" + "".join(pieces), "utf-8")
    with patch("upscale_audit.papers.audit.drafting.claims.states_a_result", return_value=True):
        coverage = cover(drafted(path, folder / "audit"), read_paper(path), "")
    assert (coverage.missing, coverage.uncovered) == ([], [])


@pytest.mark.parametrize("name", ["pytest.ini", "claims/paper.toml", "claims/mine.toml"])
def test_a_draft_overwrites_nothing(write, tmp_path, name):
    mine = write(f"audit/{name}", "")
    with pytest.raises(InputError, match="already exists"):
        draft_project(write("paper.md", PAPER), tmp_path / "audit")
    assert [path for path in (tmp_path / "audit").rglob("*") if path.is_file()] == [mine] and not mine.read_text()
