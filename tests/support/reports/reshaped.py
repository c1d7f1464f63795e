"""The declared way to compute the terms, `image.reshape(128, 8, 128, 8).mean((1, 3))`.

Its counts are in records of their own, since only some of the recorded reconstructions were available to measure them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from tests.support.reports.guards import Guard
from tests.support.reports.measuring import (
    COPY_EVERY,
    RESIZES,
    Row,
    against_copies,
    bicubic,
    bundled,
    count_ties,
    pair_sums,
    stored_values,
    under,
)
from tests.support.reports.oracle import ARITHMETICS, Arithmetic, float_blocks, float_terms, ssim_terms
from tests.support.reports.sample import Sample
from tests.support.reports.tolerances import OF_ORIGINALS, OF_RECONSTRUCTIONS
from tests.support.reports.xrays import XRays
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Rows
from upscale_audit.imaging.images.read import Pixels


def _mean_of_row_sums(blocks: NDArray[Any]) -> Any:
    """Average as NumPy does over a reshaped image: add each row of a block pairwise, then the rows in turn."""
    row_sums = blocks.reshape(-1, 8, 8).sum(axis=-1)
    return row_sums.cumsum(axis=-1)[:, -1] / 64


RESHAPED = Arithmetic("reshaped", _mean_of_row_sums)
READINGS = {"floats, averaged over a reshaped image": RESHAPED} | ARITHMETICS


def each_arithmetic(check: Check, xrays: XRays, sample: Sample) -> Iterator[tuple[Arithmetic, Sample]]:
    """Yield each reading of how the terms were computed, with the X-rays that were measured under it."""
    for arithmetic in check.readings(READINGS):
        yield arithmetic, measured_under(check, xrays, sample, arithmetic)


def each_arithmetic_by_model(
    check: Check, xrays: XRays, samples: Mapping[str, Sample]
) -> Iterator[tuple[Arithmetic, dict[str, Sample]]]:
    """Do as `each_arithmetic` does, for a check that compares or pools the models."""
    for arithmetic in check.readings(READINGS):
        yield arithmetic, {model: measured_under(check, xrays, one, arithmetic) for model, one in samples.items()}


def measured_under(check: Check, xrays: XRays, sample: Sample, arithmetic: Arithmetic) -> Sample:
    """Return the X-rays of the sample that were measured in this arithmetic, with its columns."""
    if arithmetic is not RESHAPED:
        return sample
    rows = _restored_rows(check, xrays, sample) if sample.model else _original_rows(check, xrays, sample)
    if rows is None:
        check.waits_for("X-rays")
        pytest.skip("The declared reading is not recorded for these X-rays: run `upscale-audit measure --record`.")
    return _joined(sample, rows)


def _joined(sample: Sample, rows: Rows) -> Sample:
    """Add the columns of `rows` to the sample, and keep the X-rays that both have."""
    shared = sample.only(np.isin(sample.rows.units, rows.units))
    positions = [rows.units.index(unit) for unit in shared.rows.units]
    joined = Rows(shared.rows | {key: column[positions] for key, column in rows.items()})
    joined.units = shared.rows.units
    return replace(shared, rows=joined)


def _original_rows(check: Check, xrays: XRays, sample: Sample) -> Rows | None:
    originals = xrays.folder.originals
    measure = partial(_measure_original, xrays)
    if all(original.is_known for original in originals.values()):
        return xrays.from_record(check, "xrays-originals-reshaped", set(originals), measure, OF_ORIGINALS, GUARD)
    return Rows.of({name: _once(_measure_original, xrays, name) for name in sample.rows.units})


def _restored_rows(check: Check, xrays: XRays, sample: Sample) -> Rows | None:
    if xrays.is_recorded(sample.model):
        files = xrays.folder.restorations(sample.model).files
        available = {name for name, resizes in files.items() if len(resizes) == len(RESIZES)}
        measure = partial(_measure_restored, xrays, sample.model)
        return xrays.from_record(check, f"xrays-{sample.model}-reshaped", available, measure, OF_RECONSTRUCTIONS, GUARD)

    # A user's folder may have only one resize of some X-rays, so keep the columns of the sample's own.
    by_unit = {}
    for name in sample.rows.units:
        row = _once(_measure_restored, xrays, sample.model, name)
        by_unit[name] = {key: count for key, count in row.items() if key.startswith(f"{sample.prefix}.")}
    return Rows.of(by_unit)


@cache
def _once(measure: Any, *arguments: Any) -> Row:
    """Measure a user's own X-ray once a run, since several checks read it."""
    return measure(*arguments)


def _measure_original(xrays: XRays, name: str) -> Row:
    return _count_original(xrays.folder.read_original(name))


def _count_original(original: Pixels) -> Row:
    pixels = float_blocks(original, peak=1)
    pixels = pixels[pixels.any(axis=1)]
    blocks, sums = pixels / 255, pixels.sum(axis=1).astype(int)
    counts = stored_values(blocks, sums, RESHAPED) | against_copies(blocks[::COPY_EVERY], RESHAPED)
    return under(RESHAPED.key, counts)


def _measure_restored(xrays: XRays, model: str, name: str) -> Row:
    return _count_restored(*xrays.folder.read_pair(model, name))


def _count_restored(original: Pixels, restored: Mapping[str, Pixels]) -> Row:
    row: Row = {}
    for resize, image in restored.items():
        row |= under(resize, count_ties(original, image, pair_sums(original, image), [RESHAPED]))
        row[f"{resize}.{RESHAPED.key}.lowest_ssim"] = _lowest_ssim_of_a_tie(original, image)
    return row


def _lowest_ssim_of_a_tie(original: Pixels, restored: Pixels) -> float:
    terms = float_terms(float_blocks(original), float_blocks(restored), RESHAPED)
    luminance, contrast, structure = ssim_terms(terms)
    scores = (contrast * structure)[luminance == 1]
    return round(float(scores.min(initial=1)), 4)


@cache
def _measure_bundled(name: str) -> Row:
    original = bundled(name)
    return _count_original(original) | _count_restored(original, {"plain": bicubic(original, 4)})


GUARD = Guard("xrays-bundled-reshaped", _measure_bundled)
