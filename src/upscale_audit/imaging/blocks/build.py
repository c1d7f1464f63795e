"""Builds or extends a block database from folders of images."""

import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError, check_flags, check_path, option
from upscale_audit.base.files import sha256
from upscale_audit.base.parallel import stream
from upscale_audit.base.workers import in_a_worker
from upscale_audit.imaging.blocks.measure import NamedFiles, Note, Summed, attempt
from upscale_audit.imaging.blocks.store import Store, open_store
from upscale_audit.imaging.blocks.terms import SIDE
from upscale_audit.imaging.images.data_range import Limits, MaxValues, Ranges
from upscale_audit.imaging.images.folders import listing
from upscale_audit.imaging.images.formats import DICOM, format_of_file, header_pixels
from upscale_audit.imaging.images.pairing import pair
from upscale_audit.imaging.images.range_check import RangeCheck

# A commit comes at whichever is first. They bound the memory in use and the work that a crash can lose.
BATCH_BLOCKS = 8 * 122_880  # whole DuckDB row groups, which skip its log
BATCH_SECONDS = 2.0
AHEAD = 24  # images a core: enough to keep the cores busy during a commit


@dataclass(frozen=True)
class Built:
    images: int  # in the file now
    blocks: int
    added: int  # in this run, replaced images included
    changed: list[str]  # replaced in this run
    removed: list[str]
    problems: list[str]  # files that could not be used
    from_colour: int  # images that were turned into luma
    dropped_pixels: int  # in margins narrower than a block
    cropped: list[str]  # compared on their common top left part
    mismatched: list[str]  # admitted by `allow_mismatch`
    clipped_pixels: int  # of scans that this run stored, which lay outside their window
    unpaired: list[str] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # files that are no images, or are our own outputs
    rules: list[str] = field(default_factory=list)  # how the names were paired


def build(
    gt: str | os.PathLike[str],
    notta: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    tta: str | os.PathLike[str] | None = None,
    max_value: MaxValues = None,
    window: Limits = None,
    prune: bool = False,
    replace: bool = False,
    allow_mismatch: bool = False,
    show_progress: bool = False,
) -> Built:
    """Pair the images of folders or patterns, and store their blocks. Running it again resumes.

    Stored images that the folders lack are an error unless `prune`, and ones whose files changed unless `replace`.
    `allow_mismatch` admits counterparts that do not show their original's image.
    """
    sides = [check_path(gt, "gt"), check_path(notta, "notta")]
    if tta is not None:
        sides.append(check_path(tta, "tta"))
    path = check_path(output, "output")
    Ranges.checked(max_value, window)
    check_flags(prune=prune, replace=replace, allow_mismatch=allow_mismatch, show_progress=show_progress)
    pairing = pair(*sides)
    if show_progress:
        for remark in pairing.remarks:
            warn(remark)
    built = build_pairs(
        pairing.paired,
        path,
        unpaired=len(pairing.unpaired),
        max_value=max_value,
        window=window,
        prune=prune,
        replace=replace,
        allow_mismatch=allow_mismatch,
        show_progress=show_progress,
    )
    left_out = pairing.left_out.passed_over + pairing.left_out.ours
    return dataclasses.replace(built, unpaired=pairing.unpaired, left_out=left_out, rules=pairing.rules)


def build_pairs(
    pairs: dict[str, tuple[Path, ...]],
    output: Path,
    *,
    unpaired: int = 0,
    max_value: MaxValues = None,
    window: Limits = None,
    prune: bool = False,
    replace: bool = False,
    allow_mismatch: bool = False,
    show_progress: bool = False,
) -> Built:
    """`pairs` maps each image id to its original, its reconstruction and, optionally, its TTA reconstruction."""
    ranges = Ranges.checked(max_value, window)
    measure = _measurer(pairs, ranges, allow_mismatch)
    tta = any(len(paths) > 2 for paths in pairs.values())
    with open_store(output, pairs, tta=tta, ranges=ranges) as store:
        gone = [name for name in store.checksums if name not in pairs]
        if gone and not prune:
            raise InputError(
                f"{output}: holds {len(gone):,} images that these folders lack, such as {gone[0]}. "
                f"Choose another name, or pass {option('prune', True)} to remove them"
            )
        changed = _changed(store, pairs, show_progress)
        if changed and not replace:
            advice = f"Choose another name, or pass {option('replace', True)} to store these in their place"
            raise InputError(listing(f"{output}: holds other images under the same names", changed) + f"\n{advice}")
        if not store.has_current_scan_rule():
            _check_scans_read_as_stored(store, pairs, changed, ranges, output)

        store.plan(pairs, changed=changed, unpaired=unpaired)
        todo = [name for name in pairs if name not in store.checksums] + changed
        added, problems = _store_all(store, measure, [(name, pairs[name]) for name in todo], show_progress)
        # Last, and only after a clean run, since the new images may be what was to take their place.
        removed = [] if problems else gone
        store.remove(removed)
        return _summary(store, added, changed, removed, problems)


