"""Why the cache was lost. Prices are as in test_actions.py; Haiku 4.5's are a third of those."""

import copy
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from pytest import approx

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.reporting import to_screen
from tests.audit import rows
from tests.audit.actions.turns import action, turn
from tests.audit.rows import HAIKU, attachment, call, needs_samples, prompt, write
from tests.teams import unpacked

INPUTS = Path(__file__).with_name("inputs")
OPUS = "claude-opus-4-6"


def diagnosed(row, reason):
    row["message"]["diagnostics"] = {"cache_miss_reason": reason}
    return row


def command(name):
    text = f"<command-message>{name}</command-message><command-name>/{name}</command-name>"
    return prompt(text, timestamp=None)


def screen(result):
    return " ".join(to_screen(layout(result)).split())


def test_the_providers_reason_is_named_with_its_dollars():
    result = audit([INPUTS / "cache-miss-reason"], replay=False)
    [cause] = action(result, "cache-lost").causes
    assert (cause.name, cause.from_provider) == ("other tools", 1)
    assert cause.cost_usd == approx(61_000 * (3.75 - 0.3) / 1e6)
    assert "Cache was lost 1 time ($0.210), because the tools changed." in screen(result)


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ({"type": "system_changed"}, "an edited system prompt"),
        ({"type": "messages_changed"}, "edited earlier messages"),
        ({"type": "unavailable"}, "another thinking effort"),
        ({"type": "of a later release"}, "another thinking effort"),
        ({"type": ["odd"]}, "another thinking effort"),
        (None, "another thinking effort"),
    ],
)
def test_the_providers_reason_comes_before_the_transcripts_signs(run, reason, cause):
    second = diagnosed(turn(1, 0, 51_000, effort="low"), reason)
    lost = action(run(turn(0, 0, 50_000, effort="high"), second), "cache-lost")
    assert [x.name for x in lost.causes] == [cause]


@pytest.mark.parametrize("second", [turn(1, 0, 51_000, timestamp=None), turn(1, 0, 40_000)])
def test_the_providers_reason_settles_a_break_without_a_time_or_one_that_shrank(run, second):
    first = turn(0, 0, 50_000)
    assert not any(x.tokens for x in run(first, second).actions)
    told = diagnosed(copy.deepcopy(second), {"type": "tools_changed"})
    assert action(run(first, told), "cache-lost").causes[0].name == "other tools"


def test_a_step_that_saves_next_to_nothing_is_not_in_the_terminal(run):
    dear = rows.reply("dear", 10, 10**7, model=OPUS, sessionId="t")
    result = run(turn(0, 0, 50_000), turn(20, 0, 51_000), dear)
    assert 0 < action(result, "cache-expired").saving_usd < 0.1
    assert "promptCacheTtl" not in screen(result) and "expired" not in screen(result)


def test_a_session_resumed_into_a_new_file_can_lose_the_cache(tmp_path):
    result = audit([INPUTS / "resume-new-file"], replay=False)
    assert action(result, "cache-lost").tokens == 65_000
    write(tmp_path / "a.jsonl", turn(0, 0, 50_000, uuid="last"))
    write(tmp_path / "b.jsonl", turn(1, 0, 51_000, sessionId="t", parentUuid="unknown"))
    assert action(audit([tmp_path], replay=False), "cache-lost") is None


def test_a_fork_is_not_told_to_take_a_small_model():
    assert action(audit([INPUTS / "fork-subagent-advice"], replay=False), "subagent-model") is None


def test_the_cache_lives_from_the_start_of_a_slow_request(run):
    def at(minute):
        return {"timestamp": turn(minute, 0, 0)["timestamp"]}

    asked = prompt("Begin.", **at(0)), prompt("Go on.", **at(6))
    result = run(asked[0], turn(4, 0, 50_000), asked[1], turn(6.1, 0, 51_000))
    assert [x.id for x in result.actions if x.tokens] == ["cache-expired"]


def there_and_back(minute, before, model, output=100):
    away = turn(minute + 1, 0, 51_000, model=model)
    away["message"]["usage"]["output_tokens"] = output
    session = {"sessionId": str(minute)}
    lines = turn(minute, 0, 50_000), before, away, prompt("Go on."), turn(minute + 2, 0, 52_000)
    return [x | session | ({"timestamp": None} if x["type"] == "user" else {}) for x in lines]


