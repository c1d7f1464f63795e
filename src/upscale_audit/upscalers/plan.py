"""What `measure` has still to download and reconstruct, read from the data folder alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.images.folders import find_files
from upscale_audit.images.models import MODELS
from upscale_audit.upscalers.downloads.catalogue import Entry
from upscale_audit.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.upscalers.reconstruct import is_whole, read_record, target_of

DATA_SETS = ("xray-sample", "coco-sample", "kodak")
# Roughly, on one core, for a network input of 512². The other two models have not been timed.
SECONDS_AN_XRAY = {"digital-art": 50, "standard": 120}
KODAK_SHARE = (192 * 128) / (512 * 512)  # a photograph's network input, over an X-ray's


@dataclass(frozen=True)
class Job:
    """One folder of reconstructions."""

    model: str
    reduce: int
    originals: Path
    output: Path
    sources: list[Path]
    share: float = 1  # the work for one image, in X-rays

    def pipeline(self, upscaler: Upscaler) -> Pipeline:
        return Pipeline(upscaler, self.reduce)

    @cached_property
    def left(self) -> int:
        return sum(not is_whole(target_of(source, self.originals, self.output)) for source in self.sources)

    @property
    def seconds(self) -> float | None:
        if self.model not in SECONDS_AN_XRAY:
            return None
        return self.left * self.share * SECONDS_AN_XRAY[self.model]

    @property
    def made_otherwise(self) -> bool:
        """Adding to such a folder would mix two methods under one name."""
        record = read_record(self.output)
        if record is None:
            return self.output.exists() and bool(find_files(self.output))
        ours = self.pipeline(Upscaler(self.model)).record
        return any(record.get(key) != ours[key] for key in ("model", "reduce", "filter", "tta", "resize_back"))


@dataclass(frozen=True)
class Plan:
    downloads: dict[str, Entry]
    jobs: list[Job]  # cheapest first, so that a run that is stopped has the most to show
    left_alone: list[Path]


def make_plan(catalogue: dict[str, Entry], data: Path, models: Sequence[str], images: int) -> Plan:
    if data.exists() and not data.is_dir():
        raise InputError(f"{data}: is not a folder")
    if unknown := [model for model in models if model not in MODELS]:
        raise InputError(f"--model {unknown[0]}: is not one of {', '.join(MODELS)}")
    # From the catalogue and not the folder, where other X-rays would change which ones come first.
    xrays = sorted(data / file.path for file in catalogue["xray-sample"].files)
    photographs = sorted(data / file.path for file in catalogue["kodak"].files)
    if images > len(xrays):
        raise InputError(f"--images {images}: the sample has {len(xrays)} X-rays; for others, use `reconstruct`")

    wanted = []
    for model in dict.fromkeys(models):
        wanted.append(Job(model, 4, data / "kodak", data / "kodak-4x" / model, photographs, KODAK_SHARE))
        wanted.append(Job(model, 2, data / "nih/gt", data / "nih" / model, xrays[:images]))
    jobs = [job for job in wanted if job.left and not job.made_otherwise]
    jobs.sort(key=lambda job: (job.seconds or math.inf, job.share))
    names = [*DATA_SETS, *(job.model for job in jobs)]
    return Plan({name: catalogue[name] for name in names}, jobs, [job.output for job in wanted if job.made_otherwise])
