"""Reading an agent's SQLite database, which it may be writing, without changing any file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tare.histories.readers.lines import Unreadable

_LOCK_SECONDS = 5
"""Far longer than an agent holds its database for one write."""
_JOURNAL_BYTE, _WRITE_AHEAD = 18, b"\2"
"""Where a database's header says that it keeps a write-ahead log."""


@contextmanager
def snapshot(path: str) -> Iterator[sqlite3.Connection]:
    """The database as it stands at the first query. Text comes as bytes. Raises `Unreadable`."""
    file = Path(path).resolve()
    try:
        address = f"{file.as_uri()}?mode=ro{'&immutable=1' if _is_closed(file) else ''}"
        connection = sqlite3.connect(address, _LOCK_SECONDS, uri=True)
        with closing(connection):
            connection.text_factory = bytes
            connection.execute("BEGIN")
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote the damage
        raise Unreadable(_cause(error)) from error


def tables_in(path: str) -> frozenset[str]:
    with snapshot(path) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return frozenset(name.decode(errors="replace") for (name,) in names)


def _is_closed(file: Path) -> bool:
    """Whether a database with a write-ahead log is closed. Opening it would then make files."""
    with file.open("rb") as opened:
        opened.seek(_JOURNAL_BYTE)
        return opened.read(1) == _WRITE_AHEAD and not Path(f"{file}-wal").exists()


def _cause(error: Exception) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "the database is locked; try again"
    if code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
        return "the database cannot be opened here; copy it and its -wal file to another folder"
    if code == "SQLITE_ERROR":
        return "a version of the database that tare does not know"
    return "the database is damaged"
