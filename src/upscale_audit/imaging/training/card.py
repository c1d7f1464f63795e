"""The card's recipe: Adam at 3e-3, 22 epochs, batches of 64."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing, sha256
from upscale_audit.base.output import check_own_folder
from upscale_audit.imaging.images.folders import find_inputs
from upscale_audit.imaging.images.patches import SIDE
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training import loop, network
from upscale_audit.imaging.training.patches import KERNELS, Reading, Task, draw, normalise
from upscale_audit.imaging.training.split import SPLIT, SPLIT_KIND, Photo, load_photo, split, write_split

MIN_PHOTOS = 4
OWN_FILES = r"(factor|binary)-(whole|crop)-\d+(-constant)?\.(onnx|npz|json)"


@dataclass(frozen=True)
class Recipe:
    task: Task = Task.FACTOR
    reading: Reading = Reading.WHOLE
    seed: int = 0
    epochs: int = 22
    batch: int = 64
    learning_rate: float = 3e-3
    # Our choices. The card has 2,600 photographs; with fewer, we draw many new patches from each in every epoch.
    patches_per_epoch: int = 8_000
    schedule: Literal["cosine", "constant"] = "cosine"  # The card names only a rate, so its own is constant.

    @property
    def name(self) -> str:
        name = f"{self.task}-{self.reading}-{self.seed}"
        return name if self.schedule == "cosine" else f"{name}-{self.schedule}"


@dataclass(frozen=True)
class Trained:
    onnx: Path
    validation_accuracy: float
    skipped: list[str]


def train(folder: Path, output: Path, recipe: Recipe, *, show_progress: bool = False) -> Trained:
    """Write NAME.onnx, NAME.npz, the record NAME.json and split.json into `output`."""
    onnx, arrays, record = (output / f"{recipe.name}.{suffix}" for suffix in ("onnx", "npz", "json"))
    _check_folder(output, onnx, arrays, record)
    photos, skipped = _load(folder)
    training, validation, test = split(photos)
    if len(training) + len(validation) < MIN_PHOTOS:
        raise InputError(f"{folder}: training needs at least {MIN_PHOTOS} different photographs")
    rng = np.random.default_rng(recipe.seed)
    held_patches, held_labels = _patches(validation, recipe, recipe.patches_per_epoch // 4, rng)
    write_split(output, training=training, validation=validation, test=test)
    with progress(f"Training {recipe.name}", recipe.epochs, show=show_progress) as advance:
        model = _fit(training, recipe, rng, advance)
    with torch.no_grad():
        answers = torch.cat([model(part) for part in torch.split(torch.from_numpy(normalise(held_patches)), 256)])
    accuracy = float((answers.argmax(1).numpy() == held_labels).mean())

    _check_folder(output, onnx, arrays, record)  # Again, since another run may have finished in the meantime.
    with replacing(record) as record_draft, replacing(onnx) as onnx_draft, replacing(arrays) as arrays_draft:
        network.save(model, arrays_draft)
        network.export(model, onnx_draft)
        facts = {
            "recipe": asdict(recipe),
            "stride": network.STRIDE,
            "torch": torch.__version__,
            "threads": torch.get_num_threads(),
            "onnx_sha256": sha256(onnx_draft),
            "validation_accuracy": round(accuracy, 4),
        }
        record_draft.write_text(json.dumps(facts, indent=2) + "\n", "utf-8")
    return Trained(onnx, accuracy, skipped)


def _check_folder(output: Path, *new_files: Path) -> None:
    """Trained weights are never replaced, not even our own."""
    check_own_folder(output, SPLIT, SPLIT_KIND, OWN_FILES)
    if taken := next((path for path in new_files if path.exists()), None):
        raise InputError(f"{taken}: already exists; choose another folder with -o")


def _load(folder: Path) -> tuple[list[Photo], list[str]]:
    photos, skipped = [], []
    for path in find_inputs(folder, originals=True):
        try:
            photo = load_photo(path)
            if min(photo.pixels.shape) < 2 * SIDE:
                raise InputError(f"{path}: is under {2 * SIDE} pixels a side")
            photos.append(photo)
        except InputError as error:
            skipped.append(str(error))
    return photos, skipped


def _patches(
    photos: list[Photo], recipe: Recipe, count: int, rng: np.random.Generator
) -> tuple[Pixels, NDArray[np.int64]]:
    each = max(1, round(count / len(photos) / len(recipe.task.factors)))
    patches, labels = [], []
    for photo in photos:
        for factor in recipe.task.factors:
            patches.append(draw(photo.pixels, factor, rng.choice(list(KERNELS)), recipe.reading, each, rng))
            labels += [recipe.task.label(factor)] * len(patches[-1])
    if len(labels) < recipe.batch:
        raise InputError("the photographs are too flat: they give less than one batch of textured patches")
    return np.concatenate(patches), np.array(labels)


def _fit(photos: list[Photo], recipe: Recipe, rng: np.random.Generator, advance: Callable[[float], None]) -> nn.Module:
    torch.manual_seed(recipe.seed)
    model = network.network(len({recipe.task.label(factor) for factor in recipe.task.factors}))
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs)

    def epoch() -> Iterator[tuple[Pixels, NDArray[np.int64]]]:
        patches, labels = _patches(photos, recipe, recipe.patches_per_epoch, rng)
        return ((patches[batch], labels[batch]) for batch in loop.batches(len(labels), recipe.batch, rng))

    def loss(batch: tuple[Pixels, NDArray[np.int64]]) -> torch.Tensor:
        patches, labels = batch
        return nn.functional.cross_entropy(model(torch.from_numpy(normalise(patches))), torch.from_numpy(labels))

    epochs = (epoch() for _ in range(recipe.epochs))
    loop.train_epochs(optimiser, loss, epochs, advance, each_epoch=schedule if recipe.schedule == "cosine" else None)
    return model.eval()
