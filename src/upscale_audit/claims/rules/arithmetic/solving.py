"""Z3 decides what intervals cannot: a figure that occurs twice must have the same value both times."""

import operator
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import z3

from upscale_audit.claims.rules.arithmetic.terms import Case, Leaf, Term
from upscale_audit.claims.rules.figures import Span

TIMEOUT_MS = 5000
RELATIONS = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FOLDS = {
    **dict.fromkeys(("+", "sum"), operator.add),
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": lambda a, b: z3.If(a <= b, a, b),
    "max": lambda a, b: z3.If(a >= b, a, b),
}


def solve(case: Case, spans: Mapping[str, Span]) -> bool | None:
    solver = z3.Solver()
    solver.set(timeout=TIMEOUT_MS)
    values = {}
    for key, leaf in {leaf.key: leaf for leaf in case.leaves()}.items():
        low, high = spans[key].low, spans[key].high
        value = values[key] = z3.RealVal(low) if low == high else z3.Real(key)
        if isinstance(low, Fraction):
            solver.add(value > z3.RealVal(low) if leaf.figure.bound == ">" else value >= z3.RealVal(low))
        if isinstance(high, Fraction):
            solver.add(value < z3.RealVal(high) if leaf.figure.bound == "<" else value <= z3.RealVal(high))
    for condition in case.conditions:
        left, *right = (_term(side, values) for side in condition.sides)
        if condition.relation == "whole":
            solver.add(z3.IsInt(left), *(z3.And(left >= 0, left <= most) for most in right))
        else:
            solver.add(RELATIONS[condition.relation](left, *right))
    answer = solver.check()
    return None if answer == z3.unknown else bool(answer == z3.sat)


def _term(term: Term, values: Mapping[str, Any]) -> Any:
    if isinstance(term, Leaf):
        return values[term.key]
    parts = [_term(operand, values) for operand in term.operands]
    match term.name:
        case "mean":
            return z3.Sum(parts) / len(parts)
        case "abs":
            return z3.Abs(parts[0])
        case "**":
            return z3.Product([parts[0]] * parts[1].as_long())
    return reduce(FOLDS[term.name], parts)
