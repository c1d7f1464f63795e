"""The ledger's arithmetic, in one process: what it decides, against brute force, and what it refuses."""

import json
import random
import re
import tomllib
from decimal import ROUND_HALF_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import product

import pytest
import z3

from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import Ledger, load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.schema import Claim
from upscale_audit.claims.solver.queries import gathering

TABLE = """
| Model | A     | B    | Total |
|-------|------:|-----:|------:|
| old   | 10.0  | 20.0 | 30.1  |
| new   | 11.0  | 19.0 | 30.0  |
| odd   | 9.0   | –    | 12.0  |
"""


def result(expression, statement="x", keys=None, **printed):
    claim = Claim(id="c", section="1", statement=statement, printed=printed, **keys or {})
    check = Check(Ledger({"c": claim}, {}, [], {}), CheckResult(test="", claim="c", evidence="figures"))
    check.arithmetic(expression)
    return check.result


def outcome(*arguments, **options):
    return judge(result(*arguments, **options)).outcome


def lettered(figures):
    return dict(zip("abc", figures.split(";"), strict=False))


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
    assert outcome(expression, **lettered(figures)) == expected


def test_the_keys_settle_which_whole_numbers_are_counts():
    counts, shares = {"a": "7", "b": "20", "c": "36.0"}, dict.fromkeys("abc", "33")
    assert outcome("c == 100 * a / b", keys={"counts": ["*"]}, **counts) == "fails"
    assert outcome("c == 100 * a / b", keys={"counts": ["*"], "rounded": ["a"]}, **counts) == "holds"
    assert outcome("a + b + c == 100", keys={"rounded": ["*"]}, **shares) == "holds"
    assert outcome("a + b + c == 100", keys={"counts": ["*"]}, **shares) == "fails"


@pytest.mark.parametrize("statement", ["{a} of {b}", "about {a} of {b}", "over {b} images, {a} dB", "{a}% of {b}%"])
def test_no_wording_moves_a_verdict(statement):
    assert outcome("c == 100 * a / b", statement, a="7", b="20", c="36.0") == "inconclusive"
    assert outcome("possible_mean(c, b)", statement, a="7", b="20", c="3.47") == "fails"


@pytest.mark.parametrize("header", ["Men", "Men, n (%)", "Time (ms)"])
def test_nor_does_a_label(header):
    table = f"Group | {header}\nA | 10\nB | 31\nAll | 40"
    assert outcome("cell('All', '*') == sum(column('*'))", keys={"table": table}) == "inconclusive"


def test_the_line_that_the_message_gives_settles_it():
    printed = {"a": "7", "b": "20", "c": "36.0"}
    (finding,) = result("c == 100 * a / b", keys={"counts": ["b"]}, **printed).findings
    line = re.search(r"counts = \[.*?]", finding.text)[0]
    assert line == 'counts = ["b", "a"]' and outcome("c == 100 * a / b", keys=tomllib.loads(line), **printed) == "fails"


@pytest.mark.parametrize(
    ("expression", "figures", "expected"),
    [
        ("a == 100 * 1 / 8", "12%", "holds"),
        ("a == 100 * 1 / 8", "13%", "holds"),
        ("a + b == 100", "13%;88%", "holds"),
        ("a == b", "85%;86%", "fails"),
        ("a == b", "85;86", "fails"),
        ("a == b", "85%;85.5%", "holds"),
        ("a == b == 100 * 1 / 8", "12%;13%", "fails"),
        ("decreasing(a, b)", "0.1;0.2", "fails"),
        ("increasing(a, b)", "0.1;0.1", "holds"),
        ("a == max(a, b)", "31.22;31.23", "fails"),
        ("a == max(a, b)", "31.23;31.23", "holds"),
        ("a == mean(b, c)", "0.2;0.1;0.1", "fails"),
        ("a == mean(b, c)", "0.2;0.1;0.2", "holds"),
        ("a == b - c", "0.0;0.2;0.1", "holds"),
        ("a >= b", "1.2 s;1.3e3 ms", "fails"),
        ("a == b + c", "about 1,200;612;575", "holds"),
        ("a == b + c", "about 1,200;612;475", "fails"),
        ("a == 100 * b / c", "> 90%;187;200", "holds"),
        ("a == 100 * b / c", "> 90%;170;200", "fails"),
    ],
)
def test_boundaries_bounds_and_hedges(expression, figures, expected):
    assert outcome(expression, **lettered(figures)) == expected


