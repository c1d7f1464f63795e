import copy
import math

import numpy as np
import pytest

from upscale_audit import InputError, parity

torch = pytest.importorskip("torch")

from bench.parity_cases import FAULTS, IMAGE, SOUND, Net, export, exported_with, image, traced  # noqa: E402
from upscale_audit.cards.onnx_file import open_session  # noqa: E402

CAUSES = {
    "stale weights": "on example 1 itself",
    "a branch on brightness": "on darker values:",
    "a branch that guards a division": "on flat values (all 0): the output is NaN",
    "a branch on the size": "on a size of 21 or more along height:",
    "a branch on a dark batch": "batches of 2 or more",
    "a branch on padding": "on padded values in mask:",
    "a batch size baked in": "on batches of 2 or more: the output has the shape (1, 8)",
    "a loop over the batch": "on batches of 2 or more: ONNX Runtime refuses",
    "an image size baked in": "on a size of anything but 16 along height:",
    "a value baked in": "on darker values:",
    "an argument baked in": "on darker values in gain:",
    "dropout in training mode": "the file gives another answer on each call",
    "swapped outputs": "the outputs are swapped",
    "wrong scores beside large boxes": "differs in 64 of 128 values, all within [:, 4:8, :]",
    "scores 1% off beside large boxes": "wrong at its own scale",
    "wrong logits beside an added mask": "all within [:, 0:2]",
    "token ids off by one": "differs in 12 of 12 values",
    "positions that ignore left padding": "on left-padded values in mask:",
    "a branch on length 1": "on a size of 1 along sequence:",
    "a cache's length baked in": "on a size of anything but 5 along past:",
    "the same, for one decoding step": "on a size of anything but 5 along past:",
}
HIDDEN_FROM_THE_GAP = ("beside", "token ids")


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught_and_its_cause_named(path, name):
    module, call = FAULTS[name](path)
    result = parity(module, path, [call])
    assert result.holds is False and not result
    assert (result.gap <= 1e-4) == any(words in name for words in HIDDEN_FROM_THE_GAP)
    assert CAUSES.get(name, "departs") in result.text == repr(result)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_export_raises_no_alarm(path, name):
    module, call = SOUND[name](path)
    result = parity(module, str(path), [call])
    assert result.holds is True and result and result.gap <= 1e-4, result


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_rounding_on_a_flat_standardised_input_is_no_fault_and_is_counted(path, seed):
    torch.manual_seed(seed)
    module, call = SOUND["a standardised input"](path)
    result = parity(module, path, [call])
    assert result and "rounding or padding decides" in result.text


def test_the_gap_is_the_largest_difference_over_the_largest_output(path):
    module, (picture,) = exported_with(path, Net().eval(), after=lambda y: y + 0.5)
    expected = module(picture).detach().numpy()
    (found,) = open_session(path).run(None, {"input0": picture.numpy()})
    gap = np.abs(found - expected).max() / np.abs(expected).max()
    assert parity(module, path, [picture]).gap == pytest.approx(gap)
    assert parity(module, path, [picture], tolerance=1.01 * gap)


def test_a_small_output_is_not_hidden_by_a_large_one(path):
    module, call = exported_with(path, Net(after=lambda y: (1e6 * y, y)), after=lambda y: (1e6 * y, y + 0.01))
    assert "output 2" in parity(module, path, [call]).text


def test_outputs_go_by_name_if_the_module_names_them_and_otherwise_none_may_be_missing(path):
    module = Net(after=lambda y: {"logits": y, "scores": y.sigmoid()})
    _, call = export(torch.nn.Sequential(module, Pick()), image(), path, output_names=["scores"])
    assert parity(module, path, [call])
    module.after = lambda y: (y.sigmoid(), y)
    assert "number 1 in the file and 2 in PyTorch" in parity(module, path, [call]).text


class Pick(torch.nn.Module):
    def forward(self, outputs):
        return outputs["scores"]


class Second(Net):
    def forward(self, unused, picture):
        return super().forward(picture)


def test_an_argument_that_the_module_ignores_may_be_missing_from_the_file(path):
    module, call = export(Second(), image() + image(), path, (IMAGE, IMAGE))
    assert parity(module, path, [call])


def test_a_fixed_batch_is_said_and_fails_on_an_example_of_another_size(path):
    module, call = export(Net(), image(), path, axes=({2: "height"},))
    assert "No other batch size was compared" in parity(module, path, [call]).text
    result = parity(module, path, [call, image(3)])
    assert "on example 2 itself: ONNX Runtime refuses" in result.text and result.gap == math.inf


def test_an_export_that_computes_in_16_bits_fails_unless_the_tolerance_allows_it(path):
    module = torch.nn.Linear(32, 4)
    export(copy.deepcopy(module).half(), (torch.randn(2, 32).half(),), path, ({0: "batch"},))
    examples = [torch.randn(2, 32)]
    assert not parity(module, path, examples) and parity(module, path, examples, tolerance=1e-2)


def test_a_module_that_is_random_in_eval_mode_is_named(path):
    module, call = traced(path, after=torch.nn.functional.dropout)
    assert "the module gives another answer on each call" in parity(module, path, [call]).text


