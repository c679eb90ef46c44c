"""opencode's database. One that was upgraded can hold the tables of both versions."""

import sqlite3
from collections import defaultdict

from tare.histories.agents.opencode import rows
from tare.histories.agents.opencode.reader import OpencodeReader
from tare.histories.readers.database import snapshot, tables_in
from tare.histories.readers.file import HistoryFile
from tare.histories.readers.lines import Unreadable, decode

# A fork is newer than its source, so in this order the source is the one that pays.
_SESSIONS = "SELECT id, parent_id, directory, version FROM {} ORDER BY time_created, id"
_MESSAGES = {
    "message": "SELECT id, NULL, data FROM message WHERE session_id = ? ORDER BY time_created, id",
    "session_message": (
        "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    ),
}
_PARTS = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"


def read_tables(file: HistoryFile, reader: OpencodeReader) -> None:
    tables = tables_in(file.path)
    if not tables & {"session", "session_v2"}:
        raise Unreadable("a version of the database that tare does not know")
    try:
        with snapshot(file.path) as database:
            for session in _sessions(database, tables):
                reader.begin(session)
                size = 0
                # Version 2 copies version 1's messages, and goes on from there.
                for table in ("session_message", "message"):
                    if table in tables and not size:
                        size = _read_messages(file, reader, database, session, table)
                file.passed(size, reader.so_far())
    except Unreadable as error:
        file.skip(str(error))


def _sessions(database: sqlite3.Connection, tables: frozenset[str]) -> list[rows.Session]:
    found = {}
    for table in sorted(tables & {"session", "session_v2"}):
        for row in database.execute(_SESSIONS.format(table)):
            key, parent, directory, version = map(_text, row)
            found[key] = rows.Session(key, parent or None, directory, version)
    return list(found.values())


def _read_messages(
    file: HistoryFile,
    reader: OpencodeReader,
    database: sqlite3.Connection,
    session: rows.Session,
    table: str,
) -> int:
    """Reads a session's messages from one table. Gives the bytes read, or 0 with no reply."""
    messages = database.execute(_MESSAGES[table], [session.id]).fetchall()
    if table == "session_message" and not any(kind == b"assistant" for _, kind, _ in messages):
        return 0
    parts: defaultdict[object, list[bytes]] = defaultdict(list)
    if table == "message" and (file.detail or session.has_steps):
        for message_id, data in database.execute(_PARTS, [session.id]):
            parts[message_id].append(_json(data))
    size = 0
    for message_id, kind, data in messages:
        own_parts, text = parts.get(message_id, ()), _json(data)
        size += len(text) + sum(map(len, own_parts))
        try:
            message = decode(rows.MESSAGE, text)
            if kind:
                message.type = _text(kind)
            reader.take(message, own_parts)
        except Unreadable as error:
            file.skip(f"a message: {error}")
    return size


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def _json(value: object) -> bytes:
    """Gives a column's JSON, or nothing: SQLite lets any column hold a value of any type."""
    return value if isinstance(value, bytes) else b""
