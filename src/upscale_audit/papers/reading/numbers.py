"""Cuts text into numbers and words, in the same way for a paper and for the ledger's phrases.

Marks between digits are first respelt, each as one character, so that offsets hold and the ledger's own grammar finds
the figures. Each figure then takes the sign, bound or hedge that stands beside it.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from upscale_audit.claims.rules.figures import FIGURE, Figure
from upscale_audit.claims.rules.units import unit_of

SPELLINGS = """zero one two three four five six seven eight nine ten eleven twelve
thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
SPELT = {word: str(value) for value, word in enumerate(SPELLINGS.split())}
WORD = re.compile(r"[^\W\d]\w*(?:\.\d+)*|[=/]")
DASHES = "-−–\u2010\u2011"
DASHES_AS_MINUS = str.maketrans("–\u2010\u2011", "---")
CONTEXT = 80  # characters beside a number that can bear on it

# These patterns open with a character and only then look behind it, which lets the regex engine skip over prose.
FIGURE_START = re.compile(rf"[{DASHES}+<>≤≥⩽⩾($€£.0-9](?:(?<=[0-9])|(?=[{DASHES}+=($€£.\s]{{0,5}}[0-9]))")
OTHER_DIGIT = re.compile(r"[^\x00-\x7f](?<=\d)")
TIMES = re.compile(r"x(?<=\dx)(?<!\b0x)(?=\d)")  # as in 64x64, which is no name, but not in 0x94
RAISED_EXPONENT = re.compile(r"⁻(?<=\d[eE]⁻)[⁰¹²³⁴-⁹]+")  # as in 1e⁻⁴
LOWERED_FIGURE = re.compile(r"_(?<=\d_)(?=\d*\.\d)")  # a spread that is set as a subscript, as in 31.5_0.3
RAISED_POINT = re.compile(r"\d(?<![\w.·⋅∙]\d)\d*[·⋅∙](?!10[⁺⁻⁰¹²³⁴-⁹^])\d+(?!\d|[.·⋅∙](?!10[⁺⁻⁰¹²³⁴-⁹^])\d)")
APOSTROPHES = re.compile(r"[1-9](?<![\w.]\d)\d{0,2}(?:['\u2019]\d{3})+(?!\d)")
POINTS_THEN_COMMA = re.compile(r"[1-9](?<![\w.,]\d)\d{0,2}(?:\.\d{3})+,\d\d?(?![.,]?\d)")
COMMAS = re.compile(r"\d(?<![\w.]\d)\d*(?:,\d+)+")
SPACES = re.compile(r"[1-9](?<![\w.,×/:]\d)(?<!\d \d)(?<![^\W\d]-\d)\d{0,2}(?: \d{3})+(?!\w|,\d|(?:\.\d+)? \d|[×/:]\d)")
THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
F_TEST = re.compile(r"\bF_? ?[(\[]$")
LABEL = re.compile(r"(?i:\b(?:table|fig\.?|figure|section|eq\.?|day|week|step|stage|group|phase|level|top)) $")
LETTERS = re.compile(r"[^\W\d]{3}")

DOWN_ARROWS = "↓▼▽⇓⬇↘"
RANGE_DASH = re.compile(f" ?[{DASHES}] ?")
BEFORE_A_SIGN = re.compile(r"(?:[(\[=<>≤≥≈~;,]|\b(?:is|are|was|were|of|to|by|from|and|or|at|than|CI:?)) ?$")
POWER = re.compile(r"[⁰¹²³⁴-⁹]{1,2}(?![⁰¹²³⁴-⁹,⁻])|\^\d\d?(?![\d.])")

