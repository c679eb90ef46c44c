"""Each format's own rules for what was paid."""

import pytest

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.conversation import Kind
from tare.conversation.record import BreakCause
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tare.reporting import to_screen
from tests.audit.rows import HAIKU, NOON, counts, reply, totals, write
from tests.checks import ROOT
from tests.histories.sample_files import FOLDER, place, rows_of

PI_HEADER = {"type": "session", "version": 3, "id": "s", "cwd": "/src/shop"}
GEMINI_HEADER = {"sessionId": "s", "projectHash": "h"}
PI_UNCACHED = {"cacheRead": 0, "cacheWrite": 0}
OPENCODE_UNCACHED = {"cache": {"read": 0, "write": 0}}


def conversations(path):
    return read_transcript(str(path), detail=Detail.SIZES).conversations


def pi_reply(id, parent, **usage):
    counts = {"input": 10, "output": 5, **PI_UNCACHED, **usage}
    message = {"role": "assistant", "model": HAIKU, "usage": counts}
    return {"type": "message", "id": id, "parentId": parent, "timestamp": NOON, "message": message}


def test_pi_pays_for_every_branch_and_for_warming_its_cache(tmp_path):
    warm = {"input": 0, "output": 1, "cacheRead": 900, "cacheWrite": 0}
    path = write(
        tmp_path / "a.jsonl",
        PI_HEADER,
        pi_reply("a", None, cacheWrite=100, cacheWrite1h=100, reasoning=3),
        pi_reply("b", "a"),
        {"type": "usage", "id": "w", "parentId": "b", "kind": "cache_warm", "usage": warm},
        pi_reply("c", "a"),
    )
    paid = audit([path], totals_only=True).totals
    assert counts(paid) == (30, 100, 900, 16)
    assert paid.cost_usd == pytest.approx((30 + 100 * 2 + 900 * 0.1 + 16 * 5) / 1e6)
    [conversation] = conversations(path)
    assert [x.change for x in conversation.requests] == [None, None, BreakCause.CUT]


def test_a_model_that_one_of_pis_tools_asked_is_counted_with_no_price(tmp_path):
    result = {
        "role": "toolResult",
        "content": [],
        "usage": {"input": 7, "output": 2, **PI_UNCACHED},
    }
    row = {"type": "message", "id": "b", "parentId": "a", "message": result}
    found = audit([write(tmp_path / "a.jsonl", PI_HEADER, pi_reply("a", None), row)], replay=False)
    assert (found.models["unknown"].tokens, found.models["unknown"].cost_usd) == (9, None)


def export(*messages, version="1.19.5"):
    return {"info": {"id": "ses_1", "version": version}, "messages": list(messages)}


def opencode_reply(*parts, **tokens):
    counts = {"input": 10, "output": 5, **OPENCODE_UNCACHED, **tokens}
    info = {"role": "assistant", "modelID": HAIKU, "tokens": counts}
    return {"info": info, "parts": list(parts)}


@pytest.mark.parametrize(("total", "output"), [(18, 8), (None, 8), (15, 5)])
def test_opencodes_reasoning_is_output_once(tmp_path, total, output):
    path = write(tmp_path / "a.json", export(opencode_reply(reasoning=3, total=total)))
    assert totals(path) == (10, 0, 0, output)


def test_an_early_opencode_message_holds_a_request_for_each_step(tmp_path):
    steps = [
        {"type": "step-finish", "tokens": {"input": n, "output": 5, **OPENCODE_UNCACHED}}
        for n in (7, 10)
    ]
    path = write(tmp_path / "a.json", export(opencode_reply(*steps), version="0.9.1"))
    assert totals(path) == (17, 0, 0, 10)


def gemini_reply(id, **tokens):
    counts = {"input": 100, "output": 5, **tokens}
    return {"id": id, "type": "gemini", "model": "gemini-2.5-pro", "content": "", "tokens": counts}


