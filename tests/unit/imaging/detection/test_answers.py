"""What the `detect` command gives people to act on: reasons, totals, a gate, a CSV file and a page."""

import csv
import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import upscale_audit
from upscale_audit import InputError
from upscale_audit.cli.app import app
from upscale_audit.imaging.detection import plots, tables

OLD_KEYS = ["path", "verdict", "factor", "factor_x", "factor_y", "source_size", "confidence"]


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def detect(*arguments, status=0):
        done = CliRunner().invoke(app, ["detect", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return detect


@pytest.fixture
def stills(tmp_path, pan, save, photo):
    save(photo, tmp_path / "native.png")
    save(pan("camera", 0.1, 2)[0], tmp_path / "=1+1,<b>.png")
    save(photo[:9, :9], tmp_path / "tiny.png")
    return ["native.png", "=1+1,<b>.png", "tiny.png"]


@pytest.fixture
def mixed(video, pan):
    return video("mixed.mp4", pan("camera", 1) + pan("astronaut", 2, 2)).name


def test_the_table_gives_reasons_shots_and_totals(detect, stills, mixed):
    lines = detect(*stills, mixed).stdout.splitlines()
    assert lines[3].split() == ["undetermined", "tiny.png"] and lines[4].strip() == "too small or too flat to measure"
    assert lines[6].strip() == "2 shots in 0:03.0: 67% upscaled, 33% native" and lines[8].endswith("0:01.0–0:03.0")
    assert lines[-1] == "4 files: 1 upscaled, 1 mixed, 1 undetermined, 1 native"


def test_json_keeps_its_keys_and_agrees_with_python(detect, stills, mixed):
    done = detect(*stills, mixed, "--json")
    native, _, tiny, video = map(json.loads, done.stdout.splitlines())
    assert list(native) == OLD_KEYS and list(tiny) == [*OLD_KEYS, "reason"] and tiny["confidence"] == 0
    assert list(video) == [*OLD_KEYS, "upscaled_share", "shots"] and "4 files" in done.stderr
    python = json.loads(json.dumps(asdict(upscale_audit.detect(mixed))))
    assert all(shot.items() <= same.items() for shot, same in zip(video["shots"], python["shots"], strict=True))
    assert (video["verdict"], video["upscaled_share"]) == (python["verdict"], python["upscaled_share"])


def test_quick_says_so_everywhere(detect, mixed):
    assert tables.QUICK in detect(mixed, "--quick", "--csv", "a.csv", "--html", "a.html").stdout
    assert tables.QUICK in Path("a.html").read_text() and '"yes"' in Path("a.csv").read_text()
    line = json.loads(detect(mixed, "--quick", "--json").stdout)
    assert line["quick"] and "shots" not in line


def test_the_gate(detect, stills, mixed):
    detect("native.png", "tiny.png", "--fail-on", "upscaled")
    detect("=1+1,<b>.png", "--fail-on", "mixed")
    assert "mixed, with upscaled shots: mixed.mp4" in detect(mixed, "--fail-on", "upscaled", status=1).stderr
    assert "(2)" in detect(*stills, "--fail-on", "upscaled", "--fail-on", "undetermined", status=1).stderr
    detect(*stills, "missing.png", "--fail-on", "upscaled", status=2)
    detect("native.png", "--fail-on", "upscale", status=2)


def test_the_csv_keeps_names_as_text(detect, stills):
    for _ in range(2):  # Our own earlier file is replaced.
        detect(*stills, "@gone\n.png", "--csv", "a.csv", status=2)
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines(keepends=True)))
    assert [row["path"] for row in rows] == ["native.png", "'=1+1,<b>.png", "tiny.png", "'@gone\n.png"]
    assert [rows[1][key] for key in ("factor", "source_width", "source_height")] == ["2.0", "168", "144"]
    assert rows[2]["confidence"] == "" and "too small" in rows[2]["reason"] and rows[3]["reason"].startswith("'@")


def test_a_csv_that_the_user_has_added_to_is_kept(detect, stills):
    detect("tiny.png", "--csv", "a.csv")
    Path("a.csv").write_text(mine := Path("a.csv").read_text() + "my note\n")
    with pytest.raises(InputError, match="unedited"):
        detect("tiny.png", "--csv", "a.csv")
    assert Path("a.csv").read_text() == mine


@pytest.mark.parametrize("options", [["--csv", "tiny.png"], ["--html", "tiny.png"], ["--csv", "a", "--html", "a"]])
def test_an_output_takes_no_other_files_place(detect, stills, options):
    before = Path("tiny.png").read_bytes()
    with pytest.raises(InputError, match=r"something else|named twice"):
        detect("native.png", *options)
    assert Path("tiny.png").read_bytes() == before and not Path("a").exists()


def test_the_page_stands_alone(detect, stills, mixed, tmp_path):
    for _ in range(2):
        detect(*stills, mixed, "missing.png", "--html", "a.html", status=2)
    page = Path("a.html").read_text()
    assert page.count("<article") == 5 and page.count("<img") == 4 and page.count("<polyline") == 6
    assert re.findall(r'<rect class="(\w+)" x="(\d+)', page) == [("native", "0"), ("upscaled", "33")]
    assert "=1+1,&lt;b&gt;.png" in page and "too small" in page and tmp_path.name not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_the_plotted_peak_lies_at_the_factor(detect, tmp_path, pan, save):
    save(pan("gravel", 0.1, 2.4)[0], tmp_path / "a.png")
    detect("a.png", "--html", "a.html")
    page = Path("a.html").read_text()
    points = np.array([point.split(",") for point in re.search(r'points="([^"]*)', page)[1].split()], int)
    ticks = {label: float(x) for x, label in re.findall(r'<text x="([\d.]+)"[^>]*>([\d.]+)×', page)}
    right = points[points[:, 0] > ticks["2"]]
    expected = np.interp(np.log(2.4), np.log([2, 3]), [ticks["2"], ticks["3"]])
    assert right[right[:, 1].argmin(), 0] == pytest.approx(expected, abs=3)
    assert float(re.search(r'class="found" d="M([\d.]+)', page)[1]) == pytest.approx(expected, abs=1)


def test_a_large_page_names_every_file(detect, tmp_path, photo, save, monkeypatch):
    monkeypatch.setattr(plots, "MAX_IMAGES", 2)
    for number in range(5):
        save(photo[:9, :9], tmp_path / f"in/{number}.png")
    detect("in", "--html", "a.html")
    page = Path("a.html").read_text()
    assert page.count("<article") == 5 and page.count("<img") == 2 and "The first 2 have images" in page


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (59.96, "1:00.0"), (3725.5, "1:02:05.5")])
def test_times(seconds, text):
    assert tables.clock(seconds) == text
