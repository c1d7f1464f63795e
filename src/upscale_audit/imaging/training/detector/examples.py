"""The training examples: what the networks read of each invented image or clip, with the truth.

They lie on disk in shards of a few seconds' work, so that training resumes and every core can make them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from upscale_audit.base.files import replacing
from upscale_audit.imaging.detection.evidence import COARSE_TILES
from upscale_audit.imaging.detection.features import MAX_FACTOR, Inputs, gather
from upscale_audit.imaging.detection.networks import open_session
from upscale_audit.imaging.detection.phases import (
    MAX_TILES,
    Tiles,
    choose_tiles,
    estimate_phases,
    significance,
    with_phases,
)
from upscale_audit.imaging.detection.spectrum import COARSE_SAMPLES, FINE_SAMPLES
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.codecs import compress
from upscale_audit.imaging.training.detector import effects
from upscale_audit.imaging.training.detector.dataset import Dataset, between, pick
from upscale_audit.imaging.training.detector.effects import resize
from upscale_audit.imaging.training.detector.histories import (
    CANNOT_TELL,
    MAKERS,
    NATIVE,
    Sample,
    any_factor,
    any_size,
    saved,
    scene,
    video_encoded,
)

Arrays: TypeAlias = dict[str, NDArray[Any]]

SAVES = 3  # of each image, since a history costs more to make than a file
MAX_BLOCK = 16  # in pixels, of the codecs' grids that matter
# How many to make, for each image that is asked for.
SHARES = {
    "native": 0.22,
    "reduced": 0.11,
    "graphic": 0.04,
    "enlarged": 0.29,
    "standard_sizes": 0.04,
    "resized_twice": 0.05,
    "imitated": 0.02,
    "in_part": 0.03,
    "learned": 0.13,
    "clip": 0.07,
}

IMAGES_PER_SHARD = 25
MIN_SIGNIFICANCE = 4  # of the phases of an upscaler that leaves no peak; chance reaches it 3 times in 1,000
TRUTHS = ("truth", "last_rate", "in_part", "history")


class Example(NamedTuple):
    whole: Arrays  # for the classifier
    tiles: Arrays  # for the phase network, with a row for each tile


def examples(kind: str, dataset: Dataset, rng: Generator) -> Iterator[Example]:
    """Of one image, or one clip."""
    if kind == "clip":
        yield from _clip_examples(dataset, rng)
        return
    sample = MAKERS[kind](dataset, *any_size(rng), rng)
    if off_grid := rng.random() < 0.6:
        sample = sample.cropped(rng)
    if rng.random() < 0.07:
        sample = replace(sample, image=effects.with_overlay(sample.image, rng))
    if rng.random() < 0.03:
        sample = sample.letterboxed(rng)
    saves = {codec: stored for stored, codec in (saved(np.ascontiguousarray(sample.image), rng) for _ in range(SAVES))}
    for codec, stored in saves.items():
        final = replace(sample, image=stored)
        if codec != "lossless" and rng.random() < 0.15:
            final = final.cropped(rng)
        if codec != "lossless" and rng.random() < 0.05:
            final = replace(final, image=compress(final.image, int(rng.integers(70, 96))))
        yield from _example([final.image], final, f"{kind} {codec}", rng, off_grid=off_grid or codec == "lossless")


def _clip_examples(dataset: Dataset, rng: Generator) -> Iterator[Example]:
    """A pan. Predicted frames leave other marks than a single frame does, and more so far from a key frame."""
    width, height = (min(side, most) // 2 * 2 for side, most in zip(any_size(rng), (1280, 720), strict=True))
    count = int(np.clip(rng.uniform(1.5e6, 6e6) / (width * height), 6, 32))
    speed = rng.integers(0, pick(rng, (1, 3, 3, 3, 7)), size=2)
    whole = scene(dataset, width + count * int(speed[1]), height + count * int(speed[0]), rng)
    if rng.random() < 0.2:
        whole = effects.defocus(whole, between(0.6, 2, rng), rng)
    frames = [whole[top : top + height, left : left + width] for top, left in np.outer(range(count), speed)]
    if noise := pick(rng, (0, 0, 0, 1.5)):
        frames = [effects.noisy(frame, noise, rng) for frame in frames]
    rates, reducer = (NATIVE, NATIVE), pick(rng, (*effects.REDUCERS, "pillow lanczos"))
    if (kind := rng.random()) < 0.55:
        factor, enlarger = pick(rng, (1.5, any_factor(rng), any_factor(rng))), pick(rng, effects.ENLARGERS)
        small = [max(12, round(side / factor)) for side in (width, height)]
        frames = [resize(resize(frame, small[0], small[1], reducer), width, height, enlarger) for frame in frames]
        rates = small[0] / width, small[1] / height
    elif kind < 0.7:  # The motion is then no longer by whole pixels.
        share = rng.uniform(0.7, 0.95)
        frames = [resize(frame, round(width * share), round(height * share), reducer) for frame in frames]
    left, top = rng.integers(4, size=2).tolist() if (off_grid := rng.random() < 0.5) else (0, 0)
    stored, _ = video_encoded([frame[top:, left:] for frame in frames], rng)
    sample = Sample(stored[0], rates, origin=(left, top))
    for number in (1, pick(rng, (2, 3, 6, 8)), 4, 4):
        some = sorted(rng.choice(count, min(number, count), replace=False))
        yield from _example([stored[place] for place in some], sample, f"clip {number}", rng, off_grid=off_grid)


def _example(
    frames: Sequence[Pixels], sample: Sample, history: str, rng: Generator, *, off_grid: bool
) -> Iterator[Example]:
    """`off_grid` says that no codec's blocks begin where the enlargement does."""
    if (features := gather(*frames, samples=pick(rng, (COARSE_SAMPLES, FINE_SAMPLES)))) is None:
        return
    rows, columns = features.area
    tiles = choose_tiles([frame[rows, columns] for frame in frames])
    count, rates = len(tiles.pixels), np.array(sample.rates, np.float32)
    if sample.upscaler:
        history = f"{history} {sample.upscaler.name}"
    whole: Arrays = {
        "rates": features.inputs.rates.astype(np.float32),
        "candidates": features.inputs.candidates.astype(np.float16),
        "overall": features.inputs.overall.astype(np.float16),
        "lengths": features.inputs.lengths,
        "truth": np.where(rates > 1 / MAX_FACTOR, rates, np.float32(CANNOT_TELL)),
        "last_rate": np.array(sample.last_rate, np.float32),
        "in_part": np.array(sample.in_part),
        "look_only": np.array(bool(sample.upscaler and sample.upscaler.look_only)),
        "tiles": np.array(count),
        "history": np.array(history),  # to look into mistakes
    }
    enlarged = (rates != NATIVE) & (rates != CANNOT_TELL)
    # Blocks that begin with the enlargement give its phase away. A network that used them would find it in any JPEG.
    given_away = not off_grid and np.any(enlarged & (rates * MAX_BLOCK % 1 == 0))
    starts = np.column_stack([tiles.places["left"] + columns.start, tiles.places["top"] + rows.start]) + sample.origin
    by_tile: Arrays = {
        "pixels": tiles.pixels,
        "places": tiles.places,
        "teaches": np.full(count, not sample.in_part and not given_away),
        "tile_rates": np.tile(np.where(enlarged, rates, np.float32(0)), (count, 1)),
        "first_phases": ((starts + 0.5) * sample.rates % 1).astype(np.float32),  # in turns, at the first pixel
        "looks": np.tile(np.array([enlarged.any(), sample.upscaler is not None], np.float32), (count, 1)),
    }
    yield Example(whole, by_tile)


