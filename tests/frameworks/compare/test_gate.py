import math
from random import Random

import pytest

from tare.frameworks.compare.gate import FIRST_LOOK, judge, judge_count, look, share_at
from tare.frameworks.dimensions import COLD_START, TURN
from tare.statistics import Ratio
from tests.frameworks.planted import DIMENSIONS


def simulate(random, effects, spread, budget_rounds):
    logs = {name: [] for name in DIMENSIONS}
    for number in range(1, 100):
        for name, values in logs.items():
            values.append(random.gauss(math.log(effects.get(name, 1)), spread))
        changes, stop = look(logs, 0.05, out_of_time=number >= budget_rounds)
        if stop:
            break
    return {name: change.verdict for name, change in changes.items()}, number


def test_all_looks_together_stay_within_the_allowance():
    early = sum(share_at(n, last=False) for n in range(FIRST_LOOK, 100_000))
    assert early + share_at(9, last=True) == pytest.approx(1, rel=1e-4)


@pytest.mark.slow
def test_even_with_every_dimension_at_the_threshold_the_gate_rarely_trips():
    random = Random(0)
    at_threshold = dict.fromkeys(DIMENSIONS, 1.05)
    runs = [simulate(random, at_threshold, 0.03, 8)[0] for _ in range(600)]
    assert (
        0
        < sum("slower" in run.values() for run in runs)
        <= 0.05 * 600 + 2 * (0.05 * 0.95 * 600) ** 0.5
    )


@pytest.mark.slow
def test_a_change_at_the_threshold_is_rarely_called_the_same():
    random = Random(7)
    runs = [simulate(random, {TURN: 1.05}, 0.02, 8)[0] for _ in range(600)]
    assert 0 < sum(run[TURN] == "same" for run in runs) <= 0.05 * 600


def test_equal_code_is_called_the_same_in_19_runs_of_20():
    random = Random(8)
    runs = [simulate(random, {}, 0.025, 7)[0] for _ in range(200)]
    assert sum(run[TURN] == "same" for run in runs) >= 190


@pytest.mark.slow
@pytest.mark.parametrize("spread", [0.01, 0.17])
def test_no_change_all_but_never_trips(spread):
    random = Random(1)
    runs = [simulate(random, {}, spread, 8)[0] for _ in range(200)]
    assert sum("slower" in run.values() for run in runs) <= 2


def test_a_tenth_more_on_the_turn_is_caught():
    random = Random(2)
    runs = [simulate(random, {TURN: 1.1}, 0.015, 6)[0] for _ in range(200)]
    assert sum(run[TURN] == "slower" for run in runs) >= 190


@pytest.mark.parametrize(("effect", "verdict"), [(274, "slower"), (5, "slower"), (0.01, "faster")])
def test_a_huge_change_is_judged_though_one_round_spends_the_budget(effect, verdict):
    random = Random(4)
    runs = [simulate(random, {COLD_START: effect}, 0.17, 1) for _ in range(100)]
    assert sum(verdicts[COLD_START] == verdict for verdicts, _ in runs) >= 99
    assert max(rounds for _, rounds in runs) <= 6


def test_an_ordinary_change_gets_no_rounds_past_the_budget():
    assert simulate(Random(5), {TURN: 1.3}, 0.05, 1)[1] == 1


def test_a_clear_slowdown_ends_the_run_without_waiting_for_the_rest():
    assert simulate(Random(6), {TURN: 3}, 0.1, 30)[1] <= 5


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(2167, 20101, "slower"), (6, 12, "slower"), (100, 105, "same"), (12, 6, "faster")],
)
def test_a_count_needs_no_rounds(old, new, verdict):
    assert judge_count(old, new, 0.05).verdict == verdict


def test_steady_timings_stop_early_and_noisy_ones_use_the_budget():
    assert simulate(Random(3), {}, 0.002, 30)[1] < 6
    verdicts, rounds = simulate(Random(3), {}, 0.3, 30)
    assert (set(verdicts.values()), rounds) == ({"inconclusive"}, 30)


@pytest.mark.parametrize(
    ("ratio", "verdict"),
    [
        (Ratio(1.1, 1.051, 1.2), "slower"),
        (Ratio(1.5, 1.049, 2.0), "inconclusive"),
        (Ratio(1.03, 1.02, 1.04), "same"),
        (Ratio(0.9, 0.85, 0.95), "faster"),
        (Ratio(9.0), "inconclusive"),
    ],
)
def test_the_verdict_follows_the_bounds(ratio, verdict):
    assert judge(ratio, 0.05).verdict == verdict
