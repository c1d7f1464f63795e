"""The hooks that select claims, gather their checks, and end the run with verdicts."""

import shutil
from collections.abc import Generator
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from upscale_audit.claims import text
from upscale_audit.claims.audit import assemble
from upscale_audit.claims.gate import gate_failures, read_baseline
from upscale_audit.claims.ledger import Ledger
from upscale_audit.claims.markers import Census, count_items, count_whole_suite
from upscale_audit.claims.outputs import Outputs
from upscale_audit.claims.results import Audit, CheckResult
from upscale_audit.claims.verdicts import Verdict
from upscale_audit.console import plain
from upscale_audit.errors import InputError

COLOURS = {"error": "red", "refuted": "red", "differs": "yellow"}
COLOURS |= dict.fromkeys(("proved", "reproduced", "replicated"), "green")
HIDE_TESTS = ("lf", "ignore", "ignore_glob", "numprocesses")  # With these, this process does not collect everything.


class Recorder:
    def __init__(self, config: pytest.Config, ledger: Ledger, ledger_folder: Path) -> None:
        self._config, self._ledger, self._ledger_folder = config, ledger, ledger_folder
        self._patterns: list[str] = config.getoption("claim")
        self._selected = ledger.select(self._patterns)
        self._fail_on = config.getoption("fail_on")
        self._baseline = read_baseline(path) if (path := config.getoption("baseline")) else None
        self._outputs = Outputs.checked(config)
        folders = config.getini("claims_tests") or [config.rootpath / name for name in config.getini("testpaths")]
        self._folders = [Path(folder).resolve() for folder in folders or [config.rootpath]]
        self._census = Census()
        self._ran: dict[str, CheckResult] = {}
        self._collection_failed = False
        self._audit: Audit | None = None

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """With --claim, other tests are not even imported."""
        path = collection_path.resolve()
        related = any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in self._folders)
        return True if self._patterns and not related else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._collection_failed |= report.failed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        self._census = count_items(items, self._ledger)
        if self._patterns:
            wanted = {check.test for check in self._census.checks if check.claim in self._selected}
            self._config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in wanted])
            items[:] = [item for item in items if item.nodeid in wanted]
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := getattr(report, "claim_check", None):
            self._ran[report.nodeid] = CheckResult.model_validate(result)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config = self._config
        if (path := config.getoption("claims_census")) and not self._collection_failed:
            self._census.save(path)
        asked = self._patterns or self._fail_on or self._baseline is not None or self._outputs.any
        if hasattr(config, "workerinput") or config.getoption("collectonly"):
            return
        if not (self._ran or asked or self._saw_everything()):
            return
        self._audit = audit = self._assemble()
        audit.problems += gate_failures(audit, self._fail_on, self._selected_baseline())
        audit.problems += self._outputs.write(audit)
        red = audit.problems or any(claim.verdict == "error" for claim in audit.claims)
        if red and session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._audit:
            self._show(self._audit, terminalreporter)

    def _saw_everything(self) -> bool:
        config = self._config
        given = [(config.invocation_params.dir / arg).resolve() for arg in config.args]
        covered = all(any(folder.is_relative_to(path) for path in given) for folder in self._folders)
        return covered and not any(config.getoption(name, None) for name in HIDE_TESTS)

    def _assemble(self) -> Audit:
        census, uncounted = self._census, self._collection_failed
        if not uncounted and not self._saw_everything():
            try:
                census = count_whole_suite(self._config, self._folders, self._ledger_folder)
            except InputError as error:
                census, uncounted = Census(census.checks, [str(error)]), True
        audit = assemble(
            self._ledger,
            self._selected,
            ({check.test: check for check in census.checks} | self._ran).values(),
            command=self._config.getini("claims_command"),
            packages=self._config.getini("claims_packages"),
            uncounted=uncounted,
        )
        audit.problems += census.problems + ([] if uncounted else census.gaps(self._ledger))
        return audit

    def _selected_baseline(self) -> dict[str, Verdict] | None:
        if self._baseline is None or not self._patterns:
            return self._baseline
        return {name: v for name, v in self._baseline.items() if any(fnmatchcase(name, p) for p in self._patterns)}

    def _show(self, audit: Audit, terminal: pytest.TerminalReporter) -> None:
        width = min(shutil.get_terminal_size((120, 24)).columns, 140)
        shown = [claim for claim in audit.claims if claim.was_looked_at]
        every_check = self._config.getoption("claims_detail") or self._patterns not in ([], ["*"])
        for claim in shown:
            if every_check or claim.verdict in text.EXPLAINED:
                terminal.write_line("")
                terminal.write_line(f"{claim.id}: {claim.verdict}", bold=True, **_colour(claim.verdict))
                for line in text.explain(claim, width, every_check=every_check):
                    terminal.write_line(plain(line))
        terminal.write_line("")
        terminal.write_sep("=", "verdicts")
        for claim, rest in text.verdict_rows(shown, width) if shown else ():
            terminal.write(f"{claim.verdict:<14}", **_colour(claim.verdict))
            terminal.write(plain(rest) + "\n")
        for number, reason in enumerate(text.untested_reasons(shown), 1):
            terminal.write_line(plain(f"[{number}] {reason}"))
        terminal.write_line(text.tally(shown) if shown else "No claim was checked.", bold=True)
        if left_out := sum(claim.partial for claim in audit.claims):
            terminal.write_line(f"Partial run: checks of {left_out} claims were left out.", yellow=True)
        for problem in audit.problems:
            terminal.write_line(plain(f"FAILED {problem}"), red=True)


def _colour(verdict: Verdict) -> dict[str, bool]:
    return {COLOURS[verdict]: True} if verdict in COLOURS else {}
