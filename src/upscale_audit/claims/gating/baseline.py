"""What a baseline locks, and how a run differs from it."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.results import Audit, ClaimResult, Departure, JudgedCell, TableResult
from upscale_audit.claims.rules.schema import ClaimKeys, matches_any
from upscale_audit.claims.rules.verdicts import Evidence, Outcome, Verdict

FORMAT = "upscale-audit baseline 1"
# Another processor may flip a few units' answers, which moves an estimate by far less than this share of its interval.
SHARE_OF_INTERVAL = 0.1
SHARE_OF_VALUE = 1e-6  # where there is no interval
NOT_COMPARED = ("id", "section", "test", "source", "checks")


class LockedValue(BaseModel):
    value: float | None
    tolerance: float
    accepted: tuple[float | None, float | None] = (None, None)

    @classmethod
    def rounded(cls, value: float | None, tolerance: float, accepted: tuple[float | None, ...] = (None, None)) -> Self:
        """Round to the digits that are the same on every machine."""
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


class LockedClaim(ClaimKeys):
    """It locks each of the ledger's keys, except those in NOT_COMPARED."""

    statement: str = ""
    section: str = Field(default="", exclude=True)
    verdict: Verdict
    cells: dict[str, str] = Field(default={})
    skipped_modules: list[str] = Field(default=[])
    checks: list[LockedCheck] = Field(default=[])


class LockedReading(BaseModel):
    question: str
    declared: str
    others: list[str]

    def __str__(self) -> str:
        return f"{self.question} Declared: {self.declared}. Others: {'; '.join(self.others)}."


class LockedConclusion(BaseModel):
    source: str
    statement: str | None = None
    qualifier: str | None = None
    rests_on: list[str] = []
    readings: list[LockedReading] = []
    file: str | None = None  # Without it, the run would no longer look at the paper.
    excuses: list[str] = []


class Baseline(BaseModel):
    """Only the fields that are set, at any depth, are locked."""

    partial: bool = False
    claims: list[LockedClaim]
    conclusions: list[LockedConclusion] = []

    def completed(self) -> "Baseline":
        return Baseline.model_validate(self.model_dump())


def lock(audit: Audit) -> Baseline:
    return _from_claims_json(audit.model_dump()).completed()


def read_baseline(path: Path, *, to_replace: bool = False) -> Baseline:
    try:
        document = json.loads(path.read_text("utf-8-sig"), object_pairs_hook=_no_repeats)
        baseline = _from_document(document)
        _no_repeats([(claim.id, None) for claim in baseline.claims])
        if to_replace:
            _require_only_ours(document)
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
    """Serialise the baseline sorted, with one fact a line, so that a change makes a short diff."""
    document: dict[str, Any] = {"format": FORMAT} | baseline.model_dump(mode="json", exclude_defaults=True)
    claims = ({"id": claim["id"], "verdict": claim["verdict"]} | claim for claim in document["claims"])
    document["claims"] = sorted(claims, key=itemgetter("id"))
    document.get("conclusions", []).sort(key=itemgetter("source"))
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def _from_document(document: Any) -> Baseline:
    if not isinstance(document, dict) or "format" not in document:
        return _from_claims_json(document)
    if document["format"] != FORMAT:
        raise InputError(f"is not a baseline: its format is {document['format']!r}, and not {FORMAT!r}")
    return Baseline.model_validate(document).completed()  # What it leaves out is empty.


