"""Upscaling networks that the detector has never met, and natives with patterns of their own."""

import json
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import fft
from skimage import data
from typer.testing import CliRunner

from upscale_audit import detect
from upscale_audit.cli.app import app
from upscale_audit.imaging.detection import evidence, verdict
from upscale_audit.imaging.detection.lattice import line_strengths
from upscale_audit.imaging.detection.texture import FingerprintMatch
from upscale_audit.imaging.training.codecs import compress

NATIVES = runpy.run_path(Path(__file__).parents[4] / "bench/detect_colour.py")
NEUTRAL_COLOURS = np.array([[1, -0.509, 0], [0, -0.194, 1]])  # They change no luma.


@pytest.fixture(scope="module")
def scene():
    return data.astronaut()[:504, :504]


def by_a_network(scene, amount, scale=4, colours=np.eye(3)):  # noqa: B008
    """A network with perfect detail, but for the errors of a random sub-pixel layer on the source's slopes."""
    small = cv2.resize(np.float32(scene[..., 1]), None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    slopes = np.tanh(np.dstack(np.gradient(small)))
    hidden = np.maximum(0, np.dstack([slopes, -slopes]))
    layer = np.random.default_rng(0).normal(0, amount, (4, scale, scale, len(colours))) @ colours
    errors = np.einsum("yxh,hijc->yixjc", hidden, layer).reshape(scene.shape)
    errors += np.random.default_rng(1).uniform(-0.5, 0.5, scene.shape)  # Rounding then favours no channel.
    return np.uint8(np.rint(scene + errors).clip(0, 255))


def test_chance_gives_lines_of_about_1():
    noise = np.random.default_rng(0).integers(256, size=(600, 600, 3), dtype=np.uint8)
    assert line_strengths(noise) == pytest.approx({2: 1, 3: 1, 4: 1, 8: 1}, abs=0.5)


@pytest.mark.parametrize("scale", [3, 4])
def test_the_lines_lie_at_the_networks_period(scene, scale):
    strengths = line_strengths(by_a_network(scene, 0.5, scale))
    assert strengths[scale] > 6 and strengths[7 - scale] < 1.5


@pytest.mark.parametrize("change", [np.asarray, lambda x: x[3:, 6:], np.rot90], ids=["whole", "cropped", "turned"])
def test_an_unknown_network_is_found_by_its_lines_alone(scene, monkeypatch, change):
    image = change(by_a_network(scene, 0.3))
    found = detect(image)
    assert found.verdict == "upscaled" and found.factor in (4, None)
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {})
    assert detect(image).verdict == "native"


def test_lines_in_the_colours_alone_are_read_at_any_depth(scene, tmp_path):
    scene = scene // 2 + 64  # Clipping would move the luma.
    image = by_a_network(scene, 0.4, colours=NEUTRAL_COLOURS)
    tifffile.imwrite(tmp_path / "deep.tif", image * np.uint16(257))
    assert detect(image).verdict == detect(tmp_path / "deep.tif").verdict == "upscaled"
    assert line_strengths(np.asarray(Image.fromarray(image).convert("L")))[4] < 1.25


def test_lines_that_a_mirror_leaves_alone_count_for_little(scene):
    """Both images have an added pattern and a periodic filter. Only one filter also shears."""
    grey = np.float32(scene[..., 1])
    down, across = np.tanh(np.gradient(cv2.GaussianBlur(grey, (0, 0), 1)))
    rows, columns = np.cos(np.indices(grey.shape) * np.pi / 2)
    symmetric = columns * (1 + across) + rows * (1 + down) + rows * columns * (down + across)
    skew = rows * across + columns * down
    faint, sure = evidence.LINE_LIMITS[4]
    assert line_strengths(grey + 0.1 * symmetric)[4] < faint
    assert line_strengths(grey + 0.1 * (symmetric + skew))[4] > sure


def test_the_verdict_and_its_confidence_follow_the_lines(scene, monkeypatch):
    def with_lines(strength):
        monkeypatch.setattr(evidence, "line_strengths", lambda *_: {4: strength})
        return detect(scene)

    clear, faint, *sure = map(with_lines, (1, 1.4, 1.5, 3, 300))
    assert (clear.verdict, faint.reason) == ("native", verdict.FAINT_LINES)
    assert [found.confidence for found in sure] == [0.8, 0.95, 0.99]


@pytest.mark.parametrize(("quarters", "favoured", "factor"), [(1, 2, 2), (1.4, 2, None), (1, 4, None)])
def test_a_fingerprint_of_2_gives_its_factor_only_if_nothing_speaks_for_4(
    scene, monkeypatch, quarters, favoured, factor
):
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {4: quarters})
    monkeypatch.setattr(evidence, "texture_probability", lambda *_: 0.9)
    monkeypatch.setattr(evidence, "best_match", lambda *_: FingerprintMatch(2, significance=11, strength=1, purity=4))
    monkeypatch.setattr(verdict.Posterior, "favours", lambda _, factor: factor == favoured)
    found = detect(scene)
    assert (found.verdict, found.factor, found.confidence) == ("upscaled", factor, 0.95)


