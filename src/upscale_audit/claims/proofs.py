"""Z3 proofs and Hypothesis properties that record themselves as findings."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import z3
from hypothesis import HealthCheck, given, seed, settings
from hypothesis.strategies import SearchStrategy

from upscale_audit.claims.check import Check
from upscale_audit.claims.results import Proof
from upscale_audit.claims.settings import SETTINGS

Example = TypeVar("Example")

TIMEOUT_MS = 60_000
EXAMPLES = 200
QUICK = settings(max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])


def solve(*conditions: Any) -> Any:
    """A model of the conditions, or None if there is none. `unknown` is an error, never an answer."""
    __tracebackhide__ = True
    solver = z3.Solver()
    solver.set(timeout=TIMEOUT_MS, random_seed=SETTINGS.get().seed)
    solver.add(*conditions)
    answer = solver.check()
    if answer == z3.unknown:
        raise AssertionError(f"Z3 answered unknown ({solver.reason_unknown()}), which proves nothing")
    return solver.model() if answer == z3.sat else None


def prove(check: Check, statement: str, *, given: Sequence[Any], then: Any, by_definition: bool = False) -> bool:
    """Record whether `then` follows from `given`. Premises that nothing can meet are an error."""
    __tracebackhide__ = True
    if solve(*given) is None:
        raise AssertionError(f"nothing meets the premises of: {statement}")
    if (counterexample := solve(*given, z3.Not(then))) is None:
        check.finding(True, f"Z3 proved, from premises that can be met, that {statement}.")
    else:
        check.finding(False, f"Z3 found a counterexample to: {statement}: {counterexample}")
    check.result.findings[-1].proof = Proof(
        ranges_over="the reals", premises=list(map(str, given)), goal=str(then), by_definition=by_definition
    )
    return counterexample is None


def prove_iff(check: Check, statement: str, *, given: Sequence[Any], left: Any, right: Any) -> None:
    """As `prove`, once it is shown that the left side can be true and can be false."""
    __tracebackhide__ = True
    if solve(*given, left) is None or solve(*given, z3.Not(left)) is None:
        raise AssertionError(f"one direction is vacuous in: {statement}")
    prove(check, statement, given=given, then=left == right)


def for_every(
    check: Check, statement: str, examples: SearchStrategy[Example]
) -> Callable[[Callable[[Example], None]], None]:
    """Decorate a function of one example to run it at once on seeded examples, and record how many."""

    def run(body: Callable[[Example], None]) -> None:
        __tracebackhide__ = True
        tried = 0

        @seed(SETTINGS.get().seed)
        @QUICK
        @given(examples)
        def each(example: Example) -> None:
            nonlocal tried
            body(example)
            tried += 1

        each()
        check.finding(True, f"Hypothesis tried {tried} examples on the shipped code: {statement}.")

    return run
