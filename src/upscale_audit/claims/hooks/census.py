"""Lists every check that the suite has, whether or not this run reaches it."""

import ast
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pytest
from pydantic import BaseModel

from upscale_audit.base.errors import InputError
from upscale_audit.claims.hooks.markers import TEST_ID, read_marker
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.verdicts import EARNS


class Census(BaseModel):
    checks: list[CheckResult] = []
    problems: list[str] = []
    skipped_modules: dict[str, list[str]] = {}  # module -> the claims that it may hold checks of
    complete: bool = True  # False if a module that may hold checks could not be collected

    def count(self, items: Iterable[pytest.Item], ledger: Ledger) -> None:
        for item in items:
            item.stash[TEST_ID] = item.nodeid
            try:
                if marker := read_marker(item, ledger):
                    self.checks.append(CheckResult(test=item.nodeid, claim=marker.id, evidence=marker.evidence))
            except InputError as error:
                self.problems.append(str(error))

    def miss(self, report: pytest.CollectReport, path: Path, ledger: Ledger, *, asked_for: bool) -> None:
        """Records a module or folder that was skipped, or broke, before its tests could be listed.

        A broken one that the user did not ask for matters only if it may hold checks.
        """
        claims = _claims_named_in(path, ledger)
        if report.skipped and claims:
            self.skipped_modules[report.nodeid] = claims
        elif report.failed and (claims or asked_for):
            self.complete = False
            self.problems.append(f"{report.nodeid}: could not be collected, so no verdict is whole")

    def gaps(self, ledger: Ledger) -> list[str]:
        accounted = {check.claim for check in self.checks if check.evidence in EARNS}
        accounted |= {name for claims in self.skipped_modules.values() for name in claims}
        accounted |= {name for name, claim in ledger.claims.items() if claim.lacking or claim.draft}
        untested = [name for name in ledger.claims if name not in accounted and self.complete]
        return [f"{name}: has no test that can earn a verdict" for name in untested]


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
        if answer.exists():
            return Census.model_validate_json(answer.read_bytes())
    said = " ".join((run.stdout + run.stderr).decode(errors="replace").strip().splitlines()[-3:])
    return Census(problems=[f"The suite could not be collected, so no verdict is whole: {said}"], complete=False)


def _claims_named_in(path: Path, ledger: Ledger) -> list[str]:
    """From the source alone: the ids in its markers, or every id if a marker or a check is made some other way."""
    named: set[object] = set()
    for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (SyntaxError, ValueError, OSError):
            return list(ledger.claims)
        for call in filter(_is_marker, nodes):
            first = call.args[0] if isinstance(call, ast.Call) and call.args else None
            named.add(first.value if isinstance(first, ast.Constant) else None)
        if any(map(_is_check_without_a_marker, nodes)):
            named.add(None)
    return [name for name in ledger.claims if name in named or None in named]


def _is_marker(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "claim"


def _is_check_without_a_marker(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef) or not node.name.startswith("test"):
        return False
    takes_check = any(argument.arg == "check" for argument in node.args.args)
    return takes_check and not any(map(_is_marker, node.decorator_list))
