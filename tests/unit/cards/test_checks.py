import hashlib
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy import stats

from upscale_audit import InputError, cards
from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult


@pytest.fixture
def new_check(tmp_path):
    def new_check(figure, margin=None, evidence="original"):
        ledger = '[source]\ntitle = "A card"\n[[claim]]\nid = "card.x"\nsection = "All"\nstatement = "{x}"\n'
        ledger += f"printed.x = {json.dumps(figure)}\n" + (f'margins.x = "{margin}"\n' if margin else "")
        (tmp_path / "card.toml").write_text(ledger)
        return Check(load_ledger(tmp_path), CheckResult(test="test", claim="card.x", evidence=evidence))

    return new_check


@pytest.mark.parametrize(
    ("figure", "outcome"),
    [
        *[(count, "holds") for count in ("224", "232", "240", "0.2K", "< 1K")],
        *[(count, "inconclusive") for count in ("230", "300", "1M", "215", "0.1K", "< 100")],
    ],
)
def test_a_file_allows_for_folded_batch_norm_and_refutes_no_count(new_check, model, figure, outcome):
    cards.check_parameters(check := new_check(figure), model, "x")
    assert judge(check.result).outcome == outcome


@pytest.mark.parametrize(("bias", "folded", "reading"), [(False, True, 1), (True, True, 2), (True, False, 0)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_count_in_an_export_is_pytorchs(new_check, tmp_path, bias, folded, reading):
    torch = pytest.importorskip("torch")
    layers = [torch.nn.Conv2d(3, 8, 3, bias=bias), torch.nn.BatchNorm2d(8), torch.nn.Conv2d(8, 8, 3, bias=bias)]
    module = torch.nn.Sequential(*layers, torch.nn.BatchNorm2d(8)).eval()
    torch.onnx.export(module, (torch.rand(1, 3, 9, 9),), tmp_path / "a.onnx", do_constant_folding=folded, dynamo=False)
    total = sum(parameter.numel() for parameter in module.parameters())
    assert cards.count_parameters(tmp_path / "a.onnx").readings[reading] == total
    for printed, outcome in ((total, "holds"), (total + 16, "fails")):
        cards.check_parameters(check := new_check(str(printed)), module, "x")
        assert judge(check.result).outcome == outcome


def test_a_size_counts_the_weights_files_in_either_kind_of_kilobyte(new_check, model):
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights.bin", size_threshold=0)
    assert cards.model_files(model) == [model, model.with_name("weights.bin")]
    size = model.stat().st_size + 4 * (3 + 216 + 8)
    holding = [(f"{size / 1000:.3f} KB",), (f"{size / 1024:.3f} KB",), (f"{size + 5} bytes", "5")]
    failing = [(f"{size / 1000:.3f} KiB",), (f"{size + 6} bytes", "5"), (f"{size / 1000:.3f} MB",)]
    for printed in holding + failing:
        cards.check_size(check := new_check(*printed), model, "x")
        assert judge(check.result).outcome == ("holds" if printed in holding else "fails"), printed
    model.with_name("weights.bin").unlink()
    with pytest.raises(InputError, match=r"weights\.bin: no such file"):
        cards.model_files(model)


@pytest.mark.parametrize(("function", "figure"), [(cards.check_size, "187"), (cards.check_parameters, "11.7")])
def test_a_figure_whose_unit_is_unknown_refutes_nothing(new_check, model, function, figure):
    with pytest.raises(InputError, match="needs a unit"):
        function(new_check(figure), model, "x")


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", b"PK\x03\x04"])
def test_another_kind_of_file_is_refused(model, content):
    model.write_bytes(content)
    with pytest.raises(InputError, match="is not an ONNX model"):
        cards.count_parameters(model)


@pytest.mark.parametrize(
    ("card", "outcome"),
    [
        ("SHA-256: `{right}`", "holds"),
        ("SHA-256: `{short}…`", "holds"),
        ("Checksum: {short}", "holds"),
        ("SHA-256 of model.onnx, as of 20240101: {right}", "holds"),
        ("## SHA-256\n\n```\n{right}\n```", "holds"),
        ("```\n{wrong}  model.pt\n{right}  onnx/model.onnx\n```", "holds"),
        ("| File | SHA-256 |\n|-|-|\n| int8.onnx | {wrong:.8} |\n| model.onnx | {short} |", "holds"),
        ("SHA-256 of the dataset: {wrong}\n\nSHA-256: {right}", "holds"),
        ("SHA-256 of renamed.onnx: {right}", "holds"),
        ("SHA-256: `{wrong}`", "fails"),
        ("SHA-256: `{right:.63}{last}`", "fails"),
        ("SHA-256 of model.onnx: `{wrong}`\n\n## History\n\nRetrained as build {short}.", "fails"),
        ("SHA-256: {wrong}, from build {short}", "fails"),
        ("SHA-256: {wrong}\n\nIt was once {right}.", "fails"),
        ("```\n{right}  model.pt\n{wrong}  model.onnx\n```", "fails"),
        ("SHA-256: {wrong}\n\nAn earlier SHA-256: {right}", "inconclusive"),
        ("model.onnx was exported from model.pt, whose SHA-256 is {wrong}.", "inconclusive"),
        ("MD5 checksum: {wrong:.32}", "inconclusive"),
        ("SHA-256: `{right:.4}`", "inconclusive"),
    ],
)
def test_the_checksum_that_the_card_gives_for_the_file_must_be_right(new_check, model, tmp_path, card, outcome):
    right, wrong = (hashlib.sha256(content).hexdigest() for content in (model.read_bytes(), b"old"))
    text = card.format(right=right, wrong=wrong, short=right[:12].upper(), last="1" if right[-1] == "0" else "0")
    (tmp_path / "README.md").write_text(text, "utf-8")
    cards.check_checksum(check := new_check("1"), model, tmp_path / "README.md")
    assert judge(check.result).outcome == outcome


@pytest.mark.parametrize(
    ("card", "before", "after"),
    [
        ("SHA-256: {0}", "inconclusive", "inconclusive"),
        ("SHA-256: {0} and {1}", "holds", "inconclusive"),
        ("```\n{0}  model.onnx\n{1}  model.onnx.data\n```", "holds", "fails"),
        ("SHA-256 of model.onnx: {0}\nSHA-256 of model.onnx.data: {1}", "holds", "fails"),
    ],
)
def test_a_checksum_covers_the_weights_or_is_inconclusive(new_check, model, tmp_path, card, before, after):
    weights = tmp_path / "model.onnx.data"
    onnx.save(onnx.load(model), model, save_as_external_data=True, location=weights.name, size_threshold=0)
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in (model, weights)]
    (tmp_path / "README.md").write_text(card.format(*digests), "utf-8")
    for outcome in (before, after):
        cards.check_checksum(check := new_check("1"), model, tmp_path / "README.md")
        assert judge(check.result).outcome == outcome
        weights.write_bytes(bytes(weights.stat().st_size))


@pytest.mark.parametrize("dtype", [str, object, bytes])
def test_class_names_may_be_any_kind_of_string(new_check, dtype):
    check = new_check("50%")
    rows = check.recorded("answers", ["cat 1", "cat 2", "dog 1", "dog 2"], lambda item: {"label": item[:3]})
    answers = np.array(["cat", "dog", "dog", "dog"], dtype)
    cards.check_accuracy(check, cards.accuracy(rows["label"], answers, of_class="cat"), "x")
    assert judge(check.result).outcome == "holds"


@pytest.mark.parametrize(
    ("figure", "outcome"),
    [
        *[(one, "holds") for one in ("0.917", "91.7%", "91.67", "> 90%", "91.66666666666666", "0.9166666865348816")],
        *[(one, "fails") for one in ("0.92000", "0.916", "0.917%", "> 92%", "0.9166766865348816")],
    ],
)
def test_accuracy_on_the_cards_own_test_set_must_round_to_the_figure(new_check, figure, outcome):
    cards.check_accuracy(check := new_check(figure), cards.accuracy([0] * 12, [0] * 11 + [1]), "x")
    assert judge(check.result).outcome == outcome


@pytest.mark.parametrize(("right", "outcome"), [(0, "fails"), (85, "inconclusive"), (97, "holds"), (100, "holds")])
def test_a_class_on_other_data_gets_the_exact_interval(new_check, right, outcome):
    labels, answers = ["cat"] * 100 + ["dog"] * 50, ["cat"] * right + ["dog"] * (150 - right)
    check = new_check("95%", "5 below", "independent")
    cards.check_accuracy(check, cards.accuracy(labels, answers, of_class="cat"), "x")
    found = check.result.findings[0].measurement
    exact = [stats.binomtest(right, 100).proportion_ci(level) for level in (0.95, 0.9)]
    np.testing.assert_allclose([(found.low, found.high), (found.low_90, found.high_90)], np.multiply(exact, 100), 1e-6)
    assert (found.units, judge(check.result).outcome) == (100, outcome)


def test_part_of_the_test_set_decides_nothing(new_check):
    def measure(item):
        if item == "absent":
            raise FileNotFoundError(item)
        return {"label": 1, "answer": 1}

    check = new_check("100%")
    rows = check.recorded("answers", ["here", "absent"], measure)
    cards.check_accuracy(check, cards.accuracy(rows["label"], rows["answer"]), "x")
    assert judge(check.result).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("labels", "answers", "of_class"),
    [([0, 1], [[0], [1]], None), ([0], ["0"], None), ([], [], None), ([0], [0], 1), ([0], [0], "cat")],
)
def test_answers_that_cannot_be_scored_are_refused(labels, answers, of_class):
    with pytest.raises(InputError):
        cards.accuracy(labels, answers, of_class=of_class)


