"""--fail-on uncovered. It needs no verdict, so it also serves a ledger with no checks yet."""

from collections.abc import Iterator

from upscale_audit.claims.rules.results import Audit


def coverage_failures(audit: Audit) -> Iterator[str]:
    looked_at = {name for coverage in audit.coverage for name in coverage.claims}
    unseen = {claim.id.partition(".")[0] for claim in audit.claims if claim.id not in looked_at}
    for name in sorted(unseen):
        yield (
            f"--fail-on uncovered could not look at {name}: it was given no paper. "
            f"Add --claims-source={name}=FILE, or `file` under the ledger's [source]."
        )
    for coverage in audit.coverage:
        if count := len(coverage.uncovered):
            yield f"--fail-on uncovered: {coverage.name}: no claim or excuse covers {count:,} of its numbers."
