"""A picture as it comes back from a lossy file."""

import io
from typing import Literal

import numpy as np
from PIL import Image

from upscale_audit.images.read import Pixels


def compress(pixels: Pixels, quality: int, codec: Literal["JPEG", "WEBP"] = "JPEG") -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec, quality=quality, method=1)
    return np.asarray(Image.open(file).convert("L"))
