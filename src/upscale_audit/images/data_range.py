"""The data range of a picture: what a user states of it, and samples of any type as whole levels within it."""

import sys
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, option
from upscale_audit.images.samples import Samples

MaxValues: TypeAlias = float | tuple[float | None, float | None] | None


def check_max_value(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or value <= 0 or not value < sys.float_info.max:
        raise InputError(f"{option('max_value')} must be a number above 0, not {value!r}")
    return float(value)


def check_max_values(value: object) -> tuple[float | None, float | None]:
    """White in the original and in the reconstruction, from one number for both or a pair."""
    if not isinstance(value, tuple | list):
        return check_max_value(value), check_max_value(value)
    if len(value) != 2:
        raise InputError(f"{option('max_value')} takes one number or two, not {len(value)}")
    return check_max_value(value[0]), check_max_value(value[1])


def parse_max_values(text: str | None) -> MaxValues:
    """`4095` for both sides, or `4095,255` for the original and the reconstruction."""
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option('max_value')} must be a number or two, as in 4095,255, not {text!r}") from None
    return check_max_value(numbers[0]) if len(numbers) == 1 else check_max_values(numbers)


DOUBTFUL_BITS = 14  # Sensors write 10, 12 or 14 bits into 16-bit files.
FLOAT_WHITES = (1, 255)
FAR_ABOVE = 128  # White this many times the brightest value leaves the picture black.
LARGEST_OVERSHOOT = 0.25  # of white, at any pixel
MEAN_OVERSHOOT = 0.005  # of white, over the picture


def levels(values: NDArray[Any], samples: Samples, max_value: float | None) -> tuple[NDArray[Any], int]:
    """`values`, the colour channels of `samples`, as uint8 or uint16, and their white."""
    own_peak = samples.stated_peak or (255 if values.dtype == np.uint8 else None)
    peak: float
    if max_value is not None and _applies(max_value, values, own_peak):
        values, peak = _within(values, max_value), max_value
    elif own_peak is None:
        peak = _undoubted_peak(values)
    else:
        values, peak = _from_black(values, samples.stated_black, own_peak), own_peak
    values, whole_peak = _whole(values, peak)
    return (whole_peak - values if samples.inverted else values), whole_peak


def _applies(max_value: float, values: NDArray[Any], own_peak: int | None) -> bool:
    """One number may serve a folder of mixed files, so it only ever narrows the range that a file has by itself."""
    if own_peak is None:
        return True
    meant_for_floats = max_value in FLOAT_WHITES and values.max() > max_value
    return max_value < own_peak and not meant_for_floats


def _within(values: NDArray[Any], white: float) -> NDArray[Any]:
    low, high = float(values.min()), float(values.max())
    if 0 < high < white / FAR_ABOVE:
        raise InputError(
            f"its brightest value is {high:g}, so {option('max_value', _short(white))} would leave it all but black; "
            f"its white may be {_likely_white(high)}"
        )
    if 0 <= low <= high <= white:
        return values
    margin = LARGEST_OVERSHOOT * white
    if -margin <= low <= high <= white + margin:
        clipped: NDArray[Any] = np.clip(values, np.float64(0), np.float64(white))
        if np.abs(values - clipped).mean() <= MEAN_OVERSHOOT * white:
            return clipped if values.dtype.kind == "f" or white % 1 else clipped.astype(values.dtype)
    raise InputError(
        f"its values run from {low:g} to {high:g}, outside 0 to {white:g}; "
        f"check {option('max_value')}, which takes a number for each side of a pair"
    )


def _undoubted_peak(values: NDArray[Any]) -> int:
    advice = f"state the value of white with {option('max_value')}"
    if values.dtype.kind != "u" or values.itemsize != 2:
        raise InputError(
            f"holds {values.dtype} values from {values.min():g} to {values.max():g}, with no set range; {advice}"
        )
    high = int(values.max())
    if high.bit_length() <= DOUBTFUL_BITS and (values % 257).any():
        likely = max(255, _likely_white(high))
        or_dark = ", or 65535 if it is just dark" if high >= 65535 / FAR_ABOVE else ""
        raise InputError(
            f"is 16-bit, but its brightest value is {high}, so it may hold {likely.bit_length()}-bit data; "
            f"{advice} ({likely}{or_dark})"
        )
    return 65535


def _from_black(values: NDArray[Any], black: int, peak: int) -> NDArray[Any]:
    if values.dtype == np.uint8 and peak == 255:
        return values
    if black:
        values = values.astype(np.int64) - black
    if values.min() < 0 or values.max() > peak:
        raise InputError(f"its values lie outside the range of 0 to {peak} that it states")
    return values


def _whole(values: NDArray[Any], peak: float) -> tuple[NDArray[Any], int]:
    if values.dtype.kind == "f" or peak > 65535 or peak % 1:
        values, peak = np.rint(values.astype(np.float64) * (65535 / peak)), 65535
    values = values.astype(np.uint8 if peak == 255 else np.uint16, copy=False)
    if peak == 65535 and not (values % 257).any():
        return (values // 257).astype(np.uint8), 255  # An 8-bit picture in a wide file gives the 8-bit result.
    return values, int(peak)


def _likely_white(high: float) -> int:
    if high <= 1 + LARGEST_OVERSHOOT:
        return 1
    bits = int(high).bit_length()
    return (1 << max(8, bits + bits % 2)) - 1


def _short(number: float) -> float:
    return number if number % 1 else int(number)
