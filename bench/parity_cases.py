"""Small networks and their exports, faulty and sound. Each function writes a file, and returns a module and a call."""

import copy
import warnings

import torch
from torch import nn
from torch.nn import functional
from torch.utils._pytree import tree_flatten, tree_leaves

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
    names = [f"input{number}" for number in range(len(tree_leaves(call)))]
    dynamic_axes = dict(zip(names, axes, strict=False))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, call, path, input_names=names, dynamic_axes=dynamic_axes, dynamo=False, **options)
    return module, call


def export_by_dynamo(module, call, path, axes=(IMAGE,)):
    """Export as PyTorch does by default, which needs onnxscript. It fixes an axis of size 1, so those are doubled."""
    tensors, structure = tree_flatten(call)
    shapes = torch.export.ShapesCollection()
    for index, dynamic in enumerate(axes):
        repeats = [1 + (axis in dynamic and size == 1) for axis, size in enumerate(tensors[index].shape)]
        tensors[index] = tensors[index].repeat(repeats)
        shapes[tensors[index]] = dict.fromkeys(dynamic, torch.export.Dim.AUTO)
    doubled = structure.unflatten(tensors)
    with warnings.catch_warnings(action="ignore"):
        dynamic_shapes = shapes.dynamic_shapes(module, doubled)
        torch.onnx.export(module.eval(), doubled, path, dynamic_shapes=dynamic_shapes, dynamo=True, verbose=False)
    return module, doubled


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


class Detector(nn.Module):
    """Boxes in pixels and scores in one tensor, as YOLO has them."""

    def __init__(self):
        super().__init__()
        self.layer, self.bias = nn.Conv2d(3, 8, 4, 4), -4.0

    def forward(self, image):
        boxes, scores = self.layer(image).flatten(2).split(4, 1)
        return torch.cat([boxes.sigmoid() * 1280, (scores + self.bias).sigmoid()], 1)


