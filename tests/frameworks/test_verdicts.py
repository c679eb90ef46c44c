from random import Random

import pytest

from tare.frameworks.dimensions import TURN
from tare.frameworks.result import Dimension
from tare.frameworks.verdicts import log_ratios, ranking
from tests.frameworks.planted import DIMENSIONS, made_up_row


def noisy(name, centre, random, spread=0.1, **fields):
    def samples(_):
        return [centre * random.lognormvariate(0, spread) for _ in range(7)]

    return made_up_row(name, samples, **fields)


def test_equal_frameworks_get_a_winner_in_at_most_one_run_in_twenty():
    random = Random(1)
    runs = [[noisy(name, 10, random) for name in "ab"] for _ in range(2000)]
    false_wins = sum(any(ranking(rows, x).winner for x in DIMENSIONS) for rows in runs)
    assert 0 < false_wins <= 0.05 * len(runs) + 2 * (0.05 * 0.95 * len(runs)) ** 0.5


def test_a_winner_must_beat_every_rival():
    random = Random(2)
    fast, close, slow = (noisy(*pair, random) for pair in (("f", 10), ("c", 10.2), ("s", 30)))
    assert ranking([fast, slow], TURN).winner is fast
    assert ranking([fast, close, slow], TURN).winner is None
    assert {row.framework for row in ranking([fast, close, slow], TURN).leaders} == {"f", "c"}


@pytest.mark.parametrize(("rival", "wins"), [(101.9, False), (102.1, True)])
def test_a_certain_lead_must_still_exceed_two_per_cent(rival, wins):
    rows = [made_up_row("a", [100] * 7), made_up_row("b", [rival] * 7)]
    assert (ranking(rows, TURN).winner is rows[0]) == wins


def test_one_trial_proves_nothing():
    assert ranking([made_up_row("a", [1]), made_up_row("b", [100])], TURN).winner is None


@pytest.mark.parametrize("fields", [{"floor": True}, {"own_loop": "ours"}, {"mode": "B"}])
def test_floors_own_loops_and_live_rows_are_never_ranked(fields):
    found = ranking([made_up_row("a", [1] * 7, **fields), made_up_row("b", [9] * 7)], TURN)
    assert not found.contested
    assert found.winner is None


def test_ratios_come_from_neighbouring_bursts_so_drift_cancels():
    drifting = Dimension("ms", 2, [2], [[1, 2, 8]])
    shorter = Dimension("ms", 3, [3], [[2, 4]])
    assert log_ratios(shorter, drifting) == [pytest.approx(0.693147)]
