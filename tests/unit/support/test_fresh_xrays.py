"""Which X-rays decide the tests that were fixed in advance, and the figures that the ledger quotes from them."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.reports import folder, fresh, measuring, xrays
from tests.support.reports.printed import RATES, find_matrix
from upscale_audit.base.files import sha256
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Records
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.imaging.blocks.masking import PUBLISHED
from upscale_audit.resources import resource

CLAIM = "masking.beats-a-constant"
NAMES = "fedcba"  # in the catalogue's order: three earlier X-rays, two fresh ones, and a later one


def splits(data, ledger_folder=None, *, recording=False, spot_check=0):
    """Returns the check's result, and each model's split under the declared resize."""
    ledger = load_ledger(resource("fixtures/claims"))
    ledger = replace(ledger, folder=ledger_folder or ledger.folder)
    result = CheckResult(test="", claim=CLAIM, evidence="independent")
    check = Check(ledger, result, Records(ledger.folder, recording, spot_check))
    found = list(fresh.each_model_split(check, xrays.XRays(data, ledger.folder, recording=recording)))
    return result, {parts.fresh.model: parts for parts in found if parts.fresh.prefix == "upscayl"}


@pytest.fixture
def data(tmp_path, save, monkeypatch):
    """X-ray number n has n + 1 rows of busy blocks, and its reconstruction is an exact copy."""
    known = {}
    for number, name in enumerate(NAMES):
        image = np.full((64, 64), 100, np.uint8)
        image[: 8 * (number + 1), ::2] = 160
        known[sha256(save(image, tmp_path / f"data/nih/gt/{name}.png"))] = name
        for resize in measuring.RESIZES.values():
            save(image, tmp_path / f"data/nih-restored/standard.{resize}/{name}.png")
    for module in (folder, xrays, fresh):
        monkeypatch.setattr(module, "catalogue", lambda: known)
    for name, places in {"EARLIER": slice(0, 3), "RETAINED": slice(0, 2), "FRESH": slice(3, 5)}.items():
        monkeypatch.setattr(fresh, name, places)
    return tmp_path / "data"


@pytest.mark.parametrize("recording", [False, True])
def test_the_control_reads_the_next_xray_of_the_same_sample(data, tmp_path, recording):
    parts = splits(data, tmp_path / "ledger", recording=recording)[1]["standard"]
    assert [part.rows.units for part in (parts.earlier, parts.retained, parts.fresh)] == [[*"fed"], [*"fe"], [*"cb"]]
    # c reads b, which has one more busy row. b reads c, and not the later a.
    assert parts.fresh.control.cells.tolist() == [[24, 8, 0, 32], [24, 0, 8, 32]]


@pytest.mark.parametrize("recording", [False, True])
def test_part_of_the_fresh_sample_decides_nothing(data, tmp_path, recording):
    (data / "nih/gt/b.png").unlink()
    result, found = splits(data, tmp_path / "ledger", recording=recording)
    assert not found and result.subjects["Standard"] == "unmeasured" and fresh.HOW_TO_GET in result.notes


def test_a_spot_check_needs_only_the_earlier_files(data, tmp_path):
    splits(data, tmp_path / "ledger", recording=True)
    for name in "cb":
        (data / f"nih/gt/{name}.png").unlink()
    result, found = splits(data, tmp_path / "ledger", spot_check=8)
    remade = {use.name: use.spot_check.remade for use in result.records}
    assert remade == {"xrays-standard": 4, "xrays-standard-rule": 2} and found["standard"].fresh.units == 2


def test_the_two_records_agree_at_each_models_own_threshold(tmp_path):
    found = splits(tmp_path)[1]
    for model in ("standard", "digital-art"):
        parts = found[model]
        assert (parts.fresh.units, parts.earlier.units, parts.retained.units) == (100, 239, 52)
        for part in (parts.fresh, parts.retained):
            assert np.array_equal(part.at(PUBLISHED[model]).cells, part.cells)


def test_the_conclusions_qualifier_quotes_the_records(tmp_path):
    found = splits(tmp_path)[1]
    standard, art = found["standard"].fresh, found["digital-art"].fresh
    qualifier = " ".join(load_ledger(resource("fixtures/claims")).publications[CLAIM].source.qualifier.split())
    assert f"Standard gains {standard.unfiltered.confusion.gain_pct:.2f} points" in qualifier
    assert f"Digital-Art {art.unfiltered.confusion.gain_pct:.2f}." in qualifier
    assert f"{standard.confusion.gain_pct:+.2f} and {art.confusion.gain_pct:+.2f}".replace("-", "−") in qualifier


def test_nearly_any_three_rates_have_an_integer_matrix():
    """The ledger says so, to show how little the printed figures alone can prove."""
    ledger, claim = load_ledger(resource("fixtures/claims")), "masking.confusion.swinir"
    check = Check(ledger, CheckResult(test="", claim=claim, evidence="figures"))
    rng = np.random.default_rng(0)
    found = 0
    for _ in range(1000):
        masking, other = rng.uniform(99, 100), rng.uniform(40, 80)
        rates = (rng.uniform(other, masking), masking, other)
        ledger.claims[claim].printed.update({name: f"{rate:.4f}" for name, rate in zip(RATES, rates, strict=True)})
        found += find_matrix(check, "swinir") is not None
    assert found >= 990
