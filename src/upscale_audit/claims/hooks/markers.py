"""Reads the `claim` marker."""

from dataclasses import dataclass

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.claims.rules.verdicts import EVIDENCE, WEAKEST_FIRST, Evidence, Outcome

TEST_ID = pytest.StashKey[str]()  # as collected, since xdist may add its group to a node id
USAGE = 'claim(id, evidence, expect=None), such as claim("paper.sum", "figures", expect="holds")'


@dataclass(frozen=True)
class Marker:
    id: str
    evidence: Evidence
    expect: Outcome | None = None


def read_marker(item: pytest.Item, ledger: Ledger) -> Marker | None:
    marks = list(item.iter_markers("claim"))
    if not marks:
        return None
    try:
        (marker,) = (Marker(*mark.args, **mark.kwargs) for mark in marks)
    except (TypeError, ValueError):
        raise InputError(f"{item.nodeid}: takes one marker, {USAGE}") from None
    if marker.id not in ledger.claims:
        raise InputError(f"{item.nodeid}: the ledger has no claim {marker.id!r}.{ledger.suggest(str(marker.id))}")
    if marker.evidence not in EVIDENCE:
        raise InputError(f"{item.nodeid}: the evidence {marker.evidence!r} is not one of {', '.join(EVIDENCE)}")
    needs_no_data = marker.evidence in ("proof", "figures")
    if marker.expect not in WEAKEST_FIRST and (needs_no_data or marker.expect is not None):
        raise InputError(f'{item.nodeid}: must state expect="holds" or expect="fails"')
    if item.get_closest_marker("xfail"):
        raise InputError(f'{item.nodeid}: a check cannot be xfail; use expect="fails" and pin the counterexample')
    return marker
