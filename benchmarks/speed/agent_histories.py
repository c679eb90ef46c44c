"""A large history in each agent's format: the first step of a real sample, taken many times."""

import json
import re
import sqlite3
import textwrap
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

SAMPLES = Path(__file__).parents[2] / "tests/histories/samples"
STEPS = 100
"""In a session."""
_RESULT_LINES = 60
"""About 3 kB, which is near the mean result of the public teams."""
_ID = re.compile(r'(?<=")(?:[0-9a-f]{8}[0-9a-f-]*|(?:msg|ses|toolu|prt|run_shell_command_)_\w+)')
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)")
_MILLISECONDS = re.compile(r"\b17\d{11}\b")
_START = 1_780_000_000
_INDEXES = """
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
"""
"""As opencode has them."""


@cache
def _with_blanks(rows: str) -> str:
    rows = _STAMP.sub("<stamp>", _MILLISECONDS.sub("<milliseconds>", rows))
    lines = (f"src/shop/cart.py:{n}: total = price * count + fee" for n in range(_RESULT_LINES))
    return _ID.sub(r"\g<0><serial>", rows).replace(r"1\n2\n3\n4\n5", r"\n".join(lines))


def _fresh(rows: str, serial: int) -> str:
    """The same rows with new ids, a later time and a longer output."""
    seconds = _START + 10 * serial
    stamp = f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    timed = _with_blanks(rows).replace("<stamp>", stamp).replace("<milliseconds>", f"{seconds}000")
    return timed.replace("<serial>", f"{serial:08x}")


def _sessions(size: float, step: str) -> Iterator[range]:
    """The serial numbers of each session's steps."""
    count = max(1, round(size / (STEPS * len(_fresh(step, 0)))))
    return (range(start, start + STEPS) for start in range(0, count * STEPS, STEPS))


def _lines(sample: str, first: int, last: int, place: str) -> Callable[[Path, float], None]:
    """The sample's rows up to `first` open a session, and those from there to `last` are a step."""

    def make(home: Path, size: float) -> None:
        rows = (SAMPLES / sample).read_text().splitlines(keepends=True)
        opening, step = "".join(rows[:first]), "".join(rows[first:last])
        for serials in _sessions(size, step):
            path = home / place.format(serials.start)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w") as file:
                file.write(_fresh(opening, serials.start))
                file.writelines(_fresh(step, serial) for serial in serials)

    return make


def _copilot(home: Path, size: float) -> None:
    """Each session ends with its totals, which is all that ccusage reads of it."""
    _lines("copilot-cli-1.0.102.jsonl", 3, 7, ".copilot/session-state/{}/events.jsonl")(home, size)
    for path in home.rglob("events.jsonl"):
        record = json.loads(path.read_text().rsplit("\n", 5)[1])
        one = record["data"]["usage"]
        usage = {key: STEPS * one[key] for key in one if key.endswith("Tokens")}
        totals = {one["model"]: {"requests": {"count": STEPS}, "usage": usage}}
        shutdown = record | {"type": "session.shutdown", "data": {"modelMetrics": totals}}
        with path.open("a") as file:
            print(json.dumps(shutdown, separators=(",", ":")), file=file)


def _opencode(home: Path, size: float) -> None:
    step = json.dumps(json.loads((SAMPLES / "opencode-1.19.5.json").read_text())["messages"][1])
    schema = re.findall(r"CREATE TABLE .*;", (SAMPLES / "opencode-1.19.5.sql").read_text())
    folder = home / ".local/share/opencode"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.executescript("PRAGMA journal_mode = WAL;" + "".join(schema) + _INDEXES)
        for serials in _sessions(size, step):
            session = f"ses_{serials.start}"
            row = [session, None, "/src/shop", "1.19.5", serials.start]
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", row)
            for serial in serials:
                _insert(database, session, json.loads(_fresh(step, serial)))


def _insert(database: sqlite3.Connection, session: str, message: dict[str, Any]) -> None:
    info = message["info"] | {"sessionID": session}
    row = [info["id"], session, info["time"]["created"], json.dumps(info)]
    database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
    parts = [(x["id"], info["id"], session, json.dumps(x)) for x in message["parts"]]
    database.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", parts)


def _document(sample: str, key: str, index: int, place: str) -> Callable[[Path, float], None]:
    """The step is the entry at `index` in the sample's list called `key`."""

    def make(home: Path, size: float) -> None:
        whole = json.loads((SAMPLES / sample).read_text()) | {"final_metrics": None}
        step = textwrap.indent(json.dumps(whole[key][index], indent=2), "    ")
        frame = json.dumps(whole | {key: ["<steps>"]}, indent=2)
        for serials in _sessions(size, step):
            path = home / place.format(serials.start)
            path.parent.mkdir(parents=True, exist_ok=True)
            steps = ",\n".join(_fresh(step, serial) for serial in serials)
            path.write_text(_fresh(frame, serials.start).replace('"<steps>"', steps))

    return make


MAKERS: dict[str, Callable[[Path, float], None]] = {
    "pi": _lines("pi-1.11.0.jsonl", 5, 7, ".pi/agent/sessions/--shop--/{}.jsonl"),
    "opencode": _opencode,
    "opencode exports": _document("opencode-1.19.5.json", "messages", 1, "named/{}.json"),
    "gemini": _lines("gemini-cli-0.72.0.jsonl", 3, 7, ".gemini/tmp/shop/chats/session-{}.jsonl"),
    "gemini documents": _document(
        "gemini-cli-0.38.2.json", "messages", 1, ".gemini/tmp/shop/chats/session-{}.json"
    ),
    "copilot": _copilot,
    "atif": _document("atif-opencode.json", "steps", 0, "named/{}/agent/trajectory.json"),
}
"""Each fills a home folder. What no agent keeps in a folder of its own goes in `named/`."""