def port(name, kind=TensorProto.FLOAT, shape=(1, 20)):
    return helper.make_tensor_value_info(name, kind, shape)


def stored_as(layout, weights):
    """A model of one matrix product, whose 20 × 20 weights are stored in the given way."""
    product = helper.make_node("MatMul", ["x", "w"], ["y"])
    constant = helper.make_node("Constant", [], ["w"], value=weights)
    sparse = helper.make_sparse_tensor(weights, numpy_helper.from_array(np.arange(400)), [20, 20])
    sparse.values.dims[:] = [400]
    yes = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["a"])], "yes", [], [port("a")], [weights])
    no = helper.make_graph([helper.make_node("Identity", ["x"], ["b"])], "no", [], [port("b")])
    branch = helper.make_node("If", ["on"], ["y"], then_branch=yes, else_branch=no)
    nodes, stored = {
        "initializer": ([product], {"initializer": [weights]}),
        "sparse initializer": ([product], {"sparse_initializer": [sparse]}),
        "constant": ([constant, product], {}),
        "sparse constant": ([helper.make_node("Constant", [], ["w"], sparse_value=sparse), product], {}),
        "branch": ([branch], {}),
    }[layout.removesuffix(" in a function")]
    opsets, functions = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)], []
    if layout.endswith("function"):
        functions = [helper.make_function("local", "Layer", ["x", "on"], ["y"], nodes, opsets[:1])]
        nodes = [helper.make_node("Layer", ["x", "on"], ["y"], domain="local")]
    graph = helper.make_graph(nodes, "toy", [port("x"), port("on", TensorProto.BOOL, ())], [port("y")], **stored)
    return helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=9)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        *["initializer", "sparse initializer", "constant", "sparse constant", "branch"],
        *["constant in a function", "branch in a function"],
    ],
)
def test_weights_are_seen_wherever_they_are_stored(new_check, tmp_path, layout, external):
    files = [tmp_path / "toy.onnx"]
    weights = numpy_helper.from_array(np.ones((20, 20), np.float32), "w")
    if external:
        files.append(tmp_path / "toy.data")
        files[1].write_bytes(weights.raw_data)
        onnx.external_data_helper.set_external_data(weights, "./toy.data")
        weights.ClearField("raw_data")
    files[0].write_bytes(stored_as(layout, weights).SerializeToString())
    assert cards.model_files(files[0]) == files
    assert cards.count_parameters(files[0]).stored == 400
    cards.check_size(check := new_check(f"{sum(file.stat().st_size for file in files)} bytes"), files[0], "x")
    assert judge(check.result).outcome == "holds"


