"""Which cuts count as tested, and what the others are charged."""

import pytest
from scipy.stats import binomtest

from tare.audit.run import audit
from tare.conversation import Kind, source
from tare.conversation.attribution import TextCost
from tare.judging.costs import ResultCost
from tare.judging.miss_rates import MissRates, highest_miss_rate
from tare.judging.outcomes import ResultOutcome
from tests.judging.planted import saver, session

RESULT = ResultCost(TextCost(source(Kind.SHELL), 1, 1, 8), cost=8, retry=2, token=0, output_token=0)


def cut(taken, saver="a", **fields):
    return ResultOutcome(RESULT, "replayed", taken, cut=True, saver=saver, **fields)


@pytest.mark.parametrize("kind", ["filter", "proxy"])
def test_a_cut_is_not_tested_by_a_mark_that_another_result_still_holds(tmp_path, kind):
    """The proxy leaves the first result alone because it is short, the filter as it is a read."""
    text = "def load_cart():\n" + "some words\n" * 500
    path = session(
        tmp_path,
        ("Read", {"file_path": "cart.py"}, "def load_cart():\n"),
        ("Bash", {"command": "make"}, "\n\n\n" + text),
        ("Bash", {"command": "echo load_cart"}, ""),
    )
    result = audit([path], savers=[saver(tmp_path, kind, "head")])
    ((rate,),) = (x.miss_rates for x in result.findings.values())
    assert (rate.depth, rate.cut, rate.tested) == ("more", 1, 0)
    assert result.stack_verdict.low == result.stack_verdict.likely < 0


def test_untested_cuts_are_charged_at_the_rate_of_their_saver_and_depth():
    tested = [cut(0.1, checked=True, missed=n < 1) for n in range(4)]
    rates = MissRates([*tested, cut(0.3, checked=True)])
    assert rates.likely_cost(cut(0.14)) == 10 / 4
    assert rates.worst_cost(cut(0.14)) == 10 * highest_miss_rate(1, 4)
    assert rates.likely_cost(cut(0.15)) == 0
    assert rates.likely_cost(cut(0.5)) == rates.likely_cost(cut(0.1, "b")) == 10
    assert rates.worst_cost(tested[1]) == 0


@pytest.mark.parametrize(("missed", "tested"), [(0, 1), (0, 100), (7, 20), (5, 5)])
def test_the_highest_miss_rate_is_wilsons(missed, tested):
    interval = binomtest(missed, tested).proportion_ci(method="wilson")
    assert highest_miss_rate(missed, tested) == pytest.approx(interval.high, rel=1e-3)
    assert highest_miss_rate(0, 0) == pytest.approx(1)
