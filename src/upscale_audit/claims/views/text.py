"""The audit as terminal text and as Markdown."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.results import (
    Audit,
    CellResult,
    CheckResult,
    ClaimResult,
    Departure,
    Finding,
    JudgedCell,
    Proof,
    SubjectOutcome,
    TableResult,
)
from upscale_audit.claims.rules.verdicts import VERDICTS
from upscale_audit.claims.views.summary import summaries

VERDICT_WIDTH = 14
MIN_STATEMENT_WIDTH = 24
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
SUBJECT_WORDS = {"holds": "holds", "fails": "fails", "inconclusive": "undecided", "unmeasured": "not measured"}
SUBJECTS_WEAKEST_FIRST = ("fails", "unmeasured", "inconclusive", "holds")
MARKDOWN_MARK = "<!-- upscale-audit summary -->"
CELL_MARKS: dict[CellResult, str] = {
    "error": "E",
    "refuted": "X",
    "conflicting": "x",
    "differs": "D",
    "proved": "P",
    "reproduced": "R",
    "replicated": "r",
    "inconclusive": "?",
    "consistent": "c",
    "unchecked": " ",
}
CONFLICT = "Conflicting figures cannot all be right, though most of them may be."
MAX_LISTED = 20


def tally(claims: Sequence[ClaimResult]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    kinds = {verdict: f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]}
    if trivial := sum(claim.by_definition for claim in claims):
        kinds["proved"] += f" ({trivial} true by definition)"
    if drafts := sum(claim.is_bare_draft for claim in claims):
        kinds["untested"] += f" ({counted(drafts, 'draft')})"
    return f"{counted(len(claims), 'claim')}: {', '.join(kinds.values())}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def waiting(claims: Sequence[ClaimResult]) -> list[tuple[str, list[ClaimResult]]]:
    """The open claims by what they wait for, the commonest first."""
    groups = defaultdict(list)
    for claim in claims:
        if claim.waits_for:
            groups[claim.waits_for].append(claim)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def waiting_heading(claims: Sequence[ClaimResult]) -> str:
    count = sum(bool(claim.waits_for) for claim in claims)
    return f"{counted(count, 'open claim')} wait{'s' * (count == 1)} for:"


def from_record(claim: ClaimResult) -> str:
    """Say if the verdict comes from a record. Its checks may each have used a different number of units."""
    checks = [check for check in claim.deciding or claim.checks if check.recorded]
    sizes = sorted({check.recorded.units for check in checks if check.recorded})
    if not sizes:
        return ""
    deciding = [finding for check in checks for finding in check.findings if finding.counts]
    largest_sample = max((finding.units or 0 for finding in deciding), default=0)
    if 0 < largest_sample < sizes[0]:
        return f"from {largest_sample:,} of a record's {sizes[-1]:,} units"
    fewest = f"{sizes[0]:,} to " if len(sizes) > 1 else ""
    return f"from a record of {fewest}{counted(sizes[-1], 'unit')}"


def record_lines(audit: Audit) -> list[str]:
    """Describe each record and its spot check once, however many checks used it."""
    said: dict[str, list[str]] = defaultdict(list)
    uses = [use for claim in audit.claims for check in claim.checks for use in check.records]
    for use in uses:
        said[use.name] += use.sentences
    for use in uses:
        if use.spot_check:
            said[use.name].append(use.spot_check.text)
    lines = [" ".join(dict.fromkeys(filter(None, sentences))) for _, sentences in sorted(said.items())]
    return [line for line in lines if line]


def subject_results(claim: ClaimResult) -> list[tuple[str, dict[str, SubjectOutcome]]]:
    """Each subject's result, with a heading where it needs one. Different kinds of evidence are never merged."""
    merged: dict[str, dict[str, SubjectOutcome]] = defaultdict(dict)
    for check in claim.checks:
        for subject, outcome in check.subjects.items():
            results = merged[heading(check)]
            results[subject] = min(results.get(subject, outcome), outcome, key=SUBJECTS_WEAKEST_FIRST.index)
    # Under a verdict from other evidence, a bare "holds" would be taken for that evidence's result.
    bare = len(merged) == 1 and any(check.subjects for check in claim.deciding)
    return [("" if bare else title, results) for title, results in merged.items()]


