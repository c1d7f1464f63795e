"""Each cell's own result, and what the cells leave of their claim's verdict."""

from collections import defaultdict
from collections.abc import Sequence

from upscale_audit.claims.rules.judging import judge_part
from upscale_audit.claims.rules.results import Cell, CellResult, CheckResult, Finding, TableResult
from upscale_audit.claims.rules.schema import SPREAD, Claim
from upscale_audit.claims.rules.tables import cell_name
from upscale_audit.claims.rules.verdicts import STANDING, WEAKEST_FIRST, Verdict, check_verdict, claim_verdict


def table_result(claim: Claim, checks: Sequence[CheckResult], *, partial: bool) -> TableResult | None:
    """Only a finding about a cell checks it. A test may read a cell and do nothing with it."""
    if claim.table is None:
        return None
    verdicts: dict[str, list[Verdict | None]] = defaultdict(list)
    failed_alone = set()
    for check in checks:
        for key, findings in _by_figure(check).items():
            outcome = judge_part(check, findings) if check.outcome in WEAKEST_FIRST else check.outcome
            verdicts[key].append(
                check_verdict(check.evidence, outcome, fitted=bool(check.fitted), stand_in=check.stand_in)
            )
            if outcome == "fails" and any(one.outcome == "fails" and one.figures == [key] for one in findings):
                failed_alone.add(key)
    parts = claim.parts

    def result(name: str) -> CellResult | None:
        if name not in parts:
            return None
        key = f"{claim.id}/{name}"
        verdict = claim_verdict(verdicts[key], partial=partial)
        if verdict == "refuted" and key not in failed_alone:
            return "conflicting"
        return "unchecked" if verdict == "untested" else verdict

    rows = {}
    for label, texts in claim.table.rows.items():
        names = [cell_name(label, column) for column in claim.table.columns]
        rows[label] = [
            Cell(name=name, text=claim.table.figures.get(name, text), result=result(name), spread=result(name + SPREAD))
            for name, text in zip(names, texts, strict=True)
        ]
    return TableResult(corner=claim.table.corner, columns=claim.table.columns, rows=rows)


def table_verdict(verdict: Verdict, table: TableResult | None) -> Verdict:
    """A table stands only as far as its weakest cell does."""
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
