"""The Muon optimiser (Keller Jordan and others, 2024). PyTorch's own takes no convolutions.

It steps along the momentum with all of its singular values set to about 1. Faint directions then learn as fast as
strong ones. In a short trial, the phase network got as far as with Adam on a third of the tiles.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # Jordan's, in the singular value, its cube and its fifth power
ROUNDS = 5
STEP_SIZE = 0.2  # the root mean square of a step over the rate, about as Adam's
TINY = 1e-12


class Muon(torch.optim.Optimizer):
    """The rate and the momentum are left for a schedule to set."""

    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "momentum": 0.0, "weight_decay": weight_decay})

    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in group["params"]:
            weights, gradient, state = parameter.detach(), parameter.grad, self.state[parameter]
            if not state:
                state["mean"] = torch.zeros_like(weights)
            state["mean"].lerp_(gradient, 1 - group["momentum"])
            direction = evened(gradient.lerp(state["mean"], group["momentum"]))  # Nesterov's look ahead
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(direction, alpha=group["lr"] * STEP_SIZE)


def evened(values: Tensor) -> Tensor:
    """With a root mean square of about 1 and, as a matrix with a row for each output, about equal singular values."""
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
