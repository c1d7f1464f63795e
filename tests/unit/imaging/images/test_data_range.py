"""The same pixels get the same score however they are stored, or are refused with the cause."""

import json

import duckdb
import imagecodecs
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.data import shepp_logan_phantom
from skimage.metrics import peak_signal_noise_ratio

import upscale_audit as ua
from tests.unit.imaging.images.test_reading_dicom import SHIPPED, write
from tests.unit.imaging.images.test_scans import command
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.imaging.upscalers.reconstruct import reconstruct

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")

RNG = np.random.default_rng(0)
FIELD = gaussian_filter(RNG.normal(size=(96, 96)), 3)
ORIGINAL = np.rint(100 + 3500 * (FIELD - FIELD.min()) / np.ptp(FIELD))  # 12 bits
OUTPUT = np.rint(ORIGINAL + RNG.normal(0, 20, ORIGINAL.shape))
PSNR = peak_signal_noise_ratio(ORIGINAL, OUTPUT, data_range=4095)


def png(path, values):
    path.write_bytes(imagecodecs.png_encode(np.uint16(values)))


def dicom(kind, bits, **fields):
    return lambda path, values: write(path, kind(values), bits=bits, **{"Modality": "MR"} | fields)


def with_rows(values, *rows):
    values = values.copy()
    values[: len(rows)] = np.array(rows)[:, None]
    return values


def with_pixel(values, value):
    values = values.copy()
    values[0, 0] = value
    return values


def pair(folder, store, change=lambda values: values, name="a"):
    """Write the pair into two folders, and return those."""
    for side, values in (("gt", ORIGINAL), ("out", OUTPUT)):
        (folder / side).mkdir(exist_ok=True)
        store(folder / side / name, change(values))
    return folder / "gt", folder / "out"


def psnr(*sides, **options):
    return ua.compare(*sides, **options).methods[0].psnr


MISLEADING = {  # how it is stored, what is done to the values, and the window that is right
    "states 14 bits": (dicom(np.uint16, 14), lambda x: x, (0, 4095)),
    "states 15 bits": (dicom(np.uint16, 15), lambda x: x, (0, 4095)),
    "a hot pixel": (dicom(np.uint16, 16), lambda x: with_pixel(x, 65535), (0, 4095)),
    "a burnt-in label": (png, lambda x: with_rows(x, 65535, 65535, 65535), (0, 4095)),
    "undeclared padding": (dicom(np.int16, 16), lambda x: with_rows(x - 1024, -32768, -32768), (-1024, 3071)),
    "resampled padding": (dicom(np.int16, 16), lambda x: with_rows(x - 1024, -32768, -20000), (-1024, 3071)),
    "HU + 32768": (png, lambda x: x - 1024 + 32768, (31744, 35839)),
    "CT that is not in HU": (dicom(np.uint16, 16, Modality="CT"), lambda x: x + 31744, (31744, 35839)),
}


@pytest.mark.parametrize("case", MISLEADING)
def test_a_misleading_range_is_refused_until_it_is_given(tmp_path, case):
    store, change, window = MISLEADING[case]
    sides = pair(tmp_path, store, change)
    files = [side / "a" for side in sides]
    cause = r"gt.a: .*(a small part of its range|not be in Hounsfield).*window="
    for call in (lambda: psnr(*sides), lambda: ua.block_terms(*files), lambda: ua.mask(files[0], 0.1)):
        with pytest.raises(ua.InputError, match=cause):
            call()
    built = ua.build(*sides, tmp_path / "a.duckdb")
    assert not built.images and "window=" in built.problems[0]
    assert psnr(*sides, window=window) == pytest.approx(PSNR, abs=0.2)


def test_fourteen_bits_in_sixteen_are_refused_with_padding_and_a_label(tmp_path):
    ramp = np.linspace(20_100, 20_100 + 16383, 96 * 96).reshape(96, 96)
    with pytest.raises(ua.InputError, match="a small part of its range"):
        read_grey(np.uint16(with_rows(ramp, 0, 65535)))


def test_a_test_pattern_of_a_few_levels_is_accepted():
    assert read_grey(np.uint16(shepp_logan_phantom() * 65000)).data_range == 65535


@pytest.mark.parametrize("change", [lambda x: x, lambda x: with_pixel(x, -3), lambda x: with_rows(x, -2000)])
def test_signed_data_without_negative_values_starts_at_zero(tmp_path, change):
    assert psnr(*pair(tmp_path, dicom(np.int16, 13), change)) == pytest.approx(PSNR, abs=0.1)


def test_signed_data_with_negative_values_keeps_its_whole_range(tmp_path):
    assert psnr(*pair(tmp_path, dicom(np.int16, 12), lambda x: x - 2048)) == pytest.approx(PSNR)


def test_a_signed_set_is_never_scored_on_two_ranges(tmp_path):
    pair(tmp_path, dicom(np.int16, 13))
    sides = pair(tmp_path, dicom(np.int16, 13), lambda x: 2 * x - 3800, "b")
    for max_value in (None, 8191):
        with pytest.raises(ua.InputError, match=r"two ranges.*-4096 to 4095"):
            psnr(*sides, max_value=max_value)


