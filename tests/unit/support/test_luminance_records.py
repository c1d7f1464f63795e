"""The declared reading's records and the snapshots' queries, against plain NumPy on the pixels of made-up X-rays."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.reports import test_luminance_measured as checks
from tests.support.reports import folder, xrays
from tests.support.reports.measuring import bicubic, bundled
from tests.support.reports.oracle import K1, K2, NUMPY, float_blocks, float_terms, ssim_terms
from tests.support.reports.recorded_tables import run_query
from tests.support.reports.reshaped import RESHAPED, each_arithmetic
from upscale_audit.base.files import sha256
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Records, read_record, record_path, write_record
from upscale_audit.claims.rules.judging import judge, judge_subjects
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.resources import resource

LEDGER = load_ledger(resource("fixtures/claims"))
NAMES = ("c", "a", "b")  # in the catalogue's order
REDUCTIONS = {"upscayl": 2, "lanczos": 4}  # so that the two resizes give different figures
SIGMA_STAT = 0.101  # Standard's


def original(name):
    """A crop of a radiograph, with black blocks and with stripes on both sides of σ_stat and of the domain's bound."""
    image = bundled("chest")[200 * NAMES.index(name) :][:256, 300:556].copy()
    image[:24] = 0
    stripes = np.sin(np.arange(256) * np.pi / 4) * np.linspace(20, 70, 256)
    image[-32:] = 128 + stripes
    return image


@pytest.fixture
def data(tmp_path, save, monkeypatch):
    known = {}
    for name in NAMES:
        known[sha256(save(original(name), tmp_path / f"data/nih/gt/{name}.png"))] = name
        for resize, reduction in REDUCTIONS.items():
            save(bicubic(original(name), reduction), tmp_path / f"data/nih-restored/standard.{resize}/{name}.png")
    for module in (folder, xrays):
        monkeypatch.setattr(module, "catalogue", lambda: known)
    return tmp_path / "data"


def start(data, *, recording=False, spot_check=0):
    ledger = replace(LEDGER, folder=data.parent / "ledger")
    result = CheckResult(test="", claim="luminance.float-key-finds-every-tie", evidence="independent")
    check = Check(ledger, result, Records(ledger.folder, recording, spot_check))
    return check, xrays.XRays(data, ledger.folder, recording=recording)


def standard_by_arithmetic(data, **options):
    check, evidence = start(data, **options)
    sample = next(evidence.restored(check, "standard"))
    return dict(each_arithmetic(check, evidence, sample))


