"""The `codex` profile, held to the real Codex."""

import json
import re
import sys
from pathlib import Path

import pytest

from tare import gateway
from tare.counting import tokenizer
from tare.gateway import Call, Reply
from tare.hosts import HostSetup, Server, ToolCall
from tare.hosts.mcp_client import McpTool
from tare.hosts.profiles import PROFILES
from tare.hosts.registry import open_host
from tare.isolation import isolate
from tests.hosts.codex.program import run_codex

pytestmark = pytest.mark.field

SCHEMA = {
    "type": "object",
    "required": ["path"],
    "properties": {
        "path": {"type": "string", "description": "Where it is."},
        "tags": {"type": "array", "items": {"type": "string"}},
        "mode": {"type": "string", "enum": ["a", "b"]},
        "options": {"type": "object", "properties": {"depth": {"type": "integer"}}},
        "name": {"anyOf": [{"type": "string"}, {"type": "null"}], "title": "Name"},
    },
}
SERVER = Path(__file__).parents[1] / "claude_code_cli/server.py"
ARGV = (sys.executable, str(SERVER), json.dumps(SCHEMA))
INSTRUCTIONS = "Use these tools well. " * 20
COMMANDS = ["true", "echo a; echo b >&2; exit 3", "seq 30000", "seq 30000 | head -c 40000"]
SIZES = [50, 60_000]
PROFILE = PROFILES["codex"]
LOOK_UP = PROFILE.look_up("s", McpTool("say", "Says words.", SCHEMA), INSTRUCTIONS)
count = tokenizer().count


def converse(folder, scripts, settings=""):
    """The first request's text, and each script's result."""
    calls = [Call("exec", {"input": script}, free_text=True) for script in scripts]
    replies = iter([*(Reply(calls=(call,)) for call in calls), Reply("Done.")])
    with gateway.serve(lambda _: next(replies)) as model:
        run_codex(model.url, folder / "codex", folder, settings=settings)
        first, *later = (exchange.request for exchange in model.take())
    outputs = [x.json["input"][-1]["output"] for x in later]
    texts = ["".join(part["text"] for part in output) for output in outputs]
    results = [re.sub(r"Wall time [\d.]+", "Wall time 0.1", text) for text in texts]
    opening = "\n".join(piece.text for piece in first.prompt.pieces)
    return opening, dict(zip(scripts, results, strict=True))


def shell(command):
    return f"text((await tools.exec_command({{cmd: {json.dumps(command)}, login: false}})).output)"


def say(size):
    return f"text((await tools.mcp__s__say({{size: {size}}})).content[0].text)"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    server = f"command = {json.dumps(ARGV[0])}, args = {json.dumps(ARGV[1:])}, required = true"
    scripts = [*map(shell, COMMANDS), *map(say, SIZES), LOOK_UP.written.removeprefix("exec ")]
    return converse(tmp_path_factory.mktemp("codex"), scripts, f"mcp_servers.s = {{ {server} }}")


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    with isolate() as isolation:
        env, folder = isolation.env(), tmp_path_factory.mktemp("profile")
        setup = HostSetup(folder, env, tokenizer(), servers=(Server("s", ARGV, env),))
        with open_host("codex", setup) as host:
            yield host


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_shows_the_same_text(real, profile, command):
    assert profile.call(ToolCall.bash(command)).text == real[1][shell(command)]


@pytest.mark.parametrize("size", SIZES)
def test_an_mcp_result_shows_the_same_text(real, profile, size):
    assert profile.call(ToolCall.mcp("s", "say", {"size": size})).text == real[1][say(size)]


def test_a_look_up_shows_the_same_declaration(real):
    assert real[1][LOOK_UP.written.removeprefix("exec ")] == LOOK_UP.read


def test_a_server_adds_one_line_to_a_prompt_of_the_same_size(real, profile, tmp_path):
    bare, _ = converse(tmp_path, [])
    [listing] = profile.standing()
    assert f"\n{PROFILE.listing('s', (), INSTRUCTIONS)}\n" in real[0]
    assert listing.input_tokens == pytest.approx(count(real[0]) - count(bare), abs=25)
    assert profile.prompt_tokens == pytest.approx(count(bare), rel=0.03)