def test_ct_that_is_not_in_hounsfield_units_is_refused_among_ct_that_is(tmp_path):
    store = dicom(np.int16, 16, Modality="CT")
    pair(tmp_path, store, lambda x: x - 1024)
    with pytest.raises(ua.InputError, match=r"gt.b: .*may not be in Hounsfield units"):
        psnr(*pair(tmp_path, store, lambda x: 8 * x, "b"))


def test_a_dark_slice_takes_the_range_of_its_set(tmp_path):
    pair(tmp_path, png, name="a.png")
    sides = pair(tmp_path, png, lambda x: 16 * x, "b.png")
    dark = ua.compare(*sides).methods[0].images[0]
    assert dark.psnr == pytest.approx(peak_signal_noise_ratio(ORIGINAL, OUTPUT, data_range=65535))
    assert ua.build(*sides, tmp_path / "a.duckdb").images == 2
    assert reconstruct(sides[0], tmp_path / "bicubic", Pipeline(Upscaler("bicubic"))).made == 2
    masks = command("mask", sides[1], "--sigma-stat", 0.1, "--json").splitlines()
    assert [json.loads(line)["n_blocks"] for line in masks] == [144, 144]


@pytest.mark.parametrize("other", [lambda x: 0 * x, lambda x: x // 16 * 257, lambda x: x + 50_000])
def test_black_widened_and_offset_images_confirm_no_range(tmp_path, other):
    pair(tmp_path, png, name="a.png")
    with pytest.raises(ua.InputError, match=r"a\.png: .*a small part of its range"):
        psnr(*pair(tmp_path, png, other, "b.png"))


def test_an_output_that_uses_less_of_its_depth_than_its_original_is_refused():
    with pytest.raises(ua.InputError, match=r"upscaled image 1: .*may hold 12-bit data"):
        psnr(np.uint16(16 * ORIGINAL), np.uint16(OUTPUT))


@pytest.mark.parametrize("window", [(5000, 6000), (0, 1), (3500, 5000)])
def test_a_window_that_misses_the_data_is_refused(tmp_path, window):
    with pytest.raises(ua.InputError, match="window="):
        psnr(*pair(tmp_path, dicom(np.uint16, 12)), window=window)


def test_a_window_need_only_fit_the_set_but_an_empty_slice_has_no_score(tmp_path):
    pair(tmp_path, png, name="a.png")
    sides = pair(tmp_path, png, lambda x: x - ORIGINAL.min() + 2900, "b.png")
    assert ua.compare(*sides, window=(0, 3000)).count == 2
    pair(tmp_path, png, lambda x: x + 9000, "c.png")
    with pytest.raises(ua.InputError, match=r"c\.png: has nothing to score within 0 to 3000"):
        psnr(*sides, window=(0, 3000))


def test_ct_with_undeclared_padding_is_accepted(tmp_path):
    real = read_grey(SHIPPED / "J2K_pixelrep_mismatch.dcm")
    assert str(real.window) == "-1024 to 3071 HU" and real.clipped > real.pixels.size / 5
    mostly_padding = with_rows(ORIGINAL - 1024, *[-3024] * 70)
    assert read_grey(write(tmp_path / "a", np.int16(mostly_padding), bits=16, Modality="CT")).data_range == 4095


def test_detect_needs_no_range(tmp_path, photo):
    large = np.asarray(Image.fromarray(photo[:256, :256]).resize((512, 512), Image.Resampling.BICUBIC))
    deep = large * np.uint16(16)
    sources = [deep, with_pixel(deep, 65535), deep + np.uint16(32768), large / 255, np.int32(deep) - 1024]
    sources.append(write(tmp_path / "a", deep + np.uint16(32768), bits=16, Modality="CT"))
    for source in sources:
        assert len(np.unique(read_grey(source, stretch=True).eight_bit())) > 0.75 * len(np.unique(large))
        found = ua.detect(source)
        assert found.verdict == "upscaled" and found.factor == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(("stored_range", "is_extended"), [(8191, False), (4095, True)])
def test_a_database_from_before_signed_scans_started_at_zero(tmp_path, stored_range, is_extended):
    database = tmp_path / "a.duckdb"
    ua.build(*pair(tmp_path, dicom(np.int16, 13)), database)
    with duckdb.connect(database) as connection:
        connection.execute("DELETE FROM upscale_audit WHERE key = 'signed_scans'")
        connection.execute("UPDATE block_sums SET peak = ?", [stored_range])
    sides = pair(tmp_path, dicom(np.int16, 13), name="b")
    if is_extended:
        assert ua.build(*sides, database).added == 1
    else:
        with pytest.raises(ua.InputError, match="read scans on other ranges"):
            ua.build(*sides, database)
        assert ua.report(database)["n_total_blocks_in_db"] == 144
