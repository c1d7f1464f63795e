"""Plants one fault at a time in a copy of the project, and fails if the suite misses any."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from tools.faults import FINDER_RULE, all_faults
from upscale_audit.base.parallel import stream
from upscale_audit.resources import resource

PARTS = ("src", "sql", "fixtures", "tests", "conftest.py", "pytest.ini")
OUT_OF_REACH = Path(__file__).with_name("out_of_reach.toml")


def run(arguments, plant=None):
    """The exit status of a Python module in a fresh copy."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for part in PARTS:
            (shutil.copytree if resource(part).is_dir() else shutil.copy)(resource(part), root / part)
        if plant:
            plant(root)
        for stale in list(root.glob("src/**/__pycache__")):
            shutil.rmtree(stale)
        environment = os.environ | {"PYTHONPATH": str(root / "src")}
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.run(command, cwd=root, env=environment, capture_output=True).returncode


def verdicts(claims, data, plant=None):
    with tempfile.TemporaryDirectory() as name:
        answer = Path(name, "out.json")
        status = run(["upscale_audit", "verify", *claims, "--data", data, "--claims-json", answer], plant)
        if status not in (0, 1) or (status and not plant):
            sys.exit(f"verify {' '.join(claims)} exited with {status}, so nothing can be concluded")
        return json.loads(answer.read_text())


def pytest(tests, plant=None):
    return run(["pytest", "-x", "-q", "-p", "no:hypothesispytest", *tests], plant)


def caught_rules(faults):
    """Disable each of the finders' rules among the faults, and return whether a test caught it, by name."""
    names = [fault.name for fault in faults if fault.kind == FINDER_RULE]
    if not names:
        return {}
    command = [sys.executable, "-m", "tools.finder_rules", *names]
    done = subprocess.run(command, cwd=resource(), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def outcome(fault, clean, rules, empty, data):
    """`clean` holds the verdicts without a fault. A baseline takes no part: it catches any edit."""
    if fault.kind == FINDER_RULE:
        return "caught" if rules[fault.name] else "SURVIVED"
    if fault.tests:
        return "caught" if pytest(fault.tests, fault.plant) == 1 else "SURVIVED"
    if not fault.claims:
        return "SURVIVED"
    arguments = [*fault.claims, "--spot-check=all"] if fault.spot_check else fault.claims
    if fault.spot_check:
        verdicts(arguments, data)  # It must pass without the fault, as it would not with no unit at hand.
    after = verdicts(arguments, data if fault.spot_check else empty, fault.plant)["claims"]
    return "caught" if any(claim["verdict"] != clean[claim["id"]] for claim in after) else "SURVIVED"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="Without it, false rows in the records are left out.")
    parser.add_argument("--sample", type=int, help="Plant only this many, drawn with a fixed seed from every kind.")
    parser.add_argument("--only", default="", help="Plant only the faults whose kind or name matches this pattern.")
    options = parser.parse_args()
    listed = tomllib.loads(OUT_OF_REACH.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as empty:
        audit, data = verdicts([], empty), options.data and options.data.resolve()
        clean = {claim["id"]: claim["verdict"] for claim in audit["claims"]}
        faults = [fault for fault in all_faults(audit) if re.search(options.only, f"{fault.kind} {fault.name}")]
        faults = [fault for fault in faults if data or not fault.spot_check]
        if options.sample:
            random.Random(0).shuffle(faults)
            rank = {fault: [one.kind for one in faults[:at]].count(fault.kind) for at, fault in enumerate(faults)}
            faults = sorted((fault for fault in faults if fault.name not in listed), key=rank.get)[: options.sample]
        for tests in {fault.tests for fault in faults} - {()}:
            if pytest(tests):
                sys.exit(f"{tests[0]} fails without a fault")
        counts, rules = Counter(), caught_rules(faults)
        outcomes = stream(lambda fault: outcome(fault, clean, rules, empty, data), faults)
        for fault, found in zip(faults, outcomes, strict=True):
            if fault.name in listed:
                found = "out of reach" if found == "SURVIVED" else "WRONGLY LISTED"
            counts[found, fault.kind] += 1
            print(f"{found:<15}{fault.kind:<16}{fault.name}", flush=True)
    print(*(f"{count:>4} {found}: {kind}" for (found, kind), count in sorted(counts.items())), sep="\n")
    sys.exit(not faults or any(found.isupper() for found, _ in counts))


if __name__ == "__main__":
    main()
