"""What the variables and the named parts of some terms are called."""

from collections import Counter
from collections.abc import Callable, Sequence

import z3

from upscale_audit.claims.solver.walk import Term, is_unknown, subterms

LONGEST_REPEAT = 40  # A part with more nodes that occurs twice is named, or the text could grow exponentially.

_NAMED: dict[int, tuple[str, Term]] = {}


def named(name: str, term: Term) -> Term:
    """The same term. Wherever a proof holds it, it is shown as `name` and defined once."""
    _NAMED[term.get_id()] = name, term
    return term


class Names:
    """No two things share a name, even if Z3 or the test gave them the same one."""

    def __init__(self, terms: Sequence[Term], spell: Callable[[str], str]) -> None:
        self.parts = list(subterms(terms))
        self.unknowns: dict[int, str] = {}  # by the id of the declaration
        self.defined: dict[int, str] = {}  # by the id of the term
        self._spell = spell
        self._taken: set[str] = set()
        for term, _ in self.parts:
            if is_unknown(term) and term.decl().get_id() not in self.unknowns:
                self.unknowns[term.decl().get_id()] = self._take(term.decl().name())
        # A definition stands outside every quantifier, where a bound variable has no meaning.
        if not any(z3.is_quantifier(term) for term, _ in self.parts):
            self._define()

    def of_unknown(self, term: Term) -> str:
        return self.unknowns[term.decl().get_id()]

    def _define(self) -> None:
        uses = Counter(child for _, children in self.parts for child in children)
        sizes: dict[int, int] = {}
        for term, children in self.parts:
            key = term.get_id()
            size = 1 + sum(sizes[child] for child in children)
            if children and key in _NAMED:
                self.defined[key] = self._take(_NAMED[key][0])
            elif uses[key] > 1 and size > LONGEST_REPEAT:
                self.defined[key] = self._take("part")
            sizes[key] = 1 if key in self.defined else size

    def _take(self, wanted: str) -> str:
        name, number = self._spell(wanted), 1
        while name in self._taken:
            number += 1
            name = self._spell(f"{wanted}_{number}")
        self._taken.add(name)
        return name
