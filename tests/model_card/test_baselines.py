"""The card's single statistics, each given its best thresholds."""

import math

import numpy as np
import pytest
import z3
from hypothesis import strategies as st

from upscale_audit.card.patches import Task
from upscale_audit.card.scalars import FIRST_SIX
from upscale_audit.card.thresholds import Rule, fit
from upscale_audit.claims.proofs import for_every, prove
from upscale_audit.evidence.experiments import READINGS

claim = pytest.mark.claim


def scores(sample, *, fitted_on=None, cuts=1):
    """Each statistic's accuracy on `sample`: in-sample, or with thresholds transferred from another."""
    source = fitted_on or sample
    rules = {name: fit(values, source.labels, cuts) for name, values in source.scalars.items()}
    return {name: sample.share(rule(sample.scalars[name]) == sample.labels) for name, rule in rules.items()}


def best(shares, pick=max):
    return pick(shares.items(), key=lambda item: item[1].value)


@claim("card.scalar-baselines", "independent")
def test_scalar_baselines(check, card):
    for reading in check.readings(READINGS):
        factor, binary = (card.coco(check).sample(task, reading) for task in Task)
        columns = {"factor": scores(factor), "two thresholds": scores(factor, cuts=2), "binary": scores(binary)}
        six = {name: columns["factor"][name] for name in FIRST_SIX}
        for figure, (name, share) in {"lowest": best(six, min), "highest": best(six)}.items():
            check.measured(figure, share.estimate(), label=f"Factor, {figure} of the first six ({name})")
        name, share = best(columns["binary"])
        check.measured("binary", share.estimate(), label=f"Binary, best of ten ({name})")
        rows = [[name, *(f"{column[name].value:.3f}" for column in columns.values())] for name in factor.scalars]
        check.table(f"In-sample accuracy on {reading.meaning}", ["statistic", *columns], rows)
    check.note("The card only names its statistics, so the definitions are ours. Its range names six; four came later.")


@claim("card.margin", "independent")
def test_the_networks_lead_over_the_best_scalar(check, card):
    for reading in check.readings(READINGS):
        sample = card.coco(check).sample(Task.FACTOR, reading)
        network = sample.accuracy(card.models(check, Task.FACTOR, reading))
        name, share = best(scores(sample))
        check.measured("margin", (network - share).estimate(), label=f"Lead over one threshold on {name}")
        with check.beside():
            name, share = best(scores(sample, cuts=2))
            check.measured("margin", (network - share).estimate(), label=f"Lead over two thresholds on {name}")


@claim("card.no-single-statistic", "independent")
def test_one_singular_value_against_the_network(check, card):
    printed, margin = (get("accuracy", of="card.binary-accuracy") for get in (check.printed, check.margin))
    for reading in check.readings(READINGS):
        held_out, training = (photos(check).sample(Task.BINARY, reading) for photos in (card.coco, card.coco_training))
        rules = [fit(values, training.labels) for values in training.singular_values.T]
        index = np.argmax(
            [(rule(training.singular_values[:, i]) == training.labels).sum() for i, rule in enumerate(rules)]
        )
        accuracy = held_out.share(rules[index](held_out.singular_values[:, index]) == held_out.labels).estimate()
        label = f"One threshold on singular value {index + 1} of the patch"
        check.within(label, accuracy, -math.inf, float(printed) - margin, f"claimed below {printed} − {margin}")
    check.note("The singular value and its threshold were chosen on training photographs, and scored on held-out ones.")
    check.note("These patches were not compressed after upscaling. One statistic that fails could not prove the claim.")


@claim("card.in-sample-flatters", "proof", expect="holds")
def test_the_best_threshold_is_at_least_as_good_as_any_other(check):
    x, low, high, moved = z3.Reals("x low high moved")
    prove(
        check,
        "any threshold splits a sample as the nearest sample value below it does, so the search covers them all",
        given=[low <= moved, moved < high, z3.Or(x <= low, x >= high)],
        then=(x <= moved) == (x <= low),
    )
    kept, score, other = z3.Reals("kept score other")
    prove(
        check,
        "keeping the better score at each step leaves no threshold tried ahead of the one kept",
        given=[z3.Or(kept >= other, score == other)],
        then=z3.If(score > kept, score, kept) >= other,
    )
    check.note("The gap that the card quotes is from another task, and cannot be checked.")


@claim("card.in-sample-flatters", "property")
def test_our_fit_is_never_beaten_in_sample(check):
    points = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 2)), min_size=1, max_size=12)
    examples = st.tuples(points, st.floats(-1, 7), st.tuples(st.integers(0, 2), st.integers(0, 2)))

    @for_every(check, "no other threshold beats the fitted one on its own sample", examples)
    def _(example):
        (values, labels), other = np.transpose(example[0]), Rule((example[1],), example[2])
        assert (fit(values, labels)(values) == labels).sum() >= (other(values) == labels).sum()


@claim("card.in-sample-flatters", "independent")
def test_in_sample_against_transferred_thresholds(check, card):
    for meaning, reading in READINGS.items():
        for task in Task:
            held_out, training = (photos(check).sample(task, reading) for photos in (card.coco, card.coco_training))
            own, moved = scores(held_out), scores(held_out, fitted_on=training)
            gaps = [own[name].value - moved[name].value for name in own]
            text = (
                f"{task}, {meaning}: in-sample leads by {min(gaps):.3f} to {max(gaps):.3f}; "
                f"the best is {best(own)[1].value:.3f}, or {best(moved)[1].value:.3f} transferred"
            )
            check.observed(min(gaps) >= 0, text, units=held_out.images)
