"""Which files a folder scan takes, and which names belong together."""

import os
from pathlib import Path

import pytest

from upscale_audit import InputError, build, compare, mask
from upscale_audit.imaging.images.folders import expand, inventory
from upscale_audit.imaging.images.pairing import pair, pair_folders
from upscale_audit.imaging.images.write import picture_paths
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.imaging.upscalers.reconstruct import reconstruct


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(folder, names):
    for name in names.split():
        path = Path(folder, name if "." in name else f"{name}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return Path(folder)


def paired(originals, counterparts, folder="out"):
    return pair_folders(touch("gt", originals), touch(folder, counterparts))


def stems(found):
    return {name: paths[1].stem for name, paths in found.paired.items()}


@pytest.mark.parametrize(
    "counterpart", ["a.png", "a.JPG", "A.png", "a_upscayl_4x_model.png", "a_SwinIR.png", "a-4x.webp"]
)
def test_counterpart_names(counterpart):
    assert paired("a", counterpart).paired["a"][1].name == counterpart


@pytest.mark.parametrize(
    ("originals", "counterparts", "rule"),
    [
        ("0801 0802", "0801x4 0802x4", "gt/NAME.* with out/NAMEx4.*"),
        ("0801", "0801x4", "gt/NAME.* with out/NAMEx4.*"),
        ("a_HR b_HR", "a_bicubic b_bicubic", "gt/NAME_HR.* with out/NAME_bicubic.*"),
        ("a_HR", "a_bicubic", "gt/NAME_HR.* with out/NAME_bicubic.*"),
        ("a_HR b_HR", "a b", "gt/NAME_HR.* with out/NAME.*"),
        ("a_2_HR b_2_HR", "a_2_SR b_2_SR", "gt/NAME_HR.* with out/NAME_SR.*"),
        ("baby bird", "babySR birdSR", "gt/NAME.* with out/NAMESR.*"),
        ("a a_b a_1", "a_out a_b_out a_1_out", "gt/NAME.* with out/NAME_out.*"),
        ("1 11 1_a", "1 11 1_a", "gt/NAME.* with out/NAME.*"),
    ],
)
def test_an_ending_that_a_whole_folder_shares(originals, counterparts, rule):
    found = paired(originals, counterparts)
    assert stems(found) == dict(zip(originals.split(), counterparts.split(), strict=True))
    assert found.rules == [f"Pairing {rule}".replace("/", os.sep)] and not found.ambiguous


@pytest.mark.parametrize("others", ["p2", "p2 p3", "p2_x4 p3_x4"])
def test_an_ending_of_one_files_own_is_no_counterpart(others):
    found = paired("patient1 p2 p3", f"patient1_lateral {others}")
    assert list(found.paired) == [name[:2] for name in others.split()] and not found.ambiguous
    assert "patient1_lateral.png: has no original" in found.remarks[-1]


def test_such_a_file_does_not_put_the_true_counterpart_in_doubt():
    for ending in ("", "_x4"):
        found = paired("a b", f"a{ending} b{ending} a_lateral", folder=f"out{ending}")
        assert (list(found.paired), len(found.strays), found.ambiguous) == (["a", "b"], 1, [])


@pytest.mark.parametrize(
    ("originals", "counterparts"), [("a", "a_2 ab"), ("1 2", "10 20"), ("7_000 8_000", "7_001 8_001")]
)
def test_a_number_names_another_image(originals, counterparts):
    assert not paired(originals, counterparts).paired


@pytest.mark.parametrize(
    ("originals", "counterparts"),
    [("a", "a a_x4"), ("a.png a.jpg", "a"), ("a b", "a_x2 b_x2 a_x4 b_x4"), ("a b c", "a_lateral b_lateral c")],
)
def test_ambiguous_counterparts_are_refused(originals, counterparts):
    with pytest.raises(InputError, match="ambiguous"):
        pair(touch("gt", originals), touch("out", counterparts))


def test_patterns_in_one_folder():
    touch("Set[5]", "a_HR b_HR a_LR b_LR a_x4 b_x4")
    found = pair(Path("Set[5]/*_HR.png"), Path("Set[5]/*_x4.png").absolute())
    assert stems(found) == {"a": "a_x4", "b": "b_x4"} and not found.unpaired
    touch("all", "a b a_x4 b_x4")
    found = pair(Path("all"), Path("all/*_x4.png"))
    assert stems(found) == {"a": "a_x4", "b": "b_x4"} and not found.unpaired


def test_a_pattern_may_name_a_folder_or_leave_the_extension_open():
    touch("runs", "a/out b/out")
    assert list(pair(touch("gt", "a b.jpg") / "*", Path("runs/*/out.png")).paired) == ["a", "b"]
    with pytest.raises(InputError, match=r"one \*"):
        pair(Path("gt"), Path("runs/*/*.png"))
    with pytest.raises(InputError, match="holds no images"):
        pair(Path("gt"), Path("runs/*.tif"))


def test_the_same_files_on_two_sides_are_refused():
    gt, out, linked = touch("gt", "a b"), touch("out", "a b"), touch("linked", "a")
    (linked / "b.png").hardlink_to(gt / "b.png")
    for sides in ((gt, gt), (gt, gt.absolute()), (gt, gt / "*.png"), (gt, linked), (gt, out, out)):
        with pytest.raises(InputError, match="are the same file"):
            pair(*sides)


def test_each_file_of_an_incomplete_triple_is_counted():
    found = pair(touch("gt", "a b"), touch("out", "a b"), touch("tta", "a"))
    assert len(found.unpaired) == 2


def test_nested_folders_and_both_spellings_of_an_accent():
    assert list(paired("x/caf\u00e9 y/caf\u00e9", "x/cafe\u0301 y/cafe\u0301").paired) == ["x/café", "y/café"]


def test_housekeeping_files_are_ignored():
    names = "a .DS_Store Thumbs.db ._a.png notes.txt __MACOSX/a.png"
    found = paired(names, names)
    assert list(found.paired) == ["a"] and found.remarks == found.rules


def test_an_output_folder_inside_the_originals():
    found = paired("a", "a", folder="gt/upscayl_png")
    assert list(found.paired) == ["a"] and not found.missing


def test_our_own_pictures_are_left_out_and_named(folders):
    gt, notta = folders
    reconstruct(gt, gt / "restored", Pipeline(Upscaler("bicubic")))
    mask(notta / "0.png", 0.1).save_overlay(notta / "0_renamed.png")
    found = pair(gt, notta)
    assert list(found.paired) == list("0123") and not found.unpaired
    assert "upscale-audit wrote them (5)" in found.remarks[-1] and "0_renamed.png" in found.remarks[-1]
    assert not pair(gt, gt / "restored").left_out.ours


def test_a_scan_reads_a_file_or_names_it(save, photo, capsys):
    for name in ("lung.mask.png", "no extension", "1.2.840.7"):
        save(photo, Path("in", name), format="PNG")
    touch("in", "film.vob raw.h264 a.pdf")
    assert {path.name for path in expand([Path("in")])} == {"lung.mask.png", "no extension", "1.2.840.7"}
    said = capsys.readouterr().err
    assert all(word in said for word in ("(3)", "film.vob", "raw.h264", "a.pdf"))
    assert Path("in/film.vob") in inventory(Path("in"), {".vob"}).files


def test_the_dots_of_a_uid_start_no_extension(save, photo):
    for name in ("1.2.7", "1.2.8"):
        save(photo, Path("gt", name), format="PNG")
    assert list(pair(Path("gt"), touch("out", "1.2.7.png 1.2.8.png")).paired) == ["1.2.7", "1.2.8"]


@pytest.mark.parametrize("ending", ["", "_x4"])
def test_a_pattern_settles_what_a_folder_leaves_in_doubt(ending):
    gt = touch("gt", "p1 p2")
    out = touch("out", " ".join(f"{name}{ending}" for name in ("p1", "p2", "p1_lateral", "p2_lateral")))
    with pytest.raises(InputError, match="pick one with a quoted pattern"):
        pair(gt, out)
    found = pair(gt, out / f"*{ending}.png")
    assert stems(found) == {"p1": f"p1{ending}", "p2": f"p2{ending}"} and len(found.strays) == 2


@pytest.mark.parametrize("pattern", ["~no-such-user/*.png", "n" * 300 + "*.png"], ids=["tilde", "long"])
def test_a_pattern_that_cannot_match_is_bad_input(pattern):
    out = touch("out", "a")
    for call in (lambda: build(pattern, out, "a.duckdb"), lambda: compare(out, pattern)):
        with pytest.raises(InputError, match="holds no images"):
            call()


def test_a_scanners_extension_is_no_part_of_the_name():
    assert stems(paired("a.IMA b.dic", "a b")) == {"a": "a", "b": "b"}


def test_a_picture_of_an_unread_kind_is_refused_as_such(save, photo):
    save(photo, Path("gt/a.jp2"))
    save(photo, Path("out/a.png"))
    with pytest.raises(InputError, match="no other format is supported"):
        compare("gt", "out")


def test_an_overlay_keeps_the_whole_of_a_uid():
    (overlay,) = picture_paths([Path("1.2.840.7")], Path("masks"), kind="mask").values()
    assert overlay.name == "1.2.840.7.mask.png"


def test_a_white_past_the_floats_is_bad_input(photo):
    with pytest.raises(InputError, match="max_value"):
        mask(photo, 0.1, max_value=10**400)