class Greedy(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.first = nn.Linear(16, 50), 50000

    def forward(self, states):
        return self.head(states).argmax(-1) + self.first


class Pooler(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.positions = nn.Embedding(100, 8), nn.Embedding(64, 8)
        self.counts_tokens = False

    def forward(self, ids, mask):
        at = (mask.cumsum(1) - 1).clamp(min=0) if self.counts_tokens else torch.arange(ids.shape[1])[None]
        return ((self.embedding(ids) + self.positions(at)) * mask[..., None]).sum(1)


class Step(nn.Module):
    def forward(self, states):
        return states if states.shape[1] == 1 else states.cumsum(1) * 2


class Decoder(nn.Module):
    """One attention layer with a cache. Its mask spans the cache and the new tokens."""

    def __init__(self, past_length=lambda keys: keys.shape[1]):
        super().__init__()
        self.past_length = past_length
        self.embedding, self.positions = nn.Embedding(100, 8), nn.Embedding(64, 8)

    def forward(self, ids, cache, mask):
        states = self.embedding(ids) + self.positions(torch.arange(ids.shape[1]) + self.past_length(cache[0]))
        keys, values = torch.cat([cache[0], states], 1), torch.cat([cache[1], states.tanh()], 1)
        scores = (states @ keys.transpose(1, 2)).masked_fill(mask[:, None] == 0, -1e9)
        return scores.softmax(-1) @ values, (keys, values)


class Causal(nn.Module):
    """Under left padding, the first queries attend to nothing. Each exporter has its own answer for them."""

    def __init__(self):
        super().__init__()
        self.embedding, self.is_written_out = nn.Embedding(100, 8), False

    def forward(self, ids, mask):
        states, at = self.embedding(ids)[:, None], torch.arange(ids.shape[1])
        allowed = (at[:, None] >= at) & mask[:, None, None].bool()
        if self.is_written_out:
            return (states @ states.transpose(2, 3) / 8**0.5).masked_fill(~allowed, -1e9).softmax(-1) @ states
        return functional.scaled_dot_product_attention(states, states, states, attn_mask=allowed)


def left_padded(path):
    module, (ids, mask) = Causal(), tokens()
    module.is_written_out, mask[:, :3] = True, 0
    return changed_after(export(module, (ids, mask), path, (TOKENS, TOKENS)), is_written_out=False)


class Upscaler(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 12, 3, padding=1))
        self.rounding = torch.round

    def forward(self, image):
        levels = image.float() / 255
        larger = functional.pixel_shuffle(self.layers(levels), 2) + functional.interpolate(levels, scale_factor=2.0)
        return self.rounding(larger.clamp(0, 1) * 255).to(torch.uint8)


class Peaks(nn.Module):
    def __init__(self, *, is_local):
        super().__init__()
        self.is_local, self.layer = is_local, nn.Conv2d(3, 1, 3, padding=1)

    def forward(self, image):
        heat = self.layer(image)
        if not self.is_local:
            return tuple(heat.relu().flatten(1).topk(20))
        heat = heat.sigmoid()
        return tuple((heat * (functional.max_pool2d(heat, 3, 1, 1) == heat)).flatten(1).topk(20))


def changed_after(exported, **attributes):
    """Change the module, so that its file is stale."""
    vars(exported[0]).update(attributes)
    return exported


def detector(path):
    return export(Detector(), image(), path)


def greedy(path):
    return export(Greedy(), (torch.randn(2, 6, 16),), path, (TOKENS,))


def pooler(path):
    return export(Pooler(), tokens(), path, (TOKENS, TOKENS))


def upscaler(path):
    return export(Upscaler(), ((255 * torch.rand(1, 3, 48, 48)).byte(),), path)


def decoder(path, new_tokens=3, **options):
    cache = torch.randn(2, 5, 8), torch.randn(2, 5, 8)
    call = torch.randint(1, 100, (2, new_tokens)), cache, torch.ones(2, 5 + new_tokens, dtype=torch.int64)
    ids, past = TOKENS if new_tokens > 1 else {0: "batch"}, {0: "batch", 1: "past"}
    return export(Decoder(**options), call, path, (ids, past, past, {0: "batch", 1: "total"}))


def beside_a_mask(logits):
    """Add the mask, so that the masked logits are near -10000 and not at it."""
    return logits - 10000 * (torch.arange(4) >= 2)


def a_batch_and_a_size_baked_in(path):
    return traced(path, lambda x: x[:, :, : int(x.shape[2])], lambda y: y.reshape(len(y), -1))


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
    "wrong scores beside large boxes": lambda path: changed_after(detector(path), bias=-3.0),
    "scores 1% off beside large boxes": lambda path: changed_after(detector(path), bias=-3.99),
    "wrong logits beside an added mask": lambda path: changed_after(
        traced(path, after=beside_a_mask), after=lambda y: beside_a_mask(y + 0.3)
    ),
    "token ids off by one": lambda path: changed_after(greedy(path), first=50001),
    "8-bit pixels truncated, not rounded": lambda path: changed_after(upscaler(path), rounding=torch.floor),
    "positions that ignore left padding": lambda path: changed_after(pooler(path), counts_tokens=True),
    "a branch on length 1": lambda path: export(Step(), (torch.randn(1, 12, 8),), path, (TOKENS,)),
    "a cache's length baked in": lambda path: decoder(path, past_length=lambda keys: int(keys.shape[1])),
    "the same, for one decoding step": lambda path: decoder(path, 1, past_length=lambda keys: int(keys.shape[1])),
    "a batch size and an image size baked in": a_batch_and_a_size_baked_in,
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
    "scores beside boxes": detector,
    "logits beside an added mask": lambda path: traced(path, after=beside_a_mask),
    "token ids": greedy,
    "an 8-bit upscaler": upscaler,
    "top-k among zeros": lambda path: export(Peaks(is_local=False), image(), path),
    "top-k of local peaks": lambda path: export(Peaks(is_local=True), image(), path),
    "masked pooling": pooler,
    "left padding under a causal mask": left_padded,
    "a decoder with its cache": decoder,
    "one decoding step": lambda path: decoder(path, 1),
    "large logits that cancel": lambda path: export(
        nn.Sequential(nn.Linear(512, 512), nn.Linear(512, 2000)), (300 * torch.randn(2, 512),), path, ({0: "batch"},)
    ),
}


class Top(nn.Module):
    def forward(self, image):
        return image.flatten(1).topk(5).indices
