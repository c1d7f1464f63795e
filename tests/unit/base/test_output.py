"""The one way to write an output, and the names of our pictures."""

import json
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from upscale_audit import InputError, mask
from upscale_audit.base.output import (
    JUNIT,
    JUNIT_OPENING,
    OVERLAY,
    REPORT_PAGE,
    Kind,
    below_common_folder,
    check_outputs,
    made_by_us,
    starts_with,
    write_text,
)
from upscale_audit.claims.hooks.outputs import FORMATS, MARKDOWN_END, PYTEST_JUNIT
from upscale_audit.claims.solver.queries import QUERY
from upscale_audit.cli.blocks import mask as mask_command

TABLE = Kind("table", starts_with("name,value\n"))
OLD, NEW = "name,value\na,1\n", "name,value\nb,2\n"
JSON, HTML, MARKDOWN = (one.kind for one in FORMATS[:3])
XML = '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest">'
PAGE = '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="generator" content="{}">\n'
SUMMARY = "<!-- upscale-audit summary -->\n## Verdicts\n\n| `a.b` | proved | So it is. |\n"
posix = pytest.mark.skipif(os.name != "posix", reason="Needs links, pipes or /dev.")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (JSON, '[tool.pytest]\nclaims_ledger = "claims"\n'),
        (JSON, '{"claims": ["sub", "aud"]}'),
        (JSON, '{"claims": [], "conclusions": [], "partial": false, "problems": [], "environment": {}}\nnotes'),
        (HTML, 'Look for content="upscale-audit claims" in the page.'),
        (HTML, PAGE.format("upscale-audit report")),
        (REPORT_PAGE, PAGE.format("upscale-audit claims")),
        (MARKDOWN, f"# My notes\n{SUMMARY}"),
        (MARKDOWN, f"{SUMMARY}\nMy notes\n"),
        (QUERY, "; upscale-audit query, rewritten by me\n"),
        (PYTEST_JUNIT, "The root is <testsuite>."),
        (JUNIT, XML),
        (OVERLAY, "upscale-audit mask"),
    ],
)
def test_a_file_that_only_resembles_ours_is_left(tmp_path, kind, text):
    (path := tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match="already holds something else"):
        write_text(path, kind, NEW)
    assert path.read_text() == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (JSON, '{\n "claims": [], "conclusions": [], "partial": false, "problems": [], "environment": {}}\n'),
        (HTML, PAGE.format("upscale-audit claims")),
        (REPORT_PAGE, PAGE.format("upscale-audit report")),
        (MARKDOWN, f"{SUMMARY}\n{MARKDOWN_END}\n"),
        (JUNIT, JUNIT_OPENING),
    ],
)
def test_an_earlier_output_is_replaced(tmp_path, kind, text, line_end):
    (path := tmp_path / "file").write_text(text, newline=line_end)
    write_text(path, kind, NEW)
    assert path.read_text() == NEW


@pytest.mark.parametrize("before", [OLD, ""])
def test_a_full_disk_leaves_what_was_there_and_no_litter(tmp_path, monkeypatch, before):
    def half(path, content):
        path.write_text("name")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "a.csv").write_text(before)
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(InputError, match=r"a\.csv: cannot be written \(No space"):
        write_text(path, TABLE, NEW)
    assert path.read_text() == before and list(tmp_path.iterdir()) == [path]


def test_paths_that_cannot_be_outputs(tmp_path):
    (tmp_path / "file").touch()
    for name, message in {".": "is a folder", "file/a": "is not a folder", "x" * 256: "cannot be written"}.items():
        with pytest.raises(InputError, match=message):
            check_outputs([(tmp_path / name, TABLE)])


@pytest.mark.parametrize("name", ["x" * 251 + ".csv", "a." + "é" * 126])
def test_the_longest_name(tmp_path, name):
    for text in (OLD, NEW):
        write_text(tmp_path / name, TABLE, text)
    assert (tmp_path / name).read_text() == NEW


@pytest.mark.parametrize("other", ["a.csv", "A.CSV", "deep/../a.csv"])
def test_two_outputs_with_one_name(tmp_path, other):
    with pytest.raises(InputError, match="named twice"):
        check_outputs([(tmp_path / "a.csv", TABLE), (None, TABLE), (tmp_path / other, JSON)])


@posix
def test_a_link_stays_and_its_target_is_judged(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target)
    write_text(link, TABLE, OLD)
    target.chmod(0o640)
    write_text(link, TABLE, NEW)
    assert link.is_symlink() and target.read_text() == NEW and target.stat().st_mode & 0o777 == 0o640
    with pytest.raises(InputError, match="named twice"):
        check_outputs([(link, TABLE)], besides=[target])
    with pytest.raises(InputError, match="something else"):
        write_text(link, JSON, "{}")
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match="loop: cannot be written"):
        write_text(tmp_path / "loop", TABLE, NEW)


