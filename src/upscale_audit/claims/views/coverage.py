"""Coverage as text."""

from collections.abc import Iterator

from upscale_audit.claims.rules.places import Coverage

MOST_LISTED = 20


def tally(coverage: Coverage) -> str:
    lists = {name: getattr(coverage, name) for name in ("claimed", "excused", "uncovered", "missing")}
    return f"{coverage.name} ({coverage.file}): " + ", ".join(f"{len(one):,} {name}" for name, one in lists.items())


def uncovered(coverage: Coverage, *, every_one: bool) -> Iterator[str]:
    listed = coverage.uncovered if every_one else coverage.uncovered[:MOST_LISTED]
    for found in listed:
        yield f"uncovered {found.text} in {found.where}: “{found.context}”"
    if rest := len(coverage.uncovered) - len(listed):
        yield f"and {rest:,} more, which --claims-detail, the JSON and the page show"
