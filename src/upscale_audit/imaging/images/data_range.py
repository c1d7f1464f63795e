"""The data range of a picture: what a user states of it, and samples of any type as whole levels within it."""

import sys
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, option
from upscale_audit.imaging.images.codecs import Samples, Scan

MaxValues: TypeAlias = float | tuple[float | None, float | None] | None
Limits: TypeAlias = tuple[float, float] | None  # a window as a caller gives it

DOUBTFUL_HEADROOM_BITS = 2  # Sensors write 10, 12 or 14 bits into 16-bit files.
FLOAT_RANGES = (1, 255)
MAX_HEADROOM = 128  # A range this many times the brightest value leaves the picture black.
MAX_OVERSHOOT = 0.25  # of the range, at any pixel
MAX_MEAN_OVERSHOOT = 0.005  # of the range, over the picture
CT_LOW, CT_RANGE = -1024, 4095  # in Hounsfield units: air to 3071, which 12 bits hold
MAX_FINE_STEPS = 32767  # for values between a window's steps; `block_sums` can still pair this with 8 bits


@dataclass(frozen=True)
class Window:
    """The values, in a scan's units, that the lowest and the highest level stand for."""

    low: float
    high: float
    steps: int  # from `low` to `high`
    unit: str = ""

    @classmethod
    def between(cls, low: float, high: float, unit: str = "") -> Self:
        return cls(low, high, _steps(high - low), unit)

    @property
    def is_stored_range(self) -> bool:
        """Whether a level is just the stored value, which says nothing of units."""
        return (self.low, self.high, self.unit) == (0, self.steps, "")

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g} {self.unit}".rstrip()


@dataclass(frozen=True)
class Ranges:
    """What a user states of a pair: `max_value` for each side, and `window` for both."""

    original: float | None = None
    counterpart: float | None = None
    window: Window | None = None

    @classmethod
    def checked(cls, max_value: object, window: object = None) -> Self:
        both = max_value if isinstance(max_value, tuple | list) else (max_value, max_value)
        if len(both) != 2:
            raise InputError(f"{option('max_value')} takes one number or two, not {len(both)}")
        return cls(check_max_value(both[0]), check_max_value(both[1]), check_window(window))


@dataclass(frozen=True)
class Levels:
    values: NDArray[Any]  # uint8 or uint16
    data_range: int
    window: Window | None = None
    clipped: int = 0  # values that lay outside the window


def check_max_value(value: object) -> float | None:
    if value is None:
        return None
    number = _finite(value)
    if number is None or number <= 0:
        raise InputError(f"{option('max_value')} must be a number above 0, not {value!r}")
    return number


def check_window(value: object) -> Window | None:
    if value is None:
        return None
    low, high = map(_finite, value) if isinstance(value, tuple | list) and len(value) == 2 else (None, None)
    if low is None or high is None or not 0 < high - low < sys.float_info.max:
        raise InputError(f"{option('window')} must be two numbers, the lower first, not {value!r}")
    return Window.between(low, high)


def parse_max_values(text: str | None) -> MaxValues:
    """`4095` for both sides, or `4095,255` for the original and the reconstruction."""
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option('max_value')} must be a number or two, as in 4095,255, not {text!r}") from None
    ranges = Ranges.checked(numbers[0] if len(numbers) == 1 else numbers)
    return ranges.original if len(numbers) == 1 else (ranges.original, ranges.counterpart)


def parse_window(text: str | None) -> Limits:
    if text is None:
        return None
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"{option('window')} must be LOW:HIGH, as in -160:240, not {text!r}") from None
    return low, high


def picture_levels(values: NDArray[Any], samples: Samples, max_value: float | None, window: Window | None) -> Levels:
    """`values` are the colour channels of `samples`. With 8 bits or a `max_value`, they already span any window."""
    own_range = samples.stated_range or (255 if values.dtype == np.uint8 else None)
    if window and max_value is None and (own_range is None or own_range > 255):
        return _windowed(values.astype(np.float64), window)
    data_range: float
    if max_value is not None and _applies(max_value, values, own_range):
        values, data_range = _within(values, max_value), max_value
    elif own_range is None:
        _check_range_is_known(values)
        data_range = 65535
    else:
        values, data_range = _from_black(values, samples.stated_black, own_range), own_range
    values, whole_range = _whole(values, data_range)
    return Levels(whole_range - values if samples.inverted else values, whole_range)


