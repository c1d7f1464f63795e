"""The network that weighs the candidates, and its training."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from upscale_audit.detection.training.examples import CANNOT_TELL, NATIVE

Examples: TypeAlias = dict[str, NDArray[Any]]

WIDTH = 128
BATCH = 128


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class Standardise(nn.Module):
    """In training it also adds noise, which stops the network from learning the photographs by heart."""

    def __init__(self, values: NDArray[Any], noise: float) -> None:
        super().__init__()
        self.noise = noise
        flat = torch.from_numpy(values[:: len(values) // 4000 + 1].astype(np.float32)).flatten(0, -2)
        self.mean, self.spread = nn.Buffer(flat.mean(0)), nn.Buffer(flat.std(0) + 0.05)

    def forward(self, values: Tensor) -> Tensor:
        scaled = (values - self.mean) / self.spread
        return scaled + self.noise * torch.randn_like(scaled) if self.training else scaled


class Judge(nn.Module):
    """For each axis, logits for its candidates, then for native, then for cannot tell.

    Every candidate, on either axis, goes through the same weights, so what is learned of one factor serves them all.
    """

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        candidates, overall = examples["candidates"], examples["overall"]
        self.candidate = nn.Sequential(Standardise(candidates, 0.2), nn.Linear(candidates.shape[-1], WIDTH))
        self.overall = nn.Sequential(Standardise(overall, 0.5), _layers(overall.shape[-1], WIDTH))
        self.alone = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH // 2), nn.ReLU())
        self.with_other_axis = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.context = _layers(3 * WIDTH, WIDTH // 2 + 2)
        self.with_rivals = nn.Linear(WIDTH, WIDTH // 2)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH // 2, 1))
        self.temperature = nn.Buffer(torch.ones(()))

    def forward(self, candidates: Tensor, overall: Tensor) -> Tensor:
        whole = self.overall(overall)
        alone = self.alone(self.candidate(candidates) + whole[:, :, None])
        paired = self.with_other_axis(torch.cat([alone, alone.flip(1)], -1))
        context = self.context(torch.cat([paired.amax(2), whole, whole.flip(1)], -1))
        scores = self.score(self.with_rivals(paired) + context[:, :, None, 2:])[..., 0]
        logits: Tensor = torch.cat([scores, context[..., :2]], -1) / self.temperature
        return logits


def right_answers(examples: Examples) -> NDArray[np.bool_]:
    """Which outputs are right. Where the true rate is not among the candidates, "cannot tell" is."""
    truth = examples["truth"][..., None]
    named = np.abs(examples["rates"] - truth) <= np.clip(
        1.5 / examples["length"][..., None], 0.004 * truth, 0.02 * truth
    )
    named &= (truth != NATIVE) & (truth != CANNOT_TELL)
    return np.concatenate([named, truth == NATIVE, (truth != NATIVE) & ~named.any(-1, keepdims=True)], -1)


def _loss(logits: Tensor, right: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - logits.masked_fill(~right, -1e9).logsumexp(-1)).mean()


def _tensors(examples: Examples) -> list[Tensor]:
    return [torch.from_numpy(array) for array in (examples["candidates"], examples["overall"], right_answers(examples))]


def fit(training: Examples, validation: Examples, epochs: int, advance: Callable[[float], None]) -> Judge:
    """The network, with a temperature fitted on the validation examples."""
    torch.manual_seed(0)
    model, (candidates, overall, right) = Judge(training), _tensors(training)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, epochs * -(-len(right) // BATCH), pct_start=0.1)
    for _ in range(epochs):
        for batch in torch.split(torch.randperm(len(right)), BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(_loss(model(candidates[batch].float(), overall[batch].float()), right[batch]))
            optimiser.step()
            schedule.step()
        advance(1)
    model.eval()
    candidates, overall, right = _tensors(validation)
    with torch.no_grad():
        logits = model(candidates.float(), overall.float())
        _, temperature = min((float(_loss(logits / t, right)), t) for t in np.arange(0.5, 3, 0.02).tolist())
        model.temperature.fill_(temperature)
    return model


def export(model: Judge, examples: Examples, path: Path) -> None:
    inputs = tuple(tensor[:1].float() for tensor in _tensors(examples)[:2])
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        names = ["candidates", "overall"]
        torch.onnx.export(
            model, inputs, path, input_names=names, output_names=["logits"], opset_version=17, dynamo=False
        )
