"""Which X-rays are judged from a record, and how a further model's record is added. The X-rays are made up."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.support.reports import folder, measuring, xrays
from tests.support.reports.folder import pinned_weights
from tests.support.reports.guards import Guard
from upscale_audit.base.files import sha256
from upscale_audit.base.output import SOURCE_KEY
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Records, read_record, record_path, write_record
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.resources import resource

LEDGER = load_ledger(resource("fixtures/claims"))
NAMES = ("c", "a", "b")  # in the catalogue's order


def restore(data, model, name, *, reduce=2, settings=None):
    original = data / f"nih/gt/{name}.png"
    mark = PngImagePlugin.PngInfo()
    mark.add_text(SOURCE_KEY, sha256(original))
    for resize in measuring.RESIZES.values():
        place = data / f"nih-restored/{model}.{resize}"
        place.mkdir(parents=True, exist_ok=True)
        picture = measuring.bicubic(np.asarray(Image.open(original)), reduce)
        Image.fromarray(picture).save(place / f"{name}.png", pnginfo=mark if settings else None)
        if settings:
            (place / "reconstruction.json").write_text(json.dumps(settings | {"resize_back": resize}))


def settings(**changes):
    return {
        "model": "standard",
        "weights_sha256": pinned_weights("standard"),
        "reduce": 2,
        "filter": "bicubic",
    } | changes


@pytest.fixture
def data(tmp_path, save, monkeypatch):
    known = {}
    for number, name in enumerate(NAMES):
        crop = measuring.bundled("chest")[200 * number :][:128, 300:428]
        known[sha256(save(crop, tmp_path / f"data/nih/gt/{name}.png"))] = name
        restore(tmp_path / "data", "standard", name)
    for module in (folder, xrays):
        monkeypatch.setattr(module, "catalogue", lambda: known)
    return tmp_path / "data"


@pytest.fixture
def audit(tmp_path, data):
    """The check's result, and its samples for the declared resize. Standard's three X-rays are already recorded."""

    def audit(*models, recording=False, spot_check=0):
        ledger = replace(LEDGER, folder=tmp_path / "ledger")
        result = CheckResult(test="", claim="masking.recall-gap-is-real", evidence="independent")
        check = Check(ledger, result, Records(ledger.folder, recording, spot_check))
        samples, _ = xrays.XRays(data, ledger.folder, recording=recording).by_resize(check, *models, each=True)
        return result, samples

    audit(recording=True)
    return audit


def test_a_further_model_is_recorded_once_and_then_used_without_its_files(audit, data):
    assert audit()[0].subjects["SwinIR"] == "unmeasured"
    for name in NAMES[:2]:
        restore(data, "swinir", name, settings=settings(architecture="SwinIR", weights_sha256=["0" * 64]))
    live = audit()[1]["swinir"].cells
    audit(recording=True)
    shutil.rmtree(data)
    result, samples = audit()
    assert "SwinIR" not in result.subjects and samples["swinir"].rows.units == ["c", "a"]
    assert np.array_equal(samples["swinir"].cells, live) and result.recorded.units == 3


def test_known_pixels_in_any_layout_are_judged_from_the_whole_record(audit, data):
    picture = Image.open(data / "nih-restored/standard.lanczos/a.png").copy()
    shutil.rmtree(data / "nih-restored")
    (data / "nih/standard").mkdir()
    picture.save(data / "nih/standard/a.tiff")
    picture.save(data / "nih/standard/stray.tiff")
    result, samples = audit("standard")
    assert result.recorded.units == samples["standard"].units == 3


@pytest.mark.parametrize(("made_with", "recorded"), [(settings(), True), (settings(reduce=4), False), (None, False)])
def test_other_pixels_count_as_the_records_only_with_its_settings(audit, data, made_with, recorded):
    shutil.rmtree(data / "nih-restored")
    restore(data, "standard", "a", reduce=4, settings=made_with)
    result, samples = audit("standard")
    assert (result.recorded is not None, samples["standard"].units) == (recorded, 3 if recorded else 1)


def test_other_originals_are_measured_live_and_never_recorded(audit, data, save, tmp_path):
    before = sha256(record_path(tmp_path / "ledger", "xrays-standard"))
    save(measuring.bundled("chest")[:128, :128], data / "nih/gt/mine.png")
    restore(data, "standard", "mine")
    result, samples = audit("standard", recording=True)
    assert result.recorded is None and samples["standard"].units == 4
    assert sha256(record_path(tmp_path / "ledger", "xrays-standard")) == before


def test_a_spot_check_allows_a_few_moved_pixels_but_no_false_row(audit, data, tmp_path):
    for name in NAMES:
        restore(data, "standard", name, settings=settings())
    path = data / "nih-restored/standard.upscayl/a.png"
    mark, pixels = PngImagePlugin.PngInfo(), np.array(Image.open(path))
    mark.add_text(SOURCE_KEY, sha256(data / "nih/gt/a.png"))
    pixels[::50, ::50] ^= 1
    Image.fromarray(pixels).save(path, pnginfo=mark)
    assert audit("standard", spot_check=3)[0].recorded.remade == 3

    record = read_record(path := record_path(tmp_path / "ledger", "xrays-standard"))
    record.rows["b"]["upscayl.tn"] += 5
    write_record(path, record)
    with pytest.raises(AssertionError, match=r"upscayl\.tn"):
        audit("standard", spot_check=3)


def test_a_change_in_the_measuring_code_cannot_hide_behind_a_record(audit, tmp_path, monkeypatch):
    shutil.copy(record_path(LEDGER.folder, xrays.BUNDLED), record_path(tmp_path / "ledger", xrays.BUNDLED))
    audit("standard")
    monkeypatch.setattr(measuring, "NARROW_SIGMA", 0.013)
    monkeypatch.setattr(xrays, "GUARD", Guard(xrays.BUNDLED, xrays.measure_bundled.__wrapped__))
    with pytest.raises(AssertionError, match="records has changed"):
        audit("standard")
