"""The hooks that gather the checks' results, and apply the gates at the end of the run. Main process only."""

from collections.abc import Generator, Iterator

import pytest

from upscale_audit.base.console import plain
from upscale_audit.claims.gating.gate import Gate, paper_failures
from upscale_audit.claims.hooks.collecting import CheckInventory, Collector
from upscale_audit.claims.hooks.outputs import AUDIT, GREEN, Outputs
from upscale_audit.claims.hooks.running import BAD_INPUT
from upscale_audit.claims.hooks.terminal import show
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.results import Audit, CheckResult
from upscale_audit.claims.rules.sources import PaperSource, paper_sources


class Recorder:
    def __init__(self, config: pytest.Config, ledger: Ledger, collector: Collector) -> None:
        self._config = config
        self._ledger = ledger
        self._collector = collector
        self._gate = Gate.checked(
            config.getoption("fail_on"),
            collector.patterns,
            config.getoption("baseline"),
            update=config.getoption("baseline_update"),
            own=config.getini("claims_own"),
        )
        self._outputs = Outputs.checked(config)
        self._sources = paper_sources(ledger, config.getoption("claims_source"), collector.selected)
        self._coverage = list(_compare_with_papers(self._sources))
        self._asks_for_spot_check = bool((config.getoption("spot_check") or "").strip("0"))
        self._ran: dict[str, CheckResult] = {}
        self._crashes: dict[str, str] = {}
        self._abandoned = False  # by Ctrl-C or bad input, after which earlier outputs stay as they are

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if message := getattr(report, "claim_bad_input", None):
            self._abandoned = True
            pytest.exit(plain(message), BAD_INPUT)
        if found := getattr(report, "claim_check", None):
            result = CheckResult.model_validate(found)
            self._ran[result.test] = result.after(self._ran.get(result.test))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:  # pytest stops its own runs with a subclass.
            self._abandoned = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        self._crashes[crashitem] = "Its xdist worker crashed."

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        if self._abandoned or not self._wanted():
            return (yield)
        inventory = self._collector.inventory()
        audit = self._config.stash[AUDIT] = self._assemble(inventory)
        self._gate.apply(audit, inventory.pins, Privacy(self._config.rootpath))
        if not self._config.getoption("collectonly"):  # Do not replace earlier outputs with an empty audit.
            audit.problems += self._outputs.write(audit)
        yield  # The status is set last, since syrupy would put back pytest's 5 for "no tests".
        if audit.has_failed and session.exitstatus in GREEN:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.exitstatus in GREEN and all(claim.draft and not claim.checks for claim in audit.claims):
            session.exitstatus = pytest.ExitCode.OK  # A draft is meant to have no tests yet.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if audit := self._config.stash.get(AUDIT, None):
            is_verbose = self._config.getoption("claims_detail") or self._config.get_verbosity() > 0
            is_selection = self._collector.patterns not in ([], ["*"])
            show(audit, terminalreporter, every_check=is_verbose or is_selection)

    def _wanted(self) -> bool:
        """Whether this run should end with verdicts."""
        if self._config.getoption("showfixtures") or self._config.getoption("show_fixtures_per_test"):
            return False  # These are kinds of --help, and pytest ignores their status.
        if self._gate.asked or self._asks_for_spot_check:
            return True
        if self._config.getoption("collectonly"):
            return False
        if self._config.getoption("claims_source"):
            return True
        return bool(self._ran or self._collector.patterns or self._outputs.any or self._collector.saw_everything)

    def _assemble(self, inventory: CheckInventory) -> Audit:
        checks = {check.test: check for check in inventory.checks} | self._ran
        for test in self._crashes.keys() & checks.keys():
            checks[test].outcome, checks[test].reason = "error", self._crashes[test]
        audit = assemble(
            self._ledger,
            self._collector.selected,
            checks.values(),
            command=self._config.getini("claims_command"),
            packages=self._config.getini("claims_packages"),
            uncounted=not inventory.complete,
            skipped_modules=inventory.skipped_modules,
        )
        audit.problems += inventory.problems + inventory.gaps(self._ledger)
        if self._asks_for_spot_check and not any(check.recorded for check in checks.values()):
            audit.problems.append("--spot-check: no record passed one, so nothing was confirmed.")
        audit.coverage = self._coverage
        for coverage in self._coverage:
            audit.problems += paper_failures(coverage, list(checks.values()), inventory.pins)
        audit.notices += self._absent_papers()
        return audit

    def _absent_papers(self) -> Iterator[str]:
        """Yield a notice for each audit that `init` drafted, or that is the user's own, and that has no paper."""
        for source in self._sources:
            publication = source.publication
            expects_paper = self._gate.own or any(claim.is_drafted for claim in publication.claim)
            if expects_paper and source.paper is None:
                yield (
                    f"{source.ledger_file.name} names no paper, so only the ledger was checked. "
                    f"Pass --claims-source={publication.name}=FILE, or set `file` under the ledger's [source]."
                )


def _compare_with_papers(sources: list[PaperSource]) -> Iterator[Coverage]:
    for source in sources:
        if source.paper:
            # Imported late, so that a run with no paper does not load the readers.
            from upscale_audit.papers.audit.coverage.cover import cover
            from upscale_audit.papers.reading.read import read_paper

            yield cover(source.publication, read_paper(source.paper), source.paper.name)
