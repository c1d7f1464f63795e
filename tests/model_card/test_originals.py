"""What the authors' own files could settle."""

import pytest

from upscale_audit.card.model import count_parameters

claim = pytest.mark.claim
# Their model alone is not enough: on other patches it gives independent evidence, and not their digits.
UNPUBLISHED = {
    "card.onnx-parity": "the authors' PyTorch weights and test inputs, besides their ONNX file",
    "card.factor-accuracy": "the authors' held-out patches, besides their model",
    "card.binary-accuracy": "the authors' binary head and held-out patches",
    "card.chance-levels": "the labels of the authors' held-out patches",
    "card.scalar-baselines": "the authors' held-out patches and the code of their statistics",
    "card.margin": "the authors' held-out patches and the code of their statistics, besides their model",
}


@claim("card.parameter-count", "original")
def test_the_authors_file_has_that_many_parameters(check, card):
    stored, folded = count_parameters(card.authors(check).path)
    printed = int(check.printed("parameters"))
    text = f"printed {printed:,}; found {stored:,}, or {stored + folded:,} with any BatchNorm that was folded away"
    if printed in (stored, stored + folded):
        check.finding(True, text)
    elif stored < printed:
        check.finding(None, f"{text}. An exporter may drop numbers, so only the PyTorch weights would decide")
    else:
        check.finding(False, text)


@claim("card.file-size", "original")
def test_the_authors_file_has_that_size(check, card):
    size, printed = card.authors(check).path.stat().st_size, check.printed("kilobytes")
    margin = check.margin("kilobytes")
    holds = any(abs(size / kilobyte - float(printed)) <= margin for kilobyte in (1000, 1024))
    check.finding(holds, f"printed {printed} ± {margin:g} KB, found {size:,} bytes")


@pytest.mark.parametrize(
    "files", [pytest.param(files, marks=claim(name, "original"), id=name) for name, files in UNPUBLISHED.items()]
)
def test_files_that_the_card_does_not_offer(files):
    pytest.skip(f"Needs {files}, which the card does not offer.")
