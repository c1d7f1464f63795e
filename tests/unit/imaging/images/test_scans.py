"""A scan gives one result for the same units, however they are stored."""

import io
import json
import re
import tracemalloc
import zlib

import duckdb
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from typer.testing import CliRunner

import upscale_audit as ua
from tests.unit.imaging.images.test_reading_dicom import write
from upscale_audit.cli.app import app
from upscale_audit.imaging.compare.regions import NOTABLE
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.imaging.upscalers.reconstruct import reconstruct

STORAGE = {  # the type, Bits Stored, the slope and the intercept
    "12-bit": (np.uint16, 12, 1, -1024),
    "16-bit": (np.uint16, 16, 1, -1024),
    "signed": (np.int16, 16, 1, 0),
    "signed with an intercept": (np.int16, 16, 1, -1024),
    "half steps": (np.uint16, 16, 0.5, -2000),
    "backwards": (np.int16, 16, -1, 0),
}
ROWS, COLUMNS = np.indices((192, 192))
BLEED = 40 * (np.hypot(ROWS - 110, COLUMNS - 80) < 7)


def store(path, units, storage="signed", **fields):
    kind, bits, slope, intercept = STORAGE[storage]
    path.parent.mkdir(exist_ok=True)
    stored = np.rint((units - intercept) / slope).astype(kind)
    return write(path, stored, bits=bits, RescaleSlope=slope, RescaleIntercept=intercept, **{"Modality": "CT"} | fields)


def restored(units):
    image = Image.fromarray(np.float32(units))
    return np.rint(image.reduce(2).resize(image.size, Image.Resampling.BICUBIC)).clip(-1024, 3071)


def oracle(x, y, low=-1024, high=3071):
    x, y = (np.float64(units).clip(low, high) - low for units in (x, y))
    options = {"data_range": high - low, "gaussian_weights": True, "use_sample_covariance": False}
    scores = peak_signal_noise_ratio(x, y, data_range=high - low), structural_similarity(x, y, **options)
    return pytest.approx(scores, abs=1e-4)


def scores(*sides, **options):
    (method,) = ua.compare(*sides, **options).methods
    return method.psnr, method.ssim


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def head():
    """Air, a skull and a noisy brain, in Hounsfield units."""
    radius = np.hypot(ROWS - 96, (COLUMNS - 96) * 1.1)
    tissue = -1000 + 1030 / (1 + np.exp(radius - 84)) + 900 * np.exp(-(((radius - 78) / 4) ** 2))
    return np.rint(tissue + np.random.default_rng(0).normal(0, 3, radius.shape))


@pytest.mark.parametrize("first", STORAGE)
@pytest.mark.parametrize("second", ["12-bit", "signed", "half steps"])
def test_ct_scores_alike_and_an_erased_bleed_comes_first(tmp_path, head, first, second):
    sides = store(tmp_path / "a", head + BLEED, first), store(tmp_path / "b", restored(head), second)
    found = ua.compare(*sides, regions=1)
    (image,) = found.methods[0].images
    assert (image.psnr, image.ssim) == oracle(head + BLEED, restored(head))
    (worst,) = image.regions
    assert worst.score >= NOTABLE and worst.x < 80 < worst.x + worst.width and worst.y < 110 < worst.y + worst.height
    assert found.remarks == ["Scans are scored in their own units, from -1024 to 3071 HU."]


@pytest.mark.parametrize("storage", STORAGE)
def test_blocks_and_masks_are_alike_too(tmp_path, head, storage):
    sides = store(tmp_path / "a", head, storage), store(tmp_path / "b", restored(head))
    levels = [np.uint16(units + 1024) for units in (head, restored(head))]
    assert np.array_equal(ua.block_terms(*sides).ssim, ua.block_terms(*levels, max_value=4095).ssim)
    assert np.array_equal(ua.mask(sides[0], 0.001).at_risk, ua.mask(levels[0], 0.001, max_value=4095).at_risk)


def test_values_between_whole_units_are_kept(tmp_path, head):
    sides = store(tmp_path / "gt/a.dcm", head), store(tmp_path / "out/a.dcm", head + 0.5, "half steps")
    assert scores(*sides) == oracle(head, head + 0.5)
    assert ua.build(tmp_path / "gt", tmp_path / "out", tmp_path / "a.duckdb").images == 1


