"""`compare` on files, and what it writes."""

import csv
import json
import shutil
import subprocess
import sys
from statistics import fmean

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageFilter
from typer.testing import CliRunner

import upscale_audit as ua
from upscale_audit.cli.app import app
from upscale_audit.imaging.compare import tables
from upscale_audit.imaging.compare.latex import as_latex
from upscale_audit.imaging.compare.sides import method_names
from upscale_audit.imaging.images.read import read_grey


def command(*arguments, status=0):
    done = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def derive(source, folder, change):
    folder.mkdir()
    for path in source.iterdir():
        with Image.open(path) as image:
            change(image).save(folder / path.name)
    return folder


@pytest.fixture
def three(folders):
    gt, notta = folders
    return gt, notta, derive(gt, gt.with_name("soft"), lambda image: image.filter(ImageFilter.GaussianBlur(2)))


def test_folders_patterns_lists_and_images_agree(folders):
    gt, notta = folders
    (expected,) = ua.compare(gt, notta).methods
    files = [sorted(folder.iterdir()) for folder in folders]
    arrays = [read_grey(path).pixels for path in files[0]]
    images = [Image.fromarray(read_grey(path).pixels) for path in files[1]]
    for sides in ((gt / "*.png", str(notta / "*")), files, (arrays, images)):
        assert ua.compare(*sides).methods[0].images == expected.images
    assert ua.compare(arrays[2], files[1][2]).methods[0].scores == expected.images[2].scores
    assert expected.psnr == fmean(image.psnr for image in expected.images)


def test_the_function_outlives_the_import_of_its_package_and_needs_no_main_guard(tmp_path, folders):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing; multiprocessing.set_start_method('spawn')\n"
        "from upscale_audit.imaging.compare.result import Region\n"
        "import upscale_audit as ua\n"
        "print(ua.compare('gt', 'notta').count)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "4\n"


def test_every_method_is_scored_on_the_same_images(three):
    gt, notta, soft = three
    whole = ua.compare(*three)
    (soft / "0.png").unlink()
    (notta / "1.png").write_bytes((notta / "1.png").read_bytes()[:500])
    with pytest.raises(ua.InputError, match=r"(?s)1\.png: truncated.*partial=True"):
        ua.compare(*three)
    found = json.loads(command(gt, notta, soft, "--json", status=2))
    for method, before in zip(found["methods"], whole.methods, strict=True):
        assert [image["image"] for image in method["images"]] == ["2", "3"]
        assert method["psnr"] == fmean(image.psnr for image in before.images[2:])
    assert (found["n_images"], found["n_images_unusable"], found["n_files_unpaired"]) == (2, 2, 2)
    assert [one["images"] for one in found["differences"]] == [2, 2]
    part = ua.compare(*three, partial=True)
    for text in (tables.as_csv(part), as_latex(part), command(*three, status=2)):
        assert "over the images that all methods have: 2" in text and "Gaussian window" in text


def test_identical_images_give_valid_json(folders):
    gt, notta = folders
    text = command(gt, shutil.copytree(gt, gt.with_name("copy")), notta, "--json")
    found = json.loads(text, parse_constant=pytest.fail)
    copy = found["methods"][0]
    assert (copy["psnr"], copy["ssim"], copy["images"][0]["identical"]) == (None, 1, True)
    assert found["differences"][0]["mean"] is None and found["differences"][1]["mean"] > 0


def test_no_output_of_from_inputs_passes_for_the_papers(tmp_path, three):
    gt, *methods = three
    small = derive(gt, tmp_path / "small", lambda image: image.resize((64, 48), Image.Resampling.BICUBIC))
    files = tmp_path / "a.csv", tmp_path / "a.tex"
    printed = command(small, *methods, "--from-inputs", "--csv", files[0], "--latex", files[1])
    found = json.loads(command(small, *methods, "--from-inputs", "--json"))
    for text in (printed, *(path.read_text() for path in files), found["protocol"]["text"]):
        assert "Not comparable with published" in text
    assert printed.split()[1] == "LR-PSNR" and files[0].read_text().startswith("method,image,lr_psnr,lr_ssim,")
    for scored in (found["methods"][0], found["methods"][0]["images"][0]):
        assert scored["psnr"] is scored["ssim"] is None and scored["lr_psnr"] > 30
    assert {one["metric"] for one in found["differences"]} == {"lr_psnr", "lr_ssim"}
    with pytest.raises(ua.InputError, match="pass from_inputs=True"):
        ua.compare(small, *methods)
    with pytest.raises(ua.InputError, match="not an enlargement"):
        ua.compare(gt, *methods, from_inputs=True)


