"""Costs are planted in the real hosts' transcripts, and the advised steps are really taken."""

import json
import os
import shlex
import shutil
import time
import uuid

import pytest

from tare import gateway
from tare.audit.run import audit
from tare.gateway import Call, Reply
from tare.histories.agents.claude_code.prompt import BUNDLED_SKILLS
from tare.isolation import isolate
from tests.audit.actions import hosts
from tests.audit.actions.hosts import HAIKU, OPUS, SERVER, add_skill, bill, plant_pause

pytestmark = pytest.mark.field

BASH = Call("Bash", {"command": "seq 300"})


def script(code):
    return Call("exec", {"input": code}, free_text=True)


def agent(kind):
    arguments = {"description": "Look", "prompt": "Look.", "run_in_background": False}
    return Call("Agent", {**arguments, "subagent_type": kind})


@pytest.fixture
def provider():
    return hosts.Provider()


@pytest.fixture
def claude(provider):
    with gateway.serve(provider) as server, isolate() as isolation:
        yield hosts.ClaudeCode(server.url, isolation)
        server.take()


@pytest.fixture
def codex(provider, tmp_path):
    with gateway.serve(provider) as server:
        yield hosts.Codex(server.url, tmp_path)
        server.take()


def actions(host):
    return {x.id: x for x in audit([host.transcripts], replay=False).actions}


def cache_actions(host):
    return {name: x for name, x in actions(host).items() if name != "unused-context"}


def close_to(dollars):
    assert dollars > 0
    return pytest.approx(dollars, rel=0.05)


def test_claude_code_with_a_compaction_and_a_rewind_is_clean(claude, provider):
    provider.script = [BASH, None, BASH, BASH]
    claude.say("Begin.")
    [path] = claude.transcripts.rglob("*.jsonl")
    rows = map(json.loads, path.read_text().splitlines())
    last = [x["uuid"] for x in rows if x["type"] == "assistant"][-1]
    claude.say("Go on.", "--continue")
    provider.forget()  # so that only the transcript can tell the rewind from a loss
    claude.say("Do this instead. " * 900, f"--resume={path.stem}", f"--resume-session-at={last}")
    assert provider.log[-1][1].context > provider.log[-2][1].context
    claude.say("/compact", "--continue")
    claude.say("Finish.", "--continue")
    result = audit([claude.transcripts], replay=False)
    assert (result.history.compactions, [x.id for x in result.actions]) == (1, ["unused-context"])
    assert {x.name for x in result.fixed_prompt if x.kind == "skill"} <= BUNDLED_SKILLS


def test_claude_codes_pause_model_switch_and_subagent(claude, provider):
    provider.script = [BASH]
    claude.say("Begin.")
    plant_pause(claude.transcripts, 20)
    provider.forget()
    claude.say("I am back.", "--continue")
    expired = provider.paid_again()
    claude.say("Think harder.", "--continue", model=OPUS)
    lost = provider.paid_again()
    claude.say("/compact", "--continue", model=OPUS)
    provider.script = [agent("Explore")]
    claude.say("Finish.", "--continue", model=OPUS)
    subagent = provider.log[-2:-1]
    found = cache_actions(claude)
    assert found.keys() == {"cache-expired", "cache-lost", "subagent-model"}
    assert found["cache-expired"].cost_usd == close_to(expired)
    assert found["cache-lost"].cost_usd == close_to(lost)
    assert "another model (1)" in found["cache-lost"].evidence
    assert found["subagent-model"].cost_usd == close_to(bill(subagent) - bill(subagent, HAIKU))

    claude.paste(found["subagent-model"].steps[0])
    provider.script = [agent("Explore")]
    claude.say("Again.", model=OPUS)
    assert ["haiku" in model for model, _ in provider.log[-3:]] == [False, True, False]


