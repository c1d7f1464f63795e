import json
import shutil
from dataclasses import replace
from itertools import combinations_with_replacement, product

import cv2
import numpy as np
import pytest
from scipy import fft, optimize, special, stats

from tests.support.model_card import photos, spectra
from tests.support.model_card.experiments import credit
from tests.support.model_card.model import SHIPPED, WEIGHTS, load_model
from tests.support.model_card.photos import Card, Gallery, held_out, measure, recorded, unseen
from tests.support.model_card.rivals import RIDGE, answers, fit_in_sample, logistic_regression
from tests.support.model_card.samples import CLIP_FRAMES, Sample, by_recipe, pan_onto_tiles, pooled, tiles
from tests.support.model_card.scalars import scalars
from tests.support.model_card.studies import (
    BY_DRAW,
    OTHER_SENSOR,
    TEN,
    WEBCAM_QUALITY,
    Treatment,
    fitted_rivals,
    fresh_rivals,
)
from tests.support.model_card.thresholds import Rule, fit
from tests.support.model_card.trials import Trial
from upscale_audit.base.files import fingerprint, sha256
from upscale_audit.cards import count_parameters
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Records, read_record, record_path, write_record
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.imaging.training.codecs import compress
from upscale_audit.imaging.training.patches import KERNELS, Reading, Task, draw, normalise
from upscale_audit.imaging.training.split import distinct, is_test_image, load_photo, read_split, split
from upscale_audit.resources import resource

PHONE = sorted(resource("fixtures/images/phone").glob("*.png"))
CAMERA = resource("fixtures/images/photographs/camera.png")
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def new_check(records=None):
    result = CheckResult(test="test", claim="card.factor-accuracy", evidence="independent")
    return Check(load_ledger(photos.LEDGER_FOLDER), result, records)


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


def test_our_kernels_are_opencvs():
    assert {name: getattr(cv2, f"INTER_{name.upper()}") for name in KERNELS} == KERNELS


def test_tiles_are_the_frames_own_and_textured_and_never_repeat():
    frame = np.random.default_rng(0).integers(256, size=(150, 200), dtype=np.uint8)
    frame[:64, 64:128] = 7
    corners = [(0, 0), (0, 128), (64, 0), (64, 64), (64, 128)]
    textured = [frame[top : top + 64, left : left + 64].tobytes() for top, left in corners]
    assert sorted(tile.tobytes() for tile in tiles(frame, 9, np.random.default_rng(0))) == sorted(textured)
    assert {tiles(frame, 1, np.random.default_rng(seed)).tobytes() for seed in range(40)} == set(textured)