def subject_lines(claim: ClaimResult) -> Iterator[str]:
    for title, results in subject_results(claim):
        each = "; ".join(f"{subject}: {SUBJECT_WORDS[outcome]}" for subject, outcome in results.items())
        yield f"{title}. {each}" if title else each


def flagged(claim: ClaimResult) -> str:
    """Return the statement, prefixed with a tag for anything that limits its verdict."""
    flags = ["[by definition]"] if claim.by_definition else []
    if claim.table:
        flags.append(f"[table: {cells_checked(claim.table)}]")
    if claim.qualifier:
        flags.append("[qualified]")
    return " ".join([*flags, claim.statement])


def was_measured(claim: ClaimResult) -> bool:
    return any(check.evidence in ("independent", "recomputed") and check.findings for check in claim.checks)


def heading(check: CheckResult) -> str:
    return "A stand-in, which gives no verdict" if check.stand_in else EVIDENCE_NAMES[check.evidence]


def caveats(check: CheckResult) -> Iterator[str]:
    if check.reason and all(check.reason != finding.text for finding in check.findings):
        yield check.reason
    if check.ranges_over:
        yield f"It ranges over {check.ranges_over}."
    if check.verdict == "consistent" and check.fitted:
        yield f"It holds, but is only consistent, since a free choice was fitted to it: {', '.join(check.fitted)}."
    if check.lacks_control:
        yield "It has no control, so a trivial rival might pass too."


def reading_name(check: CheckResult, finding: Finding) -> str | None:
    if not finding.reading:
        return None
    return f"{'Declared' if is_declared(check, finding) else 'Other'} reading: {finding.reading}"


def is_declared(check: CheckResult, finding: Finding) -> bool:
    return all(check.readings[question][0] == answer for question, answer in finding.readings.items())


def about_subject(subject: str | None, text: str) -> str:
    """Names the subject, unless the text begins with it."""
    if not subject or text.startswith(subject):
        return text
    return f"{subject}: {text}" if text else subject


def repeats_a_finding(check: CheckResult, text: str) -> bool:
    """Whether the text repeats a finding, as the counterexample of a ledger's expression does."""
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


def explain(claim: ClaimResult, width: int) -> Iterator[str]:
    """Yield the lines of a claim's statement, all of its checks, and the choices behind them."""
    yield from _statement(claim, width)
    for check in claim.checks:
        yield from _check(check, width)
    is_limited_by_cells = claim.table and claim.verdict == "inconclusive" and not claim.deciding
    lacks_evidence = claim.lacking and claim.verdict in ("consistent", "untested")
    if is_limited_by_cells or lacks_evidence or claim.by_definition:
        yield from wrap(claim.why, 2, width)
    if was_measured(claim):
        for name, history in claim.choices.items():
            yield from wrap(f"Free choice, {name}: {history}", 2, width)


def explain_briefly(claim: ClaimResult, width: int) -> Iterator[str]:
    """Yield the lines of a claim's statement, the findings that gave its verdict, and any repair.

    Notes stay, since they can limit the verdict: "This is measured on our rebuild."
    """
    yield from _statement(claim, width)
    for check in claim.deciding:
        declared = [finding for finding in check.findings if is_declared(check, finding)]
        deciding = [finding for finding in declared if finding.counts and finding.outcome == check.outcome]
        shortened = check.model_copy(update={"findings": deciding, "records": [], "tables": []})
        yield from _check(shortened, width)


def _statement(claim: ClaimResult, width: int) -> Iterator[str]:
    yield from wrap(claim.statement, 2, width)
    if claim.qualifier:
        yield from wrap(f"Our qualifier: {claim.qualifier}", 2, width)
    yield from wrap(f"({claim.source}, {claim.section})", 2, width)
    for line in subject_lines(claim):
        yield from wrap(line, 2, width)
    if claim.table:
        for line in table_lines(claim.table, width - 4):
            yield f"    {line}".rstrip()
        yield from wrap(table_legend(claim.table), 4, width)


