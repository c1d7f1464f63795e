"""Each finder on invented papers: a slip that it must name, and sound look-alikes that it must pass in silence."""

import random
import re
from collections import Counter

import pytest

from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import digits
from upscale_audit.papers.reading.grids import grids_of

SCORES = """# Results

Table 1: PSNR/SSIM. The best is bold, and the second best is underlined.

| Method | Scale | Params | Harbour | Orchard | Meadow |
|---|---|---|---|---|---|
| Bicubic | ×2 | - | 33.61/0.9291 | 30.22/0.8683 | 26.85/0.8401 |
| Plainnet | ×2 | 57K | 36.62/0.9541 | 32.41/0.9062 | 29.48/0.8941 |
| Deepnet | ×2 | 665K | 37.51/0.9584 | 33.02/0.9121 | 30.73/0.9138 |
| Widenet | ×2 | 1.5M | 37.74/0.9591 | 33.27/0.9143 | 31.28/0.9193 |
| Sharpnet | ×2 | 715K | <u>37.96</u>/<u>0.9602</u> | <u>33.58</u>/<u>0.9174</u> | <u>32.07</u>/<u>0.9281</u> |
| Zoomer (ours) | ×2 | 694K | **38.13**/**0.9611** | **33.81**/**0.9196** | **32.52**/**0.9322** |
| Bicubic | ×3 | - | 30.37/0.8681 | 27.53/0.7741 | 24.44/0.7348 |
| Plainnet | ×3 | 57K | 32.72/0.9089 | 29.27/0.8207 | 26.21/0.7987 |
| Deepnet | ×3 | 665K | 33.64/0.9211 | 29.74/0.8312 | 27.12/0.8277 |
| Widenet | ×3 | 1.5M | 34.06/0.9247 | 29.98/0.8349 | 27.54/0.8374 |
| Sharpnet | ×3 | 715K | <u>34.34</u>/<u>0.9268</u> | <u>30.29</u>/<u>0.8414</u> | <u>28.14</u>/<u>0.8517</u> |
| Zoomer (ours) | ×3 | 694K | **34.59**/**0.9286** | **30.48**/**0.8452** | **28.61**/**0.8613** |

"""
COUNTS = """Table 1: The growers, n (%).

| | Soaked (n = 80) | Dry (n = 60) |
|---|---|---|
| Age, years | 41 (9.5) | 43 (8.1) |
| North | 35 (43.8) | 22 (36.7) |
| South | 29 (36.3) | 25 (41.7) |
| East | 16 (20.0) | 13 (21.7) |
| Owns a frame | 31 (40.8) | 19 (31.7) |
"""
SUMS = """| Crop | East | West | North | Total |
|---|---|---|---|---|
| Apples | 412 | 388 | 455 | 1255 |
| Pears | 127 | 164 | 139 | 430 |
| Plums | 236 | 219 | 271 | 726 |
| Total | 775 | 771 | 865 | 2411 |
"""
MEANS = """| Tagger | Size | Maps | Bills | Notes | Avg. | P | R | F1 |
|---|---|---|---|---|---|---|---|---|
| Rules | 3 | 61.2 | 70.4 | 55.1 | 62.2 | 80.0 | 40.0 | 53.3 |
| Trees | 40 | 66.0 | 74.9 | 59.3 | 66.7 | 75.5 | 60.1 | 66.9 |
| Net | 110 | 71.8 | 80.2 | 66.4 | 72.8 | 82.3 | 77.9 | 80.0 |
"""


@pytest.fixture
def relations(read):
    def relations(text):
        paper = read("paper.md", text)
        return find_relations(paper, grids_of(paper))

    return relations


@pytest.fixture
def slips(relations):
    return lambda text: [(one.kind, digits(one.numbers[0]), one.against) for one in relations(text) if not one.holds]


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
def test_a_sound_table_is_checked_and_passes(relations, text, counts):
    checked = relations(text)
    assert all(one.holds for one in checked)
    assert {kind: sum(one.kind == kind for one in checked) for kind in counts} == counts


