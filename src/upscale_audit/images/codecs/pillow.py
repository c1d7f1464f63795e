"""JPEG, BMP, GIF and PNM, and the pictures that Pillow already holds."""

import io
import re
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, Image, ImageFile, JpegImagePlugin, PpmImagePlugin

from upscale_audit.base.errors import InputError
from upscale_audit.images.samples import Samples, check_one_frame, orientation, upright

# Called directly, as `Image.open` refuses 179 megapixels unless a setting of the whole program is changed.
# The JPEG class also passes over the preview or gain map that a phone adds as a second frame.
OPENERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\xff": JpegImagePlugin.JpegImageFile,
    b"B": BmpImagePlugin.BmpImageFile,
    b"G": GifImagePlugin.GifImageFile,
    b"P": PpmImagePlugin.PpmImageFile,
}
PLAIN_MODES = ("L", "LA", "RGB", "RGBA")
DEEP_MODES = ("F", "I", "I;16", "I;16B", "I;16L", "I;16N")
PNM_MAXVAL = re.compile(rb"P[2356](?:(?:\s|#[^\n]*\n)+(\d+)){3}")


def size(file: BinaryIO) -> tuple[int, int]:
    return _open(file).size


def decode(content: bytes, *, stored_luma: bool = False) -> Samples:
    if (header := PNM_MAXVAL.match(content)) and int(header[1]) > 255:
        return _deep_pnm(content, peak=int(header[1]))
    with _open(io.BytesIO(content)) as image:
        check_one_frame(getattr(image, "n_frames", 1))
        if stored_luma:
            image.draft("L", None)
        return from_image(image)


def from_image(image: Image.Image) -> Samples:
    _load(image)  # This turns a TIFF upright.
    turn = 1 if image.format == "TIFF" else orientation(image.info)
    plain = image.mode in PLAIN_MODES and "transparency" not in image.info
    if not plain and image.mode not in DEEP_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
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


def _open(file: BinaryIO) -> Image.Image:
    opener = OPENERS[file.read(1)]
    file.seek(0)
    return opener(file)


def _deep_pnm(content: bytes, peak: int) -> Samples:
    import cv2  # Pillow rescales deep PNM samples.

    values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise InputError("truncated or damaged")
    return Samples(values[..., ::-1] if values.ndim == 3 else values, peak if peak < 65535 else None)