@pytest.mark.parametrize("shape", [(120, 120), (132, 636), (420, 636), (636, 192), (480, 324)])
def test_a_clips_scored_frame_starts_on_a_tile(shape):
    places = np.arange(shape[0] * shape[1]).reshape(shape)
    pan = pan_onto_tiles(places)
    scored = pan[CLIP_FRAMES // 2]
    top, left = divmod(scored[0, 0], shape[1])
    assert top % 64 == left % 64 == len(scored) % 64 == 0 and len(scored) >= 64
    np.testing.assert_array_equal(scored, places[top : top + len(scored), left : left + len(scored)])
    np.testing.assert_array_equal(pan[CLIP_FRAMES // 2 + 1][:, :-1], scored[:, 1:])
    assert [frame.shape for frame in pan] == [scored.shape] * CLIP_FRAMES


def test_the_fresh_photographs_are_none_that_we_had_seen():
    seen = {fingerprint(marks["sha256"]) for marks in read_split(WEIGHTS, "training", "validation", "test")}
    fresh = set(fresh_rivals()["held_out"])
    assert set(fitted_rivals()["held_out"]) <= seen
    assert len(fresh) == 128 and not fresh & seen
    for name in ("card-fresh-tiles", "card-fresh-tiles-video"):
        assert read_record(record_path(photos.LEDGER_FOLDER, name)).rows.keys() == fresh


def test_the_ledgers_remark_on_blur_gives_the_recorded_shares(tmp_path):
    card = Card(tmp_path, None).ours
    crop, whole = (Trial(new_check(), card, reading).binary(Treatment.BLUR).error_rate().value for reading in Reading)
    remarks = load_ledger(photos.LEDGER_FOLDER).publications["card.margin"].source.remarks
    assert any(f"call {crop:.0%} or {whole:.0%} of native crops upscaled" in remark for remark in remarks)


def test_a_vote_by_hand():
    patches = np.zeros((6, 64, 64))
    patches[[1, 4], 0, 0] = 255
    sample = Sample(patches, np.ones(6, int), np.repeat(["cubic", "area"], 3), np.repeat([0, 1], 3))
    earned = [credit(way, np.array([[0, 1, 1, 1, 2, 0]]), sample)[0, [0, 3]] for way in BY_DRAW]
    np.testing.assert_allclose(earned, [[1, 1 / 3], [2 / 3, 1 / 3], [1, 0]])


def test_the_logistic_regression_matches_scipys_optimum():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=90)
    features = rng.normal(labels[:, None] * [1, -2], [1, 5]) + 7
    x = np.column_stack([stats.zscore(features), np.ones(90)])

    def loss(weights):
        log_p = special.log_softmax(x @ weights.reshape(3, 3), axis=1)
        return RIDGE * (weights**2).sum() / 2 - log_p[np.arange(90), labels].sum()

    weights, offsets = logistic_regression(features, labels)
    best = optimize.minimize(loss, np.zeros(9)).x.reshape(3, 3)
    np.testing.assert_allclose(features @ weights + offsets, x @ best, atol=1e-3)


def test_a_row_counts_the_right_answers_whatever_the_file_is_called(tmp_path):
    row = measure(OTHER_SENSOR, (shutil.copy(CAMERA, tmp_path / "renamed.png"),), {})
    sample = by_recipe(load_photo(CAMERA), Task.FACTOR, Reading.WHOLE)
    said = load_model(SHIPPED).session.run(None, {"input": normalise(sample.patches)})[0].argmax(axis=1)
    for name, kernels in (("five", list(KERNELS)), ("two", ["cubic", "linear"])):
        scored = np.isin(sample.kernel, kernels) & (sample.labels == 1)
        assert row[f"whole/{name}/factor/none/patches/3x"] == scored.sum() == 4 * len(kernels)
        assert row[f"whole/{name}/factor/none/seed 0/3x"] == (said[scored] == 1).sum()


def test_known_photographs_get_the_whole_record_and_others_are_never_pooled_with_it(tmp_path):
    def rows_for(*files, model=None):
        check, card = new_check(), Card(tmp_path, model, reads_authors_records=False)
        rows = card.rows(check, replace(card.phone, files=tuple((file,) for file in files)), Task.FACTOR)
        return len(rows.units), bool(check.result.recorded)

    assert rows_for() == rows_for(shutil.copy(PHONE[0], tmp_path / "renamed.png")) == (5, True)
    assert rows_for(PHONE[0], CAMERA) == (2, False)
    assert rows_for(PHONE[0], model=load_model(SHIPPED)) == (1, False)


def test_the_authors_model_is_the_one_that_is_scored(tmp_path):
    card = Card(tmp_path, load_model(SHIPPED))
    rows = card.rows(new_check(), replace(card.phone, files=((CAMERA,),)), Task.FACTOR)
    webcam = load_photo(CAMERA)
    webcam = replace(webcam, pixels=compress(webcam.pixels, WEBCAM_QUALITY))
    sample = by_recipe(webcam, Task.FACTOR, Reading.CROP)
    right = load_model(SHIPPED).classify(sample.patches) == sample.labels
    keys = [f"crop/five/factor/webcam/network/{factor}x" for factor in (2, 3, 4)]
    assert [rows[key][0] for key in keys] == np.bincount(sample.labels, right).tolist()


@pytest.fixture
def score_frames(tmp_path, monkeypatch):
    """Scores the authors' model in a project with no records, whose only fresh photograph is CAMERA."""
    (tmp_path / "data/coco-fresh").mkdir(parents=True)
    shutil.copy(CAMERA, tmp_path / "data/coco-fresh")
    monkeypatch.setitem(fresh_rivals(), "held_out", [photos.unit(CAMERA)])

    def score(data, model, *, recording=False):
        check, card = new_check(Records(tmp_path, recording=recording)), Card(tmp_path / data, model)
        with monkeypatch.context() as patch:
            patch.setattr(photos, "LEDGER_FOLDER", tmp_path)
            return Trial(check, card, Reading.CROP).factor(Treatment.FRAMES).accuracy().value, check.result

    return score


def test_the_authors_records_count_for_those_who_lack_the_file(score_frames, tmp_path):
    file = WEIGHTS / "factor-crop-0.onnx"
    sample = by_recipe(load_photo(CAMERA), Task.FACTOR, Reading.WHOLE)
    expected = np.mean(load_model(file).classify(sample.patches) == sample.labels)
    measured, _ = score_frames("data", replace(load_model(file), commit=COMMIT), recording=True)
    assert [path.name for path in tmp_path.glob("records/*.jsonl")] == ["card-authors-0123456789ab-fresh.jsonl"]
    from_record, result = score_frames("no data", None)
    assert measured == from_record == pytest.approx(expected)
    assert result.recorded and result.inputs["the authors' model at commit 0123456"] == sha256(file)


def test_the_authors_records_never_speak_for_another_file(score_frames):
    crop, whole = (replace(load_model(file), commit=COMMIT) for file in (WEIGHTS / "factor-crop-0.onnx", SHIPPED))
    recorded_accuracy, _ = score_frames("data", crop, recording=True)
    accuracy, result = score_frames("data", whole)
    assert accuracy > recorded_accuracy + 0.2 and not result.recorded


def test_a_file_with_no_commit_is_never_recorded(score_frames, tmp_path):
    _, result = score_frames("data", load_model(SHIPPED), recording=True)
    assert result.inputs["--card-onnx"] == sha256(SHIPPED) and not list(tmp_path.glob("records/*.jsonl"))


def test_the_authors_model_is_never_scored_on_val2017(tmp_path, photo, save):
    save(photo, tmp_path / "coco/val2017/000000000004.png")
    card = Card(tmp_path, load_model(SHIPPED))
    assert card.coco.files
    with pytest.raises(pytest.skip.Exception, match="download coco-fresh"):
        card.rows(new_check(), card.coco, Task.FACTOR)


def test_a_false_row_fails_the_spot_check(tmp_path):
    gallery = Gallery("card-phone", "phone", OTHER_SENSOR, ((PHONE[0],),))
    record, path = read_record(record_path(photos.LEDGER_FOLDER, "card-phone")), record_path(tmp_path, "card-phone")
    write_record(path, record)
    recorded(new_check(Records(tmp_path, spot_check=1)), gallery)
    record.rows[photos.unit(PHONE[0])]["crop/five/factor/webcam/network/2x"] -= OTHER_SENSOR.tolerance + 1
    write_record(path, record)
    with pytest.raises(AssertionError, match="webcam/network/2x"):
        recorded(new_check(Records(tmp_path, spot_check=1)), gallery)


@pytest.mark.slow
def test_the_recorded_in_sample_thresholds_are_the_best(data):
    paths = held_out(data)
    if sorted(map(photos.unit, paths)) != fitted_rivals()["held_out"]:
        pytest.skip("Needs the sample data.")
    test = [load_photo(path) for path in paths]
    refitted, kept = fit_in_sample(test), fitted_rivals()["in_sample"]
    sample = pooled([by_recipe(photo, Task.FACTOR, Reading.CROP) for photo in test])
    for name in (f"crop/five/factor/{statistic}" for statistic in TEN):
        best, ours = ((answers(rivals[name], sample) == sample.labels).sum() for rivals in (refitted, kept))
        assert ours == pytest.approx(best, abs=2)


def test_equalising_keeps_only_the_pattern_and_scrambling_only_the_spectrum(photo):
    rng = np.random.default_rng(0)
    patches = np.concatenate([draw(photo, factor, "cubic", Reading.CROP, 5, rng) for factor in (2, 4)])
    equalised, scrambled = (
        spectra.equalised(patches, spectra.ring_power(patches).mean(axis=0)),
        spectra.scrambled(patches, rng),
    )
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
    assert [one.path for one in unseen([known_id, fresh])] == [fresh]
    for copy in (shutil.copy(fresh, tmp_path / "renamed.png"), save(photo.T, tmp_path / "saved-again.bmp")):
        assert not distinct([load_photo(copy)], besides=[load_photo(fresh).marks])


def test_train_writes_a_working_model(run, tmp_path):
    pytest.importorskip("torch")
    run("train", resource("fixtures/images/photographs"), "-o", "a", "--epochs", 2, "--reading", "crop")
    assert json.loads((tmp_path / "a/factor-crop-0.json").read_text())["validation_accuracy"] > 0.6
    assert count_parameters(tmp_path / "a/factor-crop-0.onnx").readings[-1] == 46_899
    assert load_model(tmp_path / "a/factor-crop-0.onnx").classify(np.zeros((7, 64, 64), np.uint8)).shape == (7,)
    assert "already exists" in run("train", ".", "-o", "a", "--reading", "crop", status=2).stderr


@pytest.mark.slow
def test_training_repeats_itself_on_one_machine(run, tmp_path):
    for folder in "ab":
        run("train", resource("fixtures/images/photographs"), "-o", folder, "--epochs", 1, "--task", "binary")
    assert (tmp_path / "a/binary-whole-0.onnx").read_bytes() == (tmp_path / "b/binary-whole-0.onnx").read_bytes()


def test_a_constant_rate_trains_another_model_under_another_name(tmp_path):
    pytest.importorskip("torch")
    from upscale_audit.imaging.training.card import Recipe, train

    recipes = [Recipe(epochs=2, patches_per_epoch=300, schedule=schedule) for schedule in ("cosine", "constant")]
    cosine, constant = (train(resource("fixtures/images/photographs"), tmp_path, one).onnx for one in recipes)
    assert constant.name == "factor-whole-0-constant.onnx" and constant.read_bytes() != cosine.read_bytes()
