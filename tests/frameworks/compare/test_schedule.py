"""The gate's use of its budget, on made-up sides and a made-up clock."""

from random import Random
from types import SimpleNamespace

import pytest

from tare.frameworks.compare import run
from tare.frameworks.dimensions import COLD_START
from tare.frameworks.workload import Workload
from tests.frameworks.planted import made_up_row


@pytest.fixture
def plan(monkeypatch):
    """Gives the result of two sides that take these seconds to launch, and next to none after."""
    clock, random = SimpleNamespace(now=0), Random(0)

    class Side:
        status, operations = "ok", ()

        def __init__(self, seconds, *_, **__):
            self.seconds, self.launches = seconds, []

        def launch(self):
            clock.now += self.seconds
            self.launches.append(self.seconds * random.lognormvariate(0, 0.15))

        def row(self):
            steady = [1] * len(self.launches)
            return made_up_row("x", lambda name: self.launches if name == COLD_START else steady)

        def __getattr__(self, step):
            return lambda *_: 0

    def measure(old, new, budget):
        sides = run.ComparisonPlan(
            ("old", "new"), (old, new), Workload(), "A", 0.05, budget, 0, True
        )
        return run.measure_comparison(sides, clock=lambda: clock.now)

    monkeypatch.setattr(run, "Benchmark", Side)
    return measure


def test_no_round_starts_that_would_pass_the_budget(plan):
    result = plan(3, 3, budget=40)
    assert (result.workload.trials, result.seconds, result.stop) == (6, 36, "budget")
    assert result.passed


def test_a_side_that_sleeps_25_s_at_import_trips_the_gate(plan):
    result = plan(0.09, 25, budget=40)
    assert result.pairs[0].dimensions[COLD_START].verdict == "slower"
    assert result.tripped
    assert result.workload.trials <= 3


def test_two_slow_sides_get_one_round_and_no_verdict(plan):
    result = plan(25, 25, budget=80)
    assert (result.workload.trials, result.too_few_rounds, result.passed) == (1, True, False)