def test_names_stay_text_and_only_our_own_tables_are_replaced(tmp_path, three):
    names = ['=SUM(1,"2")', r"[a_b]--50% \input{x}"]
    table, tex = tmp_path / "a.csv", tmp_path / "a.tex"
    for _ in range(2):
        command(*three, "--name", names[0], "--name", names[1], "--csv", table, "--latex", tex)
    rows = list(csv.DictReader(table.read_text("utf-8").splitlines()))
    assert [row["method"] for row in rows] == [f"'{names[0]}"] * 4 + [names[1]] * 4
    assert float(rows[0]["ssim"]) == ua.compare(*three).methods[0].images[0].ssim
    assert r"{[}a\_b{]}-{}-50\% \textbackslash{}input\{x\} &" in tex.read_text()
    table.write_text("method,image,psnr,ssim\nmine,1,2,3\n")
    with pytest.raises(ua.InputError, match="already holds something else"):
        command(*three, "--csv", table)


def test_dicom_originals_are_scored_at_their_depth_and_a_windowed_export_is_refused(tmp_path, photo):
    scan, output = photo * np.uint16(8) + 3, np.rint(photo * (8 * 255 / 4095)).astype(np.uint8)
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(4095 - scan, "MONOCHROME1", 12)
    dataset.save_as(tmp_path / "IM1", enforce_file_format=True)
    found = ua.compare(tmp_path / "IM1", output)
    assert found.methods[0].psnr == pytest.approx(-10 * np.log10(np.mean((scan / 4095 - output / 255) ** 2)))
    assert "white at 4095" in found.remarks[0]
    with pytest.raises(ua.InputError, match="another grey scale"):
        ua.compare(tmp_path / "IM1", photo)


def test_a_cropped_output_crops_every_method(photo):
    colour = np.dstack([photo, photo, photo // 2])[:99, :131]
    output = colour // 4 * 4
    found = ua.compare(colour, output[:96, :128], output)
    assert found.cropped == ["0"]
    assert found.methods[0].scores == found.methods[1].scores
    assert found.methods[0].scores == ua.compare(colour[:96, :128], output[:96, :128]).methods[0].scores


@pytest.mark.parametrize("from_inputs", [False, True])
@pytest.mark.parametrize(("change", "cause"), [(np.invert, "negative"), (np.rot90, "rotated"), (np.fliplr, "mirrored")])
def test_a_counterpart_that_shows_something_else_is_refused(photo, change, cause, from_inputs):
    reference = Image.fromarray(photo).reduce(2) if from_inputs else photo
    with pytest.raises(ua.InputError, match=cause):
        ua.compare(reference, change(photo), from_inputs=from_inputs)
    assert ua.compare(reference, change(photo), from_inputs=from_inputs, allow_mismatch=True).mismatched == ["0"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shave": 43}, "smaller than SSIM's"),
        ({"shave": -1}, "whole number"),
        ({"regions": 1.5}, "whole number"),
        ({"channel": "y"}, "one of luma"),
        ({"names": "edsr"}, "list of words"),
        ({"names": ["a", "b"]}, "one name"),
        ({"from_inputs": "no"}, "True or False"),
    ],
)
def test_bad_options(folders, options, message):
    with pytest.raises(ua.InputError, match=message):
        ua.compare(*folders, **options)


def test_bad_sides(folders, photo):
    gt, _ = folders
    for sides, message in [
        ((gt,), "at least one method"),
        ((gt, gt), "same file"),
        ((gt / "0.png", gt / "0.png"), "same file"),
        ((gt, gt / "0.png"), "in quotes"),
        ((gt, gt / "absent"), "no such file"),
        (([photo], [photo, photo]), "same number"),
        (([], []), "at least one"),
        ((photo, None), "not NoneType"),
    ]:
        with pytest.raises(ua.InputError, match=message):
            ua.compare(*sides)


@pytest.mark.parametrize(
    ("sides", "names"),
    [
        (["out/edsr", "out/swinir/"], ["edsr", "swinir"]),
        (["edsr/results", "swinir/results"], ["edsr/results", "swinir/results"]),
        (["Set5/*_bicubic.png", "srcnn/*.png"], ["bicubic", "srcnn"]),
        (["a/*.png", "a/*.jpg"], ["a (1)", "a (2)"]),
        ([np.zeros(1), "edsr.png"], ["method 1", "edsr"]),
    ],
)
def test_default_names(sides, names):
    assert method_names(sides, None) == names
