"""The suite on a user's own data folder."""

import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from upscale_audit.imaging.images.models import MODELS
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.resources import resource


@pytest.fixture
def verify(run, tmp_path):
    def verify(*claims, status=0):
        done = run("verify", *claims, "--data", "data", "--claims-json", "out.json", status=status)
        found = json.loads((tmp_path / "out.json").read_text())["claims"]
        return {claim["id"]: claim["verdict"] for claim in found}, done.stdout + done.stderr

    return verify


def xrays(tmp_path, save, count, models):
    chest = read_grey(resource("fixtures/images/radiographs/ankle.png")).pixels
    for number in range(count):
        original = chest[number * 40 :][:128, 300:812]
        save(original, tmp_path / f"data/nih/gt/{number}.png")
        for side, model in enumerate(models, 20):
            restored = Image.fromarray(original).resize((side * 4, side)).resize((512, 128))
            save(np.asarray(restored), tmp_path / f"data/nih/{model}/{number}.png")


MEASURED = [
    "masking.corr*",
    "masking.confusion.standard",
    "masking.threshold-transfers",
    "luminance.tie-share",
    "luminance.ties-mostly-differ",
    "*.lowest*",
    "*.black*",
]


def test_any_model_with_a_folder_is_measured(verify, tmp_path, save):
    xrays(tmp_path, save, 20, MODELS)
    verdicts, text = verify(*MEASURED)
    # Without Upscayl's resize, the declared reading is missing.
    assert set(verdicts.values()) == {"inconclusive"} and "nothing under nih-restored/swinir.upscayl" in text
    assert "SwinIR minus Standard" in text
    records_used = re.findall(r"From the record ([\w-]+)", text)
    assert all(name.startswith("xrays-bundled") for name in records_used)  # Only the guards read a record.


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_images_decide_nothing_however_often_they_are_copied(verify, tmp_path, save, count):
    xrays(tmp_path, save, count, ["standard"])
    for folder in (tmp_path / "data/nih").iterdir():
        for copy in range(25):
            shutil.copy(folder / "0.png", folder / f"copy{copy}.png")
    verdicts, text = verify(*MEASURED)
    assert verdicts["masking.correlations.standard"] == "inconclusive" and f"on {count} images" in text
    assert not {"differs", "replicated"} & set(verdicts.values())
    assert verdicts["masking.correlations.swinir"] == "untested" and "--model swinir" in text


def test_a_folder_from_another_upscaler_earns_no_verdict(verify, run, tmp_path, save):
    xrays(tmp_path, save, 2, [])
    run("reconstruct", "data/nih/gt", "data/nih/swinir", "--model", "lanczos")
    verdicts, text = verify("masking.correlations.swinir")
    assert set(verdicts.values()) == {"untested"} and "it was made with lanczos" in text


def test_a_changed_image_is_not_served_from_the_cache(verify, tmp_path, save):
    xrays(tmp_path, save, 2, ["standard"])
    assert "overall: printed 0.9251 ± 0.03, measured 1.000" not in verify("masking.correlations.standard")[1]
    shutil.copytree(tmp_path / "data/nih/gt", tmp_path / "data/nih/standard", dirs_exist_ok=True)
    assert "overall: printed 0.9251 ± 0.03, measured 1.000" in verify("masking.correlations.standard")[1]
    (tmp_path / "data/nih/standard/0.png").write_bytes(b"")
    assert "0.png: the file is empty" in verify("masking.correlations.standard", status=2)[1]


def test_a_wrong_data_folder_is_an_error(run, tmp_path, folders):
    assert "is not a folder" in run("verify", "--data", "absent", status=2).stderr
    assert "holds none of the folders" in run("verify", "--data", "gt", status=2).stderr
