"""The rules of a replay that a plain filter does not show."""

import json

import pytest

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.errors import InputError
from tare.evidence.history import load_audit
from tare.gateway import Reply
from tare.histories.readers import lines
from tare.judging import texts
from tare.reporting import to_screen
from tare.results import to_json
from tests.audit import test_recording
from tests.audit.rows import attachment, call, one_call, reply, result, write
from tests.judging.planted import conversation, declared, history, saver

SANDBOX = """
import json
from tare.savers import Driver, Replayed

class Sandbox(Driver):
    def first(self, task):
        return []

    def replay(self, result):
        with open({log!r}, "a") as log:
            print(json.dumps([result.query, result.text]), file=log)
        kept = result.text.split("PADDING")[0] if result.strategy == "gentle" else "nothing"
        return Replayed(kept, kept)

def start(site):
    return Sandbox()
"""


@pytest.fixture
def sandbox(tmp_path):
    (folder := tmp_path / "box").mkdir()
    declared(folder, "saver", 'role = "sandbox"\nstrategies = ["harsh", "gentle"]')
    (folder / "saver.py").write_text(SANDBOX.format(log=str(folder / "log")))
    return folder


def test_a_tool_that_may_be_ignored_saves_nothing_as_installed(tmp_path, sandbox):
    found = audit(history(tmp_path / "history", padding=40), savers=[sandbox])
    verdict, findings = found.verdicts["box"], found.findings["box"]
    assert (verdict.low, verdict.likely, verdict.verdict) == (0, 0, "unclear")
    assert verdict.high > findings.always_called.likely > 15
    assert (findings.strategy, list(findings.other_strategies)) == ("gentle", ["harsh"])
    assert (found.stack_verdict.high, found.stack_verdict.verdict) == (0, "no-gain")
    assert "changes nothing if unused; saves at most" in to_screen(layout(found))
    assert "depends most on whether the agent calls it" in render(found)


def test_a_sandbox_gets_the_file_as_on_disk_and_the_agents_own_question(tmp_path, sandbox):
    calls = [
        {"type": "text", "text": "Where is the rate?"},
        call("a", "Read", file_path="/src/cart.py"),
        call("b", "Grep", pattern="rate ="),
        call("c", "Bash", command="make", description="Build it"),
    ]
    read = "   1→one\n   2→\ttwo\n\n<system-reminder>Mind it.</system-reminder>"
    results = result("a", read), result("b", "cart.py"), result("c", "Exit code 2\nfailed")
    path = write(tmp_path / "a.jsonl", reply("1", calls=calls), *results, reply("2", 100))
    audit([path], savers=[sandbox])
    assert {tuple(json.loads(x)) for x in (sandbox / "log").read_text().splitlines()} == {
        ("Where is the rate? cart.py", "one\n\ttwo"),
        ("rate =", "cart.py"),
        ("Build it", "failed"),
    }


def test_a_filter_that_is_told_the_command_only_gets_a_bound(tmp_path):
    path = write(tmp_path / "a.jsonl", *one_call(f"touch {tmp_path}/ran", "x" * 4000))
    file = declared(tmp_path, "runs", '[filter]\ncommand = ["sh", "-c", "{command}"]')
    assert audit([path], savers=[file]).verdicts["runs"].is_bound
    assert not (tmp_path / "ran").exists()


def test_a_saver_named_after_a_program_is_not_taken_to_be_in_use(tmp_path):
    file = declared(tmp_path, "cat", '[filter]\ncommand = ["cat"]')
    assert audit(history(tmp_path / "history"), savers=[file]).findings["cat"].tried == 30


def test_hooks_are_paid_and_schemas_are_deferred_as_on_todays_hosts(tmp_path):
    rows = one_call("make", "x" * 4000)
    old = audit([write(tmp_path / "a.jsonl", *rows)], replay=False)
    deferring = write(tmp_path / "b.jsonl", attachment("deferred_tools_delta"), *rows)
    new = audit([deferring], replay=False)
    (loaded,), (deferred,) = (x.outlook.savers["context-mode"].standing_tokens for x in (old, new))
    token = new.mix.standing_token
    hook = new.findings["context-mode"].standing - deferred * token
    assert hook == pytest.approx(163 * new.mix.slices[0].added_token, rel=0.001)
    assert old.verdicts["context-mode"] == new.verdicts["context-mode"]
    more = old.findings["context-mode"].loaded_schemas
    assert more == pytest.approx((loaded - deferred) * token, abs=0.02)
    assert "up front adds" in render(old) and "up front adds" not in render(new)


def test_the_mix_holds_counts_and_no_names(tmp_path):
    rows = one_call("", "x" * 4000, tool="mcp__payroll__list")
    found = audit([write(tmp_path / "a.jsonl", *rows)], replay=False)
    (file := tmp_path / "audit.json").write_text(to_json(found))
    mix, bill = load_audit(file).mix, 1000 + 2050 + 2060 + 5 * 70
    (only,) = mix.slices
    assert (only.family, only.band, only.results, only.tokens) == ("MCP", 1000, 1, 1000)
    amounts = only.share, only.retries, mix.standing_token
    expected = 2 * 1000, 2050 * 0.1 + 100 * 5, 3
    assert amounts == pytest.approx([100 * x / bill for x in expected], rel=1e-4)
    assert "payroll" not in to_json(mix)


def test_a_large_file_is_read_in_parts_with_the_same_verdict(tmp_path, monkeypatch):
    path = write(tmp_path / "a.jsonl", *(row for n in range(4) for row in conversation(n, 3, 40)))
    file = saver(tmp_path, "filter", "unpad")
    at_once = audit([path], savers=[file])
    monkeypatch.setattr(texts, "MAX_HELD_BYTES", 1)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 4096)
    assert audit([path], savers=[file]).verdicts == at_once.verdicts


def test_a_transcript_that_changes_meanwhile_gives_only_a_bound(tmp_path):
    path = write(tmp_path / "a.jsonl", *conversation(0, 2, 40))

    def rewrite(stage):
        if stage.startswith("attributing"):
            write(path, *conversation(1, 2, 40))

    found = audit([path], savers=[saver(tmp_path, "filter", "unpad")], progress=rewrite)
    assert not found.verdicts["unpad-filter"].replayed


@pytest.mark.parametrize("kind", ["filter", "proxy"])
def test_a_recording_is_a_history(tmp_path, kind):
    file = test_recording.write(
        tmp_path / "app.tare",
        (test_recording.chat("one"), test_recording.LISTING),
        (test_recording.chat("one", "commit abc1234"), Reply("It is abc1234.")),
    )
    worth = audit([file], savers=[saver(tmp_path, kind, "dots")]).verdicts[f"dots-{kind}"]
    assert (worth.misses, worth.verdict) == (1, "costs")


def test_totals_alone_judge_no_saver(tmp_path):
    with pytest.raises(InputError, match="leave out --totals or --with"):
        audit([tmp_path], savers=["rtk"], totals_only=True)
