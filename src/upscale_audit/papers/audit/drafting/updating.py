"""--ledger-update: brings a ledger's figures, table rows and inferred arithmetic up to date with its paper."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.base.output import writing
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.schema import SPREAD, Claim, Publication
from upscale_audit.claims.rules.sources import paper_sources
from upscale_audit.claims.rules.tables import cell_name
from upscale_audit.papers.audit.coverage.cover import Account
from upscale_audit.papers.audit.coverage.findings import dismissal_of
from upscale_audit.papers.audit.drafting.claims import Drafter
from upscale_audit.papers.audit.drafting.draft import toml_table, toml_value
from upscale_audit.papers.audit.drafting.editing import EditedTable
from upscale_audit.papers.audit.inferred import Home, expression_of, subject_of
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import Relation
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import read_paper


def update_ledger(ledger: Ledger, given: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Update the selected claims, and return a line for each change. `given` are papers, as NAME=FILE."""
    selected = ledger.select(patterns)
    sources = paper_sources(ledger, given, selected)
    papers = {source.ledger_file: source.paper for source in sources if source.paper}
    if not papers:
        raise InputError("--ledger-update: there is no paper to copy from; add --claims-source=NAME=FILE")
    changes = []
    for ledger_file, paper in papers.items():
        update = _Update(ledger, ledger_file, read_paper(paper), selected)
        # Each step compares the paper with the ledger as the previous step left it.
        update.find_recaptioned_tables()
        update.copy_figures()
        update.infer_arithmetic()
        update.save()
        changes += update.changes
    return changes


class _Update:
    """Edits one ledger file in memory, and keeps its comments and layout."""

    def __init__(self, ledger: Ledger, path: Path, paper: Paper, selected: Collection[str]) -> None:
        self._ledger = ledger
        self._path = path
        self._paper = paper
        self._document: Any = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
        self._entries = {entry["id"]: entry for entry in self._document["claim"] if entry["id"] in selected}
        self.changes: list[str] = []

    def find_recaptioned_tables(self) -> None:
        """Give a new `at` to each table whose caption changed, but most of whose cells did not."""
        account = Account(self._publication(), self._paper)
        for claim in self._selected_claims(account):
            placed = account.tables.get(claim.id)
            if claim.id not in account.lost or claim.printed or not placed or not placed.grid:
                continue
            agreeing = [one for one in account.claimed if one.claim == claim.id and one.figure]
            if 2 * len(agreeing) > len(claim.figures):
                at = Drafter(self._paper, "").table_phrase(placed.grid)
                self._entries[claim.id]["at"] = at
                self.changes.append(f"{claim.id} is now at “{at}”")

    def copy_figures(self) -> None:
        """Copy changed figures, and follow each table's rows and columns."""
        account = Account(self._publication(), self._paper)
        changed = _changed_figures(account)
        covered = account.seen | account.figures.keys()
        for claim in self._selected_claims(account):
            if claim.id in account.lost:  # Its figures were only guessed, and may be another table's.
                continue
            figures = changed[claim.id]
            if claim.table:
                table = EditedTable(claim, claim.table)
                table.follow(account.tables[claim.id], figures, covered)
                self._set_table(claim, table)
                figures = {name: figure for name, figure in figures.items() if name not in table.removed}
            for name, figure in figures.items():
                self.changes.append(f"{claim.id}/{name} was {claim.figures[name]}, is {figure}")
                if name in claim.printed:
                    self._entries[claim.id]["printed"][name] = figure

    def infer_arithmetic(self) -> None:
        """Rewrite `inferred` in the claims that `init` drafted."""
        publication = self._publication()
        account = Account(publication, self._paper)
        claims = self._ledger.claims | {claim.id: claim for claim in publication.claim}
        found = _inferences(account, find_relations(self._paper, account.grids), claims)
        for claim in self._selected_claims(account):
            if not claim.is_drafted:
                continue
            current = found[claim.id]
            # `check` is silent about a figure that is far off, so a line stays unless something replaces it.
            outdated = {None, *account.unmarked(claim), *(subject_of(line, claim, claims) for line in current)}
            kept = [line for line in claim.inferred if subject_of(line, claim, claims) not in outdated]
            added = [line for line, relation in current.items() if not dismissal_of(relation, publication.dismiss)]
            self._set_inferred(claim, kept + added)

    def save(self) -> None:
        if not self.changes:
            return
        self._publication()  # Never write a ledger that does not load.
        with writing(self._path), replacing(self._path.resolve()) as draft:
            draft.write_text(tomlkit.dumps(self._document), "utf-8", newline="")

    def _publication(self) -> Publication:
        try:
            return Publication.model_validate(self._document.unwrap())
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(
                f"--ledger-update: {self._path} was not changed, since it would no longer be valid: {cause}"
            ) from None

    def _selected_claims(self, account: Account) -> list[Claim]:
        return [claim for claim in account.publication.claim if claim.id in self._entries]

    def _set_table(self, claim: Claim, table: EditedTable) -> None:
        if not table.is_changed:
            return
        entry = self._entries[claim.id]
        entry["table"] = tomlkit.value(toml_table(table.lines()))
        self.changes += [f"{claim.id}: {change}" for change in table.changes]
        remaining = [name for name in claim.parts if name.removesuffix(SPREAD) not in table.removed]
        for key in ("counts", "rounded", "ambiguous"):
            patterns = getattr(claim, key)
            used = [one for one in patterns if one in remaining or matching(remaining, one)]
            if used != patterns:
                entry[key] = used

    def _set_inferred(self, claim: Claim, lines: list[str]) -> None:
        if set(lines) == set(claim.inferred):
            return
        self.changes += [f"{claim.id}: removed {line}" for line in claim.inferred if line not in lines]
        self.changes += [f"{claim.id}: added {line}" for line in lines if line not in claim.inferred]
        entry = self._entries[claim.id]
        entry["inferred"] = tomlkit.value(toml_value(lines))
        if not lines and not entry.get("arithmetic"):
            entry.pop("expect", None)  # There is nothing left to pin.


