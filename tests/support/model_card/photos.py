"""The card's sets of photographs, and their rows: from a record if it has them, and otherwise measured now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pytest
from numpy.typing import NDArray

from tests.support.model_card.authors import COMMAND, THE_AUTHORS_MODEL, Authors, recorded_authors
from tests.support.model_card.model import WEIGHTS, Model
from tests.support.model_card.studies import (
    OTHER_SENSOR,
    RECIPE,
    RESTORED,
    RIVALS,
    TILES,
    VIDEO,
    VIDEO_TILES,
    Study,
    fitted_rivals,
    fresh_rivals,
)
from upscale_audit.base.extras import missing_extra
from upscale_audit.base.files import fingerprint, sha256
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import NAME, Rows, read_record, record_path
from upscale_audit.imaging.images.folders import find_files
from upscale_audit.imaging.images.pairing import pair_folders
from upscale_audit.imaging.images.patches import SIDE, crops
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.patches import Reading, Task, normalise
from upscale_audit.imaging.training.split import Photo, distinct, is_test_image, load_photo, read_split
from upscale_audit.resources import resource

Files: TypeAlias = tuple[Path, ...]  # a photograph, and perhaps its restoration

MAX_PHOTOS = 120  # keeps a run short on the whole of COCO
REBUILD = "This is measured on our rebuild, and not on the authors' model."
MEAN_OF_SEEDS = "A figure for “the network” is a mean over three seeds with a decaying learning rate."
LEDGER_FOLDER = resource("fixtures/claims")
INPUTS = (*sorted(WEIGHTS.glob("*.onnx")), RIVALS)
LEARNED = "card-kodak-4x-"  # and the upscaler's name
COCO_SAMPLE, COCO_FRESH = "coco-sample", "coco-fresh"  # in the download catalogue


@dataclass(frozen=True)
class Gallery:
    """A set of photographs, with the study that is made of it."""

    record: str
    title: str
    study: Study
    files: tuple[Files, ...]  # those that are available
    download: str = ""  # the catalogue's name for it, unless it is bundled
    authors: Authors | None = None  # Their model takes our networks' place.

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.authors.inputs if self.authors else INPUTS

    @property
    def authors_model(self) -> Model | None:
        return self.authors.model if self.authors else None

    @property
    def rivals(self) -> dict[str, Any]:
        """For a set from COCO: its photographs, and the in-sample thresholds that were fitted on just those."""
        return fresh_rivals() if self.download == COCO_FRESH else fitted_rivals()

    @cached_property
    def units(self) -> dict[str, Files]:
        return {unit(*files): files for files in self.files}

    @cached_property
    def scorable(self) -> dict[str, Files]:
        kept = {photo.path for photo in unseen(files[0] for files in self.units.values())}
        return {name: files for name, files in self.units.items() if files[0] in kept}

    @cached_property
    def recorded_units(self) -> list[str]:
        if self.download in (COCO_SAMPLE, COCO_FRESH):
            return list(self.rivals["held_out"])
        record = read_record(record_path(LEDGER_FOLDER, self.record))
        return list(record.rows) if record else []

    @property
    def belongs_to_record(self) -> bool:
        """A set that has no record yet belongs to the one that --record would make."""
        if self.authors and not self.authors.commit:
            return False
        if self.recorded_units:
            return self.units.keys() <= set(self.recorded_units)
        return bool(NAME.fullmatch(self.record))


def unit(*files: Path) -> str:
    return fingerprint(*map(sha256, files))


def unseen(paths: Iterable[Path]) -> list[Photo]:
    """Return the photographs that may be scored: large enough, not repeated, and not in our training set."""
    photos = [photo for photo in map(load_photo, paths) if min(photo.pixels.shape) >= 2 * SIDE]
    trained = read_split(WEIGHTS, "training", "validation")
    return distinct(photos, besides=trained)


def files_in(folder: Path) -> list[Path]:
    return find_files(folder) if folder.is_dir() else []


def held_out(data: Path) -> list[Path]:
    return [path for path in files_in(data / "coco") if is_test_image(path)][:MAX_PHOTOS]


def measure(study: Study, files: Files, in_sample: dict[str, Any], authors_model: Model | None = None) -> Any:
    needs_extra(study.extra)
    from tests.support.model_card import experiments

    return experiments.measure(study, experiments.Classifiers(in_sample, authors_model), *map(load_photo, files))


def needs_extra(name: str) -> None:
    """Require an optional package that measuring needs. Judging from a record needs none."""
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
    reads_authors_records: bool = True
    _live: dict[tuple[str, Authors | None], Rows] = field(default_factory=dict)

    @cached_property
    def ours(self) -> "Card":
        """Return the study of our rebuilds, even if the authors' model was supplied or recorded."""
        return replace(self, authors_model=None, reads_authors_records=False)

    @cached_property
    def theirs(self) -> Authors | None:
        """The authors' model, if its file or its records are here."""
        if self.authors_model:
            return Authors.of(self.authors_model)
        return recorded_authors(LEDGER_FOLDER, self.data) if self.reads_authors_records else None

    @cached_property
    def coco(self) -> Gallery:
        return Gallery("card-coco", "held-out COCO", RECIPE, _alone(held_out(self.data)), COCO_SAMPLE)

    @cached_property
    def coco_video(self) -> Gallery:
        return replace(self.coco, record="card-coco-video", study=VIDEO)

    @cached_property
    def coco_tiles(self) -> Gallery:
        return replace(self.coco, record="card-coco-tiles", study=TILES)

    @cached_property
    def coco_tiles_video(self) -> Gallery:
        return replace(self.coco, record="card-coco-tiles-video", study=VIDEO_TILES)

    @cached_property
    def fresh_tiles(self) -> Gallery:
        files = tuple((path,) for path in files_in(self.data / COCO_FRESH))
        return Gallery("card-fresh-tiles", "fresh COCO", TILES, files, COCO_FRESH)

    @cached_property
    def fresh_tiles_video(self) -> Gallery:
        return replace(self.fresh_tiles, record="card-fresh-tiles-video", study=VIDEO_TILES)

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
        }

    def scoring(self, *galleries: Gallery) -> "Card":
        """Use the authors' model if it can be scored on one of these sets, and otherwise our rebuilds."""
        return self if any(map(self.can_score, galleries)) else self.ours

    def can_score(self, gallery: Gallery) -> bool:
        if self.theirs is None:
            return True
        gallery = self._for_authors(gallery, self.theirs)
        return bool(self.authors_model and gallery.files) or record_path(LEDGER_FOLDER, gallery.record).exists()

    def rows(self, check: Check, gallery: Gallery, task: Task) -> Rows:
        """The authors' model, if it was supplied or recorded, takes our networks' place on the factor."""
        if task is Task.FACTOR and self.theirs:
            self.theirs.cite(check)
            check.note("The card says that it was trained on COCO val2017, so no photograph here comes from val2017.")
            gallery = self._for_authors(gallery, self.theirs)
        else:
            check.note(f"{REBUILD} {MEAN_OF_SEEDS}")
        if gallery.belongs_to_record:
            return recorded(check, gallery)
        return self._measured_live(check, gallery)

    def authors(self, check: Check) -> Model:
        """Return the authors' model, or skip the check if its file is not available."""
        if self.authors_model is None:
            pytest.skip(f"Needs the file of {THE_AUTHORS_MODEL}: run {COMMAND}, or pass --card-onnx=FILE.")
        Authors.of(self.authors_model).cite(check)
        return self.authors_model

    def _for_authors(self, gallery: Gallery, authors: Authors) -> Gallery:
        """The same study of their model. The fresh photographs replace ours from val2017, which it may have seen."""
        name = gallery.record.removeprefix("card-")
        photos = gallery
        if gallery.download == COCO_SAMPLE:
            name, photos = name.replace("coco", "fresh"), self.fresh_tiles
        if not authors.model:
            photos = replace(photos, files=())  # Without the model, nothing can be measured.
        return replace(photos, record=authors.record(name), study=gallery.study.without_our_networks(), authors=authors)

    def _measured_live(self, check: Check, gallery: Gallery) -> Rows:
        units = gallery.scorable
        if not units:
            check.waits_for("photographs")
            advice = f"run `upscale-audit download {gallery.download}`, or pass --data=DIR"
            pytest.skip(f"Needs {gallery.title} photographs that our weights have not seen: {advice}.")
        if left_out := len(gallery.files) - len(units):
            check.note(f"{gallery.title}: {left_out} left out because they were trained on, repeated or too small.")
        check.rests_on(gallery.title, fingerprint(*units), option="--data=DIR" if gallery.download else "")
        check.note(f"{gallery.title}: measured in this run. No record covers this model and these photographs.")
        key = gallery.record, gallery.authors
        if key not in self._live:
            study, model = gallery.study, gallery.authors_model
            in_sample = _fit_in_sample(units.values()) if study.fits_in_sample else {}
            self._live[key] = Rows.of({name: measure(study, files, in_sample, model) for name, files in units.items()})
        return self._live[key]


