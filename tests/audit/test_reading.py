"""Files as they really are: cut off, re-saved, huge, or no transcripts at all."""

import gzip
import json
import os
import threading
import tracemalloc

import pytest
from msgspec.structs import replace

from tare.audit.run import audit
from tare.errors import InputError, TareError
from tare.histories import reading
from tare.histories.readers import lines, read_transcript
from tare.histories.transcript import Detail
from tests.audit.rows import (
    call,
    claude,
    codex,
    count,
    item,
    one_call,
    opening,
    prompt,
    reply,
    result,
    totals,
    used,
    write,
)  # fmt: skip


def test_bad_lines_give_one_warning_with_their_count_and_the_first_place(tmp_path):
    path = write(
        tmp_path / "a.jsonl", reply("m"), "", {"type": "novel", "x": used(5)}, "[1]", reply("n")
    )
    write(tmp_path / "b.jsonl", reply("o"), reply("p", "many"), json.dumps(reply("q"))[:90])
    write(tmp_path / "c.jsonl", *opening(), item("novel", **used(5)), codex("novel", inputTokens=5))
    warnings = []
    assert totals(tmp_path, warn=warnings.append) == (30, 0, 0, 3)
    assert warnings == [
        f"skipped 6 lines, the first at {path}:3: a row of unknown type that holds token counts"
    ]


def test_a_line_cut_anywhere_costs_only_itself(tmp_path):
    line = json.dumps(reply("cut"))
    for end in range(1, len(line)):
        path = write(tmp_path / "a.jsonl", reply("m"), line[:end], reply("n"))
        found = read_transcript(str(path), detail=Detail.SIZES)
        assert [x.message_id for x in found.conversations[0].requests] == ["m", "n"]
        assert (found.skipped.lines, found.skipped.line) == (1, 2)


def test_a_line_past_the_limit_is_skipped_and_placed(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 300)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2000)
    rows = [reply(str(n)) for n in range(9)]
    write(tmp_path / "a.jsonl", *rows[:6], prompt("x" * 9000), *rows[6:])
    found = audit([tmp_path], totals_only=True)
    assert found.totals.requests == 9
    assert (found.history.skipped.lines, found.history.skipped.line) == (1, 7)
    assert "longer than the limit" in found.history.skipped.cause


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
        lambda text: text.rstrip(),
        lambda text: text.replace(b":1000,", b":1000.0,"),
        lambda text: text.replace(b"xxxx", b"\\ud83dxxx", 1),
        lambda text: text.replace(b"xxxx", b"\xe9xxx", 1),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "1000.0", "half an emoji", "latin-1"],
)
def test_a_resaved_file_gives_the_same_result(tmp_path, resave):
    path = write(tmp_path / "a.jsonl", *one_call("ls", "x" * 4000))
    clean = audit([path], replay=False)
    path.write_bytes(resave(path.read_bytes()))
    assert replace(audit([path], replay=False), created=clean.created) == clean


def test_utf16_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(reply("m")) + "\n", encoding="utf-16")
    with pytest.raises(InputError, match=r"a\.jsonl:1: not UTF-8; save the file as UTF-8"):
        totals(tmp_path)


def test_other_jsonl_files_are_passed_over_unless_named(tmp_path):
    path = write(tmp_path / "a.jsonl", reply("m"))
    journal = write(tmp_path / "journal.jsonl", {"type": "started"}, {"display": "x"})
    history = audit([tmp_path], totals_only=True).history
    assert (history.other_files, history.skipped) == (1, None)
    assert audit([path, journal], totals_only=True).history.skipped.cause == "not a transcript"


def test_a_row_of_unknown_type_with_no_counts_is_noted_without_a_warning(tmp_path):
    write(tmp_path / "a.jsonl", reply("m"), {"type": "novel", "text": '"input_tokens": 5'})
    write(tmp_path / "b.jsonl", *opening(), item("additional_tools"), item("novel"), codex("new"))
    history = audit([tmp_path], totals_only=True).history
    assert (history.other_rows, history.skipped) == (3, None)


