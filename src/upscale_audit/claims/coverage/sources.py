"""Which paper goes with which publication."""

from collections.abc import Sequence
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.places import Coverage


def cover_papers(ledger: Ledger, folder: Path, given: Sequence[str], selected: Sequence[str]) -> list[Coverage]:
    """For each publication that has a paper and a selected claim. `given` are NAME=FILE, and win over the ledger."""
    files = _given_files(ledger, given)
    covered = []
    for publication in {id(ledger.publications[name]): ledger.publications[name] for name in selected}.values():
        own = publication.source.file
        if path := files.get(id(publication)) or (own and folder / own):
            from upscale_audit.claims.coverage.cover import cover
            from upscale_audit.claims.papers.read import read_paper

            covered.append(cover(publication, read_paper(path), path.name))
    return covered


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
