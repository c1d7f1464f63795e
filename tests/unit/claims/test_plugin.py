"""The plugin, on a small paper of someone else's."""

import json
from xml.etree import ElementTree

import pytest

LEDGER = """
[source]
title = "A <b>paper</b>"

[[claim]]
id = "paper.sum"
section = "1"
statement = "The sum is {total}."
printed = { total = "3.0" }

[[claim]]
id = "paper.other"
section = "2"
statement = "Something | else."
"""
HEAD = "import pytest\nclaim = pytest.mark.claim\n"
TESTS = {
    "test_a.py": """
@claim("paper.sum", "figures", expect="holds")
def test_figures(check):
    check.matches("total", 1 + 2)

@claim("paper.other", "proof", expect="holds")
def test_proof(check):
    check.finding(True, "shown")
""",
    "test_b.py": """
@claim("paper.other", "independent")
def test_data(check):
    check.finding(False, "measured otherwise")
""",
}
WHOLE = {"paper.sum": "consistent", "paper.other": "differs"}


@pytest.fixture
def paper(tmp_path, run, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # which halves each run
    (tmp_path / "claims").mkdir()
    (tmp_path / "claims/paper.toml").write_text(LEDGER)
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["upscale_audit.claims.plugin"]')
    for name, text in TESTS.items():
        (tmp_path / name).write_text(HEAD + text)

    def audit(*options, status=0, more=""):
        if more:
            (tmp_path / "test_0.py").write_text(HEAD + more)
        (tmp_path / "out.json").unlink(missing_ok=True)
        plugins = ["-p", "xdist.plugin"] if "-n2" in options else []
        done = run("--claims-json=out.json", *plugins, *options, module="pytest", status=status)
        claims = json.loads((tmp_path / "out.json").read_text())["claims"] if status != 2 else []
        return {claim["id"]: claim["verdict"] for claim in claims}, done.stdout + done.stderr

    return audit


def test_verdicts_come_from_the_tests_that_ran(paper):
    verdicts, text = paper()
    assert verdicts == WHOLE and "2 claims: 1 differs, 1 consistent" in text and "The sum is 3.0." in text
    assert paper("--claim", "*.s?m")[0] == {"paper.sum": "consistent"}
    assert "Did you mean paper.sum" in paper("--claim", "paper.summ", status=2)[1]


@pytest.mark.parametrize(
    ("marker", "body", "verdict", "status"),
    [
        ('"proof", expect="holds"', "1 / 0", "error", 1),
        ('"proof", expect="holds"', "pass", "error", 1),
        ('"proof", expect="holds"', 'check.finding(False, "")', "error", 1),
        ('"proof", expect="fails"', 'check.finding(True, "")', "error", 1),
        ('"proof", expect="fails"', 'check.finding(False, "")', "error", 1),
        ('"proof", expect="holds"', 'pytest.xfail("")', "error", 1),
        ('"original"', 'check.finding(False, ""); pytest.skip("")', "error", 1),
        ('"original"', 'check.matches("total", 3.04)', "reproduced", 0),
        ('"original"', 'check.matches("total", 3.0); check.matches("total", 3.06)', "refuted", 1),
        ('"independent"', 'pytest.skip("")', "consistent", 0),
        ('"property"', 'check.finding(True, "")', "consistent", 0),
        ('"guard"', "assert False", "error", 1),
    ],
)
def test_one_more_check(paper, marker, body, verdict, status):
    more = f'@claim("paper.sum", {marker})\ndef test_more(check):\n    {body}\n'
    assert paper(more=more, status=status)[0]["paper.sum"] == verdict


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ('"paper.smu", "guard"', "Did you mean paper.sum"),
        ('"paper.sum", "proof"', "must state"),
        ('"paper.sum"', "takes one"),
    ],
)
def test_a_bad_marker_fails_even_a_run_that_leaves_it_out(paper, marker, message):
    assert message in paper("--claim=paper.other", more=f"@claim({marker})\ndef test_more(): pass", status=1)[1]


