"""Everyday mistakes, each made in a small project that a real pytest then gates."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LEDGER = """
[source]
title = "A coin"
conclusion = "It is bent."
rests_on = ["coin.bound", "coin.heads"]

[[reading]]
question = "Which side is heads?"
declared = "the face"
others = ["the arms"]
reason = "It is the custom."

[[claim]]
id = "coin.bound"
section = "1"
statement = "A share is at most 1."

[[claim]]
id = "coin.heads"
section = "2"
statement = "Heads come up in {share}% of tosses."
printed = { share = "57.0" }
margins = { share = "4" }
"""
HEAD = "import pytest\nclaim = pytest.mark.claim\n"
FIRST = """
from upscale_audit.claims.sampling import Estimate

@claim("coin.bound", "proof", expect="holds")
def test_bound(check):
    check.finding(True, "shown")

@claim("coin.heads", "independent")
def test_heads(check):
    check.rests_on("tosses.csv", "abc")
    found = 57.5
    check.measured("share", Estimate(found, found - 1, found + 1, 100))
"""
SECOND = """
@pytest.mark.parametrize("heads", [0, 1, 2])
@claim("coin.bound", "proof", expect="holds")
def test_cases(check, heads):
    check.finding(heads / 2 <= 1, "counted")
"""
BROKEN = SECOND.replace("<= 1", "< 1")
SKIPPED = "pytest.importorskip('absent')\n"
GATES = ["--baseline=baseline.json", "--fail-on=refuted"]


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def read(self, name):
        return (self.folder / name).read_text("utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def run(self, *options, status, python=()):
        """Other plugins load only where a test names them, which is quicker."""
        command = [sys.executable, "-B", *python, "-m", "pytest", "--disable-plugin-autoload", *options]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, encoding="utf-8")
        said = done.stdout + done.stderr
        assert done.returncode == status and "INTERNALERROR" not in said, said
        return said

    def gate(self, *options, status=1):
        return self.run("--baseline=baseline.json", *options, status=status)

    def verdicts(self, *options, status):
        self.run("--claims-json=out.json", *options, status=status)
        return {claim["id"]: claim["verdict"] for claim in json.loads(self.read("out.json"))["claims"]}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded"))
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    project.write("conftest.py", 'pytest_plugins = ["upscale_audit.claims.plugin"]\n')
    project.write("claims/coin.toml", LEDGER)
    project.write("tests/test_1.py", HEAD + FIRST)
    project.write("tests/test_2.py", HEAD + SECOND)
    assert "The baseline is recorded" in project.gate("--baseline-update", status=0)
    return project


@pytest.fixture
def project(recorded, tmp_path):
    return Project(shutil.copytree(recorded.folder, tmp_path / "project"))


def test_comments_layout_and_noise_within_the_tolerance_change_nothing(project):
    before = project.read("baseline.json")
    project.edit("tests/test_1.py", "    found = 57.5", "    # Tossed on a Tuesday.\n\n    found = 57.55")
    project.edit("claims/coin.toml", '"A share is at most 1."', '"""\nA share is\n  at most 1."""  # plainly')
    project.gate("--fail-on=refuted", status=0)
    project.gate("--baseline-update", status=0)
    assert project.read("baseline.json") == before
    assert len(before) < 2000 and str(project.folder) not in before and sys.version.split()[0] not in before


@pytest.mark.parametrize(
    ("file", "old", "new", "shown"),
    [
        (
            "tests/test_2.py",
            "@claim",
            "@pytest.mark.skip\n@claim",
            "+   tests/test_2.py::test_cases[2]: proof, skipped",
        ),
        ("tests/test_2.py", "test_cases", "broken_cases", "-   tests/test_2.py::test_cases[0]: proof, holds"),
        ("tests/test_2.py", "[0, 1, 2]", "[0, 1]", "-   tests/test_2.py::test_cases[2]: proof, holds"),
        ("tests/test_2.py", "[0, 1, 2]", "[]", "-   tests/test_2.py::test_cases[0]"),
        ("tests/test_2.py", '"proof", expect="holds"', '"guard"', "test_cases[0]: guard, holds"),
        ("tests/test_2.py", "@pytest.mark.param", SKIPPED + "@pytest.mark.param", "+   skipped_modules: tests/test_2"),
        ("conftest.py", "]\n", "]\ncollect_ignore = ['tests/test_2.py']\n", "-   tests/test_2.py::test_cases[0]"),
        ("tests/test_1.py", "57.5", "56.5", "measured share: 56.5 (within 0.2)"),
        ("tests/test_1.py", '"abc"', '"xyz"', "inputs tosses.csv: xyz"),
        ("claims/coin.toml", 'share = "4"', 'share = "40"', "+   margins share: 40"),
        ("claims/coin.toml", "57.0", "58.0", "+   printed share: 58.0"),
        ("claims/coin.toml", '"57.0" }', '"57.0", tails = "9" }', "+   printed tails: 9"),
        ("claims/coin.toml", "at most 1", "at most 0.5", "+   statement: A share is at most 0.5."),
        ("claims/coin.toml", '["coin.bound", ', "[", "-   rests_on: coin.bound"),
        ("claims/coin.toml", '["the arms"]', '["the rim"]', "Others: the rim."),
        (
            "claims/coin.toml",
            'A coin"\nconclusion = "It is bent',
            'Coins"\nconclusion = "All are',
            "publication: Coins",
        ),
    ],
)
def test_a_change_that_keeps_every_verdict_is_still_caught(project, file, old, new, shown):
    project.edit(file, old, new)
    said = project.gate()
    assert shown in said and "1 proved, 1 replicated" in said


def test_a_regression_cannot_be_hidden_by_a_wider_margin_until_that_is_recorded(project):
    project.edit("tests/test_1.py", "57.5", "45")
    assert "coin.heads was replicated, is differs" in project.gate()
    project.edit("claims/coin.toml", 'share = "4"', 'share = "14"')
    project.gate("--claims-markdown=summary.md")
    assert "```diff\n@ coin.heads\n-   margins share: 4\n+   margins share: 14\n" in project.read("summary.md")
    assert "+   margins share: 14" in project.gate("--baseline-update", status=0)
    project.gate(status=0)


def test_a_proof_that_gains_a_premise_is_caught(project):
    proof = 'p = z3.Real("p"); prove(check, "it is", given=[p <= 1], then=p < 2)'
    project.edit("tests/test_1.py", 'check.finding(True, "shown")', proof)
    project.edit("tests/test_1.py", "import pytest", "import pytest, z3\nfrom upscale_audit.claims.proofs import prove")
    project.gate("--baseline-update", status=0)
    project.edit("tests/test_1.py", "[p <= 1]", "[p <= 1, p > 0]")
    assert "proofs: p ≤ 1, p > 0 ⊢ p < 2" in project.gate()


def test_an_update_keeps_the_claims_that_it_did_not_select_and_refuses_a_bad_run(project):
    project.edit("claims/coin.toml", "at most 1", "never above 1")
    project.gate("--baseline-update", "--claim=coin.bound", status=0)
    project.gate(status=0)
    before = project.read("baseline.json")
    assert "could not run" in project.gate("--baseline-update", "-k", "bound")
    project.write("tests/test_2.py", HEAD + BROKEN)
    assert "nothing was written" in project.gate("--baseline-update")
    assert "is not valid JSON" in project.run("--baseline=pytest.ini", "--baseline-update", status=2)
    assert (project.read("baseline.json"), project.read("pytest.ini")[:8]) == (before, "[pytest]")


@pytest.mark.parametrize("release", ["0.1.0", "this one"])
def test_a_claims_json_file_is_a_baseline(project, release):
    if release == "0.1.0":
        shutil.copy(Path(__file__).with_name("claims-0.1.0.json"), project.folder / "old.json")
    else:
        project.run("--claims-json=old.json", status=0)
    project.run("--baseline=old.json", status=0)
    project.edit("claims/coin.toml", 'share = "4"', 'share = "40"')
    project.edit("tests/test_2.py", "[0, 1, 2]", "[0, 1]")
    said = project.run("--baseline=old.json", status=1)
    assert "accepted from 17 to 97" in said and "-   tests/test_2.py::test_cases[2]" in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tests/test_2.py", HEAD + SKIPPED + BROKEN),
        ("tests/test_2.py", HEAD + "pytest.skip('later', allow_module_level=True)\n" + BROKEN),
        ("tests/test_2.py", HEAD + SKIPPED + BROKEN.replace('"coin.bound"', '"coin." + "bound"')),
        ("tests/more/conftest.py", "import pytest\n" + SKIPPED),
    ],
)
def test_a_module_or_folder_that_is_skipped_whole_fails_the_gate(project, name, text):
    project.write("tests/more/test_3.py", HEAD + SECOND)
    project.write(name, text)
    said = project.run("--fail-on=refuted", status=1)
    assert "could not judge coin.bound" in said and "so the verdicts lack any checks that it holds" in said


def test_a_skipped_module_without_checks_is_nobodys_business(project):
    project.write("tests/test_gpu.py", "import pytest\n" + SKIPPED + "def test_it(): pass\n")
    project.run(*GATES, status=0)


def test_a_claim_whose_only_module_is_skipped_is_untested(project):
    project.write("tests/test_1.py", HEAD + SKIPPED + FIRST)
    assert project.verdicts(status=0)["coin.heads"] == "untested"


def one_more(body, marker='"proof", expect="holds"', fixtures="check"):
    return f'{HEAD}import os, unittest\n@claim("coin.bound", {marker})\ndef test_more({fixtures}):\n    {body}\n'


HOLDS = 'check.finding(True, "")'
UNITTEST = f"""{HEAD}import unittest
@claim("coin.bound", "guard")
class TestIt(unittest.TestCase):
    {{}}
    def test_it(self):
        with self.subTest():
            self.fail()
