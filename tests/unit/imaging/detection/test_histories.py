"""Bundled photographs with the histories that real images have, and weights folders of other versions."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from upscale_audit import InputError, detect
from upscale_audit.imaging.detection import verdict
from upscale_audit.imaging.detection.features import gather
from upscale_audit.imaging.detection.texture import best_match
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.training.codecs import compress
from upscale_audit.imaging.training.detector.dataset import Dataset, UpscalerOutputs
from upscale_audit.resources import resource

FIRST_RELEASE = Path(__file__).with_name("weights-0.1.0")
PHOTOS = ["photographs/astronaut", "photographs/camera", "photographs/chelsea", "photographs/coffee", "phone/photo-2"]


def bundled(name):
    return read_grey(resource(f"fixtures/images/{name}.png")).pixels


def resized(image, factor, kernel=Image.Resampling.BICUBIC):
    size = [round(side * factor) for side in image.shape[::-1]]
    return np.asarray(Image.fromarray(image).resize(size, kernel))


@pytest.mark.parametrize("name", PHOTOS)
def test_a_reduced_jpeg_is_not_accused(name):
    stored = compress(bundled(name), 75)
    found = {share: detect(resized(stored, share, Image.Resampling.LANCZOS)).verdict for share in (0.6, 0.7, 0.8, 0.9)}
    assert "upscaled" not in found.values()


@pytest.mark.parametrize("name", PHOTOS)
def test_heavy_codecs_and_interlacing_are_not_accused(name):
    image = bundled(name)
    woven = image.copy()
    woven[1::2] = np.roll(image, 1, axis=0)[1::2]
    for native in (compress(image, 25, "WEBP"), compress(image, 30, "AVIF"), woven):
        assert detect(native).verdict != "upscaled"


@pytest.mark.parametrize("cell", [8, 13, 24])
def test_a_heat_map_is_not_accused(cell):
    cells = np.random.default_rng(cell).integers(256, size=(480 // cell, 640 // cell), dtype=np.uint8)
    assert detect(resized(cells, cell, Image.Resampling.NEAREST)).verdict != "upscaled"


@pytest.mark.parametrize("name", PHOTOS[:4])
def test_955p_at_1080p(name):
    image = bundled(name)
    found = detect(resized(image, 1080 / 955, Image.Resampling.BILINEAR))
    assert found.factor == pytest.approx(1080 / 955, abs=0.005)


@pytest.mark.parametrize("factor", [7, 8, 10])
def test_far_enlargements(photo, factor):
    assert detect(resized(resized(photo, 1 / 3), factor)).factor == pytest.approx(factor, rel=0.01)


def test_enlarged_twice(photo):
    assert detect(resized(resized(photo, 1.5), 1.7)).verdict == "upscaled"


def test_a_subtitle_over_soft_footage():
    image = Image.fromarray(resized(cv2.GaussianBlur(bundled("phone/photo-2"), (0, 0), 0.8), 2))
    outline = {"stroke_width": 2, "stroke_fill": 0}
    ImageDraw.Draw(image).text((300, 1020), "Nobody saw it coming.", 255, ImageFont.load_default(60), **outline)
    found = detect(np.asarray(image))
    assert (found.factor, found.source_size) == (2, (768, 576))


@pytest.mark.parametrize("factor", [2, 3])
def test_an_image_that_is_upscaled_in_part(factor):
    image = bundled("phone/photo-2").copy()
    image[:, 256:] = resized(resized(image, 1 / factor), factor)[:, 256:]
    assert detect(image).reason == verdict.IN_PART


def test_a_fingerprint_is_found_where_it_was_put_and_nowhere_else(tmp_path, monkeypatch):
    fit_fingerprints = pytest.importorskip("upscale_audit.imaging.training.detector.texture").fit_fingerprints
    rng = np.random.default_rng(0)
    faint = rng.normal(0, 0.05, (4, 4))

    def marked(image, amount=1):
        pattern = np.tile(faint, np.floor_divide(image.shape, 4))
        return np.uint8(np.rint(image + amount * pattern + rng.normal(0, 0.5, image.shape)).clip(0, 255))

    learned = UpscalerOutputs(tmp_path, "marked", 4, True, range(8))
    for number in learned.numbers:
        soft = cv2.GaussianBlur(bundled(PHOTOS[number % 2]), (0, 0), 1.5)
        Image.fromarray(marked(soft)).save(learned.path(number))
        Image.fromarray(soft).save(tmp_path / f"soft-{number % 2}.png")
    monkeypatch.setattr("upscale_audit.imaging.training.detector.texture.NATIVES", 12)
    fit_fingerprints(Dataset([sorted(tmp_path.glob("soft-*"))], [learned]), tmp_path / "a.npz")
    templates = [one for one in np.load(tmp_path / "a.npz").values() if len(one) == 4]
    unseen = cv2.GaussianBlur(bundled("phone/photo-2"), (0, 0), 1.5)
    assert best_match(marked(unseen)[3:, 1:], templates).factor == 4
    assert best_match(marked(unseen, amount=0), templates) is None
    assert best_match(compress(marked(unseen, amount=0), 80), templates) is None


def test_the_first_releases_weights_answer_as_they_did():
    # These are the figures that 0.1.0 itself gives.
    assert detect(bundled("phone/photo-2"), weights=FIRST_RELEASE).confidence == pytest.approx(0.840, abs=0.002)
    assert detect(bundled("phone/photo-1"), weights=FIRST_RELEASE).source_size == (384, 288)


def test_new_features_come_after_the_old_ones(photo):
    old, new = gather(photo, histories=False).inputs.candidates, gather(photo).inputs.candidates
    assert np.array_equal(old, new[:, : old.shape[1], : old.shape[2]])


@pytest.mark.parametrize(
    ("features", "complaint"), [(["peaks", "colour"], "needs the features colour"), (["peaks", "histories"], "other")]
)
def test_weights_are_never_fed_other_features(tmp_path, photo, features, complaint):
    folder = shutil.copytree(FIRST_RELEASE, tmp_path / "weights")
    (folder / "detector.json").write_text(json.dumps({"features": features}))
    with pytest.raises(InputError, match=complaint):
        detect(photo, weights=folder)


@pytest.mark.parametrize(("native", "expected"), [(0.001, "upscaled"), (0.05, "undetermined")])
def test_two_factors_that_share_the_probability_need_a_clear_enlargement(native, expected):
    probabilities = np.array([[0.6, 0.4 - native, native, 0]] * 2)
    posterior = verdict.Posterior(np.array([[0.27, 0.55]] * 2), probabilities, np.array([900, 900]), in_part=0)
    assert verdict.decide(posterior, 1000, 1000).verdict == expected
