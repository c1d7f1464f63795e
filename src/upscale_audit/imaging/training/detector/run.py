"""`train-detector`: from folders of photographs to weights. It resumes from what it has already made."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from upscale_audit.base.console import progress, warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint, replacing, sha256
from upscale_audit.base.output import Kind, check_own_folder, json_object, keep_settings, write_text
from upscale_audit.base.parallel import stream
from upscale_audit.base.workers import in_a_worker
from upscale_audit.imaging.detection.networks import CLASSIFIER, FEATURES, PHASES, RECORD, TEMPLATES, TEXTURE_CLASSIFIER
from upscale_audit.imaging.images.folders import find_inputs, listing
from upscale_audit.imaging.training.detector import classifier, examples, phases
from upscale_audit.imaging.training.detector.dataset import Dataset, Photos, UpscalerOutputs
from upscale_audit.imaging.training.detector.examples import Arrays, Shard
from upscale_audit.imaging.training.detector.texture import fit_fingerprints, train_texture
from upscale_audit.imaging.training.detector.upscalers import (
    VALIDATE_EVERY,
    LearnedUpscaler,
    check_names,
    make_image,
    plan_images,
)
from upscale_audit.imaging.training.split import Photo, load_photo, split, write_split

IMAGES_PER_LEARNED = 250  # Each upscaler makes one image for so many that are asked for.
LOOK_ONLY_TIMES = 6  # A fainter trace takes more images to learn.
MAX_TEXTURE_IMAGES = 5000
STATE = "phases.pt"
VALIDATION_SHARE = 10  # one in ten
MIN_PHOTOS = 4
MIN_SIDE = 200
SETTINGS = "settings.json"
SETTINGS_KIND = Kind("record of settings", json_object("photographs", "pictures", "epochs", "upscalers", "look_only"))
RECORD_KIND = Kind("record of a detector", json_object("pictures", "epochs", "upscalers", "look_only", "sha256"))
OWN_FILES = (
    r"split\.json|(detector|phases|look)\.onnx|phases\.pt|fingerprints\.npz|learned/[^/]+-\d+\.png"
    r"|examples/(training|validation)-\w+-\d+\.npz"
)


def train_detector(
    folders: Sequence[Path],
    output: Path,
    upscalers: Sequence[LearnedUpscaler],
    look_only: Sequence[LearnedUpscaler],
    *,
    images: int,
    epochs: int,
    passes: int,
) -> None:
    """Trains every network. `passes` are the phase network's epochs, and the texture classifier learns `look_only`."""
    if (record := output / RECORD).exists():
        raise InputError(f"{output}: already holds a detector; choose another folder with -o")
    check_own_folder(output, SETTINGS, SETTINGS_KIND, OWN_FILES)
    check_names([*upscalers, *look_only])
    training, validation, test = split(_photos(folders, output))
    if len(training) + len(validation) < MIN_PHOTOS:
        raise InputError(f"training needs at least {MIN_PHOTOS} photographs of {MIN_SIDE} pixels a side")
    settings = {
        "photographs": fingerprint(*(str(photo.marks["sha256"]) for photo in (*training, *validation, *test))),
        "pictures": images,
        "epochs": epochs,
        "passes": passes,
        "upscalers": [_identity(one) for one in upscalers],
        "look_only": [_identity(one) for one in look_only],
    }
    keep_settings(output / SETTINGS, SETTINGS_KIND, settings)
    write_split(output, training=training, validation=validation, test=test)

    by_name = {one.name: one for one in (*upscalers, *look_only)}
    training_outputs, validation_outputs = _plan_outputs(by_name, _names(upscalers), images, output / "learned")
    training_data = Dataset(_by_folder(training, folders), training_outputs)
    validation_data = Dataset(_by_folder(validation, folders), validation_outputs)
    training_shards = examples.plan(output / "examples", "training", training_data, images)
    validation_shards = examples.plan(output / "examples", "validation", validation_data, images // VALIDATION_SHARE)
    _make_examples([*training_shards, *validation_shards], (training_data, validation_data), by_name)

    _train_networks(training_shards, validation_shards, output, passes=passes, epochs=epochs)
    known_by_texture = _names(look_only or upscalers)
    training_data = training_data.only(known_by_texture)
    validation_data = validation_data.only(known_by_texture)
    if training_data.learned:
        train_texture(training_data, validation_data, min(images, MAX_TEXTURE_IMAGES), output / TEXTURE_CLASSIFIER)
    fit_fingerprints(training_data, output / TEMPLATES)
    files = [output / name for name in (CLASSIFIER, PHASES, TEXTURE_CLASSIFIER, TEMPLATES)]
    facts = {
        "features": FEATURES,
        "pictures": images,
        "epochs": epochs,
        "passes": passes,
        "upscalers": _names(upscalers),
        "look_only": _names(look_only),
        "sha256": {path.name: sha256(path) for path in files if path.exists()},
    }
    write_text(record, RECORD_KIND, json.dumps(facts, indent=2) + "\n")


def _plan_outputs(
    upscalers: dict[str, LearnedUpscaler], with_peaks: Sequence[str], images: int, folder: Path
) -> tuple[list[UpscalerOutputs], list[UpscalerOutputs]]:
    """Plans the images that each upscaler makes: for training, and for validation."""
    count = max(VALIDATE_EVERY, images // IMAGES_PER_LEARNED)
    training, validation = [], []
    for name, upscaler in upscalers.items():
        is_faint = name not in with_peaks
        times = LOOK_ONLY_TIMES if is_faint else 1
        for_training, for_validation = plan_images(upscaler, count * times, folder, look_only=is_faint)
        training.append(for_training)
        validation.append(for_validation)
    return training, validation


def _train_networks(
    training: Sequence[Shard], validation: Sequence[Shard], output: Path, *, passes: int, epochs: int
) -> None:
    """Trains the phase network, and then the classifier on its estimates. A finished one is kept."""
    if not (output / PHASES).exists():
        with progress("Training the phase network", passes) as advance, replacing(output / PHASES) as draft:
            model = phases.fit([shard.path for shard in training], passes, output / STATE, advance)
            phases.export(model, draft)
    training_set = _classifier_examples(training, output / PHASES)
    validation_set = _classifier_examples(validation, output / PHASES)
    if not (output / CLASSIFIER).exists():
        with progress("Training the classifier", epochs) as advance, replacing(output / CLASSIFIER) as draft:
            ensemble = classifier.fit(training_set, validation_set, epochs, advance)
            classifier.export(ensemble, validation_set, draft)


def _photos(folders: Sequence[Path], output: Path) -> list[Photo]:
    """Without the upscaled images that an earlier run kept in an output folder among them."""
    paths = [path for folder in folders for path in find_inputs(folder, originals=True)]
    photos = [load_photo(path) for path in paths if not path.resolve().is_relative_to(output.resolve())]
    if small := [photo.path for photo in photos if min(photo.pixels.shape) < MIN_SIDE]:
        warn(listing(f"Left out, as under {MIN_SIDE} pixels a side", small))
    return [photo for photo in photos if min(photo.pixels.shape) >= MIN_SIDE]


def _by_folder(photos: Sequence[Photo], folders: Sequence[Path]) -> Photos:
    groups = ([photo.path for photo in photos if photo.path.is_relative_to(folder)] for folder in folders)
    return [group for group in groups if group]


def _names(upscalers: Sequence[LearnedUpscaler]) -> list[str]:
    return [upscaler.name for upscaler in upscalers]


def _identity(upscaler: LearnedUpscaler) -> dict[str, object]:
    return {"name": upscaler.name, "sha256": upscaler.network.checksums}


def _make_examples(
    planned: Sequence[Shard], datasets: Sequence[Dataset], upscalers: dict[str, LearnedUpscaler]
) -> None:
    plain = [shard for shard in planned if shard.kind != "learned"]
    upscales = [
        (upscalers[learned.name], dataset.photos, learned.path(number))
        for dataset in datasets
        for learned in dataset.learned
        for number in learned.numbers
    ]

    def in_turn() -> Iterator[Shard]:
        """This process runs the upscalers, a few images at a time, while the workers make the other shards."""
        for number, shard in enumerate(plain):
            yield shard
            for upscaler, photos, path in upscales[number :: len(plain)]:
                make_image(upscaler, photos, path)
        yield from (shard for shard in planned if shard.kind == "learned")

    with progress("Making examples", len(planned)) as advance:
        for _ in stream(in_a_worker(examples.make), in_turn()):
            advance(1)


def _classifier_examples(planned: Sequence[Shard], phase_network: Path) -> Arrays:
    with progress(f"Reading the {planned[0].split} tiles", len(planned)) as advance:
        for _ in stream(in_a_worker(partial(examples.add_phases, weights=phase_network)), planned):
            advance(1)
    return examples.joined([examples.load(shard.classifier_path) for shard in planned])
