"""Converts decoded samples of any type to whole levels within a data range."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, option
from upscale_audit.imaging.images.codecs import Samples, Scan
from upscale_audit.imaging.images.data_range import CT_LOW, CT_RANGE, MAX_OVERSHOOT, Window, level_steps, likely_white
from upscale_audit.imaging.images.usage import Usage, depth_usage, has_negative_data, usual_values, window_usage

FLOAT_RANGES = (1, 255)
MAX_HEADROOM = 128  # A range this many times the brightest value leaves the image black.
MAX_MEAN_OVERSHOOT = 0.005  # of the range, over the image
MAX_FINE_STEPS = 32767  # for values between a window's steps; `block_sums` can still pair this with 8 bits
STRETCH_MARGIN = 0.25  # of the usual values' spread. Pixels further out are clipped, so that they cost no contrast.


@dataclass(frozen=True)
class Levels:
    values: NDArray[Any]  # uint8 or uint16
    data_range: int
    window: Window | None = None
    clipped: int = 0  # values that lay outside the window
    usage: Usage | None = None  # None where the range needs no test


def picture_levels(
    values: NDArray[Any], samples: Samples, max_value: float | None, window: Window | None, *, stretch: bool = False
) -> Levels:
    """Convert `values`, the colour channels of `samples`. With 8 bits or a `max_value`, they already span any window.

    With `stretch`, an image whose range is unknown or doubtful is spread over its own values.
    """
    own_range = samples.stated_range or (255 if values.dtype == np.uint8 else None)
    if window and max_value is None and (own_range is None or own_range > 255):
        levels = _windowed(values.astype(np.float64), window)
        return replace(levels, usage=window_usage(values, window, is_given=True))
    if max_value is not None and _applies(max_value, values, own_range):
        return _whole(_within(values, max_value), max_value, inverted=samples.inverted)

    if own_range is None and _is_sixteen_bit(values):
        own_range = 65535
    if own_range is not None:
        return _on_own_range(values, samples, own_range, max_value, stretch)
    if stretch:
        return _stretched(values, values, inverted=samples.inverted)
    raise _no_set_range(values)


def _is_sixteen_bit(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "u" and values.itemsize == 2  # in either byte order


def _on_own_range(
    values: NDArray[Any], samples: Samples, own_range: int, max_value: float | None, stretch: bool
) -> Levels:
    values = _from_black(values, samples.stated_black, own_range)
    usage = None if _confirms(max_value, own_range) else depth_usage(values, 0, own_range)
    if stretch and usage and usage.doubt:
        return _stretched(values, values, inverted=samples.inverted)
    return replace(_whole(values, own_range, inverted=samples.inverted), usage=usage)


def scan_levels(
    samples: Samples, scan: Scan, max_value: float | None, window: Window | None, like: Window | None
) -> Levels:
    """Convert a scan in its units: on `window`, or else on its original's, `like`, or else on its own."""
    stored = _without_padding(samples, scan)
    usage = None
    if window:
        window = replace(window, unit="HU" if scan.hounsfield else "")
        usage = window_usage(scan.units(stored), window, is_given=True)
    elif like and not _is_on_a_depth_of_its_own(stored, samples, scan, like):
        window = like
    elif scan.hounsfield:
        width = CT_RANGE if max_value is None or max_value in FLOAT_RANGES else max_value
        window = Window.between(CT_LOW, CT_LOW + width, "HU")
        usage = window_usage(scan.units(stored), window, is_given=False)
    else:
        window, usage = _stored_window(stored, samples, scan, max_value)

    units = scan.units(samples.values)
    units[scan.padding] = window.high if samples.inverted else window.low
    levels = _windowed(units, window)
    values = levels.data_range - levels.values if samples.inverted else levels.values
    return replace(levels, values=values, usage=usage)


def stretched_scan(samples: Samples, scan: Scan) -> Levels:
    """Spread a scan over its own values, which needs no range."""
    units = scan.units(samples.values)
    inside = scan.units(_without_padding(samples, scan))
    units[scan.padding] = inside[0]  # Padding may be NaN.
    ct = Window.between(CT_LOW, CT_LOW + CT_RANGE)
    if scan.hounsfield and not window_usage(inside, ct, is_given=False).doubt:  # Metal would flatten the tissue.
        units = units.clip(ct.low, ct.high)
        inside = inside.clip(ct.low, ct.high)
    step = 0 if samples.values.dtype.kind == "f" else abs(scan.slope)
    levels = _stretched(units, inside, inverted=samples.inverted, step=step)
    return replace(levels, values=np.where(scan.padding, 0, levels.values))


def _without_padding(samples: Samples, scan: Scan) -> NDArray[Any]:
    stored = samples.values[~scan.padding]
    return stored if stored.size else np.zeros(1, stored.dtype)


