"""The ledger's arithmetic, in one process: what it decides, against brute force, and what it refuses."""

import json
import random
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import product

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import Ledger, load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.schema import Claim

TABLE = """
| Model | A     | B    | Total |
|-------|------:|-----:|------:|
| old   | 10.0  | 20.0 | 30.1  |
| new   | 11.0  | 19.0 | 30.0  |
| odd   | 9.0   | –    | 12.0  |
"""


def outcome(expression, statement="x", keys=None, **printed):
    claim = Claim(id="c", section="1", statement=statement, printed=printed, **keys or {})
    check = Check(Ledger({"c": claim}, {}, [], {}), CheckResult(test="", claim="c", evidence="figures"))
    check.arithmetic(expression)
    return judge(check.result).outcome


@pytest.mark.parametrize(
    ("expression", "figures", "expected"),
    [
        ("c == 100 * a / b", "683;1,200;56.9%", "holds"),
        ("c == 100 * a / b", "683;1,200;57", "holds"),
        ("c == 100 * a / b", "683;1,200;41.3", "fails"),
        ("c == 100 * a / b", "7;20;36.0", "inconclusive"),
        ("a == c * b / 100", "7;20;36.0", "inconclusive"),
        ("a + b + c == 100", "33%;33%;33%", "holds"),
        ("a + b + c == 100", "33;33;33", "inconclusive"),
        ("a + b + c == 100", "33%;33%;32%", "fails"),
        ("c == a − b", "32.6 dB;30.4 dB;2", "holds"),
        ("c == mean(a, b)", "11;14;12", "holds"),
        ("100 * a / b == 56.9", "683;1,200", "inconclusive"),
        ("a - b == 0.4", "33.66;33.23", "inconclusive"),
        ("a < 0.05", "0.054", "fails"),
        ("a < b < c", "1.1;1.0;1.0", "fails"),  # Each pair can hold, but not with one value of b.
        ("a < b < c", "1.0;1.0;1.0", "holds"),
        ("c == a / (a + b)", "1.0;1.0;0.54", "fails"),  # Intervals alone would let it pass.
        ("a == b / c", "< 0.001;1.0;2000", "holds"),
        ("a >= 0.001", "< 0.001", "fails"),
        ("a == b / c", "1.0;1.0;0.0", "inconclusive"),
        ("a.spread**2 == b", "1.2 ± 0.3;0.09", "holds"),
        ("a == b", "1.2 ± 0.3;1.4", "fails"),
        ("possible(a / 100, b)", "101%;100", "fails"),
        ("whole(a * b / 100)", "57;37", "inconclusive"),
    ],
)
def test_what_an_expression_decides(expression, figures, expected):
    assert outcome(expression, **dict(zip("abc", figures.split(";"), strict=False))) == expected


def test_the_ledger_settles_which_whole_numbers_are_counts():
    counts, shares = {"a": "7", "b": "20", "c": "36.0"}, dict.fromkeys("abc", "33")
    assert outcome("c == 100 * a / b", "{a} of {b}", **counts) == "fails"
    assert outcome("c == 100 * a / b", keys={"counts": ["*"]}, **counts) == "fails"
    assert outcome("c == 100 * a / b", "about {a} of {b}", **counts) == "holds"
    assert outcome("a + b + c == 100", "{a}%, {b}% and {c}%", **shares) == "holds"
    assert outcome("a + b + c == 100", keys={"rounded": ["*"]}, **shares) == "holds"
    assert outcome("a + b + c == 100", keys={"counts": ["*"]}, **shares) == "fails"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("cell('old', 'Total') == sum(row('old'))", "holds"),
        ("cell('new', 'Total') == 2 * mean(row('new'))", "holds"),
        ("cell('*', 'Total') == sum(row('*'))", "inconclusive"),
        ("cell('odd', 'Total') == sum(row('odd', but='B'))", "fails"),
        ("cell('new', 'A') > max(column('A'))", "holds"),
        ("'new/A' == max(column('A'))", "holds"),
        ("cell('new', '*') == max(column('*'))", "fails"),
        ("increasing(row('*'))", "holds"),
        ("decreasing(column('A', but=['old']))", "holds"),
        ("decreasing(column('A', of='c'))", "fails"),
    ],
)
def test_cells_rows_and_columns(expression, expected):
    assert outcome(expression, keys={"table": TABLE}) == expected


