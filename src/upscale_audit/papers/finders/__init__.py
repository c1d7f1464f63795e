"""Finds the relations that a paper's numbers should obey, and checks them, with no ledger."""

from upscale_audit.papers.finders.marks import check_marks
from upscale_audit.papers.finders.outliers import check_outliers
from upscale_audit.papers.finders.p_values import check_p_values
from upscale_audit.papers.finders.prose import check_prose
from upscale_audit.papers.finders.relations import Relation
from upscale_audit.papers.finders.shares import check_shares
from upscale_audit.papers.finders.sums import check_sums
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.paper import Paper

FINDERS = (check_marks, check_outliers, check_sums, check_shares, check_prose, check_p_values)


def find_relations(paper: Paper, grids: list[Grid]) -> list[Relation]:
    """Return every relation that was checked, in the paper's order, whether it holds or not."""
    relations = [relation for finder in FINDERS for relation in finder(paper, grids)]
    # A cell is not mistyped if a printed total or average follows from it.
    sums = [one for one in relations if one.kind in ("total", "average") and one.holds]
    confirmed = {number for relation in sums for number in relation.numbers}
    relations = [one for one in relations if one.holds or one.kind != "outlier" or one.numbers[0] not in confirmed]
    return sorted(relations, key=lambda relation: relation.numbers[0].start)
