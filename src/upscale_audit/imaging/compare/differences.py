"""Whether one method scores better than another: Student's paired t-test, over the images or over their folders."""

import math
from dataclasses import replace
from itertools import combinations
from statistics import fmean, stdev

from upscale_audit.base.distributions import t_isf, t_sf
from upscale_audit.imaging.compare.metrics import Metric
from upscale_audit.imaging.compare.protocol import Protocol
from upscale_audit.imaging.compare.result import MAX_FOLDERS, Comparison, Method, PairedDifference

LEVEL = 0.05  # the chance that any pair of equal methods is told apart, for each metric
NO_SPREAD = 1e-12
INDEPENDENCE = "assumes independent images, which the frames of a clip and the slices of a scan are not"


def differences(methods: list[Method], protocol: Protocol, *, repeats: int = 1) -> list[PairedDifference]:
    """`repeats` is the number of folders in which the same tests are made."""
    pairs = list(combinations(methods, 2))
    return [_difference(*pair, metric, len(pairs) * repeats) for pair in pairs for metric in protocol.metrics]


def folder_differences(methods: list[Method], protocol: Protocol) -> list[PairedDifference]:
    """Within each folder that has enough images to tell."""
    folders = methods[0].folders
    if len(methods) < 2 or len(folders) > MAX_FOLDERS:
        return []
    tests = math.comb(len(methods), 2) * len(folders)
    return [
        replace(one, folder=folder)
        for folder, part in folders.items()
        if len(part.images) >= min_units(tests)
        for one in differences([method.folders[folder] for method in methods], protocol, repeats=len(folders))
    ]


def describe(comparison: Comparison) -> str:
    pairs = math.comb(len(comparison.methods), 2)
    correction = f", both Bonferroni-corrected for {pairs} pairs of methods" if pairs > 1 else ""
    results = f"with a {1 - LEVEL:.0%} interval and a two-sided p-value{correction}"
    if comparison.folders:
        return f"Paired t-test over the means of the {len(comparison.folders):,} folders, {results}."
    return f"Paired t-test over images, {results}. It {INDEPENDENCE}."


def describe_within_folders(comparison: Comparison) -> str:
    tests = math.comb(len(comparison.methods), 2) * len(comparison.folders)
    return f"Paired t-test over each folder's images, Bonferroni-corrected for {tests} tests. It {INDEPENDENCE}."


def min_units(tests: int) -> int:
    """With fewer, winning on every one could be chance, so a verdict would rest on the bell curve alone."""
    return math.ceil(math.log2(2 * tests / LEVEL))


def _difference(first: Method, second: Method, metric: Metric, tests: int) -> PairedDifference:
    """Bonferroni's correction, unlike Holm's, has intervals that exclude 0 just when the p-value is small."""
    gaps = [a.scores[metric.key] - b.scores[metric.key] for a, b in zip(first.units, second.units, strict=True)]
    count, unit = len(gaps), "folder" if first.folders else "image"
    untested = PairedDifference(first.name, second.name, metric.key, len(first.images), None, None, None, None)
    if not all(map(math.isfinite, gaps)):
        return replace(untested, note="undefined, since an exact match scores infinity")

    mean = fmean(gaps)
    if errors := [f"outputs of {method.name} {error}" for method in (first, second) for error in method.saving_errors]:
        return replace(untested, mean=mean, note=f"no test, since {errors[0]}")
    enough = count >= min_units(tests)
    note = None if enough else f"too few {unit}s to tell; it takes {min_units(tests)} or more"
    if count == 1:
        return replace(untested, mean=mean, note=note)
    error = stdev(gaps) / math.sqrt(count)
    if error < NO_SPREAD:
        return replace(untested, mean=mean, note=note or f"no test, since every {unit} gives this difference")

    reach = error * t_isf(LEVEL / tests / 2, count - 1)
    p_value = min(1.0, tests * 2 * t_sf(abs(mean) / error, count - 1))
    tested = replace(untested, mean=mean, low=mean - reach, high=mean + reach, p_value=p_value, note=note)
    if not enough or p_value >= LEVEL:
        return tested
    higher = first if mean > 0 else second
    better = first if metric.merit(mean) > 0 else second
    return replace(tested, higher=higher.name, better=better.name)
