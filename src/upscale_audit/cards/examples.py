"""Turns the user's example calls into flat lists of arrays, and such lists back into calls."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from upscale_audit.base.errors import InputError
from upscale_audit.cards.nesting import Leaf, by_attribute, leaves, replace_leaves
from upscale_audit.cards.variations import Array, Call


class Examples:
    """`calls` has an array for each of `leaves`, which are the tensors and numbers of the first example."""

    def __init__(self, module: torch.nn.Module, examples: object) -> None:
        if not isinstance(examples, list) or not examples:
            raise InputError("examples= must be a list of one or more calls, such as [images] or [(ids, mask)]")
        self._module = module
        self._defaults = _defaults(module)
        self._parameters = list(self._defaults)
        weights = [one for one in module.parameters() if one.is_floating_point()]
        self._weight = weights[0] if weights else torch.empty(0)
        self._examples = [_as_call(number, example) for number, example in enumerate(examples, 1)]
        self.leaves = self._leaves(self._examples[0])
        self.calls = [self._flattened(number, example) for number, example in enumerate(self._examples, 1)]

    def run(self, example: int, call: Call) -> object:
        """Call the module as that example does, with copies of these arrays in place of its tensors."""
        arrays = {leaf.steps: values for leaf, values in zip(self.leaves, call, strict=True)}

        def tensor(leaf: Leaf) -> object:
            if leaf.is_number:
                return leaf.value
            device = leaf.value.device if isinstance(leaf.value, torch.Tensor) else self._weight.device
            return torch.tensor(arrays[leaf.steps], device=device)

        arguments = replace_leaves(self._examples[example], tensor)
        return self._module(**arguments) if isinstance(arguments, dict) else self._module(*arguments)

    def name(self, index: int) -> str:
        """Name a leaf as the module's `forward` does."""
        first, *rest = self.leaves[index].steps
        if isinstance(first, int):
            first = self._parameters[first] if first < len(self._parameters) else f"argument {first + 1}"
        return ".".join(map(str, [first, *rest]))

    def orders(self) -> list[list[int]]:
        """List the orders in which an exporter may have flattened the leaves."""
        indices = {leaf.steps: index for index, leaf in enumerate(self.leaves)}
        positions: dict[object, int] = {name: position for position, name in enumerate(self._parameters)}
        positions |= {position: position for position in positions.values()}
        by_signature = sorted(self.leaves, key=lambda leaf: positions.get(leaf.steps[0], len(positions)))
        orders = [by_signature, self.leaves, by_attribute(by_signature), by_attribute(self.leaves)]
        return [[indices[leaf.steps] for leaf in order] for order in orders]

    def _leaves(self, example: tuple[Any, ...] | dict[str, Any]) -> list[Leaf]:
        """Add the numbers that `forward` takes by default, since the tracer makes inputs of those too."""
        given = example if isinstance(example, dict) else self._parameters[: len(example)]
        defaults = [Leaf((name,), value) for name, value in self._defaults.items() if name not in given]
        return leaves(example) + [leaf for leaf in defaults if leaf.is_number]

    def _flattened(self, number: int, example: tuple[Any, ...] | dict[str, Any]) -> Call:
        arrays = {leaf.steps: self._as_array(number, leaf.value) for leaf in self._leaves(example)}
        if not any(arrays[leaf.steps].size for leaf in leaves(example) if not leaf.is_number):
            raise InputError(f"example {number} is empty: it holds no tensor that has values")
        first = {leaf.steps: self._as_array(1, leaf.value) for leaf in self.leaves}
        if _layout(arrays) != _layout(first):
            raise InputError(f"example {number} must have example 1's tensors, with the same types and numbers of axes")
        return tuple(arrays[steps] for steps in first)

    def _as_array(self, number: int, value: Any) -> Array:
        if not isinstance(value, torch.Tensor):
            array = np.asarray(value)
            if array.dtype.kind not in "biuf":
                raise InputError(f"example {number} has an array of {array.dtype}, which cannot be compared")
            # NumPy makes float64 by default, which a float32 module would refuse.
            is_too_wide = array.dtype == np.float64 and self._weight.dtype != torch.float64
            return np.array(array, np.float32 if is_too_wide else array.dtype, order="C")
        if value.dtype == torch.bfloat16 or value.is_complex() or value.is_sparse or value.is_meta:
            raise InputError(f"example {number} is bfloat16, complex, sparse or meta, which cannot be compared")
        return value.numpy(force=True)


def _as_call(number: int, example: object) -> tuple[Any, ...] | dict[str, Any]:
    if isinstance(example, torch.Tensor | np.ndarray):
        return (example,)
    if isinstance(example, Mapping):
        return dict(example)
    if isinstance(example, tuple):
        return tuple(example)
    raise InputError(f"example {number} must be a tensor, a tuple of arguments, or a mapping of keyword arguments")


def _layout(arrays: Mapping[Any, Array]) -> dict[object, object]:
    return {steps: (values.dtype, values.ndim) for steps, values in arrays.items()}


def _defaults(module: torch.nn.Module) -> dict[str, object]:
    """Map each parameter of `forward` to its default."""
    if isinstance(module.forward, torch.ScriptMethod):
        return {argument.name: argument.default_value for argument in module.forward.schema.arguments[1:]}
    parameters = inspect.signature(module.forward).parameters.values()
    return {one.name: one.default for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}
