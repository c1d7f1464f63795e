"""The keys of a ledger file, and their validation."""

import difflib
import fnmatch
import json
import re
from collections.abc import Container, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from upscale_audit.claims.rules.figures import Figure, Margin
from upscale_audit.claims.rules.places import Phrase
from upscale_audit.claims.rules.tables import PrintedTable

SPREAD = ".spread"
BRACES = re.compile(r"\{([^{}\\]+)\}")
BEFORE_AN_ARGUMENT = re.compile(r"(\\[A-Za-z]+\*?(\[[^\]]*\])?|[_^}])$")


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def toml_string(text: str) -> str:
    """Quote text for TOML, which accepts all of JSON's escapes."""
    return json.dumps(text, ensure_ascii=False)


def _quoted(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f'write it in quotes, as "{value}", so that it keeps its printed digits')
    return value


def _figure(text: str) -> str:
    return Figure.parse(text).text


def _margin(text: str) -> str:
    Margin.parse(text)
    return text


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _phrase(text: str) -> str:
    Phrase.parse(text)
    return text


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


FigureText = Annotated[str, BeforeValidator(_quoted), AfterValidator(_figure)]
MarginText = Annotated[str, BeforeValidator(_quoted), AfterValidator(_margin)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_one_line)]
Phrases = Annotated[list[Annotated[Text, AfterValidator(_phrase)]], BeforeValidator(_listed)]


