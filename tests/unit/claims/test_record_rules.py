"""A row counts only for the measurement that made it. Each `Records` here stands for one run."""

import hashlib
from functools import partial
from unittest import SkipTest

import numpy as np
import pytest

from upscale_audit.claims.records import (
    Record,
    RecordError,
    RecordRequest,
    Records,
    call,
    inputs,
    read_record,
    remeasuring,
    write_record,
)

UNITS = [str(number) for number in range(100)]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "claims"


@pytest.fixture
def path(folder):
    return folder / "records/scores.jsonl"


def ask(run, measure, units=UNITS, *, inputs=(), tolerance=None):
    return run.answer(RecordRequest("scores", units, measure, inputs, tolerance, None))


def gives(value, unit):
    return {"x": value}


def has_only(count, unit):
    if int(unit) >= count:
        raise FileNotFoundError(unit)
    return {"x": 1}


ONE, TWO, ABSENT = partial(gives, 1), partial(gives, 2), partial(has_only, 0)


class Clock:
    """Time passes only in `measure`, so that the tests count seconds and do not wait for them."""

    now = 0

    def taking(self, seconds, measure=ONE):
        def timed(unit):
            self.now += seconds
            return measure(unit)

        return timed

    def of(self, *checks):
        start = self.now
        self.answers = [check() for check in checks]
        return self.now - start


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    for module in (remeasuring, call):
        monkeypatch.setattr(module, "perf_counter", lambda: clock.now)
    return clock


@pytest.mark.parametrize(("seconds", "units"), [(0, 100), (1 / 8, 8), (0.4, 2), (0.9, 1), (10, 1), (10.5, 0)])
def test_the_default_takes_a_second_or_one_unit_up_to_ten_seconds(folder, clock, seconds, units):
    ask(Records(folder, recording=True), clock.taking(seconds))
    run = Records(folder)
    twenty_checks = [lambda: ask(run, clock.taking(seconds))] * 20
    assert clock.of(*twenty_checks) == pytest.approx(units * seconds)
    use = clock.answers[-1].use
    assert use.remeasured == units and ("takes about 11 seconds" in use.text) == (not units)


def test_looking_for_absent_units_takes_a_second_too(folder, clock):
    ask(Records(folder, recording=True), ONE)
    assert clock.of(lambda: ask(Records(folder), clock.taking(0.25, ABSENT))) == 1
    assert "no unit is available" in clock.answers[0].use.text


def test_many_functions_share_under_two_seconds(folder, clock):
    ask(Records(folder, recording=True), ONE)
    run = Records(folder)
    checks = [partial(ask, run, clock.taking(0.02 + number / 1e6)) for number in range(10)]
    assert clock.of(*checks) < 2 and all(answer.use.remeasured for answer in clock.answers)


@pytest.mark.parametrize(
    ("then", "now", "options", "spot_check", "agrees"),
    [
        (1.0, 1.00009, {}, None, True),
        (1.0, 1.0002, {}, None, False),
        (1.0, 1.00009, {"tolerance": 0}, None, False),
        (1.0, 1.00009, {}, 1, False),
        (10**6, 10**6 + 1, {}, None, False),
        (2**60, 2**60 + 2, {"tolerance": 1.5}, 1, False),
        (2**60, 2**60 + 1, {"tolerance": 1.5}, 1, True),
        ("cat", np.str_("cat"), {}, None, True),
        ("cat", "dog", {"tolerance": 9}, None, False),
    ],
)
def test_what_counts_as_a_difference(folder, then, now, options, spot_check, agrees):
    ask(Records(folder, recording=True), partial(gives, then))
    again = partial(ask, Records(folder, spot_check=spot_check), partial(gives, now), **options)
    if agrees:
        assert again().rows["x"].tolist() == [then] * 100
        return
    for _ in range(2):  # A second check must not pass because the time is used.
        with pytest.raises(RecordError, match="but gives"):
            again()


@pytest.mark.parametrize("recording", [False, True])
def test_two_functions_under_one_name_must_agree(folder, clock, recording):
    run = Records(folder, recording)
    for value in (1, 1, 2):
        measure = clock.taking(5, lambda unit: {"x": value})  # noqa: B023 (one code object, and one variable)
        if value == 1:
            ask(run, measure)
            continue
        with pytest.raises(RecordError, match="share this name"):
            ask(run, measure)
    assert ask(run, ABSENT).rows.units == UNITS


def test_a_changed_function_adds_nothing_to_the_old_rows(folder, path):
    ask(Records(folder, recording=True), ONE, UNITS[:1])
    with pytest.raises(RecordError):
        ask(Records(folder, recording=True), TWO)
    assert list(read_record(path).rows) == ["0"]


