"""Which of a card's figures get a test from `init --model`."""

import ntpath
import os
import re
import runpy

import pytest

from upscale_audit.cards.drafting import draft_card
from upscale_audit.claims.rules.ledger import load_ledger

DIGEST = "0123456789abcdef" * 4


@pytest.fixture
def drafted(tmp_path, model):
    def drafted(card):
        """Returns the figures of each tested claim, other than parity."""
        (tmp_path / "README.md").write_text(card, "utf-8")
        project = draft_card(tmp_path / "README.md", model, tmp_path / "audit")
        tests = runpy.run_path(tmp_path / "audit/check_card.py")
        tested = {test.pytestmark[0].args[0] for name, test in tests.items() if name.startswith("test_")}
        assert tests["MODEL"].samefile(model) and tested <= set(load_ledger(tmp_path / "audit/claims").claims)
        found = {one.id.removeprefix("card."): list(one.printed.values()) for one in project.claims if one.id in tested}
        assert found.pop("parity") == []
        return found

    return drafted


@pytest.mark.parametrize(
    ("card", "figures"),
    [
        ("It has 46,899 trainable parameters, in 187 KB.", {"parameters": ["46,899"], "size": ["187 KB"]}),
        ("An 11M-parameter model. It needs 2 GB of memory, and has 3 parameters to set.", {"parameters": ["11M"]}),
        ("# Small\n\nSmall is a tiny image classifier with 483 parameters.", {"parameters": ["483"]}),
        ("# Small\n\nSmall is a 7B parameter language model for chat.", {"parameters": ["7B"]}),
        ("# Small\n\nIt has 11.7M parameters.\n\n## Details\n\n- Parameters: 11,689,512", {"parameters": ["11.7M"]}),
        ("It has 40,000 parameters. The download takes 0.16 MB.", {"parameters": ["40,000"], "size": ["0.16 MB"]}),
        (
            "| Fact | Value |\n|-|-|\n| Params (M) | 11.7 |\n| Size (MB) | 45 |",
            {"parameters": ["11.7"], "size": ["45"]},
        ),
        ("# Small\n\n| Model | Params |\n|-|-|\n| Big | 25M |\n| Small | 11M |", {"parameters": ["11M"]}),
        (
            "The file is under 2 MB.\n\nIts accuracy on CIFAR-10 is 91.2 ± 0.3.",
            {"size": ["< 2 MB"], "accuracy": ["91.2 ± 0.3"]},
        ),
        ("Top-1 accuracy is 71.5%, and top-5 accuracy is 90.1%.", {"accuracy": ["71.5%"]}),
        ("It reaches 97.5% test accuracy on 1,000 images, with a loss of 0.12.", {"accuracy": ["97.5%"]}),
        (
            "It achieves the following results on the evaluation set:\n- Loss: 0.2\n- Accuracy: 0.93",
            {"accuracy": ["0.93"]},
        ),
        (
            "| Class | Recall | N |\n|-|-|-|\n| sea lion | 0.91 | 50 |\n| 猫 | 0.93 | 50 |\n| Macro avg | 0.92 |",
            {"accuracy-by-class": ["0.91", "0.93"]},
        ),
        (f"SHA-256: {DIGEST}", {"checksum": []}),
        (f"SHA-256: {DIGEST}\n\nAn earlier SHA-256: {DIGEST[::-1]}", {"checksum": []}),
        (f"```\n{DIGEST}  model.onnx\n```", {"checksum": []}),
        (
            "# Small\n\nSmall is distilled from the 124 million parameter version of Big. Small, which has 4,096 "
            "parameters, is faster.\n\nThis model reaches an accuracy of 91.3 on the dev set (for comparison, Big "
            "reaches an accuracy of 92.7).\n\n## Environmental Impact\n\n- **Hardware Type:** 8 16GB V100",
            {"parameters": ["4,096"], "accuracy": ["91.3"]},
        ),
    ],
)
def test_the_models_own_figures_get_a_test(drafted, card, figures):
    assert drafted(card) == figures


