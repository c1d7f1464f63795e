"""The values that a printed number may stand for, as the ledger's exact intervals."""

import math
from fractions import Fraction
from functools import lru_cache

from upscale_audit.claims.rules.figures import Span
from upscale_audit.claims.rules.units import unit_of
from upscale_audit.papers.reading.numbers import Number

MAX_DIGITS = 30  # before or after the point. Such a number is no result, and may not fit a float.
MAX_LIKE_FACTOR = 1.6  # between two results of one quantity. Further apart, a real result may lie anywhere.


def is_plain(number: Number) -> bool:
    """Return whether the number is a value of ordinary size, with one reading, and not a bound."""
    figure = number.figure
    is_ordinary = abs(figure.places) < MAX_DIGITS and len(figure.text) < MAX_DIGITS
    return is_ordinary and not figure.bound and not number.readings


def is_count(number: Number) -> bool:
    figure = number.figure
    return figure.is_whole and not figure.unit and figure.number >= 0 and len(figure.text) < MAX_DIGITS


@lru_cache(maxsize=256)
def unit_size(unit: str) -> Fraction:
    known = unit_of(unit)
    return known.sizes[0] if known else Fraction(1)


@lru_cache(maxsize=2**14)
def dimension(number: Number) -> str:
    """Return what the number's unit measures, such as time. Only numbers of one dimension compete."""
    known = unit_of(number.figure.unit)
    return known.dimension if known else ""


@lru_cache(maxsize=2**14)
def value(number: Number) -> Fraction:
    """Return the number with its unit multiplied out, so that 800K is less than 1.5M."""
    return number.figure.number * unit_size(number.figure.unit)


@lru_cache(maxsize=2**14)
def last_digit(number: Number) -> Fraction:
    """Return what 1 in the last printed place is worth."""
    return 2 * number.figure.half_digit * unit_size(number.figure.unit)


@lru_cache(maxsize=2**14)
def span(number: Number) -> Span:
    """Return the values that round to the number."""
    half = last_digit(number) / 2
    return Span(value(number) - half, value(number) + half)


def total(values: list[Fraction]) -> Fraction:
    """Add over a common denominator, which is much faster than adding in turn."""
    denominator = math.lcm(*(one.denominator for one in values))
    return Fraction(sum(one.numerator * (denominator // one.denominator) for one in values), denominator)


def may_be_equal(one: Number, other: Number) -> bool:
    if one.figure.unit == other.figure.unit:
        return one.figure.meets(other.figure)
    return span(one).meets(span(other))


def is_like(one: Number, other: Number) -> bool:
    """Return whether two numbers have the same decimals, and a similar size."""
    low, high = sorted((float(value(one)), float(value(other))))
    return one.figure.places == other.figure.places and 0 < high <= MAX_LIKE_FACTOR * low


def is_within_a_digit(computed: Span, number: Number) -> bool:
    """Return whether a computed value gives the number if it is rounded up or down, and not only to the nearest."""
    return computed.low < value(number) + last_digit(number) and computed.high > value(number) - last_digit(number)
