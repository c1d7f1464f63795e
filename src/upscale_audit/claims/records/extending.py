"""Does the work of --record: adds units to a record, resumes an unfinished run, or replaces a stale record."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from upscale_audit.claims.privacy import has_local_path
from upscale_audit.claims.records.call import Call
from upscale_audit.claims.records.remeasuring import SECONDS_A_RECORD, Measurement, Mismatch
from upscale_audit.claims.records.request import RecordError, UnitRow
from upscale_audit.claims.records.storage import (
    UNIT_SECONDS,
    Journal,
    Record,
    TimedRow,
    read_record,
    unit_seconds,
    write_record,
)
from upscale_audit.claims.rules.audit import versions


class Extension:
    """One call's change to a record. The caller holds the writer's lock."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.shared, self.request, self.use = call.shared, call.request, call.use

    def write(self) -> None:
        """Add the listed units that the record lacks, or replace a stale record."""
        old = self.shared.record = read_record(self.call.path)  # Again, since another run may have written it.
        stale = self.call.why_stale()
        if stale and self.shared.was_used:
            raise RecordError(f"Two checks use the record {self.use.name} with different inputs. Rename one of them.")
        record = old if old and not stale else Record(self.request.name, [one.entry for one in self.call.inputs])
        self._test_before_writing(self.call.recorded_rows(), self.call.measurement, record.unit_seconds)

        journal = Journal(self.call.path, self.call.inputs)
        wanted = [unit for unit in self.call.units if unit not in record.rows]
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
        write_record(self.call.path, record)
        for_other_checks = {unit: one for unit, one in journal.rows().items() if unit not in record.rows}
        journal.keep_only(for_other_checks)
        self.shared.record = record
        self.shared.added.update(added)

    def _test_before_writing(self, rows: Mapping[str, UnitRow], measurement: Measurement, seconds: int) -> None:
        """Measure rows again, so that the record does not mix two measurements."""
        if self.call.options.spot_check and self.call.can_measure:
            self.call.remeasuring(measurement).spot_check(rows, self.call.options.spot_check)
        else:
            self.call.briefly(rows, measurement, seconds)

    def _measure_into(self, journal: Journal, units: Sequence[str], record: Record) -> dict[str, TimedRow]:
        """Return a row for each available unit: one that was waiting in the journal, or a new one."""
        _require_no_local_path(units)
        waiting = self._waiting(journal, units)
        example = record.first_row
        rows: dict[str, TimedRow] = {}
        for unit in units:
            try:
                measured = waiting.get(unit) or self.call.measure(unit)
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
        self.call.measurement.made |= trial.remade
        if trial.remade:  # These rows have already been measured again.
            self.call.measurement.seconds_left = 0
        return waiting

    def _rest_of_stale_record(
        self, old: Record, added: Mapping[str, TimedRow], journal: Journal
    ) -> dict[str, TimedRow]:
        """Measure a stale record's other units, which another check may list, if it would otherwise shrink."""
        listed = set(self.call.units)
        others = [unit for unit in old.rows if unit not in listed]
        if not added or len(added) >= len(old.rows):
            return {}
        with suppress(LookupError, ValueError):  # This check's `measure` need not know units that it does not list.
            return self._measure_into(journal, others, Record(old.name, []))
        return {}

    def _require_nothing_lost(self, old: Record, added: Mapping[str, TimedRow], stale: str) -> None:
        lost = old.rows.keys() - added.keys()
        if len(added) < len(old.rows) or not lost.isdisjoint(self.call.units):
            raise RecordError(
                f"--record: the record {old.name} is stale, since {stale}, and {len(lost):,} of its {len(old.rows):,} "
                f"units cannot be measured here{self.request.because}, so it was left as it is.\n"
                f"Record where they are available, or delete records/{self.call.path.name} to start afresh."
            )
        self.use.dropped = len(lost)

    def _provenance(self, added: Mapping[str, TimedRow]) -> dict[str, Any]:
        return {
            "units": len(added),
            UNIT_SECONDS: unit_seconds(list(added.values())),
            "date": datetime.now(UTC).date().isoformat(),
            "platform": f"{platform.system()} {platform.machine()}",
            "python": platform.python_version(),
            "versions": versions(self.call.options.packages),
        }


def _require_no_local_path(names: Iterable[str]) -> None:
    if private := next(filter(has_local_path, names), None):
        raise RecordError(
            f"A record is shared, so it must hold no local path, unlike {private!r}. "
            "Give names relative to the data's folder, and join the two in `measure`."
        )
