"""Which paper goes with which publication."""

import os
from collections.abc import Sequence
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import cache_folder, fingerprint, replacing
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.schema import Publication


def cover_papers(ledger: Ledger, folder: Path, given: Sequence[str], selected: Sequence[str]) -> list[Coverage]:
    """For each publication that has a paper and a selected claim. `given` are NAME=FILE, and win over the ledger."""
    files = _given_files(ledger, given)
    covered = []
    for publication in {id(ledger.publications[name]): ledger.publications[name] for name in selected}.values():
        own = publication.source.file
        if path := files.get(id(publication)) or (folder / own if own else _remembered_paper(ledger, publication)):
            from upscale_audit.papers.audit.coverage.cover import cover
            from upscale_audit.papers.reading.read import read_paper

            covered.append(cover(publication, read_paper(path), path.name))
    return covered


def remember_paper(ledger_file: Path, paper: Path | None) -> None:
    """A ledger is shared, so the place of a paper outside its project is kept in the user's cache."""
    if paper is None:
        _memo(ledger_file).unlink(missing_ok=True)
        return
    with replacing(_memo(ledger_file)) as draft:
        draft.write_bytes(os.fsencode(paper.absolute()))


def _remembered_paper(ledger: Ledger, publication: Publication) -> Path | None:
    memo = _memo(ledger.files[publication.claim[0].id])
    if not memo.exists():
        return None
    paper = Path(os.fsdecode(memo.read_bytes()))
    return paper if paper.exists() else None


def _memo(ledger_file: Path) -> Path:
    return cache_folder() / "papers" / fingerprint(ascii(ledger_file.resolve()))


def _given_files(ledger: Ledger, given: Sequence[str]) -> dict[int, Path]:
    named: dict[str, set[int]] = {}
    for claim, publication in ledger.publications.items():
        named.setdefault(claim.partition(".")[0], set()).add(id(publication))
    files = {}
    for pair in given:
        name, _, file = pair.partition("=")
        if name not in named or not file:
            raise InputError(f"--claims-source {pair}: write NAME=FILE, where NAME is one of {', '.join(named)}")
        key, *others = named[name]
        if others:
            raise InputError(f"--claims-source {pair}: several publications have claims named {name}; rename some")
        if key in files:
            raise InputError(f"--claims-source {pair}: that publication was already given a paper")
        if not Path(file).exists():
            raise InputError(f"--claims-source {pair}: no such file")
        files[key] = Path(file)
    return files