def test_a_claim_with_no_test_fails_the_run(paper, tmp_path):
    (tmp_path / "claims/paper.toml").write_text(LEDGER + '[[claim]]\nid = "new"\nsection = "3"\nstatement = "x"')
    verdicts, text = paper(status=1)
    assert verdicts["new"] == "untested" and "new: has no test" in text


@pytest.mark.parametrize(
    "options",
    [["-k", "not data"], ["test_a.py"], ["--ignore=test_b.py"], ["--deselect=test_b.py"], ["-n2", "test_a.py"]],
)
def test_a_claim_never_gains_from_a_check_left_out(paper, options):
    verdicts, text = paper(*options)
    assert verdicts == WHOLE | {"paper.other": "untested"} and "Partial run" in text


def test_stopping_early_and_last_failed_are_partial(paper):
    more = '@claim("paper.other", "proof", expect="holds")\ndef test_more(check):\n    check.finding({}, "shown")'
    assert paper("-x", more=more.format(False), status=1)[0] == {"paper.sum": "untested", "paper.other": "error"}
    verdicts, text = paper("--lf", "--fail-on=differs", more=more.format(True), status=1)
    assert set(verdicts.values()) == {"untested"} and "The gate could not run" in text


def test_a_file_that_cannot_be_collected_leaves_no_verdict_whole(paper):
    assert set(paper("--continue-on-collection-errors", more="import absent", status=1)[0].values()) == {"untested"}


def test_xdist_junit_markdown_and_html(paper, tmp_path):
    assert paper("-n2", "--junitxml=j.xml", "--claims-markdown=s.md", "--claims-html=p.html")[0] == WHOLE
    properties = {(one.get("name"), one.get("value")) for one in ElementTree.parse(tmp_path / "j.xml").iter("property")}
    assert properties >= {*WHOLE.items(), ("claim", "paper.other"), ("check_verdict", "proved")}
    assert r"| `paper.other` | **differs** | Something \| else. |" in (tmp_path / "s.md").read_text()
    assert "A &lt;b&gt;paper" in (tmp_path / "p.html").read_text()
    assert "already holds something else" in paper("--claims-html=test_a.py", status=2)[1]


def test_fail_on(paper):
    paper("--fail-on=refuted")
    assert "--fail-on differs: paper.other" in paper("--fail-on=differs", status=1)[1]
    assert "is not one of" in paper("--fail-on=refutd", status=2)[1]
    more = '@claim("paper.sum", "independent")\ndef test_more(check):\n    pytest.skip("Needs data.")'
    assert (
        "could not judge paper.sum: Needs data." in paper("--claim=*sum", "--fail-on=differs", more=more, status=1)[1]
    )


def test_baseline(paper, tmp_path):
    paper()
    (tmp_path / "out.json").rename(tmp_path / "base.json")
    paper("--baseline=base.json", "--claim=paper.sum")
    (tmp_path / "test_b.py").unlink()
    assert "paper.other was differs, is proved" in paper("--baseline=base.json", status=1)[1]
    assert "line 1, column 1: is not valid JSON" in paper("--baseline=pytest.ini", status=2)[1]


def test_a_ledger_saved_on_windows(paper, tmp_path):
    (tmp_path / "claims/paper.toml").write_text(LEDGER, "utf-8-sig", newline="\r\n")
    assert paper()[0] == WHOLE


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"3.0"', "3.0", "claim paper.sum: printed.total: write it in quotes"),
        ('section = "2"', "", "claim paper.other: section: Field required"),
        ("printed =", "printd =", "claim paper.sum: printd: is not one of the known keys: id, statement"),
        ("{total}", "{sum}", "claim paper.sum: statement: sum is not one of the printed"),
        ("paper.other", "paper.sum", "claim paper.sum: id: is used twice"),
        ("[source]", "[source", "is not valid TOML"),
    ],
)
def test_a_mistake_in_a_ledger_names_its_place(paper, tmp_path, right, wrong, message):
    (tmp_path / "claims/paper.toml").write_text(LEDGER.replace(right, wrong))
    assert f"paper.toml: {message}" in paper(status=2)[1]
