"""`parity`: searches for inputs on which an ONNX export departs from its PyTorch module."""

import math
import os
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from random import Random
from typing import TYPE_CHECKING, Any

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError, check_path
from upscale_audit.base.extras import require_extra
from upscale_audit.cards.axes import DynamicAxis
from upscale_audit.cards.differences import TOLERANCE
from upscale_audit.cards.variations import Change, Resize, Revalue, Variant, changes, flat_level

if TYPE_CHECKING:
    import torch

    from upscale_audit.cards.runtimes import Runtimes
    from upscale_audit.cards.trials import Symptom, Trial, Trials

__all__ = ["TOLERANCE", "Parity", "parity"]

COMBINATIONS = 40  # draws of two or three changes at once
MAX_GROWTH = 4  # of an example's size, under such a combination
LONG_SEARCH = 3  # seconds, from which progress is shown
MAX_OUTPUTS_SHOWN = 3  # for one input; a decoder's cache has dozens


@dataclass(frozen=True)
class Parity:
    holds: bool
    gap: float  # the largest difference over the largest output; infinite if the outputs cannot be compared
    text: str

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        """pytest shows this when an `assert` fails."""
        return self.text


def parity(
    module: "torch.nn.Module",
    onnx_path: str | os.PathLike[str],
    examples: list[Any],
    tolerance: float = TOLERANCE,
    agreement: float | None = None,
) -> Parity:
    """Check that the export gives the module's outputs, on the examples and on other sizes and values like theirs.

    Each example is one call: a tensor, a tuple of arguments, or a mapping of keyword arguments. The module runs in
    eval mode, and is left as it was. For a quantised file, `agreement` replaces the tolerance: it is the share of the
    examples' rows on which the top class must be the same.
    """
    require_extra("torch", "Parity")
    import torch

    from upscale_audit.cards.examples import Examples
    from upscale_audit.cards.runtimes import Runtimes
    from upscale_audit.cards.torch_state import evaluating
    from upscale_audit.cards.trials import Trials

    path = check_path(onnx_path, "onnx_path")
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"module= must be a torch.nn.Module, not {type(module).__name__}")
    if any(torch.nn.parameter.is_lazy(one) or one.is_meta for one in module.parameters()):
        raise InputError("module= has parameters that hold no values yet; load its weights")
    if not _is_number(tolerance) or not 0 <= tolerance < math.inf:
        raise InputError(f"tolerance= must be a finite number, 0 or more, not {tolerance!r}")
    if agreement is not None and not (_is_number(agreement) and 0 < agreement <= 1):
        raise InputError(f"agreement= must be a share above 0 and at most 1, such as 0.99, not {agreement!r}")
    calls = Examples(module, examples)
    with evaluating(module):
        runtimes = Runtimes(path, calls)
        trials = Trials(runtimes, tolerance if agreement is None else None)
        search = Search(runtimes, trials)
        search.run()
        faults = search.describe_faults()
    if agreement is not None:
        return _by_agreement(search, trials, faults, agreement)
    if faults:
        return Parity(False, search.gap, _departures(faults, f"The tolerance is {tolerance:g}."))
    text = f"The export agrees with PyTorch on {search.compared:,} inputs: "
    text += f"the gap is {search.gap:.1e}, and the tolerance {tolerance:g}."
    return Parity(True, search.gap, " ".join([text, *search.omissions()]))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _by_agreement(search: "Search", trials: "Trials", faults: list[str], required: float) -> Parity:
    from upscale_audit.cards.agreement import measure_agreement

    requirement = f"The required agreement is {100 * required:g}%."
    if not trials.first_outputs:
        return Parity(False, search.gap, _departures(faults, requirement))
    agreement = measure_agreement(trials.first_outputs)
    if agreement.share < required:
        faults = [f"on the examples: {agreement.text}", *faults]
    else:
        requirement = f"On the examples {agreement.text}. {requirement}"
    if faults:
        return Parity(False, search.gap, _departures(faults, requirement))
    text = f"The export agrees with PyTorch. {requirement} The shapes agree on {search.compared:,} inputs."
    scope = "No values were compared but those of the first output on the examples."
    return Parity(True, search.gap, " ".join([text, scope, *search.omissions()]))