APPROXIMATE = {"about", "approximately", "approx.", "around", "roughly", "nearly", "almost", "circa", "ca.", "close to"}
APPROXIMATE |= {"~", "\u223c", "≈", "≃"}
BOUNDS = {f"{word} than": "<" for word in ("less", "fewer", "lower", "smaller", "shorter")}
BOUNDS |= {f"{word} than": ">" for word in ("more", "greater", "higher", "larger", "longer", "bigger")}
BOUNDS |= {f"{words} or equal to": {"<": "≤", ">": "≥"}[bound] for words, bound in BOUNDS.items()}
BOUNDS |= dict.fromkeys(("below", "under", "<"), "<")
BOUNDS |= dict.fromkeys(("above", "over", "exceed", "exceeds", "exceeded", "exceeding", "in excess of", ">"), ">")
BOUNDS |= dict.fromkeys(("at most", "at or below", "within", "up to", "≤"), "≤")
BOUNDS |= dict.fromkeys(("at least", "at or above", "≥"), "≥")
OPPOSITE = {"<": "≥", ">": "≤"}
HEDGES = "|".join(map(re.escape, sorted({*APPROXIMATE, *BOUNDS}, key=len, reverse=True)))
HEDGE = re.compile(rf"(?:\b(?P<negation>not?|never) )?(?<![^\W_])(?P<words>{HEDGES}) ?$", re.IGNORECASE)
HEDGE_ENDINGS = tuple({words.split()[-1] for words in (*APPROXIMATE, *BOUNDS)})
BOUND_AFTER = re.compile(r" or (?:(?P<lower>more|higher|greater|above)|less|fewer|lower|below)\b(?! than)")
NEGATED_CLAUSE = re.compile(r"(?:\b(?:not?|never|none|neither|nor|without|cannot)|n['\u2019]t)\b[^,;:.()]*$", re.I)
# "Averaged over 5 runs" and "under 3 conditions" bound nothing, and "by over 5 points" does.
PREPOSITIONS = ("over", "under", "within")
BEFORE_A_BOUND = re.compile(
    r"\b(?:is|are|was|were|be|been|by|of|on|with|to|in|for|at|from|has|have|had|well|just|slightly|takes?|took"
    r"|(?:reach|achiev|contain|us|requir)(?:e|es|ed|s|ing)?|stays?|remains?) $"
)
BEFORE_NO_BOUND = re.compile(
    r"\b(?:(?:averag|improv|comput|evaluat|measur|aggregat)\w*|means?|medians?|gains?|sum(?:med)?|shown|see|listed"
    r"|described|mentioned|the|table|figure) $",
    re.IGNORECASE,
)

parse_figure = lru_cache(maxsize=100_000)(Figure.parse)


@dataclass(eq=False, slots=True)
class Number:
    start: int
    end: int
    figure: Figure  # as a person reads it, with its sign and any bound in words
    spread: "Number | None" = None  # what follows its ±, which a ledger may hold as a figure of its own
    naming: bool = False  # A date, a citation or a number in words can be claimed, and needs no excuse.
    hedge: str = ""  # the text just before it that makes it a bound or approximate, such as "less than "
    approximate: bool = False
    doubt: str = ""  # how else a person might read it
    readings: tuple[Figure, ...] = ()  # what a ledger may hold in place of `figure`

    @property
    def spelling(self) -> str:
        """The number as a ledger writes it. "About" is kept where the zeros only fill places, as in 1,200."""
        figure = self.figure
        text = re.sub(r"(?<=\d)[\u2009\u200a\u202f](?=\d)", ",", figure.text)
        is_rounder = self.approximate and figure.is_whole and figure.number and figure.number % 10 == 0
        return f"about {text}" if is_rounder else text

    def agrees(self, printed: Figure) -> bool:
        """Tell whether a ledger's figure is this one, to the last digit. It may omit a unit, a bound or a ±."""
        return any(self._is(found, printed) for found in (self.figure, *self.readings))

    def _is(self, found: Figure, printed: Figure) -> bool:
        rounder = self.approximate and printed.places < found.places <= 0
        if found.number != printed.number or not (found.places == printed.places or rounder):
            return False
        if printed.bound and printed.bound != found.bound:
            return False
        if printed.unit and found.unit and not _same_unit(printed.unit, found.unit):
            return False
        return not printed.spread or bool(self.spread and self.spread.agrees(printed.spread))


@dataclass(eq=False, slots=True)
class Word:
    start: int
    end: int
    text: str  # in lower case


Token = Number | Word


def tokens_in(text: str, offset: int = 0) -> Iterator[Token]:
    """Cut text into numbers and words. Punctuation is left out, since formats differ in it."""
    return with_words(text, numbers_in(text, offset), offset)


def numbers_in(text: str, offset: int = 0) -> list[Number]:
    """Find the numbers that are written in digits. This is much faster than finding the words too."""
    marks = _Marks(text)
    numbers = list(_figures(marks.text, 0, len(text)))
    for index, number in enumerate(numbers):
        previous = numbers[index - 1] if index else None
        marks.add_doubt(number)
        _read_sign(marks.text, number, previous)
        _read_hedge(marks.text, number, previous)
        _read_power(marks.text, number)
    for number in numbers:
        for part in filter(None, (number, number.spread)):
            part.start += offset
            part.end += offset
    return numbers


