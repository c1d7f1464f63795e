"""What floating point makes of the originals' blocks: their stored means, and their terms against themselves."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.support.reports.corpus import Corpus
from tests.support.reports.oracle import ARITHMETICS, Arithmetic, float_blocks, float_terms, ssim_terms
from upscale_audit.claims.sampling import Estimate, Share, bootstrap
from upscale_audit.images.read import Pixels

STEP = 2.0**-52
NEAR_BLACK = 25  # the darkest tenth of the grey levels
CANDIDATES = 30  # means of each kind that may be among the commonest


@dataclass(frozen=True)
class Copies:
    """Counts by image, of the blocks that are not black, each against an exact copy of itself."""

    blocks: NDArray[Any]
    below_one: NDArray[Any]
    exceptions: NDArray[Any]  # SSIM is 1, though not every term is
    other_exceptions: NDArray[Any]  # those whose C and S are not one step off, each its own way
    further_above: NDArray[Any]  # a term exceeds 1 by more than a step


@cache
def against_copies(corpus: Corpus, arithmetic: Arithmetic) -> Copies:
    rows = []
    for original in corpus.original_pictures:
        blocks = float_blocks(original)
        blocks = blocks[blocks.any(axis=1)]
        luminance, contrast, structure = ssim_terms(float_terms(blocks, blocks, arithmetic))
        ssim = luminance * contrast * structure
        high, low = np.maximum(contrast, structure), np.minimum(contrast, structure)
        exception = (ssim == 1) & ((luminance != 1) | (high != 1) | (low != 1))
        other = exception & ((high != 1 + STEP) | (low != 1 - STEP))
        rows.append([len(blocks), (ssim < 1).sum(), exception.sum(), other.sum(), (high > 1 + STEP).sum()])
    return Copies(*np.transpose(rows))


def distinct_means(pictures: Iterable[Pixels]) -> dict[str, int]:
    """How many different means the blocks that are not black have: exactly, and in each arithmetic."""
    seen: dict[str, set[float]] = {name: set() for name in ("exact", *ARITHMETICS)}
    for picture in pictures:
        seen["exact"].update(np.unique(float_blocks(picture, peak=1).sum(axis=1)).tolist())
        blocks = float_blocks(picture)
        for name, arithmetic in ARITHMETICS.items():
            seen[name].update(np.unique(arithmetic.mean(blocks)).tolist())
    return {name: len(values - {0}) for name, values in seen.items()}


@dataclass(frozen=True)
class CommonMeans:
    """The commonest stored means, most frequent first, with each image's count of them."""

    levels: NDArray[Any]  # on the 8-bit scale
    counts: NDArray[Any]  # images × means
    uniform: NDArray[Any]  # of those blocks, the ones whose pixels are all the same

    def lead_of_dark_levels(self, top: int) -> Estimate:
        """Blocks an image by which the `top` commonest dark whole levels all outnumber any other mean."""
        dark = _is_dark_level(self.levels)

        def lead(totals: NDArray[Any]) -> Any:
            none = np.zeros((top, *totals.shape[1:]))
            last_dark = np.sort(np.concatenate([totals[dark], none]), axis=0)[-top]
            return (last_dark - totals[~dark].max(axis=0, initial=0)) / len(self.counts)

        return bootstrap(self.counts, lead)

    def uniform_pct(self, top: int) -> Estimate:
        return (Share.of(self.uniform[:, :top].sum(axis=1), self.counts[:, :top].sum(axis=1)) * 100).estimate()


@cache
def common_means(
    corpus: Corpus, mean: Callable[[NDArray[Any]], NDArray[Any]], *, shuffled: bool = False
) -> CommonMeans:
    """`shuffled` first moves each image's pixels at random, which keeps its grey levels and nothing else."""
    rng, means, flat = np.random.default_rng(0), [], []
    for original in corpus.original_pictures:
        blocks = float_blocks(rng.permutation(original.ravel()).reshape(original.shape) if shuffled else original)
        means.append(mean(blocks))
        flat.append(np.ptp(blocks, axis=1) == 0)
    values, totals = np.unique(np.concatenate(means), return_counts=True)
    ranked = values[np.argsort(-totals, kind="stable")]
    ranked = ranked[ranked > 0]
    dark = _is_dark_level(255 * ranked)
    kept = ranked[np.where(dark, dark.cumsum(), (~dark).cumsum()) <= CANDIDATES]
    hits = [image_means[:, None] == kept for image_means in means]
    counts = np.array([hit.sum(axis=0) for hit in hits])
    uniform = np.array([hit[is_flat].sum(axis=0) for hit, is_flat in zip(hits, flat, strict=True)])
    return CommonMeans(255 * kept, counts, uniform)


def _is_dark_level(levels: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((abs(levels - np.rint(levels)) < 1e-9) & (np.rint(levels) <= NEAR_BLACK))
