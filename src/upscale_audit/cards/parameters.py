"""Counts the parameters in an ONNX file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from upscale_audit.base.errors import InputError

if TYPE_CHECKING:
    from onnx import GraphProto, NodeProto, SparseTensorProto, TensorProto

# Wider integers hold shapes and indices. Those of 8 bits or fewer are quantised weights.
WEIGHT_TYPES = ("FLOAT", "DOUBLE", "BFLOAT16", "INT8", "UINT8", "INT4", "UINT4")  # prefixes, so FLOAT16 is one too
CONVOLUTIONS = ("Conv", "ConvTranspose")
LAYERS = (*CONVOLUTIONS, "Gemm", "MatMul", "Einsum", "LSTM", "GRU", "RNN")
# For each operator, the position from which its inputs are not learned
FIXED_INPUTS = {
    "BatchNormalization": 3,  # the running mean and variance
    "Sub": 1,  # an input's mean
    "Div": 1,  # an input's standard deviation
    "Resize": 1,
    "QuantizeLinear": 1,
    "DequantizeLinear": 1,
}

Sizes = list[tuple[str, int]]  # each tensor's name and number of values; two subgraphs may use the same name


@dataclass(frozen=True)
class ParameterCount:
    """An estimate of the module's parameters. Exporters fold BatchNorm away, store buffers, and copy tied weights."""

    stored: int
    biases: int  # of the convolutions that may have absorbed a BatchNorm

    @property
    def readings(self) -> tuple[int, int, int]:
        """The count with no BatchNorm, and with one after each convolution, in place of its bias or in addition."""
        return self.stored, self.stored + self.biases, self.stored + 2 * self.biases


def count_parameters(path: Path | str) -> ParameterCount:
    """Counts the weights in initializers and Constant nodes, including those in subgraphs and functions."""
    import onnx.inliner

    from upscale_audit.base.onnx_model import find_all, read_model

    model = read_model(Path(path))
    if model.functions:  # Inlining gives a weight the same name inside a function as outside it.
        try:
            model = onnx.inliner.inline_local_functions(model)
        except (RuntimeError, onnx.checker.ValidationError) as error:
            raise InputError(f"{path}: is not a valid ONNX model ({error})") from None
    nodes = list(find_all(model, onnx.NodeProto))
    weights = [weight for graph in find_all(model, onnx.GraphProto) for weight in _initializers(graph)]
    constants = list(_constants(nodes))

    # Some exporters store weights in Constant nodes. PyTorch's stores only other things there, such as masks.
    layer_inputs = {name for node in nodes if node.op_type in LAYERS for name in node.input}
    if not weights or any(name in layer_inputs for name, _ in constants):
        weights += constants
    weights += _copies(nodes, weights)

    fixed = set(_fixed_inputs(nodes))
    stored = sum(size for name, size in weights if name not in fixed)
    sizes = dict(weights)
    return ParameterCount(stored, biases=sum(sizes.get(name, 0) for name in _foldable_biases(nodes)))


def _initializers(graph: "GraphProto") -> Iterator[tuple[str, int]]:
    for tensor in graph.initializer:
        yield from _weight(tensor.name, tensor, tensor.data_type)
    for sparse in graph.sparse_initializer:
        yield from _weight(sparse.values.name, sparse, sparse.values.data_type)


def _constants(nodes: list["NodeProto"]) -> Iterator[tuple[str, int]]:
    for node in nodes:
        if node.op_type != "Constant":
            continue
        for name, value in zip(node.output, node.attribute, strict=False):
            if value.name == "value":
                yield from _weight(name, value.t, value.t.data_type)
            elif value.name == "sparse_value":
                yield from _weight(name, value.sparse_tensor, value.sparse_tensor.values.data_type)
            elif value.name == "value_floats":
                yield name, len(value.floats)


def _weight(name: str, tensor: "TensorProto | SparseTensorProto", data_type: int) -> Sizes:
    """Gives the tensor's size if it can be a weight. A sparse tensor counts with its zeros, as in PyTorch."""
    from onnx import TensorProto

    types = [number for type_name, number in TensorProto.DataType.items() if type_name.startswith(WEIGHT_TYPES)]
    return [(name, math.prod(tensor.dims))] if tensor.dims and data_type in types else []


def _copies(nodes: list["NodeProto"], weights: Sizes) -> Sizes:
    """Finds the weights that PyTorch stored only once because their values happen to be equal."""
    sizes = dict(weights)
    identities = [node for node in nodes if node.op_type == "Identity" and node.input and node.output]
    return [(node.output[0], sizes[node.input[0]]) for node in identities if node.input[0] in sizes]


def _fixed_inputs(nodes: list["NodeProto"]) -> Iterator[str]:
    for node in nodes:
        if node.op_type in FIXED_INPUTS:
            yield from node.input[FIXED_INPUTS[node.op_type] :]


def _foldable_biases(nodes: list["NodeProto"]) -> list[str]:
    """Names the biases of the convolutions that no BatchNorm follows."""
    normalised = {name for node in nodes if node.op_type == "BatchNormalization" for name in node.input[:1]}
    convolutions = [node for node in nodes if node.op_type in CONVOLUTIONS and normalised.isdisjoint(node.output)]
    return [name for node in convolutions for name in node.input[2:]]
