"""Each of the card's warnings, as an experiment. Its control is the nearest thing that should be harmless."""

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.model_card.experiments import ACCURACY_COLUMNS, LEARNED_FACTOR
from tests.support.model_card.findings import higher
from tests.support.model_card.trials import trials
from upscale_audit.claims.proofs import for_every
from upscale_audit.images.patches import FLAT_STD, SIDE
from upscale_audit.training.patches import FACTORS, KERNELS, resample

claim = pytest.mark.claim
HEAVY, MODERATE, LIGHTEST = 50, 75, 100  # JPEG qualities
VOTERS = 9


def hurts(check, before, after, networks):
    higher(check, f"Points lost to {after.treatment}", before.accuracy(networks), after.accuracy(networks))


@claim("card.compression-hurts", "independent")
def test_heavy_jpeg_after_upscaling(check, card):
    for trial in trials(check, card):
        clean, networks = trial.sample(), trial.networks()
        hurts(check, clean, trial.sample(jpeg_after=HEAVY), networks)
        with check.control("the lightest JPEG"):
            hurts(check, clean, trial.sample(jpeg_after=LIGHTEST), networks)
        rows = [[quality, *trial.sample(jpeg_after=quality).row(networks)] for quality in (LIGHTEST, MODERATE, HEAVY)]
        trial.table("By JPEG quality", ["quality", *ACCURACY_COLUMNS], [["none", *clean.row(networks)], *rows])


def hurts_2x_most(check, before, after, networks):
    lost = {factor: before.by_class(networks)[factor] - after.by_class(networks)[factor] for factor in FACTORS}
    check.positive(f"Points that 2× loses to {after.treatment}", (lost[2] * 100).estimate())
    for factor in (3, 4):
        higher(check, f"Points that 2× loses beyond {factor}×", lost[2], lost[factor])


@claim("card.compression-hurts-2x-first", "independent")
def test_which_class_jpeg_hurts_most(check, card):
    for trial in trials(check, card):
        clean, networks = trial.sample(), trial.networks()
        hurts_2x_most(check, clean, trial.sample(jpeg_after=MODERATE), networks)
        with check.control("the lightest JPEG"):
            hurts_2x_most(check, clean, trial.sample(jpeg_after=LIGHTEST), networks)


@claim("card.never-resize", "independent")
def test_resizing_a_frame_in_place_of_cropping_it(check, card):
    coco = card.coco(check)
    for trial in trials(check, card):
        cropped, networks = trial.frames(), trial.networks()
        hurts(check, cropped, coco.resized().only(trial.kernels), networks)
        with check.control("a crop from elsewhere in the frame"):
            hurts(check, cropped, coco.cropped_elsewhere().only(trial.kernels), networks)


@claim("card.voting-helps", "independent")
def test_a_vote_over_patches_of_a_frame(check, card):
    for trial in trials(check, card):
        frames, networks = trial.frames(count=VOTERS), trial.networks()
        single = frames.one_patch(networks)
        higher(check, f"Points that a vote of {VOTERS} gains over one patch", frames.vote(networks), single)
        with check.control("the most textured of those patches, with no vote"):
            higher(check, "Points that it gains over one patch", frames.most_textured(networks), single)


@claim("card.always-answers-a-factor", "guard")
def test_native_patches_get_a_factor(check, card):
    native = card.coco(check).native()
    for trial in trials(check, card):
        assert np.isin(native.answers(trial.networks()), range(len(FACTORS))).all()
        trial.table("Answers for native patches", ACCURACY_COLUMNS[1:], [native.answer_shares(trial.networks())])


def defeats(check, classical, restored, networks):
    accuracy = restored.accuracy(networks)
    higher(check, f"Points lost to {restored.treatment}", classical.by_class(networks)[LEARNED_FACTOR], accuracy)
    check.within(f"Accuracy after {restored.treatment}", accuracy.estimate(), 0, 1 / 2, "claimed more often wrong")


@claim("card.neural-upscalers-fail", "independent")
def test_learned_upscalers(check, card):
    upscalers, kodak = card.learned(check).values(), card.kodak(check)
    for trial in trials(check, card):
        networks, classical = trial.networks(), trial.sample(photos=kodak)
        for originals, restored in upscalers:
            defeats(check, trial.sample(photos=originals), restored.restored(trial.reading), networks)
        with check.control("plain bicubic"):
            defeats(check, classical, kodak.restored(trial.reading, kernel="bicubic"), networks)
        with check.beside():
            defeats(check, classical, kodak.restored(trial.reading, kernel="hamming"), networks)


@claim("card.flat-patches-say-nothing", "independent")
def test_flat_patches(check, card):
    assert int(check.printed("flat")) == FLAT_STD, "our patches use another bound"
    margin = check.margin("x2", of="card.factor-accuracy")
    chance = 0, 1 / 3 + margin, f"claimed no better than guessing (at most 1/3 + {margin})"
    for trial in trials(check, card):
        flat, textured, networks = trial.sample(flat=True), trial.sample(), trial.networks()
        check.within("Accuracy on flat patches", flat.balanced_accuracy(networks).estimate(), *chance)
        with check.control("textured patches"):
            check.within("Accuracy on textured patches", textured.balanced_accuracy(networks).estimate(), *chance)


@claim("card.flat-patches-say-nothing", "property")
def test_a_perfectly_flat_patch_is_the_same_at_every_factor(check):
    examples = st.tuples(st.integers(0, 255), st.sampled_from(FACTORS), st.sampled_from(list(KERNELS)))

    @for_every(check, "a constant patch survives resampling unchanged, which covers a deviation of 0 only", examples)
    def _(example):
        level, factor, kernel = example
        assert (resample(np.full((SIDE, SIDE), level, np.uint8), factor, kernel) == level).all()
