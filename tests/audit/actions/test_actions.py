"""Sonnet 4.6 costs $3 a million tokens, 3.75 or 6 to write, 0.30 to read, and 15 for output."""

import json
from datetime import date

import pytest
from pytest import approx

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.reporting import to_screen
from tests.audit import rows
from tests.audit.actions.turns import SONNET, action, turn
from tests.audit.rows import attachment, call, claude, needs_samples, prompt


def test_a_clean_conversation_has_nothing_to_change(run):
    result = run(turn(0, 0, 50_000), turn(1, 50_000, 1000))
    assert [(x.id, x.cost_usd, x.tokens) for x in result.actions] == [
        ("unused-context", None, None)
    ]
    assert "Cache" not in to_screen(layout(result))
    assert "Unused skills, agents and MCP servers: not recorded" in render(result)


def test_the_one_hour_cache_is_advised_net_of_its_dearer_writes(run):
    result = run(turn(0, 0, 50_000), turn(20, 0, 51_000), turn(40, 0, 52_000))
    expired = action(result, "cache-expired")
    assert expired.cost_usd == approx(101_000 * (3.75 - 0.3) / 1e6)
    assert expired.saving_usd == approx((153_000 * 3.75 - 52_000 * 6 - 101_000 * 0.3) / 1e6)
    assert json.loads(expired.steps[0].paste) == {"promptCacheTtl": "1h"}


@pytest.mark.parametrize("second", [turn(90, 0, 51_000), turn(20, 0, 51_000, version="2")])
def test_a_step_that_would_have_cost_more_is_not_advised(run, second):
    result = run(turn(0, 0, 50_000, version="1"), second)
    assert action(result, "cache-expired").saving_usd == approx(-101_000 * (6 - 3.75) / 1e6)
    assert "promptCacheTtl" not in render(result) + to_screen(layout(result))
    assert "Not advised: Keep the cache for an hour" in render(result)


def test_the_one_hour_cache_is_not_advised_without_its_own_price(run, tmp_path):
    prices = tmp_path / "prices.toml"
    prices.write_text(f'["{SONNET}"]\ninput=3\noutput=15\ncache_read=0.3\ncache_write=3.75\n')
    result = run(turn(0, 0, 50_000), turn(20, 0, 51_000), prices=prices)
    expired = action(result, "cache-expired")
    assert (expired.cost_usd, expired.saving_usd) == (approx(50_000 * (3.75 - 0.3) / 1e6), None)
    assert "cache_write_1h" in expired.evidence


def test_the_one_hour_cache_is_not_advised_twice(run):
    result = run(turn(0, 0, 50_000, hour=True), turn(90, 0, 51_000, hour=True))
    expired = action(result, "cache-expired")
    assert (expired.cost_usd, expired.saving_usd) == (approx(50_000 * (6 - 0.3) / 1e6), 0)
    assert "the lifetime that was in use" in expired.evidence


def shape(tools, system="Be brief."):
    schemas = [{"name": name, "description": "Does it. " * 100} for name in tools]
    key = f"{tools}{system}"
    return [
        claude("api-request-shape", shapeHash=key, shape={"system": system, "tools": schemas}),
        claude("api-request", id="r", shapeHash=key),
    ]


@pytest.mark.parametrize(
    ("between", "fields", "cause"),
    [
        ([], {"model": "claude-sonnet-4-5"}, "another model (1)"),
        ([], {"effort": "low"}, "another thinking effort (1)"),
        (shape(["Bash", "Read"]), {}, "other tools (1)"),
        (shape(["Bash"], "Be kind."), {}, "an edited system prompt (1)"),
        ([prompt("Go on.", parentUuid="p")], {}, "not recorded for 1, of which 1 came with a new"),
    ],
)
def test_lost_cache_names_its_cause(run, between, fields, cause):
    same = {"requestRef": "r", "effort": "high"}
    first, second = turn(0, 0, 50_000, **same), turn(1, 10_000, 41_000, **same | fields)
    lost = action(run(*shape(["Bash"]), first, *between, second), "cache-lost")
    assert (lost.cost_usd, lost.saving_usd) == (approx(40_000 * (3.75 - 0.3) / 1e6), None)
    assert cause in lost.evidence


