"""The scripted agent's rules, on a host that runs nothing."""

import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tare import processes
from tare.counting import tokenizer
from tare.hosts import Hook, HookError, ToolCall
from tare.savers import Driver, Installation, Workplace
from tare.terminal import quiet
from tare.tokens.arms import ArmRunner
from tare.tokens.guarded import GuardedDriver
from tare.tokens.outcomes import tokens_spent
from tare.tokens.result import SaverResult
from tare.tokens.scenarios import Scenario
from tare.tokens.stack import Stack
from tests.hosts.fake import HANGS, FakeHost

LOG = "hay\n" * 100 + "needle"


def saver(name="box", role="sandbox", **members):
    """By default it turns the command `x` into `box x`."""
    members = {"first": lambda _, task: [ToolCall.bash(f"{name} {task.run}")], **members}
    return type("Made", (Driver,), {"name": name, "role": role, "call_outs": {}, **members})()


def arms(replies, *drivers, commands=("log",), strategies=(), ablate=False, read_only=False):
    scenarios = [Scenario(x, "What?", x, noise="high", expect=("needle",)) for x in commands]
    ways = {"strategy": next(iter(strategies), None), "strategies": dict.fromkeys(strategies, 0)}
    states = {x.name: SaverResult(status="ok", role=x.role, **ways) for x in drivers}
    stack = Stack(Workplace(Path(), {}), tuple(map(GuardedDriver, drivers)), states)
    host = FakeHost({"log": LOG, **replies})
    runner = ArmRunner(scenarios, host.open, tokenizer("bytes/4"), quiet, read_only)
    baseline = runner.baseline(stack)
    return [baseline, *runner.stacks(stack, baseline, ablate=ablate)]


def raises(*_):
    raise KeyError("oops")


def hooked(rewrite):
    plain = {"first": lambda _, task: [ToolCall.bash(task.run)]}
    return saver(role="rewriter", installation=Installation(hook=Hook("box", rewrite)), **plain)


def hook_hangs(_):
    raise HookError("timed out", timed_out=True)


MORE = {"follow_up": lambda *_: ToolCall.bash("more")}
FAULTS = {
    "hangs": (saver(), HANGS, "timed out"),
    "fails": (saver(), ("out of memory", 1), "out of memory"),
    "cannot-start-it": (saver(crashed=lambda *_: True), "no runner", "no runner"),
    "hook-hangs": (hooked(hook_hangs), "", "timed out"),
    "hook-raises": (hooked(raises), "", r"raised KeyError: 'oops' \(test_agent.py, line \d+\)"),
    "hook-gives-nul": (hooked(lambda _: "a\0b"), "", "no command"),
    "follow-up-hangs": (saver(**MORE), "hay", "timed out"),
    **{
        f"{method}-raises": (
            saver(**{method: raises}),
            "hay",
            rf"`{method}` raised KeyError: 'oops' \(test_agent.py, line \d+\)",
        )
        for method in ("first", "answer", "crashed", "follow_up", "offers_more")
    },
    "exits": (saver(answer=lambda *_: exit(3)), "needle", "SystemExit"),
    "first-gives-none": (saver(first=lambda *_: None), "", r"NoneType, not list \(test_agent.py"),
    "first-gives-a-call": (saver(first=lambda *_: ToolCall.bash("x")), "", "ToolCall, not list"),
    "first-gives-text": (saver(first=lambda *_: ["ls"]), "", "str in place of a ToolCall"),
    "first-gives-no-command": (saver(first=lambda *_: [ToolCall("Bash", {})]), "", "no host"),
    "answer-gives-none": (saver(answer=lambda *_: None), "needle", "NoneType, not str"),
}


