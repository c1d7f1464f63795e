"""`init`, in a user's project, and docs/any-model-card.md with its real commands."""

import hashlib
import re
import runpy
import shlex
import shutil

import pytest

from upscale_audit import InputError
from upscale_audit.cards.drafting import draft_card
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.papers.audit.coverage.cover import cover
from upscale_audit.papers.reading.read import read_paper
from upscale_audit.resources import resource

EXAMPLE = resource("examples/model-card")
GUIDE = resource("docs/any-model-card.md").read_text("utf-8")


@pytest.fixture
def pytest_run(run, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for speed
    return lambda *options, status=0: " ".join(run(*options, module="pytest", status=status).stdout.split())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    write(path, path.read_text("utf-8").replace(old, new))


def coverage(folder):
    publication = load_ledger(folder / "claims").publications["card.parity"]
    return [cover(publication, read_paper(folder / "claims" / publication.source.file), "")]


def test_a_wrong_model_or_a_file_in_the_way_leaves_nothing_written(tmp_path, model):
    card = write(tmp_path / "README.md", "It has 224 parameters.")
    write(tmp_path / "audit/check_card.py", "mine")
    for file, message in ((card, "is not an ONNX model"), (model, "already exists")):
        with pytest.raises(InputError, match=message):
            draft_card(card, file, tmp_path / "audit")
    assert [path.name for path in (tmp_path / "audit").iterdir()] == ["check_card.py"]


def test_the_projects_own_run_is_left_alone_and_an_owners_wrong_figure_is_red(run, pytest_run, tmp_path, model):
    write(tmp_path / "pyproject.toml", "[tool.pytest.ini_options]\n")
    write(tmp_path / "tests/conftest.py", "ANSWER = 1\n")
    write(tmp_path / "tests/test_a.py", "from conftest import ANSWER\ndef test_a(): assert ANSWER\n")
    card = write(tmp_path / "README.md", "It has 224 parameters. Its accuracy is 90%.")
    run("init", card, "--model", model, "-o", "audit")
    assert "1 passed in" in pytest_run()
    assert "3 claims: 1 reproduced, 2 untested" in pytest_run("audit", status=1)

    edit(card, "224", "300")
    tests = tmp_path / "audit/check_card.py"
    edit(tests, '"card.accuracy", "original"', '"card.accuracy", "independent"')
    edit(tests, "accuracy(check))", "cards.accuracy([0] * 100, [0, 1] * 50))")
    edit(tests, 'check.unwritten("Give', 'pytest.skip("Give')
    edit(tmp_path / "audit/claims/card.toml", '{ accuracy = "90%" }', '{ accuracy = "90%" }\nmargins.accuracy = "2"')
    output = pytest_run("audit", "--ledger-update", "--baseline=baseline.json", "--baseline-update", status=1)
    assert "card.parameters/parameters was 224, is 300" in output and not (tmp_path / "baseline.json").exists()
    for failure in ("card.parameters: inconclusive", "card.accuracy: differs", "card.parity: a check was skipped"):
        assert f"claims_own: {failure}" in output


def test_the_guide_gates_a_card_and_follows_a_retraining(run, pytest_run, tmp_path):
    torch = pytest.importorskip("torch")
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("audit", ".*"))
    run(*shlex.split(re.search(r"^upscale-audit (init .*)", GUIDE, re.MULTILINE)[1]))
    for name in ("pytest.ini", "claims/card.toml"):
        assert (tmp_path / "audit" / name).read_text("utf-8") == (EXAMPLE / "audit" / name).read_text("utf-8")
    tests = (EXAMPLE / "audit/check_card.py").read_text("utf-8")
    written = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)[0]
    assert set(written.splitlines()) <= set(tests.splitlines())
    assert "import onnxruntime" not in GUIDE + tests  # Sorted above upscale_audit, it would start its telemetry.

    shutil.copytree(EXAMPLE / "audit", tmp_path / "audit", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    job = re.search(r"run: pytest (.*) --claims-markdown", (EXAMPLE / ".github/workflows/card.yml").read_text())[1]
    assert "6 claims: 6 reproduced" in pytest_run(*job.split())

    stripes = runpy.run_path(tmp_path / "stripes.py")
    old_export = (tmp_path / "model.onnx").read_bytes()
    with pytest.deprecated_call():
        stripes["train"](steps=12)
    new_export = (tmp_path / "model.onnx").read_bytes()
    (tmp_path / "model.onnx").write_bytes(old_export)
    assert "1 refuted, 5 reproduced" in pytest_run("audit", status=1)

    (tmp_path / "model.onnx").write_bytes(new_export)
    pictures, labels = zip(*map(stripes["picture"], stripes["TEST_SET"]), strict=True)
    right = (stripes["load"]().eval()(torch.cat(pictures)).argmax(1) == torch.tensor(labels)).double()
    card = (tmp_path / "README.md").read_text("utf-8").replace("value: 0.99", f"value: {right.mean():.3f}")
    card = card.replace(hashlib.sha256(old_export).hexdigest(), hashlib.sha256(new_export).hexdigest())
    for number, name in enumerate(stripes["CLASSES"]):
        card = re.sub(rf"{name} \| \d+%", f"{name} | {right[number::3].mean():.0%}", card)
    write(tmp_path / "README.md", card)
    output = pytest_run(*shlex.split(re.findall(r"^pytest (.*--ledger-update.*)", GUIDE, re.MULTILINE)[-1]))
    assert "6 claims: 6 reproduced" in output and "was stale, and was started afresh" in output
    assert "6 claims: 6 reproduced" in pytest_run(*job.split())