def _changed_figures(account: Account) -> dict[str, dict[str, str]]:
    """Return the new figures by claim and name. One that the paper prints in two ways is left, and fails the run."""
    unchanged = {(found.claim, found.figure) for found in account.claimed}
    spellings: dict[tuple[str, str], set[str]] = defaultdict(set)
    for number, figures in account.figures.items():
        for figure in figures:
            if figure not in unchanged:
                spellings[figure].add(number.spelling)
    changed: dict[str, dict[str, str]] = defaultdict(dict)
    for (claim, name), (spelling, *others) in spellings.items():
        if not others:
            changed[claim][name] = spelling
    return changed


def _inferences(
    account: Account, relations: list[Relation], claims: Mapping[str, Claim]
) -> dict[str, dict[str, Relation]]:
    """Return the relations that the ledger can express, by claim and then by expression."""
    homes = _homes(account)
    found: dict[str, dict[str, Relation]] = defaultdict(dict)
    for relation in relations:
        if expression := expression_of(relation, homes, claims):
            owner = homes[relation.numbers[0]].claim
            found[owner][expression] = relation
    return found


def _homes(account: Account) -> dict[Number, Home]:
    """Map each number of the paper to the first figure that states it."""
    cells = {
        (claim.id, cell_name(row, column)): (row, column)
        for claim in account.publication.claim
        if claim.table
        for row in claim.table.rows
        for column in claim.table.columns
    }
    homes = {}
    for number, figures in account.figures.items():
        claim, name = figures[0]
        cell = cells.get((claim, name))
        homes[number] = Home(claim, name, cell)
        if number.spread:
            homes[number.spread] = Home(claim, name + SPREAD, cell)
    return homes
