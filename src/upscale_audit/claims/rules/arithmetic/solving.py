"""Translates a case into Z3's formulas. They decide what intervals cannot, such as a figure that occurs twice."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from upscale_audit.claims.rules.arithmetic.terms import (
    P_VALUES,
    Boundary,
    Case,
    Condition,
    Leaf,
    Operation,
    Term,
    interval,
    walk,
)
from upscale_audit.claims.rules.figures import Span
from upscale_audit.claims.rules.results import Query
from upscale_audit.claims.solver.smtlib import script

TIMEOUT_MS = 5000
ASKS = "Can values within the roundings satisfy it? Consistent figures need sat."
STATUS = {True: "sat", False: "unsat", None: "unknown"}
RELATIONS = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FOLDS = {
    **dict.fromkeys(("+", "sum"), operator.add),
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": lambda a, b: z3.If(a <= b, a, b),
    "max": lambda a, b: z3.If(a >= b, a, b),
}


def formulas(case: Case, spans: Mapping[str, Span], boundaries: Iterable[Boundary]) -> list[Any]:
    """Return formulas that are satisfiable exactly when some values within `spans` meet the case's conditions."""
    found: list[Any] = []
    values: dict[str | Operation, Any] = {}
    figures = {leaf.key: leaf for leaf in case.leaves()}
    for key, leaf in figures.items():
        span = spans[key]
        if span.low == span.high:
            values[key] = z3.RealVal(span.low)
        else:
            values[key] = z3.Real(key)
            found += _within(values[key], span, leaf.figure.bound)
    # Z3 has no distributions, so a p-value is a variable within its interval.
    for p_value in _p_values(case):
        values[p_value] = z3.Real(f"{p_value.name} {len(values)}")
        found += _within(values[p_value], interval(p_value, spans))
    for boundary in boundaries:
        found.append(_one_side_avoids(boundary, values))
    for condition in case.conditions:
        found += _condition(condition, values)
    return found


def _p_values(case: Case) -> list[Operation]:
    sides = [side for condition in case.conditions for side in condition.sides]
    parts = dict.fromkeys(part for side in sides for part in walk(side))
    return [part for part in parts if isinstance(part, Operation) and part.name in P_VALUES]


def _one_side_avoids(boundary: Boundary, values: Mapping[str | Operation, Any]) -> Any:
    """A value rounds only one way, so the figures below a boundary and those above it cannot both reach it."""
    value, below, above = boundary
    edge = z3.RealVal(value)
    none_below = z3.And([values[key] != edge for key in below])
    none_above = z3.And([values[key] != edge for key in above])
    return z3.Or([none_below, none_above])


def _condition(condition: Condition, values: Mapping[str | Operation, Any]) -> list[Any]:
    left = _term(condition.left, values)
    if condition.right is None:
        return [z3.IsInt(left)]
    right = _term(condition.right, values)
    if condition.relation == "whole":
        return [z3.IsInt(left), z3.And(left >= 0, left <= right)]
    return [RELATIONS[condition.relation](left, right)]


def solve(formulas: list[Any]) -> bool | None:
    solver = z3.Solver()
    solver.set(timeout=TIMEOUT_MS)
    solver.add(*formulas)
    answer = solver.check()
    return None if answer == z3.unknown else bool(answer == z3.sat)


def query(formulas: list[Any], statement: str, answer: bool | None) -> Query:
    return Query(purpose="arithmetic", asks=ASKS, statement=statement, script=script(formulas, STATUS[answer]))


def _within(value: Any, span: Span, bound: str = "") -> Iterator[Any]:
    if isinstance(span.low, Fraction):
        yield value > z3.RealVal(span.low) if bound == ">" else value >= z3.RealVal(span.low)
    if isinstance(span.high, Fraction):
        yield value < z3.RealVal(span.high) if bound == "<" else value <= z3.RealVal(span.high)


def _term(term: Term, values: Mapping[str | Operation, Any]) -> Any:
    if isinstance(term, Leaf):
        return values[term.key]
    if term.name in P_VALUES:
        return values[term]
    parts = [_term(operand, values) for operand in term.operands]
    match term.name:
        case "mean":
            return z3.Sum(parts) / len(parts)
        case "abs":
            return z3.Abs(parts[0])
        case "**":
            return z3.Product([parts[0]] * parts[1].as_long())
    return reduce(FOLDS[term.name], parts)
