"""What an expression is parsed into, and the interval that each part of it covers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from upscale_audit.claims.rules.figures import Figure, Span

# "either" is a whole number that the ledger does not say is a count or rounded.
Kind = Literal["exact", "rounded", "either"]
Term: TypeAlias = "Leaf | Operation"


@dataclass(frozen=True)
class Leaf:
    """A printed figure, or a number in the expression itself, which has no claim."""

    name: str
    figure: Figure
    kind: Kind
    claim: str | None = None

    @property
    def key(self) -> str:
        return f"{self.claim}/{self.name}" if self.claim else f"{self.name} {self.kind}"

    def span(self, *, either_is_exact: bool) -> Span:
        if self.kind == "exact" or (self.kind == "either" and either_is_exact):
            return Span(self.figure.number, self.figure.number)
        return Span(self.figure.low, self.figure.high)


@dataclass(frozen=True)
class Operation:
    name: str  # + - * / ** abs sum mean min max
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
    gaps: list[str] = field(default_factory=list)  # cells without a figure, in a row or column that is added up

    def leaves(self) -> list[Leaf]:
        """With repeats."""
        return [leaf for condition in self.conditions for side in condition.sides for leaf in leaves(side)]


def number(text: str, kind: Kind = "exact") -> Leaf:
    return Leaf(text, Figure.parse(text), kind)


def walk(term: Term) -> Iterator[Term]:
    yield term
    if isinstance(term, Operation):
        for operand in term.operands:
            yield from walk(operand)


def leaves(term: Term) -> list[Leaf]:
    return [part for part in walk(term) if isinstance(part, Leaf)]


def interval(term: Term, spans: Mapping[str, Span]) -> Span:
    """Every value that the term can take. It may hold more, but only if a figure occurs twice."""
    if isinstance(term, Leaf):
        return spans[term.key]
    parts = [interval(operand, spans) for operand in term.operands]
    match term.name:
        case "+" | "sum":
            return sum(parts[1:], parts[0])
        case "mean":
            return sum(parts[1:], parts[0]) / len(parts)
        case "-":
            return parts[0] - parts[1]
        case "*":
            return parts[0] * parts[1]
        case "/":
            return parts[0] / parts[1]
        case "abs":
            return _size(parts[0])
        case "**":
            exponent = int(parts[1].low)
            base = parts[0] if exponent % 2 else _size(parts[0])
            return Span(base.low**exponent, base.high**exponent)
    pick = min if term.name == "min" else max
    return Span(pick(part.low for part in parts), pick(part.high for part in parts))


def _size(span: Span) -> Span:
    return Span(max(span.low, -span.high, Fraction(0)), max(span.high, -span.low))
