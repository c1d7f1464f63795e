"""The audit as terminal text and as Markdown."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from upscale_audit.claims.rules.results import Audit, CheckResult, ClaimResult, Difference, Finding, Proof
from upscale_audit.claims.rules.verdicts import VERDICTS
from upscale_audit.claims.views import coverage, tables
from upscale_audit.claims.views.summary import summaries

EXPLAINED = ("error", "refuted", "differs")
EVIDENCE_NAMES = {
    "proof": "Proof",
    "original": "The authors' files",
    "recomputed": "Recomputed on the public data",
    "independent": "Independent data",
    "figures": "Printed figures",
    "property": "Property test",
    "guard": "Guard",
}
MARKDOWN_MARK = "<!-- upscale-audit summary -->"


def tally(claims: Sequence[ClaimResult]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    kinds = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    return f"{len(claims)} claim{'s' * (len(claims) != 1)}: {kinds}"


def flagged(claim: ClaimResult) -> str:
    """The statement, after a word on whatever limits its verdict."""
    flags = ["[by definition]"] if claim.by_definition else []
    if claim.table:
        flags.append(f"[table: {tables.checked(claim.table)}]")
    if claim.qualifier:
        flags.append("[qualified]")
    return " ".join([*flags, claim.statement])


def was_measured(claim: ClaimResult) -> bool:
    return any(check.evidence in ("independent", "recomputed") and check.findings for check in claim.checks)


def heading(check: CheckResult) -> str:
    return "A stand-in, which earns no verdict" if check.stand_in else EVIDENCE_NAMES[check.evidence]


def caveats(check: CheckResult) -> Iterator[str]:
    if check.reason and all(check.reason != finding.text for finding in check.findings):
        yield check.reason
    if check.ranges_over:
        yield f"It ranges over {check.ranges_over}."
    if check.verdict == "consistent" and check.fitted:
        yield f"It holds, but earns no more, since a free choice was fitted to it: {', '.join(check.fitted)}."
    if check.lacks_control:
        yield "It has no control, so a trivial rival might pass too."


def reading_name(check: CheckResult, finding: Finding) -> str | None:
    if not finding.reading:
        return None
    declared = all(check.readings[question][0] == answer for question, answer in finding.readings.items())
    return f"{'Declared' if declared else 'Other'} reading: {finding.reading}"


def repeats_a_finding(check: CheckResult, text: str) -> bool:
    """As the counterexample of a ledger's expression does."""
    return any(text.startswith(finding.text) for finding in check.findings if finding.figures)


def role_name(finding: Finding) -> str:
    return f"control, {finding.control}" if finding.control else finding.role


def proof_lines(proof: Proof) -> Iterator[tuple[str, str]]:
    yield "over", proof.ranges_over
    for definition in proof.definitions:
        yield "with", definition
    yield "given", ",  ".join(proof.premises) or "nothing"
    yield "goal", proof.goal
    if proof.by_definition:
        yield "note", "This only restates a definition or its own premises."


def explain(claim: ClaimResult, width: int, *, every_check: bool) -> Iterator[str]:
    """The statement and its checks; without `every_check`, only those that gave the verdict."""
    yield from _wrap(claim.statement, 2, width)
    if claim.qualifier:
        yield from _wrap(f"Our qualifier: {claim.qualifier}", 2, width)
    yield from _wrap(f"({claim.source}, {claim.section})", 2, width)
    if claim.table:
        yield from (f"    {line}".rstrip() for line in tables.lines(claim.table, width - 4))
        yield from _wrap(tables.legend(claim.table), 4, width)
    for check in claim.checks:
        if every_check or check.verdict == claim.verdict:
            yield from _check(check, width)
    capped = claim.table and claim.verdict == "inconclusive" and not claim.deciding
    if capped or claim.by_definition or (claim.lacking and claim.verdict in ("consistent", "untested")):
        yield from _wrap(claim.why, 2, width)
    if was_measured(claim):
        for name, history in claim.choices.items():
            yield from _wrap(f"Free choice, {name}: {history}", 2, width)


def verdict_rows(claims: Sequence[ClaimResult], width: int) -> Iterator[tuple[ClaimResult, str]]:
    """Each claim with the rest of its line. Many are untested for one reason, so reasons are footnotes."""
    reasons = untested_reasons(claims)
    id_width = max(len(claim.id) for claim in claims)
    room = width - id_width - 16
    for claim in claims:
        if claim.verdict == "untested":
            about = f"see [{reasons.index(claim.why) + 1}]"
        else:
            about = textwrap.shorten(flagged(claim), room, placeholder=" ...") if room > 30 else ""
        yield claim, f"{claim.id:<{id_width}}  {about}".rstrip()


