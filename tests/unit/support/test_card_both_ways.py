"""Every check of the card that can earn a verdict can hold and can fail, on made-up models or an altered ledger."""

import inspect
from dataclasses import dataclass, field, replace
from importlib.util import module_from_spec, spec_from_file_location
from types import MappingProxyType, SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

from tests.support.model_card.authors import Authors
from tests.support.model_card.findings import EARLIER
from tests.support.model_card.model import SHIPPED, load_model, validation_accuracies
from tests.support.model_card.studies import (
    AT_CONSTANT_RATE,
    BEST_STATISTIC,
    BY_DRAW,
    CLASSES,
    NETWORK,
    RADIAL_POWER,
    TEN,
    TEN_WITH_TWO_CUTS,
)
from tests.support.model_card.thresholds import Rule
from tests.support.model_card.trials import ORDERS
from upscale_audit.cards import check_parity
from upscale_audit.claims.check import Check
from upscale_audit.claims.records import read_record, record_path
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
GUARDED_CLAIMS = load_module(resource("tests/model_card/test_records.py")).GUARDED_CLAIMS
RECORDED_KEYS = {
    key for path in LEDGER.folder.glob("records/card-*.jsonl") for key in next(iter(read_record(path).rows.values()))
}
PHOTOS, PATCHES = 40, 40
LUCK = np.random.default_rng(0).random((3, PHOTOS, PATCHES))  # shared, so that paired samples stay paired
GUESS = 1 / 3
# A world in which the card's figures are true, by task or treatment and classifier.
TRUE_ACCURACIES = {
    ("factor", "mean"): 0.357,
    **{("factor", name): 0.489 for name in (*TEN[1:], *TEN_WITH_TWO_CUTS, RADIAL_POWER)},
    **{("binary", name): 0.847 for name in TEN},
    ("factor", BEST_STATISTIC): 0.6,
    ("binary", BEST_STATISTIC): 0.6,
}


@dataclass(frozen=True)
class MadeUpRows:
    accuracies: dict
    network: float
    keys_read: ClassVar[list] = []

    def __getitem__(self, key):
        assert key in RECORDED_KEYS
        self.keys_read.append(key)
        _, _, task, treatment, what, name = key.split("/")
        label = CLASSES[task].index(name)
        if what in ("patches", "draws"):
            return np.full(PHOTOS, PATCHES)
        usual = self.accuracies.get((task, what), self.network)
        accuracy = self.accuracies.get((treatment, what), usual)
        return (LUCK[label] < np.broadcast_to(accuracy, 3)[label]).sum(axis=1)


@dataclass(frozen=True)
class World:
    """Stands in for the `card` fixture."""

    accuracies: dict = field(default_factory=dict)  # each is one for all classes, or one for each factor
    network: float = 0.99
    earlier: dict = field(default_factory=dict)  # accuracies that differ on all but the fresh photographs
    printed: dict = field(default_factory=dict)  # ID/NAME -> another figure for the ledger
    replaced: dict = field(default_factory=dict)  # names in the test's module
    theirs: Authors | None = None

    coco = coco_video = coco_tiles = coco_tiles_video = kodak = phone = "photographs"
    fresh_tiles = fresh_tiles_video = "fresh photographs"
    learned = MappingProxyType({"an upscaler": "photographs"})

    @property
    def ours(self):
        return replace(self, theirs=None)

    def scoring(self, *galleries):
        return self

    def can_score(self, gallery):
        return True

    def rows(self, check, gallery, task):
        earlier = {} if gallery == self.fresh_tiles else self.earlier
        return MadeUpRows(TRUE_ACCURACIES | self.accuracies | earlier, self.network)

    def authors(self, check):
        return load_model(SHIPPED)

    def ledger(self):
        claims = dict(LEDGER.claims)
        for key, figure in self.printed.items():
            claim, name = key.split("/")
            claim = claims[f"card.{claim}"]
            claims[claim.id] = claim.model_copy(update={"printed": claim.printed | {name: figure}})
        return replace(LEDGER, claims=claims)


def misprint(key, figure):
    return World(printed={key: figure})


def treated(network=0.99, **accuracies):
    return World({(treatment, NETWORK): accuracy for treatment, accuracy in accuracies.items()}, network)


def rivals(task, names, accuracy):
    return World({(task, name): accuracy for name in names})


def voting(*accuracies):
    return World({("voting_tiles", way): accuracy for way, accuracy in zip(BY_DRAW, accuracies, strict=True)})


def another_seed(check, module, path, *others):
    check_parity(check, module, SHIPPED.with_name("factor-whole-1.onnx"), *others)


def four_logits(path):
    return SimpleNamespace(session=SimpleNamespace(get_outputs=lambda: [SimpleNamespace(shape=[1, 4])]))


def blind_fit(values, labels):
    return Rule((np.median(values),), (0, 1))