"""
SOFT = """
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if item.name == "test_more" and call.when == "call":
        report.outcome, report.longrepr = {outcome!r}, "by a plugin"
    return report
"""


@pytest.mark.parametrize(
    "text",
    [
        one_more(f"{HOLDS}\n    with subtests.test():\n        assert False", fixtures="check, subtests"),
        one_more("with subtests.test():\n        assert False", '"guard"', "subtests"),
        one_more(
            "with subtests.test():\n        pytest.skip()\n    check.finding(False, '')", fixtures="check, subtests"
        ),
        UNITTEST.format(""),
        UNITTEST.format("@unittest.expectedFailure"),
        one_more("pass", '"property"'),
        one_more("request.applymarker(pytest.mark.xfail); assert False", fixtures="request"),
        one_more(f"request.addfinalizer(lambda: 1 / 0); {HOLDS}", fixtures="check, request"),
        one_more("raise SystemExit(0)"),
    ],
    ids=["subtest", "guard", "skip", "unittest", "expected", "empty property", "late xfail", "teardown", "exit"],
)
def test_a_failure_that_pytest_plays_down_is_an_error(project, text):
    if "subtest" in text.lower() and pytest.version_tuple < (9,):
        pytest.skip("pytest has subtests from version 9.")
    project.write("tests/test_3.py", text)
    assert project.verdicts(status=1)["coin.bound"] == "error"


@pytest.mark.parametrize(("outcome", "body"), [("failed", HOLDS), ("passed", "assert False")])
def test_another_plugin_cannot_talk_a_failure_away_or_hide_its_own(project, outcome, body):
    project.write("tests/conftest.py", SOFT.format(outcome=outcome))
    project.write("tests/test_3.py", one_more(body))
    assert project.verdicts(status=1)["coin.bound"] == "error"


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest has subtests from version 9.")
def test_a_skipped_subtest_is_a_skipped_check(project):
    body = f"{HOLDS}\n    with subtests.test():\n        pytest.skip('later')"
    project.write("tests/test_3.py", one_more(body, fixtures="check, subtests"))
    assert "could not judge coin.bound: later" in project.run("--fail-on=refuted", status=1)


def test_a_check_that_passes_on_a_rerun_is_an_error(project):
    pytest.importorskip("pytest_rerunfailures")
    body = "first = not os.path.exists('seen'); open('seen', 'w').close(); check.finding(not first, '')"
    project.write("tests/test_3.py", one_more(body))
    assert project.verdicts("-p", "rerunfailures", "--reruns=1", status=1)["coin.bound"] == "error"


@pytest.mark.parametrize(
    "options",
    [["--collect-only"], ["--setup-only"], ["--setup-plan"], ["-m", "slow"], ["-k", "not cases"]],
    ids=" ".join,
)
def test_a_run_that_leaves_checks_out_fails_the_gate(project, options):
    project.run("--fail-on=refuted", *options, status=1)


@pytest.mark.parametrize("option", ["--ignore=tests/test_2.py", "--ignore-glob=*_2.py", "--deselect=tests/test_2.py"])
def test_so_does_one_whose_settings_leave_them_out(project, option):
    project.edit("pytest.ini", "tests\n", f"tests\naddopts = {option}\n")
    assert "could not run" in project.run("--fail-on=refuted", status=1)


def test_leaving_early_with_status_0_fails_the_gate(project):
    project.write("tests/test_0.py", "import pytest\ndef test_it(): pytest.exit('done', 0)")
    assert "could not run" in project.gate()


def test_ctrl_c_keeps_the_earlier_audit(project):
    earlier = project.verdicts(status=0)
    project.write("tests/test_0.py", "def test_it(): raise KeyboardInterrupt")
    assert project.verdicts(status=2) == earlier


def test_python_without_asserts_fails_the_gate(project):
    assert "switches off the asserts" in project.run("--fail-on=refuted", status=1, python=["-O"])


@pytest.mark.parametrize(("first", "status", "then"), [("--sw", 2, "--sw"), ("-x", 1, "--lf")])
def test_resuming_after_a_failure_is_no_whole_run(project, first, status, then):
    project.write("tests/test_2.py", HEAD + BROKEN)
    project.gate(first, status=status)
    project.write("tests/test_2.py", HEAD + SECOND)
    assert "could not run" in project.gate(then)


@pytest.mark.parametrize(("options", "status"), [([], 2), (["--continue-on-collection-errors"], 1)])
def test_a_module_that_cannot_be_collected_fails_the_gate(project, options, status):
    project.write("tests/test_2.py", HEAD + "import absent\n" + SECOND)
    assert "tests/test_2.py: could not be collected" in project.gate(*options, status=status)


XDIST = ["-p", "xdist.plugin"]
MODES = ["load", "loadscope", "loadfile", "loadgroup", "worksteal", "each"]


@pytest.mark.parametrize("mode", MODES)
def test_xdist_passes_a_sound_project_in_each_mode(project, mode):
    project.edit("tests/test_2.py", "@claim", "@pytest.mark.xdist_group('one')\n@claim")
    project.run(*GATES, *XDIST, "--tx=2*popen", f"--dist={mode}", status=0)


def test_xdist_sees_a_skipped_module(project):
    project.write("tests/test_2.py", HEAD + SKIPPED + BROKEN)
    assert "could not judge coin.bound" in project.run("--fail-on=refuted", *XDIST, "-n1", status=1)


def test_xdist_keeps_the_message_of_bad_input(project):
    project.write("tests/test_3.py", one_more("import upscale_audit; raise upscale_audit.InputError('a.csv is empty')"))
    said = project.run(*XDIST, "-n1", status=2)
    assert "a.csv is empty" in said and "crashed" not in said


@pytest.mark.parametrize(
    ("body", "mode"),
    [("os._exit(0)", "load"), ("check.finding(os.environ['PYTEST_XDIST_WORKER'] == 'gw0', '')", "each")],
)
def test_a_worker_that_crashes_or_disagrees_is_an_error(project, body, mode):
    project.write("tests/test_3.py", one_more(body, '"independent"'))
    assert project.verdicts(*XDIST, "--tx=2*popen", f"--dist={mode}", status=1)["coin.bound"] == "error"


def test_a_figure_that_no_check_reads_is_listed_and_can_be_gated(project):
    project.edit("claims/coin.toml", '"57.0" }', '"57.0", tails = "9" }')
    assert "left unchecked, since no check in this run read them: coin.heads/tails\n" in project.run(status=0)
    assert "--fail-on unchecked: coin.heads: tails" in project.run("--fail-on=unchecked", status=1)


@pytest.mark.parametrize(
    ("expect", "holds", "verdict", "status"),
    [("None", False, "refuted", 1), ('"fails"', False, "refuted", 0), ('"fails"', True, "error", 1)],
)
def test_a_refutation_by_the_authors_files_can_be_pinned(project, expect, holds, verdict, status):
    project.write("tests/test_3.py", one_more(f"check.finding({holds}, 'found')", f'"original", expect={expect}'))
    assert project.verdicts(status=status)["coin.bound"] == verdict
