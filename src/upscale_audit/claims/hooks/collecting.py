"""The hooks that select claims, and list every check that the suite has, whether or not this run reaches it."""

import ast
import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel

from upscale_audit.base.errors import InputError
from upscale_audit.claims.hooks.arithmetic import Expression, LedgerFile
from upscale_audit.claims.hooks.running import TEST_ID, read_marker
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.verdicts import EARNS, Outcome


class CheckInventory(BaseModel):
    checks: list[CheckResult] = []
    pins: dict[str, Outcome] = {}  # test -> the outcome that its `expect` states
    problems: list[str] = []
    skipped_modules: dict[str, list[str]] = {}  # module -> the claims that it may hold checks of
    complete: bool = True  # False if a module that may hold checks could not be collected

    def count(self, items: Iterable[pytest.Item], ledger: Ledger) -> None:
        for item in items:
            item.stash[TEST_ID] = item.nodeid
            try:
                marker = read_marker(item, ledger)
            except InputError as error:
                self.problems.append(str(error))
                continue
            if marker is None:
                continue
            self.checks.append(CheckResult(test=item.nodeid, claim=marker.id, evidence=marker.evidence))
            if marker.expect:
                self.pins[item.nodeid] = marker.expect

    def miss(self, report: pytest.CollectReport, path: Path, ledger: Ledger, *, asked_for: bool) -> None:
        """Record a module or folder that was skipped, or failed, before its tests could be listed.

        A failed one that the user did not ask for matters only if it may hold checks.
        """
        claims = _claims_named_in(path, ledger)
        if report.skipped and claims:
            self.skipped_modules[report.nodeid] = claims
        elif report.failed and (claims or asked_for):
            self.complete = False
            self.problems.append(f"{report.nodeid}: could not be collected, so the verdicts are incomplete")

    def gaps(self, ledger: Ledger) -> list[str]:
        """Return a problem for each claim that needs a test and has none."""
        if not self.complete:
            return []
        accounted = {check.claim for check in self.checks if check.evidence in EARNS}
        accounted |= {name for claims in self.skipped_modules.values() for name in claims}
        accounted |= {name for name, claim in ledger.claims.items() if claim.lacking or claim.draft}
        untested = [name for name in ledger.claims if name not in accounted]
        return [f"{name}: has no test that can give a verdict" for name in untested]


def count_whole_suite(config: pytest.Config, folders: list[Path], ledger_folder: Path) -> CheckInventory:
    """Collect again in a new process, since a narrowed run never sees the checks that it left out."""
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "inventory.json")
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", f"--rootdir={config.rootpath}"]
        command += ["-c", str(config.inipath)] if config.inipath else []
        command += [f"-p{name}" for name in config.getoption("plugins")]
        command += ["-o", f"cache_dir={scratch}", f"--claims-ledger={ledger_folder}", f"--claims-inventory={answer}"]
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
        run = subprocess.run([*command, *folders], cwd=config.rootpath, env=environment, capture_output=True)
        if answer.exists():
            return CheckInventory.model_validate_json(answer.read_bytes())
    output = (run.stdout + run.stderr).decode(errors="replace")
    last_lines = " ".join(output.strip().splitlines()[-3:])
    return CheckInventory(
        problems=[f"The suite could not be collected, so the verdicts are incomplete: {last_lines}"], complete=False
    )


def _claims_named_in(path: Path, ledger: Ledger) -> list[str]:
    """Return the ids in the source's markers, or every id if a marker or a check is made some other way."""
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


HIDING_OPTIONS = ("lf", "ignore", "ignore_glob")  # With these, pytest does not even collect some files.
WORKER_KEY = "claims inventory"


