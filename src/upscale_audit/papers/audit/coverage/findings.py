"""Turns what `check` finds in a paper into findings of its audit."""

from collections.abc import Iterable, Mapping, Sequence

from upscale_audit.claims.rules.places import PaperFinding
from upscale_audit.claims.rules.schema import Dismissal, toml_string
from upscale_audit.papers.finders.relations import Relation, digits
from upscale_audit.papers.reading.numbers import Number


def dismissal_of(relation: Relation, dismissals: Sequence[Dismissal]) -> Dismissal | None:
    """Return the ledger's entry that calls this finding a false alarm. It stops matching when a number changes."""
    if relation.holds:
        return None
    key = (relation.kind, digits(relation.numbers[0]), relation.against)
    return next((one for one in dismissals if (one.kind, one.printed, one.against) == key), None)


def paper_findings(
    relations: Iterable[Relation], figures: Mapping[Number, list[tuple[str, str]]], dismissals: Sequence[Dismissal]
) -> list[PaperFinding]:
    """Return a finding for each relation that fails. `figures` gives the claims and names that state each number."""
    # A wrong grand total fails both in its column and in its row.
    failed = {(one.kind, one.numbers[0], one.against): one for one in relations if not one.holds}
    findings = []
    for relation in failed.values():
        number = relation.numbers[0]
        dismissal = dismissal_of(relation, dismissals)
        finding = PaperFinding(
            kind=relation.kind,
            printed=digits(number),
            against=relation.against,
            text=relation.text,
            dismissed=dismissal.reason if dismissal else None,
            figures=[f"{claim}/{name}" for claim, name in figures.get(number, [])],
            advice=_advice(relation),
        )
        findings.append(finding)
    return findings


def _advice(relation: Relation) -> str:
    keys = {"kind": relation.kind, "printed": digits(relation.numbers[0]), "against": relation.against}
    written = ", ".join(f"{key} = {toml_string(value)}" for key, value in keys.items())
    return f"For a false alarm, add a [[dismiss]] to the ledger with {written} and a reason, then run --ledger-update."
