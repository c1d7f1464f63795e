"""One module for each family of formats. Each has `size(file)`, from the header alone, and `decode(content)`.

None changes a library's settings or registers anything with it, since those belong to the program that imports us.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from upscale_audit.base.errors import InputError


@dataclass(frozen=True)
class Scan:
    """How the stored values of a grey DICOM file become its units."""

    slope: float
    intercept: float
    hounsfield: bool
    padding: NDArray[np.bool_]  # the pixels that are no part of the image

    def units(self, stored: NDArray[Any]) -> NDArray[np.float64]:
        units = stored.astype(np.float64)
        units *= self.slope
        units += self.intercept
        return units


@dataclass(frozen=True)
class Samples:
    values: NDArray[Any]  # rows × columns, or rows × columns × (grey and alpha, RGB or RGBA)
    stated_range: int | None = None  # the steps from black to white, where the file gives them
    stated_black: int = 0  # below 0 in signed data
    inverted: bool = False  # The lowest value is white.
    from_dicom: bool = False
    scan: Scan | None = None


def check_one_frame(frames: int) -> None:
    if frames > 1:
        raise InputError(f"holds {frames} pages or frames; save each as a separate file")


def not_read(kind: str) -> InputError:
    return InputError(f"is {kind}, which is not supported; save the image as PNG or TIFF")


def orientation(metadata: dict[Any, Any]) -> int:
    """The EXIF orientation in metadata that is laid out as Pillow's `Image.info`."""
    holder = Image.new("L", (1, 1))
    holder.info = metadata
    try:
        return int(holder.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show an image with broken EXIF as it is stored.
        return 1


def upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return values
