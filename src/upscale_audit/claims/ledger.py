"""Reads the ledger: one TOML file a publication."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from upscale_audit.claims.figures import Figure
from upscale_audit.errors import InputError

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _number(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f'write it in quotes, as "{value}", so that it keeps its printed digits')
    return Figure.parse(value).text


Number = Annotated[str, BeforeValidator(_number)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: Text
    url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    conclusion: Text | None = None
    rests_on: list[str] = []  # ids or globs of the claims that the conclusion needs


class Claim(BaseModel):
    model_config = ConfigDict(extra="forbid")
    id: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
    statement: Text  # {name} stands for a printed figure, so that each is written once
    section: Text
    printed: dict[str, Number] = {}
    margins: dict[str, Number] = {}

    @model_validator(mode="after")
    def _fill_statement(self) -> Self:
        for field, names in (("statement", PLACEHOLDER.findall(self.statement)), ("margins", list(self.margins))):
            if unknown := [name for name in names if name not in self.printed]:
                raise ValueError(f"{field}: {unknown[0]} is not one of the printed figures")
        self.statement = PLACEHOLDER.sub(lambda match: self.printed[match[1]], " ".join(self.statement.split()))
        return self


class Publication(BaseModel):
    model_config = ConfigDict(extra="forbid")
    source: Source
    claim: list[Claim] = Field(min_length=1)


@dataclass(frozen=True)
class Ledger:
    claims: dict[str, Claim]
    sources: dict[str, Source]  # by claim id

    def select(self, patterns: Sequence[str]) -> list[str]:
        """The ids that match any pattern, in the ledger's order; all of them if there is no pattern."""
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in self.claims):
                raise InputError(f"no claim matches {pattern!r}.{self.suggest(pattern)}")
        return [name for name in self.claims if not patterns or any(fnmatchcase(name, p) for p in patterns)]

    def suggest(self, name: str) -> str:
        near = [known for known in self.claims if name and name.lower() in known.lower()][:4]
        near = near or difflib.get_close_matches(name, self.claims, cutoff=0.5)
        return f" Did you mean {' or '.join(near)}?" if near else ""

    def figure(self, claim: str, name: str) -> Figure:
        if name not in self.claims[claim].printed:
            raise LookupError(f"the ledger has no printed figure {name!r} for {claim}")
        return Figure.parse(self.claims[claim].printed[name])


def load_ledger(folder: Path) -> Ledger:
    files = sorted(path for path in folder.glob("*.toml") if not path.name.startswith("."))
    if not files:
        raise InputError(f"{folder}: holds no ledger (*.toml)")
    ledger, publications = Ledger({}, {}), {path: _read(path) for path in files}
    for path, publication in publications.items():
        for claim in publication.claim:
            if claim.id in ledger.claims:
                raise InputError(f"{path}: claim {claim.id}: id: is used twice")
            ledger.claims[claim.id], ledger.sources[claim.id] = claim, publication.source
    for path, publication in publications.items():
        try:
            ledger.select(publication.source.rests_on)
        except InputError as error:
            raise InputError(f"{path}: source.rests_on: {error}") from None
    return ledger


def _read(path: Path) -> Publication:
    try:
        raw = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8; save it again in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None
    try:
        return Publication.model_validate(raw)
    except ValidationError as error:
        lines = [[str(path), *_place(raw, e["loc"]), e["msg"].removeprefix("Value error, ")] for e in error.errors()]
        raise InputError("\n".join(": ".join(filter(None, line)) for line in lines)) from None


def _place(raw: dict[str, Any], location: tuple[int | str, ...]) -> list[str]:
    match location:
        case ("claim", int(index), *field) if isinstance(raw["claim"][index], dict):
            return [f"claim {raw['claim'][index].get('id', f'number {index + 1}')}", ".".join(map(str, field))]
    return [".".join(map(str, location))]
