"""Each of the card's warnings, as an experiment. Its control is the most similar harmless treatment."""

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.model_card.findings import EARLIER, above_zero_and_beyond, at_chance, beyond
from tests.support.model_card.photos import needs_extra
from tests.support.model_card.studies import MOST_TEXTURED, ONE_PATCH, SAYS, VOTE, VOTERS, Treatment
from tests.support.model_card.trials import ACCURACY_COLUMNS, orders, trials
from upscale_audit.claims.proofs import for_every
from upscale_audit.imaging.images.patches import FLAT_STD, SIDE
from upscale_audit.imaging.training.patches import FACTORS, KERNELS, resample

claim = pytest.mark.claim
HEAVY, MODERATE, LIGHTEST = Treatment.JPEG_50, Treatment.JPEG_75, Treatment.JPEG_100


@claim("card.compression-hurts", "independent")
def test_heavy_jpeg_after_upscaling(check, card):
    for trial in trials(check, card):
        clean, heavy, lightest = (trial.factor(one).accuracy() for one in (Treatment.NONE, HEAVY, LIGHTEST))
        above_zero_and_beyond(
            check, "the lightest JPEG", f"Points lost to {HEAVY.value}", clean - heavy, clean - lightest
        )
        rows = [[one.value, *trial.factor(one).row()] for one in (Treatment.NONE, LIGHTEST, MODERATE, HEAVY)]
        trial.table("By JPEG quality", ["patches", *ACCURACY_COLUMNS], rows)


def lost_by_class(trial, treatment):
    before, after = trial.factor().by_class(), trial.factor(treatment).by_class()
    return {factor: before[factor] - after[factor] for factor in FACTORS}


@claim("card.compression-hurts-2x-first", "independent")
def test_which_class_jpeg_hurts_most(check, card):
    control = "the lightest JPEG"
    for trial in trials(check, card):
        lost, lost_to_control = lost_by_class(trial, MODERATE), lost_by_class(trial, LIGHTEST)
        above_zero_and_beyond(check, control, f"Points that 2× loses to {MODERATE.value}", lost[2], lost_to_control[2])
        for other in (3, 4):
            label = f"Points that 2× loses more than {other}×"
            above_zero_and_beyond(
                check, control, label, lost[2] - lost[other], lost_to_control[2] - lost_to_control[other]
            )


@claim("card.never-resize", "independent")
def test_resizing_a_frame_in_place_of_cropping_it(check, card):
    for trial in trials(check, card, whole_frames=True):
        at_chance(check, "Accuracy on a resized frame", trial.factor(Treatment.RESIZED).balanced_accuracy())
        with check.control("crops of the same frames"):
            at_chance(check, "Accuracy on a crop", trial.factor(Treatment.FRAMES).balanced_accuracy())


def vote_gains(check, label, frames):
    vote, single = frames.accuracy(VOTE), frames.accuracy(ONE_PATCH)
    check.positive(label, ((vote - single) * 100).estimate(), aside=f"{vote.value:.1%} against {single.value:.1%}")


@claim("card.voting-helps", "independent")
def test_a_vote_over_tiles_of_a_frame(check, card):
    label = f"Points that a vote of {VOTERS} tiles gains over one"
    for trial in trials(check, card, whole_frames=True):
        frames = trial.factor(Treatment.VOTING_TILES, card.fresh_tiles)
        vote, single, textured = (frames.accuracy(way) for way in (VOTE, ONE_PATCH, MOST_TEXTURED))
        vote_gains(check, label, frames)
        beyond(check, "the most textured of those tiles", label, vote - single, textured - single)
        with check.beside():
            if not card.theirs:
                vote_gains(check, f"{label}, {EARLIER}", trial.factor(Treatment.VOTING_TILES, card.coco_tiles))
            vote_gains(check, f"Points that a vote of {VOTERS} random crops gains", trial.factor(Treatment.VOTING))


@claim("card.always-answers-a-factor", "guard")
def test_native_patches_get_a_factor(check, card):
    for trial in orders(check, card, whole_frames=True):
        shares = [trial.factor(Treatment.NATIVE).accuracy(says).value for says in SAYS.values()]
        assert sum(shares) == pytest.approx(1, abs=1e-3)
        trial.table("Answers for native patches", ACCURACY_COLUMNS[1:], [[f"{share:.3f}" for share in shares]])


def mostly_wrong(check, scores):
    label = f"Accuracy after {scores.treatment.value}"
    check.within(label, scores.accuracy().estimate(), 0, 1 / 2, "claimed more often wrong")


@claim("card.neural-upscalers-fail", "independent")
def test_learned_upscalers(check, card):
    if not card.learned:
        check.waits_for("photographs")
        pytest.skip(
            "Needs photographs restored by a learned upscaler: run `upscale-audit download kodak digital-art`, "
            "then `upscale-audit reconstruct DATA/kodak DATA/kodak-4x/digital-art --model digital-art --reduce 4`."
        )
    card = card.scoring(*card.learned.values())
    scorable = {name: photos for name, photos in card.learned.items() if card.can_score(photos)}
    for trial in orders(check, card, whole_frames=True):
        for name, photos in scorable.items():
            learned, bicubic = trial.factor(Treatment.LEARNED, photos), trial.factor(Treatment.BICUBIC, photos)
            with check.about(f"{name}, for {card.theirs.name}" if card.theirs else name):
                mostly_wrong(check, learned)
                beyond(check, "plain bicubic", "Points of error", learned.error_rate(), bicubic.error_rate())
                with check.beside():
                    mostly_wrong(check, trial.factor(Treatment.HAMMING, photos))


@claim("card.flat-patches-say-nothing", "independent")
def test_flat_patches(check, card):
    assert int(check.printed("flat")) == FLAT_STD, "our patches use another bound"
    for trial in trials(check, card):
        at_chance(check, "Accuracy on flat patches", trial.factor(Treatment.FLAT).balanced_accuracy())
        with check.control("textured patches"):
            at_chance(check, "Accuracy on textured patches", trial.factor().balanced_accuracy())
    check.note("The patches were not compressed after upscaling.")


@claim("card.flat-patches-say-nothing", "property")
def test_a_perfectly_flat_patch_is_the_same_at_every_factor(check):
    needs_extra("images")
    examples = st.tuples(st.integers(0, 255), st.sampled_from(FACTORS), st.sampled_from(list(KERNELS)))

    @for_every(check, "a constant patch survives resampling unchanged, which covers a deviation of 0 only", examples)
    def _(example):
        level, factor, kernel = example
        assert (resample(np.full((SIDE, SIDE), level, np.uint8), factor, kernel) == level).all()
