"""The hooks that read a test's `claim` marker, run its check, and attach the result to pytest's report."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import pytest

from upscale_audit.base.console import plain
from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import RecordError, Records
from upscale_audit.claims.rules.judging import judge, judge_subjects
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.verdicts import EARNS, EVIDENCE, WEAKEST_FIRST, Evidence, Outcome
from upscale_audit.claims.solver.queries import gathering

TEST_ID = pytest.StashKey[str]()  # as collected, since xdist may add its group to a node id
USAGE = 'claim(id, evidence, expect=None), such as claim("paper.sum", "figures", expect="holds")'


@dataclass(frozen=True)
class Marker:
    id: str
    evidence: Evidence
    expect: Outcome | None = None


def read_marker(item: pytest.Item, ledger: Ledger) -> Marker | None:
    marks = list(item.iter_markers("claim"))
    if not marks:
        return None
    try:
        (marker,) = (Marker(*mark.args, **mark.kwargs) for mark in marks)
    except (TypeError, ValueError):
        raise InputError(f"{item.nodeid}: takes one marker, {USAGE}") from None
    if marker.id not in ledger.claims:
        raise InputError(f"{item.nodeid}: the ledger has no claim {marker.id!r}.{ledger.suggest(str(marker.id))}")
    if marker.evidence not in EVIDENCE:
        raise InputError(f"{item.nodeid}: the evidence {marker.evidence!r} is not one of {', '.join(EVIDENCE)}")
    needs_no_data = marker.evidence in ("proof", "figures")
    if marker.expect not in WEAKEST_FIRST and (needs_no_data or marker.expect is not None):
        raise InputError(f'{item.nodeid}: must state expect="holds" or expect="fails"')
    if item.get_closest_marker("xfail"):
        raise InputError(f'{item.nodeid}: a check cannot be xfail; use expect="fails" and pin the counterexample')
    return marker


CHECK = pytest.StashKey[Check]()
MARKER = pytest.StashKey[Marker]()
LAST_ATTEMPT = pytest.StashKey[CheckResult]()
BAD_INPUT = 2
DRAW_SEED = "claims draw seed"


class Disagreement(AssertionError):
    """The authors' file or the ledger's arithmetic disagrees: a verdict that also fails the run until it is pinned."""


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        pytest.exit(plain(error), BAD_INPUT)


class Runner:
    def __init__(self, ledger: Ledger, records: Records) -> None:
        self._ledger, self._records = ledger, records

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Give xdist's workers one seed, so that they draw the same units."""
        node.workerinput[DRAW_SEED] = self._records.seed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            marker = read_marker(item, self._ledger)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if marker is None:
            return (yield)
        result = CheckResult(test=item.stash.get(TEST_ID, item.nodeid), claim=marker.id, evidence=marker.evidence)
        item.stash[MARKER], item.stash[CHECK] = marker, Check(self._ledger, result, self._records)
        with _gathering_queries(item):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if CHECK not in item.stash:
            return (yield)
        with _gathering_queries(item):
            yield
        result = item.stash[CHECK].result
        if result.outcome == "not run":
            _conclude(item.stash[MARKER], result)
        elif result.outcome == "skipped":  # A subtest was skipped, so the check is incomplete.
            pytest.skip(result.reason)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Runs after each phase, and after each subtest."""
        report = yield
        if CHECK not in item.stash:
            return report
        result = item.stash[CHECK].result
        _note_interruption(result, call, report)
        if call.excinfo and call.excinfo.errisinstance(InputError):
            # Leaving from an xdist worker would look like a crash, so the main process does it.
            report.__dict__["claim_bad_input"] = str(call.excinfo.value)
        if call.when == "teardown":
            result = item.stash[LAST_ATTEMPT] = result.after(item.stash.get(LAST_ATTEMPT, None))
            facts = {"claim": result.claim, "evidence": result.evidence, "outcome": result.outcome}
            report.user_properties += [*facts.items(), ("check_verdict", result.verdict or "none")]
            queries = [query.model_dump() for query in result.queries]
            report.__dict__["claim_check"] = result.model_dump() | {"queries": queries}
        return report


def _gathering_queries(item: pytest.Item) -> AbstractContextManager[None]:
    return gathering(item.stash[CHECK].result.queries if item.config.getoption("claims_smt") else None)


def _note_interruption(result: CheckResult, call: pytest.CallInfo[None], report: pytest.TestReport) -> None:
    """Record a crash or a skip. An error is final, and a check that has found a failure cannot skip."""
    if result.outcome == "error" or (call.excinfo and call.excinfo.errisinstance(Disagreement)):
        return
    found_failure = any(finding.counts and finding.outcome == "fails" for finding in result.findings)
    if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception) and not found_failure:
        result.outcome, result.reason = "skipped", str(call.excinfo.value)
    elif call.excinfo and call.excinfo.errisinstance(RecordError):
        result.outcome, result.reason = "error", str(call.excinfo.value)
    elif call.excinfo:
        result.outcome, result.reason = "error", "\n".join(call.excinfo.exconly().splitlines()[:3])
    elif report.failed:  # Another plugin, such as one for soft asserts, failed it.
        result.outcome, result.reason = "error", report.longreprtext.partition("\n")[0]


def _conclude(marker: Marker, result: CheckResult) -> None:
    __tracebackhide__ = True
    if marker.evidence == "guard" and not any(finding.counts for finding in result.findings):
        result.outcome = "holds"  # Its own asserts are its check.
        return
    judgement = judge(result)
    result.outcome, result.reason = judgement.outcome, judgement.reason
    result.subjects = judge_subjects(result)
    result.waits_for = result.waits_for or judgement.waits_for
    if not result.partial:  # A partial check can neither confirm nor break an expected outcome. Any gate fails it.
        _require_expected_outcome(marker, result)


def _require_expected_outcome(marker: Marker, result: CheckResult) -> None:
    __tracebackhide__ = True
    deciding = [finding.text for finding in result.findings if finding.counts and finding.outcome == result.outcome]
    because = result.reason or "; ".join(deciding)
    expected = marker.expect if marker.evidence in EARNS else "holds"
    if expected and result.outcome != expected:
        raise AssertionError(f"expected the outcome {expected!r}, but got {result.outcome!r}: {because}")
    if result.verdict != "refuted":
        return
    if marker.evidence == "original" and not expected:
        raise Disagreement(f'the supplied file contradicts the paper (expect="fails" accepts that): {because}')
    if marker.evidence != "original" and result.refutation is None:
        raise AssertionError("a refutation must explain itself with check.refute(...)")
