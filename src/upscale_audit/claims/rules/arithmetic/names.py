"""Finds the figures that an expression names."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from upscale_audit.claims.rules.arithmetic.kinds import kind_of
from upscale_audit.claims.rules.arithmetic.terms import Leaf
from upscale_audit.claims.rules.schema import Claim
from upscale_audit.claims.rules.tables import PrintedTable

MOST_PLACES = 100  # so that no product grows to millions of digits


@dataclass(frozen=True)
class Names:
    own: Claim
    claims: Mapping[str, Claim]

    def figure(self, claim: Claim, name: str) -> Leaf:
        figure = claim.figure(name)
        if abs(figure.places) > MOST_PLACES:
            raise ValueError(f"{name} has an exponent beyond {MOST_PLACES}")
        return Leaf(name, figure, kind_of(claim, name, figure), claim.id)

    def quoted(self, text: str) -> list[Leaf]:
        """A figure of this claim, or ID/NAME. Globs in the id give that figure of several claims."""
        pattern, slash, name = text.partition("/")
        if text in self.own.parts or not slash:
            return [self.figure(self.own, text)]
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
