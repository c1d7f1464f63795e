"""How a run differs from its baseline."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from upscale_audit.claims.gating.baseline import Baseline, LockedCheck, LockedClaim, LockedValue
from upscale_audit.claims.rules.results import Departure
from upscale_audit.claims.rules.schema import matches_any

NAMING_KEYS = ("id", "test", "source", "checks")


def differences(old: Baseline, new: Baseline, patterns: Sequence[str]) -> list[Departure]:
    """`patterns` selected the new run's claims, so only those are compared."""
    whole = old.format is not None
    was = {claim.id: claim for claim in old.claims if not patterns or matches_any(claim.id, patterns)}
    now = {claim.id: claim for claim in new.claims}
    found: list[Departure] = []
    for name in now | was:
        found += _claim(name, was.get(name), now.get(name), whole)
    if "conclusions" not in old.model_fields_set:
        return found
    concluded = {conclusion.source: conclusion for conclusion in old.conclusions}
    for conclusion in new.conclusions:
        if before := concluded.get(conclusion.source):
            found += _fields(conclusion.source, "", before, conclusion, whole)
        else:  # Otherwise a new title would hide what else has changed.
            found.append(Departure(subject=conclusion.source, fact="publication", old=None, new=conclusion.source))
    return found


def updated(old: Baseline | None, new: Baseline, patterns: Sequence[str]) -> Baseline:
    """The new run, with the claims that it did not select. Values within tolerance stay, so that the file is steady."""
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


def _claim(name: str, old: LockedClaim | None, new: LockedClaim | None, whole: bool) -> Iterator[Departure]:
    if old is None or new is None:
        yield Departure(
            subject=name, fact="verdict", old=old.verdict if old else None, new=new.verdict if new else None
        )
        return
    yield from _fields(name, "", old, new, whole)
    if not whole and "checks" not in old.model_fields_set:
        return
    was, now = ({check.test: check for check in claim.checks} for claim in (old, new))
    for test in was | now:
        before, after = was.get(test), now.get(test)
        if before and after and _headline(before) == _headline(after):
            yield from _fields(name, f"{test}: ", before, after, whole)
        else:
            yield Departure(subject=name, fact=test, old=_headline(before), new=_headline(after))


def _headline(check: LockedCheck | None) -> str | None:
    return f"{check.evidence}, {check.outcome}" if check else None


def _fields(subject: str, prefix: str, old: BaseModel, new: BaseModel, whole: bool) -> Iterator[Departure]:
    for field in type(old).model_fields:
        if field in NAMING_KEYS or not (whole or field in old.model_fields_set):
            continue
        for key, before, after in _parts(getattr(old, field), getattr(new, field)):
            if not _same(before, after):
                fact = f"{prefix}{field} {key}".rstrip()
                yield Departure(subject=subject, fact=fact, old=_text(before), new=_text(after))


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


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
