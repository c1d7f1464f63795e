"""Percentages and sample sizes."""

import pytest

from tests.unit.papers.finders.support import COUNTS, findings, relations, table


def test_counts_that_all_contradict_the_stated_size_blame_it():
    rows = [
        ["", "n", "%"],
        ["Red", "30", "40.0"],
        ["White", "45", "60.0"],
        ["Tall", "21", "28.0"],
        ["Low", "54", "72.0"],
    ]
    assert findings(table(rows, "The beans (n = 90).")) == [("total", "90", "75")]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("Tall | 20 (24.0)", [("share", "24.0", "25.0")]),
        ("Tall | 20 (25.6)", []),  # Two answers are missing.
        ("Age | 20 (4.5)", []),
        ("Mean age | 20 (24.0)", []),
        ("Tall | 20 (<24.0)", []),
        ("Tall | 20 (24.0 kg)", []),
        ("Tall | 64/16 (100/100) %", []),
    ],
)
def test_a_count_in_a_column_of_known_size(row, expected):
    assert findings(f"{COUNTS}| {row} | |\n") == expected


def test_a_table_that_cuts_its_shares_short_is_not_accused():
    rows = ["Trait|All (n = 60)", "Tall|15 (25.0)", "Red|20 (33.3)", "Late|40 (66.6)", "Soft|10 (16.6)"]
    assert [one.holds for one in relations(table(rows))] == [True] * 4
    rounded = ["Ripe|25 (41.7)", "Dry|4 (6.7)"]
    assert len(findings(table([*rows, *rounded]))) == 2


def test_a_share_may_be_rounded_twice():
    assert [(one.holds, one.formula) for one in relations("In all, 37 of 297 (13%) sprouted.")] == [(True, "")]


def test_a_share_may_come_before_its_base():
    assert findings("Then 17 beans (31.5%) of the 60 rotted.") == [("share", "31.5", "28.3")]


@pytest.mark.parametrize(("heading", "expected"), [("Sprouted (%)", [("share", "31.5", "28.3")]), ("Sprouted", [])])
def test_a_number_with_no_sign_is_a_share_if_its_label_says_so(heading, expected):
    assert findings(table([f"Tray|{heading}", "North|17/60 (31.5)"])) == expected


@pytest.mark.parametrize(("headings", "expected"), [("n|%", 1), ("n|Weight", 0), ("Kept %|Sold %", 0)])
def test_a_share_in_the_next_column(headings, expected):
    rows = [f"Trait|{headings}", "Tall|20|25.0", "Red|10|12.5", "Late|40|45.0"]
    assert len(findings(table(rows, "The beans (n = 80)."))) == expected


def test_shares_of_each_rows_total():
    rows = ["Tray|Sown|Sprouted", "A|40|10 (25.0)", "B|50|10 (20.0)", "C|80|10 (12.5)", "D|20|10 (55.0)"]
    assert findings(table(rows)) == [("share", "55.0", "50.0")]