@pytest.mark.parametrize(("extra", "outcome"), [("buffer", "inconclusive"), ("tied", "inconclusive"), ("", "holds")])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:torch.tensor results")
def test_a_true_count_is_never_refuted_by_what_else_an_export_stores(new_check, tmp_path, extra, outcome):
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(50, 8)
            self.head = torch.nn.Linear(8, 50, bias=False)
            self.register_buffer("bank", torch.rand(8, 8))
            if extra == "tied":
                self.head.weight = self.table.weight

        def forward(self, ids):
            x = self.table(ids) * torch.tensor([0.5, 2.0] * 4)  # This and the scales become Constant nodes.
            x = x @ self.bank if extra == "buffer" else x
            return torch.nn.functional.interpolate(self.head(x), scale_factor=2)

    module = Net().eval()
    torch.onnx.export(module, (torch.tensor([[1, 2]]),), tmp_path / "a.onnx", dynamo=False)
    total = str(sum(parameter.numel() for parameter in module.parameters()))
    cards.check_parameters(check := new_check(total), tmp_path / "a.onnx", "x")
    assert judge(check.result).outcome == outcome
    assert check.result.findings[0].waits_for == ("the PyTorch module" if extra else "")
    cards.check_parameters(check := new_check(total), module, "x")
    assert judge(check.result).outcome == "holds"


def test_a_function_that_onnx_cannot_inline_is_refused(tmp_path):
    broken = stored_as("constant in a function", numpy_helper.from_array(np.ones((20, 20), np.float32), "w"))
    broken.graph.node[0].input.append("surplus")
    onnx.save(broken, tmp_path / "toy.onnx")
    with pytest.raises(InputError, match="is not a valid ONNX model"):
        cards.count_parameters(tmp_path / "toy.onnx")


@pytest.mark.parametrize(("agreement", "outcome"), [(None, "fails"), (0.95, "holds")])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_quantised_file_is_judged_by_agreement(new_check, tmp_path, agreement, outcome):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module, rounded, example = torch.nn.Linear(8, 3), torch.nn.Linear(8, 3), torch.randn(200, 8)
    rounded.load_state_dict({name: (value * 256).round() / 256 for name, value in module.state_dict().items()})
    torch.onnx.export(rounded, (example,), tmp_path / "a.onnx", dynamo=False)
    cards.check_parity(check := new_check("1"), module, tmp_path / "a.onnx", [example], agreement=agreement)
    assert judge(check.result).outcome == outcome
