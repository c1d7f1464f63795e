"""Runs a PyTorch module and its ONNX export on the same call, and measures how far their outputs differ."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from upscale_audit.base.errors import InputError
from upscale_audit.cards.onnx_file import open_session
from upscale_audit.cards.variations import Argument, Array, Call, Change, apply

NOISE_ULPS = 8  # the size of the noise that tests an input's conditioning
NOISE_FACTOR = 10  # A difference up to this many times that noise's effect is put down to rounding.
# What `masked_fill` is given in the place of minus infinity. As an output's largest value, it would hide any fault.
MASK_FILLS = np.array([*-np.logspace(4, 38, 35), np.finfo(np.float16).min, np.finfo(np.float32).min], np.float32)
SWAP_RATIO = 1000  # An output that fits another this much better than its own is called swapped.


class Refusal(Exception):
    """A runtime gives no answer for a call."""


@dataclass(frozen=True)
class Deviation:
    gap: float
    text: str
    excused: bool = False  # An output was left out, since rounding decides it.


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Eval mode. Afterwards each layer's mode, its tensors and the random generator are as they were."""
    modes = [(layer, layer.training) for layer in module.modules()]
    saved = [
        (layer, name, tensor, tensor.detach().clone())
        for layer in module.modules()
        for name, tensor in chain(layer.named_buffers(recurse=False), layer.named_parameters(recurse=False))
        if not tensor.is_sparse
    ]
    fast_path = torch.backends.mha.get_fastpath_enabled()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        try:
            # It writes zeros at padded positions, which nobody reads, and exporters never take it.
            torch.backends.mha.set_fastpath_enabled(False)
            with suppress(NotImplementedError):  # `torch.export` has fixed its module's mode.
                module.eval()
            yield
        finally:
            torch.backends.mha.set_fastpath_enabled(fast_path)
            for layer, training in modes:
                if layer.training != training:
                    layer.train(training)
            for layer, name, tensor, values in saved:
                setattr(layer, name, tensor)
                if not tensor.equal(values):
                    tensor.copy_(values)


