"""The network that estimates where each column and row of a tile lies within a source pixel, and its training."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from upscale_audit.base.files import replacing
from upscale_audit.base.parallel import stream
from upscale_audit.imaging.detection.phases import JITTER, TILE
from upscale_audit.imaging.training import loop
from upscale_audit.imaging.training.detector.examples import load
from upscale_audit.imaging.training.loop import Muon

BATCH_FIELDS = ("pixels", "tile_rates", "first_phases", "looks")
STRIDE = JITTER  # of the whole network
CONTRAST, FINE_CONTRAST, ROUNDING = 64, 8, 0.25  # in grey levels; the last is squared
MIN_BATCH, MAX_BATCH, ENOUGH_STEPS = 64, 2048, 20_000
PEAK_RATE, WEIGHT_DECAY = 3e-3, 0.05
LOOK_WEIGHT = 0.1  # The phases are the evidence, and the harder to learn.
SHARDS_SHUFFLED = 64  # together; each holds one kind of history
LOOK_ONLY_REPEATS = 3


def _layer(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding=(side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Abs(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.abs()


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels, 3)

    def forward(self, values: Tensor) -> Tensor:
        return torch.add(values, self.layer(values))


def _along_a_line() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv1d(128, 64, 5, padding=2, bias=False), nn.BatchNorm1d(64), nn.ReLU()),
        *(nn.Conv1d(64, 64, 5, padding=2, bias=False), nn.BatchNorm1d(64), nn.ReLU()),
        nn.Conv1d(64, 2 * STRIDE, 3, padding=1),
    )


class PhaseNetwork(nn.Module):
    """From tiles in grey levels to the phases and log odds of `detection.phases.PhaseEstimates`."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            # The phase shows in the size of the detail, and not in its sign.
            nn.Sequential(nn.Conv2d(3, 32, 4, 2, padding=1, bias=False), nn.BatchNorm2d(32), _Abs()),
            _Residual(32),
            _layer(32, 64, 3, stride=2),
            _Residual(64),
            _Residual(64),
            _layer(64, 128, 1),
        )
        self.across, self.down = _along_a_line(), _along_a_line()
        self.looks = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.trunk(_input_channels(tiles[:, None]))
        columns, rows = maps.mean(2), maps.mean(3)
        lines = torch.stack([self.across(columns), self.down(rows)], 1)
        phases = lines.transpose(2, 3).reshape(-1, 2, TILE, 2).float()
        within_circle = phases / torch.sqrt(1 + (phases * phases).sum(-1, keepdim=True))
        return within_circle, self.looks(columns.mean(2)).float()


def _input_channels(tiles: Tensor) -> Tensor:
    """The tile, its fine detail, and that detail at an even contrast, so that flat areas count beside edges."""
    fine = tiles - functional.avg_pool2d(tiles, 3, 1, 1, count_include_pad=False)
    energy = functional.avg_pool2d(fine * fine, 5, 1, 2, count_include_pad=False)
    coarse = tiles - tiles.mean((2, 3), keepdim=True)
    return torch.cat([coarse / CONTRAST, fine / FINE_CONTRAST, fine / torch.sqrt(energy + ROUNDING)], 1)


def true_phases(rates: Tensor, first_phases: Tensor) -> Tensor:
    """Points on the unit circle. Zero along an axis that was not enlarged, which has the rate 0."""
    turns = first_phases[..., None] + rates[..., None] * torch.arange(TILE, device=rates.device)
    points = torch.stack([torch.cos(2 * torch.pi * turns), torch.sin(2 * torch.pi * turns)], -1)
    return torch.where(rates[..., None, None] > 0, points, 0)


def _phase_loss(phases: Tensor, truth: Tensor) -> Tensor:
    """The squared error, less the correlation. On the error alone, the network settles on guessing nothing."""
    correlation = functional.cosine_similarity(phases.flatten(), truth.flatten(), dim=0)
    return 2 * functional.mse_loss(phases, truth) - correlation


def fit(shards: Sequence[Path], passes: int, state: Path, advance: Callable[[float], None]) -> PhaseNetwork:
    """The tiles do not fit in memory. So it learns from a group of shards at a time, and then saves its `state`."""
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device = loop.device()
    model = PhaseNetwork().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    tiles = sum(len(_training_tiles(path)) for path in shards)
    batch_size = int(np.clip(tiles * passes // ENOUGH_STEPS, MIN_BATCH, MAX_BATCH))
    optimiser = Muon(model.parameters(), WEIGHT_DECAY)
    schedule = loop.one_cycle(optimiser, PEAK_RATE, passes * tiles // batch_size)
    parts, done = {"model": model, "optimiser": optimiser, "schedule": schedule}, 0
    if state.exists():
        checkpoint = torch.load(state, map_location=device, weights_only=True)
        done = checkpoint["groups"]
        for name, part in parts.items():
            part.load_state_dict(checkpoint[name])

    def loss(batch: list[Tensor]) -> Tensor:
        pixels, rates, first_phases, true_looks = batch
        with torch.autocast("cuda", torch.bfloat16, enabled=device.type == "cuda"):
            phases, looks = model(pixels.float())
        phase_loss = _phase_loss(phases, true_phases(rates, first_phases))
        return phase_loss + LOOK_WEIGHT * functional.binary_cross_entropy_with_logits(looks, true_looks)

    rng = np.random.default_rng(0)
    order = [shards[place] for _ in range(passes) for place in rng.permutation(len(shards))]
    groups = math.ceil(len(order) / SHARDS_SHUFFLED)
    loaded = stream(_load_shard, order[done * SHARDS_SHUFFLED :])
    advance(passes * done / groups)
    for number in range(done, groups):
        batches = _batches(list(islice(loaded, SHARDS_SHUFFLED)), batch_size, seed=number)
        loop.train_epochs(optimiser, loss, [batches], lambda _: advance(passes / groups), each_step=schedule)
        with replacing(state) as draft:
            torch.save({"groups": number + 1} | {name: part.state_dict() for name, part in parts.items()}, draft)
    return model.eval()  # type: ignore[no-any-return]


def _training_tiles(shard: Path) -> NDArray[np.intp]:
    """Lists the tiles of one pass. Every other native tile is dropped, and those with a faint trace are repeated."""
    arrays = load(shard, ("teaches", "looks", "look_only", "tiles"))
    numbers = np.arange(len(arrays["teaches"]))
    times = np.repeat(np.where(arrays["look_only"], LOOK_ONLY_REPEATS, 1), arrays["tiles"])
    dropped = (arrays["looks"][:, 0] == 0) & (numbers % 2 == 1)
    times[dropped | ~arrays["teaches"]] = 0
    return np.repeat(numbers, times)


def _load_shard(shard: Path) -> list[Tensor]:
    chosen = _training_tiles(shard)
    return [torch.from_numpy(values[chosen]).to(loop.device()) for values in load(shard, BATCH_FIELDS).values()]


def _batches(loaded: list[list[Tensor]], size: int, seed: int) -> Iterator[list[Tensor]]:
    parts = [torch.cat(each) for each in zip(*loaded, strict=True)]
    shuffled = np.array(list(loop.batches(len(parts[0]), size, np.random.default_rng(seed))), np.intp)
    for batch in torch.from_numpy(shuffled).to(loop.device()):
        yield [part[batch] for part in parts]


def export(model: PhaseNetwork, path: Path) -> None:
    portable = PhaseNetwork()
    portable.load_state_dict(model.state_dict())
    loop.export(portable, path, ("phases", "looks"), tiles=torch.zeros(2, TILE, TILE))