@pytest.mark.parametrize(
    ("table", "right", "wrong", "expected"),
    [
        (SCORES, "<u>30.29</u>", "<u>30.51</u>", [("best", "30.48", "30.51")]),
        (SCORES, "0.9591", "0.9604", [("second", "0.9602", "0.9604")]),
        (SCORES, "29.98", "30.52", [("best", "30.48", "30.52")]),
        (SCORES, "<u>28.14</u>", "**28.14**", [("best", "28.14", "28.61")]),
        (SCORES, "<u>37.96</u>", "<u>38.13</u>", []),
        (COUNTS, "29 (36.3)", "29 (33.6)", [("share", "33.6", "36.2")]),
        (COUNTS, "19 (31.7)", "19 (30.7)", [("share", "30.7", "31.7")]),
        (COUNTS, "31 (40.8)", "331 (38.8%)", [("share", "331", "80")]),
        (SUMS, "| 2411 |", "| 2417 |", [("total", "2417", "2411")] * 2),
        (MEANS, "66.7", "67.6", [("average", "67.6", "66.7")]),
        (MEANS, "53.3", "60.0", [("f1", "60.0", "53.3")]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_one_changed_cell_is_named(slips, table, right, wrong, expected):
    assert slips(table.replace(right, wrong)) == expected


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("33.02", "3.02"), ("0.8312", "0.3812"), ("27.12", "21.12"), ("0.9291", "0.291"), ("29.74", "2.974")],
)
def test_a_mistyped_cell_is_a_thing_to_look_at_and_refutes_nothing(relations, right, wrong):
    (slip,) = [one for one in relations(SCORES.replace(right, wrong)) if not one.holds]
    assert (slip.kind, digits(slip.numbers[0]), slip.formula) == ("outlier", wrong, "")
    assert float(slip.against) == pytest.approx(float(right), rel=0.04)


def test_a_finding_reads_as_a_reviewer_would_write_it(relations):
    (slip,) = [one for one in relations(SCORES.replace("29.98", "30.52")) if not one.holds]
    assert slip.text == (
        "Table 1, Orchard PSNR: the bold 30.48 of Zoomer (ours) ×3 is marked best, "
        "but is below the 30.52 of Widenet ×3."
    )


def table(rows, caption="Scores."):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"Table 1: {caption}", "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


@pytest.mark.parametrize("seed", range(20))
def test_right_marks_pass_whatever_the_direction_and_the_grouping(relations, seed):
    rng = random.Random(seed)
    blocks, height, width = rng.randint(1, 3), rng.randint(3, 6), rng.randint(3, 6)
    choices = [rng.choice((min, max)) for _ in range(width)]
    rows = [["Set", "Method", *(f"Task {chr(65 + at)}" for at in range(width))]]
    for block in range(blocks):
        scores = [[rng.randint(100, 999) / 10 for _ in range(width)] for _ in range(height)]
        best = [choose(column) for choose, column in zip(choices, zip(*scores, strict=True), strict=True)]
        for index, own in enumerate(scores):
            cells = [f"**{score}**" if score == top else str(score) for score, top in zip(own, best, strict=True)]
            rows.append([f"Set{block}", f"Net{index}", *cells])
    marks = [one for one in relations(table(rows, "The best is bold.")) if one.kind == "best"]
    assert marks
    assert all(one.holds for one in marks)


ROWS = [
    ["Method", "Maps", "Bills", "Notes", "Forms"],
    ["Rules", "61.2", "70.4", "55.1", "48.0"],
    ["Trees", "66.0", "80.9", "59.3", "52.5"],
    ["Net", "**71.8**", "**80.2**", "**66.4**", "**60.1**"],
]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("The best is bold.", [("best", "80.2", "80.9")]),
        ("Scores.", []),
        ("Bold marks the default.", []),
        ("Results that are not significantly below the best are bold.", []),
    ],
)
def test_a_bold_row_claims_the_best_only_if_the_caption_says_so(slips, caption, expected):
    assert slips(table(ROWS, caption)) == expected


def test_a_row_that_is_there_for_reference_is_no_rival(slips):
    rows = [*ROWS[:2], ROWS[3], ["With labels", "75.0", "79.0", "70.2", "64.4"]]
    assert slips(table(rows, "The best is bold.")) == []


