"""Visits and names the parts of Z3's terms. Z3 stores equal terms once, so `get_id()` tells them apart."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import z3

Term: TypeAlias = Any  # Z3 ships no types.


def operator(term: Term) -> int | None:
    """Return the term's `Z3_OP_*` number, or None for a quantifier."""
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
    """Yield each subterm once, after its children, with their ids. Not recursive, since a long sum is deep."""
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
    """Return whether the term is a variable, or a call of an uninterpreted function."""
    return bool(z3.is_app_of(term, z3.Z3_OP_UNINTERPRETED))


def whole_exponent(power: Term) -> int | None:
    """Return the exponent if it is 1, 2, 3, ...: only then is the power a plain product."""
    exponent = power.arg(1)
    if z3.is_rational_value(exponent) and exponent.denominator_as_long() == 1:
        exponent = exponent.numerator()
    if z3.is_int_value(exponent) and exponent.as_long() > 0:
        return int(exponent.as_long())
    return None


MAX_REPEATED_NODES = 40  # A part with more nodes that occurs twice is named, or the text could grow exponentially.

_NAMED: dict[int, tuple[str, Term]] = {}


def named(name: str, term: Term) -> Term:
    """Return `term`, marked so that a printed proof defines it once and shows it as `name`."""
    _NAMED[term.get_id()] = name, term
    return term


class Names:
    """Assigns unique names to variables and subterms, even if Z3 or the test gave two the same name."""

    def __init__(self, terms: Sequence[Term], spell: Callable[[str], str]) -> None:
        self.parts = list(subterms(terms))
        self.unknowns: dict[int, str] = {}  # by the id of the declaration
        self.defined: dict[int, str] = {}  # by the id of the term
        self._spell = spell
        self._taken: set[str] = set()
        for term, _ in self.parts:
            if is_unknown(term) and term.decl().get_id() not in self.unknowns:
                self.unknowns[term.decl().get_id()] = self._take(term.decl().name())
        # A definition stands outside every quantifier, where a bound variable has no meaning.
        if not any(z3.is_quantifier(term) for term, _ in self.parts):
            self._define()

    def of_unknown(self, term: Term) -> str:
        return self.unknowns[term.decl().get_id()]

    def _define(self) -> None:
        uses = Counter(child for _, children in self.parts for child in children)
        sizes: dict[int, int] = {}
        for term, children in self.parts:
            key = term.get_id()
            size = 1 + sum(sizes[child] for child in children)
            if children and key in _NAMED:
                self.defined[key] = self._take(_NAMED[key][0])
            elif uses[key] > 1 and size > MAX_REPEATED_NODES:
                self.defined[key] = self._take("part")
            sizes[key] = 1 if key in self.defined else size

    def _take(self, wanted: str) -> str:
        name, number = self._spell(wanted), 1
        while name in self._taken:
            number += 1
            name = self._spell(f"{wanted}_{number}")
        self._taken.add(name)
        return name
