"""The card's network in PyTorch, with its weight files and ONNX export."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from upscale_audit.imaging.images.patches import SIDE
from upscale_audit.imaging.training import loop
from upscale_audit.imaging.training.patches import MADE_BY

WIDTHS = (1, 16, 32, 48, 64)
# The card names neither strides nor pooling, so halving at each layer is our choice.
STRIDE = 2


def network(classes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(WIDTHS):
        layers += [nn.Conv2d(inputs, outputs, 3, STRIDE, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTHS[-1], classes))


def save(model: nn.Module, path: Path) -> None:
    """As plain arrays, which load without PyTorch and without unpickling."""
    np.savez(path, allow_pickle=False, **{name: value.numpy() for name, value in model.state_dict().items()})


def load(path: Path) -> nn.Sequential:
    with np.load(path) as arrays:
        state = {name: torch.from_numpy(value) for name, value in arrays.items()}
    model = network(classes=len(list(state.values())[-1]))
    model.load_state_dict(state)
    return model.eval()


def export(model: nn.Module, path: Path) -> None:
    loop.export(model, path, input=torch.zeros(2, 1, SIDE, SIDE))
    exported = onnx.load(path)
    exported.doc_string = MADE_BY
    onnx.save(exported, path)
