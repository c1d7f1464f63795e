"""What a run found. `Audit` is the document that --claims-json writes."""

import math
from collections import Counter
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, computed_field

from upscale_audit.claims.rules.places import Coverage
from upscale_audit.claims.rules.schema import SPREAD, ClaimKeys
from upscale_audit.claims.rules.verdicts import OPEN, STANDING, Evidence, Outcome, Verdict, check_verdict

Role = Literal["claim", "control", "repair", "beside"]
# "conflicting" figures fail together, and nothing shows which of them is wrong.
CellResult = Literal[Verdict, "conflicting", "unchecked"]
SubjectOutcome = Literal["holds", "fails", "inconclusive", "unmeasured"]
Status = Literal["does not survive", "in doubt", "open", "survives after repair", "survives"]

AUTHORS_FILES = "the authors' files"


class Measurement(BaseModel):
    label: str
    claimed: str | None  # None for a direction, which is judged against zero
    value: float | None  # None where the sample leaves it undefined
    low: float | None  # of the 95% interval
    high: float | None
    low_90: float | None
    high_90: float | None
    target: float | None = None  # the printed figure, where there is just one
    accept_low: float | None  # None for an open end
    accept_high: float | None
    units: int
    unit: str


class MatchedValue(BaseModel):
    """A value that was found in data, and compared with a printed figure."""

    label: str
    value: float
    digit: float  # half of the figure's last printed place


class Proof(BaseModel):
    """The terms that the solver was given."""

    ranges_over: str
    definitions: list[str] = []
    premises: list[str]
    goal: str
    by_definition: bool = False


class Query(BaseModel):
    """One question to the solver, for --claims-smt."""

    purpose: str  # a word for the file's name
    asks: str
    statement: str
    script: str | None = None  # in SMT-LIB
    problem: str = ""  # why there is no script


class Finding(BaseModel):
    outcome: Literal["holds", "fails", "inconclusive"]
    text: str
    role: Role = "claim"
    control: str | None = None  # the trivial rival that it is about
    lead_over: str | None = None  # the control whose effect it subtracts
    subject: str | None = None  # the one of several models, say, that it is about
    waits_for: str = ""  # what would decide it, in a few words
    readings: dict[str, str] = {}  # question -> the answer that it assumes
    figures: list[str] = []  # those that it is about, as "claim/name"
    units: int | None = None  # the size of its sample, if it has one
    measurement: Measurement | None = None
    match: MatchedValue | None = None
    proof: Proof | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def counts(self) -> bool:
        return self.role == "claim"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reading(self) -> str | None:
        return " and ".join(self.readings.values()) or None


class Refutation(BaseModel):
    counterexample: str
    assuming: str
    repaired: str
    conclusion: str
    repair_carries: bool = False  # whether the publication's argument still works with the repaired statement
    grids: dict[str, list[list[int]]] = {}  # small squares of values on [0, 255] to draw


class Table(BaseModel):
    title: str
    rows: list[list[str]]  # the first is the header


class Picture(BaseModel):
    caption: str
    png: str  # in base64


class SpotCheck(BaseModel):
    seed: int
    remade: int
    pool: int  # the record's units whose files are available
    pool_is_exact: bool  # Otherwise it includes units that were not tried, and may be absent.
    catches: float  # the smallest share of false rows in the pool that it would meet 95% of the time

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        pool = f"{self.pool:,}" if self.pool_is_exact else f"at most {self.pool:,}"
        drawn = (
            f"Spot check (seed {self.seed}) passed: {self.remade:,} measured again, from a pool of {pool} available."
        )
        if self.remade == self.pool:
            return f"{drawn} It would have caught any false row in that pool."
        share = math.ceil(round(100 * self.catches, 9))
        return f"{drawn} If {share}% of that pool's rows were false, it would have caught one 95% of the time."


class RecordUse(BaseModel):
    """Where the rows of one call to `check.recorded` came from."""

    name: str
    checksum: str = ""
    record_units: int = 0  # all that the record held, listed or not
    units: int = 0  # from the record
    added: int = 0  # of those, by this run's --record
    resumed: int = 0  # of those, from an unfinished --record
    resumed_and_remeasured: int = 0
    discarded: int = 0  # rows of an unfinished --record, which `measure` no longer gives
    dropped: int = 0  # units of a stale record that its replacement lacks, since the check no longer lists them
    measured: int = 0  # in this run, and not recorded
    left_out: int = 0  # neither recorded nor available
    may_be_partial: bool = False  # The check accepts that units are left out, or these rows do not decide.
    stale: str = ""  # why the record that was there could not be used
    remeasured: int = 0  # by default, without --spot-check
    not_remeasured: str = ""  # why none was
    spot_check: SpotCheck | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def sentences(self) -> list[str]:
        fate = "was stale, and was started afresh" if self.units else "is stale, and is not used"
        added = f", {self.added:,} added by this run" if self.added else ""
        resumed = f"{_units(self.resumed)}, of which {self.resumed_and_remeasured:,} measured again"
        sentences = [
            (self.stale, f"The record {self.name} {fate}: {self.stale}."),
            (self.dropped, f"Dropped from it, since the check no longer lists them: {_units(self.dropped)}."),
            (self.units, f"From the record {self.name}: {_units(self.units)}{added}."),
            (self.resumed, f"Kept from an unfinished --record: {resumed}."),
            (
                self.discarded,
                f"Discarded from an unfinished --record, since they now differ: {_units(self.discarded)}.",
            ),
            (self.remeasured, f"Measured again, with the same result: {_units(self.remeasured)}."),
            (self.not_remeasured, f"Not measured again, since {self.not_remeasured}."),
            (self.measured, f"Measured in this run, with no record: {_units(self.measured)} of {self.name}."),
            (self.left_out, f"Left out, since they are neither recorded nor available: {_units(self.left_out)}."),
        ]
        return [sentence for applies, sentence in sentences if applies]


