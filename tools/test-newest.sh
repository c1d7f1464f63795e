#!/bin/sh
# Runs the tests on the newest Python, with whatever pip takes today. PyTorch is left out: PyPI's build is several GB.
set -eu
env=$PWD/.venv-newest
command -v micromamba > /dev/null || { echo "This needs micromamba: see https://mamba.readthedocs.io" >&2; exit 2; }
rm -rf "$env"
create() { micromamba create --quiet --yes --prefix "$env" --channel conda-forge "$1" pip; }
create python
# ONNX Runtime follows each new Python by some months, and nothing installs without it.
if ! "$env/bin/python" -m pip install --quiet onnxruntime 2> /dev/null; then
    version=$("$env/bin/python" -c "import sysconfig; print(sysconfig.get_python_version())")
    echo "ONNX Runtime has no build for Python $version yet, so this takes the Python before it." >&2
    rm -rf "$env"
    create "python<$version"
fi
"$env/bin/python" -m pip install --quiet --editable ".[all,dev]"
"$env/bin/python" --version
"$env/bin/python" -m pytest tests -n auto -q "$@"
