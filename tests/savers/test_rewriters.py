import json

import pytest

from tare.savers import scaffold
from tests.savers.weighing import SAME_SETTINGS, saver_file, weigh

REPEATS = {"run": "yes again | head -n 500; echo done", "expect": ["done"]}


def script(table, text, more=""):
    return f"[{table}]\ncommand = {json.dumps(['sh', '-c', text, '-', '{command}'])}\n{more}"


@pytest.mark.parametrize("name", ["my saver", "mine.toml"])
def test_the_template_already_runs_and_saves(tmp_path, name):
    scaffold(tmp_path / name)
    scenarios = {
        "repeats": REPEATS,
        "status": {"run": "echo 'it''s' \"so\" >&2; exit 3 # why", "exit": 3, "expect": ["so"]},
        "settings": SAME_SETTINGS,
    }
    run = weigh(tmp_path, [tmp_path / name], scenarios)
    assert [run.steps(name) for name in scenarios] == [["saver"]] * 3
    assert run.saved("repeats") > 900


def test_a_filter_takes_only_the_commands_that_it_matches(tmp_path):
    saver = saver_file(tmp_path, script("filter", "uniq", "match = '^yes'"))
    run = weigh(tmp_path, [saver], {"taken": REPEATS, "left": {"run": "ls"}})
    assert [run["taken"].saver, run["left"].saver] == ["mine", None]


def test_grep_may_drop_every_line_and_a_warning_is_not_output(tmp_path):
    scenarios = {"passes": {"run": "echo one PASSED"}, "mixed": {"run": "echo PASSED; echo FAILED"}}
    grep = saver_file(tmp_path, '[filter]\ncommand = ["grep", "-v", "PASSED"]')
    run = weigh(tmp_path / "grep", [grep], scenarios)
    assert [run[name].miss for name in scenarios] == ["empty", None]
    warns = saver_file(tmp_path, script("filter", "echo a long warning >&2; cat"))
    assert weigh(tmp_path / "warns", [warns], scenarios).saved("mixed") == 0


def test_a_filter_that_fails_is_quoted(tmp_path):
    saver = saver_file(tmp_path, script("filter", "echo 'no * rules' >&2; exit 4"))
    assert "status 4: no * rules" in weigh(tmp_path, [saver], {"one": REPEATS})["one"].reason


def test_cutting_what_the_host_would_have_cut_further_is_a_loss(tmp_path):
    saver = saver_file(tmp_path, script("filter", "head -c 10000"))
    scenarios = {
        "long": {"run": "seq 70000 99999 | head -c 31000", "expect": ["70000"]},
        "unread": {"run": "seq 70000 999999", "expect": ["70000"]},
    }
    run = weigh(tmp_path, [saver], scenarios)
    assert [run.steps("long"), run.steps("unread")] == [["saver"]] * 2
    assert run.saved("long") < 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "miss"),
    [
        (script("filter", "true"), "facts"),
        (script("filter", "uniq; exit 1"), "crash"),
        (script("filter", "sleep 600"), "timeout"),
        (script("rewriter", "echo true"), "facts"),
        (script("rewriter", "printf 'echo \\0'"), "crash"),
        (script("rewriter", "echo uniq; exit 7"), "crash"),
        (script("rewriter", "sleep 600", "timeout = 0.3"), "timeout"),
    ],
)
def test_silence_a_crash_or_a_hang_is_a_loss(tmp_path, text, miss):
    run = weigh(tmp_path, [saver_file(tmp_path, text)], {"one": {**REPEATS, "timeout": 3}})
    assert (run["one"].miss, run.steps("one")) == (miss, ["saver", "plain"])
    assert run.saved("one") < 0


def test_a_rewriter_beside_its_file_reads_the_command_and_offers_a_follow_up(tmp_path):
    text = """
    instructions = "Output is short."
    env = { KEPT = "kept" }
    [rewriter]
    command = ["./rewrite"]
    follow_up = 'echo \\w+'
    """
    saver = saver_file(tmp_path / "saver", text)
    program = saver.with_name("rewrite")
    program.write_text('#!/bin/sh\ngrep -q yes && echo "echo see: echo $KEPT"\n')
    program.chmod(0o755)
    scenarios = {"taken": {"run": "echo yes", "expect": ["yes"]}, "left": {"run": "ls"}}
    run = weigh(tmp_path, [saver], scenarios)
    commands = [call.arguments["command"] for call in run["taken"].calls]
    assert commands == ["echo yes", "echo kept", "echo yes"]
    assert (run["left"].saver, run.stack.standing.total) == (None, 80)
