import json
import shutil
from itertools import combinations_with_replacement, product

import cv2
import numpy as np
import pytest
from scipy import fft, stats

from tests.support.model_card import spectra
from tests.support.model_card.model import WEIGHTS, count_parameters, load_model
from tests.support.model_card.photos import gallery
from tests.support.model_card.samples import Sample
from tests.support.model_card.scalars import scalars
from tests.support.model_card.thresholds import Rule, fit
from upscale_audit.resources import resource
from upscale_audit.training.patches import Reading, Task, draw
from upscale_audit.training.split import distinct, is_test_image, load_photo, read_split, split


@pytest.mark.parametrize("cuts", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_thresholds_match_brute_force(cuts, seed):
    values, labels = np.random.default_rng(seed).integers([[8], [3]], size=(2, 30))
    places, answers = combinations_with_replacement(range(-1, 8), cuts), product(range(3), repeat=cuts + 1)
    rules = [Rule(*both) for both in product(places, answers)]
    assert (fit(values, labels, cuts)(values) == labels).sum() == max((rule(values) == labels).sum() for rule in rules)


def test_scalars_match_opencv_and_scipy(photo):
    patch = photo[100:164, 150:214]
    found = {name: values[0] for name, values in scalars(patch[None]).items()}
    gradient = np.hypot(cv2.Sobel(patch, cv2.CV_64F, 1, 0), cv2.Sobel(patch, cv2.CV_64F, 0, 1))[1:-1, 1:-1]
    assert found["lapvar"] == pytest.approx(cv2.Laplacian(patch, cv2.CV_64F)[1:-1, 1:-1].var(), rel=1e-5)
    assert found["grad"] == pytest.approx(gradient.mean(), rel=1e-5)
    assert found["entropy"] == pytest.approx(stats.entropy(np.bincount(patch.ravel()), base=2))
    noise = scalars(np.random.default_rng(0).integers(256, size=(50, 64, 64), dtype=np.uint8))
    assert noise["hf"].mean() == pytest.approx(1 - np.pi / 16, abs=0.01) and abs(noise["radial_slope"].mean()) < 0.05


@pytest.mark.parametrize(("reading", "offsets"), [(Reading.CROP, {0}), (Reading.WHOLE, {0, 1, 2, 3})])
def test_only_the_whole_reading_moves_the_grid(photo, reading, offsets):
    patches = draw(photo, 4, "nearest", reading, 60, np.random.default_rng(0))
    steps = (np.diff(patches.astype(int), axis=2) != 0).any(axis=1)
    assert {(np.flatnonzero(step)[0] + 1) % 4 for step in steps} == offsets and patches.std(axis=(1, 2)).min() >= 6


def test_a_vote_and_a_choice_of_kernels_by_hand():
    models = [lambda sample: np.array([0, 1, 1, 1, 2, 0])]
    patches = np.zeros((6, 64, 64))
    patches[[1, 4], 0, 0] = 255
    kernels, draws = np.repeat(["cubic", "area"], 3), np.repeat([0, 1], 3)
    sample = Sample(Task.FACTOR, 1, patches, np.zeros(6, int), np.full(6, 3), kernels, draws)
    assert sample.vote(models).value == pytest.approx((1 + 1 / 3) / 2)
    assert sample.one_patch(models).value == sample.most_textured(models).value == pytest.approx(1 / 2)
    assert sample.only(["cubic"]).accuracy(models).value == pytest.approx(2 / 3)


def test_equalising_keeps_only_the_pattern_and_scrambling_only_the_spectrum(photo):
    rng = np.random.default_rng(0)
    patches = np.concatenate([draw(photo, factor, "cubic", Reading.CROP, 5, rng) for factor in (2, 4)])
    equalised, scrambled = spectra.equalised(patches, like=patches), spectra.scrambled(patches, rng)
    power = spectra.ring_power(equalised)
    np.testing.assert_allclose(power / power[0], 1, rtol=0.01)
    np.testing.assert_allclose(spectra.ring_power(scrambled), spectra.ring_power(patches), rtol=0.01)
    before, kept, lost = (np.sign(fft.dctn(one, axes=(1, 2))) for one in (patches, equalised, scrambled))
    assert (before == kept).mean() > 0.99 and (before == lost).mean() == pytest.approx(0.5, abs=0.02)


def test_a_test_image_stays_out_of_training_under_any_name(tmp_path, photo, save):
    paths = [save(photo[n:], tmp_path / f"val2017/{n:012}.png") for n in range(1, 9)]
    paths += [save(photo[4:], tmp_path / "renamed.bmp"), save(photo[12:], tmp_path / "train2017/000000000012.png")]
    training, validation, test = split([load_photo(path) for path in paths])
    assert [one.coco_id for one in test] == [4, 8] and not is_test_image(paths[-1])
    assert sorted(one.coco_id for one in training + validation) == [1, 2, 3, 5, 6, 7, 12]


def test_a_trained_image_is_never_scored(tmp_path, photo, save):
    known_id = save(photo, tmp_path / f"{read_split(WEIGHTS, 'training')[0]['coco_id']:012}.png")
    fresh = save(photo.T, tmp_path / "fresh.png")
    assert [one.path for one in gallery("", [known_id, fresh]).photos] == [fresh]
    for copy in (shutil.copy(fresh, tmp_path / "renamed.png"), save(photo.T, tmp_path / "saved-again.bmp")):
        assert not distinct([load_photo(copy)], besides=[load_photo(fresh).marks])


def test_train_writes_a_working_model(run, tmp_path):
    pytest.importorskip("torch")
    run("train", resource("fixtures/images/photographs"), "-o", "a", "--epochs", 2, "--reading", "crop")
    assert json.loads((tmp_path / "a/factor-crop-0.json").read_text())["validation_accuracy"] > 0.6
    assert sum(count_parameters(tmp_path / "a/factor-crop-0.onnx")) == 46_899
    assert load_model(tmp_path / "a/factor-crop-0.onnx").classify(np.zeros((7, 64, 64), np.uint8)).shape == (7,)
    assert "already exists" in run("train", ".", "-o", "a", "--reading", "crop", status=2).stderr


@pytest.mark.slow
def test_training_repeats_itself_on_one_machine(run, tmp_path):
    for folder in "ab":
        run("train", resource("fixtures/images/photographs"), "-o", folder, "--epochs", 1, "--task", "binary")
    assert (tmp_path / "a/binary-whole-0.onnx").read_bytes() == (tmp_path / "b/binary-whole-0.onnx").read_bytes()


def test_a_constant_rate_trains_another_model_under_another_name(tmp_path):
    pytest.importorskip("torch")
    from upscale_audit.training.card import Recipe, train

    recipes = [Recipe(epochs=2, patches_per_epoch=300, schedule=schedule) for schedule in ("cosine", "constant")]
    cosine, constant = (train(resource("fixtures/images/photographs"), tmp_path, one).onnx for one in recipes)
    assert constant.name == "factor-whole-0-constant.onnx" and constant.read_bytes() != cosine.read_bytes()
