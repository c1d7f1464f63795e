"""Detects proofs that show nothing: those with an undefined term, or a goal that only repeats its premises."""

from collections.abc import Hashable, Iterator, Sequence

import z3

from upscale_audit.claims.solver.terms import Term, bound_variables, is_unknown, operator, subterms, whole_exponent

SORTS = {z3.Z3_REAL_SORT: "reals", z3.Z3_INT_SORT: "integers", z3.Z3_BOOL_SORT: "truth values"}
FLOATS = {(5, 11): "float16", (8, 24): "float32", (11, 53): "float64"}  # by the bits of exponent and significand
DIVISIONS = (z3.Z3_OP_DIV, z3.Z3_OP_IDIV, z3.Z3_OP_MOD, z3.Z3_OP_REM)


def kinds_of_value(terms: Sequence[Term]) -> str:
    """Describe the variables' sorts, as in "integers and reals". Empty if there are no variables."""
    kinds = {_kind(term) for term, _ in subterms(terms) if is_unknown(term)}
    return " and ".join(sorted(kinds))


def undefined(terms: Sequence[Term]) -> Term | None:
    """Return the condition under which a term needs x/0, 0⁰ or a negative number's root, or None if none can.

    Z3 gives these an arbitrary value, with which it proves x/y = x/y at y = 0 and refutes y/y = 1.
    """
    conditions: dict[int, Term | None] = {}
    for term, children in subterms(terms):
        cases = [_own_condition(term)]
        for position, child in enumerate(children):
            if conditions[child] is not None:
                cases.append(_where_needed(term, position, conditions[child]))
        conditions[term.get_id()] = _any(cases)
    return _any([conditions[term.get_id()] for term in terms])


def _kind(unknown: Term) -> str:
    sort = unknown.sort()
    if unknown.num_args():
        return "functions"
    if z3.is_fp(unknown) and (name := FLOATS.get((sort.ebits(), sort.sbits()))):
        return f"{name} values"
    if z3.is_bv(unknown):
        return f"{sort.size()}-bit words"
    return SORTS.get(sort.kind(), f"values of {sort}")


def _own_condition(term: Term) -> Term | None:
    if operator(term) in DIVISIONS:
        condition = term.arg(1) == 0
    elif operator(term) == z3.Z3_OP_POWER and not whole_exponent(term):
        base, exponent = term.children()
        fractional = z3.Not(z3.IsInt(exponent)) if z3.is_real(exponent) else False
        condition = z3.Or(z3.And(base == 0, exponent <= 0), z3.And(base < 0, fractional))
    else:
        return None
    return None if z3.is_false(z3.simplify(condition)) else condition


def _where_needed(term: Term, position: int, condition: Term) -> Term:
    """Restrict `condition` to the cases in which this operand is evaluated, with short-circuiting as in Python."""
    if z3.is_quantifier(term):
        return z3.Exists(bound_variables(term), condition)
    before = term.children()[:position]
    match operator(term), position:
        case (z3.Z3_OP_AND | z3.Z3_OP_IMPLIES, _) | (z3.Z3_OP_ITE, 1) if before:
            return z3.And(*before, condition)
        case z3.Z3_OP_OR, _ if before:
            return z3.And(*map(z3.Not, before), condition)
        case z3.Z3_OP_ITE, 2:
            return z3.And(z3.Not(before[0]), condition)
    return condition


def _any(cases: list[Term | None]) -> Term | None:
    distinct = list({case.get_id(): case for case in cases if case is not None}.values())
    if len(distinct) > 1:
        return z3.Or(distinct)
    return distinct[0] if distinct else None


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
    """Gives the same number to terms that differ only in the order or direction of their operands."""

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
