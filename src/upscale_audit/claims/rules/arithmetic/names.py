"""Resolves the figures, cells, rows and columns that an expression names."""

import ast
import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from upscale_audit.claims.rules.arithmetic.terms import Exactness, Leaf
from upscale_audit.claims.rules.figures import Figure
from upscale_audit.claims.rules.schema import SPREAD, Claim, matches_any
from upscale_audit.claims.rules.tables import PrintedTable, require_label
from upscale_audit.claims.rules.units import unit_of

MAX_PLACES = 100  # so that no product grows to millions of digits
AXES = {"cell": ("row", "column"), "row": ("row",), "column": ("column",)}


@dataclass(frozen=True)
class FigureNames:
    """Finds the figures that an expression names."""

    own: Claim
    claims: Mapping[str, Claim]

    def figure(self, claim: Claim, name: str) -> Leaf:
        figure = claim.figure(name)
        if abs(figure.places) > MAX_PLACES:
            raise ValueError(f"{name} has an exponent beyond {MAX_PLACES}")
        return Leaf(name, figure, _exactness(claim, name, figure), claim.id)

    def quoted(self, text: str) -> list[Leaf]:
        """Resolve a figure of this claim, or ID/NAME. A glob in the id gives that figure of several claims."""
        pattern, slash, name = text.partition("/")
        if not slash or self.own.has(text) or self.own.has(text.removesuffix(SPREAD)):
            return [self.figure(self.own, text)]
        if pattern in self.claims:
            return [self.figure(self.claims[pattern], name)]
        claims = [claim for claim in self.claims.values() if fnmatchcase(claim.id, pattern)]
        if not claims:
            known = [*self.own.parts, *(f"{claim}/{name}" for claim in self.claims)]
            near = difflib.get_close_matches(text, known, n=1)
            raise LookupError(f"no figure or claim matches {text!r}" + (f". Did you mean {near[0]}?" if near else ""))
        return [self.figure(claim, name) for claim in claims]

    def table(self, of: str | None) -> tuple[Claim, PrintedTable]:
        if of is not None and of not in self.claims:
            raise LookupError(f"the ledger has no claim {of!r}")
        claim = self.own if of is None else self.claims[of]
        if claim.table is None:
            raise LookupError(f"{claim.id} has no table")
        return claim, claim.table


@dataclass(frozen=True)
class Address:
    """The arguments of cell, row or column."""

    labels: dict[str, str]  # by axis
    of: str | None  # the claim that holds the table
    but: list[str]
    first: str | None
    last: str | None

    def select(self, axis: str, known: list[str]) -> list[str]:
        for label in filter(None, [*self.but, self.first, self.last]):
            require_label(axis, label, known)
        start = known.index(self.first) if self.first else 0
        stop = known.index(self.last) + 1 if self.last else len(known)
        if start >= stop:
            raise ValueError(f"the {axis} {self.first!r} comes after {self.last!r}")
        return [label for label in known[start:stop] if label not in self.but]


def address_of(call: ast.Call, function: str) -> Address:
    """Read the arguments of a call to cell, row or column."""
    axes = AXES[function]
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    allowed = ("of",) if function == "cell" else ("of", "but", "first", "last")
    if len(call.args) != len(axes) or any(option not in allowed for option in options):
        raise ValueError(f"{function} takes its {' and '.join(axes)} in quotes, and may take {'=, '.join(allowed)}=")

    but = options.pop("but", ast.List([]))
    left_out = but.elts if isinstance(but, ast.List | ast.Tuple) else [but]
    named = {name: _label(node) for name, node in options.items()}
    return Address(
        labels=dict(zip(axes, map(_label, call.args), strict=True)),
        of=named.get("of"),
        but=[_label(node) for node in left_out],
        first=named.get("first"),
        last=named.get("last"),
    )


def _label(node: ast.expr) -> str:
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
        raise ValueError(f"put the label {ast.unparse(node)} in quotes")
    return node.value


def _exactness(claim: Claim, name: str, figure: Figure) -> Exactness:
    """Decide from the figure's form and the claim's keys. A name in those keys takes precedence over a glob."""
    if not figure.is_whole or name in claim.rounded:
        return "rounded"
    if name in claim.counts:
        return "exact"
    if matches_any(name, claim.rounded):
        return "rounded"
    if matches_any(name, claim.counts):
        return "exact"
    return "rounded" if unit_of(figure.unit) else "either"
