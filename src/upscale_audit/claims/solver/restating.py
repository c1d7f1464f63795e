"""Tells a goal that only repeats its premises. It compares shapes: a goal that needs any algebra is a real one."""

from collections.abc import Hashable, Iterator, Sequence

import z3

from upscale_audit.claims.solver.walk import Term, operator, subterms

MIRRORED = {z3.Z3_OP_GE: z3.Z3_OP_LE, z3.Z3_OP_GT: z3.Z3_OP_LT}
OPPOSITE = {
    z3.Z3_OP_LE: z3.Z3_OP_GT,
    z3.Z3_OP_LT: z3.Z3_OP_GE,
    z3.Z3_OP_GE: z3.Z3_OP_LT,
    z3.Z3_OP_GT: z3.Z3_OP_LE,
    z3.Z3_OP_EQ: z3.Z3_OP_DISTINCT,
    z3.Z3_OP_DISTINCT: z3.Z3_OP_EQ,
}
UNORDERED = (z3.Z3_OP_EQ, z3.Z3_OP_DISTINCT, z3.Z3_OP_AND, z3.Z3_OP_OR, z3.Z3_OP_ADD, z3.Z3_OP_MUL)
REFLEXIVE = (z3.Z3_OP_EQ, z3.Z3_OP_LE, z3.Z3_OP_GE)


def restates(premises: Sequence[Term], goal: Term) -> bool:
    shapes = _Shapes([*premises, goal])
    known = {shapes.of(part) for premise in premises for part in _conjuncts(premise)}
    return _repeats(goal, known, shapes)


class _Shapes:
    """One number for all the terms that differ only in the order or the direction of their operands."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._by_id: dict[int, int] = {}
        for term, children in subterms(terms):
            self._by_id[term.get_id()] = self._find(term, [self._by_id[child] for child in children])

    def of(self, term: Term) -> int:
        return self._by_id[term.get_id()]

    def _find(self, term: Term, parts: list[int]) -> int:
        kind = operator(term)
        if kind is None:
            return self._number(("quantifier", term.is_forall(), *parts))
        if kind == z3.Z3_OP_NOT:
            inner = term.arg(0)
            if z3.is_not(inner):
                return self.of(inner.arg(0))
            if operator(inner) in OPPOSITE and inner.num_args() == 2:
                return self._in_order(OPPOSITE[operator(inner)], [self.of(side) for side in inner.children()])
        if kind in OPPOSITE or kind in UNORDERED:
            return self._in_order(kind, parts)
        return self._number(("call", term.decl().get_id(), *parts))

    def _in_order(self, kind: int, parts: list[int]) -> int:
        if kind in MIRRORED:
            kind, parts = MIRRORED[kind], list(reversed(parts))
        if kind in UNORDERED:
            parts = sorted(parts)
        return self._number((kind, *parts))

    def _number(self, shape: Hashable) -> int:
        return self._numbers.setdefault(shape, len(self._numbers))


def _repeats(goal: Term, known: set[int], shapes: _Shapes) -> bool:
    def assuming(premise: Term, conclusion: Term) -> bool:
        return _repeats(conclusion, known | {shapes.of(part) for part in _conjuncts(premise)}, shapes)

    if z3.is_true(goal) or shapes.of(goal) in known:
        return True
    if z3.is_and(goal):
        return all(_repeats(part, known, shapes) for part in _conjuncts(goal))
    if z3.is_or(goal):
        return any(_repeats(part, known, shapes) for part in goal.children())
    if z3.is_implies(goal):
        return assuming(*goal.children())
    if operator(goal) not in REFLEXIVE:
        return False
    left, right = goal.children()
    if z3.is_bool(left):
        return assuming(left, right) and assuming(right, left)
    return shapes.of(left) == shapes.of(right)


def _conjuncts(term: Term) -> Iterator[Term]:
    stack = [term]
    while stack:
        part = stack.pop()
        if z3.is_and(part):
            stack += part.children()
        else:
            yield part