def test_short_blocks_are_not_explained_away_as_pairs(slips):
    rows = [["Scale", "Method", "Harbour", "Orchard", "Meadow"]]
    for scale, tens in (("×2", 3), ("×4", 2)):
        rows += [[scale, name, *(f"{tens}{at}.{own}0" for at in range(3))] for name, own in (("Plain", 1), ("Deep", 4))]
        rows.append([scale, "Ours", *(f"**{tens}{at}.60**" for at in range(3))])
    assert slips(table(rows, "The best is bold.").replace("31.40", "31.70")) == [("best", "31.60", "31.70")]


def test_a_mean_beside_a_minimum_and_a_maximum_is_not_their_average(relations):
    rows = [
        ["", "Mean", "Min", "Max"],
        ["Age", "50.0", "20", "80"],
        ["Rooms", "4.0", "1", "7"],
        ["Pets", "4.2", "0", "9"],
    ]
    assert [one for one in relations(table(rows)) if one.kind == "average"] == []


def test_an_average_that_some_run_of_cells_gives_by_chance_accuses_no_other(relations):
    rows = [["", *"ABCDEFG", "Avg."], ["Old", *(f"{at}.0" for at in "1234568"), "7.0"]]
    rows.append(["New", *(f"{at}.1" for at in "1234568"), "6.8"])
    assert [one for one in relations(table(rows)) if one.kind == "average"] == []


def test_a_bold_row_that_nearly_always_wins_claims_the_best_unasked(slips):
    rows = [
        ["", *"ABCDEFGHI"],
        *([name, *(f"{at}{own}.5" for at in range(1, 10))] for name, own in (("Old", 1), ("New", 3))),
    ]
    rows.append(["Ours", *(f"**{at}4.5**" for at in range(1, 10))])
    assert slips(table(rows).replace("53.5", "54.7")) == [("best", "54.5", "54.7")]


def test_a_long_column_is_summed_whole(slips):
    rows = [["Site", "Cases"], *([f"Site{at}", "10"] for at in range(70)), ["Total", "710"]]
    assert slips(table(rows)) == [("total", "710", "700")]


def test_a_weighted_average_is_left_alone(relations):
    weighted = MEANS.replace("62.2", "64.0").replace("66.7", "68.4").replace("72.8", "74.3")
    assert [one for one in relations(weighted) if one.kind == "average"] == []


