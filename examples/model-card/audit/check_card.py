"""Drafted by `upscale-audit init`. Figures that may be about another model are drafts in claims/card.toml."""

from pathlib import Path

import pytest
import stripes

from upscale_audit import cards

MODEL = Path(__file__).parent / "../model.onnx"
SESSION = cards.open_session(MODEL)


@pytest.mark.claim("card.parameters", "original")
def test_parameters(check):
    cards.check_parameters(check, MODEL)


@pytest.mark.claim("card.size", "original")
def test_size(check):
    cards.check_size(check, MODEL)


@pytest.mark.claim("card.checksum", "original")
def test_checksum(check):
    cards.check_checksum(check, MODEL, Path(__file__).parent / "../README.md")


@pytest.mark.claim("card.parity", "original")
def test_parity(check):
    module, examples = stripes.load(), [stripes.picture(0)[0]]
    cards.check_parity(check, module, MODEL, examples)


def measure(item):
    """Returns the true class of one test item, and the model's answer."""
    picture, label = stripes.picture(int(item))
    return {"label": label, "answer": SESSION.run(None, {"image": picture.numpy()})[0].argmax()}


def accuracy(check, of_class=None):
    rows = check.recorded("answers", map(str, stripes.TEST_SET), measure, inputs=cards.model_files(MODEL))
    return cards.accuracy(rows["label"], rows["answer"], of_class=of_class)


@pytest.mark.claim("card.accuracy", "original")
def test_accuracy(check):
    cards.check_accuracy(check, accuracy(check))


@pytest.mark.claim("card.accuracy-by-class", "original")
def test_accuracy_by_class(check):
    # Each figure's name, and its class as `measure` returns it
    classes = {"level": 0, "diagonal": 1, "upright": 2}
    for name, label in classes.items():
        cards.check_accuracy(check, accuracy(check, of_class=label), name)
