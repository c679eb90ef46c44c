"""One file that may be a history: JSON Lines, one JSON document, or a database."""

import re
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tare.conversation import Conversation
from tare.histories.readers.base import Reader
from tare.histories.readers.lines import (
    ANY,
    BROKEN_ARCHIVE,
    UnknownFormat,
    UnknownRow,
    Unreadable,
    decode,
    filled_lines,
    first_line,
    read_blocks,
    read_whole,
    rows_in,
)
from tare.histories.transcript import WHOLE_FILE, Detail, Skipped, Transcript

Sweep = Callable[[Sequence[Conversation]], object]
"""Is called as a file is read, to drop the text that the caller does not want."""

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_VALUE = msgspec.json.Decoder(msgspec.Raw)
_DATABASE = b"SQLite format 3\0"
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
_UNINDENTED = re.compile(rb"\n[{\[].*")
_FILLED = re.compile(rb"\S")
_COUNT = re.compile(rb'(?:put_?tokens"|"(?:usage|tokens)"\s*:\s*\{\s*"\w+")\s*:\s*"?[1-9]', re.I)


class Outline(NamedTuple):
    """What an agent recognises its files by: a row's top-level fields, or a database's tables."""

    fields: dict[str, msgspec.Raw] = {}
    tables: frozenset[str] = frozenset()

    def has(self, *keys: str) -> bool:
        return all(key in self.fields for key in keys)

    def text(self, key: str) -> str:
        """The field's value, if that is a string."""
        raw = self.fields.get(key)
        return str(decode(ANY, raw)) if raw and memoryview(raw)[0] == ord('"') else ""


class HistoryFile:
    """An open file that may be a history. A JSON document is read as a file of one row."""

    def __init__(
        self, path: str, detail: Detail, advance: Callable[[int], object], sweep: Sweep | None
    ) -> None:
        self.path, self.detail = path, detail
        self._advance, self._sweep = advance, sweep
        self._blocks = read_blocks(path)
        self.head = next(self._blocks, b"") or b""
        """The first lines."""
        self.is_database = self.head.startswith(_DATABASE)
        self._document = None
        if _opens_document(self.head):
            self._document = self.head if next(self._blocks, b"") == b"" else read_whole(path)
        self._faults = self._harmless = 0
        self._first_fault: tuple[int, str] | None = None

    def outlines(self) -> Iterator[Outline]:
        """Yields the outline of each row that is JSON, or of the database."""
        if self.is_database:
            from tare.histories.readers.database import tables_in  # few audits need SQLite

            yield Outline(tables=tables_in(self.path))
        elif self._document:
            is_object = self.head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{"
            yield Outline(decode(_FIELDS, self._document) if is_object else {})
        else:
            for block in chain([self.head], islice(read_blocks(self.path), 1, None)):
                for line in BytesIO(block or b""):
                    for row in rows_in(line, _FIELDS):
                        if isinstance(row, dict):
                            yield Outline(row)
                        elif _is_json(line):
                            yield Outline()

    def read_rows(self, reader: Reader[Any]) -> Transcript:
        try:
            if self._document:
                reader.read(decode(reader.decoder, self._document))
            else:
                for ordinal, block in enumerate(chain([self.head], self._blocks)):
                    self._read_block(reader, block, ordinal)
                    self.passed(len(block or b""), reader.so_far())
        except (*BROKEN_ARCHIVE, OSError) as error:
            self.skip(cause_of(error))
        except (UnknownFormat, Unreadable) as error:
            self.skip(str(error) or "a document of unknown shape")
        return self.with_faults(reader.finish())

    def passed(self, size: int, conversations: Sequence[Conversation]) -> None:
        """Tells of `size` more bytes read, and lets the caller drop text that it does not want."""
        self._advance(size)
        if self._sweep:
            self._sweep(conversations)

    def skip(self, cause: str, line: int = WHOLE_FILE) -> None:
        self._faults += 1
        self._first_fault = self._first_fault or (line, cause)

    def with_faults(self, transcript: Transcript) -> Transcript:
        skipped = self._first_fault and Skipped(self._faults, "", *self._first_fault)
        return replace(transcript, skipped=skipped, other_rows=self._harmless)

    def _read_block(self, reader: Reader[Any], block: bytes | None, ordinal: int) -> None:
        errors = {}
        for index, row in enumerate(rows_in(block, reader.decoder)):
            try:
                if type(row) is Unreadable:
                    raise row
                reader.read(row)
            except Unreadable as error:
                errors[index] = error
        lines = filled_lines(block) if errors else []
        for index, fault in errors.items():
            at, line = lines[min(index, len(lines) - 1)]
            if isinstance(fault, UnknownRow) and not _COUNT.search(line):
                self._harmless += 1
            else:
                cause = str(fault) or "a row of unknown type that holds token counts"
                self.skip(cause, 0 if self._first_fault else first_line(self.path, ordinal) + at)


def _opens_document(head: bytes) -> bool:
    """Whether JSON runs over many lines. It is then indented, so no line stands as a row."""
    opening = _OPENING.match(head)
    end = head.find(b"\n", opening.end()) if opening else -1
    if end < 0 or _is_json(head[:end]) or not _FILLED.search(head, end):
        return False
    return not any(_is_json(line[0]) for line in _UNINDENTED.finditer(head, end))


def _is_json(line: bytes) -> bool:
    try:
        decode(_VALUE, line)
    except Unreadable:
        return False
    return True


def cause_of(error: Exception) -> str:
    if isinstance(error, BROKEN_ARCHIVE):
        return "the compressed file is cut short or damaged"
    if isinstance(error, OSError):
        return error.strerror or "cannot be read"
    return str(error)
