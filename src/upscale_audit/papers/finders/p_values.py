"""Finds p-values that do not follow from their test statistic, as statcheck (Nuijten and Epskamp) finds them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction

from upscale_audit.base.distributions import chi2_sf, f_sf, normal_sf, t_sf
from upscale_audit.claims.rules.figures import Span
from upscale_audit.papers.finders.relations import Relation, digits, place
from upscale_audit.papers.finders.rounding import is_plain
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

LOOK_BACK = 90  # characters from a p-value to the name of its test
DF = r"[0-9₀-₉]{1,7}(?:\.\d{1,3})?"
OPEN, CLOSE = r"(?:_? ?[(\[]|(?=[₀-₉]))", r"(?:[)\]]|(?<=[₀-₉]))"  # or they are a subscript
TEST = (
    rf"(?<![^\W\d])(?<![Δ∆])(?:(?P<t>t){OPEN}(?:df ?= ?)?(?P<t_df>{DF}){CLOSE}"
    rf"|(?P<f>F){OPEN}(?P<f_df>{DF} ?, ?{DF}){CLOSE}"
    rf"|(?P<chi2>[χXx] ?\^?[²2]|(?i:chi-squared?)) ?\((?:df ?= ?)?(?P<chi2_df>\d{{1,4}})(?:, ?[Nn] ?= ?[\d,]+)?\)"
    rf"|(?P<r>r) ?\((?P<r_df>{DF})\)|(?P<z>[zZ]))"
)
# One other value may stand between, but not another p, which would leave open whose p this is.
EFFECT_SIZE = r"(?:[,;] ?(?![pP] ?=)[^\s=,;]{1,6} ?= ?[−-]?[\d.,]*\d)?"
REPORT = re.compile(rf"{TEST} ?= ?(?P<statistic>[−–-]? ?\d*\.?\d+){EFFECT_SIZE}[,;]? ?\(?[pP](?:[- ]value)? ?=? ?$")
P_NAME = re.compile(r"[pP](?:[- ]value)? ?=? ?$")
COORDINATE = re.compile(r"(?i)\by ?= ?\S+ (?:mm,? )?$")  # before the z of a position in the brain
ONE_SIDED = re.compile(r"(?i)one[- ](?:tail|side)|directional")
# A correction can only raise a p-value.
CORRECTED = re.compile(
    r"(?i)bonferroni|greenhouse|huynh|tukey|holm|scheff|[šs]id[áa]k|corrected|adjusted p|\bFDR\b|permut|exact"
)


def _p_of_r(r: float, df: float) -> float:
    return 2 * t_sf(r * math.sqrt(df / (1 - r * r)), df) if r < 1 else 0


P_OF: dict[str, Callable[..., float]] = {
    "t": lambda t, df: 2 * t_sf(t, df),
    "f": f_sf,
    "chi2": chi2_sf,
    "r": _p_of_r,
    "z": lambda z: 2 * normal_sf(z),
}


def check_p_values(paper: Paper, grids: list[Grid]) -> Iterator[Relation]:
    text = paper.text
    for p in paper.numerals:
        if not P_NAME.search(text, max(p.start - 12, 0), p.start):
            continue
        found = REPORT.search(text, max(p.start - LOOK_BACK, 0), p.start)
        if found and not COORDINATE.search(text, max(found.start() - 20, 0), found.start()):
            for statistic in paper.numerals_in(Stretch(*found.span("statistic"))):
                yield from _check(paper, found, statistic, p)


def _check(paper: Paper, found: re.Match[str], statistic: Number, p: Number) -> Iterator[Relation]:
    test = next(name for name in P_OF if found[name])
    written = unicodedata.normalize("NFKC", found.groupdict().get(f"{test}_df") or "")
    freedom = [float(part) for part in written.split(",") if part]
    if not _is_test(test, statistic, freedom, p):
        return
    arguments = ", ".join(["{1}", *map("{:g}".format, freedom)])
    formula = f"{{0}} == p_{test}({arguments})"
    interval = _p_interval(test, statistic, freedom)
    exact = P_OF[test](abs(float(statistic.figure)), *freedom)
    if interval.meets(p.figure):
        yield Relation("p", True, (p, statistic), formula)
    elif test != "chi2" and (interval / 2).meets(p.figure) and ONE_SIDED.search(paper.text):
        yield Relation("p", True, (p, statistic), f"{formula} / 2")
    elif _fits_fewer_degrees(p, test, statistic, freedom):
        yield Relation("p", True, (p, statistic), "")
    elif exact > p.figure.high or not CORRECTED.search(paper.blocks[paper.block_at(p.start)].text):
        against = _shown(exact, p)
        name = f"{found[test]}({written})".removesuffix("()")
        printed = f"p {p.figure.bound or '='} {digits(p)}"
        text = f"{place(paper, p)}: {name} = {digits(statistic)} gives p = {against}, but the paper has {printed}."
        yield Relation("p", False, (p, statistic), formula, (), against, text)


def _is_test(test: str, statistic: Number, freedom: list[float], p: Number) -> bool:
    is_position = test == "z" and statistic.figure.places == 0
    is_probability = 0 <= p.figure.number <= 1 and not p.figure.unit
    return is_probability and all(freedom) and is_plain(statistic) and not is_position


def _p_interval(test: str, statistic: Number, freedom: list[float]) -> Span:
    """Return the p-values of all the values that round to the statistic."""
    size, half = abs(statistic.figure.number), statistic.figure.half_digit
    return Span(*(P_OF[test](float(end), *freedom) for end in (size + half, max(size - half, Fraction()))))


def _fits_fewer_degrees(p: Number, test: str, statistic: Number, freedom: list[float]) -> bool:
    """Many give the sample's size for r, or the uncorrected degrees for an F that is corrected for sphericity."""
    if test == "r" and freedom[0] > 2:
        return _p_interval(test, statistic, [freedom[0] - 2]).meets(p.figure)
    if test != "f" or freedom[1] % freedom[0] or p.figure.bound:
        return False
    # Such a correction scales both degrees alike, and leaves the first at least 1.
    ends = [_p_interval(test, statistic, degrees) for degrees in (freedom, [1, freedom[1] / freedom[0]])]
    return Span(min(end.low for end in ends), max(end.high for end in ends)).meets(p.figure)


def _shown(exact: float, p: Number) -> str:
    if exact < 1e-4:
        return f"{exact:.1e}"
    text = f"{exact:.{max(3, min(p.figure.places, 6), 1 - math.floor(math.log10(exact)))}f}"
    return text.removeprefix("0") if digits(p).startswith(".") else text
