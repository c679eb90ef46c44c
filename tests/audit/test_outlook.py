"""Ceilings, standing costs and the replay, on the real savers."""

import json

import pytest

from tare import environments
from tare.audit.report import render
from tare.audit.run import audit
from tare.errors import SetupError
from tare.judging import replaying
from tests.audit.rows import attachment, count, diff, item, one_call, opening, used, write

OUTPUT = "x" * 4000


def history(folder, *conversations):
    for n, (command, output, *tool) in enumerate(conversations):
        rows = one_call(command, output, id=f"c{n}", tool=(*tool, "Bash")[0], sessionId=str(n))
        write(folder / f"{n}.jsonl", *rows)
    return [folder]


def test_each_saver_reaches_its_own_part(tmp_path):
    paths = history(
        tmp_path,
        ("pytest", OUTPUT),
        ("grep -r a", OUTPUT * 2),
        ("", OUTPUT * 4, "Read"),
        ("", OUTPUT * 8, "mcp__tracker__list"),
        ("", OUTPUT * 16, "Edit"),
    )
    outlook = audit(paths, replay=False).outlook
    assert {name: saver.ceiling.tokens for name, saver in outlook.savers.items()} == {
        "rtk": 6000,
        "graphify": 12_000,
        "context-mode": 14_000,
        "n2-qln": 16_000 + 3000,  # with the fixed prompt, which holds the schemas
    }
    assert outlook.ceiling.tokens == 33_000


def test_standing_cost_is_paid_on_every_request_and_is_less_with_deferred_schemas(tmp_path):
    rows = one_call("ls", OUTPUT)
    loaded = write(tmp_path / "a.jsonl", *rows)
    deferred = write(tmp_path / "b.jsonl", attachment("deferred_tools_delta"), *rows)
    sizes = []
    for path in (loaded, deferred):
        saver = audit([path], replay=False).outlook.savers["context-mode"]
        (size,) = saver.standing_tokens
        assert saver.standing.tokens == 3 * size
        assert saver.standing.cost_usd == pytest.approx(3 * size / 1e6)
        sizes.append(size)
    assert sizes[0] > 5000 > sizes[1] > 500


def test_replay_states_its_coverage_and_runs_nothing(tmp_path):
    mark = tmp_path / "ran"
    paths = history(
        tmp_path,
        ("git diff", diff()),
        (f"touch {mark} && ls", OUTPUT),
        (f"git diff $(touch {mark})", diff()),
        ("", diff()),
    )
    rtk = audit(paths).outlook.savers["rtk"]
    found = rtk.replay
    parts = found.replayed, found.not_replayable, found.left_alone, found.unchecked
    assert [part.results for part in parts] == [1, 1, 1, 1]
    assert 0.3 < found.saved.tokens / found.replayed.carried.tokens < 1
    assert rtk.ceiling.tokens == sum(x.carried.tokens for x in parts if x is not found.left_alone)
    assert not mark.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "output",
    [
        json.dumps({"output": diff(), "metadata": {"exit_code": 0}}),
        f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{diff()}",
    ],
    ids=["json", "header"],
)
def test_codex_output_is_replayed_without_its_wrapping(tmp_path, output):
    write(
        tmp_path / "a.jsonl",
        *opening(),
        item("function_call", call_id="c", name="exec_command", arguments='{"cmd":"git diff"}'),
        count("01:00.000", used(1000)),
        item("function_call_output", call_id="c", output=output),
        count("02:00.000", used(9000)),
    )
    assert audit([tmp_path]).outlook.savers["rtk"].replay.saved.tokens > 2000


@pytest.mark.slow
def test_a_sample_is_scaled_up_to_the_whole(tmp_path, monkeypatch):
    paths = history(tmp_path, *[("git diff", diff(1))] * 8)
    whole = audit(paths).outlook.savers["rtk"].replay
    monkeypatch.setitem(replaying.SAMPLE_SIZES, "rewriter", 2)
    sampled = audit(paths)
    assert sampled.outlook.savers["rtk"].replay.saved.tokens == whole.saved.tokens > 0
    assert "rtk was tried on 2 of 8 results" in render(sampled)


@pytest.mark.parametrize(
    ("saver", "rows"),
    [
        ("rtk", one_call("rtk git diff", diff())),
        ("rtk", one_call("grep -rn a", "+35 more: rtk recall 0123abcd")),
        ("rtk", [attachment("hook_success", command="rtk hook claude"), *one_call("ls", OUTPUT)]),
        ("graphify", one_call("graphify explain f", OUTPUT)),
        (
            "context-mode",
            one_call("", "", tool="mcp__plugin_context-mode_context-mode__ctx_search"),
        ),
        ("n2-qln", one_call("", OUTPUT, tool="mcp__router__n2_qln_call")),
    ],
)
def test_a_saver_already_in_use_is_detected_and_not_counted_again(tmp_path, saver, rows):
    result = audit([write(tmp_path / "a.jsonl", *rows)], replay=False)
    assert result.outlook.already_used == {saver: 1}
    assert result.outlook.savers[saver].ceiling.tokens == 0
    assert (result.verdicts[saver].high, result.verdicts[saver].verdict) == (None, "unclear")


def test_a_saver_is_judged_on_the_conversations_without_it(tmp_path):
    without = history(tmp_path / "a", ("git diff", OUTPUT))
    both = history(tmp_path / "b", ("git diff", OUTPUT), ("rtk git diff", OUTPUT * 9))
    alone, mixed = (audit(x, replay=False).verdicts["rtk"] for x in (without, both))
    assert alone == mixed


def test_mentioning_a_saver_is_not_using_it(tmp_path):
    paths = history(tmp_path, ("grep rtk graphify.md", "rtk"), ("./cartkit", ""))
    assert audit(paths, replay=False).outlook.already_used == {}


def test_the_report_stands_when_no_saver_can_be_set_up(tmp_path, monkeypatch):
    def offline(folder, progress):
        raise SetupError("no network")

    monkeypatch.setenv("TARE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(environments, "ensure", offline)
    paths = history(tmp_path / "history", ("git diff", OUTPUT))
    bound = audit(paths, replay=False).verdicts["rtk"]
    assert (bound.fault, bound.is_bound) == (None, True)
    found = audit(paths)
    rtk = found.outlook.savers["rtk"]
    assert (rtk.ceiling.tokens, rtk.reason) == (2000, "no network")
    assert "rtk: no network." in render(found)
    assert found.verdicts["graphify"].fault is None
