"""The value of white, bad arguments, memory, and the program that imports us."""

import subprocess
import sys
from pathlib import Path

import cv2
import duckdb
import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from typer.testing import CliRunner

from upscale_audit import InputError, block_terms, detect
from upscale_audit.cli import app as cli
from upscale_audit.imaging.detection.networks import WEIGHTS
from upscale_audit.imaging.images.data_range import parse_max_values
from upscale_audit.imaging.images.patches import laplacians
from upscale_audit.imaging.images.read import read_grey


@pytest.mark.parametrize(("scale", "white", "likely"), [(1 / 255, 255, 1), (np.uint16(1), 65535, 255)])
def test_white_far_above_the_data_is_refused(photo, scale, white, likely):
    with pytest.raises(InputError, match=f"max_value={white} would leave it almost black; its white may be {likely}$"):
        read_grey(photo * scale, max_value=white)


def test_white_applies_to_eight_bits(photo):
    grey = read_grey(photo // 4, max_value=63)
    assert np.array_equal(grey.pixels, photo // 4) and grey.data_range == 63
    assert np.array_equal(read_grey((photo > 99).astype(np.uint8), max_value=1).eight_bit(), (photo > 99) * 255)
    with pytest.raises(InputError, match="outside 0 to 63"):
        read_grey(photo, max_value=63)


@pytest.mark.parametrize("white", [1, 255, 4095])
def test_white_for_a_deep_or_float_partner_leaves_eight_bits_alone(photo, white):
    assert (block_terms(photo, photo / 255 * white, max_value=white).ssim == 1).all()


def test_each_side_may_have_its_own_white(photo):
    assert (block_terms(photo / 255, photo * 1.0, max_value=(1, 255)).ssim == 1).all()
    assert [parse_max_values(text) for text in (None, "4095", "4095,255")] == [None, 4095, (4095, 255)]


@pytest.mark.parametrize("text", ["", "white", "1,", "1,2,3", "-4", "nan", "1,0"])
def test_a_bad_white_on_the_command_line(text):
    with pytest.raises(InputError, match="max_value"):
        parse_max_values(text)


def test_slight_overshoot_is_clipped_and_a_wrong_range_is_not(photo):
    output = photo / 255
    output[0, :2] = -0.04, 1.1
    assert np.array_equal(read_grey(output, max_value=1).pixels, np.rint(output.clip(0, 1) * 255))
    deep = photo * np.uint16(16)
    deep[0, 0] = 4200
    assert np.array_equal(read_grey(deep, max_value=4095).pixels, deep.clip(0, 4095))
    for wrong in (output * 2 - 1, photo / 255 - 0.2):
        with pytest.raises(InputError, match="outside 0 to 1"):
            read_grey(wrong, max_value=1)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "CMYK"])
def test_pillow_images(photo, mode):
    assert np.array_equal(read_grey(Image.fromarray(photo).convert(mode)).pixels, photo)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_an_opened_image_gives_what_its_file_gives(tmp_path, photo, save, name):
    exif = Image.Exif()
    exif[274] = 6
    pixels = photo[:64] if name == "a.jpg" else photo[:64] * np.uint16(256) + 1
    with Image.open(save(pixels, tmp_path / name, exif=exif)) as image:
        assert np.array_equal(read_grey(image).pixels, read_grey(tmp_path / name).pixels)


def test_detect_takes_a_pillow_image_and_weights_as_a_string(photo):
    assert detect(Image.fromarray(photo), weights=str(WEIGHTS)) == detect(photo)


@pytest.mark.parametrize("image", [None, 3, b"a.png", [[1, 2]], "a\0.png", np.full((8, 8), "a"), np.eye(8) * 1j])
def test_what_is_no_image(photo, image):
    for call in (detect, lambda image: block_terms(photo, image)):
        with pytest.raises(InputError, match="image"):
            call(image)


@pytest.mark.parametrize("white", ["255", -4, 0, float("nan"), float("inf"), True, (1, 2, 3), (1, "2")])
def test_what_is_no_white(photo, white):
    for call in (lambda: detect("a.mp4", max_value=white), lambda: block_terms(photo, photo, max_value=white)):
        with pytest.raises(InputError, match=r"^max_value="):
            call()


