"""Writes the draft as a project in which `pytest` runs at once."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, check_folder, write_text
from upscale_audit.claims.coverage.sources import remember_paper
from upscale_audit.claims.drafting.claims import draft_claims
from upscale_audit.claims.drafting.draft import Draft
from upscale_audit.claims.papers.files import read_text
from upscale_audit.claims.papers.paper import Paper
from upscale_audit.claims.papers.read import read_paper
from upscale_audit.claims.rules.schema import toml_string

NEW_FILE = Kind("draft", lambda file: False)  # No earlier one is replaced, since people edit them.
# No conftest.py, and tests named check_*.py, so that the pytest run of a project around this folder sees nothing of it.
SETTINGS = """\
[pytest]
addopts = -p upscale_audit.claims.plugin
python_files = check_*.py test_*.py
claims_ledger = claims
"""
OTHER_SETTINGS = {"pyproject.toml": "[tool.pytest", "tox.ini": "[pytest]", "setup.cfg": "[tool:pytest]"}
OTHER_SETTINGS |= dict.fromkeys((".pytest.ini", "pytest.toml", ".pytest.toml"), "")  # These count even when empty.
OPENING = """\
# A draft by `upscale-audit init`. For each claim, do one of these:
#   Check it: add arithmetic = ["c == 100 * a / b"], or write a test in check_*.py. Then delete its `draft` line.
#   Excuse it, if it states no result: replace it by an [[excuse]] with the same `at`, and a `reason`.
# The statements quote the paper. Put them in your own words before you publish this file."""
MAX_NAME_LENGTH, MAX_TITLE_LENGTH = 30, 150


@dataclass(frozen=True)
class Drafted:
    ledger: Path
    claims: list[Draft]
    names_paper: bool


def draft_project(path: Path, folder: Path) -> Drafted:
    name = _name(path)
    ledger = folder / "claims" / f"{name}.toml"
    files = {folder / "pytest.ini": SETTINGS}
    check_folder(ledger.parent)
    for target in (*files, ledger, *sorted(ledger.parent.glob("*.toml"))):
        if os.path.lexists(target):
            raise InputError(f"{target}: already exists, and nothing is overwritten; choose another folder")
    _refuse_other_settings(folder)
    paper = read_paper(path)
    claims = draft_claims(paper, name)
    if not claims:
        raise InputError(f"{path}: states no result in figures, so there is nothing to draft; write its claims by hand")
    file = relative_path(path, ledger.parent) if _is_in_project(path, folder) else None
    remember_paper(ledger, None if file else path)
    for target, text in {ledger: _ledger(_title(paper, path), file, claims), **files}.items():
        write_text(target, NEW_FILE, text)
    return Drafted(ledger, claims, names_paper=bool(file))


def relative_path(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _is_in_project(path: Path, folder: Path) -> bool:
    """Whether the way from the folder to the file names no folder that a reader of the project could not see."""
    folder, place = folder.resolve(), path.parent.resolve()
    repository = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)
    root = folder if Path.home().is_relative_to(repository) else repository  # A home may be a repository of settings.
    return place.is_relative_to(root) or place == folder.parent


def _refuse_other_settings(folder: Path) -> None:
    """pytest reads only one settings file, so theirs or ours would be ignored."""
    for name, mark in OTHER_SETTINGS.items():
        file = folder / name
        if file.is_file() and mark in read_text(file):
            raise InputError(f"{file}: already sets up pytest here; choose another folder, such as {folder / 'audit'}")


def _name(path: Path) -> str:
    """The first part of each id, and so without a dot."""
    stem = unicodedata.normalize("NFKD", path.stem).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", stem)[:MAX_NAME_LENGTH].strip("-") or "paper"


def _title(paper: Paper, path: Path) -> str:
    first = paper.blocks[0]
    is_title = (
        first.kind in ("heading", "text") and len(first.text) <= MAX_TITLE_LENGTH and not first.text.endswith(".")
    )
    return first.text if is_title and first.text != "Abstract" and not first.text.isupper() else path.name


def _ledger(title: str, file: str | None, claims: list[Draft]) -> str:
    source = f"[source]\ntitle = {toml_string(title)}"
    if file:
        source += f"\nfile = {toml_string(file)}"
    return "\n\n".join([OPENING, source, *(claim.toml() for claim in claims)]) + "\n"
