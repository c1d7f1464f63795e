"""Files as people really save them give the clean result, or a message that names the cause."""

import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from upscale_audit import InputError, block_terms
from upscale_audit.imaging.images.read import read_grey


def as_palette(image):
    shuffled = np.random.default_rng(0).permutation(256).astype(np.uint8)
    indexed = Image.fromarray(np.argsort(shuffled).astype(np.uint8)[np.asarray(image)])
    indexed.putpalette(shuffled.repeat(3).tolist())
    return indexed


@pytest.mark.parametrize(
    "name",
    [
        "L.png",
        "RGB.png",
        "RGBA.png",
        "LA.png",
        "P.png",
        "L.tif",
        "RGBA.tif",
        "P.tif",
        "L.bmp",
        "RGB.bmp",
        "P.bmp",
        "RGB.webp",
        "L.pgm",
        "RGB.ppm",
    ],
)
def test_grey_is_the_same_however_it_is_saved(tmp_path, photo, name):
    mode, image = name.split(".")[0], Image.fromarray(photo)
    (as_palette(image) if mode == "P" else image.convert(mode)).save(tmp_path / name, lossless=True)
    grey = read_grey(tmp_path / name)
    assert np.array_equal(grey.pixels, photo) and (grey.data_range, grey.from_colour) == (255, False)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.pbm"])
def test_one_bit_files_are_black_and_white(tmp_path, photo, save, name):
    assert np.array_equal(read_grey(save(photo > 99, tmp_path / name)).pixels, (photo > 99) * 255)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(tmp_path, photo, mode):
    Image.fromarray(photo).convert(mode).save(tmp_path / "a.jpg", quality=100)
    assert abs(read_grey(tmp_path / "a.jpg").pixels - photo.astype(int)).max() <= 2


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm"])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_colour_becomes_bt601_luma_at_full_depth(tmp_path, name, kind):
    rgb = np.random.default_rng(0).integers(np.iinfo(kind).max, size=(16, 16, 3), dtype=kind)
    cv2.imwrite(str(tmp_path / name), rgb[..., ::-1])
    grey = read_grey(tmp_path / name)
    assert grey.from_colour and abs(grey.pixels - rgb @ [0.299, 0.587, 0.114]).max() < 1


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB"])
def test_real_transparency_is_refused(tmp_path, photo, mode):
    image = Image.fromarray(photo).convert(mode)
    if mode.endswith("A"):
        image.putpixel((0, 0), (0,) * len(mode))
    image.save(tmp_path / "a.png", **({} if mode.endswith("A") else {"transparency": image.getpixel((0, 0))}))
    with pytest.raises(InputError, match=r"a\.png: has real transparency"):
        read_grey(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bits_keep_their_depth(tmp_path, photo, name):
    cv2.imwrite(str(tmp_path / name), photo * np.uint16(257))
    assert np.array_equal(block_terms(tmp_path / name, photo.T).ssim, block_terms(photo, photo.T).ssim)
    deep = photo * np.uint16(256) + photo.T
    cv2.imwrite(str(tmp_path / name), deep)
    assert np.array_equal(read_grey(tmp_path / name).pixels, deep)


def test_twelve_bits_need_their_range(tmp_path, photo, save):
    path = save(photo * np.uint16(16), tmp_path / "a.png")
    with pytest.raises(InputError, match=r"may hold 12-bit data.*max_value= \(4095"):
        read_grey(path)
    assert read_grey(path, max_value=4095).data_range == 4095
    with pytest.raises(InputError, match="outside 0 to 1023"):
        read_grey(path, max_value=1023)


@pytest.mark.parametrize(("variant", "body"), [(b"P5", struct.pack(">HH", 5, 1000)), (b"P2", b"5\n 1000\n")])
def test_a_pnm_file_states_its_own_range(tmp_path, variant, body):
    (tmp_path / "a.pgm").write_bytes(variant + b"\n# from a scanner\n2 1\n1023\n" + body)
    grey = read_grey(tmp_path / "a.pgm")
    assert (grey.pixels.tolist(), grey.data_range) == ([[5, 1000]], 1023)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_floats_need_their_range(tmp_path, photo, kind):
    tifffile.imwrite(tmp_path / "a.tif", (photo / 255).astype(kind))
    with pytest.raises(InputError, match=r"float.*max_value="):
        read_grey(tmp_path / "a.tif")
    assert np.array_equal(read_grey(tmp_path / "a.tif", max_value=1).pixels, photo)
    with pytest.raises(InputError, match="nan"):
        read_grey(np.full((8, 8), np.nan), max_value=1)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_tiff_in_which_zero_is_white(tmp_path, photo, scale):
    tifffile.imwrite(tmp_path / "a.tif", (255 - photo) * scale, photometric="miniswhite")
    assert np.array_equal(read_grey(tmp_path / "a.tif").pixels, photo)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "deep.tif", "a.webp", "a.jpg"])
def test_exif_rotation(tmp_path, photo, name, orientation):
    image = Image.fromarray(photo[:64, :96])
    exif = image.getexif()
    exif[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image), int)
    if name == "deep.tif":
        tifffile.imwrite(tmp_path / name, photo[:64, :96] * np.uint16(257), extratags=[(274, "H", 1, orientation)])
    else:
        image.save(tmp_path / name, exif=exif, lossless=True, **({"quality": 100} if name == "a.jpg" else {}))
    assert abs(read_grey(tmp_path / name).pixels - upright).max() <= (2 if name == "a.jpg" else 0)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp", "a.webp", "a.pgm"])
@pytest.mark.parametrize("keep", [0, 0.001, 0.5])
def test_a_truncated_file_is_named(tmp_path, photo, save, name, keep):
    path = save(photo, tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])
    with pytest.raises(InputError, match=rf"{name}: .*(empty|truncated|damaged)"):
        read_grey(path)


def test_a_mislabelled_file_is_read_by_its_content(tmp_path, photo):
    (tmp_path / "really-a-png.jpg").write_bytes(imagecodecs.png_encode(photo))
    assert np.array_equal(read_grey(tmp_path / "really-a-png.jpg").pixels, photo)
    (tmp_path / "notes.png").write_text("not a picture")
    with pytest.raises(InputError, match=r"notes\.png: not a PNG"):
        read_grey(tmp_path / "notes.png")


def test_a_stack_of_pages_is_refused(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(photo.T)])
    with pytest.raises(InputError, match="2 pages"):
        read_grey(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, photo, side):
    content = bytearray(imagecodecs.png_encode(photo))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="exceeds the limit of 179 megapixels"):
        read_grey(tmp_path / "a.png")


@pytest.mark.slow
def test_170_megapixels_are_read(tmp_path, save):
    assert read_grey(save(np.zeros((10_000, 17_000), np.uint8), tmp_path / "a.png")).size == "17000×10000"
