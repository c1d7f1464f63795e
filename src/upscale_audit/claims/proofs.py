"""Z3 proofs and Hypothesis properties that record themselves as findings, with the terms that the solver was given."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import z3
from hypothesis import HealthCheck, given, seed, settings
from hypothesis.strategies import SearchStrategy

from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.results import Proof, Query
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.solver.infix import Infix
from upscale_audit.claims.solver.queries import ASKED
from upscale_audit.claims.solver.smtlib import script
from upscale_audit.claims.solver.soundness import kinds_of_value, restates, undefined
from upscale_audit.claims.solver.terms import Term, named

__all__ = ["EXAMPLES", "QUICK", "for_every", "named", "prove", "prove_iff", "solve", "witness"]

TIMEOUT_MS = 60_000
QUESTIONS = {
    "premises": "Can the premises be met? A proof needs sat.",
    "undefined": "Do the premises allow a division by zero, or an undefined power? A proof needs unsat.",
    "left-true": "Can the left side be true? A proof needs sat.",
    "left-false": "Can the left side be false? A proof needs sat.",
    "counterexample": "Can the premises hold while the goal does not? A proof needs unsat.",
    "witness": "Can these conditions be met?",
}


def prove(check: Check, statement: str, *, given: Sequence[Term], then: Term, by_definition: bool = False) -> bool:
    """Record whether `then` follows from `given`. Premises that nothing meets, or that allow x/0, are an error."""
    __tracebackhide__ = True
    *premises, goal = _formulas([*given, then])
    _require_sound_premises(statement, premises, goal)
    return _decide(check, statement, premises, goal, by_definition)


def prove_iff(
    check: Check, statement: str, *, given: Sequence[Term], left: Term, right: Term, by_definition: bool = False
) -> bool:
    """Record whether `left` and `right` are equivalent. It is an error if `left` is always true or always false."""
    __tracebackhide__ = True
    *premises, left, right = _formulas([*given, left, right])
    goal = left == right
    _require_sound_premises(statement, premises, goal)
    for purpose, side in (("left-true", left), ("left-false", z3.Not(left))):
        if _ask(purpose, statement, [*premises, side]) is None:
            raise AssertionError(f"one direction is vacuous in: {statement}")
    return _decide(check, statement, premises, goal, by_definition)


def witness(check: Check, statement: str, *, such_that: Sequence[Term]) -> bool:
    """Record whether some values meet all the conditions, and which."""
    __tracebackhide__ = True
    conditions = _formulas(such_that)
    model = _ask("witness", statement, _where_defined(conditions))
    goal = z3.And(conditions)
    infix = Infix([goal])
    kinds = kinds_of_value(conditions)
    if model is None:
        finding = check.finding(False, f"Z3 proved that no values satisfy: {statement}.")
        extent = f"all {kinds}"
    else:
        finding = check.finding(True, f"Z3 found that {statement}: {infix.values(model)}.")
        extent = f"one witness among the {kinds}"
    finding.proof = Proof(
        ranges_over=extent if kinds else "fixed values only",
        definitions=infix.definitions,
        premises=[],
        goal=f"some values meet {infix.show(goal)}",
    )
    return model is not None


def solve(*conditions: Term) -> Term:
    """Return a model of the conditions that needs no x/0, or None if there is none."""
    __tracebackhide__ = True
    return _ask("witness", "", _where_defined(_formulas(conditions)))


def _formulas(conditions: Sequence[Term]) -> list[Term]:
    """Convert conditions to Z3 formulas, accepting Python's booleans and lists as Z3's solver does."""
    return [z3.And(each) if isinstance(each, list | tuple) else z3.BoolSort().cast(each) for each in conditions]


def _where_defined(conditions: list[Term]) -> list[Term]:
    no_value = undefined(conditions)
    return conditions if no_value is None else [*conditions, z3.Not(no_value)]


def _require_sound_premises(statement: str, premises: list[Term], goal: Term) -> None:
    __tracebackhide__ = True
    if _ask("premises", statement, premises) is None:
        raise AssertionError(f"nothing meets the premises of: {statement}")
    no_value = undefined([*premises, goal])
    if no_value is not None and (model := _ask("undefined", statement, [*premises, no_value])) is not None:
        values = Infix([no_value]).values(model)
        raise AssertionError(
            f"a term divides by zero, or is an undefined power, at {values}; add a premise to exclude that: {statement}"
        )


def _decide(check: Check, statement: str, premises: list[Term], goal: Term, by_definition: bool) -> bool:
    __tracebackhide__ = True
    counterexample = _ask("counterexample", statement, [*premises, z3.Not(goal)])
    proved = counterexample is None
    infix = Infix([*premises, goal])
    if proved:
        finding = check.finding(True, f"Z3 proved, from premises that can be met, that {statement}.")
    else:
        finding = check.finding(False, f"Z3 found a counterexample to “{statement}”: {infix.values(counterexample)}.")
    finding.proof = Proof(
        ranges_over=_extent(premises, goal),
        definitions=infix.definitions,
        premises=list(dict.fromkeys(map(infix.show, premises))),
        goal=infix.show(goal),
        by_definition=proved and (by_definition or restates(premises, goal)),
    )
    return proved


def _extent(premises: list[Term], goal: Term) -> str:
    if not (kinds := kinds_of_value([*premises, goal])):
        return "fixed values only"
    return f"the {kinds} that meet the premises" if premises else f"all {kinds}"


def _ask(purpose: str, statement: str, conditions: list[Term]) -> Term:
    """Run one query, and return a model or None. Every query goes through here, and `unknown` is an error."""
    __tracebackhide__ = True
    solver = z3.Solver()
    solver.set(timeout=TIMEOUT_MS, random_seed=SETTINGS.get().seed)
    solver.add(*conditions)
    answer = solver.check()
    if (asked := ASKED.get()) is not None:
        query = Query(purpose=purpose, asks=QUESTIONS[purpose], statement=statement)
        try:
            query.script = script(conditions, str(answer))
        except InputError as error:  # Asking for the files must not change a verdict.
            query.problem = str(error)
        asked.append(query)
    if answer == z3.unknown:
        raise AssertionError(f"Z3 answered unknown ({solver.reason_unknown()}), which proves nothing")
    return solver.model() if answer == z3.sat else None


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
