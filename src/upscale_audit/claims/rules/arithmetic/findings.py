"""What an expression finds, with its arithmetic in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from upscale_audit.claims.rules.arithmetic.deciding import Undecided, satisfiable, spans_of
from upscale_audit.claims.rules.arithmetic.terms import Case, Leaf, interval
from upscale_audit.claims.rules.figures import End, Span

MOST_NAMED = 12  # figures in one sentence
FEWEST_DIGITS = 6


@dataclass(frozen=True)
class Worked:
    holds: bool | None
    text: str
    figures: list[Leaf]


def work_out(expression: str, case: Case, claim: str) -> Worked:
    """It holds if it can with every bare whole number exact, and fails only if it cannot with them all rounded."""
    figures = list({leaf.key: leaf for leaf in case.leaves() if leaf.claim}.values())
    strict, loose = spans_of(case, either_is_exact=True), spans_of(case, either_is_exact=False)
    heading = f"{expression} ({case.label})" if case.label else expression
    given = _listed([f"{leaf.name if leaf.claim == claim else leaf.key} = {leaf.figure}" for leaf in figures])
    try:
        if satisfiable(case, strict):
            return Worked(True, f"{heading}, with {given}{_values(case, strict)}.", figures)
        if strict == loose or not satisfiable(case, loose):
            text = f"{heading}, with {given}{_values(case, loose)}. No values within the roundings satisfy it"
            if case.gaps:  # The authors may have counted a value that they did not print.
                return Worked(None, f"{text}, but {_listed(case.gaps)} has no figure; but= leaves it out.", figures)
            return Worked(False, f"{text}.", figures)
    except Undecided as reason:
        return Worked(None, f"{heading}, with {given}: it cannot be decided, since {reason}.", figures)
    open_leaves = {leaf.key: leaf for leaf in case.leaves() if strict[leaf.key] != loose[leaf.key]}
    advice = " ".join(_advice(list(open_leaves.values()), claim))
    return Worked(None, f"{heading}, with {given}{_values(case, strict)}. {advice}", figures)


def _advice(open_leaves: list[Leaf], claim: str) -> Iterator[str]:
    names = [leaf.key if leaf.claim not in (None, claim) else leaf.name for leaf in open_leaves]
    yield f"It fails if {_listed(names)} {'is' if len(names) == 1 else 'are'} exact, and holds if rounded."
    if any(leaf.claim for leaf in open_leaves):
        yield "List each figure under its claim's `counts` or `rounded`."
    if not all(leaf.claim for leaf in open_leaves):
        yield "Put a rounded number under `printed`, and write an exact one as a fraction, such as 1 / 2."


def _values(case: Case, spans: Mapping[str, Span]) -> str:
    """The interval of each part. A number, or a figure that is exact or a bound, has shown its value already."""
    digits = max(FEWEST_DIGITS, *(sum(map(str.isdigit, leaf.figure.text)) + 2 for leaf in case.leaves()))
    said = []
    for text, term in case.shown:
        span = interval(term, spans)
        if isinstance(term, Leaf) and (span.low == span.high or term.figure.bound):
            continue
        low, high = _decimal(span.low, digits, ROUND_FLOOR), _decimal(span.high, digits, ROUND_CEILING)
        verb = "stands for" if isinstance(term, Leaf) else "comes to" if low == high else "runs from"
        said.append(f"{text} {verb} {low}" if low == high else f"{text} {verb} {low} to {high}")
    return f": {'; '.join(said)}" if said else ""


def _decimal(end: End, digits: int, rounding: str) -> str:
    """Rounded outwards, so that the interval shown holds the true one."""
    if not isinstance(end, Fraction):
        return "∞" if end > 0 else "-∞"
    value = Context(digits, rounding).divide(Decimal(end.numerator), Decimal(end.denominator))
    return f"{value:,g}"


def _listed(items: list[str]) -> str:
    if len(items) > MOST_NAMED:
        items = [*items[: MOST_NAMED - 1], f"{len(items) - MOST_NAMED + 1:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
