from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from tare.tokens.report import summarise
from tests.tokens.report.made_up import ABLATIONS, BASELINE, STACK, arm, call, loads, scenario


def ablated(replies, standing=0):
    """Each saver has a scenario of its own, whose plain reply is 1,000 tokens."""

    def stack(names):
        scenarios = [
            scenario(x, call(seen, "saver"), saver=x) if x in names else scenario(x, 1000)
            for x, seen in replies.items()
        ]
        return arm(
            *scenarios, savers=list(names) or None, standing=[loads(x, standing) for x in names]
        )

    sizes = {0, 1, len(replies) - 1, len(replies)}
    return summarise([stack(names) for size in sizes for names in combinations(replies, size)])


def test_the_best_stack_and_a_verdict_on_each_saver():
    found = summarise([BASELINE, STACK, *ABLATIONS]).contribution
    assert [x.total.stack for x in found.stacks] == [1770, 3890, 3240, 4750]  # by the bill
    assert found.best == ("rtk",)
    rtk, sandbox = found.verdicts
    assert (rtk.verdict, rtk.alone.saved, rtk.in_stack.saved) == ("skip", 2120, 1510)
    assert (sandbox.verdict, sandbox.alone.saved, sandbox.in_stack.saved) == ("skip", -860, -1470)
    assert [(x.scenario, x.total.saved) for x in rtk.makes_worse] == [
        ("search", -60),
        ("listing", -30),
    ]
    assert rtk.rests_on == sandbox.rests_on == ()


def test_without_ablation_a_stack_of_several_has_verdicts_and_no_contribution():
    summary = summarise([BASELINE, STACK])
    assert summary.contribution is None
    assert set(summary.verdicts) == set(STACK.savers)


def test_a_saver_that_saves_tokens_but_raises_the_bill_is_not_the_best_stack():
    retried = scenario("a", call(5, "saver"), call(5, "follow-up"), saver="x", miss="facts")
    summary = summarise([arm(scenario("a", 100)), arm(retried, savers=["x"])])
    assert (summary.contribution.best, summary.contribution.fewest_tokens) == ((), ("x",))


def test_with_no_price_the_tokens_decide():
    retried = scenario("a", call(5, "saver"), call(5, "follow-up"), saver="x", miss="facts")
    summary = summarise([arm(scenario("a", 100)), arm(retried, savers=["x"], model="no-such")])
    assert summary.contribution.best == ("x",)


def test_a_saver_that_changes_nothing_is_skipped_and_the_baseline_is_best():
    summary = summarise([arm(scenario("a", 100)), arm(scenario("a", 100), savers=["x"])])
    assert (summary.contribution.verdicts[0].verdict, summary.contribution.best) == ("skip", ())


@given(st.lists(st.integers(0, 2000), min_size=3, max_size=3))
def test_when_every_stack_was_tried_the_best_holds_each_saver_that_pays(sizes):
    found = ablated(dict(zip("abc", sizes, strict=True))).contribution
    paying = tuple(name for name, size in zip("abc", sizes, strict=True) if size < 1000)
    assert found.best == paying
