"""Measures how often a quantised file picks the same class as its module."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from upscale_audit.base.errors import InputError
from upscale_audit.cards.differences import MASK_FILLS
from upscale_audit.cards.variations import Array
from upscale_audit.claims.sampling import Share


@dataclass(frozen=True)
class Agreement:
    share: float
    text: str


def measure_agreement(pairs: Sequence[tuple[Array, Array]]) -> Agreement:
    """Compare top classes, given one output from PyTorch and from the file for each example."""
    matches = [np.atleast_1d(_top_class(expected) == _top_class(found)) for expected, found in pairs]
    # The tokens or pixels of one item are not independent, so the interval counts items.
    items = [item for match in matches for item in match]
    same = [int(np.sum(item)) for item in items]
    rows = [np.size(item) for item in items]
    if not sum(rows):
        raise InputError("agreement= needs classes, but the first output is empty on every example")
    estimate = Share.of(same, rows).estimate(unit="items")
    text = (
        f"the top class is the same on {sum(same):,} of {sum(rows):,} rows, or {estimate.value:.1%} "
        f"(95% interval {estimate.low:.1%} to {estimate.high:.1%}), and the cosine similarity is {_cosine(pairs):.5f}"
    )
    return Agreement(sum(same) / sum(rows), text)


def _top_class(output: Array) -> Array:
    """Take classes from the last axis, or from axis 1 of a map such as (batch, class, height, width)."""
    if output.dtype.kind != "f":
        return output
    axis = 1 if output.ndim > 3 else -1
    if output.ndim < 2 or output.shape[axis] < 2:
        raise InputError(
            f"agreement= needs rows of two or more class scores, but the first output has the shape {output.shape}; "
            "use tolerance= instead"
        )
    classes: Array = output.argmax(axis)
    return classes


def _cosine(pairs: Sequence[tuple[Array, Array]]) -> float:
    products = np.zeros((2, 2))
    for expected, found in pairs:
        is_counted = np.isfinite(expected) & np.isfinite(found) & ~np.isin(expected, MASK_FILLS)
        vectors = np.array([expected[is_counted], found[is_counted]], np.float64)
        products += vectors @ vectors.T
    norms = np.sqrt(products[0, 0] * products[1, 1])
    return float(products[0, 1] / norms) if norms else float(not products.any())
