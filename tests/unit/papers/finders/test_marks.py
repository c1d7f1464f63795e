"""Cells that are marked as best or second best."""

import random
import re
from collections import Counter

import pytest

from tests.unit.papers.finders.support import SCORES, asides, findings, relations, table
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.reading.grids import grids_of


def test_a_finding_reads_as_a_reviewer_would_write_it():
    (slip,) = [one for one in relations(SCORES.replace("29.98", "30.52")) if not one.holds]
    assert slip.text == (
        "Table 1, Orchard PSNR: the bold 30.48 of Zoomer (ours) ×3 is marked best, "
        "but is below the 30.52 of Widenet ×3."
    )


@pytest.mark.parametrize("seed", range(20))
def test_right_marks_pass_whatever_the_direction_and_the_grouping(seed):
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
def test_a_bold_row_claims_the_best_only_if_the_caption_says_so(caption, expected):
    assert findings(table(ROWS, caption)) == expected


def test_a_row_that_is_there_for_reference_is_no_rival():
    rows = [*ROWS[:2], ROWS[3], ["With labels", "75.0", "79.0", "70.2", "64.4"]]
    assert findings(table(rows, "The best is bold.")) == []


def test_short_blocks_are_not_explained_away_as_pairs():
    rows = [["Scale", "Method", "Harbour", "Orchard", "Meadow"]]
    for scale, tens in (("×2", 3), ("×4", 2)):
        rows += [[scale, name, *(f"{tens}{at}.{own}0" for at in range(3))] for name, own in (("Plain", 1), ("Deep", 4))]
        rows.append([scale, "Ours", *(f"**{tens}{at}.60**" for at in range(3))])
    assert findings(table(rows, "The best is bold.").replace("31.40", "31.70")) == [("best", "31.60", "31.70")]


def test_a_bold_row_that_nearly_always_wins_claims_the_best_unasked():
    rows = [
        ["", *"ABCDEFGHI"],
        *([name, *(f"{at}{own}.5" for at in range(1, 10))] for name, own in (("Old", 1), ("New", 3))),
    ]
    rows.append(["Ours", *(f"**{at}4.5**" for at in range(1, 10))])
    assert findings(table(rows).replace("53.5", "54.7")) == [("best", "54.5", "54.7")]


def test_a_self_ensemble_that_is_left_unmarked_is_no_rival():
    extra = "| Zoomer+ | ×3 | 694K | 34.68/0.9295 | 30.60/0.8466 | 28.85/0.8650 |\n"
    text = SCORES.rstrip() + "\n" + extra
    assert findings(text) == []
    assert findings(text.replace("29.98", "30.52")) == [("best", "30.48", "30.52")]


PERCEPTUAL = [
    ["Method", "PSNR", "SSIM", "LPIPS", "NIQE", "FLOPs"],
    ["Bicubic", "26.69", "0.7001", "0.4412", "7.621", "-"],
    ["Grain", "23.12", "0.6512", "0.2954", "5.012", "2.6T"],
    ["Blind", "24.75", "**0.7401**", "0.2656", "5.652", "410G"],
    ["Real", "24.33", "0.7360", "0.2709", "5.829", "95G"],
    ["Ours", "**24.81**", "0.7344", "**0.2521**", "**4.988**", "**14G**"],
]


def test_an_unmarked_bicubic_is_no_rival_and_a_tera_is_more_than_a_giga():
    text = table(PERCEPTUAL, "The best is bold.")
    assert findings(text) == []
    assert findings(text.replace("5.012", "4.012")) == [("best", "4.988", "4.012")]


def test_two_styles_that_always_come_together_are_one_mark():
    text = re.sub(r"\*\*[\d.]+\*\*", r'<span style="color:red">\g<0></span>', SCORES)
    assert Counter(one.kind for one in relations(text) if one.kind != "outlier") == {"best": 12, "second": 12}


