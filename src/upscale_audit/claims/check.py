"""The `check` fixture: what a claim's test reads from the ledger, and what it finds."""

import base64
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar
from unittest import SkipTest

from upscale_audit.base.output import PNG_SIGNATURE
from upscale_audit.claims.records import Measure, RecordError, RecordRequest, Records, Rows, Tolerance
from upscale_audit.claims.rules.arithmetic.findings import work_out
from upscale_audit.claims.rules.figures import Figure, Margin
from upscale_audit.claims.rules.judging import A_SHARPER_TEST
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.margins import Decision, above_zero, against_bound, against_range, too_few
from upscale_audit.claims.rules.results import (
    CheckResult,
    Finding,
    MatchedValue,
    Measurement,
    Picture,
    Recorded,
    Refutation,
    Role,
    Table,
)
from upscale_audit.claims.rules.settings import SETTINGS
from upscale_audit.claims.rules.tables import PrintedTable
from upscale_audit.claims.sampling import Estimate

Alternative = TypeVar("Alternative")
UNWRITTEN = "your code"
RECOMPUTED_TOLERANCE = 1e-4  # of a value that has no printed digits, for a baseline
ARITHMETIC_ASSUMES = (
    "The expression says what the authors meant, counts are exact, and other figures are rounded to their last digit."
)


