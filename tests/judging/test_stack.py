"""Savers as installed, and replayed as one."""

import json
import sys

import pytest

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.evidence.words import CONDITION
from tare.gateway import Reply
from tare.hosts import ToolCall
from tare.judging import replaying
from tare.reporting import to_screen
from tare.savers import select, started
from tests.audit import test_recording
from tests.audit.rows import write
from tests.judging import planted
from tests.judging.planted import PROGRAM, declared, history, saver, session

HOOKED_SANDBOX = """
from tare.savers import Driver, Replayed

class Sandbox(Driver):
    def first(self, task):
        return []

    def enforces(self, call, *, in_subagent):
        return call.arguments.get("command", "").startswith("curl")

    def replay(self, result):
        return Replayed("ok", "ok")

def start(site):
    return Sandbox()
"""
PAGE = "load_cart\n" + "some words\n" * 500


@pytest.fixture
def box(tmp_path):
    (folder := tmp_path / "box").mkdir()
    declared(folder, "saver", 'role = "sandbox"')
    (folder / "saver.py").write_text(HOOKED_SANDBOX)
    return folder


def filter_of(folder, name, manner, *, match="", more=""):
    command = json.dumps([sys.executable, "-IS", str(PROGRAM), manner])
    return declared(folder, name, f'{more}\n[filter]\ncommand = {command}\nmatch = "{match}"')


def test_a_result_is_saved_once_and_standing_costs_add_up(tmp_path):
    words = f'instructions = "{"word " * 200}"'
    files = [filter_of(tmp_path, name, "unpad", more=words) for name in "ab"]
    result = audit(history(tmp_path / "history", conversations=1, padding=40), savers=files)
    alone, standing = result.verdicts["a"].likely, result.findings["a"].standing
    assert alone > 15 and standing > 0.5
    assert result.stack_verdict.likely == pytest.approx(alone - standing, abs=0.02)
    assert result.stack_verdict.savers == ("a", "b")


def test_marks_are_checked_against_what_all_the_savers_leave(tmp_path):
    path = session(
        tmp_path,
        ("Bash", {"command": "make"}, PAGE),
        ("Bash", {"command": "pytest"}, PAGE),
        ("Task", {"prompt": "See load_cart"}, ""),
    )
    files = [filter_of(tmp_path, name, "ok", match=name) for name in ("make", "pytest")]
    result = audit([path], savers=files)
    assert [x.misses for x in (*result.verdicts.values(), result.stack_verdict)] == [0, 0, 1]


def test_a_hook_that_refuses_a_call_takes_it_first_and_costs_a_request(tmp_path, box):
    path = session(
        tmp_path, ("Bash", {"command": "curl x"}, PAGE), ("Bash", {"command": "make"}, PAGE)
    )
    result = audit([path], savers=[filter_of(tmp_path, "trim", "head"), box])
    rates = {x.saver: x.cut for x in result.stack_findings.miss_rates}
    assert rates == {"box": 1, "trim": 1}
    retry = next(x.retries for x in result.mix.slices if x.family == "curl")
    curl = next(x for x in result.stack_findings.families if x.family == "curl")
    assert curl.calls_cost == pytest.approx(retry, rel=0.001)
    assert result.verdicts["box"].likely == pytest.approx(curl.likely_saving, abs=0.01)
    assert result.verdicts["box"].high > result.verdicts["box"].high_as_installed
    assert result.stack_verdict.high == result.stack_verdict.high_as_installed
    assert CONDITION in render(result)


def test_a_saver_that_breaks_leaves_the_stack_without_a_range(tmp_path):
    files = [saver(tmp_path, "filter", manner) for manner in ("crash", "unpad")]
    result = audit(history(tmp_path / "history", conversations=1, padding=40), savers=files)
    assert result.verdicts["unpad-filter"].verdict == "saves"
    assert result.stack_verdict.fault.startswith("crash-filter: ")


def test_without_replay_the_stack_has_a_bound_that_counts_each_result_once(tmp_path):
    files = [filter_of(tmp_path, name, "ok") for name in "ab"]
    result = audit(history(tmp_path / "history", conversations=1), savers=files, replay=False)
    stack = result.stack_verdict
    assert (stack.likely, stack.high) == (None, result.verdicts["a"].high)


def test_a_sample_that_is_too_small_can_be_enlarged(tmp_path, monkeypatch):
    for number, padding in enumerate([0, 0, 80] * 4):
        write(tmp_path / f"{number}.jsonl", *planted.conversation(number, 2, padding))
    monkeypatch.setitem(replaying.SAMPLE_SIZES, "filter", 6)
    files = [saver(tmp_path, "filter", "unpad")]
    small, whole = (audit([tmp_path], savers=files, sample_factor=n) for n in (1, 4))
    assert "tare audit --sample-factor N" in to_screen(layout(small))
    assert "--sample-factor" not in render(whole)
    assert whole.findings["unpad-filter"].tried == 24


def test_the_screen_has_the_table_only_for_savers_that_were_named(tmp_path):
    paths = history(tmp_path, conversations=1)
    default, named = (audit(paths, savers=x, replay=False) for x in ([], ["rtk"]))
    assert "Off the bill" not in to_screen(layout(default))
    assert "Off the bill" in render(default) and "Off the bill" in to_screen(layout(named))


def test_an_app_that_is_no_coding_agent_gets_no_table_of_savers(tmp_path):
    file = test_recording.write(tmp_path / "app.tare", (test_recording.chat("one"), Reply("Hi.")))
    result = audit([file], replay=False)
    assert "context-mode" not in render(result) + to_screen(layout(result))
    assert "context-mode" in render(audit([file], savers=["context-mode"], replay=False))


@pytest.mark.field
def test_context_modes_own_hook_says_what_it_enforces(tmp_path):
    taken = [
        ToolCall.bash(f"curl http://127.0.0.1:1; touch {tmp_path}/ran"),
        ToolCall.bash("./gradlew test"),
        ToolCall("WebFetch", {"url": "http://127.0.0.1:1"}),
    ]
    left = [ToolCall.bash(x) for x in ("curl -s -o page http://127.0.0.1:1", "pytest")]
    with started(*select(["context-mode"])) as driver:
        assert [x for x in taken + left if driver.enforces(x, in_subagent=False)] == taken
        assert not driver.enforces(taken[0], in_subagent=True)
    assert not (tmp_path / "ran").exists()
