import json

import numpy as np
import pytest
from PIL import Image

from tests.support.reports.oracle import float_blocks
from upscale_audit import InputError, block_terms, build, calibrate, mask, report
from upscale_audit.imaging.blocks.masking import Confusion, masked_share
from upscale_audit.imaging.images.read import read_grey


def deviations(folder, names):
    return np.concatenate([float_blocks(read_grey(folder / f"{name}.png").pixels).std(axis=1) for name in names])


def test_mask_matches_numpy(photo):
    assert np.array_equal(mask(photo, 0.0333).at_risk.ravel(), float_blocks(photo).std(axis=1) <= 0.0333)


def test_blindness_is_what_an_uncorrelated_block_scores():
    stripes = np.tile(np.repeat([1, 5, 20, 60], 8) * np.resize([1, -1], 32), (8, 1))
    upright = (100 + stripes).astype(np.uint8)
    turned = np.hstack([block.T for block in np.hsplit(upright, 4)])
    found, terms = mask(upright, 0.1), block_terms(upright, turned)
    assert not terms.rho.any() and found.blindness == pytest.approx(terms.structure)
    assert (found.share, found.blind_share) == (0.75, 0.25)
    overlay = np.asarray(found.overlay(), int)
    tint = overlay[0, ::8, 0] - overlay[0, ::8, 2]
    assert tint[0] > 3 * tint[1] and tint[1] > tint[2] > tint[3] == 0


def test_the_masked_share_matches_numpy(photo):
    noisy = (photo // 2 + np.random.default_rng(0).integers(4, size=photo.shape)).astype(np.uint8)
    x, y = float_blocks(photo // 2), float_blocks(noisy)
    covariance, spread = (x * y).mean(axis=1) - x.mean(axis=1) * y.mean(axis=1), x.std(axis=1) * y.std(axis=1)
    masked = ((covariance + 0.00045) / (spread + 0.00045) >= 0.9) & ((covariance < spread / 2) | (spread < 1e-12))
    assert masked_share(read_grey(photo // 2), read_grey(noisy)) == masked.mean() > 0.1
    assert masked_share(read_grey(photo * 0), read_grey(photo * 0)) == 0


def test_scores_match_their_definitions():
    truth, called = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [90, 4, 5, 1], axis=1)
    assert Confusion(90, 4, 5, 1).scores() == {
        "accuracy_pct": 91,
        "recall_masking_pct": 95.7447,
        "recall_non_masking_pct": 16.6667,
        "constant_accuracy_pct": 94,
        "balanced_accuracy_pct": 56.2057,
        "mcc": round(np.corrcoef(truth, called)[0, 1], 4),
    }


def test_calibration_matches_a_plain_search_and_scores_other_images(tmp_path, folders):
    build(*folders, tmp_path / "a.duckdb")
    found = calibrate(tmp_path / "a.duckdb")
    assert sorted(found.calibration_images + found.held_out_images) == list("0123")

    def calls(names, threshold):
        x, y = (deviations(folder, names) for folder in folders)
        return x[x <= 0.16] <= threshold, y[x <= 0.16] <= threshold

    def mcc(threshold):
        truth, called = calls(found.calibration_images, threshold)
        return np.corrcoef(truth, called)[0, 1] if 0.01 <= truth.mean() <= 0.99 and called.std() else -1

    assert mcc(found.sigma_stat) == pytest.approx(max(mcc(step / 1000) for step in range(1, 160)))
    truth, called = calls(found.held_out_images, found.sigma_stat)
    assert found.held_out.accuracy_pct == pytest.approx(100 * (truth == called).mean())
    assert found.held_out.accuracy_pct > found.held_out.constant_accuracy_pct
    whole = report(tmp_path / "a.duckdb", sigma_stat=found.sigma_stat)
    assert whole["true_negative"] == found.calibration.tn + found.held_out.tn


@pytest.mark.parametrize(("count", "message"), [(1, "at least 2 images"), (2, "is undefined")])
def test_calibration_refuses_what_it_cannot_judge(tmp_path, save, count, message):
    for number in range(count):
        for folder in ("gt", "notta"):
            save(np.full((16, 16), number, np.uint8), tmp_path / folder / f"{number}.png")
    build(tmp_path / "gt", tmp_path / "notta", tmp_path / "a.duckdb")
    with pytest.raises(InputError, match=message):
        calibrate(tmp_path / "a.duckdb")


def test_from_two_folders_to_an_overlay(run, tmp_path, folders):
    run("build", *folders, "-o", "a.duckdb")
    threshold = json.loads(run("calibrate", "a.duckdb", "--json").stdout)["sigma_stat"]
    for _ in range(2):  # The second run meets its own overlays.
        lines = run("mask", "notta", "--sigma-stat", threshold, "-o", "notta/masks", "--json").stdout.splitlines()
    assert len(lines) == 4
    expected, second = deviations(folders[1], "1") <= threshold, json.loads(lines[1])
    assert second["masking_pct"] == round(100 * expected.mean(), 4)
    assert 0 < second["blind_pct"] <= second["masking_pct"] and "flatness, not damage" in second["note"]
    overlay = np.asarray(Image.open(tmp_path / second["overlay"]))[::8, ::8]
    assert np.array_equal((overlay[..., 0] > overlay[..., 2]).ravel(), expected)


def test_a_bad_image_does_not_stop_the_others(run, tmp_path, folders):
    (tmp_path / "bad.png").touch()
    done = run("mask", "bad.png", "gt/0.png", "notta/0.png", "--sigma-stat", "swinir", "-o", "out", status=2)
    assert "bad.png: the file is empty" in done.stderr and "0.08 is the published" in done.stderr
    assert "flatness, not damage" in done.stderr
    assert "NIH X-rays only" in done.stderr and len(list(tmp_path.glob("out/*/0.mask.png"))) == 2


@pytest.mark.parametrize("value", ["nan", "-1", "25", "0,1", "standart", None, False, [0.1], 10**400])
def test_a_bad_threshold_is_refused(photo, value):
    with pytest.raises(InputError, match="sigma_stat="):
        mask(photo, value)
