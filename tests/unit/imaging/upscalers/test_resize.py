"""Upscayl's way of resizing back, against values from stb itself and against the definition."""

import math

import numpy as np
import pytest

from upscale_audit.imaging.upscalers.resize import resize_as_upscayl

ROW = [255, 0, 3, 9, 200, 40, 255, 255, 0, 128, 17, 90]
# What stbir_resize_uint8_srgb makes of ROW, compiled from Debian's libstb-dev 0.0~git20220908.
FROM_STB = [
    [157, 183, 125],
    [187, 62, 160, 228, 123, 77],
    [222, 0, 70, 160, 190, 248, 107, 92, 75],
    [255, 188, 0, 0, 0, 79, 194, 143, 92, 241, 255, 241, 92, 68, 124, 46, 57, 92],
]


def mitchell(x):
    """Mitchell and Netravali's own polynomials for B = C = 1/3."""
    x = abs(x)
    if x < 1:
        return (21 * x**3 - 36 * x**2 + 16) / 18
    return (-7 * x**3 + 36 * x**2 - 60 * x + 32) / 18 if x < 2 else 0


def reduced_pixel(picture, row, column, factor):
    light = 0
    for y in range((row - 2) * factor, (row + 3) * factor):
        for x in range((column - 2) * factor, (column + 3) * factor):
            level = picture[min(max(y, 0), picture.shape[0] - 1), min(max(x, 0), picture.shape[1] - 1)] / 255
            weight = mitchell((y + 0.5) / factor - row - 0.5) * mitchell((x + 0.5) / factor - column - 0.5)
            light += weight / factor**2 * (level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4)
    light = min(max(light, 0), 1)
    return 255 * (12.92 * light if light <= 0.0031308 else 1.055 * math.pow(light, 1 / 2.4) - 0.055)


@pytest.mark.parametrize("expected", FROM_STB, ids=len)
def test_it_matches_stb_along_either_axis(expected):
    picture = np.tile(np.uint8(ROW), (4, 1))
    # stb encodes sRGB from a table, which is sometimes one level from the nearest.
    assert resize_as_upscayl(picture, 2, len(expected))[0].tolist() == pytest.approx(expected, abs=1)
    assert resize_as_upscayl(picture.T, len(expected), 2)[:, 0].tolist() == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("factor", [2, 4])
@pytest.mark.parametrize("brightest", [12, 255])
def test_a_reduction_is_mitchells_filter_in_linear_light(factor, brightest):
    picture = np.random.default_rng(0).integers(brightest + 1, size=(6 * factor, 9 * factor), dtype=np.uint8)
    exact = [[reduced_pixel(picture, row, column, factor) for column in range(9)] for row in range(6)]
    assert abs(resize_as_upscayl(picture, 6, 9) - np.array(exact)).max() < 0.501


def test_the_same_size_changes_no_level():
    every_level = np.random.default_rng(0).permutation(256).astype(np.uint8).reshape(16, 16)
    assert np.array_equal(resize_as_upscayl(every_level, 16, 16), every_level)
