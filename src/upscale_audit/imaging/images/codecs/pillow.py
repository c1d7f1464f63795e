"""JPEG, WebP, BMP, GIF and PNM, and the images that Pillow already holds."""

import io
import re
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile

from upscale_audit.imaging.images.codecs import Samples, check_one_frame, orientation, upright

FORMATS = ("JPEG", "WEBP", "BMP", "GIF", "PPM")
PLAIN_MODES = ("L", "LA", "RGB", "RGBA")
DEEP_MODES = ("F", "I", "I;16", "I;16B", "I;16L", "I;16N")
PNM_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\n]*\n)+(\d+)" * 3 + rb"\s")


def size(file: BinaryIO) -> tuple[int, int]:
    return Image.open(file, formats=FORMATS).size


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    if (header := PNM_HEADER.match(content)) and int(header[4]) > 255:
        return _deep_pnm(content[header.end() :], *map(int, header.groups()))
    with Image.open(io.BytesIO(content), formats=FORMATS) as image:
        if image.format != "MPO":  # A phone adds a preview or a gain map to a JPEG as a second frame.
            check_one_frame(getattr(image, "n_frames", 1))
        if stored_luma:
            image.draft("L", None)
        return from_image(image)


def from_image(image: Image.Image) -> Samples:
    _load(image)  # This turns a TIFF upright.
    turn = 1 if image.format == "TIFF" else orientation(image.info)
    plain = image.mode in PLAIN_MODES and "transparency" not in image.info
    if not plain and image.mode not in DEEP_MODES:
        colours = "L" if image.mode in ("1", "L") else "RGB"
        image = image.convert(f"{colours}A" if image.has_transparency_data else colours)
    return Samples(upright(np.asarray(image), turn))


def _load(image: Image.Image) -> None:
    """Pillow maps a file whose name it knows into memory, and that scrambles a TIFF which lies on its side."""
    if not isinstance(image, ImageFile.ImageFile):
        return
    name, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = name


def _deep_pnm(body: bytes, variant: int, width: int, height: int, largest: int) -> Samples:
    """Pillow rescales deep samples, and cuts those in colour to 8 bits."""
    shape = (height, width, 3) if variant in (3, 6) else (height, width)
    count = int(np.prod(shape))
    values = np.frombuffer(body, ">u2", count) if variant >= 5 else np.array(body.split()[:count])
    return Samples(values.astype(np.uint16).reshape(shape), largest if largest < 65535 else None)
