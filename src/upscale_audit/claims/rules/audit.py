"""Puts the checks that ran together into verdicts: of each table's cells, and of each claim."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import distributions

from upscale_audit.claims.rules.conclusions import conclusions
from upscale_audit.claims.rules.judging import judge_part
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import (
    Audit,
    CellResult,
    CheckResult,
    ClaimResult,
    Finding,
    JudgedCell,
    TableResult,
)
from upscale_audit.claims.rules.schema import SPREAD, Claim, ClaimKeys
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.rules.tables import cell_name
from upscale_audit.claims.rules.verdicts import EVIDENCE, STANDING, WEAKEST_FIRST, Verdict, check_verdict, claim_verdict


def assemble(
    ledger: Ledger,
    selected: Sequence[str],
    checks: Iterable[CheckResult],
    *,
    command: str,
    packages: Sequence[str],
    uncounted: bool,
    skipped_modules: Mapping[str, Sequence[str]] = {},
) -> Audit:
    """`checks` includes those that did not run. `uncounted` says that there may be more that we could not list."""
    ordered = sorted(checks, key=lambda check: (EVIDENCE.index(check.evidence), check.test))
    _use_final_checksums(ordered)
    read = {figure for check in ordered for figure in check.figures_read}
    by_claim = defaultdict(list)
    for check in ordered:
        by_claim[check.claim].append(check)
    claims = []
    for name in selected:
        skipped = sorted(module for module, named in skipped_modules.items() if name in named)
        claims.append(_claim_result(ledger, name, by_claim[name], read, command, skipped, uncounted=uncounted))
    return Audit(
        claims=claims,
        conclusions=conclusions(ledger, claims),
        partial=any(claim.partial for claim in claims),
        problems=[],
        environment={
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            "versions": versions(packages),
            "seed": SETTINGS.get().seed,
            "data": dict(sorted(pair for claim in claims for check in claim.checks for pair in check.inputs.items())),
        },
    )


def _claim_result(
    ledger: Ledger,
    name: str,
    checks: list[CheckResult],
    figures_read: set[str],
    command: str,
    skipped_modules: list[str],
    *,
    uncounted: bool,
) -> ClaimResult:
    entry = ledger.claims[name]
    partial = uncounted or any(check.outcome == "not run" for check in checks)
    table = _table_result(entry, checks, partial=partial)
    verdict = claim_verdict((check.verdict for check in checks), partial=partial)
    printed = [part for part in entry.parts if part.removesuffix(SPREAD) in entry.printed]
    unread = [part for part in printed if f"{name}/{part}" not in figures_read]
    options = sorted({option for check in checks for option in check.options})
    return ClaimResult(
        **entry.model_dump(include=set(ClaimKeys.model_fields)),
        verdict=_table_verdict(verdict, table),
        partial=partial,
        source=ledger.publications[name].source.title,
        table=table,
        unchecked=unread + (table.unchecked if table else []),
        skipped_modules=skipped_modules,
        choices={choice.name: choice.history for choice in ledger.choices_behind(name)},
        command=" ".join([command.replace("{id}", name), *options]),
        checks=checks,
    )


def _use_final_checksums(checks: Sequence[CheckResult]) -> None:
    """Name each record as it is at the end of the run, since a later check may have added to it."""
    uses = [(check, use) for check in checks for use in check.records if use.checksum]
    smallest_first = sorted((use for _, use in uses), key=lambda use: use.record_units)  # A record in use only grows.
    final = {use.name: use for use in smallest_first}
    for check, use in uses:
        use.checksum, use.record_units = final[use.name].checksum, final[use.name].record_units
        check.inputs[f"record {use.name}"] = use.checksum


def versions(packages: Sequence[str]) -> dict[str, str]:
    return {name: found.version for name in packages for found in distributions(name=name)}


def _table_result(claim: Claim, checks: Sequence[CheckResult], *, partial: bool) -> TableResult | None:
    """Judge each cell of the claim's table, if it has one."""
    table = claim.table
    if table is None:
        return None
    by_figure = [(check, _by_figure(check)) for check in checks]
    results = {}
    for name in claim.parts:
        key = f"{claim.id}/{name}"
        evidence = [(check, findings[key]) for check, findings in by_figure if key in findings]
        results[name] = _cell_result(key, evidence, partial=partial)

    rows: dict[str, list[JudgedCell]] = {}
    for label, texts in table.rows.items():
        rows[label] = []
        for column, text in zip(table.columns, texts, strict=True):
            name = cell_name(label, column)
            printed = table.figures.get(name, text)
            cell = JudgedCell(name=name, text=printed, result=results.get(name), spread=results.get(name + SPREAD))
            rows[label].append(cell)
    return TableResult(corner=table.corner, columns=table.columns, rows=rows)


def _cell_result(key: str, evidence: list[tuple[CheckResult, list[Finding]]], *, partial: bool) -> CellResult:
    """Judge a cell by each check's findings about it. Reading a cell without a finding does not check it."""
    verdicts = []
    fails_alone = False
    for check, findings in evidence:
        outcome = judge_part(check, findings) if check.outcome in WEAKEST_FIRST else check.outcome
        verdicts.append(check_verdict(check.evidence, outcome, fitted=bool(check.fitted), stand_in=check.stand_in))
        if outcome == "fails":
            fails_alone |= any(one.outcome == "fails" and one.figures == [key] for one in findings)
    verdict = claim_verdict(verdicts, partial=partial)
    if verdict == "refuted" and not fails_alone:
        return "conflicting"
    return "unchecked" if verdict == "untested" else verdict


def _table_verdict(verdict: Verdict, table: TableResult | None) -> Verdict:
    """Limit a table's verdict to that of its weakest cell."""
    if table is None or verdict not in STANDING:
        return verdict
    results = table.tally
    if "differs" in results:
        return "differs"
    if any(result not in STANDING for result in results):
        return "inconclusive"
    return next(weakest for weakest in ("replicated", "reproduced", verdict) if weakest in results)


def _by_figure(check: CheckResult) -> dict[str, list[Finding]]:
    about = defaultdict(list)
    for finding in check.findings:
        for key in finding.figures if finding.counts else ():
            about[key].append(finding)
    return about
