"""Quoted cells, gains, percentages and p-values in the text."""

import pytest

from tests.unit.papers.finders.support import SCORES, findings, relations, table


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
        # The p-values are SciPy's.
        ("They differ, t(28) = 2.20, p = .013.", ("p", ".013", ".036")),
        ("They differ, F(2, 57) = 3.05, p < .05.", ("p", ".05", ".055")),
        ("They differ, χ²(1, N = 90) = 3.10, p = .03.", ("p", ".03", ".078")),
        ("They differ, F₂,₅₇ = 3.05, p < .05.", ("p", ".05", ".055")),
        ("They agree, r(40) = .25, p = .01.", ("p", ".01", ".110")),
        ("They differ, z = −1.50, d = 0.4, p = 0.013.", ("p", "0.013", "0.134")),
    ],
)
def test_a_sentence_that_does_not_follow(sentence, expected):
    assert findings(SCORES + sentence) == [expected]


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Our method reaches 34.6 dB on Harbour at ×3.", "text"),
        ("Zoomer outperforms Sharpnet by 0.45 dB and 0.47 dB on Meadow at ×2 and ×3, respectively.", "gain"),
        ("Zoomer outperforms Sharpnet by 0.46 dB on Meadow at ×2.", "gain"),
        ("Ours is about 0.5 dB better than Sharpnet on Meadow.", None),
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
def test_a_sound_sentence_passes_and_one_about_something_else_is_left_alone(sentence, kind):
    own = [one for one in relations(SCORES + sentence) if one.kind not in ("best", "second", "outlier")]
    assert all(one.holds for one in own)
    assert kind is None or {one.kind for one in own} == {kind}


def test_a_gain_is_held_against_the_one_of_our_methods_that_is_named():
    extra = "| Zoomer+ (ours) | ×3 | 694K | 34.68/0.9295 | 30.60/0.8466 | 28.85/0.8650 |\n\n"
    sentence = "Our Zoomer outperforms Sharpnet by 0.38 dB on Harbour at ×3."
    assert findings(SCORES.rstrip() + "\n" + extra + sentence) == [("gain", "0.38", "0.25")]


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
def test_a_gain_in_decibels(sentence, expected):
    assert findings(SCORES + sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("We achieve 34.95 dB on Harbour at ×3.", [("text", "34.95", "34.59")]),
        ("We achieve 36.15 dB on Harbour at ×3.", []),  # too far to be that cell
        ("We achieve 34.34 dB on Harbour at ×3.", []),  # another row's
        ("We achieve 34.5 dB on Harbour at ×3.", []),  # cut short
        ("We achieve 34.95% on Harbour at ×3, and 34.15% at night.", []),
        ("We achieve an SSIM of 0.91 on Harbour at ×3.", []),
        ("We achieve 34.95 to 35 on Harbour at ×3 in PSNR.", []),
        ("We achieve 34.952 dB on Harbour at ×3.", []),
        ("We achieve 34.95 dB on Harbour at ×3 without its last layer.", []),
        ("Figure 2: A boat. We achieve 34.95 dB on Harbour at ×3.", []),
        ("In Table 2, we achieve 34.95 dB on Harbour at ×3.", []),
        ("Sharpnet gets 32.17 dB on Meadow.", []),  # at which scale?
    ],
)
def test_a_quoted_cell(sentence, expected):
    assert findings(SCORES + sentence) == expected


SMALL = ["Method|Harbour|Meadow", "Sharp net|84.3|71.5", "Zoomer|86.1|74.9"]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Sharp Net gets 84.9 on Harbour.", [("text", "84.9", "84.3")]),
        ("Zoomer gets 86.7% on Harbour.", [("text", "86.7", "86.1")]),
        ("Zoomer is better, and gets 86.7 on Harbour.", [("text", "86.7", "86.1")]),
        ("Zoomer gets 88% on Harbour.", []),
        ("In Table 1, Zoomer gets 86.7 at night.", []),
        ("Zoomer is 2.3 points better than Sharp net on Harbour.", [("gain", "2.3", "1.8")]),
        ("Zoomer is 9.3 points better than Sharp net on Harbour.", []),
        ("Zoomer beats Sharp net on Harbour and Meadow by 1.8 and 4.3.", [("gain", "4.3", "3.4")]),
        ("Zoomer beats Sharp net on Harbour and Meadow by 2.6%.", []),
        ("Zoomer beats Sharp net on Harbour and Meadow by 2.6 on average.", []),
        ("Zoomer beats Sharp net on Harbour by 2.3 ± 0.4.", []),
        ("Zoomer beats Sharp net on Harbour by 2.3 s.", []),
        ("Zoomer is followed by 2.3 of Sharp net on Harbour over Sharp net.", []),
        ("Yield improves by 4.3, and cost falls from 71.2 to 74.5.", []),
        ("Yield improves by up to 40% (71.2 vs 104.5).", []),
        ("Yield improves by 4.3 at 71.2 degrees or 74.5 degrees.", []),
    ],
)
def test_a_sentence_about_a_small_table(sentence, expected):
    assert findings(table(SMALL) + sentence) == expected


def test_a_cell_in_another_unit_or_a_common_word_is_not_quoted():
    assert findings(table(SMALL).replace("86.1", "86.1 dB") + "Zoomer gets 86.7% on Harbour.") == []
    assert findings(table(SMALL).replace("Harbour", "All") + "Zoomer gets 86.7 in all weathers.") == []


def test_a_gain_that_may_mean_many_pairs_is_left_alone():
    assert findings(SCORES + "Zoomer beats Sharpnet on Harbour and Meadow by 0.33 dB.") == []


@pytest.mark.parametrize(
    "sentence",
    [
        "Recall rose, F(1, 30) = 7.90, p = .009 (p = .02).",
        "The peak lay in the insula (x = 42.5, y = −18.0, z = 2.5, p < .001).",
        "The peak lay in slice z = 2, p < .001.",
        "They agree, r(42) = .30, p = .054.",  # 42 is the sample's size.
        "They differ, F(2, 58) = 6.00, p = .01.",  # corrected for sphericity
    ],
)
def test_a_p_value_that_need_not_follow(sentence):
    assert findings(sentence) == []
