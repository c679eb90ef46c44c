import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tare.errors import InputError
from tare.tokens.bill import turns
from tare.tokens.findings import arms
from tare.tokens.findings.saving import Saving
from tare.tokens.report import render, summarise
from tare.tokens.result import Repeat, SaverResult, ScenarioSet, Tokens
from tests.tokens.report.made_up import ABLATIONS, BASELINE, STACK, arm, call, loads, scenario

SUMMARY = summarise([BASELINE, STACK])


def test_totals_are_those_of_the_files():
    assert SUMMARY.total == Saving(3890, 3240, 650, 16.71)
    assert SUMMARY.output == Saving(60, 100, -40, -66.67)
    assert SUMMARY.input.stack == STACK.totals.input_tokens


def test_the_four_rows_walk_from_raw_first_results_to_the_headline():
    walk = SUMMARY.walk
    assert walk.as_advertised == Saving.between(53_030, 1010)
    assert walk.after_cuts == Saving.between(3530, 1010)
    assert walk.best_case == Saving.between(3530 + 100 + 50, 1010 + 100 + 950)
    assert walk.checked == SUMMARY.total


def test_the_figures_beside_the_rows():
    beside = SUMMARY.beside
    assert (beside.turns.baseline, beside.turns.stack) == (6 + 5, 8 + 1 + 5)
    assert (beside.untouched.scenarios, beside.untouched.percent) == (1, 10.8)
    assert (beside.unchecked.scenarios, beside.unchecked.percent) == (1, 1.29)
    assert beside.would_have_misled == 1
    assert (beside.lowest.scenario, beside.lowest.saving.saved) == ("git-log", 650 - 1700)


def test_a_scenario_that_is_left_out_takes_its_own_look_up_along():
    highest = SUMMARY.beside.highest
    assert (highest.scenario, highest.saving.saved) == ("tests", 650 + 60 + 300)


@pytest.mark.parametrize(
    "needed_again", [(), (scenario("again", call(1, tool="mcp__sandbox__run")),)]
)
def test_a_look_up_leaves_with_a_scenario_unless_another_needs_it(needed_again):
    stack = arm(*STACK.scenarios[:5], *needed_again, standing=STACK.standing.items)
    totals = arms.leaving_each_out(stack)
    assert stack.totals.total - totals["tests"] == 790 + (0 if needed_again else 300)


def test_each_savers_net_and_the_calls_that_repay_it():
    rtk, sandbox = SUMMARY.by_saver
    assert (rtk.gross, rtk.standing, rtk.net, rtk.calls_to_repay) == (1610, 100, 1510, 1)
    assert (sandbox.gross, sandbox.net, sandbox.calls_to_repay) == (-60, -860, None)


def test_a_saver_that_no_scenario_uses_loses_its_standing_cost():
    idle = arm(scenario("a", 80), savers=["idle"], standing=[loads("idle", 20)])
    summary = summarise([arm(scenario("a", 80)), idle])
    assert summary.by_saver[0].net == summary.total.saved == -20
    assert summary.headline.startswith("This stack (idle) saves no tokens: it costs 20 more (20.0%")


def test_a_router_is_credited_with_the_catalogue_that_it_hides():
    routed = arm(
        scenario("a", call(40, "saver"), call(80, "saver"), saver="router"),
        savers={"router": SaverResult(status="ok", role="router")},
        standing=[loads("router", 200)],
    )
    summary = summarise([arm(scenario("a", 80), standing=[loads(None, 1000)]), routed])
    assert (summary.by_saver[0].standing, summary.by_saver[0].net) == (-800, 750)
    assert summary.walk.best_case == summary.total  # its look-up is no retry


def test_a_baseline_of_nothing_gives_zero_per_cent():
    failed = scenario("a", status="failed")
    summary = summarise([arm(failed), arm(failed, savers=["x"], standing=[loads("x", 5)])])
    assert summary.total == Saving(0, 5, -5, 0.0)
    assert summary.headline.startswith("No saving could be measured")


def test_a_scenario_that_failed_on_one_arm_leaves_both_totals():
    baseline = arm(scenario("a", 80), scenario("b", 9000))
    stack = arm(scenario("b", status="failed", reason="flaky"), scenario("a", 30), savers=["x"])
    summary = summarise([baseline, stack])
    assert (summary.total, summary.failed) == (Saving(100, 50, 50, 50.0), {"b": "flaky"})


def test_the_first_sentence_answers_and_names_the_missing_saver():
    assert "saves 650 tokens (16.7%, estimated) over these 5 scenarios" in SUMMARY.headline
    assert "router is unavailable: put your own copy on PATH" in render(SUMMARY)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([], "at least one result file"),
        ([BASELINE, BASELINE], "needs one baseline result, and these files hold 2"),
        ([STACK, *ABLATIONS], "needs one baseline result, and these files hold 0"),
        ([BASELINE, STACK, STACK], "the same stack"),
        ([BASELINE, replace(STACK, host="raw")], "differ in host"),
        ([BASELINE, replace(STACK, scenarios=())], "differ in scenarios"),
        ([BASELINE, STACK, replace(ABLATIONS[0], workload=ScenarioSet())], "differ in tree"),
    ],
)
def test_files_that_make_no_comparison_are_refused(results, message):
    with pytest.raises(InputError, match=message):
        summarise(results)


