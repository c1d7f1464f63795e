"""A case as Z3's formulas. They decide what intervals cannot, such as a figure that occurs twice."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from upscale_audit.claims.rules.arithmetic.terms import P_VALUES, Boundary, Case, Leaf, Operation, Term, interval, walk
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
    found: list[Any] = []
    values: dict[str | Operation, Any] = {}
    for key, leaf in {leaf.key: leaf for leaf in case.leaves()}.items():
        if spans[key].low == spans[key].high:
            values[key] = z3.RealVal(spans[key].low)
        else:
            values[key] = z3.Real(key)
            found += _within(values[key], spans[key], leaf.figure.bound)
    for part in (part for condition in case.conditions for side in condition.sides for part in walk(side)):
        if isinstance(part, Operation) and part.name in P_VALUES and part not in values:
            values[part] = z3.Real(f"{part.name} {len(values)}")  # A solver knows no distribution, only its range.
            found += _within(values[part], interval(part, spans))
    for value, below, above in boundaries:
        clear = [z3.And([values[key] != z3.RealVal(value) for key in side]) for side in (below, above)]
        found.append(z3.Or(clear))
    for condition in case.conditions:
        left, *right = (_term(side, values) for side in condition.sides)
        if condition.relation == "whole":
            found += [z3.IsInt(left), *(z3.And(left >= 0, left <= most) for most in right)]
        else:
            found.append(RELATIONS[condition.relation](left, *right))
    return found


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
