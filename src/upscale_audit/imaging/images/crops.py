"""Small parts of images, for pages that carry them inside."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MIN_RANGE = 32  # grey levels from black to white, so that rounding is never blown up into detail


def span(centre: int, length: int, side: int) -> slice:
    """`length` pixels about `centre`, moved or cut to lie within `side`."""
    start = max(0, min(centre - length // 2, side - length))
    return slice(start, min(start + length, side))


def stretched(crops: Sequence[NDArray[Any]], min_range: float = MIN_RANGE) -> list[Image.Image]:
    """Crops on [0, 255], with their contrast raised by one rule, so that they can be compared."""
    low = min(float(crop.min()) for crop in crops)
    high = max(float(crop.max()) for crop in crops)
    width = max(high - low, min_range)
    black = np.clip((low + high - width) / 2, 0, max(255 - width, 0))
    levels = (np.clip((crop - black) * 255 / width, 0, 255) for crop in crops)
    return [Image.fromarray(np.rint(crop).astype(np.uint8)) for crop in levels]


def data_uri(picture: Image.Image, kind: str = "png") -> str:
    content = io.BytesIO()
    picture.save(content, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
