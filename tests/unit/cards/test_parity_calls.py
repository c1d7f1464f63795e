"""Calls and results as people write them, and PyTorch's settings around them."""

import copy
import subprocess
import sys
from collections import UserDict, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

from upscale_audit import parity

torch = pytest.importorskip("torch")

from bench.parity_cases import IMAGE, SOUND, TOKENS, Decoder, Net, decoder, export, image, traced  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.onnx"


class LanguageModel(torch.nn.Module):
    """GPT-2's order of arguments."""

    def forward(self, input_ids, past=None, attention_mask=None, token_type_ids=None, scale=1):
        assert past is None and (token_type_ids is None or token_type_ids.shape == input_ids.shape)
        return (input_ids - 2 * attention_mask).float() * scale


@pytest.mark.parametrize(
    "call",
    [
        lambda ids, mask: (ids, None, mask),
        lambda ids, mask: {"attention_mask": mask, "input_ids": ids},
        lambda ids, mask: UserDict(input_ids=ids.numpy(), attention_mask=mask.numpy(), past=None, scale=1),
        lambda ids, mask: {"input_ids": ids, "token_type_ids": 0 * ids, "attention_mask": mask},
    ],
    ids=["None", "keywords", "NumPy and a number", "more than the file takes"],
)
@pytest.mark.parametrize("names", [["input_ids", "attention_mask"], ["a", "b"]])
def test_ordinary_calls_are_compared(path, call, names):
    ids, mask = torch.randint(1, 99, (2, 7)), torch.ones(2, 7).long()
    axes = dict.fromkeys(names, TOKENS)
    module = LanguageModel()
    torch.onnx.export(module, (ids, None, mask), path, input_names=names, dynamic_axes=axes, dynamo=False)
    result = parity(module, path, [call(ids, mask)])
    assert result and "No other" not in result.text and "refuses" not in result.text
    module.register_forward_hook(lambda layer, inputs, output: output + 1)
    assert not parity(module, path, [call(ids, mask)])


def test_a_float64_array_goes_to_a_float32_module(path):
    module, _ = traced(path)
    assert parity(module, path, [np.random.default_rng(0).random((1, 3, 16, 16))])


def test_nested_state_may_hold_one_tensor_twice(path):
    state = torch.zeros(1, 1, 8)
    steps, axes = torch.randn(5, 1, 4), ({0: "time", 1: "batch"}, {1: "batch"}, {1: "batch"})
    module, _ = export(torch.nn.LSTM(4, 8), (steps, (state, state.clone())), path, axes)
    result = parity(module, path, [(steps, namedtuple("State", "hidden cell")(state, state))])
    assert result and "No other" not in result.text


class Layers(torch.nn.Module):
    """Updates a cache object in place, as the models of `transformers` do."""

    def forward(self, x, cache):
        for number, layer in enumerate(cache.layers, 1):
            layer.keys = torch.cat([layer.keys, x * number], 1)
            layer.values = torch.cat([layer.values, x - number], 1)
        return {"logits": sum(layer.keys * layer.values for layer in cache.layers), "cache": cache}


class Flat(torch.nn.Module):
    def __init__(self, order, outputs):
        super().__init__()
        self.order, self.outputs = order, outputs

    def forward(self, x, *tensors):
        layers = [SimpleNamespace(), SimpleNamespace()]
        for (number, name), tensor in zip(self.order, tensors, strict=True):
            setattr(layers[number], name, tensor)
        logits = Layers()(x, SimpleNamespace(layers=layers))["logits"]
        return (logits, *(getattr(layers[number], name) for number, name in self.order))[: self.outputs]


BY_LAYER = [(0, "keys"), (0, "values"), (1, "keys"), (1, "values")]


@pytest.mark.parametrize(("order", "outputs"), [(BY_LAYER, 5), (BY_LAYER[::2] + BY_LAYER[1::2], 5), (BY_LAYER, 1)])
def test_a_cache_object_is_paired_in_either_exporters_order_and_left_as_it_was(path, order, outputs):
    x, *past = torch.randn(2, 3, 4), *torch.randn(4, 2, 5, 4)
    export(Flat(order, outputs), (x, *past), path, (TOKENS, *[{0: "batch", 1: "past"}] * 4))
    cache = SimpleNamespace(layers=[SimpleNamespace(keys=past[at], values=past[at + 1], is_set=True) for at in (0, 2)])
    result = parity(Layers(), path, [{"x": x, "cache": cache}])
    assert result and ("The file has no output for cache" in result.text) == (outputs == 1)
    assert cache.layers[0].keys is past[0]


