"""--claims-smt, and a second solver's answer to every query of the suite."""

import json
import os
import re
import subprocess
import sys
from importlib.machinery import SourceFileLoader

import pytest
import z3

from upscale_audit.claims.solver.smtlib import script
from upscale_audit.resources import resource

LIMIT_MS = 20_000  # The slowest query takes about a second, but this is on the clock.
CVC5_GIVES_UP_ON: set[str] = set()  # file names

LEDGER = """
[source]
title = "A paper"

[[claim]]
id = "paper.square"
section = "1"
statement = "Only zero has the square zero."

[[claim]]
id = "paper.root"
section = "2"
statement = "Two has a root."
"""
TESTS = """
import pytest, z3
from upscale_audit.claims.proofs import prove_iff, solve
x = z3.Real("x")

@pytest.mark.claim("paper.square", "proof", expect="holds")
@pytest.mark.parametrize("power", [2, 4], ids=["a/b", "a b"])
def test_square(check, power):
    prove_iff(check, "two\\nlines", given=[], left=x**power / (1 + x * x) == 0, right=x == 0)

@pytest.mark.claim("paper.root", "proof", expect="holds")
def test_root(check):
    check.finding(solve(x * x == 2) is not None, "found")
"""
# A plugin that leaves out the checks that ask the solver nothing, since they take long.
ONLY_PROOFS = """
import inspect, re

def pytest_collection_modifyitems(items):
    may_ask = re.compile('"proof"|z3|prove|solve|witness').search
    # The ledger's arithmetic has no function, and may ask too.
    items[:] = [item for item in items if not hasattr(item, "function") or may_ask(inspect.getsource(item.function))]
"""


def second_opinion(text):
    """cvc5's answer. It is not shown ours, and refuses whatever is not standard SMT-LIB."""
    cvc5 = pytest.importorskip("cvc5")
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("strict-parsing", "true")
    solver.setOption("tlimit-per", str(LIMIT_MS))
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, re.sub(r"\(set-info :status \w+\)", "", text), "query")
    said = ""
    while not (command := parser.nextCommand()).isNull():
        said += command.invoke(solver, parser.getSymbolManager())
    return said.split()[0]


def contents(folder):
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


def test_cvc5_confirms_every_query_of_the_suite(run, tmp_path):
    (tmp_path / "only_proofs.py").write_text(ONLY_PROOFS)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    options = ["--claim=*", f"--claims-smt={tmp_path}/smt", f"--claims-json={tmp_path}/audit.json"]
    options += ["-p", "only_proofs", "-p", "no:cacheprovider"]
    run(*options, module="pytest", cwd=resource(), env=os.environ | {"PYTHONPATH": paths})
    queries = contents(tmp_path / "smt")

    claims = json.loads((tmp_path / "audit.json").read_text("utf-8"))["claims"]
    proofs = [f for claim in claims for check in claim["checks"] for f in check["findings"] if f["proof"]]
    goals = [name for name in queries if name.endswith(("-counterexample.smt2", "-witness.smt2"))]
    assert len(goals) >= len(proofs) > 30
    assert {name.split(".")[0] for name in queries} == {"luminance", "masking", "card"}

    answers = {name: second_opinion(text) for name, text in queries.items()}
    assert {name for name, answer in answers.items() if answer == "unknown"} == CVC5_GIVES_UP_ON
    for name in queries.keys() - CVC5_GIVES_UP_ON:
        assert f"(set-info :status {answers[name]})" in queries[name], name


x, y = z3.Reals("x y")
m, n = z3.Ints("m n")
double, word = z3.FP("d", z3.Float64()), z3.BitVec("w", 8)
f = z3.Function("f", z3.IntSort(), z3.IntSort())


