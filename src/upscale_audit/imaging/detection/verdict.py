"""From the network's probabilities to a verdict."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Chosen on the validation photographs. Calling a native image upscaled is the costly mistake.
SURE_UPSCALED = 0.8
LIKELIEST = 0.5  # enough for a factor, once the enlargement itself is clear
SURE_IF_AXES_DIFFER = 0.9
SURE_IF_LIKE_BLOCKS = 0.97
SURE_NATIVE = 0.55
# Lower, since phones' noise reduction misleads the texture classifier more often than validation shows.
SURE_NATIVE_WITH_TEXTURE = 0.5
LIKELY_IN_PART = 0.5
SOME_PEAK = 0.3
MIN_TEXTURE_FOR_FINGERPRINTS = 0.1
LIKELY_LEARNED = 0.5
MAX_TEST_CONFIDENCE = 0.99  # of a statistical test, since the natives that set its limit are too few to support more
CLEARLY_UPSCALED, HARDLY_UPSCALED = 0.995, 0.03
CLEAR = 0.9  # A probability past this needs no fine pass.
BLOCK_FACTORS = (8 / 6, 8 / 5, 8 / 3)  # rare as factors, and common as the marks of an earlier JPEG
SAME_RATE = 0.01  # relative
MAX_ROUNDING_DRIFT = 0.3  # how many source pixels a rounded factor may gain or lose over a line

# The reasons for "undetermined".
TOO_LITTLE = "too small or too flat to measure"
TOO_SOFT = "too little fine detail to tell, as after blur or strong compression"
WEAK_PEAK = "a trace of resampling that compression, a reduction or a pattern could also leave"
LIKE_INTERLACING = "only its rows look doubled, as interlacing also leaves them"
LOOKS_LEARNED = "its texture resembles a learned upscaler's, as that of drawings and noise reduction also can"
LATENT_TRACE = "an 8-pixel pattern, which a diffusion model's latent decoder leaves, as do some cameras and codecs"
FAINT_LINES = "a faint pattern that a learned upscaler could have left"
TOO_SMALL_TO_CLEAR = "too small to rule out a learned upscaler"
CELLS = "it is made of large flat cells, as a heat map or pixel art is"
IN_PART = "only a part of it is upscaled"


@dataclass(frozen=True)
class Detection:
    verdict: Literal["upscaled", "native", "undetermined", "mixed"]  # Only a video can be mixed.
    confidence: float  # that the verdict is right; 0 if undetermined, since that is no verdict
    factor: float | None = None  # the larger axis's; None if it is not sure
    factor_x: float | None = None
    factor_y: float | None = None
    source_size: tuple[int | None, int | None] | None = None  # width and height of the whole frame, bars included
    reason: str | None = None  # why it is undetermined


@dataclass(frozen=True)
class Posterior:
    """The first index is the axis: horizontal, then vertical."""

    rates: NDArray[Any]
    probabilities: NDArray[Any]  # one for each rate, then native, then cannot tell
    lengths: NDArray[Any]
    in_part: float  # the probability that only a part is upscaled

    @property
    def native(self) -> NDArray[Any]:
        return self.probabilities[:, -2]

    def favours(self, factor: float) -> bool:
        """Whether this is the likeliest factor on an axis, if the image was enlarged at all."""
        return any(is_same(_axis(self, axis).factor, factor) for axis in (0, 1))

    def of(self, factor: float, axis: int) -> float:
        near = np.abs(self.rates[axis] * factor - 1) < SAME_RATE
        return float(self.probabilities[axis, :-2][near].sum())


@dataclass(frozen=True)
class _Axis:
    factor: float  # the likeliest, if it was upscaled
    of_factor: float  # probabilities
    of_upscaled: float
    of_native: float

    @property
    def answer(self) -> float | None:
        if max(self.of_factor, self.of_native) < 0.5:
            return None
        return self.factor if self.of_factor > self.of_native else 1.0


def is_clear(posterior: Posterior) -> bool:
    """Whether more tiles are unlikely to change the verdict."""
    x, y = _axis(posterior, 0), _axis(posterior, 1)
    if max(x.of_upscaled, y.of_upscaled) < HARDLY_UPSCALED:
        return min(x.of_native, y.of_native) >= CLEAR
    if min(x.of_upscaled, y.of_upscaled) >= CLEARLY_UPSCALED:
        return min(x.of_factor, y.of_factor, 1 - posterior.in_part) >= CLEAR
    return False


def decide(posterior: Posterior, width: int, height: int) -> Detection:
    """The classifier's verdict on the image as a whole."""
    x, y = _axis(posterior, 0), _axis(posterior, 1)
    confidence = max(x.of_upscaled, y.of_upscaled)
    of_native = min(x.of_native, y.of_native)
    lead = max(x, y, key=lambda axis: axis.of_factor)
    like_blocks = any(is_same(lead.factor, factor) for factor in BLOCK_FACTORS)
    least = SURE_IF_LIKE_BLOCKS if like_blocks else 0
    same_factor = abs(x.factor / y.factor - 1) < 2 * SAME_RATE
    # Two enlargements in a row leave two right factors, which share the probability.
    enough = LIKELIEST if min(x.of_upscaled, y.of_upscaled) >= CLEARLY_UPSCALED else SURE_UPSCALED
    if same_factor and (x.of_factor + y.of_factor) / 2 >= max(least, enough):
        return upscaled(confidence, x.factor, y.factor, width, height)
    if lead.of_factor >= max(least, SURE_IF_AXES_DIFFER):
        if x.answer in (None, 1) and is_same(y.factor, 2):
            return undetermined(LIKE_INTERLACING)
        return upscaled(confidence, x.answer, y.answer, width, height)
    if of_native >= SURE_NATIVE:
        return native(of_native)
    return undetermined(WEAK_PEAK if confidence >= SOME_PEAK else TOO_SOFT)


