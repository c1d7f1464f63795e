"""The hooks that gather the checks' results, and end the run with verdicts in the terminal. Main process only."""

import shutil
from collections.abc import Generator, Iterator

import pytest

from upscale_audit.base.console import plain
from upscale_audit.claims.gating.gate import Gate, paper_failures
from upscale_audit.claims.hooks.collecting import CheckInventory, Collector
from upscale_audit.claims.hooks.outputs import Outputs
from upscale_audit.claims.hooks.running import BAD_INPUT
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.audit import assemble
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.results import Audit, CheckResult, ClaimResult
from upscale_audit.claims.rules.sources import PaperSource, paper_sources
from upscale_audit.claims.rules.verdicts import STANDING
from upscale_audit.claims.views import text
from upscale_audit.claims.views.summary import summaries

GREEN = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


class Recorder:
    def __init__(self, config: pytest.Config, ledger: Ledger, collector: Collector) -> None:
        self._config, self._ledger, self._collector = config, ledger, collector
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
        inventory = self._collector.inventory()
        self._audit = audit = self._assemble(inventory)
        self._gate.apply(audit, inventory.pins, Privacy(self._config.rootpath))
        if not self._config.getoption("collectonly"):  # An earlier run's files are worth more than an empty audit.
            audit.problems += self._outputs.write(audit)
        yield  # The status is set last, since syrupy would put back pytest's 5 for "no tests".
        if audit.has_failed and session.exitstatus in GREEN:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif session.exitstatus in GREEN and all(claim.draft and not claim.checks for claim in audit.claims):
            session.exitstatus = pytest.ExitCode.OK  # A draft is meant to have no tests yet.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._audit:
            every_check = self._config.getoption("claims_detail") or self._collector.patterns not in ([], ["*"])
            show(self._audit, terminalreporter, every_check=every_check)
            if self._audit.has_failed:
                _count_as_failed(terminalreporter)

    def _wanted(self) -> bool:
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
                    f"The paper of {publication.name} was not checked, only its ledger. "
                    f"Pass --claims-source={publication.name}=FILE, or set `file` under the ledger's [source]."
                )


def _compare_with_papers(sources: list[PaperSource]) -> Iterator[Coverage]:
    for source in sources:
        if source.paper:
            # Imported late, so that a run with no paper does not load the readers.
            from upscale_audit.papers.audit.coverage.cover import cover
            from upscale_audit.papers.reading.read import read_paper

            yield cover(source.publication, read_paper(source.paper), source.paper.name)


def _count_as_failed(terminal: pytest.TerminalReporter) -> None:
    """Make pytest's last line say "failed" when a gate fails, although every test passed."""
    if not terminal.stats.get("failed"):
        report = pytest.TestReport("gate", ("", None, "gate"), {}, "failed", "See the lines marked FAILED.", "call")
        terminal.stats["failed"] = [report]


WIDEST = 140
COLOURS = {
    **dict.fromkeys(("error", "refuted", "does not survive"), "red"),
    **dict.fromkeys(("differs", "in doubt"), "yellow"),
    **dict.fromkeys((*STANDING, "survives", "survives after repair"), "green"),
}
DIFF_COLOURS = {"-": "red", "+": "green"}


def show(audit: Audit, terminal: pytest.TerminalReporter, *, every_check: bool) -> None:
    width = min(shutil.get_terminal_size((120, 24)).columns, WIDEST)
    shown = [claim for claim in audit.claims if claim.was_looked_at]
    for claim in shown:
        if every_check or claim.verdict in text.EXPLAINED:
            terminal.write_line("")
            terminal.write_line(f"{claim.id}: {claim.verdict}", bold=True, **_colour(claim.verdict))
            for line in text.explain(claim, width, every_check=every_check):
                terminal.write_line(plain(line))
    terminal.write_line("")
    terminal.write_sep("=", "verdicts")
    _table(shown, terminal, width)
    for warning in text.warnings(audit):
        terminal.write_line(plain(warning), yellow=True)
    if records := text.record_lines(audit):
        terminal.write_sep("=", "records")
        for line in records:
            _write(terminal, line, width)
    if audit.coverage:
        terminal.write_sep("=", "the ledger against the paper")
    for paper in audit.coverage:
        terminal.write_line(plain(text.coverage_tally(paper)), bold=True)
        for line in text.coverage_remarks(paper, every_one=every_check):
            terminal.write_line(plain(f"  {line}"))
    if audit.differences:
        terminal.write_sep("=", "against the baseline")
        for line in text.diff_lines(audit.differences):
            terminal.write_line(plain(line), **{DIFF_COLOURS.get(line[0], "bold"): True})
    if audit.baseline_updated:
        terminal.write_line("The baseline is recorded.", bold=True)
    _conclusions(audit, shown, terminal, width)
    for problem in audit.problems:
        terminal.write_line(plain(f"FAILED {problem}"), red=True)


def _table(claims: list[ClaimResult], terminal: pytest.TerminalReporter, width: int) -> None:
    if not claims:
        terminal.write_line("No claim was checked.", bold=True)
        return
    for claim, rest in text.verdict_rows(claims, width):
        terminal.write(f"{claim.verdict:<{text.VERDICT_WIDTH}}", **_colour(claim.verdict))
        for line in rest.splitlines():
            # pytest escapes a whole string that the terminal cannot encode, so the line's end goes separately.
            terminal.write(plain(line))
            terminal.write("\n")
    for number, reason in enumerate(text.untested_reasons(claims), 1):
        terminal.write_line(plain(f"[{number}] {reason}"))
    terminal.write_line(text.tally(claims), bold=True)


def _conclusions(audit: Audit, shown: list[ClaimResult], terminal: pytest.TerminalReporter, width: int) -> None:
    concluding = [summary for summary in summaries(audit) if summary.publication.statement]
    waiting = text.waiting(shown)
    if not shown or not (concluding or waiting):
        return
    terminal.write_sep("=", "conclusions")
    for summary in concluding:
        _write(terminal, f"{summary.publication.source}: {summary.publication.statement}", width)
        _write(terminal, summary.sentence, width, indent=2, bold=True, **_colour(summary.status))
        for detail in summary.details:
            _write(terminal, detail, width, indent=2)
    if waiting:
        terminal.write_line(text.waiting_heading(shown), bold=True)
    for what, claims in waiting:
        _write(terminal, f"{len(claims):>4}  {what}", width)


def _write(terminal: pytest.TerminalReporter, line: str, width: int, indent: int = 0, **markup: bool) -> None:
    for part in text.wrap(line, indent, width):
        terminal.write_line(plain(part), **markup)


def _colour(result: str) -> dict[str, bool]:
    return {COLOURS[result]: True} if result in COLOURS else {}
