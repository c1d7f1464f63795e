#!/bin/sh
# Runs the tests on exactly the lower bounds in pyproject.toml, without PyTorch.
set -eu
venv=.venv-lowest
"${PYTHON:-python3}" -m venv $venv
$venv/bin/python - > $venv/lowest.txt <<'END'
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
extras = project["optional-dependencies"]
tools = [line for line in extras["dev"] if line.startswith(("pytest", "sci", "build"))]
optional = [line for name in ("hub", "images", "video", "heic") for line in extras[name] if ">=" in line]
print("\n".join(project["dependencies"] + optional + tools).replace(">=", "=="))
END
$venv/bin/pip install --quiet --requirement $venv/lowest.txt --editable .
$venv/bin/pytest tests -n auto -q "$@"
