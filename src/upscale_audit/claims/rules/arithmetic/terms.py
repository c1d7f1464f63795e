"""What an expression is parsed into, and the interval that each part of it covers."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Literal, TypeAlias

from upscale_audit.base.distributions import chi2_sf, f_sf, normal_sf, t_sf
from upscale_audit.claims.rules.figures import End, Figure, Span

# "either" is a whole number that the ledger does not say is a count or rounded.
Exactness = Literal["exact", "rounded", "either"]
Term: TypeAlias = "Leaf | Operation"
Boundary: TypeAlias = tuple[End, list[str], list[str]]  # a value, and the figures just below it and just above it
# Each takes a statistic, and then this many degrees of freedom.
P_VALUES = {"p_z": 0, "p_t": 1, "p_r": 1, "p_chi2": 1, "p_f": 2}
P_VALUE_ERROR = Fraction(1, 10**8)  # relative, since the tails are computed in floating point
MAX_DEGREES = 10**8


class Undecided(Exception):
    """An expression cannot be decided. The message says why."""


@dataclass(frozen=True)
class Leaf:
    """A printed figure, or a number in the expression itself, which has no claim."""

    name: str
    figure: Figure
    exactness: Exactness
    claim: str | None = None

    @property
    def key(self) -> str:
        return f"{self.claim}/{self.name}" if self.claim else f"{self.name} {self.exactness}"

    def span(self, *, either_is_exact: bool) -> Span:
        if self.exactness == "exact" or (self.exactness == "either" and either_is_exact):
            return Span(self.figure.number, self.figure.number)
        return Span(self.figure.low, self.figure.high)


@dataclass(frozen=True)
class Operation:
    name: str  # + - * / ** abs sum mean min max, or one of P_VALUES
    operands: tuple[Term, ...]


@dataclass(frozen=True)
class Condition:
    """A comparison; or "whole", that `left` is a whole number, from 0 to `right` if there is one."""

    relation: str
    left: Term
    right: "Term | None" = None

    @property
    def sides(self) -> list[Term]:
        return [self.left, self.right] if self.right else [self.left]


@dataclass(frozen=True)
class Case:
    """Conditions that one set of values must meet together. With '*', an expression has one for each row or column."""

    conditions: list[Condition]
    shown: list[tuple[str, Term]] = field(default_factory=list)  # the parts whose values explain the result
    label: str = ""
    gaps: list[str] = field(default_factory=list)  # cells without a figure, whose values might make it hold
    rivals: list[str] = field(default_factory=list)  # and those whose values might make it fail

    def leaves(self) -> list[Leaf]:
        """Return every figure and number, once for each time that it occurs."""
        return [leaf for condition in self.conditions for side in condition.sides for leaf in leaves(side)]


def number(text: str) -> Leaf:
    return Leaf(text, Figure.parse(text), "exact")


def walk(term: Term) -> Iterator[Term]:
    yield term
    if isinstance(term, Operation):
        for operand in term.operands:
            yield from walk(operand)


def leaves(term: Term) -> list[Leaf]:
    return [part for part in walk(term) if isinstance(part, Leaf)]


def interval(term: Term, spans: Mapping[str, Span]) -> Span:
    """Return an interval with every value of the term. It is wider than necessary only if a figure occurs twice."""
    if isinstance(term, Leaf):
        return spans[term.key]
    parts = [interval(operand, spans) for operand in term.operands]
    if term.name in P_VALUES:
        return _p_values(term.name, *parts)
    return INTERVAL_OPERATIONS[term.name](*parts)


def _sum(first: Span, *others: Span) -> Span:
    return sum(others, first)


def _mean(*parts: Span) -> Span:
    return _sum(*parts) / len(parts)


def _min(*parts: Span) -> Span:
    return Span(min(part.low for part in parts), min(part.high for part in parts))


def _max(*parts: Span) -> Span:
    return Span(max(part.low for part in parts), max(part.high for part in parts))


def _power(base: Span, exponent: Span) -> Span:
    power = int(exponent.low)
    if power % 2 == 0:
        base = _abs(base)
    return Span(base.low**power, base.high**power)


def _abs(span: Span) -> Span:
    return Span(max(span.low, -span.high, Fraction(0)), max(span.high, -span.low))


INTERVAL_OPERATIONS: dict[str, Callable[..., Span]] = {
    "+": _sum,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": _power,
    "abs": _abs,
    "sum": _sum,
    "mean": _mean,
    "min": _min,
    "max": _max,
}


def _p_values(test: str, statistic: Span, *degrees: Span) -> Span:
    """Return the range of a p-value. It is monotonic, so its extremes lie at the ends of the intervals."""
    if any(span.low <= 0 or span.high > MAX_DEGREES for span in degrees):
        raise Undecided(f"degrees of freedom must lie above 0, and be at most {MAX_DEGREES:,}")
    size = _abs(statistic)
    corners = product(*((span.low, span.high) for span in (size, *degrees)))
    values = [Fraction(_p_value(test, *map(float, corner))) for corner in set(corners)]
    return Span(min(values) * (1 - P_VALUE_ERROR), max(values) * (1 + P_VALUE_ERROR))


def _p_value(test: str, size: float, *degrees: float) -> float:
    """Return the p-value, two-tailed for z, t and Pearson's r."""
    if size == math.inf or (test == "p_r" and size >= 1):
        return 0
    match test:
        case "p_z":
            return 2 * normal_sf(size)
        case "p_t":
            return 2 * t_sf(size, *degrees)
        case "p_r":
            return 2 * t_sf(size * math.sqrt(degrees[0] / (1 - size**2)), *degrees)
        case "p_chi2":
            return chi2_sf(size, *degrees)
    return f_sf(size, *degrees)
