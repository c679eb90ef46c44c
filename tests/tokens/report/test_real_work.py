"""`tare tokens` repeats audits' verdicts, and takes no figure of a real bill from its scenarios."""

import pytest
from msgspec.structs import replace

from tare.evidence import BilledTrial, verdict_of
from tare.evidence.words import CONDITION
from tare.tokens.report import render, summarise
from tare.tokens.result import SaverResult
from tests.tokens.report.made_up import arm, call, history, judged, loads, scenario

ROLES = {"x": "rewriter", "y": "rewriter", "box": "sandbox", "map": "graph", "via": "proxy"}
ROLES |= {"terse": "instructions", "router": "router"}


def summary(names, *histories, seen=500, **fields):
    """The first of the savers takes one scenario, whose plain reply has 2,000 tokens."""
    savers = {name: SaverResult(status="ok", role=ROLES[name]) for name in names.split()}
    taken = scenario("a", call(seen, "saver"), saver=names.split()[0])
    stack = arm(taken, **{"savers": savers, "histories": histories} | fields)
    return summarise([arm(scenario("a", 2000)), stack])


def figures(verdict):
    return verdict.low, verdict.likely, verdict.high, verdict.verdict


@pytest.mark.parametrize("seen", [1, 5000])
def test_the_verdict_is_the_audits_whatever_the_scenarios_saved(seen):
    own = history(judged("x", saved=14, error=2))
    found = summary("x", own, seen=seen)
    assert found.verdicts["x"] == found.stack_verdict == own.savers["x"].verdict
    assert found.headline.endswith(". On your own history it saves about 14% of the bill.")
    assert (found.real_work.saved, found.contribution.verdicts[0].verdict) == (14, "keep")
    assert "Keep x." in render(found)


def test_teams_give_the_lowest_low_the_median_and_the_highest_high():
    teams = [history(judged("x", saved=x, error=0.5), credit=f"team {x}") for x in (-6, -2, -1)]
    found = summary("x", *teams)
    assert figures(found.verdicts["x"]) == (-6.5, -2, -0.5, "no-gain")
    assert "On three teams' real work it saves nothing: it adds about 2% to" in found.headline
    assert "| team -6 | -6% (-6.5% to at most -5.5%) |" in render(found)
    assert (found.real_work.conversations, found.real_work.saved) == (12, -2)


def test_a_saver_with_no_verdict_gets_a_bound_and_the_command_that_replays_it():
    savers = {"x": SaverResult(status="ok", role="rewriter", path="~/my savers/x.toml")}
    found = summary("x", history(), seen=1, savers=savers, standing=[loads("x", 1000)])
    assert figures(found.stack_verdict) == (-1, None, 3, "no-gain")  # shell results are 4%
    assert found.headline.endswith("so what it does to a real bill is unknown.")
    assert "is an upper limit, not a forecast" in render(found)
    assert "tare audit --with \\~/'my savers/x.toml'" in render(found)
    assert [(x.family, x.unmeasured, x.scenarios) for x in found.real_work.families] == [
        ("git log", 3, ()),
        ("grep", 1, ()),
    ]


@pytest.mark.parametrize(("name", "high"), [("terse", 9), ("router", 2), ("box", 24), ("via", 24)])
def test_a_bound_is_all_that_the_role_can_reach(name, high):
    found = summary(name, replace(history(), prose=9, schemas=2)).verdicts[name]
    assert (found.likely, found.high, found.replayed) == (None, high, False)


def test_the_stack_is_the_audits_and_comes_with_its_condition():
    each = judged("x", saved=9), judged("box", saved=-1, used_well=20)
    own = history(*each, stack=judged("box", "x", saved=-3, has_optional_tools=True))
    found = summary("x box", own)
    assert found.stack_verdict == own.stack.verdict
    assert found.headline.endswith(f"it adds about 3% to the bill, {CONDITION}.")
    assert "adds about 1% if unused; saves at most 20% if used well" in render(found)


def test_savers_that_compete_for_results_and_were_never_replayed_as_one_have_a_bound():
    own = history(judged("x", saved=3), judged("y", saved=3))
    found = summary("x y", own)
    assert (found.stack_verdict.likely, found.stack_verdict.high) == (None, 4)
    assert "tare audit --with x --with y" in render(found)


def test_a_part_of_the_audited_stack_does_not_get_the_wholes_verdict():
    each = judged("x", saved=9), judged("map", saved=0, standing=1, used_well=20, replayed=False)
    own = history(*each, stack=judged("box", "map", "x", saved=-3))
    assert figures(summary("x map", own).stack_verdict) == (8, 8, 8, "saves")


def test_a_stored_trial_with_a_higher_bill_overrules_the_teams():
    trial = BilledTrial(
        saver="x", version="1.0", source="a/b", trial="tasks", tasks=9,
        bill_change_pct=10, low_pct=2, high_pct=18,
    )  # fmt: skip
    found = summary("x", history(judged("x", saved=15), credit="a team"), trials=(trial,))
    assert figures(found.verdicts["x"]) == figures(found.stack_verdict) == (15, 15, 15, "unclear")
    assert found.contribution.verdicts[0].verdict == "skip"
    assert "x 1.0 on tasks" in found.headline


def test_a_verdict_on_another_version_says_so():
    own = history(replace(judged("x", saved=1), version="0.9"))
    assert "The verdict on x is that of version 0.9" in render(summary("x", own))


def test_a_saver_that_did_not_run_has_no_range():
    missing = {"x": SaverResult(status="unavailable", reason="not installed")}
    found = summary("x", history(judged("x", saved=9), credit="a team"), savers=missing)
    assert figures(found.verdicts["x"]) == (None, None, None, "unclear")
    assert (found.verdicts["x"].fault, found.stack_verdict.high) == ("not installed", None)


def test_a_saver_that_broke_on_every_call_is_a_fault_and_no_advice_to_skip_it():
    crashed = scenario("a", call(5, "saver"), 2000, saver="x", miss="crash", reason="no program")
    found = summarise([arm(scenario("a", 2000)), arm(crashed, savers=["x"])])
    assert (found.verdicts["x"].verdict, found.verdicts["x"].fault) == ("unclear", "a: no program")
    assert "Skip" not in render(found)


def test_the_users_history_counts_whichever_arm_was_given_it():
    own = history(judged("x", saved=15))
    stack = arm(scenario("a", 9), savers={"x": SaverResult(status="ok", role="rewriter")})
    found = summarise([arm(scenario("a", 2000), histories=(own,)), stack])
    assert found.stack_verdict == verdict_of(["x"], standing=0, saved=15)
