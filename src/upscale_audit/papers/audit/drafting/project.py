"""Writes the draft as a project in which `pytest` runs at once."""

import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, check_folder, write_text
from upscale_audit.claims.rules.schema import toml_string
from upscale_audit.papers.audit.drafting.claims import draft_claims
from upscale_audit.papers.audit.drafting.draft import Draft
from upscale_audit.papers.reading.files import read_text
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import read_paper

NEW_FILE = Kind("draft", lambda file: False)  # No earlier one is replaced, since people edit them.
# No conftest.py, and tests named check_*.py, so that the surrounding project's pytest run ignores this folder.
SETTINGS = """\
[pytest]
addopts = -p upscale_audit.claims.plugin
python_files = check_*.py test_*.py
claims_ledger = claims
# The run fails unless every check runs and holds. If you are auditing someone else's work, remove the next line.
claims_own = true
"""
OTHER_SETTINGS = {"pyproject.toml": "[tool.pytest", "tox.ini": "[pytest]", "setup.cfg": "[tool:pytest]"}
OTHER_SETTINGS |= dict.fromkeys((".pytest.ini", "pytest.toml", ".pytest.toml"), "")  # These count even when empty.
OPENING = """\
# A draft by `upscale-audit init`. For each claim, do one of these:
#   Check it: add arithmetic = ["c == 100 * a / b"], or write a test in check_*.py. Then delete its `draft` line.
#     Its `inferred` arithmetic is what `upscale-audit check` tests. `pytest --ledger-update` keeps it up to date.
#   Excuse it, if it states no result: replace it by an [[excuse]] with the same `at`, and a `reason`.
# The statements quote the paper. Put them in your own words before you publish this file."""
MAX_NAME_LENGTH, MAX_TITLE_LENGTH = 30, 150


@dataclass
class Project:
    source: Path
    paper: Paper
    folder: Path
    name: str  # the first part of each id
    claims: list[Draft] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=lambda: {"pytest.ini": SETTINGS})  # besides the ledger

    @property
    def ledger(self) -> Path:
        return self.folder / "claims" / f"{self.name}.toml"

    @property
    def holds_paper(self) -> bool:
        """Whether the paper is part of the project, so that its path in a shared ledger reveals no private folder."""
        folder = self.folder.resolve()
        paper_folder = self.source.parent.resolve()
        if paper_folder.is_relative_to(folder) or paper_folder == folder.parent:
            return True
        root = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)
        if root is None and not self.source.is_absolute():
            root = Path.cwd()
        # Some people keep their home folder in git, or work from it.
        if root is None or Path.home().is_relative_to(root):
            return False
        return folder.is_relative_to(root) and paper_folder.is_relative_to(root)

    def write(self) -> None:
        file = relative_path(self.source, self.ledger.parent) if self.holds_paper else None
        texts = {self.folder / name: text for name, text in self.files.items()}
        texts[self.ledger] = _ledger(_title(self.paper, self.source), file, self.claims)
        check_folder(self.ledger.parent)
        for target in (*texts, *sorted(self.ledger.parent.glob("*.toml"))):
            if os.path.lexists(target):
                raise InputError(f"{target}: already exists, and nothing is overwritten; choose another folder")
        _refuse_other_settings(self.folder)
        for target, text in texts.items():
            write_text(target, NEW_FILE, text)


def draft_project(path: Path, folder: Path) -> Project:
    project = Project(path, read_paper(path), folder, _name(path))
    project.claims = draft_claims(project.paper, project.name)
    if not project.claims:
        raise InputError(f"{path}: states no result in figures, so there is nothing to draft; write its claims by hand")
    project.write()
    return project


def relative_path(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _refuse_other_settings(folder: Path) -> None:
    """Refuse a folder that already configures pytest, which reads only one settings file."""
    for name, mark in OTHER_SETTINGS.items():
        file = folder / name
        if file.is_file() and mark in read_text(file):
            raise InputError(f"{file}: already sets up pytest here; choose another folder, such as {folder / 'audit'}")


def _name(path: Path) -> str:
    """Return the first part of each id, from the file's name. It has no dot, since a dot ends that part."""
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
