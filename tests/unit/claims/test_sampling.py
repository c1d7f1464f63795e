"""The intervals, and how often the whole-interval rule is wrong. `bench/coverage` is the long version."""

import math

import numpy as np
import pytest
from scipy import stats

from upscale_audit.claims.rules import intervals
from upscale_audit.claims.rules.margins import above_zero, against_range
from upscale_audit.claims.sampling import Estimate, Share, bootstrap

TRIALS = 400
# 5%, and two standard errors of so many trials
ABOUT_5_PERCENT = 0.05 + 2 * math.sqrt(0.05 * 0.95 / TRIALS)


def even(rng, units):
    return Share.of(rng.normal(5, 1, units), np.ones(units))


def skewed(rng, units):
    return Share.of(rng.exponential(5, units), np.ones(units))


def uneven_recall(rng, units):
    """A few units hold most of the cases."""
    cases = np.ceil(rng.lognormal(4, 1.1, units)).astype(int)
    return Share.of(rng.binomial(cases, rng.beta(2, 2, units)), cases)


def rare_errors(rng, units):
    return Share.of(rng.binomial(60, rng.beta(19.7, 0.3, units)), np.full(units, 60))


def coin(rng, units):
    return Share.of(rng.random(units) < 0.9, np.ones(units))


TRUTHS = {even: 5, skewed: 5, uneven_recall: 0.5, rare_errors: 0.985, coin: 0.9}


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 2000)


@pytest.mark.parametrize("units", [20, 32])
@pytest.mark.parametrize("population", TRUTHS)
def test_a_claim_that_is_only_just_false_is_rarely_replicated(quick, population, units):
    rng, truth = np.random.default_rng(units), TRUTHS[population]
    estimates = [population(rng, units).estimate() for _ in range(TRIALS)]
    # The margin ends just short of the truth, and is endless on the other side: the worst case.
    for low, high in ((truth + 1e-9, math.inf), (-math.inf, truth - 1e-9)):
        assert np.mean([against_range(one, low, high).holds is True for one in estimates]) <= ABOUT_5_PERCENT
    assert np.mean([against_range(one, truth, truth).holds is False for one in estimates]) <= ABOUT_5_PERCENT


@pytest.mark.parametrize("population", TRUTHS)
def test_with_enough_data_true_claims_are_replicated_and_false_ones_differ(quick, population):
    rng, truth = np.random.default_rng(0), TRUTHS[population]
    estimates = [population(rng, 600).estimate() for _ in range(20)]
    assert np.mean([against_range(one, 0.85 * truth, 1.15 * truth).holds is True for one in estimates]) >= 0.9
    assert np.mean([against_range(one, 0.5 * truth, 0.8 * truth).holds is False for one in estimates]) >= 0.9


def test_a_large_sample_gets_students_interval():
    values = np.random.default_rng(0).normal(5, 1, 1000)
    found = bootstrap(np.column_stack([values, np.ones(1000)]), lambda total: total[0] / total[1])
    for level in (90, 95):
        expected = stats.ttest_1samp(values, 0).confidence_interval(level / 100)
        assert found.interval(level) == pytest.approx(tuple(expected), abs=0.005)


@pytest.mark.parametrize("units", [2001, 100_003])
def test_a_sample_that_is_resampled_in_groups_gets_students_interval(units):
    values = np.random.default_rng(0).normal(50, 1, units)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    width = expected.high - expected.low
    as_a_ratio = Share.of(values, np.ones(units)).estimate()
    as_a_total = bootstrap(values, lambda total: total / units)
    for found in (as_a_ratio, as_a_total):
        assert (found.value, found.units) == (pytest.approx(values.mean(), rel=1e-12), units)
        assert found.interval(95) == pytest.approx(tuple(expected), abs=0.08 * width)
    assert bootstrap(values[::-1], lambda total: total / units) == as_a_total


@pytest.mark.parametrize("population", TRUTHS)
def test_grouping_does_not_replicate_a_claim_that_is_only_just_false(quick, monkeypatch, population):
    monkeypatch.setattr(intervals, "MAX_GROUPS", 40)
    rng, truth = np.random.default_rng(0), TRUTHS[population]
    low, high = np.transpose([population(rng, 210).estimate().interval(90) for _ in range(TRIALS)])
    assert np.mean(low > truth) <= ABOUT_5_PERCENT and np.mean(high < truth) <= ABOUT_5_PERCENT


def test_a_difference_stays_paired():
    rng = np.random.default_rng(1)
    whole = rng.integers(50, 500, 40)
    part = rng.binomial(whole, rng.uniform(0.2, 0.9, 40))
    difference = (Share.of(part + 1, whole) - Share.of(part, whole)).estimate()
    assert 0 < difference.low < difference.high < 0.01


def test_units_that_all_agree_get_the_exact_binomial_bound_or_none():
    exact = stats.binomtest(20, 20).proportion_ci(0.9)
    assert Share.of(np.ones(20), np.ones(20)).estimate().narrow == pytest.approx(tuple(exact))
    constant = bootstrap(np.ones((20, 2)), lambda total: total[0] / total[1])
    assert against_range(constant, 0.9, 1.1).holds is None


@pytest.mark.parametrize(
    ("estimate", "holds", "advice"),
    [
        (Estimate(1, -0.2, 2.2, 20, (0, 2)), True, ""),
        (Estimate(1, -0.2, 2.2, 19, (0, 2)), None, "at least 20 images"),
        (Estimate(1.5, 0.3, 2.7, 20, (0.5, 2.5)), None, "about 190 images would decide"),
        (Estimate(3, 1.9, 4.1, 100, (2.1, 3.9)), None, "about 250 images would decide"),
        (Estimate(3, 2.1, 3.9, 20, (2.2, 3.8)), False, ""),
        (Estimate(2, 1, 3, 20), None, "no sample would decide"),
        (Estimate(np.nan, np.nan, np.nan, 30), None, "too few of the images"),
    ],
)
def test_the_whole_interval_decides(estimate, holds, advice):
    decision = against_range(estimate, 0, 2)
    assert decision.holds is holds and advice in decision.advice and bool(advice) == bool(decision.advice)


@pytest.mark.parametrize("mean", [1, 1.6, 2.5])
def test_the_sample_that_would_decide_does_so_four_times_in_five(mean):
    def estimate(value, units):
        error = 4 / units**0.5
        return Estimate(
            value, value - 1.96 * error, value + 1.96 * error, units, (value - 1.645 * error, value + 1.645 * error)
        )

    needed = int(against_range(estimate(mean, 20), 0, 2).advice.split()[1])
    means = np.random.default_rng(0).normal(mean, 4 / needed**0.5, 1000)
    decided = [against_range(estimate(value, needed), 0, 2).holds is (mean < 2) for value in means]
    assert 0.77 < np.mean(decided) < 0.86


def test_a_direction_needs_the_95_percent_interval_to_exclude_zero():
    cases = [(1, 0.1, 2), (1, -0.1, 2), (-1, -2, -0.1)]
    assert [above_zero(Estimate(*case, 20, (0.2, 1.8))).holds for case in cases] == [True, None, False]


def test_an_estimate_shows_the_digits_that_it_needs():
    assert Estimate(0.0003, 0.0001, 0.0005, 20).show() == "0.00030 (0.00010 to 0.00050)"
    assert Estimate(0.0003, -0.5, 0.5, 20).show().startswith("0.00030 ")
    assert Estimate(99.46412, 99.2, 99.6, 20).show(4) == "99.4641 (99.2000 to 99.6000)"
