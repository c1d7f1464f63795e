"""Visits the parts of a term. Z3 stores equal terms once, so `get_id()` tells them apart."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import z3

Term: TypeAlias = Any  # Z3 ships no types.


def operator(term: Term) -> int | None:
    """One of Z3's `Z3_OP_*` numbers, or None for a quantifier."""
    return int(term.decl().kind()) if z3.is_app(term) else None


def bound_variables(quantifier: Term) -> list[Term]:
    return [z3.Const(quantifier.var_name(i), quantifier.var_sort(i)) for i in range(quantifier.num_vars())]


def children(term: Term) -> list[Term]:
    if not z3.is_quantifier(term):
        return list(term.children())
    # Z3 numbers bound variables from the last.
    variables = bound_variables(term)
    return [z3.substitute_vars(term.body(), *reversed(variables)), *variables]


def subterms(terms: Iterable[Term]) -> Iterator[tuple[Term, list[int]]]:
    """Each part once, after its children, with their ids. No recursion, since a long sum is a deep term."""
    seen: dict[int, Term] = {}  # Holding a term keeps Z3 from giving its id to another.
    stack: list[tuple[Term, list[Term] | None]] = [(term, None) for term in reversed(list(terms))]
    while stack:
        term, parts = stack.pop()
        if parts is not None:
            yield term, [part.get_id() for part in parts]
        elif term.get_id() not in seen:
            seen[term.get_id()] = term
            parts = children(term)
            stack.append((term, parts))
            stack.extend((part, None) for part in reversed(parts))


def is_unknown(term: Term) -> bool:
    """A variable, or a call of a function that the solver may choose."""
    return bool(z3.is_app_of(term, z3.Z3_OP_UNINTERPRETED))


def whole_exponent(power: Term) -> int | None:
    """The exponent if it is 1, 2, 3, ...: only then is the power a plain product."""
    exponent = power.arg(1)
    if z3.is_rational_value(exponent) and exponent.denominator_as_long() == 1:
        exponent = exponent.numerator()
    if z3.is_int_value(exponent) and exponent.as_long() > 0:
        return int(exponent.as_long())
    return None
