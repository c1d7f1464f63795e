"""Measures how much of a data range an image uses, which shows whether that range can be the true one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import option
from upscale_audit.imaging.images.data_range import Window, likely_white

TRUSTED_RANGE = (
    4095  # A depth of up to 12 bits is stated by the sensor; a deeper one is often just the file's word size.
)

# The range is cut into equal parts, and an image's spread is measured across the parts that hold its pixels.
PARTS = 128
STRAY_SHARE = 0.0005  # of an image's pixels. A part that holds fewer is unused.
MIN_SPREAD = 33  # parts: just over a quarter, which is all that 14 bits in 16 can reach
MAX_GAP = 16  # parts that an empty stretch counts for. A test pattern has many gaps, and a blurred edge of padding one.
SAMPLE = 250_000  # pixels, which are enough to count the parts

MAX_OUTSIDE_OWN = 0.5  # of the pixels. The undeclared padding around a round CT image is about 0.25.
MAX_OUTSIDE_GIVEN = 0.99  # A bone window may hold only a few percent of a slice.


@dataclass(frozen=True)
class Usage:
    """What one image shows about the range that it was read on."""

    ends: tuple[float, float]  # of that range. Images with the same ends can confirm it for each other.
    doubt: str | None  # why this image alone does not confirm the range
    parts: frozenset[int] | None = None  # those that it uses, if the range comes from a bit depth
    signed_range: Window | None = None  # all that a signed file can store, in its units
    is_final: bool = False  # whether the doubt stands whatever the other images hold


def depth_usage(values: NDArray[Any], black: float, span: int, *, are_units: bool = True) -> Usage | None:
    """Test the range of a bit depth against stored `values`, which are their own units unless there is a rescale.

    The result is None for an 8-bit image that was widened by 257, whose range is certain.
    """
    ends = black, black + span
    if span <= TRUSTED_RANGE:
        return Usage(ends, None)
    if span == 65535 and not (values % 257).any():
        return None
    sample = _sample(values)
    positions = (sample - black) * (PARTS / (span + 1))
    counts = np.bincount(positions.clip(0, PARTS - 1).astype(np.intp), minlength=PARTS)
    parts = frozenset(np.flatnonzero(counts >= STRAY_SHARE * sample.size).tolist())
    doubt = None if fills_range(parts) else _depth_doubt(sample, ends, are_units)
    return Usage(ends, doubt, parts)


def fills_range(parts: frozenset[int]) -> bool:
    """Whether pixels in these parts are spread widely enough to confirm their range."""
    inner = sorted(parts)[1:-1]  # The outer two may hold padding or a burnt-in label.
    gaps = np.diff(inner)
    return bool(np.minimum(gaps, MAX_GAP).sum() >= MIN_SPREAD)


def window_usage(units: NDArray[Any], window: Window, *, is_given: bool) -> Usage:
    """Test CT's range, or a window that the user gave, by the share of `units` that it would clip."""
    sample = _sample(units)
    foreground = sample[sample > sample.min()]  # The lowest value may be padding that the file does not declare.
    if not foreground.size:
        foreground = sample
    outside = np.mean((foreground < window.low) | (foreground > window.high))
    ends = window.low, window.high
    if outside <= (MAX_OUTSIDE_GIVEN if is_given else MAX_OUTSIDE_OWN):
        return Usage(ends, None)
    low, high = usual_values(sample)
    found = f"its values run from about {low:g} to {high:g}, and {outside:.0%} of them lie outside {window}"
    if is_given:
        return Usage(ends, f"{found}; check {option('window')}")
    doubt = f"{found}, so it may not be in Hounsfield units; state its range with {option('window')}"
    return Usage(ends, doubt, is_final=True)


def has_negative_data(values: NDArray[Any]) -> bool:
    """Whether signed values go below 0, apart from padding and stray pixels."""
    is_negative = (values < 0) & (values > values.min())
    return bool(np.count_nonzero(is_negative) >= STRAY_SHARE * values.size)


def usual_values(values: NDArray[Any]) -> tuple[float, float]:
    """The lowest and highest value, without stray pixels and the two extremes, which may be padding or a label."""
    sample = _sample(values)
    inner = sample[(sample > sample.min()) & (sample < sample.max())]
    if not inner.size or inner.min() == inner.max():
        return float(sample.min()), float(sample.max())
    low, high = np.quantile(inner, [STRAY_SHARE, 1 - STRAY_SHARE], method="nearest")
    return float(low), float(high)


def _sample(values: NDArray[Any]) -> NDArray[np.float64]:
    step = (values.size // SAMPLE) | 1  # An odd step does not follow the columns of the usual widths.
    return values.ravel()[::step].astype(np.float64)


def _depth_doubt(sample: NDArray[np.float64], ends: tuple[float, float], are_units: bool) -> str:
    low, high = usual_values(sample)
    black, white = map(int, ends)
    found = f"its stored values run from about {low:.0f} to {high:.0f}, a small part of its range, {black} to {white}"
    if low < 0 or not are_units:
        return f"{found}; state its range with {option('window')}, in the scan's units"
    likely = max(255, likely_white(high))
    if likely >= white:
        return f"{found}; state its range with {option('window')}, or confirm it with {option('max_value', white)}"
    return (
        f"{found}, so it may hold {likely.bit_length()}-bit data; state the value of white with {option('max_value')} "
        f"({likely}, or {white} if it is just dark), or both ends with {option('window')}"
    )