class Untidy(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))
        self.table = torch.nn.Embedding(4, 8, max_norm=0.1)  # It shortens its rows as they are read.

    def forward(self, picture):
        self.calls += 1
        if not torch.jit.is_tracing():
            self.table(torch.randint(4, (1,)))
        return super().forward(picture.mul_(0.5))


def test_the_module_the_examples_and_the_random_generator_are_left_as_they_were(path):
    module, (picture,) = export(Untidy(), image(), path)
    module.train().features[1].eval()

    def state():
        tensors = [*module.state_dict().values(), picture, torch.get_rng_state()]
        return [one.tolist() for one in tensors], [layer.training for layer in module.modules()]

    before = state()
    assert parity(module, path, [picture.requires_grad_()])
    with pytest.raises(InputError):
        parity(module, path, [torch.ones(1, 5, 16, 16)])
    assert state() == before and torch.is_grad_enabled()


def test_torchscript_and_the_same_answer_twice(path):
    module, call = SOUND["instance norms"](path)
    with pytest.deprecated_call():
        scripted = torch.jit.script(module)
    assert parity(scripted, path, [call]).text == parity(module, path, [call]).text


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"module": lambda x: x}, "must be a torch.nn.Module"),
        ({"module": torch.nn.LazyLinear(2)}, "hold no values yet"),
        ({"module": torch.nn.Linear(2, 2, device="meta")}, "hold no values yet"),
        ({"examples": [torch.empty(1, 3, 16, 16, device="meta")]}, "cannot be compared"),
        ({"onnx_path": "absent.onnx"}, "no such file"),
        ({"onnx_path": __file__}, "ONNX Runtime cannot load it"),
        ({"onnx_path": None}, "must be a path"),
        ({"examples": []}, "must be a list of one or more calls"),
        ({"examples": torch.rand(1, 3, 16, 16)}, "must be a list of one or more calls"),
        ({"examples": ["text"]}, "example 1 must be a tensor"),
        ({"examples": [np.array(["text"])]}, "cannot be compared"),
        ({"examples": [{"picture": torch.rand(3)}]}, "unexpected keyword argument .picture"),
        ({"agreement": 99}, "agreement= must be a share"),
        ({"examples": [torch.rand(0, 3, 16, 16)]}, "example 1 is empty"),
        ({"examples": [torch.rand(1, 3, 16, 16), torch.rand(3)]}, "example 2 must have example 1's"),
        ({"examples": [torch.rand(1, 5, 16, 16)]}, "PyTorch itself refuses example 1"),
        ({"examples": [torch.full((1, 3, 16, 16), math.nan)]}, "holds NaN"),
        ({"module": torch.nn.Identity(), "examples": [torch.rand(3)]}, r"takes input0 \(float32, 4 axes\)"),
        ({"tolerance": math.nan}, "must be a finite number"),
        ({"tolerance": -1}, "must be a finite number"),
    ],
)
def test_bad_input_gets_a_clear_error(path, changed, message):
    module, call = traced(path)
    with pytest.raises(InputError, match=message):
        parity(**{"module": module, "onnx_path": path, "examples": [call]} | changed)


@pytest.mark.parametrize("fill", [-1e4, -1e9, torch.finfo(torch.float32).min, -math.inf])
def test_a_masked_logit_hides_no_fault_in_the_others(path, fill):
    def masked(y):
        return y.masked_fill(torch.arange(4) == 3, fill)

    module, call = traced(path, after=masked)
    assert parity(module, path, [call])
    module.after = lambda y: masked(y + 0.01)
    assert "on example 1 itself" in parity(module, path, [call]).text


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.before = torch.nn.LSTM(3, 4), lambda steps: steps

    def forward(self, steps, hidden, cell):
        return self.layer(self.before(steps), (hidden, cell))


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        (lambda steps: steps, "agrees with PyTorch"),
        (lambda steps: steps[:8], "a size of 9 or more along time"),
        (lambda steps: steps[:, :1].expand_as(steps), "batches of 2 or more"),
    ],
)
def test_a_sequence_that_comes_first_is_not_taken_for_the_batch(path, before, cause):
    module, call = Recurrent(), (torch.randn(7, 1, 3), torch.randn(1, 1, 4), torch.randn(1, 1, 4))
    twin = copy.deepcopy(module)
    twin.before = before
    export(twin, call, path, ({0: "time", 1: "N"}, {1: "N"}, {1: "N"}))
    text = parity(module, path, [call]).text
    assert cause in text and "No other" not in text


def test_a_module_from_torch_export(path):
    module, call = export(torch.nn.Linear(4, 2), (torch.randn(1, 4),), path, ())
    assert parity(torch.export.export(module, call).module(), path, [call])


def test_each_separate_fault_is_reported_once(path):
    module, call = FAULTS["a batch size and an image size baked in"](path)
    _, batch, size, _ = parity(module, path, [call]).text.splitlines()
    assert batch.startswith("- on batches of 2 or more:") and size.startswith("- on a size of 17 or more along height:")


