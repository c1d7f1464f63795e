"""The fresh X-rays, which alone decide the tests that we chose after seeing the earlier ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from PIL import Image

from tests.support.reports.folder import catalogue
from tests.support.reports.guards import Guard
from tests.support.reports.measuring import CELLS, RESIZES, Row, bicubic, bundled, pair_sums, tables, under
from tests.support.reports.sample import Sample
from tests.support.reports.tolerances import OF_RECONSTRUCTIONS
from tests.support.reports.xrays import BUNDLED_SIGMA_STAT, XRays
from upscale_audit.base.parallel import stream
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import Rows
from upscale_audit.imaging.blocks.masking import resolve_sigma_stat
from upscale_audit.imaging.images.read import Pixels

# Positions in the catalogue's xray-621. Of the earlier reconstructions, only the retained ones still exist.
EARLIER, RETAINED, FRESH = slice(0, 239), slice(0, 52), slice(239, 339)
COMMON_THRESHOLDS = {"σ_stat = 0.075": 0.075, "σ_stat = 0.101": 0.101}
FRESH_XRAYS = "the fresh X-rays"
HOW_TO_GET = (
    f"This test needs X-rays {FRESH.start + 1} to {FRESH.stop}, so give `measure` the option `--images {FRESH.stop}`."
)


@dataclass(frozen=True)
class Split:
    """One model's X-rays. `fresh` and `retained` also have the columns of `measure_rule`."""

    fresh: Sample
    earlier: Sample
    retained: Sample


def each_model_split(check: Check, xrays: XRays) -> Iterator[Split]:
    """Yields each model that has the fresh sample, under each reading of the resize."""
    for sample in xrays.each_model(check):
        if parts := split(check, xrays, sample):
            yield parts
    if "unmeasured" in check.result.subjects.values():
        check.note(HOW_TO_GET)


def split(check: Check, xrays: XRays, sample: Sample) -> Split | None:
    """Separates the fresh X-rays from the earlier ones. Without the fresh sample, the model counts as unmeasured."""
    names, measured = list(catalogue().values()), set(sample.rows.units)
    users_own = [name for name in sample.rows.units if name not in names]  # We have not seen these either.
    fresh = users_own or names[FRESH]
    rows = None
    if fresh and measured.issuperset(fresh):
        if xrays.is_recorded(sample.model):
            rows = _from_record(check, xrays, sample.model, _successors(fresh, names[RETAINED]))
        else:
            retained = tuple(name for name in names[RETAINED] if name in measured)
            rows = _from_files(xrays, sample.model, sample.prefix, tuple(fresh), retained)

    # Part of a fixed sample decides nothing, or one could stop at a convenient result.
    if rows is None or not set(rows.units).issuperset(fresh):
        check.unmeasured(sample.title, waits_for=FRESH_XRAYS)
        check.note(HOW_TO_GET)
        return None
    extended = sample.joined(rows)
    return Split(extended.among(fresh), sample.among(names[EARLIER]), extended.among(names[RETAINED]))


def measure_rule(original: Pixels, restored: Pixels, other: Pixels, sigma_stat: float) -> Row:
    """Counts the rule's answers at the common thresholds, and on `other`, which is another X-ray's reconstruction."""
    found: Row = {}
    sums = pair_sums(original, restored)
    for threshold in COMMON_THRESHOLDS.values():
        table = tables(sums, threshold)
        found |= under(f"at_{threshold}", {cell: table[cell] for cell in CELLS})

    same_size = np.asarray(Image.fromarray(other).resize(original.shape[::-1]))
    table = tables(pair_sums(original, same_size), sigma_stat)
    return found | under("control", {key: table[key] for key in (*CELLS, "beyond", "beyond_called_masking")})


def _successors(*groups: Sequence[str]) -> dict[str, str]:
    """Maps each X-ray to the next one in its group, and the last to the first."""
    return {name: group[(place + 1) % len(group)] for group in groups for place, name in enumerate(group)}


def _measure(xrays: XRays, model: str, name: str, successor: str, resizes: Sequence[str]) -> Row:
    original, restored = xrays.folder.read_pair(model, name)
    _, other = xrays.folder.read_pair(model, successor)
    row: Row = {}
    for resize in resizes:
        row |= under(resize, measure_rule(original, restored[resize], other[resize], resolve_sigma_stat(model)))
    return row


def _from_record(check: Check, xrays: XRays, model: str, successors: Mapping[str, str]) -> Rows | None:
    complete = xrays.folder.restorations(model).complete
    available = {name for name, successor in successors.items() if {name, successor} <= complete}
    measure = partial(_measure_pair, xrays, model, tuple(successors.items()))
    return xrays.from_record(check, f"xrays-{model}-rule", available, measure, OF_RECONSTRUCTIONS, GUARD)


def _measure_pair(xrays: XRays, model: str, successors: tuple[tuple[str, str], ...], name: str) -> Row:
    return _measure(xrays, model, name, dict(successors)[name], list(RESIZES.values()))


@cache
def _measure_bundled(name: str) -> Row:
    original = bundled(name)
    return measure_rule(original, bicubic(original, 4), bundled("chest"), BUNDLED_SIGMA_STAT)


GUARD = Guard("xrays-bundled-rule", _measure_bundled)


@cache
def _from_files(xrays: XRays, model: str, resize: str, *groups: tuple[str, ...]) -> Rows:
    successors = _successors(*groups)
    rows = stream(lambda name: _measure(xrays, model, name, successors[name], [resize]), list(successors))
    return Rows.of(dict(zip(successors, rows, strict=True)))
