"""Guards that the measuring code still gives the rows in the card's records.

Each claim that reads a record runs that record's guard, so that it is guarded when it is selected alone.
"""

from functools import cache

import pytest

from tests.support.model_card.photos import Gallery, measurer, recorded
from tests.support.model_card.studies import ALL_STILLS, TILES, VIDEO, VIDEO_TILES
from upscale_audit.resources import resource

PHOTO = resource("fixtures/images/photographs/chelsea.png")
STUDIES = {
    "card-bundled": ALL_STILLS,
    "card-bundled-video": VIDEO,
    "card-bundled-tiles": TILES,
    "card-bundled-tiles-video": VIDEO_TILES,
}
GUARDED_CLAIMS = {
    "card-bundled": [
        "card.factor-accuracy",
        "card.usage-example",
        "card.binary-accuracy",
        "card.scalar-baselines",
        "card.margin",
        "card.periodicity-not-energy",
        "card.energy-scalars-fall-short",
        "card.energy-cannot-name-the-factor",
        "card.ten-statistics-fall-short",
        "card.no-single-statistic",
        "card.second-sensor-transfer",
        "card.compression-hurts",
        "card.compression-hurts-2x-first",
        "card.never-resize",
        "card.voting-helps",
        "card.always-answers-a-factor",
        "card.neural-upscalers-fail",
        "card.flat-patches-say-nothing",
    ],
    "card-bundled-video": ["card.reads-a-stream"],
    "card-bundled-tiles": ["card.usage-example", "card.usage-on-tiles", "card.voting-helps"],
    "card-bundled-tiles-video": ["card.reads-a-stream"],
}
GUARDS = [
    pytest.param(record, marks=pytest.mark.claim(claim, "guard"), id=f"{claim}:{record}")
    for record, claims in GUARDED_CLAIMS.items()
    for claim in claims
]


def bundled(record):
    # With no learned upscaler here, the photograph stands in for its own restoration.
    return Gallery(record, "bundled", STUDIES[record], ((PHOTO, PHOTO),))


@cache
def measured_again(record, unit):
    return measurer(bundled(record))(unit)


@pytest.mark.parametrize("record", GUARDS)
def test_a_bundled_photograph_measures_as_recorded(check, record):
    rows = recorded(check, bundled(record))
    assert check.result.recorded, f"{record} is missing or stale: run `pytest --claim 'card.*' --record`"
    (unit,) = rows.units
    row = measured_again(record, unit)
    assert row == pytest.approx({key: values[0] for key, values in rows.items()}, abs=STUDIES[record].tolerance)
    check.finding(True, f"A bundled photograph, measured again, gives the {len(row):,} counts of {record}.")