def test_the_command_before_every_switch_of_model_is_named(run):
    result = run(
        *there_and_back(0, command("review"), OPUS), *there_and_back(10, command("review"), OPUS)
    )
    lost = action(result, "cache-lost")
    assert "/review came before 4 of the 4 with another model." in lost.evidence
    assert lost.steps[0].brief == "see whether /review sets its own model"
    assert "because the model changed after /review." in screen(result)


def test_a_skill_that_the_model_calls_is_named(run):
    first = turn(0, 0, 50_000, calls=[call("c", "Skill", skill="deploy")])
    result = run(first, rows.result("c", "Launching."), turn(1, 0, 51_000, model=OPUS))
    assert action(result, "cache-lost").causes[0].after == "/deploy"


def test_a_command_that_mostly_runs_without_a_loss_is_not_blamed(run):
    harmless = [x for n in range(20, 40) for x in (command("review"), turn(n / 10, 52_000, 10))]
    result = run(
        *there_and_back(0, command("review"), OPUS), *(x | {"sessionId": "0"} for x in harmless)
    )
    lost = action(result, "cache-lost")
    assert "but it ran" in lost.evidence and "/review" not in lost.steps[0].text + screen(result)


def test_a_quoted_command_is_not_named(run):
    quoted = prompt("See <command-name>/secret</command-name> in the docs.")
    assert "secret" not in render(run(*there_and_back(0, quoted, OPUS)))


@pytest.mark.parametrize(("output", "advised"), [(100, True), (30_000, False)])
def test_a_switch_that_was_cheaper_anyway_gets_no_advice(run, output, advised):
    result = run(*there_and_back(0, command("summarise"), HAIKU, output))
    lost = action(result, "cache-lost")
    assert (bool(lost.steps), bool(lost.cost_usd)) == (advised, advised)
    assert ("Cache was lost" in screen(result)) == advised and "/summarise" in render(result)


def test_a_plugin_whose_server_is_used_is_kept(run):
    listing = attachment("skill_listing", content="- my_tools:idle: Rests.\n- my:idle: Rests.")
    result = run(listing, turn(0, 0, 9000, calls=[call("c", "mcp__plugin_my_tools_db__query")]))
    steps = action(result, "unused-context").steps
    assert not any("disable my_tools" in x.paste for x in steps) and "my_tools" in steps[-1].text


def test_unused_bundled_skills_are_dropped_but_for_the_one_that_is_dearer_without(run):
    listing = attachment("skill_listing", content="- dataviz: Draws.\n- workflow-authoring: Runs.")
    unused = action(run(listing, turn(0, 0, 9000)), "unused-context")
    assert json.loads(unused.steps[0].paste) == {
        "skillOverrides": {"dataviz": "user-invocable-only"}
    }
    assert unused.saving_usd > 0


@pytest.mark.parametrize(
    ("folder", "project"),
    [("D:\\shop", "shop"), ("C:\\Users\\somebody", "a home"), ("D:\\", "a home")],
)
def test_a_project_on_a_windows_drive_keeps_its_name(run, folder, project):
    assert run(turn(0, 0, 9000, cwd=folder)).spending.projects[0].name.startswith(project)


@pytest.mark.parametrize(("ages", "warned"), [([28, 1], True), ([9], False), ([90, 28], False)])
def test_the_owner_hears_when_history_is_about_to_be_deleted(tmp_path, ages, warned):
    for days in ages:
        stamp = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        write(tmp_path / f"{days}.jsonl", turn(days, 0, 9000, timestamp=stamp))
    assert ("cleanupPeriodDays" in screen(audit([tmp_path], replay=False))) == warned


def audit_of(team, tmp_path_factory):
    folder = unpacked(team, tmp_path_factory.getbasetemp())
    return audit([folder], savers=["graphify"], replay=False)


@pytest.mark.slow
@needs_samples
def test_the_provider_explains_most_of_a_public_teams_lost_cache(tmp_path_factory):
    result = audit_of("ohmyposh", tmp_path_factory)
    lost = action(result, "cache-lost")
    assert sum(x.cost_usd for x in lost.causes if x.from_provider) > 0.85 * lost.cost_usd
    assert "mostly because the system prompt changed" in screen(result)


@pytest.mark.slow
@needs_samples
def test_a_public_teams_switches_to_haiku_get_no_advice(tmp_path_factory):
    lost = action(audit_of("chkit", tmp_path_factory), "cache-lost")
    assert "less than keeping the dearer model. /context came before" in lost.evidence
    assert "one model" not in lost.steps[0].brief
