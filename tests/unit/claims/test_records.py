"""Records, in a stranger's project under a real pytest."""

import json
import math
import re
import shutil
from fractions import Fraction

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.records import Record, RecordRequest, Records, draw, read_record, share_caught, write_record

LEDGER = """
[source]
title = "A paper"

[[claim]]
id = "paper.mean"
section = "1"
statement = "The mean score is {mean}."
printed = { mean = "14.5" }
margins = { mean = "5" }
"""
TEST = """
import os
from pathlib import Path

import numpy as np
import pytest

from upscale_audit.claims.sampling import Share


def measure(unit):
    score = int(Path("data", unit).read_text())
    if unit == os.environ.get("DIE_AT"):
        os._exit(9)
    with open("calls", "a") as calls:
        calls.write(unit + "\\n")
    return {"score": np.int64(score), "undefined": float("nan"), "best": float("inf")}


@pytest.mark.claim("paper.mean", "independent")
@pytest.mark.parametrize("again", range(2))
def test_mean(check, again):
    units = [f"u{number}" for number in range(30)]
    rows = check.recorded("scores", units, measure, inputs=["model.bin"], tolerance={"score": 1})
    assert rows["score"].dtype.kind == "i" and np.isnan(rows["undefined"]).all() and np.isinf(rows["best"]).all()
    check.measured("mean", Share.of(rows["score"], np.ones(len(rows.units))).estimate())
"""


class Project:
    def __init__(self, folder, run):
        self.folder, self._run = folder, run
        self.record = folder / "claims/records/scores.jsonl"

    def __call__(self, *options, status=0):
        """Runs pytest. `calls` then lists the units that it measured."""
        (self.folder / "calls").write_text("")
        done = self._run("--claims-json=out.json", *options, module="pytest", status=status)
        self.text = " ".join((done.stdout + done.stderr).split())
        self.calls = (self.folder / "calls").read_text().split()
        if status in (0, 1):
            (self.claim,) = json.loads((self.folder / "out.json").read_text())["claims"]
            self.check = self.claim["checks"][0]
        return self

    def keep_only(self, count):
        for number in range(count, 30):
            (self.folder / f"data/u{number}").unlink()


