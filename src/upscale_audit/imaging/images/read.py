"""The one reader: a file, an array or a Pillow image to grey levels with a known data range."""

import os
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.base.errors import InputError, check_path
from upscale_audit.imaging.images.codecs import Samples, Scan
from upscale_audit.imaging.images.data_range import Window, check_max_value
from upscale_audit.imaging.images.formats import decode, decode_image
from upscale_audit.imaging.images.levels import picture_levels, scan_levels, stretched_scan
from upscale_audit.imaging.images.usage import Usage

Source: TypeAlias = str | os.PathLike[str] | NDArray[Any] | Image.Image
Pixels: TypeAlias = NDArray[np.uint8]

BT601 = (19595, 38470, 7471)  # in 65,536ths, as Pillow's "L" has them
OPAQUE = 0.98  # Upscalers pass alpha through their network too, which leaves it a few levels short.


@dataclass(frozen=True)
class Grey:
    pixels: NDArray[Any]  # whole levels; the reader gives uint8 or uint16
    data_range: int  # the level of white
    from_colour: bool = False
    visible: NDArray[np.bool_] | None = None  # None unless some pixel is transparent
    from_dicom: bool = False
    colour: NDArray[Any] | None = None  # the RGB that `pixels` came from, if it was asked for
    saved_as_rgb: bool = False  # even if the three channels are equal
    window: Window | None = None  # what the levels stand for, in a scan
    clipped: int = 0  # values that lay outside that window
    usage: Usage | None = None  # of the data range; None where that needs no test

    @property
    def size(self) -> str:
        return f"{self.pixels.shape[1]}×{self.pixels.shape[0]}"

    def top_left(self, height: int, width: int) -> "Grey":
        colour = None if self.colour is None else self.colour[:height, :width]
        return replace(self, pixels=self.pixels[:height, :width], colour=colour)

    def eight_bit(self) -> Pixels:
        if self.data_range == 255:
            return self.pixels
        return np.asarray(np.rint(self.pixels * np.float32(255 / self.data_range)).clip(0, 255), np.uint8)


def read_grey(
    source: Source,
    *,
    max_value: float | None = None,
    window: Window | None = None,
    like: Window | None = None,
    stretch: bool = False,
    check_range: bool = True,
    transparent_ok: bool = False,
    stored_luma: bool = False,
    keep_colour: bool = False,
    content: bytes | None = None,
) -> Grey:
    """Read a path, a Pillow image, or an array of rows × columns (× RGB or RGBA).

    `max_value` and `window` are what the user stated. `like` is the window of the original, which a scan then shares.
    `stretch` spreads a scan, or an image of unknown range, over its own values, so that no range is needed.
    Without `check_range`, the caller must test the result's `usage`, as `RangeCheck` does for a set of images.
    `content` is the file's bytes, if already read.
    `stored_luma` takes a JPEG's own luma plane: four times as fast, but rounded differently from that of its RGB.
    """
    max_value = check_max_value(max_value)

    def grey(samples: Samples) -> Grey:
        if samples.scan:
            found = _scan(samples, samples.scan, max_value, window, like, stretch)
        else:
            found = _picture(samples, max_value, window, transparent_ok, stretch)
        if check_range and found.usage and found.usage.doubt:
            raise InputError(found.usage.doubt)
        return found if keep_colour else replace(found, colour=None)

    if isinstance(source, np.ndarray):
        return grey(Samples(np.asarray(source)))
    if isinstance(source, Image.Image):
        return grey(decode_image(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"an image is a path, a NumPy array or a Pillow image, not {type(source).__name__}")
    path = check_path(source, "image")
    try:
        return grey(decode(path.read_bytes() if content is None else content, stored_luma=stored_luma))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _scan(
    samples: Samples, scan: Scan, max_value: float | None, window: Window | None, like: Window | None, stretch: bool
) -> Grey:
    levels = stretched_scan(samples, scan) if stretch else scan_levels(samples, scan, max_value, window, like)
    return Grey(
        levels.values,
        levels.data_range,
        from_dicom=True,
        window=levels.window,
        clipped=levels.clipped,
        usage=levels.usage,
    )


def _picture(
    samples: Samples, max_value: float | None, window: Window | None, transparent_ok: bool, stretch: bool
) -> Grey:
    values = samples.values
    if values.ndim not in (2, 3) or not values.size or (values.ndim == 3 and values.shape[2] > 4):
        raise InputError(f"an image is rows × columns, with up to 4 channels last, not {values.shape}")
    if values.dtype.kind not in "buif":
        raise InputError(f"an image holds whole numbers or floats, not {values.dtype}")
    if values.ndim == 2:
        values = values[..., None]
    visible = None
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
        visible = _visible(alpha, samples.stated_range, max_value)
        if visible is not None and not transparent_ok:
            raise InputError("has real transparency, so some pixels are hidden; flatten or crop it")
    levels = picture_levels(values, samples, max_value, window, stretch=stretch)
    pixels, from_colour = _luma(levels.values)
    return Grey(
        pixels,
        levels.data_range,
        from_colour=from_colour,
        visible=visible,
        from_dicom=samples.from_dicom,
        colour=levels.values if from_colour else None,
        saved_as_rgb=values.shape[2] == 3,
        window=levels.window,
        clipped=levels.clipped,
        usage=levels.usage,
    )


def _visible(alpha: NDArray[Any], stated_range: int | None, max_value: float | None) -> NDArray[np.bool_] | None:
    full = stated_range or (np.iinfo(alpha.dtype).max if alpha.dtype.kind == "u" else max_value or 1)
    if max_value and alpha.max() == max_value:  # 12-bit data in a 16-bit file may have 12-bit alpha.
        full = max_value
    return alpha >= OPAQUE * full if alpha.min() < OPAQUE * full else None


def _luma(values: NDArray[Any]) -> tuple[NDArray[Any], bool]:
    """The grey levels, and whether the channels differed."""
    first = values[..., 0]
    # A few rows give most colour images away, which saves comparing them whole.
    if all(np.array_equal(first[::step], values[::step, :, c]) for step in (64, 1) for c in range(1, values.shape[2])):
        return np.ascontiguousarray(first), False
    if values.dtype == np.uint8:
        return np.asarray(Image.fromarray(values).convert("L")), True
    luma = sum(values[..., channel] * np.uint32(weight) for channel, weight in enumerate(BT601))
    return np.asarray((luma + 0x8000) >> 16, np.uint16), True
