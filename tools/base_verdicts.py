"""Checks that the base install gives every verdict in the baseline, except parity with PyTorch.

python -m tools.base_verdicts CLAIMS_JSON BASELINE
"""

import json
import sys
from pathlib import Path


def verdicts(path):
    return {claim["id"]: claim["verdict"] for claim in json.loads(Path(path).read_bytes())["claims"]}


def differences(audit, baseline):
    found = verdicts(audit)
    expected = verdicts(baseline) | {"card.onnx-parity": "untested"}
    changed = [name for name in expected | found if found.get(name) != expected.get(name)]
    return [f"{name}: expected {expected.get(name)}, got {found.get(name)}" for name in changed]


if __name__ == "__main__":
    sys.exit("\n".join(differences(*sys.argv[1:])) or 0)
