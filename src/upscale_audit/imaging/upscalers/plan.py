"""Works out from the data folder what `measure` still has to download and reconstruct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.folders import find_files
from upscale_audit.imaging.upscalers.downloads.catalogue import Entry, Remote
from upscale_audit.imaging.upscalers.pipeline import RESIZE_BACK, Pipeline, Upscaler
from upscale_audit.imaging.upscalers.reconstruct import is_whole, read_record, target_of

XRAYS = "xray-621"
PHOTOGRAPHS = ("coco-sample", "kodak")
CARD = "card"
CARD_PHOTOGRAPHS = ("coco-fresh", "kodak")
# Roughly, on one core, for a network input of 512². The other two models have not been timed.
SECONDS_AN_XRAY = {"digital-art": 30, "standard": 90}
KODAK_SHARE = (192 * 128) / (512 * 512)  # a photograph's network input, over an X-ray's


@dataclass(frozen=True)
class Job:
    """One model's pass over a set of originals."""

    model: str
    reduce: int
    originals: Path
    outputs: dict[str, Path]  # a folder for each way of resizing back
    sources: list[Path]
    share: float = 1  # the work for one image, in X-rays

    @cached_property
    def left(self) -> int:
        return sum(not self._is_done(source) for source in self.sources)

    @property
    def seconds(self) -> float | None:
        if self.model not in SECONDS_AN_XRAY:
            return None
        return self.left * self.share * SECONDS_AN_XRAY[self.model]

    def without(self, folders: Sequence[Path]) -> "Job":
        return replace(self, outputs={way: output for way, output in self.outputs.items() if output not in folders})

    def _is_done(self, source: Path) -> bool:
        return all(is_whole(target_of(source, self.originals, output)) for output in self.outputs.values())


@dataclass(frozen=True)
class Plan:
    downloads: dict[str, Entry]
    jobs: list[Job]  # cheapest first, so that a run that is stopped has the most to show
    left_alone: list[Path]


def xray_job(data: Path, model: str, xrays: Sequence[Remote]) -> Job:
    outputs = {way: data / "nih-restored" / f"{model}.{way}" for way in RESIZE_BACK}
    return Job(model, 2, data / "nih/gt", outputs, [data / file.path for file in xrays])


def make_plan(catalogue: dict[str, Entry], data: Path, models: Sequence[str], images: int) -> Plan:
    # From the catalogue and not the folder, where other X-rays would change which ones come first.
    xrays = catalogue[XRAYS].files
    photographs = sorted(data / file.path for file in catalogue["kodak"].files)
    if images > len(xrays):
        raise InputError(f"--images {images}: the sample has {len(xrays)} X-rays; for others, use `reconstruct`")

    wanted = []
    for model in models:
        wanted.append(Job(model, 4, data / "kodak", {"lanczos": data / "kodak-4x" / model}, photographs, KODAK_SHARE))
        wanted.append(xray_job(data, model, xrays[:images]))
    left_alone = [output for job in wanted for way, output in job.outputs.items() if _is_made_otherwise(job, way)]
    jobs = [job.without(left_alone) for job in wanted]
    jobs = sorted((job for job in jobs if job.left), key=lambda job: (job.seconds or math.inf, job.share))

    downloads = {XRAYS: catalogue[XRAYS].only(xrays[:images])}
    downloads |= {name: catalogue[name] for name in (*PHOTOGRAPHS, *(job.model for job in jobs))}
    return Plan(downloads, jobs, left_alone)


def _is_made_otherwise(job: Job, way: str) -> bool:
    """Return whether the folder was made with other or unknown settings. Adding to it would mix two methods."""
    output = job.outputs[way]
    record = read_record(output)
    if record is None:
        return output.exists() and bool(find_files(output))
    ours = Pipeline(Upscaler(job.model), job.reduce).record | {"resize_back": way}
    return any(record.get(key) != ours[key] for key in ("model", "reduce", "filter", "tta", "resize_back"))
