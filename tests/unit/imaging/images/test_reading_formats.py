"""Each format gives its full picture, whatever lies around the pixels; what we do not read is named."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

from upscale_audit import InputError, detect
from upscale_audit.imaging.images.formats import header_pixels, looks_like_picture
from upscale_audit.imaging.images.read import read_grey

HEIC = Path(__file__).parent / "heic"
RAMP = np.add.outer(np.arange(66), 2 * np.arange(90))


@pytest.fixture
def wide(photo):
    return photo[100:164, 100:196].copy()


def read(content):
    return read_grey("a", content=content)


def saved(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def turn(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


@pytest.mark.parametrize(
    ("name", "expected", "peak"),
    [("plain", RAMP, 255), ("turned", np.rot90(RAMP, -1), 255), ("deep-grey", RAMP, 1023), ("deep-colour", RAMP, 1023)],
)
def test_heic(name, expected, peak):
    grey = read_grey(HEIC / f"{name}.heic")
    assert grey.data_range == peak and abs(grey.eight_bit() - expected).max() <= 2
    assert header_pixels(HEIC / f"{name}.heic") == RAMP.size


def test_libheif_is_past_the_releases_with_a_known_hole():
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) > (1, 23, 1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_avif_is_turned_upright(wide, orientation):
    image = Image.fromarray(wide)
    image.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image), int)
    assert abs(read(saved(wide, "AVIF", quality=100, speed=10, exif=turn(orientation))).pixels - expected).max() <= 1


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("encode", [imagecodecs.avif_encode, imagecodecs.jpegxl_encode])
def test_avif_and_jpeg_xl_keep_their_depth(wide, encode, channels, bits):
    bits = min(bits, 12) if encode is imagecodecs.avif_encode else bits
    deep = (wide.astype(np.uint16) << (bits - 8)) + 1
    lossless = {"level": 100, "speed": 10} if encode is imagecodecs.avif_encode else {"lossless": True, "effort": 1}
    grey = read(encode(np.dstack([deep] * channels).squeeze(), bitspersample=bits, **lossless))
    assert abs(grey.pixels / grey.data_range - deep / (2**bits - 1)).max() < 1e-5


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("shape", [(64, 96), (64, 64), (9, 700), (600, 11), (45, 80), (24, 8)])
def test_jpeg_xl_and_the_size_in_its_header(tmp_path, photo, shape, container):
    pixels = np.resize(photo, shape)
    (tmp_path / "a").write_bytes(imagecodecs.jpegxl_encode(pixels, lossless=True, effort=1, usecontainer=container))
    assert np.array_equal(read_grey(tmp_path / "a").pixels, pixels)
    assert header_pixels(tmp_path / "a") == pixels.size


def test_the_preview_in_a_canon_raw_file_is_not_taken_for_the_picture(wide):
    sound = tiff(wide)
    # The directory moves to the end, to make room for the mark.
    moved = struct.pack("<4sI4s", sound[:4], len(sound), b"CR\2\0") + sound[12:] + sound[8:]
    with pytest.raises(InputError, match="raw file"):
        read(moved)


def test_a_gif_of_one_frame(wide):
    assert np.array_equal(read(saved(wide, "GIF")).pixels, wide)


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "JXL"])
def test_an_animation_is_refused(wide, kind):
    if kind == "JXL":
        content = imagecodecs.jpegxl_encode(np.stack([wide, ~wide])[..., None].repeat(3, -1), effort=1)
    else:
        content = saved(wide, kind, save_all=True, append_images=[Image.fromarray(~wide)])
    with pytest.raises(InputError, match="holds 2 pages or frames"):
        read(content)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("layout", ["preview last", "unmarked preview", "preview first", "picture in a sub-directory"])
def test_a_tiff_with_previews(wide, layout, big, scale):
    file, full = io.BytesIO(), wide * scale
    with tifffile.TiffWriter(file, bigtiff=big) as writer:
        if layout in ("preview last", "unmarked preview"):
            writer.write(full, metadata=None)
            writer.write(wide[::4, ::4], metadata=None, subfiletype=int(layout == "preview last"))
        else:
            writer.write(wide[::4, ::4], metadata=None, subfiletype=1, subifds=None if "first" in layout else 1)
            writer.write(full, metadata=None)
    assert np.array_equal(read(file.getvalue()).pixels, wide)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize(("photometric", "colours"), [("minisblack", 1), ("rgb", 3)])
def test_an_unspecified_extra_sample_is_not_alpha(wide, photometric, colours, scale):
    samples = np.dstack([wide] * colours + [wide * 0]) * scale
    assert np.array_equal(read(tiff(samples, photometric=photometric, extrasamples=["unspecified"])).pixels, wide)


@pytest.mark.parametrize("compression", ["webp", "jpegxl", "png", "zstd"])
def test_newer_compressions_inside_a_tiff(wide, compression):
    assert np.array_equal(read(tiff(np.dstack([wide] * 3), compression=compression)).pixels, wide)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_three_grey_samples_are_not_mixed_as_rgb(wide, planar):
    samples = np.stack([wide, ~wide, wide], axis=-1 if planar == "contig" else 0) * np.uint16(257)
    with pytest.raises(InputError, match="a: holds 3 grey samples"):
        read(tiff(samples, photometric="minisblack", planarconfig=planar))


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("one_page", [False, True])
def test_an_imagej_stack_is_refused_and_one_slice_is_read(wide, one_page, scale):
    with pytest.raises(InputError, match="a: holds 5 pages or frames"):
        read(tiff(np.stack([wide] * 5) * scale, imagej=True, truncate=one_page))
    assert np.array_equal(read(tiff(wide * scale, imagej=True)).pixels, wide)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "AVIF"])
@pytest.mark.parametrize("broken", [b"not EXIF", b"MM\0*\xff\xff\xff\xff"])
def test_broken_exif(wide, kind, broken):
    exif = turn(1)
    exif[271] = "a camera"
    sound = saved(wide, kind, exif=exif)
    assert sound.count(b"MM\0*\0\0\0\x08") == 1
    assert np.array_equal(read(sound.replace(b"MM\0*\0\0\0\x08", broken)).pixels, read(sound).pixels)


@pytest.mark.parametrize("place", [3, 2**31])
def test_a_tiff_whose_exif_directory_is_broken(wide, place):
    content = tiff(wide, extratags=[(34666, "I", 1, place)]).replace(struct.pack("<H", 34666), b"\x69\x87", 1)
    assert np.array_equal(read(content).pixels, wide)


@pytest.mark.parametrize("kind", ["text", "zipped text", "profile"])
def test_large_png_metadata(wide, kind):
    notes, large = PngImagePlugin.PngInfo(), "x" * 9_000_000
    if kind != "profile":
        notes.add_text("workflow", large, zip=kind == "zipped text")
    content = saved(wide, "PNG", pnginfo=notes, icc_profile=large.encode() * (kind == "profile"), exif=turn(3))
    assert np.array_equal(read(content).pixels, np.rot90(wide, 2))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("keyword", ["XML:com.adobe.xmp", "Raw profile type exif"])
def test_a_turn_in_a_pngs_text(wide, keyword, zipped):
    notes = PngImagePlugin.PngInfo()
    if "xmp" in keyword:
        notes.add_itxt(keyword, '<x tiff:Orientation="3"/>', lang="en", zip=zipped)
    else:
        notes.add_text(keyword, "\nexif\n32\n" + turn(3).tobytes().hex(), zip=zipped)
    assert np.array_equal(read(saved(wide, "PNG", pnginfo=notes)).pixels, np.rot90(wide, 2))


@pytest.mark.parametrize("share", [0.05, 1])
def test_alpha_that_is_all_but_opaque(tmp_path, photo, save, share):
    large = np.asarray(Image.fromarray(photo[:256, :256]).resize((512, 512), Image.Resampling.BICUBIC))
    alpha = np.where(np.random.default_rng(0).random(large.shape) < share, 254, 255).astype(np.uint8)
    path = save(np.dstack([large, alpha]), tmp_path / "a.png")
    assert np.array_equal(read_grey(path).pixels, large)
    assert detect(path) == detect(large) and detect(path).verdict == "upscaled"


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda pixels: saved(pixels, "JPEG2000"), "no other format is supported"),
        (lambda pixels: saved(pixels, "PDF"), "no other format is supported"),
        (lambda pixels: saved(pixels, "ICO"), "no other format is supported"),
        (lambda pixels: saved(pixels, "TGA"), "no other format is supported"),
        (lambda pixels: saved(pixels, "PCX"), "no other format is supported"),
        (imagecodecs.jpegls_encode, "unsupported kind of JPEG"),
        (lambda pixels: tiff(pixels * np.uint16(9), photometric="cfa"), "raw file"),
        (lambda pixels: tiff(np.dstack([pixels * np.uint16(9)] * 4), photometric="separated"), "neither grey nor"),
    ],
)
def test_a_sound_file_that_we_do_not_read_is_refused_as_such(wide, make, named):
    with pytest.raises(InputError, match=named) as refusal:
        read(make(wide))
    # Pillow does not tell a rare kind of JPEG from a damaged one, so that message names both.
    assert ("damaged" in str(refusal.value)) == (named == "unsupported kind of JPEG")


@pytest.mark.parametrize(("options", "error"), [({"lossless": True}, 0), ({"level": 100}, 4)])
def test_a_twelve_bit_jpeg_is_read_unless_it_is_cut_short(wide, options, error):
    deep = wide * np.uint16(16)
    content = imagecodecs.jpeg8_encode(deep, bitspersample=12, **options)
    grey = read_grey("a.jpg", content=content)
    assert grey.data_range == 4095 and np.abs(np.int32(grey.pixels) - deep).max() <= error
    with pytest.raises(InputError, match="truncated"):
        read_grey("a.jpg", content=content[: len(content) // 2])


@pytest.mark.parametrize("kind", ["GIF", "AVIF", "JXL", "HEIC"])
def test_truncated_files_of_the_newer_formats(wide, kind):
    others = {"JXL": imagecodecs.jpegxl_encode(wide, effort=1), "HEIC": (HEIC / "plain.heic").read_bytes()}
    content = others.get(kind) or saved(wide, kind)
    with pytest.raises(InputError, match="truncated or damaged"):
        read(content[: len(content) * 3 // 4])


@pytest.mark.parametrize(
    ("kind", "options"),
    [(kind, {}) for kind in ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "AVIF")]
    + [("WEBP", {"lossless": True}), ("WEBP", {"exif": turn(1)})],
)
def test_pictures_are_known_and_measured_by_their_header(tmp_path, wide, kind, options):
    (tmp_path / "a").write_bytes(saved(wide, kind, **options))
    assert looks_like_picture(tmp_path / "a") and header_pixels(tmp_path / "a") == wide.size


@pytest.mark.parametrize("content", [b"", b"BMI,age,sex,height,weight\n", b"P1 was the first patient", b"%PDF-1.7"])
def test_other_files_do_not_look_like_pictures(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert not looks_like_picture(tmp_path / "a") and header_pixels(tmp_path / "a") == 0


@pytest.mark.parametrize(
    "header",
    [
        b"P5 16000 16000 65535 ",
        b"RIFF\0\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0" + (15_999).to_bytes(3, "little") * 2,
        b"GIF89a" + struct.pack("<HH3xc4HxB", 16_000, 16_000, b",", 0, 0, 16_000, 16_000, 8),
        b"\xff\x0a" + (2 << 1 | 15_999 << 3 | 1 << 21).to_bytes(9, "little"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 16_000, 16_000),
    ],
)
def test_the_pixel_limit_needs_only_the_header(header):
    with pytest.raises(InputError, match="exceeds the limit of 179 megapixels"):
        read(header)


def test_a_lower_limit_of_the_host_program_is_named(wide, monkeypatch):
    content = saved(wide, "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(InputError, match=r"exceeds the limit of 0\.002 megapixels"):
        read(content)
