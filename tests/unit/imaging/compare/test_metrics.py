"""The scores, against scikit-image in float64."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2ycbcr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import upscale_audit as ua
from upscale_audit.imaging.compare import metrics
from upscale_audit.imaging.compare.protocol import planes
from upscale_audit.imaging.images.read import read_grey


def oracle(x, y, white=255):
    x, y = np.float64(x), np.float64(y)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2 if x.ndim == 3 else None}
    scores = peak_signal_noise_ratio(x, y, data_range=white), structural_similarity(x, y, data_range=white, **options)
    return pytest.approx(scores, abs=1e-5)


def scores(*sides, **options):
    (method,) = ua.compare(*sides, **options).methods
    return method.psnr, method.ssim


def blurred(pixels):
    image = Image.fromarray(pixels)
    return np.asarray(image.reduce(2).resize(image.size, Image.Resampling.BICUBIC))


def luma(rgb):
    return rgb2ycbcr(rgb)[..., 0]


def rounded(values):
    return np.floor(values + 0.5 + 1e-9)


@pytest.fixture
def colour(photo):
    return np.dstack([photo[:96, :128], photo[100:196, :128], photo[200:296, 100:228]])


@pytest.mark.parametrize("shape", [(11, 11), (11, 300), (300, 12), (43, 50), (384, 384)])
def test_bands_leave_no_seam(photo, shape, monkeypatch):
    monkeypatch.setattr(metrics, "BAND_PIXELS", 1)
    x, y = (pixels[: shape[0], : shape[1]] for pixels in (photo, blurred(photo)))
    assert scores(x, y) == oracle(x, y)


@pytest.mark.parametrize("white", [255, 4095, 65535])
@pytest.mark.parametrize("left", [0, 1], ids=["beside black", "all bright"])
@pytest.mark.parametrize("change", ["checks", "stripes", "offset", "noise"])
def test_bright_flat_pictures_keep_their_digits(white, left, change):
    """A variance is then a small difference of large squares, and a pattern rounds alike at every pixel."""
    rows, columns = np.indices((32, 256))
    pattern = {
        "checks": (rows + columns) % 2,
        "stripes": columns % 2,
        "offset": np.ones(rows.shape),
        "noise": np.random.default_rng(0).random(rows.shape),
    }[change]
    bright = (columns >= 128) | bool(left)
    for depth in (1, 3, 11, 17, 21, 22, 23, 29, 60, 127, 201):
        step = np.rint(pattern * depth * white / 255)
        x = np.where(bright, white, 0).astype(np.uint16)
        y = np.where(bright, white - step, step).astype(np.uint16)
        assert (metrics.psnr([(x, y)], white), metrics.ssim([(x, y)], white)) == oracle(x, y, white)


@pytest.mark.parametrize("shave", [0, 4])
@pytest.mark.parametrize(
    ("channel", "plane"), [("luma", lambda rgb: rounded(luma(rgb))), ("luma-unrounded", luma), ("rgb", np.asarray)]
)
def test_each_channel(colour, channel, plane, shave):
    x, y = (plane(rgb)[shave : 96 - shave, shave : 128 - shave] for rgb in (colour, blurred(colour)))
    assert scores(colour, blurred(colour), channel=channel, shave=shave) == oracle(x, y)


def test_luma_halves_round_up_as_in_matlab():
    red, green, blue = np.ogrid[:256, :256, :64]
    halves = np.argwhere((65481 * red + 128553 * green + 24966 * blue) % 255000 == 127500)
    exact = [16 + Fraction(65481 * r + 128553 * g + 24966 * b, 255000) for r, g, b in halves.tolist()]
    assert any(round(value) < value for value in exact)  # where rounding to even would differ
    picture = read_grey(halves[None].astype(np.uint8), keep_colour=True)
    [(found, _)], _ = planes(picture, picture, "luma", rounded=True)
    assert found[0].tolist() == [value + Fraction(1, 2) for value in exact]


@pytest.mark.parametrize("channel", ["luma", "luma-unrounded", "rgb"])
def test_grey_saved_as_rgb_scores_as_grey(photo, channel):
    x, y = photo[:96, :128], blurred(photo)[:96, :128]
    for pair in ((np.dstack([x] * 3), y), (x, np.dstack([y] * 3)), (np.dstack([x] * 3), np.dstack([y] * 3))):
        assert scores(*pair, channel=channel) == oracle(x, y)


def test_a_tint_earns_no_studio_range(photo):
    x, y = photo[:96, :128], blurred(photo)[:96, :128]
    tinted = np.dstack([y, y, y // 2 * 2])
    assert scores(x, tinted) == oracle(x, Image.fromarray(tinted).convert("L"))
    assert scores(x, tinted, channel="rgb") == oracle(np.dstack([x] * 3), tinted)


def test_a_grey_output_of_a_colour_original_is_scored_on_the_same_luma(colour):
    grey = np.asarray(Image.fromarray(blurred(colour)).convert("L"))
    assert scores(colour, grey) == oracle(rounded(luma(colour)), rounded(luma(np.dstack([grey] * 3))))


def test_deep_colour_keeps_its_depth(colour):
    x, y = (rgb * np.uint16(256) + np.uint16(77) for rgb in (colour, blurred(colour)))
    assert scores(x, y) == oracle(rounded(257 * luma(x)), rounded(257 * luma(y)), 65535)


def test_each_side_has_its_own_white(photo):
    x, y = photo * np.uint16(16) + 3, blurred(photo)
    assert scores(x, y, max_value=(4095, 255)) == oracle(x / 4095, y / 255, 1)


def test_floats_score_as_the_bytes_that_they_came_from(colour):
    y = blurred(colour)
    assert scores(colour / 255, y / 255, max_value=1) == scores(colour, y)


def test_from_inputs_scores_the_reduced_output(photo):
    small = np.asarray(Image.fromarray(photo).resize((96, 96), Image.Resampling.BICUBIC))
    output = Image.fromarray(small).resize((384, 384), Image.Resampling.BICUBIC)
    reduced = np.rint(output.convert("F").resize((96, 96), Image.Resampling.BICUBIC)).clip(0, 255)
    (method,) = ua.compare(small, output, from_inputs=True).methods
    assert (method.scores["lr_psnr"], method.scores["lr_ssim"]) == oracle(small, reduced)
    assert method.psnr is method.ssim is method.images[0].psnr is None
