"""What the audit found for each publication, arranged for quick reading."""

from dataclasses import dataclass

from upscale_audit.claims.rules.results import Audit, ClaimResult, Conclusion, Status
from upscale_audit.claims.rules.verdicts import STANDING, VERDICTS, Verdict

BECAUSE: dict[Status, str] = {
    "does not survive": "it depends on a claim that is false",
    "in doubt": "a claim that it depends on gave a different result when measured again",
    "open": "nothing contradicts it, but some claims that it depends on are undecided",
    "survives after repair": "a premise is false, but the argument works once it is corrected",
    "survives": "every claim that it depends on holds",
}
GROUPS: dict[str, tuple[Verdict, ...]] = {
    "Where a check had an error": ("error",),
    "What is false": ("refuted",),
    "What gave a different result when measured again": ("differs",),
    "What holds": STANDING,
    "What is open": ("inconclusive", "consistent"),
    "What is untested": ("untested",),
}
BY_DEFINITION = "What is true by definition"


@dataclass(frozen=True)
class Summary:
    publication: Conclusion
    claims: list[ClaimResult]

    @property
    def status(self) -> str:
        """The conclusion's status. It is "not judged", rather than open, if the run left out a premise."""
        return "not judged" if self.left_out and self.publication.status == "open" else self.publication.status

    @property
    def because(self) -> str:
        if not self.publication.rests_on:
            return "the ledger does not say what it depends on"
        reason = BECAUSE[self.publication.status]
        if not self.left_out:
            return reason
        lacking = f"this run left out {len(self.left_out)} of the claims that it depends on"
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
        """The claims that the conclusion depends on, and that this run did not select."""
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
        """Every claim once, under a heading. Those that the conclusion depends on come first."""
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
