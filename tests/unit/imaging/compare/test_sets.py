"""Data sets as people have them: mixed, in subfolders, with outputs saved wrongly, and as a paper's table."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.stats import ttest_rel
from skimage import data
from skimage.metrics import peak_signal_noise_ratio

import upscale_audit as ua
from tests.unit.imaging.compare.test_compare import command
from tests.unit.imaging.compare.test_metrics import luma, oracle, rounded
from upscale_audit.imaging.compare import metrics, protocol, result, tables
from upscale_audit.imaging.compare.differences import differences
from upscale_audit.imaging.compare.latex import as_latex

BICUBIC, LANCZOS = Image.Resampling.BICUBIC, Image.Resampling.LANCZOS
ARTICLE = r"\documentclass[twocolumn,%s]{article}\begin{document}Text.\input{table}\end{document}"


def restored(pixels, kernel=BICUBIC, factor=2):
    image = Image.fromarray(pixels)
    return np.asarray(image.resize([side // factor for side in image.size], BICUBIC).resize(image.size, kernel))


def rgb(grey):
    return np.dstack([grey] * 3)


@pytest.fixture(scope="module")
def crops():
    whole = data.astronaut()
    return [whole[top : top + 96, left : left + 96] for top in (40, 140, 260) for left in (60, 170, 280)]


@pytest.fixture
def sets(tmp_path, crops, save):
    """Writes originals and two methods' outputs, with this many images in each folder."""

    def sets(counts):
        for number, (folder, count) in enumerate(counts.items()):
            for n in range(count):
                x = crops[(number + n) % len(crops)]
                for side, pixels in {"gt": x, "bicubic": restored(x), "lanczos": restored(x, LANCZOS)}.items():
                    save(pixels, tmp_path / side / folder / f"{n}.png", compress_level=1)
        return [tmp_path / side for side in ("gt", "bicubic", "lanczos")]

    return sets


def test_a_grey_picture_saved_as_rgb_follows_its_folder(tmp_path, crops, photo, save):
    grey = photo[100:196, 100:196]
    files = {"colour/a": crops[0], "colour/b": crops[1], "colour/c": crops[2], "colour/rgb": rgb(grey)}
    files |= {"colour/plain": grey, "grey/a": rgb(grey), "grey/b": rgb(grey), "grey/tinted": crops[0]}
    for name, pixels in files.items():
        save(pixels, tmp_path / "gt" / f"{name}.png")
        save(restored(pixels), tmp_path / "out" / f"{name}.png")
    found = ua.compare(tmp_path / "gt", tmp_path / "out")
    scores = {image.image: (image.psnr, image.ssim) for image in found.methods[0].images}
    assert scores["colour/rgb"] == oracle(rounded(luma(rgb(grey))), rounded(luma(rgb(restored(grey)))))
    assert scores["colour/plain"] == scores["grey/a"] == oracle(grey, restored(grey))
    assert "saved as RGB among colour images (1)" in found.protocol.text
    assert tables.as_json(found)["n_images_grey_as_colour"] == 1


@pytest.mark.parametrize("saved", [np.asarray, rgb])
def test_a_y_plane_is_scored_as_y(crops, saved):
    planes = [np.uint8(rounded(luma(restored(x)))) for x in crops]
    planes[0][40, 40] = 3  # A network's overshoot stays.
    found = ua.compare(crops, list(map(saved, planes)), names=["srcnn"], regions=1)
    for image, x, y in zip(found.methods[0].images, crops, planes, strict=True):
        assert (image.psnr, image.ssim) == oracle(rounded(luma(x)), y)
    assert found.remarks == ["Outputs of srcnn that are the Y plane alone, and scored as Y: 9."]
    with pytest.raises(ua.InputError, match="Y plane alone"):
        ua.compare(crops[0], planes[0], channel="rgb")