def _units(count: int) -> str:
    return f"{count:,} unit{'s' * (count != 1)}"


class Recorded(BaseModel):
    """A check's units, over all of its records."""

    units: int
    remade: int


class JudgedCell(BaseModel):
    name: str
    text: str
    result: CellResult | None  # None if it holds no figure
    spread: CellResult | None = None  # for what follows its ±


class TableResult(BaseModel):
    """A claim's printed table."""

    corner: str
    columns: list[str]
    rows: dict[str, list[JudgedCell]]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tally(self) -> dict[CellResult, int]:
        counts = Counter(result for row in self.rows.values() for cell in row for result in (cell.result, cell.spread))
        return {result: counts[result] for result in get_args(CellResult) if counts[result]}

    @property
    def unchecked(self) -> list[str]:
        cells = [cell for row in self.rows.values() for cell in row]
        spreads = [cell.name + SPREAD for cell in cells if cell.spread == "unchecked"]
        return [cell.name for cell in cells if cell.result == "unchecked"] + spreads


class CheckResult(BaseModel):
    test: str
    claim: str
    evidence: Evidence
    outcome: Outcome = "not run"
    reason: str = ""  # why it was skipped or is inconclusive, or what went wrong
    stand_in: bool = False  # It measures something else in place of what the ledger says that we lack.
    fitted: list[str] = []  # the free choices that were fitted to figures that it reads
    controls: list[str] = []
    descriptive: bool = False  # The claim only describes the data, so it takes no control.
    subjects: dict[str, SubjectOutcome] = {}
    waits_for: str = ""  # what would decide it, or let it run, in a few words
    recorded: Recorded | None = None
    records: list[RecordUse] = []
    readings: dict[str, list[str]] = {}  # question -> its answers, the declared one first
    ranges_over: str = ""  # for a search or a witness; a solver's proofs say so themselves
    findings: list[Finding] = []
    notes: list[str] = []
    tables: list[Table] = []
    pictures: list[Picture] = []
    refutation: Refutation | None = None
    inputs: dict[str, str] = {}  # name -> checksum
    options: list[str] = []  # what a command needs to repeat it, such as --data=DIR
    figures_read: list[str] = []  # "claim/name"
    queries: list[Query] = Field(default=[], exclude=True)  # They have files of their own.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict | None:
        return check_verdict(self.evidence, self.outcome, fitted=bool(self.fitted), stand_in=self.stand_in)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def partial(self) -> bool:
        return bool(self.unexamined)

    @property
    def unexamined(self) -> str:
        """Say which listed units the check could not examine. Empty if it is whole, or accepts a partial result."""
        for use in self.records:
            if use.left_out and not use.may_be_partial:
                listed = use.units + use.measured + use.left_out
                return (
                    f"The check is partial: {use.left_out:,} of the {listed:,} units of {use.name} are neither "
                    "recorded nor available. Supply them, or accept that with `partial=True`."
                )
        return ""

    def after(self, earlier: "CheckResult | None") -> "CheckResult":
        """Combine two runs of a check, as under a rerun plugin. Different outcomes are an error."""
        if earlier is None or earlier.outcome == self.outcome:
            return self
        if "error" in (earlier.outcome, self.outcome):
            return earlier if earlier.outcome == "error" else self
        reason = f"It ran more than once, and gave {earlier.outcome!r} and then {self.outcome!r}."
        return self.model_copy(update={"outcome": "error", "reason": reason})

    @property
    def by_definition(self) -> bool:
        own = [finding for finding in self.findings if finding.counts]
        return bool(own) and all(finding.proof and finding.proof.by_definition for finding in own)

    @property
    def lacks_control(self) -> bool:
        return self.evidence == "independent" and bool(self.findings) and not (self.controls or self.descriptive)


