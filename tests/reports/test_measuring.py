"""Guards on the code that makes the records' rows, on the bundled radiographs. These give no verdict."""

import duckdb
import numpy as np
import pytest

from tests.support.reports import fresh, reshaped
from tests.support.reports.findings import CORRELATIONS
from tests.support.reports.fresh import COMMON_THRESHOLDS, measure_rule
from tests.support.reports.guards import UNIT
from tests.support.reports.measuring import bicubic, bundled, under
from tests.support.reports.oracle import float_blocks
from tests.support.reports.printed import RATES
from tests.support.reports.sample import Sample, pct
from tests.support.reports.tolerances import OF_ORIGINALS, tolerances
from tests.support.reports.xrays import BUNDLED_SIGMA_STAT, GUARD, measure_bundled
from upscale_audit.claims.records import Rows
from upscale_audit.imaging.blocks.masking import Confusion
from upscale_audit.imaging.blocks.queries import DOMAIN, TOLERANCE, row

claim = pytest.mark.claim
NAMES = ("ankle", "chest")
ON_FRESH = ("beats-a-constant", "threshold-transfers", "minority-recall-depends-on-model")


@pytest.fixture(scope="module")
def sample():
    return Sample(Rows.of({name: measure_bundled(name) for name in NAMES}), "plain")


def column(radiographs, name, expression):
    query = f'SELECT {expression} AS found FROM blocks WHERE image_id = ? ORDER BY "row", col'
    return np.asarray(radiographs.execute(query, [name]).fetchnumpy()["found"])


def require_same_as_record(check, guard):
    """Every claim that reads a record runs its guard. This also makes the guard's own record, and requires it."""
    tolerance = tolerances(guard.measure(UNIT), OF_ORIGINALS)
    rows = check.recorded(guard.record, [UNIT], guard.measure, tolerance=tolerance)
    assert check.result.recorded, f"{guard.record} is missing: run `pytest tests/reports/test_measuring.py --record`"
    guard.require_same({key: values[0] for key, values in rows.items()})


@claim("masking.domain-share", "guard")
def test_a_bundled_radiograph_still_gives_its_record(check):
    require_same_as_record(check, GUARD)


@claim("masking.beats-a-constant", "guard")
def test_a_bundled_radiograph_still_gives_its_record_of_the_rule(check):
    require_same_as_record(check, fresh.GUARD)


@claim("luminance.tie-share", "guard")
def test_a_bundled_radiograph_still_gives_its_reshaped_record(check):
    require_same_as_record(check, reshaped.GUARD)


@claim("masking.correlations.standard", "guard")
def test_the_rows_add_up_to_table_1(radiographs, sample):
    queried = row(radiographs, "masking/correlations", sigma_stat=BUNDLED_SIGMA_STAT)
    assert {name: sample.correlation(name).value for name in CORRELATIONS} == pytest.approx(queried, abs=1e-4)


@claim("masking.confusion.standard", "guard")
def test_the_rows_add_up_to_table_2(radiographs, sample):
    queried = row(radiographs, "masking/confusion", sigma_stat=BUNDLED_SIGMA_STAT)
    assert sample.confusion == Confusion.from_row(queried) and sample.cells.sum(axis=0).all()
    assert [sample.rate(name).value for name in RATES] == pytest.approx([queried[name] for name in RATES], abs=1e-4)


@claim("luminance.tie-share", "guard")
def test_the_rows_add_up_to_the_queries_of_ties(radiographs, sample):
    ties, black = row(radiographs, "luminance/ties"), row(radiographs, "luminance/black_blocks")
    assert pct(sample["ties"], sample.lit).value == pytest.approx(ties["pct_of_blocks"], abs=1e-4)
    assert (sample.total("black"), sample.total("black_ties")) == (black["n_black"], black["n_black_tied"])
    differ = row(radiographs, "luminance/tie_content")["pct_different_content_ssim_lt_1"]
    assert pct(sample["ties_that_differ"], sample["ties"]).value == pytest.approx(differ, abs=1e-4)
    in_floats = sample.total("numpy.found") + sample.total("numpy.missed") - sample.total("numpy.false")
    assert in_floats == ties["n_found"] > 0


@claim("masking.sanity-check-zero", "guard")
def test_our_contrast_agrees_with_numpys_sigma(check, radiographs):
    assert float(check.printed("tolerance")) == TOLERANCE, "our query uses another tolerance"
    blocks = {
        "comp_contrast_gt": column(radiographs, "chest", "comp_contrast_gt"),
        "sigma_gt": float_blocks(bundled("chest")).std(axis=1),
    }
    with duckdb.connect() as connection:
        connection.register("blocks", blocks)
        answer = row(connection, "masking/sanity")
    for name in ("avg_abs_diff_rescaled", "max_abs_diff_rescaled", "n_meaningfully_different"):
        assert answer[name] == float(check.printed(name))


@claim("masking.needs-no-ground-truth", "guard")
def test_the_rule_without_the_filter_on_the_original(radiographs, sample):
    every_block = row(radiographs, "masking/confusion", sigma_stat=BUNDLED_SIGMA_STAT, domain=1)
    assert sample.unfiltered.confusion == Confusion.from_row(every_block)


def numpy_confusion(original, restored, threshold, domain=DOMAIN):
    truth, seen = (float_blocks(image).std(axis=1) for image in (original, restored))
    masking, called = truth[truth <= domain] <= threshold, seen[truth <= domain] <= threshold
    return Confusion(*map(np.sum, (masking & called, masking & ~called, ~masking & called, ~masking & ~called)))


@pytest.mark.parametrize("name", [pytest.param(name, marks=claim(f"masking.{name}", "guard")) for name in ON_FRESH])
def test_the_control_and_the_common_thresholds_agree_with_numpy(name):
    # Wrapping the grey levels adds strong edges, so that some blocks lie beyond the report's filter.
    original = bundled("chest")[:256, :256] * np.uint8(5)
    restored = bicubic(original, 4)
    other = restored.T.copy()
    sample = Sample(Rows.of({name: under("plain", measure_rule(original, restored, other, 0.05))}), "plain")
    assert sample.control.confusion == numpy_confusion(original, other, 0.05) and sample.control.cells.all()
    assert sample.control.unfiltered.confusion == numpy_confusion(original, other, 0.05, domain=1)
    assert 0 < sample.control.total("beyond_called_masking") < sample.control.total("beyond")
    for threshold in COMMON_THRESHOLDS.values():
        assert sample.at(threshold).confusion == numpy_confusion(original, restored, threshold)


@claim("luminance.means-same-for-every-model", "guard")
def test_our_databases_store_the_originals_own_means(radiographs):
    for name in NAMES:
        means = float_blocks(bundled(name)).mean(axis=1)
        np.testing.assert_allclose(column(radiographs, name, "mu_gt"), means, rtol=0, atol=1e-14)


@claim("luminance.pixel-identity", "guard")
def test_our_databases_score_one_exactly_where_the_pixels_are_the_same(radiographs):
    original = bundled("ankle")
    same = (float_blocks(original) == float_blocks(bicubic(original, 4))).all(axis=1)
    ssim = column(radiographs, "ankle", "ssim_l_notta * ssim_c_notta * ssim_s_notta")
    assert same.any() and np.array_equal(ssim == 1, same)


@claim("luminance.joint-identity", "guard")
def test_both_ways_of_counting_pick_the_same_blocks_in_our_databases(radiographs):
    found = row(radiographs, "luminance/joint_identity")
    assert found["n_product_eq_1_but_not_all_three"] == found["n_all_three_but_product_not_1"] == 0
