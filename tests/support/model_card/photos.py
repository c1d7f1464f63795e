"""The card's sets of photographs, and their rows: from a record where it knows them, and otherwise measured live."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pytest
from numpy.typing import NDArray

from tests.support.model_card.model import WEIGHTS, Model
from tests.support.model_card.studies import OTHER_SENSOR, RECIPE, RESTORED, RIVALS, VIDEO, Study, fitted_rivals
from upscale_audit.base.extras import missing_extra
from upscale_audit.base.files import fingerprint, sha256
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import NAME, Rows, read_record, record_path
from upscale_audit.images.folders import find_files
from upscale_audit.images.pairing import pair_folders
from upscale_audit.images.patches import SIDE, crops
from upscale_audit.images.read import Pixels
from upscale_audit.resources import resource
from upscale_audit.training.patches import Reading, Task, normalise
from upscale_audit.training.split import Photo, distinct, is_test_image, load_photo, read_split

Files: TypeAlias = tuple[Path, ...]  # a photograph, and perhaps its restoration

MAX_PHOTOS = 120  # keeps a run short on the whole of COCO
REBUILD = "We could not get the card's weights, so this is measured on our rebuild."
LEDGER_FOLDER = resource("fixtures/claims")
INPUTS = (*sorted(WEIGHTS.glob("*.onnx")), RIVALS)
LEARNED = "card-kodak-4x-"  # and the upscaler's name


@dataclass(frozen=True)
class Gallery:
    """A set of photographs, with the study that is made of it."""

    record: str
    title: str
    study: Study
    files: tuple[Files, ...]  # those at hand
    download: str = ""  # the catalogue's name for it, unless it is bundled

    @cached_property
    def units(self) -> dict[str, Files]:
        return {unit(*files): files for files in self.files}

    @cached_property
    def scorable(self) -> dict[str, Files]:
        kept = {photo.path for photo in unseen(files[0] for files in self.units.values())}
        return {name: files for name, files in self.units.items() if files[0] in kept}

    @cached_property
    def recorded_units(self) -> list[str]:
        if self.study is RECIPE:  # Its record holds thresholds that were fitted on just these.
            return list(fitted_rivals()["held_out"])
        record = read_record(record_path(LEDGER_FOLDER, self.record))
        return list(record.rows) if record else []

    @property
    def belongs_to_record(self) -> bool:
        """A set that has no record yet belongs to the one that --record would make."""
        if self.recorded_units:
            return self.units.keys() <= set(self.recorded_units)
        return bool(NAME.fullmatch(self.record))


def unit(*files: Path) -> str:
    return fingerprint(*map(sha256, files))


def unseen(paths: Iterable[Path]) -> list[Photo]:
    """Those that may be scored: large enough, no repeats, and none that our weights have seen, under any name."""
    photos = [photo for photo in map(load_photo, paths) if min(photo.pixels.shape) >= 2 * SIDE]
    trained = read_split(WEIGHTS, "training", "validation")
    return distinct(photos, besides=trained)


def files_in(folder: Path) -> list[Path]:
    return find_files(folder) if folder.is_dir() else []


def held_out(data: Path) -> list[Path]:
    return [path for path in files_in(data / "coco") if is_test_image(path)][:MAX_PHOTOS]


def measure(study: Study, files: Files, in_sample: dict[str, Any], authors_model: Model | None = None) -> Any:
    needs_extra("video" if study is VIDEO else "images")
    from tests.support.model_card import experiments

    return experiments.measure(study, experiments.Classifiers(in_sample, authors_model), *map(load_photo, files))


def needs_extra(name: str) -> None:
    """For measuring. Judging from a record needs none."""
    if advice := missing_extra(name):
        pytest.skip(f"Measuring photographs {advice}.")


def bundled_photos() -> list[Photo]:
    return [load_photo(path) for path in files_in(resource("fixtures/images/photographs"))]


def bundled_crops(count: int) -> NDArray[np.float32]:
    """Inputs for the network, which need no image library to make."""
    photos, rng = bundled_photos(), np.random.default_rng(0)
    patches = np.concatenate([crops(photo.pixels, count, rng) for photo in photos])
    return normalise(rng.choice(patches, count, replace=False))


@cache
def bundled_patches() -> tuple[Pixels, Any]:
    """Crops of upscaled frames, and their labels."""
    needs_extra("images")
    from tests.support.model_card.samples import by_recipe, pooled

    sample = pooled([by_recipe(photo, Task.FACTOR, Reading.WHOLE) for photo in bundled_photos()])
    return sample.patches, sample.labels


@dataclass(frozen=True)
class Card:
    data: Path
    authors_model: Model | None
    _live: dict[tuple[str, Model | None], Rows] = field(default_factory=dict)

    @cached_property
    def ours(self) -> "Card":
        """With our rebuilds, even if the authors' model was supplied."""
        return replace(self, authors_model=None)

    @cached_property
    def coco(self) -> Gallery:
        return Gallery("card-coco", "held-out COCO", RECIPE, _alone(held_out(self.data)), "coco-sample")

    @cached_property
    def coco_video(self) -> Gallery:
        return Gallery("card-coco-video", "held-out COCO", VIDEO, self.coco.files, "coco-sample")

    @cached_property
    def kodak(self) -> Gallery:
        return Gallery("card-kodak", "Kodak", OTHER_SENSOR, _alone(files_in(self.data / "kodak")), "kodak")

    @cached_property
    def phone(self) -> Gallery:
        return Gallery("card-phone", "phone", OTHER_SENSOR, _alone(files_in(resource("fixtures/images/phone"))))

    @cached_property
    def learned(self) -> dict[str, Gallery]:
        """For each learned upscaler that has a record, or a folder under kodak-4x/: originals with restorations."""
        records = record_path(LEDGER_FOLDER, LEARNED).parent.glob(f"{LEARNED}*.jsonl")
        pairs: dict[str, tuple[Files, ...]] = {path.stem.removeprefix(LEARNED): () for path in records}
        for folder in (self.data / "kodak-4x").glob("[!.]*/"):
            if self.kodak.files and files_in(folder) and _is_learned_4x(folder):
                pairs[folder.name] = tuple(pair_folders(self.data / "kodak", folder).paired.values())[:MAX_PHOTOS]
        return {
            name: Gallery(LEARNED + name, f"kodak-4x/{name}", RESTORED, files, "kodak")
            for name, files in sorted(pairs.items())
            if files or not self.authors_model  # No record speaks for the authors' model.
        }

    def rows(self, check: Check, gallery: Gallery, task: Task) -> Rows:
        """The authors' model, if it was supplied, takes our networks' place on the factor."""
        if task is Task.FACTOR and self.authors_model:
            check.note("Its training photographs are unknown and may include ours, so this is independent evidence.")
            return self._measured_live(check, gallery, self.authors(check))
        check.note(f"{REBUILD} A figure for “the network” is a mean over three seeds with a decaying learning rate.")
        if not gallery.belongs_to_record:
            return self._measured_live(check, gallery, None)
        return recorded(check, gallery)

    def authors(self, check: Check) -> Model:
        if self.authors_model is None:
            pytest.skip("Needs the authors' model, which we could not get: pass --card-onnx=FILE.")
        checksum = sha256(path := self.authors_model.path)
        check.rests_on("--card-onnx", checksum, option="--card-onnx=FILE")
        check.note(f"The user supplied {path.name} as the authors' model (SHA-256 {checksum}).")
        return self.authors_model

    def _measured_live(self, check: Check, gallery: Gallery, model: Model | None) -> Rows:
        units = gallery.scorable
        if not units:
            check.waits_for("photographs")
            advice = f"run `upscale-audit download {gallery.download}`, or pass --data=DIR"
            pytest.skip(f"Needs {gallery.title} photographs that our weights have not seen: {advice}.")
        if left_out := len(gallery.files) - len(units):
            check.note(f"{gallery.title}: {left_out} left out as trained on, repeated or too small.")
        check.rests_on(gallery.title, fingerprint(*units), option="--data=DIR" if gallery.download else "")
        if (gallery.record, model) not in self._live:
            in_sample = _fit_in_sample(units.values()) if gallery.study is RECIPE else {}
            rows = {name: measure(gallery.study, files, in_sample, model) for name, files in units.items()}
            self._live[gallery.record, model] = Rows.of(rows)
        return self._live[gallery.record, model]


