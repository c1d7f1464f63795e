"""Totals, averages and F1 scores."""

import pytest

from tests.unit.papers.finders.support import MEANS, findings, relations, table


def test_a_mean_beside_a_minimum_and_a_maximum_is_not_their_average():
    rows = [
        ["", "Mean", "Min", "Max"],
        ["Age", "50.0", "20", "80"],
        ["Rooms", "4.0", "1", "7"],
        ["Pets", "4.2", "0", "9"],
    ]
    assert [one for one in relations(table(rows)) if one.kind == "average"] == []


def test_an_average_that_some_run_of_cells_gives_by_chance_accuses_no_other():
    rows = [["", *"ABCDEFG", "Avg."], ["Old", *(f"{at}.0" for at in "1234568"), "7.0"]]
    rows.append(["New", *(f"{at}.1" for at in "1234568"), "6.8"])
    assert [one for one in relations(table(rows)) if one.kind == "average"] == []


def test_a_long_column_is_summed_whole():
    rows = [["Site", "Cases"], *([f"Site{at}", "10"] for at in range(70)), ["Total", "710"]]
    assert findings(table(rows)) == [("total", "710", "700")]


def test_a_weighted_average_is_left_alone():
    weighted = MEANS.replace("62.2", "64.0").replace("66.7", "68.4").replace("72.8", "74.3")
    assert [one for one in relations(weighted) if one.kind == "average"] == []


CROPS = ["Crop|East|West|North", "Apples|41|38|45", "Pears|12|16|13", "Plums|23|21|27", "Total|76|75|89"]
WRONG = [("total", "89", "85")]


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("North", "Median age", "medians do not add up"),
        ("North", "SD", "spreads do not add up"),
        ("Plums", "Missing", "a total may leave out the missing"),
        ("89", "31", "it is a rate"),
        ("76 | 75", "79 | 75", "most of the line is no sum of these cells"),
    ],
)
def test_a_total_that_need_not_add_up(old, new, why):
    assert findings(table(CROPS)) == WRONG
    assert findings(table(CROPS).replace(old, new)) == [], why


@pytest.mark.parametrize("interval", ["({} - {})", "({}, {})", "[{} to {}]"])
def test_the_ends_of_intervals_do_not_add_up(interval):
    scores = [("Sowing", 10.2, 11.1, 4.2), ("Pruning", 8.7, 9.3, 3.5), ("Total", 18.9, 20.4, 7.7)]
    rows = [["Skill", "Before", "After", "Later", "Change"]]
    for name, before, after, change in scores:
        ends = interval.format(f"{change - 0.5:.1f}", f"{change + 0.5:.1f}")
        rows.append([name, str(before), str(after), str(after), f"{change} {ends}"])
    assert [one.holds for one in relations(table(rows), "total")] == [True] * 4


def test_whole_numbers_may_be_rounded_unless_the_other_totals_are_exact():
    assert findings(table(CROPS).replace("89", "86")) == [("total", "86", "85")]
    assert findings(table([*CROPS[:4], "Total|76|74|86"])) == []
    assert findings(table(["Crop|n|%", "Apples|1|33", "Pears|1|33", "Plums|1|33", "Total|3|100"])) == []


def test_an_average_may_be_cut_short_but_gives_no_arithmetic():
    cut = MEANS.replace("| 66.0 | 74.9 | 59.3 | 66.7 |", "| 66.01 | 74.92 | 59.44 | 66.7 |")
    assert [(one.holds, bool(one.formula)) for one in relations(cut, "average")] == [
        (True, True),
        (True, False),
        (True, True),
    ]


def test_a_lone_total_must_be_near_its_cells():
    rows = ["Site|Cases", "North|40", "South|30"]
    assert findings(table([*rows, "Total|73"])) == [("total", "73", "70")]
    assert findings(table([*rows, "Total|95"])) == []
    assert findings(table([*rows, "All|73"])) == []


def test_averages_of_nearly_equal_cells_prove_nothing():
    rows = ["Net|A|B|Mean", "Ash|60.1|60.3|60.2", "Box|70.1|70.3|70.2", "Oak|60.0|80.0|72.0"]
    assert findings(table(rows)) == []
    assert findings(table(rows).replace("0.3 |", "2.3 |").replace("0.2 |", "1.2 |")) == [("average", "72.0", "70.0")]


@pytest.mark.parametrize(("width", "sound_rows"), [(3, 1), (8, 2), (20, 3)])
def test_the_more_sets_of_cells_are_tried_the_more_sums_must_hold(width, sound_rows):
    def text(sound):
        cells = ["1.0"] * (width - 2) + ["40.0", "60.0"]
        rows = [["Net", *(f"Set{at}" for at in range(width)), "Mean"]]
        return table([*rows, *[["Ash", *cells, "50.0"]] * sound, ["Oak", *cells, "51.0"]])

    assert findings(text(sound_rows)) == [("average", "51.0", "50.0")]
    assert findings(text(sound_rows - 1)) == []


SCORED = ["Net|P|R|F1", "Ash|80.0|40.0|53.3", "Box|75.5|60.1|66.9", "Fig|82.3|77.9|80.0", "Oak|90.0|60.0|72.0"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"72.0": "71.5"}, []),  # the mean of several runs
        ({"72.0": "69.0"}, [("f1", "69.0", "72.0")]),
        ({"72.0": "69.0", "66.9": "61.9"}, []),  # averaged over classes
        ({"72.0": "72.5"}, [("f1", "72.5", "72.0")]),
        ({"72.0": "0.72"}, []),
    ],
)
def test_an_f1_may_lie_a_little_lower_but_never_higher(changes, expected):
    text = table(SCORED)
    for old, new in changes.items():
        text = text.replace(old, new)
    assert findings(text) == expected
