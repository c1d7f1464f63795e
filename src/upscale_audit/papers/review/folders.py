"""Finds the papers in the folders that a user names."""

import re
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.papers.reading.read import LATEX, MARKDOWN

INCLUDED = re.compile(r"\\includegraphics\*?(?:\[[^\]]*\])?\{([^}]*)\}")


def papers_in(paths: list[Path]) -> list[Path]:
    """List each paper once. A folder stands for the papers in it and below it."""
    papers: list[Path] = []
    for path in paths:
        papers += _in_folder(path) if path.is_dir() else [path]
    return list(dict.fromkeys(papers))


def _in_folder(folder: Path) -> list[Path]:
    """List a folder's papers, without the files that a LaTeX paper is made of: its parts and its figures."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    files = [path for path in files if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    sources = {path: _source(path) for path in files if path.suffix.lower() in LATEX}
    figures = {Path(name).name.removesuffix(".pdf") for text in sources.values() for name in INCLUDED.findall(text)}
    papers = [
        path
        for path in files
        if path.suffix.lower() in MARKDOWN
        or (path.suffix.lower() == ".pdf" and path.stem not in figures)
        or "\\documentclass" in sources.get(path, "")
    ]
    if not papers:
        raise InputError(f"{folder}: holds no PDF, LaTeX or Markdown paper")
    return papers


def _source(path: Path) -> str:
    try:
        return path.read_text("latin-1")
    except OSError:  # Then it is taken for a paper, and its review gives the cause.
        return "\\documentclass"
