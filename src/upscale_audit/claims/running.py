"""The hooks that run one check and attach its result to pytest's report, where xdist can carry it."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager

import pytest

from upscale_audit.claims.check import Check
from upscale_audit.claims.judging import judge
from upscale_audit.claims.ledger import Ledger
from upscale_audit.claims.markers import Marker, read_marker
from upscale_audit.claims.queries import gathering
from upscale_audit.claims.results import CheckResult
from upscale_audit.claims.verdicts import EARNS
from upscale_audit.console import plain
from upscale_audit.errors import InputError

CHECK = pytest.StashKey[Check]()
MARKER = pytest.StashKey[Marker]()
BAD_INPUT = 2


class Disagreement(AssertionError):
    """The authors' own file contradicts the print: a verdict, and also a red run."""


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        pytest.exit(plain(error), BAD_INPUT)


class Runner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            marker = read_marker(item, self._ledger)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if marker is None:
            return (yield)
        result = CheckResult(test=item.nodeid, claim=marker.id, evidence=marker.evidence)
        item.stash[MARKER], item.stash[CHECK] = marker, Check(self._ledger, result)
        with exit_on_bad_input(), _gathering_queries(item):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if CHECK not in item.stash:
            return (yield)
        with exit_on_bad_input(), _gathering_queries(item):
            yield
        _conclude(item.stash[MARKER], item.stash[CHECK].result)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if CHECK not in item.stash:
            return report
        result = item.stash[CHECK].result
        # A check that has already found a failure cannot take it back by skipping.
        failed_first = any(finding.counts and finding.outcome == "fails" for finding in result.findings)
        if call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception) and not failed_first:
            result.outcome, result.reason = "skipped", str(call.excinfo.value)
        elif call.excinfo and not call.excinfo.errisinstance(Disagreement):
            result.outcome, result.reason = "error", "\n".join(call.excinfo.exconly().splitlines()[:3])
        if call.when == "teardown":
            facts = {"claim": result.claim, "evidence": result.evidence, "outcome": result.outcome}
            report.user_properties += [*facts.items(), ("check_verdict", result.verdict or "none")]
            queries = [query.model_dump() for query in result.queries]
            report.__dict__["claim_check"] = result.model_dump() | {"queries": queries}
        return report


def _gathering_queries(item: pytest.Item) -> AbstractContextManager[None]:
    return gathering(item.stash[CHECK].result.queries if item.config.getoption("claims_smt") else None)


def _conclude(marker: Marker, result: CheckResult) -> None:
    __tracebackhide__ = True
    if marker.evidence not in EARNS and not any(
        finding.counts for finding in result.findings
    ):  # A guard's own asserts are its check.
        result.outcome = "holds"
        return
    judgement = judge(result)
    result.outcome, result.reason = judgement.outcome, judgement.reason
    deciding = "; ".join(f.text for f in result.findings if f.counts and f.outcome == result.outcome)
    deciding = judgement.reason or deciding
    expected = marker.expect if marker.evidence in EARNS else "holds"
    if expected and result.outcome != expected:
        raise AssertionError(f"expected the outcome {expected!r}, but got {result.outcome!r}: {deciding}")
    if result.outcome == "fails" and marker.evidence == "original":
        raise Disagreement(f"the supplied file disagrees with the print: {deciding}")
    if result.verdict == "refuted" and result.refutation is None:
        raise AssertionError("a refutation must explain itself with check.refute(...)")
