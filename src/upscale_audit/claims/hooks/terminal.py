"""Prints an audit at the end of pytest's output."""

import shutil

import pytest

from upscale_audit.base.console import plain
from upscale_audit.claims.rules.results import Audit, ClaimResult
from upscale_audit.claims.rules.verdicts import STANDING
from upscale_audit.claims.views import text
from upscale_audit.claims.views.summary import summaries

WIDEST = 140
COLOURS = {
    **dict.fromkeys(("error", "refuted", "does not survive"), "red"),
    **dict.fromkeys(("differs", "in doubt"), "yellow"),
    **dict.fromkeys((*STANDING, "survives", "survives after repair"), "green"),
}
DIFF_COLOURS = {"-": "red", "+": "green"}


def show(audit: Audit, terminal: pytest.TerminalReporter, *, every_check: bool) -> None:
    """Print the verdicts, the conclusions and each reason for failing."""
    width = min(shutil.get_terminal_size((120, 24)).columns, WIDEST)
    shown = [claim for claim in audit.claims if claim.was_looked_at]
    explained = [claim for claim in shown if every_check or claim.verdict in text.EXPLAINED]
    for claim in explained:
        _explain(claim, terminal, width, every_check=every_check)
    if explained and not every_check:
        terminal.write_line("")
        terminal.write_line(plain(f"For all the evidence, add -v, or select a claim: {explained[0].command}"))
    terminal.write_line("")
    terminal.write_sep("=", "verdicts")
    _table(shown, terminal, width)
    for warning in text.warnings(audit):
        terminal.write_line(plain(warning), yellow=True)
    _records(audit, terminal, width)
    _papers(audit, terminal, every_remark=every_check)
    _baseline(audit, terminal)
    _conclusions(audit, shown, terminal, width)
    for problem in audit.problems:
        terminal.write_line(plain(f"FAILED {problem}"), red=True)
    if audit.has_failed:
        _count_as_failed(terminal)


def _explain(claim: ClaimResult, terminal: pytest.TerminalReporter, width: int, *, every_check: bool) -> None:
    terminal.write_line("")
    terminal.write_line(f"{claim.id}: {claim.verdict}", bold=True, **_colour(claim.verdict))
    explain = text.explain if every_check else text.explain_briefly
    for line in explain(claim, width):
        terminal.write_line(plain(line))


def _records(audit: Audit, terminal: pytest.TerminalReporter, width: int) -> None:
    lines = text.record_lines(audit)
    if lines:
        terminal.write_sep("=", "records")
    for line in lines:
        _write(terminal, line, width)


def _papers(audit: Audit, terminal: pytest.TerminalReporter, *, every_remark: bool) -> None:
    if audit.coverage:
        terminal.write_sep("=", "the ledger against the paper")
    for paper in audit.coverage:
        terminal.write_line(plain(text.coverage_tally(paper)), bold=True)
        for line in text.coverage_remarks(paper, every_one=every_remark):
            terminal.write_line(plain(f"  {line}"))


def _baseline(audit: Audit, terminal: pytest.TerminalReporter) -> None:
    if audit.differences:
        terminal.write_sep("=", "against the baseline")
    for line in text.diff_lines(audit.differences):
        style = DIFF_COLOURS.get(line[0], "bold")
        terminal.write_line(plain(line), **{style: True})
    if audit.baseline_updated:
        terminal.write_line("The baseline is recorded.", bold=True)


def _count_as_failed(terminal: pytest.TerminalReporter) -> None:
    """Make pytest's last line say "failed" when a gate fails, although every test passed."""
    if not terminal.stats.get("failed"):
        report = pytest.TestReport("gate", ("", None, "gate"), {}, "failed", "See the lines marked FAILED.", "call")
        terminal.stats["failed"] = [report]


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
