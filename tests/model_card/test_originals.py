"""Checks on the authors' model file. Their accuracies would also need their patches, which are not published."""

import pytest

from tests.support.model_card.model import convolution_widths, layer_weights
from upscale_audit.cards import check_parameters, check_size

claim = pytest.mark.claim


@claim("card.parameter-count", "original")
def test_the_authors_file_has_that_many_parameters(check, card):
    path = card.authors(check).path
    check_parameters(check, path)
    # In general a file cannot refute a count. This card lists its layers, and none is tied or fixed.
    least = layer_weights(path)
    check.finding(least <= int(check.printed("parameters")), f"Its layers alone have {least:,} weights")


@claim("card.file-size", "original")
def test_the_authors_file_has_that_size(check, card):
    check_size(check, card.authors(check).path, "kilobytes", unit="KB")


@claim("card.split-by-image", "original")
def test_the_authors_file_has_those_layers(check, card):
    model = card.authors(check)
    widths = convolution_widths(model.path)
    if widths and all(widths):
        check.matches("layers", len(widths), label="Convolutions")
        for layer, width in enumerate(widths[: int(check.printed("layers"))], 1):
            check.matches(f"width_{layer}", width, label=f"Channels of convolution {layer}")
    else:
        check.finding(None, "The widths of the convolutions cannot be read from this file")
    check.finding(None, "The file does not show how it was trained").waits_for = "the authors' training code"
    outputs = ", ".join(f"{port.name} {port.shape}" for port in model.session.get_outputs())
    check.note(f"Its outputs are {outputs}. It gives {'probabilities' if model.probabilities else 'logits'}.")