def scan_levels(
    samples: Samples, scan: Scan, max_value: float | None, window: Window | None, like: Window | None, stretch: bool
) -> Levels:
    """In the scan's units: on `window`, or else on its original's, `like`, or else on its own."""
    inside = samples.values[~scan.padding]
    if not inside.size:
        inside = np.zeros(1, samples.values.dtype)
    if window:
        window = replace(window, unit="HU" if scan.hounsfield else "")
    elif like and not _is_on_a_depth_of_its_own(inside, samples, scan, like):
        window = like
    else:
        window = _own_window(inside, samples, scan, max_value, trust_depth=stretch)

    units = samples.values.astype(np.float64)
    units *= scan.slope
    units += scan.intercept
    units[scan.padding] = window.high if samples.inverted else window.low
    levels = _windowed(units, window)
    if samples.inverted:
        levels = replace(levels, values=levels.data_range - levels.values)
    return _stretched(levels, scan.padding) if stretch and levels.data_range > 255 else levels


def _own_window(
    inside: NDArray[Any], samples: Samples, scan: Scan, max_value: float | None, *, trust_depth: bool
) -> Window:
    if scan.hounsfield:
        width = CT_RANGE if max_value is None or max_value in FLOAT_RANGES else max_value
        return Window.between(CT_LOW, CT_LOW + width, "HU")
    black: float = samples.stated_black
    span: float
    if max_value is not None and _applies(max_value, inside, samples.stated_range):
        _within(inside, max_value)
        black, span = 0, max_value
    elif samples.stated_range is None:
        raise _no_set_range(inside)
    else:
        span = samples.stated_range
        is_wide = span >= (32767 if inside.dtype.kind == "i" else 65535)
        if is_wide and not trust_depth and max_value in (None, *FLOAT_RANGES):
            _check_depth_is_used(inside, samples.stated_range, zero=max(0, round(-scan.intercept / scan.slope)))
    low, high = sorted(scan.slope * end + scan.intercept for end in (black, black + span))
    return Window(low, high, _steps(span))


def _is_on_a_depth_of_its_own(inside: NDArray[Any], samples: Samples, scan: Scan, like: Window) -> bool:
    """Where neither file has units, a counterpart that fills another depth was scaled to it."""
    has_units = scan.hounsfield or (scan.slope, scan.intercept, samples.stated_black) != (1, 0, 0)
    if has_units or not like.is_stored_range or samples.stated_range in (None, like.steps):
        return False
    return bool(4 * float(inside.max()) > (samples.stated_range or 0))


