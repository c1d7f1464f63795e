"""What the authors' model file can settle. Their accuracies would also need their patches, which they do not offer."""

import pytest

from upscale_audit.cards import check_parameters, check_size

claim = pytest.mark.claim


@claim("card.parameter-count", "original")
def test_the_authors_file_has_that_many_parameters(check, card):
    check_parameters(check, card.authors(check).path)


@claim("card.file-size", "original")
def test_the_authors_file_has_that_size(check, card):
    check_size(check, card.authors(check).path, "kilobytes", unit="KB")