def test_metal_is_clipped_and_counted_unless_the_range_holds_it(tmp_path, head):
    metal = head.copy()
    metal[90:93, 90:92] = 6000
    sides = store(tmp_path / "gt/a.dcm", metal), store(tmp_path / "out/a.dcm", head)
    found = json.loads(command("compare", *sides, "--json"))
    assert (found["methods"][0]["psnr"], found["methods"][0]["ssim"]) == oracle(metal, head)
    assert found["n_pixels_clipped"] == 6 and "clipped to it: 6." in found["remarks"][1]
    assert ua.build(tmp_path / "gt", tmp_path / "out", tmp_path / "a.duckdb").clipped_pixels == 6
    assert json.loads(command("mask", sides[0], "--sigma-stat", 0.1, "--json"))["clipped_pixels"] == 6
    assert scores(*sides, max_value=8191) == oracle(metal, head, -1024, 7167)


def test_a_window_sets_the_range_and_a_true_bias_is_scored(tmp_path, head):
    sides = store(tmp_path / "a", head), store(tmp_path / "b", restored(head) + 30, "12-bit")
    (method,) = json.loads(command("compare", *sides, "--window", "-160:240", "--json"))["methods"]
    assert (method["psnr"], method["ssim"]) == oracle(head, restored(head) + 30, -160, 240)
    assert scores(head, np.int16(restored(head)), window=(-160, 240)) == oracle(head, restored(head), -160, 240)


@pytest.mark.parametrize("window", [(-160, 240), (-1000, 3000)])
def test_an_eight_bit_export_needs_its_window(tmp_path, head, window):
    low, high = window
    export = np.uint8(np.rint((restored(head).clip(low, high) - low) * 255 / (high - low)))
    with pytest.raises(ua.InputError, match="window that it was exported with"):
        ua.compare(store(tmp_path / "a", head), export)
    assert scores(tmp_path / "a", export, window=window) == oracle(head, low + export / 255 * (high - low), *window)
    with pytest.raises(ua.InputError, match="the second"):
        ua.compare(tmp_path / "a", export, window=(-500, 1500))


def test_our_own_reconstruction_of_a_ct_needs_none(tmp_path, head):
    store(tmp_path / "gt/a.dcm", head)
    reconstruct(tmp_path / "gt", tmp_path / "out", Pipeline(Upscaler("bicubic")))
    assert scores(tmp_path / "gt", tmp_path / "out")[0] > 40


def test_an_output_that_lost_its_intercept_is_refused(tmp_path, head):
    with pytest.raises(ua.InputError, match="another grey scale"):
        ua.compare(store(tmp_path / "a", head), write(tmp_path / "b", np.uint16(head + 1024)))


@pytest.mark.parametrize("window", [(5, 5), (9, 1), (1, 2, 3), "0:80", (0, float("nan")), (-1e308, 1e308)])
def test_what_is_no_window(photo, window):
    with pytest.raises(ua.InputError, match="window= must be two numbers"):
        ua.compare(photo, photo, window=window)


def test_a_window_is_never_ignored(photo):
    for call in (lambda: ua.compare(photo, photo, window=(0, 80)), lambda: ua.mask(photo, 0.1, window=(0, 80))):
        with pytest.raises(ua.InputError, match="window= does not apply"):
            call()


@pytest.mark.parametrize("storage", ["16-bit", "signed", "half steps"])
def test_any_other_scan_is_read_in_its_originals_units(tmp_path, head, storage):
    sides = store(tmp_path / "a", head, "12-bit", Modality="MR"), tmp_path / "b"
    store(sides[1], restored(head), storage, Modality="MR")
    assert scores(*sides) == oracle(head, restored(head))


def test_a_counterpart_without_units_may_state_or_fill_another_depth(tmp_path, head):
    x, y = np.uint16(head + 1024), np.uint16(restored(head) + 1024)
    original = write(tmp_path / "a", x)
    assert scores(original, write(tmp_path / "b", y, bits=16)) == oracle(x, y, 0, 4095)
    assert scores(original, write(tmp_path / "c", y * 16, bits=16)) == oracle(x, y * (16 * 4095 / 65535), 0, 4095)


def test_an_enhanced_file_keeps_its_rescale_in_a_group(tmp_path, head):
    rescale, group = pydicom.Dataset(), pydicom.Dataset()
    rescale.update({"RescaleSlope": 1, "RescaleIntercept": -1024, "RescaleType": "HU"})
    group.PixelValueTransformationSequence = [rescale]
    path = write(tmp_path / "a", np.uint16(head + 1024), bits=16, SharedFunctionalGroupsSequence=[group])
    assert np.array_equal(read_grey(path).pixels, head + 1024)


def test_a_modality_lut_is_applied(tmp_path):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4, 0, 16])
    table.add_new("LUTData", "US", [0, 10, 400, 40000])
    grey = read_grey(write(tmp_path / "a", np.uint16([[0, 1, 2, 3]]), ModalityLUTSequence=[table]), max_value=65535)
    assert (grey.pixels.tolist(), grey.data_range) == ([[0, 10, 400, 40000]], 65535)