BEST = "The best is bold."
RANKED = [
    "Method|Maps|Bills|Notes|Forms",
    "Ash|61.2|70.4|55.1|48.0",
    "Box|63.5|72.9|57.7|50.2",
    "Fig|66.0|80.9|59.3|52.5",
    "Oak|**71.8**|**80.2**|**66.4**|**60.1**",
]
BEATEN = [("best", "80.2", "80.9")]


def edited(rows, caption=BEST, **changes):
    """Write the table with other rows in place of those whose first cell is a key. A new key adds a row."""
    by_name = {row.split("|")[0]: row for row in rows} | changes
    return table([row for row in by_name.values() if row], caption)


@pytest.mark.parametrize("name", ["Oracle", "Supervised", "Oak+", "Oak [3] (self-ensemble)", "Oak* [12]"])
def test_a_reference_that_beats_a_mark_is_named_and_is_no_rival(name):
    text = edited(RANKED, Fig=f"{name}|66.0|80.9|59.3|52.5")
    assert findings(text) == []
    (aside,) = asides(text)
    assert aside.startswith("Table 1: left out of the ranking") and name in aside


def test_a_reference_competes_if_it_is_marked():
    text = edited(RANKED, Fig="Oracle|**76.0**|80.9|59.3|52.5", Oak="Oak|71.8|**80.2**|**66.4**|**60.1**")
    assert (findings(text), asides(text)) == (BEATEN, [])


def test_a_row_of_differences_is_no_rival_but_a_diffusion_model_is():
    assert findings(edited(RANKED, Fig="Gain|66.0|80.9|59.3|52.5")) == []
    assert findings(edited(RANKED, Fig="DiffNet|66.0|80.9|59.3|52.5")) == BEATEN


def test_an_unmarked_rival_that_beats_several_marks_is_named():
    text = edited(RANKED, Fig="Fig|73.0|80.9|59.3|52.5")
    assert findings(text) == []
    assert asides(text) == ["Table 1: left out of the ranking, as never marked but ahead of a marked cell: Fig."]


def wide(columns, **wins):
    """Write a table in which Oak is bold throughout, and each named rival beats it in the given columns."""
    rows = [["Method", *(f"Set{at}" for at in range(columns))]]
    for name, score in (("Ash", 1), ("Box", 2), ("Fig", 3)):
        rows.append([name, *(f"{at + 1}{9 if at in wins.get(name, ()) else score}.5" for at in range(columns))])
    return [*rows, ["Oak", *(f"**{at + 1}5.5**" for at in range(columns))]]


def test_an_unmarked_rival_that_seldom_wins_is_a_rival():
    assert findings(table(wide(9, Fig=[0, 1]), BEST)) == [("best", "15.5", "19.5"), ("best", "25.5", "29.5")]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Bold marks the best of the label-free methods; Fig is trained on labels.", []),
        ("The best, excluding large ones, is bold.", []),
        ("The best of all the methods is bold.", BEATEN),
        ("Results for label-free methods. The best is bold.", BEATEN),
    ],
)
def test_a_caption_may_limit_who_competes(caption, expected):
    text = table(RANKED, caption)
    assert (findings(text), len(asides(text))) == (expected, 0 if expected else 1)


@pytest.mark.parametrize(("caption", "expected"), [("Scores.", 1), ("Bold marks the default.", 0)])
def test_a_caption_may_give_bold_another_meaning(caption, expected):
    assert len(findings(table(wide(9, Fig=[0]), caption))) == expected


def test_a_style_on_most_cells_is_no_mark():
    rows = [RANKED[0], "Ash|61.2|80.9|55.1|48.0", *(re.sub(r"[\d.]+", r"**\g<0>**", row) for row in RANKED[2:3])]
    assert relations(table([*rows, RANKED[4]], BEST), "best") == []


def test_marks_that_no_caption_explains_must_mostly_hold():
    scattered = {"Box": "Box|**73.5**|72.9|57.7|50.2", "Oak": "Oak|71.8|**80.2**|**66.4**|**60.1**"}
    assert findings(edited(RANKED, **scattered)) == BEATEN
    assert findings(edited(RANKED, "Scores.", **scattered)) == []
    rows = wide(6, Fig=[0])
    assert findings(table(rows)) == []
    rows[1][6], rows[4][6] = "**69.5**", "65.5"
    assert findings(table(rows)) == [("best", "15.5", "19.5")]