@pytest.mark.parametrize(
    ("between", "fields"),
    [
        (claude("system", subtype="compact_boundary"), {}),
        (claude("system", subtype="microcompact_boundary"), {}),
        (prompt("No, do this.", parentUuid="first"), {}),
        (prompt("Look.", isSidechain=True), {"isSidechain": True}),
    ],
)
def test_a_compaction_a_rewind_and_a_new_subagent_lose_nothing(run, between, fields):
    opening = turn(0, 0, 50_000, uuid="first"), turn(1, 50_000, 1000, uuid="second")
    assert action(run(*opening, between, turn(2, 0, 52_000, **fields)), "cache-lost") is None


def test_long_context_is_the_cost_of_carrying_the_excess(run):
    found = action(run(turn(0, 0, 120_000), turn(1, 120_000, 30_000)), "long-context")
    assert found.cost_usd == approx((20_000 * 3.75 + 50_000 * 0.3) / 1e6)
    assert found.saving_usd < 0  # compacting for the last request would not have paid


def test_a_subagent_costs_what_it_took_beyond_the_small_model(run):
    large = turn(1, 0, 30_000, isSidechain=True, agentId="a")
    small = turn(2, 0, 30_000, isSidechain=True, agentId="b", model="claude-haiku-4-5")
    found = action(run(turn(0, 0, 9000), large, small), "subagent-model")
    assert found.cost_usd == approx((30_000 * (3.75 - 1.25) + 100 * (15 - 5)) / 1e6)
    assert found.saving_usd is None


def test_subagents_without_their_transcripts_are_not_recorded(run):
    found = action(run(turn(0, 0, 9000, calls=[call("c", "Agent")])), "subagent-model")
    assert (found.cost_usd, found.tokens) == (None, None)


def test_without_times_a_break_is_unknown(run):
    result = run(turn(0, 0, 50_000, timestamp=None), turn(20, 0, 51_000, timestamp=None))
    assert [action(result, x).cost_usd for x in ("cache-expired", "cache-lost")] == [None, None]
    assert [day.name for day in result.spending.days] == ["not recorded"]


def test_without_a_price_the_tokens_stand_and_no_dollars_do(run):
    result = run(*(turn(n, 0, 50_000 + n, model="claude-home-made") for n in (0, 20)))
    expired = action(result, "cache-expired")
    assert (expired.tokens, expired.cost_usd, expired.saving_usd) == (50_000, None, None)
    assert "Cache expired in 1 pause" in to_screen(layout(result))
    assert "$" not in render(result)


def test_a_model_without_a_price_cannot_raise_a_saving(run):
    unpriced = turn(21, 0, 52_000, model="claude-home-made")
    expired = action(run(turn(0, 0, 50_000), turn(20, 0, 51_000), unpriced), "cache-expired")
    assert (expired.cost_usd, expired.saving_usd) == (approx(50_000 * 3.45 / 1e6), None)


def test_a_break_belongs_to_the_day_that_paid(run):
    lines = turn(0, 0, 50_000), turn(3 * 24 * 60, 0, 51_000)
    assert action(run(*lines, until=date(2026, 6, 6)), "cache-expired") is None
    assert action(run(*lines, since=date(2026, 6, 7)), "cache-expired").tokens == 50_000


def listings():
    skills = ["deploy", "typed", "idle", "kit:ship", "kit:idle", "spare:idle", "simplify"]
    content = "\n".join(f"- {x}: Use it well.\n- secret: a line of its text" for x in skills)
    agents = {"addedTypes": ["Plan", "idle"], "addedLines": ["- Plan: Plans.", "- idle: Rests."]}
    file = {"path": "/secret/CLAUDE.md", "type": "Project", "content": "Keep it secret."}
    return [
        attachment("skill_listing", content=content, names=skills, isInitial=True),
        attachment("agent_listing_delta", **agents, builtInTypes=["Plan"]),
        attachment("deferred_tools_delta", addedNames=["mcp__busy__a", "mcp__idle__a"]),
        attachment("instructions", files=[file]),
    ]


def test_what_was_never_used_is_named_with_the_settings_that_drop_it(run):
    calls = [call("a", "Skill", skill=x) for x in ("deploy", "ship")] + [call("b", "mcp__busy__a")]
    typed = prompt("<command-name>/typed</command-name>")
    result = run(*listings(), typed, turn(0, 0, 9000), turn(1, 9000, 100, calls=calls))
    unused = action(result, "unused-context")
    assert unused.title == "1 MCP server, 4 skills and 1 agent never used"
    settings, plugins, tied = unused.steps
    assert json.loads(settings.paste) == {
        "permissions": {"deny": ["Agent(idle)", "mcp__idle"]},
        "skillOverrides": dict.fromkeys(["idle", "simplify"], "user-invocable-only"),
    }
    assert plugins.paste == "claude plugin disable spare" and "kit" in tied.text
    [stuck] = [x for x in result.fixed_prompt if x.name == "kit:idle"]
    assert stuck.cost_usd == approx(stuck.tokens_a_request * (3.75 + 0.3) / 1e6)
    assert unused.saving_usd == approx(unused.cost_usd - stuck.cost_usd)
    assert "CLAUDE.md (Project)" in render(result) and "secret" not in render(result)


