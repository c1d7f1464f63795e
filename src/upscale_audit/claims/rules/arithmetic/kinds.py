"""Which figures are exact counts, and which are rounded. Only a bare whole number can be either."""

import re
from dataclasses import replace

from upscale_audit.claims.rules.arithmetic.terms import Kind, Leaf, Operation, Term, leaves, walk
from upscale_audit.claims.rules.figures import KNOWN_UNIT, Figure
from upscale_audit.claims.rules.schema import Claim, is_named

HEDGE = r"(?:\b(?:[Aa]bout|[Aa]round|[Rr]oughly|[Aa]pproximately|[Nn]early|[Aa]lmost|[Oo]ver|[Ss]ome) |[~≈] ?)"
OUT_OF = r" (?:out )?of (?:the |all )?"
# In these two, {} is the figure's place in the statement.
SAID_TO_BE_ROUNDED = re.compile(rf"{HEDGE}\{{\}}|\{{\}} ?\\?{KNOWN_UNIT}")
SAID_TO_BE_COUNTED = re.compile(rf"\{{\}}{OUT_OF}\{{|\}}{OUT_OF}\{{\}}")
UNIT_IN_A_LABEL = re.compile(rf"%|[(\[]{KNOWN_UNIT}[)\]]")


def declared_kind(claim: Claim, name: str, figure: Figure) -> Kind | None:
    if not figure.is_whole:
        return "rounded"
    if name in claim.counts:  # A name comes before a glob.
        return "exact"
    if is_named(name, claim.rounded):
        return "rounded"
    return "exact" if is_named(name, claim.counts) else None


def kind_of(claim: Claim, name: str, figure: Figure) -> Kind:
    """As the ledger declares it, or as the words around it show."""
    if kind := declared_kind(claim, name, figure):
        return kind
    words = claim.template.replace(f"{{{name}}}", "{}")
    if figure.unit or SAID_TO_BE_ROUNDED.search(words):
        return "rounded"
    if claim.table and name in claim.table.cells and UNIT_IN_A_LABEL.search(f"{claim.table.corner} {name}"):
        return "rounded"
    if SAID_TO_BE_COUNTED.search(words):
        return "exact"
    return "either"


def as_result(leaf: Leaf, worked_out: Term) -> Leaf:
    """`leaf` stands alone on one side of ==. If the other side is seldom a whole number, then it was rounded."""
    figures = [part for part in leaves(worked_out) if part.claim or part.figure.number != 100]
    divides = any(isinstance(part, Operation) and part.name in ("/", "mean") for part in walk(worked_out))
    rounded = [part for part in figures if part.kind == "rounded"]
    if leaf.claim is None:  # It may have been copied from the paper, though it counts as exact.
        return replace(leaf, kind="either") if leaf.figure.places or (divides and not rounded) else leaf
    # A rounded share times a count stays open, since that is how one finds that a count is impossible.
    if (divides and not rounded) or (rounded and len(rounded) == len(figures)):
        return replace(leaf, kind="rounded")
    return leaf
