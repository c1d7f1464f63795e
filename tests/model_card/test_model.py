"""Exact facts about the network: its size, its export, its answers and its split."""

import json
from itertools import combinations

import numpy as np
import pytest
import z3

from tests.support.model_card.model import SHIPPED, WEIGHTS, half_precision, load_model
from tests.support.model_card.photos import REBUILD, bundled_crops, bundled_photos, needs_extra
from tests.support.model_card.trials import ORDERS
from upscale_audit.base.extras import missing_extra
from upscale_audit.base.files import sha256
from upscale_audit.cards import check_parity, check_size, count_parameters
from upscale_audit.claims.proofs import prove
from upscale_audit.imaging.training.patches import FACTORS, KERNELS, draw
from upscale_audit.imaging.training.split import read_split

claim = pytest.mark.claim
BROKEN_EXPORT = "an export that rounds its weights to 16 bits"


@claim("card.parameter-count", "independent", expect="holds")
def test_our_rebuild_has_that_many_parameters(check):
    with np.load(SHIPPED.with_suffix(".npz")) as arrays:
        trainable = sum(value.size for name, value in arrays.items() if name.endswith(("weight", "bias")))
        biases = sum(len(value) for value in arrays.values() if value.ndim == 4)  # one for each filter
    assert trainable == count_parameters(SHIPPED).readings[-1]
    check.matches("parameters", trainable, label="Parameters")
    with check.control("the same convolutions without bias"):
        check.matches("parameters", trainable - biases, label="Parameters")
    check.note(f"{REBUILD} It shows that the printed layers can give the printed count.")


@claim("card.file-size", "independent", expect="holds")
def test_our_file_has_that_size(check, tmp_path):
    check_size(check, SHIPPED, "kilobytes", unit="KB")
    with check.control(BROKEN_EXPORT):
        check_size(check, half_precision(SHIPPED, tmp_path), "kilobytes", unit="KB")
    check.note(REBUILD)


@claim("card.onnx-parity", "independent", expect="holds")
def test_onnx_agrees_with_pytorch(check, tmp_path):
    if advice := missing_extra("torch"):
        check.waits_for("PyTorch")
        pytest.skip(f"Parity {advice}.")
    import torch

    from upscale_audit.imaging.training.network import load

    network, inputs = load(SHIPPED.with_suffix(".npz")), torch.from_numpy(bundled_crops(int(check.printed("inputs"))))
    printed, ceiling = check.printed("difference"), check.margin("difference")
    same = network(inputs).argmax(1).numpy() == load_model(SHIPPED).logits(inputs.numpy()).argmax(1)
    check.matches("agreement", 100 * same.mean(), label="The same class, %")
    examples = list(inputs.split(32))
    check_parity(check, network, SHIPPED, examples, ceiling)
    with check.control(BROKEN_EXPORT):
        check_parity(check, network, half_precision(SHIPPED, tmp_path), examples, ceiling)
    check.note(f"{REBUILD} Relative means the largest gap over the largest logit.")
    check.note(f"Up to {ceiling:g} passes, which is {ceiling / float(printed):.0f} times the printed {printed}.")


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
    prove(check, statement, given=[], then=z3.Or(wins), by_definition=True)


@claim("card.five-kernels", "guard")
def test_our_five_kernels_give_five_pictures(check):
    needs_extra("images")
    image = bundled_photos()[0].pixels
    for reading in check.readings(ORDERS):
        pictures = {
            kernel: np.concatenate([draw(image, f, kernel, reading, 4, np.random.default_rng(0)) for f in FACTORS])
            for kernel in KERNELS
        }
        twins = [(a, b) for a, b in combinations(KERNELS, 2) if np.array_equal(pictures[a], pictures[b])]
        label = "Different kernels" + "".join(f" ({a} and {b} give the same pixels)" for a, b in twins)
        check.matches("kernels", len(KERNELS) - len(twins), label=label)
    check.note("At integer factors, OpenCV's area equals nearest. A lone 3× crop is 21 to 64 px, a non-integer factor.")


@claim("card.split-by-image", "guard")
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
    with np.load(SHIPPED.with_suffix(".npz")) as arrays:
        widths = [len(weights) for weights in arrays.values() if weights.ndim == 4]
    check.matches("layers", len(widths))
    for layer, width in enumerate(widths, 1):
        check.matches(f"width_{layer}", width)
    check.matches("train_share", 100 - int(check.printed("test_share")))
    check.note("This reads our own settings, so it says nothing about the authors' training.")
