"""A small classifier of noisy stripes, and its made-up data. Run this file to train and export it."""

import math
from pathlib import Path

import torch
from torch import nn

HERE = Path(__file__).parent
CLASSES = ("level", "diagonal", "upright")
SIDE, NOISE = 16, 2.0
TEST_SET = range(300)  # Training draws later numbers.


def picture(number):
    """A picture, and its class's number."""
    generator = torch.Generator().manual_seed(number)
    label = number % len(CLASSES)
    angle = label * math.pi / 4
    rows, columns = torch.meshgrid(torch.arange(SIDE), torch.arange(SIDE), indexing="ij")
    phase = 2 * math.pi * torch.rand(1, generator=generator)
    stripes = torch.sin(rows * math.cos(angle) + columns * math.sin(angle) + phase)
    return stripes + NOISE * torch.randn(1, 1, SIDE, SIDE, generator=generator), label


def network():
    features = [nn.Conv2d(1, 16, 5, bias=False), nn.BatchNorm2d(16), nn.ReLU()]
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, len(CLASSES)))


def load():
    module = network()
    module.load_state_dict(torch.load(HERE / "model.pt"))
    return module


def train(steps=300, batch=32):
    torch.manual_seed(0)
    module = network()
    optimiser = torch.optim.Adam(module.parameters(), lr=0.01)
    for step in range(steps):
        first = TEST_SET.stop + step * batch
        pictures, labels = zip(*map(picture, range(first, first + batch)), strict=True)
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(torch.cat(pictures)), torch.tensor(labels)).backward()
        optimiser.step()
    torch.save(module.state_dict(), HERE / "model.pt")
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    torch.onnx.export(
        module.eval(), (pictures[0],), HERE / "model.onnx", input_names=["image"], dynamic_axes=axes, dynamo=False
    )


if __name__ == "__main__":
    train()
