#!/bin/sh
# Tests the spandrel path in an environment of its own, since PyPI's torchvision does not import beside torch+cpu.
set -eu
env=$PWD/.venv-spandrel
command -v micromamba > /dev/null || { echo "This needs micromamba: see https://mamba.readthedocs.io" >&2; exit 2; }
[ -d "$env" ] || micromamba create --quiet --yes --prefix "$env" --channel conda-forge python=3.11 pip pytorch-cpu torchvision
"$env/bin/python" -m pip install --quiet --editable ".[spandrel]"
"$env/bin/python" -c "import spandrel"  # so that the test cannot skip
"$env/bin/python" -m pytest -m slow tests/unit/imaging/upscalers/test_spandrel.py
