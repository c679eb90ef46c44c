"""tare's predictions and settings, held to the real Claude Code and Codex."""

import pytest

from tare.audit.plan.settings import as_file
from tare.audit.run import audit
from tare.gateway import Call, Reply, serve
from tare.histories.agents import AGENTS
from tare.isolation import isolate
from tare.prices import Prices
from tests.audit.actions.hosts import SONNET, ClaudeCode, Codex, bill
from tests.audit.plan.long_task import LongTask, bash, exec_command, prose, write_files

pytestmark = pytest.mark.field

TOKENS_A_STEP = 6000
FILES = {"claude-code": [TOKENS_A_STEP] * 72, "codex": [TOKENS_A_STEP] * 31 + [50] * 69}
"""Codex compacts by itself at about 245,000 tokens, so its task must stay below that."""
CODEX_MODEL = "gpt-5.2"
WHOLE_RESULTS = "tool_output_token_limit = 10000\n"
KEPT = 14_000
"""What the likely case assumes that a compaction keeps. Claude Code keeps the last step itself."""


class Host:
    """One real program, with the scripted task as its model."""

    def __init__(self, name, url, isolation):
        self.name, self.agent = name, AGENTS[name]
        if name == "codex":
            self.program, self.model = Codex(url, isolation.home), CODEX_MODEL
        else:
            self.program, self.model = ClaudeCode(url, isolation), f"{SONNET}[1m]"
        self.standing = ""
        self.paste("")

    def paste(self, text):
        if self.name == "codex":
            self.program.settings = f"{self.standing}{text}\n"
        else:
            (self.program.home / "settings.json").write_text(text or "{}")

    def set(self, key, value):
        self.paste(as_file(self.agent, self.agent.setting(key, value)))

    def run(self, model):
        if model or self.name == "codex":
            self.program.say("Begin.", model=model)
        else:
            self.program.command("--print", "--", "Begin.")

    def audit(self, *what_ifs):
        return audit([self.program.transcripts], replay=False, what_ifs=what_ifs)


@pytest.fixture(params=["claude-code", "codex"])
def task(request):
    on_codex = request.param == "codex"
    task = LongTask(exec_command, KEPT) if on_codex else LongTask(bash, KEPT - TOKENS_A_STEP)
    with serve(task) as task.gateway, isolate() as isolation:
        task.host = Host(request.param, task.gateway.url, isolation)
        yield task


def run(task, steps, model=None):
    task.begin(steps)
    task.host.run(model)
    return [exchange.request for exchange in task.gateway.take()]


def test_a_predicted_saving_is_within_three_points_of_the_real_one(task):
    host = task.host
    host.standing = WHOLE_RESULTS
    host.paste("")
    write_files(host.program.cwd, FILES[host.name])
    steps = len(FILES[host.name])
    run(task, steps, host.model)
    assert not task.compacted_at
    before, own = bill(task.log), host.audit()
    assert own.totals.cost_usd == pytest.approx(before)
    [advised] = [x.value for x in own.what_ifs if x.advised and x.key == "compact-at"]
    windows = [advised, *(x for x in (110_000, 160_000, 210_000) if x != advised)][:3]
    plans = {window: host.audit(f"compact-at={window}").plan for window in windows}
    assert plans[advised].settings == own.plan.settings
    errors = {}
    for window, plan in plans.items():
        host.paste(plan.settings[0].paste)
        run(task, steps, host.model)
        real = 100 * (1 - bill(task.log) / before)
        print(
            host.name, window, plan.low, plan.likely, plan.high, round(real, 1), task.compacted_at
        )
        assert all(abs(size - window) < 10_000 for size in task.compacted_at)
        errors[window] = round(plan.likely - real, 1)
    assert max(map(abs, errors.values())) <= 3, errors


def test_an_output_cap_keeps_both_ends_only_where_the_agent_says_so(task):
    host = task.host
    model = "gpt-5.5" if host.name == "codex" else SONNET
    (host.program.cwd / "0.txt").write_text(f"FIRST\n{prose(5500, 0)}\nLAST")
    whole = run(task, 1, model)[-1].prompt.of("result")[-1].text
    host.set("output-cap", 4000)
    capped = run(task, 1, model)[-1].prompt.of("result")[-1].text
    assert len(whole) > 24_000 > 17_000 > len(capped)
    as_simulated = len(capped) > 15_000 and "FIRST" in capped and "LAST" in capped
    assert as_simulated == host.agent.cap_keeps_both_ends


def test_the_default_model_has_a_price_and_the_settings_change_it(task):
    default = run(task, 0)[-1]
    assert Prices().of(default.model), default.model
    effort = "high" if task.host.name == "codex" else "low"
    task.host.set("effort", effort)
    assert f'"effort":"{effort}"' not in default.body.decode()
    assert f'"effort":"{effort}"' in run(task, 0)[-1].body.decode()
    other = "gpt-5.4" if task.host.name == "codex" else SONNET
    task.host.set("model", other)
    assert run(task, 0)[-1].model == other != default.model


@pytest.mark.parametrize(("lifetime", "seconds"), [("5m", 300), ("1h", 3600)])
def test_claude_code_takes_a_lifetime_for_itself_and_its_subagents(lifetime, seconds):
    spawn = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
    script = [Reply(calls=(Call("Agent", spawn | {"run_in_background": False}),))]
    with serve(lambda _: script.pop() if script else Reply("Done.")) as gateway, isolate() as home:
        host = Host("claude-code", gateway.url, home)
        host.set("cache", lifetime)
        host.run(SONNET)
        prompts = [exchange.request.prompt for exchange in gateway.take()]
    assert any(x.text == "Look around." for prompt in prompts for x in prompt.of("user"))
    assert {x.cache_seconds for prompt in prompts for x in prompt.pieces} == {0, seconds}