def _departures(faults: Sequence[str], ending: str) -> str:
    if len(faults) == 1:
        return f"The export departs from PyTorch {faults[0]}. {ending}"
    return "\n".join(["The export departs from PyTorch", *(f"- {fault}." for fault in faults), ending])


class Search:
    """Tries the examples, then each change to the first one alone, and then random combinations of changes."""

    def __init__(self, runtimes: "Runtimes", trials: "Trials") -> None:
        self._runtimes = runtimes
        self._trials = trials
        self._changes = [changes(runtimes.arguments, call) for call in runtimes.calls]
        self._results: dict[Variant, Trial | None] = {}  # None where PyTorch gives no answer
        self._faults: dict[Variant, dict[Symptom, str]] = {}

    def run(self) -> None:
        examples = [Variant(example) for example in range(len(self._changes))]
        singles = [Variant(0, (change,)) for change in self._changes[0]]
        variants = [*singles, *self._combinations()]
        started = time.monotonic()
        self._try(examples[0])
        is_long = (time.monotonic() - started) * len(examples + variants) > LONG_SEARCH
        with progress("Comparing the export", len(examples + variants) - 1, show=is_long) as advance:
            for variant in examples[1:] + variants:
                self._try(variant)
                advance(1)

    @property
    def gap(self) -> float:
        return float(max(result.gap for result in self._results.values() if result))

    @property
    def compared(self) -> int:
        return sum(1 for result in self._results.values() if result and not result.is_excused)

    def omissions(self) -> list[str]:
        """Say what was not compared."""
        results = self._results.values()
        sentences = []
        if excused := sum(result.is_excused for result in results if result):
            sentences.append(f"On {excused:,} more, rounding or padding decides some values, and the others agree.")
        if refused := sum(result is None for result in results):
            sentences.append(f"PyTorch itself refuses {refused:,} more.")
        sentences += self._unvaried_sizes()
        if self._runtimes.left_out:
            sentences.append(f"The file has no output for {', '.join(self._runtimes.left_out)}.")
        return sentences

    def _unvaried_sizes(self) -> Iterator[str]:
        varied = _axes_of(change for variant, result in self._results.items() if result for change in variant.changes)
        moved = {place for axis in varied for place in axis.moved}
        unvaried = []
        for axis in _axes_of(self._changes[0]):
            if axis.name and moved.isdisjoint(axis.places):
                unvaried.append(axis.name)
                moved |= axis.moved  # It is not named again with another axis.
        if unvaried:
            yield f"No other size was compared along {', '.join(unvaried)}, since PyTorch refuses them."
        if not varied and not unvaried:
            yield "No other size was compared, since the file or the module fixes them all."
        elif all(axis.name for axis in varied):
            yield "No other batch size was compared, since the file or the module fixes it."

    def describe_faults(self) -> list[str]:
        descriptions = []
        for variant, symptoms in self._faults.items():
            causes = " together with ".join(self._cause(variant, change) for change in variant.changes)
            where = causes or f"example {variant.example + 1} itself"
            texts = list(dict.fromkeys(symptoms.values()))
            if len(texts) > MAX_OUTPUTS_SHOWN:
                texts[MAX_OUTPUTS_SHOWN:] = [f"{len(texts) - MAX_OUTPUTS_SHOWN} more of the outputs"]
            descriptions.append(f"on {where}: {'. Also, '.join(texts)}")
        return descriptions

    def _combinations(self) -> list[Variant]:
        """Draw what to change first, and then how, so that an argument with few changes is drawn as often."""
        random = Random(0)
        drawn = []
        for _ in range(COMBINATIONS):
            example = random.randrange(len(self._changes))
            groups: dict[object, list[Change]] = {}
            for change in self._changes[example]:
                groups.setdefault(change.axis if isinstance(change, Resize) else change.arguments, []).append(change)
            count = min(random.choice((2, 2, 3)), len(groups))
            steps: list[Change] = []
            for group in random.sample(list(groups.values()), count):
                if fitting := [change for change in group if _is_modest([*steps, change])]:
                    steps.append(random.choice(fitting))
            drawn.append(Variant(example, tuple(steps)))
        return list(dict.fromkeys(drawn))

    def _try(self, variant: Variant) -> None:
        """Run a variant. A new fault is kept with the fewest of its changes that bring it on."""
        if not (symptoms := self._symptoms(variant)):
            return
        for count in range(1, len(variant.changes)):
            for steps in combinations(variant.changes, count):
                simpler = Variant(variant.example, steps)
                if shared := {one: text for one, text in self._symptoms(simpler).items() if one in symptoms}:
                    self._faults[simpler] = shared
                    return
        self._faults[variant] = symptoms

    def _symptoms(self, variant: Variant) -> "dict[Symptom, str]":
        """Find the symptoms that no known fault accounts for."""
        known = {one for fault, symptoms in self._faults.items() if _accounts_for(fault, variant) for one in symptoms}
        if variant not in self._results:
            # Every example is compared in full, since the gap is the largest of theirs.
            self._results[variant] = self._trials.run(variant, known if variant.changes else ())
        result = self._results[variant]
        return {one: text for one, text in result.symptoms.items() if one not in known} if result else {}

    def _cause(self, variant: Variant, change: Change) -> str:
        if isinstance(change, Resize):
            return change.axis.describe(self._failing_sizes(variant, change))
        return _describe_values(self._runtimes, change)

    def _failing_sizes(self, variant: Variant, change: Resize) -> str:
        """Describe the sizes that bring on a fault's symptoms."""
        symptoms = self._faults[variant].keys()
        others = {one for found in self._faults.values() for one in found} - symptoms
        outcomes: dict[int, bool | None] = {change.size: True}

        def fails(size: int) -> bool:
            if size not in outcomes:
                steps = (replace(change, size=size) if step == change else step for step in variant.changes)
                # The verdict is settled, so one seed of noise will do.
                result = self._trials.run(Variant(variant.example, tuple(steps)), others, seeds=1)
                outcomes[size] = None if result is None else not symptoms.isdisjoint(result.symptoms)
            return bool(outcomes[size])

        failing = list(filter(fails, change.axis.sizes()))
        passing = [size for size, outcome in outcomes.items() if outcome is False]
        if passing and len(failing) > 1:
            if max(passing) < min(failing):
                return f"{bisect_left(range(min(failing)), True, lo=max(passing), key=fails)} or more"
            if max(failing) < min(passing):
                first_passing = bisect_left(range(min(passing)), True, lo=max(failing), key=lambda one: not fails(one))
                return f"{first_passing - 1} or less"
            if len(passing) == 1:
                return f"anything but {passing[0]}"
        return " or ".join(map(str, failing))


