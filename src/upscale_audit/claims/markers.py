"""Reads the `claim` marker, and lists every check that the suite has."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from upscale_audit.claims.ledger import Ledger
from upscale_audit.claims.results import CheckResult
from upscale_audit.claims.verdicts import EARNS, EVIDENCE, WEAKEST_FIRST, Evidence, Outcome
from upscale_audit.errors import InputError

USAGE = 'claim(id, evidence, expect=None), such as claim("paper.sum", "figures", expect="holds")'


@dataclass(frozen=True)
class Marker:
    id: str
    evidence: Evidence
    expect: Outcome | None = None


def read_marker(item: pytest.Item, ledger: Ledger) -> Marker | None:
    marks = list(item.iter_markers("claim"))
    if not marks:
        return None
    try:
        (marker,) = (Marker(*mark.args, **mark.kwargs) for mark in marks)
    except (TypeError, ValueError):
        raise InputError(f"{item.nodeid}: takes one marker, {USAGE}") from None
    if marker.id not in ledger.claims:
        raise InputError(f"{item.nodeid}: the ledger has no claim {marker.id!r}.{ledger.suggest(str(marker.id))}")
    if marker.evidence not in EVIDENCE:
        raise InputError(f"{item.nodeid}: the evidence {marker.evidence!r} is not one of {', '.join(EVIDENCE)}")
    needs_no_data = marker.evidence in ("proof", "figures")
    if marker.expect not in WEAKEST_FIRST and (needs_no_data or marker.expect is not None):
        raise InputError(f'{item.nodeid}: must state expect="holds" or expect="fails"')
    if item.get_closest_marker("xfail"):
        raise InputError(f'{item.nodeid}: a check cannot be xfail; use expect="fails" and pin the counterexample')
    return marker


@dataclass
class Census:
    checks: list[CheckResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def gaps(self, ledger: Ledger) -> list[str]:
        tested = {check.claim for check in self.checks if check.evidence in EARNS}
        testable = [name for name, claim in ledger.claims.items() if not claim.lacking]
        return [f"{name}: has no test that can earn a verdict" for name in testable if name not in tested]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps([[check.model_dump() for check in self.checks], self.problems]))


def count_items(items: Iterable[pytest.Item], ledger: Ledger) -> Census:
    census = Census()
    for item in items:
        try:
            if marker := read_marker(item, ledger):
                census.checks.append(CheckResult(test=item.nodeid, claim=marker.id, evidence=marker.evidence))
        except InputError as error:
            census.problems.append(str(error))
    return census


def count_whole_suite(config: pytest.Config, folders: list[Path], ledger_folder: Path) -> Census:
    """Collect again in a new process, since a narrowed run never sees the checks that it left out."""
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "census.json")
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", f"--rootdir={config.rootpath}"]
        command += ["-c", str(config.inipath)] if config.inipath else []
        command += [f"-p{name}" for name in config.getoption("plugins")]
        command += ["-o", f"cache_dir={scratch}", f"--claims-ledger={ledger_folder}", f"--claims-census={answer}"]
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
        run = subprocess.run([*command, *folders], cwd=config.rootpath, env=environment, capture_output=True)
        if not answer.exists():
            said = (run.stdout + run.stderr).decode(errors="replace").strip().splitlines()[-3:]
            raise InputError(f"The suite could not be collected, so no verdict is whole: {' '.join(said)}")
        checks, problems = json.loads(answer.read_text())
    return Census([CheckResult.model_validate(check) for check in checks], problems)