class Check:
    def __init__(self, ledger: Ledger, result: CheckResult, records: Records | None = None) -> None:
        self.result = result
        self._ledger = ledger
        self._role: Role = "claim"
        self._control: str | None = None
        self._subject: str | None = None
        self._readings: dict[str, str] = {}
        self._records = records or Records(ledger.folder)
        self._recorded: set[str] = set()
        self._remade: set[str] = set()
        if result.evidence == "independent":
            result.stand_in = ledger.claims[result.claim].lacking is not None
            result.fitted = ledger.fitted_choices(result.claim, [])

    def printed(self, name: str, *, of: str | None = None) -> Figure:
        """A printed figure of this claim, or of the claim `of`."""
        self._read(name, of)
        return self._ledger.figure(of or self.result.claim, name)

    def row(self, label: str, *, of: str | None = None) -> dict[str, str]:
        """The names of the figures in a row of the claim's table, by column."""
        return self._table(of).row(label)

    def column(self, label: str, *, of: str | None = None) -> dict[str, str]:
        """The names of the figures in a column of the claim's table, by row."""
        return self._table(of).column(label)

    def margin(self, name: str, *, of: str | None = None) -> float:
        return float(self._margin(name, of).size)

    def admits(self, name: str, value: float | Fraction) -> bool:
        """Whether a value rounds to the printed figure, or lies within the ledger's margin for it."""
        figure = self.printed(name)
        if margin := self._ledger.margin(self.result.claim, name):
            low, high = margin.around(figure)
            return low <= value <= high or value in figure
        return value in figure

    def recorded(
        self,
        name: str,
        units: Iterable[str] | None,
        measure: Measure,
        *,
        inputs: Iterable[Path | str] | Path | str = (),
        tolerance: Tolerance | None = None,
        at_hand: Callable[[str], bool] | None = None,
        partial: bool = False,
    ) -> Rows:
        """Return the numbers that `measure` gives for each unit, from the record `name` as far as it has them.

        None stands for the record's own units. The check is skipped if no unit is recorded or can be measured. If only
        some are, it is inconclusive and fails any gate, unless `partial` accepts that.
        """
        __tracebackhide__ = True
        names = None if units is None else list(units)
        paths = [inputs] if isinstance(inputs, Path | str) else inputs
        request = RecordRequest(name, names, measure, [Path(path) for path in paths], tolerance, at_hand)
        try:
            answer = self._records.answer(request)
        except RecordError as error:  # Our own frames would obscure the message.
            raise error.with_traceback(None) from None
        answer.use.may_be_partial = partial or self._role == "beside"
        if answer.use not in self.result.records:
            self.result.records.append(answer.use)
        if answer.recorded:
            if self._role != "beside":  # The count is of the units that decide.
                self._recorded.update(answer.recorded)
                self._remade.update(answer.remade)
                self.result.recorded = Recorded(units=len(self._recorded), remade=len(self._remade))
            self.rests_on(f"record {name}", answer.use.checksum)
        return answer.rows

    def finding(self, holds: bool | None, text: str, *, about: Iterable[str] = ()) -> Finding:
        """Record whether a part of the claim holds; None if the evidence cannot tell. The weakest finding decides.

        `about` names the cells of its table that take this result.
        """
        names = [about] if isinstance(about, str) else about
        finding = Finding(
            outcome="inconclusive" if holds is None else "holds" if holds else "fails",
            text=text,
            role=self._role,
            control=self._control,
            subject=self._subject,
            readings=self._readings,
            figures=[self._read(name) for name in names],
        )
        self.result.findings.append(finding)
        return finding

    def matches(self, name: str, found: float | Fraction | None, *, of: str | None = None, label: str = "") -> None:
        """Check that `found` rounds to the printed figure. A recomputation may use the ledger's margin."""
        figure = self.printed(name, of=of)
        if found is None or not math.isfinite(found):
            self.finding(False, f"{label or name}: printed {figure}, found undefined").figures = [self._read(name, of)]
            return
        # A float stands for its shortest decimal, so that 0.12345 lies on the edge of 0.1234 and of 0.1235.
        exact = Fraction(str(found))
        holds: bool | None = exact in figure
        claimed = str(figure)
        if holds and figure.bound and exact not in figure.as_written:
            holds, claimed = None, f"{figure}, which holds only of the rounded value"
        if self.result.evidence == "recomputed" and (margin := self._ledger.margin(of or self.result.claim, name)):
            low, high = margin.around(figure)
            holds, claimed = holds or low <= exact <= high, margin.show(figure)
        finding = self.finding(holds, f"{label or name}: printed {claimed}, found {float(found):,.12g}")
        finding.figures = [self._read(name, of)]
        if self.result.evidence != "figures":
            finding.match = MatchedValue(label=label or name, value=float(found), digit=float(figure.half_digit))

    def measured(
        self, name: str, estimate: Estimate, *, of: str | None = None, label: str = "", aside: str = ""
    ) -> None:
        """Judge an estimate against a printed figure and the ledger's margin for it.

        A baseline knows the value by its `label`, so words that hold measured numbers belong in `aside`.
        """
        if self.result.evidence == "recomputed":  # The whole data set has no sampling error.
            self.matches(name, estimate.value, of=of, label=label)
            return
        figure = self.printed(name, of=of)
        if figure.bound:
            low, high, claimed = float(figure.as_written.low), float(figure.as_written.high), str(figure)
            decision = against_bound(estimate, figure)
        else:
            margin = self._margin(name, of)
            (low, high), claimed = map(float, margin.around(figure)), margin.show(figure)
            decision = against_range(estimate, low, high)
        finding = self._sampled(decision, label or name, estimate, low, high, f"printed {claimed}", figure, aside)
        finding.figures = [self._read(name, of)]

    def arithmetic(self, expression: str) -> None:
        """Evaluate an expression, as in the ledger's `arithmetic`. A failure also records a refutation."""
        claim = self._ledger.claims[self.result.claim]
        failures = []
        for worked in work_out(expression, claim, self._ledger.claims):
            finding = self.finding(worked.holds, worked.text)
            finding.figures = [self._read(leaf.name, leaf.claim) for leaf in worked.figures]
            if finding.counts and worked.holds is False:
                failures.append(worked.text)
        if failures:
            more = f" It fails in {len(failures)} places in all." if len(failures) > 1 else ""
            self.refute(counterexample=failures[0] + more, assuming=ARITHMETIC_ASSUMES, repaired="", conclusion="")

    def within(self, label: str, estimate: Estimate, low: float, high: float, claimed: str) -> None:
        """Judge an estimate against a range, which `claimed` gives in words."""
        if self.result.evidence == "recomputed":
            self._recomputed(low <= estimate.value <= high, label, estimate.value, f"{claimed}, ")
            return
        self._sampled(against_range(estimate, low, high), label, estimate, low, high, claimed)

    def positive(self, label: str, difference: Estimate, *, aside: str = "") -> None:
        """Judge a direction. It holds if the paired interval lies above zero, and fails if it lies below."""
        if self.result.evidence == "recomputed":
            self._recomputed(difference.value > 0, label, difference.value)
            return
        self._sampled(above_zero(difference), label, difference, 0, math.inf, None, aside=aside)

    def leads(self, rival: str, label: str, lead: Estimate, *, aside: str = "") -> None:
        """The control of a direction: `lead` is the claim's effect minus the rival's, paired, and must lie above zero.

        A rival that does better leaves the claim open, as any control that passes does. It refutes nothing.
        """
        decision = above_zero(lead)
        if decision.holds is False:
            decision = Decision(
                None, 95, f"its control, {rival}, does better, so no sample would decide", A_SHARPER_TEST
            )
        finding = self._sampled(decision, label, lead, 0, math.inf, None, aside=aside)
        finding.lead_over = rival
        if finding.counts and rival not in self.result.controls:
            self.result.controls.append(rival)

    def observed(self, holds: bool | None, text: str, *, units: int) -> None:
        """Record a finding about a sample that has no interval, such as "no exception was seen"."""
        unit = SETTINGS.get().unit
        advice = "" if self.result.evidence == "recomputed" else too_few(units, unit)
        self._about_sample(Decision(holds, 95, advice), text, units, unit)

    def refute(
        self,
        *,
        counterexample: str,
        assuming: str,
        repaired: str,
        conclusion: str,
        repair_carries: bool = False,
        grids: Mapping[str, Any] = {},
    ) -> None:
        """Explain a finding that fails. `repair_carries` says that the argument still works once it is repaired."""
        if repair_carries and not any(finding.role == "repair" for finding in self.result.findings):
            raise AssertionError("repair_carries needs a repair that is checked, under `with check.repair():`")
        self.result.refutation = Refutation(
            counterexample=counterexample,
            assuming=assuming,
            repaired=repaired,
            conclusion=conclusion,
            repair_carries=repair_carries,
            grids={name: [[int(value) for value in row] for row in grid] for name, grid in grids.items()},
        )

    def note(self, text: str) -> None:
        if text not in self.result.notes:
            self.result.notes.append(text)

    def table(self, title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        cells = [["undefined" if cell is None else str(cell) for cell in row] for row in (header, *rows)]
        self.result.tables.append(Table(title=title, rows=cells))

    def picture(self, caption: str, png: bytes) -> None:
        """Add a small PNG image to the audit's page."""
        if not png.startswith(PNG_SIGNATURE):
            raise ValueError("check.picture takes the bytes of a PNG file")
        self.result.pictures.append(Picture(caption=caption, png=base64.b64encode(png).decode()))

    def describes(self) -> None:
        """Declare that the claim only describes the data, so it needs no control."""
        self.result.descriptive = True

    def waits_for(self, what: str) -> None:
        """Say what the check needs if it stays open or is skipped. Open claims are grouped by these few words."""
        self.result.waits_for = what

    def unwritten(self, advice: str) -> None:
        """Skip a drafted check that still lacks its author's code. Every gate fails until it is written."""
        self.waits_for(UNWRITTEN)
        raise SkipTest(advice)

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Findings made inside are about one of several subjects, such as a model. Each gets a result of its own."""
        outer, self._subject = self._subject, subject
        try:
            yield
        finally:
            self._subject = outer

    def unmeasured(self, subject: str, *, waits_for: str) -> None:
        """Record a subject that could not be measured. It keeps the claim open unless another fails."""
        with self.about(subject):
            finding = self.finding(None, f"{subject} is not measured")
        finding.waits_for = waits_for
        if finding.counts:
            self.result.subjects[subject] = "unmeasured"

    def ranges_over(self, what: str) -> None:
        """State what a search or a witness covers, such as "every pair of 8-bit values, in float64"."""
        self.result.ranges_over = what

    def rests_on(self, name: str, checksum: str, *, option: str = "") -> None:
        """Record an input and the option that supplies it, so that a reader can repeat the verdict."""
        self.result.inputs[name] = checksum
        if option and option not in self.result.options:
            self.result.options.append(option)

    def beside(self) -> AbstractContextManager[None]:
        """Findings made inside are shown, but do not decide."""
        return self._as("beside")

    def repair(self) -> AbstractContextManager[None]:
        """Findings made inside check a refuted claim's repaired statement, and must hold."""
        return self._as("repair")

    def control(self, rival: str) -> AbstractContextManager[None]:
        """Make the same findings inside, about a trivial rival. If they all hold too, the check is inconclusive."""
        if self._role != "claim":
            return self._as(self._role, self._control)
        if rival not in self.result.controls:
            self.result.controls.append(rival)
        return self._as("control", rival)

    def readings(self, readings: Mapping[str, Alternative]) -> Iterator[Alternative]:
        """Loop over every reasonable reading, by name. The one that the ledger declares counts, or else the first."""
        question, answers = self._ledger.question(self.result.claim, list(readings))
        self.result.readings[question] = answers
        outer = self._readings
        try:
            for answer in answers:
                self._readings = outer | {question: answer}
                yield readings[answer]
        finally:
            self._readings = outer

    @contextmanager
    def _as(self, role: Role, control: str | None = None) -> Iterator[None]:
        outer = self._role, self._control
        self._role, self._control = role, control
        try:
            yield
        finally:
            self._role, self._control = outer

    def _read(self, name: str, of: str | None = None) -> str:
        """Records that the check reads a figure, and gives its full name."""
        claim = of or self.result.claim
        self._ledger.figure(claim, name)
        if (key := f"{claim}/{name}") not in self.result.figures_read:
            self.result.figures_read.append(key)
            if self.result.evidence == "independent":
                self.result.fitted = self._ledger.fitted_choices(self.result.claim, self.result.figures_read)
        return key

    def _table(self, of: str | None) -> PrintedTable:
        claim = self._ledger.claims[of or self.result.claim]
        if claim.table is None:
            raise LookupError(f"{claim.id} has no table")
        return claim.table

    def _margin(self, name: str, of: str | None) -> Margin:
        claim = of or self.result.claim
        if (margin := self._ledger.margin(claim, name)) is None:
            raise LookupError(f"the ledger has no margin for {name!r} in {claim}")
        return margin

    def _recomputed(self, holds: bool, label: str, value: float, claimed: str = "") -> None:
        finding = self.finding(holds if math.isfinite(value) else None, f"{label}: {claimed}found {value:,.6g}")
        if math.isfinite(value):
            finding.match = MatchedValue(label=label, value=value, digit=abs(value) * RECOMPUTED_TOLERANCE)

    def _about_sample(self, decision: Decision, text: str, units: int, unit: str) -> Finding:
        text = f"{text}, on {units:,} {unit}"
        if decision.advice:
            finding = self.finding(None, f"{text}; {decision.advice}")
            finding.waits_for = decision.waits_for
        else:
            finding = self.finding(decision.holds, text)
        finding.units = units
        return finding

    def _sampled(
        self,
        decision: Decision,
        label: str,
        estimate: Estimate,
        low: float,
        high: float,
        claimed: str | None,
        figure: Figure | None = None,
        aside: str = "",
    ) -> Finding:
        shown = estimate.show(figure.places if figure else 0, decision.level)
        text = f"{claimed}, measured {shown}" if claimed else f"measured {shown}"
        if not math.isnan(estimate.low):
            text = f"{text.removesuffix(')')} at {decision.level}%)"
        heading = f"{label} ({aside})" if aside else label
        finding = self._about_sample(decision, f"{heading}: {text}", estimate.units, estimate.unit)
        low_90, high_90 = estimate.interval(90)
        finding.measurement = Measurement(
            label=label,
            claimed=claimed,
            value=_finite(estimate.value),
            low=_finite(estimate.low),
            high=_finite(estimate.high),
            low_90=_finite(low_90),
            high_90=_finite(high_90),
            target=float(figure.number) if figure else None,
            accept_low=_finite(low),
            accept_high=_finite(high),
            units=estimate.units,
            unit=estimate.unit,
        )
        return finding


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
