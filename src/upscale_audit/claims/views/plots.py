"""Where the page draws each measured figure: against its printed value and margin, beside its controls."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from upscale_audit.claims.rules.results import CheckResult, ClaimResult, Finding, Measurement
from upscale_audit.claims.rules.verdicts import WEAKEST_FIRST, Outcome
from upscale_audit.claims.sampling import Estimate
from upscale_audit.claims.views.text import about_subject, is_declared

PADDING = 9  # percent of the width at each end, so that a mark or its label is not cut
MAX_STRETCH = 1.5  # A control further off than this many times the claim's own span would squash the rest.
MAX_TICKS = 6
AGAINST_RANGE = {"holds": "inside", "fails": "outside", "inconclusive": "undecided"}
AGAINST_ZERO = {"holds": "above 0", "fails": "below 0", "inconclusive": "undecided"}

RowKind = Literal["own", "reading", "control", "beside"]
Measured = tuple[Finding, Measurement]


@dataclass(frozen=True)
class PlotAxis:
    low: float
    high: float

    def place(self, value: float) -> float:
        """In percent of the width. A value beyond an edge is clamped to it."""
        inner = (value - self.low) / (self.high - self.low)
        return round(min(max(PADDING + (100 - 2 * PADDING) * inner, 0), 100), 2)

    def span(self, low: float | None, high: float | None) -> tuple[float, float]:
        """An open end runs to the edge."""
        return 0 if low is None else self.place(low), 100 if high is None else self.place(high)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each with its place."""
        rough = (self.high - self.low) / (MAX_TICKS - 1)
        power = math.floor(math.log10(rough))
        step = next(factor * 10.0**power for factor in (1, 2, 5, 10) if factor * 10.0**power >= rough)
        places = max(0, -math.floor(math.log10(step) + 1e-9))
        slack = (self.high - self.low) * 0.04  # Round values just past the ends still have room for a label.
        ticks = []
        for multiple in count(math.ceil((self.low - slack) / step)):
            value = multiple * step
            if value > self.high + slack:
                break
            label = f"{value:z,.{places}f}"
            ticks.append((self.place(value), label if len(label) < 10 else f"{value:.10g}"))
        return ticks


@dataclass(frozen=True)
class PlotMark:
    at: float
    wide: tuple[float, float] | None  # the 95% interval
    narrow: tuple[float, float] | None

    @property
    def off_scale(self) -> bool:
        return self.at in (0, 100)


@dataclass(frozen=True)
class PlotRow:
    kind: RowKind
    name: str
    value: str
    outcome: Outcome
    result: str
    described: str  # its findings, in words
    marks: list[PlotMark]  # none for a value that is undefined


@dataclass(frozen=True)
class ClaimPlot:
    title: str
    claimed: str
    sample: str
    stand_in: bool
    band: tuple[float, float]  # the accepted range
    target: float | None  # the printed figure, or zero for a direction
    target_name: str
    ticks: list[tuple[float, str]]
    rows: list[PlotRow]

    @property
    def rank(self) -> tuple[bool, int]:
        """Sort by outcome. The weakest finding decides a check, so its plot comes first."""
        own = [WEAKEST_FIRST.index(row.outcome) for row in self.rows if row.kind == "own"]
        return self.stand_in, min(own, default=len(WEAKEST_FIRST))


def claim_plots(claim: ClaimResult) -> list[ClaimPlot]:
    """Return a claim's plots, starting with those of the checks that gave the verdict."""
    ranked = [(check.verdict != claim.verdict, plot) for check in claim.checks for plot in check_plots(check)]
    return [plot for _, plot in sorted(ranked, key=lambda pair: (pair[0], pair[1].rank))]


def check_plots(check: CheckResult) -> list[ClaimPlot]:
    """Make a plot for each figure and subject, with all its readings, and the declared reading's controls."""
    measured = [(finding, finding.measurement) for finding in check.findings if finding.measurement]
    groups: dict[Hashable, list[Measured]] = defaultdict(list)
    for finding, found in sorted(measured, key=lambda pair: not pair[0].counts):
        key = _against(finding, found), finding.subject, found.label
        if finding.counts:
            groups[key].append((finding, found))
        elif is_declared(check, finding):
            for group in _hosts(finding, found, list(groups.values())) or [groups[key]]:
                group.append((finding, found))
    return [_plot(check, group) for group in groups.values()]


def _against(finding: Finding, found: Measurement) -> Hashable:
    return *finding.figures, found.claimed, found.accept_low, found.accept_high


