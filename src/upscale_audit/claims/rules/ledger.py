"""Reads the ledger: one TOML file for each publication."""

import difflib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.arithmetic.parsing import parse
from upscale_audit.claims.rules.figures import Figure, Margin
from upscale_audit.claims.rules.schema import Choice, Claim, Publication, matches_any

MAX_QUOTE_LENGTH = 80


@dataclass(frozen=True)
class Ledger:
    claims: dict[str, Claim]
    publications: dict[str, Publication]  # by claim id
    choices: list[Choice]
    files: dict[str, Path]  # by claim id
    folder: Path = Path("claims")

    def select(self, patterns: Sequence[str]) -> list[str]:
        """Return the ids that match any pattern, in the ledger's order. With no pattern, return all of them."""
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in self.claims):
                raise InputError(f"no claim matches {pattern!r}.{self.suggest(pattern)}")
        return [name for name in self.claims if not patterns or matches_any(name, patterns)]

    def suggest(self, name: str) -> str:
        near = [known for known in self.claims if name and name.lower() in known.lower()][:4]
        near = near or difflib.get_close_matches(name, self.claims, cutoff=0.5)
        return f" Did you mean {' or '.join(near)}?" if near else ""

    def figure(self, claim: str, name: str) -> Figure:
        return self.claims[claim].figure(name)

    def margin(self, claim: str, name: str) -> Margin | None:
        return self.claims[claim].margin(name)

    def choices_behind(self, claim: str) -> list[Choice]:
        """Return the choices that affect a claim, which includes every choice that was fitted to it."""
        return [
            choice
            for choice in self.choices
            if matches_any(claim, choice.affects + [fitted.partition("/")[0] for fitted in choice.fitted_to])
        ]

    def fitted_choices(self, claim: str, figures_read: Sequence[str]) -> list[str]:
        """Return the choices behind a claim that were fitted to it, or to a figure (ID/NAME) that its check reads."""
        targets = {claim, *figures_read, *(figure.partition("/")[0] for figure in figures_read)}
        return [
            choice.name
            for choice in self.choices_behind(claim)
            if any(matches_any(target, choice.fitted_to) for target in targets)
        ]

    def question(self, claim: str, answers: list[str]) -> tuple[str, list[str]]:
        """Return the question that a check's readings answer, and those readings with the declared one first."""
        for reading in self.publications[claim].reading:
            known = [reading.declared, *reading.others]
            if not set(known) & set(answers):
                continue
            if set(known) != set(answers):
                raise AssertionError(f"the ledger's readings of “{reading.question}” are {known}, not {answers}")
            return reading.question, known
        return " or ".join(answers), answers


def load_ledger(folder: Path) -> Ledger:
    files = sorted(path for path in folder.glob("*.toml") if not path.name.startswith("."))
    if not files:
        raise InputError(f"{folder}: holds no ledger (*.toml)")
    publications = {path: _read(path) for path in files}
    ledger = Ledger({}, {}, [], {}, folder)
    for path, publication in publications.items():
        ledger.choices.extend(publication.choice)
        for claim in publication.claim:
            if claim.id in ledger.claims:
                raise InputError(f"{path}: claim {claim.id}: id: is used twice")
            ledger.claims[claim.id] = claim
            ledger.publications[claim.id] = publication
            ledger.files[claim.id] = path
    for path, publication in publications.items():
        _check_references(ledger, path, publication)
    for claim in ledger.claims.values():
        _check_arithmetic(ledger, claim)
    return ledger


def _check_arithmetic(ledger: Ledger, claim: Claim) -> None:
    for text in claim.arithmetic:
        try:
            parse(text, claim, ledger.claims)
        except (ValueError, LookupError, ZeroDivisionError) as error:
            shown = text if len(text) <= MAX_QUOTE_LENGTH else f"{text[:MAX_QUOTE_LENGTH]}..."
            raise InputError(f"{ledger.files[claim.id]}: claim {claim.id}: arithmetic: “{shown}”: {error}") from None


def _check_references(ledger: Ledger, path: Path, publication: Publication) -> None:
    """Refuse a pattern that matches no claim: a typo would silently drop a premise, or hide a fitted choice."""
    claims = list(ledger.claims)
    figures = [f"{claim.id}/{name}" for claim in ledger.claims.values() for name in claim.figures]
    references = [("source.rests_on", publication.source.rests_on, claims)]
    for choice in publication.choice:
        references.append((f"choice {choice.name}: affects", choice.affects, claims))
        references.append((f"choice {choice.name}: fitted_to", choice.fitted_to, claims + figures))
    for key, patterns, known in references:
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in known):
                raise InputError(f"{path}: {key}: no claim matches {pattern!r}.{ledger.suggest(pattern)}")


def _read(path: Path) -> Publication:
    try:
        raw = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8; save it again in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        advice = ". Put text that holds LaTeX in single quotes" if re.search(r"(?i)escape|hex", str(error)) else ""
        raise InputError(f"{path}: is not valid TOML: {error}{advice}") from None
    try:
        return Publication.model_validate(raw)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            cause = fault["msg"].removeprefix("Value error, ")
            parts = [str(path), *_location(raw, fault["loc"]), cause]
            lines.append(": ".join(filter(None, parts)))
        raise InputError("\n".join(lines)) from None


def _location(raw: dict[str, Any], location: tuple[int | str, ...]) -> list[str]:
    match location:
        case ("claim", int(index), *field) if isinstance(raw["claim"][index], dict):
            name = raw["claim"][index].get("id", f"number {index + 1}")
            return [f"claim {name}", ".".join(map(str, field))]
    return [".".join(map(str, location))]
