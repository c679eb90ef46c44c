import pytest

from tare.frameworks.live.relay import Relayed
from tare.frameworks.live.relay.retries import ProviderAnswer
from tare.frameworks.live.samples import sample


def request(arrived, model, own=0.0, lost=0.0, cost=0.001):
    answer = ProviderAnswer(None, "", cost, model, lost, ())
    return Relayed(None, answer, (), arrived, arrived + lost + model + own)


def test_figures_worked_out_on_paper():
    """The framework takes 0.1 s around each request. The second waited 30 s on a rate limit."""
    requests = [
        request(100.1, 1.0, own=0.01),
        request(101.21, 2.0, lost=30),
        request(133.31, 0.5),
        request(133.91, 0.5),
    ]
    assert sample(requests, [0, 1, 2], [1.16, 33.26, 33.86], wall=34.51) == pytest.approx(
        {
            "first-turn-latency": 1150,
            "per-turn-p50": 1150,  # of 1,150, 2,100 and 600
            "total-cost-usd": 0.004,
            "framework-time": 500,
            "framework-share": 100 * 0.5 / 4.5,
        }
    )


def test_requests_that_overlap_are_waited_for_once():
    requests = [request(0, 2), request(0.5, 1), request(2, 1)]
    assert sample(requests, [0], [2.0], wall=4)["framework-time"] == 1000


def test_one_unknown_cost_makes_the_total_unknown():
    assert "total-cost-usd" not in sample([request(0, 1), request(1, 1, cost=None)], [0], [1], 2)