def test_claude_code_takes_the_one_hour_cache(claude, provider):
    claude.say("Begin.")
    plant_pause(claude.transcripts, 20)
    provider.forget()
    claude.say("I am back.", "--continue")
    step = actions(claude)["cache-expired"].steps[0]
    claude.paste(step)
    claude.say("Again.")
    before, after = ({x.cache_seconds for x in y.prompt.pieces} for y in provider.requests[-2:])
    assert (before, after) == ({0, 300}, {0, 3600})


@pytest.mark.parametrize("deferred", ["true", "false"])
def test_claude_codes_unused_server_costs_what_its_removal_saves(claude, provider, deferred):
    claude.env["ENABLE_TOOL_SEARCH"] = deferred
    claude.servers = {"idle.shop": SERVER, "busy": SERVER}
    calls = [Call("mcp__busy__find_order", {}), BASH]
    provider.script = list(calls)
    claude.say("Begin.")
    unused, carried = actions(claude)["unused-context"], bill(provider.log)
    assert unused.title.startswith("1 MCP server and")
    claude.paste(unused.steps[0])
    provider.forget()
    provider.script, provider.log = list(calls), []
    claude.say("Begin.")
    assert [unused.cost_usd, unused.saving_usd] == [close_to(carried - bill(provider.log))] * 2


def test_claude_code_drops_unused_skills_agents_and_plugins(claude, provider):
    market = claude.cwd / "market"
    for home, name in (claude.home, "idle-skill"), (claude.home, "deploy"), (market, "idle-ship"):
        add_skill(home, name)
    (claude.home / "agents").mkdir()
    (claude.home / "agents/a.md").write_text("---\nname: idle-agent\ndescription: Tests.\n---\nGo.")
    (market / ".claude-plugin").mkdir()
    plugins = [{"name": "kit", "source": "./"}]
    listing = {"name": "market", "owner": {"name": "owner"}, "plugins": plugins}
    (market / ".claude-plugin/marketplace.json").write_text(json.dumps(listing))
    claude.command("plugin", "marketplace", "add", market)
    claude.command("plugin", "install", "kit@market")
    claude.say("/deploy")
    settings, plugin = actions(claude)["unused-context"].steps
    path = claude.home / "settings.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | json.loads(settings.paste)))
    claude.command(*shlex.split(plugin.paste)[1:])
    claude.say("Again.")
    for entry in b"- idle-skill", b"- idle-agent", b"- kit:idle-ship":
        assert [entry in x.body for x in provider.requests] == [True, False]
    assert b"- deploy" in provider.requests[-1].body


def test_codexs_pause_model_switch_and_compaction(codex, provider):
    provider.script = [script('text((await tools.exec_command({cmd: "seq 300"})).output)')]
    codex.say("Begin.")
    assert cache_actions(codex) == {}
    plant_pause(codex.transcripts, 40)
    provider.forget()
    codex.say("I am back.", resume=True)
    expired = provider.paid_again()
    codex.say("Think harder.", resume=True, model="gpt-5.6-sol")
    lost = provider.paid_again()
    codex.settings = "model_auto_compact_token_limit = 1000\n"
    codex.say("Finish.", resume=True, model="gpt-5.6-sol")
    assert audit([codex.transcripts], replay=False).history.compactions == 1
    found = cache_actions(codex)
    assert found.keys() == {"cache-expired", "cache-lost"}
    assert found["cache-expired"].cost_usd == close_to(expired)
    assert found["cache-expired"].saving_usd is None
    assert found["cache-lost"].cost_usd == close_to(lost)
    assert "another model (1)" in found["cache-lost"].evidence


def test_codexs_bundled_skills_and_unused_server_cost_what_their_removal_saves(codex, provider):
    codex.say("Begin.")
    bundled, carried = actions(codex)["unused-context"], bill(provider.log)
    codex.paste(bundled.steps[0])
    shutil.rmtree(codex.transcripts)
    provider.forget()
    provider.log = []
    codex.say("Begin.")
    assert 0 < bundled.saving_usd <= carried - bill(provider.log)  # their heading goes too

    shutil.rmtree(codex.transcripts)
    provider.forget()
    provider.log = []
    codex.add_server("idle")
    codex.add_server("busy")
    calls = [script("text(await tools.mcp__busy__find_order({}))")]
    provider.script = list(calls)
    codex.say("Begin.")
    unused, carried = actions(codex)["unused-context"], bill(provider.log)
    assert unused.title == "1 MCP server never used"
    codex.paste(unused.steps[0])
    provider.forget()
    provider.script, provider.log = list(calls), []
    codex.say("Begin.")
    assert [unused.cost_usd, unused.saving_usd] == [close_to(carried - bill(provider.log))] * 2


