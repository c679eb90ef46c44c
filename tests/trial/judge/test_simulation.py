"""The published simulation, with few draws. The margins allow for that."""

import random
from itertools import permutations
from pathlib import Path

import pytest

from benchmarks import trial_verdicts as simulation
from tare.trial.judge import Run, detectable_saving, rule

pytestmark = pytest.mark.slow

BILLED = Path(__file__).parents[4] / "shared/trials"


def made_up():
    """Like SWE-bench's runs: costs that vary by a third, and a few tasks that are hard."""
    chance = random.Random(0)
    tasks = []
    for solving in [1] * 35 + [0.6] * 10 + [0] * 5:
        costs = [chance.lognormvariate(0, 0.36) for _ in range(4)]
        runs = [Run("", "", cost, chance.random() < solving) for cost in costs]
        tasks.append(list(permutations(runs, 2)))
    return tasks


@pytest.fixture(params=["made up", "SWE-bench"])
def tasks(request):
    if request.param == "made up":
        return made_up()
    if not BILLED.exists():
        pytest.skip("the public billed runs are not in ../shared")
    return simulation.read_sources(BILLED)[request.param]


def test_false_alarms_and_a_quitters_wins_are_rare(tasks):
    assert simulation.false_alarms(tasks, 40, 400) <= 5
    assert simulation.quitter_wins(tasks, 40, 200) <= 1


def test_what_is_called_detectable_is_found_about_four_times_in_five(tasks):
    change = simulation.saving(detectable_saving(40) / 100)
    assert 65 < simulation.rates(tasks, 40, change, 300)["cheaper"] < 92


def test_without_the_forfeit_score_a_quitter_would_win(monkeypatch):
    monkeypatch.setattr(rule, "forfeit_score", rule.plain_score)
    assert simulation.quitter_wins(made_up(), 40, 20) == 100
