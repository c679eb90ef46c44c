import os
import sys
from pathlib import Path

import pytest

from tare.counting import tokenizer
from tare.errors import InputError
from tare.hosts import Hook, HookError, HostSetup, Instructions, Server, ToolCall
from tare.hosts.registry import open_host

ENV = {"PATH": os.environ["PATH"]}
SERVER = (sys.executable, str(Path(__file__).with_name("catalogue_server.py")))
count = tokenizer().count


@pytest.fixture
def host(tmp_path):
    def opened(name="claude-code", **installed):
        return open_host(name, HostSetup(tmp_path, ENV, tokenizer(), **installed))

    return opened


@pytest.fixture
def bash(host):
    def run(command, name="claude-code", **options):
        with host(name) as opened:
            return opened.call(ToolCall.bash(command), **options)

    return run


def test_a_short_result_is_stdout_and_stderr_in_order(bash):
    seen = bash("echo a; echo b >&2; echo c")
    assert (seen.text, seen.exit_code, seen.cut) == ("a\nb\nc", 0, False)
    assert seen.call_tokens == count('Bash {"command":"echo a; echo b >&2; echo c"}')


def test_the_limit_counts_characters_and_not_bytes(bash):
    assert bash("printf 'é%.0s' $(seq 30000)").text == "é" * 30_000
    assert bash("printf 'é%.0s' $(seq 30001)").cut


def test_long_output_costs_only_its_preview(bash):
    seen = bash("seq 1 100000")
    assert 2000 < len(seen.text) < 2400
    assert seen.seen_tokens == count(seen.text)
    assert seen.raw_tokens == count("".join(f"{number}\n" for number in range(1, 100_001)))


def test_the_last_line_of_a_long_failure_is_never_seen(bash):
    text = bash("seq 1 20000; exit 3").text
    assert text.startswith("Exit code 3\n1\n2\n")
    assert 10_000 < len(text) < 10_100
    assert "\n6000\n" in text
    assert "20000" not in text


@pytest.mark.parametrize("command", ["true", "echo a | grep 'b|c' 2>&1"])
def test_no_output_is_a_notice(bash, command):
    seen = bash(command)
    assert (seen.text, seen.empty) == ("(Bash completed with no output)", True)


def test_a_time_out_keeps_what_was_printed(bash):
    seen = bash("echo begun; sleep 60", timeout=2)
    assert (seen.exit_code, seen.fault) == (None, "timeout")
    assert "begun" in seen.text


def test_a_signal_gives_the_status_that_a_shell_would(bash):
    assert bash("kill -9 $$").exit_code == 137


def test_codex_keeps_the_start_and_the_end(bash):
    text = bash("seq 1 100000", "codex").text
    assert 40_000 < len(text) < 40_200
    assert "\n1\n2\n" in text
    assert text.endswith("100000\n")
    assert "\n50000\n" not in text


def test_raw_shows_everything_without_holding_it(host):
    with host("raw") as raw:
        seen = raw.call(ToolCall.bash("seq 1 500000"))
        assert seen.seen_tokens == seen.raw_tokens
        assert len(seen.text) <= 1 << 20
        assert "".join(seen.overflow()).split() == [str(n) for n in range(1, 500_001)]


def test_a_read_numbers_the_lines_that_were_asked_for(host, tmp_path):
    (tmp_path / "f.txt").write_text("".join(f"line {n}\n" for n in range(1, 50_001)))
    with host() as opened:
        assert opened.call(ToolCall.read("f.txt", (7, 8))).text == "7\tline 7\n8\tline 8"
        whole = opened.call(ToolCall.read("f.txt"))
    assert whole.cut
    assert whole.seen_tokens < whole.raw_tokens / 4


@pytest.mark.parametrize("path", ["missing", ".", "pipe"])
def test_reading_what_is_no_file_is_an_error(host, tmp_path, path):
    os.mkfifo(tmp_path / "pipe")
    with host() as opened:
        assert opened.call(ToolCall.read(path)).exit_code == 1


def test_the_model_pays_for_its_own_command_and_the_hook_runs_another(host):
    hook = Hook("saver", lambda command: 'echo "$WORD"', env={"WORD": "short"})
    call = ToolCall.bash('echo "long$WORD"')
    with host(hook=hook) as opened:
        hooked, bypassed = opened.call(call), opened.call(call, bypass=True)
    assert (hooked.text, hooked.rewritten, hooked.call) == ("short", 'echo "$WORD"', call)
    assert (bypassed.text, bypassed.rewritten) == ("long", None)


def test_a_broken_hook_is_a_fault_and_no_exception(host):
    def rewrite(command):
        raise HookError("it hung", timed_out=True)

    with host(hook=Hook("saver", rewrite)) as opened:
        seen = opened.call(ToolCall.bash("ls"))
    assert (seen.fault, seen.text) == ("timeout", "it hung")


def test_claude_code_lists_names_and_loads_a_schema_at_first_use(host):
    installed = {
        "servers": (Server("s", SERVER, ENV),),
        "instructions": (Instructions("saver", "Be brief."),),
    }
    with host(**installed) as opened:
        standing = [(item.kind, item.saver, item.input_tokens) for item in opened.standing()]
        first, second = (opened.call(ToolCall.mcp("s", "say", {})) for _ in range(2))
        sizes = [
            len(opened.call(ToolCall.mcp("s", "say", {"size": size})).text)
            for size in (40_000, 60_000, 200_000)
        ]
    names = count("mcp__s__say\nmcp__s__hang\nmcp__s__unused")
    assert standing == [("instructions", "saver", 3 + 76), ("tools", None, names)]
    assert first.lookup.input_tokens > 50
    assert (first.lookup.turns, second.lookup) == (1, None)
    assert sizes == [40_000, pytest.approx(2200, abs=150), pytest.approx(1300, abs=150)]


def test_raw_loads_listed_schemas_up_front_and_others_when_a_retry_needs_them(host):
    servers = (Server("s", SERVER, ENV), Server("behind", SERVER, ENV, listed=False))
    with host("raw", servers=servers) as opened:
        (listed,) = opened.standing()
        assert opened.call(ToolCall.mcp("s", "say", {})).lookup is None
        assert opened.call(ToolCall.mcp("behind", "say", {})).lookup.input_tokens > 50
    assert listed.name == "s"
    assert listed.input_tokens > 150


def test_a_server_that_hangs_or_cannot_start_fails_only_its_calls(host):
    servers = (Server("s", SERVER, ENV), Server("gone", ("no-such-program",), ENV))
    with host(servers=servers) as opened:
        assert opened.call(ToolCall.mcp("s", "hang", {}), timeout=1).fault == "timeout"
        assert "no-such-program" in opened.call(ToolCall.mcp("gone", "say", {})).text
        assert opened.call(ToolCall.mcp("s", "say", {})).text == "word\n"


def test_an_unknown_host_suggests_the_nearest(host):
    with pytest.raises(InputError, match="did you mean 'codex'"):
        host("codecs")