def _windowed(units: NDArray[np.float64], window: Window) -> Levels:
    """It works in place."""
    if not np.isfinite(units).all():
        raise InputError("holds values that are infinite or NaN")
    units -= window.low
    units *= window.steps / (window.high - window.low)
    clipped = np.count_nonzero((units < -0.5) | (units > window.steps + 0.5))
    units.clip(0, window.steps, out=units)
    between_steps = np.abs(units - np.rint(units)).max() > 1e-3
    finer = max(1, MAX_FINE_STEPS // window.steps) if between_steps else 1
    values, data_range = _whole(np.rint(units * finer).astype(np.uint16), window.steps * finer)
    return Levels(values, data_range, window, int(clipped))


def _stretched(levels: Levels, padding: NDArray[np.bool_]) -> Levels:
    darkest = levels.values.min(where=~padding, initial=levels.data_range)
    values = np.maximum(levels.values, darkest) - darkest
    return Levels(values, max(int(values.max()), 256))


def _applies(max_value: float, values: NDArray[Any], own_range: int | None) -> bool:
    """One number may serve a folder of mixed files, so it only ever narrows the range that a file has by itself."""
    if own_range is None:
        return True
    meant_for_floats = max_value in FLOAT_RANGES and values.max() > max_value
    return max_value < own_range and not meant_for_floats


def _within(values: NDArray[Any], data_range: float) -> NDArray[Any]:
    low, high = float(values.min()), float(values.max())
    if 0 < high < data_range / MAX_HEADROOM:
        stated = option("max_value", data_range if data_range % 1 else int(data_range))
        raise InputError(
            f"its brightest value is {high:g}, so {stated} would leave it all but black; "
            f"its white may be {_likely_range(high)}"
        )
    if 0 <= low <= high <= data_range:
        return values
    margin = MAX_OVERSHOOT * data_range
    if -margin <= low <= high <= data_range + margin:
        clipped: NDArray[Any] = np.clip(values, np.float64(0), np.float64(data_range))
        if np.abs(values - clipped).mean() <= MAX_MEAN_OVERSHOOT * data_range:
            return clipped if values.dtype.kind == "f" or data_range % 1 else clipped.astype(values.dtype)
    raise InputError(
        f"its values run from {low:g} to {high:g}, outside 0 to {data_range:g}; "
        f"check {option('max_value')}, which takes a number for each side of a pair"
    )


def _check_range_is_known(values: NDArray[Any]) -> None:
    if values.dtype.kind != "u" or values.itemsize != 2:
        raise _no_set_range(values)
    _check_depth_is_used(values, 65535)


def _no_set_range(values: NDArray[Any]) -> InputError:
    return InputError(
        f"holds {values.dtype} values from {values.min():g} to {values.max():g}, with no set range; "
        f"state the value of white with {option('max_value')}, or both ends with {option('window')}"
    )


def _check_depth_is_used(values: NDArray[Any], own_range: int, zero: int = 0) -> None:
    """Refuse data that leaves two bits of its file unused, unless it is an 8-bit picture widened by 257.

    `zero` is the stored value that stands for 0 in a scan's units.
    """
    low, high = int(values.min()), int(values.max())
    span, bits = high - min(low, zero), max(16, own_range.bit_length())
    if span.bit_length() > bits - DOUBTFUL_HEADROOM_BITS or not (values % 257).any():
        return
    likely = max(255, _likely_range(span))
    doubt = f"so it may hold {likely.bit_length()}-bit data"
    if low < 0 or zero:
        raise InputError(
            f"is {bits}-bit, but its stored values run from {low} to {high}, {doubt}; "
            f"state its range with {option('window')}"
        )
    or_dark = f", or {own_range} if it is just dark" if high >= own_range / MAX_HEADROOM else ""
    raise InputError(
        f"is {bits}-bit, but its brightest value is {high}, {doubt}; "
        f"state the value of white with {option('max_value')} ({likely}{or_dark})"
    )


def _from_black(values: NDArray[Any], black: int, data_range: int) -> NDArray[Any]:
    if values.dtype == np.uint8 and data_range == 255:
        return values
    if black:
        values = values.astype(np.int64) - black
    if values.min() < 0 or values.max() > data_range:
        raise InputError(f"its values lie outside the range of 0 to {data_range} that it states")
    return values


def _whole(values: NDArray[Any], data_range: float) -> tuple[NDArray[Any], int]:
    if values.dtype.kind == "f" or _steps(data_range) != data_range:
        values, data_range = np.rint(values.astype(np.float64) * (65535 / data_range)), 65535
    values = values.astype(np.uint8 if data_range == 255 else np.uint16, copy=False)
    if data_range == 65535 and not (values % 257).any():
        return (values // 257).astype(np.uint8), 255  # An 8-bit picture in a wide file gives the 8-bit result.
    return values, int(data_range)


def _steps(span: float) -> int:
    """One a unit, where 16 bits can hold that."""
    return 65535 if span > 65535 or span % 1 else int(span)


def _likely_range(high: float) -> int:
    if high <= 1 + MAX_OVERSHOOT:
        return 1
    bits = int(high).bit_length()
    return (1 << max(8, bits + bits % 2)) - 1


def _finite(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real) or value <= -sys.float_info.max:
        return None
    return float(value) if value < sys.float_info.max else None
