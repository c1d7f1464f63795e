"""The network that weighs the candidates, and its training."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from upscale_audit.training import loop
from upscale_audit.training.detector.examples import CANNOT_TELL, NATIVE

Examples: TypeAlias = dict[str, NDArray[Any]]

WIDTH = 128
BATCH = 128
PEAK_RATE, WEIGHT_DECAY = 3e-3, 0.3
PEAK_RATE_FROM_START = 1.5e-3  # gentler, so that what the earlier weights know is kept
CANDIDATE_NOISE, OVERALL_NOISE = 0.2, 0.5  # in standard deviations
LEAST_SPREAD = 0.05  # so that a feature that hardly varies is not blown up


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class Standardise(nn.Module):
    """In training it also adds noise, which stops the network from learning the photographs by heart."""

    def __init__(self, values: NDArray[Any], noise: float) -> None:
        super().__init__()
        self.noise = noise
        flat = torch.from_numpy(values[:: len(values) // 4000 + 1].astype(np.float32)).flatten(0, -2)
        self.mean, self.spread = nn.Buffer(flat.mean(0)), nn.Buffer(flat.std(0) + LEAST_SPREAD)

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
        self.candidate = nn.Sequential(Standardise(candidates, CANDIDATE_NOISE), nn.Linear(candidates.shape[-1], WIDTH))
        self.overall = nn.Sequential(Standardise(overall, OVERALL_NOISE), _layers(overall.shape[-1], WIDTH))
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
    truth, last = examples["truth"][..., None], examples["last_rate"][:, None, None]
    # A source that is 1.5 pixels off is near enough, but always 0.4% and never more than 2%.
    tolerance = np.clip(1.5 / examples["length"][..., None], 0.004 * truth, 0.02 * truth)
    named = np.abs(examples["rates"] - truth) <= tolerance
    named |= np.abs(examples["rates"] - last) <= tolerance
    named &= (truth != NATIVE) & (truth != CANNOT_TELL)
    return np.concatenate([named, truth == NATIVE, (truth != NATIVE) & ~named.any(-1, keepdims=True)], -1)


def _loss(logits: Tensor, right: Tensor) -> Tensor:
    return (logits.logsumexp(-1) - logits.masked_fill(~right, -1e9).logsumexp(-1)).mean()


def _tensors(examples: Examples) -> list[Tensor]:
    return [torch.from_numpy(array) for array in (examples["candidates"], examples["overall"], right_answers(examples))]


def start_from(model: Judge, path: Path) -> None:
    """Takes over an exported judge. Features that it did not know begin with no weight."""
    graph = onnx.load(path).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The export keeps the biases' names but not the matrices'. Each matrix's product is added to its bias.
    matrices = {node.output[0]: arrays[node.input[1]].T for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:
        if node.op_type == "Add" and node.input[0].endswith(".bias"):
            arrays[node.input[0].removesuffix("bias") + "weight"] = matrices[node.input[1]]
    for name, values in model.state_dict().items():
        if name.endswith(".weight"):
            values.zero_()
        if name != "temperature":
            values[..., : arrays[name].shape[-1]] = torch.tensor(arrays[name])


def fit(
    training: Examples, validation: Examples, epochs: int, advance: Callable[[float], None], start: Path | None
) -> Judge:
    """The network, with a temperature fitted on the validation examples."""
    torch.manual_seed(0)
    model, (candidates, overall, right) = Judge(training), _tensors(training)
    if start:
        start_from(model, start)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY)
    peak_rate = PEAK_RATE_FROM_START if start else PEAK_RATE
    schedule = loop.one_cycle(optimiser, peak_rate, epochs * math.ceil(len(right) / BATCH))

    def loss(batch: Tensor) -> Tensor:
        return _loss(model(candidates[batch].float(), overall[batch].float()), right[batch])

    shuffled = (torch.split(torch.randperm(len(right)), BATCH) for _ in range(epochs))
    loop.descend(optimiser, loss, shuffled, advance, each_step=schedule)
    _calibrate(model.eval(), validation)
    return model


def _calibrate(model: Judge, validation: Examples) -> None:
    candidates, overall, right = _tensors(validation)
    logits = model(candidates.float(), overall.float()).detach()
    (log_temperature,) = loop.minimise(lambda log: _loss(logits / log.exp(), right), [0.0])
    model.temperature.fill_(log_temperature.exp())


def export(model: Judge, examples: Examples, path: Path) -> None:
    candidates, overall, _ = _tensors(examples)
    loop.export(model, path, candidates=candidates[:1].float(), overall=overall[:1].float())