@pytest.mark.parametrize(("ending", "pack"), [("gz", gzip.compress), ("zst", lines.zstd.compress)])
def test_a_compressed_file_is_read_and_a_damaged_one_reported(tmp_path, ending, pack):
    packed = pack(write(tmp_path / "a.jsonl", reply("m"), reply("n")).read_bytes())
    write(tmp_path / "a.jsonl", reply("m"))
    path = tmp_path / f"b.jsonl.{ending}"
    path.write_bytes(packed)
    assert totals(tmp_path) == (20, 0, 0, 2)
    for damaged in packed[:-30], packed[:20] + bytes(30) + packed[50:], b"plain":
        path.write_bytes(damaged)
        assert audit([tmp_path], totals_only=True).history.skipped.file == path.name


def test_a_broken_link_is_reported(tmp_path):
    write(tmp_path / "a.jsonl", reply("m"))
    (tmp_path / "c.jsonl").symlink_to("gone")
    assert audit([tmp_path], totals_only=True).history.skipped.file == "c.jsonl"


def test_rows_with_no_request_are_no_transcript(tmp_path):
    write(tmp_path / "chat.jsonl", {"type": "user", "name": "a"}, {"type": "user", "name": "b"})
    with pytest.raises(InputError, match="no transcripts that tare can read in"):
        totals(tmp_path)


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("XDG_CONFIG_HOME", ""),
        ("CLAUDE_CONFIG_DIR", "claude"),
        ("CLAUDE_CONFIG_DIR", "claude/projects/"),
    ],
)
def test_claude_codes_folder_is_found_where_a_variable_says(tmp_path, monkeypatch, variable, below):
    write(tmp_path / "claude/projects/p/a.jsonl", reply("m"))
    monkeypatch.setenv(variable, f"{tmp_path}/{below}")
    assert totals() == (10, 0, 0, 1)


def test_a_file_is_read_once_however_it_is_reached(tmp_path):
    path = write(tmp_path / "a/b/c/é d.jsonl", reply(None))
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    assert totals(tmp_path, path, tmp_path / "a") == (10, 0, 0, 1)


def test_a_missing_path_and_a_pipe_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("gone", "No such file"), ("pipe", "neither a file nor a folder")):
        with pytest.raises(InputError, match=cause):
            totals(tmp_path / name)


def test_workers_give_the_same_result(tmp_path, monkeypatch):
    for n in range(5):
        write(tmp_path / f"{n}.jsonl", *one_call("ls", "x" * 400 * n, id=str(n)), "cut")
    write(tmp_path / "codex.jsonl", *opening(), count("01:00.000", used(1000, 800)))
    alone = audit([tmp_path], replay=False)
    monkeypatch.setattr(reading, "MIN_SHARE_BYTES", 1)
    monkeypatch.setattr("tare.audit.run.MIN_FORKED_REQUESTS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    shared = audit([tmp_path], replay=False)
    assert replace(shared, created=alone.created) == alone

    monkeypatch.setattr(reading, "takewhile", lambda *_: os._exit(9))
    with pytest.raises(TareError, match="a reader ended with status 9"):
        totals(tmp_path)


def test_memory_does_not_grow_with_the_text(tmp_path):
    turns = ([reply(str(n), 1000 + n), result("c", "x" * 100_000)] for n in range(300))
    path = write(tmp_path / "a.jsonl", claude("mode"), *(row for turn in turns for row in turn))
    tracemalloc.start()
    found = read_transcript(str(path), detail=Detail.SIZES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.conversations[0].requests) == 300
    assert peak < path.stat().st_size / 10


def test_a_conversation_is_read_again_with_its_text(tmp_path):
    thought = {"type": "thinking", "thinking": "look first"}
    rows = [prompt("Go"), reply("m", calls=[thought, call("c", "Bash", command="ls")])]
    path = str(write(tmp_path / "a.jsonl", *rows, result("c", "Exit code 1\nx.py"), reply("n")))
    [sized] = read_transcript(path, detail=Detail.SIZES).found_at(path).conversations
    first, second = read_transcript(path, detail=Detail.TEXT).conversations[0].requests
    assert [x.text for request in sized.requests for x in request.added] == [None, None]
    assert [x.text for x in (*first.added, *first.reply)] == ["Go", "look first", ""]
    [seen] = second.added
    assert (seen.text, seen.output, seen.use) == ("Exit code 1\nx.py", "x.py", first.reply[1].use)
    assert (seen.use.command, seen.size) == ("ls", sized.requests[1].added[0].size)
