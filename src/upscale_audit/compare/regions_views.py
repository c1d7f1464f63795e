"""The two pictures that regions are found in and shown from, in the upscaled image's coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from upscale_audit.compare.planes import reduced
from upscale_audit.compare.regions_map import Plane
from upscale_audit.images.read import Grey


@dataclass(frozen=True)
class Views:
    reference: Grey
    upscaled: Grey  # reduced, if the reference is an input: detail finer than the input's cannot be checked
    shape: tuple[int, int]  # of the upscaled image as it was given

    @classmethod
    def of(cls, reference: Grey, upscaled: Grey) -> Self:
        height, width = upscaled.pixels.shape
        if reference.pixels.shape != (height, width):
            upscaled = reduced(Grey(upscaled.pixels, upscaled.data_range), reference)  # without its colours
        return cls(reference, upscaled, (height, width))

    def cut(self, rows: slice, columns: slice) -> tuple[Plane, Plane]:
        """The same part of each, on [0, 255]."""
        return cut(self.reference, self.shape, rows, columns), cut(self.upscaled, self.shape, rows, columns)


def cut(picture: Grey, shape: tuple[int, int], rows: slice, columns: slice) -> Plane:
    """A part of the picture as it would be if it were enlarged to `shape`."""
    to_levels = np.float32(255 / picture.data_range)
    if picture.pixels.shape == shape:
        return np.asarray(picture.pixels[rows, columns] * to_levels, np.float32)
    down, across = (small / large for small, large in zip(picture.pixels.shape, shape, strict=True))
    box = np.array([columns.start * across, rows.start * down, columns.stop * across, rows.stop * down])
    # Only the part that the filter reads is made float.
    left, top = np.maximum(box[:2].astype(int) - 3, 0)
    right, bottom = box[2:].astype(int) + 4
    part = Image.fromarray(picture.pixels[top:bottom, left:right] * to_levels)
    within = np.minimum(box - (left, top, left, top), part.size * 2)
    size = (columns.stop - columns.start, rows.stop - rows.start)
    return np.asarray(part.resize(size, Image.Resampling.BICUBIC, tuple(within)))
