import tracemalloc
from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageFilter

from upscale_audit.imaging.compare import regions
from upscale_audit.imaging.compare.regions import NOTABLE, find_regions
from upscale_audit.imaging.images.read import Grey, read_grey
from upscale_audit.resources import resource

PLACES = [(290, 110), (90, 90), (200, 160), (110, 230), (300, 240)]


def resized(pixels, factor, kernel=Image.Resampling.BICUBIC):
    return np.asarray(Image.fromarray(pixels).resize([round(side * factor) for side in pixels.shape[::-1]], kernel))


def bicubic(pixels):
    return resized(resized(pixels, 1 / 2), 2)


def redrawn(pixels):
    """As a learned upscaler leaves a picture: without its grain, and with its edges sharpened."""
    return np.asarray(Image.fromarray(bicubic(pixels)).filter(ImageFilter.UnsharpMask(2, 100, 0)))


def added(pixels, change):
    return np.rint(np.clip(pixels + change, 0, 255)).astype(np.uint8)


def shapes(pixels, x, y):
    rows, columns = np.indices(pixels.shape) - np.reshape([y, x], (2, 1, 1))
    radius = np.hypot(rows, columns)
    return {
        "blob": np.exp(-(radius**2) / 50),
        "disc": radius < 10,
        "line": (abs(rows - columns) < 2) & (radius < 20),
        "texture": np.sin(rows / 1.5) * np.sin(columns / 1.5) * (radius < 16),
        "haze": np.clip((48 - radius) / 20, 0, 1),
        "hairline": np.clip(1.25 - abs(rows - columns / 2) / 1.12, 0, 1) * (radius < 20),
        "specks": (rows % 9 < 2) & ((columns + rows // 9 * 4) % 11 < 2) & (radius < 16),
    }


def find(reference, upscaled, count=10, **options):
    return find_regions(Grey(reference, 255), Grey(upscaled, 255), count, **options)


def holds(region, x, y):
    return region.x <= x < region.x + region.width and region.y <= y < region.y + region.height


def nearest(found, x, y):
    return next(region for region in found if holds(region, x, y))


@pytest.fixture(scope="module")
def chest():
    return read_grey(resource("fixtures/images/radiographs/chest.png")).pixels[200:520, 100:500]


@pytest.mark.parametrize("shape", ["blob", "disc", "line", "texture"])
@pytest.mark.parametrize("level", [16, -16])
@pytest.mark.parametrize("reduction", [1, 1 / 2])
def test_a_planted_thing_comes_first_with_its_kind(chest, shape, level, reduction):
    changed = added(chest, level * shapes(chest, 290, 110)[shape])
    for kind, original, output in (("erased", changed, chest), ("invented", chest, changed)):
        worst = find(resized(original, reduction), bicubic(output))[0]
        assert worst.kind == kind and holds(worst, 290, 110) and worst.score >= NOTABLE


@pytest.mark.parametrize("kernel", ["BICUBIC", "BOX", "LANCZOS", "BILINEAR"])
def test_an_input_from_any_usual_kernel_raises_no_alarm(chest, kernel):
    small = resized(chest, 1 / 4, Image.Resampling[kernel])
    assert all(region.score < NOTABLE for region in find(small, chest))


def test_a_bright_spot_that_hides_a_dark_knob_has_erased_it(photo):
    tripod = photo[200:296, 200:328] // 2
    worst = find(tripod, added(tripod, 50 * shapes(tripod, 70, 40)["blob"]))[0]
    assert worst.kind == "erased" and holds(worst, 70, 40)


@pytest.mark.parametrize("shape", ["blob", "disc", "line", "haze", "hairline", "specks"])
@pytest.mark.parametrize("level", [16, -16])
def test_a_region_says_which_way_the_output_moved_whatever_the_overall_shift(chest, shape, level):
    thing = level * shapes(chest, 290, 110)[shape]
    output = added(bicubic(chest), -level * 1.5)
    words = ["darker", "brighter"] if level > 0 else ["brighter", "darker"]
    assert find(added(chest, thing), output)[0].brightness == words[0]
    assert find(chest, added(output, thing))[0].brightness == words[1]


@pytest.mark.parametrize("level", [12, -12])
def test_haze_is_never_misnamed_for_the_grain_that_was_removed_under_it(chest, level):
    grainy = added(chest, np.random.default_rng(0).normal(0, 3, chest.shape))
    for x, y in PLACES:
        region = nearest(find(grainy, added(chest, level * shapes(chest, x, y)["haze"])), x, y)
        assert region.kind != "erased" and region.brightness == ("brighter" if level > 0 else "darker")


def test_a_third_are_named_and_nineteen_names_in_twenty_are_right(chest):
    """Not all: a bright blob that is planted on a dark spot leaves the other picture with the only spot."""
    output, kinds = redrawn(chest), []
    for shape, (x, y), level in product(["blob", "disc", "hairline", "specks"], PLACES, [16, -16]):
        thing = level * shapes(chest, x, y)[shape]
        kinds.append(("erased", nearest(find(added(chest, thing), output), x, y).kind))
        kinds.append(("invented", nearest(find(chest, added(output, thing)), x, y).kind))
    right = [kind == truth for truth, kind in kinds if kind != "changed"]
    assert len(right) >= len(kinds) / 3 and np.mean(right) >= 0.95


@pytest.mark.parametrize("shape", ["blob", "line", "texture"])
def test_a_thing_that_both_pictures_have_is_only_changed(chest, shape):
    thing = shapes(chest, 290, 110)[shape]
    weak, strong = added(chest, 30 * thing), added(chest, 50 * thing)
    for worst in (find(weak, strong)[0], find(strong, weak)[0]):
        assert holds(worst, 290, 110) and worst.kind == "changed"


def test_a_thing_that_has_nearly_faded_away_is_erased(chest):
    thing = shapes(chest, 290, 110)["blob"]
    assert find(added(chest, 30 * thing), added(chest, 5 * thing))[0].kind == "erased"


def test_one_texture_in_the_place_of_another_is_only_changed(chest):
    texture = 16 * shapes(chest, 290, 110)["texture"]
    worst = find(added(chest, texture), added(chest, 0.7 * np.roll(texture, 2, axis=0)))[0]
    assert holds(worst, 290, 110) and worst.kind == "changed"


@pytest.mark.parametrize(("shape", "level"), [("hairline", -14), ("specks", 25)])
def test_a_thin_thing_outranks_edges_that_were_only_sharpened(chest, shape, level):
    for x, y in PLACES:
        worst = find(added(chest, level * shapes(chest, x, y)[shape]), redrawn(chest))[0]
        assert np.hypot(worst.x + worst.width / 2 - x, worst.y + worst.height / 2 - y) < 24


def test_a_strong_line_leaves_no_empty_region_beside_it(chest):
    rows, columns = np.indices(chest.shape)
    line = (abs(rows - 110) < 25) & (abs(columns - 290) < 3)
    for region in find(added(chest, 40 * line), bicubic(chest)):
        box = np.s_[region.y : region.y + region.height, region.x : region.x + region.width]
        assert region.score < 3 or line[box].any()


def test_looking_for_thin_things_adds_and_moves_no_notable_region(chest, monkeypatch):
    output = redrawn(chest)
    for x, y in PLACES:
        output = added(output, 8 * shapes(chest, x, y)["blob"] - 10 * shapes(chest, x + 18, y + 12)["hairline"])
    with_thin = find(chest, output)
    monkeypatch.setattr(regions, "MAX_THIN_SCORE", 0)
    without = find(chest, output)
    notable = [region for region in without if region.score >= NOTABLE]
    assert notable and notable == [region for region in with_thin if region.score >= NOTABLE]
    assert with_thin != without


def test_bicubic_is_not_notable(chest, photo):
    for pixels in (chest, photo):
        assert 0 < find(pixels, bicubic(pixels))[0].score < NOTABLE


def test_brightness_and_the_frames_edge_are_no_regions(chest):
    dim = chest // 2
    framed = dim + np.uint8(40)
    framed[:6] = framed[:, -6:] = 255
    assert find(dim, dim) == find(dim, framed) == []
    assert all(region.score < NOTABLE for region in find(dim, added(dim, 0.1 * dim)))


def test_a_thing_near_the_edge_is_still_found_unless_it_is_shaved(chest):
    output = added(bicubic(chest), 16 * shapes(chest, 16, 200)["blob"])
    assert holds(find(chest, output)[0], 16, 200)
    assert all(region.x >= 40 and region.score < NOTABLE for region in find(chest, output, shave=40))


def test_a_large_wiped_patch_is_found(photo):
    wiped = photo.copy()
    wiped[120:280, 120:280] = wiped[120:280, 120:280].mean()
    worst = find(photo, bicubic(wiped))[0]
    assert worst.score >= NOTABLE and 100 <= worst.x < 280 and 100 <= worst.y < 280


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (17, 18), (131, 257)])
def test_boxes_are_small_sorted_and_inside_any_picture(shape):
    found = find(*np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8), count=1000)
    assert found or shape == (1, 1)
    assert [region.score for region in found] == sorted((region.score for region in found), reverse=True)
    for region in found:
        assert 0 < region.width <= 96 and 0 <= region.x <= shape[1] - region.width
        assert 0 < region.height <= 96 and 0 <= region.y <= shape[0] - region.height


@pytest.mark.parametrize("reduction", [1, 1 / 2])
def test_the_depth_of_a_file_changes_nothing(chest, reduction):
    reference, output = resized(chest, reduction), added(bicubic(chest), 16 * shapes(chest, 200, 200)["blob"])
    (deep,) = find_regions(Grey(reference * np.uint16(16), 4080), Grey(output * np.uint16(257), 65535), 1)
    (plain,) = find(reference, output, 1)
    assert deep.kind == plain.kind and holds(deep, 200, 200) and deep.score == pytest.approx(plain.score, rel=0.05)


def test_tiles_leave_no_seam_and_bound_the_memory(chest, monkeypatch):
    wide = np.tile(chest, (1, 8))
    output = added(bicubic(wide), 16 * shapes(wide, 1032, 150)["blob"])

    def run(tile):
        monkeypatch.setattr(regions, "TILE", tile)
        tracemalloc.start()
        found = find(wide, output, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found, peak

    (tiled, small), (whole, large) = run(256), run(4096)
    assert tiled == whole and holds(whole[0], 1032, 150) and small < large / 3
