import math

import numpy as np
import pytest
from scipy.stats import ttest_rel

from upscale_audit.imaging.compare.differences import differences
from upscale_audit.imaging.compare.protocol import Protocol
from upscale_audit.imaging.compare.result import ImageResult, Method


def of(*columns):
    """The differences in PSNR between methods named a, b, c and so on."""
    methods = [
        Method({}, name, [ImageResult({"psnr": float(value), "ssim": 0.5}, "") for value in column])
        for name, column in zip("abcd", columns, strict=False)
    ]
    return [one for one in differences(methods, Protocol()) if one.metric == "psnr"]


@pytest.mark.parametrize(("methods", "images"), [(2, 2), (2, 14), (3, 9), (4, 100)])
def test_against_scipy(methods, images):
    random = np.random.default_rng(0)
    columns = random.normal(30, 3, images) + random.normal(np.arange(methods)[:, None] / 10, 0.3, (methods, images))
    found = of(*columns)
    assert len(found) == math.comb(methods, 2)
    for one in found:
        first, second = (columns["abcd".index(name)] for name in (one.first, one.second))
        expected = ttest_rel(first, second)
        assert one.mean == pytest.approx(first.mean() - second.mean())
        assert one.p_value == pytest.approx(min(1, len(found) * expected.pvalue))
        assert (one.low, one.high) == pytest.approx(expected.confidence_interval(1 - 0.05 / len(found)))
        assert one.higher == (one.first if one.low > 0 else one.second if one.high < 0 else None)


def test_five_images_name_no_winner_and_six_can():
    better = [31, 31.1, 31.2, 31, 31.1, 31.2]
    (five,), (six,) = of([30] * 5, better[:5]), of([30] * 6, better)
    assert five.higher is None and "too few" in five.note
    assert six.higher == "b" and six.note is None
    assert all("too few" in one.note for one in of([30] * 6, better, np.multiply(better, 2)))


@pytest.mark.parametrize(
    ("first", "second", "mean", "note"),
    [
        ([31], [30], 1, "too few"),
        ([31] * 9, [30] * 9, 1, "every image"),
        (range(9), range(9), 0, "every image"),
        ([math.inf, *range(9)], [math.inf, *range(9)], None, "infinity"),
    ],
)
def test_what_cannot_be_tested_says_why(first, second, mean, note):
    (one,) = of(first, second)
    assert one.mean == mean and note in one.note
    assert one.low is one.high is one.p_value is one.higher is None
