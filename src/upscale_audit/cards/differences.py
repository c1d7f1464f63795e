"""Decides which values of an output are wrong, and says where they are."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from upscale_audit.cards.variations import Array

Outputs: TypeAlias = list[Array]

TOLERANCE = 1e-4
# A value's own bound, in tolerances. At the default, this is `assert_allclose(rtol=1e-3, atol=1e-5)`.
RELATIVE_BOUND = 10
ABSOLUTE_BOUND = 0.1
NOISE_FACTOR = 4  # A difference is rounding if it is at most this many times the largest move in a few noisy runs.
ROUNDED_PIXELS = 1e-3  # the share of an 8-bit image that may be one level off; truncation in one runtime moves half
MIN_IMAGE_LEVELS = 64  # With fewer, it may be a mask or a map of classes, where one level off is another answer.
# What `masked_fill` is given in place of minus infinity. As an output's largest value, it would hide any fault.
MASK_FILLS = np.array([*-np.logspace(4, 38, 35), np.finfo(np.float16).min, np.finfo(np.float32).min], np.float32)
MAX_LISTED = 4  # indices along one axis


@dataclass(frozen=True)
class Bounds:
    tolerance: float
    scale: float  # the least that the output's largest value is taken to be
    known_noise: float  # a difference that rounding has already explained in this output
    is_example: bool  # The user's own example must meet the tolerance, whatever rounding does.


class Difference:
    """One output of both runtimes, in the same shape. `wrong` has the flat indices of the values that fail."""

    def __init__(self, expected: Array, found: Array, bounds: Bounds) -> None:
        self._shape = expected.shape
        self._expected = expected.ravel()
        self._found = found.ravel()
        self._bounds = bounds
        self._is_float = expected.dtype.kind == "f"
        self._distance = _distance(self._expected, self._found)
        self._scale = max(largest(expected), bounds.scale)
        self._limit = bounds.tolerance * self._scale
        self.explained_noise = 0.0  # the largest difference within the tolerance that noisy runs have explained
        self.is_excused = False  # Rounding or padding decides some values, which the gap therefore leaves out.
        self.wrong = self._suspects()
        self._noise = np.zeros(len(self.wrong))
        if self._is_rounded_image(expected):
            self._excuse(np.full(len(self.wrong), True))

    @property
    def gap(self) -> float:
        return _relative(float(self._distance.max(initial=0)), self._scale)

    @property
    def is_large(self) -> bool:
        """Whether an integer differs, or a float by more than the tolerance."""
        return self.gap > self._bounds.tolerance if self._is_float else len(self.wrong) > 0

    @property
    def may_be_rounding(self) -> bool:
        """Whether noisy runs could still clear the output."""
        if self._is_float and self._bounds.is_example and self.is_large:
            return False
        return len(self.wrong) > 0

    def leave_out_undefined(self, other: Array) -> None:
        """Clear the wrong values that differ in another answer of PyTorch's that is just as valid."""
        if other.shape == self._shape:
            is_undefined = self._expected != other.ravel()
            self._excuse(is_undefined[self.wrong])
            self._distance[is_undefined] = 0

    def compare_with_noise(self, noisy: Array) -> None:
        """Clear the wrong values that move about as far in this noisy run, or in an earlier one."""
        if noisy.shape != self._shape:
            return
        moves = _distance(self._expected[self.wrong], noisy.ravel()[self.wrong])
        self._noise = np.fmax(self._noise, moves)
        distance = self._distance[self.wrong]
        if not self._is_float:
            # An index that moves at all is tied. A pixel has an order, so it must move as far.
            is_pixel = self._expected.dtype == np.uint8
            self._excuse(self._noise >= distance if is_pixel else self._noise > 0)
            return
        # Among many values, some move little by chance.
        noise = NOISE_FACTOR * np.maximum(self._noise, np.quantile(self._noise, 0.25, method="lower"))
        # A wider tolerance allows for a coarser number format, whose noise is larger in every value.
        coarseness = max(1, self._bounds.tolerance / TOLERANCE)
        is_small = distance <= self._limit
        is_noise = is_small & (distance <= coarseness * noise)
        self.explained_noise = float(distance[is_noise].max(initial=self.explained_noise))
        self._excuse(is_noise | (distance <= noise))

    def describe(self) -> str:
        """Say how many values are wrong, where they are, and which is the worst."""
        worst = self.wrong[self._distance[self.wrong].argmax()]
        index = ", ".join(map(str, np.unravel_index(worst, self._shape)))
        text = f"differs in {len(self.wrong):,} of {self._expected.size:,} values"
        if region := _region(self.wrong, self._shape):
            text += f", all within [{region}]"
        text += f"; at [{index}] the file gives {_written(self._found[worst])}"
        text += f" and PyTorch {_written(self._expected[worst])}"
        if not self._is_float:
            return text
        if self.gap > self._bounds.tolerance:
            return f"{text}, a gap of {self.gap:.1e}"
        return f"{text}, which is wrong at its own scale, though the gap is only {self.gap:.1e}"

    def _suspects(self) -> Array:
        if not self._is_float:
            return np.flatnonzero(self._expected != self._found)
        tolerance = self._bounds.tolerance
        floor = max(ABSOLUTE_BOUND * tolerance, self._bounds.known_noise)
        candidates = np.flatnonzero(self._distance > min(floor, self._limit))
        distance = self._distance[candidates]
        own_bound = floor + RELATIVE_BOUND * tolerance * np.abs(self._expected[candidates], dtype=np.float64)
        suspects: Array = candidates[(distance > own_bound) | (distance > self._limit)]
        return suspects

    def _is_rounded_image(self, expected: Array) -> bool:
        is_8_bit = expected.dtype == np.uint8 and expected.ndim >= 2
        is_rare = len(self.wrong) <= ROUNDED_PIXELS * expected.size
        if not (is_8_bit and is_rare and self._distance.max(initial=0) == 1):
            return False
        levels = np.count_nonzero(np.bincount(self._expected))
        return bool(levels >= MIN_IMAGE_LEVELS)

    def _excuse(self, chosen: Array) -> None:
        cleared = self.wrong[chosen]
        beyond = cleared[self._distance[cleared] > self._limit] if self._is_float else cleared
        self.is_excused |= len(beyond) > 0
        self._distance[beyond] = 0
        self.wrong = self.wrong[~chosen]
        self._noise = self._noise[~chosen]


