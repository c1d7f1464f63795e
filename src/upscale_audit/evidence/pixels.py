"""Measurements that go back to the pixels, where the reports' queries read only stored terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.blocks.sums import AREA, cut
from upscale_audit.evidence.corpus import Corpus
from upscale_audit.evidence.oracle import MEANS, float_blocks, float_luminance, float_terms

TERMS = ("ssim_l_notta", "ssim_c_notta", "ssim_s_notta")
STEP = 2.0**-52

Counts = dict[str, NDArray[Any]]


def _by_image(found: Iterable[dict[str, Any]]) -> Counts:
    each = list(found)
    return {name: np.array([np.sum(one[name]) for one in each]) for name in each[0]}


def identity_counts(corpus: Corpus) -> Counts:
    """The database's SSIM against a direct comparison of the pixels."""

    def count(terms: Counts, x: NDArray[Any], y: NDArray[Any]) -> dict[str, Any]:
        same = (cut(x) == cut(y)).all(axis=-1).ravel()
        ssim = terms[TERMS[0]] * terms[TERMS[1]] * terms[TERMS[2]]
        return {
            "same": same,
            "one": ssim == 1,
            "one_but_not_same": (ssim == 1) & ~same,
            "same_below": same & (ssim < 1),
        }

    return _by_image(count(*image) for image in corpus.columns(*TERMS))


def missed_ties(corpus: Corpus) -> Counts:
    """The true ties that are not black, and how many `L = 1.0` misses under each order of summation."""

    def count(x: NDArray[Any], y: NDArray[Any]) -> dict[str, Any]:
        x, y = cut(x).reshape(-1, AREA), cut(y).reshape(-1, AREA)
        tied = (x.sum(axis=1) == y.sum(axis=1)) & x.any(axis=1)
        missed = {name: float_luminance(mean(x[tied] / 255), mean(y[tied] / 255)) != 1 for name, mean in MEANS.items()}
        return {"ties": tied, **missed}

    return _by_image(count(*pair) for pair in corpus.pictures())


def rounding_counts(corpus: Corpus, variance: str) -> Counts:
    """What everyday float formulas make of each original's blocks against themselves."""

    def count(picture: NDArray[Any]) -> dict[str, Any]:
        blocks = float_blocks(picture)
        terms = float_terms(blocks, blocks, variance)
        first, second, third = (terms[name] for name in TERMS)
        product, high, low = first * second * third, np.maximum(second, third), np.minimum(second, third)
        exception = (product == 1) & ((first != 1) | (high != 1) | (low != 1))
        return {
            "blocks": len(blocks),
            "below_one": product < 1,
            "exceptions": exception,
            "other_exceptions": exception & ((high != 1 + STEP) | (low != 1 - STEP)),
            "further_above": high > 1 + STEP,
        }

    return _by_image(count(x) for x, _ in corpus.pictures())


def distinct_means(pictures: Iterable[NDArray[Any]]) -> dict[str, int]:
    """How many different means the blocks that are not black have: exactly, and by order of summation."""
    seen: dict[str, set[float]] = {name: set() for name in ("exact", *MEANS)}
    for picture in pictures:
        seen["exact"].update(np.unique(cut(picture).sum(axis=-1)).tolist())
        blocks = float_blocks(picture)
        for name, mean in MEANS.items():
            seen[name].update(np.unique(mean(blocks)).tolist())
    return {name: len(values - {0}) for name, values in seen.items()}


def common_sums(corpus: Corpus, keep: int = 200) -> tuple[NDArray[Any], NDArray[Any]]:
    """The commonest block sums above 0, and each image's count of them."""
    counts = np.array(
        [np.bincount(cut(x).sum(-1, int).ravel(), minlength=AREA * 255 + 1) for x, _ in corpus.pictures()]
    )
    sums = np.argsort(-counts[:, 1:].sum(axis=0), kind="stable")[:keep] + 1
    return sums, counts[:, sums]
