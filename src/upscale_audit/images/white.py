"""The value of white that a user states, for one picture or for each side of a pair."""

import sys
from numbers import Real
from typing import TypeAlias

from upscale_audit.base.errors import InputError, option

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