def _from_claims_json(document: Any) -> Baseline:
    """Read the --claims-json output of any release. Fields that an older one did not write stay unset."""
    try:
        for claim in document["claims"]:
            if "table" in claim:
                rows = TableResult.model_validate(claim["table"]).rows.values() if claim["table"] else []
                claim["cells"] = {cell.name: _cell(cell) for row in rows for cell in row}
            if "checks" in claim:
                claim["checks"] = list(map(_summarise, claim["checks"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"is not a baseline, nor as --claims-json writes its claims ({error})") from None
    return Baseline.model_validate(document)


def _require_only_ours(document: dict[str, Any]) -> None:
    """Refuse a file with unknown keys, since another program's JSON may have a list of `claims` too."""
    claim_keys = {*ClaimResult.model_fields, *ClaimResult.model_computed_fields, *LockedClaim.model_fields}
    foreign = document.keys() - {"format", *Audit.model_fields}
    foreign |= {key for claim in document["claims"] for key in claim} - claim_keys
    if foreign:
        raise InputError(
            f"holds {min(foreign)!r}, which is not part of a baseline and would be lost; choose another file"
        )


def _summarise(check: dict[str, Any]) -> dict[str, Any]:
    """Replace a check's findings by what a baseline locks of them."""
    findings = check.get("findings")
    if not isinstance(findings, list):
        return check
    if check["outcome"] == "skipped":  # How far it got does not matter.
        return {key: check[key] for key in ("test", "evidence", "outcome")}
    deciding = _deciding(check)
    measurements = [one["measurement"] for one in deciding if one["measurement"]]
    summary = {
        "findings": len(findings),
        "figures_read": sorted(check["figures_read"]),
        "measured": _by_label([(one["label"], _estimate(one)) for one in measurements]),
    }
    if any("proof" in one for one in findings):
        summary["proofs"] = _proofs(findings)
    if any("match" in one for one in findings):
        summary["matched"] = _matched(deciding)
    if check["refutation"] and "repair_carries" in check["refutation"]:
        summary["repair_carries"] = check["refutation"]["repair_carries"]
    return check | summary


def _deciding(check: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the findings that decide under the declared reading."""
    declared = {question: answers[0] for question, answers in check.get("readings", {}).items()}
    return [one for one in check["findings"] if one["counts"] and one.get("readings", {}).items() <= declared.items()]


def _proofs(findings: list[dict[str, Any]]) -> list[str]:
    return [_sequent(one["proof"]) for one in findings if one["proof"] and one["role"] in ("claim", "repair")]


def _matched(findings: list[dict[str, Any]]) -> dict[str, LockedValue]:
    matches = [one["match"] for one in findings if one["match"]]
    return _by_label([(match["label"], LockedValue.rounded(match["value"], match["digit"])) for match in matches])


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
    """Refuse a repeated key. A bad merge can leave two, and one would silently win."""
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


def differences(old: Baseline, new: Baseline, patterns: Sequence[str]) -> list[Departure]:
    """`patterns` selected the new run's claims, so only those are compared."""
    was = {claim.id: claim for claim in old.claims if not patterns or matches_any(claim.id, patterns)}
    now = {claim.id: claim for claim in new.claims}
    found: list[Departure] = []
    for name in now | was:
        found += _claim(name, was.get(name), now.get(name))
    if "conclusions" not in old.model_fields_set:
        return found
    concluded = {conclusion.source: conclusion for conclusion in old.conclusions}
    for conclusion in new.conclusions:
        if before := concluded.get(conclusion.source):
            found += _fields(conclusion.source, "", before, conclusion)
        else:  # Otherwise a new title would hide what else has changed.
            found.append(Departure(subject=conclusion.source, fact="publication", old=None, new=conclusion.source))
    return found


def updated(old: Baseline | None, new: Baseline, patterns: Sequence[str]) -> Baseline:
    """Merge the new run with the claims that it did not select. Values within tolerance are not rewritten."""
    if old is None:
        return new
    new = new.model_copy(deep=True)
    old_checks = {(claim.id, check.test): check for claim in old.claims for check in claim.checks}
    for claim in new.claims:
        for check in claim.checks:
            if before := old_checks.get((claim.id, check.test)):
                _keep_admitted(before.measured, check.measured)
                _keep_admitted(before.matched, check.matched)
    if others := [claim for claim in old.claims if patterns and not matches_any(claim.id, patterns)]:
        sources = {conclusion.source for conclusion in new.conclusions}
        new.claims += others
        new.conclusions += [conclusion for conclusion in old.conclusions if conclusion.source not in sources]
    return new


def _keep_admitted(old: dict[str, LockedValue], new: dict[str, LockedValue]) -> None:
    for label in old.keys() & new.keys():
        if old[label].admits(new[label]):
            new[label] = old[label]


def _claim(name: str, old: LockedClaim | None, new: LockedClaim | None) -> Iterator[Departure]:
    if old is None or new is None:
        yield Departure(
            subject=name, fact="verdict", old=old.verdict if old else None, new=new.verdict if new else None
        )
        return
    yield from _fields(name, "", old, new)
    if "checks" not in old.model_fields_set:
        return
    was, now = ({check.test: check for check in claim.checks} for claim in (old, new))
    for test in was | now:
        before, after = was.get(test), now.get(test)
        if before and after and _headline(before) == _headline(after):
            yield from _fields(name, f"{test}: ", before, after)
        else:
            yield Departure(subject=name, fact=test, old=_headline(before), new=_headline(after))


def _headline(check: LockedCheck | None) -> str | None:
    return f"{check.evidence}, {check.outcome}" if check else None


def _fields(subject: str, prefix: str, old: BaseModel, new: BaseModel) -> Iterator[Departure]:
    for field in type(old).model_fields:
        if field in NOT_COMPARED or field not in old.model_fields_set:
            continue
        for key, before, after in _parts(getattr(old, field), getattr(new, field)):
            if not _same(before, after):
                fact = f"{prefix}{field} {key}".rstrip()
                yield Departure(subject=subject, fact=fact, old=_shown(before), new=_shown(after))


def _parts(old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    """A table is compared by key, and a list as a set, so that only what changed is shown."""
    if isinstance(old, dict):
        return [(key, old.get(key), new.get(key)) for key in old | new]
    if isinstance(old, list):
        gone = [("", item, None) for item in old if item not in new]
        return gone + [("", None, item) for item in new if item not in old]
    return [("", old, new)]


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, LockedValue) and isinstance(new, LockedValue):
        return old.admits(new)
    return bool(old == new)


def _shown(value: Any) -> str | None:
    return None if value is None else str(value)
