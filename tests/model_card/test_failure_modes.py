"""Each of the card's warnings, as an experiment."""

import cv2
import numpy as np
import pytest
from hypothesis import strategies as st
from PIL import Image

from upscale_audit.card.patches import FACTORS, FLAT_STD, KERNELS, SIDE, Reading, Task, crops, resample, trim
from upscale_audit.claims.proofs import for_every
from upscale_audit.evidence.experiments import ACCURACY_COLUMNS, READINGS

claim = pytest.mark.claim
QUALITIES, JUDGED_QUALITY = (95, 90, 75, 50), 75
VOTERS = (1, 3, 5, 9, 15, 25)
OTHER_KERNELS = {f"Pillow {name.lower()}": Image.Resampling[name] for name in ("BICUBIC", "LANCZOS", "HAMMING")}


def answer_shares(sample, models):
    return [f"{(sample.answers(models) == label).mean():.3f}" for label in range(len(FACTORS))]


@claim("card.compression-hurts-2x-first", "independent")
def test_jpeg_after_upscaling(check, card):
    for reading in check.readings(READINGS):
        coco, models = card.coco(check), card.models(check, Task.FACTOR, reading)
        samples = {quality: coco.sample(Task.FACTOR, reading, jpeg_after=quality) for quality in (None, *QUALITIES)}
        before, after = samples[None], samples[JUDGED_QUALITY]
        drops = {factor: before.by_class(models)[factor] - after.by_class(models)[factor] for factor in FACTORS}
        check.positive(f"Loss at JPEG {JUDGED_QUALITY}", (before.accuracy(models) - after.accuracy(models)).estimate())
        for factor in (3, 4):
            check.positive(f"2×'s loss minus {factor}×'s", (drops[2] - drops[factor]).estimate())
        rows = [[quality or "none", *sample.row(models)] for quality, sample in samples.items()]
        check.table(f"By JPEG quality, on {reading.meaning}", ["quality", *ACCURACY_COLUMNS], rows)
    check.note("The card calls this both measured and untested. Its webcam compressed before upscaling, not after.")


@claim("card.never-resize", "independent")
def test_resizing_in_place_of_cropping(check, card):
    def shrink(image, factor, kernel, rng):
        return cv2.resize(resample(trim(image), factor, kernel), (SIDE, SIDE), interpolation=cv2.INTER_AREA)[None]

    coco = card.coco(check)
    resized = coco.cut(Task.FACTOR, shrink)
    for reading in check.readings(READINGS):
        models = card.models(check, Task.FACTOR, reading)
        cropped, shrunk = coco.sample(Task.FACTOR, reading).accuracy(models), resized.accuracy(models)
        check.positive(
            f"Cropping ({cropped.value:.3f}) minus resizing ({shrunk.value:.3f})", (cropped - shrunk).estimate()
        )


@claim("card.voting-helps", "independent")
def test_votes_over_patches(check, card):
    for reading in check.readings(READINGS):
        sample = card.coco(check).sample(Task.FACTOR, reading, count=VOTERS[-1])
        models = card.models(check, Task.FACTOR, reading)
        votes = {voters: sample.vote(models, voters) for voters in VOTERS}
        gain = (votes[VOTERS[-1]] - sample.accuracy(models)) * 100
        check.positive(f"A vote of up to {VOTERS[-1]} minus one patch, points", gain.estimate())
        check.table(f"Accuracy by votes, on {reading.meaning}", VOTERS, [[f"{v.value:.4f}" for v in votes.values()]])


@claim("card.always-answers-a-factor", "independent")
def test_native_patches_get_a_factor(check, card):
    sample = card.coco(check).cut(Task.FACTOR, lambda image, _, __, rng: crops(image, 4, rng), factors=[1])
    rows = []
    for meaning, reading in READINGS.items():
        models = card.models(check, Task.FACTOR, reading)
        named = np.isin(sample.answers(models), range(len(FACTORS))).mean()
        check.observed(named == 1, f"Trained on {meaning}: {named:.0%} of native patches get one", units=sample.images)
        rows.append([meaning, *answer_shares(sample, models)])
    check.table("Answers for native patches", ["trained on", *ACCURACY_COLUMNS[1:]], rows)


@claim("card.flat-patches-say-nothing", "independent")
def test_flat_patches(check, card):
    assert int(check.printed("flat")) == FLAT_STD, "our patches use another bound"
    margin = check.margin("x2", of="card.factor-accuracy")
    for reading in check.readings(READINGS):
        sample = card.coco(check).sample(Task.FACTOR, reading, flat=True)
        two, three, four = sample.by_class(card.models(check, Task.FACTOR, reading)).values()
        accuracy = ((two + three + four) * (1 / 3)).estimate()
        check.within("Accuracy on flat patches", accuracy, 0, 1 / 3 + margin, f"claimed at most 1/3 + {margin}")


@claim("card.flat-patches-say-nothing", "property")
def test_a_perfectly_flat_patch_is_the_same_at_every_factor(check):
    examples = st.tuples(st.integers(0, 255), st.sampled_from(FACTORS), st.sampled_from(list(KERNELS)))

    @for_every(check, "a constant patch survives resampling unchanged, which covers a deviation of 0 only", examples)
    def _(example):
        level, factor, kernel = example
        assert (resample(np.full((SIDE, SIDE), level, np.uint8), factor, kernel) == level).all()


@claim("card.five-kernels", "guard")
def test_accuracy_on_the_five_kernels_and_on_others(check, card):
    def pillow(image, factor, kernel, rng):
        whole = trim(image)
        small = cv2.resize(whole, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        return crops(np.asarray(Image.fromarray(small).resize(whole.shape[::-1], OTHER_KERNELS[kernel])), 4, rng)

    coco, models = card.coco(check), card.models(check, Task.FACTOR, Reading.WHOLE)
    inside, outside = coco.sample(Task.FACTOR, Reading.WHOLE), coco.cut(Task.FACTOR, pillow, kernels=OTHER_KERNELS)
    assert set(inside.kernel) == set(KERNELS) and set(outside.kernel) == set(OTHER_KERNELS)
    rows = [
        [kernel, sample.accuracy(models, sample.kernel == kernel).estimate().show()]
        for sample, kernels in ((inside, KERNELS), (outside, OTHER_KERNELS))
        for kernel in kernels
    ]
    check.table(f"By kernel, on {Reading.WHOLE.meaning}", ["kernel", ACCURACY_COLUMNS[0]], rows)


@claim("card.neural-upscalers-fail", "independent")
def test_learned_upscalers(check, card):
    upscalers = card.learned(check)
    for reading in check.readings(READINGS):
        models, rows = card.models(check, Task.FACTOR, reading), []
        step = 4 if reading is Reading.CROP else 1  # A crop resampled alone starts on the grid.
        for name, (originals, restored) in upscalers.items():
            classical = originals.sample(Task.FACTOR, reading).by_class(models)[4]
            sample = restored.cut(
                Task.FACTOR, lambda image, _, __, rng, s=step: crops(image, 4, rng, step=s), factors=[4]
            )
            check.positive(
                f"4× found after the five kernels, minus after {name}", (classical - sample.accuracy(models)).estimate()
            )
            rows.append([name, *answer_shares(sample, models)])
        check.table(f"Answers for a learned 4×, on {reading.meaning}", ["upscaler", *ACCURACY_COLUMNS[1:]], rows)