@pytest.mark.parametrize(
    "text",
    [
        "| Model | Params | Accuracy |\n|-|-|-|\n| A | 11M | 0.91 |\n| B | 25M | 0.93 |",
        "| Model | Params |\n|-|-|\n| Big | 25M |",
        "| Model | Bits | Size |\n|-|-|-|\n| Small | 8 | 12 MB |\n| Small | 32 | 45 MB |",
        "| Epoch | Accuracy |\n|-|-|\n| 1 | 0.81 |\n| 2 | 0.93 |",
        "ONNX and PyTorch differ by less than 1e-5.",  # That is absolute, and parity's gap is relative.
        "Small comes in three sizes: 135M, 360M, and 1.7B parameters.",
        "Parameters: 60M / 220M",
        "Small 2 has 5M parameters.",
        "Small-XL has 5M parameters.",
        "Model A has 5M parameters.",
        "It uses a ResNet backbone with 23M parameters.",
        "It has 5M parameters in its encoder.",
        "It has 5M fewer parameters.",
        "It has 5M more parameters.",
        "It has 2M trainable parameters, out of 125M parameters in total.",
        "It is a distillation of Big with 124M parameters.",
        "With 124M parameters, Big is too slow.",
        "The 124M parameter teacher was frozen.",
        "Big is the teacher. It has 124M parameters.",
        "It was distilled from Big. That model has 124M parameters.",
        "It has 5M parameters. It has 9M parameters.",
        "## Teacher\n\nIt has 124M parameters.",
        "## Large variant\n\nThis model has 124M parameters.",
        "## Training data\n\n### Details\n\n- Size: 40 GB",
        "The corpus:\n\n- Size: 40 GB",
        "Size: 12 MB (int8)",
        "It takes 2 GB on a GPU.",
        "It takes up to 2 GB.",
        "It uses 2 GB.",
        "Accuracy is 2.5% over the baseline.",
        "Accuracy is up 2.5%.",
        "Big reaches an accuracy of 92.7.",
        "It was tested for accuracy on Common Voice 8.0.",
        "Accuracy on Common Voice 8.0",
        f"SHA-256 of model.safetensors: {DIGEST}",
        f"## Test data\n\nSHA-256: {DIGEST}",
    ],
)
def test_a_figure_that_may_belong_to_something_else_gets_no_test(drafted, text):
    assert drafted(f"# Small\n\n{text}") == {}


def test_such_a_figure_is_a_draft(drafted, tmp_path):
    drafted(f"It uses a ResNet backbone with 23M parameters.\n\nSHA-256 of net.pt: {DIGEST}")
    claims = load_ledger(tmp_path / "audit/claims").claims.values()
    drafts = [claim.statement for claim in claims if claim.draft]
    assert drafts == [
        "Its file has the SHA-256 that the card prints.",
        "It uses a ResNet backbone with 23M parameters.",
    ]


def result(metrics, dataset="Beans"):
    return f"{{task: {{type: classification}}, dataset: {{type: d, name: {dataset}}}, metrics: [{metrics}]}}"


def indexed(*results, extra="", body="A model."):
    return f"---\n{extra}model-index:\n- name: net\n  results: [{', '.join(results)}]\n---\n# Net\n\n{body}\n"


ACCURACY = "{type: accuracy, value: 0.97}"
THRESHOLD = "{type: cosine_accuracy_threshold, name: Cosine Accuracy Threshold, value: 0.7341}"


@pytest.mark.parametrize(
    ("card", "figures"),
    [
        (indexed(result(ACCURACY)), ["0.97"]),
        (indexed(result("{type: accuracy, name: Test score, value: 0.97}")), ["0.97"]),
        (indexed(result("{type: accuracy, value: 95}")), ["95"]),
        (indexed(result(ACCURACY, "Common Voice 8.0")), ["0.97"]),
        (indexed(result(f"{{type: cosine_accuracy, name: Cosine Accuracy, value: 0.88}}, {THRESHOLD}")), ["0.88"]),
        (indexed(result(ACCURACY), extra="co2_eq_emissions:\n  hardware_used: 1 x T4 16 GB\n"), ["0.97"]),
        (indexed(result("{type: wer, name: Accuracy of words, value: 7.5}")), []),
        (indexed(result("{type: accuracy, name: Top 5 Accuracy, value: 0.99}")), []),
        (indexed(result("{type: balanced_accuracy, name: Score, value: 0.9}")), []),
        (indexed(result("{type: accuracy, value: unknown}", "Common Voice 8.0")), []),
        (
            indexed(result(ACCURACY)).replace("\n---", f"\n- name: big\n  results: [{result(THRESHOLD)}]\n---"),
            ["0.97"],
        ),
        (indexed(result(THRESHOLD)).replace("\n---", f"\n- name: big\n  results: [{result(ACCURACY)}]\n---"), []),
    ],
)
def test_a_model_index_is_read_by_its_fields(drafted, card, figures):
    assert [figure for tested in drafted(card).values() for figure in tested] == figures


def test_each_test_set_gets_its_own_record(drafted, tmp_path):
    drafted(indexed(result(ACCURACY), result(ACCURACY, "Peas"), body="Its accuracy is 97%."))
    code = (tmp_path / "audit/check_card.py").read_text("utf-8")
    assert re.findall(r"check, (accuracy\w*)\(check", code) == ["accuracy", "accuracy", "accuracy_2"]
    assert re.findall(r'on (\w+): accuracy\."\)\n.*recorded\("([\w-]+)', code) == [
        ("Beans", "answers"),
        ("Peas", "answers-2"),
    ]


def test_a_model_on_another_windows_drive_is_named_by_its_full_path(drafted, tmp_path, model, monkeypatch):
    relpath = os.path.relpath

    def windows_relpath(path, start=None):
        return ntpath.relpath("D:/model.onnx", "C:/audit") if str(path).endswith(".onnx") else relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", windows_relpath)
    assert drafted("It has 224 parameters.") == {"parameters": ["224"]}
    assert model.as_posix() in (tmp_path / "audit/check_card.py").read_text("utf-8")
