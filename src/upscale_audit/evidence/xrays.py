"""The X-rays under --data, as evidence. What is absent skips the check, with the command that gets it."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from upscale_audit.claims.check import Check
from upscale_audit.evidence.corpus import Corpus
from upscale_audit.evidence.provenance import made_by, wrong_maker
from upscale_audit.images.folders import find_files
from upscale_audit.models import MODELS, TITLES

NO_XRAYS = "Needs X-rays: run `upscale-audit download xray-sample`, or pass --data=DIR."


def how_to_make(model: str) -> str:
    return (
        f"run `upscale-audit download xray-sample {model}`, then "
        f"`upscale-audit reconstruct DATA/nih/gt DATA/nih/{model} --model {model}`, where DATA is the data folder"
    )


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
        check.note(
            "The reports do not say how the images were reduced and restored, so our pipeline is inferred: "
            "a 2× bicubic reduction, the network, and a resize back."
        )
        if model == "digital-art":
            check.note("The 2× reduction was chosen because it matched Digital-Art's figures on 10 other images.")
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
        for model in MODELS:
            if model not in found:
                check.finding(None, self._absent(model) or "")
        return found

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
