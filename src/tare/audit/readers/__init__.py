"""One reader for each transcript format, chosen by what a file holds and not by its name."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import msgspec
from msgspec.structs import replace

from tare.audit.readers.base import UNKNOWN_TYPE, Reader
from tare.audit.readers.claude_code import ClaudeCodeReader
from tare.audit.readers.codex import CodexReader
from tare.audit.readers.lines import Unreadable, line_number, read_blocks, rows_in
from tare.audit.transcript import Detail, Skipped, Transcript
from tare.conversation import Conversation

READERS: tuple[type[Reader[Any]], ...] = ClaudeCodeReader, CodexReader
_BY_ROW_TYPE = {kind: reader for reader in READERS for kind in reader.row_types}


class _Typed(msgspec.Struct, gc=False):
    type: object = None


_TYPED = msgspec.json.Decoder(_Typed)


class _Faults:
    def __init__(self, path: str) -> None:
        self._path = path
        self._count = 0
        self._first: tuple[int, str] | None = None

    def add(self, cause: str, offset: int | None = None, index: int = 0) -> None:
        self._count += 1
        if self._first is None:
            self._first = 1 if offset is None else line_number(self._path, offset, index), cause

    def skipped(self) -> Skipped | None:
        return self._first and Skipped(self._count, "", *self._first)


def read_transcript(
    path: str, *, detail: Detail, advance: Callable[[int], object] = lambda size: None
) -> Transcript:
    """`advance` hears of the bytes as they pass."""
    reader: Reader[Any] | None = None
    faults = _Faults(path)
    foreign = False
    try:
        for offset, block in read_blocks(path):
            if reader is None and (format_ := _recognise(block)):
                reader = format_(detail)
            for index, row in enumerate(rows_in(block, reader.decoder if reader else _TYPED)):
                if type(row) is Unreadable:
                    faults.add(str(row), offset, index)
                elif reader:
                    try:
                        reader.read(row)
                    except Unreadable as error:
                        faults.add(str(error), offset, index)
                else:
                    foreign = True
                    faults.add(UNKNOWN_TYPE, offset, index)
            advance(len(block or b""))
    except OSError as error:
        faults.add(error.strerror or "cannot be read")
    if reader:
        return Transcript(reader.host, reader.finish(), faults.skipped())
    return Transcript(None, [], None if foreign else faults.skipped())


def _recognise(block: bytes | None) -> type[Reader[Any]] | None:
    for line in BytesIO(block or b""):
        for row in rows_in(line, _TYPED):
            if isinstance(row, _Typed) and isinstance(row.type, str) and row.type in _BY_ROW_TYPE:
                return _BY_ROW_TYPE[row.type]
    return None


def with_text(conversation: Conversation) -> Conversation | None:
    """The same requests, read again with their text. None if the file no longer holds them."""
    found = read_transcript(conversation.path, detail=Detail.TEXT).conversations
    wanted = conversation.requests
    for whole in found[conversation.ordinal : conversation.ordinal + 1]:
        pairs = list(zip(wanted, whole.requests, strict=False))  # the host may have gone on
        if len(pairs) == len(wanted) and all(x.message_id == y.message_id for x, y in pairs):
            requests = [replace(x, added=y.added, reply=y.reply) for x, y in pairs]
            return replace(conversation, requests=requests)
    return None