@pytest.fixture
def project(tmp_path, run, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    files = {"claims/paper.toml": LEDGER, "pytest.ini": "", "test_paper.py": TEST, "model.bin": "weights"}
    files["conftest.py"] = 'pytest_plugins = ["upscale_audit.claims.plugin"]'
    for name, text in (files | {f"data/u{number}": str(number) for number in range(30)}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return Project(tmp_path, run)


def test_a_record_gives_the_verdict_without_data_or_inputs(project):
    live = project().check
    assert len(project.calls) == 30 and live["recorded"] is None and not project.record.exists()
    project("--record")
    assert str(project.folder) not in project.record.read_text()
    assert [path.name for path in project.record.parent.iterdir()] == ["scores.jsonl"]
    shutil.rmtree(project.folder / "data")
    (project.folder / "model.bin").unlink()
    project()
    assert project.claim["verdict"] == "replicated" and project.check["recorded"] == {"units": 30, "remade": 0}
    assert project.check["findings"] == live["findings"]
    assert "no unit of the record scores is available" in project("--spot-check=1", status=1).check["reason"]
    assert project.claim["verdict"] == "error"


def test_with_neither_record_nor_data_the_claim_is_untested(project):
    project.keep_only(0)
    assert project("--record").claim["verdict"] == "untested" and not project.record.exists()
    assert "nothing was confirmed" in project("--spot-check=2", status=1).text


def test_a_killed_recording_resumes(project, monkeypatch):
    monkeypatch.setenv("DIE_AT", "u12")
    assert len(project("--record", status=9).calls) == 12
    with project.record.with_suffix(".unfinished").open("a") as journal:
        journal.write('\n{"inputs":"torn')
    monkeypatch.delenv("DIE_AT")
    assert project("--record", "--spot-check=0").calls == [f"u{number}" for number in range(12, 30)]
    assert [row["score"] for row in read_record(project.record).rows.values()] == list(range(30))


def test_a_changed_measurement_is_an_error_with_no_option(project):
    project("--record")
    assert project().check["recorded"]["remade"] > 0 and "Measured again, with the same result" in project.text
    for path in (project.folder / "data").iterdir():
        path.write_text("99")
    assert project(status=1).claim["verdict"] == "error" and "but gives 99" in project.check["reason"]
    assert project("--spot-check=0").calls == []


def test_missing_units_fail_every_gate_unless_accepted(project):
    project.keep_only(25)
    assert project().claim["verdict"] == "inconclusive" and project.check["partial"]
    for gate in (["--fail-on=differs"], ["--baseline=b.json", "--baseline-update"], ["-o", "claims_own=true"]):
        assert "5 of the 30 units of scores" in project(*gate, status=1).text
    assert not (project.folder / "b.json").exists()
    (project.folder / "test_paper.py").write_text(TEST.replace("inputs=", "partial=True, inputs="))
    assert not project("--fail-on=differs").check["partial"] and "Left out" in project.text


def test_a_measure_that_skips_leaves_the_record_in_use(project):
    project("--record")
    (project.folder / "test_paper.py").write_text(
        TEST.replace("    score = ", "    pytest.skip('No GPU.')\n    score = ")
    )
    assert (
        project().claim["verdict"] == "replicated" and "Not measured again" in project.text and "No GPU" in project.text
    )


def test_a_changed_input_makes_the_record_stale(project):
    project("--record", "--baseline=baseline.json", "--baseline-update")
    project("--baseline=baseline.json", "--spot-check=2")
    before = project.record.read_bytes()
    (project.folder / "model.bin").write_text("retrained")
    assert len(project().calls) == 30 and project.check["recorded"] is None
    assert "is stale, and is not used: model.bin has changed" in project.check["records"][0]["text"]
    assert project.record.read_bytes() == before
    project("--record", "--baseline=baseline.json", status=1)
    assert len(project.calls) == 30 and "started afresh" in project.check["records"][0]["text"]
    assert "inputs record scores" in project.text


def test_a_spot_check_catches_a_false_row_and_allows_the_tolerance(project):
    project("--record")
    project.keep_only(10)
    (project.folder / "data/u3").write_text("4")
    spot = project("--spot-check=all").check["records"][0]["spot_check"]
    assert (spot["remade"], spot["pool"], spot["pool_is_exact"]) == (10, 10, True)
    (project.folder / "data/u3").write_text("5")
    assert project("--spot-check=all", status=1).claim["verdict"] == "error"
    assert "u3 in the record scores has score = 3, but gives 5" in project.check["reason"]


def test_workers_share_one_writer_and_one_draw(project):
    assert len(project("--record", "--spot-check=0", "-p", "xdist.plugin", "-n2").calls) == 30
    project("--spot-check=3", "-p", "xdist.plugin", "-n2")
    first, second = (check["records"][0]["spot_check"] for check in project.claim["checks"])
    assert first == second and project.check["recorded"] == {"units": 30, "remade": 3}
    assert set(project.calls) == set(draw([f"u{number}" for number in range(30)], first["seed"])[:3])
    assert project("--spot-check=3").check["records"][0]["spot_check"]["seed"] != first["seed"]


def test_bad_use_exits_with_2(project):
    assert "neither a number" in project("--spot-check=-1", status=2).text
    shutil.copytree(project.folder / "claims", project.folder / "site-packages/claims")
    assert "installed package" in project("--record", "--claims-ledger=site-packages/claims", status=2).text
    project.record.parent.mkdir()
    project.record.write_text("my notes")
    assert "does not begin as" in project("--record", status=2).text
    assert project.record.read_text() == "my notes"


@pytest.fixture
def written(tmp_path):
    path = tmp_path / "records/scores.jsonl"
    write_record(path, Record("scores", [], {"a": {"x": 1.5}, "b": {"x": 2}, "c": {"x": 3}}))
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: text[: text.index('["c"')], "cut short"),
        (lambda text: text.replace("1.5", "1.6"), "fails its checksum"),
        (lambda text: text.replace('["b",2]\n', ""), "fails its checksum"),
        (lambda text: "", "does not begin"),
        (lambda text: "[1, 2]", "does not begin"),
    ],
)
def test_a_damaged_record_is_refused(written, change, message):
    written.write_text(change(written.read_text()))
    with pytest.raises(InputError, match=message):
        read_record(written)