class Collector:
    def __init__(self, config: pytest.Config, ledger: Ledger, ledger_folder: Path) -> None:
        self._config = config
        self._ledger = ledger
        self._ledger_folder = ledger_folder
        self.patterns: list[str] = config.getoption("claim")
        self.selected = ledger.select(self.patterns)
        folders = config.getini("claims_tests") or [config.rootpath / name for name in config.getini("testpaths")]
        self._folders = [Path(folder).resolve() for folder in folders or [config.rootpath]]
        self._ledger_files = sorted({ledger.files[name] for name, claim in ledger.claims.items() if claim.arithmetic})
        self._inventory = CheckInventory()
        self._collected = False
        if config.getoption("claims_inventory"):
            for name in HIDING_OPTIONS:  # The project's own settings may hold them.
                setattr(config.option, name, None)

    @property
    def saw_everything(self) -> bool:
        hidden = any(self._config.getoption(name, None) for name in HIDING_OPTIONS)
        return self._collected and self._was_given_every_folder and not hidden

    @property
    def _was_given_every_folder(self) -> bool:
        return all(map(self._was_given, self._folders))

    def _was_given(self, path: Path) -> bool:
        given = [(self._config.invocation_params.dir / arg).resolve() for arg in self._config.args]
        return any(map(path.resolve().is_relative_to, given))

    def inventory(self) -> CheckInventory:
        if self.saw_everything or not self._inventory.complete:
            return self._inventory
        return count_whole_suite(self._config, list(filter(Path.exists, self._folders)), self._ledger_folder)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> LedgerFile | None:
        """Collect a ledger that is named as an argument. The others join once the tests are collected."""
        if parent.session.isinitpath(file_path) and file_path.resolve() in map(Path.resolve, self._ledger_files):
            return LedgerFile.at(file_path, parent.session, self._ledger)
        return None

    def _arithmetic(self, session: pytest.Session, items: list[pytest.Item]) -> Iterator[pytest.Item]:
        """Collect the ledgers' arithmetic, which lies outside the tests' folders.

        A ledger file joins a whole run, and a run of a folder that tests its claims.
        """
        is_whole_run = self.patterns or self._config.getoption("claims_inventory") or self._was_given_every_folder
        tested = self._ledger_files_tested_by(items)
        collected = {item.path.resolve() for item in items if isinstance(item, Expression)}
        for path in self._ledger_files:
            if path.resolve() in collected:
                continue
            if is_whole_run or path in tested or self._was_given(path):
                yield from session.genitems(LedgerFile.at(path, session, self._ledger))

    def _ledger_files_tested_by(self, items: list[pytest.Item]) -> set[Path | None]:
        """Return the ledger files of the claims that are tested in folders which the command line names whole."""
        folders = {item.path.parent for item in items}
        given = set(filter(self._was_given, folders))
        marks = [mark for item in items if item.path.parent in given for mark in item.iter_markers("claim")]
        return {self._ledger.files.get(str(mark.args[0])) for mark in marks if mark.args}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """With --claim, other tests are not even imported."""
        path = collection_path.resolve()
        related = any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in self._folders)
        return True if self.patterns and not related else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if not report.passed:
            self._inventory.miss(
                report, collector.path, self._ledger, asked_for=not self._config.getoption("claims_inventory")
            )
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Count the checks before any other plugin deselects some."""
        items += list(self._arithmetic(session, items))
        self._inventory.count(items, self._ledger)
        yield  # Deselect last, or syrupy takes the other claims' snapshots for unused ones.
        if self.patterns:
            wanted = {check.test for check in self._inventory.checks if check.claim in self.selected}
            self._config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in wanted])
            items[:] = [item for item in items if item.nodeid in wanted]
        self._collected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._collected:
            return
        if path := self._config.getoption("claims_inventory"):
            path.write_text(self._inventory.model_dump_json(), "utf-8")
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            output[WORKER_KEY] = self._inventory.model_dump_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under xdist, only the workers collect."""
        if inventory := getattr(node, "workeroutput", {}).get(WORKER_KEY):
            self._inventory, self._collected = CheckInventory.model_validate_json(inventory), True
