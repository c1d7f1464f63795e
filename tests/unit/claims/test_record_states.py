"""A state machine over a user's project, which looks for a lost row or a green gate that should be red."""

import io
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from upscale_audit.claims.records import call, extending, inputs, remeasuring, storage
from upscale_audit.claims.rules import audit, results

# Two checks share one record, and one of its units.
LISTS = {"paper.first": ["a", "b"], "paper.second": ["b", "c", "d"]}
UNITS = ["a", "b", "c", "d"]
LEDGER = '[source]\ntitle = "A paper"\n' + "".join(
    f'[[claim]]\nid = "{claim}"\nsection = "1"\nstatement = "It is measured."\n' for claim in LISTS
)
TESTS = """
import json, os
from pathlib import Path
import pytest

def measure(unit):
    if unit == os.environ["INTERRUPT_AT"]:
        raise KeyboardInterrupt
    score = 100 * int(Path("{model}").read_text()) + 10 * {code} + int(Path(unit).read_text())
    with open("measured", "a") as log:
        log.write(unit)
    return dict(score=score)

CASES = [pytest.param(units, marks=pytest.mark.claim(claim, "recomputed")) for claim, units in {lists}.items()]

@pytest.mark.parametrize("units", CASES)
def test_scores(check, units):
    rows = check.recorded("scores", units, measure, inputs=["{model}"])
    check.finding(True, json.dumps(dict(zip(rows.units, rows["score"].tolist()))))
"""
PYTEST = ["-p", "upscale_audit.claims.plugin", "--assert=plain", "--tb=no", "--import-mode=importlib", "--capture=no"]
PYTEST += [f"-pno:{name}" for name in ("cacheprovider", "unraisableexception", "threadexception", "faulthandler")]
# Before each run, the user changes something, and has some of the files. One step does both, since runs are costly.
changes = st.sampled_from(["code", "weights", "other model", "a", "d", "nothing"])
absences = st.sampled_from([(), ("d",), ("model",), ("a",), UNITS]) | st.just(())
edits = st.tuples(changes, absences)