def _stored_window(
    stored: NDArray[Any], samples: Samples, scan: Scan, max_value: float | None
) -> tuple[Window, Usage | None]:
    """The range of a scan other than CT, from `max_value` or from its bit depth."""

    def in_units(black: float, span: float) -> Window:
        low, high = sorted(scan.units(np.array([black, black + span])).tolist())
        return Window(low, high, level_steps(span))

    if max_value is not None and _applies(max_value, stored, samples.stated_range):
        _within(stored, max_value)
        return in_units(0, max_value), None
    if samples.stated_range is None:
        raise _no_set_range(stored)

    black, span = samples.stated_black, samples.stated_range
    signed_range = in_units(black, span) if black < 0 else None
    if signed_range and not has_negative_data(stored):
        black, span = 0, black + span
    if _confirms(max_value, span):
        return in_units(black, span), Usage((black, black + span), None, signed_range=signed_range)
    usage = depth_usage(stored, black, span, are_units=(scan.slope, scan.intercept) == (1, 0))
    return in_units(black, span), usage and replace(usage, signed_range=signed_range)


def _is_on_a_depth_of_its_own(stored: NDArray[Any], samples: Samples, scan: Scan, like: Window) -> bool:
    """Where neither file has units, a counterpart that fills another depth was scaled to it."""
    has_units = scan.hounsfield or (scan.slope, scan.intercept, samples.stated_black) != (1, 0, 0)
    if has_units or not like.is_stored_range or samples.stated_range in (None, like.steps):
        return False
    _, brightest = usual_values(stored)
    return brightest > (samples.stated_range or 0) / 4


def _windowed(units: NDArray[np.float64], window: Window) -> Levels:
    """Clip `units` to the window and round them to its levels. The array is overwritten."""
    _check_finite(units)
    units -= window.low
    units *= window.steps / (window.high - window.low)
    clipped = np.count_nonzero((units < -0.5) | (units > window.steps + 0.5))
    units.clip(0, window.steps, out=units)
    between_steps = np.abs(units - np.rint(units)).max() > 1e-3
    finer = max(1, MAX_FINE_STEPS // window.steps) if between_steps else 1
    levels = _whole(np.rint(units * finer).astype(np.uint16), window.steps * finer)
    return replace(levels, window=window, clipped=int(clipped))


def _stretched(values: NDArray[Any], inside: NDArray[Any], *, inverted: bool, step: float | None = None) -> Levels:
    """Spread `values` from the darkest to the brightest of `inside`. `step` is the gap between two stored values."""
    _check_finite(values)
    if step is None:
        step = 0 if values.dtype.kind == "f" else 1
    low, high = usual_values(inside)
    margin = STRETCH_MARGIN * (high - low)
    low = max(low - margin, float(inside.min()))
    high = min(high + margin, float(inside.max()))
    span = max(high - low, 255 * step) or 1  # Stretching fewer than 256 values would turn their rounding into detail.
    shares = (values.astype(np.float64).clip(low, high) - low) / span
    return _whole(shares, 1, inverted=inverted)


def _check_finite(values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        raise InputError("holds values that are infinite or NaN")


def _confirms(max_value: float | None, own_range: int) -> bool:
    return max_value is not None and max_value >= own_range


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
            f"its brightest value is {high:g}, so {stated} would leave it almost black; "
            f"its white may be {likely_white(high)}"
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
        f"check {option('max_value')}, "
        f"which takes a number for each side of a pair, or clip them with {option('window')}"
    )


def _no_set_range(values: NDArray[Any]) -> InputError:
    return InputError(
        f"holds {values.dtype} values from {values.min():g} to {values.max():g}, with no set range; "
        f"state the value of white with {option('max_value')}, or both ends with {option('window')}"
    )


def _from_black(values: NDArray[Any], black: int, data_range: int) -> NDArray[Any]:
    if values.dtype == np.uint8 and data_range == 255:
        return values
    if black:
        values = values.astype(np.int64) - black
    if values.min() < 0 or values.max() > data_range:
        raise InputError(f"its values lie outside the range of 0 to {data_range} that it states")
    return values


def _whole(values: NDArray[Any], data_range: float, *, inverted: bool = False) -> Levels:
    if values.dtype.kind == "f" or level_steps(data_range) != data_range:
        values = np.rint(values.astype(np.float64) * (65535 / data_range))
        data_range = 65535
    values = values.astype(np.uint8 if data_range == 255 else np.uint16, copy=False)
    if data_range == 65535 and not (values % 257).any():  # An 8-bit image in a wide file gives the 8-bit result.
        values = (values // 257).astype(np.uint8)
        data_range = 255
    white = int(data_range)
    return Levels(white - values if inverted else values, white)
