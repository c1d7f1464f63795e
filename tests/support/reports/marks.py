"""Markers for the claims that the reports repeat for each model."""

import pytest

from upscale_audit.imaging.images.models import MODELS


def each_model(claim: str, evidence: str, **expect: str) -> pytest.MarkDecorator:
    """Runs the test with each `model`, as a check of the claim `claim`.MODEL."""
    cases = [pytest.param(model, marks=pytest.mark.claim(f"{claim}.{model}", evidence, **expect)) for model in MODELS]
    return pytest.mark.parametrize("model", cases)
