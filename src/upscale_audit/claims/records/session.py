"""Answers each call to `check.recorded` in a run: from the record, by measuring, or by adding to the record."""

import platform
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest import SkipTest

from upscale_audit.claims.privacy import has_local_path
from upscale_audit.claims.records.inputs import InputReader, why_stale
from upscale_audit.claims.records.remeasuring import (
    SECONDS_A_RECORD,
    SLOWEST_UNIT_SECONDS,
    Measurement,
    Mismatch,
    Remeasuring,
    identity,
)
from upscale_audit.claims.records.request import RecordError, RecordRequest, Rows, UnitRow, as_row
from upscale_audit.claims.records.storage import (
    UNIT_SECONDS,
    Journal,
    Record,
    TimedRow,
    read_record,
    record_path,
    unit_seconds,
    write_record,
    writer_lock,
)
from upscale_audit.claims.rules.audit import versions
from upscale_audit.claims.rules.results import RecordUse


@dataclass(frozen=True)
class RecordAnswer:
    rows: Rows
    use: RecordUse
    recorded: list[str]  # the units whose rows come from the record
    remade: list[str]


@dataclass
class _Shared:
    """What the checks that use one name share in a run."""

    record: Record | None
    was_used: bool = False
    added: set[str] = field(default_factory=set)
    restarted: str = ""  # why the record that this run replaced was stale
    # Both are by the inputs' checksums first.
    unrecorded: dict[Hashable, dict[str, UnitRow]] = field(default_factory=lambda: defaultdict(dict))
    measurements: dict[Hashable, Measurement] = field(default_factory=dict)


@dataclass
class Records:
    """The records of one run. Several checks may share one, and each unit is then measured once."""

    ledger_folder: Path
    recording: bool = False
    spot_check: float | None = None  # how many units to measure again: infinite for all, and None for the default
    seed: int = 0
    packages: Sequence[str] = ()
    skips: tuple[type[BaseException], ...] = (SkipTest,)  # what a `measure` that skips raises

    def __post_init__(self) -> None:
        self.inputs = InputReader(self.ledger_folder)
        self._shared: dict[str, _Shared] = {}

    def answer(self, request: RecordRequest) -> RecordAnswer:
        path = record_path(self.ledger_folder, request.name)
        if request.name not in self._shared:
            self._shared[request.name] = _Shared(read_record(path))
        return _Call(self, self._shared[request.name], request, path).answer()


