"""Our rule for choosing σ_stat. The authors have not published theirs."""

import hashlib
import os
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, check_flags, check_path
from upscale_audit.imaging.blocks.database import Connection, open_database
from upscale_audit.imaging.blocks.masking import Confusion
from upscale_audit.imaging.blocks.queries import DOMAIN, rows

STEPS = 1000
MIN_CLASS_PCT = 1
RULE = (
    f"Among the multiples of {1 / STEPS} that leave each class at least {MIN_CLASS_PCT}% of the blocks with "
    f"σ_gt ≤ {DOMAIN}, take the one with the highest MCC. Half of the images choose it, and the others score it."
)


@dataclass(frozen=True)
class Calibration:
    sigma_stat: float
    calibration_images: list[str]
    held_out_images: list[str]
    calibration: Confusion
    held_out: Confusion
    partial: bool = False
    pairs: dict[str, int | None] = field(default_factory=dict)  # the counts of `Database.pairs`


def calibrate(
    database: str | os.PathLike[str], *, tta: bool = False, partial: bool = False, swap: bool = False
) -> Calibration:
    """Choose σ_stat on half of a database's images, and score it on the other half. `swap` exchanges the halves."""
    check_flags(tta=tta, partial=partial, swap=swap)
    with open_database(check_path(database, "database"), tta=tta, partial=partial) as opened:
        names = [
            row[0] for row in opened.connection.execute("SELECT DISTINCT image_id::VARCHAR FROM blocks").fetchall()
        ]
        if None in names:
            raise InputError(f"{database}: has blocks without an image_id")
        if len(names) < 2:
            raise InputError(f"{database}: calibration needs at least 2 images: one to choose on, and one to score")
        # By a hash of the name, so that neither the order of the files nor their naming decides the halves.
        names.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
        chosen, held_out = sorted(names[0::2]), sorted(names[1::2])
        if swap:
            chosen, held_out = held_out, chosen
        grids = sigma_grids(opened.connection, held_out)
    last = round(DOMAIN * STEPS)
    curve, scored = (_confusions(grid[: last + 1]) for grid in grids)
    usable = (curve.constant_accuracy_pct <= 100 - MIN_CLASS_PCT) & (curve.mcc > 0)
    usable[0] = False  # A threshold of 0 asks only which blocks are perfectly flat.
    if not usable.any():
        raise InputError(
            f"{database}: σ_stat is undefined: no threshold splits these blocks better than a constant answer"
        )
    best = int(np.argmax(np.where(usable, curve.mcc, -1)))
    scores = _at(curve, best), _at(scored, best)
    return Calibration(best / STEPS, chosen, held_out, *scores, bool(opened.unfinished), opened.pairs)


def sigma_grids(connection: Connection, held_out: list[str]) -> NDArray[np.int64]:
    """Counts by (held out or not, σ_gt, σ_notta). Cell k holds the deviations in (k − 1, k] / STEPS."""
    side = STEPS // 2 + 1
    grids = np.zeros((2, side, side), np.int64)
    for cell in rows(connection, "ours/sigma_grid", steps=STEPS, held_out=held_out):
        if cell["gt"] is None or cell["notta"] is None or not min(cell["gt"], cell["notta"]) >= 0:
            raise InputError("the database has blocks with a missing or negative deviation")
        grids[int(cell["held_out"]), min(cell["gt"], side - 1), min(cell["notta"], side - 1)] += cell["n_blocks"]
    return grids


def _confusions(grid: NDArray[np.int64]) -> Confusion:
    """The matrix at every threshold at once."""
    below = grid.cumsum(0).cumsum(1)
    tp, masking, called = below.diagonal(), below[:, -1], below[-1, : len(grid)]
    return Confusion(tp, masking - tp, called - tp, below[-1, -1] - masking - called + tp)


def _at(curve: Confusion, step: int) -> Confusion:
    return Confusion(*(int(cell[step]) for cell in (curve.tp, curve.fn, curve.fp, curve.tn)))