@dataclass(frozen=True)
class Shard:
    folder: Path
    split: str
    kind: str
    number: int
    dataset: Dataset

    @property
    def path(self) -> Path:
        return self.folder / f"{self.split}-{self.kind}-{self.number}.npz"

    @property
    def classifier_path(self) -> Path:
        """The same examples with the phase network's features, and without their tiles."""
        return self.folder / f"{self.split}-{self.kind}_judged-{self.number}.npz"

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(list(self.path.stem.encode()))


def plan(folder: Path, split: str, dataset: Dataset, images: int) -> list[Shard]:
    counts = {kind: round(images * share / IMAGES_PER_SHARD) for kind, share in SHARES.items()}
    counts |= {kind: max(1, counts[kind]) for kind in ("native", "enlarged")}
    if not dataset.learned:
        counts["learned"] = 0
    return [Shard(folder, split, kind, number, dataset) for kind, count in counts.items() for number in range(count)]


def make(shard: Shard) -> None:
    if shard.path.exists():
        return
    cv2.setNumThreads(1)  # The shards already share the cores.
    rng = shard.rng()
    generated = [example for _ in range(IMAGES_PER_SHARD) for example in examples(shard.kind, shard.dataset, rng)]
    _save(shard.path, _stacked([one.whole for one in generated]) | joined([one.tiles for one in generated]))


def add_phases(shard: Shard, weights: Path) -> None:
    """`weights` is the exported phase network, so that the classifier learns from just what `detect` will give it."""
    if shard.classifier_path.exists():
        return
    network = open_session(weights)
    arrays = load(shard.path, (*Inputs._fields, *TRUTHS, "look_only", "tiles", "pixels", "places"))
    rng, rows = shard.rng(), []
    firsts = np.cumsum(arrays["tiles"]) - arrays["tiles"]
    for number, first in enumerate(firsts):
        # The classifier must be right in the coarse pass as well as in the fine one.
        most = pick(
            rng,
            (COARSE_TILES, COARSE_TILES, int(rng.integers(COARSE_TILES, MAX_TILES)), MAX_TILES, MAX_TILES, MAX_TILES),
        )
        some = slice(first, first + min(most, arrays["tiles"][number]))
        estimates = estimate_phases(network, Tiles(arrays["pixels"][some], arrays["places"][some]))
        inputs = with_phases(Inputs(*(arrays[name][number] for name in Inputs._fields)), estimates)
        row = {name: arrays[name][number] for name in TRUTHS} | inputs._asdict()
        # Otherwise the classifier would learn to answer "upscaled" on texture alone, which drawings share.
        if arrays["look_only"][number] and significance(estimates, inputs.lengths, row["truth"]) < MIN_SIGNIFICANCE:
            row["truth"] = np.full_like(row["truth"], CANNOT_TELL)
        rows.append(row | {name: row[name].astype(np.float16) for name in ("candidates", "overall")})
    _save(shard.classifier_path, _stacked(rows))


def load(path: Path, names: Iterable[str] | None = None) -> Arrays:
    with np.load(path) as arrays:
        return {name: arrays[name] for name in names or arrays}


def joined(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _stacked(rows: Sequence[Arrays]) -> Arrays:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _save(path: Path, arrays: Arrays) -> None:
    with replacing(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
