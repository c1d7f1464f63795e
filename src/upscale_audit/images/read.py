"""The one reader: a file or an array to grey levels with a known white."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from upscale_audit.errors import InputError
from upscale_audit.images.decode import Samples, decode

Source: TypeAlias = str | os.PathLike[str] | NDArray[Any]
Pixels: TypeAlias = NDArray[np.uint8]

BT601 = (19595, 38470, 7471)  # in 65,536ths, as Pillow's "L" has them
DOUBTFUL_BITS = 14  # Sensors write 10, 12 or 14 bits into 16-bit files.
STATE_THE_RANGE = "state the value of white with --max-value"


@dataclass(frozen=True)
class Grey:
    pixels: NDArray[Any]  # uint8 or uint16
    peak: int  # the value of white
    from_colour: bool = False
    visible: NDArray[np.bool_] | None = None  # None unless some pixel is transparent

    @property
    def size(self) -> str:
        return f"{self.pixels.shape[1]}×{self.pixels.shape[0]}"

    def eight_bit(self) -> Pixels:
        return self.pixels if self.peak == 255 else np.rint(self.pixels * np.float32(255 / self.peak)).astype(np.uint8)


def read_grey(
    source: Source,
    *,
    max_value: float | None = None,
    transparent_ok: bool = False,
    stored_luma: bool = False,
    content: bytes | None = None,
) -> Grey:
    """Read a path, or an array of rows × columns (× RGB or RGBA).

    `max_value` is the value of white in float and 16-bit input. `content` is the file's bytes, if already read.
    `stored_luma` takes a JPEG's own luma plane: four times as fast, but rounded differently from that of its RGB.
    """
    if isinstance(source, np.ndarray):
        return _grey(Samples(source), max_value, transparent_ok)
    try:
        return _grey(
            decode(Path(source).read_bytes() if content is None else content, stored_luma=stored_luma),
            max_value,
            transparent_ok,
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None


def _grey(samples: Samples, max_value: float | None, transparent_ok: bool) -> Grey:
    values = samples.values
    if values.ndim not in (2, 3) or not values.size or (values.ndim == 3 and values.shape[2] > 4):
        raise InputError(f"an image is rows × columns, with up to 4 channels last, not {values.shape}")
    if values.ndim == 2:
        values = values[..., None]
    visible = None
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1]
        opaque = samples.stated_peak or (np.iinfo(alpha.dtype).max if alpha.dtype.kind == "u" else max_value or 1)
        if alpha.min() < opaque:
            if not transparent_ok:
                raise InputError("has real transparency, and hidden pixels must not count; flatten or crop it")
            visible = alpha >= opaque
    values, peak = _levels(values, samples.stated_peak, max_value)
    first = values[..., 0]
    # A few rows give most colour pictures away, which saves comparing them whole.
    if all(np.array_equal(first[::step], values[::step, :, c]) for step in (64, 1) for c in range(1, values.shape[2])):
        return Grey(np.ascontiguousarray(first), peak, False, visible)
    if values.dtype == np.uint8:
        return Grey(np.asarray(Image.fromarray(values).convert("L")), peak, True, visible)
    luma = sum(values[..., channel] * np.uint32(weight) for channel, weight in enumerate(BT601))
    return Grey(np.asarray((luma + 0x8000) >> 16, np.uint16), peak, True, visible)


def _levels(values: NDArray[Any], stated: int | None, max_value: float | None) -> tuple[NDArray[Any], int]:
    if values.dtype == np.uint8:
        return values, 255
    if max_value is not None and not 0 < max_value < np.inf:
        raise InputError(f"--max-value must be a number above 0, not {max_value:g}")
    peak = stated or max_value
    low, high = values.min(), values.max()
    if peak is None and not (values.dtype.kind == "u" and values.itemsize == 2):
        raise InputError(f"holds {values.dtype} values from {low:g} to {high:g}, with no set range; {STATE_THE_RANGE}")
    if peak is not None and not 0 <= low <= high <= peak:
        raise InputError(f"its values run from {low:g} to {high:g}, outside 0 to {peak:g}; check --max-value")
    if peak is not None and (values.dtype.kind == "f" or peak > 65535 or peak != int(peak)):
        values, peak = np.rint(values.astype(np.float64) * (65535 / peak)), 65535
    values = values.astype(np.uint16, copy=False)
    if peak in (None, 65535) and not (values % 257).any():
        return (values // 257).astype(np.uint8), 255  # An 8-bit picture in a wide file gives the 8-bit result.
    if peak is None and (bits := int(high).bit_length()) <= DOUBTFUL_BITS:
        likely = max(8, bits + bits % 2)
        raise InputError(
            f"is 16-bit, but its brightest value is {high}, so it may hold {likely}-bit data; "
            f"{STATE_THE_RANGE} ({2**likely - 1}, or 65535 if it is just dark)"
        )
    return (values.astype(np.uint8), 255) if peak == 255 else (values, int(peak or 65535))
