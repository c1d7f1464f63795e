"""Every check of the card that can earn a verdict can hold and can fail, on made-up models or an altered ledger."""

import inspect
from dataclasses import dataclass, field, replace
from importlib.util import module_from_spec, spec_from_file_location
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.model_card.experiments import Gallery
from tests.support.model_card.model import SHIPPED, load_model
from tests.support.model_card.samples import Sample
from tests.support.model_card.scalars import FIRST_SIX
from upscale_audit.claims.check import Check
from upscale_audit.claims.proofs import prove
from upscale_audit.claims.rules.judging import judge
from upscale_audit.claims.rules.ledger import load_ledger
from upscale_audit.claims.rules.results import CheckResult
from upscale_audit.claims.rules.verdicts import EARNS
from upscale_audit.resources import resource


def load_module(path):
    spec = spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


LEDGER = load_ledger(resource("fixtures/claims"))
CHECKS = {
    name: (function, *mark.args)
    for path in sorted(resource("tests/model_card").glob("test_*.py"))
    for name, function in vars(load_module(path)).items()
    for mark in getattr(function, "pytestmark", ())
    if mark.name == "claim" and mark.args[1] in EARNS
}
NOISE = np.random.default_rng(0).integers(256, size=(24, 72, 72), dtype=np.uint8)
PHOTOS = tuple(SimpleNamespace(pixels=pixels) for pixels in NOISE)
FAINT = tuple(SimpleNamespace(pixels=pixels // 32) for pixels in NOISE)
LEARNED, SPECTRUM, PATTERN = "a learned upscaler", "the spectrum alone", "equal spectra"
GUESS = 1 / 3


def answers(sample, accuracy):
    """Right about as often as asked, and wrong at the same patches first, so that paired samples stay paired."""
    right = np.random.default_rng(0).random(len(sample.labels)) < accuracy
    classes = 3 if sample.task == "factor" else 2
    shift = np.random.default_rng(1).integers(1, classes, len(right))
    return np.where(right, sample.labels, (sample.labels + shift) % classes)


def network(usual=0.99, treated=None):
    """`treated` has the accuracy after a treatment: one for all, or one for each factor."""

    def classify(sample):
        accuracy = (treated or {}).get(sample.treatment, usual)
        return answers(sample, np.take(accuracy, sample.labels) if np.ndim(accuracy) else accuracy)

    return classify


def wrong_where_most_textured(sample):
    spread = sample.patches.std(axis=(1, 2))
    largest = np.zeros(sample.draw.max() + 1)
    np.maximum.at(largest, sample.draw, spread)
    return answers(sample, np.where(spread == largest[sample.draw], 0, 0.9))


class Photos(Gallery):
    def sample(self, task, reading, **options):
        return super(Photos, FLAT if options.get("flat") else self).sample(task, reading, **options)


GALLERY, FLAT, RESTORED = Photos("noise", PHOTOS), Photos("faint noise", FAINT), Gallery(LEARNED, PHOTOS)


@dataclass(frozen=True)
class World:
    """Stands in for the `card` fixture. The defaults are a world in which the card's figures are true."""

    model: object = field(default_factory=network)
    factor_statistic: float = 0.65  # as an answer in itself; one threshold on it then scores about 0.49
    binary_statistic: float = 0.847
    singular_value: float = 0.6
    printed: dict = field(default_factory=dict)  # ID/NAME -> another figure for the ledger
    replaced: dict = field(default_factory=dict)  # names in the test's module

    def models(self, check, task, reading):
        return [self.model]

    def authors(self, check):
        return load_model(SHIPPED)

    def learned(self, check):
        return {LEARNED: (GALLERY, RESTORED)}

    def coco(self, check, name=None):
        return GALLERY

    coco_training = kodak = bundled = coco

    def scalars(self, sample):
        blind = np.random.default_rng(2).integers(4, size=len(sample.labels))
        skill = self.factor_statistic if sample.task == "factor" else self.binary_statistic
        return dict.fromkeys(FIRST_SIX[:2], blind) | {"lapvar": answers(sample, skill)}

    def ledger(self):
        claims = dict(LEDGER.claims)
        for key, figure in self.printed.items():
            claim, name = key.split("/")
            claim = claims[f"card.{claim}"]
            claims[claim.id] = claim.model_copy(update={"printed": claim.printed | {name: figure}})
        return replace(LEDGER, claims=claims)


def misprint(key, figure):
    return World(printed={key: figure})


def treated(**accuracies):
    names = {"heavy": "JPEG at quality 50", "moderate": "JPEG at quality 75", "lightest": "JPEG at quality 100"}
    names |= {"webcam": "Motion JPEG", "flat": "flat patches", "learned": LEARNED}
    names |= {"pattern": PATTERN, "spectrum": SPECTRUM}
    usual = accuracies.pop("usual", 0.99)
    return World(network(usual, {names.get(name, name): value for name, value in accuracies.items()}))


def another_seed(path):
    return load_model(SHIPPED.with_name("factor-whole-1.onnx"))


def four_logits(path):
    return SimpleNamespace(session=SimpleNamespace(get_outputs=lambda: [SimpleNamespace(shape=[1, 4])]))


def without_premises(check, statement, *, given, **rest):
    return prove(check, statement, given=[], **rest)


TRUE, WEAK = World(), World(network(0.7))
WRONG_COUNT, WRONG_SIZE = misprint("parameter-count/parameters", "36,899"), misprint("file-size/kilobytes", "287")
CASES = {  # the world in which it holds, and one in which it fails
    "test_factor_accuracy": (World(network(0.993)), WEAK),
    "test_binary_accuracy": (TRUE, WEAK),
    "test_the_model_works_on_a_crop_of_an_upscaled_frame": (TRUE, WEAK),
    "test_film_scans_as_a_stand_in_for_the_webcam": (treated(webcam=0.89), TRUE),
    "test_scalar_baselines": (TRUE, World(binary_statistic=0.6)),
    "test_the_networks_lead_over_the_best_scalar": (TRUE, WEAK),
    "test_the_pattern_without_the_spectrum_against_the_reverse": (treated(spectrum=GUESS), treated(pattern=GUESS)),
    "test_the_cards_ten_statistics_on_the_binary_task": (TRUE, World(binary_statistic=0.985)),
    "test_the_best_statistic_that_we_know_on_the_binary_task": (TRUE, World(singular_value=0.985)),
    "test_the_best_threshold_is_at_least_as_good_as_any_other": (TRUE, World(replaced={"prove": without_premises})),
    "test_heavy_jpeg_after_upscaling": (treated(heavy=0.7), treated(usual=0.7, heavy=0.9)),
    "test_which_class_jpeg_hurts_most": (treated(moderate=(0.6, 0.9, 0.9)), treated(moderate=(0.9, 0.6, 0.6))),
    "test_resizing_a_frame_in_place_of_cropping_it": (treated(resizing=GUESS), treated(usual=0.7, resizing=0.95)),
    "test_a_vote_over_patches_of_a_frame": (World(wrong_where_most_textured), World(network(0.15))),
    "test_learned_upscalers": (treated(learned=0.1), treated(learned=0.9)),
    "test_flat_patches": (treated(flat=GUESS), TRUE),
    "test_our_rebuild_has_that_many_parameters": (TRUE, WRONG_COUNT),
    "test_the_authors_file_has_that_many_parameters": (TRUE, WRONG_COUNT),
    "test_our_file_has_that_size": (TRUE, WRONG_SIZE),
    "test_the_authors_file_has_that_size": (TRUE, WRONG_SIZE),
    "test_the_parameters_fill_the_file": (TRUE, WRONG_SIZE),
    "test_onnx_agrees_with_pytorch": (TRUE, World(replaced={"load_model": another_seed})),
    "test_three_logits_leave_no_way_to_say_native": (TRUE, World(replaced={"load_model": four_logits})),
    "test_chance_levels_fit_the_commonest_class": (TRUE, misprint("chance-levels/factor", "0.304")),
    "test_some_counts_print_as_the_second_sensors_table": (TRUE, misprint("second-sensor-table/accuracy", "0.976")),
    "test_the_3x_class_loses_too": (misprint("second-sensor-table/x3", "0.964"), TRUE),
}


@pytest.fixture
def run_check(monkeypatch, tmp_path):
    def run(name, world):
        function, claim, evidence = CHECKS[name]
        monkeypatch.setattr(Sample, "scalars", property(world.scalars))
        singular = property(lambda sample: {"singular value 1": answers(sample, world.singular_value)})
        monkeypatch.setattr(Sample, "singular_values", singular)
        # Answers are remembered by classifier, and a threshold's depend on the world's statistics.
        monkeypatch.setattr(Sample, "answers", lambda sample, models: np.array([ask(one, sample) for one in models]))
        for key, value in world.replaced.items():
            monkeypatch.setitem(function.__globals__, key, value)
        check = Check(world.ledger(), CheckResult(test=name, claim=claim, evidence=evidence))
        fixtures = {"check": check, "card": world, "tmp_path": tmp_path}
        function(*(fixtures[parameter] for parameter in inspect.signature(function).parameters))
        return check.result

    return run


def ask(model, sample):
    return model(sample) if callable(model) else answers(sample, 0.9)  # A real network is only ever shown beside.


def test_the_cases_cover_every_check_that_can_earn_a_verdict():
    assert set(CASES) == set(CHECKS)
    testable = {name for name, claim in LEDGER.claims.items() if name.startswith("card.") and not claim.lacking}
    assert testable <= {claim for _, claim, _ in CHECKS.values()}


@pytest.mark.parametrize("name", CASES)
def test_it_can_hold_and_has_a_control(run_check, name):
    result = run_check(name, CASES[name][0])
    assert judge(result).outcome == "holds", judge(result).reason
    assert not result.lacks_control


@pytest.mark.parametrize("name", CASES)
def test_it_can_fail(run_check, name):
    judgement = judge(run_check(name, CASES[name][1]))
    assert judgement.outcome == "fails", judgement.reason


@pytest.mark.parametrize(
    ("name", "world"),
    [
        ("test_binary_accuracy", World(singular_value=0.99)),
        ("test_heavy_jpeg_after_upscaling", treated(heavy=0.7, lightest=0.7)),
        ("test_flat_patches", World(network(GUESS))),
    ],
)
def test_a_control_that_passes_too_takes_the_credit_away(run_check, name, world):
    assert "so does its control" in judge(run_check(name, world)).reason