def upscaled(confidence: float, across: float | None, down: float | None, width: int, height: int) -> Detection:
    source = (round(width / across) if across else None, round(height / down) if down else None)
    factors = [round(float(factor), 3) if factor else None for factor in (across, down)]
    largest = max(factor for factor in factors if factor)
    return Detection("upscaled", _probability(confidence), largest, factors[0], factors[1], source)


def upscaled_by_test(over_limit: float, factor: int | None, width: int, height: int) -> Detection:
    """`over_limit` is a test's statistic over its limit. The doubt falls with its square."""
    confidence = min(1 - (1 - SURE_UPSCALED) / over_limit**2, MAX_TEST_CONFIDENCE)
    if factor is None:
        return Detection("upscaled", _probability(confidence))
    return upscaled(confidence, factor, factor, width, height)


def undetermined(reason: str) -> Detection:
    return Detection("undetermined", 0.0, reason=reason)


def native(confidence: float) -> Detection:
    return Detection("native", _probability(confidence))


def is_same(one: float, other: float) -> bool:
    return abs(one / other - 1) < SAME_RATE


def simplest_rate(rate: float, length: float) -> float:
    """A peak is found to a fraction of a pixel over the whole line. Within that, the round factor is the likelier."""
    simple = Fraction(rate).limit_denominator(9)
    return float(simple) if abs(simple - rate) * length < MAX_ROUNDING_DRIFT else rate


def _axis(posterior: Posterior, axis: int) -> _Axis:
    rates = posterior.rates[axis]
    own = posterior.probabilities[axis, : len(rates)]
    near = np.abs(rates[:, None] / rates - 1) < SAME_RATE
    group = near[np.argmax(near @ own)]
    rate = simplest_rate(float(rates[np.argmax(own * group)]), posterior.lengths[axis])
    return _Axis(1 / rate, float(own[group].sum()), float(own.sum()), float(posterior.native[axis]))


def _probability(value: float) -> float:
    return min(round(value, 3), 0.999)  # The validation set is too small to support more.