@pytest.mark.parametrize(("driver", "reply", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_message_pays_the_retry_and_loses_no_fact(driver, reply, message):
    baseline, stack = arms({"box log": reply, "more": HANGS}, driver)
    plain, outcome = baseline.outcomes["log"], stack.outcomes["log"]
    assert outcome.judgement.miss in ("crash", "timeout")
    assert re.search(message, outcome.judgement.reason)
    assert (outcome.judgement.lost_facts, outcome.judgement.misleading) == ((), False)
    assert outcome.calls[-1:] == plain.calls
    assert tokens_spent([outcome]) > tokens_spent([plain])


def test_code_that_hangs_is_stopped_and_not_waited_for_again(monkeypatch):
    monkeypatch.setattr("tare.tokens.guarded.CODE_SECONDS", 1)
    entered = []

    def spins(*_):
        entered.append(1)
        while True:
            with suppress(Exception):
                time.sleep(600)

    _, stack = arms({"a": LOG}, saver(first=spins), commands=["a", "log"])
    assert len(entered) == 1
    assert all("still running after 1 s" in x.judgement.reason for x in stack.outcomes.values())


def test_code_may_wait_longer_for_a_program_with_its_own_limit():
    with processes.deadline(0.6):
        assert processes.run(["sleep", "0.7"], env=os.environ, timeout=60).ok


def test_a_broken_counter_is_told_and_costs_nothing():
    _, stack = arms({"box log": "needle"}, saver(counter=raises))
    assert "`counter` raised KeyError" in stack.savers["box"].reason
    assert stack.outcomes["log"].judgement.miss is None


@pytest.mark.parametrize("offers", [True, False])
def test_a_reply_that_says_how_to_get_the_rest_costs_a_retry_but_did_not_mislead(offers):
    driver = saver(offers_more=lambda *_: offers, **MORE)
    outcome = arms({"box log": "hay", "more": "needle"}, driver)[1].outcomes["log"]
    assert [call.step for call in outcome.calls] == ["saver", "follow-up"]
    assert (outcome.judgement.miss, outcome.judgement.misleading) == ("facts", not offers)


def test_a_saver_is_judged_on_its_best_strategy_and_never_on_a_mix_of_them():
    driver = saver(first=lambda _, task: [ToolCall.bash(f"{task.strategy} {task.run}")])
    replies = {"a": LOG, "b": LOG, "one a": "needle", "one b": "hay"}
    replies |= dict.fromkeys(["two a", "two b"], "the needle is in here")
    _, stack, only, _ = arms(replies, driver, commands="ab", strategies=["one", "two"], ablate=True)
    for arm in (stack, only):
        calls = [call.arguments["command"] for x in arm.outcomes.values() for call in x.calls]
        assert (arm.savers["box"].strategy, calls) == ("two", ["two a", "two b"])
    # Each call of `two` is 6 tokens, and so is its reply. `one` pays 5 + 102 for its retry.
    assert stack.savers["box"].strategies == {"one": 6 + 2 + 6 + 1 + 5 + 102, "two": 24}


@pytest.mark.parametrize("read_only", [True, False])
def test_a_twin_tries_the_other_strategies_only_where_no_scenario_writes(read_only):
    driver = saver(twin=lambda _: saver("twin"))
    replies = {"box log": "a long way to the needle", "twin log": "needle"}
    _, stack = arms(replies, driver, strategies=["one", "two"], read_only=read_only)
    (call,) = stack.outcomes["log"].calls
    assert call.arguments["command"] == ("twin log" if read_only else "box log")
    assert stack.outcomes["log"].saver == "box"


def test_a_saver_prepares_during_the_baseline_only_where_no_scenario_writes():
    prepared = threading.Event()
    driver = saver(prepare=lambda *_: prepared.set())
    arms({}, driver)
    assert not prepared.is_set()
    baseline, _ = arms({"log": lambda: LOG * prepared.wait(30)}, driver, read_only=True)
    assert not baseline.outcomes["log"].failure


class Build:
    def __init__(self):
        self.built = False

    def make(self):
        was_built, self.built = self.built, True
        return "needle is up to date" if was_built else LOG

    def clean(self):
        self.built = False
        return "needle removed"


def test_a_retry_never_finds_the_work_done_by_the_call_that_missed():
    build = Build()
    replies = {"clean": build.clean, "make": build.make, "box make": lambda: build.make() and "..."}
    baseline, stack = arms(replies, saver(), commands=["clean", "make"])
    assert stack.outcomes["make"] == baseline.outcomes["make"]
    assert (stack.outcomes["make"].varies, stack.outcomes["clean"].varies) == ("always", None)


def test_an_arm_that_measures_one_scenario_still_has_the_side_effects_of_the_others():
    build = Build()

    def listing():
        return LOG if build.built else "needle"

    def only_ls(name):
        return lambda _, task: [ToolCall.bash(f"{name} ls")] * (task.run == "ls")

    replies = {"make": build.make, "clean": build.clean, "ls": listing}
    replies |= {"first ls": listing, "second ls": listing}
    drivers = [saver(name, first=only_ls(name)) for name in ("first", "second")]
    baseline, *stacks = arms(replies, *drivers, commands=["make", "ls", "clean"], ablate=True)
    seen = {arm.outcomes["ls"].calls[0].seen_tokens for arm in (baseline, *stacks)}
    assert seen == {102}


def test_output_that_keeps_shrinking_is_no_saving():
    lines = iter(range(100, 0, -10))
    replies = dict.fromkeys(["log", "box log"], lambda: "hay\n" * next(lines) + "needle")
    baseline, stack = arms(replies, saver())
    assert tokens_spent(stack.outcomes.values()) == tokens_spent(baseline.outcomes.values())


def test_a_changing_time_is_no_change():
    times = iter(["0.9", "10.25", "3", "1"])
    replies = {"log": lambda: f"needle passed in {next(times)} s", "box log": "needle"}
    outcome = arms(replies, saver())[1].outcomes["log"]
    assert (outcome.varies, outcome.saver) == (None, "box")