@pytest.mark.parametrize(
    "later", [{"run_id": "later"}, {"created": "2026-01-02T03:04:06+00:00"}], ids=["now", "0.1.0"]
)
def test_ablations_left_from_an_earlier_run_are_refused(later):
    baseline, stack = (replace(x, **later) for x in (BASELINE, STACK))
    for pair in ((baseline, stack), (BASELINE, stack), (baseline, STACK)):
        with pytest.raises(InputError, match=r"only-rtk\.json is left from another run"):
            summarise([*pair, ABLATIONS[0]])
        assert summarise(pair).total == SUMMARY.total


def test_the_model_that_was_chosen_for_one_arm_prices_both():
    baseline = replace(BASELINE, model="gpt-5", chose_prices=True)
    assert summarise([baseline, STACK]).bill.model == "gpt-5"


def test_the_conversation_holds_the_prompt_first_and_a_look_up_where_it_was_needed():
    stack = replace(STACK, scenarios=STACK.scenarios[:2])
    assert [turn[:2] for turn in turns(stack)] == [
        *((10_000 + 650 + 10, 10), (300, 0)),
        *((10, 20), (280, 10), (50, 10), (500, 10), (200, 0)),
    ]


def test_the_bill_of_two_files_on_paper():
    stack = arm(
        scenario("a", call(90, "saver"), saver="x"), savers=["x"], standing=[loads("x", 90)]
    )
    bill = summarise([arm(scenario("a", 980)), stack]).bill
    # At $1 and $5 a million: 10,010 + 11,000 + 10 × 5, against 10,100 + 10,200 + 10 × 5.
    assert (bill.uncached.baseline.usd, bill.uncached.stack.usd) == (0.02106, 0.02035)


def test_a_model_with_no_price_has_an_unknown_bill_and_not_a_free_one():
    summary = summarise([BASELINE, replace(STACK, model="no-such-model"), *ABLATIONS])
    assert summary.bill is None
    assert "no price is known for no-such-model" in render(summary)
    assert "$" not in render(summary)


def repeated(result, *runs):
    repeats = tuple(Repeat(Tokens(50 + sum(run.values())), run) for run in runs)
    return replace(result, repeats=repeats)


@pytest.mark.parametrize(("drift", "within"), [(10, True), (11, False)])
def test_the_spread_is_held_against_one_per_cent_of_the_baseline(drift, within):
    plain = arm(scenario("a", 880), scenario("b", 30), scenario("c", 1))
    first = {"a": 900, "b": 50, "c": 21}
    baseline = repeated(plain, first, first)
    stack = repeated(replace(plain, mode="stack"), first | {"a": 400}, {"a": 400 + drift, "b": 50})
    summary = summarise([baseline, stack])
    assert [run.saved for run in summary.spread.runs] == [500, 500 - drift]
    assert (summary.spread.within_threshold, summary.spread.varying) == (within, {"a": drift})
    assert "Failed in some runs, and left out of all: c." in render(summary)


def test_reruns_that_differ_only_in_a_standing_cost_name_it():
    plain, run = arm(scenario("a", 880)), {"a": 900}
    stack = replace(
        plain, mode="stack", repeats=(Repeat(Tokens(950), run), Repeat(Tokens(990), run))
    )
    report = render(summarise([repeated(plain, run, run), stack]))
    assert "Varied most: the savers' own words (by 40)." in report


sizes = st.integers(0, 5000)
steps = st.lists(sizes, min_size=1, max_size=3)
takers = st.sampled_from([None, "x", "y"])


@given(st.lists(st.tuples(steps, steps, takers), min_size=1, max_size=5), sizes, sizes)
def test_every_token_is_accounted_for(work, x, y):
    baseline = arm(*(scenario(f"s{i}", *plain) for i, (plain, _, _) in enumerate(work)))
    taken = [
        scenario(f"s{i}", *(saved if saver else plain), saver=saver)
        for i, (plain, saved, saver) in enumerate(work)
    ]
    stack = arm(*taken, savers=["x", "y"], standing=[loads("x", x), loads("y", y)])
    summary = summarise([baseline, stack])
    saved = baseline.totals.total - stack.totals.total
    assert summary.input.saved + summary.output.saved == summary.total.saved == saved
    assert sum(account.net for account in summary.by_saver) == saved
    assert sum(row.total.saved for row in summary.scenarios) + summary.standing.saved == saved
    retries = sum(row.retry_tokens for row in summary.scenarios)
    assert summary.walk.best_case.stack + retries == summary.total.stack
    assert sum(map(sum, turns(stack))) == 10_000 + stack.totals.total


@given(st.permutations([BASELINE, STACK, *ABLATIONS]))
def test_the_order_of_the_files_does_not_matter(results):
    assert summarise(results) == summarise([BASELINE, STACK, *ABLATIONS])
