"""Histories small enough to weigh on paper. Every amount is in per cent of the bill."""

import pytest
from msgspec.structs import replace

from tare.evidence import Trial
from tare.hosts import StandingCost
from tare.tokens.report import render, summarise
from tare.tokens.result import SaverResult
from tests.tokens.report.made_up import arm, call, history, loads, part, scenario

LOGS = part("git log", 1000, share=20)


def taken(name, seen, saver="x", *retries, **fields):
    return scenario(name, call(seen, "saver"), *retries, saver=saver, **fields)


def stack(*scenarios, mix, roles=None, **fields):
    roles = roles or {"x": "rewriter"}
    savers = {name: SaverResult(status="ok", role=role) for name, role in roles.items()}
    return arm(*scenarios, savers=savers, mix=mix, **fields)


def judged(*scenarios, plain=2000, others=(), **fields):
    """Each scenario is `git log`, and prints `plain` tokens without a saver."""
    baseline = arm(*(scenario(x.id, plain, facts=x.facts) for x in scenarios))
    return summarise([baseline, stack(*scenarios, **fields), *others])


def ends(worth):
    return worth.low, worth.high, worth.verdict


def test_a_cut_is_weighed_by_its_familys_share_less_the_standing_cost():
    summary = judged(taken("a", 500), mix=history(LOGS), standing=[loads("x", 1000)])
    assert ends(summary.verdicts["x"]) == ends(summary.stack_verdict) == (14, 14, "saves")
    assert summary.contribution.verdicts[0].verdict == "keep"
    assert "on your own history, that makes the bill 14.0% lower (a saving)" in summary.headline
    assert "Keep x. For x, that rests on one scenario: a." in render(summary)


def test_a_large_cut_of_a_rare_family_is_no_gain_and_is_skipped():
    summary = judged(taken("a", 100), mix=history(part("git log", 1000, share=2)))
    assert summary.total.saved_percent > 90
    assert ends(summary.verdicts["x"]) == (1.9, 1.9, "no-gain")
    assert summary.contribution.verdicts[0].verdict == "skip"
    assert "Keep" not in render(summary)


def test_a_family_with_no_scenario_stays_or_vanishes_if_it_is_within_reach():
    mix = history(LOGS, part("go test", 1000, share=7), part("file read", 1000, share=30))
    assert ends(judged(taken("a", 2000), mix=mix).verdicts["x"]) == (0, 7, "unclear")


def test_a_cut_holds_for_longer_output_and_never_for_shorter():
    mix = history(part("git log", 100, share=30), part("git log", 10_000, share=4))
    assert ends(judged(taken("a", 1000), mix=mix).verdicts["x"]) == (2, 32, "unclear")


def test_leaving_short_output_alone_says_nothing_about_long_output():
    mix = history(part("git log", 100, share=30), part("git log", 10_000, share=4))
    assert ends(judged(taken("a", 200), plain=200, mix=mix).verdicts["x"]) == (0, 4, "no-gain")


def test_a_miss_pays_for_its_first_reply_and_one_more_request():
    missed = taken("a", 100, "x", 2000, miss="facts")
    worth = judged(missed, mix=history(replace(LOGS, retries=6, added_token=0.01))).verdicts["x"]
    assert (*ends(worth), worth.misses) == (-7, -7, "costs", 1)


def test_a_longer_call_is_paid_as_output_and_then_carried():
    wordy = scenario("a", replace(call(2000, "saver"), call_tokens=110), saver="x")
    mix = replace(history(replace(LOGS, added_token=0.01)), output_token=0.002)
    assert ends(judged(wordy, mix=mix).verdicts["x"]) == (-3, -3, "no-gain")


def test_scenarios_that_disagree_give_the_two_ends():
    summary = judged(taken("a", 200), taken("b", 1800), mix=history(LOGS))
    assert ends(summary.verdicts["x"]) == (2, 18, "unclear")


def test_an_unchecked_cut_may_always_have_been_missed():
    summary = judged(taken("a", 20, facts=()), mix=history(replace(LOGS, retries=3)))
    assert ends(summary.verdicts["x"]) == (-3.2, 19.8, "unclear")


def test_an_unchecked_cut_is_missed_at_most_as_often_as_the_checked_ones_allow():
    checked = [scenario(f"c{n}", call(2000, command="ls")) for n in range(96)]
    cut = [taken(x.id, 20) for x in checked]
    arms = arm(scenario("a", 2000, facts=()), *checked)
    worth = summarise([arms, stack(taken("a", 0, facts=()), *cut, mix=history(LOGS))]).verdicts["x"]
    assert ends(worth) == (19.23, 20, "saves")  # none of 96 is at most 3.85%


@pytest.mark.parametrize("role", ["sandbox", "graph"])
def test_a_tool_that_the_agent_may_ignore_never_saves(role):
    standing = [loads("x", 1000)]
    summary = judged(taken("a", 0), mix=history(LOGS), roles={"x": role}, standing=standing)
    assert ends(summary.verdicts["x"]) == (-1, 19, "unclear")
    assert summary.verdicts["x"].widest == "optional"


def test_a_call_that_the_script_kept_from_a_tool_is_no_evidence_on_it():
    untouched = scenario("a", 2000)
    assert judged(untouched, mix=history(LOGS), roles={"x": "sandbox"}).verdicts["x"].high == 20
    assert judged(untouched, mix=history(LOGS)).verdicts["x"].high == 0


def test_a_look_up_is_paid_once_a_conversation_and_only_if_the_tool_is_called():
    look_up = StandingCost("look-up", "Bash", "x", 90, 10, 1, "a")
    mix = replace(history(replace(LOGS, retries=4, added_token=0.06)), conversations=2)
    summary = judged(taken("a", 2000), mix=mix, roles={"x": "sandbox"}, standing=[look_up])
    assert ends(summary.verdicts["x"]) == (-2, 0, "no-gain")  # 2 of 10 results, at 4 + 6