class Project(RuleBasedStateMachine):
    """Its attributes are the truth, which `run` writes to the project's files."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "claims").mkdir()
        (self.folder / "claims/paper.toml").write_text(LEDGER)
        (self.folder / "pytest.ini").write_text("")
        self.record_file = self.folder / "claims/records/scores.jsonl"
        self.model_name, self.weights, self.code = "model-0", 0, 0
        self.data = dict.fromkeys(UNITS, 0)
        self.absent = set()
        self.recorded = set()

    def teardown(self):
        shutil.rmtree(self.folder)

    def apply(self, change, absent):
        if change == "code":
            self.code = 1 - self.code
        if change in UNITS:
            self.data[change] = 1 - self.data[change]
        if change in ("weights", "other model"):
            self.weights += 1
        if change == "other model":
            self.model_name = f"model-{self.weights}"
        self.absent = set(absent)

    def afresh(self, unit):
        return 100 * self.weights + 10 * self.code + self.data[unit]

    def run(self, *options, interrupt_at=""):
        """Run pytest in this process, and say whether it was green."""
        files = {unit: str(value) for unit, value in self.data.items() if unit not in self.absent}
        if "model" not in self.absent:
            files[self.model_name] = f"{self.weights}\n"
        files["test_paper.py"] = TESTS.format(model=self.model_name, code=self.code, lists=LISTS)
        for name in (*UNITS, self.model_name):
            (self.folder / name).unlink(missing_ok=True)
        for name, text in (files | {"measured": ""}).items():
            (self.folder / name).write_text(text)
        os.environ["INTERRUPT_AT"] = interrupt_at
        sys.modules.pop("test_paper", None)
        with chdir(self.folder), redirect_stdout(io.StringIO()):
            return pytest.main([*PYTEST, "--claims-json=audit.json", *options]) == 0

    def scores(self):
        claims = json.loads((self.folder / "audit.json").read_text())["claims"]
        return {claim["id"]: json.loads(claim["checks"][0]["findings"][0]["text"]) for claim in claims}

    def require_true_scores(self):
        """Only an absent file may hide a change. An absent model hides all but its own replacement."""
        for claim, scores in self.scores().items():
            assert list(scores) == LISTS[claim], "a listed unit was not examined"
            if "model" in self.absent:
                assert self.header()["inputs"][0]["file"] == self.model_name, "another model's record was used"
                continue
            for unit in scores.keys() - self.absent:
                assert scores[unit] == self.afresh(unit), "a green run differs from measuring afresh"

    def delete_record(self):
        self.record_file.unlink(missing_ok=True)
        self.recorded = set()

    def header(self):
        return json.loads(self.record_file.read_text().splitlines()[0])

    def rows_in_record(self):
        lines = self.record_file.read_text().splitlines() if self.record_file.exists() else []
        return dict(map(json.loads, lines[1:-1]))

    def run_recording(self, *options):
        """Even a red run must write no false row."""
        before = self.rows_in_record()
        is_green = self.run("--record", *options)
        for unit, score in self.rows_in_record().items() - before.items():
            assert unit in self.absent or score == self.afresh(unit), "a false row was recorded"
        return is_green

    @initialize(recorded=st.booleans())
    def start(self, recorded):
        if recorded:
            assert self.run("--record")

    @rule(edit=edits)
    def record(self, edit):
        self.apply(*edit)
        baseline = "--baseline=baseline.json"
        if self.run_recording(baseline, "--baseline-update"):
            self.require_true_scores()
            assert self.run(baseline), "a fresh baseline fails"

    @rule(unit=st.sampled_from(UNITS[1:]), edit=edits)
    def interrupt_and_resume(self, unit, edit):
        self.delete_record()
        self.run("--record", "--spot-check=0", interrupt_at=unit)
        journal = self.record_file.with_suffix(".unfinished")
        lines = journal.read_text().split() if journal.exists() else []
        kept = self.rows_in_record().keys() | {json.loads(line)["unit"] for line in lines}
        assert kept >= set((self.folder / "measured").read_text()), "an interrupted run lost a row"
        self.record(edit)

    @rule(edit=edits)
    def start_afresh(self, edit):
        self.apply(*edit)
        self.delete_record()
        is_green = self.run_recording("--fail-on=differs")
        assert is_green or self.absent, "deleting the record does not mend it"
        if is_green:
            self.require_true_scores()

    @rule(edit=edits)
    def run_the_gate(self, edit):
        self.apply(*edit)
        if self.run("--fail-on=differs"):
            self.require_true_scores()

    @invariant()
    def no_row_is_lost(self):
        assert self.rows_in_record().keys() >= self.recorded, "the record lost a row"
        self.recorded = self.rows_in_record().keys()


@pytest.fixture
def explore(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("INTERRUPT_AT", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # The test file changes several times a second.
    monkeypatch.setattr(remeasuring, "perf_counter", lambda: 0)  # A busy machine must not shorten the re-measuring.

    def explore(*phases):
        quick = settings(max_examples=50, stateful_step_count=6, deadline=None, database=None)
        chosen = settings(quick, phases=phases, suppress_health_check=list(HealthCheck), report_multiple_bugs=False)
        run_state_machine_as_test(seed(0)(lambda: Project()), settings=chosen)

    return explore


def test_no_row_is_lost_and_a_green_gate_is_true(explore):
    explore(Phase.generate, Phase.shrink)


def nothing(*_):
    return []


def trusted(self, journal, units):
    return {unit: row for unit, row in journal.rows().items() if unit in units}


FAULTS = {
    "no re-measuring": (call.Call, "briefly", nothing, "differs from measuring afresh"),
    "trusted journal": (extending.Extension, "_waiting", trusted, "false row was recorded"),
    "no journal": (storage.Journal, "add", nothing, "interrupted run lost a row"),
    "shrinking record": (extending.Extension, "_require_nothing_lost", nothing, "record lost a row"),
    "inputs ignored": (inputs.Input, "matches", lambda *_: True, "another model's record"),
    "partial passes": (results.CheckResult, "unexamined", "", "not examined"),
    "early checksum": (audit, "_use_final_checksums", nothing, "fresh baseline fails"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_it_finds_a_planted_fault(explore, monkeypatch, fault):
    *replacement, message = FAULTS[fault]
    monkeypatch.setattr(*replacement)
    with pytest.raises(AssertionError, match=message):
        explore(Phase.generate)
