"""What a ledger file may hold."""

from typing import Annotated, Any, Self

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
from upscale_audit.claims.rules.statements import fill
from upscale_audit.claims.rules.tables import PrintedTable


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


FigureText = Annotated[str, BeforeValidator(_quoted), AfterValidator(_figure)]
MarginText = Annotated[str, BeforeValidator(_quoted), AfterValidator(_margin)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_one_line)]


class Entry(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, table: Any) -> Any:
        if isinstance(table, dict) and (unknown := [key for key in table if key not in cls.model_fields]):
            raise ValueError(f"{unknown[0]}: is not one of the known keys: {', '.join(cls.model_fields)}")
        return table


class Source(Entry):
    title: Text
    url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    about: Text | None = None  # what the publication is, for a reader who has not seen it
    conclusion: Text | None = None
    rests_on: list[str] = []  # ids or globs of the claims that the conclusion needs
    remarks: list[Text] = []  # what we noticed that is no claim of theirs


class Question(Entry):
    """Something that the source leaves open, with the one reading that we declare for all of its claims."""

    question: Text
    declared: Text
    others: list[Text] = Field(min_length=1)  # every other reasonable reading
    reason: Text


class Choice(Entry):
    """Something that we were free to choose, and what we had seen when we chose."""

    name: Text
    history: Text
    affects: list[str] = ["*"]  # ids or globs
    fitted_to: list[str] = []  # claims, or figures as ID/NAME; globs too


class Claim(Entry):
    id: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
    statement: Text  # {name} stands for a printed figure, so that each is written once
    section: Text
    qualifier: Text | None = None  # what we add to the authors' statement
    lacking: Text | None = None  # a device or procedure that is its very subject, and that we do not have
    printed: dict[str, FigureText] = {}
    table: Annotated[PrintedTable, PlainValidator(PrintedTable.parse)] | None = None
    margins: dict[str, MarginText] = {}

    @property
    def figures(self) -> dict[str, str]:
        """Every figure as printed, by name. A table's cell is named ROW/COLUMN."""
        return self.printed | (self.table.figures if self.table else {})

    @model_validator(mode="after")
    def _fill_statement(self) -> Self:
        if unknown := [name for name in self.margins if name not in self.figures]:
            raise ValueError(f"margins: {unknown[0]} is not one of the printed figures")
        self.statement = fill(self.statement, self.figures)
        return self


class Publication(Entry):
    source: Source
    reading: list[Question] = []
    choice: list[Choice] = []
    claim: list[Claim] = Field(min_length=1)