@posix
def test_a_pipe_and_an_empty_file_reach_whoever_holds_them_open(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "step_summary").touch()
    for name in ("pipe", "step_summary"):
        with os.fdopen(os.open(tmp_path / name, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            write_text(tmp_path / name, TABLE, NEW)
            assert reader.read() == NEW


@posix
@pytest.mark.parametrize(("mode", "kept"), [("w", ""), ("a", "earlier\n")])
def test_standard_output_sent_to_a_file_loses_nothing(tmp_path, mode, kept):
    code = "from upscale_audit.base.output import *; print(1); write_text(Path('/dev/stdout'), None, '2'); print(3)"
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open(mode) as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == kept + "1\n23\n"


def test_our_pictures_are_known_by_content(tmp_path, photo, save):
    mask(photo, 0.03).save_overlay(str(tmp_path / "renamed"))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "compare with upscale-audit mask")
    theirs = save(photo, tmp_path / "lung.mask.png", pnginfo=notes)
    assert [made_by_us(path) for path in (tmp_path / "renamed", theirs, tmp_path)] == [OVERLAY, None, None]


def test_pictures_of_files_on_two_drives():
    def names(*paths):
        return [name.as_posix() for name in below_common_folder([PureWindowsPath(path) for path in paths])]

    assert names(r"C:\x\a.png", r"D:\x\a.png", r"\\nas\x\a.png") == ["C/x/a.png", "D/x/a.png", "nas-x/a.png"]
    assert names(r"C:\x\one\a.png", r"C:\x\two\a.png") == ["one/a.png", "two/a.png"]


@pytest.fixture
def overlays(tmp_path, capsys):
    """Runs `mask` on flat pictures, and gives each overlay's name and grey level."""

    def overlays(*images, folder="out"):
        mask_command(list(images), "0", tmp_path / folder, as_json=True)
        paths = [Path(json.loads(line)["overlay"]) for line in capsys.readouterr().out.splitlines()]
        return {path.name: level(path) for path in paths}

    return overlays


def flat(value):
    return np.full((9, 9), value, np.uint8)


def level(path):
    return np.asarray(Image.open(path))[8, 8, 0]  # in the margin, which is never tinted


def test_overlays_whose_names_collide_within_a_run(tmp_path, save, overlays):
    names = ["a.png", "a.bmp", "a.png.png", "x" * 251 + ".png", "x" * 250 + "y.png", "é" * 125 + ".png"]
    for number, name in enumerate(names):
        save(flat(number), tmp_path / "in" / name)
    first = overlays(tmp_path / "in")
    assert sorted(first.values()) == list(range(6))
    assert overlays(tmp_path / "in") == first and len(list((tmp_path / "out").iterdir())) == 6


def test_overlays_whose_names_collide_across_runs(tmp_path, save, overlays):
    one, two = save(flat(1), tmp_path / "one/a.png"), save(flat(2), tmp_path / "two/a.png")
    for path in (one, two, two, one):
        overlays(path)
    assert sorted(map(level, (tmp_path / "out").iterdir())) == [1, 2]
    assert overlays(save(flat(3), one)) == {"a.mask.png": 3}
    assert str(tmp_path).encode() not in (tmp_path / "out/a.mask.png").read_bytes()


def test_an_input_named_like_an_overlay_is_read_and_kept(tmp_path, save, overlays):
    save(flat(1), tmp_path / "in/lung.png")
    theirs = save(flat(2), tmp_path / "in/lung.mask.png")
    before = theirs.read_bytes()
    for _ in range(2):
        assert sorted(overlays(tmp_path / "in", folder="in").values()) == [1, 2]
    assert theirs.read_bytes() == before


def test_evidence_pictures_whose_names_collide_across_runs(tmp_path, save, run):
    for folder, value in (("one", 1), ("two", 200)):
        done = run("detect", save(flat(value), tmp_path / folder / "a.png"), "-o", "out")
    assert len({path.read_bytes() for path in (tmp_path / "out").iterdir()}) == 2 and "is shown in" in done.stderr


@pytest.mark.parametrize("path", [None, 3, "", "a\0.png", "x" * 300, "notes.txt", "notes.txt/a.png"])
def test_save_overlay_refuses_a_bad_path_in_pythons_terms(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("upscale-audit mask")
    with pytest.raises(InputError) as refused:
        mask(flat(1), 0.03).save_overlay(path)
    assert " -" not in str(refused.value) and Path("notes.txt").read_text() == "upscale-audit mask"


@pytest.mark.parametrize(
    ("image", "options"),
    [(None, {}), (3, {}), (flat(1)[:7], {}), (flat(1), {"max_value": -4}), (flat(1), {"max_value": "255"})],
)
def test_mask_refuses_bad_input_in_pythons_terms(image, options):
    with pytest.raises(InputError) as refused:
        mask(image, 0.03, **options)
    assert "--" not in str(refused.value)


def test_mask_takes_a_pillow_image(photo):
    assert np.array_equal(mask(Image.fromarray(photo), 0.03).at_risk, mask(photo, 0.03).at_risk)