@pytest.mark.parametrize(
    ("seen", "given"),
    [((4.02, 4.02), (4, 4)), ((4, 1), (4, 1)), ((1.333, 1.333), (1.333, 1.333)), ((2, 2), (None, None))],
)
def test_lines_of_4_bear_out_or_withdraw_the_classifiers_factor(scene, monkeypatch, seen, given):
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {4: 9})
    monkeypatch.setattr(verdict, "decide", lambda *_: verdict.upscaled(0.9, *seen, 504, 504))
    monkeypatch.setattr(verdict, "is_clear", lambda _: False)
    found = detect(scene)
    assert (found.verdict, found.factor_x, found.factor_y) == ("upscaled", *given)


def test_every_output_holds_a_verdict_without_a_factor(scene, monkeypatch, tmp_path, save):
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {4: 5.4})
    monkeypatch.setattr(verdict.Posterior, "favours", lambda *_: False)
    monkeypatch.chdir(tmp_path)
    save(scene, tmp_path / "a.png")
    done = CliRunner().invoke(app, ["detect", "a.png", "--fail-on", "upscaled", "--html", "a.html", "--csv", "a.csv"])
    assert done.exit_code == 1 and done.stdout.splitlines()[1].split() == ["upscaled", "?", "?", "0.985", "a.png"]
    assert " from " not in Path("a.html").read_text().split("<article")[1]
    line = json.loads(CliRunner().invoke(app, ["detect", "a.png", "--json", "--evidence", "out"]).stdout)
    assert (line["verdict"], line["factor"], line["source_size"]) == ("upscaled", None, None)


@pytest.mark.parametrize("seed", [0, 1])
def test_no_codec_dither_or_screen_is_taken_for_a_network(scene, seed):
    natives = dict(NATIVES["patterned_natives"](scene, np.random.default_rng(seed)))
    del natives["graph paper"]  # Its lines are strong, and it has a test of its own.
    strengths = {name: line_strengths(image) for name, image in natives.items()}
    limits = {period: sure for period, (_, sure) in evidence.LINE_LIMITS_IF_ENLARGED_LOOK.items()}
    assert not {
        name for name, found in strengths.items() if any(found.get(period, 0) >= limits[period] for period in limits)
    }
    assert sum(map(bool, strengths.values())) >= 15


@pytest.mark.parametrize("quality", [15, 30, 50, 70, 90, 98])
@pytest.mark.parametrize("name", ["camera", "chelsea", "coffee"])
def test_webps_blocks_of_4_are_not_taken_for_a_network(name, quality):
    grey = np.asarray(Image.fromarray(getattr(data, name)()).convert("L"))
    soft = cv2.GaussianBlur(grey, (0, 0), 1)
    _, sure = evidence.LINE_LIMITS_IF_ENLARGED_LOOK[4]
    assert all(line_strengths(compress(each, quality, "WEBP")).get(4, 0) < sure for each in (grey, soft))


@pytest.mark.parametrize("pitch", [9, 12, 15, 20, 28])
def test_a_grid_in_the_scene_is_not_taken_for_a_network(scene, pitch):
    assert detect(NATIVES["graph_paper"](scene, pitch)).verdict != "upscaled"


def test_an_image_too_small_for_lines_is_not_cleared():
    assert detect(data.gravel()[:200, :200]).verdict == "native"
    assert detect(data.gravel()[:190, :190]).reason == verdict.TOO_SMALL_TO_CLEAR


def by_a_decoder(scene, amount):
    """Adds the errors of a random layer that turns each 8×8 latent into pixels."""
    latents = cv2.resize(np.float32(scene), None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA) / 255
    layer = np.random.default_rng(0).normal(0, amount, (3, 8, 8, 3))
    errors = np.einsum("yxh,hijc->yixjc", latents, layer).reshape(scene.shape)
    errors += np.random.default_rng(1).uniform(-0.5, 0.5, scene.shape)
    return np.uint8(np.rint(scene + errors).clip(0, 255))


@pytest.mark.parametrize(
    "change",
    [np.asarray, lambda x: x[3:, 5:], np.rot90, lambda x: x[..., 1]],
    ids=["whole", "cropped", "turned", "grey"],
)
def test_a_latent_decoders_trace_withholds_native(scene, monkeypatch, change):
    image = change(by_a_decoder(scene, 0.1))
    found = detect(image)
    assert (found.verdict, found.reason) == ("undetermined", verdict.LATENT_TRACE)
    monkeypatch.setattr(evidence, "LATENT_LINE_LIMIT", np.inf)
    assert detect(image).verdict == "native"


def test_a_latent_decoders_trace_neither_proves_nor_hides_an_enlargement(scene, monkeypatch):
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {8: 1000})
    assert detect(scene).verdict == "undetermined"
    monkeypatch.setattr(evidence, "line_strengths", lambda *_: {4: 9, 8: 1000})
    assert detect(scene).verdict == "upscaled"


@pytest.mark.parametrize("quality", [50, 75, 90, 98])
def test_a_jpegs_blocks_are_not_taken_for_a_decoder(scene, quality):
    assert line_strengths(compress(scene[..., 1], quality))[8] < evidence.LATENT_LINE_LIMIT


def test_a_jpeg_encoder_that_rounds_with_a_bias_is_not_taken_for_a_decoder(scene):
    blocks = np.float64(scene[..., 1]).reshape(63, 8, 63, 8)
    rounded_down = 3 * np.floor(fft.dctn(blocks, axes=(1, 3), norm="ortho") / 3 + 0.4)
    decoded = fft.idctn(rounded_down, axes=(1, 3), norm="ortho").reshape(504, 504)
    assert line_strengths(np.rint(decoded))[8] < evidence.LATENT_LINE_LIMIT