class _Call:
    """One call to `check.recorded`."""

    def __init__(self, run: Records, shared: _Shared, request: RecordRequest, path: Path) -> None:
        self.run, self.shared, self.request, self.path = run, shared, request, path
        self.inputs = [run.inputs.read(given) for given in request.inputs]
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
        if request.units == []:
            raise SkipTest(f"The list of units for {request.name} is empty. Pass None to use the record's own units.")
        if self.run.recording and not self._recorded_rows().keys() >= set(self.units):
            with writer_lock(self.path):
                self._extend()

        stale = self._why_stale()
        recorded = self._recorded_rows()
        rows = self._rows(recorded)
        if not rows:
            state = f"The record {use.name} is stale, since {stale}" if stale else f"Nothing of {use.name} is recorded"
            raise SkipTest(f"{state}, and no unit could be measured{request.because}.")
        example = {} if stale else _first_row(self.shared.record)
        request.require_same_keys(example | rows)

        use.stale = stale or self.shared.restarted
        use.units = len(recorded)
        use.added = len(self.shared.added.intersection(recorded))
        use.measured = len(rows) - len(recorded)
        use.left_out = len(self.units) - len(rows)
        if self.shared.record and recorded:
            self.shared.was_used = True
            use.checksum = self.shared.record.checksum[:16]
            use.record_units = len(self.shared.record.rows)
        remade = self._verify(rows, recorded)
        return RecordAnswer(Rows.of(rows), use, list(recorded), remade)

    def _why_stale(self) -> str:
        return why_stale(self.shared.record.inputs, self.inputs) if self.shared.record else ""

    def _recorded_rows(self) -> dict[str, UnitRow]:
        """Return the rows of the listed units, unless the record is stale."""
        record = self.shared.record
        if record is None or self._why_stale():
            return {}
        return {unit: record.rows[unit] for unit in self.units if unit in record.rows}

    def _rows(self, recorded: Mapping[str, UnitRow]) -> dict[str, UnitRow]:
        rows = {}
        for unit in self.units:
            if unit in recorded:
                rows[unit] = recorded[unit]
            elif unit in self.unrecorded:
                rows[unit] = self.unrecorded[unit]
            elif not self.run.recording and (measured := self._measure(unit)):  # Recording has already tried it.
                rows[unit] = self.unrecorded[unit] = measured.row
        return rows

    def _measure(self, unit: str) -> TimedRow | None:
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

    def _verify(self, rows: Mapping[str, UnitRow], recorded: Mapping[str, UnitRow]) -> list[str]:
        """Test the rows against this `measure`, and note how. Return the recorded units that were measured again."""
        seconds = self.shared.record.unit_seconds if self.shared.record and recorded else 0
        remeasuring = self._remeasuring(self.measurement)
        if self.run.spot_check and recorded:
            remade: list[str] = []
            if self.can_measure:
                remade, self.use.spot_check = remeasuring.spot_check(recorded, self.run.spot_check)
            if not remade:
                raise RecordError(
                    f"--spot-check: no unit of the record {self.use.name} is available{self.request.because}"
                )
            rows = {unit: row for unit, row in rows.items() if unit not in recorded}
            self._briefly(rows, self.measurement, 0)
            return remade

        remade = [unit for unit in self._briefly(rows, self.measurement, seconds) if unit in recorded]
        self.use.remeasured = len(remade)
        is_untested = not remade and self.measurement.made.keys().isdisjoint(recorded)
        if recorded and is_untested and self.run.spot_check is None:
            self.use.not_remeasured = self._why_not_remeasured(seconds)
        return remade

    def _why_not_remeasured(self, seconds: int) -> str:
        if seconds > SLOWEST_UNIT_SECONDS:
            return f"a unit takes about {seconds:,} seconds; --spot-check=N measures N"
        if self.measurement.remade:
            return "the time went on another check's units"
        return f"no unit is available{self.request.because}"

    def _remeasuring(self, measurement: Measurement) -> Remeasuring:
        return Remeasuring(self.request, measurement, self.run.seed, self.run.skips)

    def _briefly(self, rows: Mapping[str, UnitRow], measurement: Measurement, seconds: int) -> list[str]:
        """Do the default re-measuring of rows that took `seconds` each, unless it is off, too slow or impossible."""
        if self.run.spot_check == 0 or seconds > SLOWEST_UNIT_SECONDS or not self.can_measure:
            return []
        return self._remeasuring(measurement).briefly(rows)

    def _test_before_writing(self, rows: Mapping[str, UnitRow], measurement: Measurement, seconds: int) -> list[str]:
        """So that one record never mixes the rows of two measurements."""
        if self.run.spot_check and self.can_measure:
            return self._remeasuring(measurement).spot_check(rows, self.run.spot_check)[0]
        return self._briefly(rows, measurement, seconds)

    def _extend(self) -> None:
        """Add the listed units that the record lacks, or replace a stale record. The caller holds the lock."""
        old = self.shared.record = read_record(self.path)  # Again, since another run may have written it.
        stale = self._why_stale()
        if stale and self.shared.was_used:
            raise RecordError(f"Two checks use the record {self.use.name} with different inputs. Rename one of them.")
        record = old if old and not stale else Record(self.request.name, [one.entry for one in self.inputs])
        self._test_before_writing(self._recorded_rows(), self.measurement, record.unit_seconds)

        journal = Journal(self.path, self.inputs)
        wanted = [unit for unit in self.units if unit not in record.rows]
        added = self._measure_into(journal, wanted, record)
        if old and stale:
            added |= self._rest_of_stale_record(old, added, journal)
            self._require_nothing_lost(old, added, stale)
            self.shared.restarted = stale
        if not added:
            return
        record.rows |= {unit: one.row for unit, one in added.items()}
        self.request.require_same_keys(record.rows)
        record.made.append(self._provenance(added))
        write_record(self.path, record)
        for_other_checks = {unit: one for unit, one in journal.rows().items() if unit not in record.rows}
        journal.keep_only(for_other_checks)
        self.shared.record = record
        self.shared.added.update(added)

    def _measure_into(self, journal: Journal, units: Sequence[str], record: Record) -> dict[str, TimedRow]:
        """Return a row for each available unit: one that was waiting in the journal, or a new one."""
        _require_no_local_path(units)
        waiting = self._waiting(journal, units)
        example = _first_row(record)
        rows: dict[str, TimedRow] = {}
        for unit in units:
            try:
                measured = waiting.get(unit) or self._measure(unit)
            except Exception as error:
                if rows:
                    error.add_note(f"The rows so far wait in records/{journal.path.name}. Delete it to start afresh.")
                raise
            if measured is None:
                continue
            _require_no_local_path(value for value in measured.row.values() if isinstance(value, str))
            example = example or {unit: measured.row}
            self.request.require_same_keys(example | {unit: measured.row})
            if unit not in waiting:
                journal.add(unit, measured)
            rows[unit] = measured
        return rows

    def _waiting(self, journal: Journal, units: Sequence[str]) -> dict[str, TimedRow]:
        """Return the journal's rows for these units. Discard the journal if this `measure` gives other numbers."""
        found = journal.rows()
        waiting = {unit: found[unit] for unit in units if unit in found}
        if not waiting:
            return {}
        rows = {unit: one.row for unit, one in waiting.items()}
        trial = Measurement(SECONDS_A_RECORD)
        try:
            self._test_before_writing(rows, trial, unit_seconds(waiting.values()))
        except Mismatch:
            journal.keep_only({})
            self.use.discarded = len(found)
            return {}
        self.use.resumed += len(waiting)
        self.use.resumed_and_remeasured += len(trial.remade)
        self.measurement.made |= trial.remade
        if trial.remade:  # These rows have had their time.
            self.measurement.seconds_left = 0
        return waiting

    def _rest_of_stale_record(
        self, old: Record, added: Mapping[str, TimedRow], journal: Journal
    ) -> dict[str, TimedRow]:
        """Measure a stale record's other units, which another check may list, if it would otherwise shrink."""
        listed = set(self.units)
        others = [unit for unit in old.rows if unit not in listed]
        if not added or len(added) >= len(old.rows):
            return {}
        with suppress(LookupError, ValueError):  # This check's `measure` need not know units that it does not list.
            return self._measure_into(journal, others, Record(old.name, []))
        return {}

    def _require_nothing_lost(self, old: Record, added: Mapping[str, TimedRow], stale: str) -> None:
        lost = old.rows.keys() - added.keys()
        if len(added) < len(old.rows) or not lost.isdisjoint(self.units):
            raise RecordError(
                f"--record: the record {old.name} is stale, since {stale}, and {len(lost):,} of its {len(old.rows):,} "
                f"units cannot be measured here{self.request.because}, so it was left as it is.\n"
                f"Record where they are available, or delete records/{self.path.name} to start afresh without them."
            )
        self.use.dropped = len(lost)

    def _provenance(self, added: Mapping[str, TimedRow]) -> dict[str, Any]:
        return {
            "units": len(added),
            UNIT_SECONDS: unit_seconds(list(added.values())),
            "date": datetime.now(UTC).date().isoformat(),
            "platform": f"{platform.system()} {platform.machine()}",
            "python": platform.python_version(),
            "versions": versions(self.run.packages),
        }


def _first_row(record: Record | None) -> dict[str, UnitRow]:
    return dict(islice(record.rows.items(), 1)) if record else {}


def _require_no_local_path(names: Iterable[str]) -> None:
    if private := next(filter(has_local_path, names), None):
        raise RecordError(
            f"A record is shared, so it must hold no local path, unlike {private!r}. "
            "Give names relative to the data's folder, and join the two in `measure`."
        )
