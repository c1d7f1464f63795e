"""The photographs and models that the card's claims are measured on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from tests.support.model_card.experiments import Gallery
from tests.support.model_card.model import WEIGHTS, Model, rebuilds
from upscale_audit.base.files import sha256
from upscale_audit.claims.check import Check
from upscale_audit.images.folders import find_files
from upscale_audit.images.pairing import pair_folders
from upscale_audit.images.patches import SIDE
from upscale_audit.resources import resource
from upscale_audit.training.patches import Reading, Task
from upscale_audit.training.split import Photo, distinct, is_test_image, load_photo, read_split
from upscale_audit.upscalers.reconstruct import read_record

MOST_PHOTOS = 120  # keeps a run short on the whole of COCO
REBUILD = "We could not get the card's weights, so this is measured on our rebuild."


def gallery(name: str, paths: list[Path], *, scored: bool = True) -> Gallery:
    """A gallery that is scored never holds a photograph that our weights have seen, under any name."""
    photos = [photo for photo in map(load_photo, paths) if min(photo.pixels.shape) >= 2 * SIDE]
    kept = distinct(photos, besides=read_split(WEIGHTS, "training", "validation") if scored else ())
    return Gallery(name, tuple(kept), left_out=len(paths) - len(kept))


@dataclass(frozen=True)
class Card:
    data: Path
    authors_model: Model | None

    def models(self, check: Check, task: Task, reading: Reading) -> list[Model]:
        """The authors' factor model if it was supplied, and otherwise our three seeds."""
        if task is Task.FACTOR and self.authors_model:
            check.note("Its training photographs are unknown and may include ours, so this is independent evidence.")
            return [self.authors(check)]
        check.note(f"{REBUILD} Figures are means over three seeds.")
        return rebuilds(task, reading)

    def authors(self, check: Check) -> Model:
        if self.authors_model is None:
            pytest.skip("Needs the authors' model, which we could not get: pass --card-onnx=FILE.")
        checksum = sha256(path := self.authors_model.path)
        check.rests_on("--card-onnx", checksum, option="--card-onnx=FILE")
        check.note(f"The user supplied {path.name} as the authors' model (SHA-256 {checksum}).")
        return self.authors_model

    def coco(self, check: Check) -> Gallery:
        return _used(check, self._held_out, "coco-sample")

    def coco_training(self, check: Check) -> Gallery:
        """For choosing thresholds: never scored, and apart from the held-out photographs."""
        return _used(check, self._training, "coco-sample")

    def kodak(self, check: Check) -> Gallery:
        return _used(check, self._kodak, "kodak")

    def bundled(self, check: Check, name: str) -> Gallery:
        return _used(check, gallery(f"bundled {name}", self._files(resource(f"fixtures/images/{name}"))), "")

    def learned(self, check: Check) -> dict[str, tuple[Gallery, Gallery]]:
        """For each learned upscaler under kodak-4x/: the Kodak originals, and their reconstructions in step."""
        usable = {photo.path: photo for photo in self.kodak(check).photos}
        found = {}
        for folder in sorted((self.data / "kodak-4x").glob("[!.]*/")):
            record = read_record(folder) or {}
            if not self._files(folder) or record.get("architecture") == "kernel" or record.get("reduce", 4) != 4:
                continue
            pairs = [pair for pair in pair_folders(self.data / "kodak", folder).paired.values() if pair[0] in usable]
            restored = Gallery(f"kodak-4x/{folder.name}", tuple(load_photo(path) for _, path in pairs))
            found[folder.name] = Gallery("kodak", tuple(usable[path] for path, _ in pairs)), _used(check, restored, "")
        if not found:
            pytest.skip(
                "Needs photographs restored by a learned upscaler: run `upscale-audit download kodak digital-art`, "
                "then `upscale-audit reconstruct DATA/kodak DATA/kodak-4x/digital-art --model digital-art --reduce 4`."
            )
        return found

    @cached_property
    def _held_out(self) -> Gallery:
        paths = [path for path in self._files(self.data / "coco") if is_test_image(path)]
        return gallery("held-out COCO", paths[:MOST_PHOTOS])

    @cached_property
    def _training(self) -> Gallery:
        paths = [path for path in self._files(self.data / "coco") if not is_test_image(path)]
        found = gallery("training COCO", paths[:MOST_PHOTOS], scored=False)
        apart: list[Photo] = distinct(found.photos, besides=[photo.marks for photo in self._held_out.photos])
        return Gallery(found.name, tuple(apart))

    @cached_property
    def _kodak(self) -> Gallery:
        return gallery("kodak", self._files(self.data / "kodak")[:MOST_PHOTOS])

    @staticmethod
    def _files(folder: Path) -> list[Path]:
        return find_files(folder) if folder.is_dir() else []


def _used(check: Check, found: Gallery, download: str) -> Gallery:
    if not found.photos:
        pytest.skip(f"Needs {found.name} photographs: run `upscale-audit download {download}`, or pass --data=DIR.")
    if found.left_out:
        check.note(f"{found.name}: {found.left_out} left out as trained on, repeated or too small.")
    check.rests_on(found.name, found.checksum, option="--data=DIR" if download else "")
    return found
