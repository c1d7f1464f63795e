"""Runs a card-shaped ONNX model: ours, or the authors' if a user has it."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint, sha256
from upscale_audit.imaging.images.patches import SIDE
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.patches import FACTORS, MADE_BY, Reading, Task, normalise
from upscale_audit.resources import resource

WEIGHTS = resource("fixtures/weights/card")
SEEDS = (0, 1, 2)
CONSTANT_RATE_SEEDS = (0, 1, 2, 3, 4)
SHIPPED = WEIGHTS / "factor-whole-0.onnx"
BATCH = 256
PROBES = 8  # patches of noise that an unknown file is tried on
INPUT_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64}
CONVOLUTIONS = ("Conv", "ConvInteger", "QLinearConv", "FusedConv")


@dataclass(frozen=True)
class Model:
    path: Path
    session: Any
    commit: str | None = None  # of the authors' repository, if `download card` brought this file
    batch: int | None = None  # if every call must have exactly this many patches
    output: int = 0  # which one scores the factors
    probabilities: bool = False  # whether the file ends in a softmax

    @property
    def provenance(self) -> str:
        """Names the authors' model in a verdict."""
        if self.commit:
            return f"the authors' model at commit {self.commit[:7]}"
        return f"{self.path.name}, which the user supplied as the authors' model"

    @property
    def checksum(self) -> str:
        """The file's SHA-256, or one checksum for it and the files that hold its weights."""
        from upscale_audit.cards import model_files

        checksums = [sha256(file) for file in model_files(self.path)]
        return checksums[0] if len(checksums) == 1 else fingerprint(*checksums)

    def run(self, inputs: NDArray[np.float32]) -> list[Any]:
        """Run one batch, and return every output."""
        (port,) = self.session.get_inputs()
        return self.session.run(None, {port.name: inputs.astype(INPUT_TYPES.get(port.type, np.float32), copy=False)})

    def logits(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        step, parts = self.batch or BATCH, []
        for start in range(0, len(inputs), step):
            part = inputs[start : start + step]
            filled = np.resize(part, (self.batch or len(part), *part.shape[1:]))
            parts.append(self.run(filled)[self.output].reshape(len(filled), -1)[: len(part)])
        scores = np.concatenate(parts).astype(np.float32)
        return np.log(np.maximum(scores, np.finfo(np.float32).tiny)) if self.probabilities else scores

    def classify(self, patches: Pixels) -> NDArray[np.intp]:
        return np.asarray(self.logits(normalise(patches)).argmax(axis=1)) if len(patches) else np.zeros(0, np.intp)


@cache
def load_model(path: Path) -> Model:
    import onnxruntime  # Late, since one theorem collects this module too.

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.intra_op_num_threads = 1  # The batches are small, and many models share the cores.
    return Model(path, onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"]))


def weight_file(task: Task, reading: Reading, seed: int, *, constant_rate: bool = False) -> Path:
    return WEIGHTS / f"{task}-{reading}-{seed}{'-constant' if constant_rate else ''}.onnx"


def validation_accuracies() -> dict[int, float]:
    """Return the validation accuracy of each factor rebuild at the card's constant rate, by seed."""
    files = {seed: weight_file(Task.FACTOR, Reading.CROP, seed, constant_rate=True) for seed in CONSTANT_RATE_SEEDS}
    return {
        seed: json.loads(file.with_suffix(".json").read_bytes())["validation_accuracy"] for seed, file in files.items()
    }


def load_authors_model(path: Path) -> Model:
    """Load the authors' model. Its file tells how to run it, since the card does not say how it was exported."""
    from upscale_audit.imaging.upscalers.downloads.hub import read_source

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        model = _fit_to_layout(load_model(path))
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        wanted = f"maps n×1×{SIDE}×{SIDE} to {len(FACTORS)} scores"
        raise InputError(f"{path}: is not the card's model, which {wanted} ({str(error).splitlines()[0]})") from None
    if model.session.get_modelmeta().description == MADE_BY:
        raise InputError(f"{path}: was made by `{MADE_BY}`, so it is not the authors' model")
    source = read_source(path)
    return replace(model, commit=source.commit if source else None)


def _fit_to_layout(model: Model) -> Model:
    """Finds the batch size, the factor's output, and whether that holds probabilities."""
    ports = model.session.get_inputs()
    if len(ports) != 1:
        raise ValueError(f"it has {len(ports)} inputs")
    # One patch at a time, as in the card's example: an export may declare a free batch axis and still depend on it.
    declared = ports[0].shape[0] if ports[0].shape else None
    batch = declared if isinstance(declared, int) and declared > 0 else 1
    noise = np.random.default_rng(0).standard_normal((max(batch, PROBES), 1, SIDE, SIDE), np.float32)
    model = replace(model, batch=batch)

    sizes = [np.size(output) / batch for output in model.run(noise[:batch])]
    if sizes.count(len(FACTORS)) != 1:
        raise ValueError(f"it gives {' and '.join(f'{size:g}' for size in sizes)} values for a patch")
    model = replace(model, output=sizes.index(len(FACTORS)))

    scores = model.logits(noise)
    if not np.isfinite(scores).all():
        raise ValueError("its scores are not finite")
    sum_to_one = np.allclose(scores.sum(axis=1), 1, atol=0.01)
    return replace(model, probabilities=bool(sum_to_one and (scores >= 0).all()))


def convolution_widths(path: Path) -> list[int]:
    """The output channels of each convolution, in order; 0 where the file does not tell.

    A last convolution with one channel for each factor is the classifier's head, and is left out.
    """
    import onnx.inliner

    model = onnx.inliner.inline_local_functions(onnx.load(path, format="protobuf"))
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {value.name: value.type.tensor_type.shape.dim for value in (*graph.value_info, *graph.output)}
    outputs = [shapes.get(node.output[0], ()) for node in graph.node if node.op_type in CONVOLUTIONS]
    widths = [shape[1].dim_value if len(shape) > 1 else 0 for shape in outputs]
    return widths[:-1] if widths[-1:] == [len(FACTORS)] else widths


def layer_weights(path: Path) -> int:
    """Count the weights of the convolutions and linear layers, without their biases."""
    import onnx

    graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    names = {node.input[1] for node in graph.node if node.op_type in (*CONVOLUTIONS, "Gemm", "MatMul")}
    return sum(int(np.prod(tensor.dims)) for tensor in graph.initializer if tensor.name in names)


def half_precision(path: Path, folder: Path) -> Path:
    """Write a copy to `folder` that stores its weights in 16 bits, and still computes in 32: a subtly broken export."""
    import onnx  # late, so that one theorem does not wait for it

    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, stored = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), stored))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, copy := folder / "half-precision.onnx")
    return copy
