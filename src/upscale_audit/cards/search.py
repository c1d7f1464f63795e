"""`parity`: searches for an input on which an ONNX export departs from its PyTorch module."""

import math
import os
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from random import Random
from typing import TYPE_CHECKING, Any

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from upscale_audit.base.errors import InputError, check_path
from upscale_audit.base.extras import require_extra
from upscale_audit.cards.variations import Change, Resize, Revalue, changes

if TYPE_CHECKING:
    import torch

    from upscale_audit.cards.runtimes import Deviation, Runtimes

TOLERANCE = 1e-4
MAX_CHANGES = 3  # to one example at once
MAX_GROWTH = 8  # of an example's size, under those changes together
SEARCH = settings(
    max_examples=60,
    phases=(Phase.generate, Phase.shrink),
    database=None,
    deadline=None,
    verbosity=Verbosity.quiet,
    suppress_health_check=list(HealthCheck),
)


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


@dataclass(frozen=True)
class Variant:
    example: int
    changes: tuple[Change, ...] = ()


def parity(
    module: "torch.nn.Module",
    onnx_path: str | os.PathLike[str],
    examples: "list[torch.Tensor] | list[tuple[torch.Tensor, ...]]",
    tolerance: float = TOLERANCE,
) -> Parity:
    """Whether the export gives the module's outputs, on the examples and on other sizes and values like theirs.

    Each example is one call: a tensor, or a tuple of them. The module runs in eval mode, and is left as it was.
    """
    require_extra("torch", "Parity")
    from upscale_audit.cards.runtimes import Runtimes, evaluating

    path = check_path(onnx_path, "onnx_path")
    calls = _checked_calls(module, examples)
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 <= tolerance < math.inf:
        raise InputError(f"tolerance= must be a finite number, 0 or more, not {tolerance!r}")
    with evaluating(module):
        return Search(Runtimes(module, path, calls), tolerance).run()


def _checked_calls(module: object, examples: object) -> list[tuple[Any, ...]]:
    import torch

    if not isinstance(module, torch.nn.Module):
        raise InputError(f"module= must be a torch.nn.Module, not {type(module).__name__}")
    if not isinstance(examples, list) or not examples:
        raise InputError("examples= must be a list of one or more calls, such as [images] or [(ids, mask)]")
    if any(torch.nn.parameter.is_lazy(one) or one.is_meta for one in module.parameters()):
        raise InputError("module= has parameters that hold no values yet; load its weights")
    calls = [example if isinstance(example, tuple) else (example,) for example in examples]
    for number, call in enumerate(calls, 1):
        if not call or not all(isinstance(one, torch.Tensor) for one in call):
            raise InputError(f"example {number} must be a tensor, or a tuple of tensors in the order of `forward`")
        if any(one.dtype == torch.bfloat16 or one.is_complex() or one.is_sparse or one.is_meta for one in call):
            raise InputError(f"example {number} is bfloat16, complex, sparse or meta, which cannot be compared")
        if not any(one.numel() for one in call):
            raise InputError(f"example {number} is empty")
        if [(one.dtype, one.ndim) for one in call] != [(one.dtype, one.ndim) for one in calls[0]]:
            raise InputError(f"example {number} must have example 1's number of tensors, their types and their axes")
    return calls