def _store_all(
    store: Store, measure: Callable[[NamedFiles], Summed | str], jobs: list[NamedFiles], show_progress: bool
) -> tuple[dict[str, int], list[str]]:
    """Measure and store the pairs. Return each stored image's count of clipped pixels, and the problems."""
    added: dict[str, int] = {}
    problems: list[str] = []
    with progress("Building", len(jobs), show=show_progress) as advance:
        for results in _batches(stream(measure, jobs, ahead=AHEAD, pixels=_pixels)):
            problems += [result for result in results if isinstance(result, str)]
            store.add([result for result in results if isinstance(result, Summed)])
            added.update((result.image_id, result.clipped) for result in results if isinstance(result, Summed))
            advance(len(results))
            results.clear()  # Or these sums would stay in memory while the next are made.
    return added, problems


def _summary(store: Store, added: dict[str, int], changed: list[str], removed: list[str], problems: list[str]) -> Built:
    sizes = store.sizes()
    blocks = sum((width // SIDE) * (height // SIDE) for width, height, _ in sizes)
    pixels = sum(width * height for width, height, _ in sizes)
    return Built(
        images=len(sizes),
        blocks=blocks,
        added=len(added),
        changed=[name for name in changed if name in added],
        removed=removed,
        problems=problems,
        from_colour=sum(from_colour for _, _, from_colour in sizes),
        dropped_pixels=pixels - blocks * SIDE**2,
        cropped=store.noted(Note.CROPPED),
        mismatched=store.noted(Note.MISMATCHED),
        clipped_pixels=sum(added.values()),
    )


def _measurer(
    pairs: dict[str, tuple[Path, ...]], ranges: Ranges, allow_mismatch: bool
) -> Callable[[NamedFiles], Summed | str]:
    """Return a function that sums a pair in a worker, and tests its range here, where the whole set is known."""
    in_worker = in_a_worker(partial(attempt, ranges=ranges, allow_mismatch=allow_mismatch))
    range_check = RangeCheck((paths[0] for paths in pairs.values()), ranges)

    def measure(job: NamedFiles) -> Summed | str:
        _, (original, *_) = job
        result = in_worker(job)
        # A wrong range also fails the pair check, and is then the cause to report.
        usage = result.usage if isinstance(result, Summed) else range_check.usage_of(original)
        try:
            range_check.check(original, usage)
        except InputError as error:
            return str(error)
        return result

    return measure


def _check_scans_read_as_stored(
    store: Store,
    pairs: dict[str, tuple[Path, ...]],
    changed: list[str],
    ranges: Ranges,
    output: Path,
) -> None:
    """Refuse to extend a file from an earlier release, unless its scans still give the blocks that it holds."""
    scans = {name for name, paths in pairs.items() if DICOM in map(format_of_file, paths)}
    if not scans:
        store.leave_scans_unchecked()
        return
    totals = store.totals()
    available = pairs.keys() - set(changed)
    other_scale = []
    if not store.has_scans_in_units():
        # A deep image whose files are gone may have been a scan, and cannot be measured again.
        other_scale = [name for name in totals if name not in available and totals[name][0] != 255]
    jobs = [(name, pairs[name]) for name in sorted(scans & available & totals.keys())]
    measure = partial(attempt, ranges=ranges, allow_mismatch=True)
    for (name, _), now in zip(jobs, stream(measure, jobs, pixels=_pixels), strict=True):
        if isinstance(now, str) or (now.data_range, now.sums[0].sum(), now.sums[2].sum()) != totals[name]:
            other_scale.append(name)
    if other_scale:
        raise InputError(
            f"{output}: was built by a release that read scans on other ranges, so its blocks of {other_scale[0]} may "
            "be on another scale than new ones. It still opens for report and calibrate; build under another name"
        )


def _pixels(job: NamedFiles) -> int:
    _, paths = job
    return sum(map(header_pixels, paths))


def _changed(store: Store, pairs: dict[str, tuple[Path, ...]], show_progress: bool) -> list[str]:
    def checksums(name: str) -> tuple[str, ...]:
        try:
            return tuple(map(sha256, pairs[name]))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None

    stored = [name for name in pairs if name in store.checksums]
    changed = []
    with progress("Checking stored images", len(stored), show=show_progress and bool(stored)) as advance:
        for name, found in zip(stored, stream(checksums, stored), strict=True):
            if found != store.checksums[name]:
                changed.append(name)
            advance(1)
    return changed


def _batches(results: Iterable[Summed | str]) -> Iterator[list[Summed | str]]:
    batch: list[Summed | str] = []
    blocks, started = 0, time.monotonic()
    for result in results:
        batch.append(result)
        blocks += result.sums[0].size if isinstance(result, Summed) else 0
        if blocks >= BATCH_BLOCKS or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, blocks, started = [], 0, time.monotonic()
    yield batch
