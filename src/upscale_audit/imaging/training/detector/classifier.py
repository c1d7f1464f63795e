"""The network that weighs the candidates, and its training."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from upscale_audit.imaging.training import loop
from upscale_audit.imaging.training.detector.examples import Arrays
from upscale_audit.imaging.training.detector.histories import CANNOT_TELL, NATIVE
from upscale_audit.imaging.training.loop import Muon

MEMBERS = 3
WIDTH = 128
BATCH = 256
PEAK_RATE, WEIGHT_DECAY = 4e-3, 0.5
CANDIDATE_NOISE, OVERALL_NOISE = 0.2, 0.5  # in standard deviations
MIN_SPREAD = 0.05  # so that a feature that hardly varies is not blown up


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class Standardise(nn.Module):
    """In training it also adds noise, which stops the network from learning the photographs by heart."""

    def __init__(self, values: NDArray[Any], noise: float) -> None:
        super().__init__()
        self.noise = noise
        flat = torch.from_numpy(values[:: len(values) // 4000 + 1].astype(np.float32)).flatten(0, -2)
        self.mean, self.spread = nn.Buffer(flat.mean(0)), nn.Buffer(flat.std(0) + MIN_SPREAD)

    def forward(self, values: Tensor) -> Tensor:
        scaled = (values - self.mean) / self.spread
        return scaled + self.noise * torch.randn_like(scaled) if self.training else scaled


class Classifier(nn.Module):
    """For each axis, logits for its candidates, then for native, then for cannot tell. And one for "only in part".

    Every candidate, on either axis, goes through the same weights, so what is learned of one factor serves them all.
    """

    def __init__(self, examples: Arrays) -> None:
        super().__init__()
        candidates, overall = examples["candidates"], examples["overall"]
        self.candidate = nn.Sequential(Standardise(candidates, CANDIDATE_NOISE), nn.Linear(candidates.shape[-1], WIDTH))
        self.overall = nn.Sequential(Standardise(overall, OVERALL_NOISE), _layers(overall.shape[-1], WIDTH))
        self.alone = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH // 2), nn.ReLU())
        self.with_other_axis = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.context = _layers(3 * WIDTH, WIDTH // 2 + 3)
        self.with_rivals = nn.Linear(WIDTH, WIDTH // 2)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH // 2, 1))

    def forward(self, candidates: Tensor, overall: Tensor) -> tuple[Tensor, Tensor]:
        whole = self.overall(overall)
        alone = self.alone(self.candidate(candidates) + whole[:, :, None])
        paired = self.with_other_axis(torch.cat([alone, alone.flip(1)], -1))
        context = self.context(torch.cat([paired.amax(2), whole, whole.flip(1)], -1))
        scores = self.score(self.with_rivals(paired) + context[:, :, None, 3:])[..., 0]
        return torch.cat([scores, context[..., :2]], -1), context[..., 2].mean(1)


class Ensemble(nn.Module):
    """Classifiers that began from different seeds make different mistakes, so their mean makes fewer."""

    def __init__(self, members: list[Classifier]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.temperature = nn.Buffer(torch.ones(()))

    def forward(self, candidates: Tensor, overall: Tensor) -> tuple[Tensor, Tensor]:
        logits, part_logits = zip(*(member(candidates, overall) for member in self.members), strict=True)
        return torch.stack(logits).mean(0) / self.temperature, torch.stack(part_logits).mean(0)


def targets(examples: Arrays) -> NDArray[np.bool_]:
    """Which outputs are right. Where the true rate is not among the candidates, "cannot tell" is."""
    truth, last = examples["truth"][..., None], examples["last_rate"][:, None, None]
    # A source that is 1.5 pixels off is near enough, but always 0.4% and never more than 2%.
    tolerance = np.clip(1.5 / examples["lengths"][..., None], 0.004 * truth, 0.02 * truth)
    named = np.abs(examples["rates"] - truth) <= tolerance
    named |= np.abs(examples["rates"] - last) <= tolerance
    named &= (truth != NATIVE) & (truth != CANNOT_TELL)
    return np.concatenate([named, truth == NATIVE, (truth != NATIVE) & ~named.any(-1, keepdims=True)], -1)


def _loss(logits: Tensor, correct: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - logits.masked_fill(~correct, -1e9).logsumexp(-1)).mean()


def _tensors(examples: Arrays) -> list[Tensor]:
    answers = targets(examples), examples["in_part"].astype(np.float32)
    return [torch.from_numpy(array) for array in (examples["candidates"], examples["overall"], *answers)]


def fit(training: Arrays, validation: Arrays, epochs: int, advance: Callable[[float], None]) -> Ensemble:
    """With a temperature fitted on the validation examples."""
    members = [_fit_member(training, epochs, seed, lambda done: advance(done / MEMBERS)) for seed in range(MEMBERS)]
    ensemble = Ensemble(members).cpu().eval()
    _calibrate(ensemble, validation)
    return ensemble


def _fit_member(training: Arrays, epochs: int, seed: int, advance: Callable[[float], None]) -> Classifier:
    torch.manual_seed(seed)
    model = Classifier(training).to(loop.device())
    candidates, overall, correct, in_part = (tensor.to(loop.device()) for tensor in _tensors(training))
    optimiser = Muon(model.parameters(), WEIGHT_DECAY)
    schedule = loop.one_cycle(optimiser, PEAK_RATE, epochs * math.ceil(len(correct) / BATCH))

    def loss(batch: Tensor) -> Tensor:
        logits, part_logits = model(candidates[batch].float(), overall[batch].float())
        return _loss(logits, correct[batch]) + functional.binary_cross_entropy_with_logits(part_logits, in_part[batch])

    shuffled = (torch.split(torch.randperm(len(correct)).to(correct.device), BATCH) for _ in range(epochs))
    loop.train_epochs(optimiser, loss, shuffled, advance, each_step=schedule)
    return model


def _calibrate(model: Ensemble, validation: Arrays) -> None:
    candidates, overall, correct, _ = _tensors(validation)
    with torch.no_grad():
        logits, _ = model(candidates.float(), overall.float())
    (log_temperature,) = loop.minimise(lambda log: _loss(logits / log.exp(), correct), [0.0])
    model.temperature.fill_(log_temperature.exp())


def export(model: Ensemble, examples: Arrays, path: Path) -> None:
    candidates, overall, *_ = _tensors(examples)
    loop.export(model, path, ("logits", "in_part"), candidates=candidates[:1].float(), overall=overall[:1].float())
