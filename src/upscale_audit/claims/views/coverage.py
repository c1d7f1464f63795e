"""Coverage as text."""

from collections.abc import Iterator

from upscale_audit.claims.rules.places import Coverage

MAX_LISTED = 20


def tally(coverage: Coverage) -> str:
    lists = {name: getattr(coverage, name) for name in ("claimed", "excused", "uncovered", "missing")}
    lists |= {"overruled": coverage.overruled} if coverage.overruled else {}
    return f"{coverage.name} ({coverage.file}): " + ", ".join(f"{len(one):,} {name}" for name, one in lists.items())


def remarks(coverage: Coverage, *, every_one: bool) -> Iterator[str]:
    overruled = [f"overruled {one}" for one in coverage.overruled]
    uncovered = [f"uncovered {found.text} in {found.where}: “{found.context}”" for found in coverage.uncovered]
    for lines in (overruled, uncovered):
        listed = lines if every_one else lines[:MAX_LISTED]
        yield from listed
        if rest := len(lines) - len(listed):
            yield f"and {rest:,} more, which --claims-detail, the JSON and the page show"
