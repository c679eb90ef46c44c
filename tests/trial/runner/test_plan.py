"""What is decided or refused before any program runs."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tare.errors import InputError
from tare.gateway import Call, Reply
from tare.gateway.relay import AgentRun
from tare.terminal import quiet
from tare.trial.runner.attempts import Attempt
from tare.trial.runner.export import export_job
from tare.trial.runner.forecast import Expectation, forecast
from tare.trial.runner.harbor import HarborError, HarborOutcome, Timing
from tare.trial.runner.journal import open_journal
from tare.trial.runner.observing import tool_calls
from tare.trial.runner.packing import PackedSaver
from tare.trial.runner.pairs import fault_in, schedule
from tare.trial.runner.plan import make_trial_plan
from tests.trial.runner.tasks import make_tasks

LOW = "--what-if=effort=low"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sample", LOW], "needs --max-cost"),
        (["--sample", LOW, "--max-cost=5"], "set ANTHROPIC_API_KEY"),
        (["--sample", LOW, "--max-cost=5", "--agent=codex"], "set OPENAI_API_KEY"),
        (["--judge=runs.csv", "--with=rtk"], "takes no --with"),
    ],
)
def test_bad_usage_exits_2(tare, arguments, message):
    done = tare("trial", *arguments)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"what_ifs": []}, "name a change"),
        ({"what_ifs": ["cache=1h"]}, "never pauses"),
        ({"what_ifs": ["compact-at=20k"]}, "Claude Code has no setting for compact-at=20000"),
        ({"what_ifs": ["model=made-up"]}, "no price is known for the model 'made-up'"),
        ({"model": "made-up"}, "no price is known for the model 'made-up'"),
        ({"max_cost": float("inf")}, "above 0"),
        ({"max_cost": float("nan")}, "above 0"),
        ({"max_cost": 0}, "above 0"),
        ({"agent": "codx"}, "did you mean 'codex'"),
        ({"sample": False}, "name a folder of tasks"),
        ({"sample": False, "tasks": "."}, "no folder in it holds a task.toml"),
        ({"settings": ["keyed.json"]}, "remove env.ANTHROPIC_API_KEY"),
        ({"settings": ["list.json"]}, "must be a JSON object"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(options, message):
    env = {"MAX_THINKING_TOKENS": "1024", "ANTHROPIC_API_KEY": "made-up"}
    Path("keyed.json").write_text(json.dumps({"env": env}))
    Path("list.json").write_text("[]")
    with pytest.raises(InputError, match=message):
        make_trial_plan(**{"sample": True, "what_ifs": ["effort=low"], **options})


def test_an_export_holds_both_arms_as_harbors_own_agents(tmp_path):
    Path("mine.json").write_text('{"model": "claude-haiku-4-5", "env": {"A": "1"}}')
    tasks = make_tasks(tmp_path / "tasks", 2)
    (tasks / "task-1/instruction.md").write_text(" \n")
    plan = make_trial_plan(tasks, what_ifs=["effort=low"], settings=["mine.json"])
    exported = export_job(plan, Path("job.json"), quiet)
    job = json.loads(Path("job.json").read_text())
    baseline, changed = job["agents"]
    assert (baseline["name"], baseline["kwargs"]["config"]) == ("claude-code", {})
    assert changed["kwargs"]["config"]["env"] == {"A": "1", "CLAUDE_CODE_EFFORT_LEVEL": "low"}
    assert changed["model_name"] == "anthropic/claude-haiku-4-5"
    assert [x["env"]["TARE_ARM"] for x in job["agents"]] == ["baseline", "effort=low+mine.json"]
    assert job["tasks"] == [{"path": str(tasks.resolve() / "task-0")}]
    assert exported.left_out == {"task-1": "its instruction.md is empty"}


def test_new_tasks_come_before_repeats_and_each_arm_leads_as_often():
    tasks = [Path(f"task-{number}") for number in range(7)]
    pairs = schedule(tasks, 2, seed=1)
    assert sorted(x.task for x in pairs[:7]) == sorted(x.task for x in pairs[7:]) == tasks
    assert Counter(x.baseline_first for x in pairs) == {True: 7, False: 7}
    assert pairs == schedule(tasks, 2, seed=1) != schedule(tasks, 2, seed=2)


def test_harbors_guess_at_a_providers_fault_does_not_excuse_an_arm():
    outcome = HarborOutcome(HarborError("ApiRateLimitError"), None, Timing())
    assert fault_in(Attempt(outcome, AgentRun(paid=["a request"]), Path())) is None
    met = AgentRun(paid=["a request"], provider_faults=["answered 529"])
    assert fault_in(Attempt(outcome, met, Path())) == ("provider", "answered 529")
    assert fault_in(Attempt(HarborOutcome(), AgentRun(), Path())).kind == "task"


@pytest.mark.parametrize(
    ("call", "counts"),
    [
        (Call("Bash", {"command": "cd src && timeout 9 graphify query x"}), 1),
        (Call("Bash", {"command": "which graphify; cat graphify-out/a; echo graphify"}), 0),
        (Call("exec", {"input": 'tools.exec_command({cmd: "graphify x"})'}, free_text=True), 1),
        (Call("exec", {"input": "tools.mcp__my_server__run({})"}, free_text=True), 1),
        (Call("mcp__my-server__run", {}), 1),
        (Call("ToolSearch", {"query": "select:mcp__my-server__run"}), 0),
    ],
)
def test_only_a_real_call_of_an_optional_tool_counts(call, counts):
    saver = PackedSaver("saver", servers={"my-server": ""}, commands=("graphify",))
    assert tool_calls([saver], [(None, Reply(calls=(call,)))]) == counts


@pytest.mark.parametrize(("expected", "warns"), [(5, True), (-5, True), (60, False)])
def test_it_warns_only_if_the_audit_expects_less_than_the_budget_detects(expected, warns):
    plan = make_trial_plan(sample=True, what_ifs=["compact-at=200k"], max_cost=75)
    found = forecast(plan, 100, (), 1.5, Expectation(expected, "your history"))
    assert 15 < found.detectable_per_cent < 25
    assert bool(found.warnings) == warns


def test_one_trial_cannot_run_twice_at_once():
    with (
        open_journal("same"),
        pytest.raises(InputError, match="already running"),
        open_journal("same"),
    ):
        pass
