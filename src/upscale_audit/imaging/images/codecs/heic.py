"""HEIC through libheif, which also turns the image upright."""

import io
from typing import BinaryIO

import numpy as np
import pillow_heif

from upscale_audit.imaging.images.codecs import Samples, check_one_frame


def size(file: BinaryIO) -> tuple[int, int]:
    width, height = pillow_heif.open_heif(file).size
    return width, height


def decode(content: bytes) -> Samples:
    heif = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_one_frame(len(heif))
    values = np.asarray(heif).copy()  # The view would outlive the memory that `heif` owns.
    return Samples(values, 2 ** heif.info["bit_depth"] - 1)