def recorded(check: Check, gallery: Gallery) -> Rows:
    units = gallery.recorded_units or sorted(gallery.scorable)
    tolerance, at_hand = gallery.study.tolerance, gallery.units.__contains__
    return check.recorded(gallery.record, units, measurer(gallery), inputs=INPUTS, tolerance=tolerance, at_hand=at_hand)


def measurer(gallery: Gallery) -> Callable[[str], dict[str, float]]:
    """Makes a row of the gallery's record."""

    def measure_unit(name: str) -> Any:
        if name not in gallery.units:
            raise FileNotFoundError(f"run `upscale-audit download {gallery.download}`, or pass --data=DIR")
        return measure(gallery.study, gallery.units[name], fitted_rivals()["in_sample"])

    return measure_unit


def _fit_in_sample(units: Iterable[Files]) -> dict[str, Any]:
    needs_extra("images")
    from tests.support.model_card.rivals import fit_in_sample

    return fit_in_sample([load_photo(files[0]) for files in units])


def _alone(paths: list[Path]) -> tuple[Files, ...]:
    return tuple((path,) for path in paths[:MAX_PHOTOS])


def _is_learned_4x(folder: Path) -> bool:
    from upscale_audit.upscalers import reconstruct

    steps = reconstruct.read_record(folder) or {}
    return steps.get("architecture") != "kernel" and steps.get("reduce", 4) == 4