def test_codex_drops_an_unused_skill_and_takes_a_small_model_for_subagents(codex, provider):
    add_skill(codex.home, "idle-skill")
    add_skill(codex.home, "deploy")
    spawn = Call("spawn_agent", {"task_name": "a", "message": "Look.", "fork_turns": "none"})
    # Parent and subagent each get one, whichever asks first.
    calls = [spawn, *[script("await new Promise(done => setTimeout(done, 3000))")] * 2]
    provider.script = list(calls)
    codex.say("Use $deploy.")
    found = actions(codex)
    codex.paste(found["unused-context"].steps[0])
    codex.paste(found["subagent-model"].steps[0])
    provider.script, provider.requests = list(calls), []
    codex.say("Again.")
    assert [x in provider.requests[0].body for x in (b"- idle-skill", b"- deploy")] == [False, True]
    assert "gpt-6-luna" in {x.model for x in provider.requests}


def test_claude_codes_bundled_skills_cost_what_their_removal_saves(claude, provider):
    claude.say("Begin.")
    unused, carried = actions(claude)["unused-context"], bill(provider.log)
    claude.paste(unused.steps[0])
    provider.forget()
    provider.log = []
    claude.say("Begin.")
    assert unused.saving_usd == pytest.approx(carried - bill(provider.log), rel=0.1)


def test_a_skill_with_a_model_of_its_own_is_named(claude, provider):
    add_skill(claude.home, "deploy", f"model: {OPUS}\n")
    claude.say("Begin.")
    claude.say("/deploy", "--continue")
    assert provider.log[-1][0] == OPUS
    assert actions(claude)["cache-lost"].steps[0].brief == "see whether /deploy sets its own model"


def test_claude_code_deletes_old_transcripts_unless_told_not_to(claude, provider):
    claude.say("Begin.")
    [path] = claude.transcripts.rglob("*.jsonl")

    def survivors(settings, *ages):
        """The host cleans up some seconds after its start, so a command waits for the oldest."""
        copies = {days: path.with_stem(str(uuid.uuid4())) for days in ages}
        for days, copy in copies.items():
            copy.write_bytes(path.read_bytes())
            os.utime(copy, (time.time() - days * 86_400,) * 2)
        (claude.home / "settings.json").write_text(json.dumps(settings))
        done = claude.home / ".last-cleanup"
        done.unlink(missing_ok=True)
        wait = f"until [ -e {done} ] && [ ! -e {copies[max(ages)]} ]; do sleep 1; done"
        provider.script = [Call("Bash", {"command": wait})]
        claude.say("Wait.")
        return [days for days, copy in copies.items() if copy.exists()]

    assert survivors({}, 29, 31) == [29]
    assert survivors({"cleanupPeriodDays": 365}, 31, 400) == [31]


def test_claude_code_caches_again_once_the_variable_is_unset():
    with gateway.serve(lambda _: Reply("Done."), cache=True) as server, isolate() as isolation:
        claude = hosts.ClaudeCode(server.url, isolation)
        claude.env["DISABLE_PROMPT_CACHING"] = "1"

        def converse():
            shutil.rmtree(claude.transcripts, ignore_errors=True)
            claude.say("Begin.")
            claude.say("Go on.", "--continue")
            return audit([claude.transcripts], replay=False)

        before = converse()
        [off] = [x for x in before.actions if x.id == "cache-off"]
        del claude.env[off.steps[0].paste.removeprefix("unset ")]
        assert off.saving_usd == close_to(before.known_cost - converse().known_cost)
        server.take()
