"""Disables each rule of the paper finders in turn, in one pytest process, and reports whether a test notices.

A rule is a pattern, a number or a predicate with a name in `papers/finders`. A pattern is made to match nothing,
a `MAX_` limit is lifted, any other number is set to zero, and a predicate is made always true and then always false.
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from numbers import Real
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

from upscale_audit.papers import finders

TESTS = "tests/unit/papers/finders"
MODULES = [importlib.import_module(f"{finders.__name__}.{one.name}") for one in pkgutil.iter_modules(finders.__path__)]
NO_LIMIT = 1000
NEARLY_ZERO = 1e-9  # for a `MIN_` limit, which may be a divisor


@dataclass(frozen=True)
class Rule:
    owner: object  # a module or a class
    attribute: str
    replacement: object


def replacements(name, value):
    """Return the ways to disable a value, by a description of each."""
    if isinstance(value, re.Pattern):
        return {"matches nothing": re.compile("(?!)" + "()" * value.groups)}
    if isinstance(value, Real) and name.startswith("MAX_"):
        return {"is lifted": NO_LIMIT}
    if isinstance(value, Real):
        return {"is zero": NEARLY_ZERO if name.startswith("MIN_") else 0}
    if callable(value) and inspect.get_annotations(value).get("return") is bool:
        return {"is always true": lambda *_, **__: True, "is always false": lambda *_, **__: False}
    return {}


def all_rules():
    rules = {}
    for module in MODULES:
        source = inspect.getsource(module)
        classes = [one for one in vars(module).values() if inspect.isclass(one) and one.__module__ == module.__name__]
        for owner in (module, *classes):
            for name, value in vars(owner).items():
                is_defined_here = re.search(rf"^(?:{name} = | *def {name}\()", source, re.MULTILINE)
                for how, replacement in replacements(name, value).items() if is_defined_here else ():
                    rules[f"{module.__name__.rpartition('.')[2]}.{name} {how}"] = Rule(owner, name, replacement)
    return rules


def clear_caches():
    for module in MODULES:
        for value in vars(module).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()


def disabled(rule):
    """Replace the rule where it is defined, and wherever it is imported."""
    original = getattr(rule.owner, rule.attribute)
    patches = ExitStack()
    for owner in {rule.owner, *MODULES}:
        if getattr(owner, rule.attribute, None) is original:
            patches.enter_context(mock.patch.object(owner, rule.attribute, rule.replacement))
    clear_caches()
    patches.callback(clear_caches)
    return patches


def fails(item):
    return any(report.failed for report in runtestprotocol(item, log=False))


class Sabotage:
    """A pytest plugin that runs the tests once for each rule, up to the first failure."""

    def __init__(self, names):
        self.names = names
        self.caught = {}

    def pytest_runtestloop(self, session):
        if not session.items or any(map(fails, session.items)):
            pytest.exit(f"{TESTS} fails without a fault", returncode=2)
        rules = all_rules()
        items = list(session.items)
        for name in self.names:
            with disabled(rules[name]):
                failing = next(filter(fails, items), None)
            self.caught[name] = failing is not None
            if failing:  # The next rule is likely to have its test in the same file.
                items.sort(key=lambda item: item.path != failing.path)
        return True


if __name__ == "__main__":
    plugin = Sabotage(sys.argv[1:] or list(all_rules()))
    with redirect_stdout(sys.stderr):
        status = pytest.main(["-q", "--tb=no", "--capture=no", "-p", "no:hypothesispytest", TESTS], [plugin])
    print(json.dumps(plugin.caught, indent=0))
    sys.exit(status)