def test_a_use_without_a_time_may_be_in_the_period(run):
    use = turn(0, 0, 9000, calls=[call("a", "mcp__busy__a")], timestamp=None)
    result = run(*listings(), use, turn(1, 9000, 10), since=date(2026, 6, 1))
    assert [x.used for x in result.fixed_prompt if x.name == "busy"] == [True]


def test_a_listing_is_charged_only_while_it_is_carried(run):
    gone = attachment("deferred_tools_delta", removedNames=["mcp__idle__a"])
    compaction = claude("system", subtype="compact_boundary")
    turns = [turn(n, 9000, 10) for n in range(3)]
    result = run(*listings(), turns[0], gone, turns[1], compaction, turns[2])
    requests = {x.name: x.requests for x in result.fixed_prompt if x.kind == "MCP server"}
    assert requests == {"idle": 1, "busy": 2}


def test_codexs_skills_and_servers(run):
    skills = "".join(f"- {x}: Does it. (file: /h/skills/{x}/SKILL.md)\n" for x in ("ship", "idle"))
    texts = skills, "<tools>\n- mcp__busy: Works.\n- mcp__idle: Rests.\n</tools>"
    content = [{"type": "input_text", "text": text} for text in texts]
    script = 'await tools.mcp__busy__a(); await tools.exec_command({cmd: "cat ship/SKILL.md"})'
    result = run(
        *rows.opening(),
        rows.item("message", role="developer", content=content),
        rows.item("custom_tool_call", name="exec", call_id="c", input=script),
        rows.count("01:00.000", rows.used(9000)),
    )
    assert action(result, "unused-context").steps[0].paste == (
        '[mcp_servers.idle]\nenabled = false\n\n[[skills.config]]\nname = "idle"\nenabled = false'
    )


def test_days_projects_and_sessions_each_add_up_to_the_bill(run):
    elsewhere = {"sessionId": "t", "cwd": "/src/api/.worktrees/2"}
    home = {"sessionId": "u", "cwd": "/home/somebody"}
    result = run(
        *(turn(0, 0, 50_000), turn(3 * 24 * 60, 0, 51_000), turn(2, 0, 900, isSidechain=True)),
        *(turn(3, 0, 9000, **elsewhere), turn(4, 0, 100, **home)),
    )
    spending = result.spending
    for subtotals in spending.days, spending.projects, spending.conversations:
        assert sum(x.cost_usd for x in subtotals) == approx(result.totals.cost_usd)
    assert [x.name for x in spending.projects] == ["shop", "api", "a home or top-level folder"]
    assert [(x.name, x.requests) for x in spending.conversations] == [("s", 3), ("t", 1), ("u", 1)]
    assert (spending.dearest.contexts, spending.dearest.breaks) == (
        (50_000, 51_000),
        ((1, 50_000),),
    )
    assert render(result).count("```mermaid") == 3


def test_an_action_below_one_per_cent_is_only_in_the_report(run):
    result = run(turn(0, 0, 100_100))
    assert "Context above" in render(result)
    assert "Context above" not in to_screen(layout(result))


def test_an_agent_without_caching_is_told_what_caching_would_save(run):
    lines = (rows.reply(str(n), 10_000 + 1000 * n, model=SONNET) for n in range(3))
    off = action(run(*lines), "cache-off")
    assert off.saving_usd == approx((33_000 * 3 - 12_000 * 3.75 - 21_000 * 0.3) / 1e6)
    assert off.steps[0].paste == "unset DISABLE_PROMPT_CACHING"


@pytest.mark.slow
@needs_samples
def test_the_public_teams_history(team):
    result = audit(team, savers=["graphify"], replay=False)
    expired, lost = action(result, "cache-expired"), action(result, "cache-lost")
    assert [round(x) for x in (expired.cost_usd, expired.saving_usd, lost.cost_usd)] == [42, 9, 26]
    lines = to_screen(layout(result)).splitlines()
    assert len(lines) <= 19 and max(map(len, lines)) <= 100
