"""`download card` against a loopback hub, and what the suite reads from the file."""

import json
import os

import numpy as np
import onnx
import pytest

from tests.support.model_card.model import SHIPPED, convolution_widths, load_authors_model, load_model
from tests.support.model_card.photos import bundled_crops
from tests.support.plugin import DOWNLOADED_MODEL
from tests.unit.imaging.upscalers.hub_stand_ins import COMMIT, NAME, REPOSITORY, save_stand_in, serve_hub
from upscale_audit.base.files import sha256
from upscale_audit.cards import count_parameters
from upscale_audit.resources import resource

DOWNLOAD = "download", "card", "--data", "data"
FILE_CLAIMS = "card.parameter-count", "card.file-size", "card.split-by-image"
SAME_ANSWERS = [
    {},
    {"batch": 1},
    {"batch": 16},
    {"softmax": True},
    {"external": True},
    {"head": "conv"},
    {"head": "traced"},
    {"gate": True},
]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serve_hub(tmp_path / "hub", monkeypatch) as server:
        yield server


def downloaded(tmp_path):
    return sorted(path.name for path in (tmp_path / "data").rglob("*") if path.is_file())


def verify(run, tmp_path, *options, status=0):
    """The verdict on each claim about the file, with its check of the original."""
    run("verify", *FILE_CLAIMS, "--data=data", "--claims-json=audit.json", *options, status=status)
    claims = json.loads((tmp_path / "audit.json").read_bytes())["claims"]
    return {
        claim["id"]: (claim["verdict"], json.dumps([one for one in claim["checks"] if one["evidence"] == "original"]))
        for claim in claims
    }


def softmax(logits):
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


@pytest.mark.parametrize("layout", SAME_ANSWERS, ids=str)
def test_every_layout_gives_the_rebuilds_answers(tmp_path, layout):
    model, inputs = load_authors_model(save_stand_in(tmp_path / NAME, **layout)), bundled_crops(37)
    assert softmax(model.logits(inputs)) == pytest.approx(softmax(load_model(SHIPPED).logits(inputs)), abs=1e-3)
    assert model.probabilities == ("softmax" in layout) and model.commit is None


@pytest.mark.parametrize("layout", [*SAME_ANSWERS, {"pool": True}], ids=str)
def test_every_layout_has_the_cards_widths_and_parameters(tmp_path, layout):
    path = save_stand_in(tmp_path / NAME, **layout)
    assert convolution_widths(path) == convolution_widths(SHIPPED) == [16, 32, 48, 64]
    assert 46_899 in count_parameters(path).readings


def test_the_download_is_noted_and_verify_uses_it(run, hub, tmp_path):
    served = save_stand_in(hub.folder / NAME, pool=True, batch=1, softmax=True, external=True)
    said = run(*DOWNLOAD).stdout
    assert f"{REPOSITORY} at commit {COMMIT}" in said and sha256(served) in said
    assert downloaded(tmp_path) == [NAME, f"{NAME}.data", "upscale_factor.source.json"]

    hub.requests.clear()
    assert run(*DOWNLOAD).stdout == said and hub.requests == []
    claims = verify(run, tmp_path)
    assert claims["card.parameter-count"][0] == "reproduced"
    verdict, layers = claims["card.split-by-image"]
    assert verdict == "inconclusive" and "printed 48, found 48" in layers and "gives probabilities" in layers


def test_plain_pytest_uses_it_too(run, hub, tmp_path):
    model = onnx.load(SHIPPED)  # It strides, and its BatchNorm is folded.
    model.doc_string = ""
    onnx.save(model, hub.folder / NAME)
    run("download", "card")
    options = "--claim=card.parameter-count", "--claim=card.file-size", "-p", "no:cacheprovider"
    assert "2 claims: 2 reproduced" in run("tests/model_card", *options, module="pytest", cwd=resource()).stdout


def test_a_narrower_network_is_refuted_and_the_option_wins_over_the_download(run, hub, tmp_path):
    save_stand_in(hub.folder / NAME)
    run(*DOWNLOAD)
    claims = verify(run, tmp_path, "--card-onnx", save_stand_in(tmp_path / "narrow.onnx", cut=8), status=1)
    verdict, layers = claims["card.split-by-image"]
    assert verdict == "refuted" and "printed 64, found 56" in layers and COMMIT[:7] not in layers


@pytest.mark.parametrize("name", [NAME, f"{NAME}.data"])
def test_a_changed_file_loses_its_commit_and_is_not_replaced(run, hub, tmp_path, name):
    save_stand_in(hub.folder / NAME, external=True)
    run(*DOWNLOAD)
    before = load_authors_model(path := tmp_path / "data" / DOWNLOADED_MODEL)
    checksum = before.checksum
    assert before.provenance == "the authors' model at commit abc1234"

    changed = path.with_name(name).read_bytes() + onnx.ModelProto(doc_string="mine").SerializeToString()
    path.with_name(name).write_bytes(changed)
    after = load_authors_model(path)
    assert after.commit is None and after.checksum != checksum
    assert "already holds something else" in run(*DOWNLOAD, status=2).stderr
    assert path.with_name(name).read_bytes() == changed


def test_another_name_lists_the_onnx_files(run, hub, tmp_path):
    (hub.folder / "README.md").write_text("A card")
    assert "no ONNX file at all" in run(*DOWNLOAD, status=2).stderr
    for name in ("factor.onnx", "binary.onnx"):
        save_stand_in(hub.folder / name)
    error = run(*DOWNLOAD, status=2).stderr
    assert "factor.onnx" in error and "binary.onnx" in error and "README" not in error and downloaded(tmp_path) == []


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda hub: setattr(hub, "refusal", 401), "refused it (401)"),
        (lambda hub: setattr(hub, "refusal", 403), "refused it (403)"),
        (lambda hub: setattr(hub, "damaged", NAME), "listed checksum"),
        (lambda hub: setattr(hub, "damaged", f"{NAME}.data"), "listed checksum"),
        (lambda hub: (hub.folder / f"{NAME}.data").unlink(), "which is not in the repository"),
        (lambda hub: (hub.folder / NAME).write_text("<html>Sign in</html>"), "is not an ONNX model"),
        (lambda hub: (hub.shutdown(), hub.server_close()), "Are you offline?"),
    ],
)
def test_a_failed_download_is_explained_and_leaves_nothing(run, hub, tmp_path, mishap, message):
    save_stand_in(hub.folder / NAME, external=True)
    mishap(hub)
    assert message in run(*DOWNLOAD, status=2).stderr and downloaded(tmp_path) == []


def test_no_telemetry_or_token_is_sent_and_the_home_stays_empty(run, hub, tmp_path):
    save_stand_in(hub.folder / NAME)
    (home := tmp_path / "home").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "HF_ENDPOINT", "NO_PROXY")}
    run(*DOWNLOAD, env=environment | {"HOME": str(home), "HF_TOKEN": "hf_made_up", "AI_AGENT": "editor"})
    assert all(REPOSITORY in route for route, _ in hub.requests) and list(home.iterdir()) == []
    assert not any(word in str(hub.requests) for word in ("hf_made_up", "torch/", "agent/"))
