"""Starts our own suite of claims, with its options."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from upscale_audit.claims.options import declare_options
from upscale_audit.resources import resource

CLAIM_TESTS = ("tests/theorems", "tests/reports", "tests/model_card")
# Each worker imports and collects for about a second, so more than four gain little. Neighbouring tests share
# records and estimates, and `worksteal` keeps them together.
IN_PARALLEL = ("-p", "xdist.plugin", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal")
PYTEST_BAD_INPUT = (2, 4)


def declare_suite_options(option: Callable[..., object]) -> None:
    """Declare the options that our suite adds to the plugin's. `option` takes argparse's arguments."""
    option("--data", type=Path, metavar="DIR", help="The data folder. Default: UPSCALE_AUDIT_DATA, or the cache.")
    option("--db", action="append", default=[], metavar="MODEL=FILE", help="The authors' database for MODEL.")
    option("--card-onnx", type=Path, metavar="FILE", help="The card's original model. Default: from `download card`.")


def parse_options(arguments: Sequence[str], description: str | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("upscale-audit verify", description=description, allow_abbrev=False)
    parser.add_argument("ids", nargs="*", metavar="ID_OR_GLOB", help="The claims to check. Default: all.")
    declare_suite_options(parser.add_argument)
    declare_options(parser.add_argument)
    parser.add_argument("--junitxml", type=Path, metavar="FILE", help="Write JUnit XML, with the verdicts.")
    parser.add_argument("-v", "--verbose", action="store_true", dest="claims_detail", help="Same as --claims-detail.")
    options = parser.parse_intermixed_args(arguments)
    options.claim = [*vars(options).pop("ids"), *options.claim] or ["*"]
    return options


def run_suite(options: argparse.Namespace) -> int:
    """Run pytest in a new process, which ignores the user's settings and plugins and leaves no files behind."""
    command = [sys.executable, "-B", "-P", "-m", "pytest", "-q", "--tb=short", "--no-header", "-rN"]
    command += ["-c", str(resource("pytest.ini")), f"--rootdir={resource()}", f"--confcutdir={resource()}"]
    command += ["-p", "no:cacheprovider", "-p", "syrupy", *(str(resource(folder)) for folder in CLAIM_TESTS)]
    if options.claim == ["*"] and not options.record:  # A few claims would not repay the workers' start.
        command += IN_PARALLEL
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as scratch:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "HYPOTHESIS_STORAGE_DIRECTORY": scratch}
        command += [f"--basetemp={scratch}/tests", *_for_pytest(options)]
        status = subprocess.run(command, env=environment, close_fds=False).returncode  # An output may be /dev/fd/N.
    if status in PYTEST_BAD_INPUT:
        return 2
    return 1 if status else 0


def _for_pytest(options: argparse.Namespace) -> list[str]:
    """Write each option as --name=value, since pytest would take a bare path for a test's location."""
    arguments = []
    for name, given in vars(options).items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            arguments.append(flag)
        elif isinstance(given, list):
            arguments += [f"{flag}={value}" for value in given]
        elif given:
            arguments.append(f"{flag}={given}")
    return arguments
