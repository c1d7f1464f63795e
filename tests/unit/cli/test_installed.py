"""The product as a user meets it: the commands, the wheel, the example and the workflow."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import pytest

from tools.base_verdicts import differences
from upscale_audit.resources import resource

BASELINE = resource(".ci/baseline.json")
WORKFLOWS = sorted(resource("examples").rglob("*.yml"))
THEOREM = "luminance.one-iff-equal-means"


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_one_theorem_shows_its_proof_and_never_loads_pytorch(run):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run("--claim", THEOREM, "-s", "-p", "no:cacheprovider", module="pytest", cwd=resource(), env=environment)
    assert all(text in done.stdout for text in ("same mean", "Z3 proved", "tried 200 examples", "1 claim: 1 proved"))
    assert " z3\n" in done.stderr and " torch\n" not in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["detect", resource("fixtures/images/phone/clip.png")]])
def test_help_and_detect_never_load_pytorch(run, arguments):
    imports = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " typer\n" in imports and " torch\n" not in imports


def test_verify_ignores_the_folder_that_it_runs_in_and_writes_nothing_there(run, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (tmp_path / "conftest.py").write_text("raise SystemExit(7)")
    before = files(tmp_path)
    assert "1 proved" in run("verify", THEOREM, env=os.environ | {"PYTEST_ADDOPTS": "-k nothing"}).stdout
    assert files(tmp_path) == before


def test_each_verdict_has_its_own_line_in_a_windows_code_page(run):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run("verify", "luminance.rho-ignores-*", "luminance.equal-moments-*", env=environment, encoding="cp1252")
    rows = [line for line in done.stdout.splitlines() if line.startswith("proved ")]
    assert len(rows) >= 2 and not any("\\n" in row for row in rows)


def test_claims_lists_explains_and_suggests(run):
    assert "card.voting-helps" in run("claims").stdout
    assert "parameters = 46,899" in run("claims", "card.parameter-count").stdout
    for command in ("claims", "verify"):
        assert "Did you mean card.file-size" in run(command, "card.filesize", status=2).stderr


def test_the_plugin_is_opt_in():
    assert {point.group for point in distribution("upscale-audit").entry_points} == {"console_scripts"}


def test_the_worked_example(run, tmp_path):
    copy = shutil.copytree(resource("examples/coin-paper"), tmp_path / "copy")
    text = run("--claims-html=audit.html", module="pytest", cwd=copy).stdout
    assert "4 claims: 1 refuted, 1 proved, 1 replicated, 1 consistent" in text
    assert "43.1% were tails" in (copy / "audit.html").read_text()


@pytest.mark.slow
def test_the_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("Needs actionlint.")
    assert subprocess.run(["actionlint", *WORKFLOWS]).returncode == 0


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.name)
def test_the_workflows_need_nothing_that_a_fork_lacks(workflow):
    assert not re.search(r"\b(vars|secrets)\.", workflow.read_text())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_outside_the_checkout(run, tmp_path, source):
    target = f"git+{resource().as_uri()}"
    if source == "wheel":
        run(resource(), "--outdir", "dist", module="build")
        (target,) = tmp_path.glob("dist/*.whl")
        assert target.stat().st_size <= 15e6
        assert not [name for name in zipfile.ZipFile(target).namelist() if "/unit/" in name or name.endswith(".pyc")]
    subprocess.run([sys.executable, "-m", "venv", venv := tmp_path / "venv"], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-compile", target], check=True)
    assert sum(path.lstat().st_size for path in venv.rglob("*") if path.suffix != ".pyc") <= 420e6

    (work := tmp_path / "work").mkdir()
    (work / "paper.md").write_text("It got 30 of 40 (85%) right.")
    before, command = files(venv), venv / "bin/upscale-audit"

    def installed(*arguments):
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run([command, *arguments], cwd=work, env=environment, capture_output=True, text=True)

    assert installed("verify", "--claims-json", "out.json").returncode == 0
    assert sorted(path.name for path in work.iterdir()) == ["out.json", "paper.md"]
    assert "75" in installed("check", "paper.md").stdout
    assert installed("init", "paper.md", "-o", "audit").returncode == 0
    assert 'pip install ".[images]"' in installed("detect", resource("fixtures/images/phone")).stderr
    assert files(venv) == before

    assert differences(work / "out.json", BASELINE) == []
