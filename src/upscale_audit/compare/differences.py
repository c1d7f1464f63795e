"""Whether one method scores higher than another: Student's paired t-test over the images."""

import math
from itertools import combinations
from statistics import fmean, stdev

from upscale_audit.compare.protocol import Protocol
from upscale_audit.compare.result import Difference, Method

LEVEL = 0.05  # the chance that any pair of equal methods is told apart, for each metric
NO_SPREAD = 1e-12


def differences(methods: list[Method], protocol: Protocol) -> list[Difference]:
    pairs = list(combinations(methods, 2))
    return [_difference(*pair, metric.key, len(pairs)) for pair in pairs for metric in protocol.metrics]


def describe(methods: int) -> str:
    pairs = math.comb(methods, 2)
    correction = f", both Bonferroni-corrected for {pairs} pairs of methods" if pairs > 1 else ""
    return f"Paired t-test over images, with a {1 - LEVEL:.0%} interval and a two-sided p-value{correction}."


def fewest_images(pairs: int) -> int:
    """With fewer, winning on every image could be chance, so a verdict would rest on the bell curve alone."""
    return math.ceil(math.log2(2 * pairs / LEVEL))


def _difference(first: Method, second: Method, key: str, pairs: int) -> Difference:
    """Bonferroni's correction, unlike Holm's, has intervals that exclude 0 just when the p-value is small."""
    from scipy.special import stdtr, stdtrit

    gaps = [a.scores[key] - b.scores[key] for a, b in zip(first.images, second.images, strict=True)]
    count = len(gaps)
    which = first.name, second.name, key, count
    if not all(map(math.isfinite, gaps)):
        return Difference(*which, None, None, None, None, "undefined, since an exact match scores infinity")

    mean = fmean(gaps)
    enough = count >= fewest_images(pairs)
    note = None if enough else f"too few images to tell; it takes {fewest_images(pairs)} or more"
    if count == 1:
        return Difference(*which, mean, None, None, None, note)
    error = stdev(gaps) / math.sqrt(count)
    if error < NO_SPREAD:
        return Difference(*which, mean, None, None, None, note or "no test, since every image gives this difference")

    reach = error * float(stdtrit(count - 1, 1 - LEVEL / pairs / 2))
    p_value = min(1.0, pairs * 2 * float(stdtr(count - 1, -abs(mean) / error)))
    higher = None
    if enough and p_value < LEVEL:
        higher = first.name if mean > 0 else second.name
    return Difference(*which, mean, mean - reach, mean + reach, p_value, note, higher)
