import json
import re

import pytest

from tests.audit.rows import call, count, diff, one_call, opening, prompt, reply, used, write

SECRET = "hunter2"


def test_no_text_of_the_history_reaches_any_output(tare, tmp_path):
    folder = tmp_path / "history" / SECRET
    path = write(
        folder / "a.jsonl",
        prompt(SECRET, cwd=f"/{SECRET}"),
        *one_call(f"KEY={SECRET} git diff {SECRET}", diff() + SECRET),
        *one_call(f"./{SECRET}.sh", SECRET, id="b"),
        reply("c", calls=[call("x", "Skill", skill=SECRET)]),
        {"type": SECRET, "input_tokens": 1},
    )
    before = path.read_bytes()
    finished = tare("audit", "history")
    assert finished.returncode == 0
    assert re.match(r"You used at least \$[\d.]+ at API prices", finished.stdout)
    assert finished.stderr.count("warning:") == 1
    written = sorted((tmp_path / ".tare").glob("*/*"))
    assert [file.name for file in written] == ["audit.json", "audit.md"]
    texts = [file.read_text() for file in written]
    assert all("git diff" in text for text in texts)
    assert SECRET not in "".join([finished.stdout, *texts])
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.slow
def test_the_report_can_be_rebuilt_from_the_json(tare, tmp_path):
    write(tmp_path / "a.jsonl", *one_call("ls", "x" * 4000))
    finished = tare("audit", "a.jsonl", "--json", "--no-replay", "--out", "out/x.json")
    assert finished.stdout == (tmp_path / "out/x.json").read_text()
    assert tare("report", "out/x.json", "--out", "again.md").returncode == 0
    assert (tmp_path / "again.md").read_text() == (tmp_path / "out/x.md").read_text()


@pytest.mark.parametrize("moved", [False, True])
def test_the_usual_folders_are_read_when_no_path_is_given(tare, tmp_path, moved):
    claude, codex = (tmp_path / name for name in (("a", "b") if moved else (".claude", ".codex")))
    write(claude / "projects/p/a.jsonl", reply("m", 1))
    write(codex / "sessions/2026/08/03/a.jsonl", *opening(), count("01:00.000", used(10)))
    write(codex / "archived_sessions/b.jsonl", *opening("u"), count("02:00.000", used(100)))
    env = {"CLAUDE_CONFIG_DIR": str(claude), "CODEX_HOME": str(codex)} if moved else {}
    found = json.loads(
        tare("audit", "--totals", "--json", env={**env, "HOME": str(tmp_path)}).stdout
    )
    assert (found["kind"], found["token_source"]) == ("audit", "provider")
    assert found["totals"]["input_tokens"] == 111


def test_no_transcripts_exits_2_and_says_where_it_looked(tare, tmp_path):
    finished = tare("audit", env={"HOME": str(tmp_path)})
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert f"{tmp_path}/.claude/projects" in finished.stderr
    assert f"{tmp_path}/.codex/sessions" in finished.stderr


def test_a_period_without_requests_is_an_answer(tare, tmp_path):
    write(tmp_path / "a.jsonl", reply("m"))
    finished = tare("audit", ".", "--since", "20300101")
    assert finished.stdout.startswith("These transcripts record no token counts for this period.")


@pytest.mark.parametrize(
    "flags",
    [
        ("--since", "01/02/2026"),
        ("--since", "0001-01-01"),
        ("--out", "a.jsonl"),
        ("--until", "2026-01-01", "--since", "2026-02-01"),
    ],
)
def test_a_bad_flag_exits_2(tare, tmp_path, flags):
    write(tmp_path / "a.jsonl", reply("m"))
    finished = tare("audit", ".", *flags)
    assert finished.returncode == 2
    assert flags[1] in finished.stderr
