"""The audit as terminal text and as Markdown."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from upscale_audit.claims.results import Audit, CheckResult, ClaimResult
from upscale_audit.claims.verdicts import VERDICTS

EXPLAINED = ("error", "refuted", "differs")
EVIDENCE_NAMES = {
    "proof": "Proof",
    "original": "The authors' files",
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


def explain(claim: ClaimResult, width: int, *, every_check: bool) -> Iterator[str]:
    """The statement and its checks; without `every_check`, only those that gave the verdict."""
    yield from _wrap(claim.statement, 2, width)
    yield from _wrap(f"({claim.source}, {claim.section})", 2, width)
    for check in claim.checks:
        if every_check or check.verdict == claim.verdict:
            yield from _check(check, width)


def verdict_rows(claims: Sequence[ClaimResult], width: int) -> Iterator[tuple[ClaimResult, str]]:
    """Each claim with the rest of its line. Many are untested for one reason, so reasons are footnotes."""
    reasons = untested_reasons(claims)
    id_width = max(len(claim.id) for claim in claims)
    room = width - id_width - 16
    for claim in claims:
        if claim.verdict == "untested":
            about = f"see [{reasons.index(claim.why_untested) + 1}]"
        else:
            about = textwrap.shorten(claim.statement, room, placeholder=" ...") if room > 30 else ""
        yield claim, f"{claim.id:<{id_width}}  {about}".rstrip()


def untested_reasons(claims: Sequence[ClaimResult]) -> list[str]:
    return list(dict.fromkeys(claim.why_untested for claim in claims if claim.verdict == "untested"))


def markdown(audit: Audit) -> str:
    lines = [MARKDOWN_MARK, "## Verdicts", "", tally(audit.claims) + ".", ""]
    if audit.partial:
        lines += ["**Partial run:** some checks were left out.", ""]
    if audit.problems:
        lines += ["**The run failed:**", "", *(f"- {_escape(problem)}" for problem in audit.problems), ""]
    for conclusion in audit.conclusions:
        lines += [f"### {_escape(conclusion.source)}", ""]
        if conclusion.statement:
            lines += [f"{_escape(conclusion.statement)} **This conclusion: {conclusion.status}.**", ""]
        lines += ["| Claim | Verdict | Statement |", "|---|---|---|"]
        for claim in audit.claims:
            if claim.source == conclusion.source:
                verdict = f"**{claim.verdict}**" if claim.verdict in EXPLAINED else claim.verdict
                repairs = [f" *Repaired:* {_escape(c.refutation.repaired)}" for c in claim.checks if c.refutation]
                lines.append(f"| `{claim.id}` | {verdict} | {_escape(claim.statement)}{''.join(repairs)} |")
        lines.append("")
    return "\n".join(lines)


def _check(check: CheckResult, width: int) -> Iterator[str]:
    yield f"  {EVIDENCE_NAMES[check.evidence]}: {check.verdict or check.outcome}"
    if check.reason:
        yield from _wrap(check.reason, 4, width)
    reading = None
    for finding in check.findings:
        if finding.reading and finding.reading != reading:
            yield from _wrap(f"Reading: {(reading := finding.reading)}", 4, width)
        mark = f"[{finding.outcome}]" if finding.counts else f"(beside: {finding.outcome})"
        yield from _wrap(f"{mark} {finding.text}", 6 if finding.reading else 4, width)
    if refutation := check.refutation:
        for name in ("counterexample", "assuming", "repaired", "conclusion"):
            yield from _wrap(f"{name.capitalize()}: {getattr(refutation, name)}", 4, width)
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
