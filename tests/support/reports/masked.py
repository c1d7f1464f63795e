"""Which blocks are really masked, and what the rule scores when it is shown another patient."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.corpus import Corpus
from upscale_audit.blocks.masking.masked import MASKING, Masking
from upscale_audit.blocks.queries import DOMAIN
from upscale_audit.blocks.terms import block_terms
from upscale_audit.claims.sampling import Share

MASKINGS = {one.name: one for one in (MASKING, *map(Masking, (0.8, 0.95, 0.9, 0.9), (0.5, 0.5, 0.3, 0.7)))}


@dataclass(frozen=True)
class Blocks:
    """One value for each block of a corpus."""

    image: NDArray[np.intp]
    sigma_gt: NDArray[Any]
    sigma_notta: NDArray[Any]
    structure: NDArray[Any]
    rho: NDArray[Any]

    def masked(self, masking: Masking) -> NDArray[np.bool_]:
        return masking.holds(self.structure, self.rho, self.sigma_gt, self.sigma_notta)

    def pct(self, part: NDArray[np.bool_], *, of: NDArray[np.bool_] | None = None) -> Share:
        whole = np.ones_like(part) if of is None else of
        return Share.of(np.bincount(self.image, part & whole), np.bincount(self.image, whole)) * 100

    def cells_for_another_patient(self, sigma_stat: float) -> NDArray[Any]:
        """Each image's confusion matrix, if the rule reads the same places of the next image's reconstruction."""
        starts = np.flatnonzero(np.diff(self.image)) + 1
        truths, seen = np.split(self.sigma_gt, starts), np.split(self.sigma_notta, starts)
        cells = []
        for truth, other in zip(truths, [*seen[1:], seen[0]], strict=True):
            scored = truth <= DOMAIN
            masking, called = truth[scored] <= sigma_stat, np.resize(other, len(truth))[scored] <= sigma_stat
            cells.append([masking & called, masking & ~called, ~masking & called, ~masking & ~called])
        return np.array([[cell.sum() for cell in image] for image in cells])


@cache
def blocks_of(corpus: Corpus) -> Blocks:
    columns = []
    for number, pair in enumerate(corpus.pictures()):
        terms = block_terms(*pair)
        image = np.full(terms.rho.shape, number)
        columns.append([image, terms.sigma_gt, terms.sigma_notta, terms.structure, terms.rho])
    return Blocks(*(np.concatenate(column, axis=None) for column in zip(*columns, strict=True)))
