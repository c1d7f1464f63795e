"""`detect` on bundled photographs, which it was never trained on. bench/detect has the accuracy figures."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from upscale_audit import InputError, detect
from upscale_audit.imaging.detection.frames import sample_frames
from upscale_audit.imaging.detection.spectrum import trace
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.training.codecs import compress, write_h264
from upscale_audit.resources import resource

KEYS = ["path", "verdict", "factor", "factor_x", "factor_y", "source_size", "confidence"]
# The widths come from the DCT of the whole 4000-pixel files, whose signs mirror about those indices.
ZOOMED = {"photo-1": 4000 / 2000, "photo-4": 4000 / 1892}


@pytest.fixture(scope="module")
def scene():
    return read_grey(resource("fixtures/images/phone/photo-2.png")).pixels


def enlarged(scene, width, height):
    small = cv2.resize(scene, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(Image.fromarray(small).resize(scene.shape[::-1], Image.Resampling.BICUBIC))


def test_the_trace_peaks_at_the_rate_of_an_exact_enlargement():
    noise = np.random.default_rng(0).integers(256, size=(256, 370), dtype=np.uint8)
    found = trace([cv2.resize(noise, (1000, 256), interpolation=cv2.INTER_LANCZOS4)], axis=1)
    assert found.strength[: len(found.peaks) // 2].argmax() / len(found.peaks) == pytest.approx(0.37, abs=3e-4)


@pytest.mark.parametrize("size", [(640, 480), (512, 384), (384, 288), (283, 212), (256, 192), (192, 144), (128, 96)])
def test_the_source_size(scene, size):
    found = detect(enlarged(scene, *size))
    assert (found.verdict, found.source_size) == ("upscaled", size) and found.confidence > 0.9


CHANGES = {
    "cropped": lambda x: x[37:-11, 53:-2],
    "letterboxed": lambda x: np.pad(x, ((90, 90), (0, 0)), constant_values=16),
    "JPEG": lambda x: compress(x, 75),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_what_befalls_an_image_later(scene, photo, change):
    assert detect(change(enlarged(scene, 256, 192))).factor == 3
    assert detect(change(photo)).verdict == detect(change(scene)).verdict == "native"


@pytest.mark.parametrize("size", [(576, 576), (384, 192)])
def test_each_axis_has_its_own_answer(scene, size):
    found = detect(enlarged(scene, *size))
    assert found.source_size == size and found.factor == max(found.factor_x, found.factor_y)


@pytest.mark.parametrize("quality", [100, 90, 60])
def test_no_bundled_photograph_is_called_upscaled(quality):
    paths = [path for path in resource("fixtures/images").glob("*/*.png") if path.stem not in ZOOMED]
    verdicts = {path.name: detect(compress(read_grey(path).pixels, quality)).verdict for path in paths}
    assert len(verdicts) == 11 and "upscaled" not in verdicts.values()


@pytest.mark.parametrize("name", ZOOMED)
def test_a_phones_digital_zoom(name):
    assert detect(resource(f"fixtures/images/phone/{name}.png")).factor == pytest.approx(ZOOMED[name], rel=0.005)


def test_the_smallest_factor_on_a_sharp_image(photo):
    assert detect(enlarged(photo, 320, 320)).factor == 1.2


def test_an_image_that_cannot_tell(scene):
    sky = np.uint8(np.linspace(90, 200, 500)[:, None] + np.zeros(700))
    for image in (scene[:63], scene[:1, :1], np.zeros_like(scene), sky, cv2.GaussianBlur(scene, (0, 0), 5)):
        found = detect(image)
        assert (found.verdict, found.confidence) == ("undetermined", 0) and found.reason


def test_hidden_pixels_never_count(scene):
    visible = np.zeros_like(scene)
    visible[:, :300] = 255
    assert detect(np.dstack([np.where(visible, scene, enlarged(scene, 192, 144)), visible])).verdict == "native"


@pytest.mark.parametrize("count", [3, 40, 1600])
def test_frames_come_from_across_a_clip(tmp_path, count):
    write_h264(tmp_path / "a.mp4", [np.full((32, 32), 250 * n // count, np.uint8) for n in range(count)], 10)
    levels = [frame.mean() for frame in sample_frames(tmp_path / "a.mp4")]
    assert len(levels) >= min(count, 6) and min(levels) < 40 and max(levels) > 150


def test_a_playlist_under_a_videos_name_is_not_followed(tmp_path, scene):
    write_h264(tmp_path / "real.mp4", [scene], 23)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(InputError, match=r"list\.mp4: is not a video"):
        detect(tmp_path / "list.mp4")


def test_the_command_on_a_mixed_folder(run, tmp_path, scene, photo, save):
    save(photo, tmp_path / "in/a native.jpg", quality=90)
    save(enlarged(scene, 384, 288), tmp_path / "in/b [red].png")
    write_h264(tmp_path / "in/c.mp4", [enlarged(np.roll(scene, n, 1), 256, 192) for n in range(10)], 23)
    (tmp_path / "in/d.mp4").write_bytes((tmp_path / "in/c.mp4").read_bytes()[:999])
    (tmp_path / "in/e.png").touch()
    save(scene[:9, :9], tmp_path / "in/f.png")
    done = run("detect", "in", "--json", "--evidence", "out", status=2)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["verdict"] for line in lines] == ["native", "upscaled", "upscaled", "error", "error", "undetermined"]
    assert list(lines[1]) == KEYS and lines[2]["source_size"] == [256, 192] and "d.mp4" in done.stderr
    assert len(list((tmp_path / "out").glob("*.evidence.png"))) == 4
    assert "2.00×" in (table := run("detect", "in/b [red].png").stdout) and "384×288" in table and "[red]" in table


@pytest.mark.slow
def test_training_gives_weights_that_detect_can_use(run):
    photos = resource("fixtures/images/photographs")
    run("train-detector", photos, "-o", "out", "--pictures", 200, "--epochs", 2)
    assert "camera.png" in run("detect", photos, "--weights", "out").stdout


@pytest.mark.parametrize(("absent", "name", "said"), [("cv2", "a.png", '".[images]"'), ("av", "a.mp4", '".[video]"')])
def test_a_missing_extra_is_named(tmp_path, photo, save, absent, name, said):
    save(photo, tmp_path / "a.png")
    script = f"import sys; sys.modules['{absent}'] = None; from upscale_audit.cli.app import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "detect", "a.png", name], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and said in done.stderr and "Traceback" not in done.stderr
    assert ("native" in done.stdout) == (absent == "av")
