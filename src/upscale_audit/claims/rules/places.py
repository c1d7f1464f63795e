"""How a ledger says where something is in its paper, and the result of comparing the two."""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

HOLE = re.compile(r"\{([^{}]*)\}")
GAP = re.compile(r"\.\.\.|…")
ONLY = re.compile(r" @([1-9][0-9]{0,5})$")


@dataclass(frozen=True)
class Phrase:
    """A few of the paper's words. {name} is that figure, {} any number, ... skips ahead, and @2 picks a match."""

    parts: list[str]
    open_ended: bool  # It ends in ..., and so runs to the paragraph's end.
    only: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        only = ONLY.search(text)
        parts = [part.strip() for part in GAP.split(ONLY.sub("", text))]
        open_ended = len(parts) > 1 and not parts[-1]
        if open_ended:
            parts.pop()
        if not all(re.search(r"[\w{]", part) for part in parts):
            raise ValueError(f"{text!r} needs a word or a number before each ...")
        return cls(parts, open_ended, int(only[1]) if only else None)

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in HOLE.findall(part) if name]


class Found(BaseModel):
    """A number in the paper."""

    text: str
    where: str
    context: str


class Claimed(Found):
    claim: str
    figure: str | None  # None in the label of a table's row or column
    exact: bool  # False where the ledger gives no `at`, so that the place was inferred


class Excused(Found):
    reason: str


class Missing(BaseModel):
    """Something in the ledger that the paper does not have at its place."""

    claim: str | None  # None for an excuse
    figure: str | None  # None where the place itself is not found
    text: str  # as the ledger has it
    paper: str | None  # what the paper has there instead
    where: str | None
    message: str


class Overruled(BaseModel):
    """An accepted difference between the ledger and what was read from the paper."""

    claim: str
    figure: str | None  # None for the label of a table's row or column
    text: str  # as the ledger has it
    paper: str | None  # what was read there, if anything
    where: str

    def __str__(self) -> str:
        subject = f"{self.claim}/{self.figure}" if self.figure else f"{self.claim}, a label"
        read = f"“{self.paper}”" if self.paper else "nothing"
        return f"{subject}: the ledger has “{self.text}”, where {read} was read ({self.where})"


@dataclass(frozen=True)
class Mark:
    start: int
    end: int
    kind: Literal["place", "claimed", "excused", "uncovered", "drifted"]
    claim: str | None = None
    figure: str | None = None
    note: str = ""


class PaperFinding(BaseModel):
    """A finding of `check` in the paper, with the keys of its JSON."""

    kind: str
    printed: str
    against: str
    text: str
    dismissed: str | None = None  # the ledger's reason, if it calls this a false alarm
    figures: list[str] = Field(default=[], exclude=True)  # those that state the number in question, as "claim/name"
    advice: str = Field(default="", exclude=True)

    @property
    def fails_the_run(self) -> bool:
        """An outlier is only worth a look: it contradicts nothing."""
        return self.dismissed is None and self.kind != "outlier"

    def __str__(self) -> str:
        if self.dismissed:
            return f"dismissed: {self.text} Reason: {self.dismissed}"
        return f"{'outlier' if self.kind == 'outlier' else 'finding'}: {self.text}"


class Coverage(BaseModel):
    """One publication, against its paper."""

    name: str
    source: str
    file: str  # without its folder
    claimed: list[Claimed]
    excused: list[Excused]
    uncovered: list[Found]
    missing: list[Missing]
    overruled: list[Overruled] = []
    findings: list[PaperFinding] = []
    remarks: list[str] = []  # such as a row that `check` set aside; they fail nothing
    claims: list[str] = Field(default=[], exclude=True)  # their ids
    # Only the page shows the paper's text.
    paper: Any = Field(default=None, exclude=True)
    marks: list[Mark] = Field(default=[], exclude=True)
