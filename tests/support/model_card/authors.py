"""The authors' model as a subject of the claims: from its file, or from the records of someone who had the file."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.model_card.model import Model
from tests.support.model_card.studies import FRESH, RIVALS
from upscale_audit.base.files import fingerprint
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import read_record, record_path

THE_AUTHORS_MODEL = "the authors' model"
COMMAND = "`upscale-audit measure --model card`"
MODEL_FOLDER = Path("weights/card")  # in the data folder
FITTED = (RIVALS, FRESH)
PREFIX = "card-authors-"
COMMIT_DIGITS = 12
RECORD_NAME = re.compile(rf"{PREFIX}(?P<commit>[0-9a-f]+)-.+")


@dataclass(frozen=True)
class Authors:
    files: tuple[Path, ...]  # where the model and any external weights are, or would be
    checksum: str
    commit: str | None  # Only a file with a known commit is recorded, so that others can check the record.
    model: Model | None  # None if only the records are here

    @classmethod
    def of(cls, model: Model) -> "Authors":
        from upscale_audit.cards import model_files

        return cls(tuple(model_files(model.path)), model.checksum, model.commit, model)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """Return the inputs that its records depend on."""
        return *self.files, *FITTED

    @property
    def name(self) -> str:
        return self.model.provenance if self.model else f"{THE_AUTHORS_MODEL} at commit {self.commit:.7}"

    def record(self, photographs: str) -> str:
        """Name the model's record. The name includes the commit, since a record's rows hold only numbers."""
        return f"{PREFIX}{self.commit[:COMMIT_DIGITS]}-{photographs}" if self.commit else photographs

    def cite(self, check: Check) -> None:
        if self.commit:
            check.rests_on(self.name, self.checksum)
        else:
            check.rests_on("--card-onnx", self.checksum, option="--card-onnx=FILE")
        check.note(f"This is measured on {self.name} (SHA-256 {self.checksum}).")


def recorded_authors(ledger_folder: Path, data: Path) -> Authors | None:
    """Return the model that made the contributed records. If there are several commits, use the last recorded."""
    found = []
    for path in sorted(record_path(ledger_folder, PREFIX).parent.glob("*.jsonl")):
        if (named := RECORD_NAME.fullmatch(path.stem)) and (record := read_record(path)):
            found.append((named["commit"], record))
    if not found:
        return None
    commit, record = max(found, key=lambda pair: pair[1].made[-1]["date"])
    model_inputs = record.inputs[: -len(FITTED)]
    files = tuple(data / MODEL_FOLDER / entry["file"] for entry in model_inputs)
    checksums = [entry["sha256"] for entry in model_inputs]
    return Authors(files, checksums[0] if len(checksums) == 1 else fingerprint(*checksums), commit, None)
