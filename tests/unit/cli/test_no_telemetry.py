"""No way into the package leaves anything in the user's home, where ONNX Runtime keeps its device id and its events."""

import os
import shutil
import subprocess
import sys

import pytest

from upscale_audit.resources import resource

PICTURE = resource("fixtures/images/phone/clip.png")
NO_NETWORK = ["unshare", "--map-root-user", "--net"]
OWN_TEST = "def test_mine():\n    import onnxruntime\n"
WAYS_IN = {
    "verify": ["-m", "upscale_audit", "verify", "card.always-answers-a-factor", "masking.confusion.swinir"],
    "detect": ["-m", "upscale_audit", "detect", PICTURE],
    "build": ["-m", "upscale_audit", "build", "gt", "notta", "-o", "blocks.duckdb"],
    "python": ["-c", "import sys, upscale_audit; upscale_audit.detect(sys.argv[1])", PICTURE],
    "plugin": ["-m", "pytest", "paper"],
}


@pytest.fixture(scope="module")
def no_network():
    """A prefix that runs a command with no network, or nothing where the system does not allow that."""
    allowed = shutil.which("unshare") and subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode == 0
    return NO_NETWORK if allowed else []


def left_in_an_empty_home(command, folder):
    (home := folder / "home").mkdir()
    # The test run has switched the telemetry off for itself, so its variables are not passed on.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    subprocess.run(command, cwd=folder, env=environment | {"HOME": str(home)}, check=True)
    return list(home.rglob("*"))


@pytest.mark.parametrize("way", WAYS_IN)
def test_the_home_stays_empty(way, no_network, tmp_path, folders):
    paper = shutil.copytree(resource("examples/coin-paper"), tmp_path / "paper")
    (paper / "tests/test_mine.py").write_text(OWN_TEST)
    assert left_in_an_empty_home([*no_network, sys.executable, *WAYS_IN[way]], tmp_path) == []


def test_the_runtime_alone_would_leave_its_device_id(no_network, tmp_path):
    pytest.importorskip("onnxruntime", minversion="1.32")
    if not no_network:
        pytest.skip("It would report to its maker, since the network cannot be cut off here.")
    left = left_in_an_empty_home([*no_network, sys.executable, "-c", "import onnxruntime"], tmp_path)
    assert "deviceid" in [path.name for path in left]
