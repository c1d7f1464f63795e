"""A subtly broken export, as the control for claims about the ONNX file."""

from pathlib import Path

import numpy as np


def half_precision(path: Path, folder: Path) -> Path:
    """A copy in `folder` that stores its weights in 16 bits, and still computes in 32."""
    import onnx  # late, so that one theorem does not wait for it

    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, stored = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), stored))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, copy := folder / "half-precision.onnx")
    return copy