def test_stale_weights_do_not_hide_a_batch_size_baked_in(path):
    module, call = FAULTS["a batch size baked in"](path)
    module.head.bias.data += 1
    text = parity(module, path, [call]).text
    assert "- on example 1 itself:" in text and "- on batches of 2 or more:" in text


def test_a_refusal_keeps_the_node_and_the_shapes(path):
    module, call = traced(path, lambda x: x.reshape(-1, 3, int(x.shape[2]), int(x.shape[3]), 1).sum(4)[:1])
    text = parity(module, path, [call]).text
    assert "Name:'/Reshape'" in text and "requested shape:{-1,3,16,16,1}" in text and ".h:" not in text


@pytest.mark.parametrize("name", ["top-k among zeros", "top-k of local peaks"])
def test_ties_are_excused_but_hide_no_wrong_index(path, name):
    for seed in range(1, 4):
        torch.manual_seed(seed)
        module, call = SOUND[name](path)
        assert parity(module, path, [call])
    module.register_forward_hook(lambda layer, inputs, output: (output[0], output[1] + 1))
    assert "on example 1 itself: output 2" in parity(module, path, [call]).text


def test_booleans_must_be_equal(path):
    module, call = exported_with(path, Net(after=lambda y: y > 0), after=lambda y: y > 0.1)
    assert "on example 1 itself" in parity(module, path, [call], tolerance=2).text


def test_rounding_that_fails_allclose_is_no_fault_but_a_small_bias_is(path):
    torch.manual_seed(0)
    module = torch.nn.Linear(4096, 2000)
    _, (rows,) = export(module, (300 * torch.randn(16, 4096),), path, ())
    (found,) = open_session(path).run(None, {"input0": rows.numpy()})
    assert not np.allclose(found, module(rows).detach(), rtol=1e-3, atol=1e-5)
    assert parity(module, path, [rows])
    module.bias.data += 0.03
    result = parity(module, path, [rows])
    assert not result and result.gap < 1e-4


@pytest.fixture
def quantised(path):
    from onnxruntime.quantization import quantize_dynamic

    module = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
    _, (rows,) = export(module, (torch.randn(400, 16),), path, ({0: "batch"},))
    quantize_dynamic(path, path)
    return module, rows


def test_agreement_gives_the_share_and_the_cosine_of_a_quantised_file(path, quantised):
    module, rows = quantised
    expected = module(rows).detach()
    found = torch.tensor(open_session(path).run(None, {"input0": rows.numpy()})[0])
    same = int((expected.argmax(1) == found.argmax(1)).sum())
    cosine = torch.cosine_similarity(expected.flatten(), found.flatten(), 0)
    assert same < 400 and not parity(module, path, [rows])
    result = parity(module, path, [rows], agreement=same / 400)
    assert result and f"{same} of 400 rows" in result.text and "95% interval" in result.text
    assert float(result.text.partition("similarity is ")[2][:7]) == pytest.approx(float(cosine), abs=1e-5)
    assert result.gap == pytest.approx(float((found - expected).abs().max() / expected.abs().max()))
    assert not parity(module, path, [rows], agreement=(same + 1) / 400)


def test_agreement_still_compares_shapes(path):
    module, call = FAULTS["a batch size baked in"](path)
    assert "on batches of 2 or more: the output has the shape" in parity(module, path, [call], agreement=0.9).text


def test_agreement_is_refused_where_it_could_not_fail(path):
    module, call = traced(path, after=lambda y: y[:, :1])
    with pytest.raises(InputError, match="two or more class scores"):
        parity(module, path, [call], agreement=0.9)


def test_undefined_attention_at_padding_hides_no_fault_at_the_tokens(path):
    module, call = SOUND["left padding under a causal mask"](path)
    module.embedding.weight.data += 0.01
    text = parity(module, path, [call]).text
    assert "on example 1 itself: the output differs in 56 of 80 values, all within [:, :, 3:10, :]" in text


def test_the_gap_of_a_failure_is_that_of_the_worst_example(path):
    module, (picture,) = exported_with(path, Net().eval(), before=lambda x: 2 * x)
    gaps = [parity(module, path, examples).gap for examples in ([picture / 2], [picture / 2, picture], [picture])]
    assert gaps[0] < 0.9 * gaps[1] and gaps[1] == pytest.approx(gaps[2], rel=0.05)


def test_an_8_bit_mask_that_loses_a_small_object_fails(path):
    class Threshold(torch.nn.Module):
        level = 0.9

        def forward(self, scan):
            return (scan > self.level).to(torch.uint8)

    scan = torch.zeros(1, 3, 64, 64)
    scan[0, 0, 10:13, 10:13] = 0.8
    module, *_ = export(Threshold(), (scan,), path)
    module.level = 0.799
    result = parity(module, path, [scan])
    assert "on example 1 itself: the output differs in 9 of 12,288 values" in result.text


def test_a_float_in_place_of_an_integer_is_shown_with_its_decimals(path):
    module, *_ = exported_with(path, Net(after=lambda y: y.argmax(1)), after=lambda y: y.argmax(1) + 0.25)
    assert ".25 and PyTorch" in parity(module, path, [image()]).text
