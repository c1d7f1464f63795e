"""The shipped terms against independent oracles, and the SQL view against the shipped terms."""

import duckdb
import numpy as np
import pytest
from hypothesis import find, given, seed
from skimage.metrics import structural_similarity

from tests.support.reports.oracle import float_blocks, float_terms
from tests.support.theorems.strategies import pairs
from upscale_audit import InputError, block_terms, build
from upscale_audit.claims.proofs import QUICK
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.resources import resource

COLUMNS = {"ssim_l_notta": "luminance", "ssim_c_notta": "contrast", "ssim_s_notta": "structure"}
COLUMNS |= {name: name for name in ("mu_gt", "sigma_gt", "comp_contrast_gt", "comp_contrast_notta")}


@pytest.fixture(scope="module")
def examples():
    """Exactly what a property test sees."""
    seen = []
    seed(0)(QUICK(given(pairs())(lambda pair: seen.append(pair))))()
    return seen


@pytest.fixture(scope="module")
def chest():
    x = read_grey(resource("fixtures/images/radiographs/chest.png")).pixels[:203, :301]
    return x, np.roll(x, 1, axis=1)


def same_mean(pair):
    return pair.exact.mean_x == pair.exact.mean_y


def same_deviation(pair):
    return pair.exact.variance_x == pair.exact.variance_y


REGIONS = {
    "identical": lambda p: p.identical and not p.exact.flat,
    "a tie in the mean alone": lambda p: same_mean(p) and not same_deviation(p),
    "a tie in the deviation alone": lambda p: same_deviation(p) and not same_mean(p) and not p.exact.flat,
    "both ties with other content": lambda p: same_mean(p) and same_deviation(p) and not p.identical,
    "rho of one alone": lambda p: p.exact.rho_is_one and not same_deviation(p),
    "means one step apart": lambda p: abs(p.exact.mean_x - p.exact.mean_y) * 16320 == 1,
    "rho just under one": lambda p: 0.999 < p.terms.rho.item() < 1,
    "flat against texture": lambda p: p.exact.flat and not same_deviation(p),
    "black": lambda p: not p.x.any(),
    "white": lambda p: p.x.min() == 255,
    "the greatest contrast": lambda p: p.terms.sigma_gt.item() > 0.49,
    "negative structure": lambda p: p.terms.structure.item() < -0.9,
}


@pytest.mark.parametrize("region", REGIONS)
def test_the_seeded_examples_reach(examples, region):
    assert any(map(REGIONS[region], examples))


def test_the_strategy_shrinks_to_a_tie():
    assert same_mean(find(pairs(), lambda pair: same_mean(pair) and not pair.identical, settings=QUICK))


def test_terms_match_plain_numpy(chest):
    terms, expected = block_terms(*chest), float_terms(*map(float_blocks, chest))
    for column, name in COLUMNS.items():
        np.testing.assert_allclose(getattr(terms, name).ravel(), expected[column], rtol=1e-12, atol=1e-13)


def test_ssim_matches_scikit_image(chest):
    terms = block_terms(*chest)
    options = {"win_size": 65, "gaussian_weights": False, "use_sample_covariance": False, "data_range": 1}
    for row, col in np.ndindex(terms.ssim.shape[0] // 3, terms.ssim.shape[1] // 3):
        x, y = (image[row * 24 :, col * 24 :][:8, :8].ravel() / 255 for image in chest)
        # Its window must be odd. A 65th sample at the means, with the rest spread by √(65/64), keeps every moment.
        x, y = (v.mean() + np.append((v - v.mean()) * (65 / 64) ** 0.5, 0) for v in (x, y))
        assert terms.ssim[row * 3, col * 3] == pytest.approx(structural_similarity(x, y, **options), abs=1e-10)


@pytest.mark.parametrize("deep", [False, True])
def test_the_view_matches_the_shipped_terms_bit_for_bit(tmp_path, save, examples, deep):
    x, y = (np.hstack([getattr(pair, side) for pair in examples]) for side in "xy")
    if deep:
        x = x * np.uint16(256) + y
    for folder, pixels in {"gt": x, "notta": y, "tta": y[::-1]}.items():
        save(pixels, tmp_path / folder / "a.png")
    build(tmp_path / "gt", tmp_path / "notta", tmp_path / "a.duckdb", tta=tmp_path / "tta", allow_mismatch=True)
    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as connection:
        stored = connection.execute("SELECT * FROM blocks ORDER BY col").fetchnumpy()
    for suffix, terms in {"_notta": block_terms(x, y), "_tta": block_terms(x, y[::-1])}.items():
        for column, name in COLUMNS.items():
            assert np.array_equal(stored[column.replace("_notta", suffix)], getattr(terms, name)[0]), column


@pytest.mark.parametrize(("peak", "counterpart"), [(65535, 65535), (65535, 255), (4095, 255)])
def test_deep_sums_do_not_overflow(peak, counterpart):
    rng = np.random.default_rng(0)
    x = (peak - rng.integers(2, size=(16, 16)) * (peak - 1)).astype(np.uint16)
    y = rng.integers(counterpart // 2, counterpart + 1, (16, 16)).astype(np.uint8 if counterpart == 255 else np.uint16)
    terms, expected = (
        block_terms(x, y, max_value=peak),
        float_terms(float_blocks(x, peak), float_blocks(y, counterpart)),
    )
    for column, name in COLUMNS.items():
        np.testing.assert_allclose(getattr(terms, name).ravel(), expected[column], rtol=1e-11)


def test_an_inverted_image_has_negative_structure(photo):
    terms = block_terms(photo, 255 - photo)
    assert terms.structure.min() < -0.9 and np.isfinite(terms.ssim).all()


def test_sizes_must_match(photo):
    with pytest.raises(InputError, match="384×384 but its reconstruction is 100×384"):
        block_terms(photo, photo[:, :100])
