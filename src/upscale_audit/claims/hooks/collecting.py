"""The hooks that select claims and take the census, in whichever process collects."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from upscale_audit.claims.hooks.arithmetic import Expression, LedgerFile
from upscale_audit.claims.hooks.census import Census, count_whole_suite
from upscale_audit.claims.rules.ledger import Ledger

HIDING_OPTIONS = ("lf", "ignore", "ignore_glob")  # With these, pytest does not even collect some files.
WORKER_KEY = "claims census"


class Collector:
    def __init__(self, config: pytest.Config, ledger: Ledger, ledger_folder: Path) -> None:
        self._config, self._ledger, self._ledger_folder = config, ledger, ledger_folder
        self.patterns: list[str] = config.getoption("claim")
        self.selected = ledger.select(self.patterns)
        folders = config.getini("claims_tests") or [config.rootpath / name for name in config.getini("testpaths")]
        self._folders = [Path(folder).resolve() for folder in folders or [config.rootpath]]
        self._ledger_files = sorted({ledger.files[name] for name, claim in ledger.claims.items() if claim.arithmetic})
        self._census = Census()
        self._collected = False
        if config.getoption("claims_census"):
            for name in HIDING_OPTIONS:  # The project's own settings may hold them.
                setattr(config.option, name, None)

    @property
    def saw_everything(self) -> bool:
        hidden = any(self._config.getoption(name, None) for name in HIDING_OPTIONS)
        return self._collected and all(map(self._was_given, self._folders)) and not hidden

    def _was_given(self, path: Path) -> bool:
        given = [(self._config.invocation_params.dir / arg).resolve() for arg in self._config.args]
        return any(map(path.resolve().is_relative_to, given))

    def census(self) -> Census:
        if self.saw_everything or not self._census.complete:
            return self._census
        return count_whole_suite(self._config, list(filter(Path.exists, self._folders)), self._ledger_folder)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> LedgerFile | None:
        """Only a ledger that is named as an argument. The others join once the tests are collected."""
        if parent.session.isinitpath(file_path) and file_path.resolve() in map(Path.resolve, self._ledger_files):
            return LedgerFile.at(file_path, parent.session, self._ledger)
        return None

    def _arithmetic(self, session: pytest.Session, items: list[pytest.Item]) -> Iterator[pytest.Item]:
        """A ledger lies outside the tests' folders. It joins a whole run, and a folder that tests its publication."""
        whole = self.patterns or self._config.getoption("claims_census") or all(map(self._was_given, self._folders))
        marks = [(item.path.parent, mark) for item in items for mark in item.iter_markers("claim") if mark.args]
        given = set(filter(self._was_given, {folder for folder, _ in marks}))
        tested = {self._ledger.files.get(str(mark.args[0])) for folder, mark in marks if folder in given}
        collected = {item.path.resolve() for item in items if isinstance(item, Expression)}
        for path in self._ledger_files:
            if path.resolve() not in collected and (whole or path in tested or self._was_given(path)):
                yield from session.genitems(LedgerFile.at(path, session, self._ledger))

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
            self._census.miss(
                report, collector.path, self._ledger, asked_for=not self._config.getoption("claims_census")
            )
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Counts before any other plugin deselects."""
        items += list(self._arithmetic(session, items))
        self._census.count(items, self._ledger)
        if self.patterns:
            wanted = {check.test for check in self._census.checks if check.claim in self.selected}
            self._config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in wanted])
            items[:] = [item for item in items if item.nodeid in wanted]
        self._collected = True
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if not self._collected:
            return
        if path := self._config.getoption("claims_census"):
            path.write_text(self._census.model_dump_json(), "utf-8")
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            output[WORKER_KEY] = self._census.model_dump_json()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Under xdist, only the workers collect."""
        if census := getattr(node, "workeroutput", {}).get(WORKER_KEY):
            self._census, self._collected = Census.model_validate_json(census), True