@pytest.mark.parametrize(
    ("expression", "figures", "expected", "said"),
    [
        ("a == min(a, b, c)", "715K;1.6M;43M", "holds", "in K"),
        ("a == min(a, b, c)", "1.6M;715K;550K", "fails", "which is c"),
        ("a < b", "1.2 s;900 ms", "fails", "1,150 to 1,250"),
        ("a < b", "90 seconds;2 min", "holds", ""),
        ("a > b", "1.2 GB/s;900 MB/s", "holds", ""),
        ("a > b", "1.2 GFLOPs;900 MFLOPs", "holds", ""),
        ("a == b / c", "2.0×;1.2 s;600 ms", "holds", ""),
        ("a == b + c", "1.200 GB;700 MB;500 MB", "holds", "1000 bytes"),
        ("a == b + c", "1.172 GB;700 MB;500 MB", "holds", "1024 bytes"),
        ("a == b + c", "1.186 GB;700 MB;500 MB", "fails", ""),
        ("a.spread < b", "1.2 ± 0.3 s;100 ms", "fails", ""),
        ("a == b + c", "1,187 patients;612 women;576 men", "inconclusive", "counts = "),
        # A figure without a unit, and a number in the expression, leave the other as it is printed.
        ("a == b", "1.5M;1.5", "holds", ""),
        ("a < 50", "43M", "holds", ""),
        ("a > 50", "43M", "fails", ""),
        ("a == 100 * b", "57%;0.57", "holds", ""),
        ("a == b", "57%;0.57", "fails", ""),
        ("a == b", "1.5M;1,500,000", "inconclusive", "Multiply by 1000000"),
        ("a == b / 1000", "1.2 s;1,200 ms", "inconclusive", "take out any factor"),
        ("a + b < 2", "700 ms;1.2 s", "inconclusive", "could be in any of them"),
        ("a < b", "1.2 s;900 MB", "inconclusive", "s and MB cannot be compared"),
        ("a == 2 * (b + c)", "3.0;1.0 dB;0.5%", "inconclusive", "dB and % cannot be compared"),
    ],
)
def test_units(expression, figures, expected, said):
    found = result(expression, **lettered(figures))
    assert judge(found).outcome == expected and said in found.findings[0].text


@pytest.mark.parametrize(
    ("rival", "expression", "expected"),
    [
        ("`35.5 (reported)`", "cell('Ours', '*') == max(column('*'))", "inconclusive"),
        ("`35.5 (reported)`", "cell('Ours', '*') == max(column('*', but='Rival'))", "holds"),
        ("`35.5 (reported)`", "cell('Plain', '*') == max(column('*'))", "fails"),
        ("`35.5 (reported)`", "min(column('*')) > cell('Ours', '*')", "fails"),
        ("`35.5 (reported)`", "max(column('*')) > 35", "inconclusive"),
        ("approx. 35.5", "increasing(column('*'))", "inconclusive"),
        ("approx. 35.5", "decreasing(column('*'))", "fails"),
        ("–", "cell('Ours', '*') == max(column('*'))", "holds"),
        ("as ResNet-50", "cell('Ours', '*') == max(column('*'))", "holds"),
        ("35.5", "cell('Ours', '*') == max(column('*', first='Plain'))", "holds"),
        ("35.5", "cell('Plain', '*') == max(column('*', last='Plain'))", "fails"),
    ],
)
def test_the_best_of_a_column(rival, expression, expected):
    assert outcome(expression, keys={"table": f"M | PSNR\nRival | {rival}\nPlain | 30.0\nOurs | 31.0"}) == expected


@pytest.mark.parametrize(
    ("test", "statistic", "oracle"),
    [
        ("p_z(b)", "−1.96", lambda stats, x: 2 * stats.norm.sf(x)),
        ("p_t(b, c)", "2.31", lambda stats, x: 2 * stats.t.sf(x, 18)),
        ("p_f(b, 2, c)", "4.10", lambda stats, x: stats.f.sf(x, 2, 18)),
        ("p_chi2(b, c)", "29.95", lambda stats, x: stats.chi2.sf(x, 18)),
        ("p_r(b, c)", "0.450", lambda stats, x: 2 * stats.beta.sf(x, 9, 9, loc=-1, scale=2)),
    ],
)
def test_p_values_against_scipy(test, statistic, oracle):
    p = oracle(pytest.importorskip("scipy.stats"), abs(float(statistic.replace("−", "-"))))
    printed = {f"{p:.3f}": "holds", f"{p + 0.002:.3f}": "fails", "< .06": "holds", "< .01": "fails", "> .06": "fails"}
    assert {text: outcome(f"a == {test}", a=text, b=statistic, c="18") for text in printed} == printed


@pytest.mark.parametrize(
    ("expression", "figures", "status"),
    [
        ("c == 2 * a * b / (a + b)", "0.80;0.60;0.69", "sat"),
        ("c == 2 * a * b / (a + b)", "0.80;0.60;0.70", "unsat"),
        ("c == a - b", "3.0;1.5;1.4", "sat"),
        ("a == b", "85%;86%", "unsat"),
        ("possible(a, b)", "0.33;20", "unsat"),
        ("a == p_t(b, c)", "< .05;2.31;18", "sat"),
    ],
)
def test_each_case_exports_a_query_that_a_solver_answers_alike(expression, figures, status):
    with gathering(queries := []):
        result(expression, **lettered(figures))
    (query,) = queries
    solver = z3.Solver()
    solver.from_string(query.script)
    assert str(solver.check()) == status and f":status {status})" in query.script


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


@pytest.mark.parametrize("rounding", [ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN])
@pytest.mark.parametrize("formula", ["a + b", "max(a, b)", "mean(a, b)", "abs(a - b)"])
def test_true_times_are_never_refuted_however_they_are_printed(formula, rounding):
    """Many of the true values lie on a boundary."""
    rng = random.Random(formula)
    for _ in range(15):
        true = {name: Decimal(rng.randrange(950, 1200, 25)) for name in "ab"}
        true["c"] = eval(formula, {"mean": lambda a, b: (a + b) / 2, **true})
        printed = {}
        for name, value in true.items():
            in_seconds = (value / 1000).quantize(Decimal("0.1"), rounding)
            printed[name] = rng.choice([f"{in_seconds} s", f"{in_seconds} s", f"{value.quantize(1, rounding)} ms"])
        assert outcome(f"c == {formula}", **printed) == "holds", printed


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
        ("share == p_t(share)", "write p_t(statistic, df)"),
        ("share == max(column('A', first='odd', last='old'))", "comes after"),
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
