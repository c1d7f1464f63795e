"""The code that made the card's records is still the code that is here."""

import pytest

from tests.support.model_card.photos import Gallery, measurer, recorded
from tests.support.model_card.studies import ALL_STILLS, VIDEO
from upscale_audit.resources import resource

claim = pytest.mark.claim
PHOTO = resource("fixtures/images/photographs/chelsea.png")


def measures_as_recorded(check, record, study):
    # With no learned upscaler at hand, the photograph stands in for its own restoration.
    gallery = Gallery(record, "bundled", study, ((PHOTO, PHOTO),))
    rows = recorded(check, gallery)
    assert check.result.recorded, f"{record} is missing or stale: run `pytest --claim 'card.*' --record`"
    (unit,) = rows.units
    afresh = measurer(gallery)(unit)
    assert afresh == pytest.approx({key: values[0] for key, values in rows.items()}, abs=study.tolerance)
    check.finding(True, f"A bundled photograph, measured afresh, gives the {len(afresh):,} counts of its record.")


@claim("card.factor-accuracy", "guard")
def test_a_bundled_photograph_measures_as_recorded(check):
    measures_as_recorded(check, "card-bundled", ALL_STILLS)


@claim("card.reads-a-stream", "guard")
def test_a_bundled_photograph_measures_as_recorded_behind_a_codec(check):
    measures_as_recorded(check, "card-bundled-video", VIDEO)