class LedgerEntry(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        if isinstance(table, dict) and (unknown := [key for key in table if key not in cls.model_fields]):
            raise ValueError(f"{unknown[0]}: is not one of the known keys: {', '.join(cls.model_fields)}")
        return table


class Source(LedgerEntry):
    title: Text
    url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    file: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")] | None = None  # the paper, relative to the ledger
    about: Text | None = None  # what the publication is, for a reader who has not seen it
    conclusion: Text | None = None
    qualifier: Text | None = None  # what we add to the conclusion, shown wherever its status is
    rests_on: list[str] = []  # ids or globs of the claims that the conclusion needs
    remarks: list[Text] = []  # what we noticed that is not one of their claims


class Question(LedgerEntry):
    """Something that the source leaves open, with the one reading that we declare for all of its claims."""

    question: Text
    declared: Text
    others: list[Text] = Field(min_length=1)  # every other reasonable reading
    reason: Text


class Choice(LedgerEntry):
    """Something that we were free to choose, and what we had seen when we chose."""

    name: Text
    history: Text
    affects: list[str] = ["*"]  # ids or globs
    fitted_to: list[str] = []  # claims, or figures as ID/NAME; globs too
    fitted_subjects: list[str] = []  # such as a model; a conclusion cannot survive for them on independent evidence


class ClaimKeys(BaseModel):
    """A claim's keys, as the ledger, the results and the baseline all have them."""

    id: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
    statement: Text  # {name} stands for a printed figure, so that each is written once
    section: Text
    qualifier: Text | None = None  # what we add to the authors' statement
    at: Phrases = []  # where the paper says it
    draft: bool = False  # It may still lack a check.
    lacking: Text | None = None  # a device or procedure that the claim is about, and that we do not have
    printed: dict[str, FigureText] = {}
    margins: dict[str, MarginText] = {}
    arithmetic: Annotated[list[Text], BeforeValidator(_listed)] = []
    inferred: list[Text] = []  # arithmetic that `init` wrote, and not a person; it runs first
    expect: Literal["holds", "fails", "inconclusive"] = "holds"  # the weakest outcome of its arithmetic
    counts: list[str] = []  # names or globs of the whole numbers that are exact
    rounded: list[str] = []  # and of those that are not
    ambiguous: list[str] = []  # names of the figures that may stand for another value, and so refute nothing
    misread: dict[str, str] = {}  # a figure's name, or a table's label -> what the paper's reader finds in its place


class Claim(LedgerEntry, ClaimKeys):
    table: Annotated[PrintedTable, PlainValidator(PrintedTable.parse)] | None = None

    @property
    def figures(self) -> dict[str, str]:
        """Every figure as printed, by name. A table's cell is named ROW/COLUMN."""
        return self.printed | (self.table.figures if self.table else {})

    @property
    def parts(self) -> dict[str, Figure]:
        """Everything that a check can read: the figures, and the number after each ± as NAME.spread."""
        figures = {name: Figure.parse(text) for name, text in self.figures.items()}
        return figures | {name + SPREAD: figure.spread for name, figure in figures.items() if figure.spread}

    @property
    def is_drafted(self) -> bool:
        """Whether it still shows that `init` wrote it."""
        return self.draft or "inferred" in self.model_fields_set

    def has(self, name: str) -> bool:
        return name in self.printed or bool(self.table and name in self.table.figures)

    def figure(self, name: str) -> Figure:
        """Return a printed figure, a cell, or the spread of either."""
        if name in self.printed:
            return Figure.parse(self.printed[name])
        if self.table and name in self.table.figures:
            return Figure.parse(self.table.figures[name])
        if name.endswith(SPREAD):
            spread = self.figure(name.removesuffix(SPREAD)).spread
            if spread:
                return spread
        near = difflib.get_close_matches(name, self.figures, n=1)
        suggestion = f". Did you mean {near[0]}?" if near else ""
        raise LookupError(f"the ledger has no printed figure {name!r} for {self.id}{suggestion}")

    def margin(self, name: str) -> Margin | None:
        """Return the figure's own margin, or that of the first matching glob. Globs skip bounds and spreads."""
        if name in self.margins:
            return Margin.parse(self.margins[name])
        if name.endswith(SPREAD):
            return None
        for pattern, text in self.margins.items():
            if fnmatch.fnmatchcase(name, pattern) and not self.figure(name).bound:
                return Margin.parse(text)
        return None

    @model_validator(mode="after")
    def _check_and_complete(self) -> Self:
        inferred = [text for text in self.inferred if text not in self.arithmetic]
        self.arithmetic = inferred + self.arithmetic
        if "expect" in self.model_fields_set and not self.arithmetic:
            raise ValueError(
                "expect: pins the claim's arithmetic, and it has none. A test states its own in its marker"
            )
        parts = self.parts
        self._check_names(parts)
        self._check_counts_and_margins(parts)
        self._check_misread()
        self.statement = fill(self.statement, self.figures)
        return self

    def _check_names(self, parts: Mapping[str, Figure]) -> None:
        """Check that each key which names a figure names one that the claim has."""
        cells = self.table.figures if self.table else {}
        if twice := self.printed.keys() & cells.keys():
            raise ValueError(f"printed: {min(twice)} is also a cell of the table")
        _require_figures("ambiguous", self.ambiguous, parts)
        for phrase in self.at:
            _require_figures("at", Phrase.parse(phrase).names, self.figures)
        for key, patterns in (("margins", self.margins), ("counts", self.counts), ("rounded", self.rounded)):
            unmatched = [pattern for pattern in patterns if not fnmatch.filter(parts, pattern)]
            _require_figures(key, unmatched, parts)

    def _check_counts_and_margins(self, parts: Mapping[str, Figure]) -> None:
        for name, figure in parts.items():
            is_rounded = name in self.rounded or not figure.is_whole
            if name in self.counts and is_rounded:
                raise ValueError(f"counts: {name} is {figure}, which is rounded")
            margin = self.margin(name)
            if margin and (misfit := margin.misfit(figure)):
                raise ValueError(f"margins: {name}: {misfit}")

    def _check_misread(self) -> None:
        figures = self.figures
        labels = [self.table.corner, *self.table.rows, *self.table.columns] if self.table else []
        for name, read in self.misread.items():
            if name not in figures and name not in labels:
                raise ValueError(f"misread: {name} is not one of the printed figures, or of the table's labels")
            if name in figures and read:
                Figure.parse(read)


def _require_figures(key: str, names: Iterable[str], known: Container[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: {name} is not one of the printed figures")


class Excuse(LedgerEntry):
    """Numbers in the paper that need no claim: those inside its phrases, or with its values, or both."""

    at: Phrases = []
    numbers: list[FigureText] = []
    reason: Text

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.at and not self.numbers:
            raise ValueError("needs `at`, `numbers` or both")
        return self

    def __str__(self) -> str:
        return f"{', '.join(self.numbers) or 'every number'} at {' | '.join(self.at) or 'any place'}: {self.reason}"


class Dismissal(LedgerEntry):
    """A false alarm of `check`, identified by the keys of its JSON."""

    kind: Text
    printed: Annotated[str, BeforeValidator(_quoted)]
    against: Annotated[str, BeforeValidator(_quoted)]
    reason: Text

    def __str__(self) -> str:
        return f"the {self.kind} finding of {self.printed} against {self.against}: {self.reason}"


class Publication(LedgerEntry):
    source: Source
    reading: list[Question] = []
    choice: list[Choice] = []
    claim: list[Claim] = Field(min_length=1)
    excuse: list[Excuse] = []
    dismiss: list[Dismissal] = []

    @property
    def name(self) -> str:
        return self.claim[0].id.partition(".")[0]


def fill(statement: str, figures: Mapping[str, str]) -> str:
    """Replace each {name} with that printed figure, and keep LaTeX's braces."""
    filled = ""
    position = 0
    for braces in BRACES.finditer(statement):
        name = braces[1]
        before = statement[position : braces.start()]
        in_maths = statement.count("$", 0, braces.start()) % 2 == 1
        if name in figures:
            filled += before + figures[name]
            position = _after_unit(statement, braces.end(), figures[name])
        elif _is_mistyped(name, before, figures, in_maths=in_maths):
            raise ValueError(
                f"statement: {name} is not one of the printed figures. "
                f"For LaTeX, put the statement in single quotes; plain braces are \\{{{name}\\}}"
            )
    return filled + statement[position:]


def _after_unit(statement: str, position: int, figure: str) -> int:
    """Return where the statement continues, so that "{share}%" does not repeat the unit of "57%"."""
    unit = Figure.parse(figure).unit
    repeated = re.match(rf" ?{re.escape(unit)}(?!\w)", statement[position:])
    return position + repeated.end() if unit and repeated else position


def _is_mistyped(name: str, before: str, figures: Mapping[str, str], *, in_maths: bool) -> bool:
    if name.isdigit() or BEFORE_AN_ARGUMENT.search(before):
        return False
    if re.fullmatch(r"\w+", name) and not in_maths:
        return True
    could_be_a_name = re.fullmatch(r"\w+", name) or ("/" in name and any("/" in known for known in figures))
    return bool(could_be_a_name and difflib.get_close_matches(name, figures))
