"""What the phase network is trained on, against images whose phase can be read from their pixels."""

import numpy as np
import pytest
from PIL import Image

from upscale_audit.imaging.training.detector import examples, histories
from upscale_audit.imaging.training.detector.dataset import Dataset

pytest.importorskip("torch")

import torch

from upscale_audit.imaging.training.detector import phases
from upscale_audit.imaging.training.loop import orthogonalise


def enlarged_noise(across, down):
    def make(*_):
        source = np.random.default_rng(0).integers(256, size=(150, 200), dtype=np.uint8)
        image = Image.fromarray(source).resize((across, down), Image.Resampling.BILINEAR)
        return histories.Sample(np.asarray(image), (200 / across, 150 / down))

    return make


def training_examples(seeds):
    for seed in seeds:
        yield from examples.examples("enlarged", Dataset([], []), np.random.default_rng(seed))


@pytest.mark.parametrize("size", [(600, 405), (290, 750)])
def test_the_true_phases_follow_every_crop_and_bar(monkeypatch, size):
    """Linear interpolation bends only at the source pixels' middles, which are half a turn from their edges."""
    monkeypatch.setitem(examples.MAKERS, "enlarged", enlarged_noise(*size))
    for _, tiles in training_examples(range(40)):
        points = phases.true_phases(torch.tensor(tiles["tile_rates"]), torch.tensor(tiles["first_phases"])).numpy()
        for axis, pixels in enumerate((tiles["pixels"], tiles["pixels"].swapaxes(1, 2))):
            bends = np.abs(np.diff(pixels.astype(float), 2)).clip(0, 30).mean(axis=1)  # A codec adds a few large ones.
            cosine, sine = np.einsum("tx,txp->p", bends - bends.mean(), points[:, axis, 1:-1])
            assert abs(np.arctan2(sine, -cosine)) < 0.35


def test_blocks_that_give_the_phase_away_teach_nothing(monkeypatch):
    monkeypatch.setitem(examples.MAKERS, "enlarged", enlarged_noise(400, 300))
    monkeypatch.setattr(histories.Sample, "cropped", lambda made, _: made)
    seen = {
        ("lossless" in str(whole["history"]), bool(tiles["teaches"].any()))
        for whole, tiles in training_examples(range(12))
    }
    assert seen == {(True, True), (False, True), (False, False)}


def test_the_phase_network_goes_on_from_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setitem(examples.MAKERS, "enlarged", enlarged_noise(600, 405))
    monkeypatch.setattr(examples, "IMAGES_PER_SHARD", 1)
    monkeypatch.setattr(phases, "SHARDS_SHUFFLED", 1)
    shard = examples.Shard(tmp_path, "training", "enlarged", 0, Dataset([], []))
    examples.make(shard)

    def stop_after_a_pass(_):
        if (tmp_path / "broken.pt").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        phases.fit([shard.path], 2, tmp_path / "broken.pt", stop_after_a_pass)
    resumed, unbroken = (phases.fit([shard.path], 2, tmp_path / name, float) for name in ("broken.pt", "whole.pt"))
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


@pytest.mark.parametrize("shape", [(32, 3, 4, 4), (128, 64, 1, 1), (64,)])
def test_muon_keeps_a_gradients_directions_and_evens_their_sizes(shape):
    gradient = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(gradient.reshape(shape[0], -1), full_matrices=False)
    step = orthogonalise(torch.tensor(gradient)).numpy().reshape(shape[0], -1)
    sizes = left.T @ step @ right.T / np.sqrt(max(step.shape))
    assert np.allclose(sizes, np.diag(np.diag(sizes))) and np.diag(sizes) == pytest.approx(1, abs=0.35)
