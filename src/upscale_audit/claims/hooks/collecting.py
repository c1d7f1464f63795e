"""The hooks that select claims and take the census, in whichever process collects."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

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
        self._census = Census()
        self._collected = False
        if config.getoption("claims_census"):
            for name in HIDING_OPTIONS:  # The project's own settings may hold them.
                setattr(config.option, name, None)

    @property
    def saw_everything(self) -> bool:
        config = self._config
        given = [(config.invocation_params.dir / arg).resolve() for arg in config.args]
        covered = all(any(folder.is_relative_to(path) for path in given) for folder in self._folders)
        hidden = any(config.getoption(name, None) for name in HIDING_OPTIONS)
        return self._collected and covered and not hidden

    def census(self) -> Census:
        if self.saw_everything or not self._census.complete:
            return self._census
        return count_whole_suite(self._config, self._folders, self._ledger_folder)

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
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        """Counts before any other plugin deselects."""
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
