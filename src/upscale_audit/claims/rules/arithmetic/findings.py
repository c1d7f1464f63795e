"""Evaluates an expression, and explains its arithmetic in words."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from upscale_audit.claims.rules.arithmetic.conversions import Conversion, conversions, likely_meant, require_comparable
from upscale_audit.claims.rules.arithmetic.deciding import boundaries, may_hold, satisfiable, spans_of
from upscale_audit.claims.rules.arithmetic.parsing import parse
from upscale_audit.claims.rules.arithmetic.terms import Case, Leaf, Operation, Term, Undecided, interval
from upscale_audit.claims.rules.figures import End, Span
from upscale_audit.claims.rules.schema import Claim

MAX_NAMED = 12  # figures in one sentence
MIN_DIGITS = 6
MOST_FAVOURABLE_FIRST = (True, None, False)

Answer = tuple[bool | None, str]  # whether it holds, and what follows the list of its figures


@dataclass(frozen=True)
class Worked:
    holds: bool | None
    text: str
    figures: list[Leaf]


def work_out(expression: str, claim: Claim, claims: Mapping[str, Claim]) -> list[Worked]:
    """Return a result for each case of the expression. Raise ValueError or LookupError if it cannot be parsed."""
    return [_Working(expression, case, claim, claims).result() for case in parse(expression, claim, claims)]


class _Working:
    def __init__(self, expression: str, case: Case, claim: Claim, claims: Mapping[str, Claim]) -> None:
        self._case = case
        self._claim = claim
        self._claims = claims
        self._figures = list({leaf.key: leaf for leaf in case.leaves() if leaf.claim}.values())
        heading = f"{expression} ({case.label})" if case.label else expression
        values = [f"{self._name(one)} = {one.figure}" for one in self._figures]
        self._opening = f"{heading}, with {_listed(values)}"

    def result(self) -> Worked:
        try:
            holds, rest = self._answer()
        except Undecided as reason:
            holds, rest = None, f": it cannot be decided, since {reason}."
        return Worked(holds, self._opening + rest, self._figures)

    def _answer(self) -> Answer:
        case = self._case
        require_comparable(case)
        answers = [self._in_any_unit(each) for each in conversions(case)]
        holds, text = min(answers, key=lambda answer: MOST_FAVOURABLE_FIRST.index(answer[0]))
        if holds and case.rivals:
            return None, f"{text} But the number in {_listed(case.rivals)} is no figure; but= leaves it out."
        if holds is False and (doubt := self._doubt_about_failure()):
            return None, f"{text} {doubt}"
        return holds, text

    def _doubt_about_failure(self) -> str | None:
        """Say why a failure might be the ledger's fault and not the paper's."""
        case = self._case
        if case.gaps:  # The authors may have counted a value that they did not print.
            return f"But {_listed(case.gaps)} has no figure; but= leaves it out."
        ambiguous = [self._name(figure) for figure in self._figures if self._is_ambiguous(figure)]
        if ambiguous:
            return f"But the ledger lists {_listed(ambiguous)} as `ambiguous`; settle that, and unlist it."
        for conversion in likely_meant(case):
            spans = spans_of(case, conversion.factors, either_is_exact=False)
            if self._satisfiable(spans, "with other units"):
                return conversion.note
        return None

    def _is_ambiguous(self, figure: Leaf) -> bool:
        return figure.claim is not None and figure.name in self._claims[figure.claim].ambiguous

    def _in_any_unit(self, each: list[Conversion]) -> Answer:
        first, *others = map(self._answer_in, each)
        if any(holds != first[0] for holds, _ in others):
            raise Undecided("it has figures in several units, and a number that could be in any of them")
        return first

    def _answer_in(self, conversion: Conversion) -> Answer:
        """Decide in one unit: it holds with unsettled whole numbers exact, or fails even with them rounded."""
        case, note = self._case, conversion.note
        strict = spans_of(case, conversion.factors, either_is_exact=True)
        loose = spans_of(case, conversion.factors, either_is_exact=False)
        if self._satisfiable(strict, note):
            return True, f"{self._values(strict, note)}."
        if strict == loose or not self._satisfiable(loose, f"{note} with the unsettled whole numbers rounded"):
            text = f"{self._values(loose, note)}. No values within the roundings satisfy it"
            if boundaries(loose) and may_hold(case, loose):
                text += ", given that figures which are printed differently are not one value"
            return False, f"{text}."
        unsettled = {leaf.key: leaf for leaf in case.leaves() if strict[leaf.key] != loose[leaf.key]}
        return None, f"{self._values(strict, note)}. {' '.join(self._advice(list(unsettled.values())))}"

    def _satisfiable(self, spans: Mapping[str, Span], note: str) -> bool:
        return satisfiable(self._case, spans, f"{self._opening} ({note.strip()})" if note else self._opening)

    def _name(self, leaf: Leaf) -> str:
        return leaf.name if leaf.claim in (None, self._claim.id) else leaf.key

    def _advice(self, unsettled: list[Leaf]) -> Iterator[str]:
        names = list(map(self._name, unsettled))
        yield f"It fails if {_listed(names)} {'is' if len(names) == 1 else 'are'} exact, and holds if rounded."
        by_claim = defaultdict(list)
        for leaf in unsettled:
            if leaf.claim:
                by_claim[leaf.claim].append(leaf.name)
        for claim, own in by_claim.items():
            line = json.dumps(self._claims[claim].counts + own, ensure_ascii=False)
            yield f"Give {claim} the line counts = {line}, and move any that is no count to `rounded`."
        if not all(leaf.claim for leaf in unsettled):
            yield "Put a rounded number under `printed`, and write an exact one as a fraction, such as 1 / 2."

    def _values(self, spans: Mapping[str, Span], note: str) -> str:
        """Describe the interval of each part of the expression."""
        longest = max(sum(map(str.isdigit, leaf.figure.text)) for leaf in self._case.leaves())
        digits = max(MIN_DIGITS, longest + 2)
        descriptions = []
        for text, term in self._case.shown:
            span = interval(term, spans)
            if isinstance(term, Leaf) and (span.low == span.high or term.figure.bound):
                continue  # The list of figures already shows its value.
            if extreme := _extreme(term, span, spans):
                text += f", which is {self._name(extreme)},"
            descriptions.append(f"{text} {_range_in_words(term, span, digits)}")
        if not descriptions:
            return ""
        opening = f": {note}, " if note else ": "
        return opening + "; ".join(descriptions)


def _extreme(term: Term, span: Span, spans: Mapping[str, Span]) -> Leaf | None:
    """Return the figure that gives a min or a max its value."""
    if not isinstance(term, Operation) or term.name not in ("min", "max"):
        return None
    return next((one for one in term.operands if isinstance(one, Leaf) and spans[one.key] == span), None)


def _range_in_words(term: Term, span: Span, digits: int) -> str:
    low = _decimal(span.low, digits, ROUND_FLOOR)
    high = _decimal(span.high, digits, ROUND_CEILING)
    values = low if low == high else f"{low} to {high}"
    if isinstance(term, Leaf):
        return f"stands for {values}"
    return f"comes to {values}" if low == high else f"runs from {values}"


def _decimal(end: End, digits: int, rounding: str) -> str:
    """Format an end of an interval, rounded outwards so that the interval shown contains the true one."""
    if not isinstance(end, Fraction):
        return "∞" if end > 0 else "-∞"
    value = Context(digits, rounding).divide(Decimal(end.numerator), Decimal(end.denominator))
    return f"{value:,g}"


def _listed(items: list[str]) -> str:
    if len(items) > MAX_NAMED:
        items = [*items[: MAX_NAMED - 1], f"{len(items) - MAX_NAMED + 1:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