def test_gemini_counts_thoughts_late_counts_and_removed_replies_once(tmp_path):
    first = gemini_reply("a", cached=60, thoughts=7, tool=2)
    path = write(
        tmp_path / "a.jsonl",
        GEMINI_HEADER,
        first | {"tokens": None},
        first,
        gemini_reply("b"),
        {"$rewindTo": "b"},
        {"$set": {"messages": [first]}},
        first,
    )
    result = audit([path], totals_only=True)
    assert (counts(result.totals), result.shortfall) == ((142, 0, 60, 17), None)


def test_geminis_project_is_the_folder_named_beside_its_chats(tmp_path):
    write(tmp_path / "x/chats/a.jsonl", GEMINI_HEADER, gemini_reply("a"))
    write(tmp_path / "y/chats/a.jsonl", GEMINI_HEADER, gemini_reply("b", output=9))
    write(tmp_path / "y/.project_root", "/src/shop")
    assert totals(tmp_path, project="shop")[3] == 9


OLD_COPILOT = "copilot-cli-1.0.73.jsonl"


def test_a_total_alone_gives_no_attribution_and_says_so(tmp_path):
    result = audit([place(OLD_COPILOT, tmp_path / "a.jsonl")], replay=False)
    assert (result.attribution, result.actions, result.verdicts) == (None, None, {})
    assert "Only a total is recorded for 7 requests" in render(result)
    write(tmp_path / "b.jsonl", reply("m"))
    mixed = audit([tmp_path], replay=False)
    parts = {x.name: x.carried.tokens for x in mixed.attribution.parts}
    assert parts["not attributed"] == result.totals.tokens


def test_an_old_copilot_that_was_killed_leaves_its_input_unknown(tmp_path):
    rows = rows_of(OLD_COPILOT)[:-1]
    result = audit([write(tmp_path / "a.jsonl", *rows)], totals_only=True)
    assert result.totals.output_tokens == 188
    assert result.history.not_recorded == {"context": 6, "input": 1}
    assert "You used at least" in render(result)


