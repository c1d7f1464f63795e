"""Runs a PyTorch module and its ONNX export on the same call, and pairs their inputs and outputs."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from upscale_audit.base.errors import InputError
from upscale_audit.cards.differences import Outputs, gap_between
from upscale_audit.cards.examples import Examples
from upscale_audit.cards.nesting import Leaf, by_attribute, leaves
from upscale_audit.cards.onnx_file import open_session
from upscale_audit.cards.rounding import ArbitraryAttention, NoisyRounding
from upscale_audit.cards.variations import Argument, Array, Call

Sources: TypeAlias = tuple[int, ...]  # the leaf of a call that feeds each of the file's inputs
Selection: TypeAlias = Callable[[list[Leaf]], list[Leaf]]  # picks and orders the module's outputs as the file has them

MAX_PAIRINGS = 16  # of unnamed inputs, for each order of the arguments; each costs a run of the file
# ONNX Runtime's status code, and the C++ location and condition that it puts before the reason.
STATUS = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code returned |Status Message: ")
SOURCE_LOCATION = re.compile(r"\S+\.(?:h|cc|cpp):\d+ (?:.*? was false\. )?")
MAX_REASON = 800  # characters


class Refusal(Exception):
    """A runtime gives no answer for a call."""


class Runtimes:
    def __init__(self, path: Path, examples: Examples) -> None:
        self._examples = examples
        self._path = path
        self._session = open_session(path)
        self._inputs = self._session.get_inputs()
        self._output_names = [port.name for port in self._session.get_outputs()]
        self.calls = examples.calls
        results = [self._run_example(example) for example in range(len(self.calls))]
        self._sources, self._select = self._pair(results[0])
        self.expected = [_arrays(self._select(result)) for result in results]
        self.arguments = [self._argument(index) for index in range(len(examples.leaves))]
        selected = {leaf.steps for leaf in self._select(results[0])}
        left_out = [leaf.steps[0] for leaf in results[0] if leaf.steps not in selected]
        self.left_out = [f"output {one + 1}" if isinstance(one, int) else one for one in dict.fromkeys(left_out)]

    def pytorch(self, example: int, call: Call, seed: int = 0) -> Outputs:
        outputs = _arrays(self._select(self._run_module(example, call, seed)))
        _refuse_nan(outputs)
        return outputs

    def noisy_runs(self, example: int, call: Call, seeds: int) -> Iterator[Outputs]:
        """Yield the module's outputs under random rounding errors."""
        for sign, seed in product((1, -1), range(seeds)):
            try:
                with NoisyRounding(seed, sign):
                    result = self._run_module(example, call)
            except Refusal:
                continue
            yield _arrays(self._select(result))

    def with_arbitrary_attention(self, example: int, call: Call) -> Outputs:
        """Get the module's outputs with other values where attention is undefined. Empty if it nowhere is."""
        mode = ArbitraryAttention()
        try:
            with mode:
                result = self._run_module(example, call)
        except Refusal:
            return []
        return _arrays(self._select(result)) if mode.has_changed else []

    def onnx(self, call: Call, sources: Sources | None = None) -> Outputs:
        pairs = zip(self._inputs, self._sources if sources is None else sources, strict=True)
        feed = {port.name: np.array(call[index], _dtype(port), order="C") for port, index in pairs}
        try:
            outputs = self._session.run(None, feed)
        except Exception as error:  # ONNX Runtime's exceptions share no base class.
            reason = SOURCE_LOCATION.sub("", STATUS.sub("", " ".join(str(error).split())))
            raise Refusal(reason[:MAX_REASON]) from None
        return [np.asarray(leaf.value) for leaf in leaves(outputs)]

    def output_name(self, index: int, count: int) -> str:
        if count == 1:
            return "the output"
        if count != len(self._output_names):  # The file returns a sequence.
            return f"output {index + 1}"
        return f"output {index + 1} ({self._output_names[index]})"

    def _run_module(self, example: int, call: Call, seed: int = 0) -> list[Leaf]:
        # Otherwise a random module's own changes from run to run would pass for rounding.
        torch.default_generator.manual_seed(seed)
        try:
            result = self._examples.run(example, call)
        except Exception as error:  # The module is the user's, and may raise anything.
            raise Refusal(" ".join(str(error).split())[:MAX_REASON] or type(error).__name__) from None
        tensors = [leaf for leaf in leaves(result) if not leaf.is_number]
        if not tensors:
            raise Refusal("the module returns no tensor")
        return tensors

    def _run_example(self, example: int) -> list[Leaf]:
        try:
            result = self._run_module(example, self.calls[example])
            # A later call may overwrite a tensor that the module keeps.
            result = [Leaf(leaf.steps, values) for leaf, values in zip(result, _arrays(result), strict=True)]
            _refuse_nan([leaf.value for leaf in result])
        except Refusal as refusal:
            raise InputError(f"PyTorch itself refuses example {example + 1}: {refusal}") from None
        return result

    def _pair(self, result: list[Leaf]) -> tuple[Sources, Selection]:
        """Choose how inputs and outputs are paired. Where names leave a choice, the first example decides."""
        possible_sources = self._possible_sources()
        selections = self._possible_selections(result)
        if len(possible_sources) == len(selections) == 1:
            return possible_sources[0], selections[0]
        best = possible_sources[0], selections[0]
        best_score = True, math.inf
        for sources in possible_sources:
            try:
                found = self.onnx(self.calls[0], sources)
            except Refusal:
                continue
            for select in selections:
                expected = [leaf.value for leaf in select(result)]
                score = len(expected) != len(found), sum(map(gap_between, expected, found))
                if score < best_score:
                    best, best_score = (sources, select), score
        return best

    def _possible_selections(self, result: list[Leaf]) -> list[Selection]:
        def named(found: list[Leaf]) -> list[Leaf]:
            return [leaf for name in self._output_names for leaf in found if leaf.name == name]

        def without_objects(found: list[Leaf]) -> list[Leaf]:
            return [leaf for leaf in found if not leaf.is_in_object] or found

        is_keyed = all(leaf.steps and isinstance(leaf.steps[0], str) for leaf in result)
        if is_keyed and len(named(result)) == len(self._output_names):
            return [named]
        if any(leaf.is_in_object for leaf in result):
            return [list, by_attribute, without_objects]
        return [list]

    def _possible_sources(self) -> list[Sources]:
        """Pair inputs by name, and the rest in order. Exporters drop the arguments that a module does not use."""
        call = self.calls[0]
        indices = {_identifier(self._examples.name(index)): index for index in range(len(call))}
        matches = {port.name: indices.get(_identifier(port.name)) for port in self._inputs}
        named = {name: index for name, index in matches.items() if index is not None}
        for fixed in (named, {}):
            possible = [one for order in self._examples.orders() for one in self._in_order(order, fixed)]
            if possible:
                return list(dict.fromkeys(possible))
        takes = ", ".join(f"{port.name} ({_dtype(port)}, {len(port.shape)} axes)" for port in self._inputs)
        has = ", ".join(f"{self._examples.name(at)} ({one.dtype}, {one.ndim} axes)" for at, one in enumerate(call))
        raise InputError(f"{self._path}: takes {takes}, but the examples have {has}")

    def _in_order(self, order: Sequence[int], fixed: Mapping[str, int]) -> Iterator[Sources]:
        call = self.calls[0]
        ports = [port for port in self._inputs if port.name not in fixed]
        free = [index for index in order if index not in fixed.values()]
        usable = [index for index in free if any(_fits(port, call[index]) for port in ports)]
        names = [port.name for port in ports]
        pairings = ({**fixed, **dict(zip(names, chosen, strict=True))} for chosen in combinations(usable, len(ports)))
        fitting = (one for one in pairings if all(_fits(port, call[one[port.name]]) for port in self._inputs))
        for pairing in islice(fitting, MAX_PAIRINGS):
            yield tuple(pairing[port.name] for port in self._inputs)

    def _argument(self, index: int) -> Argument:
        """Describe a leaf. One that the file lacks, such as token types, follows an input of the same shape."""
        call = self.calls[0]
        ports = dict(zip(self._sources, self._inputs, strict=True))
        alike = [port for source, port in ports.items() if call[source].shape == call[index].shape]
        port = ports.get(index, alike[0] if alike else None)
        shape = port.shape if port else []
        axes = {axis: size or "" for axis, size in enumerate(shape) if not isinstance(size, int)}
        name = self._examples.name(index)
        if self._examples.leaves[index].is_number:
            return Argument(name, {}, "constant")
        return Argument.of(name, axes, [call[index] for call in self.calls], first=index == 0)


def _arrays(found: list[Leaf]) -> Outputs:
    arrays = []
    for leaf in found:
        values = leaf.value
        if isinstance(values, torch.Tensor):
            values = (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
        arrays.append(np.array(values))
    return arrays


def _refuse_nan(outputs: Outputs) -> None:
    if any(np.isnan(output).any() for output in outputs):
        raise Refusal("its output holds NaN")


def _identifier(name: str) -> str:
    """Write a name as exporters do: `state.0` becomes `state_0`."""
    return re.sub(r"\W", "_", name)


def _dtype(port: Any) -> np.dtype[Any]:
    name = port.type.removeprefix("tensor(").removesuffix(")").upper()
    if name not in TensorProto.DataType.keys():  # noqa: SIM118 (It is no dict.)
        raise InputError(f"the file's input {port.name} is a {port.type}, and only tensors are compared")
    return tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name))


def _fits(port: Any, values: Array) -> bool:
    """Tell whether an input takes such values. One that declares no axes may take a scalar, or any shape."""
    return len(port.shape) in (0, values.ndim) and (_dtype(port).kind == "f") == (values.dtype.kind == "f")
