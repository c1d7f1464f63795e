"""Finds the paper of each publication in a ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.schema import Publication


@dataclass(frozen=True)
class PaperSource:
    publication: Publication
    ledger_file: Path
    paper: Path | None  # None if neither the ledger nor the command line names one


def paper_sources(ledger: Ledger, given: Sequence[str], selected: Sequence[str]) -> list[PaperSource]:
    """Return a source for each publication with a selected claim. `given` are NAME=FILE, and override the ledger."""
    overrides = _given_papers(ledger, given)
    publications = {ledger.files[claim]: ledger.publications[claim] for claim in selected}
    sources = []
    for ledger_file, publication in publications.items():
        paper = overrides.get(ledger_file) or _named_paper(publication, ledger_file)
        sources.append(PaperSource(publication, ledger_file, paper))
    return sources


def _named_paper(publication: Publication, ledger_file: Path) -> Path | None:
    file = publication.source.file
    if file is None:
        return None
    paper = ledger_file.parent / file
    if not paper.exists():
        raise InputError(
            f"{ledger_file}: the paper {file} was not found, so it cannot be checked. "
            f"Correct `file` under [source], or pass --claims-source={publication.name}=FILE"
        )
    return paper


def _given_papers(ledger: Ledger, given: Sequence[str]) -> dict[Path, Path]:
    """Map each ledger file to the paper that --claims-source gives for it."""
    files_by_name: dict[str, set[Path]] = {}
    for claim, ledger_file in ledger.files.items():
        name = claim.partition(".")[0]
        files_by_name.setdefault(name, set()).add(ledger_file)

    papers = {}
    for pair in given:
        name, _, file = pair.partition("=")
        if name not in files_by_name or not file:
            known = ", ".join(files_by_name)
            raise InputError(f"--claims-source {pair}: write NAME=FILE, where NAME is one of {known}")
        ledger_file, *others = files_by_name[name]
        if others:
            raise InputError(f"--claims-source {pair}: several publications have claims named {name}; rename some")
        if ledger_file in papers:
            raise InputError(f"--claims-source {pair}: that publication was already given a paper")
        if not Path(file).exists():
            raise InputError(f"--claims-source {pair}: no such file")
        papers[ledger_file] = Path(file)
    return papers
