"""`train-detector`: from folders of photographs to weights. It resumes from what it has already made."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint, replacing, sha256
from upscale_audit.base.output.folders import check_own_folder, keep_settings
from upscale_audit.base.output.kinds import Kind, json_object
from upscale_audit.base.output.write import write_text
from upscale_audit.base.parallel import stream
from upscale_audit.detection.detector import JUDGE, LOOK
from upscale_audit.images.folders import find_inputs, listing
from upscale_audit.training.detector.examples import Stock, clip_examples, examples
from upscale_audit.training.detector.judge import Examples, export, fit
from upscale_audit.training.detector.learned import check_upscalers, learned_pictures
from upscale_audit.training.detector.look import train_look
from upscale_audit.training.split import Photo, load_photo, split, write_split
from upscale_audit.upscalers.pipeline import Upscaler

PICTURES_PER_SHARD = 50
PICTURES_PER_CLIP = 12
LEARNED_PICTURES = 60
VALIDATION_SHARE = 10  # one in ten
FEWEST_PHOTOS = 4
SMALLEST_SIDE = 200
SETTINGS = "settings.json"
SETTINGS_KIND = Kind("record of settings", json_object("photographs", "pictures", "epochs", "upscalers", "look_only"))
RECORD_KIND = Kind("record of a detector", json_object("pictures", "epochs", "upscalers", "look_only", "sha256"))
OWN_FILES = (
    r"split\.json|(detector|look)\.onnx|learned/[^/]+-\d+\.png|examples[^/]*/(training|validation)(-clips)?-\d+\.npz"
)


def train_detector(
    folders: Sequence[Path],
    output: Path,
    upscalers: Sequence[Upscaler],
    look_only: Sequence[Upscaler],
    *,
    pictures: int,
    epochs: int,
) -> None:
    """`look_only` is for upscalers that leave no periodic trace, which only the look network can learn."""
    if (record := output / "detector.json").exists():
        raise InputError(f"{output}: already holds a detector; choose another folder with -o")
    check_own_folder(output, SETTINGS, SETTINGS_KIND, OWN_FILES)
    check_upscalers([*upscalers, *look_only])
    training, validation, test = split(_photos(folders, output))
    if len(training) + len(validation) < FEWEST_PHOTOS:
        raise InputError(f"training needs at least {FEWEST_PHOTOS} photographs of {SMALLEST_SIDE} pixels a side")
    settings = {
        "photographs": fingerprint(*(str(photo.marks["sha256"]) for photo in (*training, *validation, *test))),
        "pictures": pictures,
        "epochs": epochs,
        "upscalers": [_identity(one) for one in upscalers],
        "look_only": [_identity(one) for one in look_only],
    }
    keep_settings(output / SETTINGS, SETTINGS_KIND, settings)
    write_split(output, training=training, validation=validation, test=test)

    sources = [photo.path for photo in training]
    learned = [learned_pictures(sources, one, LEARNED_PICTURES, output / "learned") for one in (*upscalers, *look_only)]
    held = LEARNED_PICTURES // VALIDATION_SHARE
    known = Stock([photo.pixels for photo in training], [each[held:] for each in learned])
    unseen = Stock([photo.pixels for photo in validation], [each[:held] for each in learned])
    names = [one.name for one in upscalers]
    if not (output / JUDGE).exists():
        work = output / "-".join(["examples", *names])
        taught = _examples("training", Stock(known.photos, known.learned[: len(names)]), pictures, work)
        tested = _examples(
            "validation", Stock(unseen.photos, unseen.learned[: len(names)]), pictures // VALIDATION_SHARE, work
        )
        with progress("Training", epochs) as advance, replacing(output / JUDGE) as draft:
            export(fit(taught, tested, epochs, advance), tested, draft)
    if learned:
        train_look(known, unseen, pictures // 4, output / LOOK)
    checksums = {path.name: sha256(path) for path in (output / JUDGE, output / LOOK) if path.exists()}
    facts = {
        "pictures": pictures,
        "epochs": epochs,
        "upscalers": names,
        "look_only": [one.name for one in look_only],
        "sha256": checksums,
    }
    write_text(record, RECORD_KIND, json.dumps(facts, indent=2) + "\n")


def _photos(folders: Sequence[Path], output: Path) -> list[Photo]:
    """Without the upscaled pictures that an earlier run kept in an output folder among them."""
    paths = [path for folder in folders for path in find_inputs(folder, originals=True)]
    photos = [load_photo(path) for path in paths if not path.resolve().is_relative_to(output.resolve())]
    if small := [photo.path for photo in photos if min(photo.pixels.shape) < SMALLEST_SIDE]:
        warn(listing(f"Left out, as under {SMALLEST_SIDE} pixels a side", small))
    return [photo for photo in photos if min(photo.pixels.shape) >= SMALLEST_SIDE]


def _identity(upscaler: Upscaler) -> dict[str, object]:
    return {"name": upscaler.name, "sha256": upscaler.network and upscaler.network.checksums}


def _examples(side: str, stock: Stock, pictures: int, folder: Path) -> Examples:
    def shard(job: tuple[str, int]) -> Path:
        name, number = job
        if not (path := folder / f"{name}-{number}.npz").exists():
            rng, make = np.random.default_rng([number, *name.encode()]), examples if name == side else clip_examples
            made = [example for _ in range(PICTURES_PER_SHARD) for example in make(stock, rng)]
            with replacing(path) as draft:
                np.savez(draft, allow_pickle=False, **{key: np.array([one[key] for one in made]) for key in made[0]})
        return path

    shards, count = [], max(1, pictures // PICTURES_PER_SHARD)
    jobs = [(f"{side}-clips", n) for n in range(count // PICTURES_PER_CLIP)] + [(side, n) for n in range(count)]
    with progress(f"Making {side} examples", len(jobs)) as advance:
        for path in stream(shard, jobs, ahead=2):
            with np.load(path) as arrays:
                shards.append(dict(arrays))
            advance(1)
    return {key: np.concatenate([one[key] for one in shards]) for key in shards[0]}
