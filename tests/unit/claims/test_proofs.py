"""What a proof records: its terms, its extent, and whether it shows anything."""

import random
import re
from fractions import Fraction

import pytest
import z3

from upscale_audit.claims.check import Check
from upscale_audit.claims.proofs import named, prove, prove_iff, solve, witness
from upscale_audit.claims.records import Records
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.solver.infix import Infix

x, y, p = z3.Reals("x y p")
m, n = z3.Ints("m n")
a, b, c = z3.Bools("a b c")
double = z3.FP("d", z3.Float64())

TOKEN = re.compile(r"\d+\.\d+|[0-9]+|[a-z][a-z_0-9]*|\S")
# The usual order of operations, loosest first. All group to the left.
BINARY = [
    {"⇔": lambda u, v: u == v},
    {"⇒": lambda u, v: not u or v},
    {"\N{LOGICAL OR}": lambda u, v: u or v},
    {"∧": lambda u, v: u and v},
    {"=": Fraction.__eq__, "≠": Fraction.__ne__, "≤": Fraction.__le__, "<": Fraction.__lt__}
    | {"≥": Fraction.__ge__, ">": Fraction.__gt__},
    {"+": Fraction.__add__, "−": Fraction.__sub__},
    {"·": Fraction.__mul__, "/": Fraction.__truediv__},
]


def evaluate(text, values):
    """Reads printed text as a person would. It shares nothing with the printer."""
    tokens = [*TOKEN.findall(text), "end"]

    def binary(level=0):
        if level == len(BINARY):
            return unary()
        value = binary(level + 1)
        while tokens[0] in BINARY[level]:
            value = BINARY[level][tokens.pop(0)](value, binary(level + 1))
        return value

    def then(closer):
        value = binary()
        assert tokens.pop(0) == closer, text
        return value

    def unary():
        token = tokens.pop(0)
        if token == "−":
            return -unary()
        if token == "¬":
            return not unary()
        if token == "if":
            condition, yes, no = then("then"), then("else"), binary()
            return yes if condition else no
        value = then(")") if token == "(" else values[token] if token in values else Fraction(token)
        return value ** {"²": 2, "³": 3}[tokens.pop(0)] if tokens[0] in "²³" else value

    return then("end")


