"""A loopback Hugging Face hub, and stand-ins for the card's model in the layouts that its file might have."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.model_card.model import SHIPPED

REPOSITORY, NAME, COMMIT = "resoajoe/upscale-factor-nano", "upscale_factor.onnx", "abc1234" + "0" * 33


def save_stand_in(path, *, batch="n", pool=False, softmax=False, external=False, head="gemm", gate=False, cut=0):
    """Our rebuild's weights with BatchNorm unfolded. Without `pool` or `cut` it computes what the rebuild does."""
    with np.load(SHIPPED.with_suffix(".npz")) as arrays:
        weights = {name: value for name, value in arrays.items() if value.ndim}
    nodes = []

    def add(operator, *inputs, **attributes):
        previous = nodes[-1].output[0] if nodes else "patch"
        nodes.append(helper.make_node(operator, [previous, *inputs], [f"value{len(nodes)}"], **attributes))

    for layer in (0, 3, 6, 9):
        add("Conv", f"{layer}.weight", f"{layer}.bias", pads=[1] * 4, strides=[1 if pool else 2] * 2)
        add("BatchNormalization", *(f"{layer + 1}.{one}" for one in ("weight", "bias", "running_mean", "running_var")))
        add("Relu")
        if pool:
            add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("GlobalAveragePool")
    for name in weights:  # `cut` takes channels off the last convolution.
        if name.startswith(("9.", "10.")):
            weights[name] = weights[name][cut:]
    weights["14.weight"] = weights["14.weight"][:, cut:]
    if head == "conv":
        weights["14.weight"] = weights["14.weight"][..., None, None]
        add("Conv", "14.weight", "14.bias")
    elif head == "traced":  # As `view(1, -1)` is exported: it takes one patch, whatever the input declares.
        weights["shape"] = np.int64([1, -1])
        add("Reshape", "shape")
        add("Gemm", "14.weight", "14.bias", transB=1)
    else:
        add("Flatten")
        add("Gemm", "14.weight", "14.bias", transB=1)
    if softmax:
        add("Softmax", axis=1)
    outputs = [nodes[-1].output[0]]
    if gate:  # A second head, which comes first.
        add("ReduceMax", axes=[1])
        outputs.insert(0, nodes[-1].output[0])

    patch = helper.make_tensor_value_info("patch", onnx.TensorProto.FLOAT, [batch, 1, 64, 64])
    ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "stand-in", [patch], ports, tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=f"{path.name}.data")
    return path


class Hub(BaseHTTPRequestHandler):
    """Serves the files of `server.folder` as one commit. As on the real hub, ONNX files are in Git LFS."""

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        route, files = urlsplit(self.path).path, {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        name = route.removeprefix(f"/{REPOSITORY}/resolve/{COMMIT}/")
        if self.server.refusal:
            self.reply(self.server.refusal, b"")
        elif route == f"/api/models/{REPOSITORY}":
            siblings = [listing(name, content) for name, content in files.items()]
            self.reply(200, json.dumps({"id": REPOSITORY, "sha": COMMIT, "siblings": siblings}).encode())
        elif name in files:
            self.reply(200, files[name][::-1] if name == self.server.damaged else files[name])
        else:
            self.reply(404, b"")

    do_HEAD = do_GET

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def listing(name, content):
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    if not name.endswith(".onnx"):
        return {"rfilename": name, "size": len(content), "blobId": blob}
    large = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "pointerSize": 131}
    return {"rfilename": name, "size": len(content), "blobId": "1" * 40, "lfs": large}


@contextmanager
def serve_hub(folder, monkeypatch):
    """Commands that start inside reach this hub and no other."""
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests, server.refusal, server.damaged = folder, [], None, None
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
