"""ONNX files with the demands that real upscalers make. Each repeats every pixel 2×2, so NumPy is the oracle."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

from upscale_audit import InputError
from upscale_audit.imaging.upscalers.pipeline import Pipeline, load_upscaler

FREE = [1, 3, "rows", "columns"]
DOUBLE = make_node("Resize", ["ready", "", "twice"], ["y"])


def load(folder, nodes, shape=FREE, *, kind=TensorProto.FLOAT, inputs=("x",), **constants):
    constants = {"twice": np.float32([1, 1, 2, 2])} | constants
    ports = [helper.make_tensor_value_info(name, kind, shape) for name in inputs]
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "up", ports, [helper.make_tensor_value_info("y", kind, None)], tensors)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), folder / "a.onnx")
    return load_upscaler(str(folder / "a.onnx"), folder)


def plain(folder, shape=FREE, **options):
    return load(folder, [make_node("Identity", ["x"], ["ready"]), DOUBLE], shape, **options)


def unshuffling(folder, block):
    """As Real-ESRGAN's 2× model does, which fails on any other side."""
    down = make_node("SpaceToDepth", ["x"], ["packed"], blocksize=block)
    return load(folder, [down, make_node("DepthToSpace", ["packed"], ["ready"], blocksize=block), DOUBLE])


def rounding_down(folder):
    """A stride drops an odd side's last pixel, so it runs, but answers with the wrong size."""
    pick = np.eye(4, dtype=np.float32).reshape(4, 1, 2, 2)
    down = make_node("Conv", ["x", "pick"], ["packed"], strides=[2, 2])
    up = make_node("DepthToSpace", ["packed"], ["ready"], blocksize=2)
    return load(folder, [down, up, DOUBLE], [1, 1, None, None], pick=pick)


def trimming(folder):
    """As waifu2x does: convolutions without padding lose more at each edge than our usual margin."""
    bounds = {"starts": np.int64([18, 18]), "ends": np.int64([-18, -18]), "axes": np.int64([2, 3])}
    return load(folder, [make_node("Slice", ["x", *bounds], ["ready"]), DOUBLE], **bounds)


def with_a_smallest_size(folder):
    """A pooling window that no edge tile holds."""
    pool = make_node("Conv", ["x", "nothing"], ["pooled"])
    nodes = [pool, make_node("ReduceSum", ["pooled"], ["zero"]), make_node("Add", ["x", "zero"], ["ready"]), DOUBLE]
    return load(folder, nodes, nothing=np.zeros((1, 3, 30, 30), np.float32))


def traced_at_one_size(folder):
    return load(folder, [make_node("Reshape", ["x", "size"], ["ready"]), DOUBLE], size=np.int64([1, 3, 64, 64]))


KINDS = {
    "even sides": lambda folder: unshuffling(folder, 2),
    "windows of 7": lambda folder: unshuffling(folder, 7),
    "multiples of 64": lambda folder: unshuffling(folder, 64),
    "rounds down": rounding_down,
    "64×96": lambda folder: plain(folder, [1, 3, 64, 96]),
    "96×64, grey": lambda folder: plain(folder, [1, 1, 96, 64]),
    "16×16": lambda folder: plain(folder, [1, 3, 16, 16]),
    "one fixed side": lambda folder: plain(folder, [1, 3, None, 48]),
    "a batch of 2": lambda folder: plain(folder, [2, 3, None, None]),
    "channels last": lambda folder: plain(folder, [1, None, None, 3], twice=np.float32([1, 2, 2, 1])),
    "8-bit": lambda folder: plain(folder, kind=TensorProto.UINT8),
    "trims its edges": trimming,
    "a smallest size": with_a_smallest_size,
    "traced at one size": traced_at_one_size,
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_pixel_lands_in_its_place(tmp_path, photo, kind, capfd):
    upscaler = KINDS[kind](tmp_path)
    for picture, tta in ((photo[:201, :233], False), (photo[:45, :77], True), (photo[:1, :3], False)):
        large = Pipeline(upscaler, tta=tta).enlarge(upscaler.network, picture)
        assert np.array_equal(large, picture.repeat(2, 0).repeat(2, 1))
    assert capfd.readouterr().err == ""


def test_a_network_that_takes_any_size_is_given_no_padding(tmp_path):
    assert plain(tmp_path).network.sizes.holding((21, 33)) == (21, 33)


def test_what_is_no_upscaler_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="not an integer scale"):
        plain(tmp_path, twice=np.float32([1, 1, 1.5, 1.5]))
    with pytest.raises(InputError, match="which is not an image"):
        load(tmp_path, [make_node("Flatten", ["x"], ["y"])])
    with pytest.raises(InputError, match=r"takes x, .* and strength"):
        load(tmp_path, [make_node("Add", ["x", "strength"], ["ready"]), DOUBLE], inputs=("x", "strength"))
    with pytest.raises(InputError, match=r"came back as 128; export it to work on \[0, 1\]"):
        load(tmp_path, [make_node("Mul", ["x", "white"], ["ready"]), DOUBLE], white=np.float32([255]))