def verdict_rows(claims: Sequence[ClaimResult], width: int) -> Iterator[tuple[ClaimResult, str]]:
    """Yield each claim with its row. Many are untested for one reason, so reasons are footnotes."""
    reasons = untested_reasons(claims)
    id_width = max(len(claim.id) for claim in claims)
    room = width - id_width - VERDICT_WIDTH - 2
    for claim in claims:
        record = f"[{from_record(claim)}] " if from_record(claim) else ""
        left = room - len(record)
        if claim.verdict == "untested":
            about = f"see [{reasons.index(claim.why) + 1}]"
        else:
            about = textwrap.shorten(flagged(claim), left, placeholder=" ...") if left > MIN_STATEMENT_WIDTH else ""
        below = [line for subjects in subject_lines(claim) for line in wrap(subjects, VERDICT_WIDTH + 2, width)]
        yield claim, "\n".join([f"{claim.id:<{id_width}}  {record}{about}".rstrip(), *below])


def untested_reasons(claims: Sequence[ClaimResult]) -> list[str]:
    return list(dict.fromkeys(claim.why for claim in claims if claim.verdict == "untested"))


def warnings(audit: Audit) -> Iterator[str]:
    """Yield a warning for each thing that this run did not check."""
    yield from audit.notices
    if left_out := sum(claim.partial for claim in audit.claims):
        yield f"Partial run: checks of {left_out} claims were left out, and those claims count as untested."
    for module in sorted({module for claim in audit.claims for module in claim.skipped_modules}):
        yield f"{module} was skipped whole, so the verdicts lack any checks that it holds."
    judged = [claim for claim in audit.claims if claim.verdict != "untested"]
    if unchecked := [name for claim in judged for name in _unchecked(claim)]:
        yield f"Printed figures left unchecked, since no check in this run read them: {', '.join(unchecked)}"


def _unchecked(claim: ClaimResult) -> list[str]:
    """List a claim's unchecked figures. A table's are only counted, since the table marks them."""
    cells = set(claim.table.unchecked if claim.table else ())
    named = [f"{claim.id}/{name}" for name in claim.unchecked if name not in cells]
    return [*named, f"{len(cells):,} in the table of {claim.id}"] if cells else named


def diff_lines(differences: Sequence[Departure]) -> Iterator[str]:
    for subject, changes in groupby(differences, lambda change: change.subject):
        yield f"@ {subject}"
        for change in changes:
            for sign, value in (("-", change.old), ("+", change.new)):
                if value is not None:
                    yield f"{sign}   " + " ".join(f"{change.fact}: {value}".split())


def markdown(audit: Audit) -> str:
    lines = [MARKDOWN_MARK, "## Verdicts", "", tally(audit.claims) + ".", ""]
    if groups := waiting(audit.claims):
        each = "; ".join(f"{_escape(what)} ({len(claims)})" for what, claims in groups)
        lines += [f"{waiting_heading(audit.claims)} {each}.", ""]
    for line in [*warnings(audit), *record_lines(audit)]:
        lines += [_escape(line), ""]
    for paper in audit.coverage:
        lines.append(f"Against the paper, {_escape(coverage_tally(paper))}.")
        lines += [*(f"- {_escape(line)}" for line in coverage_remarks(paper, every_one=False)), ""]
    if audit.problems:
        lines += ["**The run failed:**", "", *(f"- {_escape(problem)}" for problem in audit.problems), ""]
    if audit.differences:
        # Each line starts with a sign, so none of them can close the fence.
        lines += ["Against the baseline:", "", "```diff", *diff_lines(audit.differences), "```", ""]
    for summary in summaries(audit):
        conclusion = summary.publication
        lines += [f"### {_escape(conclusion.source)}", ""]
        if conclusion.statement:
            lines += [f"{_escape(conclusion.statement)} **{summary.sentence}**", ""]
            for detail in summary.details:
                lines += [_escape(detail), ""]
        lines += ["| Claim | Verdict | Statement |", "|---|---|---|"]
        lines += [*map(_markdown_row, summary.claims), ""]
    return "\n".join(lines)


def _markdown_row(claim: ClaimResult) -> str:
    verdict = f"**{claim.verdict}**" if claim.verdict in EXPLAINED else claim.verdict
    if record := from_record(claim):
        verdict += f", {record}"
    remarks = [f" *Our qualifier:* {_escape(claim.qualifier)}"] if claim.qualifier else []
    remarks += [f" *Each:* {_escape(line)}." for line in subject_lines(claim)]
    repairs = [check.refutation.repaired for check in claim.checks if check.refutation]
    remarks += [f" *Repaired:* {_escape(repair)}" for repair in repairs if repair]
    return f"| `{claim.id}` | {verdict} | {_escape(flagged(claim))}{''.join(remarks)} |"