def padded(path, values, padding, **fields):
    outside = np.hypot(*(np.indices(values.shape) - len(values) // 2)) > 0.65 * len(values)
    dataset = pydicom.dcmread(write(path, np.where(outside, padding, values).astype(np.int16), bits=16, **fields))
    dataset.add_new("PixelPaddingValue", "SS", padding)
    dataset.save_as(path)
    return path, outside


@pytest.mark.parametrize("padding", [-32768, -2000, 30000])
def test_padding_is_black_and_not_counted_as_clipped(tmp_path, head, padding):
    path, outside = padded(tmp_path / "a", head, padding, Modality="CT")
    grey = read_grey(path)
    assert outside.any() and np.array_equal(grey.pixels, np.where(outside, 0, head + 1024)) and not grey.clipped


@pytest.mark.parametrize("modality", ["CT", "MR"])
def test_detect_sees_past_the_padding(tmp_path, photo, modality):
    large = np.asarray(Image.fromarray(photo[:256, :256]).resize((512, 512), Image.Resampling.BICUBIC))
    found = ua.detect(padded(tmp_path / "a", large * np.int16(4), -32768, Modality=modality)[0])
    assert found.verdict == "upscaled" and found.factor == pytest.approx(2, abs=0.02)


def test_twelve_bits_that_state_sixteen_are_refused_as_in_a_png(tmp_path, head):
    x = np.uint16(head + 1024) * 2
    for source in (x, write(tmp_path / "a", x, bits=16), write(tmp_path / "b", np.int16(x), bits=16)):
        with pytest.raises(ua.InputError, match=r"may hold 12-bit data.*max_value= \(4095"):
            read_grey(source)
        assert np.array_equal(read_grey(source, max_value=4095).pixels, x)
    assert read_grey(tmp_path / "a", max_value=65535).data_range == 65535
    with pytest.raises(ua.InputError, match="state its range with window="):
        read_grey(write(tmp_path / "c", np.int16(head), bits=16))


def test_twelve_bits_are_refused_in_the_middle_of_sixteen_too(tmp_path, head):
    rescale = {"bits": 16, "RescaleSlope": 1, "RescaleIntercept": -32768}
    sides = [
        write(tmp_path / name, np.uint16(x + 32768), **rescale) for name, x in (("a", head), ("b", restored(head)))
    ]
    with pytest.raises(ua.InputError, match="state its range with window="):
        scores(*sides)
    assert scores(*sides, window=(-1024, 3071)) == oracle(head, restored(head))


@pytest.mark.parametrize("unit", ["HU", "hu", "HU_MOD", "Hounsfield Unit"])
def test_hounsfield_units_however_they_are_spelt(tmp_path, head, unit):
    metal = np.where(BLEED, 25000, head)
    sides = store(tmp_path / "a", metal, RescaleType=unit), store(tmp_path / "b", metal + 3)
    assert scores(*sides) == oracle(metal, metal + 3)


@pytest.mark.parametrize(("kind", "slope"), [(np.int16, 2), (np.uint16, 1)])
def test_pet_starts_at_no_activity_whatever_its_sign(tmp_path, head, kind, slope):
    x, y = ((units + 1024) * 30 for units in (head, restored(head)))
    fields = {"bits": 16, "Modality": "PT", "RescaleSlope": slope, "RescaleIntercept": 0}
    sides = write(tmp_path / "a", kind(x / slope), **fields), write(tmp_path / "b", kind(y / slope), **fields)
    assert scores(*sides) == oracle(x, y, 0, np.iinfo(kind).max * slope)
    with pytest.raises(ua.InputError, match="a small part of its range"):
        read_grey(write(tmp_path / "c", kind(head + 1024), **fields))


def test_twelve_bits_beside_sixteen_give_blocks(tmp_path, head, save):
    x, y = np.uint16(head + 1024), np.uint16((restored(head) + 1024) * 65535 / 4095)
    (tmp_path / "gt").mkdir()
    write(tmp_path / "gt/a.dcm", x)
    save(y, tmp_path / "out/a.png")
    sides = tmp_path / "gt", tmp_path / "out"
    assert scores(*sides, regions=1) == oracle(x, y / 65535 * 4095, 0, 4095)
    assert ua.build(*sides, tmp_path / "a.duckdb").problems == []
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        found = connection.sql('SELECT mu_gt, comp_contrast_notta / 255 FROM blocks ORDER BY "row", col').fetchall()
    means, deviations = x.reshape(24, 8, 24, 8).mean((1, 3)) / 4095, y.reshape(24, 8, 24, 8).std((1, 3)) / 65535
    np.testing.assert_allclose(found, np.column_stack([means.ravel(), deviations.ravel()]), atol=1e-7)


def test_a_high_bit_out_of_place_is_refused(tmp_path, head):
    with pytest.raises(ua.InputError, match="High Bit"):
        read_grey(write(tmp_path / "a", np.uint16(head + 1024), HighBit=15))


@pytest.mark.parametrize("colours", ["MONOCHROME1", "MONOCHROME2"])
def test_an_inverse_presentation_is_one_inversion(tmp_path, head, colours):
    path = write(tmp_path / "a", np.uint16(3071 - head), colours=colours, PresentationLUTShape="INVERSE")
    assert np.array_equal(read_grey(path).pixels, head + 1024)


@pytest.mark.parametrize(("bits", "entry", "scale"), [(8, "u1", 1), (8, "<u2", 1), (8, "<u2", 257), (16, "<u2", 257)])
def test_a_palette_of_any_width(tmp_path, photo, bits, entry, scale):
    dataset = pydicom.dcmread(write(tmp_path / "a", photo, bits=8, colours="PALETTE COLOR"))
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, bits])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", (np.arange(256) * scale).astype(entry).tobytes())
    dataset.save_as(tmp_path / "a")
    grey = read_grey(tmp_path / "a")
    assert np.array_equal(grey.pixels, photo) and grey.data_range == 255


