"""What a baseline locks. Its keys are those of --claims-json, so either kind of file opens through one reader."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.results import Audit, JudgedCell, TableResult
from upscale_audit.claims.rules.verdicts import Evidence, Outcome, Verdict

Format = Literal["upscale-audit baseline 1"]
FORMAT: Format = "upscale-audit baseline 1"
# Another processor may flip a few units' answers, which moves an estimate by far less than this share of its interval.
SHARE_OF_INTERVAL = 0.1
SHARE_OF_VALUE = 1e-6  # where there is no interval
LINE_WIDTH = 120


class LockedValue(BaseModel):
    value: float | None
    tolerance: float
    accepted: tuple[float | None, float | None] = (None, None)

    @classmethod
    def rounded(cls, value: float | None, tolerance: float, accepted: tuple[float | None, ...] = (None, None)) -> Self:
        """To the digits that every machine shares."""
        tolerance = float(f"{tolerance:.1g}")
        if value is not None and tolerance:
            value = round(value, 1 - math.floor(math.log10(tolerance)))
        low, high = (edge and float(f"{edge:.9g}") for edge in accepted)
        return cls(value=value, tolerance=tolerance, accepted=(low, high))

    def admits(self, other: "LockedValue") -> bool:
        if self.accepted != other.accepted:
            return False
        if self.value is None or other.value is None:
            return self.value is other.value
        return abs(self.value - other.value) <= self.tolerance

    def __str__(self) -> str:
        text = "undefined" if self.value is None else f"{self.value:.12g} (within {self.tolerance:g})"
        low, high = ("any" if edge is None else f"{edge:.9g}" for edge in self.accepted)
        return text if self.accepted == (None, None) else f"{text}, accepted from {low} to {high}"


class LockedCheck(BaseModel):
    test: str
    evidence: Evidence
    outcome: Outcome
    findings: int = 0
    figures_read: list[str] = []
    controls: list[str] = []
    subjects: dict[str, str] = {}
    readings: dict[str, list[str]] = {}
    inputs: dict[str, str] = {}
    proofs: list[str] = []
    measured: dict[str, LockedValue] = {}
    matched: dict[str, LockedValue] = {}
    repair_carries: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_full_findings(cls, check: Any) -> Any:
        if not isinstance(check, dict) or not isinstance(check.get("findings"), list):
            return check
        if check.get("outcome") == "skipped":  # How far it got does not matter.
            return {key: check.get(key) for key in ("test", "evidence", "outcome")}
        try:
            return check | _summarise(check)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"its findings are not as --claims-json writes them ({error})") from None


class LockedClaim(BaseModel):
    id: str
    verdict: Verdict
    statement: str = ""
    qualifier: str | None = None
    at: list[str] = []
    draft: bool = False
    lacking: str | None = None
    printed: dict[str, str] = {}
    margins: dict[str, str] = {}
    cells: dict[str, str] = {}
    arithmetic: list[str] = []
    expect: Outcome = "holds"
    counts: list[str] = []
    rounded: list[str] = []
    misread: dict[str, str] = {}
    skipped_modules: list[str] = []
    checks: list[LockedCheck] = []

    @model_validator(mode="before")
    @classmethod
    def _from_full_table(cls, claim: Any) -> Any:
        if not isinstance(claim, dict) or "table" not in claim:
            return claim
        rows = TableResult.model_validate(claim["table"]).rows.values() if claim["table"] else []
        return claim | {"cells": {cell.name: _cell(cell) for row in rows for cell in row}}


class LockedReading(BaseModel):
    question: str
    declared: str
    others: list[str]

    def __str__(self) -> str:
        return f"{self.question} Declared: {self.declared}. Others: {'; '.join(self.others)}."


class LockedConclusion(BaseModel):
    source: str
    statement: str | None = None
    rests_on: list[str] = []
    readings: list[LockedReading] = []
    file: str | None = None  # Without it, the run would no longer look at the paper.
    excuses: list[str] = []


class Baseline(BaseModel):
    # With this mark, a key that is left out is empty. Without it, such a key is not locked.
    format: Format | None = None
    partial: bool = False
    claims: list[LockedClaim]
    conclusions: list[LockedConclusion] = []


def lock(audit: Audit) -> Baseline:
    return Baseline.model_validate(audit.model_dump() | {"format": FORMAT})


def read_baseline(path: Path) -> Baseline:
    try:
        baseline = Baseline.model_validate(json.loads(path.read_text("utf-8-sig"), object_pairs_hook=_no_repeats))
        _no_repeats([(claim.id, None) for claim in baseline.claims])
    except FileNotFoundError:
        raise InputError(f"--baseline {path}: no such file; add --baseline-update to record it") from None
    except OSError as error:
        raise InputError(f"--baseline {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"--baseline {path}: is not UTF-8; save it again in that encoding") from None
    except json.JSONDecodeError as error:
        raise InputError(f"--baseline {path}: {_syntax_fault(error)}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"--baseline {path}: is not a baseline: {place}: {first['msg']}") from None
    except InputError as error:
        raise InputError(f"--baseline {path}: {error}") from None
    if baseline.partial:
        raise InputError(f"--baseline {path}: comes from a partial run; delete it, and record it from a whole one")
    return baseline


def baseline_text(baseline: Baseline) -> str:
    """Sorted, with about one fact a line, so that a change makes a short diff."""
    document = baseline.model_dump(mode="json", exclude_defaults=True)
    document["claims"].sort(key=lambda claim: claim["id"])
    document.get("conclusions", []).sort(key=lambda conclusion: conclusion["source"])
    return _dump(document, "") + "\n"


def _dump(value: Any, indent: str) -> str:
    line = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, list | dict) or len(line) + len(indent) <= LINE_WIDTH:
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _dump(item, inner) for item in value) + f"\n{indent}]"
    lines = [f"{inner}{_dump(key, inner)}: {_dump(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _summarise(check: dict[str, Any]) -> dict[str, Any]:
    """A check's findings, as far as they are locked: how many, and those that decide under the declared reading."""
    findings = check["findings"]
    declared = {question: answers[0] for question, answers in check.get("readings", {}).items()}
    deciding = [one for one in findings if one["counts"] and one.get("readings", {}).items() <= declared.items()]
    measurements = [one["measurement"] for one in deciding if one["measurement"]]
    summary = {
        "findings": len(findings),
        "figures_read": sorted(check["figures_read"]),
        "measured": _by_label([(one["label"], _estimate(one)) for one in measurements]),
    }
    if any("proof" in one for one in findings):
        proofs = [one["proof"] for one in findings if one["proof"] and one["role"] in ("claim", "repair")]
        summary["proofs"] = [_sequent(proof) for proof in proofs]
    if any("match" in one for one in findings):
        matches = [one["match"] for one in deciding if one["match"]]
        summary["matched"] = _by_label([(m["label"], LockedValue.rounded(m["value"], m["digit"])) for m in matches])
    if check["refutation"] and "repair_carries" in check["refutation"]:
        summary["repair_carries"] = check["refutation"]["repair_carries"]
    return summary


