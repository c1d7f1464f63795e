"""Pairs of 8-bit blocks for Hypothesis. Random blocks almost never tie, so most of these are built to."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from hypothesis import strategies as st

from tests.support.reports.oracle import Moments, exact_moments
from upscale_audit.imaging.blocks.terms import AREA, SIDE, BlockTerms, block_terms
from upscale_audit.imaging.images.read import Pixels

STRIPES = np.tile(np.array([0, 255], np.uint8), (SIDE, SIDE // 2))

# Hypothesis validates each new strategy, which costs more than a draw. So these and `blocks()` are built once.
RELATIONS = st.sampled_from(["unrelated", "same", "shuffled", "moved", "brighter", "stretched", "inverted"])
ONE_IN_THREE = st.sampled_from([False, False, True])


@dataclass(frozen=True)
class Pair:
    x: Pixels
    y: Pixels

    @cached_property
    def terms(self) -> BlockTerms:
        """Compute the terms with the shipped code."""
        return block_terms(self.x, self.y)

    @cached_property
    def exact(self) -> Moments:
        """Compute the moments from their definitions, in fractions."""
        return exact_moments(self.x, self.y)

    @property
    def identical(self) -> bool:
        return bool((self.x == self.y).all())


def _from_bytes(content: bytes) -> Pixels:
    return np.frombuffer(content, np.uint8).reshape(SIDE, SIDE)


@cache
def blocks() -> st.SearchStrategy[Pixels]:
    noise = st.binary(min_size=AREA, max_size=AREA).map(_from_bytes)
    levels = st.sampled_from([0, 255]) | st.integers(0, 255)
    return st.one_of(
        noise,
        levels.map(lambda level: np.full((SIDE, SIDE), level, np.uint8)),
        noise.map(lambda block: block % 2 * np.uint8(255)),  # the greatest contrast
        st.builds(lambda block, level: block % 2 + np.uint8(min(level, 254)), noise, levels),  # the least
        noise.map(lambda block: block // 4),  # leaves room to brighten and stretch
    )


@st.composite
def pairs(draw: st.DrawFn) -> Pair:
    x = draw(blocks())
    y = x.astype(int).ravel()
    match draw(RELATIONS):
        case "unrelated":
            y = draw(blocks()).astype(int).ravel()
        case "shuffled":  # the same mean and deviation
            y = np.random.default_rng(draw(st.integers(0, 2**16))).permutation(y)
        case "moved":  # the same mean only
            amount = draw(st.integers(0, min(y.max(), 255 - y.min())))
            y[[y.argmax(), y.argmin()]] += -amount, amount
        case "brighter":  # the same deviation, and ρ = 1
            y += draw(st.integers(-y.min(), 255 - y.max()))
        case "stretched":  # ρ = 1 only
            y = (y - y.min()) * draw(st.integers(1, 255 // max(1, np.ptp(y))))
        case "inverted":  # ρ = −1
            y = 255 - y
    if draw(ONE_IN_THREE):  # a near miss: one pixel off by one
        at = draw(st.integers(0, AREA - 1))
        y[at] += 1 if y[at] < 255 else -1
    return Pair(x, y.astype(np.uint8).reshape(SIDE, SIDE))
