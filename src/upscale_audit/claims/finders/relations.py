"""What every finder gives: a relation among a paper's numbers, and whether it holds."""

from dataclasses import dataclass
from typing import Literal

from upscale_audit.claims.papers.numbers import Number

RelationKind = Literal["best", "second", "outlier", "total", "average", "share", "f1", "text", "gain", "p"]


@dataclass(frozen=True)
class Relation:
    kind: RelationKind
    holds: bool
    numbers: tuple[Number, ...]  # The first is the one in question. The rest are what it was held against.
    formula: str  # as a ledger's arithmetic, with {0} for the first number, and so on; empty if it can refute nothing
    counts: tuple[Number, ...] = ()  # those that were taken as exact; the others were taken as rounded
    against: str = ""  # if it fails: the rival as printed, or the value that follows
    text: str = ""  # if it fails: what is wrong, in a reviewer's words
