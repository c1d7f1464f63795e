"""Printed figures as rounding intervals, in exact arithmetic."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

# Those that are looked for after a number in running text
UNITS = (
    *("%", "‰", "°C", "°", "×", "pp", "dB", "px", "bpp", "fps", "FPS", "bits", "bit", "bytes"),
    *("kB", "KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "Hz", "kHz", "MHz", "GHz", "GFLOPs", "FLOPs"),
    *("T", "MFLOPs", "TFLOPs", "GMACs", "MMACs", "sec", "seconds", "minutes", "hours"),
    *("ns", "µs", "μs", "ms", "s", "min", "h", "nm", "µm", "μm", "mm", "cm", "km", "mg", "kg", "ml", "mL"),
    *("k", "K", "M", "B", "G", "thousand", "million", "billion", "percent"),
)
MAX_FIGURE_LENGTH = 100  # characters
THIN = "\u2009\u202f\u200a"
GAP = rf"[ \u00a0{THIN}]?"
SIGN = r"[+\-−–\u2010\u2011]"
DIGITS = rf"(?:(?:[1-9][0-9]{{0,2}}(?:[,{THIN}][0-9]{{3}})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)"
POWER = rf"10(?:[⁺⁻]?[⁰¹²³⁴-⁹]{{1,3}}|\^{SIGN}?[0-9]{{1,3}}|\^[{{(]{SIGN}?[0-9]{{1,3}}[}})])"
EXPONENT = rf"(?:[eE]{SIGN}?[0-9]{{1,3}}|{GAP}[×x·⋅*]{GAP}{POWER})(?![0-9])"
NUMBER = rf"(?:{POWER}|{DIGITS}(?:{EXPONENT})?)"
KNOWN_UNIT = rf"(?:{'|'.join(sorted(UNITS, key=len, reverse=True))})(?!\w|(?<=×){GAP}[0-9])"
ANY_UNIT = r"(?:[%‰°×]|[^\W\d_⁰¹²³⁴-⁹])(?:[%°/. ²³]|[^\W\d_⁰¹²³⁴-⁹])*"


def _grammar(unit: str) -> str:
    return (
        rf"(?:(?P<bound><=|>=|[<>≤≥⩽⩾]){GAP})?"
        rf"(?P<bracket>\((?={SIGN}?{DIGITS}{GAP}±{GAP}{DIGITS}\){EXPONENT}))?"
        rf"(?P<sign>(?<![\w%)\-–]){SIGN})?(?P<currency>[$€£])?(?P<number>{NUMBER})"
        rf"(?:(?:{GAP}(?P<first_unit>{unit}))?{GAP}(?:±|\+/?[-−]){GAP}(?P<spread>{NUMBER}))?"
        rf"(?(bracket)\)(?P<shared>{EXPONENT}))"
        rf"(?:{GAP}(?P<unit>{unit}))?"
    )


# Finds figures in running text: not the digits of a name (Set5) or of a version (1.2.3), and only the known units.
FIGURE = re.compile(rf"(?:(?<![\w.])|(?=[<>≤≥⩽⩾])){_grammar(KNOWN_UNIT)}(?![0-9]|\.[0-9])")
WHOLE_FIGURE = re.compile(_grammar(ANY_UNIT))  # In a ledger, any word after the number is its unit.
HEDGE = re.compile(r"about |[~≈] ?")
LATEX = {r"\%": "%", r"\pm": "±", r"\times": "×", r"\cdot": "·", "{,}": ",", r"\,": " ", r"\leq": "≤", r"\geq": "≥"}
BOUNDS = {"<=": "≤", "⩽": "≤", ">=": "≥", "⩾": "≥"}
TO_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻−–\u2010\u2011", "0123456789+-----", f",{THIN}^{{}}()")

End: TypeAlias = Fraction | float  # a float only for the infinite end of a bound
Operand: TypeAlias = "Span | Fraction | int"


@dataclass(frozen=True)
class Span:
    """A closed interval. Both ends count, since we do not know which way the authors round a half."""

    low: End
    high: End

    def __contains__(self, value: float | Fraction) -> bool:
        return bool(self.low <= value <= self.high)

    def meets(self, other: "Span") -> bool:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return low < high or (low in self and low in other)

    def show(self, places: int) -> str:
        return f"{float(self.low):,.{places}f} to {float(self.high):,.{places}f}"

    def __add__(self, other: Operand) -> "Span":
        right = _span(other)
        return Span(self.low + right.low, self.high + right.high)

    def __sub__(self, other: Operand) -> "Span":
        return self + _span(other) * -1

    def __mul__(self, other: Operand) -> "Span":
        right = _span(other)
        # Zero times an infinite end is zero, since that end is never reached.
        corners = [a * b if a and b else Fraction(0) for a in (self.low, self.high) for b in (right.low, right.high)]
        return Span(min(corners), max(corners))

    def __truediv__(self, other: Operand) -> "Span":
        right = _span(other)
        if 0 in right:
            raise ZeroDivisionError("the divisor's interval holds zero")
        low, high = (1 / end if isinstance(end, Fraction) else Fraction(0) for end in (right.high, right.low))
        return self * Span(low, high)

    def __rsub__(self, other: Operand) -> "Span":
        return _span(other) - self

    def __rtruediv__(self, other: Operand) -> "Span":
        return _span(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


@dataclass(frozen=True)
class Figure(Span):
    """A number as printed, standing for every value that rounds to it. Take `int()` of an exact count.

    It stays in its printed unit, and a ± never widens it. A bound stands for all the values on its side.
    After "about", the zeros that end a whole number are not significant.
    """

    text: str
    number: Fraction  # its digits, which for a bound are the limit
    places: int
    unit: str = ""
    bound: str = ""  # <, ≤, > or ≥
    spread: "Figure | None" = None  # what follows the ±
    approximate: bool = False

    @classmethod
    @lru_cache(maxsize=2**14)
    def parse(cls, text: str) -> "Figure":
        parts, approximate = _match_figure(text)
        exponent = parts["shared"] or ""
        digits = _decimal(parts["sign"] or "", parts["number"] + exponent)
        number = Fraction(digits)
        places = _significant_places(digits, approximate=approximate)
        bound = BOUNDS.get(parts["bound"], parts["bound"] or "")
        low, high = _rounding_interval(number, places, bound)
        unit = parts["first_unit"] or parts["unit"] or parts["currency"] or ""
        spread = None
        if parts["spread"]:
            spread = replace(cls.parse(parts["spread"] + exponent), unit=unit)
        return cls(low, high, text, number, places, unit, bound, spread, approximate)

    @property
    def value(self) -> Fraction:
        if self.bound:
            raise ValueError(f"{self.text} is a bound, and has no value of its own; use `in`, `meets` or `matches`")
        return self.number

    @property
    def as_written(self) -> Span:
        """For a bound, the values on its side of the limit itself, with no allowance for rounding."""
        return Span(-math.inf, self.number) if self.bound in ("<", "≤") else Span(self.number, math.inf)

    @property
    def is_whole(self) -> bool:
        """Whether it is written as a count could be."""
        return self.places == 0 and not (self.bound or self.spread or self.approximate)

    @property
    def half_digit(self) -> Fraction:
        return Fraction(10) ** -self.places / 2

    def meets(self, other: Span) -> bool:
        """Two figures of one precision touch at a boundary, but one value would not be printed in two ways."""
        if isinstance(other, Figure) and self.places == other.places and not (self.bound or other.bound):
            return self.number == other.number
        return super().meets(other)

    def __contains__(self, value: float | Fraction) -> bool:
        # A float stands for its shortest decimal, so that 0.12345 lies on the edge of 0.1234 and of 0.1235.
        exact = Fraction(str(value)) if isinstance(value, float) and math.isfinite(value) else value
        on_strict_limit = self.bound in ("<", ">") and exact == self.number
        return super().__contains__(exact) and not on_strict_limit

    def __str__(self) -> str:
        return self.text

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        if self.value.denominator != 1:
            raise ValueError(f"{self.text} is not a count")
        return int(self.value)


@dataclass(frozen=True)
class Margin:
    """How far a measurement may lie from a figure: "0.02" either way, or "0.02 below" and any amount above."""

    size: Figure
    side: str  # "below", "above", or empty for both

    @classmethod
    def parse(cls, text: str) -> "Margin":
        size, _, side = text.strip().rpartition(" ")
        if side not in ("below", "above"):
            size, side = text.strip(), ""
        parts = FIGURE.fullmatch(size)  # It takes only known units, so that a mistyped side is not taken for one.
        if parts is None or parts["bound"] or parts["spread"] or Figure.parse(size).number < 0:
            raise ValueError(f'{text!r} is not a margin such as "0.02", "0.02 below" or "0.02 above"')
        return cls(Figure.parse(size), side)

    def around(self, figure: Figure) -> tuple[Fraction | float, Fraction | float]:
        low = -math.inf if self.side == "above" else figure.value - self.size.value
        high = math.inf if self.side == "below" else figure.value + self.size.value
        return low, high

    def misfit(self, figure: Figure) -> str | None:
        if figure.bound:
            return f"{figure} is a bound, which is its own limit and takes no margin"
        if self.size.unit not in ("", figure.unit):
            return f"{self.size} is not in the unit of {figure}; a margin is never scaled or relative"
        return None

    def show(self, figure: Figure) -> str:
        if self.side:
            open_side = "above" if self.side == "below" else "below"
            return f"{figure}, at most {self.size} {self.side} or any amount {open_side}"
        return f"{figure}, within {self.size}" if figure.spread else f"{figure} ± {self.size}"


def _match_figure(text: str) -> tuple[re.Match[str], bool]:
    """Return a figure's parts, and whether a word such as "about" precedes it. Raise ValueError if it is ambiguous."""
    tidy = _tidy(text)
    hedge = HEDGE.match(tidy)
    if hedge:
        tidy = tidy[hedge.end() :]
    parts = WHOLE_FIGURE.fullmatch(tidy) if len(text) <= MAX_FIGURE_LENGTH else None
    if parts is None or (hedge and parts["bound"]):
        raise ValueError(f'{text!r} is not a number such as "0.9251", "1,200", "57%", "< 0.001" or "1.2 ± 0.3"')
    spread = parts["spread"]
    if spread and parts["bound"]:
        raise ValueError(f"{text!r} is both a bound and a ±; write two figures")
    if spread and re.search(POWER, spread) and re.fullmatch(DIGITS, parts["number"]):
        raise ValueError(f'{text!r} leaves open what the power of ten covers; write it as "(1.2 ± 0.3)×10⁻³"')
    return parts, bool(hedge)


