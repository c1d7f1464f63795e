"""Printed figures as rounding intervals, in exact arithmetic."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

NUMBER = re.compile(r"[+\-−]?([1-9]\d{0,2}(,\d{3})+|\d+)?(\.\d+)?(?<=\d)([eE][+\-]?\d{1,3})?")

Operand: TypeAlias = "Span | Fraction | int"


@dataclass(frozen=True)
class Span:
    """A closed interval. Both ends count, since we do not know which way the authors round a half."""

    low: Fraction
    high: Fraction

    def __contains__(self, value: float | Fraction) -> bool:
        return bool(self.low <= value <= self.high)

    def meets(self, other: "Span") -> bool:
        return self.low <= other.high and other.low <= self.high

    def show(self, places: int) -> str:
        return f"{float(self.low):,.{places}f} to {float(self.high):,.{places}f}"

    def __add__(self, other: Operand) -> "Span":
        return self._corners(operator.add, other)

    def __sub__(self, other: Operand) -> "Span":
        return self._corners(operator.sub, other)

    def __mul__(self, other: Operand) -> "Span":
        return self._corners(operator.mul, other)

    def __truediv__(self, other: Operand) -> "Span":
        if 0 in _span(other):
            raise ZeroDivisionError("the divisor's interval holds zero")
        return self._corners(operator.truediv, other)

    def __rsub__(self, other: Operand) -> "Span":
        return _span(other) - self

    def __rtruediv__(self, other: Operand) -> "Span":
        return _span(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def _corners(self, combine: Callable[[Fraction, Fraction], Fraction], other: Operand) -> "Span":
        right = _span(other)
        corners = [combine(a, b) for a in (self.low, self.high) for b in (right.low, right.high)]
        return Span(min(corners), max(corners))


@dataclass(frozen=True)
class Figure(Span):
    """A number as printed, standing for every value that rounds to it. Take `int()` of an exact count."""

    text: str
    value: Fraction
    places: int

    @classmethod
    def parse(cls, text: str) -> "Figure":
        if not NUMBER.fullmatch(text):
            raise ValueError(f'{text!r} is not a number such as "0.9251", "81,985,536" or "2.8e-07"')
        number = Decimal(text.replace(",", "").replace("−", "-"))
        places = -int(number.as_tuple().exponent)
        value, half = Fraction(number), Fraction(10) ** -places / 2
        return cls(value - half, value + half, text, value, places)

    def __str__(self) -> str:
        return self.text

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        if self.value.denominator != 1:
            raise ValueError(f"{self.text} is not a count")
        return int(self.value)


@dataclass(frozen=True)
class Margin:
    """How far a measurement may lie from a figure: "0.02" either way, or "0.02 below" and any amount above."""

    size: Figure
    side: str  # "below", "above", or empty for both

    @classmethod
    def parse(cls, text: str) -> "Margin":
        size, _, side = text.strip().partition(" ")
        if side not in ("", "below", "above") or size.startswith(("-", "−")):
            raise ValueError(f'{text!r} is not a margin such as "0.02", "0.02 below" or "0.02 above"')
        return cls(Figure.parse(size), side)

    def around(self, figure: Figure) -> tuple[Fraction | float, Fraction | float]:
        low = -math.inf if self.side == "above" else figure.value - self.size.value
        high = math.inf if self.side == "below" else figure.value + self.size.value
        return low, high

    def show(self, figure: Figure) -> str:
        return f"{figure}, at most {self.size} {self.side}" if self.side else f"{figure} ± {self.size}"


def _span(value: Operand) -> Span:
    return value if isinstance(value, Span) else Span(Fraction(value), Fraction(value))
