"""The X-rays as evidence: our records, or else the files under --data, measured live and never pooled with them."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from tests.support.reports.folder import Folder, Restored, catalogue, made_by, pinned_weights
from tests.support.reports.guards import UNIT, Guard
from tests.support.reports.measuring import RESIZES, Row, bicubic, bundled, measure_original, measure_restored
from tests.support.reports.sample import Sample
from tests.support.reports.tolerances import OF_ORIGINALS, OF_RECONSTRUCTIONS, tolerances
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.base.output import recorded_original
from upscale_audit.base.parallel import stream
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Rows, read_record, record_path
from upscale_audit.imaging.blocks.masking import resolve_sigma_stat
from upscale_audit.imaging.images.models import MODELS, TITLES
from upscale_audit.imaging.images.read import Pixels, read_grey

SIDE = 1024
ORIGINALS, BUNDLED = "xrays-originals", "xrays-bundled"
BUNDLED_SIGMA_STAT = 0.02  # The bundled radiographs have few blocks above the published thresholds.
RECORDED_SETTINGS = {"reduce": 2, "filter": "bicubic", "max_value": None}
MORE_UPSCALERS = "X-rays restored with more of the public upscalers"
NO_XRAYS = "Needs X-rays: run `upscale-audit measure`, or pass --data=DIR."


class XRays:
    def __init__(self, data: Path, ledger_folder: Path, *, recording: bool = False) -> None:
        self.folder = Folder(data)
        self._recording = recording
        self._record = cache(lambda name: _recorded_rows(ledger_folder, name))
        self._live = cache(self._measure_live)
        self.is_recorded = cache(self._belongs_to_record)

    def originals(self, check: Check) -> Sample:
        """For the claims that need no upscaler."""
        originals = self.folder.originals
        if all(one.is_known for one in originals.values()) and (self._record(ORIGINALS) or self._recording):
            rows = self.from_record(check, ORIGINALS, set(originals), self._measure_original, OF_ORIGINALS, GUARD)
        else:
            rows = self._from_files(check, None)
        if rows is None:
            check.waits_for("X-rays")
            pytest.skip(NO_XRAYS)
        return Sample(rows)

    def by_resize(self, check: Check, *models: str, each: bool = False) -> Iterator[dict[str, Sample]]:
        """For each reading of the resize, the models that have it. With `each`, a missing model keeps a claim open."""
        models = models or MODELS
        measured = {model: rows for model in models if (rows := self._rows(check, model))}
        missing = [model for model in models if model not in measured]
        if not measured:
            check.waits_for(MORE_UPSCALERS)
            pytest.skip(self._how_to_get(missing))
        if each and missing:
            check.note(self._how_to_get(missing))
            for model in missing:
                check.unmeasured(TITLES[model], waits_for=MORE_UPSCALERS)
        for resize in check.readings(RESIZES):
            samples = {}
            for model, rows in measured.items():
                if (present := ~np.isnan(rows.get(f"{resize}.n", np.nan))).any():
                    samples[model] = Sample(rows, resize, model).only(present)
                    continue
                with check.about(TITLES[model]):
                    text = f"{TITLES[model]}: there is nothing under nih-restored/{model}.{resize}"
                    check.finding(None, text).waits_for = "the other resize"
            yield samples

    def restored(self, check: Check, model: str) -> Iterator[Sample]:
        """One model's X-rays, under each reading of the resize."""
        for samples in self.by_resize(check, model):
            yield from samples.values()

    def each_model(self, check: Check) -> Iterator[Sample]:
        """For a claim about each of the four, which stays open while any is missing."""
        for samples in self.by_resize(check, each=True):
            yield from in_turn(check, samples)

    def pooled(self, check: Check) -> Iterator[Sample]:
        """For a claim about ties in general, and not about each model."""
        for samples in self.by_resize(check):
            if samples:
                yield Sample.pooled(samples.values())

    def named(self, check: Check, image_id: str) -> Pixels:
        path = self.folder.data / "nih/gt" / f"{image_id}.png"
        if not path.is_file():
            check.waits_for("one public X-ray")
            pytest.skip(f"Needs the public X-ray nih/gt/{path.name}: run `upscale-audit download nih-part-1`.")
        check.rests_on(f"nih/gt/{path.name}", sha256(path), option="--data=DIR")
        picture = read_grey(path)
        if (picture.pixels.shape, picture.data_range) != ((SIDE, SIDE), 255):
            raise InputError(f"{path}: is not the NIH's file, which is {SIDE}×{SIDE} and 8-bit")
        return picture.pixels

    def _how_to_get(self, models: Sequence[str]) -> str:
        titles = " and ".join(TITLES[model] for model in models)
        options = " ".join(f"--model {model}" for model in models)
        remarks = [remark for model in models for remark in self.folder.restorations(model).remarks]
        return " ".join([*remarks, f"Needs X-rays restored by {titles}: run `upscale-audit measure {options}`."])

    def _rows(self, check: Check, model: str) -> Rows | None:
        restorations = self.folder.restorations(model)
        for remark in restorations.remarks:
            check.note(remark)
        if not self.is_recorded(model):
            for file in (file for files in restorations.files.values() for file in files.values()):
                check.note(f"{TITLES[model]}'s reconstructions {made_by(file.settings)}.")
            return self._from_files(check, model)
        complete = restorations.complete
        measure = partial(self._measure_for_record, model)
        return self.from_record(check, f"xrays-{model}", complete, measure, OF_RECONSTRUCTIONS, GUARD)

    def from_record(
        self,
        check: Check,
        name: str,
        available: set[str],
        measure: Callable[[str], Row],
        patterns: dict[str, float],
        guard: Guard,
    ) -> Rows | None:
        """Run the record's guard, and read the record. Every check goes through here, so none is unguarded."""
        record = self._record(name)
        units = [unit for unit in catalogue().values() if unit in record or unit in available]
        if not units:
            return None
        if bundled_row := self._record(guard.record).get(UNIT):
            guard.require_same(bundled_row)

        measure_available = partial(_if_available, frozenset(available), measure)
        tolerance = tolerances(next(iter(record.values()), {}), patterns)
        return check.recorded(name, units, measure_available, tolerance=tolerance, at_hand=available.__contains__)

    def _from_files(self, check: Check, model: str | None) -> Rows | None:
        rows, checksum = self._live(model)
        if not rows:
            return None
        check.rests_on(f"nih/{model or 'gt'}", checksum, option="--data=DIR")
        if self._recording:
            check.note("These are not the X-rays or the settings of a record, so they are not added to one.")
        return rows

    def _measure_live(self, model: str | None) -> tuple[Rows, str]:
        """A key that an X-ray lacks, because one resize is missing, is NaN."""
        originals = self.folder.originals
        files = self.folder.restorations(model).files if model else {name: {} for name in originals}
        order = {name: place for place, name in enumerate(catalogue().values())}
        names = sorted(files, key=lambda name: (order.get(name, math.inf), name))
        measure = (lambda name: self._measure_restored(model, name)) if model else self._measure_original
        rows = list(stream(measure, names))
        undefined = dict.fromkeys((key for row in rows for key in row), math.nan)
        checksums = [originals[name].checksum for name in names]
        checksums += [sha256(file.path) for name in names for file in files[name].values()]
        by_unit = {name: undefined | row for name, row in zip(names, rows, strict=True)}
        return Rows.of(by_unit), hashlib.sha256("".join(checksums).encode()).hexdigest()[:16]

    def _measure_original(self, name: str) -> Row:
        return measure_original(self.folder.read_original(name))

    def _measure_restored(self, model: str, name: str) -> Row:
        return measure_restored(*self.folder.read_pair(model, name), resolve_sigma_stat(model))

    def _measure_for_record(self, model: str, name: str) -> Row:
        """With the checksums by which a later run knows these reconstructions."""
        original, restored = self.folder.read_pair(model, name)
        row = measure_restored(original, restored, resolve_sigma_stat(model))
        for resize, file in self.folder.restorations(model).files[name].items():
            row[f"{resize}.file"] = _digest(file.path.read_bytes())
            row[f"{resize}.pixels"] = _digest(restored[resize].tobytes())
            row["weights"] = _weights_digest(model, file)
        return row

    def _belongs_to_record(self, model: str) -> bool:
        """Whether the folder holds nothing of this model but what its record holds, or could be extended by."""
        if self.folder.restores_other_originals or not (self._record(f"xrays-{model}") or self._recording):
            return False
        files = self.folder.restorations(model).files
        return all(self._is_known(model, name, *each) for name in files for each in files[name].items())

    def _is_known(self, model: str, name: str, resize: str, file: Restored) -> bool:
        record = self._record(f"xrays-{model}")
        if file.settings and recorded_original(file.path) == self.folder.originals[name].checksum:
            same_weights = all(row["weights"] == _weights_digest(model, file) for row in record.values())
            if same_weights and all(file.settings.get(key) == value for key, value in RECORDED_SETTINGS.items()):
                return True
        if name not in record:
            return self._recording and file.settings is None  # With --record, the folder's name is trusted.
        if record[name][f"{resize}.file"] == _digest(file.path.read_bytes()):  # This avoids decoding it.
            return True
        return record[name][f"{resize}.pixels"] == _digest(read_grey(file.path).pixels.tobytes())


