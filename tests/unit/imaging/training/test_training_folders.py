"""Training into a folder that holds something. The slow steps are replaced, since only the folder matters here."""

import pytest

from upscale_audit import InputError
from upscale_audit.imaging.upscalers.networks import Network
from upscale_audit.resources import resource

pytest.importorskip("torch")

from upscale_audit.imaging.training.card import Recipe, train
from upscale_audit.imaging.training.detector import run as detector
from upscale_audit.imaging.training.detector.upscalers import LearnedUpscaler

PHOTOS = resource("fixtures/images/photographs")


class StoppedError(Exception):
    pass


@pytest.fixture
def begin(tmp_path, monkeypatch):
    """Runs `train-detector` until it would make its first image."""

    def stop(*_):
        raise StoppedError

    monkeypatch.setattr(detector, "_make_examples", stop)

    def begin(photos=PHOTOS, weights="one", **changes):
        (tmp_path / "weights").write_text(weights)
        upscaler = LearnedUpscaler("net", Network(None, "test", "CPU", (tmp_path / "weights",)), 4)
        with pytest.raises(StoppedError):
            detector.train_detector(
                [photos], tmp_path / "out", [upscaler], [], **{"images": 200, "epochs": 1, "passes": 1} | changes
            )

    return begin


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"images": 400}, "pictures"),
        ({"epochs": 2}, "epochs"),
        ({"passes": 2}, "passes"),
        ({"weights": "two"}, "upscalers"),
    ],
)
def test_the_detector_resumes_only_with_its_own_settings(tmp_path, begin, change, named):
    begin()
    before = contents(tmp_path / "out")
    with pytest.raises(InputError, match=f"started with different {named}"):
        begin(**change)
    assert contents(tmp_path / "out") == before


def test_the_detector_resumes_among_its_own_files_and_no_others(tmp_path, begin, save, photo):
    for number in range(5):
        save(photo[number:], tmp_path / f"{number}.png")
    begin(photos=tmp_path)
    for name in ("learned/net-0.png", "examples/training-clip-0.npz", "detector.onnx", ".DS_Store"):
        save(photo, tmp_path / "out" / name, format="PNG")
    begin(photos=tmp_path)  # Its own images lie among the photographs, and are not taken for more of them.
    with pytest.raises(InputError, match="started with different photographs"):
        begin()
    (tmp_path / "out/mine.onnx").touch()
    with pytest.raises(InputError, match=r"other files \(mine\.onnx\)"):
        begin(photos=tmp_path)


@pytest.mark.parametrize("name", ["detector.onnx", "look.onnx", "split.json", "settings.json", "notes/a.txt"])
def test_a_folder_with_foreign_files_is_refused(tmp_path, begin, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("{}")
    for start in (begin, lambda: train(PHOTOS, tmp_path / "out", Recipe())):
        with pytest.raises(InputError, match="already holds other files"):
            start()
    assert contents(tmp_path / "out") == {path: b"{}"}


def test_train_keeps_finished_weights_and_leaves_no_half_of_a_model(tmp_path, monkeypatch):
    quick = {"patches_per_epoch": 400, "batch": 16}
    train(PHOTOS, tmp_path, Recipe(epochs=1, **quick))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        train(PHOTOS, tmp_path, Recipe(epochs=2, **quick))
    monkeypatch.setattr("upscale_audit.imaging.training.network.export", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(PHOTOS, tmp_path, Recipe(seed=1, epochs=1, **quick))
    assert contents(tmp_path) == before
