"""What holds for every format: it is found, told from the others, and survives damage."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tare import api
from tare.audit.report import render
from tare.audit.run import audit
from tare.conversation import Kind, requests_of
from tare.errors import InputError
from tare.histories.agents import AGENTS
from tare.histories.readers import database, lines, read_transcript
from tare.histories.readers.file import HistoryFile
from tare.histories.transcript import Detail
from tests.audit.rows import counts, reply, totals, write
from tests.audit.test_fuzz import INPUTS
from tests.histories.sample_files import BILLED, FOLDER, place, rows_of

TEXTS = [x for x in BILLED if not x.endswith(".sql")]
DATABASE = "opencode-1.19.5.sql"
HOMES = {
    "pi-1.11.0.jsonl": (".pi/agent", "sessions/--shop--/a.jsonl", "PI_CODING_AGENT_DIR"),
    DATABASE: (".local/share", "opencode/opencode.db", "XDG_DATA_HOME"),
    "gemini-cli-0.38.2.json": ("", ".gemini/tmp/shop/chats/session-1.json", "GEMINI_CLI_HOME"),
    "copilot-cli-1.0.102.jsonl": (".copilot", "session-state/1/events.jsonl", "COPILOT_HOME"),
}


def first_sentence(result):
    return render(result).split("\n\n")[1].split(". ")[0]


@pytest.mark.parametrize("name", ["history.jsonl", "history.json", "history.db", "history"])
@pytest.mark.parametrize("sample", BILLED)
def test_a_history_is_known_by_what_it_holds(tmp_path, sample, name):
    host, requests, tokens = BILLED[sample]
    result = audit([place(sample, tmp_path / name)], totals_only=True)
    assert (result.totals.requests, counts(result.totals)) == (requests, tokens)
    history = result.history
    assert (history.transcripts, history.skipped, history.other_rows) == ({host: 1}, None, 0)


def test_no_row_of_one_format_is_claimed_by_another(tmp_path):
    files = {place(x, tmp_path / x): BILLED[x][0] for x in BILLED}
    files |= {x: "codex" if "rollout" in x.name else "claude-code" for x in INPUTS.rglob("*.jsonl")}
    for path, host in files.items():
        outlines = HistoryFile(str(path), Detail.USAGE, print, None).outlines()
        claims = {name for x in outlines for name, agent in AGENTS.items() if agent.recognises(x)}
        assert claims == {host}, path


@pytest.mark.parametrize("moved", [False, True])
def test_with_no_path_every_agents_folder_is_read(tmp_path, monkeypatch, moved):
    monkeypatch.setenv("HOME", str(tmp_path))
    for sample, (usual, below, variable) in HOMES.items():
        home = tmp_path / ("elsewhere" if moved else usual)
        if moved:
            monkeypatch.setenv(variable, str(home))
        place(sample, home / below)
    write(tmp_path / ".gemini/tmp/shop/logs.json", "[]")
    result = audit(totals_only=True)
    assert result.history.transcripts == {BILLED[x][0]: 1 for x in HOMES}
    assert result.totals.requests == sum(BILLED[x][1] for x in HOMES)
    assert result.history.other_files == 0


def test_two_copies_of_everything_are_paid_once(tmp_path):
    for sample in BILLED:
        place(sample, tmp_path / "a" / f"{sample}.json")
        place(sample, tmp_path / "b" / f"{sample}.json")
        assert totals(*tmp_path.glob(f"*/{sample}.json")) == BILLED[sample][2], sample


def test_an_export_beside_its_database_adds_nothing(tmp_path):
    place(DATABASE, tmp_path / "opencode.db")
    place("opencode-1.19.5.json", tmp_path / "export.json")
    assert totals(tmp_path) == BILLED[DATABASE][2]


@pytest.mark.parametrize("sample", [x for x in BILLED if "1.0.73" not in x])
def test_a_shell_call_is_read_with_its_command_and_its_own_output(tmp_path, sample):
    path = str(place(sample, tmp_path / "a"))
    read = {x: read_transcript(path, detail=x).conversations for x in Detail}
    parts = {x: [part for y in requests_of(read[x]) for part in y.added] for x in Detail}
    first = next(x for x in parts[Detail.TEXT] if x.source.kind is Kind.SHELL)
    assert (first.use.command, first.output.strip()) == ("seq 5", "1\n2\n3\n4\n5")
    assert first.output in first.text
    # A replay reads the file again, and must find the same parts.
    sizes, texts = ([(y.source, y.size) for y in parts[x]] for x in (Detail.SIZES, Detail.TEXT))
    assert sizes == texts
    assert len({tuple(y.usage for y in requests_of(read[x])) for x in Detail}) == 1


@pytest.mark.parametrize("sample", [x for x in BILLED if "1.0.73" not in x])
def test_the_whole_audit_adds_up(tmp_path, sample):
    result = audit([place(sample, tmp_path / "a")], replay=False)
    assert sum(x.carried.tokens for x in result.attribution.parts) == pytest.approx(
        result.totals.tokens, abs=10
    )
    assert result.history.compactions == (sample[:-5] not in ("gemini-cli-0.38.2", "atif-opencode"))
    assert result.verdicts.keys() >= {"rtk"}
    assert "seq 5" not in api.to_json(result)


SAVED_AS = {
    "a byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "no last newline": bytes.rstrip,
    "blank lines": lambda text: b"\n\n" + text + b"\n\n",
    "half an emoji": lambda text: text.replace(b"Next.", rb"Next\ud83d"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("sample", TEXTS)
def test_a_file_as_people_save_it_gives_the_same_totals(tmp_path, sample, form):
    (tmp_path / "a.json").write_bytes(SAVED_AS[form]((FOLDER / sample).read_bytes()))
    result = audit([tmp_path], totals_only=True)
    assert (counts(result.totals), result.history.skipped) == (BILLED[sample][2], None)


@pytest.mark.parametrize("sample", [x for x in BILLED if x.endswith(".json")])
def test_a_document_may_be_on_one_line_or_compressed_or_long(tmp_path, sample, monkeypatch):
    one_line = write(tmp_path / "a.jsonl", *rows_of(sample))
    packed = tmp_path / "a.json.gz"
    packed.write_bytes(gzip.compress((FOLDER / sample).read_bytes()))
    monkeypatch.setattr(lines, "BLOCK_BYTES", 500)
    assert totals(one_line) == totals(packed) == BILLED[sample][2]
    monkeypatch.setattr(lines, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        totals(packed)


def test_the_first_sentence_tells_of_unknown_files_but_not_of_an_agents_own(tmp_path):
    write(tmp_path / "s.jsonl", reply("m"))
    write(tmp_path / "s/subagents/agent-1.meta.json", {"agentType": "Explore"})
    write(tmp_path / "empty.jsonl")
    assert "passed over" not in first_sentence(audit([tmp_path], totals_only=True))
    write(tmp_path / "other.jsonl", {"kind": "turn", "tokens": 5})
    write(tmp_path / "other.json", json.dumps([{"kind": "turn"}], indent=2))
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE message (text)")
    for result in audit([tmp_path], totals_only=True), audit([tmp_path], replay=False):
        assert "3 files of an unknown kind passed over" in first_sentence(result)
        assert result.history.skipped is None


@pytest.mark.parametrize(
    ("sample", "old", "new"),
    [
        ("pi-1.11.0.jsonl", '"version":3', '"version":4'),
        ("copilot-cli-1.0.102.jsonl", '"version":1', '"version":2'),
        ("atif-opencode.json", "ATIF-v1.", "ATIF-v2."),
    ],
)
def test_an_unknown_version_is_named_and_never_counted_as_zero(tmp_path, sample, old, new):
    (tmp_path / "new.json").write_text((FOLDER / sample).read_text().replace(old, new))
    with pytest.raises(InputError, match=r"new.json: version [\d.]+ of .* does not know"):
        totals(tmp_path)
    write(tmp_path / "known.jsonl", reply("m"))
    warnings = []
    result = audit([tmp_path], totals_only=True, warn=warnings.append)
    assert "at least" in first_sentence(result) and "does not know" in warnings[0]
    assert result.totals.requests == 1


@pytest.mark.parametrize("form", ['"{}2":', '"{}":null,"was":'], ids=["renamed", "null"])
@pytest.mark.parametrize("sample", TEXTS)
def test_a_missing_count_is_never_read_as_zero(tmp_path, sample, form):
    text = (FOLDER / sample).read_text()
    for key in "input", "inputTokens", "prompt_tokens", "total_prompt_tokens":
        text = text.replace(f'"{key}":', form.format(key))
    (tmp_path / "new.json").write_text(text)
    write(tmp_path / "known.jsonl", reply("m"))
    assert "at least" in first_sentence(audit([tmp_path], totals_only=True))


def test_a_cut_off_document_is_one_fault(tmp_path):
    (tmp_path / "cut.json").write_text((FOLDER / "opencode-1.19.5.json").read_text()[:5000])
    write(tmp_path / "known.jsonl", reply("m"))
    skipped = audit([tmp_path], totals_only=True).history.skipped
    assert str(skipped) == "skipped all or part of cut.json: cut off, or not JSON"


def test_a_database_is_left_as_it_was(tmp_path):
    path = place(DATABASE, tmp_path / "a b?#%" / "opencode.db")
    before = path.read_bytes()
    assert totals(path) == BILLED[DATABASE][2]
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_database_that_is_being_written_gives_what_was_committed(tmp_path):
    path = place(DATABASE, tmp_path / "opencode.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        [(session,)] = writer.execute("SELECT id FROM session LIMIT 1")
        tokens = {"input": 0, "output": 1000, "cache": {"read": 0, "write": 0}}
        message = {"role": "assistant", "tokens": tokens}
        writer.execute("INSERT INTO message VALUES ('m', ?, 9, ?)", [session, json.dumps(message)])
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM message")
        assert totals(tmp_path)[3] == BILLED[DATABASE][2][3] + 1000


def test_a_locked_database_is_said_to_be_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_SECONDS", 0)
    path = place(DATABASE, tmp_path / "opencode.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match="locked"):
            totals(path)


@pytest.mark.parametrize("keep", [20, 4096, 12_288])
def test_a_damaged_database_costs_only_itself(tmp_path, keep):
    path = place(DATABASE, tmp_path / "opencode.db")
    path.write_bytes(path.read_bytes()[:keep])
    write(tmp_path / "known.jsonl", reply("m"))
    warnings = []
    result = audit([tmp_path], totals_only=True, warn=warnings.append)
    assert warnings == [f"skipped all or part of {path}: the database is damaged"]
    assert result.totals.requests == 1


@pytest.mark.parametrize(
    ("change", "cause", "requests"),
    [
        ("ALTER TABLE message RENAME data TO body", "does not know", 1),
        ("UPDATE message SET data = NULL WHERE data LIKE '%\"output\":21%'", "not JSON", 10),
    ],
)
def test_a_changed_table_or_a_broken_message_is_named(tmp_path, change, cause, requests):
    with closing(sqlite3.connect(place(DATABASE, tmp_path / "opencode.db"))) as writer:
        writer.executescript(change)
    write(tmp_path / "known.jsonl", reply("m"))
    result = audit([tmp_path], totals_only=True)
    assert cause in result.history.skipped.cause
    assert result.totals.requests == requests
