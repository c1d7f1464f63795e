"""Whether some values within the roundings meet a case's conditions."""

import math
from collections.abc import Mapping

from upscale_audit.claims.rules.arithmetic.terms import Case, Condition, interval
from upscale_audit.claims.rules.figures import Span


class Undecided(Exception):
    """With the reason."""


def spans_of(case: Case, *, either_is_exact: bool) -> dict[str, Span]:
    """A figure that is rounded in one place of the expression is so in all."""
    in_order = sorted(case.leaves(), key=lambda leaf: ("either", "exact", "rounded").index(leaf.kind))
    return {leaf.key: leaf.span(either_is_exact=either_is_exact) for leaf in in_order}


def satisfiable(case: Case, spans: Mapping[str, Span]) -> bool:
    try:
        if not all(_may_hold(condition, spans) for condition in case.conditions):
            return False
    except ZeroDivisionError:
        raise Undecided("a divisor may be zero") from None
    varying = [leaf for leaf in case.leaves() if spans[leaf.key].low != spans[leaf.key].high]
    repeats = len({leaf.key for leaf in varying}) < len(varying)
    if not repeats and not any(leaf.figure.bound for leaf in varying):
        return True  # Then every value in the intervals can be reached, their ends included.
    from upscale_audit.claims.rules.arithmetic.solving import solve  # Z3 takes a while to load.

    answer = solve(case, spans)
    if answer is None:
        raise Undecided("the solver ran out of time")
    return answer


def _may_hold(condition: Condition, spans: Mapping[str, Span]) -> bool:
    left = interval(condition.left, spans)
    if condition.right is None:
        return _holds_a_whole_number(left)
    right = interval(condition.right, spans)
    if condition.relation == "whole":
        return _holds_a_whole_number(Span(max(left.low, 0), min(left.high, right.high)))
    return {
        "==": left.meets(right),
        "<": left.low < right.high,
        "<=": left.low <= right.high,
        ">": left.high > right.low,
        ">=": left.high >= right.low,
    }[condition.relation]


def _holds_a_whole_number(span: Span) -> bool:
    return span.low == -math.inf or math.ceil(span.low) <= span.high
