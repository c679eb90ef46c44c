"""The sample stands for the whole, and its error says how well."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tare.judging.sampling import sample, sampling_error


@given(st.lists(st.integers(0, 10_000), max_size=40), st.integers(1, 10))
def test_a_sample_stands_for_the_whole_weight(weights, size):
    chosen = dict(sample(weights, size))
    assert len(chosen) <= size
    assert sum(weights[at] * scale for at, scale in chosen.items()) == pytest.approx(sum(weights))
    assert chosen == dict(sample(weights, size))


@pytest.mark.parametrize("size", [8, 50])
def test_the_error_covers_the_true_total_about_95_times_in_100(size):
    chance, covered = random.Random(1), 0
    for _ in range(300):
        costs = [chance.lognormvariate(0, 1) for _ in range(150)]
        saved = [cost * chance.random() for cost in costs]
        drawn = [(saved[at], scale) for at, scale in sample(costs, size)]
        estimate = sum(value * scale for value, scale in drawn)
        covered += abs(estimate - sum(saved)) <= sampling_error(drawn)
    assert 270 <= covered < 298


def test_taking_everything_leaves_no_error():
    assert sampling_error([(3, 1), (9, 1)]) == 0
