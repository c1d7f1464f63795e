"""The ledger's expressions as pytest tests, in a project with no test file."""

import json

import pytest

LEDGER = """
[source]
title = "A coin"

[[claim]]
id = "coin.heads"
section = "1"
statement = "{heads} of {tosses} were heads: {share}."
printed = { heads = "683", tosses = "1,200", share = "56.9%" }
arithmetic = ["share == 100 * heads / tosses"]

[[claim]]
id = "coin.tails"
section = "1"
statement = "{share} were tails."
printed = { share = "41.3%" }
arithmetic = ["share < 50", "share + 'coin.heads/share' == 100"]
"""
PINNED = LEDGER + 'expect = "fails"'
WHOLE = {"coin.heads": "consistent", "coin.tails": "refuted"}


@pytest.fixture
def paper(tmp_path, run):
    (tmp_path / "claims").mkdir()
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = tests")
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["upscale_audit.claims.plugin"]')

    def audit(ledger, *options, status=0):
        (tmp_path / "claims/coin.toml").write_text(ledger)
        done = run("--claims-json=out.json", "-p", "no:hypothesispytest", *options, module="pytest", status=status)
        claims = json.loads((tmp_path / "out.json").read_text())["claims"]
        return {claim["id"]: claim["verdict"] for claim in claims}, done.stdout

    return audit


def test_a_failure_shows_its_arithmetic_and_is_red_until_it_is_pinned(paper):
    verdicts, text = paper(LEDGER, status=1)
    assert verdicts == WHOLE and "98.1 to 98.3" in text and "1 failed, 2 passed" in text
    assert paper(PINNED, "-n2")[0] == WHOLE
    assert paper(PINNED.replace("41.3", "43.1"), status=1)[0]["coin.tails"] == "error"


def test_selecting_expressions(paper):
    assert paper(LEDGER, "--claim=coin.heads")[0] == {"coin.heads": "consistent"}
    verdicts, text = paper(LEDGER, "claims/coin.toml::coin.tails:1")
    assert set(verdicts.values()) == {"untested"} and "Partial run" in text and "1 passed" in text


def test_a_baseline_locks_the_expressions_and_the_pin(paper):
    paper(PINNED, "--baseline=baseline.json", "--baseline-update")
    _, text = paper(LEDGER.replace("< 50", "< 60"), "--baseline=baseline.json", status=1)
    assert "-   arithmetic: share < 50" in text and "-   expect: fails" in text
