"""DICOM, on files of our own and on those that pydicom ships. Its helpers for them may download, so we use paths."""

from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut

from upscale_audit import InputError, detect
from upscale_audit.imaging.images.formats import decode, header_pixels, looks_like_picture
from upscale_audit.imaging.images.read import read_grey

SHIPPED = Path(pydicom.__file__).parent / "data" / "test_files"
PATIENT = "Quixote^Alonso"
pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def write(path, pixels, *, bits=12, colours="MONOCHROME2", syntax=None, frame=None, **fields):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.PatientName = PATIENT
    dataset.set_pixel_data(pixels, colours, bits)
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encapsulate([frame])
        dataset["PixelData"].VR = "OB"
    dataset.update(fields)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.fixture
def scan(photo):
    return photo[100:164, 100:196] * np.uint16(16) + 3


def test_the_stored_depth_is_the_range_and_no_extension_is_needed(tmp_path, scan):
    path = write(tmp_path / "IM0001", scan, RescaleSlope=2, RescaleIntercept=-1024, WindowCenter=40, WindowWidth=80)
    grey = read_grey(path)
    assert np.array_equal(grey.pixels, scan) and grey.data_range == 4095
    assert looks_like_picture(path) and header_pixels(path) == scan.size


def test_lossy_overshoot_does_not_wrap_to_black(tmp_path):
    ramp = np.tile(np.linspace(0, 1023, 64), (64, 1)).astype(np.uint16)
    ramp[20:40, 20:41] = 1023
    frame = imagecodecs.jpeg8_encode(ramp, bitspersample=12, level=80)
    decoded = imagecodecs.jpeg8_decode(frame)
    path = write(tmp_path / "a", ramp, bits=10, syntax=uid.JPEGExtended12Bit, frame=frame)
    assert decoded.max() > 1023 and np.array_equal(read_grey(path).pixels, decoded.clip(0, 1023))


@pytest.mark.parametrize(("prefix", "kind"), [("Float", np.float32), ("DoubleFloat", np.float64)])
@pytest.mark.parametrize("padding", [-9999.0, np.nan])
def test_float_padding_is_black(tmp_path, scan, prefix, kind, padding):
    floats = kind(scan / 4095)
    floats[:8] = padding
    dataset = pydicom.dcmread(write(tmp_path / "a", scan))
    del dataset.PixelData, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation
    dataset.BitsAllocated = 8 * floats.itemsize
    dataset.update({f"{prefix}PixelData": floats.tobytes(), f"{prefix}PixelPaddingValue": padding})
    dataset.save_as(tmp_path / "a")
    grey = read_grey(tmp_path / "a", max_value=1)
    assert not grey.pixels[:8].any()
    np.testing.assert_allclose(grey.pixels[8:] / grey.data_range, floats[8:], atol=1e-4)
    assert not read_grey(tmp_path / "a", stretch=True).pixels[:8].any()


def test_monochrome1_is_turned_positive(tmp_path, scan):
    assert np.array_equal(read_grey(write(tmp_path / "a", 4095 - scan, colours="MONOCHROME1")).pixels, scan)
    loose = write(tmp_path / "b", 4095 - scan, colours="MONOCHROME1", bits=16)
    assert np.array_equal(read_grey(loose, max_value=4095).pixels, scan)


def test_signed_values_are_shifted_by_half_their_range(tmp_path, scan):
    grey = read_grey(write(tmp_path / "a", scan.astype(np.int16) - 2048))
    assert np.array_equal(grey.pixels, scan) and grey.data_range == 4095
    assert np.array_equal(read_grey(write(tmp_path / "b", scan.astype(np.int16), bits=16), max_value=4095).pixels, scan)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda scan: imagecodecs.jpeg8_encode(scan, lossless=True, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda scan: imagecodecs.jpeg2k_encode(scan, codecformat="j2k", bitspersample=12)),
    ],
)
def test_lossless_compressions(tmp_path, scan, syntax, encode):
    assert np.array_equal(read_grey(write(tmp_path / "a", scan, syntax=syntax, frame=encode(scan))).pixels, scan)


@pytest.mark.parametrize("kind", ["RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless", "padded"])
def test_one_signed_scan_in_each_of_pydicoms_encodings(kind):
    expected = pydicom.dcmread(SHIPPED / "MR_small.dcm").pixel_array
    assert np.array_equal(read_grey(SHIPPED / f"MR_small_{kind}.dcm", max_value=4095).pixels, expected)


def test_every_single_picture_that_pydicom_decodes_is_decoded_alike():
    compared = 0
    for path in sorted(SHIPPED.glob("*.dcm")):
        try:
            dataset = pydicom.dcmread(path)
            expected = dataset.pixel_array
        except Exception:
            continue
        if int(dataset.get("NumberOfFrames") or 1) > 1:
            with pytest.raises(InputError, match="pages or frames"):
                read_grey(path)
            continue
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            expected = apply_color_lut(expected, dataset)
        assert np.array_equal(decode(path.read_bytes()).values, expected), path.name
        compared += 1
    assert compared >= 40


def test_what_holds_no_picture_says_so():
    assert not looks_like_picture(SHIPPED / "rtplan.dcm")
    with pytest.raises(InputError, match="holds no image"):
        read_grey(SHIPPED / "rtplan.dcm")


def test_detect_sees_a_scan_that_fills_little_of_its_range(tmp_path, photo):
    large = np.asarray(Image.fromarray(photo[:256, :256]).resize((512, 512), Image.Resampling.BICUBIC))
    found = detect(write(tmp_path / "a", large.astype(np.int16) * 4 - 500, bits=16))
    assert found.verdict == "upscaled" and found.factor == pytest.approx(2, abs=0.02)


def test_no_field_reaches_the_output(tmp_path, scan, run):
    sound = write(tmp_path / "sound.dcm", scan, PhotometricInterpretation="MONOCHROME2").read_bytes()
    # As if a wrong length had shifted the patient's name into the fields that we do look at.
    (tmp_path / "colours.dcm").write_bytes(sound.replace(b"MONOCHROME2 ", PATIENT[:12].encode()))
    (tmp_path / "syntax.dcm").write_bytes(sound.replace(b"1.2.840.10008.1.2.1\0", PATIENT.encode().ljust(20)))
    (tmp_path / "cut.dcm").write_bytes(sound[:-999])
    done = run("detect", "--json", "-o", "out", *sorted(tmp_path.glob("*.dcm")), status=2)
    assert done.stdout.count('"verdict": "error"') == 3
    [picture] = (tmp_path / "out").glob("*.png")
    assert "Quixote" not in done.stdout + done.stderr + picture.read_text("latin-1")