def _cell(cell: JudgedCell) -> str:
    results = " ± ".join(filter(None, (cell.result, cell.spread)))
    return f"{cell.text} ({results})" if results else cell.text


def _estimate(found: dict[str, Any]) -> LockedValue:
    width = 0 if found["low"] is None or found["high"] is None else found["high"] - found["low"]
    tolerance = max(SHARE_OF_INTERVAL * width, SHARE_OF_VALUE * abs(found["value"] or 0))
    return LockedValue.rounded(found["value"], tolerance, (found["accept_low"], found["accept_high"]))


def _sequent(proof: dict[str, Any]) -> str:
    return f"{', '.join(proof['definitions'] + proof['premises'])} ⊢ {proof['goal']}".strip()


def _by_label(values: list[tuple[str, LockedValue]]) -> dict[str, LockedValue]:
    seen: Counter[str] = Counter()
    labelled = {}
    for label, value in values:
        seen[label] += 1
        labelled[label if seen[label] == 1 else f"{label} ({seen[label]})"] = value
    return labelled


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A bad merge can leave two answers, of which one would silently win."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"has {key!r} twice")
    return dict(pairs)


def _syntax_fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith("<<<<<<<"):
        return f"line {error.lineno}: holds an unresolved merge conflict"
    if before.endswith(",") and after.startswith(("]", "}")):
        line = before.count("\n") + 1
        return f"line {line}: is not valid JSON: it has a trailing comma"
    return f"line {error.lineno}, column {error.colno}: is not valid JSON: {error.msg}"
