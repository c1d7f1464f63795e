"""Hypothesis properties that record themselves as findings."""

from collections.abc import Callable
from typing import TypeVar

from hypothesis import HealthCheck, given, seed, settings
from hypothesis.strategies import SearchStrategy

from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.settings import SETTINGS

Example = TypeVar("Example")

EXAMPLES = 200
QUICK = settings(max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])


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
