"""Runs a card-shaped ONNX model: ours, or the authors' if a user has it."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.images.patches import SIDE
from upscale_audit.images.read import Pixels
from upscale_audit.resources import resource
from upscale_audit.training.patches import FACTORS, MADE_BY, Reading, Task, normalise

WEIGHTS = resource("fixtures/weights/card")
SEEDS = (0, 1, 2)
CONSTANT_RATE_SEEDS = (0, 1, 2, 3, 4)
SHIPPED = WEIGHTS / "factor-whole-0.onnx"
BATCH = 256


@dataclass(frozen=True)
class Model:
    path: Path
    session: Any
    commit: str | None = None  # of the authors' repository, if `download card` brought this file

    @property
    def provenance(self) -> str:
        """Names the authors' model in a verdict."""
        if self.commit:
            return f"the authors' model at commit {self.commit[:7]}"
        return f"{self.path.name}, which the user supplied as the authors' model"

    def logits(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        (port,) = self.session.get_inputs()
        step = 1 if port.shape[0] == 1 else BATCH  # An export may have frozen its batch axis.
        parts = [self.session.run(None, {port.name: inputs[i : i + step]})[0] for i in range(0, len(inputs), step)]
        return np.concatenate(parts)

    def classify(self, patches: Pixels) -> NDArray[np.intp]:
        return np.asarray(self.logits(normalise(patches)).argmax(axis=1)) if len(patches) else np.zeros(0, np.intp)


@cache
def load_model(path: Path) -> Model:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.intra_op_num_threads = 1  # The batches are small, and many models share the cores.
    return Model(path, onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"]))


def weight_file(task: Task, reading: Reading, seed: int, *, constant_rate: bool = False) -> Path:
    return WEIGHTS / f"{task}-{reading}-{seed}{'-constant' if constant_rate else ''}.onnx"


def validation_accuracies() -> dict[int, float]:
    """Of the factor rebuilds at the card's constant rate, by seed, as training recorded them."""
    files = {seed: weight_file(Task.FACTOR, Reading.CROP, seed, constant_rate=True) for seed in CONSTANT_RATE_SEEDS}
    return {
        seed: json.loads(file.with_suffix(".json").read_bytes())["validation_accuracy"] for seed, file in files.items()
    }


def load_authors_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"--card-onnx {path}: no such file")
    wanted = f"--card-onnx {path}: is not the card's model, which maps n×1×{SIDE}×{SIDE} to {len(FACTORS)} logits"
    try:
        model = load_model(path)
        logits = model.logits(np.random.default_rng(0).standard_normal((2, 1, SIDE, SIDE), np.float32))
    except Exception as error:  # ONNX Runtime's exceptions share no base class.
        raise InputError(f"{wanted} ({str(error).splitlines()[0]})") from None
    if logits.shape != (2, len(FACTORS)) or not np.isfinite(logits).all():
        raise InputError(f"{wanted}: two patches gave {logits.size} values of the shape {logits.shape}")
    if model.session.get_modelmeta().description == MADE_BY:
        raise InputError(f"--card-onnx {path}: was made by `{MADE_BY}`, so it is not the authors' model")
    return model


def half_precision(path: Path, folder: Path) -> Path:
    """A copy in `folder` that stores its weights in 16 bits, and still computes in 32: a subtly broken export."""
    import onnx  # late, so that one theorem does not wait for it

    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, stored = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), stored))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, copy := folder / "half-precision.onnx")
    return copy
