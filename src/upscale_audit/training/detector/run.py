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
from upscale_audit.detection.networks import (
    FINGERPRINTS,
    HISTORIES,
    JUDGE,
    LOOK,
    PEAKS,
    RECORD,
    TEMPLATES,
    load_networks,
)
from upscale_audit.images.folders import find_inputs, listing
from upscale_audit.training.detector.examples import SHARES, examples
from upscale_audit.training.detector.fingerprints import fit_fingerprints
from upscale_audit.training.detector.judge import Examples, export, fit
from upscale_audit.training.detector.learned import Teacher, check_names, learned_pictures
from upscale_audit.training.detector.look import train_look
from upscale_audit.training.detector.stock import Photos, Stock
from upscale_audit.training.split import Photo, load_photo, split, write_split

PICTURES_PER_SHARD = 25
LEARNED_PICTURES, LOOK_ONLY_PICTURES = 64, 128  # A fainter trace takes more pictures to learn.
MOST_LOOK_PICTURES = 5000
VALIDATION_SHARE = 10  # one in ten
FEWEST_PHOTOS = 4
SMALLEST_SIDE = 200
SETTINGS = "settings.json"
SETTINGS_KIND = Kind("record of settings", json_object("photographs", "pictures", "epochs", "upscalers", "look_only"))
RECORD_KIND = Kind("record of a detector", json_object("pictures", "epochs", "upscalers", "look_only", "sha256"))
OWN_FILES = (
    r"split\.json|(detector|look)\.onnx|fingerprints\.npz|learned/[^/]+-\d+\.png"
    r"|examples/(training|validation)-\w+-\d+\.npz"
)


def train_detector(
    folders: Sequence[Path],
    output: Path,
    upscalers: Sequence[Teacher],
    look_only: Sequence[Teacher],
    *,
    pictures: int,
    epochs: int,
    start: Path | None = None,
) -> None:
    """The judge learns the peaks of `upscalers`. The look and the fingerprints learn `look_only`, if there are any."""
    if (record := output / RECORD).exists():
        raise InputError(f"{output}: already holds a detector; choose another folder with -o")
    check_own_folder(output, SETTINGS, SETTINGS_KIND, OWN_FILES)
    if start:
        load_networks(start)  # to refuse a wrong folder before any work
    check_names([*upscalers, *look_only])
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
    begun = {"start": sha256(start / JUDGE) if start else None}
    keep_settings(output / SETTINGS, SETTINGS_KIND, settings | begun)
    write_split(output, training=training, validation=validation, test=test)

    known, unseen = _by_folder(training, folders), _by_folder(validation, folders)
    learned = {}
    for one in (*look_only, *upscalers):
        count = LEARNED_PICTURES if one.name in _names(upscalers) else LOOK_ONLY_PICTURES
        learned[one.name] = learned_pictures(known, unseen, one, count, output / "learned")

    def stocks(teachers: Sequence[Teacher]) -> tuple[Stock, Stock]:
        both = [learned[name] for name in _names(teachers)]
        return Stock(known, [one for one, _ in both]), Stock(unseen, [one for _, one in both])

    if not (output / JUDGE).exists():
        _train_judge(*stocks(upscalers), pictures, epochs, output, start)
    if by_look := look_only or upscalers:
        if not (output / LOOK).exists():
            train_look(*stocks(by_look), min(pictures, MOST_LOOK_PICTURES), output / LOOK)
        fit_fingerprints(stocks(by_look)[0], output / TEMPLATES)
    facts = {
        "features": [PEAKS, HISTORIES, FINGERPRINTS] if by_look else [PEAKS, HISTORIES],
        "pictures": pictures,
        "epochs": epochs,
        "upscalers": _names(upscalers),
        "look_only": _names(look_only),
        **begun,
        "sha256": {name: sha256(output / name) for name in (JUDGE, LOOK, TEMPLATES) if (output / name).exists()},
    }
    write_text(record, RECORD_KIND, json.dumps(facts, indent=2) + "\n")


def _photos(folders: Sequence[Path], output: Path) -> list[Photo]:
    """Without the upscaled pictures that an earlier run kept in an output folder among them."""
    paths = [path for folder in folders for path in find_inputs(folder, originals=True)]
    photos = [load_photo(path) for path in paths if not path.resolve().is_relative_to(output.resolve())]
    if small := [photo.path for photo in photos if min(photo.pixels.shape) < SMALLEST_SIDE]:
        warn(listing(f"Left out, as under {SMALLEST_SIDE} pixels a side", small))
    return [photo for photo in photos if min(photo.pixels.shape) >= SMALLEST_SIDE]


def _by_folder(photos: Sequence[Photo], folders: Sequence[Path]) -> Photos:
    groups = ([photo.pixels for photo in photos if photo.path.is_relative_to(folder)] for folder in folders)
    return [group for group in groups if group]


def _names(teachers: Sequence[Teacher]) -> list[str]:
    return [teacher.name for teacher in teachers]


def _identity(teacher: Teacher) -> dict[str, object]:
    return {"name": teacher.name, "sha256": teacher.network.checksums}


def _train_judge(known: Stock, unseen: Stock, pictures: int, epochs: int, output: Path, start: Path | None) -> None:
    taught = _examples("training", known, pictures, output / "examples")
    tested = _examples("validation", unseen, pictures // VALIDATION_SHARE, output / "examples")
    with progress("Training", epochs) as advance, replacing(output / JUDGE) as draft:
        export(fit(taught, tested, epochs, advance, start and start / JUDGE), tested, draft)


def _examples(side: str, stock: Stock, pictures: int, folder: Path) -> Examples:
    def shard(job: tuple[str, int]) -> Path:
        kind, number = job
        name = f"{side}-{kind}-{number}"
        if not (path := folder / f"{name}.npz").exists():
            rng = np.random.default_rng(list(name.encode()))
            made = [example for _ in range(PICTURES_PER_SHARD) for example in examples(kind, stock, rng)]
            with replacing(path) as draft:
                np.savez(draft, allow_pickle=False, **{key: np.array([one[key] for one in made]) for key in made[0]})
        return path

    counts = {kind: round(pictures * share / PICTURES_PER_SHARD) for kind, share in SHARES.items()}
    counts |= {kind: max(1, counts[kind]) for kind in ("native", "enlarged")}
    if not stock.learned:
        counts["learned"] = 0
    jobs = [(kind, number) for kind, count in counts.items() for number in range(count)]
    shards = []
    with progress(f"Making {side} examples", len(jobs)) as advance:
        for path in stream(shard, jobs, ahead=2):
            with np.load(path) as arrays:
                shards.append(dict(arrays))
            advance(1)
    return {key: np.concatenate([one[key] for one in shards]) for key in shards[0]}
