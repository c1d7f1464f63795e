"""DICOM through pydicom. Only the description of the pixels is looked at, and no field is ever quoted."""

import io
from typing import Any, BinaryIO

import imagecodecs
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder, DecodeRunner, get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from upscale_audit.base.errors import InputError
from upscale_audit.images.samples import Samples, check_one_frame, not_read

JPEG_FAMILY = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
PLAIN_SYNTAXES = {  # by whether types are implicit, and whether the bytes are little-endian
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}
GREY = ("MONOCHROME1", "MONOCHROME2")
RGB_ONCE_DECODED = ("RGB", "YBR_ICT", "YBR_RCT")


def size(file: BinaryIO) -> tuple[int, int]:
    """0×0 for a report, a plan or a DICOMDIR."""
    dataset = pydicom.dcmread(file, force=True, stop_before_pixels=True)
    return int(dataset.get("Columns") or 0), int(dataset.get("Rows") or 0)


def decode(content: bytes) -> Samples:
    if not all(size(io.BytesIO(content))):
        raise InputError("is a DICOM file that holds no picture")
    dataset = pydicom.dcmread(io.BytesIO(content), force=True)
    check_one_frame(as_pixel_options(dataset)["number_of_frames"])
    values, described = _decoder(dataset).as_array(dataset)
    check_one_frame(int(described["number_of_frames"]))  # The data may hold more than the header admits.
    colours = described["photometric_interpretation"]
    if colours == "PALETTE COLOR":
        return _through_palette(values, dataset)
    if colours not in (*GREY, *RGB_ONCE_DECODED):
        raise not_read("a DICOM picture in a retired colour space")
    inverted = colours == "MONOCHROME1"
    if values.dtype.kind == "f":
        return Samples(values, inverted=inverted, from_dicom=True)
    levels = 2 ** int(described["bits_stored"])
    black = -levels // 2 if values.dtype.kind == "i" else 0
    return Samples(values, levels - 1, black, inverted, from_dicom=True)


def _through_palette(values: NDArray[Any], dataset: pydicom.Dataset) -> Samples:
    colours = apply_color_lut(values, dataset)
    return Samples(colours, 256**colours.itemsize - 1)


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
        raise not_read("DICOM with a video's or another rare compression") from None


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
