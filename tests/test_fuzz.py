"""Whatever is done to an input, tare gives a sound result and its report, or else one message.

Each `try_*` function damages a small, valid input at random, and takes it through to the report.
"""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest

from tare import api
from tare.replay.compare.run import compare_recordings
from tare.replay.text import recording_as_text
from tare.terminal import quiet
from tare.trial.runner.export import export_job
from tare.trial.runner.plan import make_trial_plan
from tare.trial.tasks.dependencies import mounts
from tests.fuzzing import (
    NUMBERS,
    ROUNDS,
    TEXTS,
    damaged,
    damaged_bytes,
    damaged_json,
    damaged_json_lines,
)
from tests.histories.sample_files import BILLED, FOLDER, place
from tests.trial.judge.jobs import step, write_run
from tests.trial.runner.tasks import make_task

RELEASE = Path(__file__).with_name("released") / "0.3.0"
RUNS = [
    [arm, f"task-{task}", f"{cost + task / 100:.2f}", str(int(task != 3)), ""]
    for task in range(8)
    for arm, cost in (("baseline", 0.5), ("changed", 0.4))
]
CLAUDE_SETTINGS = {"model": "claude-haiku-4-5", "env": {"A": "1"}, "autoCompactWindow": 150_000}
CODEX_SETTINGS = {"model": '"gpt-5"', "tool_output_token_limit": "4000", "features.plan": "true"}
TOML_VALUES = ["nan", "inf", "1979-05-27", "07:32:00", "[1, [2]]", "{a.b = 1}", '""', "9" * 5000]


def check_result(result, folder):
    """It opens again with the same report, and has no figure that cannot be true."""
    report, text = api.report(result), api.to_json(result)
    (folder / "saved.json").write_text(text, encoding="utf-8")
    assert api.report(api.load(folder / "saved.json")) == report
    assert not re.search(r"\$(nan|inf)\b|\b(nan|inf)%", report)
    assert not re.search(r'"(cost_usd|input|output|cache_read|cache_write|requests)": -', text)


def audit(path, folder, **options):
    result = api.audit([path], replay=False, **options)
    check_result(result, folder)
    if result.attribution:
        carried = sum(part.carried.tokens for part in result.attribution.parts)
        assert carried == pytest.approx(result.totals.tokens, abs=10, rel=1e-9)


def try_history(random, folder):
    sample = random.choice([name for name in BILLED if not name.endswith(".sql")])
    damage = damaged_json_lines if sample.endswith(".jsonl") else damaged_json
    (folder / sample).write_bytes(damage((FOLDER / sample).read_bytes(), random))
    audit(folder / sample, folder)


def try_database(random, folder):
    path = place(random.choice([name for name in BILLED if name.endswith(".sql")]), folder / "a.db")
    with closing(sqlite3.connect(path)) as database, database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        filled = [x for [x] in tables if database.execute(f"SELECT 1 FROM {x}").fetchone()]
        table = random.choice(filled)
        rows = database.execute(f"SELECT rowid, * FROM {table}")
        columns = [column[0] for column in rows.description][1:]
        row, *cells = random.choice(rows.fetchall())
        column = "data" if "data" in columns and random.random() < 0.6 else random.choice(columns)
        value = random.choice([None, -1, 2**63 - 1, 0.5, float("inf"), "", "x", b"\xff"])
        if column == "data":
            value = damaged_json(cells[columns.index(column)].encode(), random)
        with suppress(sqlite3.IntegrityError):
            database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [value, row])
    if random.random() < 0.2:
        path.write_bytes(damaged_bytes(path.read_bytes(), random))
    audit(path, folder)


def try_recording(random, folder):
    sound, path = random.choice(sorted(RELEASE.glob("*.tare"))), folder / "damaged.tare"
    rows = [json.loads(line) for line in sound.read_bytes().splitlines()]
    reply = random.choice([row for row in rows if row["type"] == "reply"])
    if random.random() < 0.4 and re.fullmatch(r"\{.*\}", reply["text"]):
        reply["text"] = json.dumps(damaged(json.loads(reply["text"]), random))
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    else:
        path.write_bytes(damaged_json_lines(sound.read_bytes(), random))
    with suppress(api.InputError):
        recording_as_text(path)
    with suppress(api.InputError):
        check_result(compare_recordings(*random.sample([sound, path], 2), None), folder)
    audit(path, folder)


