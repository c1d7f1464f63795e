"""Examples on disk, in files of a few seconds' work, so that training resumes and every core can make them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from upscale_audit.base.files import replacing
from upscale_audit.detection.features import Inputs
from upscale_audit.detection.frames import GLANCE
from upscale_audit.detection.networks import open_session
from upscale_audit.detection.phases import guess, significance, with_phases
from upscale_audit.detection.tiles import MOST_TILES, Tiles
from upscale_audit.training.detector.examples import SHARES, Arrays, examples
from upscale_audit.training.detector.makers import CANNOT_TELL
from upscale_audit.training.detector.stock import Stock, pick

PICTURES_PER_SHARD = 25
LEAST_SIGNIFICANCE = 4  # of the phases of an upscaler that leaves no peak; chance reaches it 3 times in 1,000
TRUTHS = ("truth", "last_rate", "in_part", "history")


@dataclass(frozen=True)
class Shard:
    folder: Path
    side: str
    kind: str
    number: int
    stock: Stock

    @property
    def path(self) -> Path:
        return self.folder / f"{self.side}-{self.kind}-{self.number}.npz"

    @property
    def judges_path(self) -> Path:
        """The same examples with the phase network's features, and without their tiles."""
        return self.folder / f"{self.side}-{self.kind}_judged-{self.number}.npz"

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(list(self.path.stem.encode()))


def plan(folder: Path, side: str, stock: Stock, pictures: int) -> list[Shard]:
    counts = {kind: round(pictures * share / PICTURES_PER_SHARD) for kind, share in SHARES.items()}
    counts |= {kind: max(1, counts[kind]) for kind in ("native", "enlarged")}
    if not stock.learned:
        counts["learned"] = 0
    return [Shard(folder, side, kind, number, stock) for kind, count in counts.items() for number in range(count)]


def make(shard: Shard) -> None:
    if shard.path.exists():
        return
    cv2.setNumThreads(1)  # The shards already share the cores.
    rng = shard.rng()
    made = [example for _ in range(PICTURES_PER_SHARD) for example in examples(shard.kind, shard.stock, rng)]
    _save(shard.path, _stacked([one.whole for one in made]) | joined([one.tiles for one in made]))


def add_phases(shard: Shard, weights: Path) -> None:
    """`weights` is the exported phase network, so that the judge learns from just what `detect` will give it."""
    if shard.judges_path.exists():
        return
    network = open_session(weights)
    arrays = load(shard.path, (*Inputs._fields, *TRUTHS, "look_only", "tiles", "pixels", "places"))
    rng, rows = shard.rng(), []
    firsts = np.cumsum(arrays["tiles"]) - arrays["tiles"]
    for number, first in enumerate(firsts):
        # The judge must be right on a first glance as well as on every tile.
        most = pick(rng, (GLANCE, GLANCE, int(rng.integers(GLANCE, MOST_TILES)), MOST_TILES, MOST_TILES, MOST_TILES))
        some = slice(first, first + min(most, arrays["tiles"][number]))
        guesses = guess(network, Tiles(arrays["pixels"][some], arrays["places"][some]))
        inputs = with_phases(Inputs(*(arrays[name][number] for name in Inputs._fields)), guesses)
        row = {name: arrays[name][number] for name in TRUTHS} | inputs._asdict()
        # Otherwise the judge would learn to accuse on the look alone, which drawings share.
        if arrays["look_only"][number] and significance(guesses, inputs.lengths, row["truth"]) < LEAST_SIGNIFICANCE:
            row["truth"] = np.full_like(row["truth"], CANNOT_TELL)
        rows.append(row | {name: row[name].astype(np.float16) for name in ("candidates", "overall")})
    _save(shard.judges_path, _stacked(rows))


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