def with_words(text: str, numbers: Iterable[Number], offset: int = 0) -> Iterator[Token]:
    """Yield the text's numbers, with the words between them. A number in words, up to twenty, is a number too."""
    text = TIMES.sub("×", text)
    position = 0
    for number in numbers:
        yield from _words(text, position, number.start - offset, offset)
        yield number
        position = (number.spread or number).end - offset
    yield from _words(text, position, len(text), offset)


def _words(text: str, start: int, end: int, offset: int) -> Iterator[Token]:
    for found in WORD.finditer(text, start, end):
        word = found[0].casefold()
        first, last = found.span()
        if word in SPELT:
            yield Number(offset + first, offset + last, parse_figure(SPELT[word]), naming=True)
        else:
            yield Word(offset + first, offset + last, word)


def _figures(text: str, position: int, stop: int) -> Iterator[Number]:
    while start := FIGURE_START.search(text, position, stop):
        found = FIGURE.match(text, start.start(), stop)
        position = found.end() if found else start.end()
        if not found:
            continue
        try:
            figure = parse_figure(found[0].translate(DASHES_AS_MINUS))
        except ValueError:  # Its ± is ambiguous, or it is endless, so the parts are taken alone.
            if found["spread"]:
                yield from _figures(text, found.start(), found.start("spread"))
                position = found.start("spread")
            continue
        spread = Number(found.start("spread"), position, figure.spread) if figure.spread else None
        yield Number(found.start(), spread.start if spread else position, figure, spread)


class _Marks:
    """The text with a point for each decimal mark, a comma between thousands, and a semicolon within lists."""

    def __init__(self, text: str) -> None:
        self._doubts: dict[int, tuple[str, str]] = {}  # by the offset of the first digit: the doubt, another reading
        self._decimal_commas = False
        text = OTHER_DIGIT.sub(lambda found: str(unicodedata.digit(found[0])), text)
        text = TIMES.sub("×", text).replace("...", " … ")
        text = RAISED_EXPONENT.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = LOWERED_FIGURE.sub(" ", text)
        text = RAISED_POINT.sub(lambda found: re.sub(r"\D", ".", found[0]), text)
        text = POINTS_THEN_COMMA.sub(self._decimal_comma, text)
        text = COMMAS.sub(self._commas, text)
        text = APOSTROPHES.sub(lambda found: re.sub(r"\D", ",", found[0]), text)
        self.text = SPACES.sub(self._spaces, text)
        for found in COMMAS.finditer(text) if self._decimal_commas else ():
            if found[0].count(",") == 1 and THOUSANDS.fullmatch(found[0]):
                self._may_be_decimal(found)

    def add_doubt(self, number: Number) -> None:
        if not self._doubts:
            return
        for offset in range(number.start, (number.spread or number).end):
            if offset in self._doubts:
                number.doubt, other = self._doubts[offset]
                if other and not number.spread:
                    _add_reading(number, re.sub(r"\d[\d,.]*", other, number.figure.text, count=1))

    def _commas(self, found: re.Match[str]) -> str:
        """Respell commas between digits as a list's semicolons or as a decimal point, or leave them for thousands."""
        digits, groups = found[0], found[0].split(",")
        before, after = _before(found.string, found.start()), found.string[found.end() : found.end() + 3]
        is_padded = any(len(group) > 1 and group[0] == "0" for group in groups[1:])  # as no item of a list is
        is_list = F_TEST.search(before) or before[-1:] + after[:1] in ("[]", "{}")
        if is_list and not is_padded:
            return digits.replace(",", ";")
        if THOUSANDS.fullmatch(digits) or len(groups) > 2 or re.match(r"\.\d", after):
            return digits
        if is_padded or after.lstrip().startswith(("%", "dB", "±")):
            return self._decimal_comma(found)
        is_pair = before.endswith(("(", "[", "(-", "(−", "[-", "[−")) and after.startswith((")", "]"))
        return self._doubtful_comma(found, is_pair=is_pair)

    def _doubtful_comma(self, found: re.Match[str], *, is_pair: bool) -> str:
        is_in_cell = _in_a_cell(found.string, *found.span())
        whole, decimals = found[0].split(",")
        is_fraction = whole == "0" and len(decimals) > 1
        if not is_pair and (is_in_cell or is_fraction):
            return self._decimal_comma(found)
        if is_in_cell or not is_pair:
            self._may_be_decimal(found)
        return found[0]

    def _decimal_comma(self, found: re.Match[str]) -> str:
        self._decimal_commas = True
        self._doubts[found.start()] = f"the comma in {found[0]} is read as a decimal point", ""
        return found[0].translate(str.maketrans(".,", "\u202f."))

    def _may_be_decimal(self, found: re.Match[str]) -> None:
        decimal = found[0].replace(",", ".")
        self._doubts[found.start()] = f"{found[0]} may stand for {decimal}", decimal

    def _spaces(self, found: re.Match[str]) -> str:
        """Respell spaces between thousands, unless they seem to part a plot's ticks or a row's cells."""
        first, *groups = found[0].split(" ")
        if not any(group[0] == "0" for group in groups):
            before = _before(found.string, found.start())
            has_decimals = re.match(r"\.\d", found.string[found.end() : found.end() + 2])
            if LABEL.search(before) or (len(first) == 3 and len(groups) > 1):
                return found[0]
            if has_decimals and before.endswith(") "):  # Some fonts give their = as a 5, as in "t(9) 5 104.2".
                return found[0]
            if len(first) == 3 or has_decimals:
                self._doubts[found.start()] = f"{found[0]} is read as one number, and may be two", ""
        return found[0].replace(" ", ",")


