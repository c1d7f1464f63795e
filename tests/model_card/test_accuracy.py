"""The card's headline accuracies, its usage example, its stated use and its second sensor."""

import math

import numpy as np
import pytest

from tests.support.model_card.findings import EARLIER, points_lost, waits_for_the_authors_model
from tests.support.model_card.model import SHIPPED, load_model, validation_accuracies
from tests.support.model_card.photos import bundled_patches
from tests.support.model_card.studies import (
    AT_CONSTANT_RATE,
    BEST_STATISTIC,
    NETWORK,
    SHIPPED_SEED,
    TEN,
    WEBCAM_QUALITY,
    Treatment,
)
from tests.support.model_card.trials import ACCURACY_COLUMNS, Trial, trials
from upscale_audit.cards import check_accuracy
from upscale_audit.imaging.training.patches import Reading, Task

claim = pytest.mark.claim
SHIPPED_FLOOR = 0.95
RIVAL = "the best single statistic"
HEADLINE = "card.factor-accuracy"
STREAMS = {  # on tiles, and on random crops
    "H.264 at its default quality": (Treatment.H264_23_TILES, Treatment.H264_23),
    "H.264 at a high quality": (Treatment.H264_18_TILES, Treatment.H264_18),
}


def as_in_both_tables(check, scores, classifier):
    check_accuracy(check, scores.accuracy(classifier), label="Accuracy")
    check_accuracy(check, scores.accuracy(classifier), "second_table", label="Accuracy, against the second table")
    for factor, accuracy in scores.by_class(classifier).items():
        check_accuracy(check, accuracy, f"x{factor}", label=f"Accuracy on {factor}×")


def show_every_seed(check, scores):
    rows = []
    with check.beside():
        check_accuracy(check, scores.accuracy(), label="Three seeds with a decaying rate")
        for seed, on_validation in validation_accuracies().items():
            accuracy = scores.accuracy(AT_CONSTANT_RATE[seed])
            check_accuracy(check, accuracy, label=f"Seed {seed} at the card's constant rate")
            rows.append([seed, f"{on_validation:.3f}", *scores.row(AT_CONSTANT_RATE[seed])])
    check.table("At the card's constant learning rate", ["seed", "on validation", *ACCURACY_COLUMNS], rows)
    check.note("For crops resampled alone, the constant-rate seed with the best validation score decides.")


@claim("card.factor-accuracy", "independent")
def test_factor_accuracy(check, card):
    for trial in trials(check, card):
        scores = trial.factor()
        as_in_both_tables(check, scores, trial.at_the_cards_rate or NETWORK)
        with check.control(RIVAL):
            check_accuracy(check, scores.accuracy(BEST_STATISTIC), label="Accuracy")
        if trial.declared and trial.at_the_cards_rate:
            show_every_seed(check, scores)


@claim("card.factor-accuracy", "guard")
def test_the_shipped_model_keeps_its_floor(check, card):
    patches, labels = bundled_patches()
    bundled = np.mean(load_model(SHIPPED).classify(patches) == labels)
    coco = Trial(check, card.ours, Reading.WHOLE).factor().accuracy(SHIPPED_SEED).value
    for accuracy, photos in ((bundled, "the bundled photographs"), (coco, "held-out COCO")):
        check.finding(accuracy >= SHIPPED_FLOOR, f"Our shipped model scores {accuracy:.3f} on {photos}.")


@claim("card.binary-accuracy", "independent")
def test_binary_accuracy(check, card):
    for trial in trials(check, card.ours):
        scores = trial.binary()
        check_accuracy(check, scores.accuracy(), label="Accuracy")
        with check.control("the best of the card's ten statistics"):
            check_accuracy(check, scores.accuracy(scores.best_of(TEN)), label="Accuracy")
        if trial.declared:
            one_seed, statistic = scores.accuracy(AT_CONSTANT_RATE[0]), scores.accuracy(BEST_STATISTIC)
            with check.beside():
                check_accuracy(check, one_seed, label="One seed at the card's constant rate")
                check_accuracy(check, statistic, label=f"The patch's {trial.best_statistic(Task.BINARY)}")
    check.note("Whether the task needs a network is another claim, card.no-single-statistic.")


def works_in_use(check, trial, scores):
    check_accuracy(check, scores.accuracy(), of=HEADLINE, label="Accuracy in use")
    with check.control(RIVAL):
        rival = scores.accuracy(BEST_STATISTIC)
        check_accuracy(check, rival, of=HEADLINE, label=f"Accuracy of {trial.best_statistic()}")
    if trial.declared and (best_seed := trial.at_the_cards_rate):
        with check.beside():
            best = scores.accuracy(best_seed)
            check_accuracy(check, best, of=HEADLINE, label="The best seed at the card's constant rate")