def copilot_run(input, count, *outputs):
    said = [{"model": "claude-sonnet-4-5", "outputTokens": x} for x in outputs]
    usage = {"inputTokens": input, "outputTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0}
    total = {"requests": {"count": count}, "usage": usage}
    return [
        {"type": "session.resume", "data": {}},
        *({"type": "assistant.message", "data": x} for x in said),
        {"type": "session.shutdown", "data": {"modelMetrics": {"claude-sonnet-4-5": total}}},
    ]


@pytest.mark.parametrize("second", [(900_000, 9), (600_000, 6)], ids=["accumulated", "afresh"])
def test_a_total_is_priced_as_its_requests_and_not_as_one_long_context(tmp_path, second):
    rows = *copilot_run(300_000, 3, 1, 1, 1), *copilot_run(*second, *[1] * 6)
    paid = audit([write(tmp_path / "a.jsonl", *rows)], totals_only=True).totals
    assert (paid.requests, counts(paid)) == (9, (900_000, 0, 0, 9))
    assert paid.cost_usd == pytest.approx((900_000 * 3 + 9 * 15) / 1e6)


def step(prompt=100, output=5, metrics=(), **fields):
    counts = {"prompt_tokens": prompt, "completion_tokens": output, **dict(metrics)}
    return {"source": "agent", "message": "Next.", "metrics": counts, **fields}


def trajectory(*steps, model="gpt-5.4", agent="terminus-2", **fields):
    about = {"name": agent, "version": "1", "model_name": model}
    return {"schema_version": "ATIF-v1.8", "agent": about, "steps": list(steps), **fields}


def test_a_trajectory_skips_copied_steps_and_counts_its_subagents(tmp_path):
    cache = {"cached_tokens": 60, "extra": {"cache_creation_input_tokens": 30}}
    side = {"is_sidechain": True, "agent_id": "a"}
    run = trajectory(
        step(is_copied_context=True),
        step(metrics=cache),
        step(7, extra=side),
        subagent_trajectories=[trajectory(step(1), trajectory_id="t")],
    )
    result = audit([write(tmp_path / "a.json", run)], replay=False)
    assert (counts(result.totals), result.history.subagents) == ((18, 30, 60, 15), 2)


def test_writes_that_cannot_be_within_a_trajectorys_prompt_are_beside_it(tmp_path):
    cache = {"cached_tokens": 90, "extra": {"cache_write_tokens": 500}}
    assert totals(write(tmp_path / "a.json", trajectory(step(metrics=cache)))) == (10, 500, 90, 5)


def test_a_step_from_an_unknown_source_is_skipped_with_a_warning(tmp_path):
    path = write(tmp_path / "a.json", trajectory(step(), step(source="Agent")))
    assert "a step" in audit([path], totals_only=True).history.skipped.cause


def test_what_a_trajectory_leaves_out_is_said(tmp_path):
    def audited(*steps, **fields):
        return audit([write(tmp_path / "a.json", trajectory(*steps, **fields))], replay=False)

    bare = {"source": "agent", "message": "Next."}
    assert "record no token counts" in render(audited(bare))
    assert audited(step(), bare).shortfall.uncounted_replies == 1
    assert audited(step(), bare | {"llm_call_count": 0}).shortfall is None
    assert "cache writes of 1 request are not recorded" in render(audited(step(), model=HAIKU))
    final = {"total_prompt_tokens": 301, "total_completion_tokens": 9, "total_cached_tokens": 100}
    summed = audited(bare, bare, final_metrics=final)
    assert (counts(summed.totals), summed.attribution) == ((201, 0, 100, 9), None)
    assert audited(step(), final_metrics=final, session_id="s").shortfall.sessions == 1
    assert audited(step(llm_call_count=3)).totals.requests == 3


def test_a_trajectory_and_the_hosts_own_transcript_are_never_both_counted(tmp_path):
    write(tmp_path / "1/agent/trajectory.json", trajectory(step(11, 1)))
    write(tmp_path / "1/agent/sessions/projects/-app/s.jsonl", reply("m", 10, 1))
    write(tmp_path / "2/agent/trajectory.json", trajectory(step(100, 1)))
    write(tmp_path / "moved/retold.json", trajectory(step(10, 1), session_id="s"))
    write(tmp_path / "unrelated.json", trajectory(step(1000, 1)))
    assert totals(tmp_path) == (1110, 0, 0, 3)


def test_harbors_repetition_of_an_output_is_no_part_of_the_context(tmp_path):
    call = {"tool_call_id": "c", "function_name": "Bash", "arguments": {"command": "ls"}}
    result = {"source_call_id": "c", "content": "a.py\n\n[stdout]\na.py"}
    steps = step(tool_calls=[call], observation={"results": [result]}), step(120)
    [found] = conversations(write(tmp_path / "a.json", trajectory(*steps, agent="claude-code")))
    [part] = found.requests[1].added
    assert (part.source.kind, part.size) == (Kind.SHELL, len("a.py"))


def test_the_manual_shows_what_an_old_copilot_session_prints():
    printed = to_screen(layout(audit([FOLDER / OLD_COPILOT]))).rstrip()
    assert f"{OLD_COPILOT}\n{printed}\n```" in (ROOT / "docs/agents.md").read_text()


def test_a_long_history_gets_its_what_ifs_and_no_untried_setting(tmp_path):
    rows = [PI_HEADER]
    for turn in range(150):
        usage = {"cacheRead": 3000 * turn, "cacheWrite": 3000}
        rows.append(pi_reply(f"r{turn}", f"r{turn - 1}", **usage))
    result = audit([write(tmp_path / "a.jsonl", *rows)], replay=False)
    [compact] = [x for x in result.what_ifs if x.key == "compact-at"]
    assert (compact.host, compact.low > 5, compact.advised) == ("pi", True, False)
    assert result.plan is None
    assert "/new\n/compact" in render(result)
