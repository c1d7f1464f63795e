import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from upscale_audit.imaging.images.read import read_grey
from upscale_audit.resources import resource


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No unit test, and no command that it starts, sees the user's data or cache."""
    monkeypatch.setenv("UPSCALE_AUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # PyTorch's threads spin when the tests already fill the cores.
    for name in [name for name in os.environ if name.startswith(("UPSCALE_AUDIT_DATA", "PYTEST_XDIST"))]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def photo():
    return read_grey(resource("fixtures/images/photographs/camera.png")).pixels


@pytest.fixture
def save():
    def save(pixels, path, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, **options)
        return path

    return save


@pytest.fixture
def folders(tmp_path, photo, save):
    """Four real 128×96 originals in gt/, and their blurred twins in notta/."""
    for number in range(4):
        original = photo[number * 96 :][:96, 100:228]
        small = Image.fromarray(original).resize((64, 48), Image.Resampling.BICUBIC)
        save(original, tmp_path / "gt" / f"{number}.png")
        save(np.asarray(small.resize((128, 96), Image.Resampling.BICUBIC)), tmp_path / "notta" / f"{number}.png")
    return tmp_path / "gt", tmp_path / "notta"


@pytest.fixture
def run(tmp_path):
    """Runs the real command in the test's folder, and checks its exit status."""

    def run(*arguments, status=0, module="upscale_audit", **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **{"cwd": tmp_path} | options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout[-4000:] + done.stderr
        return done

    return run