def _read_sign(text: str, number: Number, previous: Number | None) -> None:
    """Read a minus that the ledger's grammar leaves out: set apart, after a range's dash, or drawn as an arrow."""
    if not number.figure.text[0].isdigit() and number.figure.text[0] not in ".$€£":
        return
    start, end = number.start, (number.spread or number).end
    before = _before(text, start)
    negative = "-" + number.figure.text
    if _is_negated(text, number, previous, before):
        mark = before.rstrip(" ")[-1]
        if mark in DOWN_ARROWS or (mark != "−" and before.endswith(" ")):  # It may be no sign after all.
            number.readings += (number.figure,)
        number.start = start - len(before) + len(before.rstrip(" ")) - 1
        _respell(number, negative)
    elif before == "(" and text[end : end + 2] in (")", ")\t", ")\n"):
        number.doubt = f"({number.figure}) may stand for {negative}"
        _add_reading(number, negative)
    elif text[end : end + 1] in tuple(DOWN_ARROWS) and not text[end + 1 : end + 2].isdigit():
        number.doubt = f"{text[start : end + 1]} may stand for {negative}"
        _add_reading(number, negative)


def _is_negated(text: str, number: Number, previous: Number | None, before: str) -> bool:
    """Tell whether the last mark before a number is its minus sign."""
    stripped = before.rstrip(" ")
    if not stripped or stripped[-1] not in DOWN_ARROWS + DASHES:
        return False
    lead, mark = stripped[:-1], stripped[-1]
    is_apart = before.endswith(" ")
    is_in_cell = _in_a_cell(text, number.start, (number.spread or number).end)
    if mark in DOWN_ARROWS:  # After a word it says that lower is better, and after a bracket it downsamples.
        return not lead[-1:].isalpha() and lead[-1:] != ")" and (not is_apart or is_in_cell)
    mark_start = number.start - len(before) + len(lead)
    if previous and RANGE_DASH.fullmatch(text, previous.end, mark_start):
        # Two hyphens after a positive number are TeX's way to type one dash, as in 3--4.
        return not stripped.endswith("--") or previous.figure.number < 0
    return is_apart and _is_loose_minus(lead, mark, is_in_cell=is_in_cell)


def _is_loose_minus(lead: str, mark: str, *, is_in_cell: bool) -> bool:
    """Tell whether a dash with a space after it is a sign, by the text that leads up to it."""
    if not lead.strip(" "):
        return mark == "−" or is_in_cell
    if not BEFORE_A_SIGN.search(lead):
        return False
    return mark == "−" or not lead.rstrip()[-1].isalpha()


