"""The X-rays under --data: which files there are, how they were made, and their pixels."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from tests.support.reports.measuring import RESIZES
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import sha256
from upscale_audit.imaging.images import alignment, loading, pair_check
from upscale_audit.imaging.images.folders import find_files, image_id, inventory, listing
from upscale_audit.imaging.images.likeness import mismatch
from upscale_audit.imaging.images.models import MODELS, TITLES
from upscale_audit.imaging.images.pairing import check_distinct, pair_folders
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.upscalers.downloads.catalogue import load_catalogue
from upscale_audit.imaging.upscalers.reconstruct import read_record


@cache
def catalogue() -> dict[str, str]:
    """The names of the X-rays that a record may hold, by checksum, in the sample's order."""
    files = load_catalogue()["xray-621"].files
    return {str(file.checksum).removeprefix("sha256:"): Path(file.path).stem for file in files}


@cache
def pinned_weights(model: str) -> list[str]:
    """Empty unless the catalogue knows the model's files by their SHA-256."""
    checksums = [str(file.checksum) for file in load_catalogue()[model].files]
    return [one.removeprefix("sha256:") for one in checksums if one.startswith("sha256:")]


@dataclass(frozen=True)
class Original:
    path: Path
    checksum: str

    @property
    def is_known(self) -> bool:
        return self.checksum in catalogue()


@dataclass(frozen=True)
class Restored:
    path: Path
    settings: dict[str, Any] | None  # what `reconstruct` recorded about its folder


@dataclass(frozen=True)
class Restorations:
    files: dict[str, dict[str, Restored]]  # by X-ray, then by resize
    remarks: list[str]

    @property
    def complete(self) -> set[str]:
        """The X-rays that have a reconstruction for every resize."""
        return {name for name, files in self.files.items() if len(files) == len(RESIZES)}


class Folder:
    def __init__(self, data: Path) -> None:
        self.data = data
        self._restorations: dict[str, Restorations] = {}

    @cached_property
    def originals(self) -> dict[str, Original]:
        """A repeated original is not independent evidence, so only its first copy counts."""
        folder = self.data / "nih/gt"
        first: dict[str, Path] = {}
        for path in inventory(folder, originals=True).files if folder.is_dir() else []:
            first.setdefault(sha256(path), path)
        return {catalogue().get(key, image_id(path, folder)): Original(path, key) for key, path in first.items()}

    def restorations(self, model: str) -> Restorations:
        if model not in self._restorations:
            self._restorations[model] = self._find(model)
        return self._restorations[model]

    @property
    def restores_other_originals(self) -> bool:
        return any(not self.originals[name].is_known for model in MODELS for name in self.restorations(model).files)

    def read_original(self, name: str) -> Pixels:
        return _load(self.originals[name].path).picture.pixels

    def read_pair(self, model: str, name: str) -> tuple[Pixels, dict[str, Pixels]]:
        """Read an X-ray and its reconstructions. No option lets a wrong image count as evidence."""
        original, pictures = _load(self.originals[name].path), {}
        for resize, file in self.restorations(model).files[name].items():
            restored = _load(file.path)
            if alignment.common_part(original, [restored])[0].size != original.picture.size:
                raise InputError(f"{file.path}: is smaller than its original")
            if objection := pair_check.objection(original, restored, mismatch(original.picture, restored.picture)):
                raise InputError(objection.removesuffix(pair_check.way_out()))
            pictures[resize] = restored.picture.pixels
        return original.picture.pixels, pictures

    def _find(self, model: str) -> Restorations:
        found = Restorations({}, [])
        places = {f"nih-restored/{model}.{resize}": resize for resize in RESIZES.values()} | {f"nih/{model}": None}
        for place, named_resize in places.items():
            folder = self.data / place
            if not (self.originals and folder.is_dir() and find_files(folder)):
                continue
            settings = read_record(folder)
            resize = settings["resize_back"] if settings else named_resize or "lanczos"
            if fault := _wrong_maker(settings, model, named_resize or resize):
                found.remarks.append(f"{place} is not evidence about {TITLES[model]}, since {fault}.")
                continue
            for name, path in self._pair(folder).items():
                found.files.setdefault(name, {}).setdefault(resize, Restored(path, settings))
        return found

    def _pair(self, folder: Path) -> dict[str, Path]:
        """A reconstruction that lacks its original is left out."""
        pairing = pair_folders(self.data / "nih/gt", folder)
        if pairing.ambiguous:
            raise InputError(listing("some images cannot be paired", pairing.ambiguous))
        for paths in pairing.paired.values():
            check_distinct(paths)
        partner = dict(pairing.paired.values())
        return {name: partner[one.path] for name, one in self.originals.items() if one.path in partner}


def made_by(settings: dict[str, Any] | None) -> str:
    if settings is None:
        return "have no record of how they were made, so we rely on their folder's name"
    weights = " ".join(checksum[:12] for checksum in settings.get("weights_sha256", []))
    reduction = f"a {settings.get('reduce')}× {settings.get('filter')} reduction"
    return f"were made with {settings.get('model')} ({weights}) after {reduction}"


def _wrong_maker(settings: dict[str, Any] | None, model: str, resize: str) -> str | None:
    """Say how a folder's settings differ from the reports', so that its name alone cannot give a verdict."""
    if settings is None:
        return None
    if settings.get("tta"):
        return "it was made with TTA, and the printed figures are without"
    if settings["resize_back"] != resize or resize not in RESIZES.values():
        return f"it was resized back by {settings['resize_back']}"
    if model == "swinir":  # The reports name no checkpoint, so the one that we pin is not the only right one.
        right = settings.get("architecture") == "SwinIR"
    elif pinned_weights(model):
        right = settings.get("weights_sha256") == pinned_weights(model)
    else:
        right = settings.get("architecture") != "kernel" and model in str(settings.get("model"))
    return None if right else f"it was made with {settings.get('model')} ({settings.get('architecture')})"


def _load(path: Path) -> loading.Loaded:
    loaded = loading.load(path)
    if loaded.picture.data_range != 255:
        raise InputError(f"{path}: the reports' claims are about 8-bit images, and this one has more bits")
    return loaded