LAYERS = "test_the_authors_file_has_those_layers"  # It cannot hold, since a file does not show its training.
TRUE, WEAK = World(), World(network=0.7)
WRONG_COUNT, WRONG_SIZE = misprint("parameter-count/parameters", "36,899"), misprint("file-size/kilobytes", "287")
CASES = {  # the world in which it holds, and one in which it fails
    "test_factor_accuracy": (TRUE, WEAK),
    "test_binary_accuracy": (TRUE, WEAK),
    "test_the_model_works_on_a_crop_of_an_upscaled_frame": (TRUE, treated(frames=0.7)),
    "test_the_model_works_on_the_tiles_of_an_upscaled_frame": (treated(frames=0.5), treated(tiles=0.7)),
    "test_tiles_of_an_upscaled_frame_behind_a_video_codec": (
        treated(h264_23=0.5, h264_18=0.5),
        treated(h264_23_tiles=0.6, h264_18_tiles=0.7),
    ),
    "test_film_scans_as_a_stand_in_for_the_webcam": (treated(webcam=0.89), TRUE),
    "test_scalar_baselines": (TRUE, rivals("binary", TEN, 0.6)),
    "test_the_networks_lead_over_the_best_scalar": (TRUE, WEAK),
    "test_the_pattern_without_the_spectrum_against_the_reverse": (treated(scrambled=GUESS), treated(equalised=GUESS)),
    "test_lost_energy_alone_on_the_factor": (
        rivals("factor", ["hf"], 0.8),
        rivals("factor", [RADIAL_POWER], 0.8),
    ),
    "test_the_cards_six_statistics_on_the_factor": (
        rivals("factor", [RADIAL_POWER], 0.8),
        rivals("factor", ["hf"], 0.8),
    ),
    "test_the_cards_ten_statistics_on_the_binary_task": (TRUE, rivals("binary", ["hf"], 0.985)),
    "test_the_best_statistic_that_we_know_on_the_binary_task": (TRUE, rivals("binary", [BEST_STATISTIC], 0.985)),
    "test_a_statistic_with_no_skill_scores_above_chance_in_sample": (TRUE, World(replaced={"fit": blind_fit})),
    "test_heavy_jpeg_after_upscaling": (treated(jpeg_50=0.7), treated(0.7, jpeg_50=0.9)),
    "test_which_class_jpeg_hurts_most": (treated(jpeg_75=(0.6, 0.9, 0.9)), treated(jpeg_75=(0.9, 0.6, 0.6))),
    "test_resizing_a_frame_in_place_of_cropping_it": (treated(resized=GUESS), treated(resized=0.7)),
    "test_a_vote_over_tiles_of_a_frame": (voting(0.95, 0.8, 0.85), voting(0.7, 0.8, 0.6)),
    "test_learned_upscalers": (treated(learned=0.1), treated(learned=0.9)),
    "test_flat_patches": (treated(flat=GUESS), TRUE),
    "test_our_rebuild_has_that_many_parameters": (TRUE, WRONG_COUNT),
    "test_the_authors_file_has_that_many_parameters": (TRUE, WRONG_COUNT),
    LAYERS: (TRUE, misprint("split-by-image/width_2", "24")),
    "test_our_file_has_that_size": (TRUE, WRONG_SIZE),
    "test_the_authors_file_has_that_size": (TRUE, WRONG_SIZE),
    "test_the_parameters_fill_the_file": (TRUE, WRONG_SIZE),
    "test_onnx_agrees_with_pytorch": (TRUE, World(replaced={"check_parity": another_seed})),
    "test_three_logits_leave_no_way_to_say_native": (TRUE, World(replaced={"load_model": four_logits})),
    "test_chance_levels_fit_the_commonest_class": (TRUE, misprint("chance-levels/factor", "0.304")),
    "test_some_counts_print_as_the_second_sensors_table": (TRUE, misprint("second-sensor-table/accuracy", "0.976")),
    "test_the_3x_class_loses_too": (misprint("second-sensor-table/x3", "0.964"), TRUE),
}


@pytest.fixture
def run_check(monkeypatch, tmp_path):
    def run(name, world):
        function, claim, evidence = CHECKS[name]
        for key, value in world.replaced.items():
            monkeypatch.setitem(function.__globals__, key, value)
        check = Check(world.ledger(), CheckResult(test=name, claim=claim, evidence=evidence))
        fixtures = {"check": check, "card": world, "tmp_path": tmp_path}
        function(*(fixtures[parameter] for parameter in inspect.signature(function).parameters))
        return check.result

    return run


def test_the_cases_cover_every_check_that_can_earn_a_verdict():
    assert set(CASES) == set(CHECKS)
    testable = {name for name, claim in LEDGER.claims.items() if name.startswith("card.") and not claim.lacking}
    assert testable <= {claim for _, claim, _ in CHECKS.values()}


