"""The pytest plugin. Opt in with `pytest_plugins = ["upscale_audit.claims.plugin"]` in the root conftest.py."""

import math
import secrets
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from unittest import SkipTest

import pytest

from upscale_audit.base.console import plain
from upscale_audit.base.errors import InputError
from upscale_audit.claims.check import Check
from upscale_audit.claims.hooks.collecting import Collector
from upscale_audit.claims.hooks.recording import Recorder
from upscale_audit.claims.hooks.running import CHECK, DRAW_SEED, USAGE, Runner, exit_on_bad_input
from upscale_audit.claims.options import declare_options
from upscale_audit.claims.records import Records, is_installed
from upscale_audit.claims.rules.audit import versions
from upscale_audit.claims.rules.ledger import Ledger, load_ledger
from upscale_audit.claims.rules.settings import SETTINGS, Settings

LEDGER = pytest.StashKey[Ledger]()
UPDATES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("claims", "verdicts on published claims")
    declare_options(group.addoption)
    group.addoption("--ledger-update", action="store_true", help="Update the ledger from the revised paper.")
    parser.addini("claims_ledger", "The folder of the ledger's TOML files.", default="claims")
    parser.addini("claims_own", "The claims are your own, so a check that does not hold fails the run.", "bool", False)
    parser.addini("claims_tests", "The folders that hold every claim's tests (default: testpaths).", "paths")
    parser.addini("claims_command", "The command that repeats the claim {id}.", default="pytest --claim {id}")
    parser.addini("claims_packages", "Packages whose versions are recorded.", "args", ["upscale-audit", "pytest"])
    parser.addini("claims_unit", "What a sample is made of, in the plural.", default=Settings.unit)
    parser.addini("claims_fewest_units", "The smallest sample that can decide.", "int", Settings.fewest_units)
    parser.addini("claims_seed", "The seed of every bootstrap, solver and property test.", "int", Settings.seed)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{USAGE}: ties a test to a claim in the ledger")
    _import_hypothesis_plainly(config)
    default_folder = config.rootpath / config.getini("claims_ledger")
    folder = (config.getoption("claims_ledger") or default_folder).absolute()
    is_main_process = not hasattr(config, "workerinput")
    with exit_on_bad_input():
        _apply_settings(config)
        if config.getoption("ledger_update") and is_main_process:
            config.stash[UPDATES] = _update_ledger(config, folder)
        ledger = config.stash[LEDGER] = load_ledger(folder)
        config.pluginmanager.register(Runner(ledger, _records(config, folder)))
        collector = Collector(config, ledger, folder)
        config.pluginmanager.register(collector)
        if is_main_process and not config.getoption("claims_inventory"):
            config.pluginmanager.register(Recorder(config, ledger, collector))


def _update_ledger(config: pytest.Config, folder: Path) -> list[str]:
    from upscale_audit.papers.audit.drafting.updating import update_ledger

    if is_installed(folder):
        raise InputError("--ledger-update: this ledger is part of an installed package; update a clone of its project")
    return update_ledger(load_ledger(folder), config.getoption("claims_source"), config.getoption("claim"))


def _records(config: pytest.Config, folder: Path) -> Records:
    recording, count = config.getoption("record"), config.getoption("spot_check")
    if recording and is_installed(folder):
        raise InputError("--record: this ledger is part of an installed package; record in a clone of its project")
    if count not in (None, "all") and not count.isdecimal():
        raise InputError(f"--spot-check {count}: is neither a number of units, nor all")
    spot_check = None if count is None else math.inf if count == "all" else int(count)
    seed = config.workerinput[DRAW_SEED] if hasattr(config, "workerinput") else secrets.randbits(32)
    skips = (SkipTest, pytest.skip.Exception)
    return Records(folder, recording, spot_check, seed, config.getini("claims_packages"), skips)


def _apply_settings(config: pytest.Config) -> None:
    try:
        fewest, seed = config.getini("claims_fewest_units"), config.getini("claims_seed")
    except (TypeError, ValueError) as error:
        raise InputError(f"claims_fewest_units and claims_seed take whole numbers ({error})") from None
    if fewest < 2 or seed < 0:
        raise InputError("claims_fewest_units must be at least 2, and claims_seed at least 0")
    token = SETTINGS.set(Settings(config.getini("claims_unit"), fewest, seed))
    config.add_cleanup(lambda: SETTINGS.reset(token))


def pytest_report_header(config: pytest.Config) -> str:
    installed = versions(config.getini("claims_packages"))
    packages = ", ".join(f"{name} {version}" for name, version in installed.items())
    return f"claims: seed {SETTINGS.get().seed}; {packages}"


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    for update in config.stash.get(UPDATES, []):
        terminalreporter.line(plain(f"--ledger-update: {update}"))


@pytest.fixture
def check(request: pytest.FixtureRequest) -> Check:
    """Reads the claim's printed figures and records what the test finds."""
    if CHECK not in request.node.stash:
        pytest.fail(f"the check fixture needs a marker: {USAGE}", pytrace=False)
    found: Check = request.node.stash[CHECK]
    return found


class _PlainHypothesis:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        return PathFinder.find_spec(name, path, target) if package == "hypothesis" else None


def _import_hypothesis_plainly(config: pytest.Config) -> None:
    """Stop pytest from recompiling Hypothesis, which takes a third of one theorem's run if no bytecode is cached.

    pytest rewrites the asserts of every package that ships a plugin, and so cannot use the bytecode that pip made.
    This affects only the messages of Hypothesis's internal asserts.
    """
    finder = _PlainHypothesis()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder))