def test_a_spot_check_measures_rows_that_this_run_made(folder, clock):
    assert clock.of(lambda: ask(Records(folder, recording=True, spot_check=7), clock.taking(1))) == 107


@pytest.mark.parametrize(("mended", "seconds", "said"), [(ONE, 41, "Kept from"), (TWO, 101, "Discarded from")])
def test_waiting_rows_are_tested_before_they_are_kept(folder, path, clock, mended, seconds, said):
    with pytest.raises(ZeroDivisionError, match=r"scores\.unfinished"):
        ask(Records(folder, recording=True), lambda unit: {"x": (60 - int(unit)) // (60 - int(unit))})
    assert clock.of(lambda: ask(Records(folder, recording=True), clock.taking(1, mended))) == seconds
    assert said in clock.answers[0].use.text
    assert list(read_record(path).rows.values()) == [mended("")] * 100
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture
def model(tmp_path):
    model = tmp_path / "v1/model.txt"
    model.parent.mkdir()
    model.write_bytes(b"one\ntwo\n")
    return model


def stale(folder, *paths):
    try:
        return ask(Records(folder), ONE, inputs=paths).use.stale
    except SkipTest as skip:
        return str(skip)


@pytest.mark.parametrize("then", [b"a\nb\n", b"a\r\nb\r\n"])
@pytest.mark.parametrize("now", [b"a\nb\n", b"a\r\nb\r\n"])
def test_a_released_record_counts_whatever_the_line_endings(folder, path, model, monkeypatch, then, now):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 2)  # So that a chunk ends inside a line ending.
    entry = {"file": "model.txt", "sha256": hashlib.sha256(then).hexdigest()}
    write_record(path, Record("scores", [entry], dict.fromkeys(UNITS, ONE("")), [{"units": 100}]))
    model.write_bytes(now)
    assert not stale(folder, model)
    model.write_bytes(now + b"c")
    assert stale(folder, model) == "model.txt has changed"


def test_a_binary_file_has_no_line_endings(folder, model):
    model.write_bytes(b"\n\0")
    ask(Records(folder, recording=True), ONE, inputs=[model])
    model.write_bytes(b"\r\n\0")
    assert stale(folder, model)


def test_an_absent_input_is_known_by_its_name_and_folder(folder, model, tmp_path):
    other = tmp_path / "settings"
    other.write_text("")
    ask(Records(folder, recording=True), ONE, inputs=[model, other])
    model.unlink()
    assert not stale(folder, other, model)
    assert "not made from v2/model.txt" in stale(folder, tmp_path / "v2/model.txt", other)
    assert "not made from v1/other.txt" in stale(folder, model.with_name("other.txt"), other)
    assert "no longer names model.txt" in stale(folder, other)


def test_a_folder_is_its_files_names_and_contents(folder, model):
    outputs = model.parent
    ask(Records(folder, recording=True), ONE, inputs=[outputs])
    (outputs / ".DS_Store").write_text("")
    model.write_bytes(b"one\r\ntwo\r\n")
    assert not stale(folder, outputs)
    moved = model.rename(outputs / "moved.txt")
    assert stale(folder, outputs) == "v1 has changed"
    moved.unlink()
    assert not stale(folder, outputs)
    with pytest.raises(ValueError, match="holds the record itself"):
        stale(folder, folder.parent)


def test_a_stale_record_is_replaced_only_whole(folder, path, model):
    ask(Records(folder, recording=True), ONE, inputs=[model])
    before = path.read_bytes()
    model.write_text("retrained")
    for units in (UNITS, UNITS[:5]):
        with pytest.raises(RecordError, match=r"(?s)95 of its 100 units.*start afresh"):
            ask(Records(folder, recording=True), partial(has_only, 5), units, inputs=[model])
    assert path.read_bytes() == before
    run = Records(folder, recording=True)
    ask(run, TWO, UNITS[:5], inputs=[model])
    assert list(read_record(path).rows.values()) == [{"x": 2}] * 100
    with pytest.raises(RecordError, match="different inputs"):
        ask(run, TWO)


@pytest.mark.parametrize("unit", ["../a", "x/../../a", "~/a", "~jo/a", "C:/Users/a", r"\\nas\jo\a", "ours /home/jo/a"])
def test_no_local_path_is_recorded(folder, path, unit):
    for measure, units in ((ONE, [unit]), (partial(gives, unit), ["a"])):
        with pytest.raises(RecordError, match="no local path"):
            ask(Records(folder, recording=True), measure, units)
    assert list(path.parent.iterdir()) == []
    write_record(path, Record("scores", [], {unit: {"x": 1}}))  # as release 0.2.0 did
    assert ask(Records(folder, recording=True), ONE, [unit, "set5/a..b ~1.png"]).use.units == 2
