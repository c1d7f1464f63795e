"""The hooks that gather the checks' results, and end the run with verdicts. They run in the main process only."""

from collections.abc import Generator
from pathlib import Path

import pytest

from upscale_audit.base.console import plain
from upscale_audit.claims.coverage.sources import cover_papers
from upscale_audit.claims.gating.gate import Gate
from upscale_audit.claims.hooks.collecting import Collector
from upscale_audit.claims.hooks.outputs import Outputs
from upscale_audit.claims.hooks.running import BAD_INPUT
from upscale_audit.claims.hooks.terminal import show
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import Audit, CheckResult

GREEN = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Recorder:
    def __init__(self, config: pytest.Config, ledger: Ledger, collector: Collector, ledger_folder: Path) -> None:
        self._config, self._ledger, self._collector = config, ledger, collector
        self._gate = Gate.checked(
            config.getoption("fail_on"),
            collector.patterns,
            config.getoption("baseline"),
            update=config.getoption("baseline_update"),
            own=config.getini("claims_own"),
        )
        self._outputs = Outputs.checked(config)
        self._coverage = cover_papers(ledger, ledger_folder, config.getoption("claims_source"), collector.selected)
        self._ran: dict[str, CheckResult] = {}
        self._crashes: dict[str, str] = {}
        self._abandoned = False  # by Ctrl-C or bad input, after which earlier outputs stay as they are
        self._audit: Audit | None = None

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
        self._audit = audit = self._assemble()
        self._gate.apply(audit, Privacy(self._config.rootpath))
        if not self._config.getoption("collectonly"):  # An earlier run's files are worth more than an empty audit.
            audit.problems += self._outputs.write(audit)
        yield  # The status is set last, since syrupy would put back pytest's 5 for "no tests".
        red = audit.problems or any(claim.verdict == "error" for claim in audit.claims)
        if red and session.exitstatus in GREEN:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.exitstatus in GREEN and all(claim.draft and not claim.checks for claim in audit.claims):
            session.exitstatus = pytest.ExitCode.OK  # A draft is meant to have no tests yet.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._audit:
            every_check = self._config.getoption("claims_detail") or self._collector.patterns not in ([], ["*"])
            show(self._audit, terminalreporter, every_check=every_check)

    def _wanted(self) -> bool:
        if self._config.getoption("showfixtures") or self._config.getoption("show_fixtures_per_test"):
            return False  # These are kinds of --help, and pytest ignores their status.
        if self._gate.asked or self._config.getoption("spot_check"):
            return True
        if self._config.getoption("collectonly"):
            return False
        if self._config.getoption("claims_source"):
            return True
        return bool(self._ran or self._collector.patterns or self._outputs.any or self._collector.saw_everything)

    def _assemble(self) -> Audit:
        census = self._collector.census()
        checks = {check.test: check for check in census.checks} | self._ran
        for test in self._crashes.keys() & checks.keys():
            checks[test].outcome, checks[test].reason = "error", self._crashes[test]
        audit = assemble(
            self._ledger,
            self._collector.selected,
            checks.values(),
            command=self._config.getini("claims_command"),
            packages=self._config.getini("claims_packages"),
            uncounted=not census.complete,
            skipped_modules=census.skipped_modules,
        )
        audit.problems += census.problems + census.gaps(self._ledger)
        if self._config.getoption("spot_check") and not any(check.recorded for check in checks.values()):
            audit.problems.append("--spot-check: no record passed one, so nothing was confirmed.")
        audit.coverage = self._coverage
        audit.problems += [missing.message for coverage in self._coverage for missing in coverage.missing]
        return audit
