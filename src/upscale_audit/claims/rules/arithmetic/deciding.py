"""Decides whether some values within the roundings meet a case's conditions."""

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from upscale_audit.claims.rules.arithmetic.terms import Boundary, Case, Condition, Undecided, interval
from upscale_audit.claims.rules.figures import Span
from upscale_audit.claims.solver.queries import ASKED


def spans_of(case: Case, factors: Mapping[str, Fraction], *, either_is_exact: bool) -> dict[str, Span]:
    """Return the interval of each figure, scaled by the factor for its printed unit."""
    spans = {}
    # Rounded occurrences come last and win: a figure that is rounded anywhere in the expression is so everywhere.
    for leaf in sorted(case.leaves(), key=lambda leaf: ("either", "exact", "rounded").index(leaf.exactness)):
        span = leaf.span(either_is_exact=either_is_exact)
        spans[leaf.key] = span * factors[leaf.figure.unit] if leaf.figure.unit in factors else span
    return spans


def satisfiable(case: Case, spans: Mapping[str, Span], statement: str) -> bool:
    """Decide a case by intervals, or else with Z3. Under --claims-smt, save its query in either event."""
    answer = _by_intervals(case, spans)
    asked = ASKED.get()
    if answer is None or asked is not None:
        from upscale_audit.claims.rules.arithmetic import solving  # Z3 takes a while to load.

        formulas = solving.formulas(case, spans, boundaries(spans))
        if answer is None:
            answer = solving.solve(formulas)
        if asked is not None:
            asked.append(solving.query(formulas, statement, answer))
    if answer is None:
        raise Undecided("the solver ran out of time")
    return answer


def may_hold(case: Case, spans: Mapping[str, Span]) -> bool:
    """Whether it can hold if each occurrence of a figure may take any value in its closed interval."""
    try:
        return all(_may_hold(condition, spans) for condition in case.conditions)
    except ZeroDivisionError:
        raise Undecided("a divisor may be zero") from None


def boundaries(spans: Mapping[str, Span]) -> list[Boundary]:
    """Return the values at which the intervals of equally precise figures touch."""
    below, above = defaultdict(list), defaultdict(list)
    for key, span in spans.items():
        if 0 < (width := span.high - span.low) < math.inf:
            below[span.high, width].append(key)
            above[span.low, width].append(key)
    return [(value, keys, above[value, width]) for (value, width), keys in below.items() if (value, width) in above]


def _by_intervals(case: Case, spans: Mapping[str, Span]) -> bool | None:
    if not may_hold(case, spans):
        return False
    varying = [leaf for leaf in case.leaves() if spans[leaf.key].low != spans[leaf.key].high]
    if any(leaf.figure.bound for leaf in varying):
        return None
    if len({leaf.key for leaf in varying}) == len(varying) and not boundaries(spans):
        return True  # Then every value in the intervals can be reached, their ends included.
    middles = {key: (span.low + span.high) / 2 for key, span in spans.items()}
    return may_hold(case, {key: Span(middle, middle) for key, middle in middles.items()}) or None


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
