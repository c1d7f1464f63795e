import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from upscale_audit.base.distributions import chi2_sf, f_sf, normal_sf, t_isf, t_sf

FREEDOM = st.floats(0.5, 100) | st.integers(1, 1_000_000)


def close(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-250)


def scipy_f_sf(f, df1, df2):
    """SciPy 1.15's own upper tail loses digits for a tiny f, where its lower tail does not."""
    return 1 - stats.f.cdf(f, df1, df2) if f < 1 else stats.f.sf(f, df1, df2)


def test_a_tiny_f_matches_the_normal_density_at_zero():
    assert 1 - f_sf(1e-9, 1, 157_751) == pytest.approx(math.sqrt(2e-9 / math.pi), rel=1e-5)


@given(st.floats(-40, 40), FREEDOM)
def test_normal_and_t_tails_match_scipy(value, df):
    assert normal_sf(value) == close(stats.norm.sf(value))
    assert t_sf(value, df) == close(stats.t.sf(value, df))


@example(1e-9, 1, 157_751)
@given(st.floats(1e-9, 1000), st.integers(1, 500), FREEDOM)
def test_f_tail_matches_scipy(f, df1, df2):
    assert f_sf(f, df1, df2) == close(scipy_f_sf(f, df1, df2))


@given(st.floats(1e-9, 5), FREEDOM)
def test_chi2_tail_matches_scipy(share_of_mean, df):
    assert chi2_sf(share_of_mean * df, df) == close(stats.chi2.sf(share_of_mean * df, df))


@given(st.floats(1e-9, 0.4), FREEDOM)
def test_t_quantile_matches_scipy(p, df):
    assert t_isf(p, df) == close(stats.t.isf(p, df))


def test_the_ends():
    assert (t_sf(0, 3), t_sf(math.inf, 3), t_sf(-math.inf, 3)) == (0.5, 0, 1)
    assert (chi2_sf(0, 2), chi2_sf(math.inf, 2), f_sf(0, 2, 3)) == (1, 0, 1)
    assert math.isnan(t_sf(math.nan, 3)) and math.isnan(chi2_sf(math.nan, 3))


@pytest.mark.parametrize("f", [1e-9, 0.5, 1, 4, 40, 1600])
@pytest.mark.parametrize("df1", [1, 3, 500, 20_000])
@pytest.mark.parametrize("df2", [1, 7.3, 1000, 1_000_000])
def test_f_tail_with_many_degrees_of_freedom(f, df1, df2):
    assert f_sf(f, df1, df2) == close(scipy_f_sf(f, df1, df2))
