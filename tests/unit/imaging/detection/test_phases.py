"""The tiles, and the features that the phase network's estimates give. The estimates here are made up."""

import numpy as np
import pytest

from upscale_audit.imaging.detection.evidence import COARSE_TILES
from upscale_audit.imaging.detection.features import gather
from upscale_audit.imaging.detection.phases import (
    MAX_TILES,
    TILE,
    PhaseEstimates,
    choose_tiles,
    significance,
    with_phases,
)


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def turning(places, rate, shifts=0):
    """What a perfect network would say. Each tile's phase is off by its shift, in turns."""
    starts = np.column_stack([places["left"], places["top"]])
    angles = 2 * np.pi * (rate * (starts[..., None] + np.arange(TILE)) + np.reshape(shifts, (-1, 1, 1)))
    phases = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return PhaseEstimates(places, np.float32(phases), np.zeros((len(places), 2), np.float32))


@pytest.mark.parametrize("shape", [(64, 64), (65, 300), (67, 135), (136, 136), (1080, 1920), (5000, 70)])
def test_tiles_lie_where_they_say_and_never_overlap(shape):
    image = noise(*shape)
    tiles, covered = choose_tiles([image]), np.zeros(shape, int)
    for pixels, place in zip(tiles.pixels, tiles.places, strict=True):
        window = np.s_[place["top"] : place["top"] + TILE, place["left"] : place["left"] + TILE]
        covered[window] += 1
        assert np.array_equal(pixels, image[window])
    assert covered.max() == 1 and len(tiles.pixels) <= MAX_TILES


def test_the_coarse_pass_sees_every_frame_and_every_part_however_plain():
    frames = noise(4, 544, 1088)
    frames[:, :, 272:] //= 64
    coarse = choose_tiles(frames).places[:COARSE_TILES]
    assert len({(top // 136, left // 272) for top, left in coarse[["top", "left"]].tolist()}) == 16
    assert np.bincount(coarse["frame"]).tolist() == [4, 4, 4, 4]


def test_the_busiest_tile_of_a_region_comes_first():
    image = np.zeros((1088, 1088), np.uint8)
    image[136:204, 68:136] = noise(68, 68)
    coarse = choose_tiles([image]).places[:COARSE_TILES]
    (first,) = coarse[coarse["region"] == 0]
    assert (first["top"] // 68, first["left"] // 68) == (2, 1)


def test_tiles_agree_only_if_they_turn_together():
    places, lengths = choose_tiles([noise(680, 680)]).places, np.array([680, 680])
    rates, shifts = np.array([0.4, 0.4]), np.random.default_rng(0).random(len(places))
    assert significance(turning(places, 0.4), lengths, rates) == pytest.approx(len(places))
    by_chance = abs(np.exp(2j * np.pi * shifts).sum()) ** 2 / len(places)
    assert significance(turning(places, 0.4, shifts), lengths, rates) == pytest.approx(by_chance, rel=1e-4)


@pytest.mark.parametrize("moved", [0, 0.5])
def test_the_estimates_add_a_rate_that_the_peaks_lack_even_if_a_frame_has_moved(moved):
    frames = noise(2, 400, 640)
    inputs, places = gather(*frames).inputs, choose_tiles(frames).places
    rate = max(np.linspace(0.2, 0.9, 50), key=lambda rate: np.abs(inputs.rates - rate).min())
    more = with_phases(inputs, turning(places, rate, moved * places["frame"]))
    listed, columns = inputs.candidates.shape[1:]
    assert more.rates[:, listed] == pytest.approx([rate, rate], abs=0.3 / 640)
    assert np.array_equal(more.candidates[:, :listed, :columns], inputs.candidates)


def test_estimates_of_nothing_give_finite_features():
    image = noise(64, 64)
    nothing = PhaseEstimates(
        choose_tiles([image]).places, np.zeros((1, 2, TILE, 2), np.float32), np.float32([[-999, 999]])
    )
    assert all(np.isfinite(part).all() for part in with_phases(gather(image).inputs, nothing))
