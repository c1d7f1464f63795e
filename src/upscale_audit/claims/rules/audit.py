"""Puts the checks that ran together into verdicts."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import PurePath

from upscale_audit.claims.rules.cells import table_result, table_verdict
from upscale_audit.claims.rules.conclusions import bearing, conclusion_status
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import Audit, CheckResult, ClaimResult, Conclusion
from upscale_audit.claims.rules.schema import SPREAD, ClaimKeys
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.rules.verdicts import EVIDENCE, claim_verdict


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
    read = {figure for check in ordered for figure in check.figures_read}
    by_claim = defaultdict(list)
    for check in ordered:
        by_claim[check.claim].append(check)
    claims = []
    for name in selected:
        entry, own = ledger.claims[name], by_claim[name]
        partial = uncounted or any(check.outcome == "not run" for check in own)
        table = table_result(entry, own, partial=partial)
        unread = [part for part in entry.parts if part.removesuffix(SPREAD) in entry.printed]
        unread = [part for part in unread if f"{name}/{part}" not in read]
        claims.append(
            ClaimResult(
                **entry.model_dump(include=set(ClaimKeys.model_fields)),
                verdict=table_verdict(claim_verdict((check.verdict for check in own), partial=partial), table),
                partial=partial,
                source=ledger.publications[name].source.title,
                table=table,
                unchecked=unread + (table.unchecked if table else []),
                skipped_modules=sorted(module for module, named in skipped_modules.items() if name in named),
                choices={choice.name: choice.history for choice in ledger.choices_behind(name)},
                command=" ".join([command.replace("{id}", name), *sorted({o for check in own for o in check.options})]),
                checks=own,
            )
        )
    return Audit(
        claims=claims,
        conclusions=_conclusions(ledger, claims),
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


def versions(packages: Sequence[str]) -> dict[str, str]:
    return {name: found.version for name in packages for found in distributions(name=name)}


def _conclusions(ledger: Ledger, claims: list[ClaimResult]) -> list[Conclusion]:
    by_id = {claim.id: claim for claim in claims}
    publications = {claim.source: ledger.publications[claim.id] for claim in claims}
    conclusions = []
    for publication in publications.values():
        source = publication.source
        needs = ledger.select(source.rests_on) if source.rests_on else []
        status = conclusion_status([by_id.get(name) for name in needs])
        conclusions.append(
            Conclusion(
                source=source.title,
                url=source.url,
                about=source.about,
                statement=source.conclusion,
                status=status,
                rests_on=needs,
                turns_on=[name for name in needs if bearing(by_id.get(name)) == status],
                readings=[reading.model_dump() for reading in publication.reading],
                remarks=source.remarks,
                file=source.file and PurePath(source.file).name,
                excuses=[str(excuse) for excuse in publication.excuse],
            )
        )
    return conclusions