@pytest.mark.parametrize("saved", [np.asarray, rgb])
def test_so_is_that_of_a_grey_picture_among_colour_ones(crops, photo, saved):
    originals = [*crops[:2], rgb(photo[100:196, 100:196])]
    planes = [np.uint8(rounded(luma(restored(x)))) for x in originals]
    grey = ua.compare(originals, list(map(saved, planes))).methods[0].images[2]
    assert grey.y_plane and (grey.psnr, grey.ssim) == oracle(rounded(luma(originals[2])), planes[2])


def test_build_names_a_y_plane(tmp_path, crops, save):
    save(crops[0], tmp_path / "gt/a.png")
    save(np.uint8(luma(crops[0])), tmp_path / "out/a.png")
    assert "is a Y plane" in ua.build(tmp_path / "gt", tmp_path / "out", tmp_path / "a.duckdb").problems[0]


def half_a_pixel_right(pixels):
    return np.uint8((pixels.astype(int) + np.roll(pixels, 1, axis=1) + 1) // 2)


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda y: np.roll(y, (2, 2), (0, 1)), "shifted by about 2 px right and 2 px down"),
        (lambda y: np.roll(y, -1, 0), "shifted by about 1 px up"),
        (half_a_pixel_right, "shifted by about 0.5 px right"),
        (lambda y: y[..., ::-1], "red and blue swapped"),
    ],
)
def test_outputs_saved_wrongly_get_their_cause_and_no_winner(crops, slip, cause):
    soft, sharp = [restored(x) for x in crops], [restored(x, LANCZOS) for x in crops]
    found = ua.compare(crops, soft, sharp, list(map(slip, sharp)), names=["soft", "sharp", "slipped"])
    assert [one.higher for one in found.differences] == ["sharp"] * 2 + [None] * 4
    assert all(cause in one.note and one.p_value is None for one in found.differences[2:])
    (remark,) = found.remarks
    assert cause in remark and "slipped" in remark and r"\textbf" not in as_latex(found)


def test_a_shift_too_large_to_pass_is_refused_by_name(photo):
    with pytest.raises(ua.InputError, match="is shifted by 9 px left"):
        ua.compare(photo, np.roll(photo, -9, axis=1))


def test_honest_outputs_are_not_taken_for_shifted(crops):
    ramp = np.uint8(np.add.outer(np.arange(96), np.arange(96)))
    methods = [[restored(x, kernel, 4) for x in crops] for kernel in (Image.Resampling.NEAREST, BICUBIC)]
    assert not ua.compare(crops, *methods).remarks and not ua.compare(ramp, ramp + 5).remarks


@pytest.mark.parametrize("factor", [16, 32])
@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "grass", "gravel"])
def test_a_very_soft_output_is_scored_and_a_soft_stranger_is_not(name, factor):
    x = np.asarray(Image.fromarray(getattr(data, name)()).convert("RGB"))
    x, stranger = x[:288, :448], x[-288:, -448:]
    y = restored(x, factor=factor)
    assert ua.compare(x, y, channel="rgb").methods[0].psnr == pytest.approx(peak_signal_noise_ratio(x, y))
    with pytest.raises(ua.InputError, match="the second"):
        ua.compare(x, restored(stranger, factor=factor))


def test_an_exact_match_says_what_matches(crops):
    x, y = crops[0].copy(), crops[0].copy()
    x[9, 9], y[9, 9] = (100, 100, 100), (120, 90, 100)
    assert "matches exactly in luma," in ua.compare(x, y).remarks[0]
    assert "matches exactly within the shaved edge," in ua.compare(x, y, channel="rgb", shave=10).remarks[0]


def test_a_method_that_lacks_an_output_is_an_error(sets):
    _, _, lanczos = sides = sets({".": 3})
    (lanczos / "1.png").unlink()
    assert json.loads(command(*sides, "--json", status=2))["n_images"] == 2
    with pytest.raises(ua.InputError, match=r"lanczos: has no output for 1"):
        ua.compare(*sides)
    assert json.loads(command(*sides, "--json", "--partial"))["n_images_unusable"] == 1