def recorded(check: Check, gallery: Gallery) -> Rows:
    return check.recorded(
        gallery.record,
        gallery.recorded_units or sorted(gallery.scorable),
        measurer(gallery),
        inputs=gallery.inputs,
        tolerance=gallery.study.tolerance,
        at_hand=gallery.units.__contains__,
    )


def measurer(gallery: Gallery) -> Callable[[str], dict[str, float]]:
    """Return the function that makes a row of the gallery's record."""

    def measure_unit(name: str) -> Any:
        if name not in gallery.units:
            raise FileNotFoundError(f"run `upscale-audit download {gallery.download}`, or pass --data=DIR")
        return measure(gallery.study, gallery.units[name], gallery.rivals["in_sample"], gallery.authors_model)

    return measure_unit


def _fit_in_sample(units: Iterable[Files]) -> dict[str, Any]:
    needs_extra("images")
    from tests.support.model_card.rivals import fit_in_sample

    return fit_in_sample([load_photo(files[0]) for files in units])


def _alone(paths: list[Path]) -> tuple[Files, ...]:
    return tuple((path,) for path in paths[:MAX_PHOTOS])


def _is_learned_4x(folder: Path) -> bool:
    from upscale_audit.imaging.upscalers import reconstruct

    steps = reconstruct.read_record(folder) or {}
    return steps.get("architecture") != "kernel" and steps.get("reduce", 4) == 4
