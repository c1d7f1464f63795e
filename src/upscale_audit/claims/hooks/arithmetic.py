"""Makes a pytest test of each expression in the ledger's `arithmetic`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from upscale_audit.base.console import plain
from upscale_audit.claims.check import Check
from upscale_audit.claims.hooks.running import CHECK, Disagreement
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.verdicts import WEAKEST_FIRST, Outcome
from upscale_audit.claims.solver.queries import gathering


class LedgerFile(pytest.File):
    def __init__(self, *, ledger: Ledger, **node: Any) -> None:
        super().__init__(**node)
        self.ledger = ledger
        self.outcomes = cache(self._outcomes)

    @classmethod
    def at(cls, path: Path, session: pytest.Session, ledger: Ledger) -> "LedgerFile":
        root = session.config.rootpath
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        return cls.from_parent(session, path=path, nodeid=name, ledger=ledger)

    def collect(self) -> Iterator["Expression"]:
        for claim in self.ledger.claims.values():
            if self.ledger.files[claim.id].name == self.path.name:
                for number, text in enumerate(claim.arithmetic, 1):
                    yield Expression.from_parent(self, name=f"{claim.id}:{number}", claim=claim.id, text=text)

    def _outcomes(self, claim: str) -> set[Outcome]:
        """Evaluate all of a claim's expressions here, since their tests may run in other processes."""
        outcomes = set()
        for text in self.ledger.claims[claim].arithmetic:
            check = Check(self.ledger, CheckResult(test="", claim=claim, evidence="figures"))
            with gathering(None):  # Each expression's own test exports its queries.
                check.arithmetic(text)
            outcomes.add(judge(check.result).outcome)
        return outcomes


class Expression(pytest.Item):
    parent: LedgerFile

    def __init__(self, *, claim: str, text: str, **node: Any) -> None:
        super().__init__(**node)
        self._claim = claim
        self._text = text
        self._expected = self.parent.ledger.claims[claim].expect
        self.add_marker(pytest.mark.claim(claim, "figures", expect=self._expected))

    def runtest(self) -> None:
        """Evaluate the expression. The claim's `expect` states the weakest outcome among all of its expressions."""
        check = self.stash[CHECK]
        check.arithmetic(self._text)
        judgement = judge(check.result)
        outcome = judgement.outcome
        said = "\n".join(finding.text for finding in check.result.findings if finding.outcome == outcome)
        check.result.outcome, check.result.reason = outcome, judgement.reason
        if WEAKEST_FIRST.index(outcome) < WEAKEST_FIRST.index(self._expected):
            raise Disagreement(f'{said}\nIf the ledger matches the paper, add expect = "{outcome}" to the claim.')
        if self._expected not in ("holds", outcome) and self._expected not in self.parent.outcomes(self._claim):
            raise AssertionError(f'the claim has expect = "{self._expected}", but no expression gives that: {said}')

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if excinfo.errisinstance(AssertionError):
            return "\n".join(map(plain, str(excinfo.value).splitlines()))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