def reshaped_mean(image):
    return image.reshape(len(image) // 8, 8, -1, 8).mean((1, 3))


def float_ties(x, y):
    """The ties among non-black blocks, and those with an SSIM below 1, as a script on whole images finds them."""
    x, y = x / 255, y / 255
    mean_x, mean_y = reshaped_mean(x), reshaped_mean(y)
    dx, dy = x - mean_x.repeat(8, 0).repeat(8, 1), y - mean_y.repeat(8, 0).repeat(8, 1)
    var_x, var_y, covariance = reshaped_mean(dx * dx), reshaped_mean(dy * dy), reshaped_mean(dx * dy)
    sigma_x, sigma_y = np.sqrt(var_x), np.sqrt(var_y)
    luminance = (2 * mean_x * mean_y + K1) / (mean_x**2 + mean_y**2 + K1)
    contrast = (2 * sigma_x * sigma_y + K2) / (var_x + var_y + K2)
    structure = (covariance + K2 / 2) / (sigma_x * sigma_y + K2 / 2)
    tied = (luminance == 1) & (mean_x > 0)
    return (contrast * structure)[tied], np.count_nonzero(mean_x)


def figures_from_pixels(x, y, sigma_stat):
    """What each query should give for these images, stacked into one."""
    tie_scores, lit = float_ties(x, y)
    blocks_x, blocks_y = float_blocks(x, peak=1), float_blocks(y, peak=1)
    black = ~blocks_x.any(axis=1)
    tied = (blocks_x.sum(axis=1) == blocks_y.sum(axis=1)) & ~black
    identical = (blocks_x == blocks_y).all(axis=1)
    luminance, contrast, structure = ssim_terms(float_terms(blocks_x / 255, blocks_y / 255, NUMPY))
    flat_scores = (contrast * structure)[luminance == 1]
    domain = blocks_x.std(axis=1) / 255 <= 0.16
    truth, seen = blocks_x[domain].std(axis=1) / 255, blocks_y[domain].std(axis=1) / 255
    inside, called = truth <= sigma_stat, seen <= sigma_stat
    return {
        "float_ties": {
            "ties_pct": 100 * len(tie_scores) / lit,
            "differing_pct": 100 * np.mean(tie_scores < 1),
            "lowest_ssim": tie_scores.min(),
        },
        "luminance": {
            "black_pct": 100 * black.mean(),
            "ties_pct": 100 * tied[~black].mean(),
            "differing_pct": 100 * np.mean(~identical[tied]),
            "lowest_ssim": flat_scores.min(),
            "ssim_one_pct": 100 * identical.mean(),
        },
        "masking": {
            "domain_pct": 100 * domain.mean(),
            "corr_overall": np.corrcoef(truth, seen)[0, 1],
            "corr_masking_region": np.corrcoef(truth[inside], seen[inside])[0, 1],
            "corr_non_masking": np.corrcoef(truth[~inside], seen[~inside])[0, 1],
            "accuracy_pct": 100 * np.mean(inside == called),
            "recall_masking_pct": 100 * called[inside].mean(),
            "recall_non_masking_pct": 100 * np.mean(~called[~inside]),
        },
    }


def test_the_declared_reading_is_numpys_mean_over_a_reshaped_image_bit_for_bit():
    image = bundled("chest")
    expected = (image / 255).reshape(128, 8, 128, 8).mean((1, 3)).ravel()
    assert np.array_equal(RESHAPED.mean(float_blocks(image)), expected)
    assert not np.array_equal(NUMPY.mean(float_blocks(image)), expected)


def test_the_queries_on_the_records_give_what_the_pixels_do(data):
    standard_by_arithmetic(data, recording=True)
    tables = {"record": "xrays-standard", "reshaped": "xrays-standard-reshaped"}
    originals = np.vstack([original(name) for name in NAMES])
    for position, reduction in enumerate(REDUCTIONS.values()):
        restored = np.vstack([bicubic(original(name), reduction) for name in NAMES])
        for query, expected in figures_from_pixels(originals, restored, SIGMA_STAT).items():
            found = run_query(query, data.parent / "ledger", **tables)[position]
            assert found == pytest.approx(expected | {"xrays": len(NAMES)}, abs=1e-4)


def test_the_declared_reading_covers_only_the_xrays_of_its_own_record(data):
    standard_by_arithmetic(data, recording=True)
    path = record_path(data.parent / "ledger", "xrays-standard-reshaped")
    record = read_record(path)
    del record.rows["a"]
    write_record(path, record)
    shutil.rmtree(data)

    samples = standard_by_arithmetic(data)
    assert (samples[RESHAPED].rows.units, samples[NUMPY].rows.units) == (["c", "b"], ["c", "a", "b"])
    ties = [len(float_ties(original(name), bicubic(original(name)))[0]) for name in ("c", "b")]
    assert samples[RESHAPED]["reshaped.found"].tolist() == ties
    assert samples[RESHAPED]["ties"].tolist() == samples[NUMPY]["ties"][[0, 2]].tolist()


def test_a_spot_check_catches_a_false_row_of_the_declared_reading(data):
    standard_by_arithmetic(data, recording=True)
    standard_by_arithmetic(data, spot_check=3)
    path = record_path(data.parent / "ledger", "xrays-standard-reshaped")
    record = read_record(path)
    record.rows["b"]["upscayl.reshaped.missed"] += 9
    write_record(path, record)
    with pytest.raises(AssertionError, match=r"reshaped\.missed"):
        standard_by_arithmetic(data, spot_check=3)


def test_a_users_xrays_are_measured_live_although_some_have_one_resize(data, save):
    save(bundled("ankle")[:256, :256], data / "nih/gt/mine.png")
    mine = np.asarray(Image.open(data / "nih/gt/mine.png"))
    save(bicubic(mine), data / "nih-restored/standard.upscayl/mine.png")
    sample = standard_by_arithmetic(data, recording=True)[RESHAPED]
    assert sample.rows.units == [*NAMES, "mine"]
    assert sample["reshaped.found"][-1] == len(float_ties(mine, bicubic(mine))[0])
    assert not (data.parent / "ledger").exists()


def test_a_claim_about_every_model_stays_open_while_a_model_is_unmeasured(tmp_path):
    result = CheckResult(test="", claim="luminance.below-one-means-different", evidence="independent")
    evidence = xrays.XRays(tmp_path, LEDGER.folder)
    checks.test_no_tie_below_one_is_identical(Check(LEDGER, result), evidence)
    subjects = set(judge_subjects(result).values())
    assert ("unmeasured" in subjects) == (judge(result).outcome == "inconclusive")
    assert len(judge_subjects(result)) == 4