def in_turn(check: Check, samples: dict[str, Sample]) -> Iterator[Sample]:
    """Yield each sample with its model as the subject, so that each model gets its own result."""
    for sample in samples.values():
        with check.about(sample.title):
            yield sample


@cache
def measure_bundled(name: str) -> Row:
    """Measure a bundled radiograph as every X-ray is measured, with a plain enlargement as the upscaler."""
    original = bundled(name)
    return measure_original(original) | measure_restored(original, {"plain": bicubic(original, 4)}, BUNDLED_SIGMA_STAT)


GUARD = Guard(BUNDLED, measure_bundled)


def _if_available(available: frozenset[str], measure: Callable[[str], Row], unit: str) -> Row:
    if unit not in available:
        raise FileNotFoundError(f"the X-ray {unit} is not under --data")
    return measure(unit)


def _recorded_rows(ledger_folder: Path, name: str) -> dict[str, Row]:
    record = read_record(record_path(ledger_folder, name))
    return record.rows if record else {}


def _digest(content: bytes) -> int:
    """Return a 48-bit checksum, which a float holds exactly."""
    return int.from_bytes(hashlib.sha256(content).digest()[:6])


def _weights_digest(model: str, file: Restored) -> int:
    checksums = file.settings.get("weights_sha256", []) if file.settings else pinned_weights(model)
    return _digest(" ".join(checksums).encode())