@claim("card.usage-example", "independent")
def test_the_model_works_on_a_crop_of_an_upscaled_frame(check, card):
    for trial in trials(check, card, whole_frames=True):
        works_in_use(check, trial, trial.factor(Treatment.FRAMES))
        with check.beside():
            tiles = trial.factor(Treatment.TILES, card.coco_tiles).accuracy()
            check_accuracy(check, tiles, of=HEADLINE, label="On the tiles of the same frames")
    check.note("A network that sees only crops resampled alone can learn where the grid starts, and fail elsewhere.")
    waits_for_the_authors_model(check, card)


@claim("card.usage-on-tiles", "independent")
def test_the_model_works_on_the_tiles_of_an_upscaled_frame(check, card):
    for trial in trials(check, card, whole_frames=True):
        tiles = trial.factor(Treatment.TILES, card.fresh_tiles)
        works_in_use(check, trial, tiles)
        trial.table("On tiles", ACCURACY_COLUMNS, [tiles.row()])
        if not card.theirs:
            with check.beside():
                earlier = trial.factor(Treatment.TILES, card.coco_tiles).accuracy()
                check_accuracy(check, earlier, of=HEADLINE, label=f"Accuracy in use, {EARLIER}")


@claim("card.usage-example", "guard")
def test_the_cards_calling_convention_works_on_our_file():
    import onnxruntime  # Late, since one theorem collects this module too.

    session = onnxruntime.InferenceSession(SHIPPED, providers=["CPUExecutionProvider"])
    patches, labels = bundled_patches()
    answers = []
    for crop in patches[::4].astype(np.float32):
        scaled = (crop - crop.mean()) / (crop.std() + 1e-8)
        answers.append(session.run(None, {"input": scaled.reshape(1, 1, 64, 64)})[0].argmax())
    assert np.mean(answers == labels[::4]) >= SHIPPED_FLOOR


@claim("card.reads-a-stream", "independent")
def test_tiles_of_an_upscaled_frame_behind_a_video_codec(check, card):
    webcam = check.printed("accuracy", of="card.second-sensor-table")
    margin = check.margin("x2", of="card.factor-accuracy")
    transfers = float(webcam) - margin, math.inf, f"claimed at most {margin} below the webcam's {webcam}"
    label = "Accuracy on a stream's tiles"
    for trial in trials(check, card, whole_frames=True):
        for on_tiles, on_crops in check.readings(STREAMS):
            stream = trial.factor(on_tiles, card.fresh_tiles_video)
            check.within(label, stream.accuracy().estimate(), *transfers)
            with check.control(RIVAL):
                check.within(label, stream.accuracy(BEST_STATISTIC).estimate(), *transfers)
            with check.beside():
                if not card.theirs:
                    earlier = trial.factor(on_tiles, card.coco_tiles_video).accuracy()
                    check.within(f"{label}, {EARLIER}", earlier.estimate(), *transfers)
                crops = trial.factor(on_crops, card.coco_video).accuracy()
                check.within("Accuracy on a stream's random crops", crops.estimate(), *transfers)
        rows = [[codec.value, *trial.factor(codec, card.fresh_tiles_video).row()] for codec, _ in STREAMS.values()]
        trial.table("Behind a video codec", ["stream", *ACCURACY_COLUMNS], rows)
    check.note("720p in a 4K container is the 3× class.")


@claim("card.second-sensor-transfer", "independent")
def test_film_scans_as_a_stand_in_for_the_webcam(check, card):
    label = "Points lost on Kodak film scans"
    for trial in trials(check, card.scoring(card.kodak)):
        coco, film = trial.factor(), trial.factor(Treatment.WEBCAM, card.kodak)
        check.measured("points", points_lost(coco.accuracy(), film.accuracy()), label=label)
        with check.control(RIVAL):
            lost = points_lost(coco.accuracy(BEST_STATISTIC), film.accuracy(BEST_STATISTIC))
            check.measured("points", lost, label=label)
        rows = [["film scans", *film.row()], ["phone", *trial.factor(Treatment.WEBCAM, card.phone).row()]]
        trial.table("Through Motion JPEG", ["source", *ACCURACY_COLUMNS], rows)
    check.note(f"Motion JPEG is quality {WEBCAM_QUALITY}, before the upscaling, as a webcam's would be.")
    check.note("There are only five phone photographs, and two seem to have been zoomed in the camera.")
