"""Snapshots of each report's figures for each recorded model, with the printed figure beside each of ours.

They belong to no claim, so adding to a record does not turn a verdict into `error`. After `--record`, run
`pytest tests/reports/test_recorded_tables.py --snapshot-update`, and commit the snapshots with the records.
"""

import pytest

from tests.support.reports.recorded_tables import luminance_table, masking_table, recorded_models
from upscale_audit.claims.plugin import LEDGER
from upscale_audit.resources import resource


@pytest.fixture(params=recorded_models(resource("fixtures/claims")))
def model(request):
    return request.param


def test_luminance_report(pytestconfig, snapshot, model):
    assert luminance_table(pytestconfig.stash[LEDGER], model) == snapshot


def test_masking_report(pytestconfig, snapshot, model):
    assert masking_table(pytestconfig.stash[LEDGER], model) == snapshot