def _hosts(finding: Finding, found: Measurement, groups: list[list[Measured]]) -> list[list[Measured]]:
    """The plots on which a control, or a finding that is only shown beside, belongs."""
    alike = [
        group
        for group in groups
        if _against(*group[0]) == _against(finding, found) and finding.subject in (None, group[0][0].subject)
    ]
    namesakes = [group for group in alike if group[0][1].label == found.label]
    # Two directions may be in different units, though both are compared with zero.
    return namesakes or (alike[:1] if found.claimed else [])


def _plot(check: CheckResult, group: list[Measured]) -> ClaimPlot:
    finding, first = group[0]
    leading = [found for one, found in group if one.counts] or [first]
    target = first.target if first.claimed else 0
    axis = _axis(leading, [found for _, found in group], target)
    sizes = sorted({found.units for found in leading})
    fewest = f"{sizes[0]:,} to " if len(sizes) > 1 else ""
    return ClaimPlot(
        title=about_subject(finding.subject, first.label),
        claimed=first.claimed or "compared with zero",
        sample=f"{fewest}{sizes[-1]:,} {first.unit}",
        stand_in=check.stand_in,
        band=axis.span(first.accept_low, first.accept_high),
        target=None if target is None else axis.place(target),
        target_name="printed" if first.claimed else "zero",
        ticks=axis.ticks,
        rows=list(_rows(check, group, axis)),
    )


def _axis(leading: list[Measurement], everything: list[Measurement], target: float | None) -> PlotAxis:
    marks = [target, leading[0].accept_low, leading[0].accept_high]
    marks += [mark for found in leading for mark in (found.value, found.low, found.high)]
    known = [mark for mark in marks if mark is not None] or [0]
    low, high = min(known), max(known)
    if math.isclose(low, high):
        room = abs(low) / 10 or 1
        low, high = low - room, high + room
    reach = MAX_STRETCH * (high - low)
    others = [mark for found in everything for mark in (found.value, found.low, found.high) if mark is not None]
    near = [mark for mark in others if low - reach <= mark <= high + reach]
    return PlotAxis(min([low, *near]), max([high, *near]))


def _rows(check: CheckResult, group: list[Measured], axis: PlotAxis) -> Iterator[PlotRow]:
    """Make a plot's rows. Other readings share a row if they have the same outcome."""
    readings: dict[Outcome, list[Measured]] = defaultdict(list)
    for finding, found in group:
        if finding.counts and is_declared(check, finding):
            yield _row("own", "measured", [(finding, found)], axis)
        elif finding.counts:
            readings[finding.outcome].append((finding, found))
    for alike in readings.values():
        answers = [one for asked, one in alike[0][0].readings.items() if one != check.readings[asked][0]]
        name = f"{len(alike)} other readings" if len(alike) > 1 else f"other reading: {' and '.join(answers)}"
        yield _row("reading", name, alike, axis)
    for finding, found in group:
        label = "" if found.label == group[0][1].label else found.label
        if finding.control:
            name = f"control: {finding.control} ({label})" if label else f"control: {finding.control}"
            yield _row("control", name, [(finding, found)], axis)
        elif not finding.counts:
            yield _row("beside", f"{finding.role}: {label}" if label else finding.role, [(finding, found)], axis)


def _row(kind: RowKind, name: str, alike: list[Measured], axis: PlotAxis) -> PlotRow:
    finding, first = alike[0]
    defined = sorted(((found.value, found) for _, found in alike if found.value is not None), key=lambda pair: pair[0])
    ends = dict.fromkeys(_value(found) for _, found in defined[:1] + defined[-1:])
    marks = [_mark(value, found, axis) for value, found in defined]
    result = (AGAINST_RANGE if first.claimed else AGAINST_ZERO)[finding.outcome]
    return PlotRow(
        kind=kind,
        name=name,
        value=" to ".join(ends) or "undefined",
        outcome=finding.outcome,
        result="" if not marks else result if any(mark.wide for mark in marks) else "no interval",
        described=" ".join(f"{one.reading}: {one.text}." if one.reading else f"{one.text}." for one, _ in alike),
        marks=marks,
    )


def _mark(value: float, found: Measurement, axis: PlotAxis) -> PlotMark:
    return PlotMark(
        at=axis.place(value),
        wide=None if found.low is None or found.high is None else axis.span(found.low, found.high),
        narrow=None if found.low_90 is None or found.high_90 is None else axis.span(found.low_90, found.high_90),
    )


def _value(found: Measurement) -> str:
    """Format a value with as many digits as its interval supports."""
    value, low, high = (math.nan if number is None else number for number in (found.value, found.low, found.high))
    return Estimate(value, low, high, found.units, unit=found.unit).show().partition(" ")[0]
