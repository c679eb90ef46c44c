"""Recorded text through the real savers."""

import json

import pytest

from tare.savers import RecordedResult, SaverFault, select, site, started
from tests.savers.weighing import saver_file, user

LOG = "".join(f"{n} served request_{n} quickly\n" for n in range(900))
LOG = LOG.replace("500 served", "500 payment declined CardExpired")


def replay(folder, program, more="", **recorded):
    file = saver_file(folder, f"[filter]\ncommand = {json.dumps(program)}\n{more}")
    with started(*select([file])) as driver:
        return driver.replay(RecordedResult(**{"text": "a\na\n", "command": "make", **recorded}))


def test_a_filter_reads_the_text_and_its_warnings_are_not_output(tmp_path):
    assert replay(tmp_path, ["sh", "-c", "echo warning >&2; uniq"]).shown == "a\n"


@pytest.mark.parametrize("command", ["ls", ""])
def test_a_filter_leaves_other_commands_and_other_tools(tmp_path, command):
    assert replay(tmp_path, ["uniq"], "match = '^make|^$'", command=command).shown == "a\na\n"


def test_grep_may_drop_every_line(tmp_path):
    assert replay(tmp_path, ["grep", "-v", "a"]).shown == ""


def test_a_users_program_is_never_handed_a_recorded_command(tmp_path):
    command = f"true; touch {tmp_path}/ran"
    assert replay(tmp_path, ["sh", "-c", "echo {command}"], command=command) is None
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "kind", "message"),
    [
        ("echo no rules >&2; exit 2", "crashed", "status 2: no rules"),
        ("yes", "flooded", "8 MiB more than it read"),
        ("sleep 600", "timed out", "did not finish"),
    ],
)
def test_a_broken_filter_is_a_fault(tmp_path, monkeypatch, script, kind, message):
    if kind == "timed out":
        monkeypatch.setattr(site, "_PIPE_SECONDS", 0.3)
    with pytest.raises(SaverFault, match=message) as fault:
        replay(tmp_path, ["sh", "-c", script])
    assert fault.value.kind == kind


def test_rtk_filters_leaves_or_cannot_tell(tmp_path):
    text = "".join(f"src/a.py:{n}:    match {n}\n" for n in range(1, 200))
    commands = "grep -rn match src", "echo hello", "git status", f"touch {tmp_path}/ran; ls"
    with user(tmp_path), started(*select(["rtk"])) as rtk:
        cut, left, unknown, _ = (rtk.replay(RecordedResult(text=text, command=x)) for x in commands)
    assert 0 < len(cut.shown) < len(text) / 2
    assert (left.shown, unknown) == (text, None)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("strategy", "answers"), [("execute", False), ("batch", True)])
def test_context_mode_is_given_the_text_and_echoes_the_recorded_command(
    tmp_path, strategy, answers
):
    command = f"touch {tmp_path}/ran"
    recorded = RecordedResult(text=LOG, command=command, query="declined", strategy=strategy)
    with started(*select(["context-mode"])) as driver:
        replayed = driver.replay(recorded)
        assert driver.replay(recorded) == replayed
    assert len(replayed.shown) < len(LOG) / 4
    assert command in replayed.shown
    assert "declined" in replayed.added_call
    assert ("CardExpired" in replayed.answer) == answers
    assert not any(x in replayed.answer for x in ("touch", "TARE_RECORDED", "Searchable"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("odd", ["\0", "\ud800", "x" * 200_000], ids=["nul", "surrogate", "long"])
def test_odd_text_in_a_transcript_is_not_the_savers_fault(tmp_path, odd):
    recorded = RecordedResult(text=LOG + odd, command=f"ls {odd}", query=f"declined {odd[:9]}")
    with user(tmp_path), started(*select(["rtk"])) as rtk:
        assert rtk.replay(recorded) is None
    with started(*select(["context-mode"])) as sandbox:
        assert "sections matched" in sandbox.replay(recorded).shown