@pytest.mark.parametrize("new_tokens", [1, 3])
def test_a_cache_and_its_mask_are_resized_together(path, new_tokens):
    module, call = decoder(path, new_tokens)
    lengths = set()
    module.register_forward_pre_hook(lambda _, a: lengths.add((a[0].shape[1], a[1][0].shape[1], a[2].shape[1])))
    assert parity(module, path, [call])
    assert all(new + past == total for new, past, total in lengths)
    assert {(new_tokens, 1, new_tokens + 1), (new_tokens, 11, new_tokens + 11), (1, 5, 6)} <= lengths


class Pair(torch.nn.Module):
    def __init__(self, combine):
        super().__init__()
        self.combine = combine

    def forward(self, short, long):
        return self.combine(short, long)


def test_a_multiple_is_resized_with_its_axis_and_another_dependence_is_named(path):
    axes = {1: "frames"}, {1: "samples"}
    module, call = export(Pair(lambda a, b: a + b[:, ::4]), (torch.randn(1, 5), torch.randn(1, 20)), path, axes)
    module.combine = lambda a, b: a + b.reshape(1, a.shape[1], 4)[..., 0] * (a.shape[1] < 7)
    assert "a size of 7 or more along frames" in parity(module, path, [call]).text
    module, call = export(Pair(lambda a, b: a + b[:, 7:]), (torch.randn(1, 5), torch.randn(1, 12)), path, axes)
    module.combine = lambda a, b: a + b[:, 7:].reshape(a.shape)
    assert "No other size was compared along frames, samples" in parity(module, path, [call]).text


def test_an_exporters_name_for_an_axis_is_not_shown(path):
    _, call = decoder(path)
    axes = [{0: f"s{number}", 1: name} for number, name in enumerate(["s53", "s70", "s70", "s53 + s70"])]
    module, _ = export(Decoder(past_length=lambda keys: int(keys.shape[1])), call, path, axes)
    assert "a size of anything but 5 along axis 1 of cache.0:" in parity(module, path, [call]).text


class Rows(torch.nn.Module):
    def __init__(self, gain: float):
        super().__init__()
        self.gain = gain

    def forward(self, x):
        rows: list[torch.Tensor] = []
        for row in range(x.shape[0]):
            rows.append(x[row] * self.gain)
        return rows


def test_a_sequence_output(path):
    module, call = export(torch.jit.script(Rows(2.0)), (torch.rand(2, 8),), path, ({0: "batch"},))
    assert parity(module, path, [call])
    assert "output 2 differs in 8 of 8 values" in parity(Rows(3.0), path, [call]).text


def test_a_frozen_module_is_compared_and_its_rounding_measured(path):
    module, call = SOUND["large logits that cancel"](path)
    assert parity(torch.jit.freeze(torch.jit.script(module.eval())), path, [call])


@pytest.mark.parametrize("context", [lambda: torch.autocast("cpu"), torch.inference_mode])
@pytest.mark.parametrize("name", ["a classifier", "top-k among zeros", "large logits that cancel"])
def test_an_enclosing_mode_raises_no_alarm(path, context, name):
    module, call = SOUND[name](path)
    with context():
        assert parity(module, path, [call])


def test_tf32_is_off_during_the_search_and_restored(path):
    """Only the settings can be tested without a GPU."""

    def settings():
        operations = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
        return torch.get_float32_matmul_precision(), *(one.fp32_precision for one in operations)

    module, call = export(Net(), image(), path, (IMAGE,))
    seen, watched = set(), copy.deepcopy(module)
    watched.register_forward_pre_hook(lambda *_: seen.add(settings()))
    torch.set_float32_matmul_precision("high")
    try:
        assert parity(watched, path, [call])
        assert settings() == ("high", "tf32", "tf32", "tf32")
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {("highest", "ieee", "ieee", "ieee")}


def test_a_search_leaves_no_folder_behind(path):
    export(torch.nn.ReLU(), image(), path)
    code = (
        "import upscale_audit as ua, torch; assert ua.parity(torch.nn.ReLU(), 'model.onnx', [torch.rand(1, 3, 4, 4)])"
    )
    subprocess.run([sys.executable, "-c", code], cwd=path.parent, check=True)
    assert list(path.parent.iterdir()) == [path]
