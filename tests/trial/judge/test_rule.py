import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tare.trial.judge import Run, detectable, detectable_saving, is_settled, judge, rule


def pairs(ratios, arm="new", solved=lambda number: True):
    return [
        run
        for number, ratio in enumerate(ratios)
        for run in (
            Run("baseline", f"t{number}", 1 + number, True),
            Run(arm, f"t{number}", (1 + number) * ratio, solved(number)),
        )
    ]


def noisy(ratio, count):
    chance = random.Random(1)
    return [ratio * chance.lognormvariate(0, 0.1) for _ in range(count)]


@pytest.mark.parametrize(
    ("before", "after", "ratio"),
    [
        ((2, True), (1, True), 0.5),
        ((2, False), (1, False), 1),
        ((2, True), (1, False), 2),
        ((2, True), (6, False), 4),
        ((1, False), (2, True), 1 / 2),
        ((6, False), (2, True), 1 / 4),
        ((2, True), (None, False), 2),
        ((2, True), (1, True, True), 2),
    ],
)
def test_the_forfeit_score(before, after, ratio):
    score = rule.forfeit_score([Run("a", "t", *before)], [Run("b", "t", *after)])
    assert math.exp(score) == pytest.approx(ratio)


REPEATS = st.lists(
    st.builds(Run, st.just(""), st.just(""), st.floats(0.01, 50), st.booleans()),
    min_size=1,
    max_size=4,
)


@given(REPEATS, REPEATS)
def test_a_tasks_score_is_the_mean_of_its_repeats_and_is_mirrored(one, other):
    for score in (rule.plain_score, rule.forfeit_score):
        each = [score([a], [b]) for a in one for b in other]
        assert score(one, other) == pytest.approx(sum(each) / len(each), abs=1e-9)
        assert score(one, other) == pytest.approx(-score(other, one), abs=1e-9)


@pytest.mark.parametrize(("others", "confidence"), [([], 0.95), (["x", "y"], 1 - 0.05 / 3)])
def test_one_look_gives_scipys_interval_at_95_per_cent_over_all_arms(others, confidence):
    ratios = noisy(0.8, 9)
    arm = judge(pairs(ratios) + [Run(name, "t0", 1, True) for name in others]).arms["new"]
    bounds = stats.ttest_1samp(list(map(math.log, ratios)), 0).confidence_interval(confidence)
    assert [arm.low, arm.high] == pytest.approx([100 * math.expm1(x) for x in bounds])


@pytest.mark.parametrize(("ratio", "verdict"), [(0.7, "cheaper"), (1, "unclear"), (1.4, "dearer")])
def test_a_planted_change_is_found(ratio, verdict):
    arm = judge(pairs(noisy(ratio, 20))).arms["new"]
    assert (arm.verdict, arm.tasks, arm.solved) == (verdict, 20, 20)
    assert arm.low < 100 * (ratio - 1) < arm.high


def test_an_arm_that_gives_up_does_not_win_though_its_cost_is_clearly_lower():
    arm = judge(pairs([0.1, 1] * 15, solved=lambda number: number % 2 == 1)).arms["new"]
    assert (arm.verdict, arm.solved) == ("unclear", 15)
    assert arm.high < 0 < arm.forfeit.low


def test_failures_with_no_cost_still_forfeit():
    arm = judge(pairs([0, 0.8] * 15, solved=lambda number: number % 2 == 1)).arms["new"]
    assert (arm.verdict, arm.tasks, arm.changed.unknown_costs) == ("unclear", 15, 15)
    assert arm.change_per_cent == pytest.approx(-20)


def test_repeats_of_two_tasks_are_still_two_tasks():
    arm = judge(pairs([0.5, 0.5]) * 50).arms["new"]
    assert (arm.verdict, arm.tasks, arm.low) == ("unclear", 2, None)


def test_equal_costs_are_unclear_whatever_the_rounding():
    runs = [Run("baseline", task, 0.1 + 0.2, True) for task in "abcd"]
    runs += [Run("new", task, 0.3, True) for task in "abcd"]
    assert judge(runs).arms["new"].verdict == "unclear"


def test_a_fault_is_no_failure():
    runs = [*pairs(noisy(0.7, 8)), Run("new", "t0", 9, False, fault="overloaded")]
    assert judge(runs).arms == judge(runs[:-1]).arms


def test_a_trial_stops_only_at_a_quarter():
    runs = pairs(noisy(0.3, 40))
    assert [done for done in range(41) if is_settled(runs[: 2 * done], 40)] == [10, 20, 30, 40]


@pytest.mark.parametrize(("done", "z"), [(10, 4.05), (20, 2.86), (30, 2.34), (40, 2.02)])
def test_each_look_has_the_t_of_its_z(done, z):
    line = stats.t.isf(stats.norm.sf(z), done - 1)
    noise = [0.1, -0.1] * (done // 2)
    for factor in (0.99, 1.01):
        ratios = [math.exp(x - factor * line * stats.sem(noise)) for x in noise]
        assert is_settled(pairs(ratios), 40) == (factor > 1)


def test_the_cap_is_the_last_look_and_an_interruption_is_none():
    runs = pairs(noisy(0.5, 13))
    assert judge(runs, planned_pairs=40, ending="cap").arms["new"].verdict == "cheaper"
    assert judge(runs, planned_pairs=40, ending="interrupted").arms["new"].verdict == "unclear"


def test_more_pairs_and_more_tasks_detect_less():
    assert detectable(3).saving_per_cent is None
    assert detectable(0.3, pair_usd=0.1).pairs == 3
    assert detectable_saving(200) < detectable_saving(50) < detectable_saving(50, tasks=4)
    assert detectable_saving(50, tasks=2) is None
