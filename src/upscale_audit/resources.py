"""Finds the claim tests, `sql/` and `fixtures/`, in a wheel or in a checkout."""

from pathlib import Path


def resource(name: str = "") -> Path:
    package = Path(__file__).resolve().parent
    packed = package / "_suite"
    return (packed if packed.is_dir() else package.parents[1]) / name
