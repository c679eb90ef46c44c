import json
import os
import subprocess

import pytest

from tare.savers import Task, Workplace, select, started
from tests.savers.weighing import SAME_SETTINGS, user, weigh

FILES = {
    "few/a": "",
    "few/b": "",
    "latin.txt": b"alpha\n\xe9\nomega\n",
    "long.txt": "".join(f"row{number}\n" for number in range(100_000)),
    "first.txt": "".join(f"match early{number}\n" for number in range(1, 61)),
    "second.txt": "".join(f"match late{number}\n" for number in range(1, 61)),
    "test_things.py": "def test_one_thing():\n    pass\n",
    **{f"pkg/part{part}/module_{part}_{n}.py": "" for part in range(6) for n in range(6)},
}
SCENARIOS = {
    "ls": {"run": "ls few", "expect": ["a", "b"]},
    "head": {"run": "head -20 long.txt", "expect": ["row19"]},
    "find-missing": {"run": "find missing -name '*.py'", "exit": 1, "expect": ["No such file"]},
    "latin": {"run": "cat latin.txt", "expect": ["omega"]},
    "grep": {"run": "grep -n match first.txt", "expect": ["early60"]},
    "grep-two": {"run": "grep -n match first.txt second.txt", "expect": ["late60"]},
    "collect": {
        "run": "pytest --collect-only -q -p no:cacheprovider",
        "expect": ["test_one_thing"],
    },
    "find": {"run": "find pkg -name '*.py'", "expect": ["module_0_0.py", "module_5_5.py"]},
    "wrapped": {"run": "env LC_ALL=C git log", "expect": ["Import"]},
    "untouched": {"run": "echo hello", "expect": ["hello"]},
    "settings": SAME_SETTINGS,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return weigh(tmp_path_factory.mktemp("rtk"), ["rtk"], SCENARIOS, FILES)


@pytest.fixture(scope="module")
def rtk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    with user(folder), select(["rtk"])[0].start(Workplace(folder, dict(os.environ))) as driver:
        yield driver


def test_the_wheel_is_named_as_a_third_partys(run):
    state = run.stack.savers["rtk"]
    assert (state.status, state.version) == ("ok", "1.1.0")
    assert "third party" in state.origin


def test_the_model_pays_for_the_plain_command(run):
    [call] = run["ls"].calls
    assert (call.arguments, call.rewritten) == ({"command": "ls few"}, "rtk ls few")


def test_a_longer_listing_is_a_loss(run):
    assert run.steps("ls") == ["saver"]
    assert run.saved("ls") < 0


def test_the_baseline_of_head_is_twenty_lines(run):
    assert run.saved("head") == 0
    assert run["head"].total < 120


def test_a_changed_exit_status_is_flagged_and_retried(run):
    assert run["find-missing"].exit_status == "changed"
    assert run.steps("find-missing") == ["saver", "plain"]


@pytest.mark.parametrize("name", ["latin", "collect"])
def test_a_lost_answer_is_retried_at_a_loss(run, name):
    assert (run[name].status, run.steps(name)[-1]) == ("recovered", "plain")
    assert run.saved(name) < 0


@pytest.mark.parametrize(("name", "recalls"), [("grep", 1), ("grep-two", 2)])
def test_hidden_lines_cost_its_own_follow_up(run, name, recalls):
    assert run.steps(name) == ["saver", "follow-up"]
    assert run[name].calls[1].arguments["command"].count("rtk recall ") == recalls


@pytest.mark.parametrize("name", ["find", "wrapped", "settings"])
def test_an_answer_that_survives_needs_no_retry(run, name):
    assert (run[name].saver, run.steps(name)) == ("rtk", ["saver"])


def test_a_command_that_it_leaves_is_nobodys(run):
    assert (run["untouched"].saver, run.saved("untouched")) == (None, 0)


def test_its_counter_is_kept_and_the_users_files_are_not_touched(run):
    counter = run.stack.savers["rtk"].counter
    assert counter.token_source == "rtk"
    assert counter.before_tokens > counter.after_tokens > 0
    assert run.touched == set()


def test_its_instructions_are_its_own_and_nothing_offers_a_follow_up(rtk):
    assert "rtk bypass" in rtk.installation.instructions
    assert rtk.follow_up(Task(keywords="x", run="ls"), "rtk recall $(reboot)") is None


@pytest.mark.parametrize("command", ["git status", "ls; git log | head", "cd .. && ls 'a b'"])
def test_its_own_hook_leaves_a_bypassed_command_alone(rtk, command):
    def hooked(text):
        event = json.dumps({"tool_name": "Bash", "tool_input": {"command": text}})
        reply = subprocess.run(
            hook.command, shell=True, input=event, text=True, capture_output=True
        )
        return "updatedInput" in reply.stdout

    hook = rtk.installation.hook
    assert hooked(command)
    assert not hooked(hook.bypass(command))


def test_the_users_own_copy_comes_first(tmp_path):
    [saver] = select(["rtk"])
    (tmp_path / "rtk").symlink_to(saver.installed()[0])
    with user(tmp_path, [tmp_path]), saver.start(Workplace(tmp_path, {})) as driver:
        assert (driver.origin, driver.version) == ("your own, on PATH", "1.1.0")


def test_another_program_of_that_name_is_unavailable(tmp_path):
    (tmp_path / "rtk").write_text("#!/bin/sh\necho unknown command >&2; exit 2\n")
    (tmp_path / "rtk").chmod(0o755)
    state = weigh(tmp_path, ["rtk"], {"ls": {"run": "ls"}}, path=[tmp_path]).stack.savers["rtk"]
    assert state.status == "unavailable"
    assert "unknown command" in state.reason


def test_a_test_runner_that_it_cannot_start_is_a_fault_with_its_message(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\necho 1 passed\n")
    (tmp_path / "python3").chmod(0o755)
    scenarios = {"tests": {"run": f"export PATH={tmp_path}; python3 -m pytest", "expect": ["1"]}}
    scenario = weigh(tmp_path, ["rtk"], scenarios)["tests"]
    assert scenario.miss == "crash"
    assert "rtk: Failed to run pytest" in scenario.reason


def test_a_release_that_writes_to_the_home_folder_is_set_up(tmp_path):
    real = select(["rtk"])[0].installed()[0]
    older = f'[ -d ~/.claude ] && CLAUDE_CONFIG_DIR=~/.claude exec {real} "$@"'
    (tmp_path / "rtk").write_text(f"#!/bin/sh\n{older}\n")
    (tmp_path / "rtk").chmod(0o755)
    with user(tmp_path, [tmp_path]), started(*select(["rtk"])) as driver:
        assert "rtk bypass" in driver.installation.instructions
