"""What single statistics can do, and what the network reads that they cannot."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.model_card.findings import above_chance, beyond, falls_short
from tests.support.model_card.studies import (
    BEST_STATISTIC,
    FIRST_SIX,
    RADIAL_POWER,
    TEN,
    TEN_WITH_TWO_CUTS,
    Treatment,
)
from tests.support.model_card.thresholds import Rule, fit
from tests.support.model_card.trials import trials
from upscale_audit.claims.proofs import for_every
from upscale_audit.imaging.training.patches import Task

claim = pytest.mark.claim
RIVAL = "the best single statistic"
# A statistic's low score would show nothing if the patches were so hard that the network scored low too.
SAME_BAR = "our network under the same test"
MAX_COIN_FLIPS = 8


@claim("card.scalar-baselines", "independent")
def test_scalar_baselines(check, card):
    for trial in trials(check, card.ours):
        factor, binary = trial.factor(), trial.binary()
        worst, *_, best = factor.ranked(FIRST_SIX)
        for figure, scores, statistic, label in (
            ("lowest", factor, worst, "The worst of six statistics on the factor"),
            ("highest", factor, best, "The best of six statistics on the factor"),
            ("binary", binary, binary.best_of(TEN), "The best of ten statistics on the binary task"),
        ):
            check.measured(figure, scores.accuracy(statistic).estimate(), label=label, aside=statistic)
            with check.control("a constant answer"):
                check.measured(figure, scores.constant_answer().estimate(), label=label)


@claim("card.scalar-baselines", "guard")
def test_every_statistic_does_as_well_as_a_constant(check, card):
    for trial in trials(check, card.ours):
        columns = []
        for scores, statistics in ((trial.factor(), TEN), (trial.factor(), TEN_WITH_TWO_CUTS), (trial.binary(), TEN)):
            columns.append([scores.accuracy(name).value for name in statistics])
            assert min(columns[-1]) >= scores.constant_answer().value
        rows = [[name, *(f"{value:.3f}" for value in values)] for name, *values in zip(TEN, *columns, strict=True)]
        trial.table("In-sample accuracy", ["statistic", "factor", "factor, two thresholds", "binary"], rows)


def leads_by_the_margin(check, label, accuracy, baseline):
    errors = f"{1 - accuracy.value:.1%} wrong, against {1 - baseline.value:.1%}"
    check.measured("margin", (accuracy - baseline).estimate(), label=label, aside=errors)


@claim("card.margin", "independent")
def test_the_networks_lead_over_the_best_scalar(check, card):
    for trial in trials(check, card):
        scores, name = trial.factor(), trial.best_statistic()
        network, rival, scalar = (
            scores.accuracy(),
            scores.accuracy(BEST_STATISTIC),
            scores.accuracy(scores.best_of(TEN)),
        )
        leads_by_the_margin(check, "Lead over the best of ten", network, scalar)
        with check.control(RIVAL):
            leads_by_the_margin(check, f"Lead of {name}", rival, scalar)
        if trial.declared:
            with check.beside():
                with_two_cuts = scores.accuracy(scores.best_of(TEN_WITH_TWO_CUTS))
                leads_by_the_margin(check, "Lead over the ten with two thresholds", network, with_two_cuts)
                leads_by_the_margin(check, f"Lead over {name}", network, rival)
                if seed := trial.at_the_cards_rate:
                    leads_by_the_margin(
                        check, "Lead of the best seed at a constant rate", scores.accuracy(seed), scalar
                    )
    check.note("One threshold can name only two of the three classes, which caps the baseline near two thirds.")


@claim("card.periodicity-not-energy", "independent")
def test_the_pattern_without_the_spectrum_against_the_reverse(check, card):
    for trial in trials(check, card):
        pattern, spectrum = trial.factor(Treatment.EQUALISED).accuracy(), trial.factor(Treatment.SCRAMBLED).accuracy()
        above_chance(check, "Accuracy once all spectra are equal", pattern)
        beyond(check, "the spectrum alone", "Points scored on the pattern alone", pattern, spectrum)


def cannot_name_the_factor(check, card, label, classifiers):
    highest = check.printed("highest", of="card.scalar-baselines")
    margin = check.margin("highest", of="card.scalar-baselines")
    cannot = -math.inf, float(highest) + margin, f"claimed at most {margin} above the card's best statistic, {highest}"
    for trial in trials(check, card.ours):
        scores = trial.factor()
        check.within(label, scores.accuracy(scores.best_of(classifiers)).estimate(), *cannot)
        with check.control(SAME_BAR):
            check.within("The network", scores.accuracy().estimate(), *cannot)


@claim("card.energy-scalars-fall-short", "independent")
def test_the_cards_six_statistics_on_the_factor(check, card):
    cannot_name_the_factor(check, card, "Accuracy of the best of the six", FIRST_SIX)


@claim("card.energy-cannot-name-the-factor", "independent")
def test_lost_energy_alone_on_the_factor(check, card):
    cannot_name_the_factor(check, card, "Accuracy from energy alone", [RADIAL_POWER])
    check.note("A logistic regression reads the radial power. It was fitted on training photographs.")


@claim("card.ten-statistics-fall-short", "independent")
def test_the_cards_ten_statistics_on_the_binary_task(check, card):
    lead = check.printed("accuracy", of="card.binary-accuracy").value
    lead -= check.printed("binary", of="card.scalar-baselines").value
    least = float(lead) - check.margin("margin", of="card.margin")
    for trial in trials(check, card.ours):
        scores = trial.binary()
        network, scalar = scores.accuracy(), scores.accuracy(scores.best_of(TEN))
        falls_short(check, "The best of the ten", scalar)
        claimed = f"printed {float(lead):.3f}, so at least {least:.3f}"
        check.within("The network's lead", (network - scalar).estimate(), least, math.inf, claimed)
        with check.control(SAME_BAR):
            falls_short(check, "The network", network)


@claim("card.no-single-statistic", "independent")
def test_the_best_statistic_that_we_know_on_the_binary_task(check, card):
    for trial in trials(check, card.ours):
        scores, statistic = trial.binary(), trial.best_statistic(Task.BINARY)
        falls_short(check, f"One threshold on the patch's {statistic}", scores.accuracy(BEST_STATISTIC))
        with check.control(SAME_BAR):
            falls_short(check, "The network", scores.accuracy())
    check.note("The statistic and its threshold were chosen on training photographs, and scored on held-out ones.")
    check.note("The patches were not compressed after upscaling. No search could show that every statistic fails.")


@claim("card.in-sample-flatters", "proof", expect="holds")
def test_a_statistic_with_no_skill_scores_above_chance_in_sample(check):
    for count in range(2, MAX_COIN_FLIPS + 1):
        values = np.arange(count)  # A threshold sees only their order.
        labellings = np.array(list(product((0, 1), repeat=count)))
        answers = np.array([fit(values, labels)(values) for labels in labellings])
        in_sample = Fraction(int((answers == labellings).sum()), labellings.size)
        transferred = Fraction(int((answers[:, None] == labellings).sum()), len(answers) * labellings.size)
        text = f"On {count} patches labelled by coin flips, the threshold averages {float(in_sample):.3f} in-sample"
        check.finding(in_sample > transferred, f"{text}, and {float(transferred):.3f} on fresh flips.")
    check.ranges_over(f"every way to give two labels to between 2 and {MAX_COIN_FLIPS} patches with distinct values")


@claim("card.in-sample-flatters", "property")
def test_our_fit_is_never_beaten_in_sample(check):
    points = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=12)
    examples = st.tuples(points, st.floats(-1, 7), st.tuples(st.integers(0, 2), st.integers(0, 2)))

    @for_every(check, "no other threshold beats the fitted one on its own sample", examples)
    def _(example):
        (values, labels), other = np.transpose(example[0]), Rule((example[1],), example[2])
        assert (fit(values, labels)(values) == labels).sum() >= (other(values) == labels).sum()