def test_counts_that_all_contradict_the_stated_size_blame_it(slips):
    rows = [
        ["", "n", "%"],
        ["Red", "30", "40.0"],
        ["White", "45", "60.0"],
        ["Tall", "21", "28.0"],
        ["Low", "54", "72.0"],
    ]
    assert slips(table(rows, "The beans (n = 90).")) == [("total", "90", "75")]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Our method reaches 34.95 dB on Harbour at ×3.", ("text", "34.95", "34.59")),
        ("As Table 1 shows, Sharpnet gets 32.17 dB on Meadow.", ("text", "32.17", "32.07")),
        ("On Orchard ×2, Zoomer scores 33.81/0.9169.", ("text", "0.9169", "0.9196")),
        ("Zoomer outperforms Sharpnet by 0.54 dB on Meadow at ×2.", ("gain", "0.54", "0.45")),
        ("On Harbour, our model is 0.35 dB higher than Sharpnet [4].", ("gain", "0.35", "0.25")),
        ("Compared with Deepnet, our method gains 1.94 dB on Meadow.", ("gain", "1.94", "1.79")),
        ("We achieve a gain of 0.29 dB over the second best method on Orchard ×3.", ("gain", "0.29", "0.19")),
        ("Ours surpasses Widenet by more than 1.5 dB on Meadow.", ("gain", "1.5", "1.24")),
        ("Soaking improves the yield by 4.3 points, from 71.2 to 74.5.", ("gain", "4.3", "3.3")),
        ("In all, 64 of 300 beans (23.1%) sprouted.", ("share", "23.1", "21.3")),
        ("Of 240 soaked beans, 198 sprouted (85.2%).", ("share", "85.2", "82.5")),
        ("It was 31.5% (17/60) of them.", ("share", "31.5", "28.3")),
        ("It has a precision of 80.0, a recall of 40.0 and an F1 of 60.0.", ("f1", "60.0", "53.3")),
        # The p-values are SciPy's.
        ("They differ, t(28) = 2.20, p = .013.", ("p", ".013", ".036")),
        ("They differ, F(2, 57) = 3.05, p < .05.", ("p", ".05", ".055")),
        ("They differ, χ²(1, N = 90) = 3.10, p = .03.", ("p", ".03", ".078")),
        ("They differ, F₂,₅₇ = 3.05, p < .05.", ("p", ".05", ".055")),
        ("They agree, r(40) = .25, p = .01.", ("p", ".01", ".110")),
        ("They differ, z = −1.50, d = 0.4, p = 0.013.", ("p", "0.013", "0.134")),
    ],
)
def test_a_sentence_that_does_not_follow(slips, sentence, expected):
    assert slips(SCORES + sentence) == [expected]


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Our method reaches 34.6 dB on Harbour at ×3.", "text"),
        ("Zoomer outperforms Sharpnet by 0.45 dB and 0.47 dB on Meadow at ×2 and ×3, respectively.", "gain"),
        ("Zoomer outperforms Sharpnet by 0.46 dB on Meadow at ×2.", "gain"),
        ("Ours is about 0.5 dB better than Sharpnet on Meadow.", "gain"),
        ("Ours surpasses Widenet by more than 1 dB on Meadow.", "gain"),
        ("Soaking improves the yield by 4.6%, from 71.2 to 74.5.", "gain"),
        ("Only 1 of 8 (12%) sprouted, and 1 of 8 (13%) rotted.", "share"),
        ("They differ, t(28) = 2.20, p = .04.", "p"),
        ("By a one-tailed test they differ, t(28) = 2.20, p = .018.", "p"),
        ("They differ, F(1,120) = 30.1, p = .000.", "p"),
        ("Without its last layer, our method reaches 34.41 dB on Harbour at ×3.", None),
        ("Trained on more pictures, Zoomer reaches 34.71 dB on Harbour ×3.", None),
        ("Our method reaches 34.41 dB on a set of our own.", None),
        ("Our method is 0.9 dB better than Farnet on Harbour.", None),
        ("Zoomer outperforms Sharpnet by 0.29 dB on average.", None),
        ("Bicubic 27.11/0.7702 Sharpnet 30.11/0.8402 Ours 30.41/0.8433", None),
        ("With Bonferroni's correction, t(28) = 2.20, p = .108.", None),
    ],
)
def test_a_sound_sentence_passes_and_one_about_something_else_is_left_alone(relations, sentence, kind):
    own = [one for one in relations(SCORES + sentence) if one.kind not in ("best", "second", "outlier")]
    assert all(one.holds for one in own)
    assert kind is None or {one.kind for one in own} == {kind}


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
def test_odd_tables_are_no_fault_and_each_formula_names_all_its_numbers(relations, seed):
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


def test_a_self_ensemble_that_is_left_unmarked_is_no_rival(slips):
    extra = "| Zoomer+ | ×3 | 694K | 34.68/0.9295 | 30.60/0.8466 | 28.85/0.8650 |\n"
    text = SCORES.rstrip() + "\n" + extra
    assert slips(text) == []
    assert slips(text.replace("29.98", "30.52")) == [("best", "30.48", "30.52")]


def test_a_gain_is_held_against_the_one_of_our_methods_that_is_named(slips):
    extra = "| Zoomer+ (ours) | ×3 | 694K | 34.68/0.9295 | 30.60/0.8466 | 28.85/0.8650 |\n\n"
    sentence = "Our Zoomer outperforms Sharpnet by 0.38 dB on Harbour at ×3."
    assert slips(SCORES.rstrip() + "\n" + extra + sentence) == [("gain", "0.38", "0.25")]


