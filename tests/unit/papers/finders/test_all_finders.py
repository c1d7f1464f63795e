"""Every finder on sound tables, on tables with one changed cell, and on tables that make no sense."""

import random

import pytest

from tests.unit.papers.finders.support import COUNTS, MEANS, SCORES, SUMS, findings, relations, table


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (SCORES, {"best": 12, "second": 12}),
        (COUNTS, {"share": 7}),
        (SUMS, {"total": 8}),
        (MEANS, {"average": 3, "f1": 3}),
    ],
    ids=["scores", "counts", "sums", "means"],
)
def test_a_sound_table_is_checked_and_passes(text, counts):
    checked = relations(text)
    assert all(one.holds for one in checked)
    assert {kind: sum(one.kind == kind for one in checked) for kind in counts} == counts


@pytest.mark.parametrize(
    ("table", "right", "wrong", "expected"),
    [
        (SCORES, "<u>30.29</u>", "<u>30.51</u>", [("best", "30.48", "30.51")]),
        (SCORES, "0.9591", "0.9604", [("second", "0.9602", "0.9604")]),
        (SCORES, "29.98", "30.52", [("best", "30.48", "30.52")]),
        (SCORES, "<u>37.96</u>", "<u>38.13</u>", []),
        (COUNTS, "29 (36.3)", "29 (33.6)", [("share", "33.6", "36.2")]),
        (COUNTS, "19 (31.7)", "19 (30.7)", [("share", "30.7", "31.7")]),
        (SUMS, "| 2411 |", "| 2417 |", [("total", "2417", "2411")] * 2),
        (MEANS, "66.7", "67.6", [("average", "67.6", "66.7")]),
        (MEANS, "53.3", "60.0", [("f1", "60.0", "53.3")]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_one_changed_cell_is_named(table, right, wrong, expected):
    assert findings(table.replace(right, wrong)) == expected


ODD_CELLS = [
    "",
    "-",
    "Total",
    "Avg.",
    "P",
    "R",
    "F1",
    "%",
    "×2",
    "n = 0",
    "t(0)",
    "p",
    "Ours",
    "0",
    "0.0",
    "**0.00**",
    "100",
]


ODD_CELLS += [
    "1e999",
    "1e-400",
    "<u>7.25</u>",
    "**-3.5**",
    "5 (0)",
    "0/0 (0%)",
    "3 (100.0)",
    "–/0.93",
    "<.001",
    "9" * 90,
]


@pytest.mark.parametrize("seed", range(10))
def test_odd_tables_are_no_fault_and_each_formula_names_all_its_numbers(seed):
    rng, text = random.Random(seed), SUMS
    for _ in range(15):
        width, pool = rng.randint(1, 6), rng.sample(ODD_CELLS, 5)
        text += "\n\n" + table(
            [rng.choices(pool, k=width) for _ in range(rng.randint(1, 7))], "Best in bold (n = 5), %."
        )
        text += f"\n\nOurs beats Total by {rng.choice(ODD_CELLS)}%, "
        text += f"r({rng.randint(0, 3)}) = 1.0, p = {rng.choice(ODD_CELLS)}."
    checked = relations(text)
    assert checked
    for one in checked:
        assert not one.formula or all(f"{{{index}}}" in one.formula for index in range(len(one.numbers)))
        assert one.holds or (one.text and one.against)


@pytest.mark.parametrize("cell", [">455", "4" + "0" * 40])
def test_a_bound_or_an_enormous_number_is_not_added(cell):
    rows = ["Crop|East|West|North", f"Apples|41|38|{cell}", "Pears|12|16|13", "Total|53|54|468"]
    assert [one.holds for one in relations(table(rows))] == [True] * 2


def test_decimals_are_no_counts():
    assert relations("It was 1.5 of 8 (30%).") == []