def clear_rounding(differences: dict[int, Difference], noisy_runs: Iterable[Outputs]) -> None:
    """Take noisy runs for as long as one of the outputs, which are keyed by index, needs them."""
    runs = iter(noisy_runs)
    while unclear := {index: one for index, one in differences.items() if one.may_be_rounding}:
        noisy = next(runs, None)
        if noisy is None:
            return
        for index, difference in unclear.items():
            if index < len(noisy):
                difference.compare_with_noise(noisy[index])


def gap_between(expected: Array, found: Array) -> float:
    """Compute the largest difference over the largest expected value. Another shape or a NaN is infinitely far."""
    if expected.shape != found.shape or np.isnan(found).any():
        return math.inf
    distance = _distance(expected.ravel(), found.ravel())
    return _relative(float(distance.max(initial=0)), largest(expected))


def largest(values: Array) -> float:
    """Find the largest magnitude, leaving out infinities and masked logits."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if low > MASK_FILLS.max() and high < math.inf:
        return max(-low, high)
    is_counted = np.isfinite(values) & ~np.isin(values, MASK_FILLS)
    return float(np.abs(values[is_counted], dtype=np.float64).max(initial=0))


def _written(value: np.generic) -> str:
    return f"{value:.7g}" if value.dtype.kind == "f" else str(int(value.item()))


def _relative(distance: float, scale: float) -> float:
    if not scale:
        return math.inf if distance else 0
    return distance / scale


def _distance(expected: Array, found: Array) -> Array:
    """Subtract flat arrays, without overflow in integers. Infinities of one sign are equal."""
    dtype = np.result_type(expected, found, np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        distance: Array = np.subtract(expected, found, dtype=dtype)
    distance[expected == found] = 0
    return np.abs(distance, out=distance)


def _region(flat_indices: Array, shape: Sequence[int]) -> str:
    """Write the part of an array that holds these values as an index, such as `:, 4:8`. Empty for all of it."""
    if len(flat_indices) < 2:
        return ""
    parts = []
    for indices, size in zip(np.unravel_index(flat_indices, shape), shape, strict=True):
        used = np.flatnonzero(np.bincount(indices))
        first, last = used[0], used[-1]
        if len(used) <= MAX_LISTED and len(used) < last - first + 1:
            parts.append(str(used.tolist()))
        elif last - first + 1 == size:
            parts.append(":")
        else:
            parts.append(str(first) if first == last else f"{first}:{last + 1}")
    return "" if set(parts) == {":"} else ", ".join(parts)
