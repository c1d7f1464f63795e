"""What the audit found for each publication, arranged for a reader with two minutes."""

from dataclasses import dataclass

from upscale_audit.claims.rules.results import Audit, ClaimResult, Conclusion, Status
from upscale_audit.claims.rules.verdicts import STANDING

MOST_EXAMPLES = 4
BECAUSE: dict[Status, str] = {
    "does not survive": "The conclusion does not survive: it rests on a claim that is false.",
    "in doubt": "The conclusion is in doubt: a claim that it rests on came out otherwise when it was measured again.",
    "open": "The conclusion is open: nothing here overturns it, but not all that it rests on is settled.",
    "survives after repair": "The conclusion survives after repair: a premise is false, but a mended one will do.",
    "survives": "The conclusion survives: every claim that it rests on stands.",
}


@dataclass(frozen=True)
class Summary:
    publication: Conclusion
    claims: list[ClaimResult]

    @property
    def status(self) -> str:
        if not self.publication.rests_on:
            return "The conclusion is open: the ledger does not say what it rests on."
        return BECAUSE[self.publication.status]

    @property
    def standing(self) -> list[ClaimResult]:
        return [claim for claim in self.claims if claim.verdict in STANDING and not claim.by_definition]

    @property
    def main_standing(self) -> list[ClaimResult]:
        return self._premises_first(self.standing)[:MOST_EXAMPLES]

    @property
    def by_definition(self) -> list[ClaimResult]:
        return [claim for claim in self.claims if claim.by_definition]

    @property
    def open(self) -> list[ClaimResult]:
        return self.having("inconclusive", "consistent", "untested")

    @property
    def main_open(self) -> list[ClaimResult]:
        """All that keep the conclusion open, or else a few that were measured without result."""
        undecided = self.open + self.by_definition
        premises = [claim for claim in undecided if claim.id in self.publication.rests_on]
        return premises or (self.having("inconclusive") or self.open)[:MOST_EXAMPLES]

    @property
    def left_out(self) -> list[str]:
        """The claims that the conclusion rests on, and that this run did not select."""
        ran = {claim.id for claim in self.claims}
        return [name for name in self.publication.rests_on if name not in ran]

    def having(self, *verdicts: str) -> list[ClaimResult]:
        return [claim for claim in self.claims if claim.verdict in verdicts]

    def _premises_first(self, claims: list[ClaimResult]) -> list[ClaimResult]:
        return sorted(claims, key=lambda claim: claim.id not in self.publication.rests_on)


def summaries(audit: Audit) -> list[Summary]:
    return [
        Summary(publication, [claim for claim in audit.claims if claim.source == publication.source])
        for publication in audit.conclusions
    ]
