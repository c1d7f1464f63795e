"""Trains the card's small network to know a learned upscaler by its look, since some leave no periodic trace."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from upscale_audit.base.console import progress
from upscale_audit.base.files import replacing
from upscale_audit.base.parallel import stream
from upscale_audit.detection.look import LOOK_PATCHES, fine_detail
from upscale_audit.images.patches import crops
from upscale_audit.images.read import Pixels
from upscale_audit.training import loop, network
from upscale_audit.training.detector import effects, graphics, makers, scenes
from upscale_audit.training.detector.stock import Stock, pick

PATCHES_PER_PICTURE, BATCH, EPOCHS = 8, 64, 8
PEAK_RATE = 4e-3
LEARNED_SHARE = 0.45  # of the training pictures
EXPECTED_SHARE = 0.1  # of the pictures that show no periodic trace, for the calibration


def train_look(training: Stock, validation: Stock, pictures: int, path: Path) -> None:
    with progress("Learning the look of learned upscalers", EPOCHS + 2) as advance:
        known = list(
            stream(lambda n: _patches(training, [0, n], 288, PATCHES_PER_PICTURE, LEARNED_SHARE), range(pictures))
        )
        advance(1)
        model = _fit(known, advance)
        unseen = stream(
            lambda n: _patches(validation, [1, n], 640, LOOK_PATCHES, EXPECTED_SHARE), range(pictures // 10)
        )
        _calibrate(model, [(patches, label) for patches, label in unseen if len(patches)])
        advance(1)
    with replacing(path) as draft:
        network.export(model, draft)


def _patches(stock: Stock, seed: list[int], width: int, count: int, share: float) -> tuple[Pixels, bool]:
    rng, height = np.random.default_rng(seed), width * 3 // 4
    if learned := rng.random() < share:
        upscaler = pick(rng, stock.learned)  # evenly, however many pictures each has made
        picture = makers.learned(Stock(stock.photos, [upscaler]), width, height, rng).picture
        if rng.random() < 0.3:
            picture = effects.to_levels(picture * np.float32(rng.uniform(0.25, 1)))
    else:
        make = pick(rng, [makers.native] * 16 + [makers.reduced] * 3 + [makers.graphic])
        picture = make(stock, width, height, rng).picture
        # Drawings and strong noise reduction are also smooth between sharp edges, and were not upscaled.
        if (kind := rng.random()) < 0.08:
            picture = graphics.drawing(picture, rng)
        elif kind < 0.22:
            picture = effects.denoised(picture, rng)
    picture = np.ascontiguousarray(picture.T if rng.random() < 0.5 else picture)
    return crops(scenes.saved(picture, rng)[0] if rng.random() < 0.7 else picture, count, rng), learned


def _fit(pictures: list[tuple[Pixels, bool]], advance: Callable[[float], None]) -> torch.nn.Sequential:
    patches = np.concatenate([each for each, _ in pictures])
    labels = np.concatenate([np.full(len(each), label, np.float32) for each, label in pictures])
    torch.manual_seed(0)
    model, rng, steps = network.network(classes=1), np.random.default_rng(0), len(labels) // BATCH
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(model.parameters())
    schedule = loop.one_cycle(optimiser, PEAK_RATE, EPOCHS * steps)

    def loss(batch: NDArray[np.intp]) -> torch.Tensor:
        return _loss(model(torch.from_numpy(fine_detail(patches[batch])))[:, 0], labels[batch])

    epochs = (loop.batches(len(labels), BATCH, rng) for _ in range(EPOCHS))
    loop.descend(optimiser, loss, epochs, advance, each_step=schedule)
    return model.eval()


def _loss(logits: torch.Tensor, labels: NDArray[np.float32]) -> torch.Tensor:
    return torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels))


def _calibrate(model: torch.nn.Sequential, pictures: list[tuple[Pixels, bool]]) -> None:
    """Scales the last layer, so that the mean logit over a picture's patches is its log odds."""
    means = torch.stack([model(torch.from_numpy(fine_detail(patches))).mean().detach() for patches, _ in pictures])
    labels = np.array([label for _, label in pictures], np.float32)
    gain, shift = loop.minimise(lambda line: _loss(line[0] * means + line[1], labels), [1.0, 0.0])
    weight, bias = model[-1].parameters()
    weight.data.mul_(gain)
    bias.data.mul_(gain).add_(shift)