def test_a_lone_method_that_lacks_outputs_is_an_error_too(sets):
    originals, bicubic, _ = sets({".": 8})
    for path in sorted(bicubic.iterdir())[2:]:
        path.unlink()
    command(originals, bicubic, status=2)
    with pytest.raises(ua.InputError, match=r"cannot be compared \(6\)"):
        ua.compare(originals, bicubic)
    assert ua.compare(originals, bicubic, partial=True).count == 2
    assert "missing or could not be used: 6." in command(originals, bicubic, "--partial")


def test_the_caller_chooses_how_grey_saved_as_rgb_is_scored(tmp_path, crops, save):
    grey = rgb(crops[0][..., 1])
    for name, pixels in {"a": crops[1], "b": crops[2], "grey": grey}.items():
        save(pixels, tmp_path / f"hr/{name}.png")
        save(restored(pixels), tmp_path / f"sr/{name}.png")
    folders = tmp_path / "hr", tmp_path / "sr"
    alone = [folder / "grey.png" for folder in folders]
    as_grey = peak_signal_noise_ratio(grey, restored(grey))
    as_colour = peak_signal_noise_ratio(rounded(luma(grey)), rounded(luma(restored(grey))), data_range=255)
    for sides, choice, expected in [
        (alone, "auto", as_grey),
        (alone, "colour", as_colour),
        (folders, "auto", as_colour),
        (folders, "grey", as_grey),
    ]:
        found = json.loads(command(*sides, "--grey-rgb", choice, "--json"))
        assert found["methods"][0]["images"][-1]["psnr"] == pytest.approx(expected)
        assert found["n_images_grey_as_colour"] == (expected == as_colour)
        assert any("scored as grey" in remark for remark in found["remarks"]) == (expected == as_grey)


@pytest.mark.parametrize("is_grey", [False, True])
def test_pyiqas_protocol(crops, is_grey):
    """pyiqa opens every file as RGB, rounds luma only for SSIM, and clamps the contrast-structure term."""
    original = crops[0][..., 1] if is_grey else crops[0]
    output = restored(original).copy()
    output[:48] = 255 - original[:48]  # Here that term is negative.
    x, y = (luma(rgb(pixels) if is_grey else pixels) for pixels in (original, output))
    expected_psnr = -10 * np.log10(np.mean((x / 255 - y / 255) ** 2) + 1e-8)

    def mean(values):
        return gaussian_filter(np.float64(values), 1.5, radius=5)[5:-5, 5:-5]

    x, y = np.float64(rounded(x)), np.float64(rounded(y))
    luminance = (2 * mean(x) * mean(y) + 2.55**2) / (mean(x) ** 2 + mean(y) ** 2 + 2.55**2)
    variances = mean(x * x) - mean(x) ** 2 + mean(y * y) - mean(y) ** 2
    rest = (2 * (mean(x * y) - mean(x) * mean(y)) + 7.65**2) / (variances + 7.65**2)
    (method,) = ua.compare(original, output, channel="pyiqa", allow_mismatch=True).methods
    assert rest.min() < -0.5
    assert (method.psnr, method.ssim) == pytest.approx((expected_psnr, np.mean(luminance * rest.clip(0))), abs=1e-5)


def test_each_folder_has_a_row_and_three_clips_name_no_winner(sets):
    sides = sets({"city": 9, "foliage": 2, "walk": 3})
    printed, found = command(*sides), json.loads(command(*sides, "--json"))
    alone = [ua.compare(*(side / clip for side in sides)).methods[0].psnr for clip in ("city", "foliage", "walk")]
    bicubic = found["methods"][0]
    assert [folder["psnr"] for folder in bicubic["folders"]] == alone and bicubic["psnr"] == fmean(alone)
    assert re.search(rf"bicubic +foliage +{alone[1]:.2f}", printed) and f"{fmean(alone):.2f}" in printed
    assert all(one["higher"] is None and "too few folders" in one["note"] for one in found["differences"])
    assert [(one["folder"], one["higher"]) for one in found["folder_differences"]] == [("city", "lanczos")] * 2
    assert "assumes independent images" in found["protocol"]["folder_test"] in printed


