"""Runs one input through both runtimes, and lists the ways in which the results differ."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from upscale_audit.cards.differences import Bounds, Difference, Outputs, clear_rounding, gap_between, largest
from upscale_audit.cards.runtimes import Refusal, Runtimes
from upscale_audit.cards.variations import Array, Call, Variant, apply

# What goes wrong, and the index of the output where it does
Symptom: TypeAlias = tuple[Literal["refusal", "count", "shape", "values"], int | None]

# The two noisy runs of a seed leave the middle of a three-way tie in place one time in three. Runs stop once all is
# explained, so only a real fault takes them all.
NOISY_SEEDS = 10
REPEATS = 5  # of a failing call. Dropout over a few features often gives the same answer twice.
SWAP_RATIO = 1000  # An output that fits another this much better than its own is called swapped.


@dataclass(frozen=True)
class Trial:
    gap: float
    symptoms: dict[Symptom, str]  # each with its description
    is_excused: bool = False  # Rounding or padding decides some values, so they were not compared.


class Trials:
    def __init__(self, runtimes: Runtimes, tolerance: float | None) -> None:
        """With no tolerance, values are not compared, and `first_outputs` keeps them for the examples."""
        self._runtimes = runtimes
        self._tolerance = tolerance
        self.first_outputs: list[tuple[Array, Array]] = []
        # An output near 0, such as a saturated sigmoid's, is measured against the examples' outputs.
        self._scales: dict[int, float] = defaultdict(float)
        for outputs in runtimes.expected:
            for index, output in enumerate(outputs):
                self._scales[index] = max(self._scales[index], largest(output))
        self._known_noise: dict[int, float] = defaultdict(float)

    def run(self, variant: Variant, ignored: Collection[Symptom], seeds: int = NOISY_SEEDS) -> Trial | None:
        """Compare the runtimes on a variant, apart from `ignored`. Return None if PyTorch gives no answer."""
        runtimes = self._runtimes
        call = apply(runtimes.arguments, runtimes.calls[variant.example], variant.changes)
        try:
            expected = (
                runtimes.pytorch(variant.example, call) if variant.changes else runtimes.expected[variant.example]
            )
        except Refusal:
            return None
        try:
            found = runtimes.onnx(call)
        except Refusal as refusal:
            return _failure(("refusal", None), f"ONNX Runtime refuses what PyTorch takes ({refusal})", ignored)
        if len(found) != len(expected):
            text = f"the outputs number {len(found)} in the file and {len(expected)} in PyTorch"
            return _failure(("count", None), text, ignored)
        return self._compare(variant, call, expected, found, ignored, seeds)

    def _compare(
        self,
        variant: Variant,
        call: Call,
        expected: Outputs,
        found: Outputs,
        ignored: Collection[Symptom],
        seeds: int,
    ) -> Trial:
        symptoms: dict[Symptom, str] = {}
        comparable = []
        for index, pair in enumerate(zip(expected, found, strict=True)):
            mismatch = _mismatch(index, *pair)
            if mismatch is None:
                comparable.append(index)
            elif mismatch[0] not in ignored:
                symptoms[mismatch[0]] = self._describe(index, expected, found, mismatch[1])
        gaps = [math.inf if symptoms else 0]
        if self._tolerance is None:
            if not variant.changes and 0 in comparable:
                self.first_outputs.append((expected[0], found[0]))
                gaps += map(gap_between, expected, found)
            return Trial(max(gaps), symptoms)

        differences = {
            index: Difference(expected[index], found[index], self._bounds(index, variant, self._tolerance))
            for index in comparable
            if ("values", index) not in ignored
        }
        self._clear(differences, variant.example, call, seeds)
        symptoms |= self._wrong_values(variant.example, call, differences, expected, found)
        # Where rounding decides an output of ours, the values that it happens to leave close say little.
        gaps += [one.gap for one in differences.values() if len(one.wrong) or not (one.is_excused and variant.changes)]
        return Trial(max(gaps), symptoms, any(difference.is_excused for difference in differences.values()))

    def _wrong_values(
        self, example: int, call: Call, differences: dict[int, Difference], expected: Outputs, found: Outputs
    ) -> dict[Symptom, str]:
        symptoms: dict[Symptom, str] = {}
        for index, difference in differences.items():
            if len(difference.wrong):
                symptoms["values", index] = self._describe(index, expected, found, difference.describe())
        if symptoms and (side := self._random_side(example, call, expected, found)):
            return dict.fromkeys(
                symptoms, f"{side} gives another answer on each call, as it would with dropout left on"
            )
        return symptoms

    def _clear(self, differences: dict[int, Difference], example: int, call: Call, seeds: int) -> None:
        """Run the module again, to clear the values that padding or rounding decides."""
        is_masked = any(argument.kind in ("mask", "indices") for argument in self._runtimes.arguments)
        if is_masked and any(difference.is_large for difference in differences.values()):
            for index, other in enumerate(self._runtimes.with_arbitrary_attention(example, call)):
                if index in differences:
                    differences[index].leave_out_undefined(other)
        clear_rounding(differences, self._runtimes.noisy_runs(example, call, seeds))
        for index, difference in differences.items():
            if not len(difference.wrong) and not difference.is_excused:
                # The margin saves most later inputs a noisy run.
                self._known_noise[index] = max(self._known_noise[index], 2 * difference.explained_noise)

    def _bounds(self, index: int, variant: Variant, tolerance: float) -> Bounds:
        is_example = not variant.changes
        known_noise = 0 if is_example else self._known_noise[index]
        return Bounds(tolerance, self._scales[index], known_noise, is_example)

    def _describe(self, index: int, expected: Outputs, found: Outputs, problem: str) -> str:
        name = self._runtimes.output_name(index, len(expected))
        own_gap = min(gap_between(expected[index], found[index]), 1)
        for other, values in enumerate(expected):
            if other != index and gap_between(values, found[index]) < own_gap / SWAP_RATIO:
                return f"the file's {name} is PyTorch's output {other + 1}, so the outputs are swapped"
        return f"{name} {problem}"

    def _random_side(self, example: int, call: Call, expected: Outputs, found: Outputs) -> str:
        """Name the runtime that gives another answer when a call is repeated, if one does."""
        try:
            # A GPU may sum in another order each time, which is no fault.
            repeated = self._runtimes.pytorch(example, call, seed=1)
            if max(map(gap_between, expected, repeated)) > (self._tolerance or 0):
                return "the module"
            for _ in range(REPEATS):
                repeated = self._runtimes.onnx(call)
                if not all(np.array_equal(*pair, equal_nan=True) for pair in zip(found, repeated, strict=False)):
                    return "the file"
        except Refusal:
            return ""
        return ""


def _failure(symptom: Symptom, text: str, ignored: Collection[Symptom]) -> Trial:
    return Trial(math.inf, {} if symptom in ignored else {symptom: text})


def _mismatch(index: int, expected: Array, found: Array) -> tuple[Symptom, str] | None:
    """Find a difference that no tolerance and no rounding allows."""
    if expected.shape != found.shape:
        return ("shape", index), f"has the shape {found.shape} in the file and {expected.shape} in PyTorch"
    if np.isfinite(found).all() and np.isfinite(expected).all():
        return None
    is_unlike = ~(np.isfinite(found) & np.isfinite(expected)) & (found != expected)
    if not is_unlike.any():
        return None
    first = np.argwhere(np.atleast_1d(is_unlike))[0].tolist()
    side = "PyTorch, unlike in the file" if np.isfinite(found[is_unlike]).all() else "the file, unlike in PyTorch"
    where = f"{is_unlike.sum():,} of {found.size:,} values, first at {first}"
    return ("values", index), f"is NaN or infinite in {side}, in {where}"
