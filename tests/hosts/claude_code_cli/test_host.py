"""The real CLI, doing what the agent asks of a host."""

import sys
from pathlib import Path

import psutil
import pytest

from tare.counting import tokenizer
from tare.hosts import Hook, HookError, HostSetup, Instructions, Server, ToolCall
from tare.hosts.registry import open_host
from tare.savers import Workplace, select

pytestmark = pytest.mark.field

SERVER = (sys.executable, str(Path(__file__).with_name("server.py")))
RULES = "Be brief, and name the file. " * 30
bash, count = ToolCall.bash, tokenizer().count


def rewrite(command):
    if command == "break":
        raise HookError("it broke")
    return "echo short" if command == "echo long" else None


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a répo")
    (folder / "sub").mkdir()
    (folder / "big.txt").write_text("some words\n" * 30_000)
    (folder / "CLAUDE.md").write_text("Never loaded. " * 5000)
    return folder


@pytest.fixture(scope="module")
def host(repository, env):
    servers = (
        Server("my.server", SERVER, env | {"HOME": "/server's home"}, saver="box"),
        Server("behind", SERVER, env, listed=False),
        Server("gone", ("no-such-program",), env),
    )
    installed = (Instructions("box", RULES),), servers, Hook("plain", rewrite)
    said, before = [], sorted(repository.rglob("*"))
    setup = HostSetup(repository, env, tokenizer(), *installed, prelude="added() { echo here; }")
    with open_host("claude-code-cli", setup, said.append) as opened:
        yield opened
    assert not [line for line in said if "call out" in line]
    assert sorted(repository.rglob("*")) == before


def test_standing_cost_is_what_was_installed_and_the_rest_is_the_fixed_prompt(host):
    rules, tools = host.standing()
    assert (rules.kind, rules.saver, tools.name, tools.saver) == (
        *("instructions", "box"),
        *("my.server", "box"),
    )
    assert count(RULES) <= rules.input_tokens < count(RULES) + 120
    assert 100 < tools.input_tokens < 200  # five names and its instructions, but no schema
    assert 8000 < host.prompt_tokens < 14_000
    assert host.version.startswith("2.")


def test_commands_and_servers_get_their_own_environment_and_no_key(host, env):
    seen = host.call(bash('echo "$HOME $PATH $ODD ${ANTHROPIC_API_KEY-no key}"; added'))
    assert seen.text == f"{env['HOME']} {env['PATH']} {env['ODD']} no key\nhere"
    assert host.call(ToolCall.mcp("my.server", "home", {})).text == "/server's home"


def test_each_command_starts_in_the_repository(host, repository):
    host.call(bash("cd sub"))
    assert host.call(bash("pwd")).text == str(repository)


def test_a_status_that_the_model_is_not_shown_is_still_known(host):
    seen = host.call(bash("grep absent big.txt"))
    assert (seen.text, seen.exit_code, seen.empty) == ("(Bash completed with no output)", 1, True)


def test_the_baseline_pays_for_a_preview_and_the_raw_size_is_known(host):
    seen = host.call(bash("seq 100000"))
    assert seen.cut and 2000 < len(seen.text) < 2600
    assert seen.raw_tokens == count("".join(f"{number}\n" for number in range(1, 100_001)))


def test_a_file_that_is_refused_for_its_size_is_cut_and_a_missing_one_is_an_error(host):
    big, missing = (host.call(ToolCall.read(name)) for name in ("big.txt", "missing"))
    assert (big.cut, big.exit_code, missing.exit_code) == (True, 0, 1)


def test_a_tool_is_looked_up_once_even_behind_a_router(host):
    first, second = (host.call(ToolCall.mcp("behind", "say", {})) for _ in range(2))
    assert (first.text, first.lookup.turns, second.lookup) == ("word\n", 1, None)
    assert first.lookup.input_tokens > count("Says words.")


def test_a_rewriter_with_no_hook_of_its_own_is_given_one(host):
    hooked, bypassed = host.call(bash("echo long")), host.call(bash("echo long"), bypass=True)
    assert (hooked.text, hooked.rewritten) == ("short", "echo short")
    assert (bypassed.text, bypassed.rewritten) == ("long", None)
    assert host.call(bash("break")).fault == "crash"


def test_a_time_out_ends_the_command_and_costs_only_its_call(host):
    say = ToolCall.mcp("my.server", "say", {})
    host.call(say)
    seen = host.call(bash("sleep 654.321"), timeout=1)
    assert (seen.fault, seen.exit_code) == ("timeout", None)
    assert not [
        x for x in psutil.process_iter(["cmdline"]) if "654.321" in (x.info["cmdline"] or ())
    ]
    again = host.call(say)
    assert (again.text, again.lookup) == ("word\n", None)


def test_a_server_that_hangs_dies_or_cannot_start_fails_only_its_calls(host):
    assert host.call(ToolCall.mcp("my.server", "hang", {}), timeout=1).fault == "timeout"
    assert host.call(ToolCall.mcp("my.server", "die", {})).fault == "crash"
    assert host.call(ToolCall.mcp("gone", "say", {})).exit_code == 1
    assert host.call(ToolCall.mcp("my.server", "say", {})).text == "word\n"


@pytest.mark.parametrize(("program", "fault"), [("false", "crash"), ("sleep 600", "timeout")])
def test_a_savers_own_hook_that_breaks_is_the_savers_fault(repository, env, program, fault):
    setup = HostSetup(repository, env, tokenizer(), hook=Hook("x", rewrite, command=program))
    with open_host("claude-code-cli", setup) as host:
        seen = host.call(bash("echo a"), timeout=10)
    assert (seen.fault, seen.rewritten) == (fault, "echo a")


def test_rtk_works_by_its_own_hook_and_a_bypass_is_paid_for(repository, env):
    with select(["rtk"])[0].start(Workplace(repository, env)) as rtk:
        installed = rtk.installation
        setup = HostSetup(
            repository, env, tokenizer(), hook=installed.hook, prelude=installed.prelude
        )
        with open_host("claude-code-cli", setup) as host:
            hooked, bypassed = host.call(bash("ls -la")), host.call(bash("ls -la"), bypass=True)
            wrapped = host.call(bash("env A=1 ls -la"))
    assert hooked.rewritten == "rtk ls -la" and "big.txt" in hooked.text
    assert bypassed.rewritten is None and bypassed.text.startswith("total ")
    assert bypassed.call == bash("RTK_DISABLED=1 ls -la")
    assert bypassed.call_tokens > hooked.call_tokens
    assert (wrapped.rewritten, wrapped.text) == ("env A=1 rtk ls -la", hooked.text)
