"""One call to `check.recorded`: takes rows from the record, measures the other units, and tests the rows."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from unittest import SkipTest

from upscale_audit.claims.records.inputs import Input, why_stale
from upscale_audit.claims.records.remeasuring import (
    SECONDS_A_RECORD,
    SLOWEST_UNIT_SECONDS,
    Measurement,
    Remeasuring,
    identity,
)
from upscale_audit.claims.records.request import RecordError, RecordRequest, Rows, UnitRow, as_row
from upscale_audit.claims.records.storage import (
    Record,
    TimedRow,
    record_path,
)
from upscale_audit.claims.rules.results import RecordUse


@dataclass
class RunOptions:
    ledger_folder: Path
    recording: bool = False
    spot_check: float | None = None  # how many units to measure again: infinite for all, and None for the default
    seed: int = 0
    packages: Sequence[str] = ()
    skips: tuple[type[BaseException], ...] = (SkipTest,)  # what a `measure` that skips raises


@dataclass(frozen=True)
class RecordAnswer:
    rows: Rows
    use: RecordUse
    recorded: list[str]  # the units whose rows come from the record
    remade: list[str]


@dataclass
class Shared:
    """What the checks that use one name share in a run."""

    record: Record | None
    was_used: bool = False
    added: set[str] = field(default_factory=set)
    restarted: str = ""  # why the record that this run replaced was stale
    # Both are by the inputs' checksums first.
    unrecorded: dict[Hashable, dict[str, UnitRow]] = field(default_factory=lambda: defaultdict(dict))
    measurements: dict[Hashable, Measurement] = field(default_factory=dict)


class Call:
    """One call to `check.recorded`."""

    def __init__(self, options: RunOptions, shared: Shared, request: RecordRequest, inputs: Sequence[Input]) -> None:
        self.options, self.shared, self.request, self.inputs = options, shared, request, inputs
        self.path = record_path(options.ledger_folder, request.name)
        self.use = RecordUse(name=request.name)
        own_units = list(shared.record.rows) if shared.record else []
        self.units = own_units if request.units is None else request.units

        absent = [one.name for one in self.inputs if not one.checksum]
        self.can_measure = not absent
        if absent:
            request.missing = f"{absent[0]} is not available"

        checksums = tuple(one.checksum for one in self.inputs)
        self.unrecorded = shared.unrecorded[checksums]
        # Each further function under one name gets less time, so that all together take under 1.7 times the first's.
        seconds = SECONDS_A_RECORD / (len(shared.measurements) + 1) ** 2
        key = checksums, identity(request.measure)
        self.measurement = shared.measurements.setdefault(key, Measurement(seconds))

    def answer(self) -> RecordAnswer:
        request, use = self.request, self.use
        stale = self.why_stale()
        recorded = self.recorded_rows()
        rows = self._rows(recorded)
        if not rows:
            state = f"The record {use.name} is stale, since {stale}" if stale else f"Nothing of {use.name} is recorded"
            raise SkipTest(f"{state}, and no unit could be measured{request.because}.")
        example = self.shared.record.first_row if self.shared.record and not stale else {}
        unrecorded = {unit: row for unit, row in rows.items() if unit not in recorded}
        request.require_same_keys(example | unrecorded)  # A record's rows were checked when it was written.

        use.stale = stale or self.shared.restarted
        use.units = len(recorded)
        use.added = len(self.shared.added.intersection(recorded))
        use.measured = len(rows) - len(recorded)
        use.left_out = len(self.units) - len(rows)
        if self.shared.record and recorded:
            self.shared.was_used = True
            use.checksum = self.shared.record.checksum[:16]
            use.record_units = len(self.shared.record.rows)
        if self.options.spot_check and recorded:
            remade = self._spot_check(recorded, self.options.spot_check)
            self.briefly(unrecorded, self.measurement, 0)  # Another function may have measured these.
        else:
            remade = self._test_by_default(rows, recorded)
        return RecordAnswer(Rows.of(rows), use, list(recorded), remade)

    def why_stale(self) -> str:
        return why_stale(self.shared.record.inputs, self.inputs) if self.shared.record else ""

    def recorded_rows(self) -> dict[str, UnitRow]:
        """Return the rows of the listed units, unless the record is stale."""
        record = self.shared.record
        if record is None or self.why_stale():
            return {}
        return {unit: record.rows[unit] for unit in self.units if unit in record.rows}

    def _rows(self, recorded: Mapping[str, UnitRow]) -> dict[str, UnitRow]:
        rows = {}
        for unit in self.units:
            if unit in recorded:
                rows[unit] = recorded[unit]
            elif unit in self.unrecorded:
                rows[unit] = self.unrecorded[unit]
            elif not self.options.recording and (measured := self.measure(unit)):  # Recording has already tried it.
                rows[unit] = self.unrecorded[unit] = measured.row
        return rows

    def measure(self, unit: str) -> TimedRow | None:
        """Measure a unit that has no row. Return None if its files or the inputs are not available."""
        if not self.can_measure:
            return None
        start = perf_counter()
        try:
            row = self.measurement.made[unit] = as_row(self.request.measure(unit))
        except FileNotFoundError as error:
            self.request.missing = self.request.missing or str(error)
            return None
        return TimedRow(row, perf_counter() - start)

    def _spot_check(self, recorded: Mapping[str, UnitRow], count: float) -> list[str]:
        """Do as --spot-check asks. Return the recorded units that were measured again."""
        remade: list[str] = []
        if self.can_measure:
            remade, self.use.spot_check = self.remeasuring(self.measurement).spot_check(recorded, count)
        if not remade:
            raise RecordError(f"--spot-check: no unit of the record {self.use.name} is available{self.request.because}")
        return remade

    def _test_by_default(self, rows: Mapping[str, UnitRow], recorded: Mapping[str, UnitRow]) -> list[str]:
        """Test the rows against this `measure`, or note why not. Return the recorded units that were measured again."""
        seconds = self.shared.record.unit_seconds if self.shared.record and recorded else 0
        remade = [unit for unit in self.briefly(rows, self.measurement, seconds) if unit in recorded]
        self.use.remeasured = len(remade)
        is_untested = not remade and self.measurement.made.keys().isdisjoint(recorded)
        if recorded and is_untested and self.options.spot_check is None:
            self.use.not_remeasured = self._why_not_remeasured(seconds)
        return remade

    def _why_not_remeasured(self, seconds: int) -> str:
        if seconds > SLOWEST_UNIT_SECONDS:
            return f"a unit takes about {seconds:,} seconds; --spot-check=N measures N"
        if self.measurement.remade:
            return "another check's units used up the time"
        return f"no unit is available{self.request.because}"

    def remeasuring(self, measurement: Measurement) -> Remeasuring:
        return Remeasuring(self.request, measurement, self.options.seed, self.options.skips)

    def briefly(self, rows: Mapping[str, UnitRow], measurement: Measurement, seconds: int) -> list[str]:
        """Do the default re-measuring of rows that took `seconds` each, unless it is off, too slow or impossible."""
        if self.options.spot_check == 0 or seconds > SLOWEST_UNIT_SECONDS or not self.can_measure:
            return []
        return self.remeasuring(measurement).briefly(rows)
