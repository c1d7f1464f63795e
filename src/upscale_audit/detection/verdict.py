"""From the network's probabilities to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Chosen on the validation photographs. Calling a native picture upscaled is the costly mistake.
SURE_UPSCALED = 0.7
SURE_IF_AXES_DIFFER = 0.9
SURE_IF_LIKE_BLOCKS = 0.97
SURE_NATIVE = 0.6
SOME_PEAK = 0.3
BLOCK_FACTORS = (8 / 6, 8 / 5, 8 / 3)  # rare as factors, and common as the marks of an earlier JPEG
SAME_RATE = 0.01  # relative
ROUND_WITHIN = 0.3  # in source pixels over a whole line

# The reasons for "undetermined".
TOO_LITTLE = "too small or too flat to measure"
TOO_SOFT = "too little fine detail to tell, as after blur or strong compression"
WEAK_PEAK = "a trace of resampling that compression, a reduction or a pattern could also leave"
LIKE_INTERLACING = "only its rows look doubled, as interlacing also leaves them"
LOOKS_LEARNED = "it has the look of a learned upscaler, as drawings and noise reduction also have, but no trace of one"


@dataclass(frozen=True)
class Detection:
    verdict: Literal["upscaled", "native", "undetermined", "mixed"]  # Only a film can be mixed.
    confidence: float  # that the verdict is right; 0 if undetermined, since that is no verdict
    factor: float | None = None  # the larger axis's
    factor_x: float | None = None
    factor_y: float | None = None
    source_size: tuple[int | None, int | None] | None = None  # width and height of the whole frame, bars included
    reason: str | None = None  # why it is undetermined


@dataclass(frozen=True)
class Opinion:
    """The first index is the axis: horizontal, then vertical."""

    rates: NDArray[Any]
    probabilities: NDArray[Any]  # one for each rate, then native, then cannot tell
    lengths: Sequence[int]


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


def decide(opinion: Opinion, width: int, height: int) -> Detection:
    x, y = _axis(opinion, 0), _axis(opinion, 1)
    upscaled, native = max(x.of_upscaled, y.of_upscaled), min(x.of_native, y.of_native)
    lead = max(x, y, key=lambda axis: axis.of_factor)
    like_blocks = any(abs(lead.factor / factor - 1) < SAME_RATE for factor in BLOCK_FACTORS)
    least = SURE_IF_LIKE_BLOCKS if like_blocks else 0
    same_factor = abs(x.factor / y.factor - 1) < 2 * SAME_RATE
    if same_factor and (x.of_factor + y.of_factor) / 2 >= max(least, SURE_UPSCALED):
        return _upscaled(upscaled, x.factor, y.factor, width, height)
    if lead.of_factor >= max(least, SURE_IF_AXES_DIFFER):
        return _upscaled(upscaled, x.answer, y.answer, width, height)
    if native >= SURE_NATIVE:
        return Detection("native", _probability(native))
    return undetermined(WEAK_PEAK if upscaled >= SOME_PEAK else TOO_SOFT)


def _upscaled(confidence: float, across: float | None, down: float | None, width: int, height: int) -> Detection:
    source = (round(width / across) if across else None, round(height / down) if down else None)
    factors = [round(factor, 3) if factor else None for factor in (across, down)]
    largest = max(factor for factor in factors if factor)
    return Detection("upscaled", _probability(confidence), largest, factors[0], factors[1], source)


def undetermined(reason: str) -> Detection:
    return Detection("undetermined", 0.0, reason=reason)


def with_look(native: Detection, learned: float) -> Detection:
    """`learned` is how likely the picture's look makes a learned upscaler.

    Drawings and brickwork can look the same, so the look can withhold "native" but never say "upscaled".
    """
    confidence = native.confidence * (1 - learned)
    if confidence >= SURE_NATIVE:
        return Detection("native", _probability(confidence))
    return undetermined(LOOKS_LEARNED if 1 - learned < native.confidence else TOO_SOFT)


def _axis(opinion: Opinion, axis: int) -> _Axis:
    rates = opinion.rates[axis]
    own, (native, _) = np.split(opinion.probabilities[axis], [len(rates)])
    near = np.abs(rates[:, None] / rates - 1) < SAME_RATE
    group = near[np.argmax(near @ own)]
    rate = float(rates[np.argmax(own * group)])
    # A peak is found to a fraction of a pixel over the whole line. Within that, the round factor is the likelier.
    simple = Fraction(rate).limit_denominator(9)
    rate = float(simple) if abs(simple - rate) * opinion.lengths[axis] < ROUND_WITHIN else rate
    return _Axis(1 / rate, float(own[group].sum()), float(own.sum()), float(native))


def _probability(value: float) -> float:
    return min(round(value, 3), 0.999)  # The validation set is too small to support more.
