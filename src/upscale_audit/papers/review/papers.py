"""Reviews papers, each on a core of its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from upscale_audit.base.errors import InputError
from upscale_audit.base.workers import map_in_workers
from upscale_audit.papers.finders import find_relations
from upscale_audit.papers.finders.relations import Relation, digits
from upscale_audit.papers.reading.grids import Grid, grids_of
from upscale_audit.papers.reading.paper import Paper
from upscale_audit.papers.reading.read import read_paper
from upscale_audit.papers.review.exhibits import Exhibit, exhibits_of
from upscale_audit.papers.review.silence import counted, unread_parts, why_nothing_was_checked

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


@dataclass(frozen=True)
class Slip:
    """A finding of `check`."""

    kind: str
    page: int | None
    printed: str
    against: str
    text: str


@dataclass(frozen=True)
class Review:
    path: Path
    slips: list[Slip] = field(default_factory=list)
    checked: dict[str, int] = field(default_factory=dict)
    tables: list[dict[str, Any]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # sentences that name the rows that a check left out
    why_unchecked: str = ""  # if the paper was read and nothing was checked
    exhibits: list[Exhibit] = field(default_factory=list)  # for the page
    error: str = ""  # why nothing was read

    @property
    def headline(self) -> str:
        if self.error:
            return "not read"
        if not any(self.checked.values()):
            return "nothing could be checked"
        return counted(len(self.slips), "finding", "findings") if self.slips else "no finding"

    @property
    def extent(self) -> str:
        """How much was read and checked, or why nothing was checked."""
        cells = sum(len(table["cells"]) for table in self.tables)
        read = f"Read {counted(len(self.tables), 'table', 'tables')}, with {counted(cells, 'number', 'numbers')}."
        counts = [counted(count, *CHECKED[kind]) for kind, count in self.checked.items() if count]
        if counts:
            return f"{read} Checked {', '.join(counts)}."
        return f"{read} {self.why_unchecked}" if self.tables else self.why_unchecked

    @property
    def largest_error(self) -> float:
        """The size of the first error on the page, or −1 if there is none."""
        return self.exhibits[0].size if self.exhibits else -1

    def as_json(self) -> dict[str, Any]:
        report = {
            "path": str(self.path),
            "findings": [asdict(slip) for slip in self.slips],
            "checked": self.checked,
            "tables": self.tables,
            "unread": self.unread,
            "set_aside": self.set_aside,
        }
        if self.why_unchecked:
            report["why_unchecked"] = self.why_unchecked
        if self.error:
            report["error"] = self.error
        return report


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
    counts: Counter[str] = Counter(relation.kind for relation in relations)
    tables = [_table(paper, grid) for grid in grids if grid.entries]
    unread = unread_parts(paper, grids)
    return Review(
        path,
        slips=[_slip(paper, relation) for relation in failed],
        checked={kind: counts[kind] for kind in CHECKED},
        tables=tables,
        unread=unread,
        set_aside=list(dict.fromkeys(relation.aside for relation in relations if relation.aside)),
        why_unchecked="" if relations else why_nothing_was_checked(paper, len(tables), unread),
        exhibits=exhibits_of(path, paper, failed) if with_crops else [],
    )


def _slip(paper: Paper, relation: Relation) -> Slip:
    number = relation.numbers[0]
    return Slip(relation.kind, paper.page_at(number.start), digits(number), relation.against, relation.text)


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
