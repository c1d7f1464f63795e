"""Labelled patches of one photograph: by the card's recipe, and in the ways that it warns against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tests.support.model_card import spectra
from tests.support.model_card.scalars import scalars, singular_values
from tests.support.model_card.studies import VOTERS, WEBCAM_QUALITY, Treatment, fitted_rivals
from upscale_audit.imaging.images.patches import FLAT_STD, SIDE, crops
from upscale_audit.imaging.images.read import Pixels
from upscale_audit.imaging.training.codecs import compress, through_video
from upscale_audit.imaging.training.patches import KERNELS, Reading, Task, draw, resample, trim
from upscale_audit.imaging.training.split import Photo

Cutter: TypeAlias = Callable[[int, str, np.random.Generator], Pixels]  # factor, kernel -> patches

PATCHES_PER_DRAW = 4
LEARNED_FACTOR = 4
BLUR_SIGMA = 1
CLIP_SIDE, CLIP_FRAMES = 192, 8
JPEG_QUALITY = {Treatment.JPEG_100: 100, Treatment.JPEG_90: 90, Treatment.JPEG_75: 75, Treatment.JPEG_50: 50}
CRF = {Treatment.H264_23: 23, Treatment.H264_18: 18}
CRF_ON_TILES = {Treatment.H264_23_TILES: 23, Treatment.H264_18_TILES: 18}
PILLOW_KERNEL = {Treatment.BICUBIC: Image.Resampling.BICUBIC, Treatment.HAMMING: Image.Resampling.HAMMING}
# A user's frames are the same, however the network was trained.
SAME_FOR_BOTH_READINGS = {Treatment.FRAMES, Treatment.VOTING, Treatment.RESIZED, Treatment.NATIVE, Treatment.BLUR, *CRF}
SAME_FOR_BOTH_READINGS |= {Treatment.TILES, Treatment.VOTING_TILES, *CRF_ON_TILES}


@dataclass(frozen=True, eq=False)
class Sample:
    patches: Pixels
    labels: NDArray[np.intp]  # one value a patch, as are the next two
    kernel: NDArray[np.str_]
    draw: NDArray[np.intp]  # Patches of one draw share a factor and a kernel.

    @cached_property
    def scalars(self) -> dict[str, NDArray[Any]]:
        return scalars(self.patches)

    @cached_property
    def singular_values(self) -> dict[str, NDArray[Any]]:
        return {f"singular value {rank}": values for rank, values in enumerate(singular_values(self.patches).T, 1)}


def sample(
    photo: Photo, task: Task, treatment: Treatment, reading: Reading, *, restored: Photo | None = None
) -> Sample:
    """`restored` is the photograph as restored by a learned upscaler."""
    image = photo.pixels
    step = LEARNED_FACTOR if reading is Reading.CROP else 1  # A crop resampled alone starts on the grid.
    match treatment:
        case Treatment.NONE:
            return by_recipe(photo, task, reading)
        case Treatment.FRAMES:
            return by_recipe(photo, task, Reading.WHOLE)
        case Treatment.VOTING:
            return by_recipe(photo, task, Reading.WHOLE, count=VOTERS)
        case Treatment.TILES:
            return _tiles_of_frames(photo, task)
        case Treatment.VOTING_TILES:
            return _tiles_of_frames(photo, task, count=VOTERS)
        case _ if treatment in CRF_ON_TILES:
            return _tiles_of_frames(photo, task, after=partial(_tiles_through_h264, crf=CRF_ON_TILES[treatment]))
        case Treatment.FLAT:
            return by_recipe(photo, task, reading, flat=True)
        case Treatment.WEBCAM:  # A webcam compresses each frame before anything upscales it.
            return by_recipe(replace(photo, pixels=compress(image, WEBCAM_QUALITY)), task, reading)
        case _ if treatment in JPEG_QUALITY:
            return by_recipe(photo, task, reading, after=partial(compress, quality=JPEG_QUALITY[treatment]))
        case _ if treatment in CRF:
            return by_recipe(photo, task, Reading.WHOLE, after=partial(_through_h264, crf=CRF[treatment]))
        case Treatment.EQUALISED:
            usual = by_recipe(photo, task, reading)
            power = np.array(fitted_rivals()["spectra"][reading])
            return replace(usual, patches=spectra.equalised(usual.patches, power))
        case Treatment.SCRAMBLED:
            usual = by_recipe(photo, task, reading)
            return replace(usual, patches=spectra.scrambled(usual.patches, np.random.default_rng(_seed(photo))))
        case Treatment.RESIZED:
            return _cut(photo, task, task.factors, lambda factor, kernel, _: _resized(image, factor, kernel))
        case Treatment.NATIVE:  # They have no right factor, so they are labelled with the first.
            return _crops_of(image, photo, task, task.factors[0])
        case Treatment.BLUR:
            return _crops_of(np.asarray(cv2.GaussianBlur(image, (0, 0), BLUR_SIGMA)), photo, task, 1)
        case Treatment.LEARNED if restored:
            return _crops_of(restored.pixels, photo, task, LEARNED_FACTOR, step)
        case _:
            return _crops_of(_through_pillow(image, PILLOW_KERNEL[treatment]), photo, task, LEARNED_FACTOR, step)


def by_recipe(photo: Photo, task: Task, reading: Reading, *, count: int = PATCHES_PER_DRAW, **options: Any) -> Sample:
    def cutter(factor: int, kernel: str, rng: np.random.Generator) -> Pixels:
        return draw(photo.pixels, factor, kernel, reading, count, rng, **options)

    return _cut(photo, task, task.factors, cutter)


def tiles(frame: Pixels, count: int, rng: np.random.Generator) -> Pixels:
    """Up to `count` different textured tiles, at random, of the grid that starts at the frame's top left corner."""
    rows, columns = frame.shape[0] // SIDE, frame.shape[1] // SIDE
    grid = frame[: rows * SIDE, : columns * SIDE].reshape(rows, SIDE, columns, SIDE)
    every_tile = grid.swapaxes(1, 2).reshape(-1, SIDE, SIDE)
    shuffled = rng.permutation(every_tile)
    textured = shuffled[shuffled.std(axis=(1, 2)) >= FLAT_STD]
    return np.asarray(textured[:count])


