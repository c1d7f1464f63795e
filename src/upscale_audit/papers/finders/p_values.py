"""P-values that do not follow from their test statistic, as statcheck (Nuijten and Epskamp) finds them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise

from upscale_audit.base.distributions import chi2_sf, f_sf, normal_sf, t_sf
from upscale_audit.papers.finders.relations import Relation, digits, half_digit, place, table_name, value
from upscale_audit.papers.reading.grids import Grid
from upscale_audit.papers.reading.numbers import Number
from upscale_audit.papers.reading.paper import Paper, Stretch

LOOK_BACK = 90  # characters from a p-value to the name of its test
DF = r"[0-9₀-₉]{1,7}(?:\.\d{1,3})?"
OPEN, CLOSE = r"(?:_? ?[(\[]|(?=[₀-₉]))", r"(?:[)\]]|(?<=[₀-₉]))"  # or they are a subscript
# Some publishers' fonts give ¼ for the equals sign.
TEST = (
    rf"(?<![^\W\d])(?<![Δ∆])(?:(?P<t>t){OPEN}(?:df ?= ?)?(?P<t_df>{DF}){CLOSE}"
    rf"|(?P<f>F){OPEN}(?P<f_df>{DF} ?, ?{DF}){CLOSE}"
    rf"|(?P<chi2>[χXx] ?\^?[²2]|(?i:chi-squared?)) ?\((?:df ?= ?)?(?P<chi2_df>\d{{1,4}})(?:, ?[Nn] ?[=¼] ?[\d,]+)?\)"
    rf"|(?P<r>r) ?\((?P<r_df>{DF})\)|(?P<z>[zZ]))"
)
EFFECT_SIZE = r"(?:[,;] ?[^\s=,;]{1,6} ?= ?[−-]?[\d.,]*\d)?"
REPORT = re.compile(
    rf"{TEST} ?[=¼] ?(?P<statistic>[−–-]? ?\d*\.?\d+){EFFECT_SIZE}[,;]? ?\(?[pP](?:[- ]value)? ?[=¼]? ?$"
)
P_NAME = re.compile(r"[pP](?:[- ]value)? ?[=¼]? ?$")
COLUMN = re.compile(TEST)
ONE_SIDED = re.compile(r"(?i)one[- ](?:tail|side)|directional")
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
        statistics = paper.numerals_in(Stretch(*found.span("statistic"))) if found else []
        if found and statistics:
            yield from _check(paper, found, statistics[0], p, place(paper, p))
    for grid in grids:
        for column, (label, following) in enumerate(pairwise(grid.columns)):
            named = COLUMN.fullmatch(label.parts[-1]) if label.parts else None
            if named and following.parts and P_NAME.fullmatch(following.parts[-1]):
                for row, cells in zip(grid.rows, grid.cells, strict=True):
                    statistic, cell = cells[column : column + 2]
                    if statistic and cell:
                        yield from _check(paper, named, statistic, cell, place(paper, cell, table_name(grid), row.text))


def _check(paper: Paper, found: re.Match[str], statistic: Number, p: Number, where: str) -> Iterator[Relation]:
    test = next(name for name in P_OF if found[name])
    written = unicodedata.normalize("NFKC", found.groupdict().get(f"{test}_df") or "")
    freedom = [float(part) for part in written.split(",") if part]
    is_sound = 0 <= p.figure.number <= 1 and not p.figure.unit and abs(p.figure.places) < 300
    if not is_sound or not all(freedom) or statistic.figure.bound or len(statistic.figure.text) > 20:
        return
    exact = P_OF[test](abs(value(statistic)), *freedom)
    formula = f"{{0}} == p_{test}({', '.join(['{1}', *(f'{df:g}' for df in freedom)])})"
    if _follows(p, test, statistic, freedom):
        yield Relation("p", True, (p, statistic), formula)
    elif test != "chi2" and _follows(p, test, statistic, freedom, share=0.5) and ONE_SIDED.search(paper.text):
        yield Relation("p", True, (p, statistic), f"{formula} / 2")
    elif test == "r" and freedom[0] > 2 and _follows(p, test, statistic, [freedom[0] - 2]):
        yield Relation("p", True, (p, statistic), "")  # Many give the sample's size for its degrees of freedom.
    elif exact > p.figure.high or not CORRECTED.search(
        paper.blocks[paper.block_at(p.start)].text
    ):  # Corrections raise it.
        against = _shown(exact, p)
        name = found[test] + (f"({written})" if written else "")
        text = (
            f"{where}: {name} = {digits(statistic)} gives p = {against}, "
            f"but the paper has p {p.figure.bound or '='} {digits(p)}."
        )
        yield Relation("p", False, (p, statistic), formula, (), against, text)


def _follows(p: Number, test: str, statistic: Number, freedom: list[float], share: float = 1) -> bool:
    """From any value that rounds to the statistic."""
    size, half = abs(value(statistic)), half_digit(statistic)
    low, high = (share * P_OF[test](end, *freedom) for end in (size + half, max(size - half, 0)))
    return low <= p.figure.high and high >= p.figure.low


def _shown(exact: float, p: Number) -> str:
    if exact < 1e-4:
        return f"{exact:.1e}"
    text = f"{exact:.{max(3, min(p.figure.places, 6), 1 - math.floor(math.log10(exact)))}f}"
    return text.removeprefix("0") if digits(p).startswith(".") else text
