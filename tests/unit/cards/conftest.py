import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


@pytest.fixture
def model(tmp_path):
    """A convolution with 8 × 3 × 3 × 3 weights and 8 biases, behind a mean that is no parameter."""
    shapes = {"mean": (3, 1, 1), "weight": (8, 3, 3, 3), "bias": (8,)}
    tensors = [numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in shapes.items()]
    nodes = [helper.make_node("Sub", ["x", "mean"], ["z"]), helper.make_node("Conv", ["z", "weight", "bias"], ["y"])]
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy")
    onnx.save(helper.make_model(helper.make_graph(nodes, "net", inputs, outputs, tensors)), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"