def test_another_experiments_record_is_refused(written):
    with pytest.raises(InputError, match="record of 'scores'"):
        read_record(written.rename(written.with_name("losses.jsonl")))


def test_a_windows_checkout_reads_the_same(written):
    clean = read_record(written)
    written.write_bytes(b"\xef\xbb\xbf" + written.read_bytes().replace(b"\n", b"\r\n"))
    assert read_record(written) == clean


def evidence(folder, units, measure, *, tolerance=None, at_hand=None, **run):
    return Records(folder, **run).answer(RecordRequest("scores", units, measure, [], tolerance, at_hand))


def only(**values):
    def measure(unit):
        if unit not in values:
            raise FileNotFoundError(unit)
        return {"x": values[unit]}

    return measure


def test_other_units_are_measured_or_counted(written, tmp_path):
    found = evidence(tmp_path, ["e", "d", "b"], only(d=4))
    assert found.rows.units == ["d", "b"] and found.rows["x"].tolist() == [4, 2]
    assert (found.use.units, found.use.measured, found.use.left_out) == (1, 1, 1)
    assert evidence(tmp_path, None, only()).rows.units == ["a", "b", "c"]
    evidence(tmp_path, ["d"], only(d=4), recording=True)
    assert list(read_record(written).rows) == ["a", "b", "c", "d"]


def test_the_pool_is_exact_only_where_it_is_known(written, tmp_path):
    measure = only(a=1.5, b=2, c=3)
    assert not evidence(tmp_path, None, measure, spot_check=1).use.spot_check.pool_is_exact
    spot = evidence(tmp_path, None, measure, spot_check=1, at_hand=lambda unit: unit != "c").use.spot_check
    assert (spot.pool, spot.pool_is_exact) == (2, True)


@pytest.mark.parametrize(
    ("units", "measure", "options", "message"),
    [
        (["a"], only(a=math.nan), {"spot_check": 1, "tolerance": 9}, "gives nan"),
        (["a"], lambda _: {"x": 1.5, "y": 0}, {"spot_check": 1}, "other keys"),
        (["d"], lambda _: {"y": 0}, {"recording": True}, "only one of a and d"),
        (["d"], lambda _: {"x": "1"}, {}, "one number for each name"),
        (["d"], lambda _: 3, {}, "dict of numbers"),
        (["a", "a"], only(), {}, "repeat a name"),
        (["/home/me/a"], only(), {}, "no local path"),
        (["a"], only(), {"tolerance": {"y": 1}}, "tolerance names 'y'"),
        (["a"], only(), {"tolerance": math.inf}, "must be finite"),
    ],
)
def test_a_mistake_is_named_and_changes_no_record(written, tmp_path, units, measure, options, message):
    before = written.read_bytes()
    with pytest.raises((AssertionError, TypeError, ValueError), match=re.escape(message)):
        evidence(tmp_path, units, measure, **options)
    assert written.read_bytes() == before


@pytest.mark.parametrize(("drawn", "pool"), [(1, 1), (1, 7), (3, 200), (3, 64), (10, 11), (50, 400), (64, 64)])
def test_the_share_caught_is_the_smallest_that_a_draw_meets(drawn, pool):
    def missed(false):
        return Fraction(math.comb(pool - false, drawn), math.comb(pool, drawn))

    false = round(share_caught(drawn, pool) * pool)
    assert missed(false) <= Fraction(1, 20) < missed(false - 1)
    assert missed(math.ceil(share_caught(drawn, None) * pool)) <= Fraction(1, 20)
