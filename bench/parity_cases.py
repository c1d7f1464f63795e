"""Small networks and their exports, faulty and sound. Each function writes a file, and returns a module and a call."""

import copy
import warnings

import torch
from torch import nn
from torch.nn import functional

from tests.support.model_card.model import half_precision

IMAGE = {0: "batch", 2: "height", 3: "width"}
TOKENS = {0: "batch", 1: "sequence"}


class Net(nn.Module):
    """A small classifier, with a step before its layers and another after them."""

    def __init__(self, before=lambda x: x, after=lambda y: y):
        super().__init__()
        self.before, self.after = before, after
        self.features = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 8, 3))
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear(8, 4)

    def forward(self, image):
        features = self.features(self.before(image)).relu().mean((2, 3))
        return self.after(self.head(self.dropout(features)))


class Scaled(Net):
    def forward(self, image, gain):
        return super().forward(image) * float(gain)


class Encoder(nn.Module):
    def __init__(self, *, skips_full_masks=False):
        super().__init__()
        self.skips_full_masks = skips_full_masks
        self.embedding = nn.Embedding(100, 16)
        self.positions = nn.Embedding(16, 16)

    def forward(self, ids, mask):
        states = self.embedding(ids) + self.positions(torch.arange(ids.shape[1]))
        allowed = None if self.skips_full_masks and mask.all() else mask[:, None, None].bool()
        states = functional.scaled_dot_product_attention(*[states[:, None]] * 3, attn_mask=allowed)[:, 0]
        return states, states[:, 0].tanh()


def export(module, call, path, axes=(IMAGE,), **options):
    names = [f"input{number}" for number in range(len(call))]
    dynamic_axes = dict(zip(names, axes, strict=False))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, call, path, input_names=names, dynamic_axes=dynamic_axes, dynamo=False, **options)
    return module, call


def image(batch=1):
    return (torch.rand(batch, 3, 16, 16),)


def tokens():
    return torch.randint(1, 100, (1, 10)), torch.ones(1, 10, dtype=torch.int64)


def traced(path, before=lambda x: x, after=lambda y: y, batch=1):
    return export(Net(before, after), image(batch), path)


def exported_with(path, module, **steps):
    """The file comes from a twin of the module that has other steps."""
    twin = copy.deepcopy(module)
    vars(twin).update(steps)
    return module, export(twin, image(), path)[1]


def upsample(mode, **options):
    return lambda x: functional.interpolate(x, scale_factor=2, mode=mode, **options)


def stale_weights(path):
    module, call = traced(path)
    module(*call).square().sum().backward()
    torch.optim.SGD(module.parameters(), lr=0.01).step()
    return module, call


def stale_weights_behind_an_example_of_zeros(path):
    module, call = export(Net(), (torch.zeros(1, 3, 16, 16),), path)
    module.features[0].weight.data *= 1.1
    return module, call


def in_training_mode(path, layer):
    module = Net().eval()
    twin = copy.deepcopy(module)
    twin.get_submodule(layer).train()
    options = {"training": torch.onnx.TrainingMode.PRESERVE, "do_constant_folding": False}
    return module, export(twin, image(), path, **options)[1]


def weights_in_16_bits(path):
    module, call = traced(path)
    half_precision(path, path.parent).replace(path)
    return module, call


def gain_baked_in(path):
    return export(Scaled(), (*image(), torch.tensor(0.8)), path)


def batch_size_baked_in(path):
    return traced(path, after=lambda y: y.reshape(len(y), -1))


FAULTS = {
    "stale weights": stale_weights,
    "stale weights, behind an example of zeros": stale_weights_behind_an_example_of_zeros,
    "a branch on brightness": lambda path: traced(path, lambda x: 2 * x if x.mean() < 0.2 else x),
    "a branch that guards a division": lambda path: traced(path, lambda x: x / x.max() if x.max() > 0 else x),
    "a branch on an empty picture": lambda path: traced(path, lambda x: x if x.any() else x + 1),
    "a branch on the size": lambda path: traced(path, lambda x: x[:, :, ::2] if x.shape[2] > 20 else x),
    "a branch on a dark batch": lambda path: traced(path, lambda x: x + 1 if x.shape[0] > 1 and x.mean() < 0.3 else x),
    "a branch on padding": lambda path: export(Encoder(skips_full_masks=True), tokens(), path, (TOKENS, TOKENS)),
    "a batch size baked in": batch_size_baked_in,
    "a loop over the batch": lambda path: traced(path, after=lambda y: torch.stack([row.softmax(0) for row in y])),
    "an image size baked in": lambda path: traced(path, lambda x: x[:, :, : int(x.shape[2]) - 2]),
    "a value baked in": lambda path: traced(path, lambda x: x / x.max().item()),
    "an argument baked in": gain_baked_in,
    "dropout in training mode": lambda path: in_training_mode(path, "dropout"),
    "BatchNorm in training mode": lambda path: in_training_mode(path, "features.1"),
    "swapped outputs": lambda path: exported_with(path, Net(after=lambda y: y.split(2, 1)), after=swapped),
    "another resize rule": lambda path: exported_with(
        path, Net(upsample("bilinear")), before=upsample("bilinear", align_corners=True)
    ),
    "16-bit weights": weights_in_16_bits,
}


def swapped(logits):
    return logits.split(2, 1)[::-1]


def standardised(x):
    return (x - x.mean((2, 3), keepdim=True)) / (x.std((2, 3), keepdim=True) + 1e-8)


def instance_norms(path):
    layers = [nn.Conv2d(3, 8, 3), nn.InstanceNorm2d(8), nn.ReLU(), nn.Conv2d(8, 3, 3), nn.InstanceNorm2d(3)]
    return export(nn.Sequential(*layers).eval(), image(), path)


def fixed_input_size(path):
    module = nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, 4))
    return export(module, image(), path)


# Most of these magnify rounding on some input, or take only some sizes.
SOUND = {
    "a classifier": traced,
    "a classifier, from a batch of 4": lambda path: traced(path, batch=4),
    "no dynamic axis": lambda path: export(Net(), image(), path, axes=()),
    "a module that takes one size": fixed_input_size,
    "bicubic upscaling": lambda path: traced(path, upsample("bicubic")),
    "a standardised input": lambda path: traced(path, standardised),
    "instance norms": instance_norms,
    "a saturating sigmoid": lambda path: traced(path, lambda x: 400 * (x - 0.5), lambda y: y[:, :1].sigmoid()),
    "the top pixels' indices": lambda path: export(Top(), image(), path),
    "8-bit pictures": lambda path: export(Net(lambda x: x / 255), ((255 * image()[0]).byte(),), path),
    "token ids and a mask": lambda path: export(Encoder(), tokens(), path, (TOKENS, TOKENS)),
    "an LSTM": lambda path: export(nn.LSTM(4, 8, batch_first=True), (torch.randn(1, 10, 4),), path, (TOKENS,)),
}


class Top(nn.Module):
    def forward(self, image):
        return image.flatten(1).topk(5).indices