def test_marks_that_mostly_fail_mean_something_else():
    assert findings(table(wide(4, Ash=[0], Box=[1], Fig=[2]), BEST)) == []


def test_a_mark_far_down_its_column_means_something_else_unless_a_caption_explains_it():
    rows = wide(9, Ash=[0], Box=[0], Fig=[0])
    rows[0][1] = "Set0↑"
    assert findings(table(rows)) == [("best", "15.5", "19.5")]
    rows.append(["Yew", "18.0", *rows[1][2:]])
    assert findings(table(rows)) == []
    assert findings(table(rows, BEST)) == [("best", "15.5", "19.5")]


@pytest.mark.parametrize(
    ("heading", "marked", "expected"),
    [
        ("Bills", "60.0", []),
        ("Bills↑", "60.0", [("best", "60.0", "80.9")]),
        ("Accuracy", "60.0", [("best", "60.0", "80.9")]),
        ("Bills", "90.0", []),
        ("RMSE", "90.0", [("best", "90.0", "70.4")]),
        ("Error", "90.0", [("best", "90.0", "70.4")]),
        ("Printing error", "90.0", []),
        ("SROCC", "60.0", [("best", "60.0", "80.9")]),
        ("BRISQUE", "90.0", [("best", "90.0", "70.4")]),
    ],
)
def test_a_label_states_the_direction_and_otherwise_the_mark_does(heading, marked, expected):
    assert findings(table(RANKED, BEST).replace("Bills", heading).replace("80.2", marked)) == expected


@pytest.mark.parametrize(("title", "expected"), [("PSNR on four sets", BEATEN), ("PSNR and size", [])])
def test_a_caption_with_one_metric_states_the_direction(title, expected):
    assert findings(edited(RANKED, f"{title}. {BEST}", Ash="", Box="")) == expected


def test_a_column_that_is_best_at_the_other_end_is_not_of_the_captions_metric():
    assert findings(table(RANKED, f"PSNR on three sets. {BEST}").replace("80.2", "60.0")) == []


MOVED = [
    "Method|Harbour|Orchard|Meadow",
    "Ash|**27.15**|25.41|23.62",
    "Box|27.93|25.88|23.97",
    "Fig|28.26|26.02|24.13",
    "Oak|28.71|**26.57**|**24.49**",
]
WORST = [("best", "27.15", "28.71")]


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (r"2([78]\.)", r"9\1", "its values are of another size"),
        (r"(2[78]\.\d)\d", r"\1", "it has other decimals"),
        ("28.26", "28.96", "it puts the methods in another order"),
        ("Orchard . Meadow", "PSNR | SNR", "the neighbours name metrics of their own"),
        ("Meadow", "PSNR", "one neighbour is too few"),
        (r"\| (Box|Fig).*\n", "", "two methods are too few"),
    ],
)
def test_like_columns_show_that_a_mark_is_on_the_worst_cell(old, new, why):
    text = table(MOVED, BEST)
    assert findings(text) == WORST
    assert findings(re.sub(old, new, text)) == [], why


def test_a_captions_metric_and_one_like_column_show_the_direction():
    rows = [row.rpartition("|")[0] for row in MOVED]
    assert findings(table(rows, f"PSNR on two sets. {BEST}")) == WORST


