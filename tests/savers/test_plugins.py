"""A user's saver that brings hooks and skills."""

import json

import pytest

from tare.counting import tokenizer
from tests.savers.weighing import weigh

CODE = """
from tare.hosts import Plugin
from tare.savers import Driver, Installation

class Quiet(Driver):
    def first(self, task):
        return []

def start(site):
    driver = Quiet()
    plugin = Plugin(site.name, {hooks!r}, site.env, site.folder / "skills", {watches})
    driver.installation = Installation(plugin=plugin)
    return driver
"""
SAYS = f"echo '{json.dumps({'hookSpecificOutput': {'additionalContext': 'Think twice.'}})}'"
SCENARIOS = {"one": {"run": "ls"}, "two": {"run": "pwd"}, "read": {"read": "Makefile"}}


def run(folder, event, matcher, hook, watches=True):
    (folder / "mine/skills/tidy").mkdir(parents=True)
    (folder / "mine/skills/tidy/SKILL.md").write_text("---\ndescription: Tidies up.\n---\nLong.")
    (folder / "mine/saver.toml").write_text('role = "graph"')
    hooks = {event: [{"matcher": matcher, "hooks": [hook]}]}
    (folder / "mine/saver.py").write_text(CODE.format(hooks=hooks, watches=watches))
    return weigh(folder, [folder / "mine"], SCENARIOS).stack


@pytest.mark.parametrize(
    ("matcher", "calls"), [("Bash", 2), ("Bash|Read", 3), ("R.*", 1), ("*", 3)]
)
@pytest.mark.parametrize("watches", [True, False])
def test_a_hook_is_charged_for_each_call_that_it_matches(tmp_path, matcher, calls, watches):
    stack = run(tmp_path, "PreToolUse", matcher, {"command": SAYS}, watches)
    count = tokenizer().count
    costs = {item.kind: item.input_tokens for item in stack.standing.items}
    each = count("PreToolUse:Bash hook additional context: Think twice.")
    assert costs["hook"] == pytest.approx(calls * each, abs=1)
    assert costs["instructions"] == count("- mine:tidy: Tidies up.")


@pytest.mark.parametrize(
    ("matcher", "hook", "words"),
    [
        ("", {"command": "echo no node >&2; exit 1"}, "SessionStart hook failed: no node"),
        ("", {"type": "prompt"}, "needs a `command`"),
        ("(", {"command": "true"}, "unterminated"),
    ],
)
def test_a_broken_plugin_is_a_fault_of_its_own(tmp_path, matcher, hook, words):
    state = run(tmp_path, "SessionStart", matcher, hook).savers["mine"]
    assert state.status == "unavailable"
    assert words in state.reason