def _significant_places(digits: Decimal, *, approximate: bool) -> int:
    """Return the number of decimals. It is negative for "about 1,200", whose last zeros are not significant."""
    places = -int(digits.as_tuple().exponent)
    if approximate and places == 0 and digits:
        whole = str(int(digits))
        return len(whole.rstrip("0")) - len(whole)
    return places


def _rounding_interval(number: Fraction, places: int, bound: str) -> tuple[End, End]:
    """Return the values that print so. "≥ 99.1" may be said of 99.09, but "< 0.05" is never true of 0.051."""
    half = Fraction(10) ** -places / 2
    match bound:
        case "<":
            return -math.inf, number
        case "≤":
            return -math.inf, number + half
        case ">":
            return number, math.inf
        case "≥":
            return number - half, math.inf
    return number - half, number + half


def _tidy(text: str) -> str:
    """A ledger's figure stands alone, so a plain space between its thousands is certainly part of it."""
    for command, symbol in LATEX.items():
        text = text.replace(command, symbol)
    return re.sub(r"(?<=[0-9]) (?=[0-9]{3})", THIN[0], " ".join(text.split()))


def _decimal(sign: str, number: str) -> Decimal:
    if power := re.search(rf"(?:{GAP}[×x·⋅*]{GAP}|^)({POWER})$", number):
        number = f"{number[: power.start()] or 1}e{power[1].removeprefix('10')}"
    return Decimal((sign + number).translate(TO_ASCII))


def _span(value: Operand) -> Span:
    return value if isinstance(value, Span) else Span(Fraction(value), Fraction(value))