def untested_reasons(claims: Sequence[ClaimResult]) -> list[str]:
    return list(dict.fromkeys(claim.why for claim in claims if claim.verdict == "untested"))


def warnings(audit: Audit) -> Iterator[str]:
    """What this run did not look at."""
    if left_out := sum(claim.partial for claim in audit.claims):
        yield f"Partial run: checks of {left_out} claims were left out, and those claims count as untested."
    for module in sorted({module for claim in audit.claims for module in claim.skipped_modules}):
        yield f"{module} was skipped whole, so the verdicts lack any checks that it holds."
    judged = [claim for claim in audit.claims if claim.verdict != "untested"]
    if unchecked := [name for claim in judged for name in _unchecked(claim)]:
        yield f"Printed figures left unchecked, since no check in this run read them: {', '.join(unchecked)}"


def _unchecked(claim: ClaimResult) -> list[str]:
    """A table's are counted, since it shows them itself."""
    cells = set(claim.table.unchecked if claim.table else ())
    named = [f"{claim.id}/{name}" for name in claim.unchecked if name not in cells]
    return [*named, f"{len(cells):,} in the table of {claim.id}"] if cells else named


def diff_lines(differences: Sequence[Difference]) -> Iterator[str]:
    for subject, changes in groupby(differences, lambda change: change.subject):
        yield f"@ {subject}"
        for change in changes:
            for sign, value in (("-", change.old), ("+", change.new)):
                if value is not None:
                    yield f"{sign}   " + " ".join(f"{change.fact}: {value}".split())


def markdown(audit: Audit) -> str:
    lines = [MARKDOWN_MARK, "## Verdicts", "", tally(audit.claims) + ".", ""]
    for warning in warnings(audit):
        lines += [_escape(warning), ""]
    for paper in audit.coverage:
        lines.append(f"Against the paper, {_escape(coverage.tally(paper))}.")
        lines += [*(f"- {_escape(line)}" for line in coverage.uncovered(paper, every_one=False)), ""]
    if audit.problems:
        lines += ["**The run failed:**", "", *(f"- {_escape(problem)}" for problem in audit.problems), ""]
    if audit.differences:
        # Each line starts with a sign, so none of them can close the fence.
        lines += ["Against the baseline:", "", "```diff", *diff_lines(audit.differences), "```", ""]
    for summary in summaries(audit):
        conclusion = summary.publication
        lines += [f"### {_escape(conclusion.source)}", ""]
        if conclusion.statement:
            lines += [f"{_escape(conclusion.statement)} **{summary.status}**", ""]
        lines += ["| Claim | Verdict | Statement |", "|---|---|---|"]
        for claim in summary.claims:
            verdict = f"**{claim.verdict}**" if claim.verdict in EXPLAINED else claim.verdict
            remarks = [f" *Our qualifier:* {_escape(claim.qualifier)}"] if claim.qualifier else []
            repairs = [check.refutation.repaired for check in claim.checks if check.refutation]
            remarks += [f" *Repaired:* {_escape(repair)}" for repair in repairs if repair]
            lines.append(f"| `{claim.id}` | {verdict} | {_escape(flagged(claim))}{''.join(remarks)} |")
        lines.append("")
    return "\n".join(lines)


def _check(check: CheckResult, width: int) -> Iterator[str]:
    yield f"  {heading(check)}: {check.verdict or check.outcome}"
    for caveat in caveats(check):
        yield from _wrap(caveat, 4, width)
    for reading, findings in groupby(check.findings, partial(reading_name, check)):
        indent = 6 if reading else 4
        if reading:
            yield from _wrap(reading, 4, width)
        for finding in findings:
            mark = f"[{finding.outcome}]" if finding.counts else f"({role_name(finding)}: {finding.outcome})"
            yield from _wrap(f"{mark} {finding.text}", indent, width)
            for label, terms in proof_lines(finding.proof) if finding.proof else ():
                yield from _wrap(f"{label:<6}{terms}", indent + 4, width)
    if refutation := check.refutation:
        for name in ("counterexample", "assuming", "repaired", "conclusion"):
            if (said := getattr(refutation, name)) and not repeats_a_finding(check, said):
                yield from _wrap(f"{name.capitalize()}: {said}", 4, width)
    for table in check.tables:
        yield from _wrap(f"{table.title}:", 4, width)
        widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
        for row in table.rows:
            yield "      " + "  ".join(cell.ljust(size) for cell, size in zip(row, widths, strict=True)).rstrip()
    for note in check.notes:
        yield from _wrap(note, 4, width)


def _wrap(text: str, indent: int, width: int) -> list[str]:
    lead = " " * indent
    return textwrap.wrap(
        text, width, initial_indent=lead, subsequent_indent=lead + "  ", break_on_hyphens=False, break_long_words=False
    )


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(text.split()))
