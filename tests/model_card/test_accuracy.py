"""The card's headline accuracies, its usage example and its second sensor."""

import dataclasses
import math

import numpy as np
import onnxruntime
import pytest

from upscale_audit.card.model import SHIPPED, load_model
from upscale_audit.card.patches import FACTORS, Reading, Task
from upscale_audit.claims.sampling import Share
from upscale_audit.evidence.experiments import ACCURACY_COLUMNS, READINGS, WEBCAM_QUALITY

claim = pytest.mark.claim
SHIPPED_FLOOR = 0.95


def note_seeds(check, sample, models, reading):
    each = ", ".join(f"{sample.accuracy([model]).value:.3f}" for model in models)
    check.note(f"By model, on {len(sample.patches):,} {reading.meaning}: {each}.")


@claim("card.factor-accuracy", "independent")
def test_factor_accuracy(check, card):
    for reading in check.readings(READINGS):
        sample, models = card.coco(check).sample(Task.FACTOR, reading), card.models(check, Task.FACTOR, reading)
        for name in ("accuracy", "second_table"):
            check.measured(name, sample.accuracy(models).estimate())
        for factor, share in sample.by_class(models).items():
            check.measured(f"x{factor}", share.estimate(), label=f"{factor}× class")
        note_seeds(check, sample, models, reading)


@claim("card.factor-accuracy", "guard")
@pytest.mark.parametrize("source", ["bundled", "coco"])
def test_the_shipped_model_keeps_its_floor(check, card, source):
    photos = card.coco(check) if source == "coco" else card.bundled(check, "photographs")
    accuracy = photos.sample(Task.FACTOR, Reading.WHOLE).accuracy([load_model(SHIPPED)]).value
    check.finding(accuracy >= SHIPPED_FLOOR, f"Our shipped model scores {accuracy:.3f} on {photos.name}.")


@claim("card.binary-accuracy", "independent")
def test_binary_accuracy(check, card):
    for reading in check.readings(READINGS):
        sample, models = card.coco(check).sample(Task.BINARY, reading), card.models(check, Task.BINARY, reading)
        check.measured("accuracy", sample.accuracy(models).estimate())
        note_seeds(check, sample, models, reading)


@claim("card.usage-example", "independent")
def test_the_model_works_on_a_crop_taken_anywhere(check, card):
    sample = card.coco(check).sample(Task.FACTOR, Reading.WHOLE)
    printed, margin = (get("accuracy", of="card.factor-accuracy") for get in (check.printed, check.margin))
    trainings = {f"trained on {reading.meaning}": reading for reading in (Reading.WHOLE, Reading.CROP)}
    for reading in check.readings({"the supplied model": Reading.WHOLE} if card.authors_model else trainings):
        accuracy = sample.accuracy(card.models(check, Task.FACTOR, reading)).estimate()
        check.within(
            "Accuracy in use",
            accuracy,
            float(printed) - margin,
            math.inf,
            f"printed {printed}, so at least {float(printed) - margin:g}",
        )
    check.note("A model that sees only crops resampled alone can learn where the grid starts, and then fails in use.")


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
def test_another_sensor_costs_about_ten_points(check, card):
    coco, kodak = card.coco(check), card.kodak(check)
    sensors = {"Kodak film scans": kodak, "Xiaomi Mi A3 phone, 5 pictures": card.bundled(check, "phone")}
    for reading in check.readings(READINGS):
        models = card.models(check, Task.FACTOR, reading)
        home = coco.sample(Task.FACTOR, reading).accuracy(models)
        away = kodak.sample(Task.FACTOR, reading, webcam=True).accuracy(models)
        check.measured("points", unpaired_loss(home, away), label="Points lost on Kodak through Motion JPEG")
        rows = [
            [name + ", through Motion JPEG" * webcam, *photos.sample(Task.FACTOR, reading, webcam=webcam).row(models)]
            for name, photos in sensors.items()
            for webcam in (False, True)
        ]
        check.table(f"By source, on {reading.meaning}", ["source", *ACCURACY_COLUMNS], rows)
    check.note(
        f"We have no BRIO. Motion JPEG is quality {WEBCAM_QUALITY}, before the upscaling, as a webcam's would be."
    )
    check.note("Five phone pictures are too few for a verdict, and two seem to have been zoomed in the camera.")


def unpaired_loss(home, away):
    """The two sets share no image, so each gets rows of its own, and the smaller one counts."""
    ((_, *first),), ((_, *second),) = home.terms, away.terms
    here = Share.of(*(np.pad(column, (0, len(second[0]))) for column in first))
    there = Share.of(*(np.pad(column, (len(first[0]), 0)) for column in second))
    return dataclasses.replace(((here - there) * 100).estimate(), units=min(len(first[0]), len(second[0])))