def test_marks_on_the_first_and_last_rows_do_not_make_two_sets_of_rows():
    rows = [*MOVED[:4], "Elm|28.31|26.11|24.22", "Yew|28.44|26.25|24.30", MOVED[4]]
    assert findings(table(rows, BEST)) == WORST


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Best in bold, second underlined.", ("best", "83.3", "85.1")),
        ("Underlined and bold mark the best and the second best.", ("best", "89.9", "91.2")),
    ],
)
def test_the_caption_tells_which_column_has_its_marks_swapped(caption, expected):
    rows = [
        "Method|Wheat|Rye",
        "Ash|85.0|80.2",
        "Box|88.4|82.0",
        "Fig|<u>89.9</u>|**83.3**",
        "Oak|**91.2**|<u>85.1</u>",
    ]
    assert findings(table(rows, f"Accuracy. {caption}")) == [expected]


def test_a_caption_may_name_the_second_best_first():
    text = SCORES.replace("29.98", "30.52").replace("The best is bold, and the second best is underlined.", "{}")
    assert findings(text.format("The second best is underlined, and the best is bold.")) == [("best", "30.48", "30.52")]


def test_cells_along_a_row_compete_only_in_one_dimension():
    rows = ["Set|Ash|Box|Oak", *(f"Set{at}|{at}4.5 s|{at}7.5 s|**{at}1.5 s**" for at in range(1, 5))]
    text = table(rows, BEST)
    assert findings(text.replace("27.5 s", "27.5 ms")) == [("best", "21.5", "27.5")]
    assert findings(text.replace("27.5 s", "17.5 px")) == []


def test_cells_down_a_column_compete_only_in_one_dimension():
    text = re.sub(r"(7[02]|80)\.\d", r"\g<0> fps", table(RANKED, BEST))
    assert findings(text) == BEATEN
    assert findings(text.replace("80.9 fps", "80.9 px")) == []


