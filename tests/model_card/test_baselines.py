"""What single statistics can do, and what the network reads that they cannot."""

import math

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from tests.support.model_card.findings import falls_short, higher
from tests.support.model_card.rivals import best_of_ten, constant, ranked, ten_statistics
from tests.support.model_card.scalars import FIRST_SIX
from tests.support.model_card.thresholds import Rule, fit
from tests.support.model_card.trials import trials
from upscale_audit.claims.proofs import for_every, prove
from upscale_audit.training.patches import Task

claim = pytest.mark.claim
RIVAL = "the best single statistic"
# Anything trivial falls short. What could make that empty is patches so hard that the network falls short too.
SAME_BAR = "our network held to the same bar"


@claim("card.scalar-baselines", "independent")
def test_scalar_baselines(check, card):
    for trial in trials(check, card):
        factor, binary = trial.sample(Task.FACTOR), trial.sample(Task.BINARY)
        worst, *_, best = ranked(factor, [one for one in ten_statistics(factor) if one.name in FIRST_SIX])
        for figure, sample, statistic, label in (
            ("lowest", factor, worst, "The worst of six statistics on the factor"),
            ("highest", factor, best, "The best of six statistics on the factor"),
            ("binary", binary, best_of_ten(binary), "The best of ten statistics on the binary task"),
        ):
            check.measured(figure, sample.accuracy([statistic]).estimate(), label=label, aside=statistic.name)
            with check.control("a constant answer"):
                check.measured(figure, sample.accuracy([constant(sample)]).estimate(), label=label)


@claim("card.scalar-baselines", "guard")
def test_every_statistic_does_as_well_as_a_constant(check, card):
    for trial in trials(check, card):
        columns = []
        for task, cuts in ((Task.FACTOR, 1), (Task.FACTOR, 2), (Task.BINARY, 1)):
            sample = trial.sample(task)
            columns.append({one.name: sample.accuracy([one]).value for one in ten_statistics(sample, cuts=cuts)})
            assert min(columns[-1].values()) >= sample.accuracy([constant(sample)]).value
        rows = [[name, *(f"{column[name]:.3f}" for column in columns)] for name in columns[0]]
        trial.table("In-sample accuracy", ["statistic", "factor", "factor, two thresholds", "binary"], rows)


@claim("card.margin", "independent")
def test_the_networks_lead_over_the_best_scalar(check, card):
    for trial in trials(check, card):
        sample, rival = trial.sample(), trial.best_statistic()
        baseline = best_of_ten(sample)
        network, scalar = sample.accuracy(trial.networks()), sample.accuracy([baseline])
        errors = f"{1 - network.value:.1%} wrong, against {1 - scalar.value:.1%} for {baseline.name}"
        check.measured("margin", (network - scalar).estimate(), label="Lead over the best of ten", aside=errors)
        with check.control(RIVAL):
            check.measured("margin", (sample.accuracy([rival]) - scalar).estimate(), label=f"Lead of {rival.name}")
        with check.beside():
            for other, label in ((best_of_ten(sample, cuts=2), "the ten with two thresholds"), (rival, rival.name)):
                check.measured("margin", (network - sample.accuracy([other])).estimate(), label=f"Lead over {label}")
            for plain in trial.at_the_cards_rate():
                lead = sample.accuracy([plain]) - scalar
                check.measured("margin", lead.estimate(), label="Lead of one seed at the card's constant learning rate")
    check.note("One threshold can name only two of the three classes, which caps the baseline near two thirds.")


def reads_the_pattern(check, pattern, energy, models):
    equalised, guessed = pattern.accuracy(models), pattern.accuracy([constant(pattern)])
    higher(check, "Points above a constant answer once all spectra are equal", equalised, guessed)
    higher(check, "Points by which the pattern alone beats the spectrum alone", equalised, energy.accuracy(models))


@claim("card.periodicity-not-energy", "independent")
def test_the_pattern_without_the_spectrum_against_the_reverse(check, card):
    for trial in trials(check, card):
        pattern, energy, networks = trial.equalised(), trial.scrambled(), trial.networks()
        reads_the_pattern(check, pattern, energy, networks)
        with check.control(RIVAL):
            reads_the_pattern(check, pattern, energy, [trial.best_statistic()])
        with check.beside():
            higher(check, "Points lost to equal spectra", trial.sample().accuracy(networks), pattern.accuracy(networks))


@claim("card.ten-statistics-fall-short", "independent")
def test_the_cards_ten_statistics_on_the_binary_task(check, card):
    lead = check.printed("accuracy", of="card.binary-accuracy").value
    lead -= check.printed("binary", of="card.scalar-baselines").value
    least = float(lead) - check.margin("margin", of="card.margin")
    for trial in trials(check, card):
        sample = trial.sample(Task.BINARY)
        network, scalar = sample.accuracy(trial.networks(Task.BINARY)), sample.accuracy([best_of_ten(sample)])
        falls_short(check, "The best of the ten", scalar)
        claimed = f"printed {float(lead):.3f}, so at least {least:.3f}"
        check.within("The network's lead", (network - scalar).estimate(), least, math.inf, claimed)
        with check.control(SAME_BAR):
            falls_short(check, "The network", network)


@claim("card.no-single-statistic", "independent")
def test_the_best_statistic_that_we_know_on_the_binary_task(check, card):
    for trial in trials(check, card):
        sample, statistic = trial.sample(Task.BINARY), trial.best_statistic(Task.BINARY)
        falls_short(check, f"One threshold on the patch's {statistic.name}", sample.accuracy([statistic]))
        with check.control(SAME_BAR):
            falls_short(check, "The network", sample.accuracy(trial.networks(Task.BINARY)))
    check.note("The statistic and its threshold were chosen on training photographs, and scored on held-out ones.")
    check.note("The patches were not compressed after upscaling. No search could show that every statistic fails.")


@claim("card.in-sample-flatters", "proof", expect="holds")
def test_the_best_threshold_is_at_least_as_good_as_any_other(check):
    in_sample, transferred, other = z3.Reals("in_sample transferred other")
    prove(
        check,
        "the best score of all thresholds is at least that of the transferred one, which is among them",
        given=[in_sample == z3.If(other > transferred, other, transferred)],
        then=in_sample >= transferred,
        by_definition=True,
    )


@claim("card.in-sample-flatters", "property")
def test_our_fit_is_never_beaten_in_sample(check):
    points = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=12)
    examples = st.tuples(points, st.floats(-1, 7), st.tuples(st.integers(0, 2), st.integers(0, 2)))

    @for_every(check, "no other threshold beats the fitted one on its own sample", examples)
    def _(example):
        (values, labels), other = np.transpose(example[0]), Rule((example[1],), example[2])
        assert (fit(values, labels)(values) == labels).sum() >= (other(values) == labels).sum()
