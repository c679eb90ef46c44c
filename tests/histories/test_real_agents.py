"""Each real agent's history, held to what the scripted provider billed, and to ccusage."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from tare import environments, processes
from tare.audit.run import audit
from tare.conversation import Usage
from tare.gateway import Call, serve
from tare.histories.agents import AGENTS
from tare.isolation import isolate
from tests.audit.rows import counts, totals
from tests.checks import ROOT
from tests.histories.hosts import Copilot, Gemini, Opencode, Pi, Provider
from tests.histories.sample_files import BILLED, place

pytestmark = pytest.mark.field

BASH = Call("bash", {"command": "seq 5", "description": "List the numbers"})
SHELL = Call("run_shell_command", {"command": "seq 5"})
FULL = 990_000
"""Past where any of these agents compacts a context of a million tokens."""


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(kind):
            provider = Provider()
            host = kind(stack.enter_context(serve(provider)).url, stack.enter_context(isolate()))
            return host, provider

        yield started


def summed(usages):
    usage = Usage.sum(usages)
    return usage.input, usage.cache_write, usage.cache_read, usage.output


def steps(provider):
    """The usage of each request but those for a title or a summary, which have no tools."""
    return [y for x, y in zip(provider.requests, provider.billed, strict=True) if x.prompt.tools]


def audited(host, monkeypatch):
    """As its user would run it: with no path."""
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(host.home))
        result = audit(replay=False, project="shop")
    history = result.history
    assert (history.skipped, history.other_files, history.other_rows) == (None, 0, 0)
    assert (result.shortfall, history.not_recorded, history.compactions) == (None, {}, 1)
    assert "rtk" in result.verdicts
    return result


def shell_results(result, tool):
    return sum(x.count for x in result.attribution.tools if tool in x.name)


def ccusage(host, tool):
    peer = environments.ensure(ROOT / "benchmarks/speed/ccusage")
    argv = [peer.program("ccusage"), tool, "daily", "--json", "--offline"]
    found = json.loads(processes.run(argv, env=host.env, cwd=host.home, timeout=120).stdout)
    names = "inputTokens", "cacheCreationTokens", "cacheReadTokens", "outputTokens"
    return tuple(found["totals"][name] for name in names)


def test_pi(start, monkeypatch):
    pi, provider = start(Pi)
    provider.script = [BASH]
    pi.say("List the numbers.")
    pi.say("Again.", "--continue")
    pi.say("Another way.", "--fork", next(pi.home.rglob("*.jsonl")))
    pi.merge(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 10}})
    provider.script, provider.padding = [BASH], FULL
    pi.say("Fill the context.", "--continue")
    result = audited(pi, monkeypatch)
    assert counts(result.totals) == summed(provider.billed)
    assert shell_results(result, "bash") >= 1
    assert ccusage(pi, "pi") == summed(steps(provider))


def test_opencode(start, monkeypatch, tmp_path):
    opencode, provider = start(Opencode)
    task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general"}
    provider.script = [BASH, Call("task", task), BASH, "Found."]
    opencode.say("List the numbers.")
    opencode.say("Again.", "--continue")
    subagent = steps(provider)[2:4]
    forked = [x for x in steps(provider) if x not in subagent]
    provider.script, provider.padding = [BASH], FULL
    opencode.say("Fill the context.", "--continue", "--fork")
    pairs = zip(provider.requests, provider.billed, strict=True)
    [title] = [usage for request, usage in pairs if "haiku" in request.model]
    recorded = [x for x in provider.billed if x is not title]
    result = audited(opencode, monkeypatch)
    assert (counts(result.totals), result.history.subagents) == (summed(recorded), 1)
    assert shell_results(result, "bash") >= 2
    assert ccusage(opencode, "opencode") == summed(recorded + forked)
    fork = json.loads(opencode.run("session", "list", "--format", "json"))[0]["id"]
    (tmp_path / "export.json").write_text(opencode.run("export", fork))
    assert totals(tmp_path) == summed(x for x in recorded if x not in subagent)


def test_gemini_cli(start, monkeypatch):
    gemini, provider = start(Gemini)
    delegate = Call("invoke_agent", {"agent_name": "generalist", "prompt": "Look around."})
    finish = Call("complete_task", {"result": {"response": "Found."}})
    long = Call("run_shell_command", {"command": "seq 3000"})
    provider.script = [delegate, SHELL, finish, long, SHELL, SHELL]
    gemini.say("List the numbers.")
    provider.script, provider.padding = [SHELL], FULL
    gemini.say("Fill the context.", "--resume", "latest")
    result = audited(gemini, monkeypatch)
    assert len(provider.billed) - len(steps(provider)) == 2  # a summary, and a check of it
    assert counts(result.totals) == summed(steps(provider)) == ccusage(gemini, "gemini")
    assert result.history.subagents == 1
    assert shell_results(result, "run_shell_command") >= 4


def test_gemini_clis_output_cap_keeps_both_ends(start):
    gemini, provider = start(Gemini)
    agent = AGENTS["gemini-cli"]
    gemini.merge(agent.settings_file.removeprefix("~/"), agent.setting("output-cap", 1000))
    provider.script = [Call("run_shell_command", {"command": "seq 3000"})]
    gemini.say("List the numbers.")
    [shown] = provider.requests[-1].prompt.of("result")
    output = json.loads(shown.text)["output"]
    assert 4000 < len(output) < 4500
    assert "\n2\n" in output and "\n2999\n" in output and "\n1500\n" not in output


def test_copilot_cli(start, monkeypatch):
    copilot, provider = start(Copilot)
    task = {"name": "look", "description": "Look", "prompt": "Look around.", "mode": "sync"}
    provider.script = [BASH, Call("task", task | {"agent_type": "general-purpose"}), BASH, "Found."]
    copilot.say("List the numbers.")
    copilot.say("/compact", "--continue")
    summary = provider.billed[-1]
    copilot.say("Again.", "--continue")
    result = audited(copilot, monkeypatch)
    assert (counts(result.totals), result.history.subagents) == (summed(provider.billed), 1)
    assert shell_results(result, "bash") == 2
    assert ccusage(copilot, "copilot") == summed(x for x in provider.billed if x is not summary)


def test_copilot_cli_records_every_count_on_openais_api_too(start):
    copilot, provider = start(Copilot)
    copilot.env["COPILOT_PROVIDER_BASE_URL"] += "/v1"
    copilot.env |= {"COPILOT_PROVIDER_TYPE": "openai", "COPILOT_MODEL": "gpt-5.4"}
    provider.script = [BASH]
    copilot.say("List the numbers.")
    copilot.say("/compact", "--continue")
    result = audit([copilot.home / ".copilot/session-state"], totals_only=True)
    assert result.history.skipped is None
    assert result.totals.tokens == sum(summed(provider.billed))


def test_harbors_trajectory_gives_the_totals_of_the_history_that_it_retells(tmp_path):
    runs = {
        "pi": ("pi-1.11.0.jsonl", "pi/sessions/a.jsonl", "anthropic/claude-sonnet-4-6"),
        "gemini-cli": (
            "gemini-cli-0.72.0.jsonl",
            "gemini-cli.trajectory.jsonl",
            "google/gemini-2.5-pro",
        ),
    }
    harbor = environments.ensure(ROOT / "src/tare/trial/harbor")
    argv = [harbor.program("python"), Path(__file__).with_name("convert_with_harbor.py")]
    for agent, (sample, file, model) in runs.items():
        place(sample, tmp_path / agent / "agent" / file)
        argv += [agent, model, tmp_path / agent / "agent"]
    with isolate() as isolation:
        env = isolation.env() | {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        finished = processes.run(argv, env=env, cwd=isolation.home, timeout=300)
    assert finished.ok, finished.complaint()
    for agent, (sample, _, _) in runs.items():
        alone = tmp_path / agent / "agent/trajectory.json"
        assert totals(alone) == totals(tmp_path / agent) == BILLED[sample][2]
