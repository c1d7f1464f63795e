"""Brings the figures of one expression into the same units."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from upscale_audit.claims.rules.arithmetic.terms import Case, Leaf, Term, Undecided
from upscale_audit.claims.rules.units import NUMBER, unit_of

SAME_UNIT = ("+", "-", "sum", "mean", "min", "max", "abs")  # The result of these has their operands' unit.
USUAL_FACTORS = {10, 60, 1024, 3600, *(Fraction(1000) ** power for power in (-3, -2, -1, 1, 2, 3))}


@dataclass(frozen=True)
class Conversion:
    factors: dict[str, Fraction] = field(default_factory=dict)  # by printed unit
    note: str = ""


def require_comparable(case: Case) -> None:
    for condition in case.conditions:
        _common_unit(condition.sides)


def conversions(case: Case) -> list[list[Conversion]]:
    """Return a list for each size of a KB that matters, with a conversion into each unit that is used."""
    decimal, binary = (list(_into_each_unit(case, base)) for base in (0, 1))
    if decimal == binary:
        return [decimal]
    return [
        [Conversion(one.factors, f"{one.note}, with {size} bytes to a KB") for one in each]
        for each, size in ((decimal, 1000), (binary, 1024))
    ]


def likely_meant(case: Case) -> Iterator[Conversion]:
    """Yield conversions that the author may have intended. Each note says how to write the expression for it."""
    sizes = _sizes(case, 0)
    is_mixed = any(len(set(each.values())) > 1 for each in sizes.values())
    if is_mixed and any(not leaf.claim and leaf.figure.number in USUAL_FACTORS for leaf in case.leaves()):
        yield Conversion(note="It holds on the digits alone. Units are converted, so take out any factor that does so.")
    numbers = sizes.get(NUMBER, {})
    has_bare_figure = any(leaf.claim and leaf.figure.unit not in numbers for leaf in case.leaves())
    if len(set(numbers.values())) == 1 and has_bare_figure:
        (unit, size), *_ = numbers.items()
        advice = f"It holds if {unit} is written out, but only figures that both have a unit are converted."
        yield Conversion(numbers, f"{advice} Multiply by {size} in the expression.")


def _sizes(case: Case, base: int) -> dict[str, dict[str, Fraction]]:
    """Return the size of each printed unit, by dimension."""
    sizes: dict[str, dict[str, Fraction]] = defaultdict(dict)
    for printed in sorted({leaf.figure.unit for leaf in case.leaves()}):
        if unit := unit_of(printed):
            sizes[unit.dimension][printed] = unit.sizes[base]
    return sizes


def _into_each_unit(case: Case, base: int) -> Iterator[Conversion]:
    choices = []
    for dimension, sizes in _sizes(case, base).items():
        if len(set(sizes.values())) == 1:
            continue
        targets = dict(sorted(sizes.items(), key=lambda pair: pair[1]))
        if dimension == NUMBER:
            targets["ones"] = Fraction(1)
        options = []
        for name, target in targets.items():
            options.append((name, {unit: size / target for unit, size in sizes.items()}))
        choices.append(options)
    for chosen in product(*choices):
        factors = {unit: factor for _, each in chosen for unit, factor in each.items()}
        names = " and ".join(name for name, _ in chosen)
        yield Conversion(factors, f"in {names}" if names else "")


def _common_unit(terms: Iterable[Term]) -> str:
    """Return a printed unit of terms that are added or compared, or "" if it is unknown, as for a product."""
    by_dimension = {}
    for printed in map(_unit, terms):
        if unit := unit_of(printed):
            by_dimension[unit.dimension] = printed
    if len(by_dimension) > 1:
        first, second, *_ = by_dimension.values()
        raise Undecided(f"{first} and {second} cannot be compared. If they are one unit, leave it out of a figure")
    return next(iter(by_dimension.values()), "")


def _unit(term: Term) -> str:
    if isinstance(term, Leaf):
        return term.figure.unit
    if term.name in SAME_UNIT:
        return _common_unit(term.operands)
    for operand in term.operands:
        _unit(operand)
    return ""
