"""One file that may be a history: what it looks like, and its rows, with their faults counted."""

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
    BROKEN_ARCHIVE,
    UnknownRow,
    Unreadable,
    filled_lines,
    first_line,
    read_blocks,
    rows_in,
)
from tare.histories.transcript import Detail, Skipped, Transcript

Sweep = Callable[[Sequence[Conversation]], object]

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_COUNT = re.compile(rb'put_?tokens"\s*:\s*"?[1-9]', re.I)


class Outline(NamedTuple):
    """The top level of a row, by which an agent knows its own."""

    fields: dict[str, msgspec.Raw]
    type: str

    @staticmethod
    def of(fields: dict[str, msgspec.Raw]) -> "Outline":
        return Outline(fields, bytes(fields.get("type", b"")).decode(errors="replace").strip('"'))


class HistoryFile:
    def __init__(
        self, path: str, detail: Detail, advance: Callable[[int], object], sweep: Sweep | None
    ) -> None:
        self.path, self.detail = path, detail
        self._advance, self._sweep = advance, sweep
        self._blocks = read_blocks(path)
        self.head = next(self._blocks, b"")
        """The first lines, or None if the very first is past the limit."""
        self._faults = self._harmless = 0
        self._first_fault: tuple[int, str] | None = None

    def outlines(self) -> Iterator[Outline]:
        """Of each row that is a JSON object."""
        for block in chain([self.head], islice(read_blocks(self.path), 1, None)):
            for line in BytesIO(block or b""):
                for row in rows_in(line, _FIELDS):
                    if isinstance(row, dict):
                        yield Outline.of(row)

    def read_rows(self, reader: Reader[Any]) -> Transcript:
        try:
            for ordinal, block in enumerate(chain([self.head], self._blocks)):
                errors = {}
                for index, row in enumerate(rows_in(block, reader.decoder)):
                    try:
                        if type(row) is Unreadable:
                            raise row
                        reader.read(row)
                    except Unreadable as error:
                        errors[index] = error
                if errors:
                    self._skip_rows(errors, block, ordinal)
                self._advance(len(block or b""))
                if self._sweep:
                    self._sweep(reader.so_far())
        except (*BROKEN_ARCHIVE, OSError) as error:
            self.skip(cause_of(error))
        return replace(reader.finish(), skipped=self.skipped(), other_rows=self._harmless)

    def skip(self, cause: str, line: int = 1) -> None:
        self._faults += 1
        self._first_fault = self._first_fault or (line, cause)

    def skipped(self) -> Skipped | None:
        return self._first_fault and Skipped(self._faults, "", *self._first_fault)

    def _skip_rows(self, errors: dict[int, Unreadable], block: bytes | None, ordinal: int) -> None:
        lines = filled_lines(block)
        for index, error in errors.items():
            at, line = lines[min(index, len(lines) - 1)]
            if isinstance(error, UnknownRow) and not _COUNT.search(line):
                self._harmless += 1
            else:
                cause = str(error) or "a row of unknown type that holds token counts"
                self.skip(cause, 0 if self._first_fault else first_line(self.path, ordinal) + at)


def cause_of(error: Exception) -> str:
    if isinstance(error, BROKEN_ARCHIVE):
        return "the compressed file is cut short or damaged"
    return error.strerror or "cannot be read" if isinstance(error, OSError) else str(error)