def _check(check: CheckResult, width: int) -> Iterator[str]:
    yield f"  {heading(check)}: {check.verdict or check.outcome}"
    for caveat in [*(use.text for use in check.records), *caveats(check)]:
        yield from wrap(caveat, 4, width)
    yield from _findings(check, width)
    if refutation := check.refutation:
        for name in ("counterexample", "assuming", "repaired", "conclusion"):
            if (said := getattr(refutation, name)) and not repeats_a_finding(check, said):
                yield from wrap(f"{name.capitalize()}: {said}", 4, width)
    for table in check.tables:
        yield from wrap(f"{table.title}:", 4, width)
        widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
        for row in table.rows:
            yield "      " + "  ".join(cell.ljust(size) for cell, size in zip(row, widths, strict=True)).rstrip()
    for note in check.notes:
        yield from wrap(note, 4, width)


def _findings(check: CheckResult, width: int) -> Iterator[str]:
    for reading, findings in groupby(check.findings, partial(reading_name, check)):
        indent = 6 if reading else 4
        if reading:
            yield from wrap(reading, 4, width)
        for finding in findings:
            mark = f"[{finding.outcome}]" if finding.counts else f"({role_name(finding)}: {finding.outcome})"
            yield from wrap(f"{mark} {about_subject(finding.subject, finding.text)}", indent, width)
            for label, terms in proof_lines(finding.proof) if finding.proof else ():
                yield from wrap(f"{label:<6}{terms}", indent + 4, width)


def wrap(text: str, indent: int, width: int) -> list[str]:
    lead = " " * indent
    return textwrap.wrap(
        text, width, initial_indent=lead, subsequent_indent=lead + "  ", break_on_hyphens=False, break_long_words=False
    )


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", " ".join(text.split()))


def cells_checked(table: TableResult) -> str:
    total = sum(table.tally.values())
    return f"{total - table.tally.get('unchecked', 0):,} of {total:,} checked"


def table_legend(table: TableResult) -> str:
    counts = ", ".join(f"[{CELL_MARKS[result]}] {count:,} {result}" for result, count in table.tally.items())
    return f"{counts}. {CONFLICT}" if "conflicting" in table.tally else f"{counts}."


def table_lines(table: TableResult, width: int) -> Iterator[str]:
    """Format a table. Columns that do not fit go in another block below."""
    labels = _padded([table.corner, *table.rows], "<")
    block = labels
    for index, column in enumerate(table.columns):
        cells = _padded([column, *(_marked(row[index]) for row in table.rows.values())], ">")
        if block is not labels and len(block[0]) + len(cells[0]) + 2 > width:
            yield from [*block, ""]
            block = labels
        block = [f"{line}  {cell}" for line, cell in zip(block, cells, strict=True)]
    yield from block


def _marked(cell: JudgedCell) -> str:
    marks = "±".join(CELL_MARKS[result] for result in (cell.result, cell.spread) if result)
    return f"{cell.text} [{marks}]" if marks else f"{cell.text}    "


def _padded(texts: list[str], side: str) -> list[str]:
    width = max(map(len, texts))
    return [f"{text:{side}{width}}" for text in texts]


def coverage_tally(coverage: Coverage) -> str:
    lists = {name: getattr(coverage, name) for name in ("claimed", "excused", "uncovered", "missing")}
    lists |= {"overruled": coverage.overruled} if coverage.overruled else {}
    return f"{coverage.name} ({coverage.file}): " + ", ".join(f"{len(one):,} {name}" for name, one in lists.items())


def coverage_remarks(coverage: Coverage, *, every_one: bool) -> Iterator[str]:
    overruled = [f"overruled {one}" for one in coverage.overruled]
    uncovered = [f"uncovered {found.text} in {found.where}: “{found.context}”" for found in coverage.uncovered]
    findings = [str(finding) for finding in coverage.findings]
    for lines in (findings, coverage.remarks, overruled, uncovered):
        listed = lines if every_one else lines[:MAX_LISTED]
        yield from listed
        if rest := len(lines) - len(listed):
            yield f"and {rest:,} more, which --claims-detail, the JSON and the page show"