@pytest.mark.parametrize(("weights", "cause"), [(None, "weights= must be a path"), ("nowhere", "nowhere: is not")])
def test_what_are_no_weights(photo, weights, cause):
    with pytest.raises(InputError, match=cause):
        detect(photo, weights=weights)


def test_errors_are_worded_for_the_caller(tmp_path, photo, save):
    path = save(photo * np.uint16(16), tmp_path / "a.png")
    assert "with --max-value (4095" in CliRunner().invoke(cli.app, ["mask", str(path), "--sigma-stat", "0.1"]).output
    with pytest.raises(InputError, match=r"with max_value= \(4095"):
        block_terms(path, path)


@pytest.mark.parametrize(
    "error",
    [MemoryError(), RuntimeError("std::bad_alloc"), duckdb.OutOfMemoryException("Out of Memory Error: could not")],
)
def test_memory_running_out_is_not_a_damaged_file(tmp_path, photo, save, monkeypatch, capsys, error):
    def fail(*_, **__):
        raise error

    for decoder in ("deflate_decode", "png_decode"):  # the quick way, and libpng
        monkeypatch.setattr(imagecodecs, decoder, fail)
    monkeypatch.setattr(cli, "_keep_freed_memory", lambda: None)
    monkeypatch.setattr(cli, "_quieten_decoders", lambda: None)
    monkeypatch.setattr(sys, "argv", ["upscale-audit", "detect", str(save(photo, tmp_path / "a.png"))])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert "error: out of memory" in capsys.readouterr().err


HOST = """
import logging, sys
import pydicom
from PIL import Image, ImageFile, PngImagePlugin

def state():
    decoder = pydicom.pixels.get_decoder(pydicom.uid.JPEGLSLossless)
    handlers = [logging.getLogger(name).handlers[:] for name in ("", "PIL", "tifffile", "imagecodecs", "pydicom")]
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, ImageFile.LOAD_TRUNCATED_IMAGES
    return limits, dict(Image.OPEN), decoder.available_plugins, handlers

Image.init()
before = state()
import upscale_audit
for path in sys.argv[1:]:
    upscale_audit.block_terms(path, path, max_value=4095)
assert state() == before
"""


def test_the_host_programs_libraries_stay_as_they_were(tmp_path, photo, save):
    paths = [save(photo, tmp_path / name) for name in ("a.png", "a.tif", "a.jpg")]
    paths += [Path(__file__).parent / "heic" / "plain.heic"]
    paths += [Path(pydicom.__file__).parent / "data" / "test_files" / "MR_small_jpeg_ls_lossless.dcm"]
    subprocess.run([sys.executable, "-c", HOST, *paths], check=True)


BASE_INSTALL = """
import sys
for name in "av cv2 imagecodecs kornia_rs matplotlib pillow_heif pydicom scipy tifffile".split():
    sys.modules[name] = None
import pytest
import upscale_audit as ua

assert ua.build("gt", "notta", "a.duckdb").blocks == ua.report("a.duckdb")["n_total_blocks_in_db"] == 768
assert ua.mask("a.jpg", 0.1).share > 0
for extra, call in [
    ("images", lambda: ua.mask("a.tif", 0.1)),
    ("images", lambda: ua.mask("deep.png", 0.1)),
    ("images", lambda: ua.compare("gt", "notta")),
    ("heic", lambda: ua.mask(sys.argv[1], 0.1)),
]:
    with pytest.raises(ua.InputError, match=rf"pip install .*\\[{extra}\\]"):
        call()
"""


def test_the_base_install_reads_ordinary_files_and_names_the_extra_for_others(tmp_path, folders, photo, save):
    for name, pixels in {"a.jpg": photo, "a.tif": photo, "deep.png": photo * np.uint16(256)}.items():
        save(pixels, tmp_path / name)
    heic = Path(__file__).parent / "heic" / "plain.heic"
    subprocess.run([sys.executable, "-c", BASE_INSTALL, heic], check=True, cwd=tmp_path)


def test_the_laplacian_is_opencvs(photo):
    patches = np.stack([photo[:64, :64], photo[200:264, 100:164]])
    assert np.array_equal(laplacians(patches), [cv2.Laplacian(patch, cv2.CV_32F) for patch in patches])
