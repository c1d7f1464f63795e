"""The data range of an image, and what a user states of it."""

import sys
from dataclasses import dataclass
from numbers import Real
from typing import Self, TypeAlias

from upscale_audit.base.errors import InputError, option

MaxValues: TypeAlias = float | tuple[float | None, float | None] | None
Limits: TypeAlias = tuple[float, float] | None  # a window as a caller gives it

MAX_OVERSHOOT = 0.25  # of the range, by which a network's output may exceed it at any pixel
CT_LOW, CT_RANGE = -1024, 4095  # in Hounsfield units: air to 3071, which 12 bits hold


@dataclass(frozen=True)
class Window:
    """The values, in a scan's units, that the lowest and the highest level stand for."""

    low: float
    high: float
    steps: int  # from `low` to `high`
    unit: str = ""

    @classmethod
    def between(cls, low: float, high: float, unit: str = "") -> Self:
        return cls(low, high, level_steps(high - low), unit)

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


def level_steps(span: float) -> int:
    """The number of steps that a range is divided into: one for each unit, where 16 bits can hold that."""
    return 65535 if span > 65535 or span % 1 else int(span)


def likely_white(brightest: float) -> int:
    """The usual value of white for data that reaches `brightest`: 1, or that of an even number of bits."""
    if brightest <= 1 + MAX_OVERSHOOT:
        return 1
    bits = int(brightest).bit_length()
    return (1 << max(8, bits + bits % 2)) - 1


def _finite(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real) or value <= -sys.float_info.max:
        return None
    return float(value) if value < sys.float_info.max else None