@pytest.mark.parametrize(
    ("logic", "conditions"),
    [
        ("QF_NRA", [x**3 == z3.Q(-1, 8), z3.Abs(x) != 0.5]),
        ("QF_NRA", [z3.And([]), z3.Or([z3.Sum([x]) > -1.5]), z3.If(x > y, x, y) < -1]),
        ("QF_NRA", [z3.Real("μ") < z3.Real("abs"), z3.Real("abs") < z3.Real("a |b"), z3.Real("1") > 0]),
        ("QF_NIRA", [z3.IsInt(x), x > 0, x < 1]),
        ("ALL", [f(m) > 0, *(z3.Real(name) > 0 for name in ("sec", "bag", "arccot", "tuple", "sep", "char", "x"))]),
        ("QF_NIA", [m % 2 == 1, m / 2 * 2 == m]),
        ("QF_NIRA", [m**2 == 4, x == m, x < -1, z3.Real("m") > 0]),
        ("QF_UF", [z3.Xor(z3.Bool("a"), z3.Bool("b")), z3.Implies(z3.Bool("a"), False)]),
        ("QF_BV", [z3.Extract(3, 0, word) == 5, z3.ULT(word + 1, 3)]),
        ("QF_FP", [double + 1.0 == double, double < 0.5, double > -0.5]),
        ("NRA", [z3.ForAll([x], z3.Exists([y], y > x))]),
        ("ALL", [f(m) != f(n), m == n]),
    ],
)
def test_other_kinds_of_term_export_as_standard_smt_lib(logic, conditions):
    solver = z3.Solver()
    solver.set(timeout=LIMIT_MS)
    solver.add(conditions)
    expected = str(solver.check())
    text = script(conditions, expected)
    assert f"(set-logic {logic})" in text and "^" not in text and text.isascii()
    assert second_opinion(text) == expected != "unknown"


@pytest.fixture
def paper(tmp_path, run):
    (tmp_path / "claims").mkdir()
    (tmp_path / "claims/paper.toml").write_text(LEDGER)
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["upscale_audit.claims.plugin"]')
    (tmp_path / "test_paper.py").write_text(TESTS)
    return lambda *options, status=0: run("-p", "no:cacheprovider", *options, module="pytest", status=status)


def test_every_query_has_a_file_whose_name_and_text_are_stable_even_under_xdist(paper, tmp_path):
    paper("--claims-smt=one", "--claims-json=audit.json")
    paper("--claims-smt=two/deep", "-n2")
    queries = contents(tmp_path / "one")
    assert queries == contents(tmp_path / "two/deep")
    steps = ["01-premises", "02-undefined", "03-left-true", "04-left-false", "05-counterexample"]
    assert sorted(name.split(".")[-2] for name in queries) == sorted([*steps, *steps, "01-witness"])
    assert all(f":status {second_opinion(text)})" in text for text in queries.values())
    assert not re.search("queries|check-sat", (tmp_path / "audit.json").read_text("utf-8"))


def test_only_our_own_stale_files_are_removed(paper, tmp_path):
    paper("--claims-smt=smt")
    folder = tmp_path / "smt"
    (ours,) = folder.glob("paper.root.*")
    (folder / "notes.smt2").write_text("mine")
    (folder / "copy.smt2").write_bytes(ours.read_bytes())
    before = contents(folder)
    (folder / ours.name.replace("01-", "02-")).write_bytes(ours.read_bytes())
    paper("--claims-smt=smt", "--claim=paper.root")
    assert contents(folder) == before

    ours.write_text("mine")
    done = paper("--claims-smt=smt", status=2)
    assert "already holds something else" in done.stdout + done.stderr
    assert contents(folder) == before | {ours.name: "mine"}


def test_a_file_is_no_folder(paper):
    done = paper("--claims-smt=pytest.ini/smt", status=2)
    assert "pytest.ini is not a folder" in done.stdout + done.stderr


def test_a_query_outside_the_standard_fails_the_run_but_keeps_its_verdict(paper, tmp_path):
    (tmp_path / "test_paper.py").write_text(TESTS.replace("x * x == 2", "x == z3.Sqrt(2)"))
    said = paper("--claims-smt=smt", status=1).stdout
    assert "2 claims: 2 proved" in said and "not written: SMT-LIB has powers only as products" in said


def test_verify_takes_the_option(run, tmp_path):
    run("verify", "luminance.one-iff-equal-means", "--claims-smt", "smt")
    assert len(contents(tmp_path / "smt")) == 5


def test_hypothesis_is_imported_from_its_own_bytecode():
    import hypothesis.core

    assert isinstance(hypothesis.core.__loader__, SourceFileLoader)


def test_the_plugin_starts_without_z3():
    code = "import sys, upscale_audit.claims.plugin; assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