class Runtimes:
    def __init__(self, module: torch.nn.Module, path: Path, examples: Sequence[tuple[torch.Tensor, ...]]) -> None:
        self._module, self._path, self._session = module, path, open_session(path)
        self._devices = [tensor.device for tensor in examples[0]]
        self._outputs = [port.name for port in self._session.get_outputs()]
        self.inputs = self._session.get_inputs()
        self.examples = [tuple(tensor.numpy(force=True) for tensor in call) for call in examples]
        self.expected = []
        for number, call in enumerate(self.examples, 1):
            try:
                self.expected.append(self.pytorch(call))
            except Refusal as refusal:
                raise InputError(f"PyTorch itself refuses example {number}: {refusal}") from None
        # An output near 0, such as a saturated sigmoid's, is measured against the examples' outputs.
        self._scales = [max(map(_largest, outputs)) for outputs in zip(*self.expected, strict=False)]
        self._sources = min(self._possible_sources(), key=self._gap_with)
        self.arguments = [self._argument(index) for index in range(len(self._devices))]

    def trial(self, example: int, steps: Sequence[Change], tolerance: float) -> Deviation | None:
        """None if PyTorch gives no answer. The user's own examples are never excused."""
        call = apply(self.arguments, self.examples[example], steps)
        try:
            expected = self.pytorch(call)
        except Refusal:
            return None
        if steps:
            return self.compare(call, expected, excuse_above=tolerance)
        repeated = zip(expected, self.expected[example], strict=False)
        if (gap := max(self.gap(index, *pair) for index, pair in enumerate(repeated))) > tolerance:
            return Deviation(gap, "the module gives another answer on each call, as it would with dropout left on")
        result = self.compare(call, expected)
        if tolerance < result.gap < math.inf and not all(map(np.array_equal, self.onnx(call), self.onnx(call))):
            return Deviation(result.gap, "the file gives another answer on each call, as it would with dropout left on")
        return result

    def pytorch(self, call: Call) -> list[Array]:
        tensors = [torch.tensor(values, device=device) for values, device in zip(call, self._devices, strict=True)]
        try:
            result = self._module(*tensors)
        except Exception as error:  # The module is the user's, and may raise anything.
            raise Refusal(_one_line(error)) from None
        if isinstance(result, Mapping) and all(name in result for name in self._outputs):
            result = [result[name] for name in self._outputs]
        outputs = [tensor.cpu().double().numpy(force=True).copy() for tensor in _tensors(result)]
        if not outputs:
            raise Refusal("the module returns no tensor")
        if any(np.isnan(output).any() for output in outputs):
            raise Refusal("its output holds NaN")
        return outputs

    def onnx(self, call: Call) -> list[Array]:
        sources = zip(self.inputs, self._sources, strict=True)
        feed = {port.name: np.array(call[index], _dtype(port), order="C") for port, index in sources}
        try:
            return [np.asarray(output, np.float64) for output in self._session.run(None, feed)]
        except Exception as error:  # ONNX Runtime's exceptions share no base class.
            raise Refusal(_one_line(error).rpartition("Status Message: ")[2]) from None

    def compare(self, call: Call, expected: list[Array], *, excuse_above: float = math.inf) -> Deviation:
        """The worst output. A gap above `excuse_above` does not count if rounding explains it."""
        try:
            found = self.onnx(call)
        except Refusal as refusal:
            return Deviation(math.inf, f"ONNX Runtime refuses what PyTorch takes ({refusal})")
        if len(found) != len(expected):
            return Deviation(math.inf, f"the outputs number {len(found)} in the file and {len(expected)} in PyTorch")
        worst, excused = Deviation(0, ""), False
        for index, (ours, theirs) in enumerate(zip(expected, found, strict=True)):
            gap = self.gap(index, ours, theirs)
            if gap > excuse_above and self._is_rounding(call, index, ours, theirs, excuse_above):
                excused = True
            elif gap > worst.gap:
                worst = Deviation(gap, self._describe(index, expected, theirs, gap))
        return replace(worst, excused=excused)

    def _describe(self, index: int, expected: list[Array], found: Array, gap: float) -> str:
        name = f"output {index + 1} ({self._outputs[index]})" if len(expected) > 1 else "the output"
        for other, values in enumerate(expected):
            if other != index and self.gap(other, values, found) < min(gap, 1) / SWAP_RATIO:
                return f"the file's {name} is PyTorch's output {other + 1}, so the outputs are swapped"
        if expected[index].shape != found.shape:
            return f"{name} has the shape {found.shape} in the file and {expected[index].shape} in PyTorch"
        if not np.isfinite(found).all() and math.isinf(gap):
            return f"{name} is NaN or infinite in the file, unlike in PyTorch"
        return f"{name} differs by {gap:.1e} of its largest value"

    def gap(self, index: int, expected: Array, found: Array) -> float:
        return self._relative(index, expected, _difference(expected, found))

    def _relative(self, index: int, expected: Array, difference: float) -> float:
        scale = max([_largest(expected), *self._scales[index : index + 1]])
        if not scale:
            return math.inf if difference else 0
        return difference / scale

    def _is_rounding(self, call: Call, index: int, expected: Array, found: Array, tolerance: float) -> bool:
        """Whether the call is ill-conditioned, as at a tie: noise in its last bits moves the output about as far.

        Both runtimes must feel the noise, since PyTorch alone also jumps at a branch that tracing has lost.
        """
        if np.isnan(found).any():
            return False
        in_pytorch = in_onnx = 0.0
        for seed, sign in product(range(2), (1, -1)):
            noisy = tuple(_with_noise(*pair, sign, seed) for pair in zip(call, self.arguments, strict=True))
            with suppress(Refusal):
                in_pytorch = max(in_pytorch, _difference(expected, self.pytorch(noisy)[index]))
                in_onnx = max(in_onnx, _difference(found, self.onnx(noisy)[index]))
        both_feel_it = self._relative(index, expected, NOISE_FACTOR * min(in_pytorch, in_onnx)) > tolerance
        return both_feel_it and NOISE_FACTOR * max(in_pytorch, in_onnx) >= _difference(expected, found)

    def _possible_sources(self) -> list[tuple[int, ...]]:
        """Which argument feeds each of the file's inputs: by name, or else in order. Tracing drops unused ones."""
        example, names = self.examples[0], self._parameter_names()
        sources = list(combinations(range(len(example)), len(self.inputs)))
        if all(port.name in names for port in self.inputs):
            sources = [tuple(names.index(port.name) for port in self.inputs)]
        fitting = [one for one in sources if all(map(_fits, self.inputs, (example[index] for index in one)))]
        if not fitting:
            takes = ", ".join(f"{port.name} ({_dtype(port)}, {len(port.shape)} axes)" for port in self.inputs)
            has = ", ".join(f"({values.dtype}, {values.ndim} axes)" for values in example)
            raise InputError(f"{self._path}: takes {takes}, but the examples have {has}")
        return fitting

    def _gap_with(self, sources: tuple[int, ...]) -> float:
        self._sources = sources
        return self.compare(self.examples[0], self.expected[0]).gap

    def _parameter_names(self) -> list[str]:
        try:
            return list(inspect.signature(self._module.forward).parameters)[: len(self._devices)]
        except ValueError:  # TorchScript has no signature.
            return []

    def _argument(self, index: int) -> Argument:
        names, axes = self._parameter_names(), {}
        name = names[index] if len(names) == len(self._devices) else f"argument {index + 1}"
        if index in self._sources:
            port = self.inputs[self._sources.index(index)]
            axes = {axis: one or "" for axis, one in enumerate(port.shape) if not isinstance(one, int)}
        return Argument.of(name, axes, [call[index] for call in self.examples], first=index == 0)


def _tensors(result: object) -> Iterator[torch.Tensor]:
    if isinstance(result, torch.Tensor):
        yield result
    elif isinstance(result, Mapping | list | tuple):
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _tensors(part)


def _dtype(port: Any) -> np.dtype[Any]:
    name = port.type.removeprefix("tensor(").removesuffix(")").upper()
    if name not in TensorProto.DataType.keys():  # noqa: SIM118 (It is no dict.)
        raise InputError(f"the file's input {port.name} is a {port.type}, and only tensors are compared")
    return tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name))


def _fits(port: Any, values: Array) -> bool:
    """A file that declares no axes may take a scalar, or any shape."""
    return len(port.shape) in (0, values.ndim) and (_dtype(port).kind == "f") == (values.dtype.kind == "f")


def _with_noise(values: Array, argument: Argument, sign: int, seed: int) -> Array:
    if values.dtype.kind != "f" or argument.kind == "mask":
        return values
    size = NOISE_ULPS * float(np.finfo(values.dtype).eps) * max(-argument.low, argument.high)
    return np.asarray(values + sign * np.random.default_rng(seed).uniform(-size, size, values.shape), values.dtype)


def _largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values) & ~np.isin(values, MASK_FILLS)]).max(initial=0))


def _difference(expected: Array, found: Array) -> float:
    """Infinite for another shape or a NaN. Infinities of one sign are equal."""
    if expected.shape != found.shape or np.isnan(found).any():
        return math.inf
    differing = expected != found
    return float(np.abs(expected[differing] - found[differing]).max(initial=0))


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__