class Search:
    """The examples, then each change to the first one alone, then Hypothesis's combinations of changes."""

    def __init__(self, runtimes: "Runtimes", tolerance: float) -> None:
        self._runtimes, self._tolerance = runtimes, tolerance
        self._changes = [changes(runtimes.arguments, example) for example in runtimes.examples]
        self._results: dict[Variant, Deviation | None] = {}  # None where PyTorch gives no answer

    def run(self) -> Parity:
        failure = self._first_failure()
        text = self._explain(failure) if failure else self._summarise()
        return Parity(failure is None, self._gap, text)

    @property
    def _gap(self) -> float:
        return float(max(result.gap for result in self._results.values() if result))

    def _first_failure(self) -> Variant | None:
        examples = range(len(self._runtimes.examples))
        if failing := list(filter(self._fails, map(Variant, examples))):
            return failing[0]
        for change in self._changes[0]:
            if self._fails(variant := Variant(0, (change,))):
                return variant
        variants = st.sampled_from(examples).flatmap(self._variants)
        try:
            return find(variants, self._fails, settings=SEARCH, random=Random(0))
        except NoSuchExample:
            return None

    def _variants(self, example: int) -> st.SearchStrategy[Variant]:
        steps = st.lists(st.sampled_from(self._changes[example]), min_size=1, max_size=MAX_CHANGES, unique=True)
        return steps.filter(_is_modest).map(lambda chosen: Variant(example, tuple(chosen)))

    def _fails(self, variant: Variant) -> bool:
        result = self._result(variant)
        return result is not None and result.gap > self._tolerance

    def _result(self, variant: Variant) -> "Deviation | None":
        if variant not in self._results:
            self._results[variant] = self._runtimes.trial(variant.example, variant.changes, self._tolerance)
        return self._results[variant]

    def _summarise(self) -> str:
        compared = [variant for variant, result in self._results.items() if result and not result.excused]
        refused = list(self._results.values()).count(None)
        text = (
            f"The export agrees with PyTorch on {len(compared):,} inputs: "
            f"the gap is {self._gap:.1e}, and the tolerance {self._tolerance:g}."
        )
        if refused:
            text += f" PyTorch itself refuses {refused:,} more."
        if excused := len(self._results) - len(compared) - refused:
            text += f" On {excused:,} more, rounding alone decides an output."
        resizes = [change for variant in compared for change in variant.changes if isinstance(change, Resize)]
        if not resizes:
            text += " No other size was compared, since the file or the module fixes them all."
        elif all(resize.axis.name for resize in resizes):
            text += " No other batch size was compared, since the file or the module fixes it."
        return text

    def _explain(self, variant: Variant) -> str:
        result = self._result(variant)
        assert result is not None
        causes = " together with ".join(self._cause(variant, change) for change in variant.changes)
        where = f"on {causes}" if causes else f"on example {variant.example + 1} itself"
        return f"The export departs from PyTorch {where}: {result.text}. The tolerance is {self._tolerance:g}."

    def _cause(self, variant: Variant, change: Change) -> str:
        if isinstance(change, Revalue):
            arguments = self._runtimes.arguments
            level = f" (all {change.amount:.3g})" if change.effect == "flat" else ""
            where = f" in {arguments[change.argument].name}" if len(arguments) > 1 else ""
            return f"{change.effect} values{level}{where}"
        return change.axis.describe(self._failing_sizes(variant, change))

    def _failing_sizes(self, variant: Variant, change: Resize) -> str:
        def at(size: int) -> Variant:
            steps = (replace(change, size=size) if step == change else step for step in variant.changes)
            return Variant(variant.example, tuple(steps))

        def fails(size: int) -> bool:
            return self._fails(at(size))

        compared = [size for size in change.axis.sizes() if self._result(at(size))]
        failing = list(filter(fails, compared))
        passing = [size for size in compared if size not in failing]
        if passing and max(passing) < min(failing) and len(failing) > 1:
            return f"{bisect_left(range(min(failing)), True, lo=max(passing), key=fails)} or more"
        if passing and max(failing) < min(passing) and len(failing) > 1:
            return f"{max(filter(fails, range(max(failing), min(passing))))} or less"
        if len(passing) == 1 and len(failing) > 1:
            return f"anything but {passing[0]}"
        return " or ".join(map(str, failing))


def _is_modest(steps: Sequence[Change]) -> bool:
    """No axis is resized twice, and the call stays small enough to run quickly."""
    resizes = [step for step in steps if isinstance(step, Resize)]
    places = [place for resize in resizes for place in resize.axis.places]
    growth = math.prod(resize.size / resize.axis.size for resize in resizes)
    return len(set(places)) == len(places) and growth <= MAX_GROWTH