class ClaimResult(ClaimKeys):
    verdict: Verdict
    partial: bool  # some of its checks were left out
    source: str
    table: TableResult | None = None
    unchecked: list[str]  # the printed figures that no check read in this run, and the cells that none judged
    skipped_modules: list[str]  # those that may hold more of its checks
    choices: dict[str, str]  # name -> history, for each free choice that affects it
    command: str
    checks: list[CheckResult]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def by_definition(self) -> bool:
        return self.verdict == "proved" and all(check.by_definition for check in self.deciding)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why(self) -> str:
        """Say why the claim is not confirmed, and what would decide it."""
        if self.by_definition:
            return "It only restates a definition or its own premises, so it supports no conclusion."
        if self.verdict in STANDING:
            return ""
        if self.verdict == "untested":
            return self._next_step()
        if self.table and not self.deciding:
            results = ", ".join(f"{count:,} {result}" for result, count in self.table.tally.items())
            return f"A table holds only if each of its figures does, and this one has {results}."
        check = self.deciding[0]
        if self.verdict == "consistent":
            if fitted := [name for check in self.deciding for name in check.fitted]:
                return f"It matches, but a free choice was fitted to it: {fitted[0]}. {self._next_step()}".strip()
            return f"Only the printed figures were compared. {self._next_step()}".strip()
        if check.refutation:
            return check.refutation.counterexample
        return check.reason or f"{self.failures[0].rstrip('.')}."

    @computed_field  # type: ignore[prop-decorator]
    @property
    def waits_for(self) -> str:
        """Say what an open claim needs, in a few words that many claims share, so that they can be counted."""
        if self.verdict not in OPEN:
            return ""
        if self.partial or self.skipped_modules:
            return "a whole run"
        if self.verdict == "inconclusive":
            labels = [check.waits_for or "other evidence" for check in self.deciding]
            return labels[0] if labels else "checks of a table's other cells"
        if any(check.fitted for check in self.deciding):
            return AUTHORS_FILES
        return self._missing_evidence()

    def _missing_evidence(self) -> str:
        skipped = [check for check in self.checks if check.outcome == "skipped"]
        if labels := [check.waits_for for check in skipped if check.waits_for]:
            return min(labels, key=lambda label: label == AUTHORS_FILES)  # Public files come first.
        if self.lacking:
            return next((check.waits_for for check in self.checks if check.stand_in and check.waits_for), self.lacking)
        if evidence := {check.evidence for check in skipped if check.verdict}:
            return AUTHORS_FILES if evidence == {"original"} else "data that was not available"
        return "independent evidence" if self.verdict == "consistent" else "a check"

    @property
    def is_bare_draft(self) -> bool:
        return self.draft and not self.checks and not self.skipped_modules

    @property
    def failures(self) -> list[str]:
        findings = (finding for check in self.deciding for finding in check.findings)
        return [finding.text for finding in findings if finding.counts and finding.outcome == "fails"]

    @property
    def was_looked_at(self) -> bool:
        return not self.partial or any(check.outcome != "not run" for check in self.checks)

    @property
    def deciding(self) -> list[CheckResult]:
        return [check for check in self.checks if check.verdict == self.verdict]

    def _next_step(self) -> str:
        if self.partial:
            return "Partial run: some of its checks were left out."
        skipped = [check for check in self.checks if check.outcome == "skipped" and check.verdict]
        obtainable = [check for check in skipped if check.evidence != "original"]
        if obtainable:
            return obtainable[0].reason
        if self.skipped_modules:
            return f"{self.skipped_modules[0]} was skipped whole; `pytest -rs` says why."
        if self.lacking:
            return f"Needs {self.lacking}."
        if skipped:
            return skipped[0].reason
        if self.draft and self.verdict == "untested":
            return "A draft. Next, add its `arithmetic` in the ledger, write a test for it, or make it an [[excuse]]."
        return "None of its tests can give a verdict." if self.verdict == "untested" else ""


class Conclusion(BaseModel):
    """One publication."""

    source: str
    url: str | None
    about: str | None
    statement: str | None
    qualifier: str | None = None
    status: Status  # never better than the weakest of `subjects`
    subjects: dict[str, Status] = {}
    rests_on: list[str]
    turns_on: list[str]  # those of `rests_on` that give it this status
    readings: list[dict[str, Any]]
    remarks: list[str]
    file: str | None = None  # the paper that the ledger names, without its folder
    excuses: list[str] = []


class Departure(BaseModel):
    """One way in which a run differs from its baseline. None stands for absent."""

    subject: str  # a claim's id, or a publication's title
    fact: str
    old: str | None
    new: str | None


class Audit(BaseModel):
    claims: list[ClaimResult]
    conclusions: list[Conclusion]
    partial: bool
    problems: list[str]  # faults of the suite and failed gates; any fails the run
    notices: list[str] = []  # what the run could not check, without failing
    coverage: list[Coverage] = []  # of the publications whose papers were given
    differences: list[Departure] = []
    baseline_updated: bool = False
    environment: dict[str, Any]

    @property
    def has_failed(self) -> bool:
        return bool(self.problems) or any(claim.verdict == "error" for claim in self.claims)
