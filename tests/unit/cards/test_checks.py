import hashlib
import json

import numpy as np
import onnx
import pytest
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
        *[(count, "inconclusive") for count in ("230", "300", "1M")],
        *[(count, "fails") for count in ("215", "0.1K", "< 100")],
    ],
)
def test_a_file_allows_for_folded_batch_norm_and_refutes_only_too_few(new_check, model, figure, outcome):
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


def test_the_card_must_print_the_checksum(new_check, model, tmp_path):
    digest = hashlib.sha256(model.read_bytes()).hexdigest()
    wrong = digest[:-1] + ("0" if digest[-1] != "0" else "1")
    for printed, holds in ((digest, True), (f"{digest[:12].upper()}…", True), (digest[:4], False), (wrong, False)):
        (tmp_path / "README.md").write_text(f"SHA-256: `{printed}`", "utf-8")
        cards.check_checksum(check := new_check("1"), model, tmp_path / "README.md")
        assert (judge(check.result).outcome == "holds") is holds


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
