"""An ONNX file: running it, its files and its parameters."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upscale_audit.base.errors import InputError

if TYPE_CHECKING:
    from onnx import GraphProto

# The other types hold shapes and indices. Those of 8 bits are quantised weights.
WEIGHT_TYPES = ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "INT8", "UINT8")
CONVOLUTIONS = ("Conv", "ConvTranspose")


@dataclass(frozen=True)
class ParameterCount:
    """What a file tells of its module's parameters. An exporter folds BatchNorm away, and stores constants too."""

    stored: int
    biases: int  # of the convolutions that may have absorbed a BatchNorm
    layer_weights: int  # of its convolutions and matrix products, which are surely parameters

    @property
    def readings(self) -> tuple[int, int, int]:
        """With no BatchNorm, with one after each convolution in place of its bias, and with one besides its bias."""
        return self.stored, self.stored + self.biases, self.stored + 2 * self.biases


def read_graph(path: Path) -> "GraphProto":
    """Without the weights that lie in other files."""
    import onnx
    from google.protobuf.message import DecodeError

    _require_file(path)
    try:
        graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    except DecodeError:
        raise InputError(f"{path}: is not an ONNX model, or is cut short") from None
    if not graph.output:
        raise InputError(f"{path}: is not an ONNX model")
    return graph


def open_session(path: Path | str) -> Any:
    """An `InferenceSession` on the CPU. ONNX Runtime is imported here, and so with its telemetry off."""
    import onnxruntime

    _require_file(Path(path))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It takes turns with PyTorch.
    try:
        # That optimiser also removes dropout that was left in training mode, which other runtimes would apply.
        return onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"], disabled_optimizers=["EliminateDropout"]
        )
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise InputError(f"{path}: ONNX Runtime cannot load it ({error})") from None


def model_files(path: Path | str) -> list[Path]:
    """The ONNX file, and then those that hold its weights. PyTorch's exporter writes such a file by default."""
    path = Path(path)
    entries = [entry for tensor in read_graph(path).initializer for entry in tensor.external_data]
    weights = sorted({path.parent / entry.value for entry in entries if entry.key == "location"})
    for file in weights:
        _require_file(file)
    return [path, *weights]


def count_parameters(path: Path | str) -> ParameterCount:
    graph = read_graph(Path(path))
    tensors = [one for one in graph.initializer if one.dims and one.DataType.Name(one.data_type) in WEIGHT_TYPES]
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in tensors}
    distinct = dict(sizes)
    # Tensors that happen to be equal are stored once, and then copied.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in sizes:
            sizes[node.output[0]] = sizes[node.input[0]]

    norms = [node for node in graph.node if node.op_type == "BatchNormalization"]
    statistics = {name for node in norms for name in node.input[3:]}
    statistics |= {node.input[1] for node in graph.node if node.op_type in ("Sub", "Div")}  # an input's mean and spread
    normalised = {node.input[0] for node in norms}
    convolutions = [node for node in graph.node if node.op_type in CONVOLUTIONS and node.output[0] not in normalised]
    weights = {node.input[1] for node in graph.node if node.op_type in (*CONVOLUTIONS, "Gemm", "MatMul")}
    return ParameterCount(
        stored=sum(size for name, size in sizes.items() if name not in statistics),
        biases=sum(sizes.get(name, 0) for node in convolutions for name in node.input[2:]),
        layer_weights=sum(distinct.get(name, 0) for name in weights),
    )


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: is not a file" if path.exists() else f"{path}: no such file")