def test_a_deflated_file_past_the_limit_is_refused_from_its_header(tmp_path):
    dataset = pydicom.dcmread(write(tmp_path / "a", np.zeros((2, 2), np.uint16), Rows=30000, Columns=30000))
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(file := io.BytesIO())
    start = 144 + int.from_bytes(file.getvalue()[140:144], "little")
    size = 10**8
    body = zlib.decompress(file.getvalue()[start:], -15) + b"\xe0\x7f\x10\0OW\0\0" + size.to_bytes(4, "little")
    content = file.getvalue()[:start] + zlib.compress(body + bytes(size), 1, -15)
    tracemalloc.start()
    with pytest.raises(ua.InputError, match="30000×30000 exceeds the limit"):
        read_grey("a", content=content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 2


def test_the_page_gives_differences_in_the_scans_units(tmp_path, head):
    sides = store(tmp_path / "a", head + BLEED), store(tmp_path / "b", head)
    command("compare", *sides, "--html", tmp_path / "a.html")
    assert re.findall("difference ±(.*?)<", (tmp_path / "a.html").read_text("utf-8"))[0] == "40 HU"


@pytest.fixture
def build(tmp_path, head):
    """Adds a pair of scans to the folders, and builds."""

    def build(name, storage="signed", **options):
        store(tmp_path / "gt" / name, head, storage)
        store(tmp_path / "out" / name, restored(head), storage)
        return ua.build(tmp_path / "gt", tmp_path / "out", tmp_path / "a.duckdb", **options)

    return build


def test_a_database_keeps_to_one_window(tmp_path, build):
    build("a.dcm", window=(-160, 240))
    for window in (None, (0, 80)):
        with pytest.raises(ua.InputError, match=r"built with another window= \(-160"):
            build("b.dcm", window=window)
    assert build("b.dcm", window=(-160, 240)).added == 1
    command(
        "report", tmp_path / "a.duckdb", "--html", tmp_path / "a.html", "--images", tmp_path / "gt", tmp_path / "out"
    )
    assert "<image" in (tmp_path / "a.html").read_text("utf-8")


def test_an_older_database_of_signed_ct_opens_but_is_not_extended(tmp_path, build):
    build("a.dcm")
    with duckdb.connect(tmp_path / "a.duckdb") as connection:  # as stored values were read: −32768 was black
        connection.execute("DELETE FROM upscale_audit WHERE key = 'window'; UPDATE block_sums SET peak = 65535")
    before = ua.report(tmp_path / "a.duckdb")
    with pytest.raises(ua.InputError, match="read scans on other ranges"):
        build("b.dcm", replace=True)
    (tmp_path / "gt/a.dcm").unlink()
    with pytest.raises(ua.InputError, match="read scans on other ranges"):
        build("b.dcm", prune=True)
    assert ua.report(tmp_path / "a.duckdb") == before


def test_a_build_without_scans_does_not_vouch_for_an_older_database(tmp_path, build):
    build("a.dcm")
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute("DELETE FROM upscale_audit WHERE key = 'window'; UPDATE block_sums SET peak = 65535")
    for side in "xy":
        (tmp_path / side).mkdir()
        (tmp_path / side / "broken.png").touch()
    assert not ua.build(tmp_path / "x", tmp_path / "y", tmp_path / "a.duckdb", prune=True).removed
    with pytest.raises(ua.InputError, match="read scans on other ranges"):
        build("b.dcm")


def test_an_older_database_whose_scans_read_alike_is_extended(tmp_path, build):
    build("a.dcm", "12-bit")
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute("DELETE FROM upscale_audit WHERE key = 'window'")
    assert build("b.dcm").added == 1
