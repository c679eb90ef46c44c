"""One reader for each transcript format, chosen by what a file holds and not by its name."""

import re
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import msgspec
from msgspec.structs import replace

from tare.conversation import Conversation
from tare.histories.agents.claude_code.reader import ClaudeCodeReader
from tare.histories.agents.codex.reader import CodexReader
from tare.histories.readers.base import Reader
from tare.histories.readers.lines import (
    BROKEN_ARCHIVE,
    UnknownRow,
    Unreadable,
    filled_lines,
    first_line,
    read_blocks,
    rows_in,
)
from tare.histories.transcript import Detail, Skipped, Transcript

READERS: tuple[type[Reader[Any]], ...] = ClaudeCodeReader, CodexReader
_BY_ROW_TYPE = {kind: reader for reader in READERS for kind in reader.row_types}


class _Typed(msgspec.Struct, gc=False):
    type: object = None


_TYPED = msgspec.json.Decoder(_Typed)
_RECORDING = re.compile(rb'[^\n]{0,80}"type": ?"tare-recording"')
_COUNT = re.compile(rb'put_?tokens"\s*:\s*"?[1-9]', re.I)


class _Faults:
    """The rows of one file that were not read."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._count = self.harmless = 0
        self._first: tuple[int, str] | None = None

    def add(self, cause: str, line: int = 1) -> None:
        self._count += 1
        self._first = self._first or (line, cause)

    def add_rows(self, errors: dict[int, Unreadable], block: bytes | None, ordinal: int) -> None:
        lines = filled_lines(block)
        for index, error in errors.items():
            at, line = lines[min(index, len(lines) - 1)]
            if isinstance(error, UnknownRow) and not _COUNT.search(line):
                self.harmless += 1
            else:
                cause = str(error) or "a row of unknown type that holds token counts"
                self.add(cause, 0 if self._first else first_line(self._path, ordinal) + at)

    def skipped(self) -> Skipped | None:
        return self._first and Skipped(self._count, "", *self._first)


def read_transcript(
    path: str,
    *,
    detail: Detail,
    advance: Callable[[int], object] = lambda size: None,
    sweep: Callable[[Sequence[Conversation]], object] | None = None,
) -> Transcript:
    """`advance` hears of the bytes as they pass. `sweep` may drop the text read so far."""
    reader: Reader[Any] | None = None
    faults = _Faults(path)
    foreign = False
    try:
        for ordinal, block in enumerate(read_blocks(path)):
            if not ordinal and _RECORDING.match(block or b""):
                from tare.histories.readers import recording  # only a recording needs the gateway

                return recording.read(path, detail)
            if reader is None and (format_ := _recognise(block)):
                reader = format_(detail)
            errors = {}
            for index, row in enumerate(rows_in(block, reader.decoder if reader else _TYPED)):
                try:
                    if type(row) is Unreadable:
                        raise row
                    if reader is None:
                        foreign = True
                        raise UnknownRow
                    reader.read(row)
                except Unreadable as error:
                    errors[index] = error
            if errors:
                faults.add_rows(errors, block, ordinal)
            advance(len(block or b""))
            if sweep and reader:
                sweep(reader.so_far())
    except BROKEN_ARCHIVE:
        faults.add("the compressed file is cut short or damaged")
    except OSError as error:
        faults.add(error.strerror or "cannot be read")
    if reader is None:
        return Transcript(None, [], None if foreign else faults.skipped())
    return replace(reader.finish(), skipped=faults.skipped(), other_rows=faults.harmless)


def _recognise(block: bytes | None) -> type[Reader[Any]] | None:
    for line in BytesIO(block or b""):
        for row in rows_in(line, _TYPED):
            if isinstance(row, _Typed) and isinstance(row.type, str) and row.type in _BY_ROW_TYPE:
                return _BY_ROW_TYPE[row.type]
    return None
