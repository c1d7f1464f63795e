"""Trains the card's network on learned upscalers' texture, and fits their fingerprints as linear discriminants."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from upscale_audit.base.console import progress
from upscale_audit.base.files import replacing
from upscale_audit.base.parallel import stream
from upscale_audit.imaging.detection.texture import TEXTURE_PATCHES, by_phase, fine_detail, statistics
from upscale_audit.imaging.images.patches import crops
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training import loop, network
from upscale_audit.imaging.training.detector import effects, histories
from upscale_audit.imaging.training.detector.dataset import Dataset, UpscalerOutputs, pick

PATCHES_PER_IMAGE, BATCH, EPOCHS = 8, 64, 8
PEAK_RATE = 4e-3
LEARNED_SHARE = 0.45  # of the training images
EXPECTED_SHARE = 0.1  # of the images that show no periodic trace, for the calibration

NATIVES, NATIVE_SIZE = 300, (400, 300)
NATIVE_WEIGHT = 2  # of the patterns that cameras and codecs leave, against the noise of one tile
RIDGE = 0.02  # as a share of that noise


def train_texture(training: Dataset, validation: Dataset, images: int, path: Path) -> None:
    with progress("Learning the texture of learned upscalers", EPOCHS + 2) as advance:
        training_set = list(
            stream(lambda n: _patches(training, [0, n], 288, PATCHES_PER_IMAGE, LEARNED_SHARE), range(images))
        )
        advance(1)
        model = _fit(training_set, advance)
        validation_set = stream(
            lambda n: _patches(validation, [1, n], 640, TEXTURE_PATCHES, EXPECTED_SHARE), range(images // 10)
        )
        _calibrate(model, [(patches, label) for patches, label in validation_set if len(patches)])
        advance(1)
    with replacing(path) as draft:
        network.export(model, draft)


def _patches(dataset: Dataset, seed: list[int], width: int, count: int, share: float) -> tuple[Pixels, bool]:
    rng, height = np.random.default_rng(seed), width * 3 // 4
    if learned := rng.random() < share:
        upscaler = pick(rng, dataset.learned)  # evenly, however many images each has made
        image = histories.learned(Dataset(dataset.photos, [upscaler]), width, height, rng).image
        if rng.random() < 0.3:
            image = effects.to_levels(image * np.float32(rng.uniform(0.25, 1)))
    else:
        make = pick(rng, [histories.native] * 16 + [histories.reduced] * 3 + [histories.graphic])
        image = make(dataset, width, height, rng).image
        # Drawings and strong noise reduction are also smooth between sharp edges, and were not upscaled.
        if (kind := rng.random()) < 0.08:
            image = effects.drawing(image, rng)
        elif kind < 0.22:
            image = effects.denoised(image, rng)
    image = np.ascontiguousarray(image.T if rng.random() < 0.5 else image)
    return crops(histories.saved(image, rng)[0] if rng.random() < 0.7 else image, count, rng), learned


def _fit(images: list[tuple[Pixels, bool]], advance: Callable[[float], None]) -> torch.nn.Sequential:
    patches = np.concatenate([each for each, _ in images])
    labels = np.concatenate([np.full(len(each), label, np.float32) for each, label in images])
    torch.manual_seed(0)
    model, rng, steps = network.network(classes=1), np.random.default_rng(0), len(labels) // BATCH
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(model.parameters())
    schedule = loop.one_cycle(optimiser, PEAK_RATE, EPOCHS * steps)

    def loss(batch: NDArray[np.intp]) -> torch.Tensor:
        return _loss(model(torch.from_numpy(fine_detail(patches[batch])))[:, 0], labels[batch])

    epochs = (loop.batches(len(labels), BATCH, rng) for _ in range(EPOCHS))
    loop.train_epochs(optimiser, loss, epochs, advance, each_step=schedule)
    return model.eval()


def _loss(logits: torch.Tensor, labels: NDArray[np.float32]) -> torch.Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels))


def _calibrate(model: torch.nn.Sequential, images: list[tuple[Pixels, bool]]) -> None:
    """Scales the last layer, so that the mean logit over an image's patches is its log odds."""
    means = torch.stack([model(torch.from_numpy(fine_detail(patches))).mean().detach() for patches, _ in images])
    labels = np.array([label for _, label in images], np.float32)
    gain, shift = loop.minimise(lambda line: _loss(line[0] * means + line[1], labels), [1.0, 0.0])
    weight, bias = model[-1].parameters()
    weight.data.mul_(gain)
    bias.data.mul_(gain).add_(shift)


def fit_fingerprints(dataset: Dataset, path: Path) -> None:
    """One for each upscaler, and for each smaller whole factor that it reaches by reducing its output."""
    rng = np.random.default_rng(0)
    natives = (histories.saved(histories.native(dataset, *NATIVE_SIZE, rng).image, rng)[0] for _ in range(NATIVES))
    patterns = np.array([statistics(image).mean(axis=0) for image in natives])
    templates = [_template(one, factor, patterns) for one in dataset.learned for factor in range(2, one.scale + 1)]
    with replacing(path) as draft:
        np.savez(draft, *templates, allow_pickle=False)


def _template(upscaler: UpscalerOutputs, factor: int, patterns: NDArray[Any]) -> NDArray[np.float32]:
    made = [upscaler.image(number) for number in upscaler.numbers]
    side = len(made[0]) // upscaler.scale * factor
    images = (effects.resize(image, side, side, "pillow lanczos") for image in made)
    tiles = np.concatenate([by_phase(statistics(image), factor) for image in images])
    mean = tiles.mean(axis=0)
    noise = _covariance(tiles - mean)
    ridge = RIDGE * np.einsum("uvaa->uva", noise).real.mean() * np.eye(noise.shape[-1])
    covariance = noise + NATIVE_WEIGHT * _covariance(by_phase(patterns, factor)) + ridge
    solved = np.linalg.solve(covariance, np.fft.fft2(mean, axes=(0, 1))[..., None])[..., 0]
    template = np.fft.ifft2(solved, axes=(0, 1)).real
    return np.asarray(template / np.vdot(template, mean), np.float32)


def _covariance(samples: NDArray[Any]) -> NDArray[Any]:
    """Between the kinds, at each frequency over the phases. In that form it holds for every shift."""
    spectra = np.fft.fft2(samples, axes=(1, 2))
    return np.asarray(np.einsum("nuva,nuvb->uvab", spectra, spectra.conj(), optimize=True) / len(samples))