def pan_onto_tiles(frame: Pixels) -> list[Pixels]:
    """A slow pan near the centre, whose middle frame starts on one of `frame`'s tiles."""
    height, width = frame.shape
    side = min(CLIP_SIDE, height, width) // SIDE * SIDE
    top, left = ((length - side) // 2 // SIDE * SIDE for length in frame.shape)
    reach = CLIP_FRAMES // 2
    padded = np.pad(frame, ((0, 0), (reach, reach)), "edge")  # In a narrow frame, the pan runs over the edge.
    return _pan(padded, top, left, side)


def pooled(samples: Sequence[Sample]) -> Sample:
    fields = ("patches", "labels", "kernel", "draw")
    return Sample(*(np.concatenate([getattr(one, name) for one in samples]) for name in fields))


def _tiles_of_frames(
    photo: Photo, task: Task, *, count: int = PATCHES_PER_DRAW, after: Callable[[Pixels], Pixels] = np.asarray
) -> Sample:
    def cutter(factor: int, kernel: str, rng: np.random.Generator) -> Pixels:
        frame = resample(trim(photo.pixels), factor, kernel)
        return tiles(after(frame), count, rng)

    return _cut(photo, task, task.factors, cutter)


def _crops_of(image: Pixels, photo: Photo, task: Task, factor: int, step: int = 1) -> Sample:
    """Cut patches that use none of the card's kernels, so that each kernel's draw only adds crops."""
    return _cut(photo, task, [factor], lambda _, __, rng: crops(image, PATCHES_PER_DRAW, rng, step=step))


def _cut(photo: Photo, task: Task, factors: Sequence[int], cutter: Cutter) -> Sample:
    draws = list(product(factors, KERNELS))
    # Seeded by the draw, so that two treatments look at the same places.
    seed = _seed(photo)
    found = [cutter(*made_by, np.random.default_rng([seed, number])) for number, made_by in enumerate(draws)]
    numbers = np.repeat(np.arange(len(draws)), [len(patches) for patches in found])
    labels = np.array([task.label(factor) for factor, _ in draws])
    kernels = np.array([kernel for _, kernel in draws])
    return Sample(np.concatenate(found), labels[numbers], kernels[numbers], numbers)


def _seed(photo: Photo) -> int:
    """Derive a seed from the file's bytes, so that its name, other files and the decoder do not move its patches."""
    return int(str(photo.marks["sha256"]), 16)


def _resized(image: Pixels, factor: int, kernel: str) -> Pixels:
    frame = resample(trim(image), factor, kernel)
    return np.asarray([cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)], np.uint8)


def _through_pillow(image: Pixels, kernel: Image.Resampling) -> Pixels:
    """Reduced as the learned upscalers' inputs were, so that only the enlargement differs."""
    whole = Image.fromarray(trim(image))
    small = whole.resize((whole.width // LEARNED_FACTOR, whole.height // LEARNED_FACTOR), Image.Resampling.BICUBIC)
    return np.asarray(small.resize(whole.size, kernel))


def _through_h264(frame: Pixels, crf: int) -> Pixels:
    """The middle frame of a slow pan over the centre."""
    height, width = frame.shape
    side = min(CLIP_SIDE, height, width - CLIP_FRAMES)
    top, left = (height - side) // 2, (width - side - CLIP_FRAMES) // 2
    return _middle_frame(_pan(frame, top, left, side), crf)


def _tiles_through_h264(frame: Pixels, crf: int) -> Pixels:
    return _middle_frame(pan_onto_tiles(frame), crf)


def _pan(frame: Pixels, top: int, left: int, side: int) -> list[Pixels]:
    return [frame[top : top + side, left + shift : left + shift + side] for shift in range(CLIP_FRAMES)]


def _middle_frame(pan: Sequence[Pixels], crf: int) -> Pixels:
    """Encode and decode with H.264, as a stream, since an encoder degrades a single frame more."""
    return through_video(pan, "libx264", {"crf": str(crf), "x264-params": "cpu-independent=1"})[CLIP_FRAMES // 2]
