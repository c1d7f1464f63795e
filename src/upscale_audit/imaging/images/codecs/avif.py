"""AVIF through libavif: Pillow's copy tells the size and the turn, and that of imagecodecs keeps the depth."""

import io
import re
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import AvifImagePlugin

from upscale_audit.imaging.images.codecs import Samples, check_one_frame, orientation, upright

EXIF_ITEM = re.compile(rb"(infe\x02.{7})Exif", re.DOTALL)
CODEC_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)
TWELVE_BITS = 0x20


def size(file: BinaryIO) -> tuple[int, int]:
    return AvifImagePlugin.AvifImageFile(io.BytesIO(_without_exif(file.read()))).size


def decode(content: bytes) -> Samples:
    content = _without_exif(content)
    with AvifImagePlugin.AvifImageFile(io.BytesIO(content)) as image:
        check_one_frame(image.n_frames)
        turn = orientation({"exif": image.info.get("exif")})  # Pillow gives the container's turn in this form.
    values = upright(imagecodecs.avif_decode(content, index=0), turn)
    if values.dtype == np.uint8:
        return Samples(values)
    twelve_bits = any(flags[0] & TWELVE_BITS for flags in CODEC_FLAGS.findall(content))
    return Samples(values, 4095 if twelve_bits else 1023)


def _without_exif(content: bytes) -> bytes:
    """libavif refuses a file with broken EXIF, though the format has its own field for the turn."""
    return EXIF_ITEM.sub(rb"\1skip", content)
