"""The blocks whose means are equal, and what the report's search finds of them in floating point."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.corpus import Corpus
from tests.support.reports.oracle import Arithmetic, float_blocks, float_terms, ssim_terms
from upscale_audit.claims.sampling import Share

# Sums further apart than this, in grey levels, give an L below 1 even in float32.
NEAR = 8


@dataclass(frozen=True)
class Ties:
    """One entry for each block that is not black and has about the same mean in both pictures."""

    lit: NDArray[Any]  # by image: its blocks that are not black
    image: NDArray[np.intp]
    equal_means: NDArray[np.bool_]
    identical: NDArray[np.bool_]
    found: NDArray[np.bool_]  # by the search for L = 1.0
    ssim: NDArray[Any]

    def count(self, which: NDArray[np.bool_]) -> NDArray[Any]:
        return np.bincount(self.image[which], minlength=len(self.lit))

    @property
    def found_pct(self) -> Share:
        return Share.of(self.count(self.found), self.lit) * 100

    @property
    def below_one_pct(self) -> Share:
        """The report's measure of different content."""
        return self._pct_of_found(self.ssim < 1)

    @property
    def other_pixels_pct(self) -> Share:
        return self._pct_of_found(~self.identical)

    @property
    def lowest_ssim(self) -> float | None:
        scores = self.ssim[self.found & (self.ssim < 1)]
        return float(scores.min()) if len(scores) else None

    def _pct_of_found(self, which: NDArray[np.bool_]) -> Share:
        return Share.of(self.count(self.found & which), self.count(self.found)) * 100


@cache
def ties(corpus: Corpus, arithmetic: Arithmetic) -> Ties:
    lit, image, x, y = _near_ties(corpus)
    luminance, contrast, structure = ssim_terms(float_terms(x / 255, y / 255, arithmetic))
    equal_means = x.sum(axis=1) == y.sum(axis=1)
    return Ties(lit, image, equal_means, (x == y).all(axis=1), luminance == 1, luminance * contrast * structure)


@cache
def _near_ties(corpus: Corpus) -> tuple[NDArray[Any], ...]:
    lit, images, originals, restored = [], [], [], []
    for number, pair in enumerate(corpus.pictures()):
        x, y = (float_blocks(picture, peak=1) for picture in pair)
        sum_x, sum_y = x.sum(axis=1), y.sum(axis=1)
        near = (sum_x > 0) & (abs(sum_x - sum_y) <= NEAR)
        lit.append(np.count_nonzero(sum_x))
        images.append(np.full(near.sum(), number))
        originals.append(x[near].astype(np.uint8))
        restored.append(y[near].astype(np.uint8))
    return np.array(lit), np.concatenate(images), np.concatenate(originals), np.concatenate(restored)