def random_number(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([x, y, p, z3.RealVal(Fraction(rng.randint(-9, 9), rng.choice([1, 1, 3, 8])))])
    u, v = random_number(rng, depth - 1), random_number(rng, depth - 1)
    forms = [u + v, u - v, u * v, u / v, -u, u * u, u**2, u**3, z3.Sum(u, v, x), z3.Product(u, v, y)]
    term = rng.choice([*forms, z3.If(u < v, u, v)])
    return named("t", term) if rng.random() < 0.05 and term.children()[0].num_args() > 1 else term


def random_formula(rng, depth):
    if not depth:
        u, v = random_number(rng, 3), random_number(rng, 2)
        return rng.choice([u == v, u != v, u <= v, u < v, u >= v, u > v])
    u, v = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    return rng.choice([z3.And(u, v), z3.Or(u, v), z3.Not(u), z3.Implies(u, v), u == v])


@pytest.mark.parametrize(("make", "depth", "count"), [(random_number, 3, 250), (random_formula, 2, 60)])
def test_the_printed_text_has_the_value_of_the_term(make, depth, count):
    rng, compared = random.Random(0), 0
    for _ in range(count):
        term = make(rng, depth)
        infix = Infix([term])
        for _ in range(3):
            values = {name: Fraction(rng.randint(-20, 20), 7) for name in "xyp"}
            expected = z3.simplify(z3.substitute(term, *((z3.Real(k), z3.RealVal(v)) for k, v in values.items())))
            try:
                for definition in infix.definitions:
                    name, text = definition.split(" = ", 1)
                    values[name] = evaluate(text, values)
                found = evaluate(infix.show(term), values)
            except ZeroDivisionError:
                continue
            assert found == (z3.is_true(expected) if z3.is_bool(term) else expected.as_fraction()), infix.show(term)
            compared += 1
    assert compared > 2 * count


@pytest.fixture
def check(tmp_path):
    return Check(None, CheckResult(test="test", claim="paper.claim", evidence="proof"), Records(tmp_path))


def last_proof(check):
    return check.result.findings[-1].proof


PRINTED = {
    "x + y + p − (x − y)": x + (y + p) - (x - y),
    "2·x·y/(x² + (x·y)²)": 2 * x * y / (x * x + (x * y) * (x * y)),
    "(−x)² + (−x²)": (-x) ** 2 + -(x**2),
    "0.0009 + (1/3)·x": z3.Q(9, 10000) + z3.Q(1, 3) * x,
    "x ≥ 0 ∧ ¬(y < 1) ⇔ x ≠ y": z3.And(x >= 0, z3.Not(y < 1)) == (x != y),
    "(a ⇒ b) ⇒ c": z3.Implies(z3.Implies(a, b), c),
    "div(m, n) + mod(m, n)": m / n + m % n,
    "∀ x, y: ∃ p: x − y < p": z3.ForAll([x, y], z3.Exists([p], x - y < p)),
    "μ_x + μ_x_2 + “x + y”": z3.Real("mu_x") + z3.Real("μ_x") + z3.Real("x + y"),
    "fp.lt(d, 0.100000001490116119384765625)": z3.FP("d", z3.Float32()) < 0.1,
}


@pytest.mark.parametrize("text", PRINTED)
def test_terms_read_plainly(text):
    assert Infix([PRINTED[text]]).show(PRINTED[text]) == text


def test_a_named_part_is_defined_once_and_before_its_use(check):
    u, v = z3.Reals("u v")
    gap = named("gap", u - v)
    loss = named("loss", gap * gap)
    assert prove_iff(check, "", given=[gap >= 0], left=loss > 0, right=u > v)
    proof = last_proof(check)
    assert proof.definitions == ["gap = u − v", "loss = gap²"]
    assert (proof.premises, proof.goal) == (["gap ≥ 0"], "loss > 0 ⇔ u > v")


def test_deep_and_much_shared_terms_stay_printable():
    shared = x
    for _ in range(60):
        shared = z3.If(shared > 1, shared - 1, shared)
    assert len("".join(Infix([shared]).definitions)) < 50_000
    deep = sum([x] * 1500)
    assert Infix([deep]).show(deep).count("x") == 1500


@pytest.mark.parametrize(
    ("given", "then", "extent"),
    [
        ([], x * x >= 0, "all reals"),
        ([x > 1], x > 0, "the reals that meet the premises"),
        ([m > 0], m >= 1, "the integers that meet the premises"),
        ([], z3.ToReal(m) * z3.ToReal(m) >= 0, "all integers"),
        ([m > 0, x > m], x > 1, "the integers and reals that meet the premises"),
        ([double > 1], double > 0, "the float64 values that meet the premises"),
        ([], z3.ULE(z3.BitVec("w", 8), 255), "all 8-bit words"),
        ([], z3.RealVal(1) < 2, "fixed values only"),
    ],
)
def test_the_extent_comes_from_the_sorts(check, given, then, extent):
    assert prove(check, "", given=given, then=then)
    assert last_proof(check).ranges_over == extent


@pytest.mark.parametrize(
    ("given", "then"),
    [
        ([p == 0], p == 0),
        ([p == 0], z3.RealVal(0) == p),
        ([x == y], y == x),
        ([x < y], y > x),
        ([x < y], z3.Not(x >= y)),
        ([x + y > 0], z3.Not(z3.Not(y + x > 0))),
        ([z3.And(x > 0, z3.And(y > 0, p > 0))], y > 0),
        ([x > 0, y > 0], z3.And(y > 0, x > 0)),
        ([x > 0], z3.Or(x > 0, y > 0)),
        ([], x == x),
        ([], x * y <= x * y),
        ([], z3.Implies(p == 0, p == 0)),
        ([], (x < y) == (y > x)),
        ([], True),
    ],
)
def test_a_restatement_is_known_as_one(check, given, then):
    assert prove(check, "", given=given, then=then)
    assert last_proof(check).by_definition


@pytest.mark.parametrize(
    ("given", "then"),
    [
        ([x > 1], x > 0),
        ([x < y, y < p], x < p),
        ([x <= y, y <= x], x == y),
        ([x > 0], z3.And(x > 0, x * x > 0)),
        ([], (x + y) * (x + y) == x * x + 2 * x * y + y * y),
        ([], z3.Not(z3.And(a, b)) == z3.Or(z3.Not(a), z3.Not(b))),
        ([x > 0, y > 0], (x < y) == (x * x < y * y)),
        ([x - y > 0], y - x < 0),
    ],
)
def test_a_real_proof_is_not_taken_for_a_restatement(check, given, then):
    assert prove(check, "", given=given, then=then)
    assert not last_proof(check).by_definition


def test_a_test_can_declare_a_definition_but_a_failure_is_none(check):
    prove_iff(check, "", given=[y == 2 * x], left=y > 0, right=x > 0, by_definition=True)
    assert last_proof(check).by_definition
    prove(check, "", given=[], then=x > 0, by_definition=True)
    assert not last_proof(check).by_definition


@pytest.mark.parametrize(
    ("given", "then"),
    [
        ([], x / y == x / y),
        ([], y / y == 1),
        ([x / y > 0], x / y >= 0),
        ([], m % n == m % n),
        ([], x**0 == 1),
        ([], z3.Sqrt(x) >= 0),
        ([x > 0], z3.ForAll([x], 0 * (1 / x) == 0)),
        ([], z3.If(y == 0, x / y, 0) * 0 == 0),
    ],
)
def test_no_proof_or_refutation_rests_on_an_arbitrary_value(check, given, then):
    with pytest.raises(AssertionError, match="divides by zero"):
        prove(check, "", given=given, then=then)
    assert not check.result.findings


@pytest.mark.parametrize(
    ("given", "then"),
    [
        ([y > 0], y / y == 1),
        ([], z3.Implies(y != 0, y / y == 1)),
        ([], z3.Or(y == 0, y / y == 1)),
        ([], z3.If(y == 0, 1, y / y) == 1),
        ([x >= 0], z3.Sqrt(x) >= 0),
    ],
)
def test_a_guarded_division_is_sound(check, given, then):
    assert prove(check, "", given=given, then=then)


def test_no_witness_rests_on_an_arbitrary_value(check):
    assert solve(y / y == 2) is None
    assert not witness(check, "", such_that=[y / y == 2])
    assert witness(check, "a third exists", such_that=[1 / y == 3])
    assert check.result.findings[-1].text == "Z3 found that a third exists: y = 1/3."


def test_a_counterexample_is_readable(check):
    u, v = z3.Reals("mu v")
    assert not prove(check, "it is positive", given=[4 * u == -1, v * v == 2, v > 0], then=named("twice", 2 * u) > 0)
    said = "Z3 found a counterexample to “it is positive”: μ = −0.25, v ≈ 1.414213562373, twice = −0.5."
    assert check.result.findings[-1].text == said
