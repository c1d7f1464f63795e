"""Keeps pytest from compiling Hypothesis anew, which takes a third of one theorem's run where no bytecode is kept.

pytest rewrites the asserts of every package that ships a plugin, and so cannot use the bytecode that pip made.
Only Hypothesis's own internal asserts lose their detail by this. Those of the tests keep theirs.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest


class _PlainHypothesis:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        return PathFinder.find_spec(name, path, target) if package == "hypothesis" else None


def import_hypothesis_plainly(config: pytest.Config) -> None:
    """For the length of this run."""
    finder = _PlainHypothesis()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder))
