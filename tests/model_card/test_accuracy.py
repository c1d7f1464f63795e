"""The card's headline accuracies, its usage example and its second sensor."""

import numpy as np
import onnxruntime
import pytest

from tests.support.model_card.experiments import ACCURACY_COLUMNS, WEBCAM_QUALITY
from tests.support.model_card.findings import as_accurate, points_lost
from tests.support.model_card.model import SHIPPED, load_model
from tests.support.model_card.trials import trials
from upscale_audit.training.patches import FACTORS, Reading, Task

claim = pytest.mark.claim
SHIPPED_FLOOR = 0.95
RIVAL = "the best single statistic"
CONSTANT_RATE = "One seed at the card's constant learning rate"


def as_in_both_tables(check, sample, models):
    as_accurate(check, "Accuracy", sample.accuracy(models))
    as_accurate(check, "Accuracy, against the second table", sample.accuracy(models), "second_table")
    for factor, accuracy in sample.by_class(models).items():
        as_accurate(check, f"Accuracy on {factor}×", accuracy, f"x{factor}")


@claim("card.factor-accuracy", "independent")
def test_factor_accuracy(check, card):
    for trial in trials(check, card):
        sample = trial.sample()
        as_in_both_tables(check, sample, trial.networks())
        with check.control(RIVAL):
            as_in_both_tables(check, sample, [trial.best_statistic()])
        with check.beside():
            for network in trial.at_the_cards_rate():
                as_accurate(check, CONSTANT_RATE, sample.accuracy([network]))


@claim("card.factor-accuracy", "guard")
@pytest.mark.parametrize("source", ["bundled", "coco"])
def test_the_shipped_model_keeps_its_floor(check, card, source):
    photos = card.coco(check) if source == "coco" else card.bundled(check, "photographs")
    accuracy = photos.sample(Task.FACTOR, Reading.WHOLE).accuracy([load_model(SHIPPED)]).value
    check.finding(accuracy >= SHIPPED_FLOOR, f"Our shipped model scores {accuracy:.3f} on {photos.name}.")


@claim("card.binary-accuracy", "independent")
def test_binary_accuracy(check, card):
    for trial in trials(check, card):
        sample, rival = trial.sample(Task.BINARY), trial.best_statistic(Task.BINARY)
        as_accurate(check, "Accuracy", sample.accuracy(trial.networks(Task.BINARY)))
        with check.control(RIVAL):
            as_accurate(check, f"Accuracy of {rival.name}", sample.accuracy([rival]))
        with check.beside():
            for network in trial.at_the_cards_rate(Task.BINARY):
                as_accurate(check, CONSTANT_RATE, sample.accuracy([network]))


@claim("card.usage-example", "independent")
def test_the_model_works_on_a_crop_of_an_upscaled_frame(check, card):
    for trial in trials(check, card):
        frames, rival = trial.frames(), trial.best_statistic()
        as_accurate(check, "Accuracy in use", frames.accuracy(trial.networks()), of="card.factor-accuracy")
        with check.control(RIVAL):
            as_accurate(check, f"Accuracy of {rival.name}", frames.accuracy([rival]), of="card.factor-accuracy")
        with check.beside():
            for network in trial.at_the_cards_rate():
                as_accurate(check, CONSTANT_RATE, frames.accuracy([network]), of="card.factor-accuracy")
    check.note("A network that sees only crops resampled alone can learn where the grid starts, and then fail in use.")


@claim("card.usage-example", "guard")
def test_the_cards_calling_convention_works_on_our_file(check, card):
    session = onnxruntime.InferenceSession(SHIPPED, providers=["CPUExecutionProvider"])
    sample = card.bundled(check, "photographs").sample(Task.FACTOR, Reading.WHOLE, count=1)
    named = []
    for crop in sample.patches.astype(np.float32):
        scaled = (crop - crop.mean()) / (crop.std() + 1e-8)
        named.append(FACTORS[session.run(None, {"input": scaled.reshape(1, 1, 64, 64)})[0].argmax()])
    assert np.mean(named == sample.factor) >= SHIPPED_FLOOR


@claim("card.second-sensor-transfer", "independent")
def test_film_scans_as_a_stand_in_for_the_webcam(check, card):
    label, phone = "Points lost on Kodak film scans", card.bundled(check, "phone")
    for trial in trials(check, card):
        networks, rival = trial.networks(), [trial.best_statistic()]
        coco, film = trial.sample(), trial.sample(photos=card.kodak(check), webcam=True)
        check.measured("points", points_lost(coco.accuracy(networks), film.accuracy(networks)), label=label)
        with check.control(RIVAL):
            check.measured("points", points_lost(coco.accuracy(rival), film.accuracy(rival)), label=label)
        rows = [["film scans", *film.row(networks)], ["phone", *trial.sample(photos=phone, webcam=True).row(networks)]]
        trial.table("Through Motion JPEG", ["source", *ACCURACY_COLUMNS], rows)
    check.note(f"Motion JPEG is quality {WEBCAM_QUALITY}, before the upscaling, as a webcam's would be.")
    check.note("The five phone pictures are few, and two seem to have been zoomed in the camera.")