def try_harbor_job(random, folder):
    for task in range(3):
        for arm in "baseline", "changed":
            steps, agent = [step(output=400 + task), step()], {"env": {"TARE_ARM": arm}}
            run = write_run(folder / "job", f"{arm}-{task}", f"task-{task}", steps, agent=agent)
    file = run / random.choice(["result.json", "agent/trajectory.json"])
    file.write_bytes(damaged_json(file.read_bytes(), random))
    check_result(api.judge_trial(folder / "job"), folder)


def try_runs_csv(random, folder):
    rows = damaged([["arm", "task", "cost_usd", "solved", "fault"], *RUNS], random)
    lines = [",".join(map(str, row)) if isinstance(row, list) else str(row) for row in rows]
    data = "\n".join(lines).encode(errors="surrogatepass")
    (folder / "runs.csv").write_bytes(random.choice([data, data, damaged_bytes(data, random)]))
    check_result(api.judge_trial(folder / "runs.csv"), folder)


def try_result(random, folder):
    """An edited result may hold any figure, so its report only has to be written."""
    sound = RELEASE / random.choice(["trial.json", "trial-dry-run.json"])
    (folder / "edited.json").write_bytes(damaged_json(sound.read_bytes(), random))
    api.report(api.load(folder / "edited.json"))


def export(folder, tasks, **options):
    """The furthest that a trial gets with no program installed."""
    export_job(make_trial_plan(tasks, **options), folder / "job.json", quiet)
    assert json.loads((folder / "job.json").read_text(encoding="utf-8"))["tasks"]


def try_task_folder(random, folder):
    make_task(folder / "tasks", "sound")
    task = make_task(folder / "tasks", random.choice(["task", "a b|`c", "café", "a\nb"]))
    manifest = folder / "tasks/.dependencies/manifest.json"
    manifest.parent.mkdir()
    manifest.write_bytes(damaged_json(b'{"scratch": "/tmp/a", "paths": [".venv"]}', random))
    file = random.choice(sorted(path for path in task.rglob("*") if path.is_file()))
    data = damaged_bytes(file.read_bytes(), random)
    file.unlink()
    match random.choice(["damaged", "folder", "loop", "missing"]):
        case "damaged":
            file.write_bytes(data)
        case "folder":
            file.mkdir()
        case "loop":
            file.symlink_to(file)
    export(folder, folder / "tasks", what_ifs=["effort=low"])
    mounts(task)


def try_settings(random, folder):
    agent = random.choice(["claude-code", "codex"])
    if agent == "codex":
        settings = CODEX_SETTINGS | {random.choice([*CODEX_SETTINGS]): random.choice(TOML_VALUES)}
        data = "\n".join(f"{key} = {value}" for key, value in settings.items()).encode()
        data = random.choice([data, data, damaged_bytes(data, random)])
    else:
        data = damaged_json(json.dumps(CLAUDE_SETTINGS).encode(), random)
    (folder / "settings").write_bytes(data)
    export(folder, make_task(folder), agent=agent, settings=[folder / "settings"])


def try_what_if(random, folder):
    keys = ["compact-at", "cache", "output-cap", "model", "effort", ""]
    near_limits = ["20k", "2m", "100", "1,000,000", "1h", "5m", "low", "gpt-5", "claude-haiku-4-5"]
    values = random.choice([near_limits, near_limits, TEXTS, NUMBERS])
    what_ifs = [f"{key}={random.choice(values)}" for key in random.sample(keys, 2)]
    what_ifs = what_ifs[: random.choice([1, 1, 2])]
    with suppress(api.InputError):
        export(folder, make_task(folder), what_ifs=what_ifs)
    audit(place(random.choice([*BILLED]), folder / "history"), folder, what_ifs=what_ifs)


ATTEMPTS = [attempt for name, attempt in list(globals().items()) if name.startswith("try_")]


@pytest.mark.parametrize("attempt", ATTEMPTS, ids=lambda attempt: attempt.__name__)
def test_a_damaged_input_gives_a_sound_result_or_a_message(attempt, tmp_path):
    accepted = 0
    for seed in range(ROUNDS):
        (folder := tmp_path / f"seed-{seed}").mkdir()
        with suppress(api.InputError):
            attempt(Random(seed), folder)
            accepted += 1
    assert accepted, "every input was refused, so nothing past the first check was tried"
