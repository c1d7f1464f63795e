"""What every network's training shares: the loop, the optimiser, the calibration and the export."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

Batch = TypeVar("Batch")

WARM_UP = 0.1  # the share of a one-cycle schedule in which the rate rises

POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # Jordan's, in the singular value, its cube and its fifth power
ROUNDS = 5
STEP_SIZE = 0.2  # the root mean square of a step over the rate, about as Adam's
TINY = 1e-12


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def batches(count: int, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Shuffles the indices below `count` into batches. A last, short batch is dropped."""
    return iter(rng.permutation(count)[: count // size * size].reshape(-1, size))


def one_cycle(optimiser: torch.optim.Optimizer, peak_rate: float, steps: int) -> LRScheduler:
    return torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, steps, pct_start=WARM_UP)


def train_epochs(
    optimiser: torch.optim.Optimizer,
    loss: Callable[[Batch], Tensor],
    epochs: Iterable[Iterable[Batch]],
    advance: Callable[[float], None],
    *,
    each_step: LRScheduler | None = None,
    each_epoch: LRScheduler | None = None,
) -> None:
    for epoch in epochs:
        for batch in epoch:
            optimiser.zero_grad()
            torch.autograd.backward(loss(batch))
            optimiser.step()
            if each_step:
                each_step.step()
        if each_epoch:
            each_epoch.step()
        advance(1)


def minimise(loss: Callable[[Tensor], Tensor], start: list[float]) -> Tensor:
    """Finds the few parameters that minimise the loss, by L-BFGS."""
    numbers = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.LBFGS([numbers], max_iter=100, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        value = loss(numbers)
        torch.autograd.backward(value)
        return value

    optimiser.step(evaluate)  # type: ignore[no-untyped-call]
    return numbers.detach()


def export(model: nn.Module, path: Path, outputs: Sequence[str] = ("logits",), **inputs: Tensor) -> None:
    """As ONNX, for batches of any size. `inputs` are examples of the model's arguments, in order."""
    # The tracing exporter needs no further package and, unlike the newer one, writes no source paths into the file.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            model.eval(),
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
            opset_version=17,
            dynamo=False,
        )


class Muon(torch.optim.Optimizer):
    """The optimiser of Keller Jordan and others (2024), since PyTorch's own takes no convolutions.

    It steps along the momentum with all of its singular values set to about 1, so faint directions learn as fast as
    strong ones. The rate and the momentum are left for a schedule to set.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "momentum": 0.0, "weight_decay": weight_decay})

    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in group["params"]:
            weights, gradient, state = parameter.detach(), parameter.grad, self.state[parameter]
            if not state:
                state["mean"] = torch.zeros_like(weights)
            state["mean"].lerp_(gradient, 1 - group["momentum"])
            direction = orthogonalise(gradient.lerp(state["mean"], group["momentum"]))  # Nesterov's look ahead
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(direction, alpha=group["lr"] * STEP_SIZE)


def orthogonalise(values: Tensor) -> Tensor:
    """Makes the singular values about equal by Newton-Schulz iteration, and the root mean square about 1."""
    matrix = values.reshape(len(values), -1) / (values.norm() + TINY)
    if tall := len(matrix) > matrix.shape[1]:
        matrix = matrix.T
    first, third, fifth = POLYNOMIAL
    for _ in range(ROUNDS if len(matrix) > 1 else 0):
        gram = matrix @ matrix.T
        higher = torch.addmm(gram, gram, gram, beta=third, alpha=fifth)
        matrix = torch.addmm(matrix, higher, matrix, beta=first)
    scaled: Tensor = matrix * matrix.shape[1] ** 0.5
    return (scaled.T if tall else scaled).reshape(values.shape)
