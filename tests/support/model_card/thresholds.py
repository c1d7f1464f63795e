"""The best classifier that cuts one statistic at one or two thresholds."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rule:
    cuts: tuple[float, ...]
    answers: tuple[int, ...]  # one for each interval; a value on a cut belongs to the interval below

    def __call__(self, values: NDArray[Any]) -> NDArray[np.intp]:
        return np.array(self.answers)[np.searchsorted(self.cuts, values)]


def fit(values: NDArray[Any], labels: NDArray[Any], cuts: int = 1) -> Rule:
    """Find the best rule exactly, by trying every labelling of the intervals and every cut between two values."""
    distinct, position = np.unique(values, return_inverse=True)
    # Midway, so that another processor's rounding cannot carry a value across its own cut.
    padded = np.concatenate([[distinct[0] - 1], distinct, [distinct[-1] + 1]], dtype=np.float64)
    places = (padded[:-1] + padded[1:]) / 2
    classes = np.unique(labels).tolist()
    below = {c: np.bincount(position[labels == c] + 1, minlength=len(places)).cumsum() for c in classes}
    best, best_rule = -1, Rule((), ())
    for answers in product(classes, repeat=cuts + 1):
        # right[i]: the most correct answers up to place i, with the last interval so far ending there.
        right, gains = below[answers[0]], []
        for answer in answers[1:]:
            gains.append(right - below[answer])
            right = np.maximum.accumulate(gains[-1]) + below[answer]
        if right[-1] > best:
            ends = [len(places) - 1]
            for gain in reversed(gains):
                ends.append(int(gain[: ends[-1] + 1].argmax()))
            best, best_rule = right[-1], Rule(tuple(float(places[end]) for end in ends[:0:-1]), answers)
    return best_rule
