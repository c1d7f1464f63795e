"""Exact facts about the network: its size, its export, its answers and its split."""

import json
from itertools import combinations

import numpy as np
import pytest
import z3

from upscale_audit.card.model import SHIPPED, WEIGHTS, count_parameters, load_model
from upscale_audit.card.patches import FACTORS, KERNELS, Reading, Task, draw, normalise
from upscale_audit.card.split import read_split
from upscale_audit.claims.proofs import prove
from upscale_audit.evidence.experiments import READINGS
from upscale_audit.evidence.photos import REBUILD
from upscale_audit.extras import missing_extra
from upscale_audit.files import sha256

claim = pytest.mark.claim


@claim("card.parameter-count", "independent", expect="holds")
def test_our_rebuild_has_that_many_parameters(check):
    with np.load(SHIPPED.with_suffix(".npz")) as arrays:
        trainable = sum(value.size for name, value in arrays.items() if name.endswith(("weight", "bias")))
    assert trainable == sum(count_parameters(SHIPPED))
    check.matches("parameters", trainable)
    check.note(f"{REBUILD} It has 3×3 convolutions with bias, BatchNorm and a 3-way head.")
    check.note("That leaves no parameter for the card's binary head, so ours is a second model.")


@claim("card.parameter-count", "original")
def test_the_authors_file_has_that_many_parameters(check, card):
    stored, folded = count_parameters(card.authors(check).path)
    printed = int(check.printed("parameters"))
    text = f"printed {printed:,}; found {stored:,}, or {stored + folded:,} with any BatchNorm that was folded away"
    # Exporters only ever drop numbers, so too few refutes nothing.
    check.finding(True if printed in (stored, stored + folded) else None if stored < printed else False, text)


def check_size(check, path, units):
    size, printed, margin = path.stat().st_size, check.printed("kilobytes"), check.margin("kilobytes")
    holds = any(abs(size / unit - float(printed)) <= margin for unit in units)
    check.finding(holds, f"printed {printed} ± {margin:g} KB, found {size:,} bytes")


@claim("card.file-size", "independent", expect="holds")
def test_our_file_has_that_size(check):
    check_size(check, SHIPPED, [1000])
    check.note(REBUILD)


@claim("card.file-size", "original")
def test_the_authors_file_has_that_size(check, card):
    check_size(check, card.authors(check).path, [1000, 1024])


@claim("card.onnx-parity", "independent", expect="holds")
def test_onnx_agrees_with_pytorch(check, card):
    if advice := missing_extra("torch"):
        pytest.skip(f"Parity {advice}.")
    import torch

    from upscale_audit.card.network import load

    count, ceiling = int(check.printed("inputs")), check.margin("difference")
    sample = card.bundled(check, "photographs").sample(Task.FACTOR, Reading.WHOLE)
    inputs = normalise(sample.patches[:count])
    assert len(inputs) == count
    with torch.no_grad():
        expected = load(SHIPPED.with_suffix(".npz"))(torch.from_numpy(inputs)).numpy()
    for batch in (1, 7, count):  # An export can freeze the batch axis.
        found = load_model(SHIPPED).session.run(None, {"input": inputs[:batch]})[0]
        gap = abs(found - expected[:batch]).max() / abs(expected[:batch]).max()
        agree = (found.argmax(axis=1) == expected[:batch].argmax(axis=1)).sum()
        text = f"Batch of {batch}: {agree} classes agree; printed {check.printed('difference')}, found {gap:.1e}"
        check.finding(gap <= ceiling and agree == batch, text)
    check.note(f"{REBUILD} Relative means the largest gap over the largest logit; up to {ceiling:g} passes.")


@claim("card.onnx-parity", "guard")
def test_every_weight_file_is_the_one_that_training_recorded():
    files = sorted(WEIGHTS.glob("*.onnx"))
    recorded = [json.loads(file.with_suffix(".json").read_text())["onnx_sha256"] for file in files]
    assert files and [sha256(file) for file in files] == recorded


@claim("card.always-answers-a-factor", "proof", expect="holds")
def test_three_logits_leave_no_way_to_say_native(check):
    (output,) = load_model(SHIPPED).session.get_outputs()
    logits = z3.RealVector("logit", output.shape[1])
    wins = [z3.And([logit >= other for other in logits]) for logit in logits[: len(FACTORS)]]
    statement = f"whatever the head's {len(logits)} logits are, the largest names one of the factors {FACTORS}"
    prove(check, statement, given=[], then=z3.Or(wins))


@claim("card.five-kernels", "independent", expect="holds")
def test_the_five_kernels_give_five_pictures(check, card):
    image = card.bundled(check, "photographs").photos[0].pixels
    for reading in check.readings(READINGS):
        pictures = {
            kernel: np.concatenate([draw(image, f, kernel, reading, 4, np.random.default_rng(0)) for f in FACTORS])
            for kernel in KERNELS
        }
        twins = [(a, b) for a, b in combinations(KERNELS, 2) if np.array_equal(pictures[a], pictures[b])]
        label = "Different kernels" + "".join(f" ({a} and {b} give the same pixels)" for a, b in twins)
        check.matches("kernels", len(KERNELS) - len(twins), label=label)
    check.note(
        "At whole factors OpenCV's area enlargement is nearest. A lone 3× crop goes from 21 to 64, which is not."
    )
    check.note("The card's header names only bicubic and bilinear.")


@claim("card.split-by-image", "independent", expect="holds")
def test_our_rebuild_follows_the_recipe_and_splits_by_image(check):
    trained, test = read_split(WEIGHTS, "training", "validation"), read_split(WEIGHTS, "test")
    seen = {mark for marks in trained for mark in marks.items() if mark[1] is not None}
    shared = sum(bool(seen & set(marks.items())) for marks in test)
    check.finding(
        bool(test) and shared == 0, f"{shared} of our {len(test)} test photographs are among the other {len(trained)}."
    )
    recipes = [json.loads(file.with_suffix(".json").read_text())["recipe"] for file in WEIGHTS.glob("*.onnx")]
    for name in ("learning_rate", "epochs", "batch"):
        for value in {recipe[name] for recipe in recipes}:
            check.matches(name, value)
    check.note(f"{REBUILD} We have far fewer photographs, and test on the quarter of val2017 whose ids 4 divides.")
    check.note("This shows that the recipe can be followed. Nobody outside can check the authors' own split.")