def _read_hedge(text: str, number: Number, previous: Number | None) -> None:
    figure = number.figure
    if figure.bound or figure.spread or text.startswith((" − ", " + "), number.end):  # as in "at least 1 − p"
        return
    before = _before(text, number.start)
    found = HEDGE.search(before) if before.rstrip(" ").lower().endswith(HEDGE_ENDINGS) else None
    if found and found["words"].lower() in APPROXIMATE:
        _read_approximation(number, found)
    elif found:
        _read_bound(text, number, previous, found)
    elif after := BOUND_AFTER.match(text, number.end):
        _respell(number, f"{'≥' if after['lower'] else '≤'} {figure}")


def _read_approximation(number: Number, hedge: re.Match[str]) -> None:
    lead = hedge.string[: hedge.start()]
    is_range = hedge["words"] in "~\u223c" and lead.rstrip(" ")[-1:].isdigit()  # as in 30 ~ 40
    if not is_range:
        number.approximate = True
        number.hedge = hedge.string[hedge.start("words") :]


def _read_bound(text: str, number: Number, previous: Number | None, found: re.Match[str]) -> None:
    """Read words such as "less than" as the number's bound, unless they only compare it or are a preposition."""
    figure = number.figure
    words, lead = found["words"].lower(), found.string[: found.start()]
    bound = OPPOSITE.get(BOUNDS[words], "") if found["negation"] else BOUNDS[words]
    _add_reading(number, f"{bound} {figure}")
    if not bound or words == "up to" or BEFORE_NO_BOUND.search(lead) or _is_compared(text, number, previous, found[0]):
        return  # "Up to 0.5 dB" states the largest that was found, which a bound would leave unchecked.
    if words in PREPOSITIONS and figure.is_whole and figure.unit != "%" and not BEFORE_A_BOUND.search(lead):
        if figure.number % 10 == 0:
            number.doubt = f"“{words} {figure}” may be the bound {bound} {figure}"
        return
    if bound in OPPOSITE and NEGATED_CLAUSE.search(lead):
        bound = OPPOSITE[bound]
        number.doubt = f"“{words} {figure}” follows a negation, and is read as {bound} {figure}"
    number.hedge = found[0]
    _respell(number, f"{bound} {figure}")


def _is_compared(text: str, number: Number, previous: Number | None, hedge: str) -> bool:
    """Tell whether words compare two numbers and bound neither, as in "31.2 dB, higher than 30.9 dB"."""
    if previous is None or previous.figure.bound or number.start - previous.end > CONTEXT:
        return False
    between = text[(previous.spread or previous).end : number.start - len(hedge)]
    ours, theirs = number.figure, previous.figure
    alike = ours.places > 0 and (ours.places, ours.unit) == (theirs.places, theirs.unit)
    return between == " " or (alike and not re.search(r"[.;\t\n]| and | but ", between))


def _read_power(text: str, number: Number) -> None:
    """Note both readings of a raised number after a whole one: a power in 2¹⁶, and a citation in 45⁷."""
    power = POWER.match(text, number.end)
    if power and number.figure.text.isdigit():
        exponent = int(unicodedata.normalize("NFKC", power[0].lstrip("^")))
        number.doubt = f"{number.figure}{power[0]} is read as {number.figure}, and may be a power"
        _add_reading(number, str(int(number.figure) ** exponent) if len(number.figure.text) < 5 else "")


def _respell(number: Number, text: str) -> None:
    number.figure = _parse(text) or number.figure


def _add_reading(number: Number, text: str) -> None:
    if figure := _parse(text):
        number.readings += (figure,)


def _parse(text: str) -> Figure | None:
    try:
        return parse_figure(text)
    except ValueError:  # It has grown past the longest figure.
        return None


def _before(text: str, offset: int) -> str:
    """Return what leads up to the offset, within its cell or line."""
    return text[max(offset - CONTEXT, 0) : offset].rpartition("\t")[2].rpartition("\n")[2]


def _in_a_cell(text: str, start: int, end: int) -> bool:
    """Tell whether a stretch of text stands among numbers, and not among words."""
    after = text[end : end + CONTEXT].partition("\t")[0].partition("\n")[0]
    return not LETTERS.search(f"{_before(text, start)} {after}")


def _same_unit(first: str, second: str) -> bool:
    """Tell whether two units are the same, however they are spelt. Points and percentages are not."""
    unit = unit_of(first)
    is_equal = unit is not None and unit == unit_of(second) and "pp" not in (first, second)
    return is_equal or first.split()[0] == second.split()[0]
