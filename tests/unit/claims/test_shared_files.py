"""The files that people share name no local path and no host."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from upscale_audit.claims.privacy import Privacy

HOST = "lab-box-7.example.org"
LEDGER = """
[source]
title = "A paper"
url = "https://example.org/a/b"

[[claim]]
id = "paper.rate"
section = "1"
statement = "It falls by 3 /m/s."
"""
CONFTEST = f"""
import platform
platform.node = lambda: "{HOST}"
pytest_plugins = ["upscale_audit.claims.plugin"]
"""
TESTS = """
import json, platform
from pathlib import Path
import pytest, z3
from upscale_audit.claims.proofs import prove

SCAN = Path(__file__).parents[1] / "Jo Bloggs (private)" / "scan.png"

@pytest.mark.claim("paper.rate", "independent")
def test_skips(check):
    pytest.skip(f"Needs {SCAN} on {platform.node()}.")

@pytest.mark.claim("paper.rate", "independent")
def test_fails(check):
    print(SCAN)
    SCAN.read_bytes()

@pytest.mark.claim("paper.rate", "guard")
def test_fails_in_a_library(check):
    json.loads(str(SCAN))

@pytest.mark.parametrize("path", [str(SCAN)])
@pytest.mark.claim("paper.rate", "proof", expect="holds")
def test_proves(check, path):
    check.rests_on(path, "00", option=f"--data={path}")
    check.note(f"Read {path}.")
    x = z3.Real("x")
    prove(check, "Squares are not negative.", given=[x < 1], then=x * x >= 0)
"""


@pytest.fixture
def paper(tmp_path, run):
    (tmp_path / "Jo Bloggs (private)").mkdir()
    (tmp_path / "paper/claims").mkdir(parents=True)
    files = {"claims/paper.toml": LEDGER, "pytest.ini": "", "conftest.py": CONFTEST, "test_paper.py": TESTS}
    for name, text in files.items():
        (tmp_path / "paper" / name).write_text(text)
    return lambda *options, status=1: run("paper", "-p", "no:cacheprovider", *options, module="pytest", status=status)


def test_no_output_of_a_failing_run_names_this_machine(paper, tmp_path):
    options = [f"--claims-{kind}=out/{kind}" for kind in ("json", "html", "markdown", "smt")]
    for more in ([], ["-n2"]):  # The second run replaces the first's files.
        said = paper(*options, "--junitxml=out/junit", "-o", "junit_logging=all", "--fail-on=differs", *more).stdout
        assert "Jo Bloggs" in said and "already holds" not in said
        texts = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").rglob("*") if path.is_file()}
        assert len(texts) > 4
        for name, text in texts.items():
            for private in (tmp_path.name, "Bloggs", "lab-box", "hostname", str(Path(os.__file__).parent)):
                assert private not in text, name
        assert "Needs …/scan.png on HOST." in texts["json"] and "Needs …/scan.png on HOST." in texts["junit"]
        assert "3 /m/s" in texts["json"] and "https://example.org/a/b" in texts["json"]
        suite = ElementTree.fromstring(texts["junit"])[0]
        assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("5", "3", "1")  # with the gate


def test_a_baseline_names_no_path_and_still_matches(paper, tmp_path):
    (tmp_path / "paper/test_paper.py").write_text(TESTS.replace("def test_fails", "def fails"))
    paper("--baseline=base.json", "--baseline-update", "--claims-json=audit.json", status=0)
    assert "Bloggs" not in (tmp_path / "base.json").read_text("utf-8")
    for name in ("base.json", "audit.json"):
        paper(f"--baseline={name}", status=0)


def test_junit_is_an_output_like_any_other(paper, tmp_path):
    for options in (["--junitxml=paper/test_paper.py"], ["--junitxml=a", "--claims-json=a"]):
        paper(*options, status=2)
    assert (tmp_path / "paper/test_paper.py").read_text() == TESTS and not (tmp_path / "a").exists()


def junit_failures(path):
    suite = ElementTree.parse(path).getroot()[0]
    messages = [failure.get("message") for failure in suite.iter("failure")]
    assert int(suite.get("failures")) == len(messages)
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    return messages


def test_junit_has_a_failure_for_each_problem_of_the_audit(paper, tmp_path):
    (tmp_path / "paper/test_paper.py").write_text(TESTS.replace("def test_fails", "def fails"))
    paper("--junitxml=junit.xml", status=0)
    assert junit_failures(tmp_path / "junit.xml") == []
    for more in ([], ["-n2"], ["--collect-only"]):
        said = paper("--junitxml=junit.xml", "--fail-on=proved", "--fail-on=uncovered", *more).stdout
        problems = [line.removeprefix("FAILED ") for line in said.splitlines() if line.startswith("FAILED ")]
        assert len(problems) == 2 and junit_failures(tmp_path / "junit.xml") == problems


def test_junit_of_a_run_that_bad_input_stopped_has_a_failure(paper, tmp_path):
    tests = TESTS.replace("pytest.skip(", "raise InputError(")
    (tmp_path / "paper/test_paper.py").write_text(f"from upscale_audit.base.errors import InputError\n{tests}")
    paper("--junitxml=junit.xml", status=2)
    assert len(list(ElementTree.parse(tmp_path / "junit.xml").iter("failure"))) == 1


def test_verify_leaves_another_suites_junit(run, tmp_path):
    (tmp_path / "test_mine.py").write_text("def test_mine(): pass")
    run("--junitxml=mine.xml", "-p", "no:cacheprovider", module="pytest")
    assert "already holds something else" in run("verify", "card.chance-levels", "--junitxml=mine.xml", status=2).stderr


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("/srv/paper/tests/a.py:3: in f", "./tests/a.py:3: in f"),
        ("/srv/paper-two/a.py and '/mnt/lab/b.png'", "…/a.py and '…/b.png'"),
        ("../../usr/lib/x.py ~/data/a file:///mnt/lab/b", "…/x.py …/a …/b"),
        (r"C:\Users\jo\a.png 'D:\\scans\\b.png' \\nas\jo\c.png", "…/a.png '…/b.png' …/c.png"),
        ("No such file: '/mnt/gone/Private Study/ward 7, east/a.dcm'", "No such file: '…/a.dcm'"),
        ("'/My Drive/Jo/a.png' and \"/mnt/Jo's scans/b.png\"", "'…/a.png' and \"…/b.png\""),
        (r"Needs /mnt/gone/Private Study (2)/x/a.dcm or C:\Users\Jo Bloggs\b.png", "Needs …/a.dcm or …/b.png"),
        ("/mnt/lab/a.png is 3 m/s", "…/a.png is 3 m/s"),
        (f"HOME is {Path.home()}.", "HOME is …."),
        ("1/2/3, (a+b)/c/d, x / y / z, nih/gt/a.png, https://example.org/a/b, and/or", None),
    ],
)
def test_paths_go_and_other_slashes_stay(text, shared):
    assert Privacy(Path("/srv/paper")).text(text) == (shared or text)