PERCEPTUAL = [
    ["Method", "PSNR", "SSIM", "LPIPS", "NIQE", "FLOPs"],
    ["Bicubic", "26.69", "0.7001", "0.4412", "7.621", "-"],
    ["Grain", "23.12", "0.6512", "0.2954", "5.012", "2.6T"],
    ["Blind", "24.75", "**0.7401**", "0.2656", "5.652", "410G"],
    ["Real", "24.33", "0.7360", "0.2709", "5.829", "95G"],
    ["Ours", "**24.81**", "0.7344", "**0.2521**", "**4.988**", "**14G**"],
]


def test_an_unmarked_bicubic_is_no_rival_and_a_tera_is_more_than_a_giga(slips):
    text = table(PERCEPTUAL, "The best is bold.")
    assert slips(text) == []
    assert slips(text.replace("5.012", "4.012")) == [("best", "4.988", "4.012")]


def test_two_styles_that_always_come_together_are_one_mark(relations):
    text = re.sub(r"\*\*[\d.]+\*\*", r'<span style="color:red">\g<0></span>', SCORES)
    assert Counter(one.kind for one in relations(text) if one.kind != "outlier") == {"best": 12, "second": 12}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Compared with Deepnet, the gain of Zoomer on Meadow at ×2 is 1.97 dB.", [("gain", "1.97", "1.79")]),
        ("Zoomer improves on Sharpnet by 0.35 dB on Harbour (×3).", [("gain", "0.35", "0.25")]),
        ("Zoomer is 1.25 dB better than Sharpnet on Harbour at ×3.", [("gain", "1.25", "0.25")]),
        ("Zoomer leads Sharpnet by 0.35 dB on Harbour ×3.", [("gain", "0.35", "0.25")]),
        ("Compared to Sharpnet, Zoomer gains 0.54 dB on Meadow ×2.", [("gain", "0.54", "0.45")]),
        ("On Harbour ×3, Zoomer is 0.25 dB better than Sharpnet, and 0.08 dB lower than Hugenet.", []),
        ("Zoomer improves on Harbour by 0.25 dB and on Meadow by 0.47 dB at ×3.", []),
        ("At ×4, Zoomer is 0.31 dB better than Sharpnet on Harbour.", []),
        ("Under the second degradation, Zoomer outperforms Sharpnet by 0.41 dB on Harbour ×3.", []),
        ('For the image "boat" from Harbour ×3, Zoomer is 0.92 dB higher than Sharpnet.', []),
        ("Our large model outperforms Sharpnet by 0.57 dB on Harbour ×3.", []),
        ("Zoomer surpasses Sharpnet on Harbour at ×3 by 0.1 dB~0.3 dB, clip by clip.", []),
    ],
)
def test_a_gain_in_decibels_whatever_else_the_rows_say_of_a_method(slips, sentence, expected):
    venues = re.sub(r"\| (\w)([^|]*\| ×\d \|)", r"| \1\2 Conf\1 |", SCORES)
    assert slips(venues.replace("Scale |", "Scale | Venue |").replace("|---|", "|---|---|", 1) + sentence) == expected


def test_a_moved_point_shows_in_a_wide_column(slips):
    rows = [["Net", "Maps", "Bills"], ["A", "31.25", "70.41"], ["B", "86.02", "68.90"], ["C", "5.518", "71.22"]]
    rows += [["D", "44.70", "69.35"], ["E", "72.16", "72.08"]]
    assert [slip[:2] for slip in slips(table(rows))] == [("outlier", "5.518")]
    assert slips(table(rows).replace("5.518", "15.18")) == []


def test_whole_percentages_are_no_counts_and_a_total_is_no_outlier(slips):
    rows = [["Farm", "Sold (%)", "Kept (%)", "Lost (%)", "Crates"]]
    shares = [(0, 100, 0), (0, 0, 100), (0, 0, 100), (0, 100, 0), (100, 0, 0), (0, 0, 100), (0, 100, 0), (0, 0, 100)]
    crates = [2, 6, 11, 3, 204, 71, 9, 75]
    rows += [[f"Farm {chr(65 + at)}", *map(str, share), str(crates[at])] for at, share in enumerate(shares)]
    rows.append(["Valley total", "53.5", "3.7", "42.8", "381"])
    assert slips(table(rows, "Where the crates went.")) == []
    assert slips(SCORES.replace("29.74", "2.974").replace("Deepnet", "Total")) == []
