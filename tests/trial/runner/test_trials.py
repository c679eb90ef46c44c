"""Whole trials: the real Harbor, Claude Code and Codex, on a scripted provider."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest

from tare import api
from tare.conversation import Usage
from tare.errors import TareError
from tare.gateway import Reply
from tare.gateway.apis import as_json
from tests.trial.runner.provider import KEY, serve_provider
from tests.trial.runner.tasks import make_task, make_tasks

pytestmark = pytest.mark.field

CHANGED = {"claude-code": "low", "codex": "medium"}
"""An effort that is not the agent's default."""
NO_CREDIT = as_json(
    {"error": {"type": "invalid_request_error", "message": "Your credit balance is too low."}}, 400
)


def trial(tasks, agent="claude-code", max_cost=50, **options):
    change = f"effort={CHANGED[agent]}"
    result = api.trial(tasks, agent=agent, what_ifs=[change], max_cost=max_cost, **options)
    return result, result.arms.get(change)


@pytest.mark.parametrize("agent", CHANGED)
def test_a_planted_saving_is_found(agent, tare, tmp_path, monkeypatch):
    tasks, change = make_tasks(tmp_path / "tasks", 3), f"effort={CHANGED[agent]}"
    make_task(tasks, "too-easy", test="echo 1 >/logs/verifier/reward.txt")

    def script(step):
        share = 0.5 if step.effort == CHANGED[agent] else 1
        return step.end(share) if step.turn else step.run("touch done; env", share)

    with serve_provider(script, monkeypatch) as provider:
        done = tare(
            "trial", tasks, "--agent", agent, "--what-if", change, "--max-cost=50", "--json"
        )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    arm = result["arms"][change]
    assert (result["kind"], arm["verdict"]) == ("trial", "cheaper")
    assert arm["change_per_cent"] == pytest.approx(-50, abs=11)  # the most that the noise adds
    assert arm["high"] < 0
    assert arm["tasks"] == arm["solved"] == arm["change_acted"] == len(provider.begun) / 2
    assert result["spent_usd"] == pytest.approx(provider.billed_usd)
    assert result["left_out"] == {"too-easy": "its tests pass before any work is done"}
    assert "2 of 6 runs done, $0." in done.stderr and "of $50.00 spent" in done.stderr

    names = [task for task, _ in provider.begun]
    assert names[::2] == names[1::2] and "too-easy" not in names
    assert len({effort for _, effort in provider.begun[::2]}) == 2  # each arm goes first
    assert all("TARE_ARM=" in text and KEY not in text for text in provider.results())
    assert KEY not in done.stdout + done.stderr
    warmed = {x.prompt.settings["effort"] for x in provider.warm_ups}
    assert warmed == ({"low", "medium"} if agent == "claude-code" else set())


def test_equal_arms_are_unclear(tmp_path, monkeypatch):
    with serve_provider(lambda step: step.solve(), monkeypatch):
        result, arm = trial(make_tasks(tmp_path / "tasks", 4))
    assert (arm.verdict, arm.tasks, result.ending) == ("unclear", 4, "complete")
    assert arm.low < 0 < arm.high


def test_a_quitter_does_not_win(tmp_path, monkeypatch):
    def script(step):
        return step.end(0.2) if step.effort == CHANGED["codex"] else step.solve()

    with serve_provider(script, monkeypatch):
        _, arm = trial(make_tasks(tmp_path / "tasks", 3), "codex")
    assert (arm.verdict, arm.solved, arm.baseline.solved) == ("unclear", 0, 3)
    assert arm.high < -80  # by dollars alone it would have won


def test_the_cap_holds_against_an_agent_that_never_stops(tmp_path, monkeypatch):
    def script(step):
        call = step.run("true").calls
        return Reply("Next.", call, usage=Usage(1000, 0, 0, 20_000))

    tasks = make_tasks(tmp_path / "tasks", 1)
    with serve_provider(script, monkeypatch) as provider:
        result, arm = trial(tasks, "codex", max_cost=5)
    assert (arm.verdict, arm.tasks) == ("unclear", 0)
    assert 0.5 < provider.billed_usd <= 5
    assert result.spent_usd == pytest.approx(provider.billed_usd)
    assert (result.ending, [run.fault for run in result.runs]) == ("cap", ["the cap"])


