"""Proxies of known worth, in scenarios."""

import sys
from pathlib import Path

import pytest

from tare.tokens.report import summarise
from tests.tokens.repositories import repository
from tests.tokens.runs import run, saver_file, steps

PROXY = str(Path(__file__).with_name("editing_proxy.py"))
SCENARIOS = {name: {"read": "notes.txt", "expect": ["needle"]} for name in "abc"}


@pytest.fixture
def weigh(tmp_path):
    repo = repository(tmp_path / "repo", {"notes.txt": "needle" + " padding" * 200})

    def through(habit, *others, scenarios=SCENARIOS, offers_more="never", **options):
        command = [sys.executable, PROXY, "{port}", "{upstream}", habit]
        proxy = saver_file(
            tmp_path, "proxy", "proxy", *command, instructions="", offers_more=offers_more
        )
        return run(repo, scenarios, proxy, *others, tokenizer="bytes/4", **options)

    return through


def test_a_proxy_that_changes_nothing_is_worth_nothing(weigh):
    baseline, stack = weigh("passes")
    assert (stack.scenarios, stack.totals) == (baseline.scenarios, baseline.totals)


def test_removed_padding_is_recovered_exactly(weigh):
    arms = weigh("trims")
    assert summarise(arms).total.saved == 3 * 200 * len(" padding") // 4
    assert {(x.saver, x.status) for x in arms[1].scenarios} == {("proxy", "ok")}


@pytest.mark.parametrize(("offer", "misled"), [("never", True), ("[.]{3}", False)])
def test_a_lost_fact_is_paid_for_again(weigh, offer, misled):
    baseline, stack = weigh("empties", offers_more=offer)
    assert {x.misleading for x in stack.scenarios} == {misled}
    assert {(x.saver, x.lost_facts) for x in stack.scenarios} == {("proxy", (("needle",),))}
    assert stack.totals.total > baseline.totals.total


@pytest.mark.parametrize(("habit", "rise"), [("dates", 100), ("forgets", 0), ("asks-twice", 5)])
def test_a_broken_cache_and_requests_of_its_own_are_on_the_bill(weigh, habit, rise):
    summary = summarise(weigh(habit))
    assert summary.total.saved <= 0
    assert summary.bill.cached.saved_percent < -rise


def test_an_added_tool_is_standing_cost(weigh):
    summary = summarise(weigh("adds-a-tool"))
    assert -125 < summary.total.saved == summary.standing.saved < -100


def test_a_proxy_that_cannot_start_costs_only_its_own_row(weigh, tmp_path):
    short = saver_file(tmp_path, "short", "filter", "head", "-c", "6")
    scenarios = {"a": {"run": "cat notes.txt", "expect": ["needle"]}}
    baseline, stack, *rest = weigh("cannot-start", short, scenarios=scenarios, ablate=True)
    assert stack.savers["proxy"].status == "failed"
    assert "no licence file" in stack.savers["proxy"].reason
    assert [(x.saver, steps(x)) for x in stack.scenarios] == [("short", ["saver"])]
    assert [x.ablation for x in rest] == ["only-short", "without-short"]
    assert summarise([baseline, stack, *rest]).total.saved > 0


def test_a_result_counts_once_behind_another_saver(weigh, tmp_path):
    half = saver_file(tmp_path, "half", "filter", "head", "-c", "806", instructions="")
    scenarios = {"a": {"run": "cat notes.txt", "expect": ["needle"]}}
    arms = weigh("trims", half, scenarios=scenarios, ablate=True)
    seen = {x.ablation or x.mode: x.scenarios[0].calls[0].seen_tokens for x in arms}
    assert seen == {"baseline": 402, "stack": 2} | {
        **dict.fromkeys(["only-half", "without-proxy"], 202),
        **dict.fromkeys(["only-proxy", "without-half"], 2),
    }
    assert arms[1].scenarios[0].saver == "half"