@pytest.mark.parametrize("name", [name for name in CASES if name != LAYERS])
def test_it_can_hold_and_has_a_control(run_check, name):
    result = run_check(name, CASES[name][0])
    assert judge(result).outcome == "holds", judge(result).reason
    assert not result.lacks_control


def test_the_right_layers_leave_the_training_open(run_check):
    result = run_check(LAYERS, CASES[LAYERS][0])
    assert [one.outcome for one in result.findings] == ["holds"] * 5 + ["inconclusive"]


@pytest.mark.parametrize("name", CASES)
def test_it_can_fail(run_check, name):
    judgement = judge(run_check(name, CASES[name][1]))
    assert judgement.outcome == "fails", judgement.reason


@pytest.mark.parametrize(
    ("name", "world"),
    [("test_binary_accuracy", rivals("binary", ["hf"], 0.99)), ("test_flat_patches", World(network=GUESS))],
)
def test_a_control_that_passes_too_takes_the_credit_away(run_check, name, world):
    assert "so does its control" in judge(run_check(name, world)).reason


@pytest.mark.parametrize(
    ("name", "world", "outcome"),
    [
        ("test_heavy_jpeg_after_upscaling", treated(jpeg_50=0.7, jpeg_100=0.95), "holds"),
        ("test_heavy_jpeg_after_upscaling", treated(jpeg_50=0.7, jpeg_100=0.7), "inconclusive"),
        ("test_tiles_of_an_upscaled_frame_behind_a_video_codec", treated(h264_23_tiles=0.6), "inconclusive"),
        ("test_binary_accuracy", rivals("binary", [BEST_STATISTIC], 0.99), "holds"),
    ],
)
def test_only_the_relevant_control_and_every_reading_count(run_check, name, world, outcome):
    assert judge(run_check(name, world)).outcome == outcome


def test_the_seed_that_is_best_on_validation_decides(run_check):
    on_validation = validation_accuracies()
    worst, *_, best = (AT_CONSTANT_RATE[seed] for seed in sorted(on_validation, key=on_validation.get))
    assert judge(run_check("test_factor_accuracy", rivals("factor", [worst, NETWORK], 0.7))).outcome == "holds"
    assert judge(run_check("test_factor_accuracy", rivals("factor", [best], 0.7))).outcome != "holds"


@pytest.mark.parametrize(
    "name",
    [
        "test_the_model_works_on_the_tiles_of_an_upscaled_frame",
        "test_tiles_of_an_upscaled_frame_behind_a_video_codec",
        "test_a_vote_over_tiles_of_a_frame",
    ],
)
def test_the_fresh_photographs_alone_decide_on_tiles(run_check, name):
    holding, failing = CASES[name]
    for fresh, earlier, outcome in ((holding, failing, "holds"), (failing, holding, "fails")):
        result = run_check(name, replace(fresh, earlier=dict.fromkeys(fresh.accuracies, 0.99) | earlier.accuracies))
        assert judge(result).outcome == outcome
        shown = {one.outcome for one in result.findings if one.role == "beside" and EARLIER in one.text}
        assert shown and outcome not in shown


@pytest.mark.parametrize(
    ("name", "orders"),
    [
        ("test_the_model_works_on_a_crop_of_an_upscaled_frame", 0),
        ("test_the_model_works_on_the_tiles_of_an_upscaled_frame", 0),
        ("test_tiles_of_an_upscaled_frame_behind_a_video_codec", 0),
        ("test_a_vote_over_tiles_of_a_frame", 0),
        ("test_resizing_a_frame_in_place_of_cropping_it", 0),
        ("test_learned_upscalers", 0),
        ("test_factor_accuracy", 2),
        ("test_the_networks_lead_over_the_best_scalar", 2),
        ("test_flat_patches", 2),
    ],
)
def test_on_the_authors_model_only_held_out_patches_depend_on_the_order(run_check, name, orders):
    theirs = Authors((SHIPPED,), "checksum", "abc1234def", None)
    for world, outcome in zip(CASES[name], ("holds", "fails"), strict=True):
        result = run_check(name, replace(world, theirs=theirs))
        assert judge(result).outcome == outcome
        assert len({answer for answers in result.readings.values() for answer in answers} & ORDERS.keys()) == orders
        assert all("at commit abc1234" in one.subject for one in result.findings if one.counts)


def test_every_claim_that_reads_a_record_runs_that_records_guard(run_check, monkeypatch):
    guard_of = {}
    for guard in GUARDED_CLAIMS:
        guard_of |= dict.fromkeys(next(iter(read_record(record_path(LEDGER.folder, guard)).rows.values())), guard)
    for name, (function, claim, _) in CHECKS.items():
        if "card" not in inspect.signature(function).parameters:
            continue
        keys_read = []
        monkeypatch.setattr(MadeUpRows, "keys_read", keys_read)
        run_check(name, CASES[name][0])
        assert not [key for key in keys_read if claim not in GUARDED_CLAIMS[guard_of[key]]], claim