def test_many_patients_are_tested_by_their_means(sets):
    found = ua.compare(*sets({f"patient{n}": 1 + n % 2 for n in range(13)}))
    means = ([part.psnr for part in method.folders.values()] for method in found.methods)
    assert found.differences[0].p_value == pytest.approx(ttest_rel(*means).pvalue)
    assert found.differences[0].higher == "lanczos" and not found.folder_differences


def test_a_metric_that_is_better_when_lower_is_one_entry(sets, tmp_path, monkeypatch):
    def error(pairs, data_range):
        return fmean(np.abs(np.float64(x) - y).mean() for x, y in pairs)

    entry = metrics.Metric("mae", "MAE", "", 2, error, higher_is_better=False)
    for module in (protocol, result):
        monkeypatch.setattr(module, "METRICS", [*metrics.METRICS, entry])
    sides, files = sets({".": 9}), [tmp_path / name for name in ("a.tex", "a.csv", "a.html")]
    for _ in range(2):
        printed = command(*sides, "--latex", files[0], "--csv", files[1], "--html", files[2], "--regions", 0)
    assert re.search("MAE .* lanczos scores lower, so better", printed)
    assert re.search(r"lanczos( & \\textbf{[\d.]+}){3}", files[0].read_text("utf-8"))
    assert all("MAE" in path.read_text("utf-8").upper() for path in files)


@pytest.mark.parametrize("option", ["--latex", "--csv"])
@pytest.mark.parametrize("edit", [lambda text: text + "mine\n", lambda text: text.replace("lanczos", "Ours", 1)])
def test_a_table_that_the_user_has_edited_is_kept(sets, tmp_path, option, edit):
    sides, path = sets({".": 2}), tmp_path / "table"
    command(*sides, option, path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # Git on Windows does that.
    command(*sides, option, path)
    path.write_text(edited := edit(path.read_text("utf-8")), "utf-8")
    with pytest.raises(ua.InputError, match="left as it is"):
        command(*sides, option, path)
    assert path.read_text("utf-8") == edited


def test_the_papers_table_has_methods_by_sets_with_the_best_in_bold(sets):
    found = ua.compare(*sets({"Set14": 3, "Set5": 2}))
    soft, sharp = ([*method.folders.values(), method] for method in found.methods)
    lines = as_latex(found).splitlines()
    assert r"Method & Set5 & Set14 & Mean \\" in lines
    assert " & ".join(["bicubic", *(f"{one.psnr:.2f}/{one.ssim:.4f}" for one in soft)]) + r" \\" in lines
    bold = (rf"\textbf{{{one.psnr:.2f}}}/\textbf{{{one.ssim:.4f}}}" for one in sharp)
    assert " & ".join(["lanczos", *bold]) + r" \\" in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="Needs pdflatex.")
@pytest.mark.parametrize(("folders", "size"), [(1, "10pt"), (5, "10pt"), (5, "12pt"), (8, "11pt"), (13, "10pt")])
def test_the_latex_compiles_and_fits_a_two_column_page(sets, tmp_path, folders, size):
    titles = ["Set5", "Set14", "B100", "Urban100", "Manga109_validation_crops", *(f"clip {n}" for n in range(8))]
    found = ua.compare(*sets(dict.fromkeys(titles[:folders], 2)))
    names = ["Bicubic", "001_classicalSR_DF2K_s64w8_SwinIR-M_x4", "[é β 超] 50% & ~$#^", "W" * 30, "Real-ESRGAN (ours)"]
    methods = [replace(found.methods[n % 2], name=name) for n, name in enumerate(names)]
    table = as_latex(replace(found, methods=methods, differences=differences(methods, found.protocol)))
    (tmp_path / "table.tex").write_text(table, "utf-8")
    (tmp_path / "paper.tex").write_text(ARTICLE % size)
    pdflatex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(pdflatex, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and not re.search("Overfull|Float too large", done.stdout), done.stdout[-1500:]
