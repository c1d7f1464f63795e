"""The authors' databases, when a user supplies them with --db."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.claims.check import Check
from upscale_audit.imaging.blocks.database import open_database
from upscale_audit.imaging.blocks.queries import Row, row, rows
from upscale_audit.imaging.images.models import MODELS, TITLES

NAMED_IMAGE = "00000099_012"  # the luminance report's worst case
AUTHORS_FILES = "the authors' files"


@dataclass(frozen=True)
class Original:
    path: Path
    checksum: str
    _answers: dict[str, list[Row]] = field(default_factory=dict)

    def rows(self, query: str, **parameters: object) -> list[Row]:
        if (key := f"{query} {parameters}") not in self._answers:
            with open_database(self.path) as opened:
                self._answers[key] = rows(opened.connection, query, **parameters)
        return self._answers[key]

    def row(self, query: str, **parameters: object) -> Row:
        (only,) = self.rows(query, **parameters)
        return only


@dataclass(frozen=True)
class Originals:
    files: dict[str, Original]

    @classmethod
    def from_options(cls, options: Sequence[str], blocks: int) -> Self:
        files: dict[str, Original] = {}
        for option in options:
            model, _, name = option.partition("=")
            if model not in MODELS or not name:
                raise InputError(f"--db {option}: write MODEL=FILE, where MODEL is one of {', '.join(MODELS)}")
            if model in files:
                raise InputError(f"--db: {model} is given twice")
            path = Path(name).expanduser().absolute()  # The shell does not expand a ~ after the =.
            _check_population(path, blocks)
            original = Original(path, sha256(path))
            if original.checksum in (other.checksum for other in files.values()):
                raise InputError(f"--db {option}: the same file is given for two models")
            files[model] = original
        return cls(files)

    def model(self, check: Check, model: str) -> Original:
        if model not in self.files:  # It sets no `waits_for`, so that a check on public files is named first.
            pytest.skip(f"Needs the authors' {TITLES[model]} database; we found no copy. Pass --db={model}=FILE.")
        original = self.files[model]
        check.rests_on(f"--db {model}", original.checksum, option=f"--db={model}=FILE")
        check.note(
            f"The user supplied {original.path.name} as the authors' {TITLES[model]} database "
            f"(SHA-256 {original.checksum}). We cannot tell where it came from."
        )
        return original

    def supplied(self, check: Check, *, at_least: int = 1) -> dict[str, Original]:
        if len(self.files) < at_least:
            check.waits_for(AUTHORS_FILES)
            pytest.skip("Needs the authors' databases; we found no copy. Pass --db=MODEL=FILE for each.")
        return {model: self.model(check, model) for model in MODELS if model in self.files}

    def all_four(self, check: Check) -> dict[str, Original]:
        """For a claim about the four together, which stays open while any is missing."""
        found = self.supplied(check)
        for model in MODELS:
            if model not in found:
                check.unmeasured(TITLES[model], waits_for=AUTHORS_FILES)
        return found


def _check_population(path: Path, blocks: int) -> None:
    with open_database(path, partial=True) as opened:
        found = row(opened.connection, "masking/block_count")["n_total_blocks_in_db"]
        named = "SELECT 1 FROM blocks WHERE image_id::VARCHAR IN (?, ?) LIMIT 1"
        faults = ["was made by `upscale-audit build`"] if opened.settings else []
        if not opened.connection.execute(named, [NAMED_IMAGE, f"{NAMED_IMAGE}.png"]).fetchall():
            faults.append(f"lacks the image {NAMED_IMAGE}")
    if faults or found != blocks:
        raise InputError(
            f"{path}: is not the authors' population, so it refutes nothing. It has {found:,} blocks, where theirs "
            f"has {blocks:,}{''.join(f', and it {fault}' for fault in faults)}. `upscale-audit report` reads any file."
        )
