"""What the audit found for each publication, arranged for a reader with two minutes."""

from dataclasses import dataclass

from upscale_audit.claims.rules.results import Audit, ClaimResult, Conclusion, Status
from upscale_audit.claims.rules.verdicts import STANDING, VERDICTS, Verdict

BECAUSE: dict[Status, str] = {
    "does not survive": "it rests on a claim that is false",
    "in doubt": "a claim that it rests on came out otherwise when it was measured again",
    "open": "nothing here overturns it, but not all that it rests on is settled",
    "survives after repair": "a premise is false, but the argument works once it is corrected",
    "survives": "every claim that it rests on stands",
}
GROUPS: dict[str, tuple[Verdict, ...]] = {
    "Where a check broke": ("error",),
    "What is false": ("refuted",),
    "What came out otherwise when it was measured again": ("differs",),
    "What stands": STANDING,
    "What is open": ("inconclusive", "consistent"),
    "What nobody has tested": ("untested",),
}
BY_DEFINITION = "What is true by definition"


@dataclass(frozen=True)
class Summary:
    publication: Conclusion
    claims: list[ClaimResult]

    @property
    def status(self) -> str:
        """A run that left out a premise has not found the conclusion to be open."""
        return "not judged" if self.left_out and self.publication.status == "open" else self.publication.status

    @property
    def because(self) -> str:
        if not self.publication.rests_on:
            return "the ledger does not say what it rests on"
        reason = BECAUSE[self.publication.status]
        if not self.left_out:
            return reason
        lacking = f"this run left out {len(self.left_out)} of the claims that it rests on"
        return lacking if self.publication.status == "open" else f"{reason}, and {lacking}"

    @property
    def sentence(self) -> str:
        verb = "" if self.status.startswith(("survives", "does")) else "is "
        return f"The conclusion {verb}{self.status}: {self.because}."

    @property
    def subjects(self) -> str:
        """Each subject's own status, such as "Standard: survives; SwinIR: open"."""
        if self.left_out:
            return ""
        return "; ".join(f"{subject}: {status}" for subject, status in self.publication.subjects.items())

    @property
    def details(self) -> list[str]:
        """The sentences that go wherever the status does."""
        details = [f"{self.subjects}."] if self.subjects else []
        if self.publication.qualifier:
            details.append(f"Our qualifier: {self.publication.qualifier}")
        return details

    @property
    def left_out(self) -> list[str]:
        """The claims that the conclusion rests on, and that this run did not select."""
        ran = {claim.id for claim in self.claims if claim.was_looked_at}
        return [name for name in self.publication.rests_on if name not in ran]

    @property
    def turning(self) -> list[ClaimResult]:
        """The claims that give the conclusion its status."""
        return [claim for claim in self.claims if claim.id in self.publication.turns_on and claim.was_looked_at]

    @property
    def illustrated(self) -> list[ClaimResult]:
        return [claim for claim in self.claims if any(check.pictures for check in claim.checks)]

    @property
    def groups(self) -> dict[str, list[ClaimResult]]:
        """Every claim once, under a heading. Those that the conclusion rests on come first."""
        ordered = sorted(self.claims, key=self._rank)
        groups = {
            title: [claim for claim in ordered if claim.verdict in verdicts and not claim.by_definition]
            for title, verdicts in GROUPS.items()
        }
        groups[BY_DEFINITION] = [claim for claim in ordered if claim.by_definition]
        return {title: claims for title, claims in groups.items() if claims}

    def _rank(self, claim: ClaimResult) -> tuple[bool, int]:
        return claim.id not in self.publication.rests_on, VERDICTS.index(claim.verdict)


def summaries(audit: Audit) -> list[Summary]:
    return [
        Summary(publication, [claim for claim in audit.claims if claim.source == publication.source])
        for publication in audit.conclusions
    ]
