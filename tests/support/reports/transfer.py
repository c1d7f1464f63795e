"""Our own calibration on half of the images, scored on the others. The halves then swap, so every image is scored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.corpus import Corpus
from tests.support.reports.masked import blocks_of
from upscale_audit import InputError, calibrate


@dataclass(frozen=True)
class Transfer:
    thresholds: list[float]
    cells: NDArray  # each image's confusion matrix, at the other half's threshold
    cells_for_another_patient: NDArray


def transfer(corpus: Corpus) -> Transfer | None:
    """None if the images are too few to split, or no threshold beats a constant answer."""
    try:
        halves = [calibrate(corpus.database, swap=swap) for swap in (False, True)]
    except InputError:
        return None
    own, strangers = [], []
    for half in halves:
        scored = np.isin(list(corpus.pairs), half.held_out_images)
        own.append(corpus.per_image(half.sigma_stat).only(half.held_out_images).cells)
        strangers.append(blocks_of(corpus).cells_for_another_patient(half.sigma_stat)[scored])
    return Transfer([half.sigma_stat for half in halves], np.concatenate(own), np.concatenate(strangers))
