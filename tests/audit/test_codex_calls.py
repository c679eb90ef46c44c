"""Current Codex reaches every tool through JavaScript."""

import json

import pytest

from tare.conversation import Kind
from tare.histories.readers import read_transcript
from tare.histories.transcript import Detail
from tests.audit.rows import codex, count, item, opening, used, write

DONE = "Script completed\nWall time 0.1 seconds\nOutput:\n"


def script(source, *printed, header=DONE, between=()):
    output = [{"type": "input_text", "text": text} for text in (header, *printed)]
    return [
        item("custom_tool_call", name="exec", call_id="c", input=source),
        *between,
        item("custom_tool_call_output", call_id="c", output=output),
    ]


def results(tmp_path, *rows):
    counts = count("01:00.000", used(10)), count("02:00.000", used(20))
    path = write(tmp_path / "a.jsonl", *opening(), *rows, *counts)
    return read_transcript(str(path), detail=Detail.TEXT).conversations[0].requests[1].added


@pytest.mark.parametrize(
    ("source", "command", "family"),
    [
        ('text((await tools.exec_command({cmd: "git diff"})).output)', "git diff", "git diff"),
        (r"""await tools["exec_command"]({'cmd': 'rg \'a"\' src'})""", "rg 'a\"' src", "rg"),
        (
            "const cmd = `pytest -k ${name}`; await tools.exec_command({cmd})",
            "pytest -k ${name}",
            "pytest",
        ),
        (r'tools.shell_command({command: "cd a\nls"})', "cd a\nls", "ls"),
        ('// it\'s cmd: "rm"\ntools.exec_command({cmd: "ls"})', "ls", "ls"),
        (
            'Promise.all([tools.exec_command({cmd: "ls"}), tools.exec_command({cmd: "make"})])',
            "ls\nmake",
            "several commands",
        ),
        ("tools.exec_command({cmd: names[0]})", "", "other command"),
    ],
)
def test_a_command_in_a_script_is_a_shell_call(tmp_path, source, command, family):
    [seen] = results(tmp_path, *script(source, "out"))
    assert (seen.source, seen.use.command) == ((Kind.SHELL, seen.use.name, family), command)
    assert seen.output == "out"


@pytest.mark.parametrize(
    ("source", "kind", "tool"),
    [
        ("text(await tools.mcp__shop__find({}))", Kind.MCP, "mcp__shop__find"),
        ("text(ALL_TOOLS.filter(x => x.name))", Kind.MCP, "tool_search_call"),
        (
            "tools.apply_patch('+ tools.exec_command({cmd: \"ls\"})')",
            Kind.OTHER_TOOL,
            "apply_patch",
        ),
        ("text(1 + 1)", Kind.OTHER_TOOL, "exec"),
    ],
)
def test_any_other_script_is_the_tool_that_it_calls(tmp_path, source, kind, tool):
    assert [x.source for x in results(tmp_path, *script(source))] == [(kind, tool, "")]


def test_a_computed_command_is_taken_from_what_codex_ran(tmp_path):
    ran = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", "go test ./..."]}
    event = codex("event_msg", type="item_completed", item=ran)
    whole = json.dumps({"output": "ok\n", "wall_time_seconds": 1})
    [seen] = results(tmp_path, *script("text(await tools.exec_command(x))", whole, between=[event]))
    assert (seen.source.family, seen.output) == ("go test", "ok\n")


def test_output_that_is_waited_for_belongs_to_its_script(tmp_path):
    running = "Script running with cell ID 7\nWall time 30 seconds\nOutput:\n"
    rows = [
        *script('tools.exec_command({cmd: "make"})', header=running),
        item("function_call", name="wait", call_id="w", arguments='{"cell_id": "7"}'),
        item("function_call_output", call_id="w", output=DONE + "built"),
    ]
    assert [x.source.family for x in results(tmp_path, *rows)] == ["make", "make"]


@pytest.mark.parametrize(
    "running",
    ["Process running with session ID 71\nOutput:\n", '{"session_id":71}', "SESSION_ID=71"],
)
@pytest.mark.parametrize("in_script", [False, True])
def test_a_poll_joins_its_command(tmp_path, running, in_script):
    start = item("function_call", name="exec_command", call_id="a", arguments='{"cmd": "make"}')
    started = item("function_call_output", call_id="a", output=running)
    poll = [
        item("function_call", name="write_stdin", call_id="b", arguments='{"session_id": 71}'),
        item("function_call_output", call_id="b", output="built"),
    ]
    if in_script:
        poll = script("text((await tools.write_stdin({session_id: 71})).output)", "built")
    _, polled = results(tmp_path, start, started, *poll)
    assert (polled.source.family, polled.use.command, polled.output) == ("make", "make", "built")
