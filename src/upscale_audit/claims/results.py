"""What a run found. `Audit` is the document that --claims-json writes."""

from typing import Any, Literal

from pydantic import BaseModel, computed_field

from upscale_audit.claims.verdicts import Evidence, Outcome, Verdict, check_verdict


class Measurement(BaseModel):
    label: str
    claimed: str | None  # None for a direction, which is judged against zero
    value: float | None  # None where the sample leaves it undefined
    low: float | None
    high: float | None
    target: float | None = None  # the printed figure, where there is just one
    accept_low: float | None  # None for an open end
    accept_high: float | None
    images: int


class Finding(BaseModel):
    outcome: Literal["holds", "fails", "inconclusive"]
    text: str
    counts: bool = True  # False if it is only shown beside the verdict
    reading: str | None = None
    measurement: Measurement | None = None


class Refutation(BaseModel):
    counterexample: str
    assuming: str
    repaired: str
    conclusion: str
    grids: dict[str, list[list[int]]] = {}  # small squares of values on [0, 255] to draw


class Table(BaseModel):
    title: str
    rows: list[list[str]]  # the first is the header


class CheckResult(BaseModel):
    test: str
    claim: str
    evidence: Evidence
    outcome: Outcome = "not run"
    reason: str = ""  # why it was skipped, or what went wrong
    findings: list[Finding] = []
    notes: list[str] = []
    tables: list[Table] = []
    refutation: Refutation | None = None
    inputs: dict[str, str] = {}  # name -> checksum
    options: list[str] = []  # what a command needs to repeat it, such as --data=DIR
    figures_read: list[str] = []  # "claim/name"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict | None:
        return check_verdict(self.evidence, self.outcome)


class ClaimResult(BaseModel):
    id: str
    statement: str
    verdict: Verdict
    partial: bool  # some of its checks were left out
    source: str
    section: str
    printed: dict[str, str]
    command: str
    checks: list[CheckResult]

    @property
    def why_untested(self) -> str:
        if self.partial:
            return "Partial run: some of its checks were left out."
        skipped = [check for check in self.checks if check.outcome == "skipped"]
        obtainable = [check for check in skipped if check.evidence != "original"]
        return (obtainable or skipped)[0].reason if skipped else "None of its tests can earn a verdict."


class Conclusion(BaseModel):
    source: str
    url: str | None
    statement: str | None
    status: str
    rests_on: list[str]


class Audit(BaseModel):
    claims: list[ClaimResult]
    conclusions: list[Conclusion]
    partial: bool
    problems: list[str]  # faults of the suite and failed gates; any makes the run red
    environment: dict[str, Any]
