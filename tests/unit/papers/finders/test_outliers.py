"""Cells with a lost or doubled digit, or a moved point."""

import pytest

from tests.unit.papers.finders.support import SCORES, findings, relations, table
from upscale_audit.papers.finders.relations import digits


def test_whole_percentages_are_no_counts_and_a_total_is_no_outlier():
    rows = [["Farm", "Sold (%)", "Kept (%)", "Lost (%)", "Crates"]]
    shares = [(0, 100, 0), (0, 0, 100), (0, 0, 100), (0, 100, 0), (100, 0, 0), (0, 0, 100), (0, 100, 0), (0, 0, 100)]
    crates = [2, 6, 11, 3, 204, 71, 9, 75]
    rows += [[f"Farm {chr(65 + at)}", *map(str, share), str(crates[at])] for at, share in enumerate(shares)]
    rows.append(["Valley total", "53.5", "3.7", "42.8", "381"])
    assert findings(table(rows, "Where the crates went.")) == []
    assert findings(SCORES.replace("29.74", "2.974").replace("Deepnet", "Total")) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("33.02", "3.02"), ("0.9291", "0.291"), ("29.74", "2.974"), ("29.74", "299.74"), ("0.8312", "8312")],
)
def test_a_mistyped_cell_is_a_thing_to_look_at_and_refutes_nothing(right, wrong):
    (finding,) = [one for one in relations(SCORES.replace(right, wrong), "outlier") if not one.holds]
    assert (digits(finding.numbers[0]), finding.formula) == (wrong, "")
    assert float(finding.against) == pytest.approx(float(right), rel=0.1)


ROWS = [
    "Sorter|North|East|South",
    "Ash|81.5|71.0|61.3",
    "Box|8.4|73.2|63.9",
    "Fig|84.9|70.1|60.2",
    "Oak|86.0|75.6|65.5",
    "Yew|88.3|77.7|66.0",
]


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("8.4", "28.4", "it is written like the others"),
        ("8.4", "101.4", "it is near the others"),
        ("8.4 | 73.2 | 63.9", "8.4 | 43.2 | 33.9", "its row is the worst in every column"),
        ("81.5", "31.5", "its column is wide"),
        ("81.5", "81.52", "its column is not written alike"),
        ("| Yew | 88.3 | 77.7 | 66.0 |", "", "its column is short"),
        ("Box", "Total", "it is a total"),
    ],
)
def test_an_unusual_value_is_no_finding(old, new, why):
    assert findings(table(ROWS)) == [("outlier", "8.4", "86.0")]
    assert findings(table(ROWS).replace(old, new)) == [], why


def test_a_cell_that_a_printed_mean_confirms_is_no_finding():
    means = ["Mean", "71.3", "48.5", "71.7", "75.7", "77.3"]
    wider = [f"{row}|{mean}|{speed}" for row, mean, speed in zip(ROWS, means, ["Rate", *"13245"], strict=True)]
    assert findings(table(wider)) == []
    assert findings(table(wider).replace("48.5", "73.8"), "outlier") == [("outlier", "8.4", "86.0")]