FLOOD = """
import json, os, urllib.request as web
from concurrent.futures import ThreadPoolExecutor
said = [{"role": "user", "content": "This is flood."}]
body = json.dumps({"model": "claude-sonnet-5-5", "max_tokens": 50000, "messages": said}).encode()
key = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
ask = web.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, key)
with ThreadPoolExecutor(20) as pool:
    for _ in range(20):
        pool.submit(web.urlopen, ask)
"""


def test_the_cap_holds_with_requests_in_flight(tmp_path, monkeypatch):
    async def script(step):
        if step.task != "flood":
            return step.end() if step.turn else step.run(f"python3 - <<'END'{FLOOD}END")
        await asyncio.sleep(0.3)
        return Reply("Words.", usage=Usage(10, 0, 0, 50_000))

    with serve_provider(script, monkeypatch) as provider:
        result, _ = trial(make_tasks(tmp_path / "tasks", 1), max_cost=4)
    assert 3 < provider.billed_usd <= 4
    assert (result.ending, result.spent_usd) == ("cap", pytest.approx(provider.billed_usd))


def test_a_killed_trial_goes_on_without_paying_again(tmp_path, monkeypatch):
    tasks, reached = make_tasks(tmp_path / "tasks", 2), threading.Event()

    async def script(step):
        if len(provider.begun) == 4 and not reached.is_set():
            reached.set()
            await asyncio.Event().wait()
        return step.solve()

    argv = [sys.executable, "-m", "tare", "trial", tasks, "--what-if=effort=low", "--max-cost=50"]
    with serve_provider(script, monkeypatch) as provider:
        with subprocess.Popen([*argv, "--out=result.json"], env=os.environ) as first:
            assert reached.wait(600)
            first.kill()
        assert len(api.load("result.json").runs) == 2
        result, arm = trial(tasks, out="result.json")
        assert provider.begun[3] == provider.begun[4] and len(provider.begun) == 5
        assert (arm.tasks, arm.solved, result.ending) == (2, 2, "complete")
        assert result.spent_usd == pytest.approx(provider.billed_usd)
        assert any("cut short may have cost up to $1." in note for note in result.notes)

        again, _ = trial(tasks, out="result.json")
        assert len(provider.begun) == 5 and again.runs == result.runs


def test_a_providers_fault_is_no_arms_failure(tmp_path, monkeypatch):
    tasks, is_down = make_tasks(tmp_path / "tasks", 1), True

    def script(step):
        return NO_CREDIT if is_down and step.effort == "low" and step.turn == 0 else step.solve()

    with serve_provider(script, monkeypatch) as provider:
        with pytest.raises(TareError, match=r"credit balance.*the same command goes on"):
            trial(tasks)
        is_down = False
        provider.steps.clear()
        result, arm = trial(tasks)
    assert sorted(provider.begun) == [("task-0", "low"), ("task-0", "medium")]
    assert (arm.changed.runs, arm.solved, arm.baseline.runs, arm.baseline.solved) == (1, 1, 1, 1)
    assert sum("credit balance" in run.fault for run in result.runs) >= 3
    assert result.spent_usd == pytest.approx(provider.billed_usd)


def test_a_timeout_is_a_failure_at_its_metered_cost(tmp_path, monkeypatch):
    def script(step):
        return step.run("touch done; sleep 100") if step.effort == "low" else step.solve()

    with serve_provider(script, monkeypatch):
        _, arm = trial(make_tasks(tmp_path / "tasks", 1, seconds=30))
    assert (arm.solved, arm.changed.timeouts) == (0, 1)
    assert arm.changed.cost_usd == pytest.approx(0.04, rel=0.11)  # 20,000 tokens at $2 a million