def test_in_a_stack_a_result_counts_once():
    both = {"x": "rewriter", "y": "rewriter"}
    mix = history(LOGS, part("go test", 0, share=3))
    alone = stack(taken("a", 1000, "y"), mix=mix, roles={"y": "rewriter"}, ablation="only-y")
    summary = judged(taken("a", 500), mix=mix, roles=both, others=[alone])
    assert ends(summary.stack_verdict) == ends(summary.verdicts["x"]) == (15, 18, "saves")
    assert ends(summary.verdicts["y"]) == (10, 13, "saves")


def test_a_saver_gets_no_credit_for_what_another_took():
    summary = judged(taken("a", 500), mix=history(LOGS), roles={"x": "rewriter", "y": "rewriter"})
    assert ends(summary.verdicts["y"]) == (0, 20, "unclear")
    assert summary.verdicts["y"].range_in_words == "at most 20%"


def test_if_the_agent_ignores_a_tool_the_rest_of_the_stack_still_works():
    mix, roles = history(LOGS), {"x": "sandbox", "y": "rewriter"}
    alone = stack(taken("a", 1000, "y"), mix=mix, roles={"y": "rewriter"}, ablation="only-y")
    summary = judged(taken("a", 500), mix=mix, roles=roles, others=[alone])
    assert ends(summary.stack_verdict) == (10, 15, "saves")


def test_instructions_alone_save_nothing_or_all_the_prose():
    mix, roles = replace(history(LOGS), prose=9), {"x": "instructions"}
    summary = judged(scenario("a", 2000), mix=mix, roles=roles, standing=[loads("x", 500)])
    assert ends(summary.verdicts["x"]) == (-0.5, 8.5, "unclear")


def test_a_router_may_remove_the_schemas_that_a_history_does_not_size():
    mix = replace(history(LOGS, part("MCP", 0, share=1)), schemas=2)
    summary = judged(scenario("a", 2000), mix=mix, roles={"x": "router"})
    assert ends(summary.verdicts["x"]) == (0, 3, "no-gain")


def test_a_stored_trial_with_a_higher_bill_overrules_saves():
    trial = Trial(
        saver="x", version="1.0", source="a/b", trial="tasks", tasks=9,
        bill_change_pct=10, low_pct=2, high_pct=18,
    )  # fmt: skip
    summary = judged(taken("a", 500), mix=history(LOGS), trials=(trial,))
    assert ends(summary.verdicts["x"]) == ends(summary.stack_verdict) == (15, 15, "unclear")
    assert summary.contribution.verdicts[0].verdict == "skip"
    assert "x 1.0 on tasks" in render(summary)


def test_a_saver_that_did_not_run_has_no_range():
    missing = {"x": SaverResult(status="unavailable", reason="not installed")}
    summary = summarise([arm(scenario("a", 9)), arm(scenario("a", 9), savers=missing)])
    assert ends(summary.verdicts["x"]) == ends(summary.stack_verdict) == (None, None, "unclear")
    assert summary.verdicts["x"].fault == "not installed"


def test_the_users_history_counts_whichever_arm_was_given_it():
    bundled = replace(history(), credit="a team")
    arms = [arm(scenario("a", 2000), mix=history(LOGS)), stack(taken("a", 500), mix=bundled)]
    assert ends(summarise(arms).stack_verdict) == (15, 15, "saves")


def crashed(name):
    return taken(name, 5, "x", 2000, miss="crash", reason="failed: no such program")


def test_a_saver_that_broke_on_every_call_is_a_fault_and_no_advice_to_skip_it():
    summary = judged(crashed("a"), mix=history(replace(LOGS, retries=6)))
    worth = summary.verdicts["x"]
    assert (worth.verdict, worth.misses, worth.fault) == (
        "unclear",
        0,
        "a: failed: no such program",
    )
    assert "x had a fault on a: failed: no such program" in render(summary)
    assert "Skip" not in render(summary)


def test_a_fault_on_one_call_pays_its_retry_and_decides_nothing():
    rare = history(part("git log", 1000, share=2, retries=1))
    assert ends(judged(crashed("a"), taken("b", 0), mix=rare).verdicts["x"]) == (-1, 2, "no-gain")
    dear = history(part("git log", 1000, share=2, retries=9))
    baseline = arm(scenario("a", 2000), scenario("b", call(2000, command="ls")))
    worth = summarise([baseline, stack(crashed("a"), taken("b", 0), mix=dear)]).verdicts["x"]
    assert (*ends(worth), bool(worth.fault)) == (-9, -9, "unclear", True)


def test_a_scenario_whose_output_always_varies_measures_nothing():
    summary = judged(taken("a", 0, varies="always"), mix=history(LOGS))
    assert ends(summary.verdicts["x"]) == (0, 20, "unclear")
    assert "The plain output of a changed between runs" in render(summary)


def test_a_proxy_pays_for_the_share_of_the_context_that_it_has_written_again():
    half = scenario("a", replace(call(2000), rewrote_tokens=5010))
    mix = history(replace(LOGS, retries=1))
    summary = judged(half, mix=mix, roles={"x": "proxy"})
    # Half of 100 requests' contexts, each 0.1 to read and 11.5 times that more to write.
    assert ends(summary.verdicts["x"]) == (-57.5, -57.5, "costs")
    assert "Skip x." in render(summary)


def test_a_saver_gets_no_credit_for_a_proxys_cut():
    summary = judged(taken("a", 500), mix=history(LOGS), roles={"x": "rewriter", "y": "proxy"})
    assert (summary.verdicts["x"].low, summary.stack_verdict.low) == (0, 15)
