import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

from upscale_audit import InputError
from upscale_audit.cli.compare import compare
from upscale_audit.imaging.compare import page


def decoded(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).convert("RGB"), int)


@pytest.fixture
def sides(tmp_path, photo, save):
    """Three images. `spotted` invents a spot on the lawn at 96, 64, brighter in each than in the last."""
    rows, columns = np.indices((96, 128))
    spot = np.exp(-((rows - 64) ** 2 + (columns - 96) ** 2) / 32)
    for number, name in enumerate(["a", "b", "c&<i>"]):
        original = photo[200:296, 200:328] // 2
        save(original, tmp_path / "gt" / f"{name}.png")
        save(np.asarray(Image.fromarray(original).resize((64, 48))), tmp_path / "small" / f"{name}.png")
        save(np.rint(original + 20 * (1 + number) * spot).astype(np.uint8), tmp_path / "spotted" / f"{name}.png")
        save(original, tmp_path / "exact" / f"{name}.png")
    return tmp_path


def written(sides, reference="gt", methods=("spotted",), **options):
    compare(sides / reference, [sides / name for name in methods], html=sides / "page.html", **options)
    return (sides / "page.html").read_text("utf-8")


@pytest.mark.parametrize("reference", ["gt", "small"])
def test_the_page_and_the_json_rank_the_images_and_show_the_spot(sides, capsys, reference):
    text = written(sides, reference, from_inputs=reference == "small", as_json=True)
    (method,) = json.loads(capsys.readouterr().out)["methods"]
    assert method["worst_first"] == ["c&<i>", "b", "a"]
    assert re.findall(r"<summary>\d. <strong>(.*?)</strong>", text) == ["c&amp;&lt;i&gt;", "b", "a"]
    worst = method["images"][2]["regions"][0]
    assert worst["kind"] == "invented" and abs(worst["x"] + worst["width"] / 2 - 96) <= 4
    assert (method["images"][2]["masked_share"] is None) == (reference == "small")

    before, after, difference = map(decoded, re.findall(r"data:image/png;base64,[\w+/=]+", text)[:3])
    middle = len(before) // 2
    assert after[middle, middle, 0] > before[middle, middle, 0] + 40
    assert difference[middle, middle, 0] > difference[middle, middle, 2] + 80
    assert "This is not a diagnosis" in text and str(sides) not in text
    assert worst["brightness"] == "brighter" and f"invented, brighter, {worst['score']:.2f}" in text
    assert ("LR-PSNR" in text) == (reference == "small")


def test_a_haze_that_fills_its_crop_is_coloured_as_it_is_named(tmp_path, photo, save):
    original = photo[:256, :256] // 2
    radius = np.hypot(*(np.indices(original.shape) - 128))
    save(original, tmp_path / "gt" / "a.png")
    save(np.rint(original + 30 + 20 * np.clip((48 - radius) / 16, 0, 1)).astype(np.uint8), tmp_path / "hazy" / "a.png")
    text = written(tmp_path, methods=("hazy",), regions=1)
    difference = decoded(re.findall(r"data:image/png;base64,[\w+/=]+", text)[2])
    redness = difference[..., 0] - difference[..., 2]
    assert ", brighter, " in text and redness.max() > 80 and redness.min() > -20


def test_only_the_worst_images_get_pictures_and_all_are_listed(sides, monkeypatch):
    monkeypatch.setattr(page, "MAX_CROPS", 1)
    text = written(sides)
    assert text.count("<figure") == 1 and ">2. b</td>" in text and ">3. a</td>" in text


def test_each_image_is_a_dot_on_its_side_of_zero(sides, capsys):
    text = written(sides, methods=("spotted", "exact"))
    assert "spotted: a notable region in 3 of 3 images" in capsys.readouterr().out
    (no_dots, _), (dots, zero) = re.findall(r'class="dots" d="(.*?)"/><path class="zero" d="M([\d.]+)', text)
    places = [float(x) for x in re.findall(r"M([\d.]+)", dots)]
    assert not no_dots and "∞" in text  # An exact match has no finite PSNR.
    assert float(zero) > places[0] > places[1] > places[2] >= 0


def test_a_page_replaces_only_an_earlier_one(sides):
    written(sides)
    assert "<figure" not in written(sides, regions=0)
    (sides / "page.html").write_text("mine")
    with pytest.raises(InputError, match="comparison page"):
        written(sides)