def _axes_of(steps: Iterable[Change]) -> list[DynamicAxis]:
    return [step.axis for step in steps if isinstance(step, Resize)]


def _describe_values(runtimes: "Runtimes", change: Revalue) -> str:
    argument = runtimes.arguments[change.arguments[0]]
    text = f"{change.effect} values"
    if change.effect == "flat" and len(change.arguments) == 1:
        text += f" (all {flat_level(argument, change.amount):.3g})"
    is_alone = sum(one.kind != "constant" for one in runtimes.arguments) == 1
    return text if is_alone else f"{text} in {argument.family}"


def _accounts_for(fault: Variant, variant: Variant) -> bool:
    """Tell whether the variant changes all that the fault does. A fault on an example accounts for every variant."""
    targets = {target for change in variant.changes for target in change.targets}
    return all(not targets.isdisjoint(change.targets) for change in fault.changes)


def _is_modest(steps: Sequence[Change]) -> bool:
    """Tell whether no axis is resized twice, and the call stays small enough to run quickly."""
    resizes = [step for step in steps if isinstance(step, Resize)]
    places = [place for resize in resizes for place in resize.axis.places]
    growth = math.prod(resize.size / resize.axis.size for resize in resizes)
    return len(set(places)) == len(places) and growth <= MAX_GROWTH