def latex_relations(read, columns, body, caption):
    table = (
        rf"\begin{{table}}\caption{{{caption}}}\begin{{tabular}}{{l{'c' * columns}}}{body}\end{{tabular}}\end{{table}}"
    )
    paper = read("paper.tex", rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    return find_relations(paper, grids_of(paper))


def test_metrics_that_share_a_subheading_may_differ_in_direction(read):
    body = r""" & \multicolumn{2}{c}{Rise} & \multicolumn{2}{c}{Slump} & \multicolumn{2}{c}{Crack}\\
        Kiln & Oat & Rye & Oat & Rye & Oat & Rye\\ \hline
        Ash & 51.2 & 46.1 & 15.9 & 31.6 & 2.4 & 3.9\\
        Oak & \textbf{52.4} & \textbf{47.2} & \textbf{12.7} & \textbf{28.3} & \textbf{2.2} & \textbf{3.6}"""
    assert [one.holds for one in latex_relations(read, 6, body, BEST)] == [True] * 6


def red(text):
    return f'<span style="color:red">{text}</span>'


def test_a_third_style_marks_third_place():
    rows = [
        "Method|Maps|Bills|Notes",
        "Ash|61.2|70.4|55.1",
        "Box|62.0|71.5|**57.0**",
        "Elm|**63.5**|**72.9**|56.7",
        "Fig|<u>66.0</u>|<u>80.2</u>|<u>59.3</u>",
        f"Oak|{red(71.8)}|{red(80.2)}|{red(66.4)}",
    ]
    checked = relations(table(rows, "First, second and third are red, underlined and bold."), "best", "second")
    assert Counter((one.kind, one.holds) for one in checked) == {("best", True): 3, ("second", True): 3}


def test_where_the_best_few_are_marked_only_the_last_of_them_loses_its_place():
    second = "Fig|**68.5**|**72.9**|**62.7**|**55.2**"
    text = edited(RANKED, "The best two are bold.", Box="Box|63.5|80.9|57.7|50.2", Fig=second)
    (finding,) = [one for one in relations(text) if not one.holds]
    assert "the bold 72.9 of Fig is marked as one of the best, but is below the 80.9 of Box" in finding.text


def test_a_method_that_is_marked_in_another_block_is_a_rival():
    rows = [
        "Cloth|Method|Tone|Edge|Grain|Glow",
        "Silk|Ash|<u>43.4</u>|<u>52.1</u>|<u>64.4</u>|<u>77.1</u>",
        "Silk|Box|**45.6**|**54.8**|**66.7**|**79.2**",
        "Silk|Oak|42.3|50.3|63.1|75.0",
        "Felt|Ash|<u>37.7</u>|<u>48.3</u>|<u>59.1</u>|<u>70.4</u>",
        "Felt|Box|37.1|48.9|59.6|69.7",
        "Felt|Oak|**39.8**|**51.1**|**62.5**|**74.6**",
    ]
    text = table(rows, "Bold is best, and underlined is second best.")
    assert findings(text) == [("second", "48.3", "48.9"), ("second", "59.1", "59.6")]


def test_two_tables_side_by_side_do_not_compete():
    rows = ["Set|Ash|Box|Oak|Ash|Box|Oak"]
    rows += [f"Set{at}|{at}1.5|{at}2.5|**{at}3.5**|{at}4.5|**{at}6.5**|{at}5.5" for at in range(1, 5)]
    assert [one.holds for one in relations(table(rows, BEST), "best")] == [True] * 8


def test_each_baseline_may_compete_only_with_its_variant():
    rows = ["Method|PSNR|SSIM|Recall"]
    for at, name in enumerate(["Ash", "Box", "Oak"], 1):
        rows += [f"{name}|{at}1.5|{at}2.5|{at}3.5", f"New{name}|**{at}5.5**|**{at}6.5**|**{at}7.5**"]
    assert [one.holds for one in relations(table(rows, BEST), "best")] == [True] * 9
    assert asides(table(rows, BEST)) == []


def test_only_one_of_the_rules_may_separate_rivals(read):
    scores = [("A", 1), ("B", 3), ("C", 2), ("D", 7), ("E", 5), ("F", 8), ("G", 6)]
    cell = r"\textbf{{{}}}".format
    rows = [
        f"{name} & " + " & ".join((cell if name in "BF" else str)(f"{at}{score}.5") for at in "123")
        for name, score in scores
    ]
    ends = [r"\\ \hline " if name in "ABCE" else r"\\ " for name, _ in scores]
    body = r"Net & PSNR & SSIM & Recall\\ \hline " + "".join(map(str.__add__, rows, ends))
    checked = [one for one in latex_relations(read, 3, body, BEST) if one.kind == "best"]
    assert [(one.holds, len(one.numbers)) for one in checked] == [(True, 3)] * 3 + [(True, 4)] * 3


def test_a_mark_is_excused_by_a_grouping_that_is_nearly_as_good():
    kinds = ["Kind", "Old", "Old", "New", "New"]
    rows = [
        f"{kind}|{row}".replace("70.4", "81.4").replace("80.9", "75.9") for kind, row in zip(kinds, RANKED, strict=True)
    ]
    assert findings(table(rows, BEST)) == [("best", "80.2", "81.4")]
    assert findings(table([row.rpartition("|")[0] for row in rows], BEST)) == []


def test_in_a_large_table_a_grouping_needs_a_larger_lead():
    kinds = ["Kind", "Large", "Small", "Small", "Small"]
    rows = wide(24, Ash=[0])
    assert findings(table(rows, BEST)) == [("best", "15.5", "19.5")]
    assert findings(table([[kind, *row] for kind, row in zip(kinds, rows, strict=True)], BEST)) == []


def test_two_marks_in_each_column_show_that_the_rows_form_two_groups():
    rows = [
        "Kind|Method|PSNR|SSIM|Recall",
        "Old|Ash|**66.0**|**75.9**|**59.3**",
        "Old|Box|61.2|70.4|55.1",
        *(f"New|Net{at}|6{at}.5|7{at}.5|5{at}.5" for at in range(3)),
        "New|Oak|**71.8**|**80.2**|**66.4**",
    ]
    assert [len(one.numbers) for one in relations(table(rows, BEST), "best")] == [2] * 3 + [4] * 3
    del rows[2]  # Ash is now alone of its kind, and does not share first place with Oak.
    assert [len(one.numbers) for one in relations(table(rows, BEST), "best")] == [4] * 3
