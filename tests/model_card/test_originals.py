"""What the authors' model file can settle. Their accuracies would also need their patches, which they do not offer."""

import pytest

from tests.support.model_card.model import count_parameters

claim = pytest.mark.claim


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
