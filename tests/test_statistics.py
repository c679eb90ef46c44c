import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tare.statistics import median_interval, outliers, paired_ratio, t_beyond, unpaired_ratio

LOGS = [0.1, 0.12, 0.07, 0.11, 0.15]


def test_the_paired_interval_is_students():
    expected = stats.ttest_1samp(LOGS, 0).confidence_interval(0.95)
    found = paired_ratio(LOGS, 0.025)
    assert [math.log(found.low), math.log(found.high)] == pytest.approx(list(expected))


def test_the_unpaired_interval_is_welchs():
    other = [0.0, 0.3, -0.2]
    expected = stats.ttest_ind(LOGS, other, equal_var=False).confidence_interval(0.95)
    found = unpaired_ratio([math.exp(x) for x in LOGS], [math.exp(x) for x in other], 0.025)
    assert [math.log(found.low), math.log(found.high)] == pytest.approx(list(expected))


@pytest.mark.parametrize(("count", "ranks"), [(1, (1, 1)), (7, (1, 7)), (9, (2, 8)), (20, (6, 15))])
def test_the_medians_interval_matches_the_sign_tests_table(count, ranks):
    assert median_interval(range(1, count + 1)) == ranks


def test_only_a_sample_far_from_the_rest_is_flagged():
    assert outliers([10, 10.1, 9.9, 10, 10.4, 25]) == [25]


@given(st.lists(st.floats(-20, 20), min_size=2, max_size=30))
def test_swapping_the_sides_inverts_the_interval(logs):
    forward, backward = paired_ratio(logs, 0.001), paired_ratio([-x for x in logs], 0.001)
    assert forward.low <= forward.value <= forward.high
    assert forward.low * backward.high == pytest.approx(1)


@pytest.mark.parametrize("freedom", [1, 1.7, 2, 6, 30.5, 999, 50_000])
@pytest.mark.parametrize("tail", [0.49, 0.025, 1e-3, 1e-6])
def test_students_t_is_scipys(tail, freedom):
    assert t_beyond(tail, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-4)
