"""The `check` fixture: what a claim's test reads from the ledger, and what it finds."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, TypeVar

from upscale_audit.claims.figures import Figure
from upscale_audit.claims.ledger import Ledger
from upscale_audit.claims.results import CheckResult, Finding, Measurement, Refutation, Table
from upscale_audit.claims.sampling import FEWEST_IMAGES, Estimate
from upscale_audit.claims.verdicts import WEAKEST_FIRST, Outcome

Reading = TypeVar("Reading")


class Check:
    def __init__(self, ledger: Ledger, result: CheckResult) -> None:
        self.result = result
        self._ledger = ledger

    def printed(self, name: str, *, of: str | None = None) -> Figure:
        """A printed figure of this claim, or of the claim `of`."""
        claim = of or self.result.claim
        if (key := f"{claim}/{name}") not in self.result.figures_read:
            self.result.figures_read.append(key)
        return self._ledger.figure(claim, name)

    def margin(self, name: str, *, of: str | None = None) -> float:
        margins = self._ledger.claims[of or self.result.claim].margins
        if name not in margins:
            raise LookupError(f"the ledger has no margin for {name!r} in {of or self.result.claim}")
        return float(Figure.parse(margins[name]))

    def finding(self, holds: bool | None, text: str) -> None:
        """Whether a part of the claim holds; None if the evidence cannot tell. The weakest finding decides."""
        self.result.findings.append(
            Finding(outcome="inconclusive" if holds is None else "holds" if holds else "fails", text=text)
        )

    def matches(self, name: str, found: float | Fraction | None, *, of: str | None = None, label: str = "") -> None:
        """Digit for digit: `found` must round to the printed figure."""
        figure = self.printed(name, of=of)
        if found is None:
            self.finding(False, f"{label or name}: printed {figure}, found undefined")
        else:
            # A float stands for its shortest decimal, so that 0.12345 lies on the edge of 0.1234 and of 0.1235.
            holds = Fraction(str(found)) in figure
            self.finding(holds, f"{label or name}: printed {figure}, found {float(found):,.12g}")

    def measured(self, name: str, estimate: Estimate, *, of: str | None = None, label: str = "") -> None:
        """Judge an estimate against a printed figure and the ledger's margin for it."""
        figure, margin = self.printed(name, of=of), self.margin(name, of=of)
        self.within(
            label or name, estimate, float(figure) - margin, float(figure) + margin, f"printed {figure} ± {margin:g}"
        )
        if measurement := self.result.findings[-1].measurement:
            measurement.target = float(figure)

    def within(self, label: str, estimate: Estimate, low: float, high: float, claimed: str) -> None:
        """Holds if the estimate lies in the range (`claimed`, in words), and fails if its interval lies outside."""
        outside = estimate.high < low or estimate.low > high
        holds = True if low <= estimate.value <= high else False if outside else None
        self._sampled(holds, label, estimate, low, high, claimed)

    def positive(self, label: str, difference: Estimate) -> None:
        """A direction: holds if the paired interval lies above zero, and fails if it lies below."""
        holds = True if difference.low > 0 else False if difference.high < 0 else None
        self._sampled(holds, label, difference, 0, math.inf, None)

    def observed(self, holds: bool | None, text: str, *, images: int) -> None:
        """A finding about a sample that has no interval, such as "no exception was seen"."""
        few = images < FEWEST_IMAGES
        self.finding(None if few else holds, f"{text} ({images} images{f', under {FEWEST_IMAGES}' if few else ''})")

    def refute(
        self, *, counterexample: str, assuming: str, repaired: str, conclusion: str, grids: Mapping[str, Any] = {}
    ) -> None:
        """Explain a finding that fails. Assert the repaired statement in the same test."""
        squares = {name: [[int(value) for value in row] for row in grid] for name, grid in grids.items()}
        self.result.refutation = Refutation(
            counterexample=counterexample, assuming=assuming, repaired=repaired, conclusion=conclusion, grids=squares
        )

    def note(self, text: str) -> None:
        if text not in self.result.notes:
            self.result.notes.append(text)

    def table(self, title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        cells = [["undefined" if cell is None else str(cell) for cell in row] for row in (header, *rows)]
        self.result.tables.append(Table(title=title, rows=cells))

    def rests_on(self, name: str, checksum: str, *, option: str = "") -> None:
        """Record an input and the option that supplies it, so that a reader can repeat the verdict."""
        self.result.inputs[name] = checksum
        if option and option not in self.result.options:
            self.result.options.append(option)

    @contextmanager
    def beside(self) -> Iterator[None]:
        """Findings made inside are shown, but do not decide."""
        start = len(self.result.findings)
        yield
        for finding in self.result.findings[start:]:
            finding.counts = False

    def readings(self, readings: Mapping[str, Reading]) -> Iterator[Reading]:
        """Loop over the readings of an ambiguous claim. The kindest decides (the first, in a tie); all are shown."""
        groups = {}
        for name, reading in readings.items():
            start = len(self.result.findings)
            yield reading
            groups[name] = self.result.findings[start:]
        kindest = max(groups, key=lambda name: WEAKEST_FIRST.index(weakest(groups[name])))
        for name, findings in groups.items():
            for finding in findings:
                finding.reading, finding.counts = name, finding.counts and name == kindest
        self.note(f"The verdict rests on this reading: {kindest}.")

    def _sampled(
        self, holds: bool | None, label: str, estimate: Estimate, low: float, high: float, claimed: str | None
    ) -> None:
        against = f"{claimed}, " if claimed else ""
        self.observed(holds, f"{label}: {against}measured {estimate.show()}", images=estimate.images)
        numbers = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
        numbers |= {"accept_low": low, "accept_high": high}
        finite = {key: value if math.isfinite(value) else None for key, value in numbers.items()}
        self.result.findings[-1].measurement = Measurement(
            label=label, claimed=claimed, images=estimate.images, **finite
        )


def weakest(findings: Iterable[Finding]) -> Outcome:
    outcomes: list[Outcome] = [finding.outcome for finding in findings if finding.counts]
    if not outcomes:
        raise AssertionError("the check recorded no finding, so it shows nothing")
    return min(outcomes, key=WEAKEST_FIRST.index)
