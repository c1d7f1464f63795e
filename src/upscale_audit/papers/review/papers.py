"""Reviews papers, each on a core of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from upscale_audit.base.errors import InputError
from upscale_audit.base.workers import map_in_workers
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import Relation, digits
from upscale_audit.papers.reading.grids import TABLE_NUMBER, Grid, grids_of
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import LATEX, MARKDOWN, read_paper
from upscale_audit.papers.review.crops import Crop, Cropper

CHECKED = {
    "best": ("mark of the best", "marks of the best"),
    "second": ("mark of the second best", "marks of the second best"),
    "outlier": ("cell against its neighbours", "cells against their neighbours"),
    "total": ("total", "totals"),
    "average": ("average", "averages"),
    "share": ("percentage", "percentages"),
    "f1": ("F1 score", "F1 scores"),
    "text": ("cell quoted in the text", "cells quoted in the text"),
    "gain": ("stated gain", "stated gains"),
    "p": ("p-value", "p-values"),
}
INCLUDED = re.compile(r"\\includegraphics\*?(?:\[[^\]]*\])?\{([^}]*)\}")


@dataclass(frozen=True)
class Slip:
    """A finding of `check`."""

    kind: str
    page: int | None
    printed: str
    against: str
    text: str
    excerpt: tuple[str, str, str]  # its sentence or row: before the number, the number, and after it
    crops: list[Crop]


@dataclass(frozen=True)
class Review:
    path: Path
    slips: list[Slip] = field(default_factory=list)
    checked: dict[str, int] = field(default_factory=dict)
    tables: list[dict[str, Any]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    error: str = ""  # why nothing was read

    @property
    def headline(self) -> str:
        if self.error:
            return "not read"
        if not any(self.checked.values()):
            return "nothing could be checked"
        return _counted(len(self.slips), "finding", "findings") if self.slips else "no finding"

    @property
    def extent(self) -> str:
        """How much was checked, so that silence is not taken for a clean bill."""
        cells = sum(len(table["cells"]) for table in self.tables)
        read = f"Read {_counted(len(self.tables), 'table', 'tables')}, with {_counted(cells, 'figure', 'figures')}."
        counts = [_counted(count, *CHECKED[kind]) for kind, count in self.checked.items() if count]
        return f"{read} Checked {', '.join(counts)}." if counts else read

    def as_json(self) -> dict[str, Any]:
        keys = "kind", "page", "printed", "against", "text"
        findings = [{key: getattr(slip, key) for key in keys} for slip in self.slips]
        whole = {"path": str(self.path), "findings": findings, "checked": self.checked, "tables": self.tables}
        return whole | {"unread": self.unread} | ({"error": self.error} if self.error else {})


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def papers_in(paths: list[Path]) -> list[Path]:
    """A folder stands for the papers in it and below it."""
    return list(dict.fromkeys(paper for path in paths for paper in (_in_folder(path) if path.is_dir() else [path])))


def _in_folder(folder: Path) -> list[Path]:
    """Without the files that a LaTeX paper is made of: its parts, and its figures."""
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


def review_papers(paths: list[Path], *, with_crops: bool = False) -> Iterator[Review]:
    """Review the papers, in order. PDFium cannot be shared between threads, so each core has a process."""
    work = partial(review_paper, with_crops=with_crops)
    if len(paths) == 1:
        return map(work, paths)
    return map_in_workers(work, paths, if_killed=_crashed)


def _crashed(path: Path) -> Review:
    return Review(path, error=f"{path}: its reader crashed, or ran out of memory")


def review_paper(path: Path, *, with_crops: bool = False) -> Review:
    try:
        return _review(path, with_crops=with_crops)
    except InputError as error:
        return Review(path, error=str(error))
    except Exception as error:  # One odd paper must not cost the reviews of all the others.
        return Review(path, error=f"{path}: could not be checked, through a fault of upscale-audit: {error!r}")


def _review(path: Path, *, with_crops: bool) -> Review:
    paper = read_paper(path)
    grids = grids_of(paper)
    relations = find_relations(paper, grids)
    # A wrong grand total fails both down its column and along its row.
    failed = list({(one.kind, one.numbers[0]): one for one in relations if not one.holds}.values())
    crops = Cropper(path, paper).crops_of(failed) if with_crops else [[] for _ in failed]
    slips = [_slip(paper, relation, own) for relation, own in zip(failed, crops, strict=True)]
    counts: Counter[str] = Counter(relation.kind for relation in relations)
    checked = {kind: counts[kind] for kind in CHECKED}
    tables = [_table(paper, grid) for grid in grids if grid.entries]
    return Review(path, slips, checked, tables, _unread(paper, grids))


def _slip(paper: Paper, relation: Relation, crops: list[Crop]) -> Slip:
    number = relation.numbers[0]
    sentence = paper.sentence_at(number.start)
    edges = sentence.start, number.start, number.end, sentence.end
    before, own, after = (paper.text[edges[at] : edges[at + 1]].replace("\t", " | ") for at in range(3))
    page = paper.page_at(number.start)
    return Slip(relation.kind, page, digits(number), relation.against, relation.text, (before, own, after), crops)


def _table(paper: Paper, grid: Grid) -> dict[str, Any]:
    cells = [
        {
            "row": grid.rows[entry.row].name,
            "column": grid.columns[entry.column].name,
            "value": entry.number.figure.bound + digits(entry.number),
            "emphasis": [style for style in entry.emphasis if style != "italic"],
        }
        for entry in grid.entries
    ]
    number = int(grid.number) if grid.number and grid.number.isdecimal() else grid.number
    return {"number": number, "page": paper.blocks[grid.block].page, "cells": cells}


def _unread(paper: Paper, grids: list[Grid]) -> list[str]:
    notes = [block.omitted for block in paper.unread]
    read = {grid.number for grid in grids if grid.entries}
    for block in paper.blocks:
        found = TABLE_NUMBER.match(block.text)
        is_caption = found and re.match(r"\s*$|\s*[:.|–—]| [A-Z]", block.text[found.end() :])
        if found and is_caption and block.kind != "table" and found[1] not in read:
            read.add(found[1])
            notes.append(
                f"Table {found[1]}{f' on page {block.page}' if block.page else ''}, where no figures were found"
            )
    return notes
