"""Builds or extends a block database from folders of images."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from upscale_audit.blocks.store import Store, Summed, open_store
from upscale_audit.blocks.sums import SIDE, block_sums
from upscale_audit.console import progress, warn
from upscale_audit.errors import InputError
from upscale_audit.files import sha256
from upscale_audit.images.folders import pair_folders
from upscale_audit.images.read import read_grey
from upscale_audit.parallel import stream

# A commit comes at whichever is first. They bound the memory in use and the work that a crash can lose.
BATCH_BLOCKS = 8 * 122_880  # whole DuckDB row groups, which skip its log
BATCH_SECONDS = 2.0


@dataclass(frozen=True)
class Built:
    images: int  # in the file now
    blocks: int
    added: int  # in this run, changed images included
    changed: list[str]
    removed: list[str]
    unpaired: list[str]
    problems: list[str]  # files that could not be used; the database is unfinished while there are any
    from_colour: int  # images that were turned into luma
    dropped_pixels: int  # in margins narrower than a block


def build(
    gt: str | os.PathLike[str],
    notta: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    tta: str | os.PathLike[str] | None = None,
    max_value: float | None = None,
    prune: bool = False,
    show_progress: bool = False,
) -> Built:
    """Pair the folders' images by name and store their blocks. Running it again carries on where it stopped.

    `prune` removes the blocks of images that are no longer in the folders; without it, they are an error.
    """
    pairing = pair_folders(Path(gt), *(Path(folder) for folder in (notta, tta) if folder))
    unpaired = pairing.missing + pairing.strays
    if pairing.ambiguous or not pairing.paired:
        heading = "some images cannot be paired:" if pairing.paired or pairing.ambiguous else "no names match:"
        raise InputError("\n  ".join([heading, *pairing.ambiguous, *unpaired]))
    if show_progress and unpaired:
        warn("\n  ".join([f"Leaving out {len(unpaired):,} files that have no partner:", *unpaired]))
    built = build_pairs(pairing.paired, Path(output), max_value=max_value, prune=prune, show_progress=show_progress)
    return replace(built, unpaired=unpaired)


def build_pairs(
    pairs: dict[str, tuple[Path, ...]],
    output: Path,
    *,
    max_value: float | None = None,
    prune: bool = False,
    show_progress: bool = False,
) -> Built:
    """`pairs` maps each image id to its original, its reconstruction and, optionally, its TTA reconstruction."""
    problems, added, tta = list[str](), 0, any(len(paths) > 2 for paths in pairs.values())
    with open_store(output, pairs, tta=tta, max_value=max_value) as store:
        gone = [name for name in store.checksums if name not in pairs]
        if gone and not prune:
            raise InputError(
                f"{output}: holds {len(gone):,} images that these folders lack, such as {gone[0]}. "
                "Choose another name, or pass --prune to remove them"
            )
        store.plan(pairs, drop=gone)
        changed = _changed(store, pairs, show_progress)
        store.forget(changed)
        todo = [name for name in pairs if name not in store.checksums or name in changed]
        with progress("Building", len(todo), show=show_progress) as advance:
            for results in _batches(stream(lambda name: _sum(name, pairs[name], max_value), todo, ahead=8)):
                problems += [result for result in results if isinstance(result, str)]
                if batch := [result for result in results if isinstance(result, Summed)]:
                    store.add(batch)
                added += len(batch)
                advance(len(results))
        sizes = store.sizes()
    blocks = sum((width // SIDE) * (height // SIDE) for width, height, _ in sizes)
    dropped = sum(width * height for width, height, _ in sizes) - blocks * SIDE**2
    return Built(len(sizes), blocks, added, changed, gone, [], problems, sum(size[2] for size in sizes), dropped)


def _changed(store: Store, pairs: dict[str, tuple[Path, ...]], show_progress: bool) -> list[str]:
    def differs(name: str) -> bool:
        try:
            return tuple(map(sha256, pairs[name])) != store.checksums[name]
        except OSError:  # Reading it again will name the cause.
            return True

    stored, changed = [name for name in pairs if name in store.checksums], []
    with progress("Checking stored images", len(stored), show=show_progress and bool(stored)) as advance:
        for name, is_changed in zip(stored, stream(differs, stored), strict=True):
            changed += [name] * is_changed
            advance(1)
    return changed


def _sum(name: str, paths: tuple[Path, ...], max_value: float | None) -> Summed | str:
    try:
        contents = [path.read_bytes() for path in paths]
        images = [read_grey(p, max_value=max_value, content=c) for p, c in zip(paths, contents, strict=True)]
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    try:
        sums, peak = block_sums(images)
    except InputError as error:
        return f"{' and '.join(map(str, paths))}: {error}"
    height, width = images[0].pixels.shape
    checksums = tuple(hashlib.sha256(content).hexdigest() for content in contents)
    return Summed(name, checksums, width, height, any(image.from_colour for image in images), sums, peak)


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
