"""The X-rays under --data, as evidence. What is absent skips the check, with the command that gets it."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

from tests.support.reports.corpus import Corpus
from tests.support.reports.provenance import made_by, wrong_maker
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import cache_folder, fingerprint, replacing, sha256
from upscale_audit.claims.check import Check
from upscale_audit.images.folders import find_files
from upscale_audit.images.models import MODELS, TITLES
from upscale_audit.images.read import Pixels, read_grey
from upscale_audit.upscalers.pipeline import Pipeline, Upscaler

SIDE = 1024
NO_XRAYS = "Needs X-rays: run `upscale-audit measure`, or pass --data=DIR."


def how_to_make(*models: str) -> str:
    return f"run `upscale-audit measure {' '.join(f'--model {model}' for model in models)}`"


def bicubic(corpus: Corpus) -> Corpus:
    """The control for an upscaler: the same originals, reduced as ours are and restored with a plain kernel."""
    return _bicubic(corpus.originals, tuple((name, paths[0]) for name, paths in corpus.pairs.items()))


@cache
def _bicubic(folder: Path, originals: tuple[tuple[str, Path], ...]) -> Corpus:
    pipeline = Pipeline(Upscaler("bicubic"))
    key = fingerprint(str(pipeline.record), *(f"{name} {sha256(path)}" for name, path in originals))
    restored = cache_folder() / "controls" / key
    for name, path in originals:
        if not (target := restored / f"{name}.png").exists():
            with replacing(target) as draft:
                Image.fromarray(pipeline(read_grey(path).eight_bit())).save(draft, compress_level=1)
    return Corpus(folder, restored)


def on_shared_images(corpora: dict[str, Corpus]) -> dict[str, Corpus]:
    """So that the models can be compared image by image."""
    shared = frozenset.intersection(*(frozenset(corpus.pairs) for corpus in corpora.values()))
    return {
        model: corpus if len(corpus.pairs) == len(shared) else Corpus(corpus.originals, corpus.reconstructions, shared)
        for model, corpus in corpora.items()
    }


@dataclass(frozen=True)
class XRays:
    data: Path
    _corpora: dict[Path, Corpus] = field(default_factory=dict)

    def originals(self, check: Check) -> Corpus:
        """Every original against itself, for the claims that need no upscaler."""
        if not self._has("nih/gt"):
            pytest.skip(NO_XRAYS)
        return self._corpus(check, "nih/gt", "nih/gt")

    def model(self, check: Check, model: str) -> Corpus:
        if reason := self._absent(model):
            pytest.skip(reason)
        check.note(f"nih/{model}: {made_by(self.data / 'nih' / model)}")
        return self._corpus(check, "nih/gt", f"nih/{model}")

    def models(self, check: Check, *, at_least: int = 1) -> dict[str, Corpus]:
        present = [model for model in MODELS if not self._absent(model)]
        if len(present) < at_least:
            cheapest = "standard" if "digital-art" in present else "digital-art"
            pytest.skip(self._absent(cheapest) or NO_XRAYS)
        return {model: self.model(check, model) for model in present}

    def all_four(self, check: Check) -> dict[str, Corpus]:
        """For a claim about the four together, which stays open while any is missing."""
        found = self.models(check)
        if missing := [model for model in MODELS if model not in found]:
            titles = " and ".join(TITLES[model] for model in missing)
            check.finding(None, f"Needs X-rays restored by {titles}: {how_to_make(*missing)}.")
        return found

    def named(self, check: Check, image_id: str) -> Pixels:
        path = self.data / "nih/gt" / f"{image_id}.png"
        if not path.is_file():
            pytest.skip(f"Needs the public X-ray nih/gt/{path.name}: run `upscale-audit download nih-part-1`.")
        check.rests_on(f"nih/gt/{path.name}", sha256(path), option="--data=DIR")
        picture = read_grey(path)
        if (picture.pixels.shape, picture.peak) != ((SIDE, SIDE), 255):
            raise InputError(f"{path}: is not the NIH's file, which is {SIDE}×{SIDE} and 8-bit")
        return picture.pixels

    def photographs(self, check: Check, model: str) -> Corpus | None:
        present = self._has("kodak") and self._has(f"kodak-4x/{model}")
        return self._corpus(check, "kodak", f"kodak-4x/{model}") if present else None

    def _absent(self, model: str) -> str | None:
        if not (self._has("nih/gt") and self._has(f"nih/{model}")):
            return f"Needs X-rays restored by {TITLES[model]}: {how_to_make(model)}."
        if fault := wrong_maker(self.data / "nih" / model, model):
            return f"nih/{model} is no evidence on {TITLES[model]}, since {fault}: move it away, {how_to_make(model)}."
        return None

    def _has(self, name: str) -> bool:
        return (self.data / name).is_dir() and bool(find_files(self.data / name))

    def _corpus(self, check: Check, originals: str, name: str) -> Corpus:
        corpus = self._corpora.setdefault(Path(name), Corpus(self.data / originals, self.data / name))
        check.rests_on(name, corpus.checksum, option="--data=DIR")
        return corpus