@pytest.mark.parametrize("items", [1, 7, 16, 40, 83])
def test_possible_scores_against_every_count(items):
    ways = product(range(2 * items + 1), (ROUND_HALF_UP, ROUND_HALF_DOWN))
    printable = {str((Decimal(right) / items).quantize(Decimal("0.01"), way)) for right, way in ways}
    for hundredths in range(200):
        score = f"{hundredths / 100:.2f}"
        test = "possible" if hundredths <= 100 else "possible_mean"
        assert outcome(f"{test}(a, n)", a=score, n=str(items)) == ("holds" if score in printable else "fails"), score


@pytest.mark.parametrize(
    "formula", ["a + b", "a - b", "a * b", "a / b", "a / (abs(a) + abs(b))", "max(a, b) - a", "a**2 * b", "min(a, -b)"]
)
def test_formulas_against_a_grid_of_true_values(formula):
    """Each formula is continuous, and has its extremes at the corners of the roundings."""
    rng = random.Random(formula)
    for _ in range(8):
        tenths = [rng.choice([-1, 1]) * rng.randint(1, 30) for _ in "ab"]
        grids = [[Fraction(tenth * 10 + step, 100) for step in range(-5, 6)] for tenth in tenths]
        values = [100 * eval(formula, {"a": a, "b": b}) for a, b in product(*grids)]
        low, high = min(values), max(values)
        for hundredths in {round(end) + step for end in (low, high) for step in (-1, 0, 1)}:
            reached = low - Fraction(1, 2) <= hundredths <= high + Fraction(1, 2)
            printed = {"a": f"{tenths[0] / 10}", "b": f"{tenths[1] / 10}", "c": f"{hundredths / 100:.2f}"}
            assert outcome(f"c == {formula}", **printed) == ("holds" if reached else "fails"), printed


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("shar == 1", "no printed figure 'shar' for c. Did you mean share?"),
        ("share = 1", "compare with =="),
        ("share == 57%", "without its % sign"),
        ("share == 1,200", "without commas"),
        ("share + 1", "must be one test"),
        ("share != 1", "must be one test"),
        ("1 == 1", "reads no printed figure"),
        ("share ==", "cannot be read"),
        ("share == other.claim", "'ID/NAME'"),
        ("share == 'd/x'", "no figure or claim matches"),
        ("share == row('old')", "is several figures"),
        ("share == cell('olde', 'A')", "no row 'olde'; the nearest are 'old'"),
        ("share == cell('odd', 'B')", "holds no figure"),
        ("share == sum(row('old', but='C'))", "no column 'C'"),
        ("possible(share, 40)", "share / 100 for a percentage"),
        ("possible(share / 100, share)", "exact count"),
        ("share == __import__('os').getcwd()", "is not allowed"),
        ("share == True", "not a number"),
        ("share == 9**9**9", "a power must be"),
        ("share == (9**9)**9", "a power of a power"),
        ("share == 1e999", "an exponent beyond"),
        pytest.param("share == " + "-" * 900 + "1", "nested over", id="signs"),
        pytest.param("share == " + "(" * 400 + "1" + ")" * 400, "too many nested", id="brackets"),
        pytest.param("share == " + "1 + " * 9000 + "1", "characters long", id="length"),
    ],
)
def test_a_mistake_names_the_file_the_claim_and_the_cause(tmp_path, expression, cause):
    claim = f'id = "c"\nsection = "1"\nstatement = "x"\nprinted = {{ share = "56.9" }}\ntable = """{TABLE}"""'
    ledger = f'[source]\ntitle = "t"\n[[claim]]\n{claim}\narithmetic = [{json.dumps(expression)}]'
    (tmp_path / "paper.toml").write_text(ledger, "utf-8")
    with pytest.raises(InputError, match=r"paper\.toml: claim c: arithmetic: ") as error:
        load_ledger(tmp_path)
    assert cause in str(error.value)
