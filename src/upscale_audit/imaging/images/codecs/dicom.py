"""DICOM through pydicom. Only the description of the pixels is looked at, and no field is ever quoted."""

import io
import math
import zlib
from dataclasses import replace
from typing import Any, BinaryIO, cast

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.decoders.base import Decoder, DecodeRunner, get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import as_pixel_options

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.codecs import Samples, Scan, check_one_frame, not_read

JPEG_FAMILY = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless)
PADDING_PREFIXES = ("", "Float", "DoubleFloat")  # of the padding's keywords, by the type of the pixels
PLAIN_SYNTAXES = {  # by whether types are implicit, and whether the bytes are little-endian
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
GREY = ("MONOCHROME1", "MONOCHROME2")
RGB_ONCE_DECODED = ("RGB", "YBR_ICT", "YBR_RCT")
UNSPECIFIED = "US"  # the Rescale Type that many CT scanners write for Hounsfield units
HOUNSFIELD = ("HU", "HOUNSFIELD")  # the starts of that free text
EMISSION = ("PT", "NM")  # Activity starts at 0, even in a signed file.
META_GROUP, PIXEL_GROUP = 0x0002, 0x7FE0
MAX_HEADER_BYTES = 16 << 20  # once inflated
MAX_BYTES_A_PIXEL = 12


def size(file: BinaryIO) -> tuple[int, int]:
    """0×0 for a report, a plan or a DICOMDIR."""
    return _size(_read(file))


def decode(content: bytes) -> Samples:
    header = _read(io.BytesIO(content))
    width, height = _size(header)
    if not width * height:
        raise InputError("is a DICOM file that holds no image")
    check_one_frame(as_pixel_options(header)["number_of_frames"])
    if "BitsStored" in header and header.get("HighBit") not in (None, header.BitsStored - 1):
        raise InputError("has a High Bit other than Bits Stored − 1, so it is unclear which bits hold the image")
    dataset = _read(io.BytesIO(content), pixel_bytes=width * height * MAX_BYTES_A_PIXEL)
    decoder = _decoder(dataset)
    # Lossy JPEG overshoots Bits Stored. Masking the bits above it would turn white to black, so we clip them.
    may_overshoot = decoder.UID in LOSSY_JPEG and dataset.get("PixelRepresentation") == 0
    options: dict[str, Any] = {"correct_unused_bits": not may_overshoot}
    values, described = decoder.as_array(dataset, **options)
    if may_overshoot:
        values = values.clip(max=2 ** int(described["bits_stored"]) - 1)
    check_one_frame(int(described["number_of_frames"]))  # The data may hold more than the header admits.
    colours = described["photometric_interpretation"]
    if colours == "PALETTE COLOR":
        return _through_palette(values, dataset)
    if colours not in (*GREY, *RGB_ONCE_DECODED):
        raise not_read("a DICOM image in a retired colour space")

    samples = Samples(values, from_dicom=True)
    if values.dtype.kind != "f":
        levels = 2 ** int(described["bits_stored"])
        black = -levels // 2 if values.dtype.kind == "i" else 0
        samples = replace(samples, stated_range=levels - 1, stated_black=black)
    return _as_scan(samples, dataset) if colours in GREY else samples


def _size(dataset: pydicom.Dataset) -> tuple[int, int]:
    return int(dataset.get("Columns") or 0), int(dataset.get("Rows") or 0)


def _read(file: BinaryIO, pixel_bytes: int = 0) -> pydicom.Dataset:
    """The header, and the pixels if they are given room. pydicom would inflate a deflated file whole, at any size."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != META_GROUP)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        file.seek(0)
        return pydicom.dcmread(file, force=True, stop_before_pixels=not pixel_bytes)
    body = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(), MAX_HEADER_BYTES + pixel_bytes)
    last_group = PIXEL_GROUP if pixel_bytes else PIXEL_GROUP - 1
    dataset = read_dataset(io.BytesIO(body), False, True, stop_when=lambda tag, *_: tag.group > last_group)
    dataset.file_meta = FileMetaDataset(meta)
    return dataset


def _as_scan(samples: Samples, dataset: pydicom.Dataset) -> Samples:
    # The standard pairs INVERSE with MONOCHROME1, so together they are one inversion.
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    samples = replace(samples, inverted=inverted)
    padding = _padding(samples.values, dataset)
    if tables := dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(samples.values, dataset)
        samples = replace(samples, values=values, stated_range=2 ** tables[0].LUTDescriptor[2] - 1, stated_black=0)
        return replace(samples, scan=Scan(1, 0, False, padding))

    rescale = _rescale(dataset)
    slope = 1.0 if rescale.get("RescaleSlope") is None else float(rescale.RescaleSlope)
    intercept = float(rescale.get("RescaleIntercept") or 0)
    if not slope or not math.isfinite(slope + intercept):
        raise InputError("has a Rescale Slope or Intercept that gives its values no units")
    if samples.values.dtype == np.uint8 and (slope, intercept) == (1, 0):  # an image of a scan, with no units left
        black = np.uint8(2**dataset.BitsStored - 1 if inverted else 0)
        return replace(samples, values=np.where(padding, black, samples.values))
    unit, modality = str(rescale.get("RescaleType") or UNSPECIFIED).upper(), dataset.get("Modality")
    hounsfield = unit.startswith(HOUNSFIELD) or (unit == UNSPECIFIED and modality == "CT")
    if modality in EMISSION and samples.stated_range:
        samples = replace(samples, stated_range=samples.stated_range + samples.stated_black, stated_black=0)
    return replace(samples, scan=Scan(slope, intercept, hounsfield, padding))


def _rescale(dataset: pydicom.Dataset) -> pydicom.Dataset:
    """An enhanced file keeps it with the frame, or with what all frames share."""
    for name in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        for group in dataset.get(name) or ():
            if found := group.get("PixelValueTransformationSequence"):
                return cast(pydicom.Dataset, found[0])
    return dataset


def _padding(values: NDArray[Any], dataset: pydicom.Dataset) -> NDArray[np.bool_]:
    for prefix in PADDING_PREFIXES:
        value = dataset.get(f"{prefix}PixelPaddingValue")
        if value is None:
            continue
        if math.isnan(value):
            return np.asarray(np.isnan(values))
        limit = dataset.get(f"{prefix}PixelPaddingRangeLimit")
        # The cast corrects a signed value that was written as unsigned.
        ends = np.array([value, value if limit is None else limit]).astype(values.dtype)
        return np.asarray((values >= ends.min()) & (values <= ends.max()))
    return np.zeros(values.shape, bool)


def _through_palette(values: NDArray[Any], dataset: pydicom.Dataset) -> Samples:
    colours = apply_color_lut(values, dataset)
    if dataset.RedPaletteColorLookupTableDescriptor[2] == 8 and colours.max() <= 255:
        return Samples(colours.astype(np.uint8))  # Entries of 8 bits may each fill a word.
    return Samples(colours)


def _decoder(dataset: pydicom.Dataset) -> Decoder:
    syntax = dataset.file_meta.get("TransferSyntaxUID")
    if not syntax:  # Old files begin without the part that names it.
        implicit, little_endian = dataset.original_encoding
        syntax = PLAIN_SYNTAXES[bool(implicit), bool(little_endian)]
    if syntax in JPEG_FAMILY:
        decoder = Decoder(syntax)  # our own, so that pydicom's shared one stays as it is
        decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
        return decoder
    try:
        return get_decoder(syntax)
    except NotImplementedError:
        raise not_read("DICOM with video compression or another rare kind") from None


def is_available(syntax: str) -> bool:
    """With `decode_frame`, this makes the module a pydicom plugin. Its usual one for JPEG is under the GPL."""
    return syntax in JPEG_FAMILY


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytes:
    if runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        values = imagecodecs.jpeg2k_decode(frame)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(frame)
    else:
        # The same space in and out leaves the components as stored, for pydicom to convert.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg_decode(frame, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    return values.astype(runner.pixel_dtype, copy=False).tobytes()
