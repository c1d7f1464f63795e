import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upscale_audit.papers.reading.numbers import numbers_in, parse_figure, tokens_in


def spellings(text):
    return " | ".join(number.spelling.replace("−", "-") for number in numbers_in(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A\t- 1.5\nB\t− 2.5 ± 0.1\nC\t-\t3.5", "-1.5 | -2.5 ± 0.1 | 3.5"),
        ("It was − 0.4 (95% CI − 0.5 to − 0.3), with r = - 0.2.", "-0.4 | 95% | -0.5 | -0.3 | -0.2"),
        ("Ours - 31.5 dB, with n − 1 folds and 7 - 9 days.", "31.5 dB | 1 | 7 | 9"),
        ("- 1.5 times as many left", "1.5"),
        ("From -0.5--0.3, −0.5–−0.3, 0.2 – −0.1, but pages 3--4.", "-0.5 | -0.3 | -0.5 | -0.3 | 0.2 | -0.1 | 3 | 4"),
        ("↓1.5\t↑2.5\t31.2 (↓ 0.4)\t▼3%", "-1.5 | 2.5 | 31.2 | -0.4 | -3%"),
        ("It has LPIPS↓ 0.12, FID↓14.1 and (x * k)↓4.", "0.12 | 14.1 | 4"),
        ("It was 33·6% (30·1–37·2; p<0·001), or 1·5×10⁻³.", "33.6% | 30.1 | 37.2 | <0.001 | 1.5×10⁻³"),
        ("A rate of 2·10⁻⁴ and 3·3·64 weights.", "2·10⁻⁴ | 3 | 3 | 64"),
        ("Of 12 450 images, 1 000 000 blocks and 12'450 rows.", "12,450 | 1,000,000 | 12,450"),
        ("Ticks 0 100 200, widths 128 256 512.", "0 | 100 | 200 | 128 | 256 | 512"),
        ("On day 7 120 left, in 2019 450, and Net-50 224.", "7 | 120 | 2019 | 450 | 50 | 224"),
        ("So F(1,234) = 5.2, F(2, 1,234) = 3.1 and t(1,234) = 2.0.", "1 | 234 | 5.2 | 2 | 1,234 | 3.1 | 1,234 | 2.0"),
        ("In [16,235] or (0,1), at 1,2,3 and [1,000].", "16 | 235 | 0 | 1 | 1 | 2 | 3 | 1,000"),
        ("It is \U0001d7d1\U0001d7cf.\U0001d7d3 after 10⁴ steps.", "31.5 | 10⁴"),
        ("They differ by less than 1e-4, and it is over 90% right.", "< 1e-4 | > 90%"),
        ("At least 3 runs, no more than 5 ms, and 7 or fewer.", "≥ 3 | ≤ 5 ms | ≤ 7"),
        ("It stays within 0.1 dB, and r < − 0.25.", "≤ 0.1 dB | < -0.25"),
        ("Averaged over 10 runs under 3 settings, on over 500 scans.", "10 | 3 | > 500"),
        ("Its 31.2 dB is higher than 30.9 dB, a gain of up to 0.30 dB.", "31.2 dB | 30.9 dB | 0.30 dB"),
        ("About 1,200 people, ~40 ms, nearly 57% and 30 ~ 40 days.", "about 1,200 | about 40 ms | 57% | 30 | 40"),
        ("With chance at least 1 − p, and t(9) 5 104.2.", "1 | 9 | 5 | 104.2"),
        ("A rate of 1e⁻⁴ gives 31.5_0.3.", "1e-4 | 31.5 | 0.3"),
        ("Moreover 0.5 is kept.", "0.5"),
        ("715K\t1.6 M\t900 ms\t1.2 GB", "715K | 1.6 M | 900 ms | 1.2 GB"),
    ],
)
def test_numbers_are_read_as_a_person_reads_them(text, expected):
    assert spellings(text) == expected
    assert not any(number.doubt for number in numbers_in(text))


@pytest.mark.parametrize(
    ("text", "expected", "mended"),
    [
        ("A\t(1.5)\n", "1.5", "-1.5"),
        ("A\t1.5↓\n", "1.5", "-1.5"),
        ("A\t33,6\n", "33.6", "33.6"),
        ("A\t1.234,5\n", "1,234.5", "1234.5"),
        ("A\t1,234\t0,5\n", "1,234 | 0.5", "1.234"),
        ("The share was 33,6 %.", "33.6 %", "33.6%"),
        ("The share was 33,6 in all.", "33 | 6", "33.6"),
        ("The widths are 128 256 in turn.", "128,256", "128 256"),
        ("It holds 2¹⁶ values.", "2", "65,536"),
        ("We tested over 500 scans.", "500", "> 500"),
        ("They never differ by more than 0.01.", "≤ 0.01", "> 0.01"),
    ],
)
def test_an_ambiguous_number_says_so_and_the_ledger_may_choose(text, expected, mended):
    first = numbers_in(text)[0]
    assert spellings(text) == expected
    assert first.doubt
    assert first.agrees(parse_figure(mended))


@pytest.mark.parametrize(
    ("text", "same", "other"),
    [
        ("about 1,200", ["1,200", "about 1,200", "1.2e3", "1.20e3"], ["1e3", "1200.0", "> 1,200"]),
        ("just 1,200", ["1 200"], ["1.2e3", "about 1,200"]),
        ("1.2 seconds", ["1.2 s", "1.2 sec"], ["1.2 ms", "1.2 images"]),
        ("5 pp", ["5 pp", "5"], ["5%"]),
        ("is over 90%", ["> 90%", "90%"], ["< 90%", "≥ 90%", "> 90 ms"]),
        ("was − 0.3", ["-0.3"], ["0.3"]),
    ],
)
def test_which_spellings_of_a_ledger_match(text, same, other):
    (number,) = numbers_in(text)
    assert [one for one in same + other if number.agrees(parse_figure(one))] == same


def test_a_number_s_place_holds_its_sign_and_its_hedge_lies_just_before():
    text = "It is no less than − 1.5, or so. A fall of ↓2."
    first, second = numbers_in("It is r = − 1.5, and less than 2.", 100)
    assert (first.start, first.end, second.hedge) == (110, 115, "less than ")
    assert [text[number.start : number.end] for number in numbers_in(text)] == ["− 1.5", "↓2"]


PIECES = [*"0123456789 ,.·-−–↓()[]±%<~'\t\nx²e^", "000", "10", " over ", "about ", "F(", " or more", "9" * 49]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_tokens_never_overlap_and_each_spelling_matches_its_number(text):
    position = 0
    for token in tokens_in(text):
        assert position <= token.start < token.end <= len(text)
        position = token.end
    for number in numbers_in(text):
        assert number.agrees(parse_figure(number.spelling))
