"""Counterparts must show the same picture."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support.reports.folder import Folder
from upscale_audit import InputError, block_terms, build, calibrate, compare, report
from upscale_audit.imaging.blocks.database import open_database
from upscale_audit.imaging.images.likeness import mismatch
from upscale_audit.imaging.images.read import Grey, read_grey
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.imaging.upscalers.reconstruct import reconstruct
from upscale_audit.resources import resource

BUNDLED = sorted(resource("fixtures/images").glob("*/*.png"))
SLIPS = [
    (np.invert, "negative"),
    (np.rot90, "rotated"),
    (lambda pixels: np.rot90(pixels, 2), "rotated"),
    (lambda pixels: np.rot90(pixels, 3), "rotated"),
    (np.fliplr, "mirrored"),
    (np.flipud, "mirrored"),
    (np.transpose, "mirrored"),
    (lambda pixels: np.roll(pixels, 100, (0, 1)), "another image"),
]


def resized(pixels, size):
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))


def restored(pixels, factor=4):
    height, width = pixels.shape
    return resized(resized(pixels, (width // factor, height // factor)), (width, height))


@pytest.fixture
def build_one(tmp_path, save):
    def build_one(x, y, **options):
        save(x, tmp_path / "gt/a.png")
        save(y, tmp_path / "out/a.png")
        return build(tmp_path / "gt", tmp_path / "out", tmp_path / "a.duckdb", **options)

    return build_one


@pytest.mark.parametrize(("slip", "cause"), SLIPS)
def test_a_slip_is_refused_with_its_cause_unless_admitted(tmp_path, build_one, photo, slip, cause):
    wrong = slip(restored(photo))
    (problem,) = build_one(photo, wrong).problems
    assert cause in problem and "a.png" in problem and "allow_mismatch=True" in problem
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gt", "out"]
    assert build_one(photo, wrong, allow_mismatch=True).mismatched == ["a"]
    assert report(tmp_path / "a.duckdb")["n_images_mismatched"] == 1


@pytest.mark.parametrize(("slip", "cause"), SLIPS)
def test_a_small_input_is_checked_against_a_large_output(photo, slip, cause):
    small, large = Grey(resized(photo, (128, 128)), 255), restored(photo, 3)
    assert mismatch(small, Grey(large * np.uint16(16), 4095)) is None
    assert cause in mismatch(small, Grey(slip(large), 255))


def test_an_oblong_picture_on_its_side_is_called_rotated(build_one, photo):
    assert "rotated" in build_one(photo[:200], np.rot90(photo[:200])).problems[0]


def test_a_nearly_symmetric_picture_in_a_mirror(build_one, photo):
    x = np.uint8(0.75 * photo + 0.25 * np.fliplr(photo))
    assert "mirrored" in build_one(x, np.fliplr(restored(x))).problems[0]


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_honest_pairs_pass_when_dark_tinted_or_tiny(path):
    x = read_grey(path).eight_bit()[:384, :384]
    y = restored(x)
    for first, second in ((x, y), (x // 32, y // 32), (x, y // 2 + 70), (x[:8, :8], y[:8, :8]), (x[:16], y[:16])):
        assert mismatch(Grey(first, 255), Grey(second, 255)) is None


def test_flat_pictures_pass_at_their_own_level_only(build_one):
    grain = np.random.default_rng(0).integers(0, 12, (256, 256), np.uint8)
    assert build_one(grain, np.full_like(grain, 250)).problems
    assert not build_one(grain, np.full_like(grain, 8)).problems


def test_every_sample_pair_passes(data, tmp_path):
    sets = [("nih/gt", folder) for folder in data.glob("nih/*/") if folder.name != "gt"]
    sets += [("kodak", folder) for folder in data.glob("kodak-4x/*/")]
    if not sets:
        pytest.skip("Needs the sample data.")
    for number, (originals, folder) in enumerate(sets):
        assert not build(data / originals, folder, tmp_path / f"{number}.duckdb").problems


def test_an_output_cropped_to_a_multiple_of_the_factor(tmp_path, build_one, photo):
    x, y = photo[:251, :257], restored(photo[:248, :256])
    built = build_one(x, y)
    assert (built.blocks, built.cropped, built.problems) == (31 * 32, ["a"], [])
    with open_database(tmp_path / "a.duckdb") as opened:
        stored = opened.connection.execute("SELECT ssim_s_notta FROM blocks ORDER BY row, col").fetchnumpy()
    assert np.array_equal(stored["ssim_s_notta"], block_terms(x[:248, :256], y).structure.ravel())
    assert report(tmp_path / "a.duckdb")["n_images_cropped"] == 1


def test_a_smaller_output_that_is_not_the_top_left_part(build_one, photo):
    x = photo[:251, :251]
    assert "resized from the whole" in build_one(x, resized(resized(x, (62, 62)), (248, 248))).problems[0]
    assert "centre" in build_one(x, restored(x[1:249, 1:249])).problems[0]
    (problem,) = build_one(x, x[:200]).problems
    assert "251×251 but its reconstruction is 251×200" in problem and "resiz" not in problem.partition(": the")[2]


def test_a_reconstruction_of_an_original_that_has_since_changed(tmp_path, folders, save):
    gt = folders[0]
    reconstruct(gt, tmp_path / "restored", Pipeline(Upscaler("bicubic")))
    save(read_grey(gt / "1.png").pixels | 1, gt / "1.png")
    (problem,) = build(gt, tmp_path / "restored", tmp_path / "a.duckdb").problems
    assert "1.png" in problem and "has since changed" in problem


def test_the_claims_take_no_evidence_from_a_negative(tmp_path, photo, save):
    save(photo, tmp_path / "nih/gt/2.png")
    save(~photo, tmp_path / "nih/standard/2.png")
    with pytest.raises(InputError, match=r"2\.png: the second is a negative of its original$"):
        Folder(tmp_path).read_pair("standard", "2")


def test_the_command_prints_its_rule_and_every_result_counts_the_unpaired(run, tmp_path, folders):
    for path in list(folders[1].iterdir()):
        path.rename(path.with_stem("stray" if path.stem == "0" else f"{path.stem}x4"))
    said = run("build", "gt/*.png", "notta", "-o", "a.duckdb").stderr
    assert "NAMEx4" in said and "stray.png" in said
    assert json.loads(run("report", "a.duckdb", "--json", "--html", "a.html").stdout)["n_files_unpaired"] == 2
    assert "since they have no counterpart: 2." in (tmp_path / "a.html").read_text("utf-8")
    assert calibrate(tmp_path / "a.duckdb").pairs["n_files_unpaired"] == 2


@pytest.mark.parametrize("black", [0, 1000])
def test_build_and_compare_both_refuse_a_windowed_export(tmp_path, build_one, photo, black):
    scan = photo * np.uint16(8) + black
    (problem,) = build_one(scan, restored(photo), max_value=4095).problems
    assert "another grey scale" in problem
    with pytest.raises(InputError, match="another grey scale"):
        compare(tmp_path / "gt", tmp_path / "out", max_value=4095)
    unwindowed = np.rint(scan * (255 / 4095)).astype(np.uint8)
    assert build_one(scan, restored(unwindowed), max_value=4095).images == 1
