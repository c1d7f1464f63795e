"""--ledger-update: copies the figures that have changed in a paper into its ledger, and leaves the rest as written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.base.output import writing
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.tables import PrintedTable, cell_name
from upscale_audit.papers.audit.coverage.sources import cover_papers
from upscale_audit.papers.audit.drafting.draft import toml_table


def update_ledger(ledger: Ledger, sources: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Returns a line for each figure that changed."""
    selected = ledger.select(patterns)
    covered = cover_papers(ledger, ledger.folder, sources, selected)
    if not covered:
        raise InputError("--ledger-update: there is no paper to copy from; add --claims-source=NAME=FILE")
    updates = []
    for coverage in covered:
        changed = {claim: figures for claim, figures in _changed_figures(coverage).items() if claim in selected}
        for claim, figures in changed.items():
            old = ledger.claims[claim].figures
            updates += [f"{claim}/{name} was {old[name]}, is {new}" for name, new in figures.items()]
        if changed:
            _rewrite(ledger.files[coverage.claims[0]], changed)
    return updates


def _changed_figures(coverage: Coverage) -> dict[str, dict[str, str]]:
    """By claim and name. A figure that the paper prints in two ways is left, and so still fails the run."""
    numbers = {number.start: number for number in coverage.paper.numbers}
    unchanged = {(found.claim, found.figure) for found in coverage.claimed}
    spellings: dict[tuple[str, str], set[str]] = {}
    for mark in coverage.marks:
        if mark.kind == "drifted" and mark.claim and mark.figure and (mark.claim, mark.figure) not in unchanged:
            spellings.setdefault((mark.claim, mark.figure), set()).add(numbers[mark.start].spelling)
    changed: dict[str, dict[str, str]] = {}
    for (claim, name), (spelling, *others) in spellings.items():
        if not others:
            changed.setdefault(claim, {})[name] = spelling
    return changed


def _rewrite(path: Path, changed: dict[str, dict[str, str]]) -> None:
    document: Any = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    for entry in document["claim"]:
        figures = changed.get(entry["id"], {})
        printed = figures.keys() & entry.get("printed", {}).keys()
        for name in printed:
            entry["printed"][name] = figures[name]
        if figures.keys() - printed:
            rows = _updated_rows(PrintedTable.parse(entry["table"].unwrap()), figures)
            entry["table"] = tomlkit.value(toml_table(rows))
    with writing(path), replacing(path.resolve()) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8", newline="")


def _updated_rows(table: PrintedTable, figures: dict[str, str]) -> list[list[str]]:
    rows = [[table.corner, *table.columns]]
    for label, cells in table.rows.items():
        names = [cell_name(label, column) for column in table.columns]
        rows.append([label, *(figures.get(name, cell) for name, cell in zip(names, cells, strict=True))])
    return [[cell.replace("|", r"\|") for cell in row] for row in rows]
