"""Finds the claim tests, `sql/` and `fixtures/`, which the wheel carries and a checkout has at its top."""

from importlib.resources import files
from pathlib import Path


def resource(name: str = "") -> Path:
    package = Path(str(files("upscale_audit"))).resolve()
    packed = package / "_suite"
    return (packed if packed.is_dir() else package.parents[1]) / name
